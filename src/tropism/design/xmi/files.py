"""XMI files, and the references that run within and between them."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias
from urllib.parse import unquote

from tropism.core.errors import InputError, needs_extra
from tropism.core.files import PathLike, read_xml, suffix

with needs_extra("design"):
    from lxml import etree

Element: TypeAlias = Any
"""An `lxml` element."""

MAX_XMI_BYTES = 2**28
ECORE = "http://www.eclipse.org/emf/2002/Ecore"
XSI = "{http://www.w3.org/2001/XMLSchema-instance}"

_XMI_NAMESPACE = re.compile(r"\{http://(www|schema)\.omg\.org/(spec/)?XMI")
_LINK = re.compile(r"(?:\[[^\]]*\]|\S)+")
_STEP = re.compile(r"@([^.\[]+)(?:\.(\d{1,9})|\[(.*)\])?")
_KEY = re.compile(r"""(\w+)=['"](.*?)['"]""")


def local_name(element: Element) -> str:
    """An element's tag without its namespace."""
    return str(element.tag).rpartition("}")[2]


def children(element: Element) -> Iterator[Element]:
    """The child elements, less XMI's own (`xmi:Extension`, `xmi:Documentation`)."""
    return (each for each in element.iterchildren("*") if not _XMI_NAMESPACE.match(each.tag))


def declared_type(element: Element) -> tuple[str | None, str] | None:
    """Namespace and name of the class given by `xsi:type`, `xmi:type` or a root's own tag."""
    written = element.get(f"{XSI}type") or _xmi_attribute(element, "type")
    if written:
        prefix, _, name = written.rpartition(":")
        return element.nsmap.get(prefix or None), name
    parent = element.getparent()
    if parent is None or _XMI_NAMESPACE.match(parent.tag):
        return etree.QName(element).namespace, local_name(element)
    return None


def type_name(element: Element) -> str | None:
    """The name of the class that an element declares; None if only its feature implies one."""
    declared = declared_type(element)
    return declared[1] if declared else None


def links(element: Element, feature: str) -> list[str]:
    """The URIs of a reference, written as an attribute or as children with `href`."""
    words = _LINK.findall(element.get(feature, ""))
    found = [
        word
        for word, following in zip(words, [*words[1:], ""], strict=False)
        if not ("#" in following and re.fullmatch(r"[\w.-]+:\w+", word))  # `ecore:EClass URI`
    ]
    return found + [uri for each in element.iterchildren(feature) if (uri := link_of(each))]


def link_of(element: Element) -> str | None:
    """Where an element points, if it only stands for another."""
    uri: str | None = element.get("href") or _xmi_attribute(element, "idref")
    return uri


def is_ecore(uri: str) -> bool:
    """Whether a URI, less its fragment, names Ecore itself or its XML types."""
    return uri in (ECORE, "http://www.eclipse.org/emf/2003/XMLType") or uri.endswith(
        ("org.eclipse.emf.ecore/model/Ecore.ecore", "org.eclipse.emf.ecore/model/XMLType.ecore")
    )


def _xmi_attribute(element: Element, name: str) -> str | None:
    for key in element.attrib:
        if key[0] == "{" and key.endswith("}" + name) and _XMI_NAMESPACE.match(key):
            return str(element.get(key))
    return None


