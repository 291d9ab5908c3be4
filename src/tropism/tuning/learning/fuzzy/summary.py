"""A few readable rules: a small tree over situations, whose leaves each play one setting."""

import numpy as np
from numpy.typing import NDArray

from tropism.tuning.knobs import Choice
from tropism.tuning.space import Array, Mask, Space

MOST_RULES = 8
LEAST_SITUATIONS = 3
WORTH_A_RULE = 0.01
"""A split must gain this share of the goal, on average over the situations that it parts."""
WORST = 0.5
"""No loss counts for more, so that one broken limit does not outweigh all else."""

Box = dict[int, tuple[float, float]]
"""For some inputs, the values from the first up to but not including the second."""


def within(box: Box, situations: Array) -> Mask:
    """Which situations lie in a box."""
    inside = np.ones(len(situations), bool)
    for index, (low, high) in box.items():
        inside &= (low <= situations[:, index]) & (situations[:, index] < high)
    return inside


def leaves(situations: Array, scores: Array) -> list[tuple[Box, int]]:
    """Boxes that part the situations, each with its best column of `scores` [n, settings]."""
    losses = np.minimum(scores.max(axis=1, keepdims=True) - scores, WORST)
    boxes: list[Box] = [{}]
    while len(boxes) < MOST_RULES:
        splits = [_split(situations, losses, np.flatnonzero(within(b, situations))) for b in boxes]
        at = max(range(len(boxes)), key=lambda each: splits[each][0])
        gain, index, cut = splits[at]
        if not gain:
            break
        low, high = boxes[at].get(index, (-np.inf, np.inf))
        boxes[at : at + 1] = [boxes[at] | {index: ends} for ends in ((low, cut), (cut, high))]
    return [(box, int(losses[within(box, situations)].sum(axis=0).argmin())) for box in boxes]


def _split(situations: Array, losses: Array, rows: NDArray[np.intp]) -> tuple[float, int, float]:
    best = 0.0, 0, 0.0
    for index in range(situations.shape[1]):
        order = rows[np.argsort(situations[rows, index])]
        values, below = situations[order, index], losses[order].cumsum(axis=0)
        gains = below[-1].min() - below.min(axis=1) - (below[-1] - below).min(axis=1)
        for last in range(LEAST_SITUATIONS - 1, len(rows) - LEAST_SITUATIONS):
            if values[last] < values[last + 1] and gains[last] > max(
                best[0], WORTH_A_RULE * len(rows)
            ):
                best = float(gains[last]), index, float(values[last : last + 2].mean())
    return best


def described(box: Box, space: Space, situations: Array) -> dict[str, object]:
    """A box by the names of its inputs: a range within those seen, an option, or a list of them."""
    found: dict[str, object] = {}
    for index, (name, kind) in enumerate(space.inputs.items()):
        low, high = box.get(index, (-np.inf, np.inf))
        if isinstance(kind, Choice):
            options = [option for at, option in enumerate(kind.options) if low <= at < high]
            if index in box:
                found[name] = options[0] if len(options) == 1 else options
        elif index in box or len(space.inputs) == 1:
            seen = situations[:, index]
            found[name] = max(low, float(seen.min())), min(high, float(seen.max()))
    return found
