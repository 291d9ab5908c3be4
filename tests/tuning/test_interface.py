"""The calls of a tuner, and what they refuse."""

import math
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.tuning.plant import CHEAP, IDLE, new_tuner, plant, play, survey
from tropism import Choice, Goal, Integer, Levels, Maximize, Minimize, Real, Tuner
from tropism.tuning.problem.history import CAPACITY
from tropism.tuning.store import memory


def test_it_starts_at_the_exact_defaults():
    knobs = {
        "n": Integer(1, 64, default=8),
        "x": Real(0.1, 100, default=5, log=True),
        "c": Choice(["a", None], None),
    }
    decision = Tuner(knobs, metrics={"m": Minimize()}).suggest()
    assert decision.setting == {"n": 8, "x": 5.0, "c": None}
    assert "baseline" in decision.reason


def test_one_seed_gives_one_result_whatever_is_asked_between():
    asking = new_tuner()

    def curious(situation, setting):
        asking.best(situation)
        return plant(situation, setting)

    assert play(new_tuner(), 60) == play(asking, 60, curious) != play(new_tuner(seed=1), 60)


@pytest.mark.parametrize(
    ("metrics", "cause"),
    [
        ({"speed": math.nan, "cost": 1}, '"speed" is nan'),
        ({"speed": 1, "cost": -math.inf}, '"cost" is -inf'),
        ({"speed": 1}, '"cost" is missing'),
        ({"speed": 1, "cots": 1}, 'did you mean "cost"'),
        ({"speed": "1", "cost": 1}, "expected a number"),
        ({"speed": 10**400, "cost": 1}, "finite"),
        (None, "by name"),
        ([1, 2], "by name"),
    ],
)
def test_a_bad_measurement_is_refused_and_the_decision_can_still_be_reported(metrics, cause):
    tuner = new_tuner()
    decision = tuner.suggest(IDLE)
    with pytest.raises(ValueError, match=cause):
        tuner.report(decision, metrics)
    assert tuner.steps == 0
    assert tuner.report(decision, {"speed": np.float32(1), "cost": 1})


@pytest.mark.parametrize("key", ["nonsense", "", None, 7, "\0"])
def test_an_unknown_id_is_refused(key):
    with pytest.raises(ValueError, match="id"):
        new_tuner().report(key, {"speed": 1, "cost": 1})


def test_another_tuners_decision_is_refused():
    tuner = new_tuner()
    tuner.suggest(IDLE)
    with pytest.raises(ValueError, match="no decision"):
        tuner.fail(new_tuner().suggest(IDLE))


