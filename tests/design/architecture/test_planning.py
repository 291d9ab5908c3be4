import itertools
import random

import pytest

from tests.design.architecture import models, naive
from tropism.core.errors import InputError
from tropism.design import architecture
from tropism.design.architecture import formula, planning

pytestmark = pytest.mark.filterwarnings("ignore:.*unconnected pieces")

DAYLIGHT = {"op": "add", "level": "specification", "name": "Day", "provides": {"l": "Luminosity"}}
TYPES = {name: {"operations": [f"{name}()"]} for name in "ABC"}


def replayed(document, found, change=()):
    world = naive.World(document)
    changed = world.replay(world.start, change)
    assert world.mended(world.replay(changed, found["plan"]), changed)
    return found["plan"]


def test_findings_equal_those_of_a_plain_checker(loaded):
    rules = set()
    for seed in range(300):
        world = naive.World(naive.random_document(seed))
        found = architecture.check(loaded(world.document))["findings"]
        assert {(f["rule"], f["level"], *f["subjects"]) for f in found} == world.findings(
            world.start
        )
        rules |= {each["rule"] for each in found}
    assert len(rules) == 8


@pytest.mark.parametrize(("hard", "cases"), [(formula.HARD_CONFLICTS, 400), (-1, 60)])
def test_plans_equal_exhaustive_search_by_cores_and_by_the_programme(
    loaded, monkeypatch, hard, cases
):
    monkeypatch.setattr(formula, "HARD_CONFLICTS", hard)
    settled = 0
    for seed in range(cases):
        world, change, revise = naive.random_case(seed)
        found = architecture.plan(loaded(world.document), change, revise)
        settled += naive.compare(world, change, revise, found, 200)
    assert settled > cases / 2


def test_a_new_role_takes_two_replacements_and_leaves_the_model_as_it_was(home):
    model = architecture.load(home)
    before = architecture.check(model)
    assert architecture.plan(model) == {"plan": [], "shortest": True}
    found = architecture.plan(model, [DAYLIGHT])
    assert [(each["level"], each["op"]) for each in found["plan"]] in (
        [("configuration", op), ("assembly", op)] for op in ("replace", "add")
    )
    assert architecture.check(model) == before
    mended = architecture.evolve(model, [DAYLIGHT, *found["plan"]])
    assert architecture.check(mended)["findings"] == []


def test_a_dozen_changes_to_500_classes(loaded):
    document = models.layered(500)
    change, length = models.changes(document, 12)
    found = architecture.plan(loaded(document), change)
    assert (len(found["plan"]), found["shortest"]) == (length, True)


@pytest.mark.parametrize(
    "shape", [{"pairs": 10}, {"pairs": 250}, {"pairs": 250, "groups": 5, "shared": True}]
)
def test_plug_ins_that_could_replace_any_application_are_simply_added(loaded, shape):
    document, change, length = models.plug_ins(**shape)
    found = architecture.plan(loaded(document), change)
    assert (len(found["plan"]), found["shortest"]) == (length, True)
    assert {each["op"] for each in found["plan"]} == {"add"}


def test_plug_ins_beside_cut_connections_take_a_new_store_for_each_cut(loaded):
    document, change, length = models.plug_ins(100)
    ends = [{"client": f"app{n}.data", "server": f"store{n}.data"} for n in (5, 6, 7)]
    change += [{"op": "disconnect", "level": "assembly"} | each for each in ends]
    found = architecture.plan(loaded(document), change)
    assert (len(found["plan"]), found["shortest"]) == (length + 3 * 2, True)


def test_plug_ins_that_need_a_store_are_added_and_connected(loaded):
    document, change, length = models.plug_ins(10, needy=True)
    found = architecture.plan(loaded(document), change)
    assert (len(replayed(document, found, change)), found["shortest"]) == (length, True)


