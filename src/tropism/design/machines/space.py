"""An explored state space, as the checker sees it."""

import copy
import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tropism.core.compiled import kernel
from tropism.core.errors import InputError
from tropism.design.machines.assembly import Assembler, Slot, matrix
from tropism.design.machines.results import State, Step
from tropism.design.machines.stepping import END, RESULT, START, Integers, evaluate, unpack

Indices = NDArray[np.int32]

MOST_STATES = 2**30
"""States are numbered in 32 bits."""


class Graph(NamedTuple):
    """The edges of state i run from `first[i]`; each has the machine that moves, or -1.

    A state with no successor has an edge to itself. One that was not expanded has none.
    """

    first: Integers
    targets: Indices
    movers: Indices


@dataclass(frozen=True)
class Space:
    """Packed `states` in breadth-first order, each with the one that first led to it.

    `broken` gives, for each built-in rule that fails, the first state and the step at fault.
    `step(a, b, mover)` is a step from state a to state b, by that machine unless it is -1.
    """

    states: Integers
    parents: Indices
    complete: bool
    interrupted: bool
    slots: Sequence[Slot]
    fields: Integers
    graph: Graph
    broken: Mapping[str, tuple[int, Step | None]]
    show: Callable[[int], State]
    step: Callable[[int, int, int], Step | None]

    def path(self, state: int) -> list[int]:
        """A shortest way from the first state."""
        way = [state]
        while way[-1]:
            way.append(int(self.parents[way[-1]]))
        return way[::-1]

    def truths(self, terms: Sequence[Any]) -> Integers:
        """For each state, a bit for each term that is true there."""
        assembler = Assembler(self.slots)
        formulas = matrix([assembler.formula(term) for term in terms], 3)
        code, registers = matrix(assembler.code, 4), np.array([*assembler.registers, 0], np.int64)
        bits = np.zeros(len(self.states), np.int64)
        _label(code, formulas, self.fields, registers, self.states, bits)
        return bits


class Budget:
    """How far a search may go: so many `states`, and so many seconds from now."""

    def __init__(self, states: int, seconds: float | None) -> None:
        if not 1 <= states <= MOST_STATES:
            raise InputError(f"the limit on states is {states:,}; expected 1 to {MOST_STATES:,}")
        self.states = states
        self._end = math.inf if seconds is None else time.monotonic() + seconds

    def within(self, states: int) -> "Budget":
        """The same time, and no more than so many states."""
        smaller = copy.copy(self)
        smaller.states = max(min(self.states, states), 1)
        return smaller

    def spend(self, search: Callable[[], bool]) -> tuple[bool, bool]:
        """Run a search, and say whether it was complete, and whether Ctrl-C ended it."""
        try:
            return search(), False
        except (KeyboardInterrupt, MemoryError) as stop:
            return False, isinstance(stop, KeyboardInterrupt)

    @property
    def overdue(self) -> bool:
        """Whether the time is up."""
        return time.monotonic() > self._end


@kernel(_nrt=False)
def _label(
    code: Integers,
    formulas: Integers,
    fields: Integers,
    values: Integers,
    states: Integers,
    bits: Integers,
) -> None:
    for state in range(len(states)):
        unpack(fields, len(fields), states, state, values)
        for bit in range(len(formulas)):
            # Properties read no inputs, so nothing is ever noted as asked.
            defined = evaluate(code, values, values, formulas[bit, START], formulas[bit, END])
            if defined and values[formulas[bit, RESULT]]:
                bits[state] |= 1 << bit
