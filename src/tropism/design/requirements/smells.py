"""Smells: listed and learned words, each judged in its context by a logistic model."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from tropism.core.files import read_model
from tropism.design.requirements.columns import MODAL
from tropism.design.requirements.smell_words import LIKELY, NOT_HEDGES, SURE
from tropism.design.requirements.word_roles import Phrase, capitalised_names, is_verb, named_phrases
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

LEAST_LABELS = 2
"""A word that no list holds smells only if this many texts mark it, since a label may slip."""

EVIDENCE = 4
"""A word that is always reported yields to the model once this many texts have held it."""

_OF_ANY_ROLE = ("polysemy", "uncertain")
"""A verb or a name can have several meanings, and "MAY" is often written in capitals."""

_CLAUSE = re.compile(r"\b(?:and|or|but|if|when|while|unless|except|which|whereas)\b", re.I)
_MEASURED = re.compile(r"(?:\s+than(?: or equal to)?|\s+of)?\s+(?:[\d<]|(?:one|two|zero)\b)")
_IN_CONDITION = re.compile(r"\b(?:if|when|while|unless)\b(?:(?!shall|must|should)[^,.;])*$", re.I)

Counts = Mapping[str, Sequence[int]]


class Mark(NamedTuple):
    """A smell's place in its text."""

    start: int
    end: int
    kind: str


class Candidate(NamedTuple):
    """A word or phrase that may smell, as its `key`, with the keys of its neighbours.

    Its `role` is "verb", "name" or "other".
    """

    mark: Mark
    key: str
    before: str
    after: str
    role: str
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

    `listed` holds the kinds that ARTA's dictionary gives to a word. Only for `polysemy` does that
    make the word a candidate, since it also calls "channel" and "return" vague.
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
            if "polysemy" in kinds:
                found.setdefault(key, {})["polysemy"] = "dictionary"
        for source, lists in (("likely", LIKELY), ("sure", SURE)):
            for kind, entries in lists.items():
                for entry in entries:
                    found.setdefault(word_key(entry), {})[kind] = source
        return found

    def candidates(
        self, text: str, cues: Sequence[Span], names: Container[Phrase] = ()
    ) -> Iterator[Candidate]:
        """Yield each place and kind that the model has to judge.

        Verbs and parts of names are not vague. `names` holds the document's `named_phrases`.
        """
        spans = token_spans(text)
        keys = ["^", *(word_key(text[start:end]) or "#" for start, end in spans), "$"]
        sources = self.sources
        words = [text[start:end].lower() for start, end in spans]
        capitalised, hedged = capitalised_names(text, spans), {start for start, _ in cues}
        for at, (start, end) in enumerate(spans):
            before, key, after = keys[at : at + 3]
            if key not in sources:
                continue
            named = at in capitalised or (key, after) in names or (before, key) in names
            role = "name" if named else "verb" if is_verb(words, at) else "other"
            for kind, source in sources[key].items():
                if _can_smell(kind, source, role, key):
                    mark = Mark(start, end, kind)
                    yield Candidate(mark, key, before, after, role, start in hedged, len(spans))
        for phrase in _PHRASE.finditer(text):
            for kind in sources.get(key := word_key(phrase[0]), ()):
                mark = Mark(*phrase.span(), kind)
                yield Candidate(mark, key, "", "", "other", phrase.start() in hedged, len(spans))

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
            f"{kind} as {found.role}",
            f"{source} in dictionary {kind in self.listed.get(found.key, ())}",
        ]

    def chance(self, found: Candidate) -> float:
        """How likely a reviewer is to mark the candidate."""
        counts = [self.counts.get(name, (0, 0)) for name in found.contexts]
        kind, (hits, seen) = found.mark.kind, counts[0]
        source = self.sources[found.key][kind]
        if source == "learned" and hits < LEAST_LABELS:
            return 0.0
        if source == "sure" and (kind == "loophole" or seen < EVIDENCE or 4 * hits >= seen):
            return 1.0
        return linear.probability(self.weights, self.features(found, counts))

    def marks(self, text: str, cues: Sequence[Span], names: Container[Phrase] = ()) -> list[Mark]:
        """The smells of the ten kinds; each place has its likeliest kind."""
        best: dict[Span, tuple[float, Mark]] = {}
        for found in self.candidates(text, cues, names):
            chance, place = self.chance(found), found.mark[:2]
            if chance > best.get(place, (self.threshold,))[0] and not _harmless(found, text):
                best[place] = chance, found.mark
        marks: list[Mark] = []
        for start, end in sorted(best, key=lambda place: (place[0], -place[1])):
            if not marks or end > marks[-1].end:  # a phrase stands for the words in it
                marks.append(best[start, end][1])
        return marks


def _can_smell(kind: str, source: str, role: str, key: str) -> bool:
    if kind in _OF_ANY_ROLE or role == "other" or key in ("tbd", "tbc"):
        return True
    return role == "verb" and (kind, source) == ("unverifiable", "sure")  # "shall minimise"


def _harmless(found: Candidate, text: str) -> bool:
    """A comparison that has its figure, the most recent thing, a condition's "not", or May."""
    start, end, kind = found.mark
    if (found.key, found.after) == ("most", "recent") or (found.before, found.key) == (
        "most",
        "recent",
    ):
        return True
    if kind in ("comparative", "superlative") or found.key in ("atleast", "minimum", "maximum"):
        return bool(_MEASURED.match(text, end))
    if kind == "negative":
        return bool(_IN_CONDITION.search(text, max(start - 200, 0), start))
    return start > 0 and text[start:end] == "May"


def _share(hits: int, seen: int) -> str:
    return f"{round(3 * hits / seen)} of {min(seen, 3)}" if seen else "unseen"


@cache
def shipped() -> SmellModel:
    """The model that `scripts/train_smells.py` made."""
    saved = read_model(SHIPPED, *FORMAT)
    return SmellModel(saved["counts"], saved["listed"], saved["weights"], saved["threshold"])


def _outside_names(text: str, cues: Sequence[Span]) -> list[Span]:
    spans = token_spans(text) if cues else []
    named = {spans[at][0] for at in capitalised_names(text, spans)}
    return [cue for cue in cues if cue[0] not in named]


def find_smells(texts: Sequence[str]) -> list[list[Mark]]:
    """The smells of each text, by position: the ten kinds, `hedge` and `complex`."""
    model, names, found = shipped(), named_phrases(texts), []
    for text, cues in zip(texts, hedge_cues(texts), strict=True):
        marks = model.marks(text, cues, names)
        covered = {at for start, end, _ in marks for at in range(start, end)} if cues else set()
        marks += [
            Mark(*cue, "hedge") for cue in _outside_names(text, cues) if cue[0] not in covered
        ]
        if (
            len(text.split()) > MOST_WORDS
            or len(MODAL.findall(text)) > MOST_OBLIGATIONS
            or len(_CLAUSE.findall(text)) > MOST_CLAUSES
        ):
            marks.append(Mark(0, len(text), "complex"))
        found.append(sorted(marks))
    return found
