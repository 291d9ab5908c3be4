"""Correcting a wrong simulator by measurements (after Kennedy and O'Hagan, 2001).

Its inputs may be off by a constant, and each metric by a factor. A simulator that measurements
contradict gets a factor near 0, and then has no say. The rules learn what is left.
"""

import numpy as np

from tropism.tuning.learning.fuzzy.rules import LEVEL, Rules, Singles, means_of
from tropism.tuning.learning.fuzzy.scales import numeric_features
from tropism.tuning.space import Array

SAMPLE = 600
ROUNDS = 5
SHIFT_DEVIATION = 0.1
TRUST, TRUST_DEVIATION, MOST_TRUST = 0.8, 0.4, 3.0
DEAFENED_DEVIATION = 0.02
FIRST_MISS = 0.05
"""The deviation of what is left, until measurements tell."""
ALIKE = 4
"""Measurements in a row miss alike, so this many count as one."""


def calibrated(
    surrogate: Rules,
    layout: Array,
    features: Singles,
    targets: Array,
    deafened: bool,
    rng: np.random.Generator,
) -> Rules:
    """`surrogate`, shifted and scaled to fit `targets`, with an empty output for any it lacks."""
    metrics = len(surrogate.counts)
    rows = rng.permutation(np.flatnonzero(~np.isnan(targets[:, :metrics]).any(axis=1)))[:SAMPLE]
    numeric = numeric_features(layout)
    points = features[rows] * np.r_[0, np.ones(len(numeric) - 1)].astype(np.float32)
    shift, trust = np.zeros(len(numeric), np.float32), np.full(metrics, TRUST)
    doubt = DEAFENED_DEVIATION if deafened else TRUST_DEVIATION
    for _ in range(ROUNDS if len(rows) > 1 else 0):
        found, slopes = means_of(surrogate, points + shift, slopes=True)
        found, slopes = found - found.mean(axis=0), (slopes - slopes.mean(axis=0))[..., numeric]
        misses = targets[rows, :metrics] - found * trust
        misses -= np.median(misses, axis=0)
        usual = np.quantile(np.abs(misses), 0.7, axis=0)
        variances = (len(rows) * usual**2 + 5 * FIRST_MISS**2) / (len(rows) + 5)
        weights = 1 / np.sqrt(ALIKE * (variances + misses**2 / 8))  # Student's t bounds outliers
        columns = np.concatenate([slopes * trust[:, None], found[..., None] * np.eye(metrics)], 2)
        system = (columns * weights[..., None]).reshape(-1, columns.shape[2])
        precisions = np.r_[np.full(numeric.sum(), SHIFT_DEVIATION), [doubt] * metrics] ** -2
        step = np.linalg.solve(
            system.T @ system + np.diag(precisions),
            system.T @ (misses * weights).ravel()
            - precisions * np.r_[shift[numeric], trust - TRUST],
        )
        shift[numeric] += np.clip(step[:-metrics], -SHIFT_DEVIATION, SHIFT_DEVIATION)
        trust = np.clip(trust + step[-metrics:], 0, MOST_TRUST)
    lacking = targets.shape[1] - metrics
    prior = Rules._make(
        np.concatenate([p, np.zeros((lacking, *p.shape[1:]), p.dtype)]) for p in surrogate
    )
    prior.transform[:, 0] = 0  # a simulator knows no clock
    prior.centres[:] -= (shift @ prior.transform)[..., None]
    prior.weights[:metrics] *= trust[:, None].astype(np.float32)
    prior.sizes[:metrics, LEVEL] *= trust
    return prior
