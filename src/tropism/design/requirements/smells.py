"""Smells: listed and learned words, each judged in its context by a logistic model."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from tropism.core.files import read_model
from tropism.design.requirements.columns import MODAL
from tropism.design.requirements.smell_words import LIKELY, NOT_HEDGES, SURE
from tropism.text.hedges import Detector, linear
from tropism.text.words import Span, token_spans

KINDS = (
    *("subjective", "ambiguous", "loophole", "unverifiable", "superlative", "comparative"),
    *("negative", "pronoun", "uncertain", "polysemy"),
)
SHIPPED = Path(__file__).parent / "data" / "smells.json"
FORMAT = ("requirements.smells", 1)

MOST_WORDS, MOST_OBLIGATIONS, MOST_CLAUSES = 50, 2, 5
"""A text with more of one of these is `complex`."""

EVIDENCE = 4
"""A word that is always reported yields to the model once this many texts have held it."""

_CLAUSE = re.compile(r"\b(?:and|or|but|if|when|while|unless|except|which|whereas)\b", re.I)
_MEASURED = re.compile(r"(?:\s+than|\s+of)?\s+\d")

Counts = Mapping[str, Sequence[int]]


class Mark(NamedTuple):
    """A smell's place in its text."""

    start: int
    end: int
    kind: str


class Candidate(NamedTuple):
    """A word or phrase that may smell, as its `key`, with the keys of its neighbours."""

    mark: Mark
    key: str
    before: str
    after: str
    hedged: bool
    length: int

    @property
    def contexts(self) -> tuple[str, str, str]:
        """The names under which the word is counted: alone, and with each neighbour."""
        word = f"{self.mark.kind} {self.key}"
        return word, f"{word} <{self.before}", f"{word} >{self.after}"


@cache
def word_key(word: str) -> str:
    """Lower-case letters, less one final s.

    >>> word_key("At least,"), word_key("Pages")
    ('atleast', 'page')
    """
    return "".join(filter(str.isalpha, word.lower())).removesuffix("s")


def hedge_cues(texts: Sequence[str]) -> list[list[Span]]:
    """Where the hedge detector finds doubt or vagueness in each text."""
    # Blanked beforehand, the commonest cues cost the detector no search for their scopes.
    blanked = (_NOT_HEDGE.sub(lambda word: "x" * len(word[0]), text) for text in texts)
    return [
        [hedge.cue[0] for hedge in sentence.hedges if hedge.kind != "condition"]
        for sentence in Detector.load(domain="general").annotate_each(blanked)
    ]


def _any_of(entries: Iterable[str]) -> re.Pattern[str]:
    """A pattern for whole entries, longest first. Its look-ahead passes most words at once."""
    options = sorted(entries, key=lambda entry: (-len(entry), entry))
    initials = "".join(sorted({option[0] for option in options}))
    spaced = "|".join(options).replace("_", r"\s+")
    return re.compile(rf"\b(?=[{initials}])(?:{spaced})\b", re.IGNORECASE | re.ASCII)


_PHRASE = _any_of(
    entry
    for lists in (SURE, LIKELY)
    for entries in lists.values()
    for entry in entries
    if "_" in entry or "/" in entry
)
_NOT_HEDGE = _any_of(NOT_HEDGES)


