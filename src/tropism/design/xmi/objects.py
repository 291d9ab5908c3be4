"""The objects of an XMI model, typed by its metamodel."""

import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tropism.core.errors import InputError, InputWarning, unknown
from tropism.core.files import PathLike
from tropism.design.xmi.ecore import EClass, Feature, Metamodel
from tropism.design.xmi.files import (
    Element,
    XmiFile,
    children,
    declared_type,
    link_of,
    links,
    local_name,
)

_TRUTHS = {"true": True, "false": False, "1": True, "0": False}


@dataclass(frozen=True)
class Dangling:
    """A reference that leads nowhere."""

    uri: str


@dataclass(eq=False)
class ModelObject:
    """An instance of `eclass`, at `place` in `file`. `values` holds the features that are set."""

    eclass: EClass
    place: str
    file: Path
    values: dict[str, list[Any]] = field(default_factory=dict, repr=False)

    def __getitem__(self, name: str) -> Any:
        """A list for a many-valued feature; else its value, its default, or None."""
        feature, values = self.eclass.features[name], self.values.get(name, [])
        if feature.kind is not None:
            literals = values or ([] if feature.many else [feature.default])
            values = [self._typed(feature, each) for each in literals if each is not None]
        return values if feature.many else next(iter(values), None)

    def _typed(self, feature: Feature, literal: str) -> Any:
        kind: Any = feature.kind
        try:
            return _TRUTHS[literal.strip().lower()] if kind is bool else kind(literal)
        except (KeyError, ValueError):
            expected = {bool: "true or false", int: "a whole number"}.get(kind, "a number")
            raise InputError(
                f'{self.place}: "{feature.name}" is "{literal}"; expected {expected}'
            ) from None


def read_objects(path: PathLike, metamodel: Metamodel) -> list[ModelObject]:
    """Every object of a model in file order, then those of the files that it refers to."""
    identifiers = {f.name for each in metamodel.known.values() for f in each.own if f.identifies}
    return _Reader(metamodel).read(XmiFile(path, (*sorted(identifiers), "id"), metamodel.file))


class _Reader:
    def __init__(self, metamodel: Metamodel) -> None:
        self.metamodel = metamodel
        self.objects: dict[Element, ModelObject] = {}
        self.files: set[XmiFile] = set()
        self.references: list[tuple[XmiFile, ModelObject, str, str]] = []
        self.warned: set[tuple[EClass, str]] = set()

    def read(self, file: XmiFile) -> list[ModelObject]:
        self._take(file)
        if not any(each.eclass in self.metamodel.known.values() for each in self.objects.values()):
            names = (each.name for each in self.metamodel.classes)
            cause = unknown("class", local_name((file.roots or [file.root])[0]), names)
            raise InputError(f"{file.path}: is not a model of {self.metamodel.file.path}: {cause}")
        for source, holder, name, uri in self.references:
            home, element = source.resolve(uri)
            if element is not None and element not in self.metamodel.known:
                self._take(home)
            holder.values.setdefault(name, []).append(self.objects.get(element) or Dangling(uri))
        self._mirror()
        return list(self.objects.values())

    def _take(self, file: XmiFile) -> None:
        if file not in self.files:
            self.files.add(file)
            for root in file.roots:
                self._object(file, root, None)

    def _object(self, file: XmiFile, element: Element, implied: EClass | None) -> ModelObject:
        eclass = implied
        if declared := declared_type(element):
            eclass = self.metamodel.find(*declared)
            if eclass is None and implied and declared[0] not in file.unresolved:
                names = (each.name for each in self.metamodel.known.values())
                raise InputError(f"{file.place(element)}: {unknown('class', declared[1], names)}")
        eclass = eclass or EClass(declared[1] if declared else local_name(element), partial=True)
        made = self.objects[element] = ModelObject(eclass, file.place(element), file.path)
        for name, text in element.items():
            if name[0] != "{" and (feature := self._feature(made, name)):
                if feature.kind is not None:
                    made.values[name] = text.split() if feature.many else [text]
                else:
                    self.references += [(file, made, name, uri) for uri in links(element, name)]
        for child in children(element):
            name = local_name(child)
            feature, uri = self._feature(made, name), link_of(child)
            if feature and feature.kind is not None:
                made.values.setdefault(name, []).append(child.text or "")
            elif feature and uri and not (feature.target and "href" in feature.target.features):
                if name not in element.attrib:
                    self.references.append((file, made, name, uri))
            elif feature or (declared_type(child) and not uri):
                part = self._object(file, child, feature.target if feature else None)
                made.values.setdefault(name, []).append(part)
        return made

    def _feature(self, holder: ModelObject, name: str) -> Feature | None:
        eclass = holder.eclass
        if name not in eclass.features and (eclass, name) not in self.warned:
            self.warned.add((eclass, name))
            if name != "id" and not any(each.partial for each in eclass.lineage):
                cause = unknown(f"feature of {eclass.name}", name, eclass.features)
                warnings.warn(f"{holder.place}: left out: {cause}", InputWarning, stacklevel=2)
        return eclass.features.get(name)

    def _mirror(self) -> None:
        """Fill in the end of a two-way reference that the file leaves out."""
        pairs = [
            (holder, name, target)
            for holder in self.objects.values()
            for name, targets in holder.values.items()
            if (feature := holder.eclass.features.get(name)) and feature.opposite
            for target in targets
            if isinstance(target, ModelObject)
        ]
        written = set(pairs)
        for holder, name, target in pairs:
            opposite = str(holder.eclass.features[name].opposite)
            if (target, opposite, holder) not in written:
                target.values.setdefault(opposite, []).append(holder)
