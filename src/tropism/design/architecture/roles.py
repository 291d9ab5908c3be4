"""The roles that a revised specification may gain."""

from collections.abc import Iterable
from functools import cache

from tropism.design.architecture.edits import Edits, Node
from tropism.design.architecture.model import Component, free_name

MOST_ROLES = 200
"""For one interface. The sets of interfaces that classes have in common may be very many."""


class NewRoles:
    """A new role only serves: it provides interfaces that other roles require."""

    def __init__(self, edits: Edits, taken: set[str], realised: bool) -> None:
        self.edits, self.taken, self.realised = edits, taken, realised
        roles = edits.level.components.values()
        self.wanted = frozenset(each for role in roles for each in role.requires.values())
        self.serving, self.absent = cache(self._serving), cache(self._absent)
        self._role = cache(self._new)

    def _serving(self, interface: str) -> list[Node]:
        """A role for each set of interfaces, this one among them, that some classes all provide."""
        if not self.realised:
            return [self._role(self.wanted | {interface})]
        relations = self.edits.repository.relations
        sets: dict[frozenset[str], None] = {}
        for each in self.edits.repository.providers(interface):
            fitted = {e for given in each.provides.values() for e in relations.narrower(given)}
            own = self.wanted & fitted | {interface}
            shared = [own & other for other in sets] if len(sets) < MOST_ROLES else []
            sets |= dict.fromkeys([own, *shared])
        return [self._role(each) for each in sorted(sets, key=len)]

    def _new(self, interfaces: Iterable[str]) -> Node:
        ports: dict[str, str] = {}
        for each in sorted(interfaces):
            ports[free_name(each.lower().replace(".", "_"), ports)] = each
        self.taken.add(name := free_name(f"{min(interfaces)}Provider", self.taken))
        return Node(name, Component(name, ports))

    def _absent(self, name: str) -> Node:
        """The role that connections name, with the ports that their other ends imply."""
        roles = self.edits.level.components
        provides: dict[str, str] = {}
        requires: dict[str, str] = {}
        fits = self.edits.repository.relations.fits
        for client, server in self.edits.touching[name]:
            if client.component in roles:
                wanted = roles[client.component].requires.get(client.port)
                if wanted and (server.port not in provides or fits(wanted, provides[server.port])):
                    provides[server.port] = wanted
            elif server.component in roles:
                given = roles[server.component].provides.get(server.port)
                if given and (client.port not in requires or fits(requires[client.port], given)):
                    requires[client.port] = given
        requires = {port: each for port, each in requires.items() if port not in provides}
        return Node(name, Component(name, provides, requires))
