"""A table of text cells, and its columns as numbers or times."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from decimal import Decimal
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tropism.core.errors import InputError, unknown
from tropism.core.tables.clock import DAY, SERIAL_DAYS, are_spreadsheet_dates
from tropism.core.tables.units import split_unit

MISSING = ("", "na", "n/a", "nan", "null", "none", "#n/a")
# 1,234 can be read either way; these cannot.
_SURE_COMMA = (
    r"^[-+−]?(\d*,(\d{1,2}|\d{4,})|(0|\d{4,}),\d+|\d{1,3}([. ]\d{3})+,\d+)([eE][-+]?\d+)?$"
)
_SURE_POINT = r"^[-+−]?(\d*\.(\d{1,2}|\d{4,})|(0|\d{4,})\.\d+|\d{1,3}(,\d{3})+(\.\d+|,\d{3}))$"
_NUMERIC_DATE = r"^(\d{1,2})([-/.])(\d{1,2})[-/.]\d{2,4}\b"
_GROUPED = r"^[-+]?[1-9]\d{{0,2}}([{}]\d{{3}})+([{}]\d*)?$"


def column_key(name: str) -> str:
    """What is left of a name once letter case and word separators are ignored.

    >>> column_key(" Flow Rate ") == column_key("flow_rate")
    True
    """
    folded = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\s_]+|(?<=\w)-(?=[^\W\d])", "", folded)


@dataclass(frozen=True)
class Table:
    """Trimmed text `cells` (empty is `""`), and for each row its number in the file.

    Columns are found by `column_key`. Every error names file, row and column. `units` holds the
    cells of a row of units, by column.
    """

    source: str
    cells: pl.DataFrame
    rows: NDArray[np.int64]
    separator: str = ","
    units: Mapping[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return self.cells.height

    @property
    def names(self) -> list[str]:
        """The header, as written."""
        return self.cells.columns

    def find(self, *names: str) -> str | None:
        """The header's own spelling of the first of `names` that it has."""
        for name in names:
            found = self._by_key.get(column_key(name), [])
            if name in found and f"{name}_" not in found:
                return name
            if len(found) > 1:
                raise InputError(f'{self.source}: several columns are called "{name}"; rename one')
            if found:
                return found[0]
        return None

    def find_quantity(self, name: str) -> str | None:
        """As `find`, but failing that past a unit: `flow` finds `Flow (l/min)`."""
        if found := self.find(name):
            return found
        key = column_key(name)
        alike = [each for each in self.names if column_key(split_unit(each)[0]) == key]
        if len(alike) > 1:
            raise InputError(f'{self.source}: "{name}" could be "{alike[0]}" or "{alike[1]}"')
        return alike[0] if alike else None

    def unit(self, name: str) -> str:
        """A column's unit, from the row of units or from its name; empty if none is stated."""
        found = self.column(name).name
        return self.units.get(found) or split_unit(found)[1]

    def column(self, name: str) -> pl.Series:
        """A column's cells; an unknown name is an error that lists the columns."""
        found = self.find(name)
        if found is None:
            bare = len(self.names) > 1 and all(re.match(r"[-+]?\.?\d", n) for n in self.names)
            hint = "; if the file has no header, add a row of names" if bare else ""
            raise InputError(f"{self.source}: {unknown('column', name, self.names)}{hint}")
        return self.cells[found]

    def fault(self, index: int, name: str, expected: str) -> InputError:
        """An error about the cell of column `name` in the row at `index`."""
        cell = self.column(name)[int(index)]
        held = f'"{cell[:60]}"' if cell else "empty"
        return InputError(
            f'{self.source}, row {self.rows[index]}: "{name}" is {held}; expected {expected}'
        )

    def texts(self, name: str) -> list[str]:
        """A column as written: `007` stays `007`."""
        return self.column(name).to_list()

    def numbers(self, name: str, *, missing: bool = False) -> NDArray[np.float64]:
        """A column of finite numbers. With `missing`, an empty or "n/a" cell is NaN."""
        return self._numerals(name, missing).cast(pl.Float64).to_numpy(writable=True)

    def matrix(self, names: Sequence[str], *, missing: bool = False) -> NDArray[np.float64]:
        """`numbers` of several columns, with shape (rows, len(names))."""
        columns = [self.numbers(name, missing=missing) for name in names]
        return np.column_stack(columns) if columns else np.empty((len(self), 0))

    def decimals(self, name: str, *, missing: bool = False) -> list[Decimal | None]:
        """A column of exact numbers. With `missing`, an empty cell is None."""
        return [None if cell is None else Decimal(cell) for cell in self._numerals(name, missing)]

    def date_orders(self, name: str) -> list[bool]:
        """The values of `day_first` that suit a column's dates; 03/01/2024 alone allows both."""
        parts = self.column(name).str.extract_groups(_NUMERIC_DATE).struct.unnest()
        leading, following = (parts[:, i].cast(pl.Int64) for i in (0, 2))
        if (leading > 12).any() or (parts[:, 1] == ".").any():
            return [True]
        return [False] if (following > 12).any() or (leading == following).all() else [False, True]

    def seconds(self, name: str, *, day_first: bool | None = None) -> NDArray[np.float64]:
        """A column of moments as seconds since 1970, in UTC if they name no zone.

        Numbers stay as they are, unless they are a spreadsheet's dates. Dates that can be read in
        two orders are refused unless `day_first` is given. For the time that passes between the
        rows of a log, see `read_clock`.
        """
        cells = self.column(name)
        if not cells.str.contains(r"\d[-/:]\d|\d\.\d+\.\d{4}\b|\pL{3}").any():
            numbers = self.numbers(name)
            return (numbers - SERIAL_DAYS[0]) * DAY if are_spreadsheet_dates(numbers) else numbers
        from dateutil import parser

        if day_first is None:
            day_first, *other = self.date_orders(name)
            if other:
                row = cells.str.contains(_NUMERIC_DATE).arg_true()[0]
                raise self.fault(row, name, "year-month-day, which has one reading")
        cells = cells.str.replace(r"(\d:\d\d:\d\d):(\d{3})\b", "${1}.${2}")  # milliseconds
        seconds = np.empty(len(cells))
        for index, cell in enumerate(cells):
            try:
                iso = cell[:4].isdigit() and cell[4:5] == "-" and cell[-1].isdigit()
                moment = (
                    datetime.fromisoformat(cell)
                    if iso
                    else parser.parse(cell, dayfirst=day_first and not cell[:4].isdigit())
                )
            except (ValueError, OverflowError):
                raise self.fault(index, name, "a date and time") from None
            seconds[index] = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        return seconds

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.names:
            names.setdefault(column_key(name), []).append(name)
        return names

    @cached_property
    def _marks(self) -> tuple[bool, bool]:
        """Whether any cell is sure to have a decimal comma, and any a decimal point."""
        comma, point = (
            any(column.str.contains(sure).any() for column in self.cells)
            for sure in (_SURE_COMMA, _SURE_POINT)
        )
        return comma, point

    def _numerals(self, name: str, missing: bool) -> pl.Series:
        """A column spelt as Python spells numbers, with null for a missing cell."""
        cells = self.column(name)
        if self.separator == "," or not self._marks[0]:
            values = cells.cast(pl.Float64, strict=False)
            if not values.null_count() and values.is_finite().all():
                return cells
        cells = cells.str.normalize("NFKC").str.replace_all("−", "-", literal=True)
        cells = self._with_points(name, cells)
        absent = cells.str.to_lowercase().is_in(MISSING)
        good = cells.cast(pl.Float64, strict=False).is_finite().fill_null(False)
        bad = ~(good | absent) if missing else ~good
        if bad.any():
            raise self.fault(bad.arg_true()[0], name, "a number" + " or an empty cell" * missing)
        return cells.set(absent, None)

    def _with_points(self, name: str, cells: pl.Series) -> pl.Series:
        comma, point = (cells.str.contains(sure).any() for sure in (_SURE_COMMA, _SURE_POINT))
        if not comma and not point:
            comma, point = self._marks
        doubtful = cells.str.contains(r"^[-+]?[1-9]\d{0,2},\d{3}$")
        if doubtful.any() and comma == point and (comma or self.separator != ","):
            raise self.fault(
                doubtful.arg_true()[0], name, "a decimal point or no thousands separator"
            )
        groups, mark = (". '", ",") if comma and not point else (", '", ".")
        grouped = cells.str.contains(_GROUPED.format(groups, mark))
        cells = cells.str.replace_all(f"[{groups}]", "").zip_with(grouped, cells)
        return cells.str.replace(mark, ".", literal=True)
