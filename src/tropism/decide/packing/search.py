"""A local search that can be paused, and restarts from the best packing known."""

import numpy as np

from tropism.decide.packing.exact import Ints
from tropism.decide.packing.greedy import downsized
from tropism.decide.packing.instance import UNPACKED, Instance, Layout
from tropism.decide.packing.swaps import BEST_BINS, NONE, SPARE, State, advance, place

P = [5, 0.1, 1, 1.1, 1e9]
FLEET_TRIALS = 20
FLEET_PATIENCE = 200
"""Moves spent on one choice of bin types, at first."""


class Search:
    """Looks for a packing that scores less than the best one that it has been shown."""

    def __init__(self, instance: Instance, random: np.random.Generator) -> None:
        self.instance, self.random = instance, random
        blank = np.zeros((1, instance.sizes.shape[1]), np.int64)
        self.sizes = np.concatenate([instance.sizes, blank])
        self.kinds = np.append(instance.kinds, len(instance.sizes))
        self.weights = np.append((instance.sizes @ instance.scarcity + 1e-6) ** P[3], 0.0)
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
            state.tally[SPARE] = max(0, int(state.tally[0]) - bound // instance.costs[0])
        if not advance(state, work, int(self.random.integers(2**31))):
            return None
        held = np.bincount(state.best_home, minlength=state.tally[BEST_BINS]) > 0
        found = Layout((held.cumsum() - 1)[state.best_home], state.best_types[: len(held)][held])
        self.to_beat = instance.score(found)
        return downsized(instance, found)

    def _stale(self, state: State) -> bool:
        if len(self.instance.costs) > 1:
            return bool(state.tally[2] > FLEET_PATIENCE * (self.restarts & -self.restarts))
        return bool(state.tally[2] > P[4] * (self.restarts & -self.restarts))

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
            instance.prices,
            np.array([bins, 0, 0, 0, 0]),
            np.empty(pieces, np.int64),
            np.empty(bins, np.int64),
            np.array(P, float),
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
