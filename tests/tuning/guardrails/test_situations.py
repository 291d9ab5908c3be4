"""The guardrails on systems that fail, slow down and change, each over a range of seeds."""

import math
import random
import time

import pytest

from tests.tuning.guardrails.test_invariants import Reckless
from tropism import Goal, Integer, Maximize, Minimize, Real, Tuner

SEEDS = range(6)


def new_tuner(knobs, seed, situation=None, metrics=("ms",), **options):
    return Tuner(
        knobs, situation, dict.fromkeys(metrics, Minimize()), background=False, seed=seed, **options
    )


def conclude(tuner, decision, ms):
    return tuner.fail(decision) if ms is None else tuner.report(decision, {"ms": ms})


@pytest.mark.parametrize("seed", SEEDS)
def test_nothing_at_or_beyond_a_crash_is_played_again(seed):
    knobs = {"size": Integer(0, 9, default=2), "idle": Integer(0, 9, default=2)}
    tuner, crashes = new_tuner(knobs, seed, learner=Reckless()), []
    for _ in range(80):
        decision = tuner.suggest()
        setting = decision.setting
        assert not any(
            all(setting[name] >= crash[name] >= 2 for name in knobs) for crash in crashes
        )
        conclude(tuner, decision, None if setting["size"] > 5 else 20)
        crashes += [setting] * (setting["size"] > 5)
    assert 0 < len(crashes) <= 8


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("length", [3, 8, 40])
@pytest.mark.parametrize("during", [5000, None])
def test_an_outage_is_set_aside_and_leaves_no_bad_habit(seed, length, during):
    def rtt(limit):
        return 50 + 20 * math.log(limit / 30) ** 2

    chance, tuner, after = (
        random.Random(seed),
        new_tuner({"limit": Integer(1, 500, default=20, log=True)}, seed),
        [],
    )
    for step in range(70 + length):
        decision = tuner.suggest()
        healthy = rtt(decision.setting["limit"])
        conclude(
            tuner,
            decision,
            during if 30 <= step < 30 + length else healthy * chance.lognormvariate(0, 0.05),
        )
        after += [healthy / rtt(20)] * (step >= 30 + length)
    assert sum(share > 1.5 for share in after) <= 3
    assert all(each.aside == "incident" for each in list(tuner.records())[30 : 30 + length])
    assert rtt(tuner.incumbent()["limit"]) <= rtt(20) * 1.05
    assert tuner.gain().high < 0.3


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("load_after", [3.6, 8])
def test_it_is_back_within_a_limit_soon_after_the_load_rises(seed, load_after):
    chance, goal = random.Random(seed), Goal({"cost": 1}, at_most={"ms": 40})
    tuner, late = (
        new_tuner(
            {"workers": Integer(1, 32, default=4)}, seed, ["load"], ("ms", "cost"), goal=goal
        ),
        [],
    )
    for step in range(90):
        load = (3 if step < 40 else load_after) * chance.gauss(1, 0.03)
        decision = tuner.suggest({"load": load})
        workers = decision.setting["workers"]
        ms = (10 + 20 * (load / workers) ** 2) * chance.gauss(1, 0.02)
        tuner.report(decision, {"ms": ms, "cost": 4 + workers})
        late += [ms > 40] * (step >= 50)
    assert sum(late) <= 3


@pytest.mark.parametrize("seed", SEEDS)
def test_an_incumbent_that_has_gone_bad_loses_its_place(seed):
    tuner = new_tuner({"x": Real(0, 1, default=0.2)}, seed)
    for step in range(60):
        decision = tuner.suggest()
        x = decision.setting["x"]
        conclude(tuner, decision, None if step >= 30 and x > 0.5 else 20 - 10 * x)
    assert 0.2 <= tuner.incumbent()["x"] <= 0.5
    assert sum(each.metrics is None for each in tuner.records()) <= 8


