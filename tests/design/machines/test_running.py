from random import Random

import pytest

from tests.design.machines import naive
from tests.design.machines.networks import philosophers, random_network, ring
from tropism.core.errors import InputError
from tropism.design import machines


@pytest.mark.parametrize("seed", range(40))
def test_steps_equal_the_plain_rules(seed):
    random = Random(seed)
    document, _ = random_network(random)
    run = machines.build(document).start(seed)
    for _ in range(25):
        before, event = run.state, random.choice([None, "go", "halt"])
        inputs = {"level": random.randint(1, 2), "push": random.random() < 0.5}
        if document["schedule"] == "synchronous":
            after, broken, _ = naive.tick(document, before, event, inputs)
            allowed = [after or sorted(broken)]
        else:
            tries = [
                naive.attempt(document, before, owner, move, (event, "tick"), inputs)
                for owner, machine in document["machines"].items()
                for move in machine["transitions"]
            ]
            allowed = [before | t[0] if t[1] else ["in_range"] for t in tries if t] or [before]
        try:
            run.step(event, **inputs)
            assert run.state in allowed
        except machines.StepError as error:
            assert sorted(error.rules) in allowed
            assert run.state == before


def test_a_long_run_counts_every_event():
    run = machines.build(ring()).start()
    run.run(["next"] * 100_001)
    assert run.state == {"ring": f"s{100_001 % 7}", "ring.n": 1}


def test_a_guard_fires_in_the_tick_in_which_it_becomes_true(lift):
    run = machines.load(lift).start()
    run.step()
    run.step("call", wanted=2)
    assert (run.state["cabin"], run.state["door"]) == ("moving", "closed")


def test_an_input_keeps_its_level(lift):
    run = machines.load(lift).start()
    run.step("call", wanted=1, blocked=True)
    run.wait(10)
    assert run.state["cabin"] == "leaving"


def test_the_seed_chooses_among_interleaved_moves():
    def ending(seed):
        run = machines.build(philosophers(5)).start(seed)
        run.wait(3)
        return tuple(run.state.values())

    assert ending(1) == ending(1)
    assert len({ending(seed) for seed in range(10)}) > 3


@pytest.mark.parametrize(
    ("event", "inputs", "cause"),
    [
        ("cal", {}, 'did you mean "call"'),
        (None, {"wanted": 3}, "expected 0 to 2"),
        (None, {"wanted": "1"}, "expected 0 to 2"),
        (None, {"floor": 1}, 'unknown input "floor"'),
    ],
)
def test_a_wrong_step_is_refused_and_changes_nothing(lift, event, inputs, cause):
    run = machines.load(lift).start()
    with pytest.raises(InputError, match=cause):
        run.step(event, **inputs)
    assert run.state["door.waited"] == 0
