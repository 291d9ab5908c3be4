"""Tables of items and of bins as a problem, with every length in the items' unit."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tropism.core.errors import InputError
from tropism.core.files import PathLike
from tropism.core.tables import Table, column_key, read_table
from tropism.decide.packing import headers
from tropism.decide.packing.exact import fraction
from tropism.decide.packing.lengths import converted, parse_length
from tropism.decide.packing.problem import BinType, Columns, Problem
from tropism.decide.packing.roles import Roles, bin_roles, check_named, is_cutting, item_roles

EXPECTED = ("name", "item", "label", "id", "count", "quantity", "qty", "length", "material")
"""Headers that tell a table from the title above it."""
NO_LIMIT = ("unlimited", "inf", "∞", "any", "-", "–")


class _Amounts(NamedTuple):
    """A column's numbers, all in `unit`, and whether any was written as a fraction."""

    values: Any
    unit: str | None = None
    fractions: bool = False


def read_tables(
    path: PathLike,
    capacities: int | None,
    bins: PathLike | None,
    given: Columns,
    stated_unit: str | None,
) -> Problem:
    """Read items, and any table of `bins`. `stated_unit` is that of a capacity given apart."""
    table = read_table(path, [*EXPECTED, *given.named()])
    stock = None if bins is None else read_table(bins, [*EXPECTED, "cost", "price", *table.names])
    check_named(given, [table] if stock is None else [table, stock])
    items = item_roles(table, given, capacities, stock)
    sizes = [_sizes(table, column, is_cutting(items)) for column in items.resources]
    columns = [each.values for each in sizes]
    if len({column.dtype for column in columns}) > 1:
        columns = [column.astype(object) for column in columns]
    problem = Problem(
        np.column_stack(columns),
        [],
        _amounts(table, items.count) if items.count else None,
        table.texts(items.name) if items.name else None,
        items.resources,
        materials=_materials(items, required=True),
        roles={"items": items.by_column()},
    )
    if stock is None:
        return replace(problem, unit=_unit(items, sizes[0], stated_unit))
    offer = bin_roles(stock, given, items)
    rooms = [_sizes(stock, column, is_cutting(items)) for column in offer.resources]
    unit = _unit(items, sizes[0], rooms[0].unit)
    if not is_cutting(items):
        _check_units(items, offer)
    types = _bin_types(offer, rooms, unit)
    if problem.materials and not offer.material:
        types = _materials_by_name(offer, types, problem.materials)
    roles = {**problem.roles, "bins": offer.by_column()}
    return replace(problem, bins=types, unit=unit, roles=roles)


def with_bins(problem: Problem, path: PathLike, given: Columns) -> Problem:
    """A problem from a file that is no table, with the bins of the table at `path`."""
    table = read_table(path, [*EXPECTED, "cost", "price", *(problem.resources or ())])
    check_named(given, [table])
    named = [table.column(each).name for each in problem.resources or ()]
    offer = bin_roles(table, replace(given, resources=given.resources or named), None)
    rooms = [_Amounts(_amounts(table, column)) for column in offer.resources]
    return replace(problem, bins=_bin_types(offer, rooms, None), roles={"bins": offer.by_column()})


def _unit(items: Roles, sizes: _Amounts, of_stock: str | None) -> str | None:
    """The unit of the job. Bare sizes are in the stock's, or in inches if they have fractions."""
    if sizes.unit or not is_cutting(items):
        return sizes.unit
    if sizes.fractions and of_stock in (None, "in", "ft"):
        return "in"
    if of_stock == "ft":
        column = items.resources[0]
        raise items.fault(f'"{column}" could be feet or inches; head it "{column} (in)" or (ft)')
    return of_stock


def _check_units(items: Roles, offer: Roles) -> None:
    for size, room in zip(items.resources, offer.resources, strict=True):
        units = items.table.unit(size), offer.table.unit(room)
        if all(units) and column_key(units[0]) != column_key(units[1]):
            raise offer.fault(f'"{room}" is in {units[1]}, and the items in {units[0]}; use one')


def _with_cells(table: Table, column: str, cells: pl.Series) -> Table:
    return replace(table, cells=table.cells.with_columns(cells.alias(column)))


