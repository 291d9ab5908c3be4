"""DedalStudio's XMI. Components are named by their `id`, and realisation is as declared."""

import warnings
from collections import Counter
from pathlib import Path

from tropism.core.errors import InputError, InputWarning
from tropism.core.files import PathLike
from tropism.design.architecture.model import (
    ASSEMBLY,
    CONFIGURATION,
    LEVELS,
    SPECIFICATION,
    Component,
    Connection,
    End,
    Finding,
    Interface,
    Level,
    Model,
)
from tropism.design.architecture.relations import operations_of
from tropism.design.xmi import Element, XmiFile, links, type_name

# The tags of a level's components and connections, and the ending of a connection's references.
_TAGS = {
    SPECIFICATION: ("specComponents", "specConnections", "CompElem"),
    CONFIGURATION: ("configComponents", "configConnections", "ClassElem"),
    ASSEMBLY: ("assmComponents", "assemblyConnections", "InstElem"),
}
UNTYPED = "untyped"


def read_dedal(path: PathLike) -> Model:
    """The model of a file with a `DedalDiagram` root."""
    file = XmiFile(path)
    root = next((each for each in file.roots if type_name(each) == "DedalDiagram"), None)
    if root is None:
        found = type_name((file.roots or [file.root])[0])
        raise InputError(f"{path}: is not a Dedal model: its root is {found}, not DedalDiagram")
    return _Reader(file, root).read()


class _Reader:
    def __init__(self, file: XmiFile, root: Element) -> None:
        self.file, self.root = file, root
        self.interfaces: dict[str, Interface] = {}
        self.repository: dict[str, Component] = {}
        self.clashes: list[Finding] = []
        self.remarks: dict[str, Element] = {}

    def read(self) -> Model:
        for each in self.root.iter("interfaceTypes"):
            operations = tuple(map(_signature, each.iterchildren("signatures")))
            self.interfaces.setdefault(each.get("name") or UNTYPED, Interface(operations))
        descriptions = list(self.root.iterchildren("architectureDescriptions"))
        levels = {}
        for where in LEVELS:
            own = [each for each in descriptions if type_name(each) == where.capitalize()]
            if len(own) > 1:
                self.remarks[f"has several of the {where}; they are checked as one"] = own[1]
            if own:
                levels[where] = self._level(where, own)
            if where == CONFIGURATION:
                self._stock(levels.get(where, Level()))
        for remark, element in self.remarks.items():
            warnings.warn(f"{self.file.place(element)}: {remark}", InputWarning, 2)
        name = self.root.get("name") or Path(self.file.path).stem
        types = operations_of(self.interfaces)
        return Model(name, self.interfaces, types, self.repository, levels, {}, (*self.clashes,))

    def _stock(self, configuration: Level) -> None:
        self.repository |= configuration.components
        for each in self.root.iterfind("repositories/components"):
            if type_name(each) == "CompClass" and self._name(each) not in self.repository:
                self.repository[self._name(each)] = self._component(CONFIGURATION, each)

    def _level(self, where: str, descriptions: list[Element]) -> Level:
        level, (components, connections, ending) = Level(), _TAGS[where]
        for each in (one for held in descriptions for one in held.iterchildren(components)):
            name = self._name(each)
            ports = Counter(port.get("name", "") for port in each.iterchildren("compInterfaces"))
            if name in level.components or max(ports.values(), default=0) > 1:
                self.clashes.append(Finding("name", where, (name,)))
            if name not in level.components:
                level.components[name] = self._component(where, each)
        for each in (one for held in descriptions for one in held.iterchildren(connections)):
            ends = (self._end(each, side, ending) for side in ("client", "server"))
            level.connections[Connection(*ends)] = None
        return level

    def _end(self, connection: Element, side: str, ending: str) -> End:
        port = self._target(connection, f"{side}IntElem", "name")
        if not port:
            self.remarks.setdefault("connections that name no ports are dangling", connection)
        return End(self._target(connection, side + ending, "id") or "?", port)

    def _name(self, component: Element) -> str:
        name = component.get("id") or component.get("name", "").strip('"')
        if not name:
            raise InputError(f"{self.file.place(component)}: a component has no id")
        return str(name)

    def _component(self, where: str, element: Element) -> Component:
        provides: dict[str, str] = {}
        requires: dict[str, str] = {}
        above: dict[str, str] = {}
        for port in element.iterchildren("compInterfaces"):
            name, direction = port.get("name"), port.get("direction", "PROVIDED").upper()
            if not name or direction not in ("PROVIDED", "REQUIRED"):
                cause = "a port needs a name, and a direction of PROVIDED or REQUIRED"
                raise InputError(f"{self.file.place(port)}: {cause}")
            (requires if direction == "REQUIRED" else provides).setdefault(name, self._type(port))
            if own := self._target(port, "instantiates", "name"):
                above.setdefault(name, own)
        if where == ASSEMBLY:
            kind = self._target(element, "instantiates", "id") or "?"
            self.repository.setdefault(kind, Component(kind, realises=()))
            return Component(kind, provides, requires, class_ports=above)
        realises = (*self._targets(element, "realizes", "id"),) if where == CONFIGURATION else None
        return Component(self._name(element), provides, requires, realises=realises)

    def _type(self, port: Element) -> str:
        name = self._target(port, "type", "name") or UNTYPED
        if name not in self.interfaces:
            self.remarks.setdefault("types that are not declared have no operations", port)
            self.interfaces[name] = Interface()
        return name

    def _target(self, element: Element, feature: str, key: str) -> str:
        """The name behind a single reference. An identifier may hold spaces."""
        written = element.get(feature, "").strip()
        if written and "#" not in written and not written.startswith("/"):
            return str(written)
        return next(iter(self._targets(element, feature, key)), "")

    def _targets(self, element: Element, feature: str, key: str) -> list[str]:
        """An identifier is the name itself, even where nothing bears it; a path is followed."""
        names = []
        for uri in links(element, feature):
            fragment = uri.rpartition("#")[2]
            found = self.file.resolve(f"#{fragment}")[1] if fragment.startswith("/") else None
            if found is None:
                names.append(fragment)
            else:
                names.append(self._name(found) if key == "id" else found.get(key, ""))
        return names


def _signature(element: Element) -> str:
    parameters = ", ".join(each.get("type", "") for each in element.iterchildren("parameters"))
    return f"{element.get('name', '')}({parameters}): {element.get('type', '')}"
