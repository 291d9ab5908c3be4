"""An incumbent is only as good as what has been measured of it lately, on whichever node."""

import numpy as np
import pytest

from tropism import Choice, Goal, Integer, Minimize, Real, Tuner

SEEDS = range(4)


def new_tuner(seed, knob=None, **options):
    knobs = {"x": knob or Real(0, 1, default=0.2)}
    return Tuner(knobs, metrics={"ms": Minimize()}, background=False, seed=seed, **options)


def play_round(tuner, rng, nodes, latency):
    """One step of each node, all open at once. `latency(x, node)` is None for a crash."""
    decisions = [tuner.suggest(node=f"node {node}") for node in range(nodes)]
    for node, decision in enumerate(decisions):
        if (ms := latency(decision.setting["x"], node)) is None:
            tuner.fail(decision)
        else:
            tuner.report(decision, {"ms": ms * rng.lognormal(0, 0.04)})
    return decisions


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("nodes", "rounds"), [(1, 90), (10, 15)])
def test_an_incumbent_that_is_now_half_again_as_slow_loses_its_place(seed, nodes, rounds):
    tuner, rng = new_tuner(seed, Real(0, 1, default=0.5)), np.random.default_rng(seed)
    for _ in range(rounds):
        play_round(tuner, rng, nodes, lambda x, _: 10 + 20 * (x - 0.9) ** 2)
    assert tuner.incumbent()["x"] > 0.7
    for _ in range(rounds):
        play_round(tuner, rng, nodes, lambda x, _: 10 + 14 * (x - 0.3) ** 2)
    assert tuner.incumbent()["x"] < 0.6


@pytest.mark.parametrize("seed", SEEDS)
def test_a_faster_option_that_fails_one_step_in_four_is_given_up(seed):
    tuner, rng, failures = (
        new_tuner(seed, Choice(["safe", "fast"])),
        np.random.default_rng(seed),
        [],
    )

    def latency(x, _):
        failures.append(x == "fast" and rng.random() < 0.25)
        return None if failures[-1] else {"safe": 10, "fast": 7}[x]

    for _ in range(100):
        play_round(tuner, rng, 1, latency)
    assert (sum(failures) <= 3, tuner.incumbent()) == (True, {"x": "safe"})


@pytest.mark.parametrize("seed", SEEDS)
def test_failures_that_strike_every_setting_alike_leave_the_gain_proved(seed):
    tuner, rng = new_tuner(seed), np.random.default_rng(seed)
    for _ in range(150):
        play_round(
            tuner, rng, 1, lambda x, _: None if rng.random() < 0.05 else 10 + 40 * (x - 0.7) ** 2
        )
    assert tuner.gain().verdict == "helps"


@pytest.mark.parametrize("seed", SEEDS)
def test_a_fleet_with_two_slow_nodes_is_tuned(seed):
    tuner, rng = new_tuner(seed), np.random.default_rng(seed)
    for _ in range(25):
        play_round(
            tuner, rng, 8, lambda x, node: (10 + 20 * (x - 0.7) ** 2) * (2.5 if node > 5 else 1)
        )
    assert tuner.incumbent()["x"] == pytest.approx(0.7, abs=0.2)


def test_a_limit_holds_on_a_slow_node_too():
    tuner = new_tuner(0, goal=Goal({"ms": 1}, at_most={"ms": 30}), controls=False, change_cost=9)
    rng = np.random.default_rng(0)
    for _ in range(8):
        play_round(tuner, rng, 5, lambda _, node: 25 if node == 4 else 10)
    slow, fast = tuner.suggest(node="node 4"), tuner.suggest(node="node 0")
    assert [tuner.is_harm(slow, {"ms": ms}) for ms in (26, 32)] == [False, True]
    assert tuner.is_harm(fast, {"ms": 26})


def test_where_max_step_keeps_controls_out_of_reach_the_gain_is_called_an_estimate():
    tuner, rng = new_tuner(0, Integer(1, 100, default=10, max_step=5)), np.random.default_rng(0)
    for _ in range(60):
        play_round(tuner, rng, 1, lambda x, _: 10 + 100 / x**0.5)
    assert str(tuner.gain()).startswith("the model's estimate, not proved")
    assert tuner.gain().metrics["ms"].change < -0.2
