"""Putting the rows of an uneven log on an even grid of times."""

import numpy as np

from tropism.core.errors import InputError
from tropism.learn.identification.arrays import Array
from tropism.learn.identification.refine import Record

MAX_GROWTH = 20
"""The grid may have so many times the log's rows. More would be mostly invented."""
BRIDGED = 1.5
"""An output is interpolated between readings that are at most so many usual steps apart."""


def resampled(record: Record, times: Array, period: float, source: str) -> tuple[Record, str]:
    """The record at every `period` from its first time, and a note of what that took.

    An input holds its last value, also where it is NaN. An output is missing inside a gap. Of rows
    with the same time, the last counts, but the first row is kept as the one before a step.
    """
    times = times - times[0]
    if times[1] == 0:
        times = np.r_[0, times[1:] + period]
    count = int(times[-1] / period + 1e-6) + 1
    if count > MAX_GROWTH * len(times):
        raise InputError(
            f"{source}: its {len(times):,} rows would become {count:,} at a period of {period:g}; "
            "split it at its gaps, or give a longer --dt"
        )
    grid = period * np.arange(count, dtype=np.float64)
    usual = max(period, float(np.median(np.diff(times))))
    u, y = (np.full((count, each.shape[1]), np.nan) for each in record)
    for column, held in zip(record.u.T, u.T, strict=True):
        known = ~np.isnan(column)
        if not known.any():
            raise InputError(f"{source}: an input has no value in any row")
        # A row that was stamped a little late still belongs to its sample.
        rows = np.searchsorted(times[known], grid + period / 2) - 1
        held[:] = column[known][rows.clip(0)]
    for column, read in zip(record.y.T, y.T, strict=True):
        if (known := ~np.isnan(column)).any():
            read[:] = _readings(grid, times[known], column[known], usual, period)
    empty = np.count_nonzero(np.isnan(y).all(axis=1))
    note = f"{source}: {len(times):,} rows were resampled to {count:,}, at a period of {period:g}"
    return Record(u, y), note + f"; {empty:,} have no reading, and hold the inputs" * bool(empty)


def _readings(grid: Array, times: Array, values: Array, usual: float, period: float) -> Array:
    """The reading that was taken near each time of the grid, or else one between close neighbours.

    A near reading is taken whole, so that a logger's code stays one value that can be screened.
    """
    after = np.searchsorted(times, grid, side="right").clip(max=len(times) - 1)
    before = (after - 1).clip(0)
    nearest = np.where(times[after] - grid <= grid - times[before], after, before)
    inside = (times[0] <= grid) & (grid <= times[-1])
    bridged = inside & (times[after] - times[before] <= BRIDGED * usual)
    between = np.where(bridged, np.interp(grid, times, values), np.nan)
    return np.where(np.abs(times[nearest] - grid) < period / 2, values[nearest], between)
