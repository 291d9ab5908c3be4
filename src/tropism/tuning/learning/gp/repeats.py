"""Repeated measurements of one setting: their means, their scatter, and their spikes."""

import numpy as np

from tropism.tuning.learning.gp.fitting import Points, Repeats
from tropism.tuning.problem.space import Array, Indices

CELL = 0.05
"""Repeats of a setting are averaged if their inputs round to the same multiple of this."""
STEPS_PER_CELL = 4
"""They must also be near in time: the latest within so many steps, and older ones within more."""
MOST_DEGREES = 8
"""The repeats at one point count for so many degrees of freedom in the noise, so that a long quiet
spell does not make the model take all other measurements for exact."""
SPIKE_DEVIATIONS = 6
"""A spike is at least so many times the repeats' usual scatter."""


def robust_deviation(errors: Array) -> float:
    """Return the size that seven errors in ten stay within, which is about one deviation."""
    return float(np.quantile(np.abs(errors), 0.7))


def repeats_of(setting_ids: Indices, steps: Array, contexts: Array) -> Indices:
    """Number the measurements alike if they are repeats [2, n]: at any time, and near in time."""
    age = np.floor(2 * np.log2(1 + (steps.max() - steps) / STEPS_PER_CELL / 2))
    places = _numbered(np.column_stack([setting_ids, np.rint(contexts[:, 1:] / CELL) + 0.0]))
    return np.array([places, _numbered(np.column_stack([places, age]))])


def _numbered(keys: Array) -> Indices:
    as_bytes = np.ascontiguousarray(keys).view(np.dtype((np.void, keys.itemsize * keys.shape[1])))
    return np.asarray(np.unique(as_bytes.ravel(), return_inverse=True)[1])


def dips(targets: Array, places: Indices, least: float) -> bool:
    """Say whether a measurement is far below both its repeat before and its repeat after.

    Neither a cliff nor a change of the system looks like that.
    """
    order = np.argsort(places, kind="stable")
    is_repeat, rises = np.diff(places[order]) == 0, np.diff(targets[order])
    depths = np.minimum(-rises[:-1], rises[1:])[is_repeat[:-1] & is_repeat[1:]]
    if not len(depths):
        return False
    return bool(depths.max() > max(least, SPIKE_DEVIATIONS * robust_deviation(rises[is_repeat])))


def averaged(
    rows: Array, targets: Array, simulated: Array, cells: Indices, limit: float, has_dips: bool
) -> tuple[Points, Repeats, int]:
    """Average the repeats within `limit` of their median, and count the others.

    Of two that disagree, the poor one is left out only if the metric `has_dips`.
    """
    order = np.lexsort((targets, cells))
    _, starts, cells, counts = np.unique(
        cells[order], return_index=True, return_inverse=True, return_counts=True
    )
    rows, targets, simulated = rows[order], targets[order], simulated[order]
    deviations = np.abs(targets - targets[starts + counts // 2][cells])
    many = counts[cells] > 2
    if many.any():  # so that a noise that was taken too small does not make outliers of all
        limit = max(limit, SPIKE_DEVIATIONS * robust_deviation(deviations[many]))
    kept = (deviations <= limit) | ~(many | has_dips)
    counts = np.bincount(cells, kept)

    def mean(values: Array) -> Array:
        return np.asarray(np.add.reduceat(values.T * kept, starts, axis=-1) / counts).T

    means = mean(targets)
    shares = np.minimum(MOST_DEGREES / np.maximum(counts - 1, 1), 1)
    squares = (targets - means[cells]) ** 2 @ (kept * shares[cells])
    repeats = Repeats(float(squares), round(float((counts - 1) @ shares)))
    return Points(mean(rows), means, 1 / counts, mean(simulated)), repeats, int((~kept).sum())
