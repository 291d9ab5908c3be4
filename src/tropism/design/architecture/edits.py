"""What operations can make of one level, as variables of a formula.

A shortest plan can be put in one order: disconnect, then remove and replace, then add, then
connect. So each name that the level starts with has one `Fate`, each connection is cut or carried
along, and the rest is added. Variables are made when a rule first speaks of them.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from tropism.design.architecture.formula import FALSE
from tropism.design.architecture.model import (
    CONFIGURATION,
    SPECIFICATION,
    Component,
    Connection,
    End,
    Level,
)
from tropism.design.architecture.newcomers import Newcomers
from tropism.design.architecture.relations import Catalogue


class Node(NamedTuple):
    """A component that the mended level may hold."""

    name: str
    component: Component


class Link(NamedTuple):
    """A connection that the mended level may hold."""

    client: Node
    required: str
    server: Node
    provided: str

    @property
    def connection(self) -> Connection:
        """Its two ends, by name."""
        return Connection(
            End(self.client.name, self.required), End(self.server.name, self.provided)
        )


class Fate(NamedTuple):
    """Replaced, removed, or both: a substitute that asks for less sheds connections at no cost."""

    name: str
    by: Component | None
    removed: bool


class Edits:
    """`on_node` and `on_link` are told of each new variable, so that they can constrain it.

    A name that connections use and no component has is *absent*.
    """

    def __init__(
        self, newcomers: Newcomers, where: str, level: Level, repository: Catalogue, fixed: bool
    ) -> None:
        self.formula, self.where, self.level = newcomers.formula, where, level
        self.repository, self.fixed, self.newcomers = repository, fixed, newcomers
        self.classes = repository.relations.repository
        self.on_node: Callable[[Node, int], None] = lambda *_: None
        self.on_link: Callable[[Link, int], None] = lambda *_: None
        self.fates: dict[Fate, int] = {}
        self.cuts: dict[Connection, int] = {}
        self.additions: dict[Node, int] = {}
        self.connects: dict[Link, int] = {}
        self.detours: dict[str, int] = {}
        self.touching: dict[str, list[Connection]] = defaultdict(list)
        self._leaving: dict[End, list[Connection]] = defaultdict(list)
        for connection in level.connections:
            self._leaving[connection.client].append(connection)
            for name in {end.component for end in connection}:
                self.touching[name].append(connection)
        self._some_fate: dict[str, int] = defaultdict(lambda: FALSE)
        self._some_arrival: dict[str, int] = defaultdict(lambda: FALSE)
        self._some_connect: dict[tuple[Node, str], int] = defaultdict(lambda: FALSE)
        self._nodes: dict[Node, int] = {}
        self.link, self.moved = cache(self._link), cache(self._moved)
        self.substitutes, self.replaceable = cache(self._substitutes), cache(self._replaceable)
        self.dropped, self.origins = cache(self._dropped), cache(self._origins)
        self.first_connect = cache(lambda node, port: self._cost())

    def is_original(self, node: Node) -> bool:
        """Whether the level starts with it."""
        return self.level.components.get(node.name) is node.component

    def cut(self, connection: Connection) -> int:
        """A connection of the start is disconnected."""
        if connection not in self.cuts:
            self.cuts[connection] = self._cost()
        return self.cuts[connection]

    def connect(self, link: Link) -> int:
        """The link is made by a `connect`."""
        self.link(link)
        return self.connects.get(link, FALSE)

    def inherited(self, node: Node, port: str) -> list[Connection]:
        """The connections of the start that a required port may be left with."""
        return [c for name in self.origins(node) for c in self._leaving.get(End(name, port), ())]

    def successors(self, name: str) -> Iterator[Node]:
        """What a component of the start may become, itself first."""
        if name in self.level.components:
            yield Node(name, self.level.components[name])
        for each in self.substitutes(name):
            yield Node(each.kind if self.where == CONFIGURATION else name, each)

    def spare(self, name: str) -> Component | None:
        """An equal class that is not in use, where one can wait while two others change places."""
        own, equal = self.classes[name], self.repository.relations.substitutes
        free = (each for each in self.substitutes(name) if each.kind not in self.level.components)
        return next((each for each in free if equal(own, each)), None)

    def lacks_newcomer(self, kind: Component) -> bool:
        """Whether a class pays for its arrivals, and the level starts with nothing of it."""
        held = self.level.components.values()
        return kind.kind in self.newcomers.classes and all(e.kind != kind.kind for e in held)

    def arrival_costs(self, kind: Component) -> list[int]:
        """A newcomer cannot arrive unless one of these costs is paid."""
        names = self.replaceable().get(kind, ())
        departures = [self.moved(n) for n in names if not self._displaces(Fate(n, kind, False))]
        return [self.newcomers.first(kind.kind), *departures]

    def _cost(self) -> int:
        return FALSE if self.fixed else self.formula.cost()

    def _arrival(self, kind: Component) -> int:
        if kind.kind not in self.newcomers.classes:
            return self._cost()
        return self.newcomers.arrival(kind.kind, repeatable=self.where != CONFIGURATION)

    def _displaces(self, fate: Fate) -> bool:
        """Whether it is a plain replacement for which the new class pays."""
        name, by, removed = fate
        plain = not removed and name in self.level.components
        return by is not None and plain and self.newcomers.pays_for(name, by.kind)

    def _start(self, name: str) -> Component | None:
        """An absent class counts too: it can be added, to hand its connections to a substitute."""
        if self.where == CONFIGURATION:
            return self.classes.get(name)
        return None if self.where == SPECIFICATION else self.level.components.get(name)

    def _substitutes(self, name: str) -> list[Component]:
        start = self._start(name)
        return self.repository.substitutes(start) if start else []

    def _replaceable(self) -> dict[Component, list[str]]:
        """For each class, the names that it may take over."""
        found = defaultdict(list)
        for name in self.level.components | self.touching:
            for each in self.substitutes(name):
                found[each].append(name)
        return found

    def _moved(self, name: str) -> int:
        """The name is removed or replaced; never, for an absent one with no substitute."""
        fates = [Fate(name, None, True)] * (name in self.level.components)
        fates += [Fate(name, each, False) for each in self.substitutes(name)]
        if not fates or self.fixed:
            return FALSE
        if name in self.level.components:
            fates += self._sheddings(name)
        formula, displacements = self.formula, [each for each in fates if self._displaces(each)]
        paid = self._cost()
        others = [each for each in fates if not self._displaces(each)]
        # A removal or a newcomer is likeliest, and each fate that is listed enlarges the formula.
        others.sort(key=lambda f: f.by is not None and f.by.kind not in self.newcomers.classes)
        formula.add(-paid, formula.some(map(self._outcome, others)))
        if not displacements:
            return paid
        displaced = formula.variable()
        formula.add(-displaced, formula.some(map(self._outcome, displacements)))
        kinds = [each.by.kind for each in displacements if each.by]
        formula.add(-displaced, *map(self.newcomers.displacing, kinds))
        moved = formula.either(paid, displaced)
        formula.add(-moved, paid, displaced)
        return moved

    def _sheddings(self, name: str) -> list[Fate]:
        """The replacements that spare a removal one `disconnect` or more."""
        ports = [c.client.port for c in self.touching.get(name, ()) if c.client.component == name]
        return [
            Fate(name, each, True)
            for each in self.substitutes(name)
            if sum(port not in each.requires for port in ports) > 1
        ]

    def _fate(self, fate: Fate) -> int:
        if fate in self.fates:
            return self.fates[fate]
        formula, (name, by, removed) = self.formula, fate
        twice = by is not None and (removed or name not in self.level.components)
        if by and self._displaces(fate):
            made = self._arrival(by)
            formula.add(-made, self.newcomers.displacing(by.kind))
        else:
            made = self._cost() if twice else formula.variable()
        self.fates[fate] = made
        formula.add(-made, self.moved(name))
        self._only(self._some_fate, name, made)
        if removed:
            for connection in self.touching.get(name, ()):
                formula.add(-made, self.cut(connection), self.dropped(connection))
        return made

    def _outcome(self, fate: Fate) -> int:
        """A fate, tied to the node that it leads to."""
        if fate.by and not fate.removed:
            self.node(Node(fate.by.kind if self.where == CONFIGURATION else fate.name, fate.by))
        return self._fate(fate)

    def _only(self, earlier: dict[str, int], name: str, literal: int) -> None:
        """At most one of the literals given for a name holds."""
        self.formula.add(-earlier[name], -literal)
        earlier[name] = self.formula.either(earlier[name], literal)

    def _dropped(self, connection: Connection) -> int:
        """Its client is replaced by a class without that port."""
        name, port = connection.client
        fates = [Fate(name, each, False) for each in self.substitutes(name)]
        fates += self._sheddings(name) if name in self.level.components else []
        fates = [each for each in fates if each.by and port not in each.by.requires]
        if not fates:
            return FALSE
        dropped = self.formula.some(map(self._outcome, fates))
        self.formula.add(-dropped, self.moved(name))
        return dropped

    def _origins(self, node: Node) -> dict[str, Fate | None]:
        """The names whose connections a node may take, and how; None for leaving them be."""
        name, component = node
        found: dict[str, Fate | None] = {}
        if self.is_original(node) or (name in self.touching and name not in self.level.components):
            found[name] = None
        if self.where == CONFIGURATION:
            olds = self.replaceable().get(component, [])
        else:
            olds = [name] * (component in self.substitutes(name))
        return found | {old: Fate(old, component, False) for old in olds}

    def _reaches(self, name: str, fate: Fate | None) -> int:
        return self._fate(fate) if fate else -self.moved(name)

    def node(self, node: Node) -> int:
        """The mended level holds this node."""
        if node in self._nodes:
            return self._nodes[node]
        formula, name = self.formula, node.name
        made = self._nodes[node] = formula.variable()
        ways = [self._fate(fate) for fate in self.origins(node).values() if fate]
        if name in self.level.components and name not in self._some_arrival:
            self._some_arrival[name] = -self.moved(name)
        if self.is_original(node):
            formula.add(self.moved(name), made)
        if not self.is_original(node) or self.where == CONFIGURATION:
            ways.append(self.additions.setdefault(node, self._arrival(node.component)))
        for way in ways:
            formula.add(-way, made)
            self._only(self._some_arrival, name, way)
        formula.add(-made, *ways, -self.moved(name) if self.is_original(node) else FALSE)
        if node in self.additions and name in self.level.components and self.where != CONFIGURATION:
            removals = [Fate(name, None, True), *self._sheddings(name)]
            formula.add(-self.additions[node], formula.some(map(self._fate, removals)))
        self.on_node(node, made)
        return made

    def _link(self, link: Link) -> int:
        """The mended level holds both nodes, and this connection between them."""
        formula, made, ways = self.formula, self.formula.variable(), []
        client, required, server, provided = link
        ends = self.node(client), self.node(server)
        for connection in self.inherited(client, required):
            (old, _), (other, port) = connection
            fate = self.origins(client)[old]
            dropped = fate is not None and required not in client.component.requires
            if port == provided and other in self.origins(server) and not dropped:
                reached = (
                    self._reaches(old, fate),
                    self._reaches(other, self.origins(server)[other]),
                )
                conditions = [-self.cut(connection), *reached, *ends]
                ways.append(formula.variable())
                formula.add(ways[-1], *(-each for each in conditions))
                for each in conditions:
                    formula.add(-ways[-1], each)
        if self.repository.relations.joins(client.component, required, server.component, provided):
            # A port's first new connection has one price whatever its server, so that the solver
            # can count it without trying every server.
            earlier = self._some_connect[client, required]
            ways.append(self.connects.setdefault(link, formula.variable()))
            formula.add(-ways[-1], self.first_connect(client, required))
            if earlier != FALSE:
                formula.add(-ways[-1], -earlier, self._cost())
            self._some_connect[client, required] = formula.either(earlier, ways[-1])
        for way in ways:
            formula.add(-way, made)
        formula.add(-made, *ways)
        for end in ends:
            formula.add(-made, end)
        self.on_link(link, made)
        return made
