"""A compiled network of machines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tropism.design.machines.assembly import Slot
from tropism.design.machines.checker import decide
from tropism.design.machines.results import MAX_STATES, Outcome, Outline, State, StepError
from tropism.design.machines.rules import Rule, Vocabulary
from tropism.design.machines.runs import Run
from tropism.design.machines.search import explore
from tropism.design.machines.space import Budget
from tropism.design.machines.stepping import Integers, Tables, Work


@dataclass(frozen=True, repr=False, eq=False)
class Network:
    """Machines, ready to run or check.

    `slots` lists the state, then the event, then the inputs; `shown` orders the state for people.
    `transitions` names each row of the table of that name, and `outlines` each machine.
    """

    name: str
    tables: Tables
    registers: Integers
    slots: Sequence[Slot]
    shown: Sequence[int]
    transitions: Sequence[str]
    outlines: Sequence[Outline]
    vocabulary: Vocabulary
    rules: Mapping[str, Rule]

    def start(self, seed: int = 0) -> Run:
        """A run in the first state. `seed` chooses among the moves of an interleaved network."""
        return Run(self, seed)

    def check(
        self,
        properties: Mapping[str, Any] | None = None,
        *,
        max_states: int = MAX_STATES,
        seconds: float | None = None,
    ) -> Outcome:
        """Decide the built-in rules, the network's properties and these further ones.

        A search that `max_states` or `seconds` cuts short leaves undecided what it did not refute.
        """
        rules = {**self.rules, **self.vocabulary.read(properties)}
        edges = any(rule.kind == "ltl" for rule in rules.values())
        outcome = decide(explore(self, Budget(max_states, seconds), edges), rules)
        for rule in ("in_range", "no_conflict"):
            verdict = outcome["results"][rule]
            if verdict["holds"] is False:
                try:
                    self.start().replay(verdict["steps"])
                except StepError as error:
                    verdict["cause"] = error.rules[rule]
        return outcome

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