@dataclass(frozen=True)
class SmellModel:
    """`counts` holds [texts labelled, texts seen] for each of a candidate's contexts.

    `listed` holds the kinds that ARTA's dictionary gives to a word.
    """

    counts: Counts
    listed: Mapping[str, Sequence[str]]
    weights: dict[str, float]
    threshold: float

    @cached_property
    def sources(self) -> dict[str, dict[str, str]]:
        """For each word that may smell: its kinds, and the best list that gives each."""
        found: dict[str, dict[str, str]] = {}
        for name, (hits, _) in self.counts.items():
            kind, key, *context = name.split(" ")
            if hits and not context:
                found.setdefault(key, {})[kind] = "learned"
        for key, kinds in self.listed.items():
            found.setdefault(key, {}).update(dict.fromkeys(kinds, "dictionary"))
        for source, lists in (("likely", LIKELY), ("sure", SURE)):
            for kind, entries in lists.items():
                for entry in entries:
                    found.setdefault(word_key(entry), {})[kind] = source
        return found

    def candidates(self, text: str, cues: Sequence[Span]) -> Iterator[Candidate]:
        """Each place and kind that the model has to judge."""
        spans = token_spans(text)
        keys = ["^", *(word_key(text[start:end]) or "#" for start, end in spans), "$"]
        sources = self.sources
        places = [
            (start, end, keys[at], keys[at + 1], keys[at + 2])
            for at, (start, end) in enumerate(spans)
            if keys[at + 1] in sources
        ]
        places += [(m.start(), m.end(), "", word_key(m[0]), "") for m in _PHRASE.finditer(text)]
        hedged = {start for start, _ in cues}
        for start, end, before, key, after in places:
            for kind in sources.get(key, ()):
                mark = Mark(start, end, kind)
                yield Candidate(mark, key, before, after, start in hedged, len(spans))

    def features(self, found: Candidate, counts: Sequence[Sequence[int]]) -> list[str]:
        """What the weights apply to. `counts` are those of the candidate's contexts."""
        kind = found.mark.kind
        source = self.sources[found.key][kind]
        (hits, seen), left, right = counts
        rate = int(10 * (hits + 0.3) / (seen + 1.2))
        return [
            kind,
            f"from {source}",
            f"{kind} from {source}",
            f"{source} {min(hits, 2)} of {min(seen, 3)}",
            *(f"rate over {step}" for step in range(rate)),
            *(f"length over {step}" for step in (15, 25, 40, 60) if found.length > step),
            f"before {_share(*left)}",
            f"after {_share(*right)}",
            f"hedged {found.hedged}",
        ]

    def chance(self, found: Candidate) -> float:
        """How likely a reviewer is to mark the candidate."""
        counts = [self.counts.get(name, (0, 0)) for name in found.contexts]
        kind, (hits, seen) = found.mark.kind, counts[0]
        source = self.sources[found.key][kind]
        if source == "learned" and hits < 2:  # one label may be a slip
            return 0.0
        if (source, kind, found.before) == ("dictionary", "ambiguous", "the"):
            return 0.0  # listed as an adverb, which it is not in "the back office"
        if source == "sure" and (kind == "loophole" or seen < EVIDENCE or 4 * hits >= seen):
            return 1.0
        return linear.probability(self.weights, self.features(found, counts))

    def marks(self, text: str, cues: Sequence[Span]) -> list[Mark]:
        """The smells of the ten kinds; each place has its likeliest kind."""
        best: dict[Span, tuple[float, Mark]] = {}
        for found in self.candidates(text, cues):
            chance, place = self.chance(found), found.mark[:2]
            if chance > best.get(place, (self.threshold,))[0] and not _harmless(found, text):
                best[place] = chance, found.mark
        marks: list[Mark] = []
        for start, end in sorted(best, key=lambda place: (place[0], -place[1])):
            if not marks or end > marks[-1].end:  # a phrase stands for the words in it
                marks.append(best[start, end][1])
        return marks


def _harmless(found: Candidate, text: str) -> bool:
    """A comparison that has its figure, or the month of May."""
    start, end, kind = found.mark
    if kind in ("comparative", "superlative") or found.key == "atleast":
        return bool(_MEASURED.match(text, end))
    return start > 0 and text[start:end] == "May"


def _share(hits: int, seen: int) -> str:
    return f"{round(3 * hits / seen)} of {min(seen, 3)}" if seen else "unseen"


@cache
def shipped() -> SmellModel:
    """The model that `scripts/train_smells.py` made."""
    saved = read_model(SHIPPED, *FORMAT)
    return SmellModel(saved["counts"], saved["listed"], saved["weights"], saved["threshold"])


def find_smells(texts: Sequence[str]) -> list[list[Mark]]:
    """The smells of each text, by position: the ten kinds, `hedge` and `complex`."""
    model, found = shipped(), []
    for text, cues in zip(texts, hedge_cues(texts), strict=True):
        marks = model.marks(text, cues)
        covered = {at for start, end, _ in marks for at in range(start, end)} if cues else set()
        marks += [Mark(start, end, "hedge") for start, end in cues if start not in covered]
        if (
            len(text.split()) > MOST_WORDS
            or len(MODAL.findall(text)) > MOST_OBLIGATIONS
            or len(_CLAUSE.findall(text)) > MOST_CLAUSES
        ):
            marks.append(Mark(0, len(text), "complex"))
        found.append(sorted(marks))
    return found
