"""Capacities and the Choquet integral (Grabisch, 1996).

A coalition of criteria is a bit mask: bit i stands for criterion i.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tropism.core.errors import InputError, unknown

Floats = NDArray[np.float64]
Named = Mapping[str, float] | Mapping[tuple[str, ...], float]
"""Figures of coalitions, each written as `"a,b"` or `("a", "b")`."""

MAX_LISTED = 20
"""The most criteria whose coalitions are ever listed."""
MAX_FITTED = 40
TOLERANCE = 1e-6
"""How far figures that people have rounded may miss a sum of 1, or monotony."""
_DUST = 1e-14
_RIDGE = 1e-5
"""Of the capacities that fit equally well, prefer the one nearest to equal weights."""


class Capacity:
    """A weight for each coalition: 0 for none, 1 for all, and never falling as it grows.

    `values[mask]` is the weight of a coalition. The `from_...` constructors take names, and a
    capacity that is given by its masses stays sparse.

    >>> both = Capacity.from_masses({"speed": 0.3, "cost": 0.3, "speed,cost": 0.4})
    >>> both.choquet([[1.0, 0.0], [0.5, 0.5]]).tolist()
    [0.3, 0.5]
    """

    names: tuple[str, ...]

    def __init__(self, values: ArrayLike, names: Sequence[str] | None = None) -> None:
        table = _finite(values, "the capacity's values").copy()
        size = table.size.bit_length() - 1
        if table.ndim != 1 or size < 1 or table.size != 1 << size:
            raise InputError(f"a capacity on n criteria has 2**n values; got {table.size}")
        check_listable(size)
        self.names = _checked_names(names, size)
        if abs(table[0]) > TOLERANCE or abs(table[-1] - 1) > TOLERANCE:
            raise InputError(
                f"the capacity is {table[0]:g} for no criteria and {table[-1]:g} for all; "
                "expected 0 and 1"
            )
        table[0] = 0
        table.flags.writeable = False
        self._table: Floats | None = table
        for i in range(size):
            halves = table.reshape(-1, 2, 1 << i)
            gains = halves[:, 1] - halves[:, 0]
            if gains.min() < -TOLERANCE:
                high, low = divmod(int(gains.argmin()), 1 << i)
                raise self._falls(high << (i + 1) | low, i)

    @classmethod
    def from_values(cls, values: Named, names: Sequence[str] | None = None) -> "Capacity":
        """From the weight of every coalition; that of all criteria may be left out.

        `names` fixes the criteria and their order, which is otherwise that of first mention.
        """
        names, given = _by_mask(values, names)
        check_listable(len(names))
        given = {0: 0.0, (1 << len(names)) - 1: 1.0} | given
        for mask in range(1 << len(names)):
            if mask not in given:
                raise InputError(f'the capacity has no value for "{_label(names, mask)}"')
        return cls([given[mask] for mask in range(len(given))], names)

    @classmethod
    def from_masses(cls, masses: Named, names: Sequence[str] | None = None) -> "Capacity":
        """From Möbius masses, which sum to 1. A missing mass is 0."""
        return cls._sparse(*_by_mask(masses, names))

    @classmethod
    def from_shapley(
        cls,
        importances: Mapping[str, float],
        interactions: Named | None = None,
        names: Sequence[str] | None = None,
    ) -> "Capacity":
        """From importances that sum to 1, and interactions of pairs from -1 to 1.

        A positive interaction says that both are needed, a negative one that either will do.
        """
        names, singles = _by_mask(importances, names)
        pairs = _by_mask(interactions or {}, names)[1]
        for given, count, kind in ((singles, 1, "importance"), (pairs, 2, "interaction")):
            for mask in given:
                if mask.bit_count() != count:
                    expected = "one criterion" if count == 1 else "a pair of criteria"
                    raise InputError(f'an {kind} is for {expected}, not "{_label(names, mask)}"')
        if abs(sum(singles.values()) - 1) > TOLERANCE:
            raise InputError(f"the importances sum to {sum(singles.values()):.7g}; expected 1")
        for mask, interaction in pairs.items():
            for i in members(mask):
                singles[1 << i] = singles.get(1 << i, 0.0) - interaction / 2
        return cls._sparse(names, singles | pairs)

    @classmethod
    def fit(
        cls, profiles: ArrayLike, scores: ArrayLike, names: Sequence[str] | None = None
    ) -> "Capacity":
        """The capacity with masses on pairs at most whose integral is nearest to `scores`.

        `profiles` is (examples, criteria). Every such capacity is a blend of single criteria and
        of minima and maxima of pairs (Miranda et al., 2006), so non-negative least squares finds
        the best one, and it is monotone by construction.
        """
        from scipy.optimize import nnls

        rows, wanted = _finite(profiles, "the profiles"), _finite(scores, "the scores")
        if rows.ndim != 2 or not rows.size or wanted.shape != rows.shape[:1]:
            raise InputError("a fit needs at least one example, each with a profile and a score")
        size = rows.shape[1]
        if size > MAX_FITTED:
            raise InputError(f"{size} criteria are more than the limit of {MAX_FITTED} for a fit")
        first, second = np.triu_indices(size, 1)
        left, right = rows[:, first], rows[:, second]
        corners = np.hstack([rows, np.minimum(left, right), np.maximum(left, right)])
        count = corners.shape[1]
        even = np.where(np.arange(count) < size, 1 / size, 0.0)
        misses = np.asarray(np.linalg.qr(corners - wanted[:, None], "r")) / math.sqrt(len(rows))
        # All other rows are homogeneous in the shares, so rescaling to a sum of 1 is exact.
        system = np.vstack([misses, _RIDGE * (np.eye(count) - even[:, None]), np.ones(count)])
        shares = nnls(system, np.eye(1, len(system), len(system) - 1)[0], maxiter=50 * count)[0]
        singles, both, either = np.split(shares / shares.sum(), [size, size + len(first)])
        np.add.at(singles, first, either)
        np.add.at(singles, second, either)
        masks = [1 << i for i in range(size)]
        masks += [one | other for one, other in combinations(masks, 2)]
        masses = dict(zip(masks, [*singles.tolist(), *(both - either).tolist()], strict=True))
        return cls._sparse(_checked_names(names, size), masses)

    @classmethod
    def _sparse(cls, names: tuple[str, ...], masses: dict[int, float]) -> "Capacity":
        self = cls.__new__(cls)
        self.names, self._table = names, None
        self.masses = {mask: mass for mask, mass in masses.items() if abs(mass) > _DUST}
        if 0 in self.masses:
            raise InputError("the empty coalition has a mass; expected none")
        if abs(sum(masses.values()) - 1) > TOLERANCE:
            raise InputError(f"the masses sum to {sum(masses.values()):.7g}; expected 1")
        gains: list[dict[int, float]] = [{} for _ in names]
        for mask, mass in self.masses.items():
            for i in members(mask):
                gains[i][mask ^ (1 << i)] = mass
        for i, gain in enumerate(gains):
            worst = _least_gaining(gain)
            if _total(gain, worst) < -TOLERANCE:
                raise self._falls(worst, i)
        return self

    def _falls(self, mask: int, joining: int) -> InputError:
        grown = mask | 1 << joining
        return InputError(
            f'the capacity is not monotone: "{self.label(grown)}" weighs {self.value(grown):.6g}, '
            f'less than the {self.value(mask):.6g} of "{self.label(mask) or "no criteria"}"'
        )

    def __repr__(self) -> str:
        return f"Capacity.from_masses({self.named_masses()}, {list(self.names)})"

    @cached_property
    def masses(self) -> dict[int, float]:
        """The Möbius masses that are not 0, by mask."""
        masses = subset_sums(self.values, -1)
        return {int(mask): float(masses[mask]) for mask in np.flatnonzero(abs(masses) > _DUST)}

    def named_masses(self) -> dict[str, float]:
        """`masses` by label. With `names`, this is what `from_masses` needs to rebuild it."""
        return {self.label(mask): mass for mask, mass in self.masses.items()}

    @property
    def moebius(self) -> Floats:
        """The masses of all 2**n coalitions."""
        check_listable(len(self.names))
        masses = np.zeros(1 << len(self.names))
        masses[list(self.masses)] = list(self.masses.values())
        return masses

    @property
    def values(self) -> Floats:
        """The weights of all 2**n coalitions."""
        return subset_sums(self.moebius) if self._table is None else self._table

    def value(self, mask: int) -> float:
        """The weight of one coalition."""
        return _total(self.masses, mask) if self._table is None else float(self._table[mask])

    def label(self, mask: int) -> str:
        """A coalition as `"a,b"`."""
        return _label(self.names, mask)

    @property
    def shapley(self) -> Floats:
        """Each criterion's importance. They sum to 1."""
        importances = np.zeros(len(self.names))
        for mask, mass in self.masses.items():
            importances[members(mask)] += mass / mask.bit_count()
        return importances

    @property
    def interaction(self) -> Floats:
        """The (n, n) interaction indices of Murofushi and Soneda, 0 on the diagonal."""
        indices = np.zeros((len(self.names),) * 2)
        for mask, mass in self.masses.items():
            if len(inside := members(mask)) > 1:
                indices[np.ix_(inside, inside)] += mass / (len(inside) - 1)
        np.fill_diagonal(indices, 0)
        return indices

    def choquet(self, profiles: ArrayLike) -> Floats:
        """The integral of each profile: (rows, n) gives (rows,), and (n,) a single figure."""
        rows = np.asarray(profiles, dtype=np.float64)
        if rows.shape[-1:] != (len(self.names),):
            raise InputError(
                f"profiles have shape {rows.shape}; expected (rows, {len(self.names)})"
            )
        if self._table is None:
            columns, total = np.moveaxis(rows, -1, 0).copy(), np.zeros(rows.shape[:-1])
            for mask, mass in self.masses.items():
                total += mass * columns[members(mask)].min(axis=0)
            return total
        order = np.argsort(-rows, axis=-1)
        steps = np.diff(self._table[np.cumsum(1 << order, axis=-1)], axis=-1, prepend=0)
        return np.asarray((steps * np.take_along_axis(rows, order, axis=-1)).sum(axis=-1))


