"""The sharing of time between the searches and the linear programme."""

import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import cache

import numpy as np

from tropism.core.errors import Interrupted
from tropism.core.parallel import cores, executor
from tropism.decide.packing import cover
from tropism.decide.packing.bounds import quick_bound
from tropism.decide.packing.diving import Diver
from tropism.decide.packing.filling import fill_bins
from tropism.decide.packing.greedy import first_fit, first_packing
from tropism.decide.packing.instance import Instance, Layout, Translation
from tropism.decide.packing.knapsacks import price
from tropism.decide.packing.problem import BinType, Packing, Problem
from tropism.decide.packing.search import SwapSearch, TrashSearch, search_for
from tropism.decide.packing.shortlist import shortlist

FIRST_TURN = 300_000
LONGEST_TURN = 10_000_000
"""In steps of roughly a nanosecond. Turns are counted, not timed, so that a seed repeats."""
TURN_A_PIECE = 200
"""A turn of a large problem is longer, since sharing its result takes time for each piece."""
CLOSING_SECONDS = 3e-7
"""For each piece, kept back from the limit to verify and list the packing."""
MAX_PROGRAMME_ROWS = 1_500
HEAD_START = 20_000
"""Steps for each kind that the search has alone: it settles most problems before the programme."""

_Worker = SwapSearch | TrashSearch | Diver


def solve_plain(problem: Problem, seconds: float, seed: int, jobs: int | None) -> Packing:
    """Solve a problem that has no materials and no saw."""
    workers, start = cores(jobs), time.perf_counter()
    translation = Translation(problem)
    if translation.instance is None:
        return Packing([], 0, 0, True, [])
    spent = time.perf_counter() - start + CLOSING_SECONDS * len(translation.items)
    _load_kernels()
    solver = _Solver(translation.instance, time.perf_counter() + seconds - spent)
    try:
        if not solver.finished():
            solver.improve(seed, workers)
    except KeyboardInterrupt:
        raise Interrupted(translation.packing(solver.best, solver.bound)) from None
    return translation.packing(solver.best, solver.bound)


@cache
def _load_kernels() -> None:
    """Compile or load every kernel before the clock starts, so that no limit is spent on it."""
    for scale in (1, 10**9):
        instance = Translation(Problem([2 * scale, scale + 2], [BinType(3 * scale)])).instance
        assert instance is not None
        for search in (SwapSearch, TrashSearch):
            search(instance, np.random.default_rng(0)).run(first_fit(instance), 2, 0, 1)
        price(instance, np.ones(2), instance.counts)
        quick_bound(instance)
        fill_bins(instance, np.inf)
        listed, _ = shortlist(instance, np.ones(2), np.ones(1), 0.0)
        assert listed is not None
        cover.explore(listed, cover.root(instance, listed, 0.0, 2.0), 1, True)
    sizes, room = [[10**9, 1], [1, 10**9]], BinType([10**9 + 1] * 2)
    instance = Translation(Problem(sizes, [room])).instance
    assert instance is not None
    price(instance, np.ones(2), instance.counts)  # too large for a table, in two resources


class _Solver:
    def __init__(self, instance: Instance, deadline: float) -> None:
        self.instance, self.deadline = instance, deadline
        self.best = first_packing(instance)
        self.score, self.bound = instance.score(self.best), quick_bound(instance)

    def finished(self) -> bool:
        """Whether time is up, the bound is met, or the stock is proven to hold no more pieces."""
        waiting = self.score // self.instance.penalty
        short = waiting and self.bound // self.instance.penalty >= waiting
        return bool(self.score <= self.bound or short or time.perf_counter() >= self.deadline)

    def improve(self, seed: int, jobs: int) -> None:
        """Give the workers equal turns, and share the best packing and bound after each."""
        instance = self.instance
        if min(instance.capacities.shape) > 1:
            self._offer(fill_bins(instance, self.deadline))
        workers: list[_Worker] = [
            search_for(instance, self.best, np.random.default_rng([seed, job]))
            for job in range(jobs)
        ]
        rows = len(instance.counts) + len(instance.costs)
        alone = HEAD_START * rows if rows <= MAX_PROGRAMME_ROWS else np.inf
        shortest, spent = (
            max(FIRST_TURN, min(TURN_A_PIECE * len(instance.kinds), 5 * LONGEST_TURN)),
            0,
        )
        with ExitStack() as stack:
            each: Callable[..., Iterable[Layout | None]] = map
            if jobs > 1:
                each = stack.enter_context(executor(jobs)).map
            while not self.finished():
                turn = max(shortest, min(spent // 4, LONGEST_TURN))
                if spent >= alone and len(workers) == jobs:
                    random = np.random.default_rng([seed, jobs])
                    workers.insert(0, Diver(instance, self.best, random, self.deadline))
                for found in list(each(self._turn, workers, [turn] * len(workers))):
                    self._offer(found)
                if isinstance(workers[0], Diver):
                    self.bound = max(self.bound, workers[0].bound)
                spent += turn

    def _offer(self, found: Layout | None) -> None:
        if found is not None and (score := self.instance.score(found)) < self.score:
            self.best, self.score = found, score

    def _turn(self, worker: _Worker, work: int) -> Layout | None:
        return worker.run(self.best, self.score, self.bound, work)
