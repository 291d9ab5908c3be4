"""Candidate headings for texts, each with the features by which it is ranked."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tropism.text.indexing.evidence import Evidence, Sample
from tropism.text.indexing.lexicon import unit_rows
from tropism.text.indexing.mentions import (
    ALONE,
    EXACT,
    FIRST,
    LABEL,
    LAST,
    NEAR,
    TEXT,
    Labels,
    coverage,
)
from tropism.text.indexing.relations import RELATIONS, relate
from tropism.text.indexing.selection import NEIGHBOURS
from tropism.text.neighbours import Nearest
from tropism.text.ontology.hierarchy import Hierarchy, Lists

DEPTH = 40
LEAST_VOTE, LEAST_LOG_ODDS, LEAST_CUES = 0.06, -3.5, 0.15
MOST_CANDIDATES = 1000
"""For one text. Only the labels in a book come near it."""
ABSENT = -20.0
"""Stands for a value that does not exist. It is below every real one."""

Features = dict[str, NDArray[Any]]


class Candidates(NamedTuple):
    """Each text's candidate headings, and each feature's values for them all, end to end."""

    headings: Lists
    owners: NDArray[np.int64]
    features: Features


def _votes(nearest: Nearest, depth: int, subjects: Any) -> Any:
    """Each heading's share among the nearest documents, which vote with their squared cosine."""
    weights = nearest.scores[:, :depth] ** 2
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-30)
    texts, ranks = np.nonzero(weights)
    voters = (weights[texts, ranks], (texts, nearest.rows[texts, ranks]))
    return sparse.csr_array(voters, shape=(len(weights), subjects.shape[0])) @ subjects


def _entries(matrix: Any) -> tuple[NDArray[np.int64], NDArray[Any]]:
    """A sparse matrix's rising keys, `row * width + column`, and its values."""
    matrix.sort_indices()
    rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    return rows * matrix.shape[1] + matrix.indices, matrix.data


def _look_up(
    wanted: NDArray[np.int64], keys: NDArray[np.int64], values: NDArray[Any], absent: float = 0
) -> NDArray[Any]:
    places = np.searchsorted(keys, wanted)
    found = np.append(keys, -1)[places] == wanted
    return np.where(found, np.append(values, values.dtype.type(0))[places], absent)


def _rate(record: NDArray[np.float32], prior: Any, weight: float) -> NDArray[np.float32]:
    return np.asarray((record[:, 1] + weight * prior) / (record[:, 0] + weight))


def _mentions(
    sample: Sample, evidence: Evidence, labels: Labels, size: int
) -> tuple[NDArray[np.int64], Features]:
    """The keys of the concepts that each text mentions, and features of those mentions."""
    rows = sample.mentions
    keys = rows[:, TEXT].astype(np.int64) * size + labels.concepts[rows[:, LABEL]]
    order = np.lexsort((-rows[:, NEAR], -rows[:, EXACT], keys))
    rows = rows[order]
    keys, starts = np.unique(keys[order], return_index=True)
    text, label = rows[starts, TEXT], rows[starts, LABEL]  # the label that is used most
    length = np.diff(sample.stems.starts)[text]
    first = np.minimum.reduceat(np.where(rows[:, FIRST], rows[:, FIRST], 2**30), starts)
    branch = _rate(evidence.branch_record[keys % size], 0.25, 0.01)
    concept = _rate(evidence.concept_record[keys % size], branch, 2)
    exact = np.add.reduceat(rows[:, EXACT], starts)
    return keys, {
        "exact": exact,
        "alone": np.add.reduceat(rows[:, ALONE], starts),
        "near": np.maximum.reduceat(rows[:, NEAR], starts),
        "density": exact / length,
        "first": first,
        "last": np.maximum.reduceat(rows[:, LAST], starts) / length,
        "in_title": first <= sample.titles[text],
        "label_kind": labels.kinds[label],
        "label_words": labels.stems.starts[label + 1] - labels.stems.starts[label],
        "label_seen": evidence.label_record[label, 0],
        "label_right": _rate(evidence.label_record[label], concept, 2),
        "concept_right": concept,
    }


