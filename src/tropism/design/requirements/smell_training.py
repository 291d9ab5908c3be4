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
LENIENCY = 0.04
"""Off the threshold. It costs nothing on familiar documents, and finds more in new ones."""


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
    """Each text is judged by the counts of the others, as an unseen text will be."""
    known = {f"{kind} {key}": (1, 1) for each in examples for kind, key in sorted(each.smells)}
    model = SmellModel(known, listed, {}, 0.5)
    found = [list(model.candidates(each.text, each.cues)) for each in examples]
    counts: dict[str, list[int]] = {}
    for each, candidates in zip(examples, found, strict=True):
        labels = {name: _smells(each, one) for one in candidates for name in one.contexts}
        for name, label in labels.items():
            hits, seen = counts.get(name, (0, 0))
            counts[name] = [hits + label, seen + 1]
    rows, truths = [], []
    for each, candidates in zip(examples, found, strict=True):
        for one in {one.contexts[0]: one for one in reversed(candidates)}.values():
            label = _smells(each, one)
            others = [(counts[name][0] - label, counts[name][1] - 1) for name in one.contexts]
            if others[0][0] or model.sources[one.key][one.mark.kind] != "learned":
                rows.append(model.features(one, others))
                truths.append(label)
    matrix, names = linear.design(rows, least=3)
    weights = linear.named(names, *linear.regress(matrix, truths, SLACK))
    chances = np.array([linear.probability(weights, row) for row in rows])
    return replace(model, counts=counts, weights=weights, threshold=_cut(chances, truths, examples))


def _smells(example: Labelled, found: Candidate) -> bool:
    return (found.mark.kind, found.key) in example.smells


def _cut(chances: np.ndarray, truths: Sequence[bool], examples: Sequence[Labelled]) -> float:
    """Half the best F1, which is the best threshold for calibrated chances, less `LENIENCY`."""
    hits = np.cumsum(np.array(truths)[np.argsort(-chances)])
    wanted = sum(len(each.smells) for each in examples)
    return round(float((hits / (np.arange(1, len(hits) + 1) + wanted)).max()) - LENIENCY, 3)
