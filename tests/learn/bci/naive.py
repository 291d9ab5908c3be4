"""Plain twins of the kernels, and simulated people."""

import numpy as np

from tropism.learn.bci.regression import KINSHIP, OFFSET, SHARPNESS
from tropism.learn.bci.tangent import POWER, SHRINKAGE

NAMES = np.array(["left", "right", "feet"])


def person(seed, trials=60, channels=6, classes=2, damping=0.75):
    """Class k damps rhythm k. Everyone mixes the rhythms a little differently."""
    random = np.random.default_rng(seed)
    codes = np.arange(trials) % classes
    rhythms = random.normal(size=(trials, channels, 60))
    rhythms[np.arange(trials), codes] *= damping
    signals = (np.eye(channels) + 0.2 + random.normal(0, 0.1, (channels, channels))) @ rhythms
    return signals @ signals.mT / 60, NAMES[codes]


def flatten(matrix):
    rows, columns = np.triu_indices(len(matrix))
    return matrix[rows, columns] * np.where(rows == columns, 1, np.sqrt(2))


def tangent(covariance, gains, white):
    size, one = len(gains), np.eye(len(gains))
    power = np.trace(covariance * gains) / size
    whitened = white @ (covariance * gains / power + SHRINKAGE * one) @ white
    level = np.trace(whitened) / size

    def near_log(x):
        return 2 * (x - 1) / (x + 1)

    values, vectors = np.linalg.eigh(whitened / level)
    matrix = vectors @ np.diag(near_log(values)) @ vectors.T
    return np.r_[flatten(matrix), POWER * np.sqrt(size) * near_log(power * level)]


def patterns(contrast):
    values, vectors = np.linalg.eigh(contrast)
    order = np.argsort(-abs(values))[:4]
    directions = [np.r_[flatten(np.outer(v, v)), 0] for v in vectors.T[order]]
    return np.array(directions), (values[order] / values[order[0]]) ** 2


def scores(rows, targets, trusts, transfer, new):
    """A Gaussian process under each of three prior means, averaged by their evidence."""
    classes = targets.shape[1]
    inverse = np.linalg.inv(rows @ rows.T + OFFSET + np.diag(1 / trusts))
    answers, evidence = [], []
    for mean, prior in zip((transfer, 0, -transfer), KINSHIP, strict=True):
        rest = targets - mean * rows[:, -classes:]
        answers.append(mean * new[-classes:] + (rows @ new + OFFSET) @ inverse @ rest)
        evidence.append(prior * np.exp(-SHARPNESS * np.vdot(rest, inverse @ rest) / 2))
    return np.average(answers, axis=0, weights=evidence)
