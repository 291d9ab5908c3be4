"""One run of a chart, with the charts that it invokes, on a virtual clock."""

import json
from collections.abc import Collection, Hashable, Iterable
from typing import Any, NamedTuple

from tropism.core.errors import InputError
from tropism.design.machines.results import State, Step, StepError
from tropism.design.machines.scxml.datamodel import Event
from tropism.design.machines.scxml.events import SECOND, Mail, Timer
from tropism.design.machines.scxml.interpreter import Interpreter, Saved
from tropism.design.machines.scxml.library import Definition

MAX_MICROSTEPS = 200_000
"""In answer to one event."""
MAX_TIMERS = 100_000
"""Delayed events that `finish` waits for, unless it is told otherwise."""
PATIENCE = 256
"""Microsteps before a cycle is looked for, and the longest cycle and queue that are compared."""


class Snapshot(NamedTuple):
    """A settled session. Its timers are in the order in which they were set."""

    chart: Saved
    running: frozenset[str]
    timers: tuple[Timer, ...]


class Session:
    """A running chart, as `Chart.start` gives it.

    Its clock stands still until a step without an event, a step with `after`, or `finish`.

    Parameters
    ----------
    definition
        The chart.
    seed
        The seed of `Math.random`.
    checking
        Whether the checker drives the session. It then logs nothing and warns of nothing.

    Attributes
    ----------
    steps
        How many steps have been taken.
    """

    def __init__(self, definition: Definition, seed: int = 0, *, checking: bool = False) -> None:
        self.steps = 0
        self.mail = Mail(seed, checking)
        self.chart = Interpreter(definition, "1", self.mail)
        self.chart.start({})

    @property
    def ended(self) -> bool:
        """Whether the chart has reached a final state of its root."""
        return self.chart.ended

    @property
    def active(self) -> list[str]:
        """The ids of the active atomic states, sorted."""
        return sorted(node.id for node in self.chart.configuration if not node.children)

    @property
    def state(self) -> State:
        """The data, with the active states under "active"."""
        return {**self.chart.actions.data.variables(), "active": self.active}

    def step(self, /, event: str | None = None, **data: Any) -> None:
        """Answer an event, with `data` as `_event.data`; without one, wait for the next timer.

        Raises
        ------
        StepError
            If the chart does not come to rest.
        InputError
            If the data is not JSON, or the chart's code passes a limit.
        """
        self._send(event, _literal(data) if data else None)

    def run(self, events: Iterable[str | None]) -> None:
        """Take one step for each name."""
        for name in events:
            self._send(name, None)

    def replay(self, steps: Iterable[Step]) -> None:
        """Take given steps, such as those of a verdict."""
        for step in steps:
            if "after" in step:
                self._pass(step["after"])
            data = step.get("data", step.get("inputs"))
            if "event" in step or "after" not in step:
                self._send(step.get("event"), _literal(data) if data or "data" in step else None)

    def wait(self, steps: int) -> None:
        """Let so many timers run out, or all if there are fewer."""
        for _ in range(steps):
            if self.ended or not self.mail.timers:
                return
            self.step()

    def finish(self) -> None:
        """Let the clock run until the chart ends or nothing is pending."""
        self.wait(MAX_TIMERS)
        if self.mail.timers and not self.ended:
            cause = f"events are still pending after the limit of {MAX_TIMERS:,} timers"
            raise StepError(f"{cause}; say how many steps to take", {})

    def snapshot(self) -> Snapshot:
        """The present state, to come back to."""
        timers = sorted(self.mail.timers, key=lambda timer: timer.number)
        return Snapshot(self.chart.save(), frozenset(self.mail.running), tuple(timers))

    def restore(self, snapshot: Snapshot) -> None:
        """Go back to a settled state."""
        self.chart.restore(snapshot.chart)
        self.mail.running, self.mail.timers = set(snapshot.running), sorted(snapshot.timers)
        self.mail.queue.clear()

    def settle(self) -> None:
        """Take transitions until no event is left that is due now."""
        kept, since = None, 0
        self.mail.unheard.clear()
        for done in range(MAX_MICROSTEPS):
            if not self._advance():
                return
            if done >= PATIENCE and done.bit_count() == 1:  # Brent's search for a cycle
                kept, since = self._moment(), done
            elif kept is not None and done - since <= PATIENCE and self._moment() == kept:
                cause = "transitions chase each other for ever"
                raise StepError(f"step {self.steps}: stable is broken: {cause}", {"stable": cause})
        cause = f"the chart has not settled after the limit of {MAX_MICROSTEPS:,} microsteps"
        raise StepError(f"step {self.steps}: {cause}", {})

    def _send(self, name: str | None, data: str | None) -> None:
        self.steps += 1
        if name:
            self.mail.send("", "1", Event(name, "external", data, outside=True))
        elif self.mail.timers:
            self.mail.fire()
        self.settle()

    def _pass(self, seconds: float) -> None:
        """Move the clock on. A timer that is due at the very end is still pending."""
        if not 0 <= seconds < float("inf"):
            raise InputError(f"a step comes after {seconds} seconds; expected 0 or more")
        end = self.mail.clock + round(seconds * SECOND)
        for _ in range(MAX_TIMERS):
            if not self.mail.timers or self.mail.timers[0].due >= end:
                self.mail.clock = end
                return
            self.mail.fire()
            self.settle()
        raise StepError(f"{seconds:g} seconds hold more than {MAX_TIMERS:,} timers", {})

    def _advance(self) -> bool:
        """Take a microstep of the first chart that has one, or else deliver an external event."""
        if self.chart.ended:
            return False
        charts = list(self.chart.family())
        for each in charts:
            if each.advance():
                return True
        while self.mail.queue:
            receiver, event = self.mail.queue.popleft()
            for each in charts:
                if each.actions.session == receiver and not each.ended:
                    each.receive(event)
                    return True
        return False

    def _moment(self) -> Hashable:
        """The state between two microsteps, or None if its queues are too long to compare."""
        charts = [each.actions for each in self.chart.family()]
        queues: list[Collection[Any]] = [self.mail.queue, *(each.internal for each in charts)]
        if sum(map(len, queues)) > PATIENCE:
            return None
        events = tuple(each.data.event for each in charts)
        return self.chart.key(), tuple(map(tuple, queues)), events


def _literal(data: Any) -> str:
    try:
        return json.dumps(data, allow_nan=False, default=lambda value: value.tolist())
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"an event's data must be JSON: {error}") from None
