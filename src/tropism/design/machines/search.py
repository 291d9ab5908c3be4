"""Breadth-first search of a network's states, packed in words and kept in an open table."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tropism.core.compiled import kernel
from tropism.core.errors import InputError
from tropism.design.machines.compiled import Compiled
from tropism.design.machines.independence import cyclic_rows
from tropism.design.machines.results import State, Step
from tropism.design.machines.runs import ENDLESS_TICK, FAULTS
from tropism.design.machines.space import MOST_STATES, Budget, Graph, Indices, Space
from tropism.design.machines.stepping import (
    ANY,
    BROKEN,
    CHOICES,
    ENDLESS,
    EVENT,
    FIRED,
    FLAGS,
    IDLE,
    MACHINE,
    SHIFT,
    WORD,
    Integers,
    Tables,
    Work,
    expand,
    unpack,
)

MAX_CHOICES = 2**22
"""Combinations of input values and event that matter in one state."""
MAX_LOCAL = 200
"""States of one machine that `least_size` follows."""
BLOCK = 2**21
"""Steps between two chances for Ctrl-C."""

# Entries of `Store.counts`. From FAULT on: the first state that breaks each built-in rule, or -1.
EXPANDED, FOUND, INDEXED, EDGES, LIMIT, FAULT = range(6)
DONE, PAUSED, FULL, NEEDS_STATES, NEEDS_EDGES, NEEDS_ROWS, TOO_LONG = range(7)

Private = Collection[tuple[int, int]]
"""Machines, each with a state in which its moves concern nothing else."""


class Ample(NamedTuple):
    """Flags of each machine's `private` states, and of the transitions on private cycles."""

    private: Integers
    cyclic: Integers


class Store(NamedTuple):
    """The states so far. `table` holds a state's number plus one, near its hash.

    Each state was first reached from one of `parents` by one of `causes`, a transition or -1.
    """

    states: Integers
    parents: Indices
    causes: Indices
    table: Indices
    counts: Integers
    rows: Integers
    places: NDArray[np.uint64]


@kernel(_nrt=False, forceinline=True)
def _place(states: Integers, row: int, words: int, size: int) -> np.uint64:
    mixed = np.uint64(0)
    for word in range(words):
        mixed = (mixed ^ np.uint64(states[np.uint64(row), word])) * np.uint64(0x9E3779B97F4A7C15)
        mixed = (mixed ^ mixed >> np.uint64(32)) * np.uint64(0xBF58476D1CE4E5B9)
    return mixed >> np.uint64(32) & np.uint64(size - 1)


@kernel(_nrt=False, forceinline=True)
def _probe(store: Store, words: int, row: int, place: np.uint64) -> np.uint64:
    """The place in the table, from this one on, that holds a row's state or is free for it."""
    while store.table[place]:
        other, same = np.uint64(store.table[place] - 1), True
        for word in range(words):
            same &= store.states[other, word] == store.rows[row, word]
        if same:
            break
        place = place + np.uint64(1) & np.uint64(len(store.table) - 1)
    return place


@kernel(_nrt=False)
def _ample(
    tables: Tables, work: Work, store: Store, state: int, ample: Ample, every_cycle: bool
) -> int:
    """Write the rows of the first machine whose moves may stand for all; 0 if there is none.

    The others must not be put off for ever. So one of the moves must lead onward: it is on no
    private cycle, or its end is yet to be expanded. For LTL, which sees `every_cycle`, all must.
    """
    words, rows = tables.words, store.rows
    unpack(tables.fields, tables.slots, store.states, state, work.registers)
    for machine in range(tables.machines):
        if ample.private[tables.outgoing[machine] + work.registers[machine]]:
            steps = expand(tables, work, store.states, state, ANY, machine, rows)
            onward, backward = steps < 0, False
            for row in range(steps):
                place = _probe(store, words, row, _place(rows, row, words, len(store.table)))
                end = store.table[place] - 1
                if not rows[row, words + FLAGS] and end != state:
                    returns = ample.cyclic[rows[row, words + FIRED]] != 0 and 0 <= end < state
                    backward |= returns
                    onward |= not returns
            if onward and not (backward and every_cycle):
                return steps
    return 0


