"""The rule base: one sparse Gaussian process for each output, in flat single-precision arrays.

A rule is a measured (situation, setting). Its match with a point is `(1 + r²/4)⁻²`, where r is
their distance once `transform` has stretched and sheared the features. A second match, on the
situation alone, carries what the load does whatever the setting. With k the matches, the mean is
`level + weights · k` and the variance is `prior − |root k|²`. `root` is lower triangular, so an
exact update for one more measurement only appends a row (Csató and Opper, 2002).
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tropism.core.compiled import kernel

Singles = NDArray[np.float32]

LANES = 32
"""Loops run over whole multiples of this, so that they have no scalar tail."""
JOINT, LOAD, NOISE, LEVEL = range(4)
"""Columns of `Rules.sizes`: three variances, and the mean far from all rules."""
ONE, QUARTER, ZERO = np.float32(1), np.float32(0.25), np.float32(0)


class Rules(NamedTuple):
    """The first axis is the output. Past the F features come the axes of the load's match."""

    transform: Singles  # [outputs, features, axes]
    centres: Singles  # [outputs, axes, room]
    weights: Singles  # [outputs, room]
    root: Singles  # [outputs, room, room]
    sizes: Singles  # [outputs, 4]
    counts: NDArray[np.int64]  # [outputs]