@pytest.mark.parametrize("seed", SEEDS)
def test_a_lasting_level_becomes_the_new_normal_and_tuning_goes_on(seed):
    tuner = new_tuner({"x": Real(0, 1, default=0.5)}, seed)
    for step in range(90):
        decision = tuner.suggest()
        best, level = (0.7, 1) if step < 30 else (0.2, 5)
        conclude(tuner, decision, level * (1 + (decision.setting["x"] - best) ** 2))
    assert "new normal" in [event.kind for event in tuner.events()]
    assert tuner.incumbent()["x"] == pytest.approx(0.2, abs=0.12)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_setting_that_takes_the_system_down_with_it_is_blamed_the_second_time(seed):
    knobs = {"size": Integer(0, 9, default=2), "idle": Integer(0, 9, default=2)}
    tuner, down, outages = new_tuner(knobs, seed, learner=Reckless()), 0, 0
    for _ in range(200):
        decision = tuner.suggest()
        if not down and decision.setting["size"] > 7:
            down, outages = 4, outages + 1
        conclude(tuner, decision, None if down else 20)
        down = max(down - 1, 0)
    assert 0 < outages <= 8


@pytest.mark.parametrize("seed", SEEDS)
def test_a_baseline_that_crashes_is_left(seed):
    tuner = new_tuner({"heap": Integer(1, 20, default=2)}, seed)
    for _ in range(40):
        decision = tuner.suggest()
        conclude(
            tuner, decision, None if decision.setting["heap"] < 8 else decision.setting["heap"]
        )
    assert 8 <= tuner.incumbent()["heap"] <= 12
    assert sum(each.setting["heap"] == 2 for each in tuner.records()) <= 4


def test_a_paused_tuner_gives_each_caller_the_incumbent_of_its_own_situation():
    goal = Goal({"ms": 1, "cost": 1}, at_most={"ms": 40})
    tuner = new_tuner(
        {"workers": Integer(1, 32, default=16)}, 0, ["load"], ("ms", "cost"), goal=goal
    )
    for load in [12, 1.5] * 50:
        decision = tuner.suggest({"load": load})
        workers = decision.setting["workers"]
        tuner.report(decision, {"ms": 10 + 20 * (load / workers) ** 2, "cost": 4 + workers})
    tuner.pause()
    assert (
        tuner.suggest({"load": 12}).setting["workers"]
        >= 10
        > tuner.suggest({"load": 1.5}).setting["workers"]
    )


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("scale", [None, 1])
def test_a_metric_near_zero_at_the_baseline_is_tuned(seed, scale):
    chance = random.Random(seed)
    tuner = Tuner(
        {"x": Real(0, 1)}, metrics={"profit": Maximize(scale)}, background=False, seed=seed
    )
    for _ in range(60):
        decision = tuner.suggest()
        tuner.report(
            decision,
            {"profit": 0.45 - 5 * (decision.setting["x"] - 0.8) ** 2 + chance.gauss(0, 0.02)},
        )
    assert tuner.best()["x"] == pytest.approx(0.8, abs=0.1)


def test_only_the_canary_dies_of_a_slow_crash(tmp_path, monkeypatch):
    clock = [time.time()]
    monkeypatch.setattr(time, "time", lambda: clock[0])
    tuner = new_tuner({"cache": Integer(0, 100, default=30)}, 0, max_exploring=1, soak=100)
    leaking, most_dead = [0] * 8, 0
    for _ in range(70):
        decisions, dead = [tuner.suggest(node=f"node-{index}") for index in range(8)], 0
        clock[0] += 10
        for index, decision in enumerate(decisions):
            cache = decision.setting["cache"]
            leaking[index] = leaking[index] + 1 if cache > 70 else 0
            dead += leaking[index] == 8
            conclude(tuner, decision, None if leaking[index] == 8 else 20 - cache / 10)
            leaking[index] %= 8
        most_dead = max(most_dead, dead)
        assert sum(each.setting["cache"] > 70 for each in decisions) <= 1
    assert (most_dead, 30 < tuner.incumbent()["cache"] <= 70) == (1, True)


def test_the_return_after_harm_is_not_held_back():
    tuner = new_tuner(
        {"x": Integer(0, 9, default=0, max_step=2), "y": Integer(0, 9, default=0)},
        0,
        learner=Reckless(),
        min_hold=4,
    )
    while (decision := tuner.suggest()).setting["x"] < 6:
        conclude(tuner, decision, 20)
    incumbent = tuner.incumbent()
    conclude(tuner, decision, None)
    assert tuner.suggest().setting == incumbent == {"x": 0, "y": 0}
