"""The choice of criteria and actions, by searches at the levels of feasibility."""

import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import accumulate

import numpy as np

from tropism.core.choquet import members
from tropism.core.errors import InputError, Interrupted
from tropism.decide.improvement.problem import Problem
from tropism.decide.improvement.search import TIE, Ints, Model, explore, root
from tropism.decide.improvement.worths import worth_terms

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

    `value` is the lesser of `feasibility` and `worth` as a share of the worth of all criteria.
    `harmed` gives the degree of harm to other criteria, where the plan's support does not outweigh
    it. `optimal` is false if the search was cut short.
    """

    criteria: list[str] = field(default_factory=list)
    actions: list[str] = field(default_factory=list)
    worth: float = 0.0
    feasibility: float = 0.0
    value: float = 0.0
    cost: float = 0
    harmed: dict[str, float] = field(default_factory=dict)
    optimal: bool = True


def plan(problem: Problem, seconds: float | None = None) -> Plan:
    """The cheapest plan of the best value; after `seconds`, the best so far."""
    planner = _Planner(problem, seconds)
    try:
        proven = planner.raise_value() & planner.lower_cost()
    except KeyboardInterrupt:
        raise Interrupted(replace(planner.trimmed(planner.best), optimal=False)) from None
    return replace(planner.trimmed(planner.best), optimal=proven)


def trade_off(problem: Problem, seconds: float | None = None) -> list[Plan]:
    """Plans from safe to bold: each is worth more than any plan that is more feasible."""
    planner = _Planner(problem, seconds)
    curve, share, proven = [], 0.0, True
    for index, level in enumerate(planner.levels):
        if share >= 1 - TIE:
            break
        now = time.perf_counter()
        until = now + (planner.deadline - now) / (len(planner.levels) - index)
        actions, finished = planner.search(level, [share + TIE, planner.budget, 1 - TIE, 0], until)
        proven &= finished
        if actions:
            found = planner.trimmed(planner.assess(actions, level))
            curve.append(replace(found, optimal=proven))
            share = found.worth / planner.whole
    return [
        found
        for index, found in enumerate(curve)
        if all(bolder.feasibility < found.feasibility for bolder in curve[index + 1 :])
    ]


class _Planner:
    def __init__(self, problem: Problem, seconds: float | None) -> None:
        if seconds is not None and not seconds > 0:
            raise InputError(f"seconds is {seconds}; expected a time above 0")
        self.problem, self.best = problem, Plan()
        self.terms = worth_terms(problem.capacity, problem.profile)
        self.whole = sum(self.terms.values())
        if self.whole < NO_WORTH:
            self.terms = {}
        self.bits = {name: 1 << i for i, name in enumerate(problem.capacity.names)}
        self.costs = {name: Fraction(str(each.cost)) for name, each in problem.actions.items()}
        self.budget = math.inf if problem.budget is None else problem.budget * (1 + 1e-13)
        self.model = _model(problem, {mask: t / self.whole for mask, t in self.terms.items()})
        degrees = set(self.model.lever_degree.tolist()) if self.terms else set()
        self.levels: list[float] = sorted(degrees, reverse=True)
        self.search(1.0, [math.inf, -1, 0, 0], math.inf)  # loads the kernel off the clock
        self.start = time.perf_counter()
        self.deadline = self.start + (seconds or math.inf)

    def raise_value(self) -> bool:
        """Bisect the levels for the one where worth meets feasibility; true once proven.

        Worth never grows with the level, so a level that fails rules out all those above it.
        Rounds of growing effort keep one hard level from starving the others.
        """
        until = self.start + (self.deadline - self.start) * VALUE_SHARE
        failed, effort = math.inf, FIRST_EFFORT
        while self._between(failed):
            ceiling = failed
            while levels := self._between(ceiling):
                level = levels[len(levels) // 2]
                aim = [self.best.value + TIE / 10, self.budget, level, 0]
                actions, finished = self.search(level, aim, until, effort)
                if actions:
                    self.best = self._at_its_best(actions)
                if self.best.value + TIE < level:
                    ceiling, failed = level, level if finished else failed
                if not finished and time.perf_counter() > until:
                    return False
            effort *= EFFORT_GROWTH
        return True

    def _between(self, ceiling: float) -> list[float]:
        return [level for level in self.levels if self.best.value + TIE < level < ceiling]

    def lower_cost(self) -> bool:
        """Find the cheapest plan of the best value; true once proven."""
        if not self.best.cost:
            return True
        unit = 1 / math.lcm(*(cost.denominator for cost in self.costs.values()))
        step = max(unit * (1 - 1e-3), 1e-12 * self.best.cost)
        need = max(self.best.value - TIE, self.best.value / 2)
        actions, finished = self.search(need, [need, self.best.cost - step, 0, step], self.deadline)
        if actions:
            self.best = self._at_its_best(actions)
        return finished

    def search(
        self, level: float, aim: Sequence[float], until: float, effort: float = math.inf
    ) -> tuple[list[str], bool]:
        """The best actions found that meet `aim`, if any, and whether the search ran to its end."""
        state, goal = root(self.model), np.array(aim, dtype=np.float64)
        best, depth = np.zeros(self.model.rivals.shape[1], np.int64), 0
        size = len(self.model.term_members) + self.model.spoilers.size + len(self.bits) ** 2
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
        worth, feasibility = self._worth(criteria), self.problem.feasibility(criteria, actions)
        cost = sum(self.costs[name] for name in actions)
        return Plan(
            criteria,
            actions,
            worth,
            feasibility,
            min(worth / self.whole, feasibility),
            int(cost) if cost.denominator == 1 else float(cost),
            {name: harm[name] for name in self.bits if harm.get(name, -1) >= support.get(name, 0)},
        )

    def _at_its_best(self, actions: list[str]) -> Plan:
        levels = sorted(set(self.problem.beliefs(actions).values()))
        return max((self.assess(actions, level) for level in levels), key=lambda each: each.value)

    def trimmed(self, found: Plan) -> Plan:
        """The same plan without criteria that add no worth and actions that it can spare."""
        if found.value <= 0:
            return Plan()
        criteria, actions = found.criteria, found.actions
        for name in found.criteria:
            fewer = [each for each in criteria if each != name]
            if self._worth(fewer) >= found.worth * (1 - 1e-13):
                criteria = fewer
        least = self.problem.feasibility(criteria, actions)
        for name in sorted(actions, key=self.costs.__getitem__, reverse=True):
            fewer = [each for each in actions if each != name]
            if self.problem.feasibility(criteria, fewer) >= least:
                actions = fewer
        return self._plan(criteria, actions)


def _model(problem: Problem, terms: dict[int, float]) -> Model:
    actions = list(problem.actions.values())
    index = {name: a for a, name in enumerate(problem.actions)}
    rivals = [0] * len(actions)
    for group in problem.exclusive:
        together = sum({1 << index[name] for name in group})
        for name in group:
            rivals[index[name]] |= together ^ (1 << index[name])
    counts, levers, spoilers = [], [], []
    for name in problem.capacity.names:
        helps = [
            (a, each.supports[name]) for a, each in enumerate(actions) if name in each.supports
        ]
        harms = [(a, e.distracts[name]) for a, e in enumerate(actions) if name in e.distracts]
        weaker = helps if problem.attitude == "pessimistic" else []
        spoiling = {
            degree: sum(1 << a for a, harm in harms if harm >= degree)
            + sum(1 << a for a, other in weaker if other < degree)
            for degree in {degree for _, degree in helps}
        }
        counts.append(len(helps))
        levers += helps
        spoilers += [spoiling[degree] for _, degree in helps]

    def as_words(sets: list[int]) -> Ints:
        words = len(actions) // 64 + 1
        raw = b"".join(each.to_bytes(8 * words, "little") for each in sets)
        return np.frombuffer(raw, "<i8").astype(np.int64).reshape(-1, words)

    return Model(
        np.array([each.cost for each in actions], np.float64),
        as_words(rivals),
        np.array([0, *accumulate(counts)], np.int64),
        np.array([a for a, _ in levers], np.int64),
        np.array([degree for _, degree in levers], np.float64),
        as_words(spoilers),
        np.array([0, *accumulate(mask.bit_count() for mask in terms)], np.int64),
        np.array([c for mask in terms for c in members(mask)], np.int64),
        np.array(list(terms.values()), np.float64),
    )
