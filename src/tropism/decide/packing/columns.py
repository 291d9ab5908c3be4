"""Gilmore and Gomory's linear programme, by column generation on HiGHS."""

import math
import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tropism.decide.packing.bounds import resource_prices, rounded_up
from tropism.decide.packing.exact import Ints
from tropism.decide.packing.highs import add_columns, highspy, new_model
from tropism.decide.packing.instance import MAX_PIECES, Floats, Instance, Layout
from tropism.decide.packing.knapsacks import price

SMOOTHING = 0.7
"""Pricing this far from the duals towards the best so far converges sooner (Wentges, 1997)."""
DUAL_SIMPLEX, PRIMAL_SIMPLEX = 1, 4
TOLERANCE = 1e-7
ROUND_WORK = 500_000
"""The fixed part of one round, in the search's steps."""


class Proof(NamedTuple):
    """No packing costs less than `least`, since no bin of a type is worth more than its top."""

    least: float
    values: Floats  # by kind
    tops: Floats  # by type


class Programme:
    """Choose how often to use each pattern, in fractions, to cover a demand within the stocks.

    The first columns each leave one piece unpacked, so there is always a solution. After `solve`,
    `usage` is that of each pattern, `value` its cost and `bound` the least score by `proof`.
    """

    def __init__(self, instance: Instance, deadline: float) -> None:
        self.instance, self.deadline = instance, deadline
        self.kinds = len(instance.counts)
        self.penalty = instance.penalty / (max(instance.costs) or 1)
        self.patterns: list[tuple[Ints, Ints]] = []  # kinds, and how many of each
        self.types: list[int] = []
        self.known: set[tuple[int, bytes, bytes]] = set()
        self.usage, self.value, self.bound = np.zeros(0), math.inf, 0
        self.centre = instance.sizes @ instance.scarcity
        if min(instance.capacities.shape) > 1:  # start from the volume bound, not below it
            volumes = instance.counts.astype(np.float64) @ instance.sizes
            prices = resource_prices(instance, instance.capacities, volumes, instance.stocks)
            self.centre = instance.sizes @ prices
        self.proof = Proof(0.0, np.zeros(self.kinds), instance.prices)
        rows = np.zeros(self.kinds + len(instance.costs))
        self.highs = new_model(rows, rows)
        self.highs.setOptionValue("simplex_scale_strategy", 0)
        ones, each = np.ones(self.kinds), np.arange(self.kinds, dtype=np.int32)
        add_columns(self.highs, self.penalty * ones, each, each, ones)

    def add_layout(self, layout: Layout) -> None:
        """Offer the bins of a packing as patterns."""
        kinds, bins = self.instance.kinds, len(layout.types)
        # Equal bins get equal marks, and one of each is enough.
        marks = np.bincount(layout.home + 1, np.sin(np.arange(1, self.kinds + 1))[kinds], bins + 1)
        chosen = np.unique(marks[1:] + np.pi * layout.types, return_index=True)[1]
        shown = np.isin(layout.home, chosen)
        keys, counts = np.unique(layout.home[shown] * self.kinds + kinds[shown], return_counts=True)
        starts, ends = np.searchsorted(keys, np.array([chosen, chosen + 1]) * self.kinds).tolist()
        held, spans = keys % self.kinds, map(slice, starts, ends)
        self._add([(held[span], counts[span]) for span in spans], layout.types[chosen].tolist())

    def solve(self, counts: Ints, stocks: Ints, cutoff: int, max_depth: int = 1) -> Iterator[int]:
        """Generate columns, yielding each round's work, until done or `bound` reaches `cutoff`.

        Where pricing is cut short and finds no column, it searches deeper, up to `max_depth`.
        """
        instance, highs = self.instance, self.highs
        limits = np.where(instance.stocks == MAX_PIECES, np.inf, stocks)
        rows = self.kinds + len(stocks)
        highs.changeRowsBounds(
            rows,
            np.arange(rows, dtype=np.int32),
            np.append(counts, np.full(len(stocks), -np.inf)),
            np.append(np.full(self.kinds, np.inf), limits),
        )
        highs.setOptionValue(
            "simplex_strategy", DUAL_SIMPLEX
        )  # after new bounds; primal after columns
        best = self._proof(
            self.centre, price(instance, self.centre, counts).ceilings, counts, limits
        )
        depth = 1
        while True:
            left = max(self.deadline - time.perf_counter(), 1e-3)
            highs.setOptionValue("time_limit", highs.getRunTime() + left)
            highs.run()
            highs.setOptionValue("simplex_strategy", PRIMAL_SIMPLEX)
            work = ROUND_WORK + highs.getInfoValue("simplex_iteration_count")[1] * (
                60 * rows + 15 * len(self.types)
            )
            if highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
                highs.clearSolver()
                yield work
                continue
            solution, self.value = highs.getSolution(), highs.getObjectiveValue()
            self.usage = np.array(solution.col_value)[self.kinds :]
            duals = np.array(solution.row_dual)
            values, rents = duals[: self.kinds].clip(0), duals[self.kinds :]
            for smoothing in (SMOOTHING, 0.0):
                trial = smoothing * self.centre + (1 - smoothing) * values
                patterns, types, ceilings, effort = price(instance, trial, counts, depth)
                work += effort
                if (proof := self._proof(trial, ceilings, counts, limits)).least > best.least:
                    best, self.centre = proof, trial
                good = patterns @ values + rents[types] > instance.prices[types] + TOLERANCE
                found = [(kinds := row.nonzero()[0], row[kinds]) for row in patterns[good]]
                if added := self._add(found, types[good].tolist()):
                    break
            self.proof, self.bound = best, rounded_up(instance, max(best.least, 0))
            yield work
            if self.bound >= cutoff or self.value - best.least < 1e-5:
                return
            if not added and (depth := 4 * depth) > max_depth:
                return

    def _proof(self, values: Floats, ceilings: Floats, counts: Ints, limits: Floats) -> Proof:
        """Lagrange's bound, at the best multiple of `values` at which no unlimited type pays."""
        prices, unlimited = self.instance.prices, np.isinf(limits)
        ceilings = ceilings * (1 + 1e-12) + 1e-300
        even = prices / ceilings
        most = min(self.penalty / (values.max() + 1e-12), even[unlimited].min(initial=np.inf))
        scales = np.minimum([1.0, even.min(), most], most)
        excess = (np.outer(scales, ceilings) - prices).clip(0) * ~unlimited
        bounds = scales * (values @ counts) * (1 - 1e-12) - excess @ np.where(unlimited, 0, limits)
        best = bounds.argmax()
        return Proof(float(bounds[best]), scales[best] * values, prices + excess[best])

    def _add(self, patterns: list[tuple[Ints, Ints]], types: list[int]) -> int:
        first, starts, entries = len(self.types), [], []
        rows: list[int] = []
        for (kinds, counts), t in zip(patterns, types, strict=True):
            if (key := (t, kinds.tobytes(), counts.tobytes())) not in self.known:
                self.known.add(key)
                self.patterns.append((kinds, counts))
                self.types.append(t)
                starts.append(len(rows))
                rows += kinds.tolist()
                entries += counts.tolist()
                if self.instance.stocks[t] < MAX_PIECES:
                    rows.append(self.kinds + t)
                    entries.append(1)
        if starts:
            add_columns(self.highs, self.instance.prices[self.types[first:]], starts, rows, entries)
        return len(starts)
