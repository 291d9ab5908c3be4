"""Finding a log's clock among its columns, and the sample period in it."""

import math
import re
from collections.abc import Collection
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from tropism.core.errors import InputError
from tropism.core.tables import (
    AmbiguousClockError,
    Clock,
    Table,
    column_key,
    read_clock,
    split_unit,
    time_unit,
)
from tropism.learn.identification.arrays import Array
from tropism.learn.identification.settings import Timing

NO_CLOCK = "none"
"""Given as the name of the clock, this has the rows taken as evenly spaced."""

_CLOCK_NAME = re.compile(
    r"(date|elapsed|run|sample|log|local|unix|utc|rel(ative)?)?(time|zeit|uhrzeit|temps|tiempo)"
    r"(stamp|stempel)?(utc|local|elapsed)?|elapsed|clock|epoch|stamp"
)
_STAMP = r"^\d+:\d\d|\d[-/.]\w+[-/.]\d|\d:\d\d:\d"


class Sampling(NamedTuple):
    """A file's sample period, in the `unit` of the `column` that gave it."""

    column: str
    period: float
    unit: str | None
    form: str
    jitter: float
    """The standard deviation of the steps, as a share of the period."""
    newest_first: bool
    times: Array
    """Of the rows, oldest first."""


def find_sampling(
    table: Table,
    signals: Collection[str],
    *,
    column: str | None = None,
    unit: str | None = None,
    dt: float | None = None,
    limits: Timing,
) -> Sampling | None:
    """Read the clock: the given `column`, or else the one among those that are not `signals`.

    A known period `dt` settles a clock that has two readings. Without a clock, the result is None.
    """
    if len(table) < 2 or (column == NO_CLOCK and not table.find(column)):
        return None
    if column := (column and (table.find_quantity(column) or column)) or table.find("time"):
        return _sampling(table, column, unit, dt, limits)
    # A name that repeats has had "_" added. Such a column is read only if it is asked for.
    repeated = {name.rstrip("_") for name in set(table.names) & {f"{n}_" for n in table.names}}
    others = [n for n in table.names if n not in signals and n.rstrip("_") not in repeated]
    for name in filter(lambda name: _CLOCK_NAME.fullmatch(_quantity(name)), repeated):
        raise InputError(f'{table.source}: several columns are called "{name}"; rename one')
    named = [name for name in others if _CLOCK_NAME.fullmatch(_quantity(name))]
    likely = [name for name in others if name in named or _looks_like_a_clock(table, name)]
    found, faults = [], []
    for name in likely:
        try:
            found.append(_sampling(table, name, unit, dt, limits))
        except InputError as error:  # such as a date that stands beside the time of day
            faults.append(error)
    if faults and not found:
        raise faults[-1]
    if not found and dt is None:
        _refuse_unnamed_clock(table, others, limits)
    return _agreed(table, found, limits) if found else None


def _quantity(name: str) -> str:
    return re.sub(r"\W", "", column_key(split_unit(name)[0]))


def _looks_like_a_clock(table: Table, name: str) -> bool:
    """Its cells are dates or times; or it counts up, and is headed `t` or by a unit of time."""
    cells = table.column(name)
    if cells.head(20).str.contains(_STAMP).all():
        return True
    stated = table.unit(name)
    by_letter = _quantity(name) in ("t", "ts", "date", "datum") and not stated
    if not (by_letter or time_unit(stated) or time_unit(name)):
        return False
    with suppress(InputError):
        # A temperature headed T can rise throughout, but not by steps of one size.
        steps = np.diff(table.numbers(name))
        usual = np.median(steps)
        return bool(usual and np.mean(np.abs(steps / usual - 1) < 0.5) > 0.8) or name == "t"
    return False


