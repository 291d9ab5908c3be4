"""The states of a chart, found by running it. Each is a snapshot and a zone of timers."""

from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from typing import Any, NamedTuple

from tropism.design.machines.results import StepError
from tropism.design.machines.scxml import zones
from tropism.design.machines.scxml.datamodel import UNKNOWN_USE, Event, LimitError, Probe
from tropism.design.machines.scxml.effort import Effort
from tropism.design.machines.scxml.library import Definition
from tropism.design.machines.scxml.session import Session, Snapshot
from tropism.design.machines.scxml.stimuli import Alphabet, Stimuli
from tropism.design.machines.space import Budget
from tropism.design.machines.terms import MAX_VALUE

TIME = 0
"""The mover of a step that ends the oldest timer. Time passes, so a fair run takes such steps."""
PILE_UP_MEND = "cancel it on exit, or name the outside events with --events"


class Move(NamedTuple):
    """A step: an outside event with its JSON `data`, or a timer's event."""

    event: str
    data: str | None
    timing: zones.Timing


class Found(NamedTuple):
    """A state, with the `values` of the variables that properties read."""

    snapshot: Snapshot
    zone: zones.Zone
    values: dict[str, Any]


class Breach(NamedTuple):
    """The first state that breaks a built-in rule, with the step that does so, if any."""

    state: int
    move: Move | None
    cause: str


class _Stop(Exception):
    """The search has used up its states, its time or its effort."""


def is_whole(value: Any) -> bool:
    """Whether a property can read a value."""
    return isinstance(value, int) and abs(value) < MAX_VALUE


class Exploration:
    """A breadth-first search. `edges[i]` has a move for each target and mover of state i."""

    def __init__(
        self,
        definition: Definition,
        alphabet: Alphabet,
        read: Collection[str],
        budget: Budget,
        effort: Effort,
    ) -> None:
        self._alphabet, self._read, self._budget, self._effort = alphabet, read, budget, effort
        self.session = Session(definition, checking=True)
        self.doubts = self.session.mail.doubts
        self.broken: dict[str, Breach] = {}
        self.edges: list[dict[tuple[int, int], Move | None]] = []
        self.parents = [0]
        self._steps_in_doubt = 0
        self._started = self._settles(0, None)
        self.start = self._timing(None, ())
        zone = zones.after(zones.UNTIMED, self.start)
        self._numbers = {self._key(zone): 0}
        self.found = [Found(self.session.snapshot(), zone, self._values())]

    def run(self) -> bool:
        """Search, and say whether every state that the steps tried lead to was found."""
        try:
            for state, _ in enumerate(self.found):
                self._expand(state)
            self.session.chart.audit()
        except _Stop:
            return False
        except LimitError as error:
            self.doubts[str(error)] = None
            return False
        return True

    def _expand(self, state: int) -> None:
        session, (snapshot, zone, _) = self.session, self.found[state]
        edges: dict[tuple[int, int], Move | None] = {}
        self.edges.append(edges)
        if snapshot.chart.ended or not self._started:
            edges[state, -1] = None
            return
        session.restore(snapshot)
        listening = [each.definition for each in session.chart.listeners()]
        descriptors = [name for each in listening for name in each.descriptors]
        named, fired = set(self._alphabet.named(descriptors)), session.mail.fired

        def attempt(name: str, data: str | None) -> Collection[Probe]:
            self.doubts |= stimuli.doubts
            session.restore(snapshot)
            session.mail.probes = set()
            session.mail.send("", "1", Event(name, "external", data, outside=True))
            self._follow(state, zone, name, data, None, idles=name in named)
            return session.mail.probes

        stimuli = Stimuli(self._alphabet, attempt)
        stimuli.try_all(descriptors, unnamed=any(each.hears_any for each in listening))
        self.doubts |= stimuli.doubts
        for index, timer in enumerate(snapshot.timers):
            if narrowed := zones.firing(zone, index):
                session.restore(snapshot)
                session.mail.timers.remove(timer)
                session.mail.send(timer.sender, timer.receiver, timer.event)
                self._follow(state, narrowed, timer.event.name, None, index, idles=True)
        if session.mail.fired == fired and not snapshot.timers and not stimuli.doubts:
            self.broken.setdefault("no_deadlock", Breach(state, None, ""))
        if not edges and not self.doubts:
            edges[state, -1] = None

    def _follow(
        self,
        state: int,
        zone: zones.Zone,
        name: str,
        data: str | None,
        fires: int | None,
        *,
        idles: bool,
    ) -> None:
        """Answer the event that is queued, and add the edge.

        An event that changes nothing makes an edge only if it `idles`, so that a name which the
        chart does not know cannot hold it up for ever.
        """
        self._steps_in_doubt += bool(self.doubts)
        if self._budget.overdue or self._steps_in_doubt > self._effort.steps_in_doubt:
            raise _Stop
        mail, pending = self.session.mail, self.found[state].snapshot.timers
        fired = mail.fired
        if not self._settles(state, Move(name, data, zones.Timing(fires, (), ()))):
            return
        timing = self._timing(fires, [each.number for each in pending])
        target = self._number(state, zones.after(zone, timing))
        if target is not None and (idles or target != state or mail.fired > fired):
            mover = TIME if pending and 0 not in timing.kept else -1
            self.edges[state].setdefault((target, mover), Move(name, data, timing))

    def _settles(self, state: int, move: Move | None) -> bool:
        """Let the chart come to rest, note the rules that it breaks, and say whether it rests."""
        try:
            self.session.settle()
        except StepError as error:
            for rule, cause in error.rules.items():
                self.broken.setdefault(rule, Breach(state, move, cause))
            if not error.rules:
                raise LimitError(str(error).partition(": ")[2]) from None
            return False
        for cause in self.session.mail.unheard[:1]:
            self.broken.setdefault("in_range", Breach(state, move, cause))
        return True

    def _timing(self, fires: int | None, before: Sequence[int]) -> zones.Timing:
        timers = sorted(self.session.mail.timers, key=lambda timer: timer.number)
        kept = tuple(before.index(each.number) for each in timers if each.number in before)
        return zones.Timing(fires, kept, tuple(each.delay for each in timers[len(kept) :]))

    def _key(self, zone: zones.Zone) -> Hashable:
        timers = sorted(self.session.mail.timers, key=lambda timer: timer.number)
        letters = tuple((each.sender, each.receiver, each.event) for each in timers)
        return self.session.chart.key(), letters, zone

    def _values(self) -> dict[str, Any]:
        variables = self.session.chart.actions.data.variables() if self._read else {}
        return {name: variables[name] for name in self._read if name in variables}

    def _number(self, parent: int, zone: zones.Zone) -> int | None:
        """The number of the present state, or None for one that the search leaves out."""
        key = self._key(zone)
        if key in self._numbers:
            return self._numbers[key]
        copies = Counter(each.event.name for each in self.session.mail.timers)
        for name, count in copies.items():
            if count > max(self._effort.copies, len(self.start.delays)):
                reason = f'the timer "{name}" is pending {count} times over; {PILE_UP_MEND}'
                self.doubts[reason] = None
                return None
        values = self._values()
        probes = self.session.mail.probes
        guessing = any(each.operator == UNKNOWN_USE and each.path[0] == "data" for each in probes)
        if (self.doubts or guessing) and not all(map(is_whole, values.values())):
            return None  # a guess of the wrong type, which no property could read
        if len(self.found) == self._budget.states:
            raise _Stop
        self._numbers[key] = len(self.found)
        self.found.append(Found(self.session.snapshot(), zone, values))
        self.parents.append(parent)
        return len(self.found) - 1
