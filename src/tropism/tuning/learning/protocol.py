"""What a `Tuner` asks of its learner. All vectors are those of `tuning.space`."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from tropism.core.results import brief
from tropism.tuning.goal import Aim
from tropism.tuning.space import Array, Space


class Samples(NamedTuple):
    """Measurements or simulations, a row each. An absent metric is NaN; a failure lacks all."""

    serials: NDArray[np.int64]
    situations: Array
    settings: Array
    metrics: Array

    def rows(self, which: Any) -> "Samples":
        """Some of them, by a slice, indices or a mask."""
        return Samples._make(part[which] for part in self)


@dataclass(slots=True)
class Terms:
    """What binds one choice. `current` is the setting in force.

    The tuner itself holds any learner to the largest steps and the constraints; `low` and `high`
    let a learner search within the steps.
    """

    aim: Aim
    baseline: Array
    current: Array
    low: Array
    high: Array
    max_loss: float
    change_cost: float
    explore: bool = True
    """False for `Tuner.best` and the like: no chance, no request and no other trace."""
    crowded: bool = False
    """Whether many callers are waiting, so that a quick choice is better than a thorough one."""

    def at(self, current: Array) -> "Terms":
        """The same terms, with another setting in force."""
        return replace(self, current=current)


class Proposal(NamedTuple):
    """A setting that the knobs can take, the metrics expected of it if any are, and why.

    `expected` need only last until the learner's next call.
    """

    setting: Array
    expected: Array | None
    reason: str


class Forecast(NamedTuple):
    """Expected metrics [n, metrics], and the goal's gain over the baseline [n] with its deviation.

    A gain of 0.1 is ten per cent.
    """

    expected: Array
    gain: Array
    deviation: Array


@dataclass(frozen=True)
class Rule:
    """Where each input is within its (low, high) or is the option named, play `setting`."""

    situation: dict[str, Any]
    setting: dict[str, Any]
    expected: dict[str, float]
    evidence: int
    """The number of measurements behind it."""

    @property
    def condition(self) -> str:
        """The situation in words."""
        parts = (
            f"{name} {brief(held[0])} to {brief(held[1])}"
            if type(held) is tuple
            else f"{name} {held}"
            for name, held in self.situation.items()
        )
        return ", ".join(parts) or "always"

    def __str__(self) -> str:
        return (
            f"{self.condition}: play {brief(self.setting)}; "
            f"expect {brief(self.expected)} ({self.evidence} measurements)"
        )


class Request(NamedTuple):
    """A learner's question to Layer 2: what is good in `situation`, starting from `start`?"""

    situation: Array
    start: Array
    aim: Aim


class Learner(Protocol):
    """Layer 1. Subclass it to inherit the methods that have a body.

    The tuner holds its lock around every call but `relearn`.
    """

    def start(self, space: Space, seed: int) -> None:
        """Forget everything, and get ready for `space`."""

    def choose(self, situation: Array, terms: Terms) -> Proposal:
        """The setting to play. It must be quick."""

    def learn(self, serial: int, situation: Array, setting: Array, metrics: Array) -> None:
        """One measurement; see `Samples` for NaN. `serial` grows with each."""

    def rules(self, terms: Terms) -> list[Rule]:
        """What has been learned, for people."""

    def request(self) -> Request | None:
        """The next question for the sandbox. Asked after each report, until it gives None."""

    def adopt(self, request: Request, found: Samples) -> None:
        """The search's answer to `request`."""

    def learn_all(self, samples: Samples) -> None:
        """Many measurements from a store or old logs, in order."""
        for serial, *vectors in zip(*samples, strict=True):
            self.learn(int(serial), *vectors)

    def backlog(self) -> float:
        """How far `relearn` is behind: 0 not at all, and from 1 choices suffer."""
        return 0.0

    def relearn(self, lock: AbstractContextManager[Any]) -> None:
        """Slow work, which holds `lock` only to read and to change the learner."""
        return None

    def forecast(self, situations: Array, settings: Array, terms: Terms) -> Forecast | None:
        """What to expect of each pair of rows, if this learner can tell."""
        return None

    def checkpoint(self) -> dict[str, Any] | None:
        """JSON to store, when there is a new one: a restart then reads only the measurements
        that its `serials` list, and those after its `through`."""
        return None

    def restore(self, checkpoint: Mapping[str, Any]) -> None:
        """Take back the last checkpoint, before the measurements come."""
        return None
