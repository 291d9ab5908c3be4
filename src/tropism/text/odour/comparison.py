"""How alike odours are: the cosine of their support for the taxonomy's concepts."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from tropism.core.errors import InputError
from tropism.text.odour.fusion import Odour, Profiles, profile
from tropism.text.odour.panel import Panel
from tropism.text.odour.taxonomy import Taxonomy
from tropism.text.odour.terms import Reading
from tropism.text.ontology import Ontology

MAX_ODOURS = 10_000
RELATED = 0.4
"""The part of a concept's mass that a related concept, and all above that, also get."""
INHERITED = 0.1
"""The same for a concept that is related to one of its ancestors."""
DAMPING = 0.85
"""Support is raised to this power, so that a minor note still tells two odours apart."""
BROADEST = 2.5
"""A concept weighs this plus its information content: broad ones carry much of the agreement."""


@dataclass(frozen=True)
class Comparison:
    """`similarity[i][j]`, from 0 to 1, is how alike `odours[i]` and `odours[j]` are."""

    odours: list[str]
    similarity: NDArray[np.float64]
    unknown: list[str]
    terms: list[Reading]
    profiles: Profiles = field(metadata={"json": False}, repr=False)


def compare(rows: Panel, taxonomy: Taxonomy = None, embeddings: bool = False) -> Comparison:
    """The similarity of every two odours. A pair's score does not depend on the other odours."""
    profiles = profile(rows, taxonomy, embeddings=embeddings)
    odours = profiles.odours
    return Comparison(
        [odour.name for odour in odours],
        similarity(odours, profiles.taxonomy),
        list(dict.fromkeys(term for odour in odours for term in odour.unknown)),
        profiles.terms,
        profiles,
    )


def _reach(id: str, taxonomy: Ontology) -> dict[str, float]:
    """The part of a concept's mass that each concept gets."""
    own = taxonomy.ancestors(id)
    reach = dict.fromkeys(own, 1.0)
    for origin in own:
        for related in taxonomy.related(origin):
            part = RELATED if origin == id else INHERITED
            for above in taxonomy.ancestors(related):
                reach[above] = max(reach.get(above, 0), part)
    return reach


def similarity(odours: Sequence[Odour], taxonomy: Ontology) -> NDArray[np.float64]:
    """The symmetric matrix. Odours that reach no concept in common score 0."""
    if len(odours) > MAX_ODOURS:
        raise InputError(f"{len(odours):,} odours pass the limit of {MAX_ODOURS:,} to compare")
    reaches = {id: _reach(id, taxonomy) for id in {id for odour in odours for id in odour.mass}}
    columns = {id: at for at, id in enumerate(sorted(set().union(*reaches.values())))}
    spread = {
        id: (np.array([columns[each] for each in reach]), np.array(list(reach.values())))
        for id, reach in reaches.items()
    }
    vectors = np.zeros((len(odours), len(columns)))
    for row, odour in enumerate(odours):
        for id, share in odour.mass.items():
            places, parts = spread[id]
            vectors[row, places] += share * parts
    vectors **= DAMPING
    vectors *= BROADEST + taxonomy.hierarchy.content[taxonomy.positions(columns)]
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-300)
    matrix = vectors @ vectors.T
    np.fill_diagonal(matrix, 1)
    return np.asarray(matrix.round(12, out=matrix).clip(0, 1, out=matrix))
