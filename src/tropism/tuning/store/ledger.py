"""One tuner's part of a store. What a call has written outlasts `kill -9` once it returns."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from pydantic_core import from_json, to_json

from tropism.core.errors import UnknownIdError
from tropism.core.files import PathLike
from tropism.tuning.records import Event, Head, Mode, Orders, Record
from tropism.tuning.store import statements as sql
from tropism.tuning.store.database import Database

DECISION_DAYS = 30
"""A decision can be reported for so long."""
LAST_SERIAL = 2**62

Data = Mapping[str, Any]


def _text(data: Data) -> str:
    return to_json(data).decode()


def _record(row: Sequence[Any]) -> Record:
    serial, when, situation, setting, metrics, reason, aside = row
    measured = metrics and from_json(metrics)
    return Record(serial, when, from_json(situation), from_json(setting), measured, reason, aside)


class Ledger:
    """Serials are given out under the lock of the tuner's row, so they commit in order."""

    def __init__(self, store: PathLike, name: str) -> None:
        self.database, self.name = Database(store), name
        if not self._run(sql.HEAD):
            self._run(sql.ENROL, **Head()._asdict(), mode=Mode.TUNING.value, orders="{}")

    def _run(self, statement: Any, **values: Any) -> list[Any]:
        return self.database.run(statement, who=self.name, **values)

    def head(self) -> Head:
        """The counters as they stand."""
        return Head(*self._run(sql.HEAD)[0])

    def orders(self) -> Orders:
        """The orders as they stand."""
        mode, orders = self._run(sql.ORDERS)[0]
        return Orders(**from_json(orders), mode=Mode(mode))

    def amend(self, kind: str, change: Callable[[Orders], Orders]) -> None:
        """Change the orders, and log what changed."""
        with self.database.transaction():
            self._run(sql.LOCK)
            before = self.orders()
            old, new = asdict(before), asdict(change(before))
            if changed := {key: value for key, value in new.items() if value != old[key]}:
                self._run(sql.ORDER, new_mode=new.pop("mode").value, new_orders=_text(new))
                self._log(kind, {k: v for k, v in changed.items() if v and k != "declared"})

    def log(self, kind: str, detail: Data) -> None:
        """Note an event."""
        with self.database.transaction():
            self._log(kind, detail)

    def _log(self, kind: str, detail: Data) -> None:
        revision, serial = self._run(sql.REVISE)[0]
        event = Event(time.time(), serial, kind, {})._asdict() | {"detail": _text(detail)}
        self._run(sql.LOG, revision=revision, **event)

    def events(self, most: int) -> list[Event]:
        """The last events, oldest first."""
        rows = reversed(self._run(sql.EVENTS, most=most))
        return [Event(when, serial, kind, from_json(text)) for when, serial, kind, text in rows]

    def count_events(self, kind: str) -> int:
        """How often something has happened."""
        return int(self._run(sql.EVENT_COUNT, key=kind)[0][0])

    def decide(self, key: str, situation: Data, setting: Data, reason: str, teaches: bool) -> None:
        """Keep a decision until it is reported."""
        self._run(
            sql.DECIDE,
            id=key,
            time=time.time(),
            situation=_text(situation),
            setting=_text(setting),
            reason=reason,
            aside=None if teaches else "paused",
        )

    def prune(self) -> None:
        """Drop the decisions that are too old to be reported."""
        self._run(sql.PRUNE, before=time.time() - DECISION_DAYS * 86400)

    def latest(self) -> Record | None:
        """The last decision, reported or not."""
        found = [(0, *row[:3], None, row[3], None) for row in self._run(sql.LAST_DECISION)]
        found += [row for row in self._run(sql.RECORD, key=self.head().serial) if row[5]]
        return max(map(_record, found), key=lambda record: record.time, default=None)

    def measure(
        self, key: str, metrics: Data | None, setting: Data | None
    ) -> tuple[Head, bool] | None:
        """Turn a decision into a measurement, of `setting` if that was in force in its place.

        Gives the new head and whether the measurement teaches, or None if it had been reported.
        """
        with self.database.transaction():
            taken = self._run(sql.TAKE_DECISION, key=key)
            if not taken:
                if self._run(sql.MEASURED, key=key):
                    return None
                raise UnknownIdError(f'id: no decision "{key:.80}" is known')
            situation, decided, reason, aside = taken[0]
            mode, *head = self._run(sql.COUNT_ONE, counted=int(bool(metrics and not aside)))[0]
            aside = aside or (None if Mode(mode).teaches else "paused")
            self._run(
                sql.MEASURE,
                serial=head[0],
                decision=key,
                time=time.time(),
                situation=situation,
                setting=decided if setting is None else _text(setting),
                metrics=metrics and _text(metrics),
                reason=reason,
                aside=aside,
            )
        return Head(*head), not aside

    def append(self, records: Mapping[str, Record]) -> int:
        """Add measurements from elsewhere, all or none, and say how many had a new key."""
        with self.database.transaction():
            serial = self._run(sql.LOCK)[0][0]
            new = [pair for pair in records.items() if not self._run(sql.MEASURED, key=pair[0])]
            rows = [
                {
                    **record._asdict(),
                    "who": self.name,
                    "serial": serial + number,
                    "decision": key,
                    "situation": _text(record.situation),
                    "setting": _text(record.setting),
                    "metrics": record.metrics and _text(record.metrics),
                }
                for number, (key, record) in enumerate(new, 1)
            ]
            self.database.run_many(sql.MEASURE, rows)
            counted = sum(bool(record.metrics and not record.aside) for _, record in new)
            self._run(sql.COUNT_MANY, added=len(new), counted=counted)
        return len(new)

    def batches(self, after: int = 0, through: int = LAST_SERIAL) -> Iterator[list[Record]]:
        """The measurements between two serials, in order."""
        while after < through and (rows := self._run(sql.RECORDS, after=after, through=through)):
            yield [_record(row) for row in rows]
            after = rows[-1][0]

    def some(self, serials: Iterable[int]) -> list[Record]:
        """The measurements with these serials."""
        return [_record(row) for serial in serials for row in self._run(sql.RECORD, key=serial)]

    def set_aside(self, start: float, end: float, undo: bool) -> int:
        """Exclude the measurements between two times, or take them back. Gives how many."""
        with self.database.transaction():
            self._run(sql.LOCK)
            count = len(self._run(sql.INCLUDE if undo else sql.EXCLUDE, start=start, end=end))
            if count:
                self._run(sql.NEW_EPOCH)
                detail = {"from": start, "to": end, "measurements": count}
                self._log("include" if undo else "exclude", detail)
        return count

    def save(self, learner: str, epoch: int, checkpoint: Data) -> None:
        """Keep a learner's checkpoint, which holds for one epoch."""
        self._run(sql.SAVE, learner=learner, epoch=epoch, content=_text(checkpoint))

    def saved(self, learner: str, epoch: int) -> dict[str, Any] | None:
        """A learner's last checkpoint."""
        rows = self._run(sql.SAVED, key=learner, when=epoch)
        return dict(from_json(rows[0][0])) if rows else None
