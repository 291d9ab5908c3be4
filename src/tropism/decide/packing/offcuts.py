"""Recutting bars at no more cost, so that what is left over is long enough to keep.

The aim is least scrap, and then fewest offcuts. An integer programme over all patterns settles a
small list exactly. A larger one is recut a few bars at a time, in the same way.
"""

import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import islice
from typing import NamedTuple

import numpy as np

from tropism.decide.packing import integers
from tropism.decide.packing.highs import add_columns, highspy, new_model
from tropism.decide.packing.problem import Bin, Problem

MAX_PATTERNS = 3_000
"""For the whole list. A part of it may have `integers.MAX_PATTERNS`."""
MOST_BARS_RECUT = 6
PATIENCE = 40
"""Parts in a row that may bring no gain before the search ends."""


class _Bar(NamedTuple):
    """A bin type, and the lengths cut from it in rising order."""

    type: int
    lengths: tuple[int, ...]


def _whole(amounts: Sequence[Fraction]) -> list[int]:
    scale = math.lcm(*(each.denominator for each in amounts))
    return [int(each * scale) for each in amounts]


class Recutter:
    """Holds a packing of one material in whole numbers, and lowers its scrap."""

    def __init__(self, problem: Problem, types: Sequence[int], bins: Sequence[Bin]) -> None:
        self.problem, self.items = problem, [item for each in bins for item in each.items]
        distinct = sorted(set(self.items))
        self.kerf, self.trim, self.shortest, *lengths = _whole(
            [
                *problem.saw(),
                *(problem.capacities_of(t)[0] for t in types),
                *(problem.sizes_of(item)[0] for item in distinct),
            ]
        )
        self.stock_lengths = dict(zip(types, lengths, strict=False))
        self.lengths = dict(zip(distinct, lengths[len(types) :], strict=True))
        self.costs = dict(zip(types, _whole([problem.cost_of(t) for t in types]), strict=True))
        self.bars = [
            _Bar(each.type, tuple(sorted(self.lengths[item] for item in each.items)))
            for each in bins
        ]

    def bins(self) -> list[Bin]:
        """The bars as they stand, with the items dealt out again."""
        waiting: dict[int, list[int]] = {}
        for item in sorted(self.items, reverse=True):
            waiting.setdefault(self.lengths[item], []).append(item)
        return [
            Bin(bar.type, sorted(waiting[length].pop() for length in bar.lengths))
            for bar in sorted(self.bars)
        ]

    def improve(self, seed: int, deadline: float) -> bool:
        """Recut until nothing helps or time is up; true if no such packing has less scrap."""
        patterns = self._patterns(self.bars, MAX_PATTERNS)
        halfway = (time.perf_counter() + deadline) / 2
        if patterns and self._recut(range(len(self.bars)), patterns, halfway):
            return True
        random, failures = np.random.default_rng(seed), 0
        while failures < PATIENCE and time.perf_counter() < deadline:
            spare = np.array([float(max(self._left(bar), 0)) for bar in self.bars])
            odds = spare + spare.mean() / 4 + 1e-9
            count = min(MOST_BARS_RECUT, len(odds))
            chosen = random.choice(len(odds), count, replace=False, p=odds / odds.sum()).tolist()
            while chosen and not (
                patterns := self._patterns([self.bars[at] for at in chosen], integers.MAX_PATTERNS)
            ):
                chosen.pop()
            before = self.bars
            if chosen:
                self._recut(chosen, patterns, deadline)
            failures = failures + 1 if self.bars is before else 0
        return False

    def _left(self, bar: _Bar) -> int:
        cut = sum(bar.lengths) + self.kerf * len(bar.lengths)
        return self.stock_lengths[bar.type] - 2 * self.trim - cut

    def _waste(self, bar: _Bar) -> tuple[int, int]:
        """A bar's scrap, with sawdust and trim, and its number of offcuts."""
        kept = left if (left := self._left(bar)) >= max(self.shortest, 1) else 0
        return self.stock_lengths[bar.type] - sum(bar.lengths) - kept, kept > 0

    def _score(self, bars: Sequence[_Bar]) -> tuple[int, ...]:
        cost = sum(self.costs[bar.type] for bar in bars)
        return cost, *map(sum, zip(*map(self._waste, bars), strict=True))

    def _patterns(self, bars: Sequence[_Bar], most: int) -> list[_Bar]:
        """Every way to cut one bar from these bars' pieces, or none if there are too many."""
        pieces = sorted(Counter(length for bar in bars for length in bar.lengths).items())

        def cuts() -> Iterator[_Bar]:
            for t, length in self.stock_lengths.items():
                stack: list[tuple[int, int, tuple[int, ...]]]
                stack = [(0, length - 2 * self.trim + self.kerf, ())]
                while stack:
                    first, room, held = stack.pop()
                    for kind in range(first, len(pieces)):
                        size, count = pieces[kind]
                        step = size + self.kerf
                        for n in range(1, min(count, room // step if step else count) + 1):
                            stack.append((kind + 1, room - n * step, held + (size,) * n))
                            yield _Bar(t, stack[-1][2])

        found = list(islice(cuts(), most + 1))
        return found if len(found) <= most else []

    def _recut(self, chosen: Sequence[int], patterns: Sequence[_Bar], deadline: float) -> bool:
        """Cut the chosen bars' pieces anew; true if the result is proven best for them."""
        old, apart = [self.bars[at] for at in chosen], set(chosen)
        others = [bar for at, bar in enumerate(self.bars) if at not in apart]
        pieces = Counter(length for bar in old for length in bar.lengths)
        used = Counter(bar.type for bar in others)
        stocks = {
            t: math.inf if (count := self.problem.bins[t].count) is None else int(count) - used[t]
            for t in self.costs
        }
        new, proven = self._least_scrap(patterns, pieces, stocks, self._score(old)[0], deadline)
        whole = Counter(length for bar in new for length in bar.lengths) == pieces
        if not whole or any(n > stocks[t] for t, n in Counter(bar.type for bar in new).items()):
            return False
        if self._score(new) < self._score(old):
            self.bars = others + new
        return proven

    def _least_scrap(
        self,
        patterns: Sequence[_Bar],
        pieces: Counter[int],
        stocks: dict[int, float],
        budget: int,
        deadline: float,
    ) -> tuple[list[_Bar], bool]:
        """The integer programme, with a row for each length, each bin type and the cost."""
        length_row = {length: row for row, length in enumerate(pieces)}
        type_row = {t: row for row, t in enumerate(stocks, len(pieces))}
        lower = np.array([*pieces.values(), *[0] * len(stocks), 0], np.float64)
        highs = new_model(lower, np.array([*pieces.values(), *stocks.values(), budget + 0.5]))
        starts, entries = [], list[tuple[int, float]]()
        for bar in patterns:
            starts.append(len(entries))
            entries += [(length_row[length], n) for length, n in Counter(bar.lengths).items()]
            entries += [(type_row[bar.type], 1), (len(lower) - 1, self.costs[bar.type])]
        scrap, offcuts = np.array([self._waste(bar) for bar in patterns], np.float64).T
        add_columns(
            highs, scrap + offcuts / (pieces.total() + 1), starts, *zip(*entries, strict=True)
        )
        every = np.arange(len(patterns), dtype=np.int32)
        highs.changeColsIntegrality(len(every), every, np.ones(len(every), np.uint8))
        integers.run(highs, deadline)
        solution = highs.getSolution()
        used = np.rint(solution.col_value if solution.value_valid else []).astype(np.int64)
        found = [patterns[at] for at in np.arange(len(used)).repeat(used.clip(0)).tolist()]
        return found, highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
