"""Measurements as a table: old logs in, and a tuner's history out."""

import hashlib
import time
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np

from tropism.core.errors import InputError, InputWarning
from tropism.core.files import PathLike
from tropism.core.tables import Table, read_table
from tropism.tuning.knobs import LARGEST, Choice, Integer, Knob
from tropism.tuning.records import Record
from tropism.tuning.space import Space

ROLES = "situation", "setting", "metrics"
TIME, OUTCOME = "measured at", "outcome"


def _headers(names: Sequence[Sequence[str]]) -> list[dict[str, str]]:
    """For each role, each name's column. A name with two roles is told apart by its role."""
    uses = Counter([*(name for group in names for name in group), TIME, OUTCOME, "reason"])
    return [
        {name: name if uses[name] == 1 else f"{role}.{name}" for name in group}
        for role, group in zip(ROLES, names, strict=True)
    ]


def table_of(space: Space, records: Sequence[Record]) -> tuple[list[str], Iterator[list[Any]]]:
    """A header and rows. Knobs and metrics that have since been removed keep their columns."""
    names = [dict.fromkeys(each) for each in (space.inputs, space.knobs, space.metrics)]
    for record in records:
        for group, values in zip(names, record[2:5], strict=True):
            group.update(values or {})
    columns = _headers([list(group) for group in names])
    rows = (
        [
            datetime.fromtimestamp(record.time, UTC).isoformat(),
            *(
                (values or {}).get(n)
                for group, values in zip(names, record[2:5], strict=True)
                for n in group
            ),
            record.aside or ("measured" if record.metrics else "failed"),
            record.reason,
        ]
        for record in records
    )
    return [
        TIME,
        *(column for group in columns for column in group.values()),
        OUTCOME,
        "reason",
    ], rows


def _cells(table: Table, column: str, kind: Knob | None, is_knob: bool) -> list[Any]:
    """A column's values, with None for an empty cell."""
    if isinstance(kind, Choice):
        cells = table.texts(column)
        options = {cell: kind.spelt_as(cell) if cell else None for cell in set(cells)}
        for index, cell in enumerate(cells):
            if cell and options[cell] not in kind.options:
                raise table.fault(index, column, f"one of {', '.join(map(str, kind.options))}")
        return [options[cell] for cell in cells]
    numbers, whole = table.numbers(column, missing=True), is_knob and isinstance(kind, Integer)
    faults = {
        "a smaller number": np.abs(numbers) >= LARGEST,
        "a whole number": whole & (numbers % 1 > 0),
        "more than 0, on a log scale": bool(is_knob and kind and kind.log) & (numbers <= 0),
    }
    for expected, wrong in faults.items():
        if wrong.any():
            raise table.fault(int(wrong.argmax()), column, expected)
    return [None if n != n else int(n) if whole else n for n in numbers.tolist()]


def read_logs(path: PathLike, space: Space) -> dict[str, Record]:
    """A table's measurements, each under a key of its content, so that a second import adds none.

    It needs a column for each input, knob and metric. A row with an empty one is left out.
    """
    kinds: list[Mapping[str, Knob | None]] = [
        space.inputs,
        space.knobs,
        dict.fromkeys(space.metrics),
    ]
    columns = _headers([list(group) for group in kinds])
    wanted = [column for group in columns for column in group.values()]
    table = read_table(path, expect=wanted)
    groups = [
        {name: _cells(table, header[name], kind, role == "setting") for name, kind in group.items()}
        for role, group, header in zip(ROLES, kinds, columns, strict=True)
    ]
    taken = {table.find(column) for column in wanted}
    timed = next(
        (
            c
            for name in (TIME, "timestamp", "time", "date")
            if (c := table.find(name)) and c not in taken
        ),
        None,
    )
    times: list[Any] = table.seconds(timed).tolist() if timed else [None] * len(table)
    outcomes = table.texts(OUTCOME) if table.find(OUTCOME) else [""] * len(table)
    records: dict[str, Record] = {}
    repeats: Counter[str] = Counter()
    gaps, now = [], time.time()
    for row in sorted(range(len(table)), key=lambda row: times[row] or 0):
        situation, setting, metrics = ({n: cells[row] for n, cells in g.items()} for g in groups)
        outcome = outcomes[row].lower()
        failed = outcome in ("failed", "paused", "excluded") and set(metrics.values()) == {None}
        if None in (*situation.values(), *setting.values(), *(() if failed else metrics.values())):
            gaps.append(table.rows[row])
            continue
        content = repr((times[row], situation, setting, metrics))
        repeats[content] += 1
        key = hashlib.sha256(f"{content} {repeats[content]}".encode()).hexdigest()[:32]
        aside = outcome if outcome in ("paused", "excluded") else None
        when = now if times[row] is None else times[row]
        if not 0 <= when < 2**33:
            raise table.fault(row, str(timed), "a date and time, or seconds since 1970")
        records[key] = Record(0, when, situation, setting, None if failed else metrics, "", aside)
    if not records:
        raise InputError(f"{path}: has no row with a value in each of {', '.join(wanted)}")
    if gaps:
        said = f"{path}: left out {len(gaps)} row(s) with an empty cell, such as row {min(gaps)}"
        warnings.warn(said, InputWarning, stacklevel=2)
    return records


def not_among(records: Mapping[str, Record], held: Iterable[Record]) -> dict[str, Record]:
    """The records that are not just an export of those held: none shares their very moment."""

    def mark(record: Record) -> float:
        return datetime.fromtimestamp(record.time, UTC).timestamp()

    played = {mark(record) for record in held if record.reason}
    return {key: record for key, record in records.items() if mark(record) not in played}
