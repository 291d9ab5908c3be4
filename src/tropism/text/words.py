"""Tokens with offsets, stems, and scans for the labels of a vocabulary.

A *token* is what a reader sees as one word or mark (`IL-2`, `2.5`, `don't`, `,`). A *word* is a
run of letters and digits, folded for matching (`il`, `2`). Offsets count code points, half-open.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

from tropism.core.errors import needs_extra

with needs_extra("text"):
    import ahocorasick_rs
    import Stemmer

Span = tuple[int, int]

_ACCENTS = re.compile("[\u0300-\u036f]+")
_WORD = re.compile(r"[^\W_]+(?:[\u0300-\u036f]+[^\W_]*)*")
_ASCII_BREAKS = {code: chr(code).lower() if chr(code).isalnum() else " " for code in range(128)}
_TOKEN = re.compile(r"\w+(?:(?:[-'’]|(?<=\d)[.,](?=\d))\w+|[\u0300-\u036f]\w*)*|\S")


class Token(NamedTuple):
    """A word or mark as written, and where."""

    text: str
    start: int
    end: int


def tokens(text: str) -> list[Token]:
    """The tokens of a text, with their offsets.

    >>> [token.text for token in tokens("IL-2 doesn't rise (2.5 mg).")]
    ['IL-2', "doesn't", 'rise', '(', '2.5', 'mg', ')', '.']
    """
    return [Token(found[0], *found.span()) for found in _TOKEN.finditer(text)]


def token_texts(text: str) -> list[str]:
    """`tokens` without the offsets, which is faster."""
    return _TOKEN.findall(text)


def token_spans(text: str) -> list[Span]:
    """The offsets of `tokens` alone."""
    return [found.span() for found in _TOKEN.finditer(text)]


def fold(text: str) -> str:
    """Text without case or accents.

    >>> fold("Crème BRÛLÉE")
    'creme brulee'
    """
    if text.isascii():
        return text.lower()
    return _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())


def words(text: str) -> list[str]:
    """The folded words of a text. Hyphens, underscores and other marks part them.

    >>> words("Fresh_cut, café-like")
    ['fresh', 'cut', 'cafe', 'like']
    """
    if text.isascii():
        return text.translate(_ASCII_BREAKS).split()
    return [fold(word).replace(" ", "") for word in _WORD.findall(text)]


def word_set(listed: str) -> frozenset[str]:
    """The entries of a word list that is written with spaces between them."""
    return frozenset(listed.split())


def word_spans(text: str) -> list[Span]:
    """The offsets of each of `words(text)`."""
    return [found.span() for found in _WORD.finditer(text)]


@cache
def _stemmer(language: str) -> Any:
    try:
        return Stemmer.Stemmer(re.split("[-_]", language.lower())[0], 100_000)
    except (KeyError, UnicodeError):
        return None


def stems(folded: Sequence[str], language: str | None = "en") -> list[str]:
    """Snowball stems of lower-case words. A language that has no stemmer, or None, keeps them.

    >>> stems(["binding", "receptors"])
    ['bind', 'receptor']
    """
    stemmer = _stemmer(language) if language else None
    return stemmer.stemWords(folded) if stemmer else list(folded)


class Match(NamedTuple):
    """Label number `label` covers words `start` to `end` (half-open) of `words(text)`."""

    label: int
    start: int
    end: int


class LabelScanner:
    """Finds many labels in a text in one pass, as whole words, whatever their case or ending.

    `language=None` turns stemming off. `word_spans` turns a match into character offsets.

    >>> scanner = LabelScanner(["lemon", "lemon cake", "cake"])
    >>> scanner.scan("Two Lemon-cakes", longest=True)
    [Match(label=1, start=1, end=3)]
    """

    def __init__(self, labels: Iterable[str], language: str | None = "en") -> None:
        self.language = language
        numbers: dict[tuple[str, ...], list[int]] = {}
        for number, label in enumerate(labels):
            if key := tuple(stems(words(label), language)):
                numbers.setdefault(key, []).append(number)
        self._labels = [(len(key), found) for key, found in numbers.items()]
        patterns = [f" {' '.join(key)} " for key in numbers]
        self._automaton = ahocorasick_rs.AhoCorasick(patterns, store_patterns=False)

    def scan(self, text: str, longest: bool = False) -> list[Match]:
        """Every match, by position. `longest` leaves out those that lie inside a longer one."""
        return self.scan_stems(stems(words(text), self.language), longest)

    def scan_stems(self, stemmed: Sequence[str], longest: bool = False) -> list[Match]:
        """`scan` for a text that has been through `words` and `stems` already."""
        line = f" {' '.join(stemmed)} "
        found = self._automaton.find_matches_as_indexes(line, overlapping=True)
        found.sort(key=lambda match: (match[1], -match[2]))
        matches: list[Match] = []
        position = offset = reach = 0
        for pattern, start, end in found:
            position += line.count(" ", offset, start)
            offset = start
            if not longest or end > reach:
                length, labels = self._labels[pattern]
                matches += [Match(label, position, position + length) for label in labels]
                reach = end
        return matches
