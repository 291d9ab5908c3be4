"""Structurizr workspaces: people and systems are roles, and containers are classes."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ConfigDict
from pydantic.alias_generators import to_camel

from tropism.core.documents import Location, fault, validate
from tropism.core.files import PathLike
from tropism.design.architecture.document import Foreign, Name
from tropism.design.architecture.model import (
    ASSEMBLY,
    CONFIGURATION,
    SPECIFICATION,
    Component,
    Connection,
    End,
    Interface,
    Level,
    Model,
    free_name,
)
from tropism.design.architecture.relations import operations_of

SERVICE = "service"


class _Camel(Foreign):
    model_config = ConfigDict(alias_generator=to_camel)


class _Relationship(_Camel):
    destination_id: Name


class _Related(_Camel):
    id: Name
    relationships: list[_Relationship] = []


class _Element(_Related):
    name: Name
    containers: list["_Element"] = []
    components: list["_Element"] = []


class _Instance(_Related):
    container_id: Name


class _Node(_Camel):
    name: str = ""
    environment: str = "Default"
    children: list["_Node"] = []
    container_instances: list[_Instance] = []


class _Model(_Camel):
    people: list[_Element] = []
    software_systems: list[_Element] = []
    deployment_nodes: list[_Node] = []


class _Workspace(_Camel):
    name: str = ""
    model: _Model = _Model()


def read_workspace(data: Any, path: PathLike) -> Model:
    """The model of what was read from a workspace's JSON export."""
    workspace = validate(data, _Workspace, path)
    builder = _Builder()
    for element in workspace.model.people + workspace.model.software_systems:
        builder.take(element)
    builder.relate()
    levels = {SPECIFICATION: builder.roles, CONFIGURATION: builder.classes}
    placed = list(_instances(workspace.model.deployment_nodes, ("model", "deploymentNodes"), ""))
    for place, _, each in placed:
        if each.container_id not in builder.class_of:
            raise fault(path, place, f'no container has the id "{each.container_id}"')
    if placed:
        levels[ASSEMBLY] = builder.assembly([(host, each) for _, host, each in placed])
    name, interfaces = workspace.name or Path(path).stem, builder.interfaces
    repository = dict(builder.classes.components)
    return Model(name, interfaces, operations_of(interfaces), repository, levels)


def _instances(
    nodes: list[_Node], place: Location, above: str
) -> Iterator[tuple[Location, str, _Instance]]:
    for index, node in enumerate(nodes):
        host = f"{above or node.environment}/{node.name}"
        for position, each in enumerate(node.container_instances):
            yield (*place, index, "containerInstances", position), host, each
        yield from _instances(node.children, (*place, index, "children"), host)


class _Builder:
    """Each element provides an interface of its name, and a container's extends its system's."""

    def __init__(self) -> None:
        self.roles, self.classes = Level(), Level()
        self.interfaces: dict[str, Interface] = {}
        self.role_of: dict[str, str] = {}
        self.class_of: dict[str, str] = {}
        self.relationships: list[tuple[str, str]] = []

    def take(self, element: _Element) -> None:
        role = self._interface(element.name)
        self.roles.components[role] = Component(role, {SERVICE: role}, external=True)
        self._note(element, role)
        for container in element.containers:
            kind = self._interface(f"{role}/{container.name}", role)
            self.classes.components[kind] = Component(kind, {SERVICE: kind}, realises=(role,))
            self.roles.components[role] = Component(role, {SERVICE: role})
            for each in (container, *container.components):
                self.class_of[each.id] = kind
                self._note(each, role)

    def _interface(self, wish: str, *extends: str) -> str:
        name = free_name(wish, self.interfaces)
        self.interfaces[name] = Interface((f"serve({name})",), extends)
        return name

    def _note(self, element: _Element, role: str) -> None:
        self.role_of[element.id] = role
        self.relationships += [(element.id, each.destination_id) for each in element.relationships]

    def relate(self) -> None:
        """Between systems, a class asks for the other system's interface, as its role does."""
        for level, owner in ((self.roles, self.role_of), (self.classes, self.class_of)):
            requires: dict[str, dict[str, str]] = defaultdict(dict)
            for source, target in self.relationships:
                client, server = owner.get(source), owner.get(target)
                if client and server and client != server:
                    within = self.role_of[source] == self.role_of[target]
                    requires[client][_port(server)] = server if within else self.role_of[target]
                    level.connections[_connection(client, server, server)] = None
            for name, ports in requires.items():
                level.components[name] = replace(level.components[name], requires=ports)

    def assembly(self, placed: list[tuple[str, _Instance]]) -> Level:
        level, names = Level(), {}
        for host, each in placed:
            kind = self.class_of[each.container_id]
            name = names[each.id] = free_name(_word(f"{host}/{kind}"), level.components)
            level.components[name] = self.classes.components[kind]
        for _, each in placed:
            for relationship in each.relationships:
                client, server = names[each.id], names.get(relationship.destination_id)
                if (
                    server
                    and (kind := level.components[server].kind) != level.components[client].kind
                ):
                    level.connections[_connection(client, server, kind)] = None
        return level


def _word(name: str) -> str:
    """Names that we make up are one word, to be typed in a change."""
    return "-".join(name.split())


def _port(server: str) -> str:
    return _word(server).replace(".", "·") + "_" * (server == SERVICE)


def _connection(client: str, server: str, kind: str) -> Connection:
    return Connection(End(client, _port(kind)), End(server, SERVICE))
