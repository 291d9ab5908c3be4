"""The consistent neighbourhood search for one resource and one bin type.

After Buljubašić and Vasquez (2016). To save a bin, three are tipped into the *trash can*. Tabu
search and descent then lighten the can, with no bin ever overfull, until it splits into two bins.
"""

from typing import NamedTuple

import numpy as np

from tropism.core.compiled import kernel
from tropism.decide.packing.exact import Ints

BINS, MOVES, STALL, LEAST, WEIGHT, BEST_BINS = range(6)
"""Places in `State.tally`. `LEAST` is the can's lowest `WEIGHT` since the last descent."""
MOST_SCANNED = 400
"""Bins that one move, descent or tip looks at."""
MOST_PAIRED = 12
"""Pieces of one bin, or of the can, that one move looks at."""
CAN_MARGIN = 3
"""Places of the can that are not for waiting: its count, and two for a swap under way."""
BUCKETS = 256
MAX_NODES = 2_000
PATIENCE = 300
"""Moves that leave the can no lighter than it has been, before a descent."""
TENURE = 0.7
"""Moves that a piece is tabu, for each time that its size has entered the bin."""
TENURE_SPREAD = 5
FORGET = 1 << 20
"""Adding this to the count of moves clears every tabu mark."""


class State(NamedTuple):
    """Bins as rows of pieces, the can, and the last complete packing."""

    sizes: Ints  # by piece, falling; the last is a blank of size 0
    pieces: Ints  # (bins, width)
    held: Ints  # by bin: how many pieces
    free: Ints
    can: Ints  # its first place holds the number of pieces
    tally: Ints
    tabu_until: Ints  # by piece
    entries: Ints  # by a hash of bin and size: how often that size has entered that bin
    best_home: Ints


@kernel
def fullest(
    sizes: Ints, pool: Ints, count: int, room: int, enough: int, work: Ints
) -> tuple[int, int]:
    """The most that fits `room` from the first `count` of `pool`, and the nodes that it took.

    It stops at `enough`. `pool` is sorted, large pieces first, and `work[0]` marks those chosen.
    """
    chosen, path, rest, size = work[0], work[1], work[2], work[3]
    for i in range(count):
        piece, at = pool[i], i
        while at and pool[at - 1] > piece:
            pool[at] = pool[at - 1]
            at -= 1
        pool[at], chosen[i] = piece, 0
    rest[count] = 0
    for i in range(count - 1, -1, -1):
        size[i] = sizes[pool[i]]
        rest[i] = min(rest[i + 1] + size[i], room)
    best = load = depth = at = nodes = 0
    while nodes < MAX_NODES and best < enough:
        nodes += 1
        while at < count and load + size[at] > room:
            at += 1
        if at < count and load + rest[at] > best:
            path[depth] = at
            load, depth, at = load + size[at], depth + 1, at + 1
            continue
        if load > best:
            best = load
            for i in range(count):
                chosen[i] = 0
            for i in range(depth):
                chosen[path[i]] = 1
        if not depth:
            break
        depth -= 1
        load, at = load - size[path[depth]], path[depth] + 1
        while at < count and size[at] == size[at - 1]:
            at += 1
    return best, nodes + 4 * count


@kernel
def advance(state: State, capacity: int, fewest: int, work: int, seed: int) -> bool:
    """Search for about `work` steps, or down to `fewest` bins; true if a packing was recorded."""
    np.random.seed(seed)
    sizes, pieces, can, tally = state.sizes, state.pieces, state.can, state.tally
    scratch = np.empty((5, len(can) + pieces.shape[1]), np.int64)
    offers = np.empty((4, max(BUCKETS, MOST_PAIRED**2)), np.int64)
    recorded = False
    while work > 0 and tally[BEST_BINS] > max(fewest, 2):
        if not can[0]:
            _tip(state, capacity)
            work -= 15 * min(tally[BINS], MOST_SCANNED)
            tally[STALL] = PATIENCE + 1
        elif tally[STALL] > PATIENCE or not tally[BINS]:
            work -= _descend(state, capacity, scratch)
        else:
            work -= _move(state, capacity, offers)
        if tally[WEIGHT] <= 2 * capacity:
            enough = tally[WEIGHT] - capacity
            load, nodes = fullest(sizes, can[1:], can[0], capacity, max(enough, 1), scratch)
            work -= 5 * nodes
            if load >= enough and _record(state, capacity, scratch[0]):
                recorded = True
                work -= 2 * len(sizes)
    return recorded


