"""Logistic regression from a text's terms to each frequent heading, all trained in one sweep."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tropism.core.compiled import kernel
from tropism.text.neighbours import Rows, rows_of

EPOCHS = 5
STEP = 3.0
MOST_STEPS = 200_000


def fit_linear(vectors: Any, subjects: Any, seed: int) -> NDArray[np.float32]:
    """Weights of shape (terms + 1, headings) by stochastic descent; the last row is the bias."""
    count, terms = vectors.shape
    weights = np.zeros((terms + 1, subjects.shape[1]), np.float32)
    share = (subjects.sum(axis=0) + 0.5) / (count + 1)
    weights[-1] = np.log(share / (1 - share))
    random = np.random.default_rng(seed)
    order = np.concatenate([random.permutation(count) for _ in range(EPOCHS)])[:MOST_STEPS]
    # A rare heading has few chances to move its weights, so it takes longer steps.
    steps = (STEP * np.minimum((0.25 / (share * (1 - share))) ** 0.4, 5)).astype(np.float32)
    _descend(rows_of(vectors), rows_of(subjects), order, steps, weights)
    return weights


@kernel(fastmath=True)
def _descend(
    vectors: Rows,
    subjects: Rows,
    order: NDArray[np.int64],
    steps: NDArray[np.float32],
    weights: NDArray[np.float32],
) -> None:
    width, bias = len(steps), weights[-1]
    error = np.zeros(width, np.float32)
    for done, text in enumerate(order):
        for heading in range(width):
            error[heading] = bias[heading]
        for at in range(vectors.starts[text], vectors.starts[text + 1]):
            row, value = weights[vectors.columns[at]], vectors.values[at]
            for heading in range(width):
                error[heading] += value * row[heading]
        for heading in range(width):
            error[heading] = 1 / (1 + np.exp(-max(error[heading], np.float32(-30))))
        for at in range(subjects.starts[text], subjects.starts[text + 1]):
            error[subjects.columns[at]] -= 1
        cooling = np.float32(1 - done / len(order))
        for heading in range(width):
            error[heading] *= cooling * steps[heading]
            bias[heading] -= np.float32(0.01) * error[heading]
        for at in range(vectors.starts[text], vectors.starts[text + 1]):
            row, value = weights[vectors.columns[at]], vectors.values[at]
            for heading in range(width):
                row[heading] -= value * error[heading]
