"""Our own format: from a document to a model, and back."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from tropism.core.documents import Document, Location, fault, validate, write_yaml
from tropism.core.errors import InputError, unknown
from tropism.core.files import PathLike, suffix, write_text
from tropism.design.architecture.model import (
    ASSEMBLY,
    CONFIGURATION,
    LEVELS,
    SPECIFICATION,
    Component,
    Connection,
    End,
    Interface,
    Level,
    Model,
)
from tropism.design.architecture.relations import operations_of


def _end(text: str) -> str:
    if not End.parse(text).component:
        raise ValueError(f'"{text}" is no end; expected component.port')
    return text


Name = Annotated[str, Field(min_length=1)]
EndText = Annotated[str, AfterValidator(_end)]


class Part(Document):
    """A key without a value counts as left out, and an entry without one as empty."""

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, data: Any) -> Any:
        if isinstance(data, dict):
            return {key: value for key, value in data.items() if value is not None}
        return {} if data is None else data


class Foreign(Part):
    """A part of another tool's file, of which we need only some keys."""

    model_config = ConfigDict(extra="ignore")


class Ports(Part):
    """The interface of each port."""

    provides: dict[Name, Name] = {}
    requires: dict[Name, Name] = {}

    @model_validator(mode="after")
    def _named_once(self) -> Self:
        for port in (*self.provides, *self.requires):
            if "." in port:
                raise ValueError(f'port "{port}" has a dot in its name; ends split at the last dot')
            if port in self.provides and port in self.requires:
                raise ValueError(f'two ports are named "{port}"')
        return self

    def strays(self, interfaces: Mapping[str, Any]) -> Iterator[tuple[Location, str]]:
        """Place and cause for each port whose interface is not declared."""
        for key, ports in (("provides", self.provides), ("requires", self.requires)):
            for port, interface in ports.items():
                if interface not in interfaces:
                    yield (key, port), unknown("interface", interface, interfaces)


class _Interface(Part):
    operations: list[str] = []
    extends: list[Name] = []


class _Class(Ports):
    needs: dict[Name, Annotated[float, Field(ge=0)]] = {}
    realises: list[Name] | None = None


class _Role(Ports):
    external: bool = False


class _Instance(Ports):
    kind: Name = Field(alias="class")
    class_ports: dict[Name, Name] = {}


class _Level(Part):
    connections: list[tuple[EndText, EndText]] = []


class _Specification(_Level):
    roles: dict[Name, _Role] = {}


class _Configuration(_Level):
    classes: list[Name] = []


class _Assembly(_Level):
    instances: dict[
        Name,
        Annotated[_Instance, BeforeValidator(lambda v: v if isinstance(v, dict) else {"class": v})],
    ] = {}


class _Architecture(Part):
    name: str = ""
    interfaces: dict[Name, _Interface] = {}
    repository: dict[Name, _Class] = {}
    specification: _Specification | None = None
    configuration: _Configuration | None = None
    assembly: _Assembly | None = None
    host: dict[Name, Annotated[float, Field(gt=0)]] = {}

    def strays(self) -> Iterator[tuple[Location, str]]:
        """Place and cause for each name that is not declared, or is listed twice."""
        for name, interface in self.interfaces.items():
            for above in interface.extends:
                if above not in self.interfaces:
                    cause = unknown("interface", above, self.interfaces)
                    yield ("interfaces", name, "extends"), cause
        instances = self.assembly.instances if self.assembly else {}
        groups: dict[Location, Mapping[str, Ports]] = {
            ("repository",): self.repository,
            (SPECIFICATION, "roles"): self.specification.roles if self.specification else {},
            (ASSEMBLY, "instances"): instances,
        }
        for place, group in groups.items():
            for name, each in group.items():
                for inner, cause in each.strays(self.interfaces):
                    yield (*place, name, *inner), cause
        seen = set()
        for index, name in enumerate(self.configuration.classes if self.configuration else ()):
            if name not in self.repository:
                yield (CONFIGURATION, "classes", index), unknown("class", name, self.repository)
            if name in seen:
                yield (CONFIGURATION, "classes", index), f'"{name}" is listed twice'
            seen.add(name)
        for name, one in instances.items():
            if one.kind not in self.repository:
                yield (ASSEMBLY, "instances", name), unknown("class", one.kind, self.repository)


