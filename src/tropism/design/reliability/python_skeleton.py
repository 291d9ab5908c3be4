"""Python without the code in its functions, which holds no units and is slow to parse."""

import re

_LITERAL_OR_COMMENT = re.compile(
    rb'"(?:""(?:[^"\\]++|\\.|"(?!""))*+"""|(?:[^"\\\n]++|\\.)*+"|)'
    rb"|'(?:''(?:[^'\\]++|\\.|'(?!''))*+'''|(?:[^'\\\n]++|\\.)*+'|)"
    rb"|#[^\n]*",
    re.DOTALL,
)
_INERT = bytes(byte if chr(byte) in " \t\r\n\f\v" else ord("s") for byte in range(256))
_FUNCTION = re.compile(
    rb"\n(?P<indent>[ \t]*+)(?:async )?def \w++"
    rb"\((?:[^()]++|\((?:[^()]++|\([^()]*+\))*+\))*+\)[^:\n]*+:[ \t\r]*+"
    rb"(?P<body>(?:\n(?:(?P=indent)[ \t][^\n]*+|\v[^\n]*+|[ \t\r]*+(?=\n)))++)"
)
_TABLE = re.compile(rb"(?P<opening>[(\[{])(?P<items>[ \t\r]*+\n[^][(){}=]{200,}+)(?=[)\]}])")
_DOCSTRING = re.compile(rb'\s*+[rRuU]?(?:"s"|"""[s\s]*+""")(?=[ \t\r]*+(?:\n|\Z))')
_FIRST_LINE = re.compile(rb'(?:[ \t\r]*+\n)++([ \t]++)(?![rRuU]?")')
_NO_OPERAND = re.compile(rb"=[ \t\r]*+(?:[\n,)\]]| =|\Z)")
_KEPT = (b"def ", b"class ", b"def\t", b"class\t", b"<<<", b"===", b"$", b"?", b"`")


class _UnsureError(Exception):
    """A string does not end where it seems to, as when a formatted one holds its own quotes."""


def without_prose(text: bytes) -> bytes | None:
    """Return a file without comments, and with plain letters in its strings; None if in doubt.

    Lines stay as they are. Each one that continues a string starts with a vertical tab.
    """
    try:
        return _LITERAL_OR_COMMENT.sub(_neutralise, text)
    except _UnsureError:
        return None


def _neutralise(found: re.Match[bytes]) -> bytes:
    text = found[0]
    if text[0] == ord("#"):
        return b""
    if len(text) == 1 or (text.count(b"{") != text.count(b"}") and _is_formatted(found)):
        raise _UnsureError
    if b"\n" not in text:
        return b'"s"'
    return b'"""' + text.translate(_INERT).replace(b"\n", b"\n\v") + b'"""'


def _is_formatted(literal: re.Match[bytes]) -> bool:
    prefix = literal.string[max(literal.start() - 2, 0) : literal.start()]
    return prefix.lower().rstrip(b"r").endswith((b"f", b"t"))


def skeleton(bare: bytes) -> bytes:
    """Leave each function of `without_prose` just its docstring, and `pass` on its last line.

    A body that defines something or looks broken stays, so that the parser sees it. A long list
    of plain items, as in a table of constants, is cut to one.
    """
    return _TABLE.sub(_shortened, _FUNCTION.sub(_emptied, bare))


def _shortened(table: re.Match[bytes]) -> bytes:
    return table["opening"] + b"a" + b"\n" * table["items"].count(b"\n")


def _emptied(function: re.Match[bytes]) -> bytes:
    body = function["body"]
    code = body.rstrip()
    docstring = _DOCSTRING.match(code)
    start = docstring.end() if docstring else 0
    first = _FIRST_LINE.match(code, start)
    if not first or any(map(code.__contains__, _KEPT)) or _looks_broken(code):
        return function[0]
    header = function[0][: -len(body)]
    lines = b"\n" * code.count(b"\n", start)
    return header + code[:start] + lines + first[1] + b"pass" + body[len(code) :]


def _looks_broken(code: bytes) -> bool:
    """Whether brackets do not pair up, an operand is missing, or the last line goes on."""
    unpaired = any(code.count(one) != code.count(other) for one, other in (b"()", b"[]", b"{}"))
    return unpaired or code.endswith((b"\\", b":")) or bool(_NO_OPERAND.search(code))
