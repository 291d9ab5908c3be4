"""A first packing by first fit decreasing, and the cheapest bins for a packing's loads."""

from dataclasses import replace

import numpy as np

from tropism.core.compiled import kernel
from tropism.decide.packing.exact import Ints
from tropism.decide.packing.instance import MAX_PIECES, UNPACKED, Instance, Layout, fits_any

BATCH_WORK = 30_000_000
"""Kinds times pieces. Beyond it, several resources are packed in batches, to stay linear."""
CARRIED_BINS = 8
"""The last bins of a batch are part empty, so the next batch looks at them too."""


def first_fit(instance: Instance) -> Layout:
    """First fit decreasing, which opens the bin type with most room for its cost."""
    kinds = len(instance.counts)
    scanned = kinds * len(instance.kinds) if instance.sizes.shape[1] > 1 else 0
    batches = np.arange(kinds) % (1 + scanned // BATCH_WORK)
    unlimited = instance.stocks == MAX_PIECES
    if unlimited.any() and not unlimited.all():  # scarce bins go first to the items that need them
        batches[~fits_any(instance.sizes, instance.capacities[unlimited])] = -1
    order = np.argsort(batches, kind="stable")
    rooms = instance.capacities @ instance.scarcity + 1e-12
    home, types = _first_fit(
        instance.sizes,
        np.append(0, instance.counts.cumsum()),
        order,
        batches,
        instance.capacities,
        instance.stocks.copy(),
        np.argsort((instance.prices + 1e-12) / rooms, kind="stable"),
    )
    return downsized(instance, Layout(home, types))


def first_packing(instance: Instance) -> Layout:
    """First fit; if the stock lacks the volume for all, perhaps without the heaviest pieces."""
    layout = first_fit(instance)
    if layout.home.min() != UNPACKED:
        return layout
    room, dropped = instance.stocks.astype(float) @ instance.capacities, 0
    for sizes, volume in zip(instance.sizes.T, room * (1 + 1e-9), strict=True):
        from_here_on = sizes[instance.kinds[::-1]].cumsum(dtype=float)
        dropped = max(dropped, int(np.count_nonzero(from_here_on > volume)))
    counts = np.bincount(instance.kinds[dropped:], minlength=len(instance.counts))
    home, types = first_fit(replace(instance, counts=counts))
    lighter = Layout(np.append(np.full(dropped, UNPACKED), home), types)
    return min(layout, lighter, key=instance.score)


def downsized(instance: Instance, layout: Layout) -> Layout:
    """The same loads, in cheaper bins where the stock has some that hold them."""
    if len(set(instance.costs)) == 1:
        return layout
    types, loads, prices = layout.types.copy(), instance.loads(layout), instance.prices
    left = instance.stocks - instance.used(types)
    for cheaper in np.argsort(prices, kind="stable"):
        if left[cheaper]:
            bins = np.flatnonzero(prices[types] > prices[cheaper])
            bins = bins[(loads[bins] <= instance.capacities[cheaper]).all(axis=1)]
            bins = bins[np.argsort(-prices[types[bins]], kind="stable")[: left[cheaper]]]
            left += instance.used(types[bins])
            types[bins] = cheaper
    return Layout(layout.home, types)


@kernel(inline="always")
def fits(sizes: Ints, item: int, rooms: Ints, place: int) -> bool:
    """Whether row `item` of `sizes` is within row `place` of `rooms`."""
    for r in range(sizes.shape[1]):  # noqa: SIM110  (Numba has no generator expressions)
        if sizes[item, r] > rooms[place, r]:
            return False
    return True


@kernel(inline="always")
def _first_with_room(tree: Ints, size: int) -> int:
    """In `tree` each node holds the most room of its two children, and the leaves are the bins."""
    node, leaves = 1, len(tree) // 2
    while node < leaves:
        node = 2 * node + (tree[2 * node] < size)
    return node - leaves


@kernel(inline="always")
def _set_room(tree: Ints, b: int, room: int) -> None:
    node = b + len(tree) // 2
    while node and tree[node] != room:
        tree[node], room = room, max(room, tree[node ^ 1])
        node //= 2


@kernel
def _first_fit(
    sizes: Ints,
    starts: Ints,
    order: Ints,
    batches: Ints,
    capacities: Ints,
    left: Ints,
    preferred: Ints,
) -> tuple[Ints, Ints]:
    home, types = np.empty(starts[-1], np.int64), np.empty(starts[-1], np.int64)
    free = np.empty((starts[-1], sizes.shape[1]), np.int64)
    bins = oldest = batch = 0
    single, leaves = sizes.shape[1] == 1, 1
    while single and leaves <= starts[-1]:
        leaves *= 2
    tree = np.full(2 * leaves, -1)
    for kind in order:
        if batches[kind] > batch:
            batch, oldest = batches[kind], max(0, bins - CARRIED_BINS)
        at, choice = oldest, 0
        for piece in range(starts[kind], starts[kind + 1]):
            if single:
                at = min(bins, _first_with_room(tree, sizes[kind, 0]))
            while at < bins and not fits(sizes, kind, free, at):
                at += 1
            if at == bins:
                while choice < len(preferred) and not (
                    left[preferred[choice]] and fits(sizes, kind, capacities, preferred[choice])
                ):
                    choice += 1
                if choice == len(preferred):
                    home[piece] = UNPACKED
                    continue
                types[at] = preferred[choice]
                left[types[at]] -= 1
                for r in range(sizes.shape[1]):
                    free[at, r] = capacities[types[at], r]
                bins += 1
            home[piece] = at
            for r in range(sizes.shape[1]):
                free[at, r] -= sizes[kind, r]
            if single:
                _set_room(tree, at, free[at, 0])
    return home, types[:bins]