def _refuse_unnamed_clock(table: Table, names: Collection[str], limits: Timing) -> None:
    """A column that counts up evenly may be the time. Only a step of 1 makes no difference."""
    for name in names:
        try:
            steps = np.diff(read_clock(table, name).times)
        except InputError:
            continue
        period = float(np.median(steps))
        even = np.abs(steps - period) < limits.max_jitter * abs(period)
        if even.mean() > 0.9 and not math.isclose(abs(period), 1, rel_tol=limits.period_tolerance):
            raise InputError(
                f'{table.source}: "{name}" goes up in even steps of {period:.3g}, as a clock does; '
                f'say --time "{name}" if it is one, or else give --dt'
            )


def _agreed(table: Table, found: list[Sampling], limits: Timing) -> Sampling:
    """The first of several clocks, if all give the same number for the period."""
    first = found[0]
    for other in found[1:]:
        if not math.isclose(other.period, first.period, rel_tol=limits.period_tolerance):
            raise InputError(
                f'{table.source}: "{first.column}" and "{other.column}" could both be the clock, '
                f"with periods of {first.period:g} and {other.period:g}; name one with --time"
            )
    return next((each for each in found if each.unit), first)


def _clock(table: Table, name: str, unit: str | None, dt: float | None) -> Clock:
    try:
        return read_clock(table, name, unit)
    except AmbiguousClockError as error:
        for each in ("s", "h", "d") if dt else ():
            clock = read_clock(table, name, each)
            if dt and clock.unit == "s" and math.isclose(_mean_step(clock), dt, rel_tol=0.1):
                return clock
        raise AmbiguousClockError(f"{error}, or give --time-unit") from None


def _mean_step(clock: Clock) -> float:
    return float(clock.times[-1] - clock.times[0]) / (len(clock.times) - 1)


def _sampling(
    table: Table, name: str, unit: str | None, dt: float | None, limits: Timing
) -> Sampling:
    clock = _clock(table, name, unit, dt)
    steps = np.diff(clock.times)
    if newest_first := bool((steps <= 0).all() and steps.any()):
        steps = -steps
    times = clock.times[::-1] if newest_first else clock.times
    usual = float(np.quantile(steps, 0.5, method="lower"))
    if usual <= 0:
        raise table.fault(
            int(np.argmax(steps <= 0)) + 1,
            name,
            "a later time than the row before; if the clock is too coarse, "
            f"say --time {NO_CLOCK} and give --dt",
        )
    typical = float(steps[np.abs(steps - usual) <= 0.6 * usual].mean())
    uneven = np.abs(steps - typical) > limits.max_jitter * typical
    if (steps < 0).any():
        expected = "a later time than the row before; split the log where its clock restarts"
        raise table.fault(int(np.argmax(steps < 0)) + 1, name, expected)
    if limits.resample:
        period = _rounded(typical, float(steps[~uneven].std()) / len(steps) ** 0.5)
        return Sampling(name, period, clock.unit, clock.form, 0.0, newest_first, times)
    if uneven.any():
        index = int(uneven.argmax())
        raise table.fault(
            index + 1,
            name,
            f"even steps of {typical:.4g}, but the step is {steps[index]:g}; "
            "give --resample, or split the log into one file for each stretch",
        )
    # Jitter averages out over a stretch of rows, but a change of pace does not.
    stretch = max(20, len(steps) // 20)
    elapsed = np.r_[0, np.cumsum(steps)]
    paces = (elapsed[stretch:] - elapsed[:-stretch]) / stretch
    if (astray := np.abs(paces / typical - 1)).max(initial=0) > limits.max_pace_change:
        index = int(astray.argmax())
        expected = f"even steps of {typical:.4g}, but from here they are {paces[index]:.4g}"
        raise table.fault(index + 1, name, f"{expected}; --resample evens them")
    period = _rounded(typical, float(steps.std()) / len(steps))
    jitter = float(steps.std()) / period
    return Sampling(name, period, clock.unit, clock.form, jitter, newest_first, times)


def _rounded(period: float, error: float) -> float:
    """The shortest decimal within three standard errors, so that a jittery 4.9998 is 5."""
    spellings = (float(f"{period:.{digits}g}") for digits in range(1, 13))
    return next(
        (each for each in spellings if abs(each - period) <= 3 * error), float(f"{period:.12g}")
    )
