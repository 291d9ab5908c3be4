"""A trained ensemble: linear learners that vote. Using one needs NumPy alone."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Committee(NamedTuple):
    """Learner k votes "stego" where `row[subspaces[k]] @ weights[k]` exceeds `thresholds[k]`."""

    subspaces: NDArray[np.int32]
    weights: NDArray[np.float64]
    thresholds: NDArray[np.float64]

    def scores(self, rows: NDArray[Any]) -> NDArray[np.float64]:
        """For each row, the share of the learners that vote "stego"."""
        votes = np.zeros(len(rows))
        for subspace, weights, threshold in zip(*self, strict=True):
            votes += rows[:, subspace] @ weights > threshold
        return votes / len(self.thresholds)
