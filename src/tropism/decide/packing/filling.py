"""A packing made one bin at a time, for several resources and several bin types.

First fit ignores the shape of a bin's free room, and so strands much of it. Here each step fills
a trial bin of each promising type, and keeps the one whose load is worth most for its cost.
"""

import time

import numpy as np

from tropism.core.compiled import kernel
from tropism.decide.packing.bounds import resource_prices
from tropism.decide.packing.exact import Ints
from tropism.decide.packing.greedy import downsized, fits
from tropism.decide.packing.instance import UNPACKED, Floats, Instance, Layout

WINDOW = 300
"""A trial bin chooses among this many kinds, so that the work grows with the pieces alone."""
TRIAL_TYPES = 6
BINS_PER_PRICING = 50
"""Prices are worked out anew this often, or once a tenth of the pieces left is packed."""
FLOOR = 0.1
"""The weight of scarcity beside the prices, so that no resource is free."""


def fill_bins(instance: Instance, deadline: float) -> Layout | None:
    """A packing of all pieces, or None if the time or the stock runs out first."""
    counts, stocks = instance.counts.copy(), instance.stocks.copy()
    ends, pieces = instance.counts.cumsum(), len(instance.kinds)
    home, types, bins = np.full(pieces, UNPACKED), np.empty(pieces, np.int64), 0
    order = np.random.default_rng(0).permutation(len(counts))
    while counts.any():
        if time.perf_counter() >= deadline:
            return None
        order = order[counts[order] > 0]
        volumes = counts.astype(np.float64) @ instance.sizes
        prices = resource_prices(instance, instance.capacities, volumes, stocks)
        share = (volumes @ prices + 1e-300) / (volumes @ instance.scarcity + 1e-300)
        prices = prices + FLOOR * share * instance.scarcity
        merit = instance.capacities @ prices / (instance.prices + 1e-12)
        preferred, goal = np.argsort(-merit, kind="stable"), counts.sum() * 9 // 10
        for _ in range(BINS_PER_PRICING):
            kinds = order[counts[order] > 0][:WINDOW]
            chosen, held = _best_bin(
                instance.sizes[kinds],
                counts[kinds],
                instance.capacities,
                instance.prices,
                preferred[stocks[preferred] > 0],
                prices,
            )
            if chosen < 0:
                return None
            kinds, held = kinds[held > 0], held[held > 0]
            repeats = int(min(stocks[chosen], max((counts[kinds] // held).min() // 4, 1)))
            for kind, amount in zip(kinds.tolist(), held.tolist(), strict=True):
                first = ends[kind] - counts[kind]
                home[first : first + repeats * amount] = bins + np.arange(repeats).repeat(amount)
            types[bins : bins + repeats] = chosen
            counts[kinds] -= repeats * held
            stocks[chosen] -= repeats
            bins += repeats
            if counts.sum() <= goal:
                break
    return downsized(instance, Layout(home, types[:bins]))


@kernel
def _best_bin(
    sizes: Ints, counts: Ints, capacities: Ints, costs: Floats, preferred: Ints, prices: Floats
) -> tuple[int, Ints]:
    """The type and the amount of each kind of the best trial bin, or -1 if nothing fits."""
    values = np.full(len(sizes), 1e-30)
    for kind in range(len(sizes)):
        for r in range(len(prices)):
            values[kind] += sizes[kind, r] * prices[r]
    chosen, most, best, trials = -1, 0.0, np.zeros(len(sizes), np.int64), 0
    for t in preferred:
        held, free = np.zeros(len(sizes), np.int64), capacities[t : t + 1].copy()
        _fill(sizes, counts, prices, capacities[t], held, free)
        while _trade_up(sizes, counts, values, held, free):
            _fill(sizes, counts, prices, capacities[t], held, free)
        worth = (held * values).sum() / (costs[t] + 1e-12)
        if worth > most:
            chosen, most, best = t, worth, held
        trials += worth > 0
        if trials == TRIAL_TYPES:
            break
    return chosen, best


@kernel
def _fill(
    sizes: Ints, counts: Ints, prices: Floats, capacity: Ints, held: Ints, free: Ints
) -> None:
    """Add, while any fits, the piece whose shape is nearest to that of the free room."""
    weights = prices / np.maximum(capacity, 1)
    while True:
        chosen, most = -1, -1.0
        for kind in range(len(sizes)):
            if held[kind] < counts[kind] and fits(sizes, kind, free, 0):
                along = length = 1e-300
                for r in range(len(prices)):
                    along += weights[r] * sizes[kind, r] * free[0, r]
                    length += weights[r] * sizes[kind, r] * sizes[kind, r]
                if along * along / length > most:
                    chosen, most = kind, along * along / length
        if chosen < 0:
            return
        amount = counts[chosen] - held[chosen]
        for r in range(len(prices)):  # tiny pieces go in by the handful
            if sizes[chosen, r]:
                amount = min(amount, max(free[0, r] // sizes[chosen, r] // 16, 1))
        held[chosen] += amount
        for r in range(len(prices)):
            free[0, r] -= amount * sizes[chosen, r]


@kernel
def _trade_up(sizes: Ints, counts: Ints, values: Floats, held: Ints, free: Ints) -> bool:
    """Make the swap of one piece for one outside that adds most value; false if none adds any."""
    leaving, entering, most = -1, -1, 1e-3 * (held * values).sum()
    for out in np.flatnonzero(held):
        free[0] += sizes[out]
        for kind in range(len(sizes)):
            gain = values[kind] - values[out]
            if gain > most and held[kind] < counts[kind] and fits(sizes, kind, free, 0):
                leaving, entering, most = int(out), kind, gain
        free[0] -= sizes[out]
    if leaving >= 0:
        held[leaving] -= 1
        held[entering] += 1
        free[0] += sizes[leaving] - sizes[entering]
    return leaving >= 0
