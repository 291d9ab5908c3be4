"""Formulas as terms over the slots of a state. What a model fixes is worked out on loading."""

import ast
import operator
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from tropism.core.errors import InputError, unknown
from tropism.core.expressions import MAX_LENGTH, TRUTHS, Grammar, parse

MAX_VALUE = 2**61
"""No value may come near the end of a machine word, so arithmetic is exact."""
MAX_TERMS = 2_000_000
"""In all the formulas of a network, with `all`, `any` and `sum` unrolled."""

_ARITHMETIC = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.FloorDiv: "//", ast.Mod: "%"}
_COMPARISONS = {
    ast.Eq: "==",
    ast.Is: "==",
    ast.NotEq: "!=",
    ast.IsNot: "!=",
    ast.In: "in",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.NotIn: "not in",
}
_FIXED: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "%": operator.mod,
    "//": operator.floordiv,
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    "not": operator.not_,
    "abs": abs,
    "min": lambda *values: min(values),
    "max": lambda *values: max(values),
    "sum": lambda *values: sum(values),
}
TEMPORAL = {"G": (1, 1), "F": (1, 1), "X": (1, 1), "U": (2, 2)}

GRAMMAR = Grammar(
    frozenset(
        {ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Attribute, ast.List}
        | {ast.USub, ast.UAdd, ast.Not, ast.And, ast.Or, ast.GeneratorExp, ast.comprehension}
        | {ast.Tuple, *_ARITHMETIC, *_COMPARISONS}
    ),
    (int, bool, str, type(None)),
    dict.fromkeys(("abs", "all", "any", "sum", "len"), (1, 1))
    | dict.fromkeys(("min", "max"), (1, MAX_LENGTH)),
)
"""What guards and writes may hold."""
_WITH_TIME = Grammar(GRAMMAR.nodes, GRAMMAR.literals, {**GRAMMAR.functions, **TEMPORAL})


@dataclass(frozen=True, eq=False)
class Term:
    """A value that depends on the state, and is at most `bound` in size.

    Each argument is a term or an integer. That of a "slot" or an "input" is its number.
    """

    operation: str
    arguments: tuple[Any, ...]
    bound: int = 1
    temporal: bool = False


@dataclass(eq=False)
class Subject:
    """A machine or an object of a model: what stands before a dot."""

    name: str
    classes: frozenset[str] = frozenset()
    members: dict[str, Any] = field(default_factory=dict, repr=False)


Scope = Mapping[str, Any]
"""Names and their values. An `InputError` as a value is raised if the name is used."""


@lru_cache(maxsize=4096)
def _tree(text: str, temporal: bool) -> ast.expr:
    return parse(text, None, _WITH_TIME if temporal else GRAMMAR).tree


def combine(operation: str, *arguments: Any) -> Any:
    """An operation on terms and fixed values; itself a fixed value where it can be."""
    terms = [each for each in arguments if isinstance(each, Term)]
    if not terms and operation in _FIXED:
        try:
            if operation in ("==", "!=", "not") or all(
                isinstance(each, int | float) for each in arguments
            ):
                return _bounded(_FIXED[operation](*arguments))
        except ZeroDivisionError:
            pass  # a fault of the step that meets it, if any does
    arguments = tuple(number(each) for each in arguments)
    sizes = [each.bound if isinstance(each, Term) else abs(each) for each in arguments]
    if operation in ("+", "-", "sum"):
        bound = sum(sizes)
    elif operation == "*":
        bound = sizes[0] * sizes[1]
    else:
        bound = 1 if operation in ("==", "!=", "<", "<=", "not") else max(sizes)
    temporal = operation in TEMPORAL or any(each.temporal for each in terms)
    if temporal and operation not in (*TEMPORAL, "and", "or", "not", "if", "==", "!="):
        raise InputError("G, F, X and U give truths, which cannot be used as numbers")
    return Term(operation, arguments, _bounded(bound), temporal)


