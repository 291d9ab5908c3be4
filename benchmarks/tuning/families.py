"""Families of tuning problems in the shape of the yardstick's, with other kinds of trouble.

The yardstick (`problems.py` and `score.py`) is in the `tuning` folder beside the public data.
"""

import sys
from functools import partial
from unittest import mock

import numpy as np

from benchmarks.measure import data
from tropism import Tuner

sys.path.insert(0, str(data().parent / "tuning"))
import measured
import problems
import score as yardstick
from problems import CHANGES, JUMPING_GOALS, SLIDING_GOALS, Problem, peaks, queue, sigmoid


def ridge(seed):
    """A curved, narrow valley; two knobs do nothing."""
    rng = np.random.default_rng([seed, 10])
    slide, ends = rng.normal(0, 0.3, (4, 3)), rng.uniform(0.15, 0.35, 2) + np.array([0, 0.5])
    taste = rng.uniform(0.85, 1, (2, 3))

    def response(situation, setting):
        a, b, _, c, d, _, choice = np.moveaxis(setting, -1, 0)
        moves = np.moveaxis((situation - 0.5) @ slide, -1, 0)
        across = b - 0.3 - 1.2 * (a - 0.3) ** 2 - moves[0]
        metrics = [
            np.exp(-5 * across**2 - 1.5 * (a - end) ** 2 - 2 * (c - end - moves[1]) ** 2)
            * (1 - 0.8 * (d - 1 + end - moves[2]) ** 2)
            * taste[m][choice.astype(int)]
            for m, end in enumerate(ends)
        ]
        return np.stack(metrics, -1) * (1 - 0.3 * situation[..., :1])

    return Problem("ridge", seed, response, JUMPING_GOALS)


def kinks(seed):
    """A pipeline as fast as its slowest stage, against a cost with a cliff when memory runs out."""
    rng = np.random.default_rng([seed, 11])
    need, price = rng.uniform(0.3, 1.0, (3, 4)), rng.uniform(0.1, 0.35, 6)

    def response(situation, setting):
        choice = setting[..., 6].astype(int)
        demand = 0.15 + situation @ need.T / 3
        stages = (0.1 + setting[..., [0, 2, 4]]) / demand * np.array([1, 1.25, 0.85])[choice, None]
        tuning = 1 - 0.6 * np.abs(setting[..., 1] - 0.2 - 0.6 * situation[..., 2])
        swap = 1 - 0.6 * sigmoid(20 * (setting[..., 5] + 0.4 * situation[..., 3] - 1.05))
        speed = np.minimum(stages.min(-1), 1.2) / 1.2 * tuning * (0.7 + 0.3 * setting[..., 5])
        cost = setting[..., :6] ** 2 @ price + np.array([0.1, 0.25, 0])[choice]
        return np.stack([speed * swap, 1 / (1 + 2 * cost)], -1)

    return Problem("kinks", seed, response, SLIDING_GOALS)


def play_family(problem, simulator=False, **options):
    """The figures of `score.py` without the controls, which peers do not play, and with them.

    A control's regret is replaced by that of the step before it.
    """
    roles, played = [], []

    class Recording(Tuner):
        def suggest(self, situation):
            decision = super().suggest(situation)
            roles.append(decision.role)
            played.append(yardstick.as_array(decision.setting))
            return decision

    with mock.patch.object(yardstick, "Tuner", partial(Recording, **options)):
        whole = yardstick.play(problem, simulator)
    regrets = problem.optimum - problem.value(np.array(played)[:, None])[:, 0]
    for step in np.flatnonzero(np.array(roles) == "control"):
        regrets[step] = regrets[step - 1]
    after_change = np.mean([regrets[step : step + 50].sum() for step in CHANGES])
    return whole | {
        "regret": regrets.sum(),
        "after_change": after_change,
        "with_controls": whole["regret"],
    }


__all__ = [
    "FAMILIES",
    "JUMPING_GOALS",
    "SLIDING_GOALS",
    "Problem",
    "measured",
    "play_family",
    "problems",
    "sigmoid",
    "yardstick",
]
FAMILIES = {family.__name__: family for family in (peaks, queue, ridge, kinks)}
