"""Aligning the words of two requirements, and naming how they differ."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from tropism.design.requirements.quantities import QUANTITY, in_common_units
from tropism.design.requirements.records import PairKind
from tropism.text.words import fold, stems, word_set

MOST_TERMS = 400
"""Only so many terms of each text are aligned to quote their difference."""

CLOSE = 0.6
"""Two texts are about one thing if this share of their other terms is common to both."""

_TERM = re.compile(rf"{QUANTITY}|\w+(?:['’.]\w+)*(?:(?<=\be)-\w+)?[+#]*|[<>≤≥]=?|[$€£]", re.I)
_MODALS = word_set("shall must should will may can")
_FILLERS = word_set("a an the be is are been being of that which by then it its their do does s")
_LIGHT = frozenset(
    stems(
        [
            *word_set("system software application able ability capable capability provide send"),
            *word_set("sent allow let enable permit possible for with in on at via to from and"),
            *word_set("have has use using as"),
        ]
    )
)
_PERMISSIVE = re.compile(
    r"\b(?:able|ability|capab\w+|allow|let|enable|permit|support|provide)\b", re.I
)
_SAME = {
    word: group.split()[0]
    for group in (
        "not no never cannot can't won't mustn't shouldn't don't doesn't none",
        "only solely exclusively",
        "all every each any",
        "when whenever if",
        "show shows shown display displays displayed",
        "keep kept retain retained store stored save saved",
        "delete deleted remove removed erase erased",
        "answer respond reply",
        "record recorded log logged",
        "edit modify change",
        "colour color",
    )
    for word in group.split()
}
_QUANTIFIERS = word_set("all most some few several many single multiple always sometimes both")
_LIMITS = word_set("least most more less fewer minimum maximum exactly within < > <= >= ≤ ≥")
_RIVALS = [
    frozenset(stems(group.split()))
    for group in (
        "red amber green blue yellow orange grey gray black white purple",
        "monday tuesday wednesday thursday friday saturday sunday",
        "hourly daily nightly weekly monthly quarterly yearly annually",
        *("before after during", "above below over under", "ascending descending", "and or"),
        *("enable disable", "allow permit prevent forbid prohibit deny block", "with without"),
        *("accept approve reject refuse", "include exclude", "open close", "lock unlock"),
        *("automatic automatically manual manually", "show hide", "start stop", "on off"),
        *("mandatory required optional", "increase decrease", "first last", "oldest newest"),
        *("public private", "encrypted unencrypted", "left right", "keep delete", "online offline"),
    )
]


class Term(NamedTuple):
    """A word or quantity: what it is compared by, its place, and whether it follows the modal."""

    key: str
    start: int
    end: int
    response: bool


class Difference(NamedTuple):
    """A verdict on two texts: `aspect` says in what they differ, and `words` quotes it."""

    kind: PairKind
    aspect: str
    words: str

    def __str__(self) -> str:
        return f"{self.aspect}: {self.words}" if self.words else self.aspect


@lru_cache(maxsize=4096)
def terms(text: str) -> tuple[Term, ...]:
    """The terms of a text, without articles and modals. With no modal, all is response."""
    found, response = [], not re.search(rf"\b(?:{'|'.join(_MODALS)})\b", text, re.IGNORECASE)
    for match in _TERM.finditer(text):
        word = fold(match[0]).replace("’", "'").replace("-", "").removesuffix("'s")
        response = response or word in _MODALS
        if match["digits"] or match["spelt"]:
            found.append(Term(in_common_units(match), *match.span(), response))
        elif word not in _MODALS and (word not in _FILLERS or (match[0] == "A" and found)):
            word = _SAME.get(word, word)
            key = word if word in _QUANTIFIERS | _LIMITS | {"only"} else stems([word])[0]
            found.append(Term(key, *match.span(), response))
    return tuple(found)


def compare(one: str, other: str, in_family: bool = False) -> Difference:
    """Name the difference between two texts.

    `in_family` says that other texts are as close to these as they are to each other, so that
    a change of one term is more likely a template at work than a conflict.

    >>> str(compare("It shall keep logs for 10 years.", "It shall keep logs for 6 years."))
    'number: "10 years" against "6 years"'
    """
    left, right = terms(one), terms(other)
    kind, aspect = _judge(left, right, in_family or bool(_PERMISSIVE.search(f"{one} {other}")))
    if kind == "duplicate" and _swapped(left, right, f"{one} {other}"):
        kind, aspect = "similar", "order"
    return Difference(kind, aspect, _quote(one, other))


def _only_in(one: Sequence[Term], other: Sequence[Term]) -> list[Term]:
    """The terms of `one` that are left once each term of `other` has taken its match."""
    spare, left = Counter((t.key, t.response) for t in other), []
    for term in one:
        spare[term.key, term.response] -= 1
        if spare[term.key, term.response] < 0:
            left.append(term)
    moved, unmatched = Counter(key for key, _ in (+spare).elements()), []
    for term in left:
        moved[term.key] -= 1
        if moved[term.key] < 0:
            unmatched.append(term)
    return unmatched


def _aspect(term: Term) -> str:
    if term.key.startswith("#"):
        return "number"
    if term.key in ("not", "only"):
        return "negation" if term.key == "not" else "restriction"
    return "quantifier" if term.key in _QUANTIFIERS else "limit" if term.key in _LIMITS else "term"


def _judge(left: Sequence[Term], right: Sequence[Term], additive: bool) -> tuple[PairKind, str]:
    """`additive` texts can both hold though one term differs, as two permissions can."""
    sides = _only_in(left, right), _only_in(right, left)
    rivals = [
        term
        for group in _RIVALS
        if all(any(term.key in group for term in side) for side in sides)
        for side in sides
        for term in side
        if term.key in group
    ]
    heavy = [[t for t in side if t.key not in _LIGHT and t not in rivals] for side in sides]
    plain = [[term for term in side if _aspect(term) == "term"] for side in heavy]
    marked = [term for side in heavy for term in side if _aspect(term) != "term"]
    if [term.key for term in marked] in (
        ["all"],
        ["both"],
    ):  # "each invoice" says what "invoices" does
        marked = []
    aspects = {_aspect(term) for term in marked}
    if not (marked or rivals or any(plain)):
        numbers = [[t.key for t in side if _aspect(t) == "number"] for side in (left, right)]
        return ("duplicate", "wording") if numbers[0] == numbers[1] else ("similar", "order")
    size = sum(t.key not in _LIGHT and _aspect(t) == "term" for t in (*left, *right))
    if sum(map(len, plain)) > max((1 - CLOSE) * size, 2 * (size > 4)):
        return "similar", "several terms"
    early = [[term for term in side if not term.response] for side in plain]
    if all(early) or (any(early) and not marked) or any(not term.response for term in rivals):
        return "similar", "subject or condition"
    if marked:
        numbers = [[t.key for t in side if _aspect(t) == "number"] for side in heavy]
        before = [t for t in marked if not t.response and _aspect(t) in ("number", "negation")]
        after = rivals or any(plain) or any(term.response for term in marked)
        # A bare number before the modal tells two things apart, as in "pump 1" and "pump 2".
        if before and (after or all(" " not in term.key for term in before)):
            return "similar", "subject or condition"
        if aspects <= {"number", "limit"} and any(numbers) and not all(numbers):
            return "similar", "added detail"
        if all(plain) and (additive or max(map(len, plain)) > 1) and "restriction" not in aspects:
            return "similar", "several terms"
        if rivals and "negation" in aspects:  # "shall not allow" may be "shall prevent"
            return "similar", "negation"
        order = ("negation", "restriction", "number", "limit", "quantifier")
        return "conflict", min(aspects, key=order.index)
    if rivals and not all(plain):
        opposed = not additive or any(t.key in _LIGHT for t in rivals) or rivals[0].key in _VALUES
        return "conflict" if opposed else "similar", "term"
    if not all(plain):
        return "similar", "added detail"
    if max(map(len, plain)) > 1 or rivals:
        return "similar", "several terms"
    verb = next((term for term in left if term.response and term.key not in _LIGHT), None)
    return "similar" if additive or plain[0][0] == verb else "conflict", "term"


_VALUES = frozenset().union(*_RIVALS[:6], stems(["automatic", "automatically", "manual"]))
"""Rivals that exclude each other even in a permission or a family."""


def _swapped(left: Sequence[Term], right: Sequence[Term], texts: str) -> bool:
    """Whether the same terms have changed places, as in "from A to B" and "from B to A"."""
    one, other = ([term.key for term in side] for side in (left, right))
    if len(one) != len(other) or re.search(r"\bbe \w+ by\b", texts, re.IGNORECASE):
        return False
    moved = [(a, b) for a, b in zip(one, other, strict=True) if a != b]
    return len(moved) == 2 and moved[0] == moved[1][::-1]


def _quote(one: str, other: str) -> str:
    left, right = terms(one)[:MOST_TERMS], terms(other)[:MOST_TERMS]
    matcher = SequenceMatcher(None, [t.key for t in left], [t.key for t in right], autojunk=False)
    quoted: tuple[list[str], list[str]] = [], []
    for change, a, b, c, d in matcher.get_opcodes():
        for held, text, run in zip(quoted, (one, other), (left[a:b], right[c:d]), strict=True):
            if change != "equal" and run:
                held.append(" ".join(text[run[0].start : run[-1].end].split()))
    sides = [f'"{" … ".join(held)}"' if held else "nothing" for held in quoted]
    return " against ".join(sides) if any(quoted) else ""
