"""What an indexed collection says about headings: neighbours, cue terms and labels' records."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tropism.text.indexing.lexicon import unit_rows
from tropism.text.indexing.linear import fit_linear
from tropism.text.indexing.mentions import EXACT, LABEL, TEXT, Labels
from tropism.text.neighbours import Neighbours
from tropism.text.ontology.hierarchy import Hierarchy, Lists

LINEAR_HEADINGS = 384
LINEAR_TERMS = 24_000
LEAST_LINEAR_DOCUMENTS = 8
LEAST_CUE = 0.15
"""A term is a cue for a heading if at least this share of its documents have the heading."""
STOP_SHARE, STOP_DOCUMENTS = 0.3, 100
"""A term in more than both of these is too common to find neighbours by."""


class Sample(NamedTuple):
    """Texts as the model sees them: stems, title lengths, term counts and label mentions."""

    stems: Lists
    titles: NDArray[np.int64]
    counts: Any
    mentions: NDArray[np.int32]

    def take(self, chosen: NDArray[np.int64]) -> "Sample":
        """The texts at the rising places `chosen`."""
        lengths, kept = np.diff(self.stems.starts), np.zeros(len(self.titles), np.bool_)
        kept[chosen] = True
        starts = np.concatenate([[0], np.cumsum(lengths[chosen])])
        mentions = self.mentions[kept[self.mentions[:, TEXT]]]
        mentions[:, TEXT] = np.searchsorted(chosen, mentions[:, TEXT])
        stems = Lists(starts, self.stems.items[np.repeat(kept, lengths)])
        return Sample(stems, self.titles[chosen], self.counts[chosen], mentions)


@dataclass(frozen=True)
class Evidence:
    """Learned from one collection. `vectors`, `subjects` and `cues` are sparse matrices.

    A `*_record` has two columns: the documents that mention a label, concept or branch, and
    those of them that are indexed with it.
    """

    rarity: NDArray[np.float32]
    searched: NDArray[np.bool_]
    vectors: Any
    subjects: Any
    cues: Any
    linear_terms: NDArray[np.int64]
    linear_headings: NDArray[np.int64]
    linear_weights: NDArray[np.float32]
    label_record: NDArray[np.float32]
    concept_record: NDArray[np.float32]
    branch_record: NDArray[np.float32]

    @cached_property
    def neighbours(self) -> Neighbours:
        """The index of the collection's documents."""
        return Neighbours(self.vectors)

    @cached_property
    def frequency(self) -> NDArray[np.float32]:
        """How many documents have each heading."""
        return np.asarray(self.subjects.sum(axis=0), np.float32)

    def linear_scores(self, counts: Any) -> NDArray[np.float32]:
        """The log odds of each of `linear_headings`, for each text."""
        vectors = _linear_vectors(counts, self.rarity, self.linear_terms)
        return np.asarray(vectors @ self.linear_weights[:-1] + self.linear_weights[-1])


def _linear_vectors(counts: Any, rarity: NDArray[np.float32], terms: NDArray[np.int64]) -> Any:
    return unit_rows(counts[:, terms], np.sqrt(rarity[terms]), np.ones(len(terms), np.bool_))


def _most(counts: NDArray[Any], most: int, least: int) -> NDArray[np.int64]:
    top = np.argsort(-counts, kind="stable")[:most]
    return np.sort(top[counts[top] >= least])


def gather_evidence(
    sample: Sample, subjects: Any, labels: Labels, hierarchy: Hierarchy, seed: int, deep: bool
) -> Evidence:
    """Learn from texts and their sparse rows of `subjects`; only neighbours unless `deep`."""
    size, width = sample.counts.shape
    spread = np.bincount(sample.counts.indices, minlength=width)
    rarity = (1 + np.log((1 + size) / (1 + spread))).astype(np.float32)
    searched = (spread > 0) & (spread <= max(STOP_SHARE * size, STOP_DOCUMENTS))
    terms = _most(spread, LINEAR_TERMS * deep, 3)
    headings = _most(subjects.sum(axis=0), LINEAR_HEADINGS * deep, LEAST_LINEAR_DOCUMENTS)
    vectors = _linear_vectors(sample.counts, rarity, terms)
    weights = np.zeros((1, 0), np.float32)
    if deep:
        weights = fit_linear(vectors, subjects[:, headings], seed)
    return Evidence(
        rarity,
        searched,
        unit_rows(sample.counts, rarity, searched),
        subjects,
        _cues(sample.counts, spread * (searched & deep), subjects),
        terms,
        headings,
        weights.astype(np.float16).astype(np.float32),  # as they are saved
        *_records(sample.mentions, subjects, labels, hierarchy),
    )


def _cues(counts: Any, spread: NDArray[np.int64], subjects: Any) -> Any:
    """Terms by headings: how surely the term brings a heading that is otherwise rare."""
    usual = subjects.sum(axis=0) / subjects.shape[0]
    rare = subjects * (usual < LEAST_CUE / 3).astype(np.float32)
    holders = sparse.csr_array((counts * (spread > 1) > 0).T, dtype=np.float32)
    blocks = []
    for start in range(0, len(spread), 4096):  # the whole product would not fit in memory
        block = holders[start : start + 4096] @ rare
        share = (block.data - 1) / np.repeat(
            spread[start : start + 4096] + 1, np.diff(block.indptr)
        )
        block.data = np.where(share >= LEAST_CUE, share**2, 0).astype(np.float32)
        block.eliminate_zeros()
        blocks.append(block.copy())
    return sparse.vstack(blocks, format="csr")


def _records(
    mentions: NDArray[np.int32], subjects: Any, labels: Labels, hierarchy: Hierarchy
) -> tuple[NDArray[np.float32], ...]:
    size = subjects.shape[1]
    texts, found = mentions[mentions[:, EXACT] > 0][:, [TEXT, LABEL]].T.astype(np.int64)
    stated = subjects.tocoo()
    pairs = texts * size + labels.concepts[found]
    right = np.isin(pairs, stated.row.astype(np.int64) * size + stated.col)

    def record(keys: NDArray[Any], hits: NDArray[np.bool_], width: int) -> NDArray[np.float32]:
        columns = [np.bincount(each, minlength=width) for each in (keys, keys[hits])]
        return np.column_stack(columns).astype(np.float32)

    pairs, once = np.unique(pairs, return_index=True)
    by_concept = record(pairs % size, right[once], size)
    # A branch speaks for concepts never seen, so each concept in it has about one voice.
    starts, items = hierarchy.ancestors
    above = sparse.csr_array((np.ones(len(items), np.float32), items, starts), shape=(size, size))
    under = above.T @ (by_concept / (by_concept[:, :1] + 2))
    closeness = (hierarchy.content**2 + 0.01) / (under[:, 0] + 3)
    by_branch = above @ (under * closeness[:, None])
    return record(found, right, len(labels.kinds)), by_concept, by_branch.astype(np.float32)
