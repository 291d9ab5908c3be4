"""What a tuner keeps: its measurements, and the orders that its operators gave."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple


class Mode(StrEnum):
    """What a tuner has been told to do."""

    TUNING = "tuning"
    PAUSED = "paused"
    PINNED = "pinned"
    ROLLED_BACK = "rolled back"

    @property
    def teaches(self) -> bool:
        """Whether measurements count."""
        return self in (Mode.TUNING, Mode.PINNED)


@dataclass(frozen=True)
class Orders:
    """The goal in force, the goal last declared, the mode and the pinned setting, as stored."""

    goal: dict[str, Any] | None = None
    declared: dict[str, Any] | None = None
    mode: Mode = Mode.TUNING
    pinned: dict[str, Any] | None = None


class Record(NamedTuple):
    """One measurement. `metrics` is None where the setting failed."""

    serial: int
    time: float
    situation: dict[str, Any]
    setting: dict[str, Any]
    metrics: dict[str, float] | None
    reason: str
    aside: str | None = None
    """Why it is not learned from: "paused" or "excluded"."""


class Event(NamedTuple):
    """A control change or an incident, after the measurement with this `serial`."""

    time: float
    serial: int
    kind: str
    detail: dict[str, Any]


class Head(NamedTuple):
    """How far a tuner's store has come.

    `revision` grows with each order, and `epoch` whenever old measurements change their standing.
    """

    serial: int = 0
    steps: int = 0
    revision: int = 0
    epoch: int = 0
