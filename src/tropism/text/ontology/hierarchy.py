"""Ancestors by reachability, and Resnik's and Lin's similarity, on concepts' positions."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tropism.core.compiled import kernel
from tropism.core.errors import InputError

MAX_ANCESTOR_LINKS = 200_000_000
"""Summed over all concepts. MeSH has 0.3 million."""


class Lists(NamedTuple):
    """Lists of positions, end to end: list `i` is `items[starts[i]:starts[i + 1]]`."""

    starts: NDArray[np.int64]
    items: NDArray[np.int32]

    def at(self, index: int) -> NDArray[np.int32]:
        """One of the lists."""
        return self.items[self.starts[index] : self.starts[index + 1]]


def pack(lists: Sequence[Sequence[int]]) -> Lists:
    """Python's lists as `Lists`."""
    starts = np.cumsum([0, *map(len, lists)], dtype=np.int64)
    return Lists(starts, np.fromiter(chain.from_iterable(lists), np.int32, starts[-1]))


class Hierarchy(NamedTuple):
    """Each concept's ancestors, itself first, and its information content."""

    ancestors: Lists
    content: NDArray[np.float64]


def build_hierarchy(parents: Lists) -> Hierarchy:
    """The closure of the parent links, with the intrinsic content of Seco et al. (2004)."""
    size = len(parents.starts) - 1
    starts, queue = np.zeros(size + 1, np.int64), np.empty(size, np.int32)
    items = np.empty(0, np.int32)
    for _ in ("count", "fill"):
        seen = np.full(size, -1, np.int32)
        if not _reach(parents, Lists(starts, items), queue, seen, MAX_ANCESTOR_LINKS):
            raise InputError(
                f"the hierarchy has more than the limit of {MAX_ANCESTOR_LINKS:,} ancestor links"
            )
        if not len(items):
            items = np.empty(starts[-1], np.int32)
    under = np.bincount(items, minlength=size)
    content = np.maximum(1 - np.log(under) / np.log(max(size, 2)), 0) * (under < size)
    return Hierarchy(Lists(starts, items), content)


@kernel
def _reach(
    parents: Lists, reached: Lists, queue: NDArray[np.int32], seen: NDArray[np.int32], limit: int
) -> bool:
    """Set `reached.starts`, and its items if there is room. False once past `limit`."""
    for concept in range(len(seen)):
        queue[0], seen[concept], done, found = concept, concept, 0, 1
        while done < found:
            for at in range(parents.starts[queue[done]], parents.starts[queue[done] + 1]):
                parent = parents.items[at]
                if seen[parent] != concept:
                    queue[found], seen[parent] = parent, concept
                    found += 1
            done += 1
        start = reached.starts[concept]
        reached.starts[concept + 1] = start + found
        if start + found > limit:
            return False
        if len(reached.items):
            for at in range(found):
                reached.items[start + at] = queue[at]
    return True


@kernel
def similarities(
    hierarchy: Hierarchy, rows: NDArray[np.int32], columns: NDArray[np.int32], lin: bool
) -> NDArray[np.float64]:
    """Lin's or else Resnik's measure for every row and column.

    The columns are filed under their ancestors, so a pair costs one step for each ancestor that
    it shares, and no order of content is needed.
    """
    (starts, ancestors), content = hierarchy
    ends = np.zeros(len(content), np.int64)
    sizes = np.zeros(len(content), np.int64)
    for concept in columns:
        for at in range(starts[concept], starts[concept + 1]):
            sizes[ancestors[at]] += 1
    filed = 0
    for concept in columns:
        for at in range(starts[concept], starts[concept + 1]):
            if ends[ancestors[at]] == 0:
                filed += sizes[ancestors[at]]
                ends[ancestors[at]] = filed
    under = np.zeros(filed, np.uint32)
    own = np.zeros(len(columns), np.float64)
    for column in range(len(columns)):
        own[column] = content[columns[column]]
        for at in range(starts[columns[column]], starts[columns[column] + 1]):
            ends[ancestors[at]] -= 1  # each end walks back to its list's start
            under[ends[ancestors[at]]] = column
    matrix = np.zeros((len(rows), len(columns)), np.float64)
    for row in range(len(rows)):
        concept, line = rows[row], matrix[row]
        for at in range(starts[concept], starts[concept + 1]):
            shared, first = content[ancestors[at]], ends[ancestors[at]]
            if shared > 0:
                for place in range(np.uint64(first), np.uint64(first + sizes[ancestors[at]])):
                    line[under[place]] = max(line[under[place]], shared)
        if lin:
            mine = content[concept]
            for column in range(len(columns)):
                ratio = 2 * line[column] / (mine + own[column]) if mine * own[column] > 0 else 0.0
                line[column] = 1.0 if columns[column] == concept else ratio
    return matrix
