"""What the default learner makes of awkward systems."""

import numpy as np
import pytest

from tests.tuning.plant import IDLE, load_at, new_tuner, play, survey
from tropism import Choice, Goal, Integer, Maximize, Minimize, Real


def tuned(tuner, played):
    """The settings that were no controls, which always run the baseline."""
    roles = [each.role for each in tuner.records(len(played))]
    return [setting for setting, role in zip(played, roles, strict=True) if role != "control"]


def powers(played):
    return np.array([setting["power"] for setting in played])


def bowl(best):
    return lambda _, setting: {"cost": 1 + 4 * (setting["power"] - best) ** 2}


def cost_tuner(**options):
    return new_tuner(**{"metrics": {"cost": Minimize()}, "goal": None} | options)


def test_it_finds_the_best_setting_of_each_situation_and_knows_that_it_helps():
    tuner = new_tuner(situation=["load"])
    assert tuner.gain() is None
    play(tuner, 200)
    assert tuner.best(IDLE)["power"] == pytest.approx(0.8, abs=0.06)
    assert tuner.best({"load": 1})["power"] == pytest.approx(0.6, abs=0.06)
    # At the mean load, the default is 0.2 from the best: that loses 0.04 of a value near 0.75.
    assert tuner.gain().low < 0.06 < tuner.gain().high + 0.02
    assert tuner.gain().value > 0.02


def test_units_do_not_matter_without_a_scale():
    def best(unit):
        tuner = new_tuner(metrics={"speed": Maximize(), "cost": Minimize()}, goal=None)
        play(
            tuner,
            100,
            lambda _, s: {"speed": unit * s["power"] + unit / 1e3, "cost": 0.09 + s["power"] ** 2},
        )
        return tuner.best(IDLE)["power"]

    assert [best(1e-6), best(1e9)] == pytest.approx([0.3, 0.3], abs=0.06)


@pytest.mark.parametrize("other", [0.0, 7.0, -3.0])
def test_a_constant_metric_does_no_harm_and_a_negative_one_is_tuned(other):
    tuner = new_tuner(metrics={"profit": Maximize(), "errors": Minimize()}, goal=None)
    play(tuner, 120, lambda s, x: {"profit": -bowl(0.8)(s, x)["cost"], "errors": other})
    assert tuner.best(IDLE)["power"] == pytest.approx(0.8, abs=0.08)


@pytest.mark.parametrize("seed", [1, 11, 28])
def test_heavy_tails_do_not_mislead(seed):
    rng, tuner = np.random.default_rng(seed), cost_tuner()
    play(
        tuner,
        300,
        lambda s, x: {"cost": bowl(0.8)(s, x)["cost"] * (100 if rng.random() < 0.05 else 1)},
        noise=0.03,
    )
    assert tuner.best(IDLE)["power"] == pytest.approx(0.8, abs=0.12)


@pytest.mark.parametrize("asked_before", [False, True])
def test_one_lucky_measurement_does_not_make_a_favourite(asked_before):
    tuner = survey(cost_tuner(), bowl(0.8))
    if asked_before:
        tuner.best(IDLE)
    tuner.learn(IDLE, {"power": 0.15}, {"cost": 0.01})
    assert tuner.best(IDLE)["power"] == pytest.approx(0.8, abs=0.12)


def test_a_strange_situation_gets_the_default_until_it_has_been_measured():
    tuner = cost_tuner(situation=["load"])
    play(tuner, 80, bowl(0.8))
    decision = tuner.suggest({"load": 1e6})
    assert decision.setting == tuner.best({"load": -50}) == {"power": 0.5}
    assert "far from all" in decision.reason
    played = tuned(tuner, play(tuner, 80, bowl(0.3), lambda _: {"load": 1e6}))
    assert powers(played)[-20:].mean() == pytest.approx(0.3, abs=0.08)
    assert tuner.best(IDLE)["power"] == pytest.approx(0.8, abs=0.08)


