"""The detector: sentences in; verdicts, hedges and relations out."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice, pairwise
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from tropism.core.errors import InputError, unknown
from tropism.core.files import PathLike
from tropism.text.hedges import (
    clinical,
    cues,
    lexicon,
    linear,
    parsing,
    relations,
    scopes,
    senses,
    verdicts,
)
from tropism.text.hedges.lexicon import Candidate
from tropism.text.hedges.model import Model, shipped
from tropism.text.hedges.records import ONLY_LISTED, Domain, Hedge, Parser, Relation, Sentence
from tropism.text.hedges.sentences import read_blocks, split_blocks
from tropism.text.hedges.tagging import Tagged, lowered
from tropism.text.words import Span, token_texts

LISTED = 0.9
"""The probability given to a cue of everyday or clinical English, which no model has judged."""

OUT_OF_DOMAIN = 3.0
"""Everyday English divides the classifier's odds by this: it has seen only scientific senses."""

BATCH = 64


class Detector:
    """Finds what a writer does not stand behind.

    >>> (sentence,) = Detector.load().annotate("The crack may extend under load.")
    >>> sentence.uncertain, sentence.excerpt(sentence.hedges[0].scope)
    (True, 'may extend under load')
    """

    def __init__(
        self, model: Model, domain: Domain = "science", parser: Parser | None = None
    ) -> None:
        if domain not in get_args(Domain):
            raise InputError(unknown("domain", domain, get_args(Domain)))
        if parser not in (None, *get_args(Parser)):
            raise InputError(unknown("parser", parser, get_args(Parser)))
        if parser and not model.parsed_left:
            raise InputError("the model was trained without a parser; train it with --parser spacy")
        self.model, self.domain, self.parser = model, domain, parser
        self._lexicon = lexicon.assemble(model.patterns, domain)
        if parser:
            parsing.pipeline()

    @classmethod
    def load(
        cls, path: PathLike | None = None, domain: Domain = "science", parser: Parser | None = None
    ) -> "Detector":
        """A detector with a saved model, or with the shipped one."""
        return cls(shipped() if path is None else Model.read(path), domain, parser)

    def predict(self, sentences: Iterable[str]) -> NDArray[np.bool_]:
        """Whether each sentence is uncertain."""
        if isinstance(sentences, str):
            raise InputError("predict takes a list of sentences; for running text, use annotate")
        return np.fromiter((self._judge(text)[0] >= 0.5 for text in sentences), np.bool_)

    def annotate(self, text: str, lines: bool = False) -> list[Sentence]:
        """The sentences of a text, with their hedges. With `lines`, each line is one sentence."""
        return [sentence for sentence, _ in self._annotate(_split(text, lines))]

    def annotate_each(self, sentences: Iterable[str]) -> list[Sentence]:
        """One result for each string, taken as a sentence, with offsets into that string."""
        return [sentence for sentence, _ in self._annotate((0, text) for text in sentences)]

    def annotate_file(self, path: PathLike, lines: bool = False) -> Iterator[Sentence]:
        """`annotate` for a file of any size, which is read as the sentences are taken."""
        found = self._annotate(split_blocks(read_blocks(path), lines, path))
        return (sentence for sentence, _ in found)

    def relations(self, text: str, lines: bool = False) -> list[Relation]:
        """The subject–relation–object triples of a text, each with its doubt and negation."""
        return list(self._relate(_split(text, lines)))

    def relations_in_file(self, path: PathLike, lines: bool = False) -> Iterator[Relation]:
        """`relations` for a file of any size."""
        return self._relate(split_blocks(read_blocks(path), lines, path))

    def _chance(self, tokens: list[str], words: list[str], found: Candidate) -> float:
        """The probability that a candidate is a cue."""
        if found.pattern.prior == "always":
            return LISTED
        if senses.is_plain(words, found):
            return 0.0
        if self.domain == "findings" and not senses.doubts_finding(found):
            return 0.0
        chance = linear.probability(self.model.cues, cues.features(tokens, words, found))
        if self.domain == "general":
            chance /= chance + (1 - chance) * OUT_OF_DOMAIN
        return chance

    def _judge(self, text: str) -> tuple[float, list[Candidate]]:
        """The sentence's probability, and its cues."""
        tokens = token_texts(text)
        words = lexicon.uncontracted(lowered(tokens))
        best, accepted = 0.0, []
        for found in self._lexicon.scan(tokens, words):
            chance = self._chance(tokens, words, found)
            if chance >= 0.5:
                accepted.append(found)
            if chance > best and found.pattern.kind not in ONLY_LISTED:
                best = chance
        if ruled := [e for e in clinical.scan(tokens, words) if not senses.is_plain(words, e)]:
            best, accepted = max(best, LISTED), _joined(accepted, ruled)
        if self.model.sentences:
            best = verdicts.probability(self.model.sentences, self.model.windows, text)
            if best < 0.5:
                accepted = [found for found in accepted if found.pattern.kind in ONLY_LISTED]
        return best, accepted

    def _annotate(
        self, sentences: Iterator[tuple[int, str]], tag_all: bool = False
    ) -> Iterator[tuple[Sentence, Tagged | None]]:
        while batch := list(islice(sentences, BATCH if self.parser else 1)):
            judged = [self._judge(text) for _, text in batch]
            wanted = [at for at, (_, found) in enumerate(judged) if found or tag_all]
            ready = [Tagged.of(batch[at][1]) for at in wanted]
            tagged = dict(zip(wanted, parsing.parsed(ready) if self.parser else ready, strict=True))
            for at, ((start, text), (chance, found)) in enumerate(zip(batch, judged, strict=True)):
                hedges = self._hedges(tagged[at], found, start) if found else ()
                shown = int(chance * 1e4) / 1e4  # rounded down, so that it never crosses a half
                sentence = Sentence(start, start + len(text), text, chance >= 0.5, shown, hedges)
                yield sentence, tagged.get(at)

    def _scope(self, sentence: Tagged, found: Candidate) -> Span:
        if found.pattern.kind in ONLY_LISTED:
            return scopes.phrase(sentence, found)
        if len(sentence.words) > scopes.LONGEST:
            return scopes.short(sentence, found)
        if found.pattern.kind == "weasel":
            return scopes.clause(sentence, found)
        model, around = self.model, scopes.Surroundings(sentence, found)
        left = scopes.first_stop(model.parsed_left if sentence.tree else model.left, around.lefts())
        weights = model.parsed_right if sentence.tree else model.right
        return min(left, found.start), max(scopes.first_stop(weights, around.rights()), found.end)

    def _hedges(self, sentence: Tagged, found: list[Candidate], offset: int) -> tuple[Hedge, ...]:
        spans = _nested([self._scope(sentence, each) for each in found], found)
        return tuple(
            Hedge(
                tuple(sentence.span(*part, offset) for part in each.parts),
                sentence.span(*span, offset),
                cues.kind(sentence, each),
                None if each.pattern.kind in ONLY_LISTED else cues.source(sentence, each),
            )
            for each, span in zip(found, spans, strict=True)
        )

    def _relate(self, sentences: Iterator[tuple[int, str]]) -> Iterator[Relation]:
        annotated = chain(self._annotate(sentences, tag_all=True), [None])
        preceding = None
        for current, following in pairwise(annotated):
            if current and (tagged := current[1]):
                yield from relations.extract(
                    current[0], tagged, preceding, following and following[1]
                )
                preceding = tagged


