"""Learning to score candidates, from documents that the evidence has not seen."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tropism.core.progress import track
from tropism.text.indexing.evidence import Sample, gather_evidence
from tropism.text.indexing.features import Features, propose
from tropism.text.indexing.forest import Forest, grow_forest
from tropism.text.indexing.lexicon import unit_rows
from tropism.text.indexing.mentions import Labels
from tropism.text.ontology.hierarchy import Hierarchy

BATCH = 250
"""Texts whose candidates are held at once."""
LEAST_DOCUMENTS, LEAST_EXAMPLES = 100, 100
"""With fewer documents, or right or wrong candidates, there is too little to grow trees on."""
RANDOM_FOLDS, TOPIC_FOLDS, TOPICS = 6, 3, 9
MOST_HELD_OUT = 8000
"""For each of the two kinds of fold."""
TUNING_SHARE = 0.1
EASY_SHARE = 0.15
"""Of the wrong candidates with little to speak for them, this share is learned from."""


@dataclass(frozen=True)
class Ranker:
    """Trees over the named features, and the score from which a heading is proposed."""

    forest: Forest
    names: list[str]
    threshold: float

    def scores(self, features: Features) -> NDArray[np.float64]:
        """The probability that each candidate is right."""
        return self.forest.chances(_matrix(features, self.names))


def _matrix(features: Features, names: list[str]) -> NDArray[np.float32]:
    return np.array([features[name] for name in names], np.float32).T.copy()


def _topics(counts: Any, random: np.random.Generator) -> NDArray[np.int64]:
    """Each text's cluster, by a few rounds of spherical k-means."""
    size, width = counts.shape
    spread = np.bincount(counts.indices, minlength=width)
    rarity = np.log((1 + size) / (1 + spread)).astype(np.float32)
    vectors = unit_rows(counts, rarity, spread > 1)
    topics = random.integers(TOPICS, size=size)
    for _ in range(15):
        centres = vectors.T @ np.eye(TOPICS, dtype=np.float32)[topics]
        topics = (vectors @ (centres / (np.linalg.norm(centres, axis=0) + 1e-9))).argmax(axis=1)
    return np.asarray(topics)


def _folds(counts: Any, random: np.random.Generator) -> Iterator[NDArray[np.bool_]]:
    """Documents to hold out: some at random, and whole topics, as a new field would come."""
    size = counts.shape[0]
    at_random = random.permutation(size) % RANDOM_FOLDS
    for groups in (at_random, _topics(counts, random) % TOPIC_FOLDS):
        taken = 0
        for group in np.unique(groups):
            held = groups == group
            if taken < MOST_HELD_OUT and held.mean() < 0.8:
                taken += held.sum()
                yield held


def train_ranker(
    sample: Sample, subjects: Any, labels: Labels, hierarchy: Hierarchy, seed: int
) -> Ranker | None:
    """Grow the trees and tune the threshold, or give None for a corpus too small for that."""
    if len(sample.titles) < LEAST_DOCUMENTS:
        return None
    random = np.random.default_rng(seed)
    tunes = random.permutation(len(sample.titles)) < TUNING_SHARE * len(sample.titles)
    parts, names, gold = [], [], 0
    for held in track(list(_folds(sample.counts, random)), "Learning from held-out documents"):
        rest = np.flatnonzero(~held)
        evidence = gather_evidence(sample.take(rest), subjects[rest], labels, hierarchy, seed, True)
        tried = np.sort(random.permutation(np.flatnonzero(held))[:MOST_HELD_OUT])
        gold += subjects[tried[tunes[tried]]].nnz
        for texts in np.split(tried, range(BATCH, len(tried), BATCH)):
            headings, owners, features = propose(sample.take(texts), evidence, labels, hierarchy)
            if not len(owners):
                continue
            names, tuning = list(features), tunes[texts[owners]]
            right = subjects[texts[owners], headings.items] > 0
            easy = ~right & ~tuning & (features["votes_40"] < 0.2) & (features["stated"] < 0.15)
            kept = ~easy | (random.random(len(easy)) < EASY_SHARE)
            weights = np.where(easy, 1 / EASY_SHARE, 1)
            parts.append(
                [each[kept] for each in (_matrix(features, names), right, weights, tuning)]
            )
    if not parts:
        return None
    rows, right, weights, tuning = (np.concatenate(each) for each in zip(*parts, strict=True))
    del parts
    if min(right[~tuning].sum(), (~right[~tuning]).sum()) < LEAST_EXAMPLES or not tuning.any():
        return None
    forest = grow_forest(rows[~tuning], right[~tuning], weights[~tuning], seed)
    return Ranker(forest, names, _threshold(forest.chances(rows[tuning]), right[tuning], gold))


def _threshold(chances: NDArray[np.float64], right: NDArray[np.bool_], gold: int) -> float:
    """Half the best micro-F1: the best cut for calibrated chances, and steadier than the peak."""
    hits = np.cumsum(right[np.argsort(-chances)])
    return max(float((hits / (np.arange(1, len(hits) + 1) + gold)).max()), 0.05)
