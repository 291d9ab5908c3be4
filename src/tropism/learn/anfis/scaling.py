"""Standardising a table, and putting what was learned back into the table's own units."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tropism.learn.anfis.shapes import Floats
from tropism.learn.anfis.system import MARGIN, FuzzySystem, Rule, Term, Variable

INDICATOR_SPREAD = 0.5
"""That of two equally common categories. A rare one's own would make its effect look huge."""
TAIL_LENGTHS = 10
"""A limit lies this many lengths of a column's tail beyond its range, and `MARGIN` at least."""
LOG_TAIL_LENGTHS = 4
"""Or this many on a logarithmic scale, which is farther for a skewed, positive column."""
LOOSENESS = 1.5
"""One plane extrapolates better than a rule at the edge does, so it gets this many times more."""


class Scale(NamedTuple):
    """Of each input and, last, the output. A constant column standardises to 0."""

    mean: Floats
    spread: Floats
    low: Floats
    high: Floats
    limits: Floats  # (tight or loose, low or high, columns)


def standardise(table: Floats, indicators: NDArray[np.bool_]) -> Scale:
    """Standardise in place."""
    low, high = table.min(axis=0), table.max(axis=0)
    size = np.maximum(np.abs(low), np.abs(high))
    size[size == 0] = 1
    limits = np.transpose([(-_upper_limits(-values), _upper_limits(values)) for values in table.T])
    table /= size  # first, so that squares neither overflow nor vanish
    mean, spread = table.mean(axis=0), np.where(indicators, INDICATOR_SPREAD, table.std(axis=0))
    constant = high / size - low / size <= 4 * np.finfo(float).eps
    table -= mean
    table /= np.where(constant, np.inf, spread)
    low, high = np.where(indicators, 0, low), np.where(indicators, 1, high)
    limits = np.where(indicators, [[0], [1]], limits)
    return Scale(mean * size, np.where(constant, size, spread * size), low, high, limits)


def _upper_limits(values: Floats) -> Floats:
    """A value that new rows of the same kind will hardly pass, and a looser one.

    Both lie farther out for a longer tail. A tail's length is the mean excess of the top √n values
    over the least of them. The looser limit allows for how few values that length rests on.
    """
    start = max(len(values) - math.isqrt(len(values)) - 1, 0)
    tail = np.partition(values, start)[start:]

    def with_doubt(lengths: float) -> Floats:
        return np.array([lengths, len(tail) * math.expm1(LOOSENESS * lengths / len(tail))])

    least = MARGIN * (tail.max() - values.min())
    beyond = np.maximum(with_doubt(TAIL_LENGTHS) * (tail - tail[0]).mean(), least)
    if tail[0] > 0 and values.min() >= 0:
        logs = with_doubt(LOG_TAIL_LENGTHS) * np.log(tail / tail[0]).mean()
        beyond = np.maximum(beyond, tail.max() * np.expm1(logs.clip(max=math.log(10))))
    limits: Floats = tail.max() + beyond
    return limits


def in_own_units(
    sets: Sequence[Sequence[Term]],
    conditions: NDArray[np.intp],
    coefficients: Floats,
    scale: Scale,
    names: Sequence[str],
) -> FuzzySystem:
    """A system from each input's `sets`, and each rule's conditions and standardised formula."""
    slopes = coefficients[:, :-1] * scale.spread[-1] / scale.spread[:-1]
    constants = coefficients[:, -1] * scale.spread[-1] + scale.mean[-1] - slopes @ scale.mean[:-1]
    formulas = enumerate(np.column_stack([slopes, constants]).tolist(), 1)
    answers = tuple(Term(f"rule{n}", "linear", tuple(row)) for n, row in formulas)
    # MATLAB refuses a range of no length.
    margin = np.where(scale.low == scale.high, scale.spread / 2, 0)
    ranges = zip((scale.low - margin).tolist(), (scale.high + margin).tolist(), strict=True)
    one_plane = bool((coefficients == coefficients[0]).all())
    limits = list(zip(*scale.limits[int(one_plane)].tolist(), strict=True))
    if one_plane:  # the inputs' limits are enough for one plane
        limits[-1] = -math.inf, math.inf
    *inputs, output = map(Variable, names, ranges, [*map(tuple, sets), answers], limits)
    rules = tuple(Rule(tuple(row), (n,)) for n, row in enumerate(conditions.tolist(), 1))
    return FuzzySystem("anfis", tuple(inputs), (output,), rules)
