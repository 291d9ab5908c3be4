"""Columns of sizes and counts as exact amounts, however their cells are written."""

import warnings
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from tropism.core.errors import InputWarning
from tropism.core.tables import Table
from tropism.decide.packing import headers
from tropism.decide.packing.exact import fraction
from tropism.decide.packing.lengths import converted, parse_length
from tropism.decide.packing.roles import Roles

_PIECES = r"(?i)^[x×]? ?(\d+)\s?([x×]|pcs?\.?|pieces?|ea\.?|off|nos?\.?)?$"


class Amounts(NamedTuple):
    """A column's numbers, all in `unit`, and whether any was written as a fraction."""

    values: Any
    unit: str | None = None
    fractions: bool = False


def with_cells(table: Table, column: str, cells: pl.Series) -> Table:
    """The table with other cells in one column."""
    return replace(table, cells=table.cells.with_columns(cells.alias(column)))


def read_amounts(table: Table, column: str) -> Any:
    """Floats where they hold every digit written, since they are far quicker; else decimals."""
    values = table.numbers(column)
    for index in np.flatnonzero(values < 0).tolist():
        raise table.fault(index, column, "0 or more")
    if (table.column(column).str.len_chars() > 15).any():
        return np.array(table.decimals(column), dtype=object)
    return values


def switched_off(roles: Roles) -> list[bool]:
    """Which rows a column such as "enabled" leaves out, with a warning."""
    cells = roles.table.texts(roles.switch) if roles.switch else [""] * len(roles.table)
    off = [cell.lower() in headers.OFF for cell in cells]
    if any(off):
        message = f'left out {sum(off):,} row(s), as "{roles.switch}" says'
        warnings.warn(f"{roles.table.source}: {message}", InputWarning, stacklevel=2)
    return off


def read_counts(items: Roles) -> Any:
    """How many there are of each item, which may be written as `6x` or `6 pcs`."""
    counts = None
    if items.count:
        cells = items.table.cells[items.count].str.replace(_PIECES, "$1")
        counts = read_amounts(with_cells(items.table, items.count, cells), items.count)
    if items.switch:
        return np.where(switched_off(items), 0, 1 if counts is None else counts)
    return counts


def _plain_sizes(table: Table, column: str) -> Any:
    """Sizes with no unit in their cells. `1.400` is refused where it may well be 1400."""
    values, cells = read_amounts(table, column), table.cells[column]
    dotted = cells.str.contains(".", literal=True).to_numpy()
    if dotted.any() and cells.filter(dotted).str.contains(r"^[1-9]\d{0,2}\.\d{3}$").all():
        largest, others = values[dotted].max(), values[~dotted].max(initial=0)
        has_points = any(each.str.contains(r"^\d+\.\d\d?$").any() for each in table.cells)
        grouped = table.separator == ";" or others > 30 * largest
        if largest < 1000 and grouped and not has_points:
            raise table.fault(
                int(dotted.argmax()),
                column,
                "no thousands separator, or more or fewer decimals than three",
            )
    return values


def read_sizes(roles: Roles, column: str, may_be_lengths: bool) -> Amounts:
    """A column of sizes. Lengths may have fractions, and units in their cells or beside them."""
    table = roles.table
    if not may_be_lengths:
        return Amounts(_plain_sizes(table, column))
    if roles.unit:
        marked_cells = table.cells[column] + " " + table.cells[roles.unit]
        table = with_cells(table, column, marked_cells.str.strip_chars())
    unit, cells = headers.unit_of_length(table, column), table.cells[column]
    if not cells.str.contains(r"[^-+−\d.,eE\s]|\d-\d").any():
        return Amounts(_plain_sizes(table, column), unit)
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
    digits = with_cells(table, column, pl.Series([each.digits for each in lengths]))
    values = [
        converted(fraction(whole, "a size") + each.rest, each.unit, unit)
        for whole, each in zip(digits.decimals(column), lengths, strict=True)
    ]
    return Amounts(np.array(values, dtype=object), unit, any(each.rest for each in lengths))
