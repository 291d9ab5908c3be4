"""From users' units to the model's: inputs to features near [0, 1], and metrics to outputs.

An output counts in shares of its metric's usual size, so 0.1 is ten per cent whatever the unit.
"""

import math

import numpy as np

from tropism.core.compiled import kernel
from tropism.tuning.knobs import Choice, Knob
from tropism.tuning.learning.fuzzy.rules import Singles
from tropism.tuning.space import Array, Mask, Space

OPTIONS, LOW, SPAN, KNEE = range(4)
"""Columns of a layout, which has a row for each situation input and then each knob."""
ONE_HOT = 0.4
"""Two options then lie a little over half a range apart."""
FARTHEST = 100.0
WIDE = 30
"""A positive input that spans this ratio is measured by ratios."""


def _options(kind: Knob | None) -> int:
    return len(kind.options) if isinstance(kind, Choice) else 0


def columns(space: Space) -> tuple[int, int]:
    """How many features there are, and how many of them come first: the clock and the situation."""
    situation = 1 + sum(_options(kind) or 1 for kind in space.inputs.values())
    return situation + sum(_options(knob) or 1 for knob in space.knobs.values()), situation


def numeric_features(layout: Array) -> Mask:
    """Which features stand for a number of the situation or the setting."""
    options = layout[:, OPTIONS].astype(int)
    return np.concatenate([[False], np.repeat(options == 0, np.maximum(options, 1))])


def filled(situations: Array) -> Array:
    """`situations`, with a usual value for an input that was added after they were measured."""
    absent = np.isnan(situations)
    for index in np.flatnonzero(absent.any(axis=0) & ~absent.all(axis=0)):
        situations, known = situations.copy(), situations[~absent[:, index], index]
        situations[absent[:, index], index] = np.quantile(known, 0.5, method="lower")
    return situations


def layout_of(space: Space, situations: Array) -> Array:
    """The layout, with the ranges that were not declared taken from `situations`."""
    layout = np.array(
        [[_options(k), 0, 1, 0] for k in (*space.inputs.values(), *space.knobs.values())], float
    )
    for row, kind, seen in zip(layout, space.inputs.values(), situations.T, strict=False):
        if isinstance(kind, Choice):
            continue
        if np.isnan(seen).all():  # a new input: all its values count alike until some are known
            row[SPAN] = np.inf
            continue
        if kind is None:
            low, high = np.quantile(seen, [0.02, 0.98]).tolist()
            if high - low < 0.1 * np.ptp(seen):
                # The rare values may be a second regime or a glitch: neither may crush the rest.
                low, high = (seen.min(), seen.max()) if high == low else (low, high)
            by_ratios = low > 0 and high > WIDE * low
        else:
            low, high, by_ratios = kind.low, kind.high, kind.log
        size = abs(high)
        if by_ratios:
            row[KNEE] = low / 10
            low, high, size = math.asinh(10), math.asinh(10 * high / low), 0
        # The first few readings say little of the range to come.
        least = 0 if kind else size * min(1, 8 / len(seen))
        row[LOW], row[SPAN] = low, max(high - low, least) or 1.0
    return layout


@kernel(inline="always")
def place(layout: Array, values: Array, first: int, column: int, features: Singles) -> None:
    """Write the features of `values`, whose layout starts at row `first`, from `column` on."""
    for index in range(len(values)):
        value, row = values[index], first + index
        options = int(layout[row, OPTIONS])
        if options:
            for option in range(options):
                features[column + option] = ONE_HOT if option == value else 0
            column += options
        else:
            if layout[row, KNEE]:
                value = math.asinh(value / layout[row, KNEE])
            value = (value - layout[row, LOW]) / layout[row, SPAN] if value == value else 0.0
            features[column] = min(max(value, -FARTHEST), FARTHEST)
            column += 1


@kernel
def _place_all(layout: Array, clocks: Array, inputs: Array, features: Singles) -> None:
    for row in range(len(inputs)):
        features[row, 0] = clocks[row]
        place(layout, inputs[row], 0, 1, features[row])


def features_of(layout: Array, clocks: Array, situations: Array, settings: Array) -> Singles:
    """The features of each row."""
    features = np.empty((len(clocks), 1 + int(np.maximum(layout[:, OPTIONS], 1).sum())), np.float32)
    _place_all(layout, clocks, np.ascontiguousarray(np.hstack((situations, settings))), features)
    return features


class Warp:
    """Metrics to outputs and back.

    A metric with a scale is divided by its usual size. One without goes through
    asinh(value / knee): the logarithm above the knee, which also holds zero and negative values.
    """

    def __init__(self, scales: Array, metrics: Array) -> None:
        self.linear = ~np.isnan(scales)
        self.units = np.where(self.linear, scales, 1.0)
        for index, column in enumerate(metrics.T):
            sizes = np.abs(column[~np.isnan(column)])
            if not sizes.any():
                continue
            usual = float(np.median(sizes[sizes > 0]))
            if not self.linear[index] and np.mean(column <= 0) < 0.02:
                usual = float(np.quantile(sizes[sizes > 0], 0.1)) / 20
            self.units[index] = usual

    def outputs(self, metrics: Array) -> Array:
        """Metrics [..., metrics] as outputs."""
        shares = metrics / self.units
        return np.where(self.linear, shares, np.arcsinh(shares))

    def metrics(self, outputs: Array) -> Array:
        """Outputs [..., metrics] as metrics."""
        return np.where(self.linear, outputs, np.sinh(np.clip(outputs, -300, 300))) * self.units
