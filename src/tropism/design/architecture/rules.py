"""The rules of consistency within a level, and of coherence between two."""

import warnings
from collections import defaultdict
from collections.abc import Iterator

from tropism.core.errors import InputWarning, needs_extra
from tropism.design.architecture.model import (
    ASSEMBLY,
    CONFIGURATION,
    SPECIFICATION,
    Component,
    Connection,
    End,
    Finding,
    Level,
    Model,
)
from tropism.design.architecture.relations import Catalogue, Relations
from tropism.design.architecture.results import Check, Outline, reported


def check(model: Model) -> Check:
    """Find where a level is inconsistent, or disagrees with the next.

    Parameters
    ----------
    model
        The architecture, as `load` gives it.

    Returns
    -------
    Check
        Every finding, and an outline of each level.

    Warns
    -----
    InputWarning
        For a level that is in several unconnected pieces.
    """
    levels = {name: outline(level) for name, level in model.levels.items()}
    for name, level in levels.items():
        if (count := _pieces(level)) > 1:
            warnings.warn(f"the {name} is in {count} unconnected pieces", InputWarning, 2)
    return {"findings": reported(findings(model, Relations(model))), "levels": levels}


def outline(level: Level) -> Outline:
    """A level's components, and the pairs of them that are connected."""
    known = level.components
    pairs = {(client.component, server.component) for client, server in level.connections}
    kept = [[client, server] for client, server in pairs if client in known and server in known]
    return {"components": sorted(known), "connections": sorted(kept)}


def findings(model: Model, relations: Relations) -> list[Finding]:
    """The findings of all rules."""
    found, levels = list(model.clashes), model.levels
    sound: dict[str, list[Connection]] = {name: [] for name in levels}
    for name, level in levels.items():
        for connection in level.connections:
            if rule := _fault(level, connection, relations):
                found.append(Finding(rule, name, connection))
            else:
                sound[name].append(connection)
        bound = {connection.client for connection in level.connections}
        found += [
            Finding("unbound", name, (End(component, port),))
            for component, each in level.components.items()
            for port in each.requires
            if (component, port) not in bound
        ]
    if CONFIGURATION in levels and SPECIFICATION in levels:
        found += _implementation(model, sound, relations)
    if CONFIGURATION in levels and ASSEMBLY in levels:
        found += _instantiation(levels[CONFIGURATION], levels[ASSEMBLY], sound[ASSEMBLY])
    return found


def _fault(level: Level, connection: Connection, relations: Relations) -> str | None:
    (client, required), (server, provided) = connection
    try:
        wanted = level.components[client].requires[required]
        given = level.components[server].provides[provided]
    except KeyError:
        return "dangling"
    return None if relations.fits(given, wanted) else "interface"


def _implementation(
    model: Model, sound: dict[str, list[Connection]], relations: Relations
) -> Iterator[Finding]:
    roles, classes = model.levels[SPECIFICATION].components, model.levels[CONFIGURATION].components
    catalogue = Catalogue(relations, classes.values())
    for name, role in roles.items():
        if not role.external and next(catalogue.realisers(role), None) is None:
            yield Finding("unrealised", SPECIFICATION, (name,))

    leaving: dict[str, list[Connection]] = defaultdict(list)
    arriving: dict[str, list[Connection]] = defaultdict(list)
    for each in sound[CONFIGURATION]:
        leaving[each.client.component].append(each)
        arriving[each.server.component].append(each)

    def near(role: Component, index: dict[str, list[Connection]]) -> Iterator[Connection]:
        return (c for kind in catalogue.candidates(role) for c in index.get(kind.kind, ()))

    for connection in sound[SPECIFICATION]:
        client, server = (roles[end.component] for end in connection)
        if client.external or server.external:
            continue
        asked, given = client.requires[connection[0].port], server.provides[connection[1].port]
        # Either list holds every answer, so stopping with the shorter spares the hubs.
        if not any(
            relations.fits(asked, classes[c.component].requires[c.port])
            and relations.fits(classes[d.component].provides[d.port], given)
            and relations.realises(classes[c.component], client)
            and relations.realises(classes[d.component], server)
            for pair in zip(near(client, leaving), near(server, arriving), strict=False)
            for c, d in pair
        ):
            yield Finding("unimplemented", SPECIFICATION, connection)


def _instantiation(
    configuration: Level, assembly: Level, sound: list[Connection]
) -> Iterator[Finding]:
    instances = assembly.components
    used = {each.kind for each in instances.values()}
    for name in configuration.components:
        if name not in used:
            yield Finding("uninstantiated", CONFIGURATION, (name,))
    for name, each in instances.items():
        if each.kind not in configuration.components:
            yield Finding("foreign", ASSEMBLY, (name,))
    for connection in sound:
        (client, required), (server, provided) = connection
        above = instances[client].class_end(required), instances[server].class_end(provided)
        if above not in configuration.connections:
            yield Finding("unconfigured", ASSEMBLY, connection)


def _pieces(level: Outline) -> int:
    with needs_extra("design"):
        import networkx

    graph = networkx.Graph()
    graph.add_nodes_from(level["components"])
    graph.add_edges_from(level["connections"])
    return int(networkx.number_connected_components(graph))
