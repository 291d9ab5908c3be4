"""From a description, and the objects of a model, to the tables of a network."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tropism.core.errors import InputError, unknown
from tropism.design.machines.assembly import Assembler, Slot, bit, lay_out, matrix
from tropism.design.machines.formats import Description, Machine, Transition, Variable
from tropism.design.machines.independence import Access, cells, drift
from tropism.design.machines.network import Network
from tropism.design.machines.results import Arrow, Outline
from tropism.design.machines.rules import Blame, Vocabulary, blaming
from tropism.design.machines.stepping import NO_EVENT, TICK, WORD, Tables
from tropism.design.machines.terms import Lowering, Scope, Subject, Term, combine, number, truth


@dataclass(frozen=True)
class Member:
    """One machine of a network: who it is, how it behaves, and where that is written."""

    subject: Subject
    machine: Machine
    location: tuple[str, str]
    own: dict[str, Any] = field(default_factory=dict)


def compile_network(
    description: Description,
    blame: Blame,
    members: Sequence[Member] = (),
    extents: Mapping[str, Sequence[Subject]] | None = None,
) -> Network:
    """The network of a description's own machines and the `members` that a model adds."""
    own = [Member(Subject(n), each, ("machines", n)) for n, each in description.machines.items()]
    return _Compiler(description, blame, [*own, *members], extents or {}).network()


