"""One linear member for each earlier person, and what the group says of its own worth."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tropism.learn.bci.tangent import channel_gains, normalise_all, tangents, whitener
from tropism.learn.bci.trials import Trials
from tropism.learn.ensemble.scores import Floats

RIDGE = 4.0
"""A source's penalty, in units of a trial's mean squared length."""

SOURCE_SPREAD = 0.4
"""The prior spread of all sources' coefficients together, if each were right on its own person."""

POOLED_SPREAD = 0.1
USUAL_TRANSFER = 0.2
"""The pooled member's correlation with a new person's labels, before the sources show theirs."""


class Members(NamedTuple):
    """The sources' members, with the pooled one last."""

    directions: Floats
    """[members, classes, features]"""
    spreads: Floats
    """The prior standard deviation of each one's coefficient."""
    transfer: float
    """The pooled member's coefficient, if the user is like the sources."""


def targets_of(chances: Floats) -> Floats:
    """Chances [..., classes] as targets that sum to 0, and have length 1 when certain."""
    classes = chances.shape[-1]
    return np.asarray((chances - 1 / classes) * (classes / (classes - 1)) ** 0.5)


def train_members(sources: Sequence[Trials], classes: int, channels: int) -> Members:
    """Recentre each source on its own mean, and fit a ridge regression to it."""
    directions = np.zeros((len(sources) + 1, classes, channels * (channels + 1) // 2 + 1))
    spreads = np.full(len(sources) + 1, POOLED_SPREAD)
    people = [_centred(source, classes) for source in sources]
    for index, (vectors, targets) in enumerate(people):
        directions[index], left_out = _ridge(vectors, targets)
        reliability = max(_correlation(left_out, targets), 0)
        spreads[index] = SOURCE_SPREAD * reliability / len(sources) ** 0.5
    directions[-1] = directions.sum(axis=0)
    transfers = [
        _correlation(vectors @ (directions[-1] - own).T, targets)
        for (vectors, targets), own in zip(people, directions, strict=False)
        if len(sources) > 1
    ]
    return Members(directions, spreads, max(float(np.mean([USUAL_TRANSFER, *transfers])), 0))


def _centred(source: Trials, classes: int) -> tuple[Floats, Floats]:
    shapes, powers = normalise_all(source.covariances, channel_gains(source.covariances))
    vectors = tangents(shapes, powers, whitener(shapes))
    targets = targets_of(np.eye(classes)[source.codes])
    return vectors - vectors.mean(axis=0), targets - targets.mean(axis=0)


def _ridge(vectors: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """The directions [classes, features], and each trial's answer had it been left out."""
    trials, features = vectors.shape
    penalty = RIDGE * np.vdot(vectors, vectors) / trials + 1e-9
    if trials < features:
        solved = np.linalg.inv(vectors @ vectors.T + penalty * np.eye(trials)) @ vectors
    else:
        solved = vectors @ np.linalg.inv(vectors.T @ vectors + penalty * np.eye(features))
    directions = targets.T @ solved
    leverage = (solved * vectors).sum(axis=1, keepdims=True) + 1 / trials
    return directions, targets - (targets - vectors @ directions.T) / (1 - leverage)


def _correlation(answers: Floats, targets: Floats) -> float:
    lengths = np.linalg.norm(answers) * np.linalg.norm(targets)
    return float(np.vdot(answers, targets) / lengths) if lengths else 0.0
