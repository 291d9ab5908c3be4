"""Learning the shape of an output: its lengths, shears, amplitudes and noise.

They maximise the marginal likelihood of a sample under weak priors. A shear lets the best
position of a knob slide with the situation, so what one situation taught carries to the next.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack
from scipy.optimize import minimize

from tropism.core.compiled import kernel
from tropism.tuning.space import Array, Mask

# Medians and deviations of the priors; all but the shear's are of the logarithm.
LENGTH, LENGTH_DEVIATION = 0.7, 0.8
OPTION_LENGTH, OPTION_DEVIATION = 1.4, 0.3
"""Those of a knob's option are firmer, or one poor try would make it a stranger for good."""
SHEAR_DEVIATION = 0.2
AMPLITUDE, AMPLITUDE_DEVIATION = 0.3, 0.8
LOAD_AMPLITUDE, DEAFENED_AMPLITUDE = 0.2, 0.025
NOISE, NOISE_DEVIATION = 0.04, 1.2
QUIET = 0.035
"""Noise above this calls for more care."""
MOST_FIRMNESS = 10.0
SWOLLEN = 0.12
"""Noise above this may be the work of outliers, and is not trusted to tell what they are."""
FEW = 60
"""Fewer samples than this can always be explained without noise, so that is doubted."""
LEAST_NOISE = 0.01
"""As a share of the amplitude: single precision cannot serve a sharper fit."""
LUCKY, UNLUCKY = 3.0, 4.0
"""A measurement pulls as if it were at most so many deviations better, or worse, than expected."""
LEAST_OUTLIER = 0.1
"""A miss of less than a tenth is never an outlier, however quiet the metric."""


class Shape(NamedTuple):
    """`transform` is [features, axes], as in `Rules`; the others are variances."""

    transform: Array
    joint: float
    load: float
    noise: float


class Shapes:
    """The shapes that `situation` features followed by knob features can have, as vectors.

    `numeric` is false for the feature of an option.
    """

    def __init__(self, numeric: Mask, situation: int, amplitude: float = 1.0) -> None:
        features = len(numeric)
        self.features, self.situation = features, situation
        options = np.r_[np.zeros(situation, bool), ~numeric[situation:], np.zeros(situation, bool)]
        sheared = np.zeros((features, features))
        sheared[1:situation, situation:] = SHEAR_DEVIATION * min(1, np.sqrt(4 / situation))
        self._sheared = np.nonzero(sheared)
        shears = len(self._sheared[0])
        sizes = np.array([AMPLITUDE * amplitude, LOAD_AMPLITUDE * amplitude, NOISE])
        self.centre = np.r_[
            np.log(sizes), np.log(np.where(options, OPTION_LENGTH, LENGTH)), np.zeros(shears)
        ]
        self.spread = np.r_[
            AMPLITUDE_DEVIATION,
            AMPLITUDE_DEVIATION,
            NOISE_DEVIATION,
            np.where(options, OPTION_DEVIATION, LENGTH_DEVIATION),
            sheared[self._sheared],
        ]
        self._rash = np.zeros(len(self.centre))
        """The direction in which each entry makes the knobs matter less."""
        self._rash[0], self._rash[3 + situation : 3 + features] = -1, 1

    def deafen(self) -> None:
        """Hold what the knobs do to a little, for the rules that correct a simulator."""
        self.centre[0], self.spread[0], self._rash[0] = np.log(DEAFENED_AMPLITUDE), 0.15, 1

    def usual(self) -> Array:
        """The vector of the prior's centre. A vector counts deviations from there."""
        return np.zeros(len(self.centre))

    def shape(self, vector: Array) -> Shape:
        """The shape that a vector stands for."""
        values, features = self.centre + self.spread * vector, self.features
        axes = features + self.situation
        transform = np.c_[np.eye(features), np.eye(features, self.situation)]
        transform[self._sheared] = values[3 + axes :]
        joint, load, noise = np.exp(2 * values[:3]).tolist()
        noise += LEAST_NOISE**2 * (joint + load)
        return Shape(transform * np.exp(-values[3 : 3 + axes]), joint, load, noise)

    def fit(self, features: Array, targets: Array, start: Array, rounds: int) -> Array:
        """The most probable vector, from `start`.

        In much noise, a few samples always suggest that no knob matters, and a model that
        believed it would think every setting safe. So the priors are firmer on that side.
        """
        for _ in range(1 if start.any() else 3):
            firmness = min(max(self.shape(start).noise / QUIET**2, 1.0), MOST_FIRMNESS)
            start = self._descend(start, (features, targets, firmness), rounds)
        return start

    def _descend(self, start: Array, given: tuple[Array, Array, float], rounds: int) -> Array:
        found = minimize(
            self.surprise,
            start,
            given,
            "L-BFGS-B",
            jac=True,
            bounds=[(-5, 5)] * len(start),
            options={"maxfun": rounds, "maxiter": rounds, "ftol": 1e-4},
        )
        return np.asarray(found.x)

    def surprise(
        self, vector: Array, features: Array, targets: Array, firmness: float = 1.0
    ) -> tuple[float, Array]:
        """The negative log posterior, and its gradient."""
        shape, count = self.shape(vector), self.features
        points = features @ shape.transform
        joint, load, inverse, log_root = _inverted(shape, points)
        weights = blas.dsymv(1.0, inverse.T, targets)
        by_joint, by_load, by_noise = _weigh(inverse, weights, joint, load)
        by_points = np.c_[
            shape.joint * _pulled(joint, points[:, :count]),
            shape.load * _pulled(load, points[:, count:]),
        ]
        by_transform = features.T @ by_points
        floor = LEAST_NOISE**2
        gradient = np.r_[
            shape.joint * (by_joint + floor * by_noise),
            shape.load * (by_load + floor * by_noise),
            (shape.noise - floor * (shape.joint + shape.load)) * by_noise,
            -(by_transform * shape.transform).sum(axis=0),
            (by_transform[:, :count] * shape.transform.diagonal())[self._sheared],
        ]
        pulls = vector * np.where(vector * self._rash > 0, firmness, 1.0)
        pulls[2] *= 1 + FEW / len(targets) * (vector[2] < 0)
        value = 0.5 * (targets @ weights + vector @ pulls) + log_root
        return float(value), gradient * self.spread + pulls


