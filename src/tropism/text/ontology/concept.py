"""A concept as a file states it, whatever the format."""

from collections.abc import Sequence
from typing import NamedTuple


class Concept(NamedTuple):
    """One record of a vocabulary. Its links are ids, which need not be defined.

    `aliases` are other ids for it. An `obsolete` concept only leads to its `replaced_by`.
    """

    id: str
    label: str = ""
    synonyms: Sequence[str] = ()
    parents: Sequence[str] = ()
    related: Sequence[str] = ()
    aliases: Sequence[str] = ()
    obsolete: bool = False
    replaced_by: Sequence[str] = ()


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
