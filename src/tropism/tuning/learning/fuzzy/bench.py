"""The bench, on which settings are forecast in one situation."""

import math
from typing import NamedTuple

from tropism.core.compiled import kernel
from tropism.tuning.learning.fuzzy.rules import (
    JOINT,
    LOAD,
    NOISE,
    Rules,
    Singles,
    add_slope,
    dot,
    load_match,
    match,
    project,
    whiten,
)
from tropism.tuning.learning.fuzzy.scales import place
from tropism.tuning.space import Array

MEAN, DEVIATION, GAP, SLOPE, EXPECTED = range(5)
"""Rows of `Bench.figures`. The gap is the deviation of the difference from the baseline, and the
slope is how much the goal's value grows with the output. The last is the mean in users' units."""
VALUE, SCORE = range(2)
LOWER, UPPER, WEIGHT, DOUBT, NOISY, UNIT, LINEAR = range(7)
"""Rows of `Bench.limits`. A limit is kept by so many deviations, with this share of the noise.
The last two are those of the `Warp`."""
LEAST, MOST, FIRST, LAST, BY_RATIOS = range(5)
"""Rows of `Bench.bounds`: positions, and for an integer knob the values at 0 and 1."""
CLOCK, BOLDNESS, CAUTION, MARGIN, MAX_LOSS, STICKINESS = range(6)
BASELINE, CURRENT = 0, 1
"""The first two settings on the bench."""
POINT, LOADS, NEAR, MATCHES, WHITE, ANCHOR, ANCHOR_POINT, PRIOR_LOADS = range(8)
PULLS, FEATURES, HELD = range(8, 11)
"""Rows of `Bench.scratch`. An anchor is the baseline's; `HELD` is where a choice was made."""


class Bench(NamedTuple):
    """Settings under trial in one situation, with all that judges them."""

    layout: Array
    settings: Array  # [rows, knobs]
    figures: Array  # [rows, 5, outputs]
    marks: Array  # [2, rows]
    limits: Array  # [7, outputs]
    bounds: Array  # [5, knobs]
    dials: Array  # [6]
    scratch: Singles  # [outputs, 11, room]


@kernel(fastmath=True)
def situate(rules: Rules, prior: Rules, bench: Bench, situation: Array) -> None:
    """Put the bench in a situation."""
    features = bench.scratch[0, FEATURES]
    features[0] = bench.dials[CLOCK]
    place(bench.layout, situation, 0, 1, features)
    for output in range(len(rules.counts)):
        work = bench.scratch[output]
        project(rules.transform[output], features, work[POINT])
        load_match(rules, output, work[POINT], work[LOADS])
        if prior.counts[output]:
            project(prior.transform[output], features, work[POINT])
            load_match(prior, output, work[POINT], work[PRIOR_LOADS])


@kernel(fastmath=True)
def put(rules: Rules, bench: Bench, setting: Array) -> None:
    """Set the features of a setting, after those of the situation."""
    first, situation = (
        len(bench.layout) - len(setting),
        rules.transform.shape[2] - rules.transform.shape[1],
    )
    place(bench.layout, setting, first, situation, bench.scratch[0, FEATURES])


@kernel(fastmath=True)
def mean_at(rules: Rules, prior: Rules, bench: Bench, output: int, slope: Singles) -> float:
    """The mean at the features set last. The prior's gradient is added to `slope`, if any."""
    work, features, mean = bench.scratch[output], bench.scratch[0, FEATURES], 0.0
    if prior.counts[output]:
        project(prior.transform[output], features, work[POINT])
        mean = match(prior, output, work[POINT], work[PRIOR_LOADS], work[NEAR], work[MATCHES])
        if len(slope):
            add_slope(prior, output, work[POINT], work[NEAR], prior.weights[output], slope)
    project(rules.transform[output], features, work[POINT])
    return mean + match(rules, output, work[POINT], work[LOADS], work[NEAR], work[MATCHES])


@kernel(fastmath=True)
def variance_at(rules: Rules, output: int, work: Singles) -> float:
    """The variance at the matches found last."""
    count, sizes = rules.counts[output], rules.sizes[output]
    whiten(rules.root[output], count, work[MATCHES], work[WHITE])
    return float(max(sizes[JOINT] + sizes[LOAD] - dot(work[WHITE], work[WHITE], count), 1e-10))


@kernel(fastmath=True)
def forecast(rules: Rules, prior: Rules, bench: Bench, first: int, last: int, full: bool) -> None:
    """The figures of some settings; without `full`, the mean alone. The baseline comes first."""
    none = bench.scratch[0, PULLS, :0]
    for row in range(first, last):
        put(rules, bench, bench.settings[row])
        figures = bench.figures[row]
        for output in range(len(rules.counts)):
            figures[MEAN, output] = mean_at(rules, prior, bench, output, none)
            figures[SLOPE, output] = bench.limits[WEIGHT, output]
            if not full:
                continue
            work, count = bench.scratch[output], rules.counts[output]
            figures[DEVIATION, output] = math.sqrt(variance_at(rules, output, work))
            if row == BASELINE:
                for index in range(work.shape[1]):
                    work[ANCHOR, index] = work[WHITE, index]
                    work[ANCHOR_POINT, index] = work[POINT, index]
            distance = known = 0.0
            for axis in range(rules.transform.shape[1]):
                distance += (work[POINT, axis] - work[ANCHOR_POINT, axis]) ** 2
            for rule in range(count):
                known += (work[WHITE, rule] - work[ANCHOR, rule]) ** 2
            apart = 2 * rules.sizes[output, JOINT] * (1 - 1 / (1 + distance / 4) ** 2)
            figures[GAP, output] = math.sqrt(max(apart - known, 0.0))
        value = 0.0
        for output in range(len(rules.counts)):
            value += figures[MEAN, output] * figures[SLOPE, output]
        bench.marks[VALUE, row] = value


@kernel(inline="always")
def excess_of(bench: Bench, row: int, output: int) -> float:
    """How far the mean lies past a limit; below 0 within the limits."""
    mean = bench.figures[row, MEAN, output]
    return float(max(mean - bench.limits[UPPER, output], bench.limits[LOWER, output] - mean))


@kernel(inline="always")
def risk_of(rules: Rules, bench: Bench, row: int, output: int) -> float:
    """The excess, with doubt and noise counted against the setting."""
    noise = bench.limits[NOISY, output] * rules.sizes[output, NOISE]
    doubt = math.sqrt(bench.figures[row, DEVIATION, output] ** 2 + noise)
    return float(excess_of(bench, row, output) + bench.limits[DOUBT, output] * doubt)
