"""Common spatial patterns, log-variance and shrinkage LDA: the field's usual model."""

from typing import NamedTuple

import numpy as np

from tropism.learn.bci.trials import Integers, Trials
from tropism.learn.ensemble.scores import Floats

FILTERS = 4
NULL = 1e-7
"""A direction with less than this share of the strongest one's variance is only rounding."""


class Csp(NamedTuple):
    """Filters [channels, filters], then slopes [filters, classes] and offsets on log-variances."""

    filters: Floats
    slopes: Floats
    offsets: Floats

    def probabilities(self, covariances: Floats) -> Floats:
        """The chances [trials, classes]."""
        scores = _log_variances(covariances, self.filters) @ self.slopes + self.offsets
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def contrasts_of(classes: int) -> int:
    """Each class stands against the rest; with two, the second contrast mirrors the first."""
    return 1 if classes == 2 else classes


def fit_csp(trials: Trials, classes: int) -> Csp:
    """With two classes and full rank, this is pyriemann's `CSP(4)` and scikit-learn's
    `LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto")`.

    With more classes, each gets its own filters against the rest.
    """
    covariances, codes = trials
    means = np.array([covariances[codes == code].mean(axis=0) for code in range(classes)])
    values, vectors = np.linalg.eigh(means.sum(axis=0))
    real = values > NULL * values[-1]
    white = vectors[:, real] * values[real] ** -0.5
    chosen = []
    for mean in means[: contrasts_of(classes)]:
        shares, rotation = np.linalg.eigh(white.T @ mean @ white)
        chosen.append(white @ rotation[:, np.argsort(-np.abs(shares - 1 / classes))[:FILTERS]])
    filters = np.hstack(chosen)
    return Csp(filters, *_discriminant(_log_variances(covariances, filters), codes, classes))


def _log_variances(covariances: Floats, filters: Floats) -> Floats:
    return np.asarray(np.log(np.maximum((covariances @ filters * filters).sum(axis=1), NULL)))


def _discriminant(features: Floats, codes: Integers, classes: int) -> tuple[Floats, Floats]:
    groups = [features[codes == code] for code in range(classes)]
    priors = np.bincount(codes) / len(codes)
    means = np.array([group.mean(axis=0) for group in groups])
    within = sum(prior * _ledoit_wolf(group) for prior, group in zip(priors, groups, strict=True))
    slopes = np.linalg.lstsq(within if np.any(within) else np.eye(len(means.T)), means.T)[0]
    return slopes, np.log(priors) - (means * slopes.T).sum(axis=1) / 2


def _ledoit_wolf(group: Floats) -> Floats:
    """The covariance, with its correlations shrunk as far as their sampling error warrants."""
    count, size = group.shape
    deviations = group.std(axis=0)
    standard = (group - group.mean(axis=0)) / np.where(deviations, deviations, 1)
    sample = standard.T @ standard / count
    excess = sample - np.eye(size) * np.trace(sample) / max(size, 1)
    error = (((standard**2).sum(axis=1) ** 2).mean() - (sample**2).sum()) / count
    share = min(error / (excess**2).sum(), 1) if excess.any() else 0
    return np.asarray((sample - share * excess) * np.outer(deviations, deviations))
