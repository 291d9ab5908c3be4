"""The PI baseline: rods hold temperature and axial offset, and boron recentres the rods."""

from numpy.typing import ArrayLike

from tropism.learn.reactor.plant import START_ROD, reference
from tropism.learn.reactor.signals import (
    Orders,
    Seen,
    check_seen,
    checked_schedule,
    dead_zone,
    within_reach,
)


class PI:
    """A conventional controller with dead bands. It makes no use of the schedule."""

    def __init__(self) -> None:
        self._previous = 0.0

    def reset(self, schedule: ArrayLike) -> None:
        checked_schedule(schedule)
        self._previous = 0.0

    def step(self, seen: Seen) -> Orders:
        check_seen(seen)
        error = dead_zone(seen["t_avg"] - reference(seen["load"]), 0.5)
        both, self._previous = error - self._previous + 0.75 * error, error
        apart = 0.2 * dead_zone(seen["axial_offset"], 2)
        bottom, top = seen["rod_bottom"], seen["rod_top"]
        depth = dead_zone((bottom + top) / 2 - START_ROD - 80 * (1 - seen["load"]), 10)
        return within_reach(
            seen, bottom + both - apart, top + both + apart, 0.02 * depth, -0.2 * depth
        )
