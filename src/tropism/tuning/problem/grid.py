"""The positions that each knob can take, for work on many settings at once."""

import numpy as np

from tropism.tuning.problem.knobs import Choice, Knob
from tropism.tuning.problem.space import Array, Space


def _scale_of(knob: Knob) -> tuple[float, float, float, bool]:
    if isinstance(knob, Choice):
        return 0, max(len(knob.options) - 1, 1), 1, False
    return knob.low, knob.high, knob.grain, knob.log


class Grid:
    """`counts` is the number of ordinary values of each knob, infinite for a real one."""

    def __init__(self, space: Space) -> None:
        self._knobs = list(space.knobs.values())
        low, high, grain, log = np.array([_scale_of(knob) for knob in self._knobs], float).T
        self._low, self._grain, self._log = low, np.where(grain > 0, grain, 1), log > 0
        self._is_real, self._ordered = grain == 0, space.ordered
        self._span = np.where(
            self._log, np.log(np.where(self._log, high / np.where(log, low, 1), 1)), high - low
        )
        self.counts = np.where(
            self._is_real, np.inf, np.floor((high - low) / self._grain + 1e-9) + 1
        )
        for column, knob in enumerate(self._knobs):
            if isinstance(knob, Choice):
                self.counts[column] = len(knob.options)
        self.specials = [
            np.array(
                [] if isinstance(knob, Choice) else [knob.position(each) for each in knob.special]
            )
            for knob in self._knobs
        ]

    def snap(self, shares: Array, knobs: np.ndarray) -> Array:
        """Return the position that each of `knobs` can take nearest to a share of its range.

        A choice's options divide the range evenly.
        """
        shares = np.minimum(np.maximum(shares, 0), 1)
        low, span, grain, log, counts = (
            each[knobs] for each in (self._low, self._span, self._grain, self._log, self.counts)
        )
        if not self._log.any():
            positions = np.minimum(np.rint(shares * span / grain), counts - 1) * grain / span
        else:
            base = np.where(log, low, 1)
            values = np.where(log, base * np.exp(shares * span * log), low + shares * span)
            values = low + np.minimum(np.rint((values - low) / grain), counts - 1) * grain
            positions = np.where(log, np.log(np.where(log, values, 1) / base), values - low) / span
        positions = np.where(self._is_real[knobs], shares, positions)
        options = np.minimum(
            np.floor(shares * np.where(self._is_real[knobs], 1, counts)), counts - 1
        )
        return np.where(self._ordered[knobs], positions, options)

    def distinct(self, column: int, most: int) -> Array:
        """Return a knob's special positions, and all its others if it is a choice or has few."""
        knob, count = self._knobs[column], self.counts[column]
        if isinstance(knob, Choice) and (count <= most or not knob.ordered):
            values = list(knob.options)
        elif not isinstance(knob, Choice) and count <= most:
            values = [knob.low + index * knob.grain for index in range(int(count))]
        else:
            values = []
        return np.array([*map(knob.position, values), *self.specials[column]])
