"""Users' formulas: parsed by `ast`, checked against a whitelist, and never run as Python."""

import ast
import operator
import warnings
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any

import numpy as np

from tropism.core.errors import InputError, unknown

MAX_LENGTH = 10_000
MAX_DEPTH = 100

Values = Mapping[str, Any]

_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.float_power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Not: np.logical_not,
    ast.And: np.logical_and,
    ast.Or: np.logical_or,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{n: getattr(np, n) for n in ("sqrt", "exp", "log", "sin", "cos", "tanh", "abs", "sign")},
    "min": lambda *values: reduce(np.minimum, values),
    "max": lambda *values: reduce(np.maximum, values),
}
TRUTHS = {"true": True, "false": False}


@dataclass(frozen=True)
class Grammar:
    """What a formula may hold: `ast` node types, types of literal, and functions by name.

    Each function has its least and greatest number of arguments.
    """

    nodes: frozenset[type[ast.AST]]
    literals: tuple[type, ...]
    functions: Mapping[str, tuple[int, int]]


ARITHMETIC = Grammar(
    frozenset(
        {ast.BinOp, ast.UnaryOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.Pow, ast.USub, ast.UAdd}
    ),
    (int, float),
    {name: (2, MAX_LENGTH) if name in ("min", "max") else (1, 1) for name in _FUNCTIONS},
)
CONDITIONS = Grammar(
    ARITHMETIC.nodes | {ast.Compare, ast.BoolOp, ast.IfExp, *_OPERATORS},
    (int, float, bool, str),
    ARITHMETIC.functions,
)


@dataclass(frozen=True)
class Expression:
    """A checked formula. `names` are the variables that it reads."""

    text: str
    tree: ast.expr = field(compare=False, repr=False)
    names: frozenset[str]

    def evaluate(self, values: Values) -> Any:
        """The value of a formula within `CONDITIONS`, on numbers or arrays; 1 / 0 is infinite.

        >>> float(parse("max(a, 2) / 4").evaluate({"a": 1}))
        0.5
        """
        try:
            with np.errstate(all="ignore"):
                return self._function(values)
        except (TypeError, OverflowError) as error:
            raise InputError(f'"{self.text}" mixes text and numbers, or overflows') from error

    @cached_property
    def _function(self) -> Callable[[Values], Any]:
        return _closure(self.tree)

    def __reduce__(self) -> tuple[Any, ...]:
        return Expression, (self.text, self.tree, self.names)


def parse(
    text: str, names: Collection[str] | None = None, grammar: Grammar = CONDITIONS
) -> Expression:
    """Check `text` against `grammar`, and its variables against `names` unless that is None."""
    if len(text) > MAX_LENGTH:
        raise InputError(f"a formula is longer than the limit of {MAX_LENGTH:,} characters")
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text.replace("\n", " ").strip(), mode="eval").body
        read = frozenset(_variables(tree, grammar, 0))
    except SyntaxError as error:
        raise InputError(f'"{text}" is not a formula: {error.msg}') from None
    except (RecursionError, MemoryError):
        raise InputError(f"a formula nests deeper than the limit of {MAX_DEPTH}") from None
    except ValueError as error:
        raise InputError(f'in "{text}": {error}') from None
    for name in sorted(read):
        if names is not None and name not in names:
            raise InputError(f'in "{text}": {unknown("name", name, names)}')
    return Expression(text, tree, read)


def _variables(node: ast.AST, grammar: Grammar, depth: int) -> set[str]:
    if depth > MAX_DEPTH:
        raise RecursionError
    children = list(ast.iter_child_nodes(node))
    match node:
        case ast.Name(id=name):
            return set() if name in TRUTHS and bool in grammar.literals else {name}
        case ast.Load():
            return set()
        case ast.Constant(value=value) if type(value) in grammar.literals:
            return set()
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
            if name not in grammar.functions:
                raise ValueError(unknown("function", name, grammar.functions))
            least, most = grammar.functions[name]
            if not least <= len(arguments) <= most:
                raise ValueError(f"{name} does not take {len(arguments)} argument(s)")
            children = list(arguments)
        case ast.BitXor() if ast.Pow in grammar.nodes:
            raise ValueError("write a power as **, not ^")
        case _ if type(node) not in grammar.nodes:
            raise ValueError(f"{ast.unparse(node) or type(node).__name__} is not allowed")
    return set().union(*(_variables(child, grammar, depth + 1) for child in children))


def _closure(node: ast.expr) -> Callable[[Values], Any]:
    def call(function: Callable[..., Any], *operands: ast.expr) -> Callable[[Values], Any]:
        parts = [_closure(operand) for operand in operands]
        return lambda values: function(*[part(values) for part in parts])

    match node:
        case ast.Constant(value=value):
            number = float(value) if type(value) is int else value  # integers could wrap round
            return lambda _: number
        case ast.Name(id=name):
            return (lambda _: TRUTHS[name]) if name in TRUTHS else operator.itemgetter(name)
        case ast.BinOp(left=left, op=binary, right=right):
            return call(_OPERATORS[type(binary)], left, right)
        case ast.UnaryOp(op=unary, operand=operand):
            return call(_OPERATORS[type(unary)], operand)
        case ast.BoolOp(op=joiner, values=operands):
            return call(lambda *truths: reduce(_OPERATORS[type(joiner)], truths), *operands)
        case ast.Compare(left=left, ops=signs, comparators=others):
            tests = [_OPERATORS[type(sign)] for sign in signs]

            def chain(*terms: Any) -> Any:
                return reduce(np.logical_and, map(operator.call, tests, terms, terms[1:]))

            return call(chain, left, *others)
        case ast.IfExp(test=test, body=body, orelse=otherwise):
            return call(np.where, test, body, otherwise)
        case ast.Call(func=ast.Name(id=name), args=arguments):
            return call(_FUNCTIONS[name], *arguments)
    raise InputError(f"{ast.unparse(node)} has no numeric value")
