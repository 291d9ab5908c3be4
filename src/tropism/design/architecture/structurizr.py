"""Structurizr workspaces: people and systems are roles, and containers are classes."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ConfigDict
from pydantic.alias_generators import to_camel

from tropism.core.documents import Location, fault, validate
from tropism.core.errors import InputError, InputWarning
from tropism.core.files import PathLike
from tropism.design.architecture.document import Foreign, Name
from tropism.design.architecture.model import (
    ASSEMBLY,
    CONFIGURATION,
    SPECIFICATION,
    Component,
    Connection,
    End,
    Finding,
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
    infrastructure_nodes: list[_Element] = []


class _Model(_Camel):
    people: list[_Element] = []
    software_systems: list[_Element] = []
    deployment_nodes: list[_Node] = []
    custom_elements: list[_Related] = []


class _Workspace(_Camel):
    name: str = ""
    model: _Model = _Model()


def read_workspace(data: Any, path: PathLike) -> Model:
    """Build the model of a workspace, given in the form of its JSON export."""
    workspace = validate(data, _Workspace, path)
    builder = _Builder()
    for element in workspace.model.people + workspace.model.software_systems:
        builder.take(element)
    _check_ids(builder, workspace.model, path)
    builder.relate()
    levels = {SPECIFICATION: builder.roles, CONFIGURATION: builder.classes}
    placed = list(_instances(workspace.model.deployment_nodes, ("model", "deploymentNodes"), ""))
    for place, _, each in placed:
        if each.container_id not in builder.class_of:
            raise fault(path, place, f'no container has the id "{each.container_id}"')
    if placed:
        levels[ASSEMBLY] = builder.assembly(
            [(host, each) for _, host, each in placed],
            dict(_devices(workspace.model.deployment_nodes)),
        )
    name, interfaces = workspace.name or Path(path).stem, builder.interfaces
    repository = dict(builder.classes.components)
    clashes = tuple(_repeated_names(workspace.model))
    return Model(name, interfaces, operations_of(interfaces), repository, levels, clashes=clashes)


def _check_ids(builder: "_Builder", model: _Model, path: PathLike) -> None:
    ids = builder.ids + [each.id for _, _, each in _instances(model.deployment_nodes, (), "")]
    for repeated in _repeats(ids):
        raise InputError(f'{path}: two elements have the id "{repeated}"')
    known = {*ids, *(each.id for each in model.custom_elements)}
    for source, target in builder.relationships:
        if target not in known:
            cause = f'the relationship from id "{source}" to "{target}", which no element has,'
            warnings.warn(f"{path}: {cause} is left out", InputWarning, stacklevel=2)


def _repeats(names: Iterable[str]) -> list[str]:
    return [name for name, times in Counter(names).items() if times > 1]


def _repeated_names(model: _Model) -> Iterator[Finding]:
    """Structurizr wants each name to be unique within its parent."""
    for name in _repeats(each.name for each in model.people + model.software_systems):
        yield Finding("name", SPECIFICATION, (name,))
    for system in model.software_systems:
        names = _repeats(container.name for container in system.containers)
        for container in system.containers:
            components = _repeats(each.name for each in container.components)
            names += [f"{container.name}/{name}" for name in components]
        yield from (Finding("name", CONFIGURATION, (f"{system.name}/{name}",)) for name in names)
    hosts = _repeated_hosts(model.deployment_nodes, [], "")
    yield from (Finding("name", ASSEMBLY, (name,)) for name in hosts)


def _repeated_hosts(nodes: list[_Node], devices: list[_Element], above: str) -> Iterator[str]:
    hosts = [f"{above or node.environment}/{node.name}" for node in nodes]
    yield from _repeats([*hosts, *(f"{above}/{each.name}" for each in devices)])
    for host, node in zip(hosts, nodes, strict=True):
        yield from _repeated_hosts(node.children, node.infrastructure_nodes, host)


def _instances(
    nodes: list[_Node], place: Location, above: str
) -> Iterator[tuple[Location, str, _Instance]]:
    for index, node in enumerate(nodes):
        host = f"{above or node.environment}/{node.name}"
        for position, each in enumerate(node.container_instances):
            yield (*place, index, "containerInstances", position), host, each
        yield from _instances(node.children, (*place, index, "children"), host)


def _devices(nodes: list[_Node]) -> Iterator[tuple[str, list[str]]]:
    """The id of each infrastructure node, with the ids that it passes requests on to."""
    for node in nodes:
        for each in node.infrastructure_nodes:
            yield each.id, [relationship.destination_id for relationship in each.relationships]
        yield from _devices(node.children)


def _beyond(targets: list[str], devices: Mapping[str, list[str]]) -> list[str]:
    """What is reached from `targets` through infrastructure nodes alone."""
    reached, seen = list(targets), set(targets)
    for each in reached:
        reached += [one for one in devices.get(each, ()) if one not in seen]
        seen.update(devices.get(each, ()))
    return reached[len(targets) :]


class _Builder:
    """Each element provides an interface of its name, and a container's extends its system's."""

    def __init__(self) -> None:
        self.roles, self.classes = Level(), Level()
        self.interfaces: dict[str, Interface] = {}
        self.role_of: dict[str, str] = {}
        self.class_of: dict[str, str] = {}
        self.relationships: list[tuple[str, str]] = []
        self.ids: list[str] = []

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
        self.ids.append(element.id)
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

    def assembly(
        self, placed: list[tuple[str, _Instance]], devices: Mapping[str, list[str]]
    ) -> Level:
        """A load balancer or the like joins two instances if their containers are related."""
        level, names = Level(), {}
        for host, each in placed:
            kind = self.class_of[each.container_id]
            name = names[each.id] = free_name(_word(f"{host}/{kind}"), level.components)
            level.components[name] = self.classes.components[kind]
        for _, each in placed:
            client = names[each.id]
            own = level.components[client]
            direct = [relationship.destination_id for relationship in each.relationships]
            for target in filter(names.__contains__, direct + _beyond(direct, devices)):
                kind = level.components[names[target]].kind
                if kind != own.kind and (target in direct or _port(kind) in own.requires):
                    level.connections[_connection(client, names[target], kind)] = None
        return level


def _word(name: str) -> str:
    """Names that we make up are one word, to be typed in a change."""
    return "-".join(name.split())


def _port(server: str) -> str:
    return _word(server).replace(".", "·") + "_" * (server == SERVICE)


def _connection(client: str, server: str, kind: str) -> Connection:
    return Connection(End(client, _port(kind)), End(server, SERVICE))
