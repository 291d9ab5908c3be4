"""Tables of items and of bins as a problem, with every length in the items' unit."""

import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from fractions import Fraction
from typing import Any

import numpy as np

from tropism.core.errors import InputError, InputWarning
from tropism.core.files import PathLike
from tropism.core.tables import column_key, read_table
from tropism.decide.packing import headers
from tropism.decide.packing.amounts import (
    Amounts,
    read_amounts,
    read_counts,
    read_sizes,
    switched_off,
    with_cells,
)
from tropism.decide.packing.exact import fraction
from tropism.decide.packing.lengths import converted
from tropism.decide.packing.problem import BinType, Columns, Number, Problem, material_key
from tropism.decide.packing.roles import Roles, bin_roles, check_named, is_cutting, item_roles
from tropism.decide.packing.totals import without_totals

EXPECTED = ("name", "item", "label", "id", "count", "quantity", "qty", "length", "material")
"""Headers that tell a table from the title above it."""
LEAST_SHARE = Fraction(1, 200)
"""Lengths with no unit that all fit one bar, and are all below this share of it, are in doubt."""


def read_tables(
    path: PathLike,
    capacities: Sequence[tuple[Fraction, str | None]] | None,
    bins: PathLike | None,
    given: Columns,
) -> Problem:
    """Read items, and any table of `bins`. `capacities` are those given apart, with their units."""
    table = without_totals(read_table(path, [*EXPECTED, *given.named()]))
    stock = None if bins is None else read_table(bins, [*EXPECTED, "cost", "price", *table.names])
    check_named(given, [table] if stock is None else [table, stock])
    items = item_roles(table, given, len(capacities) if capacities else None, stock)
    sizes = [read_sizes(items, column, is_cutting(items)) for column in items.resources]
    columns = [each.values for each in sizes]
    if len({column.dtype for column in columns}) > 1:
        columns = [column.astype(object) for column in columns]
    problem = Problem(
        np.column_stack(columns),
        [],
        read_counts(items),
        table.texts(items.name) if items.name else None,
        items.resources,
        materials=_materials(items, required=True),
        roles={"items": items.by_column()},
    )
    if stock is None:
        room, stated_unit = capacities[0] if capacities else (0, None)
        _check_scale(items, sizes[0], problem.counts, room)
        return replace(problem, unit=_unit(items, sizes[0], stated_unit))
    offer = bin_roles(stock, given, items)
    rooms = [read_sizes(offer, column, is_cutting(items)) for column in offer.resources]
    unit = _unit(items, sizes[0], rooms[0].unit)
    if not is_cutting(items):
        _check_units(items, offer)
    _check_scale(items, sizes[0], problem.counts, rooms[0].values.min())
    types = _bin_types(offer, rooms, unit)
    _check_spelling(offer, types, problem.materials or ())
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
    rooms = [Amounts(read_amounts(table, column)) for column in offer.resources]
    return replace(problem, bins=_bin_types(offer, rooms, None), roles={"bins": offer.by_column()})


def _unit(items: Roles, sizes: Amounts, of_stock: str | None) -> str | None:
    """The unit of the job. Bare sizes are in the stock's, or in inches if they have fractions."""
    if sizes.unit or not is_cutting(items):
        return sizes.unit
    if sizes.fractions and of_stock in (None, "in", "ft"):
        return "in"
    if of_stock == "ft":
        column = items.resources[0]
        raise items.fault(f'"{column}" could be feet or inches; head it "{column} (in)" or (ft)')
    return of_stock


def _check_scale(items: Roles, sizes: Amounts, counts: Any, room: Number) -> None:
    """Refuse bare lengths that look like metres beside a bar in millimetres."""
    column = items.resources[0]
    is_length = headers.meaning_of(items.table, column) == headers.Meaning.LENGTH
    if sizes.unit or sizes.fractions or not (is_length and is_cutting(items)):
        return
    lengths = sizes.values.astype(float)
    total = lengths.sum() if counts is None else lengths @ counts.astype(float)
    if 0 < total < room and lengths.max() < LEAST_SHARE * float(room):
        raise items.fault(
            f"the longest piece is {lengths.max():g} and a bar is {float(room):g}, as if in "
            f'another unit; state both units, as in "{column} (m)" and 4800mm'
        )


def _check_spelling(offer: Roles, types: Sequence[BinType], materials: Sequence[str]) -> None:
    """Warn of stock that goes unused because its material is spelt nearly as an item's."""
    wanted = {material_key(each): each for each in set(materials)}
    for material in dict.fromkeys(each.material for each in types if each.material):
        key = material_key(material)
        alike = [each for each in wanted if re.findall(r"\d", each) == re.findall(r"\d", key)]
        if key not in wanted and (close := get_close_matches(key, alike, 1, 0.65)):
            message = f'"{material}" is not used, since it is not the items\' "{wanted[close[0]]}"'
            warnings.warn(f"{offer.table.source}: {message}", InputWarning, stacklevel=2)


def _check_units(items: Roles, offer: Roles) -> None:
    for size, room in zip(items.resources, offer.resources, strict=True):
        units = items.table.unit(size), offer.table.unit(room)
        if all(units) and column_key(units[0]) != column_key(units[1]):
            raise offer.fault(f'"{room}" is in {units[1]}, and the items in {units[0]}; use one')


def _materials(roles: Roles, required: bool = False) -> list[str] | None:
    if not roles.material:
        return None
    for column in roles.material if required else ():
        if (empty := roles.table.cells[column] == "").any():
            raise roles.table.fault(empty.arg_true()[0], column, "a material, as other rows have")
    return [" ".join(row).strip() for row in roles.table.cells[roles.material].iter_rows()]


def _bin_types(offer: Roles, rooms: Sequence[Amounts], unit: str | None) -> list[BinType]:
    table, blank = offer.table, [None] * len(offer.table)
    capacities = [each.values.tolist() for each in rooms]
    if rooms[0].unit not in (None, unit):
        capacities = [
            [converted(fraction(room, "a capacity"), rooms[0].unit, unit) for room in capacities[0]]
        ]
    stocks: list[Any] = blank
    if offer.count:
        cells = table.cells[offer.count]
        limits = with_cells(
            table, offer.count, cells.set(cells.str.to_lowercase().is_in(headers.NO_LIMIT), "")
        )
        stocks = limits.decimals(offer.count, missing=True)
    if offer.switch:
        stocks = [0 if off else each for off, each in zip(switched_off(offer), stocks, strict=True)]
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
    costs: list[Fraction | float] = read_amounts(
        with_cells(offer.table, offer.cost, cells), offer.cost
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
