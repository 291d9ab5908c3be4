"""From a word, phrase or sentence to the concepts that it evokes."""

import re
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from tropism.core.errors import needs_extra
from tropism.text.odour.english import (
    ABSENCES,
    ALTERNATIVES,
    CONJUNCTIONS,
    FILLER,
    INFLECTIONS,
    NEGATIONS,
    PRESENCES,
    bases,
)
from tropism.text.odour.taxonomy import broader_words
from tropism.text.ontology import Ontology
from tropism.text.words import LabelScanner, word_spans, words

with needs_extra("text"):
    from rapidfuzz import process
    from rapidfuzz.distance import OSA

How = Literal["label", "wordnet", "spelling", "embedding"]

WORDNET_STEP = 0.7
"""Closeness is multiplied by this at each step through WordNet."""
SLIP = 0.9
LEAST_SLIP_LETTERS = 5

_PUNCTUATION = re.compile(r"([,;:.!?/()\[\]|+=\n–—…]+|\s-+\s)")
_LEADING_DENIAL = r"(?:(?:absent|missing|zero)\b:?|not\s+(?:present|detected)\s*:|negative\s+for\b)"
_DENIED_LIST = re.compile(r"(?i)\b(?:no|not|without|neither) \w+(?:, \w+){1,12},? n?or ")
"""A list that ends in `or` lies under one negation: `not smoky, fruity or sweet`."""
_REWRITES: tuple[tuple[re.Pattern[str], str | Callable[[re.Match[str]], str]], ...] = (
    (re.compile(r"(?i)\b\w+n['’]t\b"), " not "),
    (re.compile(r"(?i)\bnot\s+(unlike|only|just)\b"), " like "),
    (re.compile(r"(?i)\b(free\s+(of|from)|(rather|other)\s+than|instead\s+of)\b"), " without "),
    (re.compile(r"(?i)\b(anything\s+but|except|apart\s+from|far\s+from)\b"), " without "),
    (re.compile(r"(?i)\b(\w+)[- ]free\b"), r", no \1,"),
    (re.compile(r"(?i)\bnon[- ](\w+)"), r", no \1,"),
    (re.compile(r"(?i)\bnot\s+(absent|missing|gone|lacking)\b"), " "),
    (re.compile(r"(?i)\b(absence\s+of\b|w/o\b)"), " without "),
    (re.compile(rf"(?i)(^|[,;.]|\bbut|\band)\s*{_LEADING_DENIAL}(?=\s*\w)"), r"\1 no "),
    (re.compile(r"(?i)\bn/a\b"), " absent "),
    (_DENIED_LIST, lambda found: re.sub(", (?:n?or )?", " or ", found[0])),
    (re.compile(r"(?<=\w\w)/(?=\w\w)"), " or "),
    (re.compile(r"(?i)([:=?]\s*)(0|n|false)\s*(?=$|[,;])"), r"\1no"),
    (re.compile("&"), " and "),
)
_GRAMMAR = FILLER | CONJUNCTIONS | NEGATIONS
_DENIALS = NEGATIONS | ABSENCES
_CLOSING = _DENIALS - {"odourless", "odorless", "unscented", "nothing"}
_NO_DESCRIPTOR = _GRAMMAR | PRESENCES
_DEGREES = frozenset({"too", "much", "so", "only", "just", "mainly", "mostly"})


@dataclass(frozen=True)
class Match:
    """The `words` of a term evoke a concept. Any `how` but "label" is a guess."""

    words: str
    id: str
    label: str
    closeness: float
    how: How


@dataclass(frozen=True)
class Reading:
    """What was made of one term.

    `unknown` are its clauses that matched nothing, and `ignored` the unknown words of the others.
    """

    term: str
    matches: list[Match]
    negated: list[str]
    unknown: list[str]
    ignored: list[str]


class _Piece(NamedTuple):
    """Words `start` to `end` of a phrase: a label of `concepts`, or else one word."""

    start: int
    end: int
    concepts: Sequence[str]


