"""From times, situations and settings to the rows that the kernel compares.

A row has a column for time, one for each number, and one for each value of a choice. An ordered
knob with few values has both, so that it may act smoothly or at each value on its own.
"""

from enum import IntEnum
from typing import Any

import numpy as np

from tropism.tuning.learning.gp.options import Model
from tropism.tuning.problem.grid import Grid
from tropism.tuning.problem.knobs import Choice, Knob
from tropism.tuning.problem.space import Array, Space

STEPS_PER_UNIT = 100.0
HALF = 0.5**0.5
"""Two different values of a choice differ in two columns, so that their distance is 1."""
LOG_SPAN = 10.0
"""An input without a range is compared by ratios if it is positive and spans this factor."""


class Kind(IntEnum):
    """What a group of columns holds. Each group has one weight."""

    TIME = 0
    ERA = 1
    INPUT = 2
    NUMBER = 3
    LEVEL = 4
    HAMMING = 5


class Features:
    """The layout of the rows, with the inputs scaled to the situations [n, inputs] seen so far."""

    def __init__(self, space: Space, situations: Array, model: Model) -> None:
        grid = Grid(space)
        groups: list[tuple[Kind, int]] = [(Kind.TIME, 0), (Kind.ERA, 0)]
        columns = [0, 1]

        def add(kind: Kind, source: Any, width: int) -> None:
            columns.extend([len(groups)] * width)
            groups.append((kind, source))

        kinds = list(space.inputs.values())
        self._numbers = np.array(
            [i for i, k in enumerate(kinds) if not isinstance(k, Choice) or k.ordered], int
        )
        scalings = [_scaling(kinds[i], situations[:, i]) for i in self._numbers]
        self._is_log, self._origin, self._span, self._usual = (
            np.array(scalings, float).reshape(-1, 4).T
        )
        for source in self._numbers:
            add(Kind.INPUT, source, 1)
        self.numeric_inputs = np.arange(2, len(columns))
        options = {
            i: range(len(k.options))
            for i, k in enumerate(kinds)
            if isinstance(k, Choice) and not k.ordered
        }
        for source, indices in options.items():
            add(Kind.INPUT, source, len(indices))
        self._option_inputs, self._options = _pairs(options)
        self.context_width = len(columns)

        self._ordered = np.flatnonzero(space.ordered & (grid.counts != 2))
        for source in self._ordered:
            add(Kind.LEVEL if grid.counts[source] <= model.few_values else Kind.NUMBER, source, 1)
        self.ordered_knobs = np.arange(self.context_width, len(columns))
        levels = {
            i: values
            for i in range(len(space.knobs))
            if len(values := grid.distinct(i, model.few_values))
        }
        for source, positions in levels.items():
            add(Kind.HAMMING, source, len(positions))
        self._level_knobs, self._levels = _pairs(levels)

        self.groups = np.array(columns)
        """The group of each column."""
        self.kinds = np.array([kind for kind, _ in groups])
        self.knob_count = len(space.knobs)

    def context(self, steps: Array, eras: Array, situations: Array) -> Array:
        """Return the columns of time and situation. An absent input stands at its usual value."""
        numbers = situations[:, self._numbers]
        if self._is_log.any():
            numbers = np.where(self._is_log, np.log(np.maximum(numbers, 1e-300)), numbers)
        numbers = np.where(np.isnan(numbers), self._usual, numbers)
        options = HALF * (situations[:, self._option_inputs] == self._options)
        scaled = np.clip((numbers - self._origin) / self._span, -1e3, 1e3)
        return np.column_stack([steps / STEPS_PER_UNIT, eras, scaled, options])

    def knobs(self, settings: Array) -> Array:
        """Return the columns of settings [n, knobs]."""
        positions = np.minimum(np.maximum(settings[:, self._ordered], -1), 2)
        levels = HALF * (np.abs(settings[:, self._level_knobs] - self._levels) < 1e-9)
        return np.concatenate([positions, levels], axis=1)


def _pairs(values: dict[int, range] | dict[int, Array]) -> tuple[np.ndarray, Array]:
    sources = [source for source, each in values.items() for _ in each]
    return np.array(sources, int), np.array(
        [value for each in values.values() for value in each], float
    )


def _scaling(kind: Knob | None, values: Array) -> tuple[bool, float, float, float]:
    """Return whether to take an input's logarithm, and then its middle, span and usual value."""
    seen = values[~np.isnan(values)]
    if isinstance(kind, Choice):
        return False, 0.5, 1.0, 0.5
    if not len(seen):  # a new input, which cannot yet set situations apart
        return False, 0.0, np.inf, 0.0
    if kind is not None:
        ends, is_log = np.array([kind.low, kind.high], float), kind.log
    else:
        ends = np.array([seen.min(), seen.max()])
        is_log = bool(ends[0] > 0 and ends[1] > LOG_SPAN * ends[0])
    if is_log:
        ends, seen = np.log(ends), np.log(np.maximum(seen, 1e-300))
    # An input that has only jittered must not be stretched until its noise looks like a situation.
    least = 0.0 if kind is not None or is_log else np.abs(ends).max() / 2
    span = max(ends[1] - ends[0], least) or 1.0
    return is_log, ends.mean(), span, float(np.median(seen))
