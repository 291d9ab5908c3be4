"""What the detector finds, and what corpora say it should find. Offsets count code points."""

from dataclasses import dataclass
from typing import ClassVar, Literal

from tropism.text.words import Span

Domain = Literal["science", "general", "findings"]
Parser = Literal["spacy"]

KINDS = ("epistemic", "doxastic", "investigation", "condition", "weasel", "vague", "peacock")
ONLY_LISTED = frozenset({"vague", "peacock"})
"""The kinds that leave a sentence certain."""


@dataclass(frozen=True, slots=True)
class Hedge:
    """A cue, one span for each part, with the stretch that it governs and who holds the view."""

    cue: tuple[Span, ...]
    scope: Span
    kind: str
    source: str | None

    @property
    def uncertain(self) -> bool:
        """Whether this kind makes a sentence uncertain."""
        return self.kind not in ONLY_LISTED


@dataclass(frozen=True, slots=True)
class Sentence:
    """A sentence and its verdict. It is `uncertain` when `probability` is at least a half."""

    start: int
    end: int
    text: str
    uncertain: bool
    probability: float
    hedges: tuple[Hedge, ...]

    def excerpt(self, span: Span) -> str:
        """The words of a cue's part or of a scope."""
        return self.text[span[0] - self.start : span[1] - self.start]


@dataclass(frozen=True, slots=True)
class Phrase:
    """One of the three parts of a relation."""

    text: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Relation:
    """A statement in text order. `kind` and `source` are those of its innermost hedge."""

    subject: Phrase
    relation: Phrase
    object: Phrase
    uncertain: bool
    negated: bool
    kind: str | None
    source: str | None

    HEADER: ClassVar = ("subject", "relation", "object", "uncertain", "negated", "kind", "source")

    def row(self) -> list[str | bool | None]:
        """The cells of a table under `HEADER`."""
        parts = (" ".join(part.text.split()) for part in (self.subject, self.relation, self.object))
        return [*parts, self.uncertain, self.negated, self.kind, self.source]


@dataclass(frozen=True, slots=True)
class Mark:
    """A cue as a corpus gives it, with its scope if the corpus has scopes."""

    cue: tuple[Span, ...]
    scope: Span | None


@dataclass(frozen=True, slots=True)
class Example:
    """A labelled sentence. `marks` is None where the corpus labels whole sentences only."""

    text: str
    uncertain: bool
    marks: tuple[Mark, ...] | None = None
    document: str = ""
    paper: bool = False
