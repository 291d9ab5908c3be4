"""Compose files: each service is an instance of its image or build."""

import os
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from tropism.core.errors import InputError, InputWarning, needs_extra
from tropism.design.architecture.compose_file import NAMESPACES, RESOURCES
from tropism.design.architecture.compose_project import Tree, read_project
from tropism.design.architecture.model import (
    ASSEMBLY,
    CONFIGURATION,
    Component,
    Connection,
    End,
    Finding,
    Interface,
    Level,
    Model,
)
from tropism.design.architecture.relations import operations_of

SERVICE, OTHERS = "service", "others"


def read_compose(
    paths: Sequence[Path], profiles: Collection[str], env_files: Sequence[Path]
) -> Model:
    """Build the model of a Compose project. The process's environment is not consulted."""
    content, variables = read_project(paths, env_files)
    folder = paths[0] if paths[0].is_dir() else paths[0].parent
    active = set(profiles or map(str.strip, variables.get("COMPOSE_PROFILES", "").split(",")))
    services = _enabled(content["services"], active)
    disabled = content["services"].keys() - services.keys()
    _refuse_conflicts(services, paths[-1])
    images = {name: _class_name(each, folder) for name, each in services.items()}
    servers = {name: _servers(each, disabled) for name, each in services.items()}
    faults = [Finding("imageless", ASSEMBLY, (name,)) for name in services if not images[name]]
    faults += [*_cycles(servers), *_undeclared(services, content)]
    title = content.get("name") or paths[0].absolute().stem
    model = _model(title, {name: image or name for name, image in images.items()}, servers)
    return replace(model, clashes=tuple(faults))


def _enabled(services: Mapping[str, Tree], active: set[str]) -> dict[str, Tree]:
    """The services that have no profile, or an active one."""
    enabled = {
        name: each
        for name, each in services.items()
        if not each.get("profiles") or not active.isdisjoint([*each["profiles"], "*"])
    }
    if left := [name for name in services if name not in enabled]:
        message = f"left out, as no profile of theirs is active (see --profile): {', '.join(left)}"
        warnings.warn(message, InputWarning, stacklevel=2)
    return enabled


def _refuse_conflicts(services: Mapping[str, Tree], path: Path) -> None:
    owners: dict[str, str] = {}
    for name, each in services.items():
        if each.get("network_mode") and each.get("networks"):
            raise InputError(f"{path}: services.{name} has network_mode and networks; keep one")
        container = each.get("container_name")
        if container and owners.setdefault(container, name) != name:
            cause = f'{owners[container]} and {name} both have the container_name "{container}"'
            raise InputError(f"{path}: {cause}; rename one")


def _class_name(service: Tree, project_folder: Path) -> str:
    """The image, build or provider; empty if the service has none."""
    if image := service.get("image", "").strip():
        return str(image)
    if (build := service.get("build")) is None:
        return f"provider {service['provider'].get('type')}" if service.get("provider") else ""
    context = build.get("context") or "."
    if ":" not in context and not context.startswith(("/", "~", "$")):
        start = build.get("folder") or build.get("default_folder", project_folder)
        context = Path(os.path.relpath(start / context, project_folder)).as_posix()
    return " ".join(filter(None, ["build", context, build.get("dockerfile"), build.get("target")]))


def _servers(service: Tree, disabled: Collection[str]) -> list[str]:
    """The services that one depends on, but for optional ones that no active profile starts."""
    stated = service.get("depends_on", {})
    mounted = [e for e in service.get("volumes_from", ()) if not e.startswith("container:")]
    shared = [service[key] for key in NAMESPACES if service.get(key, "").startswith("service:")]
    names = [
        *stated,
        *(each.partition(":")[0] or each for each in (*service.get("links", ()), *mounted)),
        *(each.removeprefix("service:") or each for each in shared),
    ]
    optional = {name for name, each in stated.items() if each.get("required") is False}
    return [name for name in dict.fromkeys(names) if name not in disabled or name not in optional]


def _cycles(servers: Mapping[str, list[str]]) -> Iterator[Finding]:
    """One cycle for each group of services that all wait for each other."""
    with needs_extra("design"):
        import networkx

    graph = networkx.DiGraph(dict(servers))
    for group in networkx.strongly_connected_components(graph):
        first = min(group)
        if len(group) > 1 or graph.has_edge(first, first):
            routes = networkx.single_source_shortest_path(graph.subgraph(group), first)
            back = min((len(route), route) for end, route in routes.items() if first in graph[end])
            yield Finding("cycle", ASSEMBLY, (*back[1], first))


def _undeclared(services: Mapping[str, Tree], content: Tree) -> Iterator[Finding]:
    """A name that still holds a variable cannot be judged."""
    for name, service in services.items():
        for kind in RESOURCES:
            uses = service.get(kind, {})
            known = {"", *content.get(kind, ()), *(["default"] if kind == "networks" else [])}
            for used in uses if kind in ("networks", "models") else uses.values():
                if used not in known and "$" not in used:
                    yield Finding("undeclared", ASSEMBLY, (name, f"{kind}.{used}"))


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
