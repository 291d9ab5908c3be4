"""Ranking pairs of requirements: close to each other, and closer than to anything else."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, combinations, islice, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tropism.design.requirements.differences import compare
from tropism.design.requirements.enterprise import name_key
from tropism.design.requirements.records import Pair
from tropism.text.words import words

ALL_PAIRS = 300
"""Up to this many texts, every pair is scored. Beyond it, each text's `CANDIDATES` are."""
CANDIDATES = 10
BUDGET = 10_000
"""A text looks up its words, rarest first, until they have led to this many texts."""

FAMILY = 3
"""A text's family is its nearest few neighbours, the other text of the pair apart."""
SHARE = 0.7
"""How much of the closeness to the families is taken off a pair's cosine."""
STANDS_OUT = 0.1
"""A pair that is no closer than this to each other than to their families is part of one."""
BONUS = 0.15
"""For a pair whose aligned words show a conflict or a duplicate."""
ALIGNED = 1000
"""This many of the best pairs are aligned, or `top` if that is more."""
BLOCK = 4000

Indices = NDArray[np.intp]
Scores = NDArray[np.float32]


def rank_pairs(
    texts: Mapping[str, str], top: int, synonyms: Mapping[str, str] | None = None
) -> list[Pair]:
    """The `top` most suspect pairs among texts by id. Texts equal but for case and spacing lead."""
    groups: dict[str, list[str]] = {}
    for name, text in texts.items():
        groups.setdefault(name_key(text), []).append(name)
    equal = [
        Pair(a=a, b=b, score=1.0, kind="duplicate", difference="the same text")
        for a, b in islice(_copies(list(groups.values())), top)
    ]
    names = [group[0] for group in groups.values()]
    if len(names) < 2 or len(equal) == top:
        return equal
    distinct = _with_terms([texts[name] for name in names], synonyms or {})
    first, second, cosines, family = closeness(distinct, top)
    scores, ranked = cosines - SHARE * family, []
    for at in np.argsort(-scores, kind="stable")[: max(top, ALIGNED)].tolist():
        a, b = first[at], second[at]
        found = compare(distinct[a], distinct[b], cosines[at] - family[at] < STANDS_OUT)
        score = (float(scores[at]) + BONUS * (found.kind != "similar")) / (1.001 + BONUS)
        ranked.append((score, names[a], names[b], found))
    ranked.sort(key=lambda each: -each[0])
    return equal + [
        Pair(a=a, b=b, score=round(max(score, 0), 4), kind=found.kind, difference=str(found))
        for score, a, b, found in ranked[: top - len(equal)]
    ]


def _copies(groups: Sequence[Sequence[str]]) -> Iterator[tuple[str, str]]:
    """Each copy with its original first, so that one large group cannot hide the others."""
    return chain(
        ((group[0], copy) for group in groups for copy in group[1:]),
        (pair for group in groups for pair in combinations(group[1:], 2)),
    )


def _with_terms(texts: list[str], synonyms: Mapping[str, str]) -> list[str]:
    """Texts in which each synonym, by its `name_key`, has given way to its term."""
    if not any(synonyms):
        return texts
    options = sorted(filter(None, synonyms), key=len, reverse=True)
    spaced = "|".join(r"\s+".join(map(re.escape, option.split())) for option in options)
    pattern = re.compile(rf"\b(?:{spaced})(?=s?\b)", re.IGNORECASE)
    return [pattern.sub(lambda m: synonyms.get(name_key(m[0]), m[0]), text) for text in texts]


def closeness(texts: Sequence[str], least: int = 0) -> tuple[Indices, Indices, Scores, Scores]:
    """Candidate pairs as two indices, their cosines, and the mean cosine to their families."""
    split = [words(text) for text in texts]
    counts, vocabulary = _counts(split)
    vectors = _tf_idf(counts @ _counts([_grams(word) for word in vocabulary])[0])
    if len(texts) <= ALL_PAIRS:
        first, second = np.triu_indices(len(texts), 1)
        cosines = (vectors @ vectors.T).toarray()[first, second]
    else:
        first, second = _candidates(split, max(CANDIDATES, 2 * least // len(texts) + 1))
        blocks = (slice(at, at + BLOCK) for at in range(0, len(first) + 1, BLOCK))
        cosines = np.concatenate(
            [vectors[first[block]].multiply(vectors[second[block]]).sum(axis=1) for block in blocks]
        )
    return first, second, cosines, _family(len(texts), first, second, cosines)


def _grams(word: str) -> list[str]:
    padded = f" {word} "
    return [padded[at : at + n] for n in (3, 4, 5) for at in range(len(padded) - n + 1)]


def _counts(rows: Sequence[Sequence[Any]]) -> tuple[Any, list[Any]]:
    """How often each row holds each item, and the items in the order of the columns."""
    numbers: dict[Any, int] = {}
    columns = np.array([numbers.setdefault(i, len(numbers)) for row in rows for i in row], np.int32)
    starts = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    held = np.ones(len(columns), np.float32), columns, starts
    matrix = sparse.csr_array(held, shape=(len(rows), len(numbers)))
    matrix.sum_duplicates()
    return matrix, list(numbers)


def _tf_idf(counts: Any) -> Any:
    """Unit rows with sublinear counts, made in place."""
    counts.sort_indices()
    holders = np.bincount(counts.indices, minlength=counts.shape[1])
    rarity = (1 + np.log((1 + counts.shape[0]) / (1 + holders))).astype(np.float32)
    counts.data = (1 + np.log(counts.data)) * rarity[counts.indices]
    counts.data /= np.repeat(np.sqrt(counts.power(2).sum(axis=1)), np.diff(counts.indptr))
    return counts


def _candidates(split: Sequence[Sequence[str]], count: int) -> tuple[Indices, Indices]:
    """The nearest texts by words and pairs of words, which is far cheaper than by characters."""
    from tropism.text.neighbours import Neighbours

    vectors = _tf_idf(_counts([[*row, *pairwise(row)] for row in split])[0])
    holders = np.bincount(vectors.indices, minlength=vectors.shape[1])
    queries = vectors.copy()
    rows = np.repeat(np.arange(len(split)), np.diff(queries.indptr))
    costs = holders[queries.indices]
    order = np.argsort(rows * (len(split) + 1) + costs, kind="stable")
    spent = np.cumsum(costs[order]) - costs[order]
    queries.data[order[spent - spent[queries.indptr[rows]] > BUDGET]] = 0
    queries.eliminate_zeros()
    nearest = Neighbours(vectors).nearest(queries, count, skip_own=True).rows
    own = np.nonzero(nearest >= 0)[0]
    other = nearest[nearest >= 0]
    codes = np.unique(np.minimum(own, other) * len(split) + np.maximum(own, other))
    return codes // len(split), codes % len(split)


def _family(size: int, first: Indices, second: Indices, cosines: Scores) -> Scores:
    owners, both = np.concatenate([first, second]), np.tile(cosines, 2)
    order = np.lexsort((-both, owners))
    ranks = np.arange(len(order)) - np.searchsorted(owners[order], owners[order])
    best = np.zeros((size, FAMILY + 1), np.float32)
    near = order[ranks <= FAMILY]
    best[owners[near], ranks[ranks <= FAMILY]] = both[near]
    others = best.sum(axis=1)[owners] - np.maximum(both, best[owners, FAMILY])
    family: Scores = others.reshape(2, -1).mean(axis=0) / FAMILY
    return family