def test_a_tuner_in_memory_takes_bounded_room_and_keeps_a_situation_met_long_ago(monkeypatch):
    monkeypatch.setattr(memory, "MOST_RECORDS", 500)
    tuner = new_tuner()
    play(tuner, 40, situation=lambda _: {"load": 1.0})
    incumbent = tuner.incumbent({"load": 1.0})
    for index in range(3 * CAPACITY):
        tuner.learn(IDLE, {"power": index % 11 / 10}, plant(IDLE, {"power": index % 11 / 10}))
    assert len(list(tuner.records())) < 2 * CAPACITY
    assert tuner.incumbent({"load": 1.0}) == incumbent
    assert tuner.best({"load": 1.0})["power"] == pytest.approx(0.6, abs=0.08)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Real(1, 1), "low < high"),
        (lambda: Real(0, 1, log=True), "above 0"),
        (lambda: Integer(1, 4, default=9), "1 to 4"),
        (lambda: Integer(1, 4.5), "whole"),
        (lambda: Choice(["a", "a"]), "different"),
        (lambda: Goal({"speed": -1}), "0 or more"),
        (lambda: Goal({"speed": 0}), "above 0"),
        (lambda: Goal.formula("__import__('os')"), "unknown function"),
        (lambda: new_tuner(goal=Goal({"sped": 1})), 'did you mean "speed"'),
        (lambda: new_tuner(constraints=["power > 0.9"]), "default setting breaks"),
        (lambda: new_tuner(goal=Goal.formula("'speed'")), "depends on a metric"),
        (lambda: new_tuner(knobs={}), "at least one knob"),
        (lambda: new_tuner(knobs={f"k{i}": Real(0, 1) for i in range(257)}), "limit is 256"),
        (lambda: new_tuner(max_loss=-1), "max_loss"),
        (lambda: new_tuner(worse_than=1), "factor above 1"),
        (lambda: new_tuner(try_first=[{"powr": 1}]), 'did you mean "power"'),
        (lambda: new_tuner(knobs={"power": Real(0, 1, active_if="power > 0")}), "itself"),
        (lambda: new_tuner().suggest(IDLE, node=7), "node is 7"),
        (lambda: new_tuner(baseline={"power": 2}), "0.0 to 1.0"),
        (lambda: new_tuner(store="mysql://host/db"), "not served"),
        (lambda: new_tuner().suggest({"load": math.nan}), '"load" is nan'),
        (lambda: new_tuner().suggest(), '"load" is missing'),
        (lambda: new_tuner().pin({"power": 3}), "0.0 to 1.0"),
    ],
)
def test_bad_input_is_refused_with_its_cause(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


def test_a_bad_goal_leaves_the_old_one():
    tuner = new_tuner(goal=CHEAP)
    with pytest.raises(ValueError, match="unknown metric"):
        tuner.goal = Goal({"speed": 1}, at_most={"price": 1})
    assert tuner.goal == CHEAP


@pytest.mark.parametrize(
    ("goal", "power"),
    [
        (CHEAP, 0.2),
        (Goal({"speed": 3, "cost": 2}), 0.6),
        (Goal({"speed": 1}, at_most={"cost": 0.49}), 0.7),
        (Goal({"cost": 1}, at_least={"speed": 0.51}), 0.3),
        (Goal.formula("speed - 3 * cost"), 0.25),
        (Goal.function(lambda m: 1e9 * (3 * m["speed"] - m["cost"])), 0.75),
        (Goal.choquet({"speed": 0, "cost": 0, "speed,cost": 1}), 0.5),  # the worse of the two
        (Goal.choquet({"speed": 0.7, "cost": 0.3, "speed,cost": 1}), 0.7),
    ],
)
def test_a_goal_never_seen_is_served_at_the_next_step(goal, power):
    tuner = survey(new_tuner(controls=False))
    assert play(tuner, 1)[0]["power"] == pytest.approx(0.8, abs=0.06)
    tuner.goal = goal
    assert tuner.suggest(IDLE).setting["power"] == pytest.approx(power, abs=0.06)
    assert tuner.best(IDLE)["power"] == pytest.approx(power, abs=0.04)


def test_where_no_setting_keeps_a_limit_it_plays_the_least_bad_and_says_so():
    tuner = survey(new_tuner(controls=False, goal=Goal({"speed": 1}, at_most={"cost": -1})))
    decision = tuner.suggest({"load": 1.0})
    assert decision.setting["power"] < 0.1
    assert "least bad" in decision.reason


def test_expectations_are_in_the_metrics_units_and_best_stores_nothing():
    tuner = survey(new_tuner())
    decision = tuner.suggest(IDLE)
    assert decision.expected == pytest.approx(plant(IDLE, decision.setting), abs=0.02)
    tuner.best(IDLE)
    assert tuner.steps == 55


def test_rules_part_the_situations_where_the_best_setting_differs():
    def system(situation, setting):
        best = {"ssd": 0.2, "hdd": 0.9}[situation["disk"]]
        return {"cost": 1 + (setting["power"] - best) ** 2}

    tuner = new_tuner(
        situation={"disk": Choice(["ssd", "hdd"]), "load": None},
        metrics={"cost": Minimize()},
        goal=None,
    )
    assert tuner.explain() == []
    play(tuner, 200, system, lambda step: {"disk": ["ssd", "hdd"][step // 5 % 2], "load": step % 7})
    hdd, ssd = sorted(tuner.explain(), key=str)
    assert (ssd.situation, ssd.evidence, hdd.situation) == ({"disk": "ssd"}, 100, {"disk": "hdd"})
    assert (ssd.setting["power"], hdd.setting["power"]) == pytest.approx((0.2, 0.9), abs=0.1)
    assert str(hdd).startswith("disk hdd: play power=0.")


def test_experts_settings_are_tried_first():
    knobs = {"power": Real(0, 1, default=0.5), "fan": Integer(0, 9, default=2)}
    tuner = new_tuner(knobs=knobs, try_first=[{"power": 0.75}, {"fan": 7}], controls=False)
    assert [list(each.values()) for each in play(tuner, 3)] == [[0.5, 2], [0.75, 2], [0.5, 7]]


def test_threads_may_share_a_tuner_that_learns_in_the_background():
    with new_tuner(background=True) as tuner, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: play(tuner, 200), range(4)))
        assert tuner.steps == 800
        assert tuner.best(IDLE)["power"] == pytest.approx(0.8, abs=0.06)


@settings(max_examples=12)
@given(st.integers(0, 2**32), st.sampled_from([1e-9, 1, 1e12]), st.integers(1, 10**6))
def test_suggestions_are_plain_and_keep_ranges_steps_and_constraints(seed, size, most):
    knobs = {
        "tokens": Integer(1, most + 1, default=most + 1, log=True),
        "batch": Integer(1, 40, default=1, max_step=3),
        "x": Real(-size, size, max_step=size / 7),
        "c": Choice([None, (1, 2), "z"]),
        "keep": Integer(64, 8192, default=-1, special=[-1], step=64),
        "size": Levels([1, 10, 100], active_if="batch > 3"),
    }
    tuner = Tuner(
        knobs,
        ["s"],
        {"m": Maximize()},
        constraints=["tokens >= batch"],
        seed=seed,
        background=False,
    )
    rng = np.random.default_rng(seed)

    def system(situation, setting):
        value = setting["batch"] * (2 + setting["x"] / size) / math.log(1 + setting["tokens"])
        return None if rng.random() < 0.05 else {"m": size * (value + rng.standard_cauchy())}

    played = play(tuner, 50, system, lambda step: {"s": size * (step % 9)})
    for (before, setting), record in zip(pairwise(played), list(tuner.records())[1:], strict=True):
        assert [type(setting[name]) for name in ("tokens", "batch", "x")] == [int, int, float]
        assert tuner.space.check_setting(setting) == setting
        assert setting["keep"] == -1 or setting["keep"] % 64 == 0
        assert setting["batch"] > 3 or setting["size"] == 1
        if record.role in ("trial", "control"):
            assert abs(setting["batch"] - before["batch"]) <= 3
            assert abs(setting["x"] - before["x"]) <= size / 7
