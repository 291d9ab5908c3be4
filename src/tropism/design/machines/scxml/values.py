"""The data model of charts: expressions in the spelling of ECMAScript or of Python.

Values are never changed in place, so an event or a snapshot can share them.
"""

import ast
import keyword
import math
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from tropism.core.errors import InputError
from tropism.core.expressions import MAX_LENGTH, Grammar, parse

MAX_ITEMS = 10_000_000
"""In one string or list."""

_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|[=!]==?|&&|\|\||\.?\w+|\S|\s+""")
_SPELLINGS = {
    "===": " is ",
    "!==": " is not ",
    "&&": " and ",
    "||": " or ",
    "null": "None",
    "undefined": "None",
    **{f".{word}": f"['{word}']" for word in keyword.kwlist},
    "!": "~",  # binds tightly, as `not` does not
    "typeof": "typeof @",
}
_FAILURES = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError, RecursionError)


class ExecutionError(Exception):
    """What a chart meets as the event `error.execution`."""


def as_text(value: Any) -> str:
    """A value as ECMAScript prints it."""
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _add(left: Any, right: Any) -> Any:
    if isinstance(left, str) or isinstance(right, str):
        left, right = as_text(left), as_text(right)
    if isinstance(left, str | list) and len(left) + len(right) > MAX_ITEMS:
        raise InputError(f"a string or list grows past the limit of {MAX_ITEMS:,} items")
    return left + right


def _is_item(value: Any, whole: Any) -> bool:
    return isinstance(whole, list) and not isinstance(value, list)


def _loosely_equal(left: Any, right: Any) -> bool:
    if isinstance(left, str) != isinstance(right, str):
        with suppress(TypeError, ValueError):
            return float(left) == float(right)
    return bool(left == right)


def _on_numbers(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def checked(left: Any, right: Any) -> Any:
        result = function(+left, +right)
        return float(result) if abs(result) > 2**64 else result

    return checked


_OPERATORS: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Add: _add,
    ast.Sub: _on_numbers(operator.sub),
    ast.Mult: _on_numbers(operator.mul),
    ast.Div: _on_numbers(operator.truediv),
    ast.FloorDiv: _on_numbers(operator.floordiv),
    ast.Mod: _on_numbers(operator.mod),
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Eq: operator.eq,
    ast.Is: operator.eq,
    ast.NotEq: operator.ne,
    ast.IsNot: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, whole: item in whole,
    ast.NotIn: lambda item, whole: item not in whole,
}
_IN_ECMASCRIPT: dict[type[ast.AST], Callable[..., Any]] = {
    ast.Mod: _on_numbers(lambda left, right: abs(left) % abs(right) * (-1 if left < 0 else 1)),
    ast.Eq: _loosely_equal,
    ast.NotEq: lambda left, right: not _loosely_equal(left, right),
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {"min": min, "max": max, "abs": abs, "len": len}
_MATH: dict[str, Callable[..., Any]] = {
    **{name: getattr(math, name) for name in ("floor", "ceil", "trunc", "sqrt")},
    "min": lambda *values: min(values),
    "max": lambda *values: max(values),
    "abs": abs,
    "round": lambda value: math.floor(value + 0.5),
}
_METHODS: dict[str, Callable[..., Any]] = {
    "concat": lambda whole, more: _add(whole, [more] if _is_item(more, whole) else more),
    "includes": operator.contains,
    "indexOf": lambda whole, item: whole.index(item) if item in whole else -1,
    "slice": lambda whole, start=0, end=None: whole[start:end],
    "get": dict.get,
}
_GRAMMAR = Grammar(
    frozenset(
        {ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.And, ast.Or, ast.MatMult}
        | {ast.Attribute, ast.Subscript, ast.List, ast.Dict, ast.Call, ast.Not, ast.Invert}
        | set(_OPERATORS)
    ),
    (int, float, bool, str, type(None)),
    {"In": (1, 1), "abs": (1, 1), "len": (1, 1), "min": (1, MAX_LENGTH), "max": (1, MAX_LENGTH)},
)
_TYPES = {bool: "boolean", int: "number", float: "number", str: "string", type(None): "undefined"}


def _respelt(tokens: Iterator[str]) -> tuple[str, str]:
    """The tokens up to a comma, colon or closing bracket, in Python's spelling; and that token."""
    text = ""
    for token in tokens:
        if token in ",:)]}":
            return text, token
        if token == "?":
            (then, _), (otherwise, end) = _respelt(tokens), _respelt(tokens)
            return f"(({then}) if ({text}) else ({otherwise}))", end
        text += _SPELLINGS.get(token, token)
        end = "," if token in "([{" else ""
        while end in (",", ":"):
            inner, end = _respelt(tokens)
            text += inner + end
    return text, ""


@lru_cache(maxsize=4096)
def _tree(text: str) -> ast.expr | str:
    """The tree of an expression, or what is wrong with it."""
    try:
        respelt, rest = _respelt(iter(_TOKEN.findall(text.strip().removesuffix(";"))))
        return parse(respelt + rest, None, _GRAMMAR).tree
    except (InputError, RecursionError) as error:
        return str(error)


