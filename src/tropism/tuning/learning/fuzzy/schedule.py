"""When the model is rebuilt, and when its shapes and its simulator are learned again."""

import math
from dataclasses import dataclass

FIRST_STEPS = 3
"""So many measurements are taken at the baseline."""
RESHAPE_GROWTH, RESHAPE_LATEST = 1.5, 4096
"""Shapes are learned again when the measurements have grown by this factor, or by so many."""
REBUILD_SHARE, REBUILD_SOONEST, REBUILD_LATEST = 0.2, 32, 512
RESIMULATE_GROWTH, RESIMULATE_LATEST = 1.15, 300
STRANGE_STEPS, STEPS_AFTER_CHANGE, LAST_STEP_AFTER_CHANGE = 6, 8, 200
YOUNG = 500
"""Up to so many measurements, a model that is due must not fall behind."""
LONGEST_REST = 8192
"""A rebuild slows every caller who waits, so with a crowd they come this far apart at last."""
LOW_ROOM = 6
DUE, URGENT = 0.5, 1.0


@dataclass(slots=True)
class Schedule:
    """Counts of what has come in, against those at the last rebuild."""

    seen: int = 0
    measured: int = 0
    """Those seen that were no failure."""
    whole: int = 0
    """Those that had every input and metric; a new one starts this count again."""
    simulated: int = 0
    strange: int = 0
    """Measurements since the last shapes in situations far outside those before."""
    room: int = 0
    """For rules, until the next rebuild."""
    unabsorbed: bool = False
    first_failure: bool = False
    crowded: bool = False
    _rest_until: float = 0
    _ready: bool = False
    _failures: int = 0
    _changed: int = 0
    _rebuild_at: float = 0
    _reshape_at: float = 0
    _reshape_whole: float = 0
    _resimulate_at: float = 1

    def fail(self, modelled: bool) -> None:
        """A setting has failed. The shape of failure is learned at the 1st, 2nd, 4th..."""
        self._failures += 1
        self.first_failure |= not modelled
        if self._failures.bit_count() == 1:
            self._reshape_at = self._rest_until = 0

    def change(self) -> None:
        """The system has changed: rebuild now, and learn how much as measurements come."""
        self._changed, self._rebuild_at, self._rest_until = self.seen, 0, 0
        self._reshape_at = min(self._reshape_at, self.seen + STEPS_AFTER_CHANGE)

    def _reshape(self) -> bool:
        return (
            self.seen >= self._reshape_at
            or self.whole >= self._reshape_whole
            or self.strange >= STRANGE_STEPS
        )

    def backlog(self) -> float:
        """See `Learner.backlog`."""
        if not self._ready:
            return URGENT if self.measured >= FIRST_STEPS else 0.0
        if self.unabsorbed or self.first_failure:
            return URGENT
        if self.crowded and self.seen < self._rest_until and self.strange < STRANGE_STEPS:
            return 0.0
        if self.seen >= self._rebuild_at or self.room <= LOW_ROOM or self._reshape():
            late = (
                self.seen >= max(self._rebuild_at, self._rest_until * self.crowded) + REBUILD_LATEST
            )
            return URGENT if late or self.seen - self._changed < YOUNG else DUE
        return DUE if self.simulated >= self._resimulate_at else 0.0

    def begin(self) -> tuple[bool, bool]:
        """A rebuild starts. Says whether it is to reshape, and whether to refit the simulator."""
        reshape, resimulate = self._reshape(), self.simulated >= self._resimulate_at
        wait = min(max(REBUILD_SHARE * self.seen, REBUILD_SOONEST), REBUILD_LATEST)
        self._rebuild_at, self.room, self.unabsorbed = self.seen + wait, LOW_ROOM + 1, False
        self._rest_until = self.seen + min((self.seen - self._changed) / 2, LONGEST_REST)
        if reshape:
            since = self.seen - self._changed
            soon = self._changed and since < LAST_STEP_AFTER_CHANGE
            self._reshape_at = self.seen + (
                2 * max(since, STEPS_AFTER_CHANGE) if soon else RESHAPE_LATEST
            )
            self._reshape_whole, self.strange = math.floor(RESHAPE_GROWTH * self.whole) + 1, 0
        if reshape or resimulate:
            self._resimulate_at = 1 + min(
                RESIMULATE_GROWTH * self.simulated, self.simulated + RESIMULATE_LATEST
            )
        return reshape, resimulate

    def end(self, models_failures: bool) -> None:
        """The rebuild is in place."""
        self._ready = True
        self.first_failure &= not models_failures
