"""What users give and get: items, bin types and packings."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

Number = int | float | Decimal


@dataclass(frozen=True)
class BinType:
    """A kind of bin: its capacity in each resource, its cost, and its stock (None: no limit)."""

    capacity: Number | Sequence[Number]
    cost: Number = 1
    count: int | None = None
    name: str | None = None


@dataclass(frozen=True)
class Problem:
    """Items of `sizes`, (items,) or (items, resources), and the bins on offer.

    `rebates` is, for each resource, what a file's sizes below 0 add up to. They are 0 in `sizes`,
    which is safe for a packing; the lower bound allows for them.
    """

    sizes: Any
    bins: Sequence[BinType]
    counts: Any = None
    names: Sequence[str] | None = None
    resources: Sequence[str] | None = None
    rebates: Sequence[Number] | None = None

    def item_name(self, item: int) -> str:
        """The item's own name, or else its number."""
        return (self.names[item] if self.names else "") or f"item {item}"

    def type_name(self, index: int) -> str:
        """The bin type's own name, or else its number."""
        return self.bins[index].name or f"type {index}"

    def resource_names(self) -> list[str]:
        """The resources' own names, or else their numbers."""
        count = np.size(np.asarray(self.bins[0].capacity))
        numbered = ["size"] if count == 1 else [f"resource {r}" for r in range(count)]
        return list(self.resources or numbered)


@dataclass(slots=True)  # not frozen, which would treble the time to make a million
class Bin:
    """One bin in use. An item with a count appears once for each piece."""

    type: int
    items: list[int]


class Pattern(NamedTuple):
    """Bins of one type with the same items."""

    bins: int
    type: int
    items: tuple[int, ...]


@dataclass(frozen=True)
class Packing:
    """No packing of all items costs less than `lower_bound`; `optimal` says that this one meets it.

    `unpacked` holds the items for which the stock had no room.
    """

    bins: list[Bin]
    cost: float
    lower_bound: float
    optimal: bool
    unpacked: list[int]

    def summary(self) -> dict[str, str | bool]:
        """The headline figures, with all their digits."""
        return {
            "Bins": f"{len(self.bins):,}",
            "Cost": f"{self.cost:,}",
            "Lower bound": f"{self.lower_bound:,}",
            "Proven best": self.optimal,
            "Unpacked": f"{len(self.unpacked):,}",
        }

    def patterns(self) -> list[Pattern]:
        """Equal bins together, the most frequent first."""
        alike = Counter((each.type, tuple(each.items)) for each in self.bins)
        return [Pattern(count, *key) for key, count in alike.most_common()]
