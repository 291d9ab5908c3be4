"""A Gaussian process as the textbook writes it."""

import numpy as np

from tropism.tuning.learning.fuzzy.shape import FEW


def covariance(shape, left, right):
    count = len(shape.transform)
    gaps = (left @ shape.transform)[:, None] - (right @ shape.transform)[None]
    joint, load = (gaps[..., :count] ** 2).sum(-1), (gaps[..., count:] ** 2).sum(-1)
    return shape.joint * (1 + joint / 4) ** -2 + shape.load * (1 + load / 4) ** -2


def noisy(shape, features):
    return covariance(shape, features, features) + shape.noise * np.eye(len(features))


def posterior(shape, features, targets, at):
    """Means and covariance at some points."""
    across = covariance(shape, at, features)
    gain = np.linalg.solve(noisy(shape, features), across.T).T
    return gain @ targets, covariance(shape, at, at) - gain @ across.T


def surprise(shape, vector, features, targets):
    among, doubt = noisy(shape, features), FEW / len(targets) * min(vector[2], 0) ** 2
    return (
        targets @ np.linalg.solve(among, targets)
        + np.linalg.slogdet(among)[1]
        + vector @ vector
        + doubt
    ) / 2


def first_alarm(misses, slack, alarm):
    """The start of the first run whose misses, less the slack, add up past the alarm."""
    for end in range(1, len(misses) + 1):
        sums = [sum(misses[start:end]) - slack * (end - start) for start in range(end)]
        if max(sums) > alarm:
            return int(np.argmax(sums))
    return None
