"""Grey-box files: the user's differential equations, checked and turned into a register program.

A program is interpreted by one cached kernel, so new equations need no compiling.
"""

import ast
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from tropism.core.documents import Document, Location, fault, read_document
from tropism.core.errors import InputError, unknown
from tropism.core.expressions import ARITHMETIC, parse
from tropism.core.files import PathLike
from tropism.learn.identification.arrays import Array, Indices
from tropism.learn.identification.integration import OPERATIONS, Program

MAX_UNKNOWNS = 200
_SIGNS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}


class Unknown(Document):
    """A first guess, and bounds if there are any."""

    guess: float
    min: float | None = None
    max: float | None = None

    @model_validator(mode="after")
    def _within(self) -> Self:
        if not self.span[0] <= self.guess <= self.span[1]:
            raise ValueError("the guess lies outside min and max")
        return self

    @property
    def span(self) -> tuple[float, float]:
        low = -math.inf if self.min is None else self.min
        return low, math.inf if self.max is None else self.max


Guess = Annotated[Unknown, BeforeValidator(lambda v: v if isinstance(v, dict) else {"guess": v})]


class EquationsFile(Document):
    inputs: list[str]
    states: dict[str, Guess] = Field(min_length=1, max_length=MAX_UNKNOWNS)
    parameters: dict[str, Guess] = Field(default={}, max_length=MAX_UNKNOWNS)
    derivatives: dict[str, str]
    outputs: dict[str, str] = Field(min_length=1)


class Guesses(NamedTuple):
    """Of the parameters, followed by the initial state."""

    values: Array
    low: Array
    high: Array


@dataclass(frozen=True)
class Equations:
    """A checked file and its program."""

    file: EquationsFile
    program: Program

    @property
    def guesses(self) -> Guesses:
        unknowns = [*self.file.parameters.values(), *self.file.states.values()]
        return Guesses(*np.array([(each.guess, *each.span) for each in unknowns]).T.copy())


def read_equations(path: PathLike) -> Equations:
    """Read a grey-box file. An error names the line."""
    return translate(read_document(path, EquationsFile), lambda at, why: fault(path, at, why))


def translate(file: EquationsFile, blame: Callable[[Location, str], InputError]) -> Equations:
    """The program of a file. Registers hold parameters, states and inputs, then the rest."""
    registers: dict[Any, int] = {}
    for title in ("parameters", "states", "inputs"):
        for name in getattr(file, title):
            if name in registers:
                raise blame((title, name), f'"{name}" is declared twice')
            registers[name] = len(registers)
    for name in file.derivatives.keys() - file.states.keys():
        raise blame(("derivatives", name), unknown("state", name, file.states))
    for name in file.states.keys() - file.derivatives.keys():
        raise blame(("derivatives",), f'the state "{name}" has no derivative')
    names, constants = list(registers), {}

    def emit(steps: list[list[int]], operation: str, a: int, b: int) -> int:
        key = (id(steps), operation, a, b)
        if key not in registers:
            registers[key] = len(registers)
            steps.append([OPERATIONS.index(operation), a, b, registers[key]])
        return registers[key]

    def visit(steps: list[list[int]], node: ast.expr) -> int:
        match node:
            case ast.Name(id=name):
                return registers[name]
            case ast.Constant(value=int() | float() as value):
                constants[registers.setdefault(float(value), len(registers))] = float(value)
                return registers[float(value)]
            case ast.UnaryOp(op=sign, operand=operand):
                return visit(steps, ast.BinOp(ast.Constant(0), _BINARY[type(sign)], operand))
            case ast.BinOp(left=left, op=sign, right=right):
                return emit(steps, _SIGNS[type(sign)], visit(steps, left), visit(steps, right))
        assert isinstance(node, ast.Call)
        first, *others = [visit(steps, argument) for argument in node.args]
        for other in others or [first]:
            first = emit(steps, ast.unparse(node.func), first, other)
        return first

    def section(title: str, keys: Any) -> tuple[Indices, Indices]:
        steps: list[list[int]] = lists[title]
        results = []
        for key in keys:
            try:
                results.append(
                    visit(steps, parse(getattr(file, title)[key], names, ARITHMETIC).tree)
                )
            except (InputError, OverflowError) as error:
                raise blame((title, key), str(error)) from None
        return np.array(steps, dtype=np.int64).reshape(-1, 4), np.array(results, dtype=np.int64)

    lists: dict[str, list[list[int]]] = {"derivatives": [], "outputs": []}
    parts = (*section("derivatives", file.states), *section("outputs", file.outputs))
    initial = np.zeros(len(registers))
    initial[list(constants)] = list(constants.values())
    return Equations(file, Program(*parts, initial, len(file.parameters)))


_BINARY: dict[type[ast.unaryop], ast.operator] = {ast.USub: ast.Sub(), ast.UAdd: ast.Add()}
