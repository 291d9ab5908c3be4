"""A problem in integers, with equal items merged into kinds, and packings of it."""

import gc
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tropism.core.errors import InputError
from tropism.decide.packing.exact import Ints, as_integers, fraction, plain_number
from tropism.decide.packing.lengths import shown
from tropism.decide.packing.problem import Bin, Packing, Problem

Floats = NDArray[np.float64]

MAX_PIECES = 2_000_000
MAX_RESOURCES = 200
MAX_BIN_TYPES = 10_000
UNPACKED = -1


class Layout(NamedTuple):
    """The bin of each piece, or `UNPACKED`, and the type of each bin. Pieces go kind by kind."""

    home: Ints
    types: Ints

    def compacted(self) -> "Layout":
        """Without its empty bins; every piece must have a bin."""
        held = np.bincount(self.home, minlength=len(self.types)) > 0
        return self if held.all() else Layout((held.cumsum() - 1)[self.home], self.types[held])


@dataclass(frozen=True)
class Instance:
    """Kinds of item from the heaviest down, and bin types. An unlimited stock is `MAX_PIECES`."""

    sizes: Ints  # (kinds, resources)
    counts: Ints
    capacities: Ints  # (types, resources)
    stocks: Ints
    costs: tuple[int, ...]  # with no common factor
    scarcity: Floats  # by resource: the weight of one unit
    exact: bool
    rebates: Floats  # by resource: `Problem.rebates` as a share of all sizes

    @cached_property
    def kinds(self) -> Ints:
        """The kind of each piece."""
        return np.repeat(np.arange(len(self.counts)), self.counts)

    @cached_property
    def prices(self) -> Floats:
        """The costs as shares of the highest."""
        highest = max(self.costs) or 1
        return np.array([cost / highest for cost in self.costs])

    @cached_property
    def penalty(self) -> int:
        """What an unpacked piece counts for: more than any packing costs."""
        return (max(self.costs) or 1) * (min(len(self.kinds), int(self.stocks.sum())) + 1)

    def used(self, types: Ints) -> Ints:
        """How many bins there are of each type."""
        return np.bincount(types, minlength=len(self.costs))

    def cost(self, types: Ints) -> int:
        """The cost of bins of these types."""
        return sum(map(int.__mul__, self.costs, self.used(types).tolist()))

    def score(self, layout: Layout) -> int:
        """What the solver minimises: unpacked pieces first, then cost."""
        return self.cost(layout.types) + self.penalty * int(np.count_nonzero(layout.home < 0))

    def loads(self, layout: Layout) -> Ints:
        """What each bin holds, (bins, resources)."""
        loads = np.zeros((self.sizes.shape[1], len(layout.types) + 1), np.int64)
        for load, sizes in zip(loads, self.sizes.T, strict=True):
            np.add.at(load, layout.home, sizes[self.kinds])
        return loads.T[:-1]


class Translation:
    """Checks a problem and makes its `instance`; turns a layout back into the user's terms."""

    def __init__(self, problem: Problem) -> None:
        capacities, costs, stocks = _bin_types(problem)
        sizes, counts = checked_items(problem, len(capacities[0]))
        self.unit = Fraction(
            math.gcd(*(cost.numerator for cost in costs)) or 1,
            math.lcm(*(cost.denominator for cost in costs)),
        )
        wanted = np.flatnonzero(counts)
        self.instance: Instance | None = None
        if not len(wanted):
            return
        counts = counts[wanted]
        columns, rooms, exact = zip(
            *map(as_integers, sizes[wanted].T, map(list, zip(*capacities, strict=True))),
            strict=True,
        )
        whole, room = np.column_stack(columns), np.column_stack(rooms)
        if not (fitting := fits_any(whole, room)).all():
            item = int(wanted[fitting.argmin()])
            size = ", ".join(str(shown(each, problem.unit)) for each in problem.sizes_of(item))
            raise InputError(
                f'"{problem.item_name(item)}" fits no bin: its size is '
                f"{size}; offer a larger bin, or leave it out"
            )
        rebates = np.array(problem.rebates or [0] * len(exact), np.float64)
        if rebates.any():
            rebates /= counts @ sizes[wanted].astype(np.float64) + 1e-300
        largest = np.maximum(room.max(axis=0), 1)
        demand = counts.astype(np.float64) @ whole / largest + 1e-9
        # The uneven factors keep different items from tying, so that equal ones end up adjacent.
        scarcity = demand / demand.sum() / largest * (1 + 1e-6 * np.sin(np.arange(len(demand))))
        order = np.argsort(-(whole @ scarcity), kind="stable")
        whole, counts = whole[order], counts[order]
        firsts = np.flatnonzero(np.append(True, (whole[1:] != whole[:-1]).any(axis=1)))
        self.items = np.repeat(wanted[order], counts)
        self.instance = Instance(
            whole[firsts],
            np.add.reduceat(counts, firsts),
            room,
            np.array(stocks, np.int64),
            tuple(int(cost / self.unit) for cost in costs),
            scarcity,
            all(exact),
            rebates,
        )

    def packing(self, layout: Layout, bound: int) -> Packing:
        """The layout, once verified, with a lower bound on its score."""
        assert self.instance is not None
        verify(self.instance, layout)
        order = np.argsort((layout.home + 1) << 32 | self.items)
        items = self.items[order].tolist()
        ends = np.bincount(layout.home + 1, minlength=1).cumsum().tolist()
        contents = map(items.__getitem__, map(slice, ends, ends[1:]))
        cost = self.instance.cost(layout.types)
        with _no_collection():
            bins = list(map(Bin, layout.types.tolist(), contents))
        return Packing(
            bins,
            plain_number(cost * self.unit),
            plain_number((min(bound, cost) if ends[0] else bound) * self.unit),
            bound == cost and not ends[0],
            items[: ends[0]],
        )


