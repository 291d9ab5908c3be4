"""A workshop's cutting list as plain packing problems: one for each material, less the saw's share.

Pieces of one bar have a kerf between each two. So adding a kerf to every piece, and one to the
trimmed bar, gives a plain problem with exactly the same packings.
"""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from tropism.core.errors import InputError, Interrupted
from tropism.decide.packing.exact import fraction, plain_number
from tropism.decide.packing.instance import checked_items
from tropism.decide.packing.lengths import shown
from tropism.decide.packing.offcuts import Recutter
from tropism.decide.packing.problem import Bin, Offcut, Packing, Problem, material_key
from tropism.decide.packing.solver import solve_plain

COST_SHARE = 0.7
"""Of the time limit, if offcuts are kept. What is left goes to lowering scrap."""


@dataclass
class _Part:
    """One material: its items and bin types in the whole problem, and its best packing so far."""

    items: list[int]
    types: list[int]
    plain: Problem
    found: Packing
    least_scrap: bool = False

    def solve(self, seconds: float, seed: int, jobs: int | None) -> None:
        try:
            self._keep(solve_plain(self.plain, seconds, seed, jobs))
        except Interrupted as stop:
            self._keep(stop.best)
            raise

    def _keep(self, found: Packing) -> None:
        bins = [Bin(self.types[b.type], [self.items[i] for i in b.items]) for b in found.bins]
        self.found = replace(found, bins=bins, unpacked=[self.items[i] for i in found.unpacked])


def solve_workshop(problem: Problem, seconds: float, seed: int, jobs: int | None) -> Packing:
    """Share the time among the materials, first for least cost and then for least scrap."""
    parts = list(_parts(problem))
    for part in parts:  # this checks each, and leaves a packing in case of Ctrl-C
        part.solve(0, seed, jobs)
    start, keeping = time.perf_counter(), problem.min_offcut is not None
    try:
        unproven = [part for part in parts if not part.found.optimal]
        for part, share in _shares(unproven, start + seconds * (COST_SHARE if keeping else 1)):
            part.solve(share, seed, jobs)
        for part, share in _shares(parts * keeping, start + seconds):
            recutter = Recutter(problem, part.types, part.found.bins)
            try:
                done = not part.found.bins or recutter.improve(seed, time.perf_counter() + share)
                part.least_scrap = done
            finally:
                part.found = replace(part.found, bins=recutter.bins())
    except KeyboardInterrupt:
        raise Interrupted(_joined(problem, parts)) from None
    return _joined(problem, parts)


def _shares(parts: list[_Part], deadline: float) -> Iterator[tuple[_Part, float]]:
    """Each part with an even share of the seconds left when its turn comes; small ones first."""
    for done, part in enumerate(sorted(parts, key=lambda part: len(part.items))):
        yield part, max(deadline - time.perf_counter(), 0) / (len(parts) - done)


def _parts(problem: Problem) -> Iterator[_Part]:
    resources = len(problem.resource_names())
    if problem.sawn and resources > 1:
        raise InputError(f"kerf, trim and offcuts are for one length, not {resources} resources")
    sizes, counts = checked_items(problem, resources)
    materials = [""] * len(sizes) if problem.materials is None else problem.materials
    if len(materials) != len(sizes):
        raise InputError(f"there are {len(sizes)} sizes and {len(materials)} materials")
    groups: dict[str, list[int]] = {}
    for item in np.flatnonzero(counts).tolist():
        groups.setdefault(material_key(materials[item]), []).append(item)
    for key, items in groups.items():
        types = _types(problem, key, materials[items[0]], len(groups))
        names = [problem.item_name(item) for item in items]
        bins = [replace(problem.bins[t], name=problem.type_name(t)) for t in types]
        plain = Problem(sizes[items], bins, counts[items], names, problem.resources)
        if problem.sawn:
            types, plain = _less_the_saw(problem, items, types, plain)
        yield _Part(items, types, plain, Packing([], 0, 0, False, []))


def _types(problem: Problem, key: str, material: str, groups: int) -> list[int]:
    """The bin types of a material. One that states none serves all, if it has no limit."""
    types = [t for t, each in enumerate(problem.bins) if material_key(each.material) in ("", key)]
    if not types:
        stocked = ", ".join(sorted({str(each.material) for each in problem.bins}))
        raise InputError(f'no bin is of the material "{material}"; there are: {stocked}')
    for t in types:
        if groups > 1 and problem.bins[t].count and not problem.bins[t].material:
            raise InputError(f'bin "{problem.type_name(t)}" is limited, so say its material')
    return types


def _less_the_saw(
    problem: Problem, items: list[int], types: list[int], plain: Problem
) -> tuple[list[int], Problem]:
    kerf, trim, _ = problem.saw()
    rooms = [problem.capacities_of(t)[0] - 2 * trim for t in types]
    lengths, longest = [problem.sizes_of(item)[0] for item in items], max(rooms)
    for item, length in zip(items, lengths, strict=True):
        if length > longest:
            raise InputError(
                f'"{problem.item_name(item)}" fits no bin: it is {shown(length, problem.unit)} '
                f"long, and the longest bar has {shown(max(longest, Fraction()), problem.unit)} "
                "once trimmed"
            )
    usable = [at for at, room in enumerate(rooms) if room >= 0]
    bins = [replace(plain.bins[at], capacity=rooms[at] + kerf) for at in usable]
    sizes = np.array([length + kerf for length in lengths], dtype=object)
    return [types[at] for at in usable], replace(plain, sizes=sizes, bins=bins)


def _joined(problem: Problem, parts: list[_Part]) -> Packing:
    bins = [each for part in parts for each in part.found.bins]
    unpacked = [item for part in parts for item in part.found.unpacked]
    used = Counter(each.type for each in bins)
    cost = sum((n * problem.cost_of(t) for t, n in used.items()), Fraction())
    bound = sum((fraction(part.found.lower_bound, "a bound") for part in parts), Fraction())
    optimal = all(part.found.optimal for part in parts) or (bound >= cost and not unpacked)
    found = Packing(bins, plain_number(cost), plain_number(min(bound, cost)), optimal, unpacked)
    if not problem.sawn:
        return found
    scrap, offcuts = Fraction(), Counter[tuple[int, Fraction, str | None]]()
    for pattern in found.patterns():
        left = problem.room_left(pattern)[0]
        kept = left if problem.keeps(left) else 0
        cut = sum(problem.sizes_of(item)[0] * n for item, n in Counter(pattern.items).items())
        scrap += pattern.bins * (problem.capacities_of(pattern.type)[0] - cut - kept)
        if kept:
            offcuts[pattern.type, left, problem.material_of(pattern)] += pattern.bins
    return replace(
        found,
        scrap=plain_number(scrap),
        offcuts=[
            Offcut(plain_number(length), count, t, material)
            for (t, length, material), count in offcuts.items()
        ],
        least_scrap=all(part.least_scrap for part in parts),
    )
