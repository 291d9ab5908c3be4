"""The role that each column of a table takes, and its cells as numbers or as categories."""

import re
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import polars as pl
from numpy.typing import NDArray

from tropism.core.errors import InputError, InputWarning
from tropism.core.tables import Table, column_key
from tropism.core.tables.units import is_unit
from tropism.learn.anfis.encoding import EMPTY, MIN_LEVEL_ROWS, Cells, Column, as_column
from tropism.learn.anfis.matching import SERIAL

_NUMERAL = r"^[-+−$€£]?[\d.,'\s]*\d([eE][-+]?\d+)? ?[%$€£]?$"
_DOTTED_DATE = r"^\d{1,2}\.\d{1,2}\.\d{2,4}\b"
_NO_NUMBER = r"^([-–—?.]+|#(DIV/0!|VALUE!|NUM!|REF!|NULL!))$"
"""What people and spreadsheets put in a column of numbers where they have none."""
_WITH_UNIT = r"^([$€£¥]?)\s?([-+−]?[\d.,]*\d)\s?(\D\S{0,11})?$"
_COUNTER = re.compile(r"(sample|run|obs|observation|record|case|serial|trial)(no\.?|number|#)?")
_IDENTIFIER = re.compile(r".*([_ .-](?i:id)|[a-z]I[dD])")
_DATES = re.compile(r"date|datum|datetime|timestamp")
_SPREADSHEET_DAYS = 20_000, 80_000
_REMARKS = re.compile(r"(remark|note|comment|annotation)s?")


def find_column(table: Table, name: str) -> str:
    """The header's own spelling of a name, which may leave out the unit."""
    return table.find_quantity(name) or table.column(name).name


def _filled(cells: pl.Series) -> pl.Series:
    return cells.filter(~cells.str.to_lowercase().is_in(EMPTY))


def _holds_numbers(filled: pl.Series) -> bool:
    """A column that is half numbers is one of numbers, so that a stray word there is an error."""
    numerals = filled.str.contains(_NUMERAL) & ~filled.str.contains(_DOTTED_DATE)
    return 2 * numerals.sum() >= len(filled)


def tidied(table: Table, categories: Sequence[str]) -> Table:
    """The table with plain numbers: `?` becomes empty, and `70 kW` becomes 70 with a unit."""
    kept, units, changed = set(map(table.find_quantity, categories)), dict(table.units), []
    for cells in table.cells:
        if cells.name in kept or not cells.cast(pl.Float64, strict=False).has_nulls():
            continue
        cells = cells.set(cells.str.contains(_NO_NUMBER), "")
        if not len(filled := _filled(cells)):
            continue
        if unit := _shared_unit(filled):
            units[cells.name] = unit
            changed.append(cells.str.replace(_WITH_UNIT, "$2"))
        elif _holds_numbers(filled):
            changed.append(cells)
    return replace(table, cells=table.cells.with_columns(changed), units=units)


def _shared_unit(filled: pl.Series) -> str:
    """The unit, if every cell is a number with the same one."""
    if not filled.str.contains(_WITH_UNIT).all():
        return ""
    unit, *others = filled.str.replace(_WITH_UNIT, "${1}${3}").unique().to_list()
    return unit if not others and is_unit(unit) else ""


def input_roles(
    table: Table, target: str, inputs: Sequence[str] | None, categories: Sequence[str]
) -> dict[str, bool]:
    """The columns to learn from, and for each whether it holds categories."""
    named = [find_column(table, name) for name in inputs or ()]
    forced = [find_column(table, name) for name in categories]
    if target in named + forced:
        raise InputError(f'"{target}" is the target, so it cannot be an input too')
    if not len(table):
        raise InputError(f"{table.source}: has no rows")
    takes = {}
    for name in dict.fromkeys(named + forced if named else table.names):
        filled = _filled(table.cells[name])
        text = name in forced or not _holds_numbers(filled)
        if name == target:
            continue
        if name not in named + forced and (cause := _why_no_input(table, filled, text)):
            message = (
                f'{table.source}: "{name}" is left out, since {cause}; --inputs can take it in'
            )
            warnings.warn(message, InputWarning, stacklevel=3)
        else:
            takes[name] = text
    if not takes:
        raise InputError(f'{table.source}: has no numbers or categories besides "{target}"')
    return takes


def _why_no_input(table: Table, filled: pl.Series, text: bool) -> str | None:
    key, counts = column_key(filled.name), filled.unique_counts()
    if not len(filled):
        return "it is empty"
    counts_up = (filled.cast(pl.Int64, strict=False).diff().drop_nulls() == 1).all()
    labels = SERIAL.fullmatch(key) or _IDENTIFIER.fullmatch(filled.name)
    if len(counts) == len(table) and (labels or (counts_up and _COUNTER.fullmatch(key))):
        return "it numbers the rows"
    days = filled.cast(pl.Float64, strict=False).drop_nulls()
    if _DATES.fullmatch(key) and len(days) and days.is_between(*_SPREADSHEET_DAYS).all():
        return "it holds dates"
    if text and _REMARKS.fullmatch(key):
        return "it holds remarks"
    if text and 2 * counts.filter(counts >= MIN_LEVEL_ROWS).sum() < len(filled):
        return "its text seldom repeats"
    return None


def read_column(table: Table, name: str, text: bool, missing: bool = True) -> NDArray[Any]:
    """A column as categories or as numbers, which may be `missing`."""
    return (
        as_column(table.texts(name), name, True) if text else table.numbers(name, missing=missing)
    )


def read_cells(table: Table, takes: Iterable[tuple[str, bool]], missing: bool = True) -> Cells:
    """Each named column, as categories where it is paired with true."""
    columns = [read_column(table, name, text, missing) for name, text in takes]
    return Cells(columns, table.rows, table.source)


def check_units(table: Table, names: Sequence[str], columns: Sequence[Column]) -> None:
    """Refuse a column that states another unit than the one that the model was fitted in."""
    for name, column in zip(names, columns, strict=False):
        units = [column_key(each).lstrip("°") for each in (table.unit(name), column.unit)]
        if all(units) and units[0] != units[1]:
            raise InputError(
                f'{table.source}: "{name}" is in {table.unit(name)}, but the model was fitted in '
                f"{column.unit}; convert it, or correct the unit"
            )
