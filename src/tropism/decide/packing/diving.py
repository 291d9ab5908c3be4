"""Packings and proofs from the linear programme, by dives and by searches of its shortlist."""

import time
from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tropism.decide.packing import cover, integers
from tropism.decide.packing.bounds import SAFETY
from tropism.decide.packing.columns import TOLERANCE, Programme, Proof
from tropism.decide.packing.exact import Ints
from tropism.decide.packing.greedy import downsized, first_fit
from tropism.decide.packing.instance import UNPACKED, Floats, Instance, Layout
from tropism.decide.packing.search import search_for
from tropism.decide.packing.shortlist import shortlist

NOISE = 0.8
"""The share of a pattern's usage that chance may hide, after the first dive."""
MOST_FAILURES = 4
"""Patterns in a row that may fail before a dive ends."""
SHRINK = 0.7
"""A dive tries to finish each time that its pieces have shrunk to this share."""
ROOT_DEPTH = 16
"""The bound rests on the first programme, so its pricing may search this many times longer."""
UNSETTLED = 1e-3
"""It does so if the programme's value is above its bound by more than this share."""
SEARCH_WORK = 1_000_000
SEARCH_TURNS = 2
MILP_AFTER = 48
"""Restarts of the cover before the integer programme, which cannot pause, has its one try."""
MILP_WORK = 200_000_000
COVER_WORK = 200_000
COVER_LIMIT = 10_000_000
"""For one try within a dive; the first try from the root gets as much before any dive."""


class _Node(NamedTuple):
    """What is left to do once some bins are fixed; each of `fixed` is (type, pattern, bins)."""

    counts: Ints
    stocks: Ints
    cost: int
    fixed: tuple[tuple[int, Ints, int], ...]


