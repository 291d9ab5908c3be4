"""A requirement as the terms by which it is compared with another."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from tropism.design.requirements.quantities import Quantity, quantities
from tropism.text.words import fold, stems, word_set

QUANTIFIERS = word_set("all most some few several many single multiple always sometimes both")
LIMITS = word_set("least most more less fewer minimum maximum exactly within < > <= >= ≤ ≥")
PREPOSITIONS = word_set("for with in on at via to from as by of into using than every per after")

NAMED_BOUND_REACH = 5
"""A "maximum" or "minimum" makes a bound of a figure that follows within this many terms."""

_WORD = re.compile(r"\w+(?:['’.]\w+)*(?:(?<=\be)-\w+)?[+#]*|[<>≤≥]=?|[$€£±≠]", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"<(?=[A-Za-z][^<>]{0,80}>)([^<>]*)>")
_MODALS = word_set("shall must should will may can cannot")
_ANY_MODAL = re.compile(rf"\b(?:{'|'.join(_MODALS)})\b", re.IGNORECASE)
_CONDITIONS = word_set("when whenever if while unless upon once where")
_FILLERS = word_set("a an the be is are been being of that which by then it its their do does s")
_SILENT = (_FILLERS | _MODALS) - {"cannot"}
_MINOR = _FILLERS | _MODALS | PREPOSITIONS | word_set("and or equal equals $ € £")
_SAME = {
    word: group.split()[0]
    for group in (
        "not no never cannot can't won't mustn't shouldn't don't doesn't none",
        "only solely exclusively",
        "all every each any",
        "when whenever if",
        "before prior",
        "maximum max maximal",
        "minimum min",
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


class Term(NamedTuple):
    """A word or quantity: the `key` by which it is compared, and its place.

    It is in the `response` if it follows the modal and is in no condition. `governor` is the last
    preposition before it, or "be", or else the verb. A number that only tells things apart, as in
    "pump 2", has no `quantity`.
    """

    key: str
    start: int
    end: int
    response: bool
    governor: str = ""
    quantity: Quantity | None = None

    @property
    def aspect(self) -> str:
        """What kind of difference this term makes."""
        if self.quantity:
            return "number"
        if self.key in ("not", "only"):
            return "negation" if self.key == "not" else "restriction"
        return (
            "quantifier" if self.key in QUANTIFIERS else "limit" if self.key in LIMITS else "term"
        )


@lru_cache(maxsize=2**14)
def terms(text: str) -> tuple[Term, ...]:
    """Return the terms of a text, without articles and modals. With no modal, all is response."""
    found: list[Term] = []
    response, governor, previous = not _ANY_MODAL.search(text), "", ""
    for start, end, quantity in _tokens(text):
        word = "" if quantity else fold(text[start:end]).replace("’", "'").replace("-", "")
        word = word.removesuffix("'s")
        if word in _MODALS:
            response, governor = True, ""
        elif word in _CONDITIONS and found and found[-1].key != "only":
            response = False
        if quantity:
            after_noun = bool(previous) and not _is_minor(previous) and _key(previous) != governor
            is_name = after_noun and _is_bare_figure(quantity, text)
            amount = None if is_name else quantity
            found.append(Term(quantity.key, start, end, response, governor, amount))
        elif word not in _SILENT or (found and text[start:end] == "A"):
            found.append(Term(_key(word), start, end, response, governor))
            if not governor and not _is_minor(word):
                governor = found[-1].key
        if word in PREPOSITIONS or word == "be":
            governor = word
        previous = word
    return tuple(_with_negated_bound(_with_named_bounds(found)))


def _is_minor(word: str) -> bool:
    return word in _MINOR or _SAME.get(word) in ("not", "only", "all")


def _is_bare_figure(quantity: Quantity, text: str) -> bool:
    """It has no unit and no bound, and no plural follows that it would count."""
    counts = re.match(
        r"(?: (?!(?:if|when|and|or|in|of|for|to|as)\b)[a-z]+)? [a-z]{3,}s\b",
        text[quantity.end : quantity.end + 30],
    )
    return not quantity.dimension and quantity.low == quantity.high and not counts


@lru_cache(maxsize=2**14)
def _key(word: str) -> str:
    word = _SAME.get(word, word)
    return word if word in QUANTIFIERS or word in LIMITS or word == "only" else stems([word])[0]


def _tokens(text: str) -> Iterator[tuple[int, int, Quantity | None]]:
    """The brackets of a placeholder such as `<limit>` are no signs of comparison."""
    text, done = _PLACEHOLDER.sub(r" \1 ", text), 0
    for each in quantities(text):
        yield from ((*word.span(), None) for word in _WORD.finditer(text, done, each.start))
        yield each.start, each.end, each
        done = each.end
    yield from ((*word.span(), None) for word in _WORD.finditer(text, done))


def _with_named_bounds(found: list[Term]) -> list[Term]:
    """Read "a maximum length of 8" as "a length of at most 8"."""
    kept: list[Term] = []
    for term in found:
        near = range(len(kept) - 1, max(len(kept) - 1 - NAMED_BOUND_REACH, -1), -1)
        at = next((at for at in near if kept[at].key in ("maximum", "minimum")), None)
        if at is not None and term.quantity and term.quantity.sides[2]:
            bound = term.quantity.as_bound(is_upper=kept.pop(at).key == "maximum")
            kept.append(term._replace(key=bound.key, quantity=bound))
        else:
            kept.append(term)
    return kept


def _with_negated_bound(found: list[Term]) -> list[Term]:
    """Read "shall not stay above 5" as "shall stay at most 5"."""
    negations = [at for at, term in enumerate(found) if term.key == "not" and term.response]
    bounds = [at for at, term in enumerate(found) if term.quantity and term.response]
    if len(negations) == len(bounds) == 1 and negations[0] < bounds[0]:
        term = found[bounds[0]]
        if term.quantity and not all(term.quantity.sides[:2]):
            other = term.quantity.negated()
            found[bounds[0]] = term._replace(key=other.key, quantity=other)
            del found[negations[0]]
    return found
