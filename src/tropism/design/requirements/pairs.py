"""Ranking pairs of requirements: close to each other, and closer than to anything else."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tropism.design.requirements.differences import are_only_similar, compare, judge
from tropism.design.requirements.enterprise import name_key
from tropism.design.requirements.quantities import quantities
from tropism.design.requirements.records import Pair, PairKind, Totals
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
"""For a pair whose aligned words show a conflict, a duplicate or a change of one term."""
ALIGNED = 1000
"""This many of the best pairs are aligned, or `top` if that is more."""
NEAR_COPY = 0.6
"""So is every pair with at least this cosine, so that the totals do not depend on `top`."""
BLOCK = 4000

Indices = NDArray[np.intp]
Scores = NDArray[np.float32]


class Ranking(NamedTuple):
    """The most suspect pairs, and how many conflicts and duplicates there are in all."""

    pairs: list[Pair]
    totals: Totals


class _Judged(NamedTuple):
    score: float
    first: int
    second: int
    in_family: bool
    kind: PairKind


def rank_pairs(
    texts: Mapping[str, str], top: int, synonyms: Mapping[str, str] | None = None
) -> Ranking:
    """Find the `top` most suspect pairs among texts by id, and list them by their scores.

    If there is no room for all, conflicts are kept first, then duplicates, then the rest.
    """
    groups = _groups(texts)
    copies = _copies(groups)
    distinct = _with_terms([" ".join(texts[group[0]].split()) for group in groups], synonyms or {})
    judged = sorted(_judged(distinct, top), key=lambda each: -each.score)
    by_kind = {kind: [each for each in judged if each.kind == kind] for kind in get_args(PairKind)}
    totals = Totals(
        conflicts=len(by_kind["conflict"]), duplicates=len(copies) + len(by_kind["duplicate"])
    )
    room = max(top - totals["conflicts"], 0)
    # Copies leave half of their room to texts that say the same in other words.
    copies = copies[: room - min(len(by_kind["duplicate"]), room // 2)]
    pairs = [
        Pair(a=a, b=b, score=1.0, kind="duplicate", difference="the same text") for a, b in copies
    ]
    kept = [*by_kind["conflict"], *by_kind["duplicate"], *by_kind["similar"]][: top - len(copies)]
    for score, first, second, in_family, kind in sorted(kept, key=lambda each: -each.score):
        difference = str(compare(distinct[first], distinct[second], in_family))
        a, b = groups[first][0], groups[second][0]
        pairs.append(
            Pair(a=a, b=b, score=round(max(score, 0), 4), kind=kind, difference=difference)
        )
    return Ranking(pairs, totals)


def _groups(texts: Mapping[str, str]) -> list[list[str]]:
    """The ids of texts that are equal but for spacing and case, unless the case changes a unit."""
    alike: dict[str, list[str]] = {}
    for name, text in texts.items():
        alike.setdefault(name_key(text), []).append(name)
    groups: dict[object, list[str]] = {}
    for key, names in alike.items():
        for name in names:
            figures = quantities(" ".join(texts[name].split())) if len(names) > 1 else ()
            groups.setdefault((key, *(each.key for each in figures)), []).append(name)
    return list(groups.values())


def _copies(groups: Sequence[Sequence[str]]) -> list[tuple[str, str]]:
    """Each copy with its original. The groups take turns, so that a large one hides no other."""
    turns = [(turn, group[0], copy) for group in groups for turn, copy in enumerate(group[1:])]
    return [(a, b) for _, a, b in sorted(turns, key=lambda each: each[0])]


def _judged(texts: Sequence[str], top: int) -> Iterator[_Judged]:
    """Align the best pairs, and every other that is close enough to be a near-copy."""
    if len(texts) < 2:
        return
    first, second, cosines, family = closeness(texts, top)
    scores = cosines - SHARE * family
    chosen = cosines >= NEAR_COPY
    near = zip(first[chosen].tolist(), second[chosen].tolist(), strict=True)
    chosen[chosen.copy()] = [not are_only_similar(texts[a], texts[b]) for a, b in near]
    chosen[np.argsort(-scores, kind="stable")[: max(top, ALIGNED)]] = True
    columns = (
        each[chosen].tolist() for each in (scores, first, second, cosines - family < STANDS_OUT)
    )
    for score, a, b, in_family in zip(*columns, strict=True):
        verdict = judge(texts[a], texts[b], in_family)
        yield _Judged(
            (score + BONUS * verdict.is_suspect) / (1.001 + BONUS), a, b, in_family, verdict.kind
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
