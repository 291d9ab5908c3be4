"""The plant under a table of inputs, with no controller."""

from dataclasses import dataclass

import numpy as np

from tropism.core.errors import InputError
from tropism.core.files import PathLike
from tropism.core.progress import track
from tropism.core.tables import read_clock, read_table
from tropism.learn.reactor.plant import MAX_BORATION, MAX_DILUTION, MAX_ROD, Array, Plant
from tropism.learn.reactor.signals import MAX_HOURS

RANGES = {
    "load": (0, 1.2),
    "rod_bottom": (0, MAX_ROD),
    "rod_top": (0, MAX_ROD),
    "boration": (0, MAX_BORATION),
    "dilution": (0, MAX_DILUTION),
    "flow": (0.1, 2),
}
FINE_STEP = 0.05


@dataclass(frozen=True)
class Transient:
    """The outputs at each row's time."""

    time: Array
    power: Array
    t_avg: Array
    axial_offset: Array
    boron: Array


def simulate(path: PathLike) -> Transient:
    """Run from full load through a table of `time` in s and inputs, each held to the next row.

    Returns
    -------
    Transient
        The outputs at each row's time.

    Raises
    ------
    InputError
        If a column is missing, an input is out of range, or the times do not rise.
    """
    table = read_table(path, expect=["time", *RANGES])
    clock = table.find_quantity("time") or "time"
    times, inputs = read_clock(table, clock).seconds, []
    if not len(table):
        raise InputError(f"{path}: has no rows")
    for name, (low, high) in RANGES.items():
        column = table.find_quantity(name)
        absent = name == "flow" and not column
        inputs.append(np.ones(len(table)) if absent else table.numbers(column or name))
        for index in np.flatnonzero((inputs[-1] < low) | (inputs[-1] > high))[:1]:
            raise table.fault(index, column or name, f"a number from {low:g} to {high:g}")
    for index in np.flatnonzero(np.diff(times) <= 0)[:1]:
        raise table.fault(index + 1, clock, "a later time than the row before")
    if times[-1] - times[0] > 3600 * MAX_HOURS:
        raise InputError(f"{path}: lasts longer than the limit of {MAX_HOURS:,} hours")
    plant, outputs = Plant(step=FINE_STEP), np.empty((len(table), 4))
    outputs[0] = plant.outputs()
    holds = np.column_stack([np.diff(times), np.transpose(inputs)[:-1]])
    for row in track(range(len(holds)), "Simulating"):
        plant.hold(*holds[row].tolist())
        outputs[row + 1] = plant.outputs()
    return Transient(times, *outputs.T)
