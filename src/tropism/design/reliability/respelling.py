"""Valid Python that the parser's grammar lacks, respelt with the same lines and units."""

import ast
import re
import warnings
from collections.abc import Iterator

from tree_sitter import Parser

_TOKEN = re.compile(
    rb'"""(?:[^\\]|\\.)*?"""|"(?:[^"\\\n]|\\.)*+"'
    rb"|'''(?:[^\\]|\\.)*?'''|'(?:[^'\\\n]|\\.)*+'"
    rb"|#[^\n]*|\\\r?\n|(?P<generic>\b(?:class|def|type)[ \t]+[\w\x80-\xff]+[ \t]*\[)"
    rb"|[][(){}\n=]|[^]['\"#\\(){}\n=\w]+|\w+|.",
    re.DOTALL,
)
_HEAD = re.compile(rb"\s*(?:async\s+)?(?:(def|class)\s+[\w\x80-\xff]+|(elif|for|if|while|with)\b)?")
_DEEP = b"\n" + b" " * 200


def respelt(text: bytes, parser: Parser) -> bytes:
    """A file whose statements `parser` takes, as far as they are valid."""
    return b"".join(_plain(each, parser) for each in _logical_lines(text))


def _logical_lines(text: bytes) -> Iterator[bytes]:
    """Each without comments, with the default of a type parameter as one more parameter, and
    with the lines within brackets indented past any block.
    """
    generic: list[bool] = []
    line: list[bytes] = []
    for found in _TOKEN.finditer(text):
        token = found[0]
        if found["generic"] or token in (b"(", b"[", b"{"):
            generic.append(bool(found["generic"]))
        elif generic and token in (b")", b"]", b"}"):
            generic.pop()
        elif generic and token == b"\n":
            token = _DEEP
        elif generic and token == b"=" and generic[-1]:
            token = b","
        if not token.startswith(b"#"):
            line.append(token)
        if token == b"\n":
            yield b"".join(line)
            line = []
    yield b"".join(line)


def _plain(line: bytes, parser: Parser) -> bytes:
    """A logical line as it is or, if only Python's own parser takes it, as a plain tuple."""
    head, opens = _HEAD.match(line), line.rstrip().endswith(b":")
    alone = re.sub(rb"\Aelif\b", b"if", line.strip()) + b" pass" * opens
    if head is None or not parser.parse(alone).root_node.has_error or not _is_python(alone):
        return line
    indent = line[: len(line) - len(line.lstrip())]
    start = head[0] if head[1] or head[2] == b"elif" else indent + b"if " * opens
    rows = [b"a," * bool(row.strip()) for row in line.rstrip().split(b"\n")]
    end = b":" if opens else b": 0" if head[1] else b""
    return start + b"(" + _DEEP.join(rows) + b")" + end + b"\n" * line.endswith(b"\n")


def _is_python(text: bytes) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(text)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True
