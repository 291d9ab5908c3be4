"""All the patterns that a cheaper packing could use.

With a value for each kind from the linear programme, a bin *loses* what its pieces are worth less
than the best bin of its type. A packing costs the programme's bound plus its bins' losses at
least, so a cheaper one than we have uses only patterns that lose less than the gap.
"""

from typing import NamedTuple

import numpy as np

from tropism.core.compiled import kernel
from tropism.decide.packing.exact import Ints
from tropism.decide.packing.greedy import fits
from tropism.decide.packing.instance import Floats, Instance, Layout

MAX_PATTERNS = 20_000
MAX_ENTRIES = 200_000
MAX_NODES = 10_000_000
TABLE_CELLS = 2_000_000


class Shortlist(NamedTuple):
    """Patterns by rising loss. Pattern p has `amounts` of `kinds` from `starts[p]` on."""

    starts: Ints
    kinds: Ints
    amounts: Ints
    types: Ints
    losses: Floats

    def layout(self, chosen: Ints) -> Layout:
        """A bin for each of the `chosen` patterns, which together hold every piece once."""
        lengths = np.diff(self.starts)[chosen]
        entries = np.arange(lengths.sum()) + (self.starts[chosen + 1] - lengths.cumsum()).repeat(
            lengths
        )
        home = np.arange(len(chosen)).repeat(lengths).repeat(self.amounts[entries])
        kinds = self.kinds[entries].repeat(self.amounts[entries])
        return Layout(home[np.argsort(kinds, kind="stable")], self.types[chosen])


def shortlist(
    instance: Instance, values: Floats, tops: Floats, gap: float
) -> tuple[Shortlist | None, int]:
    """Each pattern worth within `gap` of its type's `tops`, unless too many are, and the work."""
    sizes, capacities = instance.sizes, instance.capacities
    cells = TABLE_CELLS // len(sizes)
    if sizes.shape[1] == 1 and capacities.max() < cells:
        bulk, rooms = sizes[:, 0].copy(), capacities[:, 0]
    else:  # rounded down, so whatever fits a bin still does
        weights = (
            instance.scarcity * (cells - 2) / max((capacities @ instance.scarcity).max(), 1e-30)
        )
        bulk, rooms = (
            (sizes @ weights).astype(np.int64),
            (capacities @ weights).astype(np.int64) + 1,
        )
    most = _most_value(bulk, values, instance.counts, int(rooms.max()))
    entries, worths = np.empty((3, MAX_ENTRIES), np.int64), np.empty(MAX_PATTERNS)
    tally, ends = np.zeros(3, np.int64), []
    for t, capacity in enumerate(capacities):
        if instance.stocks[t]:
            free, least = capacity[None].copy(), tops[t] - gap
            if not _list(
                sizes,
                bulk,
                values,
                instance.counts,
                most,
                free,
                int(rooms[t]),
                least,
                entries,
                worths,
                tally,
            ):
                return None, 4 * int(tally[2]) + 2 * most.size
        ends.append(tally[0])
    types = np.repeat(np.arange(len(ends)), np.diff(ends, prepend=0))
    losses = (tops[types] - worths[: len(types)]).clip(0)
    order = np.argsort(losses, kind="stable")
    patterns, kinds, amounts = entries[:, : tally[1]]
    patterns = np.argsort(order)[patterns]
    placed = np.argsort(patterns, kind="stable")
    starts = np.searchsorted(patterns[placed], np.arange(len(order) + 1))
    found = Shortlist(starts, kinds[placed], amounts[placed], types[order], losses[order])
    return found, 4 * int(tally[2]) + 2 * most.size


@kernel
def _most_value(bulk: Ints, values: Floats, counts: Ints, room: int) -> Floats:
    """`[kind, room]`: a value that the kinds from this one on cannot pass within that room."""
    most = np.zeros((len(bulk) + 1, room + 1))
    for kind in range(len(bulk) - 1, -1, -1):
        row, size = most[kind], bulk[kind]
        for r in range(room + 1):
            row[r] = most[kind + 1, r] + (0.0 if size else counts[kind] * values[kind])
        if size and counts[kind] > 4:  # as if there were no end of them
            for r in range(size, room + 1):
                row[r] = max(row[r], row[r - size] + values[kind])
        elif size:
            for _ in range(counts[kind]):
                for r in range(room, size - 1, -1):
                    row[r] = max(row[r], row[r - size] + values[kind])
    return most


@kernel
def _list(
    sizes: Ints,
    bulk: Ints,
    values: Floats,
    counts: Ints,
    most: Floats,
    free: Ints,
    room: int,
    least: float,
    entries: Ints,
    worths: Floats,
    tally: Ints,
) -> bool:
    """Add the patterns worth `least` or more; false at a limit.

    `entries` gets columns of pattern, kind and amount; `tally` counts patterns, entries and nodes.
    """
    kinds = len(values)
    path, taken, worth = np.empty(kinds, np.int64), np.zeros(kinds, np.int64), np.zeros(kinds + 1)
    depth = kind = 0
    while tally[2] < MAX_NODES:
        tally[2] += 1
        if kind < kinds and (taken[kind] or worth[depth] + most[kind, room] >= least):
            if taken[kind] < counts[kind] and fits(sizes, kind, free, 0):
                if not taken[kind]:
                    path[depth], worth[depth + 1] = kind, worth[depth]
                    depth += 1
                taken[kind] += 1
                worth[depth] += values[kind]
                room -= bulk[kind]
                for r in range(sizes.shape[1]):
                    free[0, r] -= sizes[kind, r]
            else:
                kind += 1
            continue
        if not depth:
            return True
        if worth[depth] >= least:
            if tally[0] == len(worths) or tally[1] + depth > entries.shape[1]:
                return False
            for held in path[:depth]:
                entries[0, tally[1]], entries[1, tally[1]] = tally[0], held
                entries[2, tally[1]] = taken[held]
                tally[1] += 1
            worths[tally[0]] = worth[depth]
            tally[0] += 1
        kind = path[depth - 1]
        taken[kind] -= 1
        worth[depth] = worth[depth - 1] + taken[kind] * values[kind]
        room += bulk[kind]
        for r in range(sizes.shape[1]):
            free[0, r] += sizes[kind, r]
        depth -= not taken[kind]
        kind += 1
    return False
