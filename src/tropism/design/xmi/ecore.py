"""Ecore metamodels: classes, their supertypes and their features."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from tropism.core.errors import InputError
from tropism.core.files import PathLike
from tropism.design.xmi.files import Element, XmiFile, links, local_name, type_name

_KINDS: dict[str, type] = {
    **dict.fromkeys(("boolean", "bool"), bool),
    **dict.fromkeys(("int", "integer", "long", "short", "byte", "biginteger"), int),
    **dict.fromkeys(("double", "float", "real", "bigdecimal", "decimal"), float),
}


@dataclass(frozen=True)
class Feature:
    """An attribute, whose values are of `kind`, or a reference, whose `kind` is None."""

    name: str
    kind: type | None
    many: bool
    containment: bool
    identifies: bool
    default: str | None
    opposite: str | None
    target: "EClass | None" = field(repr=False)


@dataclass(eq=False)
class EClass:
    """A class. It is `partial` if some of its features are in a file that was not read."""

    name: str
    partial: bool = False
    supertypes: "list[EClass]" = field(default_factory=list, repr=False)
    own: list[Feature] = field(default_factory=list, repr=False)

    @cached_property
    def lineage(self) -> "list[EClass]":
        """The class and all above it, nearest first."""
        found, seen = [self], {self}
        for each in found:
            above = [new for new in dict.fromkeys(each.supertypes) if new not in seen]
            found += above
            seen.update(above)
        return found

    @cached_property
    def features(self) -> dict[str, Feature]:
        """Own and inherited features, by name."""
        return {feature.name: feature for each in reversed(self.lineage) for feature in each.own}


class Metamodel:
    """`classes` are those of the named file; `known` adds those of the files that it uses."""

    def __init__(self, file: XmiFile) -> None:
        self.file = file
        self.known: dict[Element, EClass] = {}
        self._named: dict[tuple[str | None, str], EClass] = {}
        self._read: set[XmiFile] = set()
        self._pending: list[tuple[XmiFile, Element]] = []
        self._take(file)
        self.classes = list(self.known.values())
        self._complete()

    def find(self, namespace: str | None, name: str) -> EClass | None:
        """The class of that name in that namespace, or else in any."""
        if (namespace, name) not in self._named:
            file = self.file.neighbour(namespace) if namespace else None
            if file:
                self._take(file)
                self._complete()
        found = self._named.get((namespace, name)) or self._named.get((None, name))
        if found and namespace:
            self.file.unresolved.discard(namespace)
        return found

    def _take(self, file: XmiFile) -> None:
        if file in self._read:
            return
        self._read.add(file)
        for package in _packages(file.roots):
            for element in package.iterchildren("eClassifiers"):
                if type_name(element) == "EClass":
                    made = self.known[element] = EClass(element.get("name", ""))
                    self._named.setdefault((package.get("nsURI"), made.name), made)
                    self._named.setdefault((None, made.name), made)
                    self._pending.append((file, element))

    def _complete(self) -> None:
        while self._pending:
            file, element = self._pending.pop()
            made = self.known[element]
            for uri in dict.fromkeys(_types(element, "eSuperTypes", "eGenericSuperTypes")):
                if above := self.known.get(self._classifier(file, uri)):
                    made.supertypes.append(above)
                else:
                    made.partial = True
            features = element.iterchildren("eStructuralFeatures")
            made.own = [self._feature(file, each) for each in features]

    def _classifier(self, file: XmiFile, uri: str) -> Element | None:
        home, element = file.resolve(uri)
        self._take(home)
        return element

    def _feature(self, file: XmiFile, element: Element) -> Feature:
        uri = next(iter(_types(element, "eType", "eGenericType")), "")
        classifier = self._classifier(file, uri) if uri else None
        kind, default = None, element.get("defaultValueLiteral")
        if type_name(element) == "EAttribute":
            kind, implied = _data_type(uri, classifier)
            default = implied if default is None else default
        opposite = links(element, "eOpposite")
        other = file.resolve(opposite[0])[1] if opposite else None
        return Feature(
            name=element.get("name", ""),
            kind=kind,
            many=element.get("upperBound", "1") not in ("0", "1"),
            containment=element.get("containment") == "true",
            identifies=element.get("iD") == "true",
            default=default,
            opposite=None if other is None else other.get("name"),
            target=self.known.get(classifier),
        )


def read_metamodel(path: PathLike) -> Metamodel:
    """Read an `.ecore` file and those that it refers to. One that is absent is no error."""
    file = XmiFile(path)
    if not _packages(file.roots):
        raise InputError(
            f"{path}: is not an Ecore metamodel: its root is {local_name(file.root)}, not EPackage"
        )
    return Metamodel(file)


def _packages(roots: list[Element]) -> list[Element]:
    found = [root for root in roots if type_name(root) == "EPackage"]
    for package in found:
        found += package.iterchildren("eSubpackages")
    return found


def _types(element: Element, plain: str, generic: str) -> Iterator[str]:
    yield from links(element, plain)
    for each in element.iterchildren(generic):
        yield from links(each, "eClassifier")


def _data_type(uri: str, classifier: Element | None) -> tuple[type, str | None]:
    """The Python type of an attribute, and the literal that it has when unset."""
    if classifier is not None and type_name(classifier) == "EEnum":
        first = classifier.find("eLiterals")
        return str, None if first is None else first.get("literal", first.get("name"))
    name = uri.rpartition("/")[2].removeprefix("E").removesuffix("Object")
    if classifier is not None:
        name = classifier.get("instanceClassName", name).rpartition(".")[2]
    kind = _KINDS.get(name.lower(), str)
    return kind, {bool: "false", int: "0", float: "0"}.get(kind)
