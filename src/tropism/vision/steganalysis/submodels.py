"""The rich models as data: residual filters, the groups of each submodel, and their symmetries.

After Fridrich and Kodovský (2012) and Goljan, Fridrich and Cogranne (2014). A *group*, such as
`N+E`, is the pixelwise minimum of its members' residuals, or their maximum.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

COMPASS = {
    "E": (0, 1),
    "NE": (-1, 1),
    "N": (-1, 0),
    "NW": (-1, -1),
    "W": (0, -1),
    "SW": (1, -1),
    "S": (1, 0),
    "SE": (1, 1),
}
"""Steps in rows and columns, anticlockwise."""

MOST_MEMBERS = 5

_AXES = {"h": "E", "v": "N", "d": "NW", "m": "NE"}
_QUARTER_TURN = {
    **{name: list(COMPASS)[(place + 2) % 8] for place, name in enumerate(COMPASS)},
    "h": "v",
    "v": "h",
    "d": "m",
    "m": "d",
    "K": "K",
}

Group = tuple[tuple[str, ...], int]
"""Members, and +1 for their minimum or -1 for their negated maximum."""


class Submodel(NamedTuple):
    """A list of groups, separated by spaces. Turning a directional one gives another list."""

    name: str
    groups: str
    directional: bool = False

    @property
    def spam(self) -> bool:
        return self.name.startswith("spam")

    def listed(self, turned: bool) -> list[Group]:
        """Its groups, as written or after a quarter turn."""
        return [
            (tuple(sorted(_QUARTER_TURN[m] if turned else m for m in group.split("+"))), sign)
            for group in self.groups.split()
            for sign in ((1,) if self.spam else (1, -1))
        ]


@dataclass(frozen=True, eq=False)
class ResidualClass:
    """Filters of one shape, the divisor of their residuals, and the submodels built on them."""

    name: str
    filters: dict[str, NDArray[np.int16]]
    divisor: int
    submodels: tuple[Submodel, ...]

    @property
    def margin(self) -> int:
        return len(next(iter(self.filters.values()))) // 2

    @cached_property
    def groups(self) -> list[Group]:
        """Every distinct group, so that each is counted once."""
        lists = (each.listed(turned) for each in self.submodels for turned in (False, True))
        return sorted({group for groups in lists for group in groups})

    @cached_property
    def members(self) -> NDArray[np.int64]:
        """For each group, its filters' numbers, repeated to `MOST_MEMBERS`, and then its sign."""
        order = list(self.filters)
        return np.array(
            [
                [*np.resize([order.index(name) for name in names], MOST_MEMBERS), sign]
                for names, sign in self.groups
            ]
        )

    @cached_property
    def shares(self) -> NDArray[np.float64]:
        """(submodel, turned, group): the weights that average the tables of each list."""
        shares = np.zeros((len(self.submodels), 2, len(self.groups)))
        for (row, submodel), turned in product(enumerate(self.submodels), (0, 1)):
            for group in submodel.listed(bool(turned)):
                shares[row, turned, self.groups.index(group)] += 1 / len(submodel.groups.split())
        return shares


def _line(direction: str, weights: dict[int, int], margin: int) -> NDArray[np.int16]:
    """A filter with `weights[k]` at k steps from its centre."""
    taps = np.zeros((2 * margin + 1,) * 2, np.int16)
    down, right = COMPASS[direction]
    for steps, weight in weights.items():
        taps[margin + steps * down, margin + steps * right] = weight
    return taps


def _square(*upper_rows: list[int]) -> dict[str, NDArray[np.int16]]:
    """A symmetric filter K, given down to its middle row, and its four halves."""
    whole = np.array([*upper_rows, *upper_rows[-2::-1]], np.int16)
    north = whole.copy()
    north[len(upper_rows) :] = 0
    return {"K": whole} | {side: np.rot90(north, turns) for turns, side in enumerate("NWSE")}


