"""Where texts mention a vocabulary's labels: as they stand, reworded, or in scattered words."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tropism.core.compiled import kernel
from tropism.text.indexing.lexicon import Lexicon, Texts
from tropism.text.ontology import Ontology
from tropism.text.ontology.hierarchy import Lists, pack
from tropism.text.words import words

MAX_LABEL_WORDS = 10
SLACK = 3
"""The other words that may come between those of a reworded label."""

_QUALIFIER = re.compile(r"\s+\([^()]*\)$")

TEXT, LABEL, EXACT, ALONE, NEAR, FIRST, LAST = range(7)
"""Columns of `find_mentions`. ALONE counts the EXACT mentions that lie inside no longer one."""


class Labels(NamedTuple):
    """The labels of all concepts as stems; concept `c` owns `starts[c]:starts[c + 1]`.

    `kinds` is 0 for a preferred label, 1 for a synonym and 2 for an acronym. `anchored` lists,
    for each stem, the labels whose rarest stem it is.
    """

    stems: Lists
    starts: NDArray[np.int64]
    concepts: NDArray[np.int32]
    kinds: NDArray[np.int32]
    anchored: Lists


def spellings(label: str) -> Iterator[str]:
    """A label as running text has it.

    >>> list(spellings("Arthritis, Rheumatoid (disease)"))
    ['Rheumatoid Arthritis', 'Arthritis, Rheumatoid']
    """
    if label.endswith(")"):
        label = _QUALIFIER.sub("", label)
    if ", " in label:
        yield " ".join(reversed(label.split(", ")))
    yield label


def index_labels(ontology: Ontology, lexicon: Lexicon) -> Labels:
    """Encode every label, which adds its stems to the lexicon."""
    phrases, owners = [], []
    for concept, id in enumerate(ontology.ids):
        for order, label in enumerate(ontology.labels(id)):
            for spelling in spellings(label):
                if 0 < len(phrase := words(spelling)) <= MAX_LABEL_WORDS:
                    phrases.append(phrase)
                    acronym = len(phrase) == 1 and spelling[:-1].isupper()
                    owners.append((concept, 2 if acronym else min(order, 1)))
    starts, items = (each.tolist() for each in lexicon.encode(phrases, learn=True))
    distinct: dict[tuple[int, tuple[int, ...]], int] = {}
    for (concept, kind), start, end in zip(owners, starts, starts[1:], strict=False):
        distinct.setdefault((concept, tuple(items[start:end])), kind)
    stems = pack([phrase for _, phrase in distinct])
    concepts = np.array([concept for concept, _ in distinct], np.int32)
    uses = np.bincount(stems.items, minlength=len(lexicon)).tolist()
    anchors = np.array([min(phrase, key=uses.__getitem__) for _, phrase in distinct], np.int64)
    by_anchor = np.argsort(anchors, kind="stable").astype(np.int32)
    return Labels(
        stems,
        np.searchsorted(concepts, np.arange(len(ontology) + 1)),
        concepts,
        np.array(list(distinct.values()), np.int32),
        Lists(np.searchsorted(anchors[by_anchor], np.arange(len(lexicon) + 1)), by_anchor),
    )


def find_mentions(texts: Texts, labels: Labels) -> NDArray[np.int32]:
    """A row for each text and each label whose stems are all in it, in the order of the texts."""
    room, count = len(texts.stems.items) + 1, -1
    while count < 0:
        found = np.zeros((room, 7), np.int32)
        count = _find(texts.stems, labels, found)
        room *= 4
    return found[:count].copy()


@kernel
def _find(texts: Lists, labels: Labels, found: NDArray[np.int32]) -> int:
    """Fill `found` and return its used rows, or -1 if it is too short."""
    stems = texts.items
    earliest = np.zeros(len(labels.anchored.starts), np.int64)  # of each stem, plus one
    following, widest = np.zeros(len(stems), np.int64), np.zeros(len(stems), np.int64)
    places = np.zeros(len(found), np.int64)
    count = 0
    for text in range(len(texts.starts) - 1):
        start, end, first_row = texts.starts[text], texts.starts[text + 1], count
        for at in range(end - 1, start - 1, -1):
            following[at], earliest[stems[at]] = earliest[stems[at]] - 1, at + 1
        for at in range(start, end):
            stem = stems[at]
            if earliest[stem] != at + 1:
                continue
            for entry in range(labels.anchored.starts[stem], labels.anchored.starts[stem + 1]):
                label = labels.anchored.items[entry]
                word, last = labels.stems.starts[label], labels.stems.starts[label + 1]
                while word < last and earliest[labels.stems.items[word]]:
                    word += 1
                if word == last:
                    if count == len(found):
                        return -1
                    found[count, TEXT], found[count, LABEL], places[count] = text, label, at
                    count += 1
        # Whether a mention stands alone is known only once all have been seen.
        for second_pass in range(2):
            for row in range(first_row, count):
                label, at = found[row, LABEL], places[row]
                phrase = labels.stems.items[
                    labels.stems.starts[label] : labels.stems.starts[label + 1]
                ]
                while at >= 0:
                    begin = _exact_start(stems, start, end, at, phrase)
                    if second_pass:
                        found[row, ALONE] += begin >= 0 and widest[at] == len(phrase)
                    elif begin >= 0 or _is_near(stems, start, end, at, phrase):
                        found[row, NEAR] += 1
                        found[row, LAST] = at - start + 1
                        if not found[row, FIRST]:
                            found[row, FIRST] = at - start + 1
                        if begin >= 0:
                            found[row, EXACT] += 1
                            for place in range(begin, begin + len(phrase)):
                                widest[place] = max(widest[place], len(phrase))
                    at = following[at]
        for at in range(start, end):
            earliest[stems[at]] = 0
    return count


@kernel
def _exact_start(
    stems: NDArray[np.int32], start: int, end: int, at: int, phrase: NDArray[np.int32]
) -> int:
    """Where `phrase` begins if it covers place `at` of the text `start:end`, or else -1."""
    for begin in range(max(start, at - len(phrase) + 1), min(at, end - len(phrase)) + 1):
        same = 0
        while same < len(phrase) and stems[begin + same] == phrase[same]:
            same += 1
        if same == len(phrase):
            return begin
    return -1


@kernel
def _is_near(
    stems: NDArray[np.int32], start: int, end: int, at: int, phrase: NDArray[np.int32]
) -> bool:
    reach = len(phrase) - 1 + SLACK
    for stem in phrase:
        place, stop = max(start, at - reach), min(end, at + reach + 1)
        while place < stop and stems[place] != stem:
            place += 1
        if place == stop:
            return False
    return True


@kernel
def coverage(
    texts: Lists, candidates: Lists, labels: Labels, weights: NDArray[np.float32]
) -> NDArray[np.float32]:
    """How much of each candidate's labels its text holds, with stems counted by `weights`.

    The columns are the share of the preferred label, that of the best label, the mean share,
    and the heaviest stem found.
    """
    shares = np.zeros((len(candidates.items), 4), np.float32)
    seen_in = np.zeros(len(weights), np.int64)
    for text in range(len(texts.starts) - 1):
        for at in range(texts.starts[text], texts.starts[text + 1]):
            seen_in[texts.items[at]] = text + 1
        for pair in range(candidates.starts[text], candidates.starts[text + 1]):
            concept = candidates.items[pair]
            first, last = labels.starts[concept], labels.starts[concept + 1]
            for label in range(first, last):
                held, whole, heaviest = 0.0, 1e-9, 0.0
                for word in range(labels.stems.starts[label], labels.stems.starts[label + 1]):
                    stem = labels.stems.items[word]
                    whole += weights[stem]
                    if seen_in[stem] == text + 1:
                        held += weights[stem]
                        heaviest = max(heaviest, weights[stem])
                if label == first:
                    shares[pair, 0] = held / whole
                shares[pair, 1] = max(shares[pair, 1], held / whole)
                shares[pair, 2] += held / whole / (last - first)
                shares[pair, 3] = max(shares[pair, 3], heaviest)
    return shares