def empty(outputs: int, features: int, axes: int, room: int, *, mean_only: bool = False) -> Rules:
    """A rule base with no rules, and room for a multiple of `LANES`."""
    room = -(-room // LANES) * LANES
    shapes = (features, axes), (axes, room), (room,), (0, 0) if mean_only else (room, room), (4,)
    transform, centres, weights, root, sizes = (np.zeros((outputs, *s), np.float32) for s in shapes)
    return Rules(transform, centres, weights, root, sizes, np.zeros(outputs, np.int64))


@kernel(inline="always")
def padded(count: int) -> int:
    return (count + LANES - 1) // LANES * LANES


@kernel(fastmath=True)
def project(transform: Singles, features: Singles, point: Singles) -> None:
    """Features onto the axes in which distance is measured."""
    for axis in range(transform.shape[1]):
        point[axis] = 0
    for feature in range(transform.shape[0]):
        value = features[feature]
        for axis in range(transform.shape[1]):
            point[axis] += transform[feature, axis] * value


@kernel(fastmath=True)
def nearness(centres: Singles, point: Singles, axes: range, width: int, near: Singles) -> None:
    """`(1 + r²/4)⁻¹` over some axes, for the first `width` rules."""
    for rule in range(width):
        near[rule] = 0
    for axis in axes:
        at = point[axis]
        for rule in range(width):
            gap = centres[axis, rule] - at
            near[rule] += gap * gap
    for rule in range(width):
        near[rule] = ONE / (ONE + QUARTER * near[rule])


@kernel(fastmath=True)
def load_match(rules: Rules, output: int, point: Singles, load: Singles) -> None:
    """The part of the match that the setting does not move."""
    width, size = padded(rules.counts[output]), rules.sizes[output, LOAD]
    axes = range(rules.transform.shape[1], rules.transform.shape[2])
    nearness(rules.centres[output], point, axes, width, load)
    for rule in range(width):
        load[rule] *= size * load[rule]


@kernel(fastmath=True)
def match(
    rules: Rules, output: int, point: Singles, load: Singles, near: Singles, matches: Singles
) -> float:
    """Fill `near` and `matches`, and give the mean."""
    width, size = padded(rules.counts[output]), rules.sizes[output, JOINT]
    nearness(rules.centres[output], point, range(rules.transform.shape[1]), width, near)
    weights, mean = rules.weights[output], ZERO
    for rule in range(width):
        matches[rule] = size * near[rule] * near[rule] + load[rule]
        mean += matches[rule] * weights[rule]
    return float(mean + rules.sizes[output, LEVEL])


@kernel(fastmath=True)
def whiten(root: Singles, count: int, matches: Singles, white: Singles) -> None:
    """`white = root @ matches`, four rows at a time so that each match is loaded once for them."""
    for row in range(0, count, 4):
        first = second = third = fourth = ZERO
        for rule in range(padded(row + 4)):
            value = matches[rule]
            first += root[row, rule] * value
            second += root[row + 1, rule] * value
            third += root[row + 2, rule] * value
            fourth += root[row + 3, rule] * value
        white[row], white[row + 1], white[row + 2], white[row + 3] = first, second, third, fourth


@kernel(fastmath=True)
def unwhiten(root: Singles, count: int, white: Singles, pulls: Singles) -> None:
    """`pulls = root.T @ white`."""
    for rule in range(padded(count)):
        pulls[rule] = 0
    for row in range(0, count, 4):
        first, second, third, fourth = white[row], white[row + 1], white[row + 2], white[row + 3]
        for rule in range(padded(row + 4)):
            pulls[rule] += (
                root[row, rule] * first
                + root[row + 1, rule] * second
                + root[row + 2, rule] * third
                + root[row + 3, rule] * fourth
            )


@kernel(fastmath=True)
def dot(left: Singles, right: Singles, count: int) -> float:
    total = ZERO
    for index in range(count):
        total += left[index] * right[index]
    return float(total)


@kernel(fastmath=True)
def add_slope(
    rules: Rules, output: int, point: Singles, near: Singles, pulls: Singles, slope: Singles
) -> None:
    """Add to `slope` the gradient of `pulls · matches` by the features, the load's match aside.

    `near` is used up.
    """
    width, size = padded(rules.counts[output]), rules.sizes[output, JOINT]
    centres, transform = rules.centres[output], rules.transform[output]
    for rule in range(width):
        near[rule] *= size * pulls[rule] * near[rule] * near[rule]
    for axis in range(transform.shape[0]):
        at, total = point[axis], ZERO
        for rule in range(width):
            total += near[rule] * (centres[axis, rule] - at)
        for feature in range(transform.shape[0]):
            slope[feature] += transform[feature, axis] * total


@kernel(fastmath=True)
def append(
    rules: Rules, output: int, point: Singles, white: Singles, error: float, variance: float
) -> None:
    """A new rule, for a measurement that missed the mean by `error`. `variance` includes noise."""
    count, root, weights = rules.counts[output], rules.root[output], rules.weights[output]
    row = root[count]
    pulls = np.empty(len(weights), np.float32)
    unwhiten(root, count, white, pulls)
    deviation = np.float32(np.sqrt(variance))
    for rule in range(count):
        row[rule] = -pulls[rule] / deviation
    row[count] = ONE / deviation
    step = np.float32(error) / deviation
    for rule in range(count + 1):
        weights[rule] += step * row[rule]
    for axis in range(len(point)):
        rules.centres[output, axis, count] = point[axis]
    rules.counts[output] += 1


@kernel(fastmath=True)
def _means(rules: Rules, features: Singles, found: Singles, slopes: Singles) -> None:
    point = np.empty(rules.transform.shape[2], np.float32)
    scratch = np.empty((3, rules.weights.shape[1]), np.float32)
    load, near, matches = scratch[0], scratch[1], scratch[2]
    for output in range(len(rules.counts)):
        for row in range(len(features)):
            project(rules.transform[output], features[row], point)
            load_match(rules, output, point, load)
            found[row, output] = match(rules, output, point, load, near, matches)
            if len(slopes):
                add_slope(rules, output, point, near, rules.weights[output], slopes[row, output])


def means_of(rules: Rules, features: Singles, *, slopes: bool = False) -> tuple[Singles, Singles]:
    """The means [n, outputs], and if asked their gradients [n, outputs, features]."""
    found = np.empty((len(features), len(rules.counts)), np.float32)
    gradients = np.zeros((len(features) * slopes, len(rules.counts), features.shape[1]), np.float32)
    _means(rules, features, found, gradients)
    return found, gradients