def test_a_region_that_crashes_is_soon_left_alone():
    tuner = cost_tuner()
    played = powers(play(tuner, 400, lambda s, x: None if x["power"] > 0.75 else bowl(1)(s, x)))
    assert (played > 0.75).sum() <= 15
    assert (played[200:] > 0.75).sum() <= 4
    assert 0.6 < np.median(played[200:]) <= 0.75


def test_the_setting_is_not_blamed_for_what_the_load_does():
    tuner = cost_tuner()
    played = play(
        tuner,
        300,
        lambda s, x: {"cost": bowl(0.8)(s, x)["cost"] * (1 + 9 * s["load"])},
        lambda step: {"load": step / 300},
    )
    assert np.abs(powers(tuned(tuner, played))[100:] - 0.8).mean() < 0.06


def test_a_limit_is_kept_while_the_goal_presses_on_it():
    tuner = new_tuner(goal=Goal({"speed": 1}, at_most={"cost": 0.64}))
    played = powers(play(tuner, 600)) + [load_at(step)["load"] / 5 for step in range(600)]
    assert (played > 0.81).mean() < 0.03
    assert played[300:].mean() > 0.74


def test_it_follows_a_system_that_changes_at_a_stroke():
    tuner = cost_tuner()
    play(tuner, 500, bowl(0.8), noise=0.02)
    assert powers(play(tuner, 100, bowl(0.25), noise=0.02))[60:].mean() == pytest.approx(
        0.25, abs=0.08
    )


def test_it_follows_a_system_that_drifts():
    tuner, best = cost_tuner(), iter(np.linspace(0.85, 0.15, 1200))
    played = powers(play(tuner, 1200, lambda s, x: bowl(next(best))(s, x), noise=0.02))
    assert np.abs(played - np.linspace(0.85, 0.15, 1200))[200:].mean() < 0.08


def test_it_holds_still_where_a_move_is_not_worth_it():
    def moves(**options):
        played = powers(
            play(cost_tuner(controls=False, **options), 400, bowl(0.8), lambda _: IDLE, noise=0.02)
        )
        return np.flatnonzero(np.diff(played))

    assert (moves() > 200).sum() < 20
    assert not len(moves(change_cost=5))


def test_each_setting_stands_for_min_hold_steps_unless_it_does_harm():
    tuner = cost_tuner(controls=False, min_hold=7)
    played = powers(play(tuner, 400, bowl(0.8), lambda _: IDLE, noise=0.02))
    starts, reasons = np.flatnonzero(np.diff(played)) + 1, [r.reason for r in tuner.records()]
    short = starts[1:][np.diff(starts) < 7]
    assert len(starts) > 5
    assert all("did harm" in reasons[step] for step in short)
    assert all(bowl(0.8)(None, {"power": played[step - 1]})["cost"] > 2 for step in short)


def test_a_default_on_a_sharp_peak_loses_little_and_is_soon_left_alone():
    def system(_, setting):
        return {"cost": 1 + 3 * sum((value - 0.5) ** 2 for value in setting.values())}

    played = play(cost_tuner(knobs=dict.fromkeys("abcd", Real(0, 1))), 600, system, noise=0.02)
    costs = np.array([system(None, setting)["cost"] for setting in played])
    assert costs.mean() <= 1.03
    assert (costs[60:] > 1.25).sum() == 0


def test_thirty_knobs_of_which_two_matter():
    def system(_, setting):
        return {"cost": 1 + 3 * (setting["k3"] - 0.85) ** 2 + 3 * (setting["k17"] - 0.2) ** 2}

    tuner = cost_tuner(knobs={f"k{i}": Real(0, 1) for i in range(30)})
    play(tuner, 400, system)
    assert system(None, tuner.best(IDLE))["cost"] < 1.08  # the default costs 1.64


