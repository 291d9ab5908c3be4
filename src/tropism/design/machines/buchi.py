"""The generalised Büchi automaton of an LTL formula's negation, by tableau (Gerth et al., 1995)."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from tropism.core.errors import InputError
from tropism.design.machines.assembly import WORD_BITS, matrix
from tropism.design.machines.stepping import Integers
from tropism.design.machines.terms import Term

MAX_NODES = 5_000
MAX_BRANCHES = 500_000
TRUE, FALSE, OWED = range(3)


class Automaton(NamedTuple):
    """Each node has the bits of the atoms that are TRUE and FALSE in it, and of the untils OWED.

    Node 0 stands before the first state. The successors of node q run from `first[q]`.
    A run is accepted if no until stays owed for ever.
    """

    nodes: Integers
    first: Integers
    targets: Integers


class _Node(NamedTuple):
    true: int
    false: int
    owed: int
    later: frozenset[int]


def negation(term: Any) -> tuple[Automaton, list[Any]]:
    """The automaton of the runs that break `term`, and the atoms that its bits stand for."""
    tableau = _Tableau()
    nodes = [_Node(0, 0, 0, frozenset({tableau.normal(term, False)}))]
    numbers: dict[_Node, int] = {}
    first, targets = [0], []
    for node in nodes:
        for successor in tableau.expand(node.later):
            if successor not in numbers:
                numbers[successor] = len(nodes)
                nodes.append(successor)
            targets.append(numbers[successor])
        first.append(len(targets))
        if len(nodes) > MAX_NODES:
            raise _too_large()
    table = matrix([node[:3] for node in nodes], 3)
    automaton = Automaton(table, np.array(first, np.int64), np.array(targets, np.int64))
    return automaton, list(tableau.atoms)


def _too_large() -> InputError:
    return InputError("the formula's automaton passes the limit of size; split the property")


def _bit(numbered: dict[Any, int], key: Any) -> int:
    if numbered.setdefault(key, len(numbered)) >= WORD_BITS:
        raise _too_large()
    return 1 << numbered[key]


class _Tableau:
    """Formulas are numbered tuples in negation normal form, over and, or, X, U and R."""

    def __init__(self) -> None:
        self.atoms: dict[Any, int] = {}
        self.untils: dict[int, int] = {}
        self.formulas: list[tuple[Any, ...]] = []
        self.branches = 0
        self.make, self.normal = cache(self._make), cache(self._normal)
        self.expand = cache(self._expand)

    def _make(self, *formula: Any) -> int:
        self.formulas.append(formula)
        return len(self.formulas) - 1

    def _normal(self, term: Any, positive: bool) -> int:
        if not isinstance(term, Term):
            return self.make("and" if bool(term) == positive else "or")
        if not term.temporal:
            return self.make("true" if positive else "false", _bit(self.atoms, term))
        operation, arguments = term.operation, term.arguments
        if operation == "not":
            return self.normal(arguments[0], not positive)
        if operation in ("if", "==", "!="):
            test, *cases = arguments
            signs = [positive, positive]
            if operation != "if":
                cases, signs = (
                    cases * 2,
                    [(operation == "==") == side for side in (positive, not positive)],
                )
            branches = (
                self.make("and", self.normal(test, side), self.normal(case, sign))
                for side, case, sign in zip((True, False), cases, signs, strict=True)
            )
            return self.make("or", *branches)
        parts = [self.normal(each, positive) for each in arguments]
        if operation in ("and", "or"):
            return self.make("and" if (operation == "and") == positive else "or", *parts)
        if operation == "X":
            return self.make("X", *parts)
        until = (operation != "G") == positive
        if operation != "U":
            parts.insert(0, self.make("and" if until else "or"))
        return self.make("U" if until else "R", *parts)

    def _expand(self, due: frozenset[int]) -> list[_Node]:
        """The ways in which a state can meet the formulas that are due in it."""
        found: dict[_Node, None] = {}
        stack = [(tuple(sorted(due)), frozenset[int](), _Node(0, 0, 0, frozenset()))]
        while stack:
            self.branches += 1
            if self.branches > MAX_BRANCHES:
                raise _too_large()
            rest, done, node = stack.pop()
            if node.true & node.false:
                continue
            if not rest:
                found[node] = None
            elif rest[0] in done:
                stack.append((rest[1:], done, node))
            else:
                ways = self._ways(rest[0], node)
                stack += [((*now, *rest[1:]), done | {rest[0]}, grown) for now, grown in ways]
        return list(found)

    def _ways(self, formula: int, node: _Node) -> list[tuple[list[int], _Node]]:
        """The alternatives that meet one formula: what else is due now, and the node so far."""
        kind, *parts = self.formulas[formula]
        again = node._replace(later=node.later | {formula})
        match kind:
            case "true":
                return [([], node._replace(true=node.true | parts[0]))]
            case "false":
                return [([], node._replace(false=node.false | parts[0]))]
            case "and":
                return [(parts, node)]
            case "or":
                return [([part], node) for part in parts]
            case "X":
                return [([], node._replace(later=node.later | {parts[0]}))]
            case "U":
                owed = node.owed | _bit(self.untils, formula)
                return [(parts[1:], node), (parts[:1], again._replace(owed=owed))]
        return [(parts, node), (parts[1:], again)]
