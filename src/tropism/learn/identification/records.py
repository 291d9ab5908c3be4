"""Reading logged experiments: named columns, and one even sample period."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tropism.core.errors import InputError
from tropism.core.files import PathLike
from tropism.learn.identification.refine import Record

if TYPE_CHECKING:
    from tropism.core.tables import Table

PERIOD_TOLERANCE = 0.01
"""Steps and periods that differ by less than this share are the same."""


@dataclass(frozen=True)
class Logs:
    """Experiments with their columns' names. `dt` is None if no file has a time column."""

    records: Sequence[Record]
    inputs: Sequence[str]
    outputs: Sequence[str]
    dt: float | None
    scheduling_only: int = 0
    """How many of the last inputs only schedule the plant."""


def read_logs(
    paths: Sequence[PathLike],
    inputs: Sequence[str],
    outputs: Sequence[str],
    *,
    dt: float | None = None,
    need_outputs: bool = True,
) -> Logs:
    """Read one experiment from each file. Their periods must agree, with `dt` too if given."""
    from tropism.core.tables import column_key, read_table

    keys = [column_key(name) for name in (*inputs, *outputs)]
    for index, name in enumerate((*inputs, *outputs)):
        if keys[index] in keys[:index]:
            raise InputError(f'the column "{name}" is named twice among inputs and outputs')
    records, measured = [], None
    for path in paths:
        table = read_table(path, expect=["time", *inputs, *outputs])
        u, y = table.matrix(inputs), np.full((len(table), len(outputs)), np.nan)
        if not len(table):
            raise InputError(f"{path}: has no rows")
        for index, name in enumerate(outputs):
            if need_outputs or table.find(name):
                y[:, index] = table.numbers(name, missing=True)
        records.append(Record(u, y))
        if table.find("time") and len(table) > 1:
            period, expected = _period(table), measured or dt
            if expected and not math.isclose(period, expected, rel_tol=PERIOD_TOLERANCE):
                raise InputError(f"{path}: the sample period is {period:g}; expected {expected:g}")
            measured = measured or period
    return Logs(records, inputs, outputs, measured or dt)


def _period(table: "Table") -> float:
    times = table.seconds("time")
    steps = np.diff(times)
    usual = float(np.quantile(steps, 0.5, method="lower"))
    # Times that were rounded make steps that differ by one unit of their last digit. That unit
    # must be well under a step, or a lost row would pass for rounding.
    slack = PERIOD_TOLERANCE * usual
    for sample in (times[:100], times[-100:]) if usual > 0 else ():
        units = 10.0 ** (math.floor(math.log10(usual / 2.5)) - np.arange(3))
        whole = [
            unit for unit in units if np.abs(sample / unit - np.rint(sample / unit)).max() < 1e-3
        ]
        slack = max(slack, 1.01 * max(whole, default=0))
    uneven = (np.abs(steps - usual) > slack) | (steps <= 0)
    period = float(times[-1] - times[0]) / len(steps)
    if not uneven.any():  # rounding does not add up, but a change of pace does
        astray = np.abs(times - times[0] - period * np.arange(len(times)))[1:]
        uneven = (astray > max(2 * slack, usual / 2)) & (astray == astray.max())
    if uneven.any():
        index = int(uneven.argmax()) + 1
        expected = f"even steps of {usual:g}" if usual > 0 else "times that increase"
        raise table.fault(index, "time", f"{expected}, but the step is {steps[index - 1]:g}")
    return float(f"{period:.12g}")