@kernel(_nrt=False)
def _search(
    tables: Tables, work: Work, store: Store, graph: Graph, final: Integers, ample: Ample
) -> int:
    """Expand states until there is a reason to stop, and give it. A later call goes on.

    `final` has a flag for each machine's states. If `ample` is empty, all states are found.
    """
    states, parents, causes, table, counts, rows, places = store
    words, last, one, spent = tables.words, np.uint64(len(table) - 1), np.uint64(1), 0
    reduces = len(ample.private) > 0
    for state in range(counts[INDEXED], counts[FOUND]):
        place = _place(states, state, words, len(table))
        while table[place]:
            place = place + one & last
        table[place] = state + 1
    while counts[EXPANDED] < counts[FOUND]:
        state, found, edges = counts[EXPANDED], counts[FOUND], counts[EDGES]
        counts[INDEXED] = found
        if spent > BLOCK:
            return PAUSED
        steps = _ample(tables, work, store, state, ample, len(graph.first) > 0) if reduces else 0
        if steps == 0:
            cause = ANY if len(graph.first) or reduces else causes[state]
            steps = expand(tables, work, states, state, cause, ANY, rows)
        if steps < 0:
            return NEEDS_ROWS
        if found + steps > len(states) and len(states) < counts[LIMIT]:
            return NEEDS_STATES
        if len(graph.first) and edges + steps >= len(graph.targets):
            return NEEDS_EDGES
        spent += steps + 1
        broken, idle, fetched = 0, True, 0
        for row in range(steps):  # these reads overlap, and leave the table's lines in the cache
            places[row] = _place(rows, row, words, len(table))
            fetched |= table[places[row]]
            broken |= rows[row, words + FLAGS]
            idle &= rows[row, words + FLAGS] == IDLE
        places[len(rows)] = fetched
        if broken & ENDLESS:
            return TOO_LONG
        broken &= BROKEN
        for machine in range(tables.machines if idle else 0):
            broken |= not final[tables.outgoing[machine] + work.registers[machine]]
        for rule in range(4 if broken else 0):
            if broken >> rule & 1 and counts[FAULT + rule] < 0:
                counts[FAULT + rule] = state
        for row in range(steps):
            if rows[row, words + FLAGS] & BROKEN:
                continue
            place = _probe(store, words, row, places[row])
            if not table[place]:
                if found == counts[LIMIT]:
                    return FULL
                for word in range(words):
                    states[found, word] = rows[row, word]
                parents[found], causes[found] = state, rows[row, words + FIRED]
                found += 1
                table[place] = counts[FOUND] = found
            if len(graph.first):
                target, fired = table[place] - 1, rows[row, words + FIRED]
                mover = tables.transitions[fired, MACHINE] if fired >= 0 else -1
                fresh = edges == counts[EDGES] or graph.targets[edges - 1] != target
                if fresh or graph.movers[edges - 1] != mover:
                    graph.targets[edges], graph.movers[edges] = target, mover
                    edges += 1
        if len(graph.first):
            if edges == counts[EDGES]:
                graph.targets[edges], graph.movers[edges] = state, -1
                edges += 1
            graph.first[state + 1] = counts[EDGES] = edges
        counts[EXPANDED] += 1
    return DONE


