"""A trial as a vector, measured from its person's mean, so that people can be compared."""

import numpy as np

from tropism.core.compiled import kernel
from tropism.learn.bci.trials import ROUNDING
from tropism.learn.ensemble.scores import Floats

SHRINKAGE = 0.01
"""Added to the diagonal of a trial whose mean variance is 1. It makes a singular one regular."""

FLAT = 1e-20
"""A channel with less than this share of the strongest one's variance holds only rounding."""

POWER = 0.25
"""The weight of a trial's overall power, which is mostly artefact; the tangent space's is 1."""


def channel_gains(covariances: Floats) -> Floats:
    """Factors [channels, channels] that give each of a person's channels a usual variance of 1."""
    variances = np.median(np.einsum("nii->ni", covariances), axis=0)
    strongest = variances.max() or covariances.max() or 1.0
    gains = np.where(variances > FLAT * strongest, variances, strongest) ** -0.5
    return np.outer(gains, gains)


@kernel
def normalise(covariance: Floats, gains: Floats, shape: Floats) -> float:
    """Fill `shape` with the trial at unit power, shrunk, and return the power that it had."""
    channels = len(gains)
    power = 0.0
    for i in range(channels):
        power += covariance[i, i] * gains[i, i] / channels
    if power == 0:  # a dropout of the amplifier
        power = 1.0
    scale = 1 / power
    for i in range(channels):
        for j in range(channels):
            shape[i, j] = covariance[i, j] * gains[i, j] * scale
        shape[i, i] += SHRINKAGE
    return power


@kernel
def normalise_all(covariances: Floats, gains: Floats) -> tuple[Floats, Floats]:
    """The shapes and powers of many trials."""
    shapes, powers = np.empty(covariances.shape), np.empty(len(covariances))
    for trial in range(len(covariances)):
        powers[trial] = normalise(covariances[trial], gains, shapes[trial])
    return shapes, powers


def whitener(shapes: Floats) -> Floats:
    """The inverse square root of the mean."""
    values, vectors = np.linalg.eigh(shapes.mean(axis=0))
    return np.asarray((vectors * values**-0.5) @ vectors.T)


@kernel(fastmath=True)
def tangents(shapes: Floats, powers: Floats, white: Floats) -> Floats:
    """Vectors [trials, channels (channels + 1) / 2 + 1], to be centred by the caller.

    The matrix logarithm of a whitened trial Z gives way to 2 (Z − I)(Z + I)⁻¹ = 2I − 4 (Z + I)⁻¹.
    That agrees to second order, needs no eigendecomposition, and is bounded for artefacts.
    """
    channels = len(white)
    vectors = np.empty((len(shapes), channels * (channels + 1) // 2 + 1))
    half, matrix = np.empty((channels, channels)), np.empty((channels, channels))
    for trial in range(len(shapes)):
        np.dot(white, shapes[trial], half)
        np.dot(half, white, matrix)
        size = 0.0
        for i in range(channels):
            size += matrix[i, i] / channels
        for i in range(channels):
            matrix[i, i] += size
        _invert(matrix)
        place = 0
        for i in range(channels):
            vectors[trial, place] = 2 - 4 * size * matrix[i, i]
            for j in range(i + 1, channels):
                vectors[trial, place + j - i] = -4 * 2**0.5 * size * matrix[i, j]
            place += channels - i
        loudness = powers[trial] * size
        vectors[trial, place] = POWER * channels**0.5 * 2 * (loudness - 1) / (loudness + 1)
    return vectors


@kernel(fastmath=True)
def _invert(matrix: Floats) -> None:
    """Gauss–Jordan in place. A positive definite matrix needs no pivoting."""
    size = len(matrix)
    pivots = np.empty(size)
    for k in range(size):
        scale = 1 / matrix[k, k]
        matrix[k, k] = 1
        for j in range(size):
            pivots[j] = matrix[k, j] * scale
        pivots[k] += 1  # so that the same subtraction clears the old column
        for i in range(size):
            factor = matrix[i, k]
            for j in range(size):
                matrix[i, j] -= factor * pivots[j]
        for j in range(size):
            matrix[k, j] = pivots[j]
        matrix[k, k] = scale


@kernel(fastmath={"reassoc", "contract"})
def is_covariance(matrix: Floats) -> bool:
    """Whether a matrix is finite, and symmetric and positive but for rounding."""
    size, slack = len(matrix), 0.0
    for i in range(size):
        slack += ROUNDING * matrix[i, i]
    lower = np.empty((size, size))
    for i in range(size):
        for j in range(i + 1):
            if not abs(matrix[i, j] - matrix[j, i]) <= slack:
                return False
            rest = matrix[i, j]
            for k in range(j):
                rest -= lower[i, k] * lower[j, k]
            if j < i:
                lower[i, j] = rest * lower[j, j]
            elif rest + slack > 0:
                lower[i, i] = 1 / np.sqrt(rest + slack)
            else:
                return False
    return True
