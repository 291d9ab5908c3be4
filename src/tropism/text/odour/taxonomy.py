"""The shipped taxonomy of smells, and the table of broader words derived from WordNet."""

import gzip
from functools import cache
from pathlib import Path

from tropism.core.files import PathLike
from tropism.text.ontology import Ontology

_DATA = Path(__file__).with_name("data")

Taxonomy = Ontology | PathLike | None
"""An ontology, a file that holds one, or None for the shipped one."""


@cache
def default_taxonomy() -> Ontology:
    """The shipped taxonomy, which is model-labelled and in English."""
    return Ontology.read(_DATA / "smells.ttl")


def as_ontology(taxonomy: Taxonomy) -> Ontology:
    """The ontology that `taxonomy` stands for."""
    if taxonomy is None:
        return default_taxonomy()
    return taxonomy if isinstance(taxonomy, Ontology) else Ontology.read(taxonomy)


@cache
def _wordnet() -> dict[str, str]:
    cells = gzip.decompress((_DATA / "wordnet.tsv.gz").read_bytes()).decode()
    fields = cells.replace("\t", "\n").split("\n")
    return dict(zip(fields[::2], fields[1::2], strict=False))


def broader_words(word: str) -> list[list[str]] | None:
    """Synonyms, then ever broader words, of a thing that has a smell; None if not English.

    >>> "citrus" in broader_words("kumquat")[1]
    True
    """
    steps = _wordnet().get(word)
    return None if steps is None else [step.split(",") for step in steps.split("|")]
