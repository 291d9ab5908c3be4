"""What reading and checking give."""

from typing import Literal, NotRequired, TypedDict

MAX_UNPACKED = 2**28
"""The most bytes that a file may hold, or an archive unpack to."""

PairKind = Literal["conflict", "duplicate", "similar"]


class Requirement(TypedDict):
    """One record. All its values are plain text."""

    id: str
    text: str
    attributes: dict[str, str]


class Specification(TypedDict):
    """Records in the file's order, and links as [source id, target id]."""

    requirements: list[Requirement]
    relations: list[list[str]]


class Finding(TypedDict):
    """A broken rule of the enterprise model, or a `dangling` link.

    A contradiction has a `witness`: values under which both rules apply. `details` holds the
    variables in dispute, the fields of a disagreement, what an unreachable task waits for,
    what an undefined name was used as, or the absent ends of a link.
    """

    rule: str
    subjects: list[str]
    details: NotRequired[list[str]]
    witness: NotRequired[dict[str, int]]


class Smell(TypedDict):
    """Doubtful words: `text` is the requirement's text from `start` to `end`."""

    id: str
    kind: str
    text: str
    start: int
    end: int


class Pair(TypedDict):
    """Two requirements that are close. `score`, from 0 to 1, orders pairs and is no probability."""

    a: str
    b: str
    score: float
    kind: PairKind
    difference: str


class Totals(TypedDict):
    """How many such pairs were found, of which `pairs` may hold only some."""

    conflicts: int
    duplicates: int


class Outcome(TypedDict):
    """All that a check finds. `errors` is there if some of several files could not be read."""

    findings: list[Finding]
    smells: list[Smell]
    patterns: dict[str, str | None]
    pairs: list[Pair]
    totals: Totals
    errors: NotRequired[list[dict[str, str]]]


def record(name: str, text: str, attributes: dict[str, str] | None = None) -> Requirement:
    """A requirement; an empty `name` is filled in once the whole file is read."""
    return {"id": name, "text": text, "attributes": attributes or {}}
