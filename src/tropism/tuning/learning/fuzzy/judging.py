"""Scoring the settings on the bench, and checking whether the last choice still stands."""

import math

import numpy as np

from tropism.core.compiled import kernel
from tropism.tuning.learning.fuzzy.bench import (
    BASELINE,
    BOLDNESS,
    CAUTION,
    CURRENT,
    DEVIATION,
    DOUBT,
    EXPECTED,
    FEATURES,
    GAP,
    HELD,
    LINEAR,
    LOWER,
    MARGIN,
    MAX_LOSS,
    MEAN,
    SCORE,
    SLOPE,
    STICKINESS,
    UNIT,
    UPPER,
    VALUE,
    Bench,
    excess_of,
    mean_at,
    put,
    risk_of,
    situate,
)
from tropism.tuning.learning.fuzzy.rules import (
    Rules,
)
from tropism.tuning.space import Array

RISKY, UNSAFE, BREACH = 1e3, 2e3, 4e3
"""What a score loses for maybe breaking a limit, for maybe losing too much, and for an expected
breach. Each outweighs any gain."""
HAZARD = 8e3
"""And for lying near a failure, which outweighs all of those."""
LIMIT_SLACK = 0.003
LEAP = 0.5
"""An input that moves by this share of its range ends a hold, even if it has not mattered yet."""
STEEP = 30.0
"""How much more a per cent past a limit counts than a per cent of the goal."""


@kernel
def judge(rules: Rules, bench: Bench, first: int, last: int) -> int:
    """Score some settings, and give the best row so far.

    Among the safe ones the most promising wins: the expected gain plus a bonus for doubt.
    """
    dials = bench.dials
    for row in range(first, last):
        figures = bench.figures[row]
        gain = bench.marks[VALUE, row] - bench.marks[VALUE, BASELINE]
        spread = gap = breach = hoped = risk = worse = 0.0
        baseline_breaks = False
        for output in range(len(rules.counts)):
            spread += (figures[SLOPE, output] * figures[DEVIATION, output]) ** 2
            gap += (figures[SLOPE, output] * figures[GAP, output]) ** 2
            excess, before = excess_of(bench, row, output), excess_of(bench, BASELINE, output)
            if excess == -np.inf:
                continue
            baseline_breaks |= before > 0
            breach += max(excess, 0.0)
            hoped += max(excess - dials[BOLDNESS] * figures[DEVIATION, output], 0.0)
            # Where the baseline itself is near a limit, some more risk is the only way to learn.
            allowed = max(risk_of(rules, bench, BASELINE, output) + dials[MAX_LOSS] / 4, 0.0)
            risk += max(risk_of(rules, bench, row, output) - (0.0 if before > 0 else allowed), 0.0)
            doubt = dials[CAUTION] * figures[GAP, output] * min(bench.limits[DOUBT, output], 1.0)
            worse += max(excess + doubt - max(before, 0.0) - dials[MAX_LOSS], 0.0)
        score = gain + dials[BOLDNESS] * math.sqrt(spread)
        loss = dials[CAUTION] * math.sqrt(gap) - gain - dials[MARGIN]
        if breach > 0:
            score -= BREACH + STEEP * (hoped + 0.1 * breach) + (UNSAFE + worse if worse else 0.0)
        elif loss > 0 and not baseline_breaks:
            score = -UNSAFE - loss
        elif risk > 0:
            score -= RISKY + STEEP * risk
        if row == CURRENT:
            score += dials[STICKINESS]
        bench.marks[SCORE, row] = score if score == score else -4 * BREACH
    return int(np.argmax(bench.marks[SCORE, :last]))


@kernel(inline="always")
def _expect(bench: Bench, output: int, mean: float) -> None:
    share = mean if bench.limits[LINEAR, output] else math.sinh(min(max(mean, -300.0), 300.0))
    bench.figures[CURRENT, EXPECTED, output] = share * bench.limits[UNIT, output]


@kernel
def hold(bench: Bench, row: int) -> None:
    """Make a row the current setting, and note the situation that it was chosen in."""
    for knob in range(bench.settings.shape[1]):
        bench.settings[CURRENT, knob] = bench.settings[row, knob]
    for output in range(bench.figures.shape[2]):
        for figure in range(EXPECTED):
            bench.figures[CURRENT, figure, output] = bench.figures[row, figure, output]
        _expect(bench, output, bench.figures[row, MEAN, output])
    for feature in range(bench.scratch.shape[2]):
        bench.scratch[0, HELD, feature] = bench.scratch[0, FEATURES, feature]


@kernel(fastmath={"reassoc", "contract"})
def glance(rules: Rules, prior: Rules, bench: Bench, situation: Array) -> float:
    """What to expect of the held setting now. Gives how far the situation has moved, in the
    rules' distance, or infinity if it has leapt, or brought the setting too near to a limit."""
    situate(rules, prior, bench, situation)
    put(rules, bench, bench.settings[CURRENT])
    features, held = bench.scratch[0, FEATURES], bench.scratch[0, HELD]
    axes, moved = rules.transform.shape[1], 0.0
    for feature in range(1, rules.transform.shape[2] - axes):
        if abs(features[feature] - held[feature]) > LEAP:
            return np.inf
    for output in range(len(rules.counts)):
        distance = 0.0
        for axis in range(axes):
            along = 0.0
            for feature in range(rules.transform.shape[2] - axes):
                along += rules.transform[output, feature, axis] * (
                    features[feature] - held[feature]
                )
            distance += along * along
        mean = mean_at(rules, prior, bench, output, features[:0])
        _expect(bench, output, mean)
        excess = max(mean - bench.limits[UPPER, output], bench.limits[LOWER, output] - mean)
        if excess > -np.inf:
            room = max(-risk_of(rules, bench, CURRENT, output), 0.0) + LIMIT_SLACK
            if excess - excess_of(bench, CURRENT, output) > room:
                return np.inf
        moved = max(moved, distance)
    return math.sqrt(moved)
