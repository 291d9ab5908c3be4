"""The classes that a plan is likely to bring in, and the price of their arrival.

A `replace` is one operation in which a name departs and a class arrives, so its cost may be put on
either. Put on the names, it makes the solver prove that four new classes need four different names
out of hundreds: a pigeonhole argument, which takes clause learning exponential time. Put on the
classes, the same bound is immediate. So a class that the findings call for pays for its own
arrival, unless it takes over a name that is itself at fault. Any such choice counts each operation
once, so it changes the speed of the search and never the length of the plan.
"""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from tropism.design.architecture.formula import FALSE, TRUE, Formula
from tropism.design.architecture.model import (
    CONFIGURATION,
    SPECIFICATION,
    Component,
    End,
    Finding,
    Model,
)
from tropism.design.architecture.relations import Catalogue

FEW_SERVERS = 4
"""If at most this many classes can serve an unbound port, one may need a further instance."""


def wanted_classes(model: Model, found: Iterable[Finding], repository: Catalogue) -> set[str]:
    """Return the classes that could mend a finding by arriving, and those that they would need."""
    relations, levels = repository.relations, model.levels
    configured = levels[CONFIGURATION].components.values() if CONFIGURATION in levels else ()
    present = Catalogue(relations, configured)

    def missing_servers(interfaces: Iterable[str]) -> list[Component]:
        absent = (each for each in interfaces if not present.providers(each))
        return [server for each in absent for server in repository.providers(each)]

    waiting: list[Component] = []
    for rule, where, (subject, *_) in found:
        held = levels[where].components
        if isinstance(subject, End):
            if rule == "unbound" and where != SPECIFICATION:
                interface = held[subject.component].requires[subject.port]
                servers = repository.providers(interface)
                waiting += servers if len(servers) <= FEW_SERVERS else missing_servers([interface])
        elif rule == "unrealised":
            waiting += repository.realisers(held[subject])
        elif rule in ("uninstantiated", "foreign"):
            waiting.append(held[subject])
    wanted: set[str] = set()
    while waiting:
        if (each := waiting.pop()).kind not in wanted:
            wanted.add(each.kind)
            waiting += missing_servers(each.requires.values())
    return wanted


class Newcomers:
    """Prices the arrivals at one level of the wanted `classes`.

    `suspects` are the names in that level's findings. `first(kind)` is the cost of a class's first
    arrival. `displacing(kind)` lets it replace a name that is not at fault; it is a tail of the
    formula, so the solver does without it wherever adding the class is as short.
    """

    def __init__(self, formula: Formula, classes: set[str], suspects: set[str]) -> None:
        self.formula, self.classes, self.suspects = formula, classes, suspects
        self.first = cache(lambda kind: formula.cost())
        self.displacing = cache(self._displacing)
        self._earlier: dict[str, int] = defaultdict(lambda: FALSE)

    def pays_for(self, name: str, kind: str) -> bool:
        """Say whether the class, and not the name, pays for the replacement of one by the other."""
        return kind in self.classes and name not in self.suspects

    def arrival(self, kind: str, repeatable: bool) -> int:
        """Make a variable for one way in which a class arrives, which costs 1 if it holds."""
        made = self.formula.variable()
        self.formula.add(-made, self.first(kind))
        if repeatable:
            if self._earlier[kind] != FALSE:
                self.formula.add(-made, -self._earlier[kind], self.formula.cost())
            self._earlier[kind] = self.formula.either(self._earlier[kind], made)
        return made

    def _displacing(self, kind: str) -> int:
        allowed = self.formula.some([TRUE])
        self.formula.add(-allowed, self.first(kind))
        return allowed
