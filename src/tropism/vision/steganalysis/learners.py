"""One Fisher discriminant on a random subspace and a bootstrap sample."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import lapack

RIDGE = 0.03
"""Added to each standardised variance, times dimensions over rows: few rows need most help."""

_COLUMNS_AT_ONCE = 512


class Sample(NamedTuple):
    """Training rows, standardised and stored by feature, so that a subspace is quick to take."""

    columns: NDArray[np.float32]
    means: NDArray[np.float64]
    scales: NDArray[np.float64]
    stego: NDArray[np.bool_]
    groups: NDArray[np.intp]
    """Numbered from zero. Rows of one group enter a bootstrap sample together."""


class Learner(NamedTuple):
    """A discriminant in the features' own units, and its votes on the training rows."""

    subspace: NDArray[np.int32]
    weights: NDArray[np.float64]
    threshold: float
    votes: NDArray[np.bool_]
    out_of_bag: NDArray[np.bool_]


def standardised(rows: NDArray[Any], stego: NDArray[np.bool_], groups: NDArray[Any]) -> Sample:
    """The `Sample` of these rows. A constant feature becomes zero."""
    columns = np.empty(rows.shape[::-1], np.float32)
    means, scales = np.empty((2, len(columns)))
    for start in range(0, len(columns), _COLUMNS_AT_ONCE):
        part = slice(start, start + _COLUMNS_AT_ONCE)
        block = rows[:, part].astype(np.float64)
        means[part] = block.mean(axis=0)
        scales[part] = np.where(np.ptp(block, axis=0) > 0, block.std(axis=0), np.inf)
        columns[part] = ((block - means[part]) / scales[part]).T
    return Sample(columns, means, scales, stego, np.unique(groups, return_inverse=True)[1])


def fit_learner(sample: Sample, dimensions: int, seed: np.random.SeedSequence) -> Learner:
    """Draw a subspace and a bootstrap sample, and fit their discriminant."""
    random = np.random.default_rng(seed)
    subspace = np.sort(random.choice(len(sample.columns), dimensions, replace=False))
    repeats = _bootstrap(sample, random)
    block = sample.columns[subspace]
    direction = _fisher_direction(block, sample.stego, repeats)
    projections = (direction @ block).astype(np.float64)
    drawn = repeats > 0
    cut = _best_cut(projections[drawn], sample.stego[drawn], repeats[drawn])
    weights = direction / sample.scales[subspace]
    threshold = cut + float(weights @ sample.means[subspace])
    return Learner(subspace.astype(np.int32), weights, threshold, projections > cut, ~drawn)


def _bootstrap(sample: Sample, random: np.random.Generator) -> NDArray[np.float64]:
    """Each row's weight in a sample of the groups. The weights of either class sum to one."""
    count = int(sample.groups.max()) + 1
    while True:
        repeats = np.bincount(random.integers(count, size=count), minlength=count)[sample.groups]
        totals = np.bincount(sample.stego, repeats)
        if totals.all():
            return np.asarray(repeats / totals[sample.stego.astype(np.intp)], np.float64)


def _fisher_direction(
    block: NDArray[np.float32], stego: NDArray[np.bool_], repeats: NDArray[np.float64]
) -> NDArray[np.float32]:
    """Solve (within-class scatter + ridge) w = the difference of the class means.

    A row that was drawn several times enters the product once, with its weight.
    """
    covers, stegos = (np.flatnonzero((stego == label) & (repeats > 0)) for label in (False, True))
    order = np.concatenate([covers, stegos])
    drawn, shares = block.take(order, axis=1), repeats[order].astype(np.float32)
    centres = []
    for part in (slice(len(covers)), slice(len(covers), None)):
        centres.append(drawn[:, part] @ shares[part])
        drawn[:, part] -= centres[-1][:, None]
    drawn *= np.sqrt(shares / 2)
    gap, (dimensions, rows) = centres[1] - centres[0], drawn.shape
    ridge = RIDGE * dimensions / rows
    if dimensions <= rows:
        return _solve(drawn @ drawn.T, ridge, gap)
    # Woodbury's identity gives the same solution from the smaller matrix.
    return np.asarray((gap - drawn @ _solve(drawn.T @ drawn, ridge, gap @ drawn)) / ridge)


def _solve(
    gram: NDArray[np.float32], ridge: float, right: NDArray[np.float32]
) -> NDArray[np.float32]:
    while True:
        gram.flat[:: len(gram) + 1] += ridge
        _, solution, failed = lapack.sposv(gram.T, right, lower=True)
        if not failed:
            return np.asarray(solution, np.float32)
        ridge *= 10  # rounding outweighed the ridge


def _best_cut(
    projections: NDArray[np.float64], stego: NDArray[np.bool_], shares: NDArray[np.float64]
) -> float:
    """The threshold with the least sum of the false-alarm and miss rates."""
    values, places = np.unique(projections, return_inverse=True)
    errors = np.bincount(places, np.where(stego, shares, -shares)).cumsum()
    best = int(errors.argmin())
    return float(values[best : best + 2].mean())
