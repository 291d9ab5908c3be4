"""What loggers write in place of plain numbers: units, switch states, and words for faults."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from tropism.core.tables import Table, is_unit

_STATES = {
    **dict.fromkeys(("on", "true", "open", "yes"), "1"),
    **dict.fromkeys(("off", "false", "closed", "no"), "0"),
}
_FAULT = (
    r"(?i)^(#(div/0|value|num|ref|null)!|-+|–|\?+|\*+|err(or)?|bad( input| data| quality)?"
    r"|no data|invalid|missing|fault|(i/o )?timeout|(comm )?fail(ed)?|offline"
    r"|ovf|over(flow|range))$"
)
_WITH_UNIT = r"^([-+−]?[\d.,]*\d(?:[eE][-+]?\d+)?)\s*([^\d\s.,:/+-][^:]*)?$"


def plain_cells(table: Table, outputs: Collection[str]) -> tuple[Table, list[str]]:
    """The table with numbers for states and without units in its cells, and warnings.

    In the columns `outputs`, a word for a fault becomes an empty cell.
    """
    columns, units, notes = [], dict(table.units), []
    for cells in table.cells:
        if not cells.cast(pl.Float64, strict=False).null_count():
            continue
        if cells.name in outputs and (faults := cells.str.contains(_FAULT)).any():
            notes.append(
                f'{faults.sum()} reading(s) of "{cells.name}" were left out, '
                f'as words for a fault ("{cells.filter(faults)[0][:20]}")'
            )
            cells = cells.set(faults, "")
        if cells.str.to_lowercase().is_in([*_STATES, ""]).all():
            cells = cells.str.to_lowercase().replace(_STATES)
        elif unit := _common_unit(cells):
            cells = cells.str.replace(_WITH_UNIT, "${1}")
            units[cells.name] = unit
        columns.append(cells)
    return replace(table, cells=table.cells.with_columns(columns), units=units), notes


def _common_unit(cells: pl.Series) -> str:
    """The unit that follows every number of a column, or else nothing."""
    if not cells.head(100).str.extract(_WITH_UNIT, 2).is_not_null().any():
        return ""
    numbers = cells.filter(cells.str.contains(r"\d"))
    found = numbers.str.extract(_WITH_UNIT, 2).fill_null("").unique()
    return str(found[0]) if len(found) == 1 and is_unit(found[0]) else ""
