"""What users give and get: items, bin types and packings."""

import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from tropism.decide.packing.exact import fraction

Number = int | float | Decimal | Fraction


@dataclass(frozen=True)
class BinType:
    """A kind of bin.

    Parameters
    ----------
    capacity
        A number, or one for each resource.
    cost
        The cost of one bin.
    count
        How many there are, or None for no limit.
    name
        What to call it in lists and errors.
    material
        Only items of this material go in. With None it serves every material.
    """

    capacity: Number | Sequence[Number]
    cost: Number = 1
    count: int | None = None
    name: str | None = None
    material: str | None = None


@dataclass(frozen=True)
class Columns:
    """Roles for the columns of the tables of items and bins, where their headers do not tell.

    Parameters
    ----------
    resources
        The columns of sizes. All other columns of figures among the items are then left out.
    count
        The column of counts, or two if the tables call it differently.
    cost
        The bins' column of costs.
    material
        The columns that together say the material.
    ignore
        Columns to leave out.
    """

    resources: Sequence[str] = ()
    count: Sequence[str] = ()
    cost: str | None = None
    material: Sequence[str] = ()
    ignore: Sequence[str] = ()

    def __post_init__(self) -> None:
        for role in ("resources", "count", "material", "ignore"):
            if isinstance(named := getattr(self, role), str):
                object.__setattr__(self, role, (named,))

    def named(self) -> list[str]:
        """Every column that is given a role."""
        cost = [self.cost] if self.cost else []
        return [*self.resources, *self.count, *cost, *self.material, *self.ignore]


def material_key(material: object) -> str:
    """What is left of a material without its letter case, Unicode form, spaces and full stop."""
    folded = unicodedata.normalize("NFKC", "" if material is None else str(material)).casefold()
    return "".join(folded.split()).replace("×", "x").removesuffix(".")


@dataclass(frozen=True)
class Problem:
    """Items, and the bins on offer.

    Parameters
    ----------
    sizes
        The items, with shape (items,) or (items, resources).
    bins
        The bin types.
    counts
        How many there are of each item; one unless given.
    names, resources
        What to call the items and the resources.
    rebates
        For each resource, what a file's sizes below 0 add up to. They are 0 in `sizes`, which is
        safe for a packing; the lower bound allows for them.
    materials
        Each item's material. Items of different materials never share a bin.
    kerf
        The length that the saw takes between two pieces.
    trim
        The length taken off each end of a bar, with its cut.
    min_offcut
        What is left of a bar is kept if it is at least this long. Of the cheapest packings, one
        with least scrap is then sought, and of those one with fewest offcuts.
    unit
        The unit of lengths, if known. With "in", lists show fractions of an inch.
    roles
        For the tables of "items" and "bins" that were read, the role that each column took.
    """

    sizes: Any
    bins: Sequence[BinType]
    counts: Any = None
    names: Sequence[str] | None = None
    resources: Sequence[str] | None = None
    rebates: Sequence[Number] | None = None
    materials: Sequence[str] | None = None
    kerf: Number = 0
    trim: Number = 0
    min_offcut: Number | None = None
    unit: str | None = None
    roles: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    @property
    def sawn(self) -> bool:
        """Whether there is a kerf, a trim or a least length of offcuts."""
        return bool(self.kerf or self.trim or self.min_offcut is not None)

    def saw(self) -> tuple[Fraction, Fraction, Fraction]:
        """The exact kerf, trim and least length of an offcut."""
        shortest = fraction(self.min_offcut or 0, "min_offcut")
        return fraction(self.kerf, "kerf"), fraction(self.trim, "trim"), shortest

    def sizes_of(self, item: int) -> list[Fraction]:
        """An item's exact size in each resource."""
        return [fraction(size, "a size") for size in np.ravel(self.sizes[item])]

    def capacities_of(self, bin_type: int) -> list[Fraction]:
        """A bin type's exact capacity in each resource."""
        given: Any = self.bins[bin_type].capacity
        return [fraction(room, "a capacity") for room in np.ravel(given)]

    def cost_of(self, bin_type: int) -> Fraction:
        """A bin type's exact cost."""
        return fraction(self.bins[bin_type].cost, "a cost")

    def material_of(self, pattern: "Pattern") -> str | None:
        """The material of the items in a pattern, if they have one."""
        return None if self.materials is None else str(self.materials[pattern.items[0]])

    def room_left(self, pattern: "Pattern") -> list[Fraction]:
        """What is left of a bin in each resource, after its items, its kerfs and its trim."""
        kerf, trim, _ = self.saw()
        left = [room - 2 * trim for room in self.capacities_of(pattern.type)]
        for item, n in Counter(pattern.items).items():
            left = [a - n * (b + kerf) for a, b in zip(left, self.sizes_of(item), strict=True)]
        return [max(room, Fraction()) for room in left]  # the last cut may run off the end

    def keeps(self, left: Fraction) -> bool:
        """Whether what is left of a bar is an offcut worth keeping."""
        return self.min_offcut is not None and left > 0 and left >= self.saw()[2]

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


class Offcut(NamedTuple):
    """So many `pieces` of one `length` worth keeping, left from bars of one type and material."""

    length: float
    pieces: int
    type: int
    material: str | None


@dataclass(frozen=True)
class Packing:
    """Items in bins, and how far from the best that can be.

    Attributes
    ----------
    bins
        The bins in use. None is empty.
    cost, lower_bound
        Their cost, and one that no packing of all items is below.
    optimal
        Whether the two are equal.
    unpacked
        The items for which the stock had no room.
    scrap
        With a kerf, trim or offcuts: the length of the bars that is neither a piece nor kept.
    offcuts
        The lengths left over that are worth keeping.
    least_scrap
        Whether it is proven that no packing of this cost has less scrap.
    """

    bins: list[Bin]
    cost: float
    lower_bound: float
    optimal: bool
    unpacked: list[int]
    scrap: float | None = None
    offcuts: list[Offcut] = field(default_factory=list)
    least_scrap: bool = False

    def summary(self) -> dict[str, str | bool]:
        """The headline figures, with all their digits."""
        figures: dict[str, str | bool] = {
            "Bins": f"{len(self.bins):,}",
            "Cost": f"{self.cost:,}",
            "Lower bound": f"{self.lower_bound:,}",
            "Proven best": self.optimal,
        }
        if not self.optimal and not self.unpacked and self.lower_bound:
            figures["Above the best by at most"] = f"{self.cost / self.lower_bound - 1:.2%}"
        if self.scrap is not None:
            figures["Scrap"] = f"{self.scrap:,.10g}" + " (proven least)" * self.least_scrap
        if self.offcuts:
            figures["Offcuts to keep"] = f"{sum(each.pieces for each in self.offcuts):,}"
        return figures | {"Unpacked": f"{len(self.unpacked):,}"}

    def patterns(self) -> list[Pattern]:
        """Equal bins together, the most frequent first."""
        alike = Counter((each.type, tuple(each.items)) for each in self.bins)
        return [Pattern(count, *key) for key, count in alike.most_common()]
