"""The paper's learners, on a system that has nothing to do with networks."""

import pytest

from tropism import Choice, Goal, Maximize, Minimize, Real, Tuner
from tropism.core.errors import InputError
from tropism.tuning.learning.xcs import Cumulative, MultiDimensional, Selective, population
from tropism.tuning.sandbox.evolution import EvolutionStrategy, SmsEmoa

FAST, CHEAP = Goal({"speed": 4, "cost": 1}), Goal({"speed": 1, "cost": 4})
GOALS = [FAST, CHEAP]
LIGHT, HEAVY = {"load": 0.0}, {"load": 1.0}


def system(situation, setting):
    """Under weights (a, b), the best power is a / (a + b), less a tenth at full load."""
    power = setting["power"] + situation["load"] / 10
    return {"speed": 1 - (1 - power) ** 2, "cost": power**2}


def tuner_with(learner, **options):
    declared = {
        "knobs": {"power": Real(0, 1, default=0.5)},
        "situation": {"load": Real(0, 1)},
        "metrics": {"speed": Maximize(scale=1), "cost": Minimize(scale=1)},
        "goal": FAST,
        "simulator": system,
        "search": EvolutionStrategy(),
        "controls": False,
    }
    return Tuner(**declared | options, learner=learner, background=False, seed=0)


def step(tuner, situation, measure=system):
    decision = tuner.suggest(situation)
    tuner.report(decision, measure(situation, decision.setting))
    return decision.setting["power"]


def test_it_plays_the_default_then_the_nearest_rule_then_one_of_its_own():
    tuner = tuner_with(Selective(GOALS), trials=100)  # else a new situation gets the baseline
    assert step(tuner, LIGHT) == 0.5
    light = step(tuner, LIGHT)
    assert light == pytest.approx(0.8, abs=0.03)
    assert step(tuner, HEAVY) == light
    assert step(tuner, HEAVY) == pytest.approx(0.7, abs=0.03)
    assert {rule.situation["load"] for rule in tuner.explain()} == {(-0.15, 0.15), (0.85, 1.15)}


def test_selective_starts_afresh_for_a_goal_and_keeps_the_other():
    tuner = tuner_with(learner := Selective(GOALS))
    fast = [step(tuner, LIGHT) for _ in range(2)][-1]
    tuner.goal = CHEAP
    assert [step(tuner, LIGHT) for _ in range(2)] == [0.5, pytest.approx(0.2, abs=0.03)]
    tuner.goal = Goal({"speed": 8, "cost": 2})
    assert (step(tuner, LIGHT), learner.size) == (fast, 2)


def test_multi_dimensional_serves_another_goal_at_once_even_an_unlisted_one():
    tuner = tuner_with(MultiDimensional(GOALS), simulator=None, search=None)
    for setting in ({"power": power} for power in (0.2, 0.4, 0.8)):
        tuner.learn(LIGHT, setting, system(LIGHT, setting))
    for goal, power in ((FAST, 0.8), (CHEAP, 0.2), (Goal({"speed": 2, "cost": 3}), 0.4)):
        tuner.goal = goal
        assert tuner.best(LIGHT) == {"power": power}
    tuner.goal = Goal({"speed": 4, "cost": 1}, at_most={"cost": 0.2})
    assert {step(tuner, LIGHT) for _ in range(50)} == {0.2, 0.4}


def test_cumulative_serves_the_worst_of_two_goals_whichever_is_in_force():
    # Of two goals, the mean less half the spread is the worse: here CHEAP, best at 0.2.
    tuner = tuner_with(Cumulative(GOALS))
    step(tuner, LIGHT)
    assert tuner.best(LIGHT)["power"] == pytest.approx(0.2, abs=0.03)


def test_the_units_of_a_metric_with_no_scale_do_not_sway_the_cumulative_goal():
    def best(unit):
        def measure(situation, setting):
            return {"speed": unit * (0.1 + setting["power"]), "cost": 0.3 + setting["power"] ** 2}

        metrics = {"speed": Maximize(), "cost": Minimize()}
        tuner = tuner_with(Cumulative(GOALS), metrics=metrics, simulator=measure)
        step(tuner, LIGHT, measure)
        return tuner.best(LIGHT)

    assert best(1e6) == best(1e-6)


