"""When each row of a log was measured. Nothing that a cell leaves out is taken from today."""

import re
import time
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tropism.core.errors import InputError
from tropism.core.tables import Table
from tropism.core.tables.clock import DAY, SERIAL_DAYS
from tropism.core.tables.units import split_unit

TIME = "measured at"
NAMES = (
    *("measuredat", "timestamp", "datetime", "time", "date", "ts", "epoch", "unixtime"),
    *("createdat", "created", "loggedat", "recordedat", "eventtime"),
)
"""The usual names of a column of times, in lower case and without separators, the surest first."""
SPREADSHEET_DAYS = 20_000, 80_000
"""Times between these are a spreadsheet's day numbers, from 1954 to 2119."""
EARLIEST_SECONDS, CLOCK_ERROR_SECONDS = 10**8, 300
ZONES = {
    "UTC": 0,
    "GMT": 0,
    "WET": 0,
    "WEST": 1,
    "CET": 1,
    "CEST": 2,
    "EET": 2,
    "EEST": 3,
    "MSK": 3,
    "EST": -5,
    "EDT": -4,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
    "HST": -10,
    "SGT": 8,
    "HKT": 8,
    "JST": 9,
    "KST": 9,
    "AEST": 10,
    "AEDT": 11,
    "NZST": 12,
    "NZDT": 13,
}
"""Hours ahead of UTC. CST, IST and BST are absent, since each names several zones."""

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = (
    r"(?i)\b(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}\b|\d\d?[-/]\d\d?[-/]\d\d\b"
    rf"|\d\d\.\d\d\.\d\d\b|\d{{8}}[T ]\d"
    rf"|\d+[-/. ]*{_MONTH}[-/., ]*\d{{2,4}}(?:$|[^:\d]|:\d\d:\d\d:)"
    rf"|{_MONTH}\.? +\d\d?\b.*\b\d{{4}}\b)"
)
"""A year, a month and a day."""
_TIME_OF_DAY = r"(?i)^\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:[a-z]{1,5}|[-+][\d:]+)?$"
_ZONE = re.compile(
    r"(?P<clock>\d:\d\d(?::\d\d)?(?:[.,]\d+)?+(?: ?[ap]m\b)?+)(?P<offset> ?[-+]\d\d:?\d\d)?"
    rf" ?\(?(?!{_MONTH})(?P<zone>[a-z]{{2,5}})\b\)?(?P<shift>[-+]\d\d?(?::?\d\d)?\b)?",
    re.IGNORECASE,
)


def moments_of(table: Table, taken: Collection[str | None]) -> NDArray[np.float64] | None:
    """Return each row's seconds since 1970, or None if no column outside `taken` holds times.

    A time that names no zone is in UTC.

    Raises
    ------
    InputError
        If a time lacks part of its date, has an unknown zone, or lies in the future.
    """
    free = [name for name in table.names if name not in taken and any(table.texts(name))]
    named = [name for key in NAMES for name in free if _key(name) == key]
    clocks = [name for name in dict.fromkeys(named + free) if _is_time_of_day(table, name)]
    dated = [name for name in free if table.column(name).str.contains(_DATE).all()]
    usual = [name for name in named if name not in clocks]
    if not usual and len(dated) > 1:
        raise InputError(
            f'{table.source}: "{dated[0]}" and "{dated[1]}" both hold times; '
            'head the one to use "time"'
        )
    if (column := next(iter(usual + dated), None)) is None:
        if clock := next((name for name in clocks if name in named), None):
            raise table.fault(0, clock, 'a date too, there or in a column "date"')
        return None
    seconds = _seconds(table, column, table.column(column))
    if clocks and (clocks[0] in named or "time" in _key(clocks[0])) and not (seconds % DAY).any():
        seconds += _since_midnight(table, clocks[0])
    faults = {
        "a date and time, or seconds since 1970": seconds < EARLIEST_SECONDS,
        "a time in the past (one without a zone, such as +02:00, is in UTC)": (
            seconds > time.time() + CLOCK_ERROR_SECONDS
        ),
    }
    for expected, wrong in faults.items():
        if wrong.any():
            raise table.fault(int(wrong.argmax()), column, expected)
    return seconds


def _key(name: str) -> str:
    return re.sub(r"[\W_]+|(?<=[\W_])(utc|[mun]?s)$", "", split_unit(name)[0].casefold())


def _is_time_of_day(table: Table, name: str) -> bool:
    """A spreadsheet saves one as a fraction of a day, if the cell has lost its format."""
    cells = table.column(name)
    is_fraction = _key(name) == "time" and cells.str.contains(r"^0([.,]\d+)?$").all()
    return is_fraction or cells.str.contains(_TIME_OF_DAY).all()


def _since_midnight(table: Table, name: str) -> NDArray[np.float64]:
    cells = table.column(name)
    if cells.str.contains(":").all():
        return _seconds(table, name, "1970/01/01 " + cells)
    return np.round(table.numbers(name) * DAY, 3)


def _seconds(table: Table, name: str, cells: pl.Series) -> NDArray[np.float64]:
    """Read `cells`, which stand for the column `name`, as dates or as counts."""
    if cells.str.contains(r"^(19|20)\d{6}(\d{6})?$").all():
        cells = cells.str.replace(r"^(\d{4})(\d\d)(\d\d)", "${1}/${2}/${3} ").str.strip_chars()
    if not cells.str.contains(r"\d[-/:]\d|\d\.\d+\.\d|\pL{3}").any():
        return _counted(table.numbers(name))
    if (undated := ~cells.str.contains(_DATE)).any():
        raise table.fault(undated.arg_true()[0], name, "a date and time, with its year")
    cells = cells.str.strip_chars("[]").str.replace(r"(/\d{4}):", "${1} ")  # as web servers write
    texts, hours = cells.to_list(), np.zeros(len(cells))
    for row in cells.str.contains(r":\d\d.*\pL{2}").arg_true():
        if found := _ZONE.search(texts[row]):
            if (ahead := _hours_ahead(found)) is None:
                raise table.fault(row, name, f"an offset such as +02:00 for {found['zone']}")
            kept = found["clock"] + (found["offset"] or "").strip()
            texts[row], hours[row] = texts[row].replace(found[0], kept), ahead
    plain = replace(table, cells=pl.DataFrame({name: texts}))
    return plain.seconds(name) - 3600 * hours


def _hours_ahead(found: re.Match[str]) -> float | None:
    """Return the hours that a zone's name adds to what the rest of its cell says."""
    if found["offset"]:
        return 0
    if (hours := ZONES.get(found["zone"].upper())) is None or not found["shift"]:
        return hours
    digits = found["shift"][1:].replace(":", "")
    whole, minutes = (digits[:-2], digits[-2:]) if len(digits) > 2 else (digits, "0")
    return (int(whole) + int(minutes) / 60) * (-1 if found["shift"][0] == "-" else 1)


def _counted(numbers: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return a spreadsheet's days, or a count from 1970 of seconds or their parts, as seconds."""
    if ((SPREADSHEET_DAYS[0] < numbers) & (numbers < SPREADSHEET_DAYS[1])).all():
        return np.round((numbers - SERIAL_DAYS[0]) * DAY, 3)
    middle = np.median(numbers)
    parts = next((each for each in (1e9, 1e6, 1e3) if middle / each >= EARLIEST_SECONDS), 1.0)
    return numbers / parts
