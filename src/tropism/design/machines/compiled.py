"""A network as tables: what a run and a search work on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tropism.design.machines.assembly import Slot
from tropism.design.machines.independence import Access
from tropism.design.machines.results import Outline, State
from tropism.design.machines.stepping import Integers, Tables, Work


@dataclass(frozen=True, repr=False, eq=False)
class Compiled:
    """The tables of a network, with the names that make sense of them.

    `slots` lists the state, then the event, then the inputs; `shown` orders the state for people.
    `transitions` names each row of the table of that name, and `outlines` each machine.
    """

    name: str
    tables: Tables
    registers: Integers
    slots: Sequence[Slot]
    shown: Sequence[int]
    transitions: Sequence[str]
    accesses: Sequence[Access]
    outlines: Sequence[Outline]

    @property
    def events(self) -> Sequence[str]:
        """The events that a step may carry, beside `tick`."""
        return self.slots[self.tables.slots].labels[1:]

    @property
    def inputs(self) -> Sequence[Slot]:
        """The levels that are set from outside."""
        return self.slots[self.tables.slots + 1 :]

    def show(self, registers: Integers) -> State:
        """The flat state that registers hold."""
        values = registers[: self.tables.slots].tolist()
        return {self.slots[at].name: self.slots[at].show(values[at]) for at in self.shown}

    def work(self) -> Work:
        """Registers in the first state, with scratch space."""
        size = self.tables.slots + 1
        return Work(
            self.registers.copy(),
            np.zeros(len(self.inputs) + 2, np.int64),
            np.zeros((size, 3), np.int64),
            np.zeros((2, size), np.int64),
            np.zeros(4, np.int64),
        )
