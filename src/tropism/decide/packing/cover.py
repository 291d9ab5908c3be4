"""An exhaustive search for shortlisted patterns that hold every piece exactly once.

Each step takes the kind with fewest patterns left for the dead ends that it has caused
(Boussemart et al., 2004), and either uses its best pattern once more or bans it.
"""

from typing import NamedTuple

import numpy as np

from tropism.core.compiled import kernel
from tropism.decide.packing.exact import Ints
from tropism.decide.packing.instance import Floats, Instance
from tropism.decide.packing.shortlist import Shortlist

PAUSED, FOUND, EXHAUSTED = range(3)
DEPTH, TRAIL = range(2)
"""Places in `Cover.tally`."""


class Cover(NamedTuple):
    """The path from the root, so that a search can pause."""

    holder_starts: Ints  # kind k is in the patterns `holders` from holder_starts[k] on
    holders: Ints
    holder_amounts: Ints
    left: Ints  # by kind
    options: Ints
    dead_ends: Floats
    stocks: Ints  # by type
    prices: Floats
    banned: Ints  # by pattern
    trail: Ints  # the banned patterns, in order
    path: Ints  # by depth
    marks: Ints
    gaps: Floats
    budgets: Floats
    tally: Ints


def root(instance: Instance, listed: Shortlist, gap: float, budget: float) -> Cover:
    """The start of a search for bins that lose `gap` and cost `budget` at most."""
    kinds, patterns, depths = len(instance.counts), len(listed.types), len(instance.kinds) + 1
    order = np.argsort(listed.kinds, kind="stable")
    options = np.bincount(listed.kinds, minlength=kinds)
    return Cover(
        np.append(0, options.cumsum()),
        np.repeat(np.arange(patterns), np.diff(listed.starts))[order],
        listed.amounts[order],
        instance.counts.copy(),
        options,
        np.ones(kinds),
        instance.stocks.copy(),
        instance.prices,
        np.zeros(patterns, np.int64),
        np.zeros(patterns, np.int64),
        np.zeros(depths, np.int64),
        np.zeros(depths, np.int64),
        np.full(depths, gap),
        np.full(depths, budget),
        np.zeros(2, np.int64),
    )


def chosen(cover: Cover) -> Ints:
    """The pattern of each bin, once a search has `FOUND` a packing."""
    return cover.path[: cover.tally[DEPTH]]


@kernel
def explore(listed: Shortlist, cover: Cover, work: int, restart: bool) -> int:
    """Search for about `work` steps. A restart keeps what dead ends have taught."""
    left, options, banned, tally = cover.left, cover.options, cover.banned, cover.tally
    while restart and tally[DEPTH]:
        _retreat(listed, cover)
    while work > 0:
        branch, least = -1, np.inf
        for kind in range(len(left)):
            if left[kind] and options[kind] < least * cover.dead_ends[kind]:
                branch, least = kind, options[kind] / cover.dead_ends[kind]
        work -= 2 * len(left) + 20
        if branch < 0:
            return FOUND
        if options[branch]:
            at = cover.holder_starts[branch]
            while banned[cover.holders[at]]:
                at += 1
            pattern, depth = cover.holders[at], tally[DEPTH]
            t = listed.types[pattern]
            if cover.stocks[t] and cover.prices[t] <= cover.budgets[depth]:
                work -= _use(listed, cover, pattern)
                continue
        else:
            cover.dead_ends[branch] += 1
            if not tally[DEPTH]:
                return EXHAUSTED
            pattern = _retreat(listed, cover)
        _ban(listed, cover, pattern)
    return PAUSED


@kernel(inline="always")
def _ban(listed: Shortlist, cover: Cover, pattern: int) -> None:
    cover.banned[pattern], cover.trail[cover.tally[TRAIL]] = 1, pattern
    cover.tally[TRAIL] += 1
    for at in range(listed.starts[pattern], listed.starts[pattern + 1]):
        cover.options[listed.kinds[at]] -= 1


@kernel
def _use(listed: Shortlist, cover: Cover, pattern: int) -> int:
    """Fill one bin, and ban the patterns that no longer can be. Returns the steps taken."""
    tally, banned, depth, t = cover.tally, cover.banned, cover.tally[DEPTH], listed.types[pattern]
    cover.path[depth], cover.marks[depth] = pattern, tally[TRAIL]
    cover.gaps[depth + 1] = cover.gaps[depth] - listed.losses[pattern]
    cover.budgets[depth + 1] = cover.budgets[depth] - cover.prices[t]
    cover.stocks[t] -= 1
    tally[DEPTH] += 1
    steps = 100
    for at in range(listed.starts[pattern], listed.starts[pattern + 1]):
        kind = listed.kinds[at]
        cover.left[kind] -= listed.amounts[at]
        for held in range(cover.holder_starts[kind], cover.holder_starts[kind + 1]):
            steps += 1
            if not banned[cover.holders[held]] and cover.holder_amounts[held] > cover.left[kind]:
                _ban(listed, cover, cover.holders[held])
    if listed.losses[pattern] > 0:
        other = len(banned) - 1
        while other >= 0 and listed.losses[other] > cover.gaps[depth + 1]:
            steps += 1
            if not banned[other]:
                _ban(listed, cover, other)
            other -= 1
    return int(steps + 15 * (tally[TRAIL] - cover.marks[depth]))


@kernel
def _retreat(listed: Shortlist, cover: Cover) -> int:
    """Undo the last bin, and return its pattern."""
    tally = cover.tally
    tally[DEPTH] -= 1
    pattern = cover.path[tally[DEPTH]]
    cover.stocks[listed.types[pattern]] += 1
    for at in range(listed.starts[pattern], listed.starts[pattern + 1]):
        cover.left[listed.kinds[at]] += listed.amounts[at]
    while tally[TRAIL] > cover.marks[tally[DEPTH]]:
        tally[TRAIL] -= 1
        other = cover.trail[tally[TRAIL]]
        cover.banned[other] = 0
        for at in range(listed.starts[other], listed.starts[other + 1]):
            cover.options[listed.kinds[at]] += 1
    return int(pattern)
