"""The indexer: train it on a collection, then ask it for the subjects of new texts."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from tropism.core.errors import InputError, unknown
from tropism.core.files import PathLike
from tropism.core.progress import track
from tropism.text.indexing.evidence import Sample, gather_evidence
from tropism.text.indexing.features import Features, propose
from tropism.text.indexing.lexicon import Lexicon, Texts, count_terms
from tropism.text.indexing.mentions import Labels, find_mentions, index_labels
from tropism.text.indexing.model import Model, load_model, save_model
from tropism.text.indexing.ranker import BATCH, train_ranker
from tropism.text.ontology import Ontology
from tropism.text.ontology.hierarchy import pack

Method = Literal["rerank", "usi"]

SMALL_CORPUS_THRESHOLD = 0.3
NDCG_LIMIT = 10
"""Headings of a document that NDCG looks at, as in `annif eval`."""


@dataclass(frozen=True)
class Subject:
    """A proposed heading, with a score from 0 to 1."""

    id: str
    label: str
    score: float


@dataclass(frozen=True)
class Evaluation:
    """Proposed headings against the true ones. Every score is from 0 to 1.

    Attributes
    ----------
    documents
        How many documents were scored.
    micro_f1, micro_precision, micro_recall
        Of the headings above the model's threshold, with counts summed over the documents.
    f1_at_5
        Annif's F1@5: the F1 of the five best headings, averaged over documents with a subject.
    ndcg
        Annif's NDCG: the discounted gain of the ten best headings over that of all the true ones,
        averaged in the same way.
    """

    documents: int
    micro_f1: float
    micro_precision: float
    micro_recall: float
    f1_at_5: float = 0.0
    ndcg: float = 0.0


class Indexer:
    """Proposes headings of `ontology` for texts in `language`.

    `rerank` weighs neighbours' headings and the labels in the text with boosted trees. `usi` is
    the method of Fiorini et al. (2015), which looks at the neighbours alone.
    """

    def __init__(
        self, ontology: Ontology, method: Method = "rerank", language: str = "en", seed: int = 0
    ) -> None:
        if method not in ("rerank", "usi"):
            raise InputError(unknown("method", method, ("rerank", "usi")))
        self.ontology, self.method, self.language, self.seed = ontology, method, language, seed
        self._trained: Model | None = None

    @property
    def _model(self) -> Model:
        if self._trained is None:
            raise InputError("the indexer is not trained; call fit, or load a saved one")
        return self._trained

    def fit(self, texts: Iterable[str], subjects: Iterable[Iterable[str]]) -> Self:
        """Learn from texts and, for each, the ids of its subjects. Those with none are left out."""
        listed, gold = self._paired(texts, subjects)
        listed = [text for text, own in zip(listed, gold, strict=True) if own]
        if not listed:
            raise InputError("no document has a subject, so there is nothing to learn from")
        starts, items = pack([sorted(own) for own in gold if own])
        shape = len(listed), len(self.ontology)
        indexed = sparse.csr_array((np.ones(len(items), np.float32), items, starts), shape=shape)
        lexicon, hierarchy = Lexicon(self.language), self.ontology.hierarchy
        encoded = lexicon.read(listed, learn=True)
        labels, pairs = index_labels(self.ontology, lexicon), encoded.common_pairs()
        sample, deep = _sample(encoded, lexicon, pairs, labels), self.method == "rerank"
        ranker = train_ranker(sample, indexed, labels, hierarchy, self.seed) if deep else None
        evidence = gather_evidence(sample, indexed, labels, hierarchy, self.seed, bool(ranker))
        self._trained = Model(self.ontology, self.method, lexicon, pairs, labels, evidence, ranker)
        return self

    def predict(self, texts: Iterable[str]) -> list[list[str]]:
        """For each text, the ids of its subjects, best first."""
        ids = self.ontology.ids
        return [[ids[each] for each in found] for found, _ in self._ranked(_listed(texts), None)]

    def suggest(self, texts: Iterable[str], top: int | None = None) -> list[list[Subject]]:
        """`predict` with labels and scores; with `top`, that many whatever the threshold."""
        if top is not None and top < 1:
            raise InputError(f"top is {top}; expected 1 or more")
        ids, label = self.ontology.ids, self.ontology.label
        return [
            [Subject(ids[at], label(ids[at]), score) for at, score in zip(*ranked, strict=True)]
            for ranked in self._ranked(_listed(texts), top)
        ]

    def evaluate(self, texts: Iterable[str], subjects: Iterable[Iterable[str]]) -> Evaluation:
        """Score `predict` against the true subjects."""
        listed, gold = self._paired(texts, subjects)
        found, ranking = [], []
        threshold = _threshold(self._model)
        ranked = self._ranked(listed, len(self.ontology))
        for own, (headings, scores) in zip(gold, ranked, strict=True):
            found.append(headings[: sum(score >= threshold for score in scores)])
            if own:
                ranking.append((_f1(headings[:5], own), _ndcg(headings[:NDCG_LIMIT], own)))
        right = sum(len(own.intersection(each)) for own, each in zip(gold, found, strict=True))
        proposed, true = sum(map(len, found)), sum(map(len, gold))
        return Evaluation(
            len(listed),
            2 * right / max(proposed + true, 1),
            right / max(proposed, 1),
            right / max(true, 1),
            *(np.mean(ranking, axis=0).tolist() if ranking else ()),
        )

    def save(self, path: PathLike) -> None:
        """Write the model, with its vocabulary, as one npz file."""
        save_model(self._model, path)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read what `save` wrote."""
        model = load_model(path)
        method: Method = "usi" if model.method == "usi" else "rerank"
        indexer = cls(model.ontology, method, model.lexicon.language)
        indexer._trained = model
        return indexer

    def _paired(
        self, texts: Iterable[str], subjects: Iterable[Iterable[str]]
    ) -> tuple[list[str], list[set[int]]]:
        listed = _listed(texts)
        gold = [set(self.ontology.positions(ids).tolist()) for ids in subjects]
        if len(listed) != len(gold):
            raise InputError(f"there are {len(listed)} texts but {len(gold)} lists of subjects")
        return listed, gold

    def _ranked(
        self, texts: Sequence[str], top: int | None
    ) -> Iterator[tuple[list[int], list[float]]]:
        model = self._model
        for start in track(range(0, len(texts), BATCH), "Indexing"):
            encoded = model.lexicon.read(texts[start : start + BATCH])
            sample = _sample(encoded, model.lexicon, model.pairs, model.labels)
            (starts, headings), owners, features = propose(
                sample, model.evidence, model.labels, model.ontology.hierarchy
            )
            scores, threshold = _scores(model, features), _threshold(model)
            chosen = np.flatnonzero(scores >= (threshold if top is None else 1e-9))
            chosen = chosen[np.lexsort((-scores[chosen], owners[chosen]))]
            cuts = np.searchsorted(owners[chosen], np.arange(1, len(starts) - 1))
            for own in np.split(chosen, cuts):
                yield headings[own[:top]].tolist(), scores[own[:top]].tolist()


