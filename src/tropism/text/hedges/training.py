"""Learning cues, scopes and sentence verdicts from a labelled corpus."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from tropism.core.errors import InputError
from tropism.core.progress import track
from tropism.text.hedges import cues, lexicon, linear, parsing, verdicts
from tropism.text.hedges.lexicon import Candidate, Lexicon
from tropism.text.hedges.linear import Weights
from tropism.text.hedges.model import Model, shipped
from tropism.text.hedges.records import Example, Mark, Parser
from tropism.text.hedges.scopes import Boundaries, Surroundings
from tropism.text.hedges.tagging import Tagged, lowered
from tropism.text.words import Span, token_spans, token_texts

PAPER_EMPHASIS = 3.0
"""Full papers hedge in more ways than abstracts, and corpora have fewer of them."""

CUE_SLACK = 0.3
CUE_THRESHOLD = 0.4
"""Near half the F1 that is reached, which is where a calibrated classifier's F1 is highest."""

SCOPE_SLACK = 0.3


def train(examples: Sequence[Example], seed: int = 0, parser: Parser | None = None) -> Model:
    """Fit what the examples have labels for. The other parts are the shipped model's."""
    if len({example.uncertain for example in examples}) < 2:
        raise InputError("training needs both certain and uncertain sentences")
    marked = [example for example in examples if example.marks is not None]
    model = Model([], {}, {}, {}, {}, {}, {}, {})
    if any(example.marks for example in marked):
        patterns, weights = fit_cues(marked)
        model = replace(model, patterns=patterns, cues=weights)
        scoped = [each for each in marked if any(mark.scope for mark in each.marks or ())]
        if scoped:
            sentences = [Tagged.of(example.text) for example in scoped]
            left, right = fit_scopes(scoped, sentences, patterns)
            model = replace(model, left=left, right=right)
            if parser:
                left, right = fit_scopes(scoped, parsing.parsed(sentences), patterns)
                model = replace(model, parsed_left=left, parsed_right=right)
    if 2 * sum(bool(example.marks) for example in marked) <= sum(e.uncertain for e in examples):
        sentence_weights, window_weights = verdicts.fit(examples, seed)
        model = replace(model, sentences=sentence_weights, windows=window_weights)
    if not model.cues:
        model = replace(model, patterns=shipped().patterns, cues=shipped().cues)
    if not model.left:
        scopes = ("left", "right", "parsed_left", "parsed_right", "credit")
        model = replace(model, **{part: getattr(shipped(), part) for part in scopes})
    return model


def _tokens_of(spans: list[Span], parts: Iterable[Span]) -> list[int]:
    return sorted(
        {at for a, b in parts for at, (start, end) in enumerate(spans) if start < b and a < end}
    )


def _new_patterns(examples: Sequence[Example]) -> list[str]:
    """The cues that the lexicon would not find exactly. Of several words, only repeated ones."""
    known, counts = Lexicon(lexicon.science()), Counter[str]()
    for example in examples:
        if not example.marks:
            continue
        tokens, spans = token_texts(example.text), token_spans(example.text)
        words = lexicon.uncontracted(lowered(tokens))
        found = {candidate.parts for candidate in known.scan(tokens, words)}
        for mark in example.marks:
            places = _tokens_of(spans, mark.cue)
            if lexicon.runs(places) not in found and all(words[at][0].isalpha() for at in places):
                counts[" ~ ".join(" ".join(words[a:b]) for a, b in lexicon.runs(places))] += 1
    return sorted(text for text, count in counts.items() if count > 1 or " " not in text)


def fit_cues(examples: Sequence[Example]) -> tuple[list[str], Weights]:
    """The corpus's own patterns, and the weights that judge every candidate."""
    patterns = _new_patterns(examples)
    scanner = lexicon.assemble(patterns, "science")
    rows, labels, emphasis = [], [], []
    for example in track(examples, "Cues"):
        tokens = token_texts(example.text)
        words = lexicon.uncontracted(lowered(tokens))
        parts = [part for mark in example.marks or () for part in mark.cue]
        gold = set(_tokens_of(token_spans(example.text), parts)) if parts else set()
        for found in scanner.scan(tokens, words):
            rows.append(cues.features(tokens, words, found))
            labels.append(any(not gold.isdisjoint(range(*part)) for part in found.parts))
            emphasis.append(PAPER_EMPHASIS if example.paper else 1.0)
    matrix, names = linear.design(rows)
    coefficients, bias = linear.regress(matrix, labels, CUE_SLACK, emphasis)
    shift = float(np.log(CUE_THRESHOLD / (1 - CUE_THRESHOLD)))
    return patterns, linear.named(names, coefficients, bias - shift)


def _candidate(sentence: Tagged, mark: Mark, found: list[Candidate]) -> Candidate:
    parts = lexicon.runs(_tokens_of(sentence.spans, mark.cue))
    same = (candidate for candidate in found if candidate.start == parts[0][0])
    return next(same, Candidate(lexicon.pattern("other", "epistemic", "learned"), parts))


def fit_scopes(
    examples: Sequence[Example], sentences: list[Tagged], patterns: list[str]
) -> tuple[Weights, Weights]:
    """The weights for stopping on the left, and on the right."""
    scanner = lexicon.assemble(patterns, "science")
    lefts, rights = [], []
    for example, sentence in zip(examples, sentences, strict=True):
        found = scanner.scan(token_texts(sentence.text), sentence.words)
        for mark in example.marks or ():
            if mark.scope:
                places = _tokens_of(sentence.spans, [mark.scope])
                around = Surroundings(sentence, _candidate(sentence, mark, found))
                lefts.append((around.lefts(), places[0], example.paper))
                rights.append((around.rights(), places[-1] + 1, example.paper))
    return _fit_stops(lefts), _fit_stops(rights)


def _fit_stops(walks: list[tuple[Boundaries, int, bool]]) -> Weights:
    rows, labels, emphasis = [], [], []
    for boundaries, goal, paper in track(walks, "Scopes"):
        passed = []
        for place, features in boundaries:
            passed.append(features)
            if place == goal:
                rows += passed
                labels += [False] * (len(passed) - 1) + [True]
                emphasis += [PAPER_EMPHASIS if paper else 1.0] * len(passed)
                break
    matrix, names = linear.design(rows, least=2)
    return linear.named(names, *linear.regress(matrix, labels, SCOPE_SLACK, emphasis))