def _amounts(table: Table, column: str) -> Any:
    """Floats where they hold every digit written, since they are far quicker; else decimals."""
    values = table.numbers(column)
    for index in np.flatnonzero(values < 0).tolist():
        raise table.fault(index, column, "0 or more")
    if (table.column(column).str.len_chars() > 15).any():
        return np.array(table.decimals(column), dtype=object)
    return values


def _sizes(table: Table, column: str, may_be_lengths: bool) -> _Amounts:
    if not may_be_lengths:
        return _Amounts(_amounts(table, column))
    unit, cells = headers.unit_of_length(table, column), table.cells[column]
    if not cells.str.contains(r"[^-+−\d.,eE ]|\d-\d").any():
        return _Amounts(_amounts(table, column), unit)
    known = {cell: parse_length(cell) for cell in cells.unique()}
    lengths = []
    for index, cell in enumerate(cells):
        if (length := known[cell]) is None:
            raise table.fault(index, column, 'a size, such as 1400, 1.4 m or 23 1/2"')
        lengths.append(length)
    if not unit and (marked := {each.unit for each in lengths} - {None}):
        bare = [index for index, each in enumerate(lengths) if not each.unit]
        if bare and marked != {"in"} and marked != {"mm"}:
            raise table.fault(bare[0], column, "a unit, as other rows have")
        unit = next(each for each in ("in", "mm", "cm", "m", "ft") if each in marked)
    digits = _with_cells(table, column, pl.Series([each.digits for each in lengths]))
    values = [
        converted(fraction(whole, "a size") + each.rest, each.unit, unit)
        for whole, each in zip(digits.decimals(column), lengths, strict=True)
    ]
    return _Amounts(np.array(values, dtype=object), unit, any(each.rest for each in lengths))


def _materials(roles: Roles, required: bool = False) -> list[str] | None:
    if not roles.material:
        return None
    for column in roles.material if required else ():
        if (empty := roles.table.cells[column] == "").any():
            raise roles.table.fault(empty.arg_true()[0], column, "a material, as other rows have")
    return [" ".join(row).strip() for row in roles.table.cells[roles.material].iter_rows()]


def _bin_types(offer: Roles, rooms: Sequence[_Amounts], unit: str | None) -> list[BinType]:
    table, blank = offer.table, [None] * len(offer.table)
    capacities = [each.values.tolist() for each in rooms]
    if rooms[0].unit not in (None, unit):
        capacities = [
            [converted(fraction(room, "a capacity"), rooms[0].unit, unit) for room in capacities[0]]
        ]
    stocks: list[Any] = blank
    if offer.count:
        cells = table.cells[offer.count]
        limits = _with_cells(
            table, offer.count, cells.set(cells.str.to_lowercase().is_in(NO_LIMIT), "")
        )
        stocks = limits.decimals(offer.count, missing=True)
    return list(
        map(
            BinType,
            zip(*capacities, strict=True),
            _costs(offer),
            stocks,
            table.texts(offer.name) if offer.name else blank,
            _materials(offer) or blank,
        )
    )


def _costs(offer: Roles) -> list[Fraction | float]:
    if not offer.cost:
        return [1] * len(offer.table)
    header = f"{offer.cost} {offer.table.unit(offer.cost)}"
    if re.search(r"(/|per[ _]|pro )\s*(lin\w* )?(m|met\w+|ft|foot|lf|kg|lb)\b", header, re.I):
        raise offer.fault(f'"{offer.cost}" is a rate; expected the cost of a whole bin or bar')
    cells = offer.table.cells[offer.cost].str.strip_chars("$€£ \u00a0")
    costs: list[Fraction | float] = _amounts(
        _with_cells(offer.table, offer.cost, cells), offer.cost
    ).tolist()
    return costs


def _materials_by_name(
    offer: Roles, types: list[BinType], materials: Sequence[str]
) -> list[BinType]:
    """Bins with no column of materials serve all, unless their names are or mention materials."""
    wanted: Mapping[str, str] = {column_key(each): each for each in materials}
    if wanted.keys() <= {column_key(each.name or "") for each in types}:
        return [replace(each, material=each.name) for each in types]
    for each in types if len(wanted) > 1 else ():
        if any(key in column_key(each.name or "") for key in wanted if len(key) > 2):
            raise InputError(
                f'{offer.table.source}: "{each.name}" seems to be of one material; '
                "add a column of materials, as the items have"
            )
    return types