class _Compiler:
    def __init__(
        self,
        description: Description,
        blame: Blame,
        members: Sequence[Member],
        extents: Mapping[str, Sequence[Subject]],
    ) -> None:
        self.description, self.blame = description, blame
        self.members, self.extents = members, extents
        self.lowering = Lowering()
        self.events = [name for name in dict.fromkeys(description.events) if name != "tick"]
        self.names: dict[str, Any] = {name: list(each) for name, each in extents.items()}
        self.names |= {each.name: each for extent in extents.values() for each in extent}
        self.names |= {member.subject.name: member.subject for member in members}
        self.slots: list[Slot] = []
        self.shown: list[int] = []

    def network(self) -> Network:
        for index, member in enumerate(self.members):
            self._declare_states(index, member)
        for index, member in enumerate(self.members):
            self.shown.append(index)
            self._declare_data(member)
        size = len(self.slots)
        self._declare_shared("blackboard")
        self.shown += range(size, len(self.slots))
        size = len(self.slots)
        self.slots.append(Slot("event", 0, 0, 0))
        self._declare_shared("inputs")
        return self._assemble(size)

    def _scope(self, member: Member) -> Scope:
        return ChainMap(member.own, self.names)

    def _declare_states(self, index: int, member: Member) -> None:
        machine, subject = member.machine, member.subject
        if len(set(machine.states)) < len(machine.states):
            raise self.blame((*member.location, "states"), "names a state twice")
        initial = self._state(member, machine.initial or machine.states[0], "initial")
        for name in machine.final:
            self._state(member, name, "final")
        self.slots.append(Slot(subject.name, 0, len(machine.states) - 1, initial, machine.states))
        control = self.slots[-1].term(index, "control")
        subject.members |= {s: combine("==", control, at) for at, s in enumerate(machine.states)}
        member.own["self"] = subject

    def _state(self, member: Member, name: str, *key: str | int) -> int:
        if name not in member.machine.states:
            raise self.blame(
                (*member.location, *key), unknown("state", name, member.machine.states)
            )
        return member.machine.states.index(name)

    def _declare_data(self, member: Member) -> None:
        for name, variable in member.machine.data.items():
            with blaming(self.blame, *member.location, "data", name, subject=member.subject):
                if name in member.machine.states:
                    raise InputError("is also the name of a state; rename one")
                slot = self._slot(f"{member.subject.name}.{name}", variable, self._scope(member))
            member.subject.members[name] = member.own[name] = slot.term(len(self.slots))
            self.shown.append(len(self.slots))
            self.slots.append(slot)

    def _declare_shared(self, key: str) -> None:
        taken = {self.slots[index].name for index in self.shown}
        for name, variable in getattr(self.description, key).items():
            with blaming(self.blame, key, name):
                if name in taken:
                    raise InputError("is also the name of a machine or variable; rename one")
                slot = self._slot(name, variable, self.names)
            self.names[name] = slot.term(len(self.slots), "input" if key == "inputs" else "slot")
            self.slots.append(slot)

    def _slot(self, name: str, variable: Variable, scope: Scope) -> Slot:
        def fixed(text: str) -> int:
            value = number(self.lowering.formula(text, scope))
            if isinstance(value, Term):
                raise InputError(f'"{text}" depends on the state; expected a fixed value')
            return int(value)

        low, high = map(fixed, variable.range) if variable.range else (0, 1)
        initial = low if variable.initial is None else fixed(variable.initial)
        if low > high:
            raise InputError(f"the range [{low}, {high}] is empty; write the low end first")
        if not low <= initial <= high:
            raise InputError(f"starts at {initial}, outside its range [{low}, {high}]")
        return Slot(name, low, high, initial, () if variable.range else (False, True))

    def _event(self, name: str | None, member: Member) -> int:
        if name and name not in self.events and name.startswith("self."):
            name = self.lowering.formula(name, self._scope(member))
            if not isinstance(name, str | None):
                raise InputError("an event taken from the model must be a text attribute")
            if name and name not in ("tick", *self.events):
                self.events.append(name)
        if not name or name == "tick":
            return TICK if name else NO_EVENT
        if name not in self.events:
            raise InputError(unknown("event", name, ["tick", *self.events]))
        return self.events.index(name) + 1

    def _transition(
        self, index: int, position: int, assembler: Assembler, writes: list[tuple[int, ...]]
    ) -> tuple[tuple[int, ...], Access]:
        """The row of a transition, and what it touches, whatever its source."""
        member, changes, assembler.read = self.members[index], bit(index), 0
        given, scope, first = member.machine.transitions[position], self._scope(member), len(writes)
        at = (*member.location, "transitions", position)
        target = self._state(member, given.to, "transitions", position, "to")
        with blaming(self.blame, *at, "event", subject=member.subject):
            event = self._event(given.event, member)
        with blaming(self.blame, *at, "when", subject=member.subject):
            when = self.lowering.formula(given.when, scope)
            if not member.subject.classes:
                number(when)
            guard = assembler.formula(when if isinstance(when, Term) else truth(when))
        terms, drifts = [when], {}
        possible = isinstance(when, Term) or when or not member.subject.classes
        for place, text in given.do.items() if possible else ():
            with blaming(self.blame, *at, "do", place, subject=member.subject):
                for slot, value in self.lowering.writes(place, text, scope):
                    writes.append((*assembler.formula(value), slot))
                    terms.append(value)
                    drifts[slot] = drift(slot, value)
                    changes |= bit(slot)
        row = *guard, index, target, event, first, len(writes), assembler.read | changes, changes
        return row, Access(index, target, target, cells(terms), drifts)

    def _assemble(self, size: int) -> Network:
        assembler = Assembler(self.slots)
        bases, labels = [], []
        accesses: list[Access] = []
        firsts: list[int] = []
        rows: list[tuple[int, ...]] = []
        writes: list[tuple[int, ...]] = []
        for index, member in enumerate(self.members):
            leaving: list[list[tuple[Any, ...]]] = [[] for _ in member.machine.states]
            for position, given in enumerate(member.machine.transitions):
                row, access = self._transition(index, position, assembler, writes)
                named = f" {given.name}" if given.name else ""
                for source in dict.fromkeys(given.sources):
                    at = self._state(member, source, "transitions", position, "from")
                    label = f"{member.subject.name} #{position + 1}{named}: {source} -> {given.to}"
                    leaving[at].append((row, label, access._replace(source=at)))
            bases.append(len(self.members) + len(firsts))
            for moves in leaving:
                firsts.append(len(rows))
                rows += [row for row, _, _ in moves]
                labels += [label for _, label, _ in moves]
                accesses += [access for _, _, access in moves]
        self.slots[size] = Slot("event", 0, len(self.events), 0, [None, *self.events])
        fields = lay_out(self.slots)
        tables = Tables(
            matrix(assembler.code, 4),
            fields,
            np.array([*bases, *firsts, len(rows)], np.int64),
            matrix(rows, 10),
            matrix(writes, 4),
            len(self.members),
            size,
            int(fields[:size, WORD].max(initial=0)) + 1,
            self.description.schedule == "interleaved",
        )
        unreadable = InputError("a property reads the state only, and inputs are no part of it")
        names = self.names | dict.fromkeys(self.description.inputs, unreadable)
        vocabulary = Vocabulary(names, self.extents)
        return Network(
            name=self.description.name,
            tables=tables,
            registers=np.array(assembler.registers, np.int64),
            slots=self.slots,
            shown=self.shown,
            transitions=labels,
            accesses=accesses,
            outlines=[_outline(member) for member in self.members],
            vocabulary=vocabulary,
            rules=vocabulary.rules(self.description.properties, self.blame),
        )


def _outline(member: Member) -> Outline:
    machine = member.machine
    arrows = [
        Arrow(source, each.to, _caption(each))
        for each in machine.transitions
        for source in each.sources
    ]
    initial = machine.initial or machine.states[0]
    return Outline(member.location[1], machine.states, [initial], machine.final, arrows)


def _caption(given: Transition) -> str:
    """`event [guard] / writes`, as on a statechart."""
    writes = "; ".join(f"{place} := {text}" for place, text in given.do.items())
    parts = (given.event, given.when != "true" and f"[{given.when}]", writes and f"/ {writes}")
    return " ".join(part for part in parts if part)
