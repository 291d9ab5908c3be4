"""A vocabulary's live concepts, their links, and how similar they are."""

import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from tropism.core.errors import InputError, InputWarning, unknown
from tropism.core.files import PathLike
from tropism.text.ontology.concept import Concept, obo_id
from tropism.text.ontology.hierarchy import Hierarchy, build_hierarchy, pack, similarities
from tropism.text.ontology.reader import read_concepts

Measure = Literal["lin", "resnik"]

_MESH_URI = re.compile(r"https?://id\.nlm\.nih\.gov/mesh/(?:\d{4}/)?(\w+)")


class Ontology:
    """Concepts ordered by parent links, which may form cycles and have several roots.

    Wherever an id is taken, so is an alternative id, a replaced one, or a MeSH or OBO URI.

    >>> pans = Ontology([Concept("ware"), Concept("pan", parents=["ware"]),
    ...                  Concept("wok", parents=["pan"])])
    >>> pans.similarity(["pan"], ["wok", "ware"]).round(4).tolist()
    [[0.5392, 0.0]]
    """

    def __init__(self, concepts: Iterable[Concept], source: str = "vocabulary") -> None:
        live, retired = _merged(concepts, source)
        self.source = source
        self.ids: list[str] = [concept.id for concept in live]
        self._positions = {id: position for position, id in enumerate(self.ids)}
        self._labels = [
            list(dict.fromkeys(filter(None, (each.label or each.id, *each.synonyms))))
            for each in live
        ]
        for position, concept in enumerate(live):
            for alias in concept.aliases:
                self._positions.setdefault(alias, position)
        self._follow(retired)
        self._parents = [self._links(each.id, each.parents) for each in live]
        self._related = [self._links(each.id, each.related) for each in live]
        lost = [(c.id, p) for c in live for p in c.parents if p not in self._positions]
        if lost:
            _warn(
                f"{source}: dropped {len(lost)} link(s) to a parent that is undefined or "
                f"obsolete; the first is from {lost[0][0]} to {lost[0][1]}"
            )

    def _follow(self, retired: dict[str, Sequence[str]]) -> None:
        """Lead each retired id to a live concept, through any chain of replacements."""
        replaces: dict[str, list[str]] = {}
        for old, successors in retired.items():
            for successor in successors:
                replaces.setdefault(successor, []).append(old)
        reached = [id for id in replaces if id in self._positions]
        for id in reached:
            for old in replaces.get(id, ()):
                if old not in self._positions:
                    first = next(each for each in retired[old] if each in self._positions)
                    self._positions[old] = self._positions[first]
                    reached.append(old)

    def _links(self, origin: str, targets: Sequence[str]) -> list[int]:
        if not targets:
            return []
        found = dict.fromkeys(map(self._positions.get, targets))
        return [each for each in found if each is not None and each != self._positions[origin]]

    @classmethod
    def read(
        cls, path: PathLike, language: str = "en", parents: Sequence[str] | None = None
    ) -> Self:
        """Read a vocabulary as it is published.

        Parameters
        ----------
        path
            OBO, OBO Graphs JSON, SKOS, OWL, MeSH or one of Annif's tables. It may be gzipped.
        language
            The code of the language whose labels come first.
        parents
            The relations that make parents, by name, id or URI, such as `["is_a", "part_of"]`.
            `is_a` stands for the format's own hierarchy. That is the default, with `part_of`
            added, and a warning, where it places more concepts than `is_a` does.

        Returns
        -------
        Ontology
            The live concepts of the file.

        Raises
        ------
        InputError
            If the file is damaged, holds no concepts, or does not use one of the relations.
        """
        if isinstance(parents, str):
            parents = [parents]
        return cls(read_concepts(path, language, parents), str(path))

    def state(self) -> dict[str, Any]:
        """The whole vocabulary as JSON's types, for a model that holds it."""
        names = ("source", "ids", "_positions", "_labels", "_parents", "_related")
        return {name.lstrip("_"): getattr(self, name) for name in names}

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        """The vocabulary that `state` describes."""
        self = cls(())
        self.source, self.ids, self._positions = state["source"], state["ids"], state["positions"]
        self._labels, self._parents = state["labels"], state["parents"]
        self._related = state["related"]
        return self

    def __len__(self) -> int:
        return len(self.ids)

    def __contains__(self, id: str) -> bool:
        return self.find(id) is not None

    def find(self, id: str) -> int | None:
        """A concept's place in `ids`, or None."""
        if id in self._positions:
            return self._positions[id]
        id = str(id).strip().removeprefix("<").removesuffix(">")
        if id not in self._positions:
            id = mesh[1] if (mesh := _MESH_URI.fullmatch(id)) else obo_id(id)
        return self._positions.get(id)

    def position(self, id: str) -> int:
        """A concept's place in `ids`; an unknown id is an error."""
        position = self.find(id)
        if position is None:
            raise InputError(f'{self.source}: has no live concept "{id}"')
        return position

    def positions(self, ids: Iterable[str]) -> NDArray[np.int32]:
        """`position` of each id."""
        if isinstance(ids, str):
            raise InputError(f'got the one id "{ids}"; expected a list of ids')
        return np.fromiter(map(self.position, ids), np.int32)

    def resolve(self, id: str) -> str:
        """The id of the live concept."""
        return self.ids[self.position(id)]

    def uri(self, id: str) -> str:
        """The concept's URI: NLM's for a MeSH descriptor, the PURL of an OBO term, else its id."""
        id = self.resolve(id)
        if re.fullmatch(r"D\d{6,}", id):
            return f"http://id.nlm.nih.gov/mesh/{id}"
        if re.fullmatch(r"[A-Za-z]\w*:[A-Za-z0-9]*\d", id) and not id.startswith("urn:"):
            return f"http://purl.obolibrary.org/obo/{id.replace(':', '_')}"
        return id

    def label(self, id: str) -> str:
        """The preferred label, or the id where there is none."""
        return self._labels[self.position(id)][0]

    def labels(self, id: str) -> list[str]:
        """The preferred label, then the synonyms."""
        return list(self._labels[self.position(id)])

    def parents(self, id: str) -> list[str]:
        """The concepts directly above."""
        return [self.ids[each] for each in self._parents[self.position(id)]]

    def related(self, id: str) -> list[str]:
        """The concepts that this one is said to be related to, across branches."""
        return [self.ids[each] for each in self._related[self.position(id)]]

    def ancestors(self, id: str) -> set[str]:
        """All that the concept reaches by parent links, itself included."""
        return {self.ids[each] for each in self.hierarchy.ancestors.at(self.position(id))}

    @cached_property
    def hierarchy(self) -> Hierarchy:
        """Ancestors and intrinsic information content by position, as kernels take them."""
        return build_hierarchy(pack(self._parents))

    def information_content(
        self, annotations: Iterable[Iterable[str]] | None = None
    ) -> dict[str, float]:
        """Each concept's intrinsic content, or that in `annotations`, a set of ids a document.

        These are `1 − ln(concepts at or under c) / ln(concepts)` and
        `−ln((1 + documents at or under c) / (1 + documents))`.
        """
        ancestors, content = self.hierarchy
        if annotations is not None:
            under, documents = np.ones(len(self)), 1
            for ids in annotations:
                documents += 1
                if reached := [ancestors.at(each) for each in self.positions(ids)]:
                    under[np.concatenate(reached)] += 1  # a repeated index adds once
            content = np.log(documents / under)
        return dict(zip(self.ids, content.tolist(), strict=True))

    def similarity(
        self,
        rows: Iterable[str],
        columns: Iterable[str],
        measure: Measure = "lin",
        ic: Mapping[str, float] | None = None,
    ) -> NDArray[np.float64]:
        """Lin's (1998) or Resnik's (1995) similarity, with shape (rows, columns).

        `ic` maps ids to information content, and an id that it lacks has none. Without `ic`,
        content is intrinsic.
        """
        if measure not in ("lin", "resnik"):
            raise InputError(unknown("measure", measure, ("lin", "resnik")))
        hierarchy = self.hierarchy
        if ic is not None:
            hierarchy = Hierarchy(hierarchy.ancestors, self._content(ic))
        return similarities(
            hierarchy, self.positions(rows), self.positions(columns), measure == "lin"
        )

    def _content(self, ic: Mapping[str, float]) -> NDArray[np.float64]:
        stated = list(map(ic.get, self.ids))
        if None in stated:
            for id, value in ic.items():
                if (position := self.find(id)) is not None and stated[position] is None:
                    stated[position] = value
            if stated.count(None) == len(stated):
                raise InputError(f"ic names no concept of {self.source}")
            stated = [value or 0.0 for value in stated]
        content = np.array(stated, np.float64)
        if (bad := ~np.isfinite(content) | (content < 0)).any():
            at = bad.argmax()
            raise InputError(f"ic of {self.ids[at]} is {content[at]}; expected 0 or more")
        return content

    def best_match_average(
        self,
        first: Iterable[str],
        second: Iterable[str],
        measure: Measure = "lin",
        ic: Mapping[str, float] | None = None,
    ) -> float:
        """How alike two sets are: the mean, both ways, of each concept's best match; 0 if empty."""
        sets = ([self.ids[at] for at in np.unique(self.positions(ids))] for ids in (first, second))
        matrix = self.similarity(next(sets), next(sets), measure, ic)
        return float(matrix.max(0).mean() + matrix.max(1).mean()) / 2 if matrix.size else 0.0


def _warn(message: str) -> None:
    warnings.warn(message, InputWarning, stacklevel=4)


def _merged(
    concepts: Iterable[Concept], source: str
) -> tuple[list[Concept], dict[str, Sequence[str]]]:
    """Live concepts, with the records of one id joined, and the successors of obsolete ones."""
    live: dict[str, Concept] = {}
    retired: dict[str, Sequence[str]] = {}
    nameless = []
    for number, concept in enumerate(concepts, 1):
        if not concept.id:
            nameless.append(number)
        elif concept.obsolete:
            retired |= dict.fromkeys((concept.id, *concept.aliases), concept.replaced_by)
        elif (earlier := live.get(concept.id)) is None:
            live[concept.id] = concept
        else:
            live[concept.id] = Concept(
                concept.id,
                earlier.label or concept.label,
                [*earlier.synonyms, concept.label, *concept.synonyms],
                [*earlier.parents, *concept.parents],
                [*earlier.related, *concept.related],
                [*earlier.aliases, *concept.aliases],
            )
    if nameless:
        _warn(f"{source}: skipped {len(nameless)} record(s) with no id; the first is {nameless[0]}")
    return list(live.values()), retired
