"""Aligning the terms of two requirements, and naming how they differ.

Two texts conflict only if they are about the same thing under the same condition, and then ask
for what cannot both be done, or give one figure two values.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from typing import NamedTuple

from tropism.design.requirements.records import PairKind
from tropism.design.requirements.terms import PRODUCT, Term, plain_keys, terms
from tropism.text.words import stems

MOST_TERMS = 400
"""Only so many terms of each text are aligned to quote their difference."""

CLOSE = 0.75
"""Two texts are near-copies if this share of their terms is common to both."""

MOST_STRAY_TERMS = 2
"""A negation or a figure still makes a conflict if one text adds up to this many other terms."""


def _stemmed(words: str) -> frozenset[str]:
    return frozenset(stems(words.split()))


def _groups(listed: str) -> list[frozenset[str]]:
    return [_stemmed(group) for group in listed.split(",")]


_LIGHT = _stemmed(
    """able ability capable capability provide send sent allow let enable permit possible for with
    in on at via to from and have has use using as"""
) | {PRODUCT}
_VALUES = _groups(
    """red amber green blue yellow orange grey gray black white purple,
    monday tuesday wednesday thursday friday saturday sunday,
    hourly daily nightly weekly monthly quarterly yearly annually,
    before after during, above below over under, mandatory required optional,
    allow permit prevent forbid prohibit deny block"""
)
"""Words that exclude each other even in a permission or a family."""
_CHOICES = _groups(
    """accept approve reject refuse, include exclude, show hide, keep delete, with without, and or,
    automatic automatically manual manually, ascending descending, first last, oldest newest,
    public private, encrypted unencrypted, left right, online offline, true false"""
)
"""Words that exclude each other, unless the texts only offer them."""
_ACTIONS = _groups(
    """enable disable, open close, lock unlock, start stop, on off, increase decrease,
    activate deactivate, connect disconnect"""
)
"""Opposite actions. One system does both, so they conflict only on one and the same occasion."""

_OPPOSITES = (*_ACTIONS, *_CHOICES, *_VALUES)
_ANY_OPPOSITE = frozenset[str]().union(*_OPPOSITES)
_NOT_ALWAYS_PLAIN = _LIGHT | _ANY_OPPOSITE
_BEFORE, _AFTER = stems(["before", "after"])

_OFFER = re.compile(
    r"\b(?:able|ability|capab\w+|allow|let|permit|support|provide|possible|may|can)\b"
    r"|\benable (?:\w+ ){1,3}to\b",
    re.IGNORECASE,
)
_ON_COMMAND = re.compile(
    r"\b(?:when|if|as) (?:so )?(?:commanded|requested|instructed|asked|told)\b"
    r"|\b(?:(?:up)?on (?:receipt of |receiving )?|when |by )(?:an? |the )?"
    r"(?:ground |user |operator )?(?:command|request|demand|message(?=,))\b",
    re.IGNORECASE,
)
"""The command is not named, so each response has a command of its own."""
_OCCASION = re.compile(
    r"\b(?:when|whenever|if|while|upon|once|after|before|during|at|always|default|within|be)\b",
    re.IGNORECASE,
)
_NAMES_A_VALUE = _stemmed("as in be use using via by")
_HAS_A_FIGURE = _stemmed("have at on with")
_SETS = _stemmed("set default limit")


class Verdict(NamedTuple):
    """What two texts are to each other, and in which `aspect` they differ.

    A `doubtful` pair is only similar, but has the shape of a conflict.
    """

    kind: PairKind
    aspect: str
    doubtful: bool = False

    @property
    def is_suspect(self) -> bool:
        """Whether the pair deserves a look before others that are as close."""
        return self.kind != "similar" or self.doubtful


class Difference(NamedTuple):
    """A verdict on two texts: `aspect` says in what they differ, and `words` quotes it."""

    kind: PairKind
    aspect: str
    words: str

    def __str__(self) -> str:
        return f"{self.aspect}: {self.words}" if self.words else self.aspect


def compare(one: str, other: str, in_family: bool = False) -> Difference:
    """Name the difference between two requirements.

    Parameters
    ----------
    one, other
        Their texts.
    in_family
        Whether other texts are as close to these as they are to each other, so that a change of
        one term is more likely a template at work than a conflict.

    Returns
    -------
    Difference
        Its `kind` is `conflict`, `duplicate` or `similar`.

    Examples
    --------
    >>> str(compare("It shall keep logs for 10 years.", "It shall keep logs for 6 years."))
    'number: "10 years" against "6 years"'
    """
    one, other = " ".join(one.split()), " ".join(other.split())
    verdict = judge(one, other, in_family)
    return Difference(verdict.kind, verdict.aspect, _quote(one, other))


class _Alignment(NamedTuple):
    """What each of two texts has that the other lacks, light words apart.

    `marked` holds figures, negations and the like, and `plain` the other terms. `rivals` are
    opposite words, the first of which are of the group `opposed`.
    """

    plain: list[list[Term]]
    marked: list[list[Term]]
    rivals: list[Term]
    opposed: frozenset[str]

    @property
    def aspects(self) -> list[str]:
        """The aspect of each marked term."""
        return [term.aspect for side in self.marked for term in side]


def judge(one: str, other: str, in_family: bool) -> Verdict:
    """Do as `compare` does for texts with single spaces, without the quotation."""
    left, right = terms(one), terms(other)
    aligned = _align(left, right)
    plain, marked, rivals, _ = aligned
    fewest, most = sorted(map(len, plain))
    if not most and not any(marked):
        if order := _order(left, right):
            return order
        if not rivals:
            swapped = _swapped(one, other)
            return Verdict("similar", "order") if swapped else Verdict("duplicate", "wording")
    if _are_many(fewest, most):
        close = fewest + most <= (1 - CLOSE) * (len(left) + len(right))
        negated = bool({"negation", "restriction"} & {*aligned.aspects})
        return Verdict("similar", "several terms" if fewest else "added detail", close and negated)
    if any(not term.response for term in (*plain[0], *plain[1], *rivals)):
        return Verdict("similar", "subject or condition", any(marked) and not fewest)
    if any(marked):
        return _judge_marks(aligned)
    if rivals:
        return _judge_rivals(aligned, one, other, in_family)
    if not fewest or most > 1:
        return Verdict("similar", "several terms" if fewest else "added detail")
    return _judge_term(plain[0][0], plain[1][0], left, in_family or _are_additive(one, other))


def are_only_similar(one: str, other: str) -> bool:
    """Say quickly whether two texts differ in too many terms for `judge` to call them more."""
    left, right = _plain_keys(one), _plain_keys(other)
    return _are_many(len(left - right), len(right - left))


def _are_many(one: int, other: int) -> bool:
    return min(one, other) > 1 or one + other > 2 * MOST_STRAY_TERMS


@lru_cache(maxsize=2**14)
def _plain_keys(text: str) -> frozenset[str]:
    return plain_keys(text) - _NOT_ALWAYS_PLAIN


def _are_additive(one: str, other: str) -> bool:
    """Whether the texts offer something or await a command, so that any number of such can hold."""
    return _await_commands(one, other) or bool(_OFFER.search(one) or _OFFER.search(other))


def _await_commands(one: str, other: str) -> bool:
    return bool(_ON_COMMAND.search(one) and _ON_COMMAND.search(other))


def _align(left: Sequence[Term], right: Sequence[Term]) -> _Alignment:
    left, right = _without_shared(left, right)
    sides = _only_in(left, right), _only_in(right, left)
    keys = [{term.key for term in side} for side in sides]
    candidates = () if any(map(_ANY_OPPOSITE.isdisjoint, keys)) else _OPPOSITES
    groups = [g for g in candidates if not (g.isdisjoint(keys[0]) or g.isdisjoint(keys[1]))]
    rivals = [t for side in sides for t in side if any(t.key in group for group in groups)]
    heavy = [[t for t in side if t.key not in _LIGHT and t not in rivals] for side in sides]
    plain = [[term for term in side if term.aspect == "term"] for side in heavy]
    marked = [[term for term in side if term.aspect != "term"] for side in heavy]
    if [term.key for side in marked for term in side] in (["all"], ["both"]):
        marked = [[], []]  # "Each invoice" says what "invoices" does.
    return _Alignment(plain, marked, rivals, groups[0] if groups else frozenset())


def _without_shared(*sides: Sequence[Term]) -> list[list[Term]]:
    """Both texts without the keys that each holds equally often, which are most of them."""
    one, other = (Counter([term.key for term in side]).items() for side in sides)
    unequal = {"not", *(key for key, _ in one ^ other)}
    return [[term for term in side if term.key in unequal] for side in sides]


def _only_in(one: Sequence[Term], other: Sequence[Term]) -> list[Term]:
    """The terms of `one` that are left once each term of `other` has taken its match."""
    spare: dict[str, list[bool]] = {}
    for term in other:
        spare.setdefault(term.key, []).append(term.response)
    moved, unmatched = [], []
    for term in one:
        if term.response in spare.get(term.key, ()):
            spare[term.key].remove(term.response)
        else:
            moved.append(term)
    for term in moved:  # It may match a term in the other part of the text, unless it negates.
        if spare.get(term.key) and term.key != "not":
            spare[term.key].pop()
        else:
            unmatched.append(term)
    return unmatched


def _judge_rivals(aligned: _Alignment, one: str, other: str, in_family: bool) -> Verdict:
    """Judge texts that hold opposite words."""
    if aligned.opposed in _VALUES:
        excluded = not _await_commands(one, other)
    else:
        on_one_occasion = aligned.opposed in _CHOICES or bool(_OCCASION.search(one))
        excluded = on_one_occasion and not in_family and not _are_additive(one, other)
    if excluded and not any(aligned.plain):
        return Verdict("conflict", "term")
    return Verdict("similar", "term", doubtful=not in_family)


def _judge_marks(aligned: _Alignment) -> Verdict:
    """Judge texts that differ in a negation, an "only", a quantifier or a figure."""
    plain, marked, aspects = aligned.plain, aligned.marked, aligned.aspects
    figures = [[term.quantity for term in side if term.quantity] for side in marked]
    most = max(map(len, plain))
    if _are_other_cases(aligned):
        return Verdict("similar", "subject or condition")
    if aligned.rivals:  # "Shall not allow" may be "shall prevent".
        return Verdict("similar", "negation" if "negation" in aspects else "several terms")
    if "restriction" in aspects and (not all(plain) or most == 1):
        return Verdict("conflict", "restriction")
    negated = aspects.count("negation") % 2
    if all(plain) or most > MOST_STRAY_TERMS or (negated and any(figures)):
        return Verdict("similar", "several terms", doubtful=True)
    if negated:
        return Verdict("conflict", "negation")
    if all(figures):
        for one, other in zip(*figures, strict=False):
            if one.clashes(other):
                return Verdict("conflict", "number" if one.sides == other.sides else "limit")
        return Verdict("similar", "bounds that fit")
    for aspect in ("limit", "quantifier"):
        if not most and all(any(term.aspect == aspect for term in side) for side in marked):
            return Verdict("conflict", aspect)
    return Verdict("similar", "added detail")


def _are_other_cases(aligned: _Alignment) -> bool:
    """Whether the conditions differ. One response at two thresholds is a conflict all the same."""
    early = [term for side in aligned.marked for term in side if not term.response]
    if all(term.aspect in ("restriction", "quantifier") for term in early):
        return False
    if any(aligned.plain) or len(early) != 2 or [*map(len, aligned.marked)] != [1, 1]:
        return True
    one, other = (term.quantity for term in early)
    return not (one and other and one.dimension and one.sides == other.sides)


def _judge_term(one: Term, other: Term, held: Sequence[Term], additive: bool) -> Verdict:
    """Two objects can both be acted on, but a thing has one format, means or value."""
    verb = next((term for term in held if term.response and term.key not in _LIGHT), None)
    if additive or one == verb:
        return Verdict("similar", "term")
    following = next((term for term in held if term.start > one.start), None)
    is_head = following is None or following.governor != one.governor or following.key in _LIGHT
    is_set = one.governor == "to" and verb is not None and verb.key in _SETS
    is_figure = one.key[0] == other.key[0] == "#" and one.governor in _HAS_A_FIGURE
    is_value = (
        is_set or is_figure or (one.governor in _NAMES_A_VALUE and other.governor in _NAMES_A_VALUE)
    )
    return (
        Verdict("conflict", "term")
        if is_value and is_head
        else Verdict("similar", "term", doubtful=True)
    )


def _order(left: Sequence[Term], right: Sequence[Term]) -> Verdict | None:
    """Compare two texts of the same terms that each put one thing before another."""
    one, other = _sequence(left), _sequence(right)
    if not (one and other):
        return None
    if one.earlier and one.earlier == other.earlier:
        return Verdict("duplicate", "wording")
    reversed_ = one.earlier & other.later and one.later & other.earlier
    if reversed_ and not any(term.key == "not" for term in left):
        return Verdict("conflict", "order" if one.joint == other.joint else "term")
    return None


class _Sequence(NamedTuple):
    earlier: set[str]
    joint: str
    later: set[str]


def _sequence(held: Sequence[Term]) -> _Sequence | None:
    """The keys that stand on just one side of a text's only "before" or "after"."""
    joints = [at for at, term in enumerate(held) if term.key in (_BEFORE, _AFTER)]
    if len(joints) != 1 or not (at := joints[0]):
        return None
    head, tail = ({term.key for term in part} - _LIGHT for part in (held[:at], held[at + 1 :]))
    earlier, later = (head, tail) if held[at].key == _BEFORE else (tail, head)
    return _Sequence(earlier - later, held[at].key, later - earlier)


def _swapped(one: str, other: str) -> bool:
    """Whether the same terms have changed their roles, as in "from A to B" and "from B to A"."""
    left, right = terms(one), terms(other)
    numbers = [[term.key for term in side if term.key.startswith("#")] for side in (left, right)]
    if numbers[0] != numbers[1]:
        return True
    if re.search(r"\bbe \w+ by\b", f"{one} {other}", re.IGNORECASE):
        return False
    moved = [at for at, (a, b) in enumerate(zip(left, right, strict=False)) if a.key != b.key]
    if len(left) == len(right) and len(moved) == 2:
        return not any(term.key in ("and", "or") for term in left[moved[0] : moved[1]])

    def trade_places(holds: Callable[[Term], bool]) -> bool:
        first, second = ({t.key for t in side if holds(t)} - _LIGHT for side in (left, right))
        return bool(first - second and second - first)

    subjects = len(left) == len(right) and trade_places(lambda term: not term.response)
    return subjects or trade_places(lambda term: term.governor == "from")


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
