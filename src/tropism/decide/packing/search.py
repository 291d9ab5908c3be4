"""The two local searches, which can be paused, and restart from the best packing known."""

from dataclasses import replace

import numpy as np

from tropism.decide.packing import trash
from tropism.decide.packing.exact import Ints
from tropism.decide.packing.greedy import downsized, first_fit
from tropism.decide.packing.instance import UNPACKED, Instance, Layout
from tropism.decide.packing.swaps import (
    BEST_BINS,
    BINS,
    CHANGED,
    MOVES,
    NONE,
    SPARE,
    State,
    advance,
    place,
)

BULK_BONUS = 1.1
"""The power of an item's size that is its weight, so that large items are placed first."""
FLEET_TRIALS = 20
FLEET_PATIENCE = 200
"""Moves spent on one choice of bin types, at first."""


PATIENCE_A_PIECE = 4_000
LEAST_PATIENCE = 2_000_000
"""Steps without saving a bin before the shortest restart."""
SHUFFLED_SHARE = 0.3
MOST_SHUFFLED = 5_000
"""Pieces. With more, a fresh start would take too long to catch up."""
WIDEST_BIN = 200
ENTRY_SLOTS = 4096


def search_for(
    instance: Instance, best: Layout, random: np.random.Generator
) -> "SwapSearch | TrashSearch":
    """The search that suits the problem."""
    plain = instance.capacities.size == 1 and best.home.min() != UNPACKED
    if plain and np.bincount(best.home).max() <= WIDEST_BIN:
        return TrashSearch(instance, random)
    return SwapSearch(instance, random)


class TrashSearch:
    """The paper's search, for one resource and one bin type, with restarts of growing length."""

    def __init__(self, instance: Instance, random: np.random.Generator) -> None:
        self.instance, self.random = instance, random
        self.sizes = np.append(instance.sizes[instance.kinds, 0], 0)
        self.capacity = int(instance.capacities[0, 0])
        self.state: trash.State | None = None
        self.to_beat = self.restarts = self.patience = self.left = 0

    def run(self, best: Layout, score: int, bound: int, work: int) -> Layout | None:
        """Go on for `work` steps; `best` has `score`, and nothing scores less than `bound`."""
        if self.state is None or score < self.to_beat or self.left <= 0:
            stuck = score == self.to_beat and len(best.home) <= MOST_SHUFFLED
            fresh = stuck and (self.restarts == 1 or self.random.random() < SHUFFLED_SHARE)
            self.restarts += 1
            self.state, self.to_beat = self._start(self._shuffled() if fresh else best), score
            least = max(LEAST_PATIENCE, PATIENCE_A_PIECE * len(best.home))
            self.left = self.patience = least * (self.restarts & -self.restarts)
        state = self.state
        self.left -= work
        if not trash.advance(state, self.capacity, bound, work, int(self.random.integers(2**31))):
            return None
        self.left, bins = self.patience, int(state.tally[trash.BEST_BINS])
        if bins >= score:
            return None
        found = Layout(state.best_home.copy(), np.zeros(bins, np.int64)).compacted()
        self.to_beat = len(found.types)
        return found

    def _shuffled(self) -> Layout:
        """First fit in a random order, which lacks the traps that a falling order sets."""
        sizes = self.sizes[:-1]
        order = self.random.permutation(len(sizes))
        pieces = replace(
            self.instance,
            sizes=sizes[order, None],
            counts=np.ones_like(order),
            stocks=np.array([len(order)]),
        )
        home, types = first_fit(pieces)
        return Layout(home[np.argsort(order)], types)

    def _start(self, start: Layout) -> trash.State:
        pieces, bins = len(start.home), len(start.types)
        width = 2 * int(np.bincount(start.home).max()) + 8
        state = trash.State(
            self.sizes,
            np.empty((bins, width), np.int64),
            np.zeros(bins, np.int64),
            np.full(bins, self.capacity),
            np.zeros(4 * width, np.int64),
            np.array([bins, 0, 0, 0, 0, bins]),
            np.zeros(pieces + 1, np.int64),
            np.zeros(ENTRY_SLOTS, np.int64),
            np.empty(pieces, np.int64),
        )
        trash.place(state, start.home)
        return state


