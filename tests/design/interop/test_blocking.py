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
    hospital = (0.2 * 0.96 * 0.94 * 0.95 * 3 + 0.25 * 3) / (2 * 265 / 280)
    ambulance = 0.2 * 0.96 * 0.94 * 7 / 3
    assert found["loads"] == pytest.approx(
        {"dispatch": 1, "ambulance": ambulance, "hospital": hospital}
    )
    assert found["overloaded"] == ["dispatch"]