_CORNERS = Submodel("minmax24", "N+E N+W S+E S+W")
_CROSS = Submodel("minmax41", "N+E+S+W")
_ODD_ORDER = (
    Submodel("spam14", "E", directional=True),
    Submodel("minmax22", "E+W", directional=True),
    _CORNERS,
    _CROSS,
    Submodel("minmax34", "W+N+E W+S+E", directional=True),
    Submodel("minmax34", "N+NE+E N+NW+W S+SE+E S+SW+W"),
    Submodel("minmax54", "NW+N+NE+E+SE NE+N+NW+W+SW NE+E+SE+S+SW NW+W+SW+S+SE"),
    Submodel("minmax48", "NW+N+NE+E NW+N+NE+W SW+S+SE+E SW+S+SE+W", directional=True),
)
_SECOND_ORDER = (
    Submodel("spam12", "h", directional=True),
    Submodel("minmax21", "h+v"),
    Submodel("minmax41", "h+v+d+m"),
    Submodel("minmax32", "h+v+d h+v+m"),
    Submodel("minmax24", "h+d h+m", directional=True),
)
_SQUARES = (
    Submodel("spam14", "N S", directional=True),
    Submodel("minmax22", "N+S", directional=True),
    _CORNERS,
    _CROSS,
    Submodel("spam11", "K"),
)

FIRST_ORDER = ResidualClass("s1", {d: _line(d, {0: -1, 1: 1}, 1) for d in COMPASS}, 1, _ODD_ORDER)
CLASSES = (
    FIRST_ORDER,
    ResidualClass(
        "s2", {a: _line(d, {-1: 1, 0: -2, 1: 1}, 1) for a, d in _AXES.items()}, 2, _SECOND_ORDER
    ),
    ResidualClass(
        "s3", {d: _line(d, {-1: 1, 0: -3, 1: 3, 2: -1}, 2) for d in COMPASS}, 3, _ODD_ORDER
    ),
    ResidualClass("s3x3", _square([-1, 2, -1], [2, -4, 2]), 4, _SQUARES),
    ResidualClass(
        "s5x5", _square([-1, 2, -2, 2, -1], [2, -6, 8, -6, 2], [-2, 8, -12, 8, -2]), 12, _SQUARES
    ),
)

# The reference programs scale these to 2, as they do every directional colour table.
_DOUBLED = frozenset({"s1_minmax24", "s1_minmax34", "s1_minmax54", "s3_minmax24"})

Named = Iterator[tuple[str, NDArray[np.float64]]]


@cache
def _orbits(limit: int, length: int, spam: bool) -> NDArray[np.intp]:
    """The orbit of each tuple of values from -limit to limit, numbered by its least tuple."""
    tuples = np.arange((2 * limit + 1) ** length)
    backwards = tuples.reshape((2 * limit + 1,) * length).T.ravel()
    least = np.minimum(tuples, backwards)
    if spam:
        least = np.minimum(least, least[::-1])
        least[len(least) // 2] = -1  # the tuple of zeros leads
    return np.unique(least, return_inverse=True)[1]


def _folded(table: NDArray[np.float64], limit: int, length: int, spam: bool) -> NDArray[np.float64]:
    return np.asarray(np.bincount(_orbits(limit, length, spam), table), np.float64)


def _stem(prefix: str, submodel: Submodel) -> str:
    """The two `spam11` share a name, under which their values follow each other."""
    return f"{'s35' if submodel.name == 'spam11' else prefix}_{submodel.name}"


def spatial_submodels(
    family: ResidualClass, prefix: str, tables: NDArray[np.float64], limit: int
) -> Named:
    """Named values from `tables[direction, group]`: runs of four along rows, then down columns."""
    along, down = family.shares[None] @ tables[:, None]
    for row, submodel in enumerate(family.submodels):
        stem = _stem(prefix, submodel)
        first = _folded(along[row, 0] + down[row, 1], limit, 4, submodel.spam)
        if not submodel.directional:
            yield stem, first
            continue
        second = _folded(along[row, 1] + down[row, 0], limit, 4, submodel.spam)
        yield stem + ("hv" if submodel.spam else "h"), first
        yield stem + ("hv" if submodel.spam else "v"), second


def colour_submodels(family: ResidualClass, tables: NDArray[np.float64], limit: int) -> Named:
    """Named values from `tables[group]`: the triples of red, green and blue."""
    pooled = family.shares.mean(axis=1) @ tables
    for submodel, table in zip(family.submodels, pooled, strict=True):
        stem = _stem(family.name, submodel)
        weight = 2 if submodel.directional or stem in _DOUBLED else 1
        ending = "hvc" if submodel.directional and submodel.name == "minmax34" else "c"
        yield stem + ending, weight * _folded(table, limit, 3, submodel.spam)
