"""A requirement as the terms by which it is compared with another."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from tropism.design.requirements.quantities import QUANTITY_WORDS, Quantity, quantities
from tropism.design.requirements.units import unit_named
from tropism.text.words import fold, stems, word_set

QUANTIFIERS = word_set("all most some few several many single multiple always sometimes both")
LIMITS = word_set("least most more less fewer minimum maximum exactly within < > <= >= ≤ ≥")
PREPOSITIONS = word_set("for with in on at via to from as by of into using than every per after")

NAMED_BOUND_REACH = 5
"""A "maximum" or "minimum" makes a bound of a figure that follows within this many terms."""

PRODUCT = "the product"
"""The key of "system" and the like where they name the thing that is specified."""

_PRODUCT_NAMES = word_set("system software application")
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


class _Word(NamedTuple):
    """A word as it is `folded`, and all that holds for it wherever it stands."""

    folded: str
    key: str
    is_minor: bool


@lru_cache(maxsize=2**16)
def _word(written: str) -> _Word:
    folded = fold(written).replace("’", "'").replace("-", "").removesuffix("'s")
    same = _SAME.get(folded, folded)
    key = same if same in QUANTIFIERS or same in LIMITS or same == "only" else stems([same])[0]
    return _Word(folded, key, not folded or folded in _MINOR or same in ("not", "only", "all"))


_NO_WORD = _Word("", "", is_minor=True)


@lru_cache(maxsize=2**14)
def terms(text: str) -> tuple[Term, ...]:
    """Return the terms of a text, without articles and modals. With no modal, all is response."""
    found: list[Term] = []
    response, governor, previous = not _ANY_MODAL.search(text), "", _NO_WORD
    for start, end, quantity in _tokens(text):
        if quantity:
            after_noun = not previous.is_minor and previous.key != governor
            amount = None if after_noun and _is_bare_figure(quantity, text) else quantity
            found.append(Term(quantity.key, start, end, response, governor, amount))
            previous = _NO_WORD
            continue
        previous = word, key, is_minor = _word(text[start:end])
        if word in _MODALS:
            response, governor = True, ""
        elif word in _CONDITIONS and found and found[-1].key != "only":
            response = False
        if word in _PRODUCT_NAMES and _is_agent(text, end, governor):
            key = PRODUCT
        if word not in _SILENT or (found and text[start:end] == "A"):
            found.append(Term(key, start, end, response, governor))
            if not governor and not is_minor:
                governor = key
        if word in PREPOSITIONS or word == "be":
            governor = word
    return tuple(_with_negated_bound(_with_named_bounds(found)))


def _is_agent(text: str, end: int, governor: str) -> bool:
    """Whether the word that ends here stands just before the modal, or after a passive's "by"."""
    return governor == "by" or bool(_ANY_MODAL.match(text, end + 1))


def plain_keys(text: str) -> frozenset[str]:
    """Return the keys of the words that are plain terms wherever they stand.

    This is far quicker than `terms`, since it need not find the quantities.
    """
    return frozenset(map(_plain_key, _WORD.findall(text))) - _NEVER_SURELY_PLAIN


@lru_cache(maxsize=2**16)
def _plain_key(written: str) -> str:
    """A word's key, or nothing for a word that could be a part of a quantity."""
    return "" if any(map(str.isdigit, written)) or unit_named(written) else _word(written).key


_NEVER_SURELY_PLAIN = frozenset(
    _word(each).key
    for each in (*_SILENT, *QUANTIFIERS, *LIMITS, *QUANTITY_WORDS, *_PRODUCT_NAMES, "not", "only")
) | {""}


def _is_bare_figure(quantity: Quantity, text: str) -> bool:
    """It has no unit and no bound, and no plural follows that it would count."""
    counts = re.match(
        r"(?: (?!(?:if|when|and|or|in|of|for|to|as)\b)[a-z]+)? [a-z]{3,}s\b",
        text[quantity.end : quantity.end + 30],
    )
    return not quantity.dimension and quantity.low == quantity.high and not counts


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
        kept.append(term)
        if term.quantity and term.quantity.sides[2]:
            near = range(len(kept) - 2, max(len(kept) - 2 - NAMED_BOUND_REACH, -1), -1)
            at = next((at for at in near if kept[at].key in ("maximum", "minimum")), None)
            if at is not None:
                bound = term.quantity.as_bound(is_upper=kept.pop(at).key == "maximum")
                kept[-1] = term._replace(key=bound.key, quantity=bound)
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
