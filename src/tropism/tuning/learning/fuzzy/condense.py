"""Condensing any number of measurements into a bounded number of rules."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, lapack

from tropism.tuning.learning.fuzzy.rules import Rules
from tropism.tuning.learning.fuzzy.shape import Shape, bounded, covariance
from tropism.tuning.space import Array

POOL = 3
"""Rules are picked from so many times their number of measurements."""
BLOCK = 32
HUBER_ROUNDS, SETTLED = 12, 0.05
"""Outliers are pulled in again and again, until none moves by more than this."""
JITTER = 1e-5
"""Of the prior variance: a measurement that others explain this well adds nothing as a rule."""
ROUNDING = 2e-6
"""Covers the error of sums in single precision."""


def condense(
    rules: Rules,
    output: int,
    shape: Shape,
    features: Array,
    targets: Array,
    level: float,
    most: int,
    sign: float,
    rng: np.random.Generator,
) -> None:
    """Fill one output of `rules` with the posterior on at most `most` rules (Titsias, 2009).

    `targets` count from `level`. A `sign` of 0 trusts outliers in full.
    """
    rules.transform[output] = shape.transform
    rules.sizes[output] = shape.joint, shape.load, shape.noise, level
    if not len(targets):
        return
    points: Any = (features @ shape.transform).astype(np.float32)
    picked, left_over = _pick(shape, points, most, rng)
    centres, count = points[picked].astype(np.float64), len(picked)
    noise = shape.noise + left_over
    among = covariance(shape, centres, centres)
    among.flat[:: count + 1] += JITTER * (shape.joint + shape.load)
    # With L Lᵀ = among, white = L⁻¹ matches and B = I + white whiteᵀ / noise,
    # the posterior has rootᵀ root = L⁻ᵀ (I − B⁻¹) L⁻¹.
    factor = lapack.dpotrf(among.T, lower=True, overwrite_a=True)[0]
    unfactor = lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
    across = covariance(shape, points, points[picked])
    white = blas.strmm(1.0, unfactor.astype(np.float32), across.T, lower=True, overwrite_b=True)
    inner = blas.ssyrk(1 / noise, white, lower=True).astype(np.float64)
    inner.flat[:: count + 1] = inner.diagonal() * (1 + ROUNDING) + 1
    inner = lapack.dpotrf(inner, lower=True, overwrite_a=True)[0]

    def solve(wanted: Array) -> Array:
        pulls = (white @ wanted.astype(np.float32)).astype(np.float64)
        return np.asarray(lapack.dpotrs(inner, pulls / noise, lower=True)[0])

    weights = solve(targets)
    held = targets
    for _ in range(HUBER_ROUNDS if sign else 0):
        fitted = weights.astype(np.float32) @ white
        held, before = fitted + bounded(targets - fitted, np.sqrt(noise), sign), held
        if np.abs(held - before).max() < SETTLED:
            break
        weights = solve(held)
    rules.centres[output, :, :count] = centres.T
    rules.weights[output, :count] = weights @ unfactor
    rules.counts[output] = count
    if rules.root.size:
        known = -lapack.dpotri(inner, lower=True, overwrite_c=True)[0][::-1, ::-1]
        known.flat[:: count + 1] += 1 + ROUNDING
        flipped, failed = lapack.dpotrf(known, lower=False)
        if failed:  # rounding has left a direction slightly below 0
            values, vectors = np.linalg.eigh(known, "U")
            flipped = np.linalg.qr((vectors * np.sqrt(np.maximum(values, 0))).T, mode="r")
        root = blas.dtrmm(1.0, flipped[::-1, ::-1], unfactor, lower=True, overwrite_b=True)
        rules.root[output, :count, :count] = root


def _pick(
    shape: Shape, points: Array, most: int, rng: np.random.Generator
) -> tuple[NDArray[np.intp], float]:
    """Rules by randomly pivoted Cholesky, and the mean variance that they leave unexplained.

    Drawing in proportion to the unexplained variance favours what is both novel and visited often.
    """
    if len(points) <= most:
        return np.arange(len(points)), 0.0
    pool = rng.permutation(len(points))[: POOL * most]
    pooled, prior = points[pool], shape.joint + shape.load
    left = np.full(len(pool), prior, np.float32)
    rows = np.empty((most, len(pool)), np.float32)
    picked: list[int] = []
    while (room := most - len(picked)) and left.max() > 20 * JITTER * prior:
        clocks = rng.exponential(size=len(pool)) / np.maximum(left, 1e-12) ** 2
        drawn, done = np.argpartition(clocks, BLOCK)[:BLOCK], rows[: len(picked)]
        block = covariance(shape, pooled[drawn], pooled) - done[:, drawn].T @ done
        factor, order, rank, _ = lapack.spstrf(block[:, drawn], tol=10 * JITTER * prior, lower=True)
        kept = order[: min(rank, room)] - 1
        if not len(kept):
            break
        corner = factor[: len(kept), : len(kept)]
        new = blas.strsm(1.0, corner, block[kept].T, side=1, lower=True, trans_a=True).T
        rows[len(picked) : len(picked) + len(kept)] = new
        left -= np.einsum("ij,ij->j", new, new)
        picked += drawn[kept].tolist()
    unexplained = float(np.maximum(left, 0).sum()) / max(len(pool) - len(picked), 1)
    return pool[picked], unexplained
