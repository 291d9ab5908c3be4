"""Recentring: from the trials kept so far, the map from a trial to a row of the regression."""

from typing import NamedTuple

import numpy as np

from tropism.core.compiled import kernel
from tropism.learn.bci.csp import FILTERS, contrasts_of
from tropism.learn.bci.members import Members
from tropism.learn.bci.tangent import tangents, whitener
from tropism.learn.bci.trials import Integers
from tropism.learn.ensemble.scores import Floats

OWN_SPREAD = 0.7
"""The prior spread of the answer from the user's whole vector."""

PATTERN_SPREAD = 0.15
"""The prior spread of the coefficient on the user's strongest spatial filter."""

PATTERN_RIDGE = 3.0
"""The penalty of the contrast in which those filters are sought."""


class Frame(NamedTuple):
    """What turns a trial into a row, until the next recentring."""

    white: Floats
    centre: Floats
    scale: float
    directions: Floats
    """[answers, features], scaled: the user's spatial filters, then members by class."""

    def rows(self, shapes: Floats, powers: Floats) -> Floats:
        """The rows of many trials."""
        own = (tangents(shapes, powers, self.white) - self.centre) * self.scale
        return np.hstack([own, own @ self.directions.T])


def row_length(members: Members, channels: int) -> int:
    """The user's features and spatial filters, and each member's answer for each class."""
    size, classes, features = members.directions.shape
    return int(features + min(FILTERS, channels) * contrasts_of(classes) + size * classes)


def recentre(
    shapes: Floats, powers: Floats, labelled: Integers, targets: Floats, members: Members
) -> tuple[Frame, Floats, Floats]:
    """A frame about the mean of all trials, the labelled ones' rows, and their products."""
    white = whitener(shapes)
    own = tangents(shapes, powers, white)
    centre = own.mean(axis=0)
    own -= centre
    scale = OWN_SPREAD * (float(np.vdot(own, own)) / len(own) + 1e-12) ** -0.5
    own *= scale
    known = own[labelled]
    size, classes, features = members.directions.shape
    products = known @ known.T
    contrasts = ridge_duals(products, targets.T[: contrasts_of(classes)].copy()) @ known
    patterns, strengths = spatial_patterns(contrasts, len(white))
    directions = np.concatenate([patterns, members.directions.reshape(-1, features)])
    answers = own @ directions.T
    energies = np.einsum("na,na->a", answers, answers) / len(own)
    of_members = energies[len(patterns) :].reshape(size, classes)
    of_members[:] = of_members.sum(axis=1, keepdims=True)
    spreads = np.concatenate([PATTERN_SPREAD * strengths, members.spreads.repeat(classes)])
    scales = spreads / np.sqrt(energies + 1e-18)
    answers = answers[labelled] * scales
    products += np.dot(answers, answers.T.copy())  # a copy spares BLAS's slow symmetric routine
    frame = Frame(white, centre, scale, directions * scales[:, None])
    return frame, np.concatenate([known, answers], axis=1), products


@kernel
def ridge_duals(products: Floats, targets: Floats) -> Floats:
    """Solve the ridge regression for each row of `targets` by conjugate gradients.

    The penalty keeps the system so well conditioned that this beats factorising it.
    """
    duals, count = np.zeros(targets.shape), len(products)
    for k in range(len(targets)):
        rest, heading = targets[k].copy(), targets[k].copy()
        energy = np.dot(rest, rest)
        while energy > 1e-8:
            image = np.dot(products, heading)
            length = energy / (np.dot(heading, image) + PATTERN_RIDGE * np.dot(heading, heading))
            for i in range(count):
                duals[k, i] += length * heading[i]
                rest[i] -= length * (image[i] + PATTERN_RIDGE * heading[i])
            before, energy = energy, np.dot(rest, rest)
            for i in range(count):
                heading[i] = rest[i] + energy / before * heading[i]
    return duals


@kernel
def spatial_patterns(contrasts: Floats, channels: int) -> tuple[Floats, Floats]:
    """The strongest spatial filters of each contrast, as directions, with their relative energy.

    As in CSP, these are the eigenvectors at the ends of the contrast's spectrum. They let the
    regression make the most of a user whose signal is strong and comes from a few places.
    """
    each = min(FILTERS, channels)
    patterns = np.zeros((len(contrasts) * each, contrasts.shape[1]))
    strengths, matrix = np.empty(len(patterns)), np.empty((channels, channels))
    for code in range(len(contrasts)):
        place = 0
        for i in range(channels):
            for j in range(i, channels):
                matrix[i, j] = matrix[j, i] = contrasts[code, place] * (1 if i == j else 0.5**0.5)
                place += 1
        values, vectors = np.linalg.eigh(matrix)
        top = max(-values[0], values[-1]) + 1e-12
        low, high = 0, channels - 1
        for row in range(code * each, (code + 1) * each):
            if -values[low] > values[high]:
                taken, low = low, low + 1
            else:
                taken, high = high, high - 1
            strengths[row], place = (values[taken] / top) ** 2, 0
            for i in range(channels):
                for j in range(i, channels):
                    product = vectors[i, taken] * vectors[j, taken]
                    patterns[row, place] = product * (1 if i == j else 2**0.5)
                    place += 1
    return patterns, strengths
