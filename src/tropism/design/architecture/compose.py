"""Compose files: each service is an instance of its image or build."""

import os
import re
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from tropism.core.documents import fault, read_data, validate
from tropism.core.errors import unknown
from tropism.core.files import PathLike
from tropism.design.architecture.document import Foreign, Name
from tropism.design.architecture.model import (
    ASSEMBLY,
    CONFIGURATION,
    Component,
    Connection,
    End,
    Interface,
    Level,
    Model,
)
from tropism.design.architecture.relations import operations_of

MAX_CHAIN = 100
"""Of `extends` or `include`."""
SERVICE, OTHERS = "service", "others"
_DEFAULT = re.compile(r"\$\{\w+:?-([^{}]*)\}")


class _Build(Foreign):
    context: str = "."
    dockerfile: str = ""
    target: str = ""


class _Base(Foreign):
    service: Name
    file: str | None = None


class _Service(Foreign):
    image: str = ""
    build: str | _Build = ""
    depends_on: list[Name] | dict[Name, Any] = []
    links: list[Name] = []
    volumes_from: list[Name] = []
    network_mode: str = ""
    extends: Name | _Base | None = None


class _Include(Foreign):
    path: str | list[str]


class _File(Foreign):
    name: str = ""
    services: dict[Name, _Service] = {}
    include: list[str | _Include] = []


class _Resolved(NamedTuple):
    image: str = ""
    build: str = ""
    servers: tuple[str, ...] = ()
    network: str = ""


def read_compose(data: Any, path: PathLike) -> Model:
    """The model of what was read from a Compose file. The environment is not consulted."""
    files = _Files(Path(path), validate(data, _File, path))
    kinds, servers = {}, {}
    for name, each in files.services(Path(path), ()).items():
        kinds[name] = each.image or each.build or name
        shared = [each.network.partition(":")[2]] * each.network.startswith("service:")
        servers[name] = list(dict.fromkeys(filter(None, [*each.servers, *shared])))
    return _model(files.read(Path(path)).name or Path(path).stem, kinds, servers)


class _Files:
    def __init__(self, path: Path, first: _File) -> None:
        self._read = {os.path.realpath(path): first}
        self._included: set[str] = set()

    def read(self, path: Path) -> _File:
        if (key := os.path.realpath(path)) not in self._read:
            self._read[key] = validate(read_data(path), _File, path)
        return self._read[key]

    def services(self, path: Path, chain: tuple[Path, ...]) -> dict[str, _Resolved]:
        self._included.add(os.path.realpath(path))
        file = self.read(path)
        found: dict[str, _Resolved] = {}
        for index, each in enumerate(file.include):
            written = each if isinstance(each, str) else each.path
            for name in [written] if isinstance(written, str) else written:
                other = self._beside(path, name, "include", index)
                if len(chain) >= MAX_CHAIN:
                    raise fault(path, ["include"], f"nests deeper than the limit of {MAX_CHAIN}")
                if os.path.realpath(other) not in self._included:
                    found |= self.services(other, (*chain, path))
        return found | {name: self._service(path, name, 0) for name in file.services}

    def _beside(self, path: Path, name: str, *location: str | int) -> Path:
        other = path.parent / _plain(name)
        if not os.path.isfile(other):
            raise fault(path, location, f'there is no file "{name}"; nothing is fetched')
        return other

    def _service(self, path: Path, name: str, depth: int) -> _Resolved:
        own, base, place = (
            self.read(path).services[name],
            _Resolved(),
            ("services", name, "extends"),
        )
        if own.extends:
            above = _Base(service=own.extends) if isinstance(own.extends, str) else own.extends
            home = self._beside(path, above.file, *place) if above.file else path
            if above.service not in (known := self.read(home).services):
                raise fault(path, place, unknown("service", above.service, known))
            if depth >= MAX_CHAIN:
                raise fault(path, place, f"runs in a circle, or past the limit of {MAX_CHAIN}")
            base = self._service(home, above.service, depth + 1)
        shared = [each for each in own.volumes_from if not each.startswith("container:")]
        aliased = (_plain(each).removeprefix("service:") for each in own.links + shared)
        named = *map(_plain, own.depends_on), *(each.partition(":")[0] for each in aliased)
        return _Resolved(
            _plain(own.image) or base.image,
            _built(own.build) or base.build,
            base.servers + named,
            _plain(own.network_mode) or base.network,
        )


def _plain(text: str) -> str:
    """A variable gives its default, if it has one, and else stays as written.

    >>> _plain("${REGISTRY}/shop:${TAG:-latest}")
    '${REGISTRY}/shop:latest'
    """
    return _DEFAULT.sub(r"\1", text).strip()


def _built(build: str | _Build) -> str:
    if not build:
        return ""
    parts = [build] if isinstance(build, str) else [build.context, build.dockerfile, build.target]
    return _plain(" ".join(["build", os.path.normpath(parts[0]), *filter(None, parts[1:])]))


def _model(title: str, images: dict[str, str], servers: dict[str, list[str]]) -> Model:
    """A class has a port for each image that all its services use, and one for any others."""
    uses = {name: {images[s] for s in servers[name] if s in images} for name in images}
    common: dict[str, set[str]] = {}
    for name, image in images.items():
        common[image] = common.get(image, uses[name]) & uses[name]
    variants: dict[str, set[bool]] = defaultdict(set)
    for name, image in images.items():
        variants[image].add(uses[name] != common[image])

    # An interface has the image's name; the one without operations has a name that no image can.
    interfaces = {image: Interface((f"serve({image})",)) for image in common}
    classes, assembly, kinds = Level(), Level(), {}
    for name, image in images.items():
        more = uses[name] != common[image]
        kind = kinds[name] = image + " (client)" * (more and len(variants[image]) > 1)
        if kind not in classes.components:
            requires = {_port(each): each for each in sorted(common[image])}
            if more:
                interfaces.setdefault(requires.setdefault(OTHERS, "any service"), Interface())
            classes.components[kind] = Component(kind, {SERVICE: image}, requires)
        assembly.components[name] = classes.components[kind]
    for name, image in images.items():
        for server in servers[name]:
            used = images.get(server, server)
            port = OTHERS if server in images and used not in common[image] else _port(used)
            assembly.connections[Connection(End(name, port), End(server, SERVICE))] = None
            if server in images:
                above = Connection(End(kinds[name], port), End(kinds[server], SERVICE))
                classes.connections[above] = None
    levels = {CONFIGURATION: classes, ASSEMBLY: assembly}
    return Model(title, interfaces, operations_of(interfaces), dict(classes.components), levels)


def _port(image: str) -> str:
    return image.replace(".", "·").replace(" ", "-") + "_" * (image in (SERVICE, OTHERS))
