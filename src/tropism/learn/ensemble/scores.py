"""Members' running squared errors, and the weights that they earn."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


class Scores:
    """Each member's mean squared error, in which a row of age `a` counts `forgetting ** a`.

    >>> scores = Scores(members=2, classes=2)
    >>> scores.add(np.array([[[0.9, 0.1]], [[0.5, 0.5]]]), truth=np.array([[1.0, 0.0]]))
    >>> scores.weights()
    array([1., 0.])
    """

    def __init__(self, members: int, classes: int, forgetting: float = 1.0) -> None:
        self.guessing = (1 - 1 / classes) ** 2
        self.forgetting = forgetting
        self.errors = np.zeros(members)
        self.rows = 0.0

    def add(self, probabilities: Floats, truth: Floats) -> None:
        """Score `probabilities` [members, rows, classes] against `truth` [rows, classes].

        Rows are in time order. A row of `truth` holds the chance that each class is the true one.
        """
        worth = self.forgetting ** np.arange(len(truth) - 1, -1, -1)
        faded = self.forgetting ** len(truth)
        self.errors = faded * self.errors + ((1 - probabilities) ** 2 * truth).sum(axis=2) @ worth
        self.rows = faded * self.rows + worth.sum()

    def weights(self) -> Floats:
        """Shares of what each member gains over guessing; equal if none gains anything."""
        gains = self.guessing - self.errors / self.rows
        gains[gains < 1e-12] = 0  # rounding must not hand a guesser all the weight
        total = gains.sum()
        return gains / total if total else np.full(len(gains), 1 / len(gains))