@kernel
def _tip(state: State, capacity: int) -> None:
    """Tip light bins into the can, three in all, with two big pieces at most."""
    sizes, pieces, held, free, can, tally = state[:6]
    bigs = tally[WEIGHT] = 0
    for _ in range(3):
        chosen, most = 0, -np.inf
        start = int(np.random.random() * max(tally[BINS] - MOST_SCANNED + 1, 0))
        for b in range(start, min(start + MOST_SCANNED, tally[BINS])):
            merit = (free[b] + 1) * (0.5 + np.random.random())
            if merit > most and bigs >= 2:
                for i in range(held[b]):
                    if 2 * sizes[pieces[b, i]] > capacity:
                        merit = -1.0
            if merit > most:
                chosen, most = b, merit
        tally[BINS] -= 1
        tally[WEIGHT] += capacity - free[chosen]
        for i in range(held[chosen]):
            can[0] += 1
            can[can[0]] = pieces[chosen, i]
            bigs += 2 * sizes[pieces[chosen, i]] > capacity
        held[chosen], free[chosen] = held[tally[BINS]], free[tally[BINS]]
        for i in range(held[chosen]):
            pieces[chosen, i] = pieces[tally[BINS], i]


@kernel
def _record(state: State, capacity: int, side: Ints) -> bool:
    """Empty the can into two bins, by `side`, and keep the packing; false if a row is too short."""
    sizes, pieces, held, free, can, tally = state[:6]
    second = 0
    for i in range(can[0]):
        second += side[i]
    if max(second, can[0] - second) > pieces.shape[1]:
        return False
    for b in range(tally[BINS], tally[BINS] + 2):
        held[b], free[b] = 0, capacity
    for i in range(can[0]):
        b = tally[BINS] + 1 - side[i]
        pieces[b, held[b]] = can[i + 1]
        held[b] += 1
        free[b] -= sizes[can[i + 1]]
    can[0] = 0
    tally[BINS] += 1 + (held[tally[BINS] + 1] > 0)
    tally[BEST_BINS] = tally[BINS]
    for b in range(tally[BINS]):
        for i in range(held[b]):
            state.best_home[pieces[b, i]] = b
    return True


@kernel
def _descend(state: State, capacity: int, scratch: Ints) -> int:
    """Refill each bin, in a random order, as full as it can be and with large pieces first."""
    sizes, pieces, held, free, can, tally = state[:6]
    pool, chosen, bins, steps = scratch[4], scratch[0], tally[BINS], 100
    for _ in range(min(bins, MOST_SCANNED)):
        b = int(np.random.random() * bins)
        if held[b] <= 2 and not free[b]:
            continue
        size = can[0] + held[b]
        for i in range(size):
            pool[i] = can[i + 1] if i < can[0] else pieces[b, i - can[0]]
        load, nodes = fullest(sizes, pool, size, capacity, capacity, scratch)
        steps += 5 * nodes
        kept = bigs = 0
        for i in range(size):
            kept += chosen[i]
            bigs += not chosen[i] and 2 * sizes[pool[i]] > capacity
        fitting = kept <= pieces.shape[1] and 0 < size - kept <= len(can) - CAN_MARGIN
        if load < capacity - free[b] or bigs > 2 or not fitting:
            continue
        tally[WEIGHT] -= load - (capacity - free[b])
        can[0], held[b], free[b] = 0, 0, capacity - load
        for i in range(size):
            if chosen[i]:
                pieces[b, held[b]] = pool[i]
                held[b] += 1
            else:
                can[0] += 1
                can[can[0]] = pool[i]
    tally[STALL], tally[LEAST] = 0, tally[WEIGHT]
    tally[MOVES] += FORGET
    for i in range(len(state.entries)):
        state.entries[i] = 0
    return steps


@kernel
def _list_offers(state: State, capacity: int, offers: Ints) -> tuple[int, int]:
    """The can's pieces and pairs by rising weight, with an index by weight >> shift.

    Returns the shift, and how many were listed.
    """
    sizes, can, blank = state.sizes, state.can, len(state.sizes) - 1
    weights, ones, others, index = offers[0], offers[1], offers[2], offers[3]
    size, listed = min(can[0], MOST_PAIRED), 1
    weights[0] = -(1 << 62)
    for i in range(1, size + 1):
        if can[0] > size:
            other = i + int(np.random.random() * (can[0] + 1 - i))
            can[i], can[other] = can[other], can[i]
        for j in range(i):
            partner = can[j] if j else blank
            weight, at = sizes[can[i]] + sizes[partner], listed
            if weight > capacity:
                continue
            while weights[at - 1] > weight or (j and weights[at - 1] == weight):
                weights[at], ones[at], others[at] = weights[at - 1], ones[at - 1], others[at - 1]
                at -= 1
            weights[at], ones[at], others[at] = weight, can[i], partner
            listed += 1
    shift = 0
    while capacity >> shift >= BUCKETS:
        shift += 1
    bucket = 0
    for at in range(1, listed + 1):
        end = weights[at] >> shift if at < listed else BUCKETS
        while bucket < end:
            index[bucket] = at - 1
            bucket += 1
    return shift, listed