def from_document(data: Any, path: PathLike) -> Model:
    """Check what was read from `path`, and build its model."""
    read = validate(data, _Architecture, path)
    if not read.model_fields_set - {"name"}:
        raise InputError(f"{path}: holds no architecture; expected one of {', '.join(LEVELS)}")
    if stray := next(read.strays(), None):
        raise fault(path, *stray)
    interfaces = {
        name: Interface(tuple(each.operations), tuple(each.extends))
        for name, each in read.interfaces.items()
    }
    repository = {
        name: Component(
            name, c.provides, c.requires, c.needs, None if c.realises is None else (*c.realises,)
        )
        for name, c in read.repository.items()
    }
    levels = {}
    if read.specification:
        roles = {
            name: Component(name, role.provides, role.requires, external=role.external)
            for name, role in read.specification.roles.items()
        }
        levels[SPECIFICATION] = _level(roles, read.specification)
    if read.configuration:
        classes = {name: repository[name] for name in read.configuration.classes}
        levels[CONFIGURATION] = _level(classes, read.configuration)
    if read.assembly:
        instances = {
            name: Component(one.kind, one.provides, one.requires, class_ports=one.class_ports)
            if len(one.model_fields_set) > 1
            else repository[one.kind]
            for name, one in read.assembly.instances.items()
        }
        levels[ASSEMBLY] = _level(instances, read.assembly)
    try:
        operations = operations_of(interfaces)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    name = read.name or Path(path).stem
    return Model(name, interfaces, operations, repository, levels, read.host)


def _level(components: dict[str, Component], read: _Level) -> Level:
    pairs = (Connection(End.parse(c), End.parse(s)) for c, s in read.connections)
    return Level(components, dict.fromkeys(pairs))


def save(model: Model, path: PathLike) -> None:
    """Write a model in our format, whole or not at all.

    Parameters
    ----------
    model
        The architecture.
    path
        The file to write: JSON if its name ends in `.json`, and else YAML.

    Raises
    ------
    InputError
        If the name has another tool's ending, or the file cannot be written.
    """
    if suffix(path) in (".toml", ".dedal", ".xmi", ".ecore", ".xml", ".dsl"):
        raise InputError(f"{path}: a model is written as YAML; name a .yaml file")
    if suffix(path) == ".json":
        write_text(path, json.dumps(to_document(model), indent=1))
    else:
        write_yaml(path, to_document(model))


def to_document(model: Model) -> dict[str, Any]:
    """A model as dictionaries and lists."""
    interfaces = {
        name: _filled(extends=list(each.extends), operations=list(each.operations))
        for name, each in model.interfaces.items()
    }
    repository = {name: _entry(each) for name, each in model.repository.items()}
    data: dict[str, Any] = _filled(name=model.name, interfaces=interfaces) | {
        "repository": repository
    }
    for name, level in model.levels.items():
        held = level.components
        if name == SPECIFICATION:
            data[name] = {"roles": {role: _entry(each) for role, each in held.items()}}
        elif name == CONFIGURATION:
            data[name] = {"classes": list(held)}
        else:
            data[name] = {"instances": {one: _instance(each, model) for one, each in held.items()}}
        data[name]["connections"] = [
            [_spelt(client, held.get(client.component)), _spelt(server, None)]
            for client, server in level.connections
        ]
    return data | _filled(host=_amounts(model.host))


def _filled(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}


def _amounts(amounts: Mapping[str, float]) -> dict[str, float]:
    return {name: int(each) if each == int(each) else each for name, each in amounts.items()}


def _port(name: str, requirer: Component | None) -> str:
    """XMI allows a dot in a port's name, and one name in both directions; our format does not."""
    twice = requirer is not None and name in requirer.provides and name in requirer.requires
    return name.replace(".", "·") + "·required" * twice


def _spelt(end: End, requirer: Component | None) -> str:
    return f"{end.component}.{_port(end.port, requirer)}"


def _entry(each: Component) -> dict[str, Any]:
    return _filled(
        provides={_port(port, None): kind for port, kind in each.provides.items()},
        requires={_port(port, each): kind for port, kind in each.requires.items()},
        needs=_amounts(each.needs),
        external=each.external,
    ) | ({} if each.realises is None else {"realises": list(each.realises)})


def _instance(each: Component, model: Model) -> str | dict[str, Any]:
    kind = model.repository[each.kind]
    if (each.provides, each.requires) == (kind.provides, kind.requires):
        return each.kind
    above = {_port(port, None): _port(each.class_end(port).port, None) for port in each.provides}
    above |= {_port(port, each): _port(each.class_end(port).port, kind) for port in each.requires}
    renamed = {port: other for port, other in above.items() if port != other}
    return {"class": each.kind, "provides": {}} | _entry(each) | _filled(class_ports=renamed)
