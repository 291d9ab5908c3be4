"""Steps as tables: a row for each, with a column for the event, each input and the transition."""

import json
import warnings
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

from tropism.core.errors import InputError, InputWarning, unknown
from tropism.core.files import PathLike
from tropism.core.tables import Table, read_table, write_table
from tropism.core.tables.table import column_key
from tropism.design.machines.results import Step

if TYPE_CHECKING:
    from tropism.design.machines.assembly import Slot

_CHART_COLUMNS = ("data", "after", "timer")
_TRUTHS = {
    **dict.fromkeys(("true", "yes", "on", "1", "1.0"), True),
    **dict.fromkeys(("false", "no", "off", "0", "0.0"), False),
}


def read_steps(
    path: PathLike,
    inputs: "Sequence[Slot]" = (),
    events: Sequence[str] | None = None,
    spellings: Collection[str] = (),
) -> list[Step]:
    """Read the steps of a CSV file or workbook.

    Parameters
    ----------
    path
        A table with a row for each step.
    inputs
        A network's inputs. One whose cell is empty keeps its level.
    events
        A network's events. The table may have only those, in any letter case. With neither
        these nor inputs, the table is a chart's, and may have `data`, `after` and `timer`;
        any other column is then a field of the event's data.
    spellings
        The names in a chart's code. A field's column may have one in another letter case.

    Returns
    -------
    list of Step

    Raises
    ------
    InputError
        If a column or a cell does not fit.
    """
    for_chart = events is None and not inputs
    names = [slot.name for slot in inputs]
    keys = ("event", "transition", "step", *(_CHART_COLUMNS if for_chart else ()))
    known = [*names, *(key for key in keys if key not in names)]
    table = read_table(path, known)
    used = {table.find(name) for name in known}
    fields = [
        each for each in table.names if each not in used and for_chart and table.find("event")
    ]
    for column in table.names:
        if column not in used and column not in fields:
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
    if for_chart:
        _add_chart_columns(table, steps, {name: _spelt(name, spellings) for name in fields})
    return steps


def _field(table: Table, name: str) -> list[Any]:
    """A column as truths or numbers if it has nothing else, or as text. Empty cells are None."""
    cells = table.texts(name)
    if all(cell.lower() in ("", "true", "false") for cell in cells):
        return [_TRUTHS.get(cell.lower()) for cell in cells]
    try:
        numbers = table.decimals(name, missing=True)
    except InputError:
        return [cell or None for cell in cells]
    return [n if n is None else int(n) if n == int(n) else float(n) for n in numbers]


def _spelt(column: str, spellings: Collection[str]) -> str:
    alike = [each for each in spellings if each.casefold() == column.casefold()]
    return alike[0] if len(alike) == 1 else column


def _add_chart_columns(table: Table, steps: list[Step], fields: dict[str, str]) -> None:
    """`fields` has the name in the event's data for each further column."""
    for column, name in fields.items():
        if table.find("data"):
            raise InputError(f'{table.source}: has both "data" and "{column}"; put all into "data"')
        for step, value in zip(steps, _field(table, column), strict=True):
            if value is not None:
                step.setdefault("inputs", {})[name] = value
    for row, cell in enumerate(_names(table, "data") if table.find("data") else ()):
        try:
            if cell:
                steps[row]["data"] = json.loads(cell)
        except (ValueError, RecursionError):
            raise table.fault(row, "data", 'JSON, such as {"amount": 5}') from None
    for row, wait in enumerate(
        table.decimals("after", missing=True) if table.find("after") else ()
    ):
        if wait is not None:
            if wait < 0:
                raise table.fault(row, "after", "0 or more seconds")
            steps[row]["after"] = float(wait)
    for row, cell in enumerate(_names(table, "timer") if table.find("timer") else ()):
        if cell:
            steps[row]["timer"] = cell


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


def _data(step: Step) -> str:
    if "data" in step or step.get("inputs"):
        return json.dumps(step.get("data", step.get("inputs")))
    return ""


def write_steps(path: PathLike, steps: Sequence[Step], *, chart: bool = False) -> None:
    """Save steps as a table that `read_steps` reads.

    Parameters
    ----------
    path
        A CSV file or workbook.
    steps
        Such as those of a verdict.
    chart
        Whether they are a chart's, whose event data goes into one column as JSON.
    """
    columns: dict[str, list[Any]] = {"step": list(range(1, len(steps) + 1))}
    columns["event"] = [step.get("event", "") for step in steps]
    for key in ("transition", "after", "timer"):
        if any(key in step for step in steps):
            columns[key] = [step.get(key) for step in steps]
    if chart and any(data := [_data(step) for step in steps]):
        columns["data"] = data
    for name in dict.fromkeys(name for step in steps for name in step.get("inputs", {})):
        if not chart:
            columns[name] = [step.get("inputs", {}).get(name) for step in steps]
    write_table(path, list(columns), zip(*columns.values(), strict=True))
