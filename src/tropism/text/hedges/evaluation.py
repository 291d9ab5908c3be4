"""Scoring a detector against a labelled corpus, as CoNLL-2010 did."""

from collections.abc import Sequence
from dataclasses import dataclass

from tropism.text.hedges.detector import Detector
from tropism.text.hedges.records import Example, Sentence


@dataclass(frozen=True)
class Score:
    """Precision, recall and F1, from 0 to 1."""

    precision: float
    recall: float
    f1: float

    @classmethod
    def of(cls, right: int, found: int, gold: int) -> "Score":
        """From the counts of right answers, of answers and of labels."""
        return cls(right / max(found, 1), right / max(gold, 1), 2 * right / max(found + gold, 1))


@dataclass(frozen=True)
class Evaluation:
    """The scores that the corpus has labels for; the others are None.

    A part of a cue is right when its span is exact. `exact_scope` is the share of rightly found
    cues whose scope has both ends right, and `scope_coverage` the share of cues that it rests on.
    """

    sentences: int
    uncertain: int
    sentence: Score
    cue: Score | None
    exact_scope: float | None
    scope_coverage: float | None


def evaluate(detector: Detector, examples: Sequence[Example]) -> Evaluation:
    """Run a detector on labelled sentences, and score it."""
    return compare(detector.annotate_each(example.text for example in examples), examples)


def compare(sentences: Sequence[Sentence], examples: Sequence[Example]) -> Evaluation:
    """Score results whose offsets count from the start of each sentence."""
    agreed = right = found = gold = scoped = matched = exact = 0
    for sentence, example in zip(sentences, examples, strict=True):
        agreed += sentence.uncertain and example.uncertain
        if example.marks is None:
            continue
        scopes = {hedge.cue: hedge.scope for hedge in sentence.hedges if hedge.uncertain}
        ours = {part for cue in scopes for part in cue}
        theirs = {part for mark in example.marks for part in mark.cue}
        right, found, gold = right + len(ours & theirs), found + len(ours), gold + len(theirs)
        for mark in example.marks:
            if mark.scope:
                scoped += 1
                matched += mark.cue in scopes
                exact += scopes.get(mark.cue) == mark.scope
    uncertain = sum(example.uncertain for example in examples)
    return Evaluation(
        len(examples),
        uncertain,
        Score.of(agreed, sum(sentence.uncertain for sentence in sentences), uncertain),
        Score.of(right, found, gold) if gold else None,
        exact / matched if matched else None,
        matched / scoped if scoped else None,
    )
