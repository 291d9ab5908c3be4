"""Pricing: the patterns of most value for each bin type, by a table or by branch and bound."""

import math
from typing import NamedTuple

import numpy as np

from tropism.core.compiled import kernel
from tropism.decide.packing.exact import Ints
from tropism.decide.packing.greedy import fits
from tropism.decide.packing.instance import Floats, Instance

MAX_CELLS = 40_000_000
MAX_NODES = 1_000_000
SURROGATE_ROUNDS = 24
MOST_PATTERNS = 60
"""In one round, shared among the bin types."""


class Priced(NamedTuple):
    """Good patterns as (patterns, kinds) counts, and for each bin type a value that none passes."""

    patterns: Ints
    types: Ints
    ceilings: Floats
    work: int


def price(instance: Instance, values: Floats, counts: Ints, depth: int = 1) -> Priced:
    """Solve the bounded knapsack of every bin type. A search may take `depth` times its nodes."""
    sizes, capacities = instance.sizes, instance.capacities
    largest = capacities.max(axis=0)
    counts = (
        np.where(sizes, largest // np.maximum(sizes, 1), counts[:, None]).min(1).clip(0, counts)
    )
    kinds = np.flatnonzero((values > 0) & (counts > 0))[::-1].copy()
    each = max(2, MOST_PATTERNS // len(capacities))
    patterns = np.zeros((len(capacities), each, len(sizes)), np.int64)
    ceilings, work = np.zeros(len(capacities)), 0
    shape = [room + 1 for room in largest.tolist()]
    lots = int(np.log2(counts[kinds]).astype(np.int64).sum()) + len(kinds)
    if (lots + 16) * math.prod(shape) <= MAX_CELLS:
        strides = np.array([math.prod(shape[r + 1 :]) for r in range(len(shape))])
        cells = (sizes @ strides, capacities @ strides, strides, int(math.prod(shape)))
        lot_kind, lot_count = _lots(kinds, counts)
        _by_table(sizes, values, lot_kind, lot_count, capacities, *cells, patterns, ceilings)
        work = lots * (math.prod(shape) + 4 * len(capacities))
    else:
        for t, capacity in enumerate(capacities):
            fitting = kinds[(sizes[kinds] <= capacity).all(axis=1)]
            weights, relaxed = instance.scarcity, np.inf
            if len(capacity) > 1:
                offer = sizes[fitting], values[fitting], counts[fitting]
                weights, relaxed = _surrogate(*offer, capacity.copy())
                work += 30 * SURROGATE_ROUNDS * len(fitting)
            bulk = sizes @ weights + 1e-18
            order = fitting[np.argsort(-values[fitting] / bulk[fitting], kind="stable")]
            found = np.zeros((each, len(order)), np.int64)
            ceilings[t], nodes = _by_branching(
                sizes[order],
                values[order],
                counts[order],
                bulk[order],
                capacity[None].copy(),
                float(capacity @ weights) * (1 + 1e-12) + 1e-11,
                depth * MAX_NODES // len(capacities),
                found,
            )
            patterns[t][:, order], ceilings[t] = found, min(ceilings[t], relaxed)
            work += 8 * nodes + 30_000
    types = np.repeat(np.arange(len(capacities)), each)
    return Priced(patterns.reshape(len(types), -1), types, ceilings, work)


@kernel
def _lots(kinds: Ints, counts: Ints) -> tuple[Ints, Ints]:
    """Split each kind's count into lots of 1, 2, 4 and so on, from which any number can be made."""
    lot_kind, lot_count = np.empty(32 * len(kinds), np.int64), np.empty(32 * len(kinds), np.int64)
    lots = 0
    for kind in kinds:
        left, size = counts[kind], 1
        while left:
            lot_kind[lots], lot_count[lots] = kind, min(size, left)
            left, size, lots = left - lot_count[lots], 2 * size, lots + 1
    return lot_kind[:lots], lot_count[:lots]


@kernel
def _by_table(
    sizes: Ints,
    values: Floats,
    lot_kind: Ints,
    lot_count: Ints,
    capacities: Ints,
    kind_cell: Ints,
    type_cell: Ints,
    strides: Ints,
    cells: int,
    patterns: Ints,
    ceilings: Floats,
) -> None:
    """Dynamic programming with a cell for each vector of loads; one table serves all bin types.

    The patterns are the best ones that end in different lots, which makes them diverse.
    """
    lots, last = len(lot_kind), sizes.shape[1] - 1
    width = strides[last - 1] if last else cells
    best, before = np.zeros(cells), np.zeros(cells)
    taken = np.zeros((lots, cells), np.bool_)
    ending = np.zeros((len(capacities), lots))
    for lot in range(lots):
        kind, count = lot_kind[lot], lot_count[lot]
        shift, value, skip = (
            count * kind_cell[kind],
            count * values[kind],
            count * sizes[kind, last],
        )
        for t in range(len(capacities)):
            room = True
            for r in range(last + 1):
                room &= count * sizes[kind, r] <= capacities[t, r]
            if room:
                ending[t, lot] = value + best[type_cell[t] - shift]
        for row in range(cells - width, -1, -width):
            rest, room = row, True
            for r in range(last):
                room &= rest // strides[r] >= count * sizes[kind, r]
                rest %= strides[r]
            if room:
                source, target = best[row + skip - shift :], best[row + skip :]
                marks = taken[lot, row + skip :]
                for c in range(width - skip):
                    before[c] = source[c] + value
                for c in range(width - skip):
                    marks[c] = before[c] > target[c]
                    target[c] = max(before[c], target[c])
    for t in range(len(capacities)):
        ceilings[t] = best[type_cell[t]]
        for p in range(min(lots, patterns.shape[1])):
            end = 0
            for lot in range(lots):
                if ending[t, lot] > ending[t, end]:
                    end = lot
            if ending[t, end] > 0:
                ending[t, end], cell = 0.0, type_cell[t]
                for lot in range(end, -1, -1):
                    if lot == end or taken[lot, cell]:
                        patterns[t, p, lot_kind[lot]] += lot_count[lot]
                        cell -= lot_count[lot] * kind_cell[lot_kind[lot]]


@kernel
def _surrogate(sizes: Ints, values: Floats, counts: Ints, capacity: Ints) -> tuple[Floats, float]:
    """Weights that join the resources into one, and the value of its fractional knapsack.

    Any weights give a value that no pattern passes. It is lowered by raising the weights of the
    resources that the fractional knapsack overfills.
    """
    resources, rooms = len(capacity), np.maximum(capacity, 1).astype(np.float64)
    shares = np.where(capacity > 0, 1.0, 0.0)
    weights, least, ratios = shares / rooms, np.inf, np.empty(len(values))
    bulk, loads = np.empty(len(values)), np.empty(resources)
    for step in range(SURROGATE_ROUNDS):
        shares /= shares.sum() + 1e-300
        for kind in range(len(values)):
            bulk[kind] = 1e-18
            for r in range(resources):
                bulk[kind] += sizes[kind, r] * shares[r] / rooms[r]
            ratios[kind] = values[kind] / bulk[kind]
        left, worth, loads[:] = 1 + 1e-11, 0.0, 0.0
        for kind in np.argsort(-ratios):
            amount = min(counts[kind], left / bulk[kind])
            left, worth = left - amount * bulk[kind], worth + amount * values[kind]
            for r in range(resources):
                loads[r] += amount * sizes[kind, r] / rooms[r]
            if amount < counts[kind]:
                break
        if worth < least:
            weights, least = shares / rooms, worth
        excess = loads - 1
        shares *= np.exp(1.5 * 0.85**step * excess / (np.abs(excess).max() + 1e-12))
    return weights, least


@kernel
def _by_branching(
    sizes: Ints,
    values: Floats,
    counts: Ints,
    bulk: Floats,
    free: Ints,
    room: float,
    limit: int,
    patterns: Ints,
) -> tuple[float, int]:
    """Depth-first search over kinds in falling order of value for `bulk`, their resources in one.

    Returns a value that no pattern passes, and the nodes used. `patterns` gets the latest records.
    """
    kinds = len(values)
    path, taken = np.empty(kinds + 1, np.int64), np.zeros(kinds, np.int64)
    worth, left = np.zeros(kinds + 1), np.zeros(kinds + 1)
    left[0] = room
    best, depth, kind, nodes, records = 0.0, 0, 0, 0, 0
    while nodes < limit:
        nodes += 1
        if kind < kinds and worth[depth] + left[depth] * values[kind] / bulk[kind] > best:
            if fits(sizes, kind, free, 0):
                count = counts[kind]
                for r in range(sizes.shape[1]):
                    if count > 1 and sizes[kind, r]:
                        count = min(count, free[0, r] // sizes[kind, r])
                for r in range(sizes.shape[1]):
                    free[0, r] -= count * sizes[kind, r]
                path[depth], taken[kind] = kind, count
                worth[depth + 1] = worth[depth] + count * values[kind]
                left[depth + 1] = left[depth] - count * bulk[kind]
                depth += 1
            kind += 1
            continue
        if worth[depth] > best:
            best, records = worth[depth], records + 1
            for k in range(kinds):
                patterns[records % len(patterns), k] = taken[k]
        if not depth:
            return best, nodes
        kind = path[depth - 1]
        taken[kind] -= 1
        for r in range(sizes.shape[1]):
            free[0, r] += sizes[kind, r]
        worth[depth] = worth[depth - 1] + taken[kind] * values[kind]
        left[depth] = left[depth - 1] - taken[kind] * bulk[kind]
        depth -= not taken[kind]
        kind += 1
    return room * values[0] / bulk[0], nodes
