"""Dedal's relations between types and components, indexed so that no query scans the model."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from itertools import islice

from tropism.core.errors import InputError
from tropism.design.architecture.model import Component, Interface, Model

MAX_INHERITED = 2_000_000
"""Operations and parents, summed over all interfaces; a long chain inherits quadratically many."""


def operations_of(interfaces: Mapping[str, Interface]) -> dict[str, frozenset[str]]:
    """Each interface's operations with all that it inherits, without white space."""
    found, total = {}, 0
    for name, interface in interfaces.items():
        lineage, seen = [interface], {name}
        for each in lineage:
            lineage += [interfaces[above] for above in each.extends if above not in seen]
            seen.update(each.extends)
        found[name] = frozenset("".join(o.split()) for each in lineage for o in each.operations)
        if interface.extends and (total := total + len(seen) + len(found[name])) > MAX_INHERITED:
            raise InputError(
                f"interfaces inherit more than the limit of {MAX_INHERITED:,} operations in all"
            )
    return found


class Relations:
    """What depends on interfaces and repository alone, which no operation changes."""

    def __init__(self, model: Model) -> None:
        self.operations, self.repository = model.operations, model.repository
        self.wider, self.narrower = cache(self._wider), cache(self._narrower)
        self._having: dict[str, list[str]] = defaultdict(list)
        self._by_rarest: dict[str | None, list[str]] = defaultdict(list)
        uses = Counter(each for held in self.operations.values() for each in held)
        for name, held in self.operations.items():
            self._by_rarest[min(held, key=uses.__getitem__, default=None)].append(name)
            for each in held:
                self._having[each].append(name)

    def fits(self, given: str, wanted: str) -> bool:
        """Whether `given` has every operation of `wanted`."""
        return given == wanted or self.operations[given] >= self.operations[wanted]

    def joins(self, client: Component, required: str, server: Component, provided: str) -> bool:
        """Whether a connection between these ports would be sound."""
        wanted, given = client.requires.get(required), server.provides.get(provided)
        return wanted is not None and given is not None and self.fits(given, wanted)

    def realises(self, kind: Component, role: Component) -> bool:
        """Whether a class gives what a role gives, and asks for what it asks for."""
        if kind.realises is not None:
            return role.kind in kind.realises
        return all(
            any(self.fits(given, wanted) for given in kind.provides.values())
            for wanted in role.provides.values()
        ) and all(
            any(self.fits(given, wanted) for wanted in kind.requires.values())
            for given in role.requires.values()
        )

    def substitutes(self, new: Component, old: Component) -> bool:
        """Whether `new` gives no less and asks no more, port by port."""
        return all(
            port in new.provides and self.fits(new.provides[port], wanted)
            for port, wanted in old.provides.items()
        ) and all(
            port in old.requires and self.fits(old.requires[port], wanted)
            for port, wanted in new.requires.items()
        )

    def _wider(self, wanted: str) -> list[str]:
        """The interfaces that fit this one."""
        having = (self._having[each] for each in self.operations[wanted])
        candidates = min(having, key=len, default=self.operations)
        return [each for each in candidates if self.fits(each, wanted)]

    def _narrower(self, given: str) -> list[str]:
        """The interfaces that this one fits."""
        keys = (None, *self.operations[given])
        return sorted(e for k in keys for e in self._by_rarest.get(k, ()) if self.fits(given, e))


class Catalogue:
    """A set of components, indexed by the interfaces of their ports."""

    def __init__(
        self,
        relations: Relations,
        components: Iterable[Component],
        most_substitutes: int | None = None,
    ) -> None:
        self._most_substitutes = most_substitutes
        self.relations, self.components = relations, list(components)
        self.providers, self._clients = cache(self._providers), cache(self._requirers)
        self._providing: dict[str, list[Component]] = defaultdict(list)
        self._requiring: dict[str, list[Component]] = defaultdict(list)
        self._declaring: dict[str, list[Component]] = defaultdict(list)
        self._substituting: dict[object, list[Component]] = {}
        self._infers = any(each.realises is None for each in self.components)
        for each in self.components:
            for interface in each.provides.values():
                self._providing[interface].append(each)
            for interface in each.requires.values():
                self._requiring[interface].append(each)
            for role in each.realises or ():
                self._declaring[role].append(each)

    def candidates(self, role: Component) -> list[Component]:
        """A short list that holds every class that realises a role."""
        lists = [*map(self.providers, role.provides.values())] if self._infers else [[]]
        if all(len(each) > 1 for each in lists):
            lists += map(self._clients, role.requires.values())
        inferred = min(lists, key=len, default=self.components)
        declared = self._declaring.get(role.kind)
        return declared + inferred if declared else inferred

    def realisers(self, role: Component) -> Iterator[Component]:
        """The classes that realise a role."""
        return (each for each in self.candidates(role) if self.relations.realises(each, role))

    def substitutes(self, old: Component) -> list[Component]:
        """The other classes that may replace a component."""
        ports = frozenset(old.provides.items()), frozenset(old.requires.items())
        if ports not in self._substituting:
            near = min(map(self.providers, old.provides.values()), key=len, default=self.components)
            self._substituting[ports] = [e for e in near if self.relations.substitutes(e, old)]
        others = (each for each in self._substituting[ports] if each.kind != old.kind)
        return list(islice(others, self._most_substitutes))

    def _providers(self, wanted: str) -> list[Component]:
        """Those that provide a type that fits."""
        fitting = self.relations.wider(wanted)
        return list({each: None for name in fitting for each in self._providing.get(name, ())})

    def _requirers(self, given: str) -> list[Component]:
        fitted = self.relations.narrower(given)
        return list({each: None for name in fitted for each in self._requiring.get(name, ())})
