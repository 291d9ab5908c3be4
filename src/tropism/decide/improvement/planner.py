"""The choice of criteria and actions, by searches at the levels of feasibility."""

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Literal, get_args

import numpy as np

from tropism.core.choquet import members
from tropism.core.errors import InputError, Interrupted, unknown
from tropism.decide.improvement.model import TIE, build_model, root
from tropism.decide.improvement.problem import Problem
from tropism.decide.improvement.search import explore
from tropism.decide.improvement.worths import worth_terms

Objective = Literal["net", "paper"]

FIRST_EFFORT = 2_000
"""Nodes for each level in the first round; later rounds get `EFFORT_GROWTH` times more each."""
EFFORT_GROWTH = 8
WORK_BETWEEN_CLOCKS = 2_000_000
NO_WORTH = 1e-12
"""Less than this is what rounding leaves of masses that cancel."""
VALUE_SHARE = 0.8
"""Of a time limit; the rest is kept for making the plan cheaper."""


@dataclass(frozen=True)
class Plan:
    """Criteria to improve, and the actions that get there.

    Attributes
    ----------
    criteria, actions
        Their names. Both are empty if no plan is better than doing nothing.
    worth
        The mean gain in overall score as the criteria rise together to 1.
    feasibility
        The least belief that the actions give to any of the criteria.
    value
        The lesser of `feasibility` and `worth` as a share of the worth of all criteria, less
        `loss` under the net objective.
    cost
        The sum of the actions' costs.
    harmed
        The degree of harm to each criterion where the plan's support does not outweigh it.
    optimal
        False if the search was cut short.
    loss
        The expected fall of the harmed scores, weighed by their importances, as a share of what
        the overall score lacks of 1.
    score_before, score_after
        The overall score now, and as expected after the plan; see `Problem.expected_score`.
    outweighed
        The degree of harm to each criterion where the plan's support is greater. The plan
        relies on that support.
    """

    criteria: list[str] = field(default_factory=list)
    actions: list[str] = field(default_factory=list)
    worth: float = 0.0
    feasibility: float = 0.0
    value: float = 0.0
    cost: float = 0
    harmed: dict[str, float] = field(default_factory=dict)
    optimal: bool = True
    loss: float = 0.0
    score_before: float = 0.0
    score_after: float = 0.0
    outweighed: dict[str, float] = field(default_factory=dict)


def plan(problem: Problem, seconds: float | None = None, objective: Objective = "net") -> Plan:
    """Choose the criteria to improve and the actions to take.

    Parameters
    ----------
    problem
        The criteria, their capacity and the actions on offer.
    seconds
        A time limit, after which the best plan so far is returned.
    objective
        "net" takes a plan's `loss` from its value, and allows no plan that is expected to lower
        the overall score. "paper" treats harm outside the chosen criteria as free.

    Returns
    -------
    The cheapest plan of the best value.

    Raises
    ------
    InputError
        If the time limit or the objective is not valid.
    Interrupted
        On Ctrl-C, with the best plan so far as `best`.
    """
    planner = _Planner(problem, seconds, objective)
    try:
        proven = planner.raise_value() & planner.lower_cost()
    except KeyboardInterrupt:
        raise Interrupted(replace(planner.answer(), optimal=False)) from None
    return replace(planner.answer(), optimal=proven)


def trade_off(
    problem: Problem, seconds: float | None = None, objective: Objective = "net"
) -> list[Plan]:
    """Show what a safer or a bolder choice would bring.

    Parameters
    ----------
    problem, seconds, objective
        As for `plan`.

    Returns
    -------
    Plans from safe to bold. Each has a greater share of all worth, less its loss under the net
    objective, than any plan that is more feasible.
    """
    planner = _Planner(problem, seconds, objective)
    curve, share, proven = [], 0.0, True
    for index, level in enumerate(planner.levels):
        if share >= 1 - TIE:
            break
        now = time.perf_counter()
        until = now + (planner.deadline - now) / (len(planner.levels) - index)
        actions, finished = planner.search(level, [share + TIE, planner.budget, 1, 0], until)
        proven &= finished
        if actions:
            found = planner.trimmed(planner.assess(actions, level))
            curve.append(replace(found, optimal=proven))
            share = found.worth / planner.whole - planner.charge(found)
    return [
        found
        for index, found in enumerate(curve)
        if all(bolder.feasibility < found.feasibility for bolder in curve[index + 1 :])
    ]