def _denial_start(said: list[str], labels: Container[str]) -> int | None:
    """Where a closing denial begins, such as `absent` or `not detected at all`."""
    start = None
    for at in reversed(range(len(said))):
        if said[at] in _CLOSING:
            start = at
        elif said[at] not in _NO_DESCRIPTOR or said[at] in labels or said[at] in _DEGREES:
            break  # `not strong` and `not too much` deny a degree, and leave what came before
    return start


def _clauses(phrase: str) -> list[str]:
    return re.split(r"(?i)\b(?:but|yet|though|then|with)\b", phrase)


def _phrases(text: str, labels: Container[str]) -> list[str]:
    """The phrases between punctuation marks, with each closing denial moved to the front.

    >>> _phrases("sweet but smoke and tar absent; fruity? no", ())
    ['sweet', 'no smoke nor tar', 'no fruity']
    """
    parts = _PUNCTUATION.split(text)
    phrases: list[str] = []
    marks = ""
    for phrase, mark in zip(parts[::2], ["", *parts[1::2]], strict=True):
        marks += mark
        said = words(phrase)
        if not said:
            continue
        denies = any(_denial_start(words(each), labels) is not None for each in _clauses(phrase))
        for clause in _clauses(phrase) if denies else [phrase]:
            start = _denial_start(own := words(clause), labels)
            if start is not None and not _NO_DESCRIPTOR.issuperset(own[:start]):
                phrases.append(_denied(clause[: word_spans(clause)[start][0]]))
            elif start is not None and phrases and own == said and _answers(own, marks):
                phrases[-1] = _denied(phrases[-1])
            else:
                phrases.append(clause.strip())
        marks = ""
    return phrases


def _answers(denial: list[str], marks: str) -> bool:
    """Whether a bare denial is about the phrase before: `smoky? no`, but not `sweet, no smell`."""
    if not marks.strip(",;."):
        return (
            not ABSENCES.isdisjoint(denial)
            or not PRESENCES.isdisjoint(denial)
            or (marks == "," and _DENIALS.union(("at", "all", "really")).issuperset(denial))
        )
    return True


def _denied(phrase: str) -> str:
    return "no " + re.sub(r"(?i)\band\b", "nor", phrase.strip())