def _listed(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str):
        raise InputError("got one text; expected a list of texts")
    listed = list(texts)
    for number, text in enumerate(listed, 1):
        if not isinstance(text, str):
            raise InputError(f"text {number} is {type(text).__name__}; expected a string")
    return listed


def _sample(texts: Texts, lexicon: Lexicon, pairs: NDArray[np.int64], labels: Labels) -> Sample:
    return Sample(*texts, count_terms(texts, len(lexicon), pairs), find_mentions(texts, labels))


def _f1(found: list[int], true: set[int]) -> float:
    return 2 * len(true.intersection(found)) / (len(found) + len(true))


def _ndcg(found: list[int], true: set[int]) -> float:
    gain = sum(1 / math.log2(rank + 2) for rank, each in enumerate(found) if each in true)
    return gain / sum(1 / math.log2(rank + 2) for rank in range(len(true)))


def _threshold(model: Model) -> float:
    """The least score that is proposed."""
    if model.ranker:
        return model.ranker.threshold
    return 0.5 if model.method == "usi" else SMALL_CORPUS_THRESHOLD


def _scores(model: Model, features: Features) -> NDArray[np.float64]:
    if model.ranker:
        return model.ranker.scores(features)
    votes = np.minimum(features["votes_10"].astype(np.float64), 1)
    if model.method == "usi":  # a heading that it keeps ranks above any that it does not
        return np.asarray(0.51 * features["usi"] + 0.49 * votes)
    stated = 0.5 * (features["alone"] > 0) + 0.5 * features["stated"]
    return np.asarray(1 - (1 - 0.8 * votes) * (1 - stated))
