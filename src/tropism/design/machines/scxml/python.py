"""The Python data model: a whitelist of expressions with Python's meaning, never run as Python.

Values are never changed in place, so a saved state can share them.
"""

import ast
import json
import operator
import warnings
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import lru_cache
from typing import Any

from tropism.core.errors import InputError
from tropism.core.expressions import MAX_LENGTH, Grammar, parse
from tropism.design.machines.scxml.datamodel import (
    SENDER_FIELDS,
    UNKNOWN_USE,
    Event,
    ExecutionError,
    Host,
    LimitError,
    Path,
    Probe,
)

MAX_ITEMS = 10_000_000
"""In one string or list."""
MAX_BITS = 10_000
"""In one whole number."""

_FAILURES = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, RecursionError)
_CONSTANTS = {"true": True, "false": False, "null": None}


def _limited(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def checked(left: Any, right: Any) -> Any:
        for whole, other in ((left, right), (right, left)):
            if isinstance(whole, str | list):
                repeats = function is operator.mul and isinstance(other, int)
                if len(whole) * (other if repeats else 1) > MAX_ITEMS:
                    raise LimitError(f"a string or list passes the limit of {MAX_ITEMS:,} items")
            elif isinstance(whole, int) and whole.bit_length() > MAX_BITS:
                raise LimitError(f"a number passes the limit of {MAX_BITS:,} bits")
        return function(left, right)

    return checked


def _remainder(left: Any, right: Any) -> Any:
    if isinstance(left, str):
        raise InputError("a Python chart cannot format text with %; join it with +")
    return left % right


def _identical(left: Any, right: Any) -> bool:
    return type(left) is type(right) and bool(left == right)


_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: _limited(operator.add),
    ast.Sub: operator.sub,
    ast.Mult: _limited(operator.mul),
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: _remainder,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: _identical,
    ast.IsNot: lambda left, right: not _identical(left, right),
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, whole: item in whole,
    ast.NotIn: lambda item, whole: item not in whole,
}
_PROBED = {ast.Eq: "==", ast.NotEq: "==", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_PROBED |= {ast.Is: "===", ast.IsNot: "==="}
_FUNCTIONS: dict[str, Callable[..., Any]] = {"min": min, "max": max, "abs": abs, "len": len}
_GRAMMAR = Grammar(
    frozenset(
        {ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.And, ast.Or, ast.Not}
        | {ast.Attribute, ast.Subscript, ast.List, ast.Dict, ast.Call, *_OPERATORS}
    ),
    (int, float, bool, str, type(None)),
    {"In": (1, 1), "abs": (1, 1), "len": (1, 1), "min": (1, MAX_LENGTH), "max": (1, MAX_LENGTH)},
)


def syntax_of(text: str) -> ast.expr | None:
    """The tree of any Python expression, whether it is allowed or not; None for other text."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text.replace("\n", " ").strip(), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


@lru_cache(maxsize=4096)
def allowed_tree(text: str) -> ast.expr:
    """The tree of an expression.

    Raises
    ------
    ExecutionError
        If the text is not Python, which is the chart's own error.
    InputError
        If it is Python, but outside the whitelist.
    """
    if syntax_of(text) is None:
        raise ExecutionError(f'"{text}" is not a Python expression')
    tree = parse(text, None, _GRAMMAR).tree
    for node in ast.walk(tree):
        match node:
            case ast.Call(func=ast.Name() | ast.Attribute(attr="get"), keywords=[]):
                pass
            case ast.Call() | ast.Attribute(attr="length") | ast.Dict(keys=[None, *_]):
                raise InputError(f'"{ast.unparse(node)}" is not allowed in a Python chart')
    return tree


def _event_path(node: ast.expr) -> Path | None:
    """The fixed part of `_event` that a node names, if it does."""
    match node:
        case ast.Name(id="_event"):
            return ()
        case (
            ast.Attribute(whole, key)
            | ast.Subscript(whole, ast.Constant(str(key)))
            | ast.Call(ast.Attribute(whole, "get"), [ast.Constant(str(key))])
        ):
            path = _event_path(whole)
            return None if path is None else (*path, key)
    return None


def _text(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return json.dumps(value)
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


class Python:
    """A `DataModel` of numbers, strings, lists and records. An absent field is None."""

    def __init__(self, system: Mapping[str, Any], host: Host) -> None:
        self.event: Event | None = None
        self.active: frozenset[str] = frozenset()
        self._host, self._system = host, {**_CONSTANTS, **system}
        self._variables: dict[str, Any] = {}
        self._loops: list[list[Any]] = []

    def _evaluate(self, text: str, use: str = UNKNOWN_USE) -> Any:
        try:
            return self._value(allowed_tree(text), use)
        except InputError:
            raise
        except _FAILURES as error:
            raise ExecutionError(f'"{text}" has no value: {error}') from None

    def declare(self, name: str) -> None:
        """Make a variable without a value, unless there is one."""
        if not isinstance(syntax_of(name), ast.Name) or name in {*self._system, "_event"}:
            raise ExecutionError(f'"{name}" cannot be a variable')
        self._variables.setdefault(name.strip(), None)

    def holds(self, condition: str) -> bool:
        """Whether a condition is true."""
        return bool(self._evaluate(condition, "truth"))

    def literal(self, expression: str) -> str:
        """An expression's value as JSON."""
        return json.dumps(self._evaluate(expression))

    def text(self, expression: str, *, logged: bool = False) -> str:
        """An expression's value as text."""
        return _text(self._evaluate(expression, "read" if logged else UNKNOWN_USE))

    def assign(self, location: str, expression: str | None) -> None:
        """Set a variable or a part of one; without an expression, to None."""
        try:
            value = json.loads(expression or "null")
        except ValueError:
            value = self._evaluate(expression or "")
        self._store(location, value)

    def execute(self, script: str) -> None:
        """Refuse a script, since only ECMAScript has a sandbox."""
        raise InputError('<script> needs datamodel="ecmascript"')

    def content(self, text: str) -> str:
        """A literal as JSON, and anything else as a string."""
        try:
            return Python({}, Host()).literal(text)
        except (ExecutionError, InputError):
            return json.dumps(" ".join(text.split()))

    def begin_loop(self, array: str) -> int:
        """Keep a list, and count its items."""
        if not isinstance(items := self._evaluate(array), list):
            raise ExecutionError(f'"{array}" is not a list')
        self._loops.append(items)
        return len(items)

    def take_item(self, location: str, index: int) -> None:
        """Assign an item of the last list that was kept."""
        self._store(location, self._loops[-1][index])

    def end_loop(self) -> None:
        """Drop the last list that was kept."""
        self._loops.pop()

    def variables(self) -> dict[str, Any]:
        """The variables."""
        return dict(self._variables)

    def key(self) -> Hashable:
        """The variables as text."""
        return repr(sorted(self._variables.items()))

    def save(self) -> Any:
        """The present data, for `restore`."""
        return dict(self._variables)

    def restore(self, saved: Any) -> None:
        """Go back to saved data."""
        self._variables = dict(saved)

    def audit(self) -> None:
        """Do nothing, since the variables are all the data that there is."""

    @staticmethod
    def outcomes(probes: Sequence[Probe], literals: Sequence[str | None]) -> list[Hashable]:
        """For each JSON value, or None for an absent one, what all the probes make of it."""
        functions = {sign: _OPERATORS[kind] for kind, sign in _PROBED.items()}
        functions["truth"] = lambda value, _: bool(value)

        def outcome(probe: Probe, literal: str | None) -> bool | None:
            values = json.loads(literal or "null"), json.loads(probe.operand)
            try:
                return bool(functions[probe.operator](*values))
            except TypeError:
                return None

        return [tuple(outcome(probe, each) for probe in probes) for each in literals]

    def _store(self, location: str, value: Any) -> None:
        try:
            self._assign(allowed_tree(location), value)
        except InputError:
            raise
        except _FAILURES as error:
            raise ExecutionError(f'"{location}" cannot be assigned: {error}') from None

    def _assign(self, place: ast.expr, value: Any) -> None:
        if isinstance(place, ast.Name) and place.id in self._variables:
            self._variables[place.id] = value
        elif isinstance(place, ast.Attribute | ast.Subscript):
            whole, key = self._value(place.value), self._key(place)
            if not isinstance(whole, dict | list):
                raise TypeError("only lists and records have parts")
            appends = isinstance(whole, list) and key == len(whole)
            whole = [*whole, None] if appends else whole.copy()
            whole[key] = value
            self._assign(place.value, whole)
        else:
            raise LookupError("it is not a declared variable")

    def _key(self, node: ast.Attribute | ast.Subscript) -> Any:
        return node.attr if isinstance(node, ast.Attribute) else self._value(node.slice)

    def _note(self, path: Path, use: str, operand: Any = None) -> None:
        if not (self._host.checking and self.event and self.event.outside):
            return
        if isinstance(operand, list | dict):
            use, operand = UNKNOWN_USE, None
        for each in [path] if path else [("name",), ("data",)] * (use == UNKNOWN_USE):
            if each[0] in ("name", "data", *SENDER_FIELDS):
                self._host.probes.add(Probe(Python, each, use, json.dumps(operand)))

    def _event_part(self, path: Path) -> Any:
        value: Any = self.event and self.event._asdict()
        if value:
            del value["outside"]
            value["data"] = json.loads(value["data"] or "null")
        for key in path:
            value = value.get(key)
        return value

    def _compare(self, node: ast.Compare) -> bool:
        path, sign = _event_path(node.left), type(node.ops[0])
        probed = bool(path) and len(node.ops) == 1 and sign in _PROBED
        left = self._value(node.left, "read" if probed else UNKNOWN_USE)
        for each, other in zip(node.ops, node.comparators, strict=True):
            right = self._value(other)
            if path and probed:
                self._note(path, _PROBED[sign], right)
            if not _OPERATORS[type(each)](left, right):
                return False
            left = right
        return True

    def _value(self, node: ast.expr, use: str = UNKNOWN_USE) -> Any:
        """Evaluate a node. `use` says what becomes of the value, as a `Probe` does."""
        if (path := _event_path(node)) is not None:
            self._note(path, use)
            return self._event_part(path)
        match node:
            case ast.Constant(value=value):
                return value
            case ast.Name(id=name):
                if name not in self._variables and name not in self._system:
                    raise LookupError(f"{name} is not declared")
                return self._variables[name] if name in self._variables else self._system[name]
            case ast.Compare():
                return self._compare(node)
            case ast.BinOp(left=left, op=binary, right=right):
                return _OPERATORS[type(binary)](self._value(left), self._value(right))
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return not self._value(operand, "truth")
            case ast.UnaryOp(op=unary, operand=operand):
                return _OPERATORS[type(unary)](self._value(operand))
            case ast.BoolOp(op=joiner, values=operands):
                for operand in operands:
                    result = self._value(operand, use if use == "truth" else UNKNOWN_USE)
                    if bool(result) == isinstance(joiner, ast.Or):
                        break
                return result
            case ast.IfExp(test=test, body=body, orelse=otherwise):
                return self._value(body if self._value(test, "truth") else otherwise)
            case ast.Attribute() | ast.Subscript():
                whole, key = self._value(node.value), self._key(node)
                return whole.get(key) if isinstance(whole, dict) else whole[key]
            case ast.List(elts=items):
                return [self._value(item) for item in items]
            case ast.Dict(keys=keys, values=items):
                names = [self._value(key) for key in keys if key]
                return dict(zip(names, map(self._value, items), strict=True))
            case ast.Call(func=ast.Name(id="In"), args=[state]):
                return self._value(state) in self.active
            case ast.Call(func=ast.Name(id=name), args=arguments):
                return _FUNCTIONS[name](*map(self._value, arguments))
            case ast.Call(func=ast.Attribute(value=record), args=arguments):
                whole, key, *default = map(self._value, (record, *arguments))
                if (path := _event_path(record)) and isinstance(key, str):
                    self._note((*path, key), UNKNOWN_USE)
                return dict.get(whole, key, *default)
        raise InputError(f'"{ast.unparse(node)}" is not allowed in a Python chart')
