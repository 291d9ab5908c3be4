"""The compiled steps of the Kalman filters, and the loops over a whole sequence.

Matrices here are a few rows wide, where plain loops beat calls into BLAS.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from tropism.core.compiled import kernel
from tropism.learn.identification.arrays import Array

Function = Callable[[Array, Array], Array]

ROUNDING = 2e-15
"""A variance that falls to this share of what it was is zero but for rounding."""
DIFFERENCE_STEP = 6e-6
"""The cube root of the machine's precision, which is best for central differences."""

_step = kernel(fastmath={"contract"}, forceinline=True)


class Weights(NamedTuple):
    """Of the unscented transform: the points' spread n + λ, and the centre's covariance weight."""

    spread: float
    centre: float


@kernel(fastmath={"contract"})
def multiply(a: Array, b: Array, out: Array, symmetric: bool) -> None:
    """`out = a @ b.T`, three by three at a time so that the sums stay in registers."""
    rows, columns = out.shape
    for i in range(0, rows, 3):
        i1, i2 = min(i + 1, rows - 1), min(i + 2, rows - 1)
        for j in range(0, i + 1 if symmetric else columns, 3):
            j1, j2 = min(j + 1, columns - 1), min(j + 2, columns - 1)
            s00 = s01 = s02 = s10 = s11 = s12 = s20 = s21 = s22 = 0.0
            for k in range(a.shape[1]):
                a0, a1, a2, b0, b1, b2 = a[i, k], a[i1, k], a[i2, k], b[j, k], b[j1, k], b[j2, k]
                s00, s01, s02 = s00 + a0 * b0, s01 + a0 * b1, s02 + a0 * b2
                s10, s11, s12 = s10 + a1 * b0, s11 + a1 * b1, s12 + a1 * b2
                s20, s21, s22 = s20 + a2 * b0, s21 + a2 * b1, s22 + a2 * b2
            out[i, j], out[i, j1], out[i, j2] = s00, s01, s02
            out[i1, j], out[i1, j1], out[i1, j2] = s10, s11, s12
            out[i2, j], out[i2, j1], out[i2, j2] = s20, s21, s22


@_step
def add_noise(covariance: Array, noise: Array) -> None:
    """Add `noise` to the lower triangle, and mirror it."""
    for i in range(len(covariance)):
        for j in range(i + 1):
            covariance[i, j] = covariance[j, i] = covariance[i, j] + noise[i, j]


@_step
def cholesky(P: Array, spread: float, root: Array) -> None:
    """The lower factor of `spread * P`, with a zero column for a zero pivot."""
    for j in range(len(P)):
        pivot = spread * P[j, j]
        for k in range(j):
            pivot -= root[j, k] * root[j, k]
        kept = not pivot <= ROUNDING * spread * abs(P[j, j])
        root[j, j] = math.sqrt(pivot) if kept else 0.0
        inverse = 1 / root[j, j] if kept else 0.0
        for i in range(j + 1, len(P)):
            rest = spread * P[i, j]
            for k in range(j):
                rest -= root[i, k] * root[j, k]
            root[i, j] = rest * inverse


@_step
def moments(images: Array, weights: Weights, mean: Array, weighted: Array, out: Array) -> None:
    """Mean and lower covariance of the columns: n points above, n below, then the centre."""
    last, share = images.shape[1] - 1, 0.5 / weights.spread
    for i in range(len(images)):
        total = 0.0
        for point in range(last):
            total += images[i, point] - images[i, last]
        centre = mean[i] = images[i, last] + share * total
        for point in range(last + 1):
            images[i, point] -= centre
            weighted[i, point] = share * images[i, point]
        weighted[i, last] = weights.centre * images[i, last]
    multiply(weighted, images, out, True)


@_step
def cross_covariance(weighted: Array, root: Array, cross: Array) -> None:
    """Of outputs and states, from the weighted deviations that `moments` left."""
    n = len(root)
    for output in range(len(cross)):
        for i in range(n):
            total = 0.0
            for j in range(i + 1):
                total += root[i, j] * (weighted[output, j] - weighted[output, n + j])
            cross[output, i] = total


@_step
def correct(x: Array, P: Array, error: Array, S: Array, cross: Array) -> float:
    """Condition `x` and `P` on one output after another, and return the log-likelihood.

    An output is passed over if its `error` is NaN, or if those before it leave it no variance.
    `error`, `S` and `cross` are used up.
    """
    likelihood = 0.0
    for j in range(len(error)):
        if math.isnan(error[j]) or S[j, j] <= 0:
            continue
        inverse = 1 / S[j, j]
        likelihood -= 0.5 * (math.log(2 * math.pi * S[j, j]) + error[j] * error[j] * inverse)
        for i in range(len(x)):
            gain, before = cross[j, i] * inverse, P[i, i]
            x[i] += gain * error[j]
            for k in range(i + 1):
                P[i, k] = P[k, i] = P[i, k] - gain * cross[j, k]
            if P[i, i] <= ROUNDING * before:
                P[i, i] = 0.0
        for later in range(j + 1, len(error)):
            ratio, before = S[later, j] * inverse, S[later, later]
            error[later] -= ratio * error[j]
            for i in range(len(x)):
                cross[later, i] -= ratio * cross[j, i]
            for k in range(j + 1, later + 1):
                S[later, k] -= ratio * S[k, j]
            if S[later, later] <= ROUNDING * before:
                S[later, later] = 0.0
    return likelihood