def _split(text: str, lines: bool) -> Iterator[tuple[int, str]]:
    """A byte-order mark that the caller left in the text is skipped, but counted."""
    return split_blocks([" " + text[1:] if text[:1] == "\ufeff" else text], lines, "the text")


def _joined(accepted: list[Candidate], ruled: list[Candidate]) -> list[Candidate]:
    """The cues in text order, with each ruled one that shares no token with another."""
    doubts = [each for each in accepted if each.pattern.kind not in ONLY_LISTED]
    taken = {at for each in doubts for part in each.parts for at in range(*part)}
    for each in ruled:
        if taken.isdisjoint(own := range(each.start, each.end)):
            taken.update(own)
            doubts.append(each)
    listed = [e for e in accepted if e.pattern.kind in ONLY_LISTED and e.start not in taken]
    return sorted(doubts + listed, key=lambda each: each.start)


def _nested(spans: list[Span], found: list[Candidate]) -> list[Span]:
    """Scopes that nest. Where two cross, the first to open is cut short, or else stretched."""
    ends = [end for _, end in spans]
    enclosing: list[int] = []
    for inner in sorted(range(len(spans)), key=lambda at: (spans[at][0], -spans[at][1])):
        start, end = spans[inner]
        while enclosing and ends[outer := enclosing[-1]] < end and found[outer].end <= start:
            ends[outer] = min(ends[outer], start)
            enclosing.pop()
        for outer in reversed(enclosing):
            if ends[outer] >= end:
                break
            ends[outer] = end
        enclosing.append(inner)
    return [(start, end) for (start, _), end in zip(spans, ends, strict=True)]
