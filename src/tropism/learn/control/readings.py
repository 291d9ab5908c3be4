"""Keeping a sensor's faults from a live controller, which would answer them with full force."""

import logging
from collections.abc import Sequence

import numpy as np

from tropism.learn.identification.arrays import Array
from tropism.learn.identification.screening import is_code

LEAP = 3.0
"""No signal moves by so many times its scale in one sample."""
PATIENCE = 3
"""A leap that lasts longer than so many samples is believed, unless it is spelt like a code."""


class ReadingGate:
    """Passes readings on, with NaN for those that leap away as dropouts and codes do.

    Parameters
    ----------
    names, scale
        Each signal's name, and how far it moves in ordinary operation.
    usual
        Values to compare the first readings with. Only a code is refused then.

    Attributes
    ----------
    rejected
        How many readings were not passed on.
    """

    def __init__(self, names: Sequence[str], scale: Array, usual: Array) -> None:
        self._names, self._reach, self._last = names, LEAP * scale, usual.copy()
        self._doubted = [PATIENCE] * len(names)
        self.rejected = 0

    def passed(self, readings: Array) -> Array:
        """The readings of one sample, without the faulty ones."""
        passed = readings.copy()
        for place, value in enumerate(readings.tolist()):
            leaps = abs(value - self._last[place]) > self._reach[place]
            if leaps and (self._doubted[place] < PATIENCE or is_code(value)):
                self.reject(self._names[place], value)
                self._doubted[place] += 1
                passed[place] = np.nan
            elif not np.isnan(value):
                self._last[place], self._doubted[place] = value, 0
        return passed

    def reject(self, name: str, value: float) -> None:
        """Count a faulty reading, and log the first."""
        if not self.rejected:
            logging.getLogger("tropism").warning(
                'warning: "%s" leaps to %g, and is taken as lost', name, value
            )
        self.rejected += 1
