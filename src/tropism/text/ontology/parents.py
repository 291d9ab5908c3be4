"""Which of a vocabulary's relations make parents."""

import re
import warnings
from collections.abc import Sequence

from tropism.core.errors import InputError, InputWarning, unknown
from tropism.core.files import PathLike
from tropism.text.ontology.concept import Concept, Records, obo_id

_OWN_HIERARCHY = frozenset({"isa", "subclassof", "broader"})
_PART_OF = frozenset({"partof", "ispartof", "bfo0000050"})


def _key(name: str) -> str:
    """`part_of`, `part of` and `partOf` are one name, and so are a URI and its last part."""
    last = re.split("[/#]", re.sub("^(?:skos|rdfs|iso|isothes|iso-thes):", "", name.strip()))[-1]
    return re.sub(r"[\W_]", "", last).casefold()


def _relations(records: Records) -> dict[str, set[str]]:
    """Each relation that links two concepts, and the keys that it answers to."""
    ids = {concept.id for concept in records.concepts}
    used = {link.relation for each in records.concepts for link in each.links if link.target in ids}
    relations = {}
    for relation in sorted(used):
        keys = set(map(_key, (relation, *records.relation_names.get(relation, ()))))
        if relation.startswith("urn:"):
            keys.add(_key(relation.rpartition(":")[2]))
        relations[relation] = keys | _PART_OF if keys & _PART_OF else keys
    return relations


def _default(records: Records, part_of: set[str], source: PathLike) -> list[str]:
    """The file's own hierarchy, and `part_of` too where that is what places most concepts."""
    live = [concept for concept in records.concepts if not concept.obsolete]
    placed = sum(bool(concept.parents) for concept in live)
    parts = sum(
        not concept.parents and any(link.relation in part_of for link in concept.links)
        for concept in live
    )
    if parts <= placed:
        return ["is_a"]
    warnings.warn(
        f"{source}: {parts:,} concept(s) are placed by part_of alone and {placed:,} by is_a, so "
        "both make parents; choose the parents to say otherwise",
        InputWarning,
        stacklevel=5,
    )
    return ["is_a", "part_of"]


def with_parents(records: Records, wanted: Sequence[str] | None, source: PathLike) -> list[Concept]:
    """The concepts with the parents that the `wanted` relations give them.

    A `part_of` link that makes no parent is kept as a related concept.
    """
    relations = _relations(records)
    part_of = {relation for relation, keys in relations.items() if keys & _PART_OF}
    if wanted is None:
        wanted = _default(records, part_of, source)
    for name in wanted:
        if _key(name) not in _OWN_HIERARCHY.union(*relations.values()):
            names = records.relation_names
            known = [next(filter(None, names.get(each, ())), obo_id(each)) for each in relations]
            raise InputError(f"{source}: {unknown('relation', name, ['is_a', *known])}")
    asked = set(map(_key, wanted))
    chosen = {relation for relation, keys in relations.items() if keys & asked}
    keeps_own, aside = bool(asked & _OWN_HIERARCHY), part_of - chosen

    def linked(concept: Concept) -> Concept:
        parents = [link.target for link in concept.links if link.relation in chosen]
        wholes = [link.target for link in concept.links if link.relation in aside]
        return concept._replace(
            parents=[*concept.parents, *parents] if keeps_own else parents,
            related=[*concept.related, *wholes],
        )

    return [linked(each) if each.links or not keeps_own else each for each in records.concepts]