def test_estimates_follow_the_updates_of_xcs():
    tuner = tuner_with(learner := MultiDimensional(GOALS), simulator=None, search=None)
    for speed in (0.5, 1.0):
        tuner.learn(LIGHT, {"power": 0.3}, {"speed": speed, "cost": 0})
    assert len(tuner.explain()) == 1
    (rules,) = learner.populations
    assert rules.prediction[0] == pytest.approx([0.8 * 0.6, 0.2 * 0.6])  # 0.5 + 0.2 * (1 - 0.5)
    assert rules.error[0] == pytest.approx([0.2 * 0.8 * 0.5, 0.2 * 0.2 * 0.5])
    assert rules.fitness[0] == pytest.approx([0.01 + 0.2 * 0.99] * 2)


def test_measurements_overrule_a_wrong_simulator_among_the_rules_that_it_gave():
    tuner = tuner_with(MultiDimensional(GOALS), search=SmsEmoa(), trials=1000)
    step(tuner, LIGHT)
    settings = [rule.setting["power"] for rule in tuner.explain()]

    def no_faster(situation, setting):
        return system(situation, setting) | {"speed": 0.0}

    assert {step(tuner, LIGHT, no_faster) for _ in range(300)} <= set(settings)
    assert tuner.best(LIGHT)["power"] == min(settings)


def test_a_rule_that_crashed_the_system_is_played_no_more():
    tuner = tuner_with(Selective(GOALS))
    step(tuner, LIGHT)
    tuner.fail(tuner.suggest(LIGHT))
    assert {step(tuner, LIGHT) for _ in range(20)} == {0.5}


def test_a_rule_matches_only_its_own_option():
    tuner = tuner_with(
        learner := Selective(GOALS, radius=100),
        situation={"load": None, "disk": Choice(["ssd", "hdd"])},
    )
    for situation in (LIGHT | {"disk": "ssd"}, HEAVY | {"disk": "ssd"}, LIGHT | {"disk": "hdd"}):
        step(tuner, situation)
    assert learner.size == 2


def test_a_full_population_drops_the_rule_longest_unused(monkeypatch):
    monkeypatch.setattr(population, "MAX_RULES", 2)
    tuner = tuner_with(Cumulative(GOALS), simulator=None, search=None)
    for setting in ({"power": power} for power in (0.1, 0.2, 0.1, 0.3)):
        tuner.learn(LIGHT, setting, system(LIGHT, setting))
    assert {rule.setting["power"] for rule in tuner.explain()} == {0.1, 0.3}


@pytest.mark.parametrize("approach", [Selective, MultiDimensional, Cumulative])
def test_rules_outlast_a_restart_and_a_new_knob(tmp_path, approach):
    store = f"sqlite:///{tmp_path}/tuner.db"
    first = tuner_with(approach(GOALS), store=store)
    for situation in (LIGHT, HEAVY) * 3:
        step(first, situation)
    rules, best = first.explain(), first.best(HEAVY)
    first.close()
    again = tuner_with(approach(GOALS), store=store)
    assert again.explain() == rules
    again.close()
    knobs = {"power": Real(0, 2, default=0.5), "fan": Real(0, 1, default=1)}
    wider = tuner_with(approach(GOALS[::-1]), store=store, knobs=knobs)
    assert wider.best(HEAVY) == pytest.approx(best | {"fan": 1})
    wider.close()


@pytest.mark.parametrize(
    ("goals", "options", "cause"),
    [
        ([], {}, "list of Goal"),
        (FAST, {}, "list of Goal"),
        ([FAST] * 257, {}, "limit of 256"),
        ([Goal({"sped": 1})], {}, 'did you mean "speed"'),
        (GOALS, {"radius": 0}, "radius"),
        (GOALS, {"radius": {"lode": 1}}, 'did you mean "load"'),
        (GOALS, {"exploration": 2}, "exploration"),
    ],
)
def test_a_bad_learner_is_refused_with_its_cause(goals, options, cause):
    with pytest.raises(InputError, match=cause):
        tuner_with(Selective(goals, **options))
