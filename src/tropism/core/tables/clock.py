"""A log's clock: numbers in some unit, stopwatch readings, times of day, or dates."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tropism.core.errors import InputError, unknown
from tropism.core.tables.units import SECONDS_IN, time_unit

if TYPE_CHECKING:
    from tropism.core.tables.table import Table

DAY = SECONDS_IN["d"]
SERIAL_DAYS = (25_569, 73_051)
"""The years 1970 and 2100 as spreadsheets count them, in days since 30 December 1899."""
UNIX_SECONDS = (6e8, 4.2e9)
"""About the years 1989 and 2103, in seconds since 1970."""
DATE_LIKE = r"\d[-/:]\d|\d\.\d+\.\d{4}\b|\d.*\pL{3}|\pL{3}.*\d"

_COLONS = r"^(?:(\d+) days?,? )?(\d+):([0-5]?\d)(?::([0-5]?\d))?(?:[.,:](\d+))?$"


class AmbiguousClockError(InputError):
    """A clock can be read in two units, and nothing in the file says which."""


class Clock(NamedTuple):
    """The times of a table's rows.

    Attributes
    ----------
    times
        One for each row, from any origin.
    unit
        A key of `SECONDS_IN`, or None for numbers whose unit is not stated.
    form
        How the cells were read, in words for a report.
    """

    times: NDArray[np.float64]
    unit: str | None
    form: str

    @property
    def seconds(self) -> NDArray[np.float64]:
        """The times in seconds, which numbers without a unit are taken to be."""
        return self.times * SECONDS_IN[self.unit or "s"]


def read_clock(table: "Table", name: str, unit: str | None = None) -> Clock:
    """Read the column that says when each row was logged.

    Numbers keep their unit. Dates, times of day, stopwatch readings, Unix times and the day
    numbers of spreadsheets become seconds. A clock that passes midnight goes on counting.

    Parameters
    ----------
    table, name
        The table, and its column of times.
    unit
        A unit of time, `mm:ss` or `hh:mm`. It overrides what the header states.

    Raises
    ------
    AmbiguousClockError
        If the cells can be read in two units, as `12:05` can.
    InputError
        If a cell is no time, or `unit` is unknown.
    """
    if unit is not None and time_unit(unit) is None:
        raise InputError(unknown("unit of time", unit, [*SECONDS_IN, "mm:ss", "hh:mm"]))
    cells, stated = table.column(name), time_unit(unit or table.unit(name)) or time_unit(name)
    if cells.str.contains(_COLONS).any():
        return _with_colons(table, name, stated)
    if cells.str.contains(DATE_LIKE).any() and not cells.str.contains(r"^[\d.,+-]+[eE]").any():
        # Read in the wrong order, a log would leap by months where its day changes.
        readings = [table.seconds(name, day_first=first) for first in table.date_orders(name)]
        seconds = min(readings, key=lambda each: np.abs(np.diff(each)).max(initial=0))
        of_day = not cells.str.contains(r"\d[-/]\d|\d{4}|\pL{3}").any()  # as in 11:59:55 PM
        return Clock(_unwrapped(seconds, DAY) if of_day else seconds, "s", "dates and times")
    return _with_numbers(table, name, stated)


def _with_colons(table: "Table", name: str, stated: str | None) -> Clock:
    parts = table.column(name).str.extract_groups(_COLONS).struct.unnest()
    if (unread := parts[:, 1].is_null()).any():
        raise table.fault(unread.arg_true()[0], name, "a time such as 0:12:05")
    days, first, second, third = parts[:, :4].cast(pl.Float64).fill_null(0).to_numpy().T
    fraction = ("0." + parts[:, 4].fill_null("0")).cast(pl.Float64).to_numpy()
    has_three = parts[:, 3].is_not_null().to_numpy()
    with_hours = days * DAY + first * 3600 + second * 60 + third + fraction
    with_minutes = first * 60 + second + fraction
    if has_three.any():  # a stopwatch goes from 59:59 to 1:00:00
        times = np.where(has_three, with_hours, with_minutes)
        return Clock(_unwrapped(times, DAY), "s", "h:mm:ss")
    passes_midnight = ((first[:-1] == 23) & (first[1:] == 0)).any()
    if stated in ("mm:ss", "min", "s") or (not stated and (fraction.any() or first.max() > 23)):
        return Clock(_unwrapped(with_minutes, 3600), "s", "mm:ss")
    if stated or passes_midnight or table.find("date"):
        return Clock(_unwrapped(with_hours, DAY), "s", "hh:mm")
    raise AmbiguousClockError(
        f'{table.source}: "{name}" can be minutes and seconds, or hours and minutes; '
        f'head it "{name} (mm:ss)" or "{name} (hh:mm)"'
    )


def _unwrapped(seconds: NDArray[np.float64], dial: float) -> NDArray[np.float64]:
    """Add a turn of the `dial` wherever the clock falls back by most of one."""
    turns = np.cumsum(np.diff(seconds, prepend=seconds[:1]) < -dial / 2)
    return np.asarray(seconds + dial * turns)


def _with_numbers(table: "Table", name: str, stated: str | None) -> Clock:
    times = table.numbers(name)
    unit = stated if stated in SECONDS_IN else None
    if len(times) < 2:
        return Clock(times, unit, "numbers")
    for each in [unit] if unit else ["s", "ms", "µs", "ns"]:
        if UNIX_SECONDS[0] < times[0] * SECONDS_IN[each] < UNIX_SECONDS[1]:
            return Clock((times - times[0]) * SECONDS_IN[each], "s", f"Unix time in {each}")
    in_range = SERIAL_DAYS[0] < times.min() and times.max() < SERIAL_DAYS[1]
    step = abs(times[-1] - times[0]) / (len(times) - 1)
    as_dates = Clock((times - times[0]) * DAY, "s", "spreadsheet dates")
    if in_range and (unit == "d" or (unit is None and "date" in name.casefold())):
        return as_dates
    if unit is None and 0 < step < 1 and not _is_round(step):
        day_fractions = 0.01 < times[0] < 1  # times of day, saved without their format
        if (in_range or day_fractions) and _suits_a_logger(step * DAY):
            return as_dates
        if in_range:
            raise AmbiguousClockError(
                f'{table.source}: "{name}" can be seconds, or the dates of a spreadsheet; '
                f'head it "{name} (s)" or "{name} (d)"'
            )
    return Clock(times, unit, "numbers")


def are_spreadsheet_dates(numbers: NDArray[np.float64]) -> bool:
    """Say whether numbers that should be moments are a spreadsheet's days, and not seconds."""
    if len(numbers) < 2 or not SERIAL_DAYS[0] < numbers.min() <= numbers.max() < SERIAL_DAYS[1]:
        return False
    step = float(np.median(np.abs(np.diff(numbers))))
    return 0 < step < 1 and not _is_round(step)


def _is_round(step: float) -> bool:
    leading = step / 10 ** math.floor(math.log10(step))
    return any(math.isclose(leading, each, rel_tol=0.005) for each in (1, 2, 2.5, 4, 5, 8, 10))


def _suits_a_logger(seconds: float) -> bool:
    """Say whether people set such a period: round, whole under a minute, or fitting the hour."""
    if seconds < 0.99:
        return _is_round(seconds)
    count = seconds if seconds < 60 else max(3600 / seconds, seconds / 3600)
    return math.isclose(count, round(count), rel_tol=0.005)