@kernel
def _move(state: State, capacity: int, offers: Ints) -> int:
    """Make the swap that leaves the can lightest, and then with most pieces.

    Place -1 of a bin, and the blank piece, stand for none.
    """
    sizes, pieces, held, free, can, tally = state[:6]
    tabu_until, blank, bins, now = state.tabu_until, len(sizes) - 1, tally[BINS], tally[MOVES]
    shift, listed = _list_offers(state, capacity, offers)
    weights, ones, others, index = offers[0], offers[1], offers[2], offers[3]
    half, limit = capacity // 2, len(can) - CAN_MARGIN
    bigs, steps = 0, 200 + 15 * listed
    for i in range(1, can[0] + 1):
        bigs += sizes[can[i]] > half
    target, offer, first, second, best, growth = -1, 0, 0, 0, -capacity, -9
    b = int(np.random.random() * bins)
    for _ in range(min(bins, MOST_SCANNED)):
        b = b + 1 if b + 1 < bins else 0
        steps += 2
        if free[b] < best or (free[b] == best and growth >= 1) or (held[b] <= 2 and not free[b]):
            continue
        size = min(held[b], MOST_PAIRED)
        steps += 2 * size * size + 8
        for i in range(-1, size):
            one = pieces[b, i] if i >= 0 else blank
            if tabu_until[one] > now:
                continue
            for j in range(-1, max(i, 0)):
                other = pieces[b, j] if j >= 0 else blank
                lost = sizes[one] + sizes[other]
                room = lost + free[b]
                at = index[room >> shift]
                while weights[at] - lost >= best:
                    if weights[at] <= room and tabu_until[other] <= now:
                        x, y = sizes[ones[at]], sizes[others[at]]
                        more = (i >= 0) + (j >= 0) - 1 - (others[at] != blank)
                        if weights[at] - lost == best and more <= growth:
                            break
                        u, v = sizes[one], sizes[other]
                        futile = x in (u, v) or (y > 0 and y in (u, v))
                        crowded = bigs + (max(u, v) > half) - (max(x, y) > half) > 2
                        fitting = held[b] - more <= pieces.shape[1] and can[0] + more <= limit
                        if fitting and not futile and not crowded and can[0] + more:
                            target, offer, first, second = b, at, i, j
                            best, growth = weights[at] - lost, more
                            break
                    at -= 1
    tally[MOVES] += 1
    tally[STALL] += 1
    if target >= 0:
        _swap(state, target, (first, second), (ones[offer], others[offer]), best)
    if tally[WEIGHT] < tally[LEAST]:
        tally[STALL], tally[LEAST] = 0, tally[WEIGHT]
        tally[MOVES] += FORGET
    return steps


@kernel(inline="always")
def _swap(
    state: State, b: int, leaving: tuple[int, int], entering: tuple[int, int], gain: int
) -> None:
    """Trade the pieces at the places `leaving` of a bin, the later first, for two of the can."""
    sizes, pieces, held, free, can, tally = state[:6]
    for i in leaving:
        if i >= 0:
            can[0] += 1
            held[b] -= 1
            can[can[0]], pieces[b, i] = pieces[b, i], pieces[b, held[b]]
    for piece in entering:
        if piece != len(sizes) - 1:
            at = 1
            while can[at] != piece:
                at += 1
            can[at] = can[can[0]]
            can[0] -= 1
            pieces[b, held[b]] = piece
            held[b] += 1
            key = (b * 7919 + sizes[piece]) & (len(state.entries) - 1)
            state.entries[key] += 1
            tenure = state.entries[key] * TENURE + TENURE_SPREAD * np.random.random()
            state.tabu_until[piece] = tally[MOVES] + int(tenure)
    free[b] -= gain
    tally[WEIGHT] -= gain


@kernel
def place(state: State, home: Ints) -> None:
    """Put every piece in its bin."""
    for piece, b in enumerate(home):
        state.pieces[b, state.held[b]] = piece
        state.held[b] += 1
        state.free[b] -= state.sizes[piece]
