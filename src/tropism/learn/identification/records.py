"""Reading logged experiments: named columns, and one even sample period."""

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from tropism.core.errors import InputError, InputWarning
from tropism.core.files import PathLike
from tropism.learn.identification.refine import Record
from tropism.learn.identification.resampling import resampled
from tropism.learn.identification.settings import Timing

if TYPE_CHECKING:
    from tropism.core.tables import Table
    from tropism.learn.identification.timing import Sampling


@dataclass(frozen=True)
class Logs:
    """Experiments with their columns' names.

    Attributes
    ----------
    records
        The inputs and outputs of each experiment, oldest row first.
    inputs, outputs
        The names of their columns.
    dt
        The sample period; None if no file has a clock and none was given.
    scheduling_only
        How many of the last inputs only schedule the plant.
    time_unit
        The unit of `dt`, if the files state one.
    clock
        How the period was found, in words.
    roles
        For each column of the files: input, output, schedule, clock or unused.
    units
        The units that the files state for inputs and outputs.
    warnings
        What was doubtful in the files.
    """

    records: Sequence[Record]
    inputs: Sequence[str]
    outputs: Sequence[str]
    dt: float | None
    scheduling_only: int = 0
    time_unit: str | None = None
    clock: str = "given"
    roles: Mapping[str, str] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    warnings: Sequence[str] = ()


def read_logs(
    paths: Sequence[PathLike],
    inputs: Sequence[str],
    outputs: Sequence[str],
    *,
    dt: float | None = None,
    need_outputs: bool = True,
    time: str | None = None,
    time_unit: str | None = None,
    dt_unit: str | None = None,
    timing: Timing | None = None,
) -> Logs:
    """Read one experiment from each file.

    Parameters
    ----------
    paths
        Tables with a row for each sample.
    inputs, outputs
        The columns to read. A name may leave out the unit: `flow` finds `Flow (l/min)`.
    dt, dt_unit
        The sample period, and its unit if that is known. The files' clocks must agree with it.
    need_outputs
        If false, an output that a file lacks has no readings.
    time
        The column of the clock, or "none". By default it is found by its name or its cells.
    time_unit
        The clock's unit, `mm:ss` or `hh:mm`, where the header does not say.
    timing
        How even the clock must be, and whether to resample.

    Returns
    -------
    Logs
        The experiments, and the role that each column took.

    Raises
    ------
    InputError
        If a column is missing, an input cell is empty, or the clock is uneven or ambiguous.
    """
    from tropism.core.tables import column_key, read_table
    from tropism.learn.identification.cells import plain_cells
    from tropism.learn.identification.timing import find_sampling

    keys = [column_key(name) for name in (*inputs, *outputs)]
    for index, name in enumerate((*inputs, *outputs)):
        if keys[index] in keys[:index]:
            raise InputError(f'the column "{name}" is named twice among inputs and outputs')
    limits = timing or Timing()
    records, notes = [], list[str]()
    samplings: list[tuple[PathLike, Sampling]] = []
    roles: dict[str, str] = {}
    units: dict[str, str] = {}
    for path in paths:
        with _noting(notes):
            table = read_table(path, expect=[time or "time", *inputs, *outputs])
        found = {name: table.find_quantity(name) for name in (*inputs, *outputs)}
        table, words = plain_cells(table, [found[name] or name for name in outputs])
        notes += words
        record = _record(table, found, len(inputs), need_outputs, limits.resample)
        signals = {c: "input" if n in inputs else "output" for n, c in found.items() if c}
        sampling = find_sampling(table, signals, column=time, unit=time_unit, dt=dt, limits=limits)
        if sampling:
            signals = {sampling.column: "clock"} | signals
            notes += _clock_warnings(path, sampling, limits)
            if sampling.newest_first:
                record = Record(record.u[::-1].copy(), record.y[::-1].copy())
            if limits.resample:
                sampling = sampling._replace(period=_grid_period(sampling, samplings, dt, dt_unit))
                record, note = resampled(record, sampling.times, sampling.period, str(path))
                notes.append(note)
            samplings.append((path, sampling))
        elif limits.resample:
            raise InputError(f"{path}: has no clock to resample by; name it with --time")
        records.append(record)
        roles |= {name: signals.get(name, "unused") for name in table.names}
        for name, column in found.items():
            unit = table.unit(column) if column else ""
            if unit and units.setdefault(name, unit).casefold() != unit.casefold():
                raise InputError(f'{path}: "{name}" is in {unit}; earlier files have {units[name]}')
    period, unit_of_time, clock = _common_period(samplings, dt, dt_unit, limits)
    return Logs(records, inputs, outputs, period, 0, unit_of_time, clock, roles, units, notes)


@contextmanager
def _noting(notes: list[str]) -> Iterator[None]:
    """Collect the reader's warnings, which belong with those of the result."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", InputWarning)
        yield
    notes += [str(each.message) for each in caught if each.category is InputWarning]


def _record(
    table: "Table", columns: Mapping[str, str | None], inputs: int, need_outputs: bool, gaps: bool
) -> Record:
    names = [column or name for name, column in columns.items()]
    u = table.matrix(names[:inputs], missing=gaps)
    if not len(table):
        raise InputError(f"{table.source}: has no rows")
    y = np.full((len(table), len(names) - inputs), np.nan)
    for index, name in enumerate(names[inputs:]):
        if need_outputs or table.find(name):
            y[:, index] = table.numbers(name, missing=True)
    return Record(u, y)


def _clock_warnings(path: PathLike, sampling: "Sampling", limits: Timing) -> Iterator[str]:
    if sampling.newest_first:
        yield f"{path}: the newest row comes first, so the rows were turned round"
    if sampling.jitter > limits.noted_jitter:
        yield (
            f'{path}: the steps of "{sampling.column}" vary by {sampling.jitter:.0%}, '
            "and were taken as even"
        )


def _converted(period: float, unit: str | None, wanted: str | None) -> float:
    """A period in the `wanted` unit. If either unit is unknown, they are taken to be the same."""
    from tropism.core.tables import SECONDS_IN

    return period * (SECONDS_IN[unit] / SECONDS_IN[wanted] if unit and wanted else 1)


def _grid_period(
    sampling: "Sampling",
    earlier: Sequence[tuple[PathLike, "Sampling"]],
    dt: float | None,
    dt_unit: str | None,
) -> float:
    """The period to resample at, in this clock's unit: the given one, or the first file's."""
    first = earlier[0][1] if earlier else sampling
    if dt is not None and not 0 < dt < math.inf:
        raise InputError(f"dt is {dt}; expected a positive number")
    return _converted(dt or first.period, dt_unit or first.unit, sampling.unit)


def _common_period(
    samplings: Sequence[tuple[PathLike, "Sampling"]],
    dt: float | None,
    dt_unit: str | None,
    limits: Timing,
) -> tuple[float | None, str | None, str]:
    """The period on which all clocks and `dt` agree, its unit, and where it came from."""
    if not samplings:
        return dt, dt_unit, "given" if dt is not None else "no clock found, so time counts in rows"
    first = samplings[0][1]
    unit = dt_unit or first.unit
    periods = [_converted(each.period, each.unit, unit) for _, each in samplings]
    expected = dt or periods[0]
    for (path, _), period in zip(samplings, periods, strict=True):
        if not math.isclose(period, expected, rel_tol=limits.period_tolerance):
            raise InputError(f"{path}: the sample period is {period:g}; expected {expected:g}")
    return periods[0], unit, f'from "{first.column}", read as {first.form}'
