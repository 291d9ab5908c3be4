"""Compose's variables: `.env` files, and `${NAME:-default}` with its kin."""

import io
import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from tropism.core.documents import MAX_DEPTH, MAX_DOCUMENT_BYTES
from tropism.core.errors import InputError, needs_extra
from tropism.core.files import read_text

MAX_LENGTH = 2**20
"""The most characters that a value may grow to, since each variable can double the last."""

_USE = re.compile(r"\$(?:(?P<dollar>\$)|(?P<bare>[A-Za-z_]\w*)|(?P<brace>\{))", re.ASCII)
_BRACED = re.compile(r"([A-Za-z_]\w*)(?:(:?)([-+?])(.*))?", re.ASCII | re.DOTALL)
_COLON_ASSIGNMENT = re.compile(r"(?m)^([\w.-]+):[ \t]*")


class VariableError(ValueError):
    """A value's variables cannot be replaced."""


class RequiredVariableError(VariableError):
    """A variable that is written as `${NAME:?message}` has no value."""


def interpolate(
    text: str, variables: Mapping[str, str], keep_unset: bool = False, depth: int = 0
) -> str:
    """Replace the variables in a value. One that is not set is empty, or stays if `keep_unset`.

    >>> interpolate("${HOST}/shop:${TAG:-${OLD:-latest}}$$", {"OLD": "1"}, keep_unset=True)
    '${HOST}/shop:1$'
    """
    if depth > MAX_DEPTH:
        raise VariableError(f"variables nest deeper than the limit of {MAX_DEPTH}")
    parts, done, length = [], 0, 0
    while use := _USE.search(text, done):
        end = _closing_brace(text, use.end()) + 1 if use["brace"] else use.end()
        unset = text[use.start() : end] if keep_unset else ""
        if use["brace"]:
            value = _braced(text[use.end() : end - 1], variables, unset, depth)
        else:
            value = use["dollar"] or variables.get(use["bare"], unset)
        parts += [text[done : use.start()], value]
        done, length = end, length + len(value)
        if length > MAX_LENGTH:
            raise VariableError(f"a value grows past the limit of {MAX_LENGTH:,} characters")
    return "".join(parts) + text[done:]


def _closing_brace(text: str, start: int) -> int:
    depth = 1
    for brace in re.compile("[{}]").finditer(text, start):
        depth += 1 if brace[0] == "{" else -1
        if not depth:
            return brace.start()
    if (last := text.rfind("}", start)) < 0:
        raise VariableError('"${" is never closed; write "$$" for a dollar sign')
    return last


def _braced(inside: str, variables: Mapping[str, str], unset: str, depth: int) -> str:
    if not (found := _BRACED.fullmatch(inside)):
        raise VariableError('"${" opens no variable; write "$$" for a dollar sign')
    name, colon, operator, operand = found.groups()
    is_set = bool(variables.get(name)) if colon else name in variables
    if operator == "?" and not is_set:
        raise RequiredVariableError(f"the variable {name} is required; set it in .env")
    if operator == ("+" if is_set else "-"):
        return interpolate(operand, variables, bool(unset), depth + 1)
    return "" if operator == "+" else variables.get(name, unset)


def read_variables(paths: Iterable[Path], outer: Mapping[str, str]) -> dict[str, str]:
    """Read files such as `.env`. A later file wins over an earlier one, and `outer` over all."""
    with needs_extra("design"):
        from dotenv.parser import parse_stream

    variables = dict(outer)
    for path in paths:
        text = _COLON_ASSIGNMENT.sub(r"\1=", read_text(path, MAX_DOCUMENT_BYTES))
        for name, value, source, malformed in parse_stream(io.StringIO(text)):
            blank_lines = source.string[: -len(source.string.lstrip())].count("\n")
            place = f"{path}, line {source.line + blank_lines}"
            if malformed:
                raise InputError(f"{place}: expected NAME=value")
            if name is None or value is None or name in outer:
                continue
            literal = source.string.partition("=")[2].lstrip().startswith("'")
            try:
                escaped = value.replace("\\$", "$$")
                variables[name] = value if literal else interpolate(escaped, variables)
            except VariableError as error:
                raise InputError(f"{place}: {error}") from None
    return variables
