"""A consistent neighbourhood search for several resources or bin types.

No bin is ever overfull. Pieces without a place wait in the *can*, and each move swaps up to
three pieces of one bin for up to three of the can. The move that takes most weight out of the
can wins. Pieces that stay there grow heavier, until it pays to make room for them.
"""

from typing import NamedTuple

import numpy as np

from tropism.core.compiled import kernel
from tropism.decide.packing.exact import Ints
from tropism.decide.packing.greedy import fits
from tropism.decide.packing.instance import Floats

NONE = -1
CHANGED = -1.0
BINS, WAITING, MOVES, BEST_BINS, SPARE = range(5)
"""Places in `State.tally`. `SPARE` is how many more bins may be closed."""
MOST_SCANNED = 300
"""Bins that one move looks at."""
MOST_PIECES = 10
"""Pieces of one bin, or of the can, that one move looks at."""
MOST_FOR_TRIPLES = 6
MOST_GROUPS = 64
TENURE = 5
WEIGHT_STEP = 0.1
"""The most that a weight grows at one move, and the share of its growth that is forgotten."""


class State(NamedTuple):
    """Bins as linked lists of pieces, the can, and the last complete packing."""

    sizes: Ints  # by kind
    base_weight: Floats
    weight: Floats
    kinds: Ints  # by piece
    following: Ints
    tabu_until: Ints
    can: Ints
    first: Ints  # by bin
    free: Ints
    types: Ints
    loads: Floats  # at the last record, or `CHANGED`
    prices: Floats  # by type
    tally: Ints
    best_home: Ints
    best_types: Ints


class Groups(NamedTuple):
    """Sets of up to three pieces, padded with `NONE`."""

    members: Ints
    sizes: Ints
    weights: Floats


@kernel
def place(state: State, home: Ints) -> None:
    """Put every piece in its bin, or in the can."""
    for piece in range(len(home)):
        if home[piece] == NONE:
            state.can[state.tally[WAITING]] = piece
            state.tally[WAITING] += 1
        else:
            state.following[piece], state.first[home[piece]] = state.first[home[piece]], piece
            for r in range(state.sizes.shape[1]):
                state.free[home[piece], r] -= state.sizes[state.kinds[piece], r]


@kernel
def advance(state: State, work: int, seed: int) -> bool:
    """Search for about `work` steps, and say whether a complete packing was recorded.

    Each time the can is empty, the packing is recorded and one more bin is tipped into the can.
    """
    np.random.seed(seed)
    offers = Groups(
        np.empty((MOST_GROUPS, 3), np.int64),
        np.empty((MOST_GROUPS, state.sizes.shape[1]), np.int64),
        np.empty(MOST_GROUPS),
    )
    room = np.empty((1, state.sizes.shape[1]), np.int64)
    pieces, leaving = np.empty(MOST_PIECES + 1, np.int64), np.empty(3, np.int64)
    tally, recorded = state.tally, False
    while work > 0:
        if not tally[WAITING]:
            lightest, recorded = _record(state), True
            work -= 2 * tally[BINS] + 100
            if not tally[SPARE] or lightest == NONE:
                break
            _close(state, lightest)
            continue
        count = _list_offers(state, offers, pieces)
        target, offer, gain, steps = _best_swap(state, offers, count, pieces, room, leaving)
        work -= steps + 30 * count
        tally[MOVES] += 1
        if target != NONE:
            _swap(state, target, leaving, offers.members[offer])
        if gain <= 0:
            _weigh(state)
    return recorded


@kernel
def _record(state: State) -> int:
    """Keep the packing, and return the bin that holds least for its price."""
    lightest, least = NONE, np.inf
    state.tally[BEST_BINS] = state.tally[BINS]
    for b in range(state.tally[BINS]):
        if state.loads[b] == CHANGED:
            state.best_types[b], piece, state.loads[b] = state.types[b], state.first[b], 0.0
            while piece != NONE:
                state.best_home[piece] = b
                state.loads[b] += state.base_weight[state.kinds[piece]]
                piece = state.following[piece]
        if state.loads[b] < least * state.prices[state.types[b]]:
            lightest, least = b, state.loads[b] / state.prices[state.types[b]]
    return lightest


@kernel
def _close(state: State, b: int) -> None:
    tally, piece = state.tally, state.first[b]
    while piece != NONE:
        state.can[tally[WAITING]] = piece
        tally[WAITING] += 1
        piece = state.following[piece]
    tally[BINS] -= 1
    tally[SPARE] -= 1
    state.loads[b] = CHANGED
    state.first[b], state.types[b] = state.first[tally[BINS]], state.types[tally[BINS]]
    for r in range(state.free.shape[1]):
        state.free[b, r] = state.free[tally[BINS], r]


