"""Texts as numbered stems, and as counts of stems and of common pairs of them."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain, repeat
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tropism.text.ontology.hierarchy import Lists
from tropism.text.words import stems, words

UNKNOWN = 0
MAX_TITLE_CHARACTERS = 400
MOST_PAIRS = 100_000
LEAST_PAIR_COUNT = 5

_TITLE_END = re.compile(r"[.?!]\s|\n")


class Texts(NamedTuple):
    """Each text's stems, and how many of them are its title: the first line or sentence."""

    stems: Lists
    titles: NDArray[np.int64]

    def owners(self) -> NDArray[np.int64]:
        """For each stem, the text that it is in."""
        return np.repeat(np.arange(len(self.titles)), np.diff(self.stems.starts))

    def pairs(self) -> NDArray[np.int64]:
        """Each stem and the next as one number; -1 at the end of a text."""
        starts, items = self.stems
        pairs = items.astype(np.int64) << 32 | np.roll(items, -1)
        pairs[starts[starts > 0] - 1] = -1
        return pairs

    def common_pairs(self) -> NDArray[np.int64]:
        """The sorted pairs that are frequent enough to be terms of their own."""
        pairs, counts = np.unique(self.pairs(), return_counts=True)
        counts[pairs < 0] = 0
        top = np.argsort(-counts, kind="stable")[:MOST_PAIRS]
        return np.sort(pairs[top[counts[top] >= LEAST_PAIR_COUNT]])


class Lexicon:
    """Numbers the stems of one language."""

    def __init__(self, language: str, known: Sequence[str] = ("",)) -> None:
        self.language = language
        self.numbers = {stem: number for number, stem in enumerate(known)}

    def __len__(self) -> int:
        return len(self.numbers)

    def encode(self, phrases: Sequence[Sequence[str]], learn: bool) -> Lists:
        """Lists of words as lists of numbers. A new stem gets one if `learn`, else `UNKNOWN`."""
        distinct = list(dict.fromkeys(chain.from_iterable(phrases)))
        stemmed, known = stems(distinct, self.language), self.numbers
        numbers: Iterable[int] = (
            [known.setdefault(stem, len(known)) for stem in stemmed]
            if learn
            else map(known.get, stemmed, repeat(UNKNOWN))
        )
        number_of = dict(zip(distinct, numbers, strict=True))
        starts = np.cumsum([0, *map(len, phrases)], dtype=np.int64)
        flat = map(number_of.__getitem__, chain.from_iterable(phrases))
        return Lists(starts, np.fromiter(flat, np.int32, starts[-1]))

    def read(self, texts: Sequence[str], learn: bool = False) -> Texts:
        """`encode` whole texts, a thousand at a time, since words take far more room."""
        lengths, items = [np.zeros(1, np.int64)], [np.empty(0, np.int32)]
        for at in range(0, len(texts), 1000):
            part = self.encode([words(text) for text in texts[at : at + 1000]], learn)
            lengths.append(np.diff(part.starts))
            items.append(part.items)
        heads = (text.lstrip()[:MAX_TITLE_CHARACTERS] for text in texts)
        titles = [len(words(_TITLE_END.split(head, maxsplit=1)[0])) for head in heads]
        encoded = Lists(np.cumsum(np.concatenate(lengths)), np.concatenate(items))
        return Texts(encoded, np.array(titles, np.int64))


def count_terms(texts: Texts, stem_count: int, pairs: NDArray[np.int64]) -> Any:
    """A sparse row for each text: `1 + ln count` of each stem, then of each of `pairs`.

    A term of the title counts three times.
    """
    starts, items = texts.stems
    owners, found = texts.owners(), texts.pairs()
    weights = np.where(np.arange(len(items)) < (starts[:-1] + texts.titles)[owners], 3, 1)
    places = np.searchsorted(pairs, found)
    paired, known = np.append(pairs, -2)[places] == found, items != UNKNOWN
    rows = np.concatenate([owners[known], owners[paired]], dtype=np.int32)
    columns = np.concatenate([items[known], stem_count + places[paired]], dtype=np.int32)
    counts = sparse.csr_array(
        (np.concatenate([weights[known], weights[paired]], dtype=np.float32), (rows, columns)),
        shape=(len(texts.titles), stem_count + len(pairs)),
    )
    counts.data = 1 + np.log(counts.data)
    return counts


def unit_rows(counts: Any, weights: NDArray[np.float32], used: NDArray[np.bool_]) -> Any:
    """TF-IDF rows of length 1, less the columns not `used`: a text of new words comes out short."""
    rows = counts.copy()
    rows.data *= weights[rows.indices]
    lengths = np.sqrt((rows * rows).sum(axis=1))
    rows.data *= used[rows.indices] / np.repeat(np.maximum(lengths, 1e-9), np.diff(rows.indptr))
    rows.eliminate_zeros()
    return rows
