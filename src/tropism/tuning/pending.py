"""Decisions that wait for their report."""

import time
from collections import OrderedDict
from typing import Any, NamedTuple

from tropism.core.errors import UnknownIdError
from tropism.tuning.controls import new_key
from tropism.tuning.space import Array

MOST_WAITING = 100_000
CROWD, CROWD_SECONDS, PACE_STEPS = 4, 0.01, 32


class Decision(NamedTuple):
    """A setting to play, the metrics expected of it (none at the very start), and why.

    `stored` is False while the store is away: the decision would then not outlast a restart.
    """

    id: str
    setting: dict[str, Any]
    expected: dict[str, float]
    reason: str
    stored: bool = True


Waiting = tuple[Array, Array, bool, "tuple[Any, ...] | None"]
"""Situation, setting, whether it will teach, and what the store still has to be told of it."""


class Pending(OrderedDict[str, Waiting]):
    """The latest decisions by id. Ids count up, so one that was reported takes no room."""

    def __init__(self) -> None:
        super().__init__()
        self._prefix, self.issued, self._dropped = new_key() + "-", 0, 0
        self._last, self._pace = 0.0, 1.0

    def is_crowded(self) -> bool:
        """At a new decision: whether several wait and they come fast, as from many callers."""
        if len(self) < CROWD:
            return False
        now = time.monotonic()
        self._pace += (min(now - self._last, 1.0) - self._pace) / PACE_STEPS
        self._last = now
        return self._pace < CROWD_SECONDS

    def next_id(self) -> str:
        """An id for a new decision, with room for it."""
        if len(self) >= MOST_WAITING:
            self._dropped = int(self.popitem(last=False)[0].removeprefix(self._prefix))
        self.issued += 1
        return f"{self._prefix}{self.issued}"

    def check_reported(self, key: str) -> None:
        """Raise an error unless this id, which is not waiting, has been reported."""
        prefix, count = key[: len(self._prefix)], key[len(self._prefix) :]
        if (
            prefix != self._prefix
            or not count.isdecimal()
            or len(count) > 20
            or not 0 < int(count) <= self.issued
        ):
            raise UnknownIdError(f'id: no decision "{key:.80}" is known')
        if int(count) <= self._dropped:
            raise UnknownIdError(
                f'id: "{key}" is older than the {MOST_WAITING:,} decisions that wait'
            )