def _parsed(text: str) -> ast.expr:
    if isinstance(tree := _tree(text), str):
        raise ExecutionError(tree)
    return tree


class DataModel:
    """A chart's `variables`, beside the `system` ones, which cannot be assigned.

    With `ecmascript`, the sign of `%`, `==` of text and number, and the truth of `[]` are as there.
    """

    def __init__(
        self,
        system: Mapping[str, Any],
        is_active: Callable[[str], bool],
        *,
        ecmascript: bool = False,
    ) -> None:
        self._ecmascript = ecmascript
        self._operators = _OPERATORS | _IN_ECMASCRIPT if ecmascript else _OPERATORS
        self.variables: dict[str, Any] = {}
        self.system = {"true": True, "false": False, **system}
        self._functions = {**_FUNCTIONS, "In": is_active}

    def value(self, text: str) -> Any:
        """The value of an expression."""
        try:
            return self._value(_parsed(text))
        except InputError:
            raise
        except _FAILURES as error:
            raise ExecutionError(f'"{text}" has no value: {error}') from None

    def is_true(self, value: Any) -> bool:
        """Whether a value passes as a condition."""
        return bool(value) or (self._ecmascript and isinstance(value, list | dict))

    def declare(self, name: str) -> None:
        """Make a variable, unless there is one."""
        if not isinstance(_parsed(name), ast.Name) or name in self.system:
            raise ExecutionError(f'"{name}" cannot be a variable')
        self.variables.setdefault(name.strip(), None)

    def assign(self, location: str, value: Any) -> None:
        """Set a variable, or a part of one."""
        try:
            self._assign(_parsed(location), value)
        except _FAILURES as error:
            raise ExecutionError(f'"{location}" cannot be assigned: {error}') from None

    def _assign(self, place: ast.expr, value: Any) -> None:
        if isinstance(place, ast.Name) and place.id in self.variables:
            self.variables[place.id] = value
        elif isinstance(place, ast.Attribute | ast.Subscript):
            whole, key = self._value(place.value), self._key(place)
            if not isinstance(whole, dict | list):
                raise TypeError("only lists and records have parts")
            whole = (
                [*whole, None] if isinstance(whole, list) and key == len(whole) else whole.copy()
            )
            whole[key] = value
            self._assign(place.value, whole)
        else:
            raise LookupError("it is not a declared variable")

    def _key(self, node: ast.Attribute | ast.Subscript) -> Any:
        key = node.attr if isinstance(node, ast.Attribute) else self._value(node.slice)
        return int(key) if isinstance(key, float) and key.is_integer() else key

    def _value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value=value):
                return value
            case ast.Name(id=name):
                if name not in self.variables and name not in self.system:
                    raise LookupError(f"{name} is not declared")
                return self.variables[name] if name in self.variables else self.system[name]
            case ast.Compare(left=left, ops=signs, comparators=others):
                before = self._value(left)
                for sign, other in zip(signs, others, strict=True):
                    if not self._operators[type(sign)](before, before := self._value(other)):
                        return False
                return True
            case ast.BinOp(op=ast.MatMult(), left=ast.Name(id="typeof"), right=right):
                if isinstance(right, ast.Name) and right.id not in self.variables | self.system:
                    return "undefined"
                return _TYPES.get(type(self._value(right)), "object")
            case ast.BinOp(left=left, op=binary, right=right):
                return self._operators[type(binary)](self._value(left), self._value(right))
            case ast.UnaryOp(op=ast.Not() | ast.Invert(), operand=operand):
                return not self.is_true(self._value(operand))
            case ast.UnaryOp(op=unary, operand=operand):
                return _OPERATORS[type(unary)](self._value(operand))
            case ast.BoolOp(op=joiner, values=operands):
                for operand in operands:
                    if self.is_true(result := self._value(operand)) == isinstance(joiner, ast.Or):
                        break
                return result
            case ast.IfExp(test=test, body=body, orelse=otherwise):
                return self._value(body if self.is_true(self._value(test)) else otherwise)
            case ast.Attribute() | ast.Subscript():
                whole, key = self._value(node.value), self._key(node)
                if isinstance(whole, dict):
                    return whole.get(key)
                return len(whole) if key == "length" else whole[key]
            case ast.List(elts=items):
                return [self._value(item) for item in items]
            case ast.Dict(keys=keys, values=items) if all(keys):
                names = [k.id if isinstance(k, ast.Name) else self._value(k) for k in keys if k]
                return dict(zip(names, map(self._value, items), strict=True))
            case ast.Call(func=ast.Name(id=name), args=arguments):
                return self._functions[name](*map(self._value, arguments))
            case ast.Call(func=ast.Attribute(value=ast.Name(id="Math"), attr=name)) if (
                name in _MATH
            ):
                return _MATH[name](*map(self._value, node.args))
            case ast.Call(func=ast.Attribute(value=owner, attr=name)) if name in _METHODS:
                return _METHODS[name](*map(self._value, (owner, *node.args)))
        raise TypeError(f"{ast.unparse(node)} is not allowed")
