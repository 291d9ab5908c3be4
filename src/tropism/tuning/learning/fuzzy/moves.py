"""Proposing settings for the bench: uphill from a good one, or at random near it."""

import math

import numpy as np

from tropism.core.compiled import kernel
from tropism.tuning.learning.fuzzy.bench import (
    BASELINE,
    BOLDNESS,
    BY_RATIOS,
    CURRENT,
    DEVIATION,
    FIRST,
    LAST,
    LEAST,
    LOWER,
    MEAN,
    MOST,
    NEAR,
    POINT,
    PULLS,
    SLOPE,
    UPPER,
    WHITE,
    Bench,
    excess_of,
    mean_at,
    put,
    risk_of,
    variance_at,
)
from tropism.tuning.learning.fuzzy.rules import (
    Rules,
    Singles,
    add_slope,
    unwhiten,
)
from tropism.tuning.learning.fuzzy.scales import OPTIONS
from tropism.tuning.space import Array


@kernel
def _whole(bounds: Array, at: float, dither: float) -> float:
    """The position of a whole number near `at`. A `dither` of a half gives the nearest."""
    first, last = bounds[FIRST], bounds[LAST]
    if bounds[BY_RATIOS]:
        value = np.floor(first * (last / first) ** at + dither)
        return math.log(max(value, first) / first) / math.log(last / first)
    return float(np.floor(at * (last - first) + dither) / (last - first))


@kernel
def snap(bench: Bench, row: int, dither: Array) -> None:
    """Move a setting onto values that the knobs can take."""
    setting = bench.settings[row]
    for knob in range(len(setting)):
        bounds = bench.bounds[:, knob]
        at = min(max(setting[knob], bounds[LEAST]), bounds[MOST])
        if bounds[LAST] > bounds[FIRST]:
            at = _whole(bounds, at, dither[knob])
        setting[knob] = min(max(at, bounds[LEAST]), bounds[MOST])


@kernel(fastmath=True)
def uphill(rules: Rules, prior: Rules, bench: Bench, row: int, direction: Array) -> None:
    """The way in which a setting's score grows, turned aside at limits. One unit long is a
    change of one unit of the rules' distance."""
    outputs, count = len(rules.counts), rules.transform.shape[1]
    figures, spread = bench.figures[row], 1e-12
    slopes = np.zeros((outputs + 2, count), np.float32)
    total, lengths = slopes[outputs], slopes[outputs + 1]
    for output in range(outputs):
        spread += (figures[SLOPE, output] * figures[DEVIATION, output]) ** 2
    put(rules, bench, bench.settings[row])
    for output in range(outputs):
        work, weights, weight = bench.scratch[output], rules.weights[output], figures[SLOPE, output]
        mean_at(rules, prior, bench, output, slopes[output])
        bonus = 0.0
        if weight and bench.dials[BOLDNESS] and excess_of(bench, row, output) < -0.1:
            variance_at(rules, output, work)
            unwhiten(rules.root[output], rules.counts[output], work[WHITE], work[PULLS])
            bonus = bench.dials[BOLDNESS] * weight / math.sqrt(spread)
        for rule in range(len(weights)):
            work[PULLS, rule] = weights[rule] - (
                bonus * work[PULLS, rule] if rule < rules.counts[output] else 0.0
            )
        add_slope(rules, output, work[POINT], work[NEAR], work[PULLS], slopes[output])
        for feature in range(count):
            total[feature] += weight * slopes[output, feature]
            lengths[feature] += (abs(weight) + 0.05) * rules.transform[
                output, feature, feature
            ] ** 2
    first, column = len(bench.layout) - len(direction), rules.transform.shape[2] - count
    scale = 0.0
    for output in range(outputs):
        scale += abs(figures[SLOPE, output]) + 0.05
    columns = np.full(len(direction), -1)
    for knob in range(len(direction)):
        options = int(bench.layout[first + knob, OPTIONS])
        if not options:
            columns[knob] = column
        direction[knob] = 0.0 if options else total[column] * scale / lengths[column]
        column += max(options, 1)
    for output in range(outputs):
        risk = risk_of(rules, bench, row, output)
        if risk > -0.02:
            mean = figures[MEAN, output]
            sign = (
                1 if mean - bench.limits[UPPER, output] > bench.limits[LOWER, output] - mean else -1
            )
            along = size = 1e-12
            for knob in range(len(direction)):
                if columns[knob] >= 0:
                    along += sign * slopes[output, columns[knob]] * direction[knob]
                    size += slopes[output, columns[knob]] ** 2 * scale / lengths[columns[knob]]
            back = max(along + 3 * max(risk, 0.0), 0.0) / size
            for knob in range(len(direction)):
                if columns[knob] >= 0:
                    direction[knob] -= (
                        back * sign * slopes[output, columns[knob]] * scale / lengths[columns[knob]]
                    )
    length = 1e-18
    for knob in range(len(direction)):
        at, way = bench.settings[row, knob], direction[knob]
        if (way < 0 and at <= bench.bounds[LEAST, knob]) or (
            way > 0 and at >= bench.bounds[MOST, knob]
        ):
            direction[knob] = 0
        elif columns[knob] >= 0:
            length += way * way * lengths[columns[knob]] / scale
    for knob in range(len(direction)):
        direction[knob] /= math.sqrt(length)


