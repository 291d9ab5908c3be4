"""AspectJ as Java of the same length, with what was taken out kept beside it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tropism.design.reliability.outline import BLANK

_MODIFIERS = rb"(?:(?:public|protected|private|abstract|static|final)\s+)*"
_ASPECT = re.compile(
    rb"(?:\b(privileged)\s+" + _MODIFIERS + rb")?\b(aspect)\s+([\w$\x80-\xff]+)"
    rb"(?=\s*[<{]|\s+(?:extends|implements|per\w+|issingleton|dominates)\b)([^{;]*)\{"
)
_CLAUSE = re.compile(
    rb"\b(per(this|target|cflow|cflowbelow|typewithin)|issingleton)\s*(\(.*)", re.S
)
_POINTCUT = re.compile(
    rb"\b" + _MODIFIERS + rb"pointcut\s+([\w$]+)\s*\(([^()]*)\)\s*(?::([^;]*))?;"
)
_ADVICE = re.compile(
    rb"(?<![.\w$])(before|after|around)\s*\(([^:]*?)(\))"
    rb"(\s*(returning|throwing)\s*(?:\(([^:]*?)\))?)?\s*(?:throws[\w\s.,]+)?(:.*)",
    re.S,
)
_INTRODUCED = re.compile(rb"(?<![@\w$.])((?:[\w$]+(?:<[\w\s,]*>)?\.)+)([\w$]+)\s*(?:\(|$)")
_NO_MEMBER = re.compile(rb"(?<!\.)\b(?:throws|class|interface|enum|aspect)\s")
_DECLARE = re.compile(rb"\s*declare\s+(?:@\s*)?\w+\s*:")
_PARENTS = re.compile(rb"\s*declare\s+parents\s*:(.*?)\b(?:implements|extends)\b([^;]*)", re.S)
_PUNCTUATION = re.compile(rb"[(){};=]")


class Clause(NamedTuple):
    """A pointcut, an advice or a `declare parents`, at byte `at`."""

    kind: str
    at: int
    text: str
    name: str = ""
    formals: str = ""
    returned: str = ""
    thrown: str = ""


class Masked(NamedTuple):
    """`aspects` holds each per-clause by the end of its aspect's name, and `names` the true
    names (`before`, `Account.moves`) by the end of their stand-ins."""

    java: bytes
    aspects: dict[int, Clause]
    clauses: list[Clause]
    names: dict[int, str]


def _text(raw: bytes | None) -> str:
    return (raw or b"").decode(errors="replace").strip()


def _blank(java: bytearray, start: int, end: int) -> None:
    java[start:end] = java[start:end].translate(BLANK)


def mask(uncommented: bytes, bare: bytes) -> Masked:
    """Mask a file's text, of which `bare` is a copy without literals."""
    java, plain, found = bytearray(uncommented), bytearray(bare), Masked(b"", {}, [], {})
    for cut in _POINTCUT.finditer(bare):
        found.clauses.append(Clause("pointcut", cut.start(), *map(_text, cut.group(3, 1, 2))))
        _blank(java, *cut.span())
        _blank(plain, *cut.span())
    bare = bytes(plain)
    for aspect in _ASPECT.finditer(bare):
        if aspect[1]:
            _blank(java, *aspect.span(1))
        java[aspect.start(2) : aspect.end(2)] = b"class "
        clause = Clause("", aspect.start(), "")
        if per := _CLAUSE.search(bare, *aspect.span(4)):
            clause = Clause(_text(per[2]), per.start(), _text(per[3]))
        if tail := per or re.compile(rb"\bdominates\b.*", re.S).search(bare, *aspect.span(4)):
            _blank(java, *tail.span())
        found.aspects[aspect.end(3)] = clause
        for start, end in _headers(bare, aspect.end()):
            _mask_member(bare, start, end, java, found)
    return found._replace(java=bytes(java))


def _headers(bare: bytes, start: int) -> Iterator[tuple[int, int]]:
    """Each member of the body that opens before `start`, up to its own body or value."""
    depth, in_value = 0, False
    for mark in _PUNCTUATION.finditer(bare, start):
        if depth == 0 and mark[0] in b"{;=" and not in_value:
            yield start, mark.start()
            in_value = mark[0] == b"="
        depth += (mark[0] in b"({") - (mark[0] in b")}")
        if depth < 0:
            return
        if depth == 0 and (mark[0] == b";" or (mark[0] == b"}" and not in_value)):
            start, in_value = mark.end(), False


def _mask_member(bare: bytes, start: int, end: int, java: bytearray, found: Masked) -> None:
    if _DECLARE.match(bare, start, end):
        if parents := _PARENTS.match(bare, start, end):
            found.clauses.append(Clause("parents", start, *map(_text, parents.groups())))
        _blank(java, start, end)
    elif advice := _ADVICE.search(bare, start, end):
        word = advice[1]
        if word != b"around":  # a method needs a return type
            java[advice.start(1) : advice.end(1)] = b"V " + b"$" * (len(word) - 2)
        if advice[4]:
            _blank(java, *advice.span(4))
        if _text(advice[6]):  # the returned or thrown value becomes one more parameter
            java[advice.start(3)] = ord("," if _text(advice[2]) else " ")
            java[advice.start(6) : advice.end(6) + 1] = advice[6] + b")"
        _blank(java, *advice.span(7))
        found.names[advice.end(1)] = _text(word)
        asked = (_text(advice[6]) * (advice[5] == each) for each in (b"returning", b"throwing"))
        parts = _text(advice[7][1:]), _text(word), _text(advice[2])
        found.clauses.append(Clause("advice", advice.end(1), *parts, *asked))
    elif (member := _INTRODUCED.search(bare, start, end)) and not _NO_MEMBER.search(
        bare, start, member.start()
    ):
        java[member.start(1) : member.end(1)] = re.sub(rb"[^\n]", b"$", member[1])
        found.names[member.end(2)] = re.sub(r"<.*?>", "", _text(member[1] + member[2]))
