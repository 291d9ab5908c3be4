"""What a tuner is doing, and whether it helps."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from tropism.core.results import brief
from tropism.tuning.gain import Gain
from tropism.tuning.goal import goal_in_words
from tropism.tuning.records import Event, Mode
from tropism.tuning.tuner import Tuner

EVENTS = 10


@dataclass(frozen=True)
class Status:
    """`setting`, `situation` and `reason` are those of the last decision."""

    name: str
    steps: int
    goal: dict[str, Any]
    mode: Mode
    baseline: dict[str, Any]
    setting: dict[str, Any] | None
    situation: dict[str, Any] | None
    reason: str | None
    gain: Gain | None
    aborts: int
    events: list[Event]

    def facts(self) -> dict[str, Any]:
        """The same, for people."""
        return {
            "mode": self.mode,
            "measurements": self.steps,
            "goal": goal_in_words(self.goal),
            "gain": str(self.gain or "not yet known"),
            "baseline": self.baseline,
            "last setting": self.setting,
            "why": self.reason,
            "aborts": self.aborts,
        }


def status_of(tuner: Tuner) -> Status:
    """The status of a tuner with a store."""
    gain, latest = tuner.gain(), tuner.latest()
    return Status(
        tuner.name,
        tuner.steps,
        tuner.goal.to_data(),
        tuner.mode,
        tuner.baseline,
        latest.setting if latest else None,
        latest.situation if latest else None,
        latest.reason if latest else None,
        gain,
        tuner.count_events("abort"),
        tuner.events(EVENTS),
    )


def event_rows(events: list[Event]) -> list[tuple[str, str, str]]:
    """Local time, kind and detail of each event."""
    return [
        (
            datetime.fromtimestamp(event.time).isoformat(" ", "seconds"),
            event.kind,
            goal_in_words(event.detail["goal"]) if "goal" in event.detail else brief(event.detail),
        )
        for event in events
    ]
