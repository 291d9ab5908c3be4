"""Noticing that the system has changed, and the clock that lets the model forget.

The clock is one more input. It creeps until the errors of prediction add up (Page's cumulative
sums), then jumps. Older measurements stay, and count as far as they prove alike.
"""

import numpy as np
from numpy.typing import NDArray

from tropism.core.compiled import kernel
from tropism.tuning.space import Array

CREEP = 0.1
"""The time from the oldest measurement remembered to the newest, jumps aside."""
LARGEST_MISS = 3.5
SLACK, WILD_SLACK = 1.0, 1.8
"""Misses up to these, in deviations, are usual: to one side, and to either."""
ALARM = 15.0
LEAST_CHANGE = 0.03
"""A shift of under three per cent is not worth forgetting for."""
LONGEST_JUMP = 0.6
"""A longer jump would follow a change hardly sooner, and make a false alarm dear."""
MOST_JUMPS = 64
TOTAL, START, LENGTH, ERROR = range(4)


class Clock:
    """`jumps` lists [serial, time]: from that measurement on, the clock shows that time."""

    def __init__(self, metrics: int) -> None:
        self.jumps: list[list[float]] = [[-1, 0.0]]
        self._runs = np.zeros((metrics, 3, 4))

    @property
    def now(self) -> float:
        """The time since the last jump."""
        return self.jumps[-1][1]

    def times(self, serials: NDArray[np.int64]) -> Array:
        """The clock at each measurement, counted back from now."""
        starts, times = np.array(self.jumps).T
        jumped = times[np.maximum(np.searchsorted(starts, serials, "right") - 1, 0)]
        return np.asarray(jumped - self.now + np.linspace(0, -CREEP, len(serials))[::-1])

    def watch(self, serials: NDArray[np.int64], errors: Array, misses: Array, sizes: Array) -> bool:
        """Take errors of prediction, also in deviations, and say whether the clock jumped.

        `sizes` are the outputs' amplitudes.
        """
        metric, start, error = _alarm(self._runs, serials, errors, misses)
        if metric < 0:
            return False
        time = self.now + min(error / float(sizes[metric]), LONGEST_JUMP)
        self.jumps = [*self.jumps[1 - MOST_JUMPS :], [max(start, self.jumps[-1][0] + 1), time]]
        self._runs[:] = 0
        return True


@kernel
def _alarm(
    runs: Array, serials: NDArray[np.int64], errors: Array, misses: Array
) -> tuple[int, int, float]:
    """The metric, first serial and mean error of a run of misses that is too long, or -1."""
    for row in range(len(serials)):
        for metric in range(len(runs)):
            if np.isnan(misses[row, metric]):
                continue
            error = abs(errors[row, metric])
            miss = min(max(misses[row, metric], -LARGEST_MISS), LARGEST_MISS)
            miss *= error >= LEAST_CHANGE
            for side, added in enumerate((miss - SLACK, -miss - SLACK, abs(miss) - WILD_SLACK)):
                run = runs[metric, side]
                if run[TOTAL] <= 0:
                    run[TOTAL], run[START], run[LENGTH], run[ERROR] = 0, serials[row], 0, 0
                run[TOTAL] += added
                run[LENGTH] += 1
                run[ERROR] += error
                if run[TOTAL] > ALARM:
                    return metric, int(run[START]), run[ERROR] / run[LENGTH]
    return -1, 0, 0.0