def _longer(array: NDArray[Any], length: int) -> NDArray[Any]:
    longer = np.zeros((length, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


class _Search:
    def __init__(self, network: Compiled, budget: Budget, edges: bool, private: Private) -> None:
        self.network, self.tables, self.work = network, network.tables, network.work()
        self.budget, words = budget, self.tables.words
        first = np.zeros((1, words), np.int64)
        for slot, field in zip(
            network.slots[: self.tables.slots], self.tables.fields, strict=False
        ):
            first[0, field[WORD]] |= (slot.initial - slot.low) << field[SHIFT]
        self.store = Store(
            first,
            np.zeros(1, np.int32),
            np.full(1, -1, np.int32),
            np.zeros(4, np.int32),
            np.array([0, 1, 0, 0, budget.states, -1, -1, -1, -1], np.int64),
            np.zeros((256, words + CHOICES + 1 + len(network.inputs)), np.int64),
            np.zeros(257, np.uint64),
        )
        self.graph = Graph(np.zeros(2 * edges, np.int64), *np.zeros((2, 0), np.int32))
        resting = [state in each.final for each in network.outlines for state in each.states]
        self.final = np.array([0] * self.tables.machines + resting, np.int64)
        sizes = len(self.final) if private else 0, len(network.accesses)
        self.ample = Ample(*(np.zeros(size, np.int64) for size in sizes))
        self.ample.private[[self.tables.outgoing[at] + state for at, state in private]] = 1
        self.ample.cyclic[list(cyclic_rows(network.accesses, private))] = 1

    def run(self) -> bool:
        """Search, and say whether every state was found."""
        while True:
            flags = self.final, self.ample
            status = _search(self.tables, self.work, self.store, self.graph, *flags)
            if status == TOO_LONG:
                raise InputError(ENDLESS_TICK)
            if status in (DONE, FULL) or self.budget.overdue:
                return status == DONE
            self._make_room(status)

    def _make_room(self, status: int) -> None:
        store, (first, targets, movers) = self.store, self.graph
        if status == NEEDS_ROWS:
            size = 4 * len(store.rows)
            if size > MAX_CHOICES:
                raise InputError(
                    f"one state has more than the limit of {MAX_CHOICES:,} combinations of input "
                    "values to try; narrow the ranges of the inputs"
                )
            places = np.zeros(size + 1, np.uint64)
            self.store = store._replace(rows=_longer(store.rows, size), places=places)
        elif status == NEEDS_EDGES:
            size = 2 * len(targets) + len(store.rows)
            self.graph = Graph(first, _longer(targets, size), _longer(movers, size))
        elif status == NEEDS_STATES:
            size = min(max(2 * len(store.states), 1024), self.budget.states)
            if len(first):
                self.graph = Graph(_longer(first, size + 1), targets, movers)
            self.store = store._replace(
                states=_longer(store.states, size),
                parents=_longer(store.parents, size),
                causes=_longer(store.causes, size),
                table=np.zeros(2 << (size - 1).bit_length(), np.int32),
            )
            store.counts[INDEXED] = 0

    def show(self, state: int) -> State:
        values = self.work.registers
        unpack(self.tables.fields, self.tables.slots, self.store.states, state, values)
        return self.network.show(values)

    def _steps(self, state: int) -> tuple[Integers, Integers]:
        """The packed ends of a state's steps, and the other columns of their rows."""
        count = expand(self.tables, self.work, self.store.states, state, ANY, ANY, self.store.rows)
        rows = self.store.rows[:count]
        return rows[:, : self.tables.words], rows[:, self.tables.words :]

    def step(self, source: int, target: int, mover: int) -> Step | None:
        ends, rows = self._steps(source)
        fits = (ends == self.store.states[target]).all(axis=1) & (rows[:, FLAGS] & BROKEN == 0)
        if mover >= 0:
            fits &= self.tables.transitions[rows[:, FIRED], MACHINE] == mover
        return self._described(rows[fits.argmax()]) if fits.any() else None

    def breaking(self, state: int, flag: int) -> Step:
        rows = self._steps(state)[1]
        return self._described(rows[(rows[:, FLAGS] & flag != 0).argmax()])

    def _described(self, row: Integers) -> Step:
        fired, (event, *levels) = row[FIRED], row[CHOICES:].tolist()
        step: Step = {}
        if fired >= 0:
            event = self.tables.transitions[fired, EVENT]
        if event > 0:
            step["event"] = self.network.events[event - 1]
        if levels:
            inputs = zip(self.network.inputs, levels, strict=True)
            step["inputs"] = {slot.name: slot.show(level) for slot, level in inputs}
        if fired >= 0:
            step["transition"] = self.network.transitions[fired]
        return step


def least_size(network: Compiled, private: Private) -> int:
    """A lower bound on the count of states: all mixes of the private moves from the first one."""
    search, tables, size = _Search(network, Budget(1, None), False, ()), network.tables, 1
    rows, start = search.store.rows, tuple(search.store.states[0].tolist())
    for machine in {machine for machine, _ in private}:
        reached = [start]
        for packed in reached:
            state = np.array([packed], np.int64)
            unpack(tables.fields, tables.slots, state, 0, search.work.registers)
            if (machine, search.work.registers[machine]) in private and len(reached) < MAX_LOCAL:
                count = expand(tables, search.work, state, 0, ANY, machine, rows)
                ends = rows[: max(count, 0)]
                ends = ends[ends[:, tables.words + FLAGS] == 0, : tables.words]
                reached += {*map(tuple, ends.tolist())}.difference(reached)
        size *= len(reached)
        if size > MOST_STATES:
            break
    return size


def explore(network: Compiled, budget: Budget, edges: bool, private: Private = ()) -> Space:
    """Find the states, and if asked the `edges`. Ctrl-C or a full memory keeps what was found.

    A machine in one of its `private` states moves alone, which leaves states out.
    """
    search = _Search(network, budget, edges, private)
    complete, interrupted = budget.spend(search.run)
    counts, graph, size = search.store.counts, search.graph, network.tables.slots
    deadlock, *faults = counts[FAULT:].tolist()
    broken: dict[str, tuple[int, Step | None]] = {}
    if deadlock >= 0:
        broken["no_deadlock"] = deadlock, None
    for (rule, flag), state in zip(FAULTS.items(), faults, strict=True):
        if state >= 0:
            broken[rule] = state, search.breaking(state, flag)
    graph.first[counts[EXPANDED] :] = counts[EDGES]
    return Space(
        states=search.store.states[: counts[FOUND]],
        parents=search.store.parents,
        complete=complete,
        interrupted=interrupted,
        slots=network.slots[:size],
        fields=network.tables.fields[:size],
        graph=graph,
        broken=broken,
        show=search.show,
        step=search.step,
    )