def _bounded(value: Any) -> Any:
    if abs(value) > MAX_VALUE:
        raise InputError("a value could pass the limit of 2**61")
    return value


def number(value: Any) -> Any:
    """A term or an integer, as it is; anything else cannot be part of a state."""
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, Term | int):
        return value if isinstance(value, Term) else _bounded(value)
    if isinstance(value, Subject):
        raise InputError(f'"{value.name}" is no number; name a state or datum, as {value.name}.x')
    shown = "a list" if isinstance(value, list) else repr(value)
    raise InputError(f"expected a whole number or a truth, not {shown}")


def join(operation: str, values: Iterator[Any]) -> Any:
    """`and` or `or` with Python's meaning. Values after a fixed, deciding one are not drawn."""
    kept: list[Any] = []
    last: Any = operation == "and"
    for last in values:
        if isinstance(last, Term):
            kept.append(last)
        elif bool(last) != (operation == "and"):
            break
    if not isinstance(last, Term):
        kept.append(last if not kept or isinstance(last, int) else bool(last))
    return kept[0] if len(kept) == 1 else combine(operation, *kept)


def truth(value: Any) -> Any:
    """A value as true or false."""
    if not isinstance(value, Term):
        return bool(value)
    return value if value.temporal else combine("!=", value, 0)


