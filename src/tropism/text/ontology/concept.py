"""A concept as a file states it, whatever the format."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

_OBO_URI = re.compile(r"https?://purl\.obolibrary\.org/obo/(\w+)_(\w+)")


class Link(NamedTuple):
    """A link to the concept `target` by a named relation, such as `part_of`."""

    relation: str
    target: str


class Concept(NamedTuple):
    """One record of a vocabulary. Its links are ids, which need not be defined.

    Parameters
    ----------
    id, label, synonyms
        Its id, its preferred label and its other labels.
    parents, related
        The concepts directly above it, and those related to it across branches.
    aliases
        Other ids for it.
    obsolete, replaced_by
        An obsolete concept only leads to those that replace it.
    links
        Its links by named relations, from which `Ontology.read` may take more parents.
    """

    id: str
    label: str = ""
    synonyms: Sequence[str] = ()
    parents: Sequence[str] = ()
    related: Sequence[str] = ()
    aliases: Sequence[str] = ()
    obsolete: bool = False
    replaced_by: Sequence[str] = ()
    links: Sequence[Link] = ()


class Records(NamedTuple):
    """The concepts of a file, and the other names of the relations in their `links`."""

    concepts: list[Concept]
    relation_names: Mapping[str, Sequence[str]] = {}


def obo_id(uri: str) -> str:
    """The short id that an OBO PURL stands for. Any other URI stays as it is.

    >>> obo_id("http://purl.obolibrary.org/obo/GO_0008150")
    'GO:0008150'
    """
    found = _OBO_URI.fullmatch(uri)
    return ":".join(found.groups()) if found else uri


def language_rank(tag: str | None, wanted: str) -> int:
    """How well a label's language suits: the one wanted, a variety of it, none, any other.

    >>> [language_rank(tag, "en") for tag in ("EN", "en-GB", None, "fi")]
    [0, 1, 2, 3]
    """
    if not tag:
        return 2
    tag, wanted = (each.lower().replace("_", "-") for each in (tag, wanted))
    return 0 if tag == wanted else 1 if tag.split("-")[0] == wanted.split("-")[0] else 3


OTHER_LANGUAGE = 3
