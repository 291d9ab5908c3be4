"""Reading and editing the stored measurements as a whole: imports, exclusions and renamings."""

import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager
from datetime import datetime
from itertools import islice
from typing import Any

from tropism.core.errors import InputError, unknown
from tropism.tuning.problem.knobs import number
from tropism.tuning.store.protocol import Store
from tropism.tuning.store.records import EXCLUDED, INCIDENT, Record
from tropism.tuning.store.vectors import RENAMED, renamed, renamings

IMPORT_BATCH, IMPORT_PAUSE_SECONDS = 2000, 0.03
"""Imports are stored so many at a time, so that a running tuner never waits long."""


class Archive:
    """One tuner's measurements. `lock` is the tuner's, which is taken before the store's."""

    def __init__(self, store: Store, lock: AbstractContextManager[Any]) -> None:
        self._store, self._lock = store, lock

    def records(self, last: int | None = None, after: int = 0) -> Iterator[Record]:
        """Give the measurements in order, with each knob under its present name."""
        store = self._store
        after = after if last is None else max(store.head().serial - last, after)
        names = renamings(store)
        records = (record for batch in store.batches(after) for record in batch)
        if not names:
            return records
        return (each._replace(setting=renamed(each.setting, names)) for each in records)

    def add(self, records: Mapping[str, Record]) -> int:
        """Store the records whose keys are new, and return how many."""
        store, added, remaining = self._store, 0, iter(records.items())
        while batch := dict(islice(remaining, IMPORT_BATCH)):
            with self._lock, store.transaction():
                known = store.measured(batch)
                added += len(store.append({k: v for k, v in batch.items() if k not in known}))
            if len(batch) == IMPORT_BATCH:
                time.sleep(IMPORT_PAUSE_SECONDS)
        return added

    def exclude(self, start: datetime | float, end: datetime | float, undo: bool) -> int:
        """Set aside the measurements between two times, or take them back, and return how many."""
        first, last = _seconds(start), _seconds(end)
        if first > last:
            raise InputError("the time to exclude ends before it starts")
        store = self._store
        moves = [(EXCLUDED, None), (INCIDENT, None)] if undo else [(None, EXCLUDED)]
        with self._lock, store.transaction():
            serials = store.serials_between(first, last)
            if count := sum(store.move_aside(serials, *move) for move in moves):
                store.new_epoch()
                detail = {"from": first, "to": last, "measurements": count}
                store.log("include" if undo else "exclude", detail)
        return count

    def rename_knob(self, old: str, new: str, declared: Collection[str]) -> None:
        """Count what was stored under `old` as belonging to `new`, which must be `declared`."""
        if new not in declared:
            cause = unknown("knob", new, declared)
            raise InputError(f"{cause}; rename it where it is declared first")
        if old in declared:
            raise InputError(f'knob "{old}" is still declared')
        store = self._store
        with self._lock, store.transaction():
            known = {name for record in self.records() for name in record.setting}
            if old not in known:
                raise InputError(unknown("knob in the store", old, sorted(known)))
            names = {
                key: new if name == old else name
                for key, name in renamings(store).items()
                if key != new
            }
            store.put_note(RENAMED, names | {old: new})
            store.new_epoch()
            store.log("rename", {"from": old, "to": new})


def _seconds(when: datetime | float) -> float:
    try:
        seconds = when.timestamp() if isinstance(when, datetime) else when
    except (ValueError, OverflowError, OSError):
        raise InputError("from, to: expected times between the years 2 and 9998") from None
    return number(seconds, "a time")