def tamed(shape: Shape, features: Array, targets: Array, sign: float) -> Array:
    """`targets`, each held near what the others say of it. More is better if `sign` is 1."""
    inverse = _inverted(shape, features @ shape.transform)[2]
    precisions, targets = inverse.diagonal(), targets.copy()
    weights = blas.dsymv(1.0, inverse.T, targets)
    usual = 1.5 * float(np.median(np.abs(weights) / np.sqrt(precisions)))
    if shape.noise < SWOLLEN**2:
        usual = max(usual, 1.0)
    # One at a time, since an outlier makes its neighbours look wrong too.
    for _ in range(1 + len(targets) // 10):
        misses = weights / precisions
        excess = misses - bounded(misses, usual / np.sqrt(precisions), sign)
        worst = int(np.argmax(np.abs(excess) * np.sqrt(precisions)))
        if excess[worst] == 0:
            break
        targets[worst] -= excess[worst]
        weights -= excess[worst] * np.r_[inverse[worst, :worst], inverse[worst:, worst]]
    return targets


def bounded(misses: Array, deviations: Array | float, sign: float) -> Array:
    """`misses`, with the pull of an outlier bounded."""
    better, worse = (np.maximum(n * deviations, LEAST_OUTLIER) for n in (LUCKY, UNLUCKY))
    return np.asarray(sign * np.clip(sign * misses, -worse, better))


def covariance(shape: Shape, left: Array, right: Array) -> Array:
    """The matches of two sets of points, which are features times the transform."""
    found = np.empty((len(left), len(right)), left.dtype)
    _covariance(left, np.ascontiguousarray(right.T), len(shape.transform), shape[1:3], found)
    return found


@kernel(fastmath=True, inline="always")
def _nearness(point: Array, others: Array, axes: range, width: int, near: Array) -> None:
    for other in range(width):
        near[other] = 0
    for axis in axes:
        at = point[axis]
        for other in range(width):
            near[other] += (others[axis, other] - at) ** 2
    for other in range(width):
        near[other] = 4 / (4 + near[other])


@kernel(fastmath=True)
def _covariance(
    left: Array, right: Array, features: int, sizes: tuple[float, float], found: Array
) -> None:
    width = right.shape[1]
    load = np.empty(width, left.dtype)
    for row in range(len(left)):
        joint = found[row]
        _nearness(left[row], right, range(features), width, joint)
        _nearness(left[row], right, range(features, len(right)), width, load)
        for other in range(width):
            joint[other] = sizes[0] * joint[other] ** 2 + sizes[1] * load[other] ** 2


@kernel(fastmath=True)
def _triangles(
    points: Array, across: Array, features: int, sizes: tuple[float, float, float], out: Array
) -> None:
    """The lower triangles of both nearnesses and of the covariance."""
    for row in range(len(points)):
        joint, load, total = out[0, row], out[1, row], out[2, row]
        _nearness(points[row], across, range(features), row + 1, joint)
        _nearness(points[row], across, range(features, len(across)), row + 1, load)
        for other in range(row + 1):
            total[other] = sizes[0] * joint[other] ** 2 + sizes[1] * load[other] ** 2
        total[row] += sizes[2]


def _inverted(shape: Shape, points: Array) -> tuple[Array, Array, Array, float]:
    out = np.zeros((3, len(points), len(points)))
    _triangles(points, np.ascontiguousarray(points.T), len(shape.transform), shape[1:], out)
    root = lapack.dpotrf(out[2].T, overwrite_a=True, clean=False)[0]
    log_root = float(np.log(root.diagonal()).sum())
    return out[0], out[1], lapack.dpotri(root, overwrite_c=True)[0].T, log_root


@kernel(fastmath=True)
def _weigh(inverse: Array, weights: Array, joint: Array, load: Array) -> tuple[float, float, float]:
    """Twice the gradient by each variance. The nearnesses become the pulls between points."""
    by_joint = by_load = by_noise = 0.0
    for row in range(len(weights)):
        for other in range(row):
            pull = inverse[row, other] - weights[row] * weights[other]
            on_joint, on_load = pull * joint[row, other] ** 2, pull * load[row, other] ** 2
            by_joint += 2 * on_joint
            by_load += 2 * on_load
            joint[row, other] *= on_joint
            load[row, other] *= on_load
        by_noise += inverse[row, row] - weights[row] ** 2
        joint[row, row] = load[row, row] = 0
    return by_joint + by_noise, by_load + by_noise, by_noise


def _pulled(lower: Array, points: Array) -> Array:
    """The gradient by the points, from the lower triangle of the pulls between them."""
    sums = blas.dsymm(1.0, lower.T, np.c_[points, np.ones(len(points))])
    return np.asarray(sums[:, :-1] - sums[:, -1:] * points)