def test_a_new_class_takes_over_from_one_without_fault_where_that_saves_connections(loaded):
    document = {
        "interfaces": TYPES,
        "repository": {
            "Store": {"provides": {"p": "A"}},
            "Old": {"requires": {"r": "A"}},
            "New": {"provides": {"q": "B"}, "requires": {"r": "A"}},
        },
        "specification": {"roles": {"Wish": {"provides": {"q": "B"}}}, "connections": []},
        "configuration": {"classes": ["Store", "Old"], "connections": [["Old.r", "Store.p"]]},
        "assembly": {"instances": {"s": "Store", "o": "Old"}, "connections": [["o.r", "s.p"]]},
    }
    steps = replayed(document, architecture.plan(loaded(document)))
    assert [each["op"] for each in steps] == ["replace", "replace"]


def test_the_largest_class_is_not_taken_where_two_smaller_ones_cover_all(loaded):
    document = models.cover(6, [[0, 1, 3, 4], [0, 1, 2], [3, 4, 5], [2], [5]])
    steps = replayed(document, architecture.plan(loaded(document)))
    assert {each["name"] for each in steps if each["level"] == "configuration"} == {"C1", "C2"}


def test_covers_are_as_small_as_brute_force_finds(loaded):
    for seed in range(10):
        rng = random.Random(seed)
        sets = [rng.sample(range(10), 3) for _ in range(12)] + [[n, n + 5] for n in range(5)]
        least = next(
            size
            for size in itertools.count(1)
            if any(len({*itertools.chain(*c)}) == 10 for c in itertools.combinations(sets, size))
        )
        assert len(architecture.plan(loaded(models.cover(10, sets)))["plan"]) == 2 * least


def test_a_time_limit_gives_a_sound_plan_that_is_not_called_shortest(loaded):
    document = models.cover(12, [[n, (n + 1) % 12, (n + 5) % 12] for n in range(12)])
    found = architecture.plan(loaded(document), seconds=1e-9)
    assert replayed(document, found) and not found["shortest"]


def test_a_time_limit_still_gives_the_shortest_plan_that_replaces_nothing(loaded, monkeypatch):
    monkeypatch.setattr(planning, "LEAST_FINISHING_SECONDS", 600)
    document, change, length = models.plug_ins(10, shared=True, needy=True)
    found = architecture.plan(loaded(document), change, seconds=1e-9)
    assert (len(replayed(document, found, change)), found["shortest"]) == (length, False)


def test_a_search_that_cannot_finish_starts_again_with_few_substitutes(loaded, monkeypatch):
    finish, tries = planning._finish, []

    def first_fails(*arguments):
        tries.append(arguments)
        return finish(*arguments) if len(tries) > 1 else None

    monkeypatch.setattr(planning, "_finish", first_fails)
    document = models.layered(20, shared_types=1)
    change, _ = models.changes(document, 3)
    found = architecture.plan(loaded(document), change, seconds=1e-9)
    assert replayed(document, found, change) and not found["shortest"]


def test_classes_that_require_each_other_in_a_circle(loaded):
    document = models.cover(3, [])
    document["specification"]["roles"] = {"R": {"provides": {"p": "I0"}}}
    document["repository"] = {
        f"C{n}": {"provides": {"p": f"I{n}"}, "requires": {"r": f"I{(n + 1) % 3}"}}
        for n in range(3)
    }
    assert len(replayed(document, architecture.plan(loaded(document)))) == 3 * 2 * 2


def test_a_substitute_that_asks_for_less_makes_a_removal_shorter(loaded):
    servers = [f"s{n}" for n in range(4)]
    document = {
        "interfaces": TYPES,
        "repository": {
            "Server": {"provides": {"p": "A"}},
            "Old": {"provides": {"q": "B"}, "requires": {"r": "A"}},
            "Lean": {"provides": {"q": "B"}},
        },
        "configuration": {"classes": ["Server"], "connections": []},
        "assembly": {
            "instances": {"old": "Old"} | dict.fromkeys(servers, "Server"),
            "connections": [["old.r", f"{each}.p"] for each in servers],
        },
    }
    assert len(replayed(document, architecture.plan(loaded(document)))) == 2


