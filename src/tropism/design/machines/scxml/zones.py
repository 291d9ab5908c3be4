"""When timers may run out, as difference-bound matrices (Dill, 1990).

A zone stands for all the timings that lead to a state, so no moment is tried on its own. Row and
column 0 are the present, and the others are the deadlines of the pending timers, oldest first.
`zone[i][j]` bounds time i less time j. A bound of c nanoseconds is 2c + 1, or 2c if it is strict.
"""

from collections.abc import Sequence
from typing import NamedTuple

from tropism.design.machines.scxml.events import SECOND

Zone = tuple[tuple[int, ...], ...]

AT_MOST_ZERO, BELOW_ZERO = 1, 0
UNTIMED: Zone = ((AT_MOST_ZERO,),)


class Timing(NamedTuple):
    """What a step does to the timers: which `fires`, which are `kept`, and the new `delays`.

    Timers are counted from 0 as they were before the step. `fires` is None for an outside event.
    """

    fires: int | None
    kept: tuple[int, ...]
    delays: tuple[int, ...]


def _sum(one: int, other: int) -> int:
    return one + other - ((one | other) & 1)


def firing(zone: Zone, timer: int) -> Zone | None:
    """The part of a zone in which a timer runs out now, or None if another must come first.

    Of two timers with one deadline, the older comes first.
    """
    own, size = timer + 1, len(zone)
    bounds = [list(row) for row in zone]
    for other in range(size):
        bound = BELOW_ZERO if 0 < other < own else AT_MOST_ZERO
        bounds[own][other] = min(bounds[own][other], bound)
    for middle in range(size):
        for row in bounds:
            row[:] = [min(old, _sum(row[middle], bounds[middle][j])) for j, old in enumerate(row)]
    if any(bounds[at][at] < AT_MOST_ZERO for at in range(size)):
        return None
    return tuple(map(tuple, bounds))


def after(zone: Zone, timing: Timing) -> Zone:
    """The zone after a step, and after any wait in which no timer is passed."""
    times = [(0, 0), *((at + 1, 0) for at in timing.kept), *((0, each) for each in timing.delays)]
    bounds = [[zone[i][j] + 2 * (a - b) for j, b in times] for i, a in times]
    for j in range(1, len(times)):
        bounds[0][j] = min(bounds[i][j] for i in range(1, len(times)))
    return tuple(map(tuple, bounds))


def schedule(timings: Sequence[Timing]) -> list[int] | None:
    """The earliest time of each step of a path, whose first timing is that of the start.

    Where one time must lie strictly before another, the gap is a second or the greatest power of
    ten that fits. The result is None if not even a nanosecond does.
    """
    pending: list[tuple[int, int]] = []
    limits: list[tuple[int, int, int, bool]] = []  # time a ≥ time b + offset, perhaps strictly
    for step, (fires, kept, delays) in enumerate(timings):
        limits.append((step, max(step - 1, 0), 0, False))
        for at, (start, delay) in enumerate(pending):
            limits.append((start, step, -delay, fires is not None and at < fires))
            if at == fires:
                limits.append((step, start, delay, False))
        pending = [pending[at] for at in kept] + [(step, delay) for delay in delays]
    gap = SECOND
    while gap:
        times = [0] * len(timings)
        for _ in range(len(timings) + 1):
            before = times.copy()
            for late, early, offset, strict in limits:
                times[late] = max(times[late], times[early] + offset + gap * strict)
            if times == before:
                return [time - times[0] for time in times]
        gap //= 10
    return None