@pytest.mark.parametrize(("family", "most"), [("peaks", 0.6 * 195), ("queue", 0.8 * 114)])
def test_the_yardstick(data, monkeypatch, family, most):
    monkeypatch.syspath_prepend(data.parent / "tuning")
    import problems
    import score

    found = score.mean_score(getattr(problems, family), range(3), with_simulator=False)
    assert found["regret"] <= most
    assert found["bad_steps"] <= 10


def test_a_knob_that_does_nothing_stays_at_its_baseline_and_is_left_out_of_the_rules():
    knobs = {"power": Real(0, 1), "idle": Real(0, 1, default=0.3), "mode": Choice(["a", "b", "c"])}
    for seed in range(4):
        tuner = cost_tuner(knobs=knobs, situation=None, seed=seed)
        play(tuner, 150, bowl(0.8), lambda _: {}, noise=0.02)
        for setting in (tuner.best(), tuner.incumbent()):
            assert setting == {"power": pytest.approx(0.8, abs=0.1), "idle": 0.3, "mode": "a"}
        assert list(tuner.explain()[0].setting) == ["power"]
        assert (
            0.9
            < tuner.importance()["cost"]["power"]
            <= sum(tuner.importance()["cost"].values())
            <= 1
        )


def test_one_poor_option_does_not_make_the_others_look_poor():
    for seed in range(8):
        tuner = cost_tuner(knobs={"k": Choice([100, 120, 33])}, situation=None, seed=seed)
        play(tuner, 20, lambda _, x: {"cost": x["k"]}, lambda _: {}, noise=0.02)
        assert tuner.best() == {"k": 33}


def test_a_cliff_is_believed():
    tuner = survey(cost_tuner(), lambda s, x: {"cost": 183 if x["power"] == 1 else 29})
    assert tuner.expect(IDLE, {"power": 1})["cost"] > 120


def test_a_knob_that_pays_only_together_with_another_is_found():
    knobs = {"a": Choice([0, 1]), "b": Choice([0, 1]), "c": Choice([0, 1, 2])}
    for seed in range(4):
        tuner = cost_tuner(knobs=knobs, situation=None, seed=seed)
        play(tuner, 40, lambda _, x: {"cost": 2 - x["a"] * x["b"]}, lambda _: {}, noise=0.02)
        assert tuner.best() == {"a": 1, "b": 1, "c": 0}


def test_staging_plays_no_controls_and_ends_on_its_best():
    tuner = cost_tuner(trials=25, situation=None)
    play(tuner, 30, bowl(0.9), lambda _: {})
    assert "control" not in {each.role for each in tuner.records()}
    assert tuner.incumbent()["power"] == pytest.approx(0.9, abs=0.05)


def test_failures_that_come_by_chance_do_not_stop_tuning():
    rng, tuner = np.random.default_rng(0), cost_tuner()
    play(tuner, 300, lambda s, x: None if rng.random() < 0.1 else bowl(0.9)(s, x))
    assert tuner.best(IDLE)["power"] == pytest.approx(0.9, abs=0.1)


@pytest.mark.parametrize("noise", [0.01, 0.06])
def test_a_gain_beyond_a_plateau_is_found(noise):
    tuner = cost_tuner(knobs={"power": Real(0, 1, default=0.8)})
    play(tuner, 300, lambda _, x: {"cost": 1 if x["power"] < 0.15 else 3}, noise=noise)
    assert tuner.best(IDLE)["power"] < 0.15


@pytest.mark.parametrize("knob", [Choice([0, 1, 2]), Integer(0, 2, default=0)])
@pytest.mark.parametrize("noise", [0.01, 0.15])
def test_a_knob_that_has_no_small_step_is_still_tried(knob, noise):
    tuner = cost_tuner(knobs={"k": knob})
    play(tuner, 40, lambda _, x: {"cost": [3, 2, 1][x["k"]]}, noise=noise)
    assert tuner.best(IDLE) == {"k": 2}
