"""The rules, as clauses that list the ways to keep them.

What a plan brings in is bound by its rules at once. What the model starts with is bound only when
the checker finds that a draft breaks a rule there, so the formula stays near the change.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import cache, partial
from itertools import zip_longest

from tropism.design.architecture.edits import Edits, Link, Node
from tropism.design.architecture.formula import FALSE, FIRST_MEMBERS, Formula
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
    free_name,
)
from tropism.design.architecture.newcomers import Newcomers, wanted_classes
from tropism.design.architecture.relations import Catalogue
from tropism.design.architecture.roles import NewRoles

_UNSOUND = ("dangling", "interface")


class Repairs:
    """All ways to mend `changed` that keep its differences from `before`.

    `demands` has a literal for each finding of `changed`, which says that it is mended.
    """

    def __init__(
        self,
        formula: Formula,
        repository: Catalogue,
        before: Model,
        changed: Model,
        found: list[Finding],
        revise: bool,
    ) -> None:
        self.formula, self.relations, self.before = formula, repository.relations, before
        self.repository = repository
        self.demands = {each: formula.variable() for each in found}
        formula.demands |= dict.fromkeys(self.demands.values())
        self.edits: dict[str, Edits] = {}
        self._taken: dict[str, set[str]] = {}
        self._named: dict[str, dict[Component, list[str]]] = {}
        self._present: dict[str, Catalogue] = {}
        wanted = wanted_classes(changed, found, repository)
        for where, level in changed.levels.items():
            fixed = where == SPECIFICATION and not revise
            arriving = wanted if where == ASSEMBLY else wanted - level.components.keys()
            suspects = {name for each in found if each.level == where for name in each.components}
            newcomers = Newcomers(formula, set() if where == SPECIFICATION else arriving, suspects)
            edits = self.edits[where] = Edits(newcomers, where, level, self.repository, fixed)
            edits.on_node, edits.on_link = partial(self._node, where), partial(self._link, where)
            earlier = before.levels[where]
            self._taken[where] = {*level.components, *edits.touching, *earlier.components}
            self._taken[where] |= {end.component for each in earlier.connections for end in each}
            self._named[where] = defaultdict(list)
            for name, component in level.components.items():
                self._named[where][component].append(name)
            self._present[where] = Catalogue(self.relations, self._named[where])
        if SPECIFICATION in self.edits:
            self._roles = NewRoles(
                self.edits[SPECIFICATION], self._taken[SPECIFICATION], CONFIGURATION in self.edits
            )
        self._bind, self._cover = cache(self._bind_port), cache(self._cover_node)
        self._implement, self._new_instance = cache(self._implement_link), cache(self._instance)
        self._open: dict[str, dict[str, None]] = {}
        self._keep_change()
        for each in found:
            self.forbid(each, changed)

    def forbid(self, finding: Finding, draft: Model) -> None:
        """Add the rule that a draft breaks."""
        rule, where, subjects = finding
        edits, held = self.edits[where], draft.levels[where].components
        names = finding.components
        ports = [each.port for each in subjects if isinstance(each, End)]
        if not all(name in held for name in names):
            for name in names:
                self._attach(where, name)
            return
        nodes = [self._known(where, name, held[name]) for name in names]
        edits.node(nodes[0])
        if len(nodes) == 2:
            link = Link(nodes[0], ports[0], nodes[1], ports[1])
            edits.link(link)
            if rule == "unimplemented":
                self._implement(link)
        elif rule == "unbound":
            self._bind(where, nodes[0], ports[0])
        elif rule in ("unrealised", "uninstantiated"):
            self._cover(where, nodes[0])

    def undone(self, draft: Model) -> list[Finding]:
        """The connections that the change took out and a draft's replacements bring back."""
        return [
            Finding("undone", where, each)
            for where, edits in self.edits.items()
            for each in draft.levels[where].connections
            if each not in edits.level.connections and each in self.before.levels[where].connections
        ]

    def _known(self, where: str, name: str, component: Component) -> Node:
        edits = self.edits[where]
        if where == SPECIFICATION and not edits.is_original(Node(name, component)):
            return next(each for each in edits.additions if each.name == name)
        return Node(name, component)

    def _rule(self, finding: Finding, *literals: int) -> None:
        self.formula.add(-self.demands[finding] if finding in self.demands else FALSE, *literals)

    def _keep_change(self) -> None:
        for where, edits in self.edits.items():
            before, level = self.before.levels[where], edits.level
            brought = [each for each in level.connections if each not in before.connections]
            names = [end.component for each in brought for end in each]
            absent = [name for name in edits.touching if name not in level.components]
            self._open[where] = dict.fromkeys(names + absent)
        for where, edits in self.edits.items():
            before, level = self.before.levels[where], edits.level
            for name, component in level.components.items():
                if not _has(before, where, Node(name, component)):
                    self.formula.add(edits.node(Node(name, component)))
            for each in level.connections:
                if each not in before.connections:
                    self._keep(where, each)

    def _keep(self, where: str, connection: Connection) -> None:
        """A connection is there in the end, sound or else as the finding that it is now."""
        edits, (client, server) = self.edits[where], connection
        links = (
            edits.link(Link(one, client.port, other, server.port))
            for one in self._called(where, client.component)
            if client.port in one.component.requires
            for other in self._called(where, server.component)
            if self.relations.joins(one.component, client.port, other.component, server.port)
        )
        faults = [Finding(rule, where, connection) for rule in _UNSOUND]
        self._rule(faults[faults[1] in self.demands], self.formula.some(links, FIRST_MEMBERS))

    def _attach(self, where: str, name: str) -> None:
        """A connection that keeps an absent name needs a component of that name."""
        edits = self.edits[where]
        if name not in edits.level.components:
            filled = self.formula.some(map(edits.node, self._called(where, name)))
            for each in edits.touching[name]:
                ways = edits.cut(each), edits.dropped(each), edits.moved(name), filled
                self._rule(Finding("dangling", where, each), *ways)

    def _node(self, where: str, node: Node, held: int) -> None:
        edits = self.edits[where]
        if where == ASSEMBLY and CONFIGURATION in self.edits:
            configured = self.edits[CONFIGURATION].node(self._class(node.component.kind))
            self._rule(Finding("foreign", where, (node.name,)), -held, configured)
        if not edits.is_original(node):
            if _has(self.before.levels[where], where, node) and not _has(edits.level, where, node):
                self.formula.add(-held)
            self._cover(where, node)
            for port in node.component.requires:
                self._bind(where, node, port)

    def _link(self, where: str, link: Link, held: int) -> None:
        (_, client), required, (_, server), provided = link
        connection, edits = link.connection, self.edits[where]
        before = self.before.levels[where].connections
        if connection in before and connection not in edits.level.connections:
            self.formula.add(-held)
        elif not self.relations.joins(client, required, server, provided):
            ported = required in client.requires and provided in server.provides
            self._rule(Finding("interface" if ported else "dangling", where, connection), -held)
        elif where == ASSEMBLY and CONFIGURATION in self.edits:
            one, other = client.class_end(required), server.class_end(provided)
            above = Link(self._class(one[0]), one.port, self._class(other[0]), other.port)
            configured = self.edits[CONFIGURATION].link(above)
            self._rule(Finding("unconfigured", where, connection), -held, configured)
        elif where == SPECIFICATION and connection not in edits.level.connections:
            self._implement(link, held)

    def _bind_port(self, where: str, node: Node, port: str) -> None:
        edits, formula, wanted = self.edits[where], self.formula, node.component.requires[port]
        kept = FALSE
        if inherited := edits.inherited(node, port):
            # Every server as it is comes before any that is replaced.
            servers = dict.fromkeys(server for _, server in inherited)
            turns = zip_longest(*(self._heirs(where, name) for name, _ in servers))
            kept = formula.some(
                edits.link(Link(node, port, heir, provided))
                for heirs in turns
                for heir, (_, provided) in zip(heirs, servers, strict=True)
                if heir and provided in heir.component.provides
            )
        made = formula.some(
            edits.connect(Link(node, port, server, provided))
            for server in self._servers(where, wanted)
            for provided, given in server.component.provides.items()
            if self.relations.fits(given, wanted)
        )
        formula.add(-made, edits.first_connect(node, port))
        # A connection that cannot be mended still binds its port.
        faults = (Finding(rule, where, each) for each in inherited for rule in _UNSOUND)
        refused = [-self.demands[each] for each in faults if each in self.demands]
        finding = Finding("unbound", where, (End(node.name, port),))
        self._rule(finding, -edits.node(node), kept, made, *refused)

    def _cover_node(self, where: str, node: Node) -> None:
        """A role needs a class, and a class an instance."""
        below = {SPECIFICATION: CONFIGURATION, CONFIGURATION: ASSEMBLY}.get(where, "")
        if below in self.edits and not node.component.external:
            if where == SPECIFICATION:
                rule, nodes = "unrealised", iter(self._realisers(node.component))
            else:
                rule, nodes = "uninstantiated", self._instances(node.component)
            covered = self.formula.some(map(self.edits[below].node, nodes))
            if below == ASSEMBLY and self.edits[below].lacks_newcomer(node.component):
                self.formula.add(-covered, *self.edits[below].arrival_costs(node.component))
            self._rule(Finding(rule, where, (node.name,)), -self.edits[where].node(node), covered)

    def _implement_link(self, link: Link, held: int | None = None) -> None:
        (_, client), required, (_, server), provided = link
        if CONFIGURATION not in self.edits or client.external or server.external:
            return
        below, fits = self.edits[CONFIGURATION], self.relations.fits
        servers = [
            (each, port)
            for each in self._realisers(server)
            for port, given in each.component.provides.items()
            if fits(given, server.provides[provided])
        ]
        links = (
            below.link(Link(each, port, *other))
            for each in self._realisers(client)
            for port, wanted in each.component.requires.items()
            if fits(client.requires[required], wanted)
            for other in servers
        )
        finding = Finding("unimplemented", SPECIFICATION, link.connection)
        held = held or self.edits[SPECIFICATION].link(link)
        self._rule(finding, -held, self.formula.some(links))

    def _class(self, name: str) -> Node:
        return Node(name, self.relations.repository[name])

    def _realisers(self, role: Component) -> list[Node]:
        nodes = [Node(each.kind, each) for each in self.repository.realisers(role)]
        return sorted(nodes, key=lambda each: not self.edits[CONFIGURATION].is_original(each))

    def _instance(self, kind: Component) -> Node:
        """One new instance of a class is enough, since a port may have several connections."""
        name = free_name(kind.kind[0].lower() + kind.kind[1:], self._taken[ASSEMBLY])
        self._taken[ASSEMBLY].add(name)
        return Node(name, kind)

    def _instances(self, kind: Component) -> Iterator[Node]:
        edits = self.edits[ASSEMBLY]
        held = edits.level.components
        yield from (Node(name, each) for name, each in held.items() if each.kind == kind.kind)
        yield self._new_instance(kind)
        yield from (Node(name, kind) for name in edits.replaceable().get(kind, ()))
        for name in self._open[ASSEMBLY]:
            if self._may_take(name, kind):
                yield Node(name, kind)

    def _may_take(self, name: str, kind: Component) -> bool:
        """Whether a new instance gains from a name that is absent or that the change connected."""
        edits = self.edits[ASSEMBLY]
        own = edits.level.components.get(name)
        return (own is None or own.kind != kind.kind) and any(
            (client.component == name and client.port in kind.requires)
            or (server.component == name and server.port in kind.provides)
            for client, server in edits.touching[name]
        )

    def _called(self, where: str, name: str) -> Iterator[Node]:
        """The nodes that may bear a name."""
        edits = self.edits[where]
        if where == CONFIGURATION:
            yield from [self._class(name)] if name in self.relations.repository else []
            return
        yield from edits.successors(name)
        if where == ASSEMBLY:
            yield from (
                Node(name, c) for c in self.repository.components if self._may_take(name, c)
            )
        elif name not in edits.level.components:
            yield self._roles.absent(name)

    def _heirs(self, where: str, name: str) -> Iterator[Node]:
        """The nodes that the connections of a name may end at."""
        if name not in self.edits[where].level.components:
            yield from self._called(where, name)
        yield from self.edits[where].successors(name)

    def _servers(self, where: str, wanted: str) -> Iterator[Node]:
        """The nodes that may provide a type, those that are there already first."""
        edits = self.edits[where]
        if edits.fixed:
            return
        for each in self._present[where].providers(wanted):
            yield from (Node(name, each) for name in self._named[where][each])
        if where == SPECIFICATION:
            absent = (name for name in self._open[where] if name not in edits.level.components)
            yield from map(self._roles.absent, absent)
            yield from self._roles.serving(wanted)
            return
        for each in self.repository.providers(wanted):
            nodes = self._instances(each) if where == ASSEMBLY else [Node(each.kind, each)]
            yield from (node for node in nodes if not edits.is_original(node))


def _has(level: Level, where: str, node: Node) -> bool:
    """An instance is its name with its class; a role or class is its name."""
    held = level.components.get(node.name)
    return held is not None and (where != ASSEMBLY or held.kind == node.component.kind)
