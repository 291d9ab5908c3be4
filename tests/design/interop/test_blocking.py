import itertools

import pytest

from tropism.core.errors import InputWarning
from tropism.design import interop, machines

STAYS = {"joined": 90, "away": 10}


def causes(found):
    return [(block["mission"], block["step"], block["absent"]) for block in found["blocked"]]


def test_each_block_has_a_trace_that_replays_on_the_whole_network(load, rescue):
    rescue["subsystems"]["dispatch"]["membership"] = STAYS
    model = load(rescue)
    found, whole = interop.check(model), machines.build(interop.network(model))
    assert causes(found) == [
        ("clinic", 1, {"hospital": ["recovering"]}),
        ("rescue", 1, {"dispatch": ["away"]}),
        ("rescue", 3, {"hospital": ["recovering", "away"]}),
    ]
    for block in found["blocked"]:
        run = whole.start()
        run.replay(block["steps"])
        assert run.state.items() >= block["trace"][-1].items()
        assert run.state[block["mission"]] == f"step{block['step']}"
        assert all(run.state[name] in states for name, states in block["absent"].items())


def test_a_link_that_nothing_crosses_blocks_with_everyone_present(load, rescue):
    rescue["links"][0]["barriers"]["conceptual"] = 1
    del rescue["missions"]["clinic"]
    assert causes(interop.check(load(rescue))) == [("rescue", 1, {})]


def test_many_members_with_any_names_are_checked(load):
    names = ["fire brigade", "fire-brigade", "if", "true", "m", "", *map(str, range(30))]
    steps = [{"at": name, "time": 1} for name in names]
    document = {
        "horizon": 10,
        "subsystems": {name: {"membership": STAYS} for name in names},
        "links": [{"from": a, "to": b} for a, b in itertools.pairwise(names)],
        "missions": {"m": {"rate": 0.1, "deadline": 50, "steps": steps}},
    }
    expected = [("m", n, {name: ["away"]}) for n, name in enumerate(names, 1)]
    assert causes(interop.check(load(document))) == expected


def test_loads_count_losses_and_absences_and_warn_at_capacity(load, rescue):
    rescue["missions"]["rescue"]["steps"][0]["time"] = 5
    with pytest.warns(InputWarning, match='"dispatch" has a load of 100%'):
        found = interop.check(load(rescue))
    hospital = (0.2 * 0.96 * 0.94 * 0.95 * 3 + 0.25 * 3) / (2 * 268 / 280)
    # A step that is under way runs on into the recovery, for 3 on average.
    ambulance = 0.2 * 0.96 * 0.94 * 7 / 3
    assert found["loads"] == pytest.approx(
        {"dispatch": 1, "ambulance": ambulance, "hospital": hospital}, rel=0.02
    )
    assert found["overloaded"] == ["dispatch"]


def crane(stays, *missions, **member):
    """One member, with missions given as rate, times, deadline and whether each is its own."""
    return {
        "horizon": 40_000,
        "subsystems": {"crane": {"membership": stays, **member}},
        "missions": {
            f"m{n}": {
                "rate": rate,
                "deadline": deadline,
                "own": own,
                "steps": [{"at": "crane", "time": time} for time in times],
            }
            for n, (rate, times, deadline, own) in enumerate(missions)
        },
    }


@pytest.mark.filterwarnings("ignore::tropism.core.errors.InputWarning")
@pytest.mark.parametrize(
    ("document", "expected"),
    [
        # One job starts in each cycle of 4.
        (crane({"joined": 1, "away": 3}, (0.1, [3], 400, False)), 0.4),
        (crane({"joined": 1, "away": 3}, (0.3, [3], 400, False)), 1.2),
        (crane({"joined": 1, "recovering": 3}, (0.9, [3], 400, True), servers=6), 0.6),
        # Own work goes first and takes 0.4 of the time joined, which leaves 0.3 for joint work.
        (
            crane(
                {"joined": 100, "away": 100},
                (0.4, [1], 400, False),
                (0.4, [1], 400, True),
                autonomy=1,
            ),
            0.8 / 0.7,
        ),
    ],
)
def test_a_member_is_overloaded_just_when_its_queue_grows(load, document, expected):
    model = load(document)
    found = interop.check(model)
    assert found["loads"]["crane"] == pytest.approx(expected, rel=0.02)
    on_time = interop.simulate(model, 2)["missions"]["m0"]["on_time"]
    assert bool(found["overloaded"]) == (on_time < 0.9) == (expected > 1)


@pytest.mark.parametrize(
    ("stays", "times", "deadline", "least"),
    [
        (None, [4, {"uniform": [7, 9]}, {"exponential": 1}], 10, 11),
        (None, [4, {"uniform": [6, 9]}], 10, 10),
        (None, [0.1, 0.2], 0.3, None),
        (None, [{"exponential": 5}], 1, None),
        ({"joined": 2, "away": 50}, [3, 3], 40, 53),
        ({"joined": 20, "away": 50}, [3, 3], 40, None),
    ],
)
def test_a_mission_is_late_just_when_no_job_is_on_time(cli, load, stays, times, deadline, least):
    model = load(crane(stays, (0.005, times, deadline, False)))
    outcome = cli("interop", "check", "model.yaml", "--json")
    assert [each["least_time"] for each in outcome.json["late"]] == [least] * bool(least)
    assert (interop.simulate(model, 2)["missions"]["m0"]["on_time"] == 0) == bool(least)
    assert outcome.status == bool(least or stays)