def members(mask: int) -> list[int]:
    """The criteria of a coalition.

    >>> members(0b101)
    [0, 2]
    """
    return [i for i in range(mask.bit_length()) if mask >> i & 1]


def _label(names: Sequence[str], mask: int) -> str:
    return ",".join(names[i] for i in members(mask))


def _total(masses: Mapping[int, float], coalition: int) -> float:
    return sum(mass for mask, mass in masses.items() if not mask & ~coalition)


def subset_sums(table: Floats, sign: int = 1) -> Floats:
    """Sums over subsets for `sign` 1, and their inverse, the Möbius transform, for -1."""
    result = table.copy()
    for i in range(table.size.bit_length() - 1):
        halves = result.reshape(-1, 2, 1 << i)
        halves[:, 1] += sign * halves[:, 0]
    return result


def _least_gaining(gain: Mapping[int, float]) -> int:
    """A coalition over whose subsets `gain` has a negative sum, if there is one."""
    losing = {mask: mass for mask, mass in gain.items() if mask and mass < 0}
    partners = 0
    for mask in losing:
        partners |= mask
    within = {mask: mass for mask, mass in gain.items() if not mask & ~partners}
    if len(within.keys() - {0}) == len(losing) or gain.get(0, 0) + sum(losing.values()) >= 0:
        return partners
    inside = members(partners)
    check_listable(len(inside))
    table = np.zeros(1 << len(inside))
    for mask, mass in within.items():
        table[sum((mask >> i & 1) << place for place, i in enumerate(inside))] = mass
    return sum(1 << inside[place] for place in members(int(subset_sums(table).argmin())))


