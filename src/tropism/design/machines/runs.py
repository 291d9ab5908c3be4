"""Running a network, step by step or over many events at once."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from tropism.core.errors import InputError, unknown
from tropism.design.machines.compiled import Compiled
from tropism.design.machines.results import State, Step, StepError
from tropism.design.machines.stepping import (
    CONFLICT,
    ENDLESS,
    IDLE,
    MAX_ROUNDS,
    OUT_OF_RANGE,
    UNSTABLE,
    Integers,
    play,
)

BLOCK = 2**16
"""Steps between two chances for Ctrl-C."""

FAULTS = {
    "in_range": OUT_OF_RANGE,
    "no_conflict": CONFLICT,
    "stable": UNSTABLE,
}
ENDLESS_TICK = f"a tick takes more than the limit of {MAX_ROUNDS:,} rounds"


class Run:
    """One execution of a network, as `Network.start` gives it.

    Inputs are levels: each stays until it is set again.

    Parameters
    ----------
    network
        The network that runs.
    seed
        Chooses among the moves of an interleaved network.

    Attributes
    ----------
    steps
        How many steps have been taken.
    """

    def __init__(self, network: Compiled, seed: int) -> None:
        self.network, self.steps = network, 0
        self._work = network.work()
        self._chance = np.random.SeedSequence(seed).generate_state(1, np.uint64).astype(np.uint64)
        self._events: dict[str | None, int] = {None: 0, "": 0, "tick": 0}
        self._events |= {name: at for at, name in enumerate(network.events, 1)}
        first = network.tables.slots + 1
        self._inputs = {slot.name: at for at, slot in enumerate(network.inputs, first)}
        self._single = np.zeros((1, 1), np.int64)

    @property
    def state(self) -> State:
        """Each machine's control state and data, and the blackboard."""
        return self.network.show(self._work.registers)

    def step(self, /, event: str | None = None, **inputs: int) -> None:
        """Take one step. One that breaks a built-in rule raises `StepError`, and is not taken."""
        self._single[0, 0] = self._event(event)
        if inputs:
            self._set(inputs)
        self._play(self._single)

    def run(self, events: Iterable[str | None]) -> None:
        """Take one step for each name; None or "tick" is a step without an event."""
        try:
            script = np.fromiter(map(self._events.__getitem__, events), np.int64).reshape(-1, 1)
        except KeyError as error:
            raise InputError(unknown("event", error.args[0], self.network.events)) from None
        for start in range(0, len(script), BLOCK):
            self._play(script[start : start + BLOCK])

    def wait(self, steps: int) -> None:
        """Take so many steps without an event."""
        quiet = np.zeros((min(steps, BLOCK), 1), np.int64)
        for start in range(0, steps, BLOCK):
            self._play(quiet[: steps - start])

    def replay(self, steps: Iterable[Step]) -> None:
        """Take given steps, such as those of a verdict."""
        transitions = {name: at for at, name in enumerate(self.network.transitions)}
        first = self.network.tables.slots + 1
        levels = self._work.registers[first : first + len(self._inputs)].tolist()
        rows = []
        for step in steps:
            wanted = step.get("transition")
            if wanted is not None and not self.network.tables.interleaved:
                raise InputError("only a step of an interleaved network names a transition")
            if wanted is not None and wanted not in transitions:
                raise InputError(unknown("transition", wanted, transitions))
            for register, value in self._checked(step.get("inputs", {})):
                levels[register - first] = value
            forced = -1 if wanted is None else transitions[wanted]
            rows.append((self._event(step.get("event")), forced, *levels))
        for start in range(0, len(rows), BLOCK):
            self._play(np.array(rows[start : start + BLOCK], np.int64))

    def _event(self, name: str | None) -> int:
        if name not in self._events:
            raise InputError(unknown("event", name, self.network.events))
        return self._events[name]

    def _checked(self, inputs: Mapping[str, Any]) -> list[tuple[int, int]]:
        for name, value in inputs.items():
            if name not in self._inputs:
                raise InputError(unknown("input", name, self._inputs))
            slot = self.network.slots[self._inputs[name]]
            whole = (
                isinstance(value, int | float | np.integer | np.floating | np.bool_)
                and value % 1 == 0
            )
            if not whole or not slot.low <= value <= slot.high:
                span = "true or false" if slot.labels else f"{slot.low} to {slot.high}"
                raise InputError(f'input "{name}" is {value!r}; expected {span}')
        return [(self._inputs[name], int(value)) for name, value in inputs.items()]

    def _set(self, inputs: Mapping[str, Any]) -> None:
        for register, value in self._checked(inputs):
            self._work.registers[register] = value

    def _play(self, script: Integers) -> None:
        taken, flags = play(self.network.tables, self._work, script, self._chance)
        self.steps += taken
        if not flags:
            return
        place = f"step {self.steps + 1}"
        if flags == IDLE:
            raise InputError(
                f'{place}: "{self.network.transitions[script[taken, 1]]}" is not enabled'
            )
        if flags == ENDLESS:
            raise InputError(f"{place}: {ENDLESS_TICK}")
        broken = {rule: self._cause(flag) for rule, flag in FAULTS.items() if flags & flag}
        causes = "; ".join(f"{rule} is broken: {cause}" for rule, cause in broken.items())
        raise StepError(f"{place}: {causes}", broken)

    def _cause(self, flag: int) -> str:
        fired, written, value, contested = self._work.culprits.tolist()
        if flag == UNSTABLE:
            return "transitions without events chase each other for ever"
        if flag == CONFLICT:
            return f"two writes give {self.network.slots[contested].name} different values"
        transition, slot = self.network.transitions[fired], self.network.slots[written]
        if written < 0:
            return f'"{transition}" divides by zero'
        return f'"{transition}" sets {slot.name} to {value}, outside [{slot.low}, {slot.high}]'
