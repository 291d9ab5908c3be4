"""Rows of a table of items that only add up other rows."""

import warnings
from dataclasses import replace

import numpy as np
import polars as pl

from tropism.core.errors import InputError, InputWarning
from tropism.core.tables import Table
from tropism.decide.packing.headers import Meaning, meaning_of

_TOTAL = r"(?i)\b(sub-? ?)?(totals?|sum|summe|zwischensumme|gesamt)\b"
_SUMMED = (Meaning.LENGTH, Meaning.MEASURE, Meaning.FIGURES, Meaning.COUNT)
MOST_TOTALS = 1000
"""A list with more rows that are called totals is no list that someone added up by hand."""
FEWEST_UNNAMED = 3
"""In a table with no names, a sum of fewer rows than this may well be chance."""


def without_totals(table: Table) -> Table:
    """Leave out totals and subtotals, with a warning.

    A row is one if it is called so and its figures add up. A last row that adds up and is not
    called so is one if it alone has no name, and is refused if no row has a name.
    """
    called = table.cells.select(pl.any_horizontal(pl.all().str.contains(_TOTAL))).to_series()
    figures, counts, names = _columns(table)
    if not figures or len(table) < 3:
        return table
    totals, start = np.zeros(len(table), np.bool_), 0
    for row in called.arg_true().tail(MOST_TOTALS):
        above = np.flatnonzero(~totals[:row])
        if any(_adds_up(figures, counts, rows, row) for rows in (above[above >= start], above)):
            totals[row], start = True, row
    last, above = len(table) - 1, np.flatnonzero(~totals[:-1])
    if not totals[last] and len(above) > 1 and _adds_up(figures, counts, above, last):
        if names and not any(cells[last] for cells in names):
            totals[last] = any((cells[:last] != "").all() for cells in names)
        elif not names and len(figures) > 1 and len(above) >= FEWEST_UNNAMED:
            raise InputError(
                f"{table.source}, row {table.rows[last]}: is the sum of the rows above it; "
                "delete it, or move it up if it is an item"
            )
    for row in table.rows[totals]:
        warnings.warn(f"{table.source}, row {row}: left out as a total", InputWarning, stacklevel=2)
    return replace(table, cells=table.cells.filter(~totals), rows=table.rows[~totals])


def _columns(table: Table) -> tuple[list[np.ndarray], np.ndarray, list[pl.Series]]:
    """The columns of sizes and counts, each row's count, and the columns that may name rows."""
    figures, counts, names = [], np.ones(len(table)), []
    for column in table.names:
        meaning = meaning_of(table, column)
        if meaning in (Meaning.LABEL, Meaning.WORDS):
            names.append(table.cells[column])
        elif meaning in _SUMMED:
            try:
                figures.append(table.numbers(column, missing=True))
            except InputError:  # lengths with fractions or units, which spreadsheets do not add
                figures.append(np.where(table.cells[column] == "", np.nan, np.inf))
            counts = figures[-1] if meaning == Meaning.COUNT else counts
    return figures, counts, names


def _adds_up(figures: list[np.ndarray], counts: np.ndarray, rows: np.ndarray, total: int) -> bool:
    """Whether each figure of the row `total` is the sum of `rows`, perhaps times their counts."""
    filled = [values for values in figures if not np.isnan(values[total])]
    with np.errstate(invalid="ignore"):
        return bool(len(rows) and filled) and all(
            np.isfinite(values[total])
            and np.isclose([values[rows].sum(), values[rows] @ counts[rows]], values[total]).any()
            for values in filled
        )
