"""The front door, and the sharing of time between the searches and the linear programme."""

import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import cache
from typing import Any

import numpy as np

from tropism.core.errors import InputError, Interrupted
from tropism.core.parallel import cores, executor
from tropism.decide.packing import cover
from tropism.decide.packing.bounds import quick_bound
from tropism.decide.packing.diving import Diver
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


def pack(
    sizes: Any,
    capacity: Any,
    counts: Any = None,
    seconds: float = 10,
    seed: int = 0,
    jobs: int | None = 1,
) -> Packing:
    """Pack items into bins of least total cost, which by default is their number.

    `sizes` is (items,) or (items, resources), and `counts` says how many there are of each.
    `capacity` is a number, one for each resource, or a list of `BinType`. The call ends when the
    packing is proven best, or after `seconds`. `jobs=0` uses every core.

    >>> found = pack([5, 4, 4, 3, 2, 2], 10)
    >>> found.cost, found.optimal
    (2, True)
    """
    listed = capacity if isinstance(capacity, list | tuple) else [capacity]
    bins = listed if all(isinstance(each, BinType) for each in listed) else [BinType(capacity)]
    return solve(Problem(sizes, bins, counts), seconds, seed, jobs)


def solve(problem: Problem, seconds: float = 10, seed: int = 0, jobs: int | None = 1) -> Packing:
    """`pack` for a `Problem`, whose names then appear in errors."""
    if not seconds >= 0:
        raise InputError(f"seconds is {seconds}; expected 0 or more")
    if seed < 0:
        raise InputError(f"seed is {seed}; expected 0 or more")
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
        listed, _ = shortlist(instance, np.ones(2), np.ones(1), 0.0)
        assert listed is not None
        cover.explore(listed, cover.root(instance, listed, 0.0, 2.0), 1, True)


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
                    if found is not None and (score := instance.score(found)) < self.score:
                        self.best, self.score = found, score
                if isinstance(workers[0], Diver):
                    self.bound = max(self.bound, workers[0].bound)
                spent += turn

    def _turn(self, worker: _Worker, work: int) -> Layout | None:
        return worker.run(self.best, self.score, self.bound, work)