@kernel
def _list_offers(state: State, offers: Groups, pieces: Ints) -> int:
    """The groups that the can offers, from the heaviest down."""
    can, waiting, count = state.can, state.tally[WAITING], 0
    size = min(waiting, MOST_PIECES)
    pieces[0] = NONE
    for i in range(size):
        other = i + int(np.random.random() * (waiting - i))
        can[i], can[other] = can[other], can[i]
        pieces[i + 1] = can[i]
    for i in range(1, size + 1):
        for j in range(i):
            for k in range(max(j, 1) if size <= MOST_FOR_TRIPLES else 1):
                weight = 0.0
                for piece in (pieces[i], pieces[j], pieces[k]):
                    weight += state.weight[state.kinds[piece]] if piece != NONE else 0.0
                at = count
                while at and offers.weights[at - 1] < weight:
                    offers.weights[at] = offers.weights[at - 1]
                    for m in range(3):
                        offers.members[at, m] = offers.members[at - 1, m]
                    at -= 1
                offers.weights[at] = weight
                offers.members[at, 0], offers.members[at, 1] = pieces[i], pieces[j]
                offers.members[at, 2] = pieces[k]
                count += 1
    for at in range(count):
        for r in range(state.sizes.shape[1]):
            offers.sizes[at, r] = 0
            for m in range(3):
                if offers.members[at, m] != NONE:
                    offers.sizes[at, r] += state.sizes[state.kinds[offers.members[at, m]], r]
    return count


@kernel
def _best_swap(
    state: State, offers: Groups, count: int, pieces: Ints, room: Ints, leaving: Ints
) -> tuple[int, int, float, int]:
    """The bin, offer and gain of the best move, and the steps taken. Fills in `leaving`.

    The last kind is a blank, of no size or weight, which pads groups of fewer than three.
    """
    sizes, weight, kinds, free = state.sizes, state.weight, state.kinds, state.free
    first, following, tabu_until = state.first, state.following, state.tabu_until
    members, offered, weights = offers
    bins, now = state.tally[BINS], state.tally[MOVES]
    target, chosen, best, steps = NONE, NONE, -np.inf, 0
    b = int(np.random.random() * bins)
    pieces[0] = NONE
    for _ in range(min(bins, MOST_SCANNED)):
        b = b + 1 if b + 1 < bins else 0
        size, piece = 0, first[b]
        while piece != NONE:
            if tabu_until[piece] <= now:
                size += 1
                at = size if size <= MOST_PIECES else 1 + int(np.random.random() * size)
                if at <= MOST_PIECES:
                    pieces[at] = piece
            piece = following[piece]
        steps += 10 + 4 * size
        size = min(size, MOST_PIECES)
        for i in range(size + 1):
            for j in range(max(i, 1)):
                for k in range(max(j, 1) if size <= MOST_FOR_TRIPLES else 1):
                    one, two, three = kinds[pieces[i]], kinds[pieces[j]], kinds[pieces[k]]
                    lost = weight[one] + weight[two] + weight[three]
                    steps += 4
                    if weights[0] - lost <= best:
                        continue
                    for r in range(sizes.shape[1]):
                        room[0, r] = free[b, r] + sizes[one, r] + sizes[two, r] + sizes[three, r]
                    for offer in range(count):
                        if weights[offer] - lost <= best:
                            break
                        steps += 3
                        if fits(offered, offer, room, 0):
                            futile = False
                            for m in range(3):
                                kind = kinds[members[offer, m]]
                                futile |= members[offer, m] != NONE and kind in (one, two, three)
                            if not futile:
                                target, chosen, best = b, offer, weights[offer] - lost
                                leaving[0], leaving[1], leaving[2] = pieces[i], pieces[j], pieces[k]
                                break
    return target, chosen, best, steps


@kernel
def _swap(state: State, b: int, leaving: Ints, entering: Ints) -> None:
    tally, can, following = state.tally, state.can, state.following
    state.loads[b] = CHANGED
    for piece in entering:
        if piece != NONE:
            at = 0
            while can[at] != piece:
                at += 1
            tally[WAITING] -= 1
            can[at] = can[tally[WAITING]]
            following[piece], state.first[b] = state.first[b], piece
            state.tabu_until[piece] = tally[MOVES] + 1 + int(np.random.random() * TENURE)
            for r in range(state.sizes.shape[1]):
                state.free[b, r] -= state.sizes[state.kinds[piece], r]
    for piece in leaving:
        if piece != NONE:
            before = state.first[b]  # never the piece itself: one has just entered
            while following[before] != piece:
                before = following[before]
            following[before] = following[piece]
            can[tally[WAITING]] = piece
            tally[WAITING] += 1
            for r in range(state.sizes.shape[1]):
                state.free[b, r] += state.sizes[state.kinds[piece], r]


@kernel
def _weigh(state: State) -> None:
    """Make the waiting pieces heavier, and now and then forget part of what was added."""
    for at in range(min(state.tally[WAITING], MOST_PIECES)):
        kind = state.kinds[state.can[at]]
        state.weight[kind] += WEIGHT_STEP * state.base_weight[kind] * np.random.random()
    if np.random.random() * len(state.weight) < 1:
        for kind in range(len(state.weight)):
            state.weight[kind] += WEIGHT_STEP * (state.base_weight[kind] - state.weight[kind])