@contextmanager
def _no_collection() -> Iterator[None]:
    """The garbage collector would scan a long list of bins many times while it grows."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


def verify(instance: Instance, layout: Layout) -> None:
    """Raise unless each piece has one place, no bin is empty or overfull, and stocks are kept."""
    held = np.bincount(layout.home + 1, minlength=len(layout.types) + 1)[1:]
    if not (
        len(layout.home) == len(instance.kinds)
        and len(held) == len(layout.types)
        and held.all()
        and (instance.used(layout.types) <= instance.stocks).all()
        and (instance.loads(layout) <= instance.capacities[layout.types]).all()
    ):
        raise AssertionError("a packing failed its check; this is a fault in tropism")


def fits_any(sizes: Ints, capacities: Ints) -> NDArray[np.bool_]:
    """Which of the items fit at least one of the capacities."""
    fitting = np.zeros(len(sizes), np.bool_)
    for capacity in capacities[np.argsort(-capacities[:, 0])]:
        fitting |= (sizes <= capacity).all(axis=1)
        if fitting.all():
            break
    return fitting


def _bin_types(problem: Problem) -> tuple[list[list[Fraction]], list[Fraction], list[int]]:
    if not 0 < len(problem.bins) <= MAX_BIN_TYPES:
        raise InputError(f"expected from 1 bin type to the limit of {MAX_BIN_TYPES:,}")
    capacities, costs, stocks = [], [], []
    for index, each in enumerate(problem.bins):
        name = f'bin "{problem.type_name(index)}"'
        given: Any = each.capacity if np.ndim(each.capacity) else [each.capacity]  # type: ignore[arg-type]
        capacities.append([fraction(value, f"the capacity of {name}") for value in given])
        costs.append(fraction(each.cost, f"the cost of {name}"))
        stock = fraction(MAX_PIECES if each.count is None else each.count, f"the count of {name}")
        if stock.denominator != 1:
            raise InputError(f"the count of {name} is {each.count}; expected a whole number")
        stocks.append(min(int(stock), MAX_PIECES))
        if len(given) != len(capacities[0]):
            raise InputError(f"{name} has {len(given)} resources, the first {len(capacities[0])}")
    if not 0 < len(capacities[0]) <= MAX_RESOURCES:
        raise InputError(f"expected from 1 resource to the limit of {MAX_RESOURCES}")
    return capacities, costs, stocks


def checked_items(problem: Problem, resources: int) -> tuple[NDArray[Any], Ints]:
    """The sizes, with shape (items, resources), and the counts."""
    try:
        sizes = np.asarray(problem.sizes)
        if sizes.dtype.kind == "f" and sizes.size and sizes.max() >= 2**53:
            sizes = np.asarray(problem.sizes, dtype=object)  # keeps the digits of large integers
        counts = np.asarray(
            np.ones(len(sizes)) if problem.counts is None else problem.counts, float
        )
    except (ValueError, TypeError):
        raise InputError("expected sizes and counts as lists of numbers, one row an item") from None
    if not len(sizes) or sizes.ndim == 1:
        sizes = sizes.reshape(len(sizes), 1 if len(sizes) else resources)
    if sizes.shape[1:] != (resources,):
        raise InputError(f"the items have {sizes[0].size} resources and the bins {resources}")
    if counts.shape != (len(sizes),):
        raise InputError(f"there are {len(sizes)} sizes and {counts.size} counts")
    if sizes.dtype.kind in "iuf":
        doubtful = np.flatnonzero(~(np.isfinite(sizes) & (sizes >= 0)).all(axis=1))
    else:
        doubtful = np.arange(len(sizes))
    checked = set()
    for item, row in zip(doubtful.tolist(), sizes[doubtful].tolist(), strict=True):
        for value in row:
            if value not in checked:
                fraction(value, f'the size of "{problem.item_name(item)}"')
                checked.add(value)
    for item in np.flatnonzero((counts < 0) | (counts != counts.round())).tolist():
        raise InputError(
            f'the count of "{problem.item_name(item)}" is {counts[item]:g}; '
            "expected a whole number, 0 or more"
        )
    if counts.sum() > MAX_PIECES:
        raise InputError(f"{counts.sum():,.0f} pieces are more than the limit of {MAX_PIECES:,}")
    return sizes, counts.astype(np.int64)
