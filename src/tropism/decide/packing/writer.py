"""A packing as a cutting list, or as a placement."""

from collections import Counter
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from tropism.core.files import PathLike
from tropism.decide.packing.exact import fraction, plain_number
from tropism.decide.packing.problem import Packing, Pattern, Problem


def sizes_of(problem: Problem, item: int) -> list[Fraction]:
    """An item's exact size in each resource."""
    return [fraction(size, "a size") for size in np.ravel(problem.sizes[item])]


def capacities_of(problem: Problem, bin_type: int) -> list[Fraction]:
    """A bin type's exact capacity in each resource."""
    given: Any = problem.bins[bin_type].capacity
    return [fraction(room, "a capacity") for room in np.ravel(given)]


def contents(problem: Problem, items: Iterable[int]) -> str:
    """Items in words, such as `2 × rail, post`."""
    pieces = Counter(items).items()
    return ", ".join(f"{n} × " * (n > 1) + problem.item_name(item) for item, n in pieces)


def cutting_list(problem: Problem, patterns: Iterable[Pattern]) -> tuple[list[str], list[Any]]:
    """A header, and a row for each pattern: how many bins, their type and items, the room left."""
    rows = []
    for pattern in patterns:
        left = capacities_of(problem, pattern.type)
        for item, pieces in Counter(pattern.items).items():
            left = [a - pieces * b for a, b in zip(left, sizes_of(problem, item), strict=True)]
        held = contents(problem, pattern.items)
        rows.append([pattern.bins, problem.type_name(pattern.type), held, *map(plain_number, left)])
    return ["bins", "type", "items", *(f"{name} left" for name in problem.resource_names())], rows


def write_cutting_list(path: PathLike, problem: Problem, found: Packing) -> None:
    """A table with a row for each set of equal bins, and a last one for what is unpacked."""
    from tropism.core.tables import write_table

    header, rows = cutting_list(problem, found.patterns())
    if found.unpacked:
        rows.append([None, "unpacked", contents(problem, found.unpacked)])
    write_table(path, header, rows)


def write_placement(path: PathLike, problem: Problem, found: Packing) -> None:
    """A table with a row for each item of each bin. Bins count from 1; unpacked items have none."""
    from tropism.core.tables import write_table

    def rows(place: int | None, kind: str, items: list[int]) -> Iterator[list[Any]]:
        return ([place, kind, problem.item_name(item), n] for item, n in Counter(items).items())

    placed = [
        row
        for place, each in enumerate(found.bins, 1)
        for row in rows(place, problem.type_name(each.type), each.items)
    ]
    header = ["bin", "type", "item", "count"]
    write_table(path, header, [*placed, *rows(None, "unpacked", found.unpacked)])