class Lowering:
    """Turns the formulas of one network into terms, and counts them."""

    def __init__(self) -> None:
        self._terms = 0

    def formula(self, text: str, scope: Scope, *, temporal: bool = False) -> Any:
        """A term, or the fixed value of a formula that reads no state."""
        return self._lower(_tree(text, temporal), scope)

    def writes(self, target: str, text: str, scope: Scope) -> Iterator[tuple[int, Any]]:
        """Slots and their new values. A target may be `i.count for i in self.outputs`."""
        tree, scopes = _tree(f"({target})", False), [scope]
        if isinstance(tree, ast.GeneratorExp):
            cases = list(self._cases(tree.generators, scope))
            if any(isinstance(condition, Term) for _, condition in cases):
                raise InputError("the `if` of a target must not depend on the state")
            tree, scopes = tree.elt, [inner for inner, _ in cases]
        for inner in scopes:
            place = self._lower(tree, inner)
            if not isinstance(place, Term) or place.operation != "slot":
                raise InputError(f'"{target}" cannot be written; only data and the blackboard can')
            yield place.arguments[0], number(self.formula(text, inner))

    def _lower(self, node: ast.expr, scope: Scope) -> Any:
        self._terms += 1
        if self._terms > MAX_TERMS:
            raise InputError(f"the formulas unroll past the limit of {MAX_TERMS:,} terms")
        match node:
            case ast.Constant(value=value):
                return value
            case ast.Name(id=name):
                return TRUTHS[name] if name in TRUTHS else _look_up(scope, name, "name")
            case ast.Attribute(value=inner, attr=name):
                subject = self._lower(inner, scope)
                if not isinstance(subject, Subject):
                    cause = "is not set" if subject is None else "is no machine or single object"
                    raise InputError(f'"{ast.unparse(inner)}" {cause}, so it has no "{name}"')
                return _look_up(subject.members, name, f"member of {subject.name}")
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return [self._lower(item, scope) for item in items]
            case ast.BinOp(left=left, op=sign, right=right):
                operands = self._lower(left, scope), self._lower(right, scope)
                return combine(_ARITHMETIC[type(sign)], *operands)
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return combine("not", self._lower(operand, scope))
            case ast.UnaryOp(op=unary, operand=operand):
                sum_or_difference = "-" if isinstance(unary, ast.USub) else "+"
                return combine(sum_or_difference, 0, self._lower(operand, scope))
            case ast.BoolOp(op=joiner, values=values):
                lowered = (self._lower(each, scope) for each in values)
                return join("and" if isinstance(joiner, ast.And) else "or", lowered)
            case ast.Compare():
                return join("and", self._comparisons(node, scope))
            case ast.IfExp(test=test, body=body, orelse=otherwise):
                condition = self._lower(test, scope)
                if not isinstance(condition, Term):
                    return self._lower(body if condition else otherwise, scope)
                branches = self._lower(body, scope), self._lower(otherwise, scope)
                return combine("if", condition, *branches)
            case ast.Call(func=ast.Name(id=name), args=arguments):
                if name in TEMPORAL or name == "abs" or len(arguments) > 1:
                    return combine(name, *(self._lower(each, scope) for each in arguments))
                return self._aggregate(name, arguments[0], scope)
        raise InputError(f'"{ast.unparse(node)}" belongs inside all, any, sum, min or max')

    def _comparisons(self, node: ast.Compare, scope: Scope) -> Iterator[Any]:
        left = self._lower(node.left, scope)
        for sign, other in zip(node.ops, node.comparators, strict=True):
            right, name = self._lower(other, scope), _COMPARISONS[type(sign)]
            if name in ("in", "not in"):
                found = _among(left, _listed(right, other))
                yield found if name == "in" else combine("not", found)
            elif name[0] == ">":
                yield combine(name.replace(">", "<"), right, left)
            else:
                yield combine(name, left, right)
            left = right

    def _aggregate(self, name: str, node: ast.expr, scope: Scope) -> Any:
        if isinstance(node, ast.GeneratorExp):
            cases = self._cases(node.generators, scope)
            pairs = [(condition, self._lower(node.elt, inner)) for inner, condition in cases]
        else:
            pairs = [(True, each) for each in _listed(self._lower(node, scope), node)]
        if name in ("min", "max"):
            if not pairs or any(isinstance(condition, Term) for condition, _ in pairs):
                raise InputError(f'"{ast.unparse(node)}" may be empty, so it has no {name}')
            return combine(name, *(value for _, value in pairs))
        values = []
        for condition, value in pairs:
            counted = 1 if name == "len" else value if name == "sum" else truth(value)
            fixed = not isinstance(condition, Term)
            values.append(counted if fixed else combine("if", condition, counted, name == "all"))
        if name in ("sum", "len"):
            return combine("sum", *values)
        return join("and" if name == "all" else "or", iter(values))

    def _cases(
        self, loops: Sequence[ast.comprehension], scope: Scope, condition: Any = True
    ) -> Iterator[tuple[Scope, Any]]:
        """Each binding of the loops' variables that their `if` may let through."""
        if not loops:
            yield scope, condition
            return
        loop = loops[0]
        if not isinstance(loop.target, ast.Name):
            raise InputError(f'expected one name after "for", not {ast.unparse(loop.target)}')
        for item in _listed(self._lower(loop.iter, scope), loop.iter):
            inner: Scope = ChainMap({loop.target.id: item}, scope)  # type: ignore[arg-type]
            passes = join("and", self._filters(condition, loop.ifs, inner))
            if isinstance(passes, Term) or passes:
                yield from self._cases(loops[1:], inner, passes)

    def _filters(self, first: Any, tests: Sequence[ast.expr], scope: Scope) -> Iterator[Any]:
        yield first
        yield from (self._lower(test, scope) for test in tests)


def _look_up(scope: Scope, name: str, kind: str) -> Any:
    if name not in scope:
        raise InputError(unknown(kind, name, scope))
    if isinstance(value := scope[name], InputError):
        raise value
    return value


def _among(value: Any, items: list[Any]) -> Any:
    if isinstance(value, Subject | None):
        return value in items
    return join("or", (combine("==", value, item) for item in items))


def _listed(value: Any, node: ast.expr) -> list[Any]:
    if not isinstance(value, list):
        raise InputError(f'"{ast.unparse(node)}" is not a list or a many-valued feature')
    return value