class _Planner:
    def __init__(self, problem: Problem, seconds: float | None, objective: Objective) -> None:
        if seconds is not None and not seconds > 0:
            raise InputError(f"seconds is {seconds}; expected a time above 0")
        if objective not in get_args(Objective):
            raise InputError(unknown("objective", objective, get_args(Objective)))
        self.problem, self.before = problem, problem.expected_score([])
        self.best = self.nothing = Plan(score_before=self.before, score_after=self.before)
        self.terms = worth_terms(problem.capacity, problem.profile)
        self.whole = sum(self.terms.values())
        if self.whole < NO_WORTH:
            self.terms = {}
        self.bits = {name: 1 << i for i, name in enumerate(problem.capacity.names)}
        self.costs = {name: Fraction(str(each.cost)) for name, each in problem.actions.items()}
        self.budget = math.inf if problem.budget is None else problem.budget * (1 + 1e-13)
        headroom = max(1 - self.before, NO_WORTH)
        stakes = problem.capacity.shapley.clip(0) * problem.profile / headroom
        self.stakes = dict(zip(self.bits, stakes.tolist(), strict=True))
        self.counts_harm = objective == "net" and any(a.distracts for a in problem.actions.values())
        shares = {mask: term / self.whole for mask, term in self.terms.items()}
        self.model = build_model(problem, shares, stakes if self.counts_harm else None)
        degrees = set(self.model.lever_degree.tolist()) if self.terms else set()
        self.levels: list[float] = sorted(degrees, reverse=True)
        self.search(1.0, [math.inf, -1, 0, 0], math.inf)  # loads the kernel off the clock
        self.start = time.perf_counter()
        self.deadline = self.start + (seconds or math.inf)

    def raise_value(self) -> bool:
        """Search the levels that are above the best value so far; true once all are settled.

        Bisection finds the level where worth meets feasibility. If harm is free, a level that
        fails rules out all those above it. Rounds of growing effort keep one hard level from
        starving the others.
        """
        until = self.start + (self.deadline - self.start) * VALUE_SHARE
        unsettled, effort = set(self.levels), FIRST_EFFORT
        while untried := self._promising(unsettled):
            ceiling = math.inf
            while untried := self._promising(untried):
                lower = [level for level in untried if level < ceiling]
                if not lower and not self.counts_harm:
                    break
                level = lower[len(lower) // 2] if lower else untried[-1]
                untried.remove(level)
                aim = [self.best.value + TIE / 10, self.budget, level, 0]
                actions, finished = self.search(level, aim, until, effort)
                if actions:
                    self.best = self._at_its_best(actions)
                ceiling = min(ceiling, level) if self.best.value + TIE < level else ceiling
                if finished:
                    unsettled.remove(level)
                    if ceiling == level and not self.counts_harm:
                        unsettled = {other for other in unsettled if other < level}
                elif time.perf_counter() > until:
                    return False
            effort *= EFFORT_GROWTH
        return True

    def _promising(self, levels: Iterable[float]) -> list[float]:
        return sorted((level for level in levels if level > self.best.value + TIE), reverse=True)

    def lower_cost(self) -> bool:
        """Find the cheapest plan of the best value; true once proven."""
        if not self.best.cost:
            return True
        unit = 1 / math.lcm(*(cost.denominator for cost in self.costs.values()))
        step = max(unit * (1 - 1e-3), 1e-12 * self.best.cost)
        need = max(self.best.value - TIE, self.best.value / 2)
        levels = [level for level in self.levels if level >= need]
        for level in levels if self.counts_harm else levels[-1:]:
            aim = [need, self.best.cost - step, level, step]
            actions, finished = self.search(level, aim, self.deadline)
            if actions:
                self.best = self._at_its_best(actions)
            if not finished:
                return False
        return True

    def search(
        self, level: float, aim: Sequence[float], until: float, effort: float = math.inf
    ) -> tuple[list[str], bool]:
        """The best actions found that meet `aim`, if any, and whether the search ran to its end."""
        state, goal = root(self.model), np.array(aim, dtype=np.float64)
        best, depth = np.zeros(self.model.rivals.shape[1], np.int64), 0
        size = len(self.model.worth.members) + self.model.spoilers.size + len(self.bits) ** 2
        nodes = max(WORK_BETWEEN_CLOCKS // size, len(self.bits) + 1)
        while True:
            depth = explore(self.model, *state, float(level), goal, best, depth, nodes)
            effort -= nodes
            if depth < 0 or effort <= 0 or time.perf_counter() > until:
                names = list(self.problem.actions)
                chosen = members(int.from_bytes(best.astype("<i8").tobytes(), "little"))
                return [names[a] for a in chosen], depth < 0

    def _worth(self, criteria: Iterable[str]) -> float:
        outside = ~sum(self.bits[name] for name in criteria)
        return sum(term for mask, term in self.terms.items() if not mask & outside)

    def assess(self, actions: list[str], level: float) -> Plan:
        """A plan for all the criteria in which `actions` give a belief of at least `level`."""
        beliefs = self.problem.beliefs(actions)
        criteria = [name for name in self.bits if name in beliefs and beliefs[name] >= level]
        return self._plan(criteria, actions)

    def _plan(self, criteria: list[str], actions: list[str]) -> Plan:
        support, harm = self.problem.effects(actions)
        harmed = {c: harm[c] for c in self.bits if harm.get(c, -1) >= support.get(c, 0)}
        cost = sum((self.costs[name] for name in actions), Fraction())
        found = Plan(
            criteria,
            actions,
            worth=self._worth(criteria),
            feasibility=self.problem.feasibility(criteria, actions),
            cost=int(cost) if cost.denominator == 1 else float(cost),
            harmed=harmed,
            loss=sum((self.stakes[name] * degree for name, degree in harmed.items()), 0.0),
            score_before=self.before,
            score_after=self.problem.expected_score(actions),
            outweighed={c: harm[c] for c in self.bits if c in harm and c not in harmed},
        )
        value = min(found.worth / self.whole, found.feasibility) - self.charge(found)
        return replace(found, value=value)

    def charge(self, found: Plan) -> float:
        """What the objective takes from a plan's value for its harm."""
        return found.loss if self.counts_harm else 0.0

    def _at_its_best(self, actions: list[str]) -> Plan:
        levels = sorted(set(self.problem.beliefs(actions).values()))
        return max((self.assess(actions, level) for level in levels), key=lambda each: each.value)

    def answer(self) -> Plan:
        """The best plan so far, or none if it has no value."""
        return self.trimmed(self.best) if self.best.value > 0 else self.nothing

    def trimmed(self, found: Plan) -> Plan:
        """The same plan without criteria that add no worth and actions that it can spare."""
        criteria = found.criteria
        for name in found.criteria:
            fewer = [each for each in criteria if each != name]
            if self._worth(fewer) >= found.worth * (1 - 1e-13):
                criteria = fewer
        found = self._plan(criteria, found.actions)
        for name in sorted(found.actions, key=self.costs.__getitem__, reverse=True):
            fewer = [each for each in found.actions if each != name]
            if self.problem.feasibility(criteria, fewer) >= found.feasibility:
                smaller = self._plan(criteria, fewer)
                lowers = self.counts_harm and smaller.score_after < self.before - TIE
                if self.charge(smaller) <= self.charge(found) and not lowers:
                    found = smaller
        return found
