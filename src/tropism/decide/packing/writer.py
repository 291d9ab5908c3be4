"""A packing as a cutting list, or as a placement."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tropism.core.files import PathLike
from tropism.decide.packing.exact import fraction
from tropism.decide.packing.lengths import shown
from tropism.decide.packing.problem import Packing, Pattern, Problem


def contents(problem: Problem, items: Iterable[int]) -> str:
    """Items in words, such as `2 × rail, post`."""
    pieces = Counter(items).items()
    return ", ".join(f"{n} × " * (n > 1) + problem.item_name(item) for item, n in pieces)


def settings(problem: Problem) -> dict[str, str]:
    """How the tables were read, and what the saw takes, for people to check."""
    found = {
        f"Columns of the {table}": ", ".join(f"{column}: {role}" for column, role in roles.items())
        for table, roles in problem.roles.items()
    }
    if problem.unit:
        found["Unit of length"] = problem.unit
    if problem.sawn:
        kerf, trim, shortest = (shown(length, problem.unit) for length in problem.saw())
        kept = f", offcuts kept from {shortest}" * (problem.min_offcut is not None)
        found["Saw"] = f"kerf {kerf}, trim {trim} at each end{kept}"
    return found


def _cuts(problem: Problem, items: Iterable[int]) -> str:
    """The lengths to cut, from the longest down, such as `2 × 1400, 900`."""
    lengths = sorted(Counter(problem.sizes_of(item)[0] for item in items).items(), reverse=True)
    return ", ".join(f"{n} × " * (n > 1) + str(shown(each, problem.unit)) for each, n in lengths)


def cutting_list(problem: Problem, patterns: Iterable[Pattern]) -> tuple[list[str], list[Any]]:
    """A header, and a row for each pattern: how many bins, their type and items, the room left.

    A workshop's list goes on with the material, the bar's length, the cuts and what to keep.
    """
    header = ["bins", "type", "items", *(f"{name} left" for name in problem.resource_names())]
    extras: dict[str, Callable[[Pattern], Any]] = {}
    if problem.materials is not None:
        extras["material"] = problem.material_of
    if len(problem.resource_names()) == 1 and (extras or problem.sawn or not problem.names):
        extras["bar"] = lambda each: shown(problem.capacities_of(each.type)[0], problem.unit)
        extras["cuts"] = lambda each: _cuts(problem, each.items)
    if problem.min_offcut is not None:
        extras["offcut"] = lambda each: "keep" * problem.keeps(problem.room_left(each)[0])
    rows = [
        [
            pattern.bins,
            problem.type_name(pattern.type),
            contents(problem, pattern.items),
            *(shown(left, problem.unit) for left in problem.room_left(pattern)),
            *(cell(pattern) for cell in extras.values()),
        ]
        for pattern in patterns
    ]
    return [*header, *extras], rows


def write_offcuts(path: PathLike, problem: Problem, found: Packing) -> None:
    """Write the offcuts worth keeping as a table of bins at no cost, for the next job's stock.

    Parameters
    ----------
    path
        A `.csv` or `.xlsx` file.
    problem, found
        A problem with a `min_offcut`, and its packing.
    """
    from tropism.core.tables import write_table

    header = ["name", f"length ({problem.unit})" if problem.unit else "length", "cost", "count"]
    header += ["material"] * (problem.materials is not None)
    rows = [
        [
            "offcut",
            shown(fraction(each.length, "a length"), problem.unit),
            0,
            each.pieces,
            each.material,
        ]
        for each in found.offcuts
    ]
    write_table(path, header, [row[: len(header)] for row in rows])


def write_cutting_list(path: PathLike, problem: Problem, found: Packing) -> None:
    """Write a row for each set of equal bins, and a last one for what is unpacked.

    Parameters
    ----------
    path
        A `.csv` or `.xlsx` file.
    problem, found
        A problem and its packing.
    """
    from tropism.core.tables import write_table

    header, rows = cutting_list(problem, found.patterns())
    if found.unpacked:
        rows.append([None, "unpacked", contents(problem, found.unpacked)])
    write_table(path, header, rows)


def write_placement(path: PathLike, problem: Problem, found: Packing) -> None:
    """Write a row for each item of each bin. Bins count from 1; unpacked items have none.

    Parameters
    ----------
    path
        A `.csv` or `.xlsx` file.
    problem, found
        A problem and its packing.
    """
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
