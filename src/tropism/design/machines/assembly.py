"""Terms as instructions for the interpreter, and variables as fields of packed words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

import tropism.design.machines.stepping as stepping
from tropism.core.errors import InputError
from tropism.design.machines.stepping import Integers
from tropism.design.machines.terms import MAX_TERMS, Term

WORD_BITS = 63
_OPERATIONS = {
    "+": stepping.ADD,
    "sum": stepping.ADD,
    "-": stepping.SUBTRACT,
    "*": stepping.MULTIPLY,
    "//": stepping.DIVIDE,
    "%": stepping.MODULO,
    "==": stepping.EQUAL,
    "!=": stepping.UNEQUAL,
    "<": stepping.LESS,
    "<=": stepping.AT_MOST,
    "min": stepping.LEAST,
    "max": stepping.GREATEST,
    "not": stepping.EQUAL,
    "abs": stepping.ABSOLUTE,
}


@dataclass(frozen=True)
class Slot:
    """A control state, a variable or an input. `labels` name its values, unless it is a number."""

    name: str
    low: int
    high: int
    initial: int
    labels: Sequence[Any] = ()

    def show(self, value: int) -> Any:
        """A value as users write it."""
        return self.labels[value] if self.labels else value

    def term(self, index: int, operation: str = "slot") -> Term:
        """The term that reads this slot from register `index`."""
        return Term(operation, (index,), max(-self.low, self.high))


def lay_out(slots: Sequence[Slot]) -> Integers:
    """For each slot: low, high, and the word, shift and mask of its bits."""
    rows, word, shift = [], 0, 0
    for slot in slots:
        bits = (slot.high - slot.low).bit_length()
        if shift + bits > WORD_BITS:
            word, shift = word + 1, 0
        rows.append((slot.low, slot.high, word, shift, 2**bits - 1))
        shift += bits
    return matrix(rows, 5)


def bit(slot: int) -> int:
    """Stands for a slot in a set that fits one word."""
    return 1 << slot % WORD_BITS


def matrix(rows: Sequence[Sequence[int]], width: int) -> Integers:
    """Rows as a table, which keeps its width if there are none."""
    return np.array(rows, np.int64).reshape(-1, width)


class Assembler:
    """Collects code, and the first values of its registers, which begin with `slots`.

    `read` gathers the `bit` of each slot that the code reads.
    """

    def __init__(self, slots: Sequence[Slot]) -> None:
        self.registers = [slot.initial for slot in slots]
        self.code: list[list[int]] = []
        self.read = 0
        self._constants: dict[int, int] = {}

    def formula(self, term: Any) -> tuple[int, int, int]:
        """Start and end of a term's code, and the register of its value."""
        start = len(self.code)
        result = self._value(term)
        return start, len(self.code), result

    def _register(self, value: int = 0) -> int:
        self.registers.append(value)
        return len(self.registers) - 1

    def _emit(self, operation: int, out: int, left: int = 0, right: int = 0) -> list[int]:
        if len(self.code) > MAX_TERMS:
            raise InputError(f"the formulas unroll past the limit of {MAX_TERMS:,} terms")
        self.code.append([operation, out, left, right])
        return self.code[-1]

    def _value(self, term: Any) -> int:
        if not isinstance(term, Term):
            if term not in self._constants:
                self._constants[term] = self._register(int(term))
            return self._constants[term]
        operation, (first, *others) = term.operation, term.arguments
        if operation in ("slot", "control", "input"):
            if operation == "input":
                self._emit(stepping.ASK, first)
            else:
                self.read |= bit(first)
            return int(first)
        if operation in ("and", "or", "if"):
            return self._branches(operation, first, others)
        result, out = self._value(first), self._register()
        for other in [0] if operation in ("not", "abs") else others:
            self._emit(_OPERATIONS[operation], out, result, self._value(other))
            result = out
        return result

    def _branches(self, operation: str, first: Any, others: list[Any]) -> int:
        out, jumps = self._register(), []
        if operation == "if":
            skip = self._emit(stepping.UNLESS, 0, self._value(first))
            self._emit(stepping.MOVE, out, self._value(others[0]))
            jumps.append(self._emit(stepping.IF, 0, self._value(1)))
            skip[1] = len(self.code)
        else:
            for each in (first, *others[:-1]):
                self._emit(stepping.MOVE, out, self._value(each))
                jumps.append(
                    self._emit(stepping.IF if operation == "or" else stepping.UNLESS, 0, out)
                )
        self._emit(stepping.MOVE, out, self._value(others[-1]))
        for jump in jumps:
            jump[1] = len(self.code)
        return out
