"""Learning the smell model from labelled requirements."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tropism.core.files import PathLike
from tropism.core.tables import read_table
from tropism.design.requirements.smells import KINDS, Candidate, SmellModel, hedge_cues, word_key
from tropism.text.hedges import linear
from tropism.text.words import Span

SLACK = 0.1
"""The inverse of the ridge penalty, chosen on two thirds of the labelled texts."""


class Labelled(NamedTuple):
    """A text, its hedge cues, its smells as (kind, word key), and the document it comes from."""

    text: str
    cues: list[Span]
    smells: set[tuple[str, str]]
    document: str


def read_labels(path: PathLike) -> list[set[tuple[str, str]]]:
    """The smells of each row of a table with a column for each kind, its words joined by `*`."""
    table = read_table(path, KINDS)
    return [
        {
            (kind, word_key(word))
            for kind, cell in zip(KINDS, row, strict=True)
            for word in cell.split("*")
            if word_key(word)
        }
        for row in zip(*map(table.texts, KINDS), strict=True)
    ]


def read_labelled(path: PathLike) -> list[Labelled]:
    """`read_labels` with the columns `text` and `document`."""
    table = read_table(path, KINDS)
    texts = table.texts("text")
    return list(map(Labelled, texts, hedge_cues(texts), read_labels(path), table.texts("document")))


def read_dictionary(path: PathLike) -> dict[str, list[str]]:
    """The kinds of each `word` in a table with a column of 0 and 1 for some kinds."""
    table, listed = read_table(path, KINDS), dict[str, list[str]]()
    for kind in filter(table.find, KINDS):
        for word, flag in zip(table.texts("word"), table.texts(kind), strict=True):
            if flag == "1":
                listed.setdefault(word_key(word), []).append(kind)
    return listed


def train(examples: Sequence[Labelled], listed: Mapping[str, Sequence[str]]) -> SmellModel:
    """Learn the counts and weights of a smell model.

    Each text is judged twice: by the counts of all other texts, as a new requirement of a known
    document will be, and by those of the other documents alone, as a new document will be.
    """
    known = {f"{kind} {key}": (1, 1) for each in examples for kind, key in sorted(each.smells)}
    model = SmellModel(known, listed, {}, 0.5)
    found = [list(model.candidates(each.text, each.cues)) for each in examples]
    counts: dict[str, list[int]] = {}
    by_document: dict[tuple[str, str], list[int]] = {}
    for each, candidates in zip(examples, found, strict=True):
        labels = {name: _smells(each, one) for one in candidates for name in one.contexts}
        for name, label in labels.items():
            own = by_document.setdefault((each.document, name), [0, 0])
            for tally in (counts.setdefault(name, [0, 0]), own):
                tally[0] += label
                tally[1] += 1
    rows, truths = [], []
    for each, candidates in zip(examples, found, strict=True):
        for one in {one.contexts[0]: one for one in reversed(candidates)}.values():
            label = _smells(each, one)
            for left_out in (
                [(label, 1)] * 3,
                [by_document[each.document, n] for n in one.contexts],
            ):
                others = [
                    (counts[name][0] - hits, counts[name][1] - seen)
                    for name, (hits, seen) in zip(one.contexts, left_out, strict=True)
                ]
                if others[0][0] or model.sources[one.key][one.mark.kind] != "learned":
                    rows.append(model.features(one, others))
                    truths.append(label)
    matrix, names = linear.design(rows, least=3)
    weights = linear.named(names, *linear.regress(matrix, truths, SLACK))
    chances = np.array([linear.probability(weights, row) for row in rows])
    threshold = _cut(chances, truths, 2 * sum(len(each.smells) for each in examples))
    return replace(model, counts=counts, weights=weights, threshold=threshold)


def _smells(example: Labelled, found: Candidate) -> bool:
    return (found.mark.kind, found.key) in example.smells


def _cut(chances: np.ndarray, truths: Sequence[bool], wanted: int) -> float:
    """Half the best F1, which is the best threshold for calibrated chances."""
    hits = np.cumsum(np.array(truths)[np.argsort(-chances)])
    return round(float((hits / (np.arange(1, len(hits) + 1) + wanted)).max()), 3)
