"""The states of a chart, found by running it, in the form that the checker takes."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tropism.core.errors import InputError
from tropism.design.machines.assembly import Slot, matrix
from tropism.design.machines.checker import decide
from tropism.design.machines.results import Outcome, State, Step, StepError
from tropism.design.machines.rules import Vocabulary
from tropism.design.machines.scxml.document import Node
from tropism.design.machines.scxml.session import Session
from tropism.design.machines.space import Budget, Graph, Space
from tropism.design.machines.terms import MAX_VALUE


def check_chart(
    nodes: Sequence[Node],
    events: Sequence[str],
    properties: Mapping[str, Any] | None,
    max_states: int,
    seconds: float | None,
) -> Outcome:
    """Verdicts on a chart. A step is one event from outside, with all that it sets off."""
    budget = Budget(max_states, seconds)
    for tag in nodes[0].tag.walk():
        if tag.name == "send" and tag.attributes.keys() & {"delay", "delayexpr"}:
            raise InputError(f"{tag.place}: a chart with a delayed <send> can be run, not checked")
    search = _Search(nodes)
    space, vocabulary = search.space(*budget.spend(lambda: search.run(events, budget)))
    return decide(space, vocabulary.read(properties))


class _Search:
    def __init__(self, nodes: Sequence[Node]) -> None:
        self.nodes, self.session = nodes, Session(nodes, quiet=True)
        self.broken: dict[str, tuple[int, Step | None]] = {}
        self.edges: list[dict[int, str | None]] = []
        before = self.session.snapshot()
        self.started = self._take(0, None)
        self.found = [self.session.snapshot() if self.started else before]
        self.parents = [0]

    def _take(self, state: int, name: str | None) -> bool:
        """Take a step, and say whether it keeps the built-in rules."""
        try:
            self.session.step(name)
            rules = ["in_range"] if self.session.unheard else []
        except StepError as error:
            if not error.rules:
                raise InputError(str(error).partition(": ")[2]) from None
            rules = list(error.rules)
        for rule in rules:
            self.broken.setdefault(rule, (state, None if name is None else {"event": name}))
        return not rules

    def run(self, events: Sequence[str], budget: Budget) -> bool:
        session, numbers = self.session, {self.found[0].key(): 0}
        for state, snapshot in enumerate(self.found):
            if budget.overdue:
                return False
            session.restore(snapshot)
            fired, resting = session.fired, session.ended or not self.started
            edges: dict[int, str | None] = {}
            self.edges.append(edges)
            for name in () if resting else events:
                session.restore(snapshot)
                if self._take(state, name):
                    after = session.snapshot()
                    target = numbers.setdefault(after.key(), len(self.found))
                    if target == budget.states:
                        return False
                    if target == len(self.found):
                        self.parents.append(state)
                        self.found.append(after)
                    edges.setdefault(target, name)
            if not resting and session.fired == fired:
                self.broken.setdefault("no_deadlock", (state, None))
            if not edges:
                edges[state] = None
        return True

    def _show(self, state: int) -> State:
        self.session.restore(self.found[state])
        return self.session.state

    def _step(self, source: int, target: int, _mover: int) -> Step | None:
        name = self.edges[source].get(target)
        return None if name is None else {"event": name}

    def space(self, complete: bool, interrupted: bool) -> tuple[Space, Vocabulary]:
        """Properties read a state's id as a truth, and the data that are always whole numbers."""
        columns: dict[str, list[Any]] = {
            node.id: [node in each.configuration for each in self.found] for node in self.nodes[1:]
        }
        names: dict[str, Any] = {}
        for name in self.found[0].variables:
            values = [each.variables[name] for each in self.found]
            if all(isinstance(value, int) and abs(value) < MAX_VALUE for value in values):
                columns[name] = values
            else:
                names[name] = InputError(f'"{name}" is not always a whole number or a truth')
        slots = [Slot(name, min(each), max(each), 0) for name, each in columns.items()]
        terms = {slot.name: slot.term(at) for at, slot in enumerate(slots)}
        names |= {re.sub(r"\W", "_", name): term for name, term in terms.items()} | terms
        counts = [0, *map(len, self.edges), *[0] * (len(self.found) - len(self.edges))]
        targets = np.array([target for edges in self.edges for target in edges], np.int32)
        space = Space(
            states=np.ascontiguousarray(np.array(list(columns.values()), np.int64).T),
            parents=np.array(self.parents, np.int32),
            complete=complete,
            interrupted=interrupted,
            slots=slots,
            fields=matrix([(0, 0, word, 0, -1) for word in range(len(slots))], 5),
            graph=Graph(np.cumsum(counts), targets, np.full_like(targets, -1)),
            broken=self.broken,
            show=self._show,
            step=self._step,
        )
        return space, Vocabulary(names)