class TermReader:
    """Reads terms against the labels of one taxonomy."""

    def __init__(self, taxonomy: Ontology) -> None:
        self.taxonomy = taxonomy
        self._owners: dict[str, list[str]] = {}
        for id in taxonomy.ids:
            for label in dict.fromkeys(" ".join(words(each)) for each in taxonomy.labels(id)):
                self._owners.setdefault(label, []).append(id)
        self._owners.pop("", None)
        self._labels = list(self._owners)
        self._known = {word for label in self._labels for word in label.split()}
        self._spellings = sorted(self._known - _GRAMMAR)
        self._mended: dict[str, str] = {}
        rooted = (" ".join(map(self._root, label.split())) for label in self._labels)
        self._scanner = LabelScanner(rooted, language=None)

    def _root(self, word: str) -> str:
        """The word less every ending that leaves a word of some label."""
        while word not in _GRAMMAR:
            shorter = (each for each in bases(word) if len(each) <= len(word) and each != word)
            base = next((each for each in shorter if each in self._known), word)
            if base == word:
                break
            word = base
        return word

    def _mend(self, word: str) -> str:
        """The label's word one edit away, if `word` is neither a label's nor English."""
        if word not in self._mended:
            self._mended[word] = word
            if (
                len(word) >= LEAST_SLIP_LETTERS
                and word not in _GRAMMAR
                and self._root(word) not in self._known
                and all(broader_words(each) is None for each in (word, *bases(word, INFLECTIONS)))
            ):
                near = [
                    found
                    for form in (word, word.removesuffix("s"))
                    if len(form) >= LEAST_SLIP_LETTERS
                    for found, *_ in process.extract(
                        form, self._spellings, scorer=OSA.distance, score_cutoff=1
                    )
                ]
                self._mended[word] = min(
                    near,
                    key=lambda each: (each not in self._owners, each[0] != word[0], -len(each)),
                    default=word,
                )
        return self._mended[word]

    def _pieces(self, spoken: list[str]) -> Iterator[_Piece]:
        """The longest labels, and the words between them, in order."""
        spans: dict[tuple[int, int], list[str]] = {}
        for label, start, end in self._scanner.scan_stems(list(map(self._root, spoken)), True):
            spans.setdefault((start, end), []).append(self._labels[label])
        done = 0
        for (start, end), labels in spans.items():
            yield from (_Piece(at, at + 1, ()) for at in range(done, start))
            said = " ".join(spoken[start:end])
            closest = next((each for each in (said, *bases(said)) if each in labels), labels[0])
            yield _Piece(start, end, self._owners[closest])
            done = end
        yield from (_Piece(at, at + 1, ()) for at in range(done, len(spoken)))

    def matches(self, said: str, ids: Sequence[str], closeness: float, how: How) -> list[Match]:
        """A match for each concept. Those that share a label share its closeness."""
        return [Match(said, id, self.taxonomy.label(id), closeness / len(ids), how) for id in ids]

    def _through_wordnet(self, word: str) -> list[Match]:
        steps = next((s for each in (word, *bases(word)) if (s := broader_words(each))), [])
        for step, broader in enumerate(steps, 1):
            for each in broader:
                if each in self._owners and each not in FILLER:
                    return self.matches(word, self._owners[each], WORDNET_STEP**step, "wordnet")
        return []

    def read(self, term: str) -> Reading:
        """The concepts of a term, clause by clause."""
        reading, text = Reading(term, [], [], [], []), term
        if " ".join(words(term)) in self._owners:
            whole = " ".join(words(term))
            reading.matches.extend(self.matches(whole, self._owners[whole], 1, "label"))
            return reading
        for pattern, replacement in _REWRITES:
            text = pattern.sub(replacement, text)
        for phrase in _phrases(text, self._owners):
            self._read_phrase(phrase, reading)
        if not reading.matches and not reading.negated and len(reading.unknown) < 2:
            denial = not reading.unknown and NEGATIONS.intersection(words(text))  # "no smell"
            (reading.negated if denial else reading.unknown)[:] = [term]
        return reading

    def _read_phrase(self, phrase: str, reading: Reading) -> None:
        written, spans = words(phrase), word_spans(phrase)
        spoken = list(map(self._mend, written))
        found: list[Match] = []
        degrees: list[Match] = []
        strange: list[int] = []
        negated = False
        for start, end, concepts in (*self._pieces(spoken), _Piece(len(spoken), 0, ())):
            said = " ".join(written[start:end])
            if not end or (not concepts and said in CONJUNCTIONS):
                if not found:
                    guesses = {at: self._through_wordnet(written[at]) for at in strange}
                    found = [match for each in guesses.values() for match in each]
                    strange = [at for at in strange if not guesses[at]]
                if found or not strange:
                    reading.matches.extend(found or degrees)
                    reading.ignored.extend(written[at] for at in strange)
                else:
                    reading.unknown.append(phrase[spans[strange[0]][0] : spans[strange[-1]][1]])
                found, degrees, strange = [], [], []
                negated = (negated and said in ALTERNATIVES) or said in NEGATIONS
            elif not concepts and (said in _GRAMMAR or said.isdigit()):
                negated |= said in NEGATIONS
            elif negated:
                reading.negated.append(said)
            elif not concepts:
                strange.append(start)
            elif written[start:end] != spoken[start:end]:
                found += self.matches(said, concepts, SLIP, "spelling")
            else:  # "strong" describes a smell by itself, but in "strong lemon" only its degree
                kind = degrees if self._root(said) in FILLER else found
                kind += self.matches(said, concepts, 1, "label")
