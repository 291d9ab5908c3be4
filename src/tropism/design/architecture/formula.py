"""A formula that grows while it is solved, and its cheapest solution.

The search is core-guided MaxSAT (OLL; Morgado, Dodaro and Marques-Silva, 2014). A long "one of
these" clause starts as a free variable, its tail, and lists more members only when no cheapest
solution can do without it. So the formula is always a relaxation, and its cost a lower bound.
Where cores are hard to find, as in a large set cover, an integer programme takes over.
"""

import time
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from tropism.core.errors import needs_extra

with needs_extra("design"):
    from pysat.card import ITotalizer
    from pysat.solvers import Solver

TRUE, FALSE = 1, -1
FIRST_MEMBERS = 4
CONFLICTS_A_TURN = 2_000
"""Between two looks at the clock."""
HARD_CONFLICTS = 5_000
"""An unrelated change takes tens. Past this many in all, the integer programme is quicker."""
PROGRAMME_CLAUSES = 30_000
"""Tails are widened up to this size beforehand, since each later widening costs a new solve."""
LARGEST_TRIMMED = 100


class OutOfTimeError(Exception):
    """The deadline has passed."""


class Formula:
    """Literals are integers. `demands` must hold; those that cannot are moved to `refused`.

    It is `exact` until it settles for any solution, and `linear` once the programme has found one.
    """

    def __init__(self, deadline: float) -> None:
        self.deadline, self.exact = deadline, True
        self.demands: dict[int, None] = {}
        self.refused: list[int] = []
        self._solver = Solver(name="minisat22")
        self._top = TRUE
        self.linear = False
        self._clauses: list[tuple[int, ...]] = []
        self._costs: list[int] = []
        self._avoided: dict[int, None] = {}
        self._sums: dict[int, tuple[Any, int]] = {}
        self._tails: dict[int, tuple[Iterator[int], int]] = {}
        self._values: list[int] = []
        self.add(TRUE)

    def variable(self) -> int:
        """A new variable."""
        self._top += 1
        return self._top

    def cost(self) -> int:
        """A new variable that costs 1 if true."""
        self._costs.append(made := self.variable())
        self._avoided[made] = None
        return made

    def add(self, *literals: int) -> None:
        """At least one of these holds."""
        self._clauses.append(literals)
        self._solver.add_clause(literals)

    def some(self, members: Iterable[int], listed: int = 0) -> int:
        """A variable that implies one of `members`, which are drawn only as they are needed."""
        tail = self.variable()
        self._tails[tail] = iter(members), listed
        if listed:
            self._widen(tail)
        return tail

    def either(self, first: int, second: int) -> int:
        """A literal that each of two implies."""
        if first == FALSE:
            return second
        made = self.variable()
        self.add(-first, made)
        self.add(-second, made)
        return made

    def holds(self, literal: int) -> bool:
        """Its value in the last solution."""
        known = abs(literal) <= len(self._values)
        return self._values[abs(literal) - 1] == literal if known else literal < 0

    def settle(self) -> None:
        """From now on, look for a cheap solution and not for the cheapest."""
        if self.exact:
            self.exact = False
            if not self.linear:
                self._avoided = dict.fromkeys(self._costs)

    def solve(self) -> None:
        """Find a cheapest solution that needs no tail."""
        while True:
            cores = []
            while (core := self._core(self._assumed())) is not None:
                if not (costs := [-each for each in core if -each in self._avoided]):
                    self._refuse(core)
                elif self.exact and self._solver.accum_stats()["conflicts"] > HARD_CONFLICTS:
                    self._solve_programme()
                else:
                    cores.append(self._give_up(costs))
            if cores and self.exact and not self.linear:
                for costs in cores:
                    self._allow_one(costs)
                continue
            assumed, unused, needed = self._assumed(), dict(self._tails), []
            while (core := self._core([*assumed, *(-each for each in unused)])) is not None:
                needed += [-each for each in core if unused.pop(-each, None)]
            if not needed:
                self._values = self._solver.get_model()
                return
            for tail in needed:
                self._widen(tail)

    def _solve_programme(self) -> None:
        """Avoid just the costs that a cheapest solution does without."""
        from tropism.design.architecture.programme import cheapest

        while self._tails and len(self._clauses) < PROGRAMME_CLAUSES:
            self._widen(next(iter(self._tails)))
        clauses = [*self._clauses, *((each,) for each in self.demands)]
        unpaid, ended = cheapest(clauses, self._costs, self.deadline - time.monotonic())
        self.linear = unpaid is not None
        self._avoided = dict.fromkeys(unpaid or ())
        if not ended:
            raise OutOfTimeError
        if unpaid is None:
            self.settle()

    def _assumed(self) -> list[int]:
        return [*self.demands, *(-each for each in self._avoided)]

    def _core(self, assumed: list[int]) -> list[int] | None:
        """Assumptions that cannot all hold; None if they can."""
        while time.monotonic() < self.deadline:
            self._solver.conf_budget(CONFLICTS_A_TURN)
            if (solved := self._solver.solve_limited(assumed)) is not None:
                return None if solved else self._solver.get_core() or []
        raise OutOfTimeError

    def _give_up(self, costs: list[int]) -> list[int]:
        """Stop avoiding the costs of a core, which is first made smaller if that is quick."""
        if self.exact and len(costs) <= LARGEST_TRIMMED:
            for each in costs[:]:
                if len(costs) > 1 and each in costs:
                    self._solver.conf_budget(CONFLICTS_A_TURN // 20)
                    rest = [other for other in costs if other != each]
                    if self._solver.solve_limited([*self.demands, *(-c for c in rest)]) is False:
                        kept = set(self._solver.get_core() or ())
                        costs = [other for other in rest if -other in kept] or rest
                    if time.monotonic() > self.deadline:
                        raise OutOfTimeError
        for each in costs if self.exact else costs[:1]:
            del self._avoided[each]
        return costs

    def _allow_one(self, costs: list[int]) -> None:
        """One of these is paid for; avoid a second."""
        for each in costs:
            if each in self._sums:
                total, allowed = self._sums.pop(each)
                total.increase(ubound=allowed + 1, top_id=self._top)
                self._bound(total, allowed + 1, total.nof_new)
        if len(costs) > 1:
            total = ITotalizer(costs, ubound=1, top_id=self._top)
            self._bound(total, 1, len(total.cnf.clauses))

    def _bound(self, total: Any, allowed: int, new_clauses: int) -> None:
        self._top = max(self._top, total.top_id)
        self._solver.append_formula(total.cnf.clauses[len(total.cnf.clauses) - new_clauses :])
        if allowed < len(total.rhs):
            self._sums[total.rhs[allowed]] = total, allowed
            self._avoided[total.rhs[allowed]] = None

    def _refuse(self, core: list[int]) -> None:
        assert core, "doing nothing meets every clause that is not a demand"
        self.settle()
        for each in core[:]:
            rest = [other for other in core if other != each]
            if rest and self._core(rest) is not None:
                core = rest
        for each in core:
            del self.demands[each]
        self.refused += core

    def _widen(self, tail: int) -> None:
        members, count = self._tails.pop(tail)
        count = max(count, FIRST_MEMBERS)
        drawn = list(islice(members, count))
        if len(drawn) == count:
            drawn.append(self.variable())
            self._tails[drawn[-1]] = members, 2 * count
        self.add(-tail, *drawn)
