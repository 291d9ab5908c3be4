"""Packings from the linear programme: fix its most used patterns, and search for the rest."""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tropism.decide.packing.columns import Programme, Q
from tropism.decide.packing.exact import Ints
from tropism.decide.packing.greedy import downsized, first_fit
from tropism.decide.packing.instance import UNPACKED, Floats, Instance, Layout
from tropism.decide.packing.search import Search

SEARCH_WORK = 1_000_000


class _Node(NamedTuple):
    """What is left to do once some bins are fixed; each of `fixed` is (type, pattern, bins)."""

    counts: Ints
    stocks: Ints
    cost: int
    fixed: tuple[tuple[int, Ints, int], ...]


class Diver:
    """Proves a bound with the programme, then dives again and again, with some chance."""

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
        for work in programme.solve(root.counts, root.stocks, self.score):
            if instance.exact and not instance.rebates.any():
                self.bound = max(self.bound, programme.bound)
            yield work
        usage, noise = programme.usage, 0.0
        yield from self._complete(self._fix(root, usage, np.flatnonzero(usage > 1 - 1e-6)))
        while True:
            yield from self._dive(root, usage, noise)
            noise = 0.5

    def _dive(self, node: _Node, usage: Floats, noise: float) -> Iterator[int]:
        programme, failures = self.programme, 0
        usage = usage.copy()
        while node.counts.any() and failures < Q[3] and (usage > 1e-6).any():
            merit = usage * (1 - noise * self.random.random(len(usage)))
            chosen = np.array([merit.argmax()])
            if not failures and (usage > 1 - 1e-6).any() and (node.fixed or not noise):
                chosen = np.flatnonzero(usage > 1 - 1e-6)
            child = self._fix(node, usage, chosen)
            if len(child.fixed) > len(node.fixed):
                yield from programme.solve(child.counts, child.stocks, self.score - child.cost)
                if child.cost + programme.bound < self.score:
                    node, usage, failures = child, programme.usage.copy(), 0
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
        """Pack what the node leaves by first fit and a short search, and keep it if it is better."""
        rest = replace(self.instance, counts=node.counts, stocks=node.stocks)
        layout = first_fit(rest)
        self._offer(node, rest, layout)
        yield 50 * len(self.instance.kinds)
        if len(layout.types):
            search = Search(rest, self.random)
            for _ in range(Q[2]):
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