def propose(sample: Sample, evidence: Evidence, labels: Labels, hierarchy: Hierarchy) -> Candidates:
    """The headings of neighbours, of labels in the text, of cue terms and of the linear model."""
    count, size = len(sample.titles), len(hierarchy.content)
    queries = unit_rows(sample.counts, evidence.rarity, evidence.searched)
    nearest = evidence.neighbours.nearest(queries, DEPTH)
    sources = {
        "votes_3": _entries(_votes(nearest, 3, evidence.subjects)),
        "votes_10": _entries(_votes(nearest, NEIGHBOURS, evidence.subjects)),
        "votes_40": _entries(_votes(nearest, DEPTH, evidence.subjects)),
        "cues": _entries(sample.counts @ evidence.cues),
    }
    linear = evidence.linear_scores(sample.counts)
    mentioned, of_mentions = _mentions(sample, evidence, labels, size)
    texts, likely = np.nonzero((linear > LEAST_LOG_ODDS) & (nearest.rows[:, :1] >= 0))
    floors = {"votes_10": 0, "votes_40": LEAST_VOTE, "cues": LEAST_CUES}
    pooled = [sources[name][0][sources[name][1] > floor] for name, floor in floors.items()]
    strongest = np.lexsort((-of_mentions["exact"], -of_mentions["near"], mentioned // size))
    crowded = _ranks(mentioned // size) >= MOST_CANDIDATES
    pooled += [mentioned[strongest[~crowded]], texts * size + evidence.linear_headings[likely]]
    keys = np.sort(np.concatenate(pooled))
    keys = keys[np.diff(keys, prepend=-1) > 0]
    owners, concepts = np.divmod(keys, size)
    headings = Lists(np.searchsorted(owners, np.arange(count + 1)), concepts.astype(np.int32))

    features = {name: _look_up(keys, *entries) for name, entries in sources.items()}
    mention = _look_up(keys, mentioned, np.arange(len(mentioned)), -1)
    for name, values in of_mentions.items():
        features[name] = np.append(values, ABSENT).astype(np.float32)[mention]
    column = np.full(size, -1)
    column[evidence.linear_headings] = np.arange(len(evidence.linear_headings))
    padded = np.pad(linear, ((0, 0), (0, 1)), constant_values=ABSENT)
    frequency, record = evidence.frequency[concepts], evidence.concept_record[concepts]
    shares = coverage(sample.stems, headings, labels, evidence.rarity)
    features |= dict(zip(("preferred", "covered", "mean_covered", "rarest"), shares.T, strict=True))
    features |= {
        "linear": padded[owners, column[concepts]],
        "frequency": frequency / evidence.subjects.shape[0],
        "unmentioned": (frequency - record[:, 1] + 0.5) / (frequency + 1),
        "branch_right": _rate(evidence.branch_record[concepts], 0.25, 0.01),
        "content": hierarchy.content[concepts],
        "ancestors": np.diff(hierarchy.ancestors.starts)[concepts],
        "labels": np.diff(labels.starts)[concepts],
        "nearest": nearest.scores[owners, 0],
        "familiar": nearest.scores[:, :NEIGHBOURS].mean(axis=1)[owners],
        "length": np.diff(sample.stems.starts)[owners],
    }
    weight = np.maximum(features["alone"], 0) + 2 * (features["in_title"] > 0)
    features["stated"] = np.maximum(features["label_right"], 0) * weight / (weight + 1)
    subjects = Lists(evidence.subjects.indptr, evidence.subjects.indices)
    related = relate(
        hierarchy,
        headings,
        np.column_stack([features["votes_40"], features["stated"]]).astype(np.float64),
        np.ascontiguousarray(nearest.rows[:, :NEIGHBOURS]),
        Lists(subjects.starts.astype(np.int64), subjects.items.astype(np.int32)),
    )
    return Candidates(headings, owners, features | dict(zip(RELATIONS, related.T, strict=True)))


def _ranks(owners: NDArray[np.int64]) -> NDArray[np.int64]:
    """Each item's place among those of its owner, where `owners` is sorted."""
    return np.arange(len(owners)) - np.searchsorted(owners, owners)