class XmiFile:
    """One file. The files that it refers to are read from the disk when first needed.

    `opened` and `unresolved` (URIs of the files not found) are shared by all the files so reached.
    `identifiers` names the attributes that identify an element, beside `xmi:id`.
    """

    def __init__(
        self,
        path: PathLike,
        identifiers: tuple[str, ...] = ("id",),
        referrer: "XmiFile | None" = None,
    ) -> None:
        self.path, self.identifiers = Path(path), identifiers
        self.root = read_xml(path, MAX_XMI_BYTES)
        wrapped = _XMI_NAMESPACE.match(self.root.tag)
        self.roots: list[Element] = list(children(self.root)) if wrapped else [self.root]
        self.opened: dict[str, XmiFile] = referrer.opened if referrer else {}
        self.unresolved: set[str] = referrer.unresolved if referrer else set()
        self.opened[os.path.realpath(path)] = self
        self._neighbours: dict[str, XmiFile | None] = {"": self}
        self._indexes: dict[tuple[Element, str], dict[str, list[Element]]] = {}

    def place(self, element: Element) -> str:
        """File and line, for an error."""
        return f"{self.path}, line {element.sourceline}"

    def follow(self, element: Element, feature: str) -> list[Element | None]:
        """The targets of a reference; None for each that leads nowhere."""
        return [self.resolve(uri)[1] for uri in links(element, feature)]

    def resolve(self, uri: str) -> "tuple[XmiFile, Element | None]":
        """The file and element that a URI names: by position, identifier or name."""
        address, _, fragment = uri.partition("#") if "#" in uri else ("", "", uri)
        file = self.neighbour(address)
        return (file, file._element(fragment)) if file else (self, None)

    def neighbour(self, address: str) -> "XmiFile | None":
        """The file at a path, `platform:/` link or namespace. Nothing is fetched."""
        if address not in self._neighbours:
            found = None if is_ecore(address) else self._find(address)
            if found is None and not is_ecore(address):
                self.unresolved.add(address)
            self._neighbours[address] = found
        return self._neighbours[address]

    def _find(self, address: str) -> "XmiFile | None":
        folder, path = self.path.absolute().parent, unquote(address)
        if path.startswith("platform:/"):
            inside = path.split("/", 2)[-1]
            places = [above / inside for above in (folder, *folder.parents)]
            places.append(folder / Path(inside).name)
        else:
            places = [folder / re.sub("^file:(//)?", "", path)]
        for place in places:
            for candidate in (str(place), f"{place}.gz"):
                if os.path.isfile(candidate):
                    return self._open(Path(candidate))
        if address.endswith((".ecore", ".xmi")) and "://" not in address:
            return None
        return self._declaring(address, folder)

    def _declaring(self, namespace: str, folder: Path) -> "XmiFile | None":
        """The metamodel of a namespace: one that is open already, or one in this folder."""
        for file in self.opened.values():
            if namespace in file._namespaces:
                return file
        for path in sorted(folder.iterdir()):
            if suffix(path) == ".ecore" and path.is_file():
                try:
                    if namespace in (file := self._open(path))._namespaces:
                        return file
                except InputError:  # a damaged bystander is no fault of this file
                    continue
        return None

    def _open(self, path: Path) -> "XmiFile":
        return self.opened.get(os.path.realpath(path)) or XmiFile(path, self.identifiers, self)

    @cached_property
    def _namespaces(self) -> set[str]:
        return set(self.root.xpath("//@nsURI"))

    @cached_property
    def _identified(self) -> dict[str, Element]:
        found: dict[str, Element] = {}
        for key in ("xmi:id", *self.identifiers, "name"):
            for each in self.root.iter("*"):
                value = _xmi_attribute(each, "id") if key == "xmi:id" else each.get(key)
                if value is not None:
                    found.setdefault(value, each)
        return found

    def _element(self, fragment: str) -> Element | None:
        if not fragment.startswith("/"):
            return self._identified.get(fragment, self._identified.get(unquote(fragment)))
        first, *steps = fragment[1:].split("/")
        if not re.fullmatch(r"\d{0,9}", first):
            element = next((root for root in self.roots if root.get("name") == first), None)
        else:
            element = _nth(self.roots, int(first or 0))
        for step in filter(None, steps):
            if element is not None:
                element = self._child(element, step)
        return element

    def _child(self, parent: Element, step: str) -> Element | None:
        if not (match := _STEP.fullmatch(step)):
            named = self._index(parent, "name")
            name, _, count = unquote(step).rpartition(".")
            if unquote(step) in named or not re.fullmatch(r"\d{1,9}", count):
                name, count = unquote(step), "0"
            return _nth(named.get(name, []), int(count))
        feature, position, keys = match.groups()
        members = self._index(parent, "").get(feature, [])
        for key, value in _KEY.findall(keys or ""):
            members = [each for each in members if each.get(key) == unquote(value)]
        return _nth(members, int(position or 0))

    def _index(self, parent: Element, attribute: str) -> dict[str, list[Element]]:
        """Children by an attribute, or by tag; kept, so that long lists resolve in linear time."""
        if (parent, attribute) not in self._indexes:
            index = self._indexes[parent, attribute] = {}
            for each in parent.iterchildren("*"):
                key = each.get(attribute) if attribute else local_name(each)
                index.setdefault(key, []).append(each)
        return self._indexes[parent, attribute]


def _nth(elements: list[Element], position: int) -> Element | None:
    return elements[position] if position < len(elements) else None