class SwapSearch:
    """The weighted search, for any resources and bin types."""

    def __init__(self, instance: Instance, random: np.random.Generator) -> None:
        self.instance, self.random = instance, random
        blank = np.zeros((1, instance.sizes.shape[1]), np.int64)
        self.sizes = np.concatenate([instance.sizes, blank])
        self.kinds = np.append(instance.kinds, len(instance.sizes))
        self.weights = np.append((instance.sizes @ instance.scarcity + 1e-6) ** BULK_BONUS, 0.0)
        self.state: State | None = None
        self.to_beat = self.restarts = 0

    def run(self, best: Layout, score: int, bound: int, work: int) -> Layout | None:
        """Go on for `work` steps; `best` has `score`, and nothing scores less than `bound`."""
        instance = self.instance
        if self.state is None or score < self.to_beat or self._stale(self.state):
            self.state, self.to_beat = self._start(best), score
            self.restarts += 1
        state = self.state
        state.tally[SPARE] = len(best.home)
        if len(set(instance.costs)) == 1 and instance.costs[0]:
            state.tally[SPARE] = max(0, int(state.tally[BINS]) - bound // instance.costs[0])
        if not advance(state, work, int(self.random.integers(2**31))):
            return None
        found = Layout(
            state.best_home.copy(), state.best_types[: state.tally[BEST_BINS]].copy()
        ).compacted()
        self.to_beat = instance.score(found)
        return downsized(instance, found)

    def _stale(self, state: State) -> bool:
        patience = FLEET_PATIENCE * (self.restarts & -self.restarts)
        return len(self.instance.costs) > 1 and bool(state.tally[MOVES] > patience)

    def _start(self, best: Layout) -> State:
        instance = self.instance
        home, types = best if len(instance.costs) == 1 else self._other_fleet(best)
        pieces, bins = len(home), len(types)
        state = State(
            self.sizes,
            self.weights,
            self.weights.copy(),
            self.kinds,
            np.empty(pieces, np.int64),
            np.zeros(pieces, np.int64),
            np.empty(pieces, np.int64),
            np.full(bins, NONE),
            instance.capacities[types],
            types.copy(),
            np.full(bins, CHANGED),
            instance.prices,
            np.array([bins, 0, 0, 0, 0]),
            np.empty(pieces, np.int64),
            np.empty(bins, np.int64),
        )
        place(state, home)
        return state

    def _other_fleet(self, best: Layout) -> Layout:
        """A start with other bins: more if pieces are unpacked, else at times a cheaper set."""
        instance, random = self.instance, self.random
        left = instance.stocks - instance.used(best.types)
        if waiting := np.count_nonzero(best.home == UNPACKED):
            spare = np.repeat(np.arange(len(left)), np.minimum(left, 2 * waiting))
            return Layout(best.home, np.append(best.types, spare[: len(best.home)]))
        if not self.restarts or not left.any():
            return best
        rooms = instance.capacities @ instance.scarcity
        choice: tuple[Ints, Ints] | None = None
        most = -np.inf
        for _ in range(FLEET_TRIALS):
            closed = np.unique(random.integers(len(best.types), size=random.integers(1, 4)))
            opened = random.choice(np.flatnonzero(left), random.integers(4))
            saved = instance.cost(best.types[closed]) - instance.cost(opened)
            room = rooms[opened].sum() - rooms[best.types[closed]].sum()
            if saved > 0 and room > most and (instance.used(opened) <= left).all():
                choice, most = (closed, opened), room
        if choice is None:
            return best
        kept = np.ones(len(best.types), np.bool_)
        kept[choice[0]] = False
        home = np.where(kept, kept.cumsum() - 1, UNPACKED)[best.home]
        return Layout(home, np.append(best.types[kept], choice[1]))