@_step
def transform(slopes: Array, P: Array, noise: Array, cross: Array, out: Array) -> None:
    """`cross = slopes @ P` and `out = cross @ slopes.T + noise`; `out` may be `P`."""
    multiply(slopes, P, cross, False)
    multiply(cross, slopes, out, True)
    add_noise(out, noise)


@_step
def _store(x: Array, P: Array, row: int, means: Array, covariances: Array) -> None:
    for i in range(len(x)):
        means[row, i] = x[i]
        for j in range(len(x)):
            covariances[row, i, j] = P[i, j]


@kernel
def unscented(
    f: Function, h: Function, y: Array, u: Array, x: Array, P: Array, Q: Array, R: Array,
    weights: Weights, means: Array, covariances: Array,
) -> float:  # fmt: skip
    """The unscented filter over all rows. Fills `means` and `covariances`."""
    n, m = len(x), y.shape[1]
    root, point, inputs = np.zeros((n, n)), np.zeros(n), np.zeros(u.shape[1])
    moved, weighted = np.zeros((n, 2 * n + 1)), np.zeros((n, 2 * n + 1))
    read, weighted_read = np.zeros((m, 2 * n + 1)), np.zeros((m, 2 * n + 1))
    error, S, cross = np.zeros(m), np.zeros((m, m)), np.zeros((m, n))
    likelihood = 0.0
    for row in range(len(y)):
        for i in range(len(inputs)):
            inputs[i] = u[row, i]
        cholesky(P, weights.spread, root)
        for index in range(2 * n + 1):
            _place(x, root, index, point)
            image = h(point, inputs)
            for i in range(min(m, len(image))):
                read[i, index] = image[i]
        moments(read, weights, error, weighted_read, S)
        add_noise(S, R)
        cross_covariance(weighted_read, root, cross)
        for i in range(m):
            if not math.isfinite(error[i]) and not math.isnan(y[row, i]):
                likelihood = math.nan
            error[i] = y[row, i] - error[i]
        likelihood += correct(x, P, error, S, cross)
        _store(x, P, row, means, covariances)
        cholesky(P, weights.spread, root)
        for index in range(2 * n + 1):
            _place(x, root, index, point)
            image = f(point, inputs)
            for i in range(min(n, len(image))):
                moved[i, index] = image[i]
        moments(moved, weights, x, weighted, P)
        add_noise(P, Q)
    return likelihood


@_step
def _place(x: Array, root: Array, index: int, point: Array) -> None:
    n = len(x)
    side = 1.0 if index < n else -1.0 if index < 2 * n else 0.0
    column = index if index < n else min(index - n, n - 1)
    for i in range(n):
        point[i] = x[i] + side * root[i, column]


@register_jitable  # stays plain Python when its caller is
def _differences(function: Function, x: Array, inputs: Array, P: Array, out: Array) -> Array:
    """The Jacobian by central differences, with steps sized to each state and its spread."""
    point = x.copy()
    for j in range(len(x)):
        step = DIFFERENCE_STEP * (abs(x[j]) + math.sqrt(abs(P[j, j]))) or DIFFERENCE_STEP
        for side in range(2):
            for i in range(len(x)):
                point[i] = x[i]
            point[j] += step if side else -step
            image = function(point, inputs)
            for i in range(min(len(out), len(image))):
                out[i, j] = (image[i] - out[i, j]) / (2 * step) if side else image[i]
    return out


@kernel
def extended(
    f: Function, h: Function, F: Function, H: Function, has_F: bool, has_H: bool,
    y: Array, u: Array, x: Array, P: Array, Q: Array, R: Array, means: Array, covariances: Array,
) -> float:  # fmt: skip
    """The extended filter over all rows. Fills `means` and `covariances`."""
    n, m = len(x), y.shape[1]
    inputs, error, S = np.zeros(u.shape[1]), np.zeros(m), np.zeros((m, m))
    cross, carried = np.zeros((m, n)), np.zeros((n, n))
    reading, moving = np.zeros((m, n)), np.zeros((n, n))
    likelihood = 0.0
    for row in range(len(y)):
        for i in range(len(inputs)):
            inputs[i] = u[row, i]
        slopes = H(x, inputs) if has_H else _differences(h, x, inputs, P, reading)
        transform(slopes, P, R, cross, S)
        image = h(x, inputs)
        for i in range(min(m, len(image))):
            error[i] = y[row, i] - image[i]
            if not math.isfinite(image[i]) and not math.isnan(y[row, i]):
                likelihood = math.nan
        likelihood += correct(x, P, error, S, cross)
        _store(x, P, row, means, covariances)
        slopes = F(x, inputs) if has_F else _differences(f, x, inputs, P, moving)
        transform(slopes, P, Q, carried, P)
        image = f(x, inputs)
        for i in range(min(n, len(image))):
            x[i] = image[i]
    return likelihood


@kernel
def no_jacobian(x: Array, u: Array) -> Array:
    """Stands in for a Jacobian that the caller did not give."""
    return np.zeros((0, 0))