class Diver:
    """Proves a bound with the programme, then shares its time between the shortlist and dives.

    A dive fixes the programme's most used patterns, solves it for the rest, and so on down. Each
    method yields the work that it has done, so that the whole can pause.
    """

    def __init__(
        self, instance: Instance, best: Layout, random: np.random.Generator, deadline: float
    ) -> None:
        self.instance, self.random = instance, random
        self.programme = Programme(instance, deadline)
        self.best, self.score, self.bound = best, instance.score(best), 0
        self.steps, self.credit = self._steps(), 0

    def run(self, best: Layout, score: int, bound: int, work: int) -> Layout | None:
        """Go on for about `work` steps, like `Search.run`. A better bound is left in `bound`."""
        if score < self.score:
            self.best, self.score = best, score
        self.bound, self.credit = max(bound, self.bound), min(self.credit, 0) + work
        while self.credit > 0 and self.bound < self.score:
            if time.perf_counter() >= self.programme.deadline:
                break
            self.credit -= next(self.steps)
        return self.best if self.score < score else None

    def _steps(self) -> Iterator[int]:
        instance, programme = self.instance, self.programme
        programme.add_layout(self.best)
        root = _Node(instance.counts, instance.stocks, 0, ())
        usage, proof = yield from self._solve_root(root, 1)
        if programme.value > (1 + UNSETTLED) * proof.least:
            # Pricing was cut short. Deeper pricing is slow, so a dive comes first.
            centre = programme.centre
            yield from self._dive(root, usage, 0.0)
            programme.centre = centre
            usage, proof = yield from self._solve_root(root, ROOT_DEPTH)
        covering, dives, lead = self._cover_all(root, proof), self._dives(root, usage), -COVER_LIMIT
        while True:
            if lead < 0 and (work := next(covering, 0)):
                lead += work
            else:
                work = next(dives)
                lead -= work
            yield work

    def _solve_root(self, root: _Node, depth: int) -> Generator[int, None, tuple[Floats, Proof]]:
        """Solve the programme for all pieces, round it to a packing, and give usage and proof."""
        for work in self.programme.solve(root.counts, root.stocks, self.score, depth):
            self._prove(self.programme.bound)
            yield work
        usage, proof = self.programme.usage, self.programme.proof
        yield from self._complete(self._fix(root, usage, np.flatnonzero(usage > 1 - 1e-6)))
        return usage, proof

    def _cover_all(self, root: _Node, proof: Proof) -> Iterator[int]:
        """Search the whole shortlist, anew at each better packing; yields 0 while it waits."""
        while True:
            score = self.score
            if (yield from self._cover(root, proof, np.inf)):
                self._prove(self.score)
            while self.score == score:
                yield 0

    def _prove(self, bound: int) -> None:
        if self.instance.exact and not self.instance.rebates.any():
            self.bound = max(self.bound, bound)

    def _cover(self, node: _Node, proof: Proof, limit: float) -> Generator[int, None, bool]:
        """Try to finish the node from its shortlist; true if it then holds no cheaper packing."""
        rest, score = replace(self.instance, counts=node.counts, stocks=node.stocks), self.score
        if score >= self.instance.penalty:
            return False
        budget = (score - 1 - node.cost) / (max(rest.costs) or 1) * (1 + SAFETY) + SAFETY
        gap = budget - proof.least + TOLERANCE
        listed, work = shortlist(rest, proof.values, proof.tops, gap)
        yield work
        if listed is None:
            return False
        state, restarts = cover.root(rest, listed, gap, budget), 0
        while limit > 0 and self.score == score:
            restarts += 1
            if restarts == MILP_AFTER and not node.fixed and integers.suits(rest, listed, score):
                chosen, proven = integers.cheapest(rest, listed, score, self.programme.deadline)
                if chosen is not None:
                    self._offer(node, rest, listed.layout(chosen))
                if proven:
                    return True
                yield MILP_WORK
            for turn in range(restarts & -restarts):
                outcome = cover.explore(listed, state, COVER_WORK, not turn)
                if outcome == cover.FOUND:
                    self._offer(node, rest, listed.layout(cover.chosen(state)))
                if outcome != cover.PAUSED:
                    return outcome == cover.EXHAUSTED
                limit -= COVER_WORK
                yield COVER_WORK
        return False

    def _dives(self, root: _Node, usage: Floats) -> Iterator[int]:
        yield from self._dive(root, usage, 0.0)
        while True:
            yield from self._dive(root, usage, NOISE)

    def _dive(self, node: _Node, usage: Floats, noise: float) -> Iterator[int]:
        programme, failures, usage = self.programme, 0, usage.copy()
        covered = node.counts.sum()
        while node.counts.any() and failures < MOST_FAILURES and (usage > 1e-6).any():
            merit = usage * (1 - noise * self.random.random(len(usage)))
            chosen = np.array([merit.argmax()])
            if not failures and (usage > 1 - 1e-6).any() and (node.fixed or not noise):
                chosen = np.flatnonzero(usage > 1 - 1e-6)
            child = self._fix(node, usage, chosen)
            if len(child.fixed) > len(node.fixed):
                yield from programme.solve(child.counts, child.stocks, self.score - child.cost)
                if child.cost + programme.bound < self.score:
                    node, usage, failures = child, programme.usage.copy(), 0
                    if 0 < node.counts.sum() < SHRINK * covered:
                        covered = node.counts.sum()
                        if (yield from self._cover(node, programme.proof, COVER_LIMIT)):
                            return
                        yield from self._complete(node)
                    continue
            failures += 1
            if len(chosen) == 1:
                usage[chosen] = 0
        yield from self._complete(node)

    def _fix(self, node: _Node, usage: Floats, chosen: Ints) -> _Node:
        """Use each chosen pattern as often as the programme does, or once, less what is surplus."""
        counts, stocks = node.counts.copy(), node.stocks.copy()
        cost, fixed = node.cost, list(node.fixed)
        for column in chosen.tolist():
            (kinds, amounts), t = self.programme.patterns[column], self.programme.types[column]
            wanted = min(max(1, int(usage[column] + 1e-6)), int(stocks[t]))
            while wanted and (held := np.minimum(amounts, counts[kinds])).any():
                bins = min(wanted, int((counts[kinds][held > 0] // held[held > 0]).min()))
                fixed.append((t, np.repeat(kinds, held), bins))
                counts[kinds] -= bins * held
                stocks[t] -= bins
                cost += bins * self.instance.costs[t]
                wanted -= bins
        return _Node(counts, stocks, cost, tuple(fixed))

    def _complete(self, node: _Node) -> Iterator[int]:
        """Pack what the node leaves by first fit and a short search, and keep it if better."""
        rest = replace(self.instance, counts=node.counts, stocks=node.stocks)
        layout = first_fit(rest)
        self._offer(node, rest, layout)
        yield 50 * len(self.instance.kinds)
        if len(layout.types):
            search = search_for(rest, layout, self.random)
            for _ in range(SEARCH_TURNS):
                found = search.run(layout, rest.score(layout), self.bound - node.cost, SEARCH_WORK)
                if found is not None and rest.score(found) < rest.score(layout):
                    layout = found
                    self._offer(node, rest, layout)
                yield SEARCH_WORK

    def _offer(self, node: _Node, rest: Instance, layout: Layout) -> None:
        waiting = int(np.count_nonzero(layout.home == UNPACKED))
        if node.cost + rest.cost(layout.types) + waiting * self.instance.penalty >= self.score:
            return
        kinds, home, types = [rest.kinds], [layout.home], [layout.types]
        opened = len(layout.types)
        for t, pattern, bins in node.fixed:
            kinds.append(np.tile(pattern, bins))
            home.append(np.repeat(np.arange(opened, opened + bins), len(pattern)))
            types.append(np.full(bins, t))
            opened += bins
        order = np.argsort(np.concatenate(kinds), kind="stable")
        whole = Layout(np.concatenate(home)[order], np.concatenate(types))
        self.best = downsized(self.instance, whole)
        self.score = self.instance.score(self.best)
