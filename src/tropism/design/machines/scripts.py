"""Steps as tables: a row for each, with a column for the event, each input and the transition."""

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tropism.core.errors import InputError, InputWarning, unknown
from tropism.core.files import PathLike
from tropism.core.tables import Table, read_table, write_table
from tropism.core.tables.table import column_key
from tropism.design.machines.results import Step

if TYPE_CHECKING:
    from tropism.design.machines.assembly import Slot

_TRUTHS = {
    **dict.fromkeys(("true", "yes", "on", "1", "1.0"), True),
    **dict.fromkeys(("false", "no", "off", "0", "0.0"), False),
}


def read_steps(
    path: PathLike, inputs: "Sequence[Slot]" = (), events: Sequence[str] | None = None
) -> list[Step]:
    """The steps of a CSV file or workbook. An input whose cell is empty keeps its level.

    Given a network's `events`, the table may have only those, in any letter case.
    """
    names = [slot.name for slot in inputs]
    known = [*names, *(key for key in ("event", "transition", "step") if key not in names)]
    table = read_table(path, known)
    used = {table.find(name) for name in known}
    for column in table.names:
        if column not in used:
            cause = unknown("column", column, known)
            if not all(map(table.find, names if events == [] else [*names, "event"])):
                raise InputError(f"{path}: {cause}")  # it may be meant for the one that is missing
            warnings.warn(f"{path}: left out: {cause}", InputWarning, stacklevel=2)
    columns = {slot.name: _levels(table, slot) for slot in inputs if table.find(slot.name)}
    pulses, transitions = (
        _names(table, key) if key not in names and table.find(key) else [""] * len(table)
        for key in ("event", "transition")
    )
    if events is not None:
        pulses = _respelt(table, pulses, ["tick", *events])
    steps: list[Step] = [{} for _ in pulses]
    for row, step in enumerate(steps):
        if pulses[row]:
            step["event"] = pulses[row]
        if transitions[row]:
            step["transition"] = transitions[row]
        if levels := {name: each[row] for name, each in columns.items() if each[row] is not None}:
            step["inputs"] = levels
    return steps


def _names(table: Table, key: str) -> list[str]:
    """Without the apostrophe that keeps a name from being a spreadsheet's formula."""
    return table.column(key).str.replace(r"^'([-=+@])", "$1").to_list()


def _respelt(table: Table, cells: list[str], events: Sequence[str]) -> list[str]:
    spellings = {"": ""} | {name: name for name in events}
    for cell in dict.fromkeys(cells):
        if cell not in spellings:
            alike = [name for name in events if column_key(name) == column_key(cell)]
            if len(alike) != 1:
                row = table.rows[cells.index(cell)]
                raise InputError(f"{table.source}, row {row}: {unknown('event', cell, events)}")
            spellings[cell] = alike[0]
    return [spellings[cell] for cell in cells]


def _levels(table: Table, slot: "Slot") -> list[Any]:
    if slot.labels:
        cells = table.texts(slot.name)
        for row, cell in enumerate(cells):
            if cell and cell.lower() not in _TRUTHS:
                raise table.fault(row, slot.name, "true or false")
        return [_TRUTHS.get(cell.lower()) for cell in cells]
    values = table.decimals(slot.name, missing=True)
    for row, value in enumerate(values):
        if value is not None and not (slot.low <= value <= slot.high and value == int(value)):
            raise table.fault(row, slot.name, f"a whole number from {slot.low} to {slot.high}")
    return [None if value is None else int(value) for value in values]


def write_steps(path: PathLike, steps: Sequence[Step]) -> None:
    """Save steps so that `read_steps` gives them back."""
    columns: dict[str, list[Any]] = {"step": list(range(1, len(steps) + 1))}
    columns["event"] = [step.get("event", "") for step in steps]
    if any("transition" in step for step in steps):
        columns["transition"] = [step.get("transition", "") for step in steps]
    for name in dict.fromkeys(name for step in steps for name in step.get("inputs", {})):
        columns[name] = [step.get("inputs", {}).get(name) for step in steps]
    write_table(path, list(columns), zip(*columns.values(), strict=True))
