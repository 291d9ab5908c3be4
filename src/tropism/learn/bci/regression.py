"""Bayesian regression that takes one trial at a time, by growing a Cholesky factor.

A trial is a row: the user's own features, then each member's answer for each class, all scaled by
their prior spreads. The last `classes` entries are the pooled member's.
"""

from typing import NamedTuple

import numpy as np

from tropism.core.compiled import kernel
from tropism.learn.ensemble.scores import Floats

KINSHIP = (0.7, 0.2, 0.1)
"""The prior chances that the user is like the sources, unrelated to them, or their reverse."""

SHARPNESS = 1.5
"""Targets have length 1, so they scatter less than prior and noise together allow for."""

OFFSET = 0.05
"""The prior variance of a constant. Recentring does most of its work."""


class Regression(NamedTuple):
    """Room for a fixed number of labelled trials. Callers keep the count."""

    rows: Floats
    factor: Floats
    """The lower Cholesky factor of the rows' products plus their noise."""
    solved: Floats
    """[2 classes, trials]: the targets, then the pooled answers, through the factor's inverse."""


@kernel(fastmath=True)
def project(fit: Regression, count: int) -> None:
    """Fill in the factor's line for `rows[count]`, but for its diagonal."""
    line = fit.factor[count]
    np.dot(fit.rows[:count], fit.rows[count], line[:count])
    _substitute(fit.factor, count)


@kernel(fastmath=True)
def _substitute(factor: Floats, count: int) -> None:
    """Turn the products in line `count` into the factor's entries."""
    for i in range(count):
        known = 0.0
        for j in range(i):
            known += factor[i, j] * factor[count, j]
        factor[count, i] = (factor[count, i] + OFFSET - known) / factor[i, i]


@kernel(fastmath=True)
def _dot(left: Floats, right: Floats, count: int) -> float:
    total = 0.0
    for i in range(count):
        total += left[i] * right[i]
    return total


@kernel
def absorb(fit: Regression, count: int, target: Floats, trust: float) -> None:
    """Learn from the projected `rows[count]`. Its noise has the variance 1 / `trust`."""
    row, line, classes = fit.rows[count], fit.factor[count], len(target)
    line[count] = np.sqrt(_dot(row, row, len(row)) + OFFSET + 1 / trust - _dot(line, line, count))
    for k in range(2 * classes):
        value = target[k] if k < classes else row[len(row) - 2 * classes + k]
        fit.solved[k, count] = (value - _dot(line, fit.solved[k], count)) / line[count]


@kernel
def absorb_all(fit: Regression, targets: Floats, trusts: Floats) -> None:
    """Start afresh from the first rows, whose products the caller has put in the factor."""
    for count in range(len(trusts)):
        _substitute(fit.factor, count)
        absorb(fit, count, targets[count], trusts[count])


@kernel
def pooled_mean(solved: Floats, count: int, transfer: float) -> float:
    """The prior mean of the pooled coefficient: ±`transfer` or 0, averaged by the evidence."""
    classes = len(solved) // 2
    agreement = energy = 0.0
    for k in range(classes):
        agreement += SHARPNESS * transfer * _dot(solved[k], solved[classes + k], count)
        energy += SHARPNESS * transfer**2 * _dot(solved[classes + k], solved[classes + k], count)
    top = max(abs(agreement) - energy / 2, 0.0)
    alike = KINSHIP[0] * np.exp(agreement - energy / 2 - top)
    reverse = KINSHIP[2] * np.exp(-agreement - energy / 2 - top)
    return float(transfer * (alike - reverse) / (alike + reverse + KINSHIP[1] * np.exp(-top)))


@kernel
def answer(fit: Regression, count: int, transfer: float, scores: Floats) -> int:
    """Fill `scores` with the expected target of the projected `rows[count]`; return the highest."""
    row, line, classes = fit.rows[count], fit.factor[count], len(scores)
    mean, best = pooled_mean(fit.solved, count, transfer), 0
    for k in range(classes):
        unexplained = row[len(row) - classes + k] - _dot(line, fit.solved[classes + k], count)
        scores[k] = _dot(line, fit.solved[k], count) + mean * unexplained
        if scores[k] > scores[best]:
            best = k
    return best


@kernel
def duals(fit: Regression, count: int, mean: float) -> Floats:
    """[classes, trials]: the multiple of each row in the coefficients, beyond their prior mean."""
    classes = len(fit.solved) // 2
    result = np.empty((classes, count))
    for k in range(classes):
        for i in range(count):
            result[k, i] = fit.solved[k, i] - mean * fit.solved[classes + k, i]
        for i in range(count - 1, -1, -1):
            result[k, i] /= fit.factor[i, i]
            for j in range(i):
                result[k, j] -= fit.factor[i, j] * result[k, i]
    return result
