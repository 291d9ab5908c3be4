"""Fusing assessors' terms into each odour's support for every concept, and into its profile."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cache, lru_cache

from tropism.core.errors import InputError
from tropism.text.odour.panel import Panel, answers_of
from tropism.text.odour.taxonomy import Taxonomy, as_ontology
from tropism.text.odour.terms import Reading, TermReader
from tropism.text.ontology import Ontology

Mass = dict[str, float]


@dataclass(frozen=True)
class Descriptor:
    """A concept of a profile. `score` is support × agreement × information content."""

    id: str
    label: str
    support: float
    agreement: float
    score: float


@dataclass(frozen=True)
class Odour:
    """An odour's descriptors, from the `assessors` who gave it a known term.

    `mass` is the mean share of each concept that was matched itself, and sums to 1.
    """

    name: str
    concepts: list[Descriptor]
    unknown: list[str]
    assessors: int
    mass: Mass = field(metadata={"json": False}, repr=False)


@dataclass(frozen=True)
class Profiles:
    """The odours in the order of their first rows, and how each distinct term was read."""

    odours: list[Odour]
    terms: list[Reading]
    taxonomy: Ontology = field(metadata={"json": False}, repr=False, compare=False)


_reader = lru_cache(maxsize=2)(TermReader)


def profile(
    rows: Panel, taxonomy: Taxonomy = None, top: int = 5, embeddings: bool = False
) -> Profiles:
    """At most `top` descriptors for each odour, none above or below another.

    >>> rows = [{"odour": "tart", "assessor": 1, "term": "lemons"},
    ...         {"odour": "tart", "assessor": 2, "term": "like orange peel"}]
    >>> profile(rows).odours[0].concepts[0].label
    'citrus'
    """
    if top < 1:
        raise InputError(f"top is {top}; expected 1 or more")
    answers, ontology = answers_of(rows), as_ontology(taxonomy)
    reader = _reader(ontology)
    readings = {term: reader.read(term) for term in dict.fromkeys(a.term for a in answers) if term}
    if embeddings:
        from tropism.text.odour.embeddings import guess_unknown

        guess_unknown(list(readings.values()), reader)
    said: dict[str, dict[str, Mass]] = {}
    unknown: dict[str, dict[str, None]] = defaultdict(dict)
    strongest = max(answer.intensity for answer in answers)  # so that no sum overflows
    for odour, term, assessor, intensity in answers:
        assessors = said.setdefault(odour, {})
        if not term:
            continue
        unknown[odour] |= dict.fromkeys(readings[term].unknown)
        if intensity and (matches := readings[term].matches) and intensity / strongest:
            mass = assessors.setdefault(assessor.casefold(), defaultdict(float))
            whole = sum(match.closeness for match in matches)
            for match in matches:
                mass[match.id] += intensity / strongest * match.closeness / whole
    fusion = _Fusion(ontology, top)
    odours = [fusion.odour(name, list(said[name].values()), list(unknown[name])) for name in said]
    return Profiles(odours, list(readings.values()), ontology)


class _Fusion:
    def __init__(self, ontology: Ontology, top: int) -> None:
        self.ontology, self.top = ontology, top
        self.ancestors = cache(ontology.ancestors)
        self.content = ontology.information_content()

    def odour(self, name: str, assessors: list[Mass], unknown: list[str]) -> Odour:
        mass: Mass = defaultdict(float)
        support: Mass = defaultdict(float)
        voices: dict[str, int] = defaultdict(int)
        for own in assessors:
            whole = sum(own.values()) * len(assessors)
            for id, share in own.items():
                mass[id] += share / whole
            for id in set().union(*map(self.ancestors, own)):
                voices[id] += 1
        for id, share in mass.items():
            for above in self.ancestors(id):
                support[above] += share
        scores = {id: support[id] * voices[id] / len(assessors) * self.content[id] for id in voices}
        taken: list[Descriptor] = []
        for id in sorted(scores, key=lambda id: (-round(scores[id], 12), -self.content[id], id)):
            if len(taken) == self.top:
                break
            if not any(t.id in self.ancestors(id) or id in self.ancestors(t.id) for t in taken):
                figures = support[id], voices[id] / len(assessors), scores[id]
                label = self.ontology.label(id)
                taken.append(Descriptor(id, label, *(round(each, 12) for each in figures)))
        return Odour(name, taken, unknown, len(assessors), dict(mass))
