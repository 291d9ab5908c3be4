"""Which moves of an interleaved network touch nothing that other machines or properties use."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from tropism.design.machines.terms import Term

Cell = int | tuple[int, int]
"""A variable's slot, or a machine's slot with one of its states: the truth that it is there."""


class Access(NamedTuple):
    """What one row of the table of transitions touches.

    `drifts` has each variable that it writes: 1 if it only adds to it, -1 if it only takes from
    it, and otherwise 0.
    """

    machine: int
    source: int
    target: int
    reads: frozenset[Cell]
    drifts: dict[int, int]

    @property
    def writes(self) -> set[Cell]:
        """The cells that it may change."""
        ends = {(self.machine, self.source), (self.machine, self.target)}
        return {*self.drifts, *(ends if len(ends) == 2 else ())}


def drift(slot: int, value: Any) -> int:
    """1 if a value is the slot plus a positive constant, -1 if it is less one, and otherwise 0."""
    match value:
        case Term("+" | "-" as sign, (Term("slot", (read,)), int(step))) if read == slot and step:
            return 1 if (step > 0) == (sign == "+") else -1
    return 0


def subterms(terms: Iterable[Any]) -> Iterator[Term]:
    """Each term within these, once."""
    waiting, seen = list(terms), set()
    while waiting:
        if isinstance(term := waiting.pop(), Term) and term not in seen:
            seen.add(term)
            waiting += term.arguments
            yield term


def cells(terms: Iterable[Any]) -> frozenset[Cell]:
    """The cells that terms read. A control state is only ever compared with one of its values."""
    found: set[Cell] = set()
    for term in subterms(terms):
        first = term.arguments[0]
        if term.operation == "slot":
            found.add(first)
        elif isinstance(first, Term) and first.operation == "control":
            found.add((first.arguments[0], term.arguments[1]))
    return frozenset(found)


def private_states(accesses: Sequence[Access], visible: Collection[Cell]) -> set[tuple[int, int]]:
    """The machines and states whose every transition is independent of all other machines.

    None of those transitions writes a `visible` cell either. Inputs and events do not count, since
    a search chooses them afresh for each step.
    """
    users: dict[Cell, set[int]] = defaultdict(set)
    writers: dict[Cell, set[int]] = defaultdict(set)
    for each in accesses:
        for cell in each.reads | each.writes:
            users[cell].add(each.machine)
        for cell in each.writes:
            writers[cell].add(each.machine)

    def is_private(access: Access) -> bool:
        alone = {access.machine}
        unseen = all(users[cell] == alone and cell not in visible for cell in access.writes)
        return unseen and all(writers[cell] <= alone for cell in access.reads)

    shared = {(each.machine, each.source) for each in accesses if not is_private(each)}
    return {(each.machine, each.source) for each in accesses} - shared


def cyclic_rows(accesses: Sequence[Access], private: Collection[tuple[int, int]]) -> set[int]:
    """The private transitions that a machine may repeat for ever, with none but private ones.

    One that leads out of the rest is not among them, nor one that counts a variable in the one
    direction in which the rest change it. One that changes nothing is left out too.
    """
    left = {
        row: each
        for row, each in enumerate(accesses)
        if (each.machine, each.source) in private and each.writes
    }
    while True:
        sources = {(each.machine, each.source) for each in left.values()}
        targets = {(each.machine, each.target) for each in left.values()}
        drifts: dict[int, set[int]] = defaultdict(set)
        for slot, direction in (pair for each in left.values() for pair in each.drifts.items()):
            drifts[slot].add(direction)
        cyclic = {
            row: each
            for row, each in left.items()
            if (each.machine, each.target) in sources
            and (each.machine, each.source) in targets
            and not any(drifts[slot] in ({1}, {-1}) for slot in each.drifts)
        }
        if len(cyclic) == len(left):
            return set(cyclic)
        left = cyclic
