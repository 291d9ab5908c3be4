"""Logistic models over named features: a dictionary of weights, so using one needs no library."""

import math
from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import Any

from tropism.core.errors import needs_extra

Weights = dict[str, float]

BIAS = "bias"
NEGLIGIBLE = 0.002


def score(weights: Weights, features: Iterable[str]) -> float:
    """The log odds."""
    return sum(map(weights.get, features, repeat(0.0)), weights.get(BIAS, 0.0))


def probability(weights: Weights, features: Iterable[str]) -> float:
    """The chance that the answer is yes."""
    return 0.5 + 0.5 * math.tanh(score(weights, features) / 2)


def design(rows: Iterable[Iterable[str]], least: int = 1) -> tuple[Any, list[str]]:
    """A sparse matrix of counts, and its columns: the features that occur `least` times or more."""
    import numpy as np
    from scipy.sparse import csr_matrix

    numbers: dict[str, int] = {}
    columns, starts = [], [0]
    for row in rows:
        columns += [numbers.setdefault(name, len(numbers)) for name in row]
        starts.append(len(columns))
    matrix = csr_matrix((np.ones(len(columns)), columns, starts), (len(starts) - 1, len(numbers)))
    kept = np.flatnonzero(np.bincount(matrix.indices, minlength=len(numbers)) >= least)
    names = list(numbers)
    return matrix[:, kept], [names[column] for column in kept]


def regress(matrix: Any, labels: Any, slack: float, emphasis: Any = None) -> tuple[Any, float]:
    """Coefficients and bias of a ridge logistic regression. `slack` is scikit-learn's `C`."""
    import numpy as np

    with needs_extra("text"):
        from sklearn.linear_model import LogisticRegression

    if len(set(labels)) < 2 or not matrix.shape[1]:  # nothing to tell apart: Laplace's rule
        return np.zeros(matrix.shape[1]), math.log(
            (sum(labels) + 1) / (len(labels) - sum(labels) + 1)
        )
    model = LogisticRegression(C=slack, solver="liblinear", random_state=0, tol=1e-3)
    model.fit(matrix, labels, sample_weight=emphasis)
    return model.coef_[0], float(model.intercept_[0])


def named(names: Sequence[str], coefficients: Any, bias: float) -> Weights:
    """Weights without those too small to matter."""
    pairs = zip(names, coefficients.round(3).tolist(), strict=True)
    return {name: weight for name, weight in pairs if abs(weight) > NEGLIGIBLE} | {BIAS: bias}


def best_cut(scores: Any, labels: Any) -> float:
    """The threshold at the middle of those whose F1 is within a point of the best."""
    import numpy as np

    order = np.argsort(-scores)
    f1 = 2 * np.cumsum(labels[order]) / (np.arange(1, len(order) + 1) + labels.sum())
    good = scores[order][f1 >= f1.max() - 0.01]
    below = scores[scores < good.min()]
    return float((good.max() + (below.max() if len(below) else good.min())) / 2)