def check_listable(size: int) -> None:
    """Refuse to list the coalitions of too many criteria."""
    if size > MAX_LISTED:
        raise InputError(
            f"the coalitions of {size} criteria cannot be listed; the limit is {MAX_LISTED}. "
            "Give the capacity as masses on single criteria and pairs"
        )


def _finite(figures: Any, what: str) -> Floats:
    try:
        array = np.asarray(figures, dtype=np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{what} must be numbers") from None
    if not np.isfinite(array).all():
        raise InputError(f"{what} must be finite numbers")
    return array


def _checked_names(names: Iterable[str] | None, size: int) -> tuple[str, ...]:
    found = tuple(map(str, range(size)) if names is None else names)
    if len(found) != size or len(set(found)) != size:
        raise InputError(f"expected {size} different names of criteria; got {', '.join(found)}")
    for name in found:
        if "," in name or not name or name != name.strip():
            raise InputError(f'criterion "{name}" needs a name without commas or outer spaces')
    return found


def _by_mask(
    figures: Named, names: Sequence[str] | None
) -> tuple[tuple[str, ...], dict[int, float]]:
    keys = [
        [name.strip() for name in (key.split(",") if isinstance(key, str) else key) if name.strip()]
        for key in figures
    ]
    if names is None:
        names = list(dict.fromkeys(name for key in keys for name in key))
    names = _checked_names(names, len(names))
    bits = {name: 1 << i for i, name in enumerate(names)}
    found: dict[int, float] = {}
    numbers = _finite(list(figures.values()), "the capacity's figures").tolist()
    for key, figure in zip(keys, numbers, strict=True):
        for name in key:
            if name not in bits:
                raise InputError(unknown("criterion", name, names))
        mask = sum({bits[name] for name in key})
        if mask in found or mask.bit_count() < len(key):
            raise InputError(f'"{_label(names, mask)}" is given twice')
        found[mask] = figure
    return names, found
