"""Waiting out one step: watching it for harm, and taking its reading."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

from tropism.core.errors import UnavailableError
from tropism.core.expressions import parse
from tropism.core.results import brief
from tropism.tuning.decision import Decision
from tropism.tuning.problem.knobs import Knob
from tropism.tuning.problem.space import Space
from tropism.tuning.systems.file import TunerFile
from tropism.tuning.systems.meter import Meter
from tropism.tuning.systems.protocol import TooEarlyError
from tropism.tuning.tuner import Tuner

MISSES = 2
"""So many missing readings in a row end a step."""
RETRY_SECONDS = 0.25
"""A reading that came too early is asked for again after so long."""


class Outcome(NamedTuple):
    """How a step ended. `harm` without `metrics` is a failure, and neither says nothing."""

    metrics: dict[str, Any] | None = None
    situation: dict[str, Any] | None = None
    harm: str | None = None
    is_unread: bool = False


class Watch:
    """`wait` sleeps until a monotonic time, and raises to cut the step short."""

    def __init__(
        self,
        file: TunerFile,
        tuner: Tuner,
        meter: Meter,
        wait: Callable[[float], None],
        warn: Callable[[str], None],
    ) -> None:
        self._file, self._tuner, self._meter, self._wait, self._warn = (
            file,
            tuner,
            meter,
            wait,
            warn,
        )
        self._abort_if = parse(file.abort_if) if file.abort_if else None
        self._kinds = kinds_of(file, tuner.space)

    def situation(self) -> dict[str, Any]:
        """Read the situation alone, as before a run's first step."""
        inputs, meter = self._tuner.space.inputs, self._meter
        if not inputs:
            return {}
        meter.mark(inputs)
        if meter.has_counters(inputs):
            self._wait(time.monotonic() + self._file.every)
        return meter.read(inputs, fresh=False)

    def step(self, decision: Decision, *, may_end_early: bool) -> Outcome:
        """Watch a setting from the moment of applying, and measure it once it has settled."""
        file, start = self._file, time.monotonic()
        checks = may_end_early and file.check_every < file.settle
        if checks and self._mark():
            while (due := time.monotonic() + file.check_every) < start + file.settle:
                self._wait(due)
                try:
                    if (outcome := self._judge(decision)).harm:
                        return outcome
                except UnavailableError:
                    pass  # a system that is still settling may well be silent
        self._wait(start + file.settle)
        return self._measure(decision, start + file.every, may_end_early)

    def _mark(self) -> bool:
        try:
            self._meter.mark(self._kinds)
        except UnavailableError as error:
            self._warn(f"no reading: {error}")
            return False
        return True

    def _measure(self, decision: Decision, end: float, may_end_early: bool) -> Outcome:
        file, misses, is_marked = self._file, 0, self._mark()
        give_up = max(end, time.monotonic() + self._meter.patience)
        due = min(time.monotonic() + file.check_every, end) if may_end_early else end
        while True:
            self._wait(due)
            is_last = time.monotonic() >= end
            try:
                outcome = self._judge(decision)
            except UnavailableError as error:
                now = time.monotonic()
                if isinstance(error, TooEarlyError) and now < give_up:
                    due = now + RETRY_SECONDS if is_last else min(now + file.check_every, end)
                    continue
                self._warn(f"no reading: {error}")
                if isinstance(error, TooEarlyError) and not self._meter.patience:
                    return Outcome()
                if (misses := misses + 1) >= MISSES:
                    return Outcome(harm=f"readings keep missing: {error}", is_unread=True)
                if not is_marked or self._meter.is_spoiled:
                    is_marked = self._mark()
                due = time.monotonic() + min(file.check_every, file.every - file.settle)
                continue
            if is_last or (outcome.harm and may_end_early):
                return outcome
            misses, due = 0, min(time.monotonic() + file.check_every, end) if may_end_early else end

    def _judge(self, decision: Decision) -> Outcome:
        space, readings = self._tuner.space, self._meter.read(self._kinds, fresh=True)
        metrics, situation = (
            {name: readings[name] for name in names} for names in (space.metrics, space.inputs)
        )
        if self._abort_if and self._abort_if.evaluate(readings):
            return Outcome(None, situation, f"abort_if holds: {self._abort_if.text}")
        if not self._tuner.is_harm(decision, metrics, situation=situation):
            return Outcome(metrics, situation)
        return Outcome(metrics, situation, self._cause(metrics))

    def _cause(self, metrics: dict[str, Any]) -> str:
        goal = self._tuner.known_goal
        for limits, sign in ((goal.at_most, 1), (goal.at_least, -1)):
            for name, limit in (limits or {}).items():
                if sign * (metrics[name] - limit) > 0:
                    return f"{name} is {metrics[name]:g}, past its limit of {limit:g}"
        return f"{brief(metrics)} is far worse than usual"


def kinds_of(file: TunerFile, space: Space) -> dict[str, Knob | None]:
    """Return the readings that a step needs."""
    named = parse(file.abort_if).names if file.abort_if else ()
    return dict.fromkeys(named) | space.inputs | dict.fromkeys(space.metrics)