def test_two_equal_classes_change_places_by_way_of_a_third(loaded):
    """Four connections of each are the wrong way round, and the change holds the instances."""
    ports = {f"p{n}": "A" for n in range(4)}
    wants = {f"{side}{n}": "A" for side in "xy" for n in range(4)}

    def wired(client, first, second):
        pairs = [("x", first), ("y", second)]
        return [[f"{client}.{side}{n}", f"{to}.p{n}"] for side, to in pairs for n in range(4)]

    document = {
        "interfaces": TYPES,
        "repository": {name: {"provides": ports} for name in ("One", "Two", "Spare")}
        | {"Hub": {"provides": {"h": "B"}, "requires": wants}},
        "configuration": {
            "classes": ["Hub", "One", "Two"],
            "connections": wired("Hub", "Two", "One"),
        },
        "assembly": {"instances": {"hub": "Hub"}, "connections": wired("hub", "one", "two")},
    }
    change = [
        {"op": "add", "level": "assembly", "name": name.lower(), "class": name}
        for name in ("One", "Two")
    ]
    steps = replayed(document, architecture.plan(loaded(document), change), change)
    assert [each["op"] for each in steps] == ["replace"] * 3


def test_an_instance_is_rebuilt_under_the_name_that_the_change_connected(loaded):
    document = {
        "interfaces": TYPES,
        "repository": {
            "Hub": {"requires": {"r": "A"}},
            "Wrong": {"provides": {"q": "B"}},
            "Right": {"provides": {"p": "A"}},
        },
        "assembly": {"instances": {"hub": "Hub", "x": "Wrong"}, "connections": []},
    }
    change = [{"op": "connect", "level": "assembly", "client": "hub.r", "server": "x.p"}]
    steps = replayed(document, architecture.plan(loaded(document), change), change)
    assert [each["op"] for each in steps] == ["disconnect", "remove", "add", "connect"]


def test_a_refusal_names_only_the_findings_that_block_it(home):
    model = architecture.load(home)
    alarm = {"op": "add", "level": "specification", "name": "Alarm", "requires": {"t": "Radio"}}
    found = architecture.plan(model, [DAYLIGHT, alarm])
    assert found["plan"] is None
    assert found["findings"] == [
        {"rule": "unbound", "level": "specification", "subjects": ["Alarm.t"]}
    ]


def test_revising_adds_the_role_that_a_new_role_needs(home):
    model = architecture.load(home)
    alarm = {"op": "add", "level": "specification", "name": "Alarm", "requires": {"t": "Radio"}}
    steps = architecture.plan(model, [alarm], revise=True)["plan"]
    assert steps[0]["provides"] == {"radio": "Radio"}
    assert len(steps) == 2 + 3 + 3  # a role, then two classes, then two instances, each connected


def test_revising_drops_a_role_that_has_lost_its_class(loaded):
    document = models.cover(2, [[0], [1]])
    document["configuration"]["classes"] = ["C0", "C1"]
    del document["assembly"]
    change = [{"op": "remove", "level": "configuration", "name": "C1"}]
    assert architecture.plan(loaded(document), change)["plan"] is None
    assert architecture.plan(loaded(document), change, revise=True)["plan"] == [
        {"op": "remove", "level": "specification", "name": "R1"}
    ]


@pytest.mark.parametrize(
    ("operation", "cause"),
    [
        ({"op": "add", "level": "configuration", "name": "Clock"}, "already has"),
        ({"op": "add", "level": "configuration", "name": "Clok"}, 'did you mean "Clock"'),
        ({"op": "add", "level": "assembly", "name": "x"}, 'needs "class"'),
        ({"op": "remove", "level": "assembly", "name": "clock"}, "first disconnect hub.time"),
        ({"op": "remove", "level": "assembly", "name": "x", "by": "y"}, 'takes no "by"'),
        ({"op": "replace", "level": "assembly", "name": "clock", "by": "Lamp"}, "no substitute"),
        ({"op": "replace", "level": "specification", "name": "Time", "by": "Clock"}, "a role"),
        ({"op": "disconnect", "level": "assembly", "client": "a.b", "server": "c.d"}, "not conn"),
        ({"op": "connect", "level": "assembly", "client": "a", "server": "c.d"}, "component.port"),
        (DAYLIGHT | {"provides": {"l": "Lux"}}, 'unknown interface "Lux"'),
        ("add", "dictionary"),
    ],
)
def test_an_operation_that_cannot_be_applied_is_bad_input(home, operation, cause):
    with pytest.raises(InputError, match=f"operation 1: .*{cause}"):
        architecture.plan(architecture.load(home), [operation])
