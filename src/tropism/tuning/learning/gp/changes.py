"""Noticing that the system has changed, by Page's (1954) CUSUM test on the model's errors."""

import numpy as np

from tropism.tuning.problem.space import Array

SLACK = 1.5
"""Errors of fewer deviations than this are ordinary."""
LARGEST_ERROR = 4.0
"""No error counts for more deviations, so that one spike never raises the alarm."""


class Cusum:
    """A two-sided test on each metric."""

    def __init__(self, metrics: int, threshold: float) -> None:
        self._threshold = threshold
        self._sums, self._starts = np.zeros((2, 2, metrics))

    def update(self, step: float, errors: Array) -> float | None:
        """Take a step's errors in deviations, and return the step of a change if there was one."""
        signed = np.minimum(np.maximum(np.array([errors, -errors]), -LARGEST_ERROR), LARGEST_ERROR)
        self._starts = np.where(self._sums == 0, step, self._starts)
        self._sums = np.where(
            np.isnan(signed), self._sums, np.maximum(self._sums + signed - SLACK, 0)
        )
        if self._sums.max() <= self._threshold:
            return None
        start = float(self._starts.flat[self._sums.argmax()])
        self._sums[:] = 0
        return start