@kernel
def climb(
    rules: Rules, prior: Rules, bench: Bench, best: int, first: int, steps: Array, dice: Array
) -> None:
    """Put a setting on the bench for each of `steps` uphill from `best`."""
    direction = np.empty(bench.settings.shape[1])
    uphill(rules, prior, bench, best, direction)
    for index in range(len(steps)):
        for knob in range(len(direction)):
            bench.settings[first + index, knob] = (
                bench.settings[best, knob] + steps[index] * direction[knob]
            )
        snap(bench, first + index, dice[index * len(direction) :])


@kernel
def mutate(bench: Bench, parent: int, first: int, last: int, dice: Array) -> None:
    """Put settings on the bench that differ from `parent` in a few knobs, or lie toward the
    baseline. `dice` are uniform numbers."""
    knobs = bench.settings.shape[1]
    rows = len(bench.layout) - knobs
    for row in range(first, last):
        roll, setting = dice[(row - first) * (3 * knobs + 3) :], bench.settings[row]
        reach, sure, retreat = 0.6 * 30.0 ** -roll[0], int(roll[1] * knobs), roll[2] < 0.15
        for knob in range(knobs):
            options, at = bench.layout[rows + knob, OPTIONS], bench.settings[parent, knob]
            chance, amount = roll[3 + knobs + knob], roll[3 + 2 * knobs + knob]
            if retreat:
                share = (roll[0] > chance) if options else roll[0]
                at += share * (bench.settings[BASELINE, knob] - at)
            elif options and (knob == sure or chance < 0.5 / knobs):
                at = (at + 1 + int(amount * (options - 1))) % options
            elif not options and (
                knob == sure
                or chance < min(2 / knobs, 0.5) * (not bench.layout[rows + sure, OPTIONS])
            ):
                at += reach * (2 * amount - 1) * 2
            setting[knob] = at
        snap(bench, row, roll[3:])


@kernel
def snap_all(bench: Bench, first: int, last: int) -> None:
    """Move some settings onto the nearest values that the knobs can take."""
    halves = np.full(bench.settings.shape[1], 0.5)
    for row in range(first, last):
        snap(bench, row, halves)


@kernel
def fence(bench: Bench, extent: Singles, reach: float) -> None:
    """Keep each number within `reach` of the values that have been measured, or that it has."""
    knobs, column = bench.settings.shape[1], extent.shape[1]
    for knob in range(knobs - 1, -1, -1):
        options = int(bench.layout[len(bench.layout) - knobs + knob, OPTIONS])
        column -= max(options, 1)
        if options:
            continue
        at, bounds = bench.settings[CURRENT, knob], bench.bounds[:, knob]
        low, high = min(extent[0, column], at) - reach, max(extent[1, column], at) + reach
        if bounds[LAST] > bounds[FIRST]:  # out to whole numbers, so that the next one is in reach
            low = _whole(bounds, max(low, 0.0), 0.0)
            high = _whole(bounds, min(high, 1.0), 1 - 1e-6)
        bounds[LEAST], bounds[MOST] = max(bounds[LEAST], low), min(bounds[MOST], high)
