"""An operator's side of a tuner: its goal and mode, and its history. It needs no model."""

import logging
import math
import secrets
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, Any, Self

from tropism.core.errors import InputError, UnavailableError
from tropism.core.files import PathLike
from tropism.tuning.goal import Aim, Goal
from tropism.tuning.history import nearest_setting, storable
from tropism.tuning.knobs import number
from tropism.tuning.records import Event, Head, Mode, Orders, Record
from tropism.tuning.space import Space, Values

if TYPE_CHECKING:
    from tropism.tuning.store import Ledger

MAX_NAME = 200

log = logging.getLogger("tropism")


class Controls:
    """Orders are stored at once, and reach every tuner of this `name` on this `store`.

    The stored goal stands until the declared `goal` is edited. A `passive` opening follows such an
    edit itself, but does not store it.
    """

    def __init__(
        self,
        space: Space,
        goal: Goal | None,
        store: PathLike | None,
        name: str = "default",
        passive: bool = False,
    ) -> None:
        if not isinstance(name, str) or not 0 < len(name) <= MAX_NAME or not name.isprintable():
            raise InputError(f"name is {name!r:.60}; expected a line of at most {MAX_NAME} letters")
        self.space, self.name = space, name
        self._aim = Aim(
            Goal(dict.fromkeys(space.metrics, 1)) if goal is None else goal, space.metrics
        )
        self._orders, self._head = Orders(), Head(revision=-1)
        self._lock = threading.RLock()
        self._ledger: Ledger | None = None
        if store is not None:
            from tropism.tuning.store import ledger

            self._ledger = ledger.Ledger(store, name)
        self._declared, self._passive = goal, passive
        if passive:
            self._refresh()
        else:
            self._amend("goal", self._declare)

    def _declare(self, orders: Orders) -> Orders:
        goal = self._declared
        data = (goal or self._aim.goal).to_data()
        declared = orders.declared if goal is None else data
        stands = declared == orders.declared and "function" not in data
        if stands and orders.goal is not None:
            with suppress(InputError):
                if "function" not in orders.goal:
                    Aim(Goal.from_data(orders.goal), self.space.metrics)
                return orders
        return replace(orders, goal=data, declared=declared)

    def _amend(self, kind: str, change: Callable[[Orders], Orders]) -> None:
        with self._lock:
            if self._ledger is None:
                self._obey(change(self._orders))
            else:
                self._ledger.amend(kind, change)
                self._refresh()

    def _refresh(self) -> None:
        """Take the store's counters, and its orders if they are new."""
        if self._ledger is not None:
            head = self._ledger.head()
            if head.revision != self._head.revision:
                orders = self._ledger.orders()
                self._obey(self._declare(orders) if self._passive else orders)
            self._head = head

    def _refresh_if_there(self) -> None:
        with self._lock, suppress(UnavailableError):
            self._refresh()

    def _obey(self, orders: Orders) -> None:
        self._orders, data = orders, orders.goal
        if data is not None and data != self._aim.goal.to_data():
            try:
                if "function" in data:
                    raise InputError("a function has to be passed at each start")
                self._aim = Aim(Goal.from_data(data), self.space.metrics)
            except InputError as error:
                log.warning("the stored goal is not followed here: %s", error)

    @property
    def goal(self) -> Goal:
        """The goal in force. A new one takes effect at the next step."""
        self._refresh_if_there()
        return self._aim.goal

    @goal.setter
    def goal(self, goal: Goal) -> None:
        aim = Aim(goal, self.space.metrics)
        with self._lock:
            before, self._aim = self._aim, aim
            try:
                self._amend("goal", lambda orders: replace(orders, goal=goal.to_data()))
            except UnavailableError:
                self._aim = before
                raise

    @property
    def orders(self) -> Orders:
        """The orders in force, as they are stored."""
        self._refresh_if_there()
        return self._orders

    @property
    def mode(self) -> Mode:
        """Tuning, paused, pinned or rolled back."""
        return self.orders.mode

    @property
    def steps(self) -> int:
        """The number of measurements held, failures and those set aside not counted."""
        self._refresh_if_there()
        return self._head.steps

    @property
    def is_remote(self) -> bool:
        """Whether the store is a server."""
        return self._ledger is not None and self._ledger.database.is_server

    def pause(self) -> None:
        """Play the last good setting, and learn nothing, until `resume`."""
        self._amend("pause", lambda orders: replace(orders, mode=Mode.PAUSED, pinned=None))

    def resume(self) -> None:
        """End a pause, a pin or a rollback."""
        self._amend("resume", lambda orders: replace(orders, mode=Mode.TUNING, pinned=None))

    def rollback(self) -> None:
        """Play the baseline, and learn nothing, until `resume`."""
        self._amend("rollback", lambda orders: replace(orders, mode=Mode.ROLLED_BACK, pinned=None))

    def pin(self, setting: Values | None = None) -> dict[str, Any]:
        """Play one setting until `resume`, and give it. Knobs not named stay where they are."""
        if not isinstance(setting, Mapping | None):
            raise InputError(f"setting is {setting!r:.60}; expected a value for each knob, by name")
        whole = self.space.check_setting(self._in_force() | dict(setting or {}))
        self._amend("pin", lambda orders: replace(orders, mode=Mode.PINNED, pinned=storable(whole)))
        return whole

    def _in_force(self) -> dict[str, Any]:
        latest = self.latest()
        return nearest_setting(self.space, latest.setting if latest else {}, self.space.defaults)

    def exclude(self, start: datetime | float, end: datetime | float, *, undo: bool = False) -> int:
        """Set aside the measurements between two times, or take them back. Gives how many."""
        try:
            ends = [t.timestamp() if isinstance(t, datetime) else t for t in (start, end)]
        except (ValueError, OverflowError, OSError):
            raise InputError("from, to: expected times between the years 2 and 9998") from None
        first, last = (number(each, "a time") for each in ends)
        if first > last:
            raise InputError("the time to exclude ends before it starts")
        return self._stored("exclude").set_aside(first, last, undo)

    def record_of(
        self, situation: Values | None, setting: Values, metrics: Values | None
    ) -> Record:
        """A measurement from elsewhere, checked. Its setting may be outside today's ranges."""
        space = self.space
        inputs, setting = space.situation_values(situation), space.cast_setting(setting)
        if any(math.isnan(knob.position(setting[name])) for name, knob in space.knobs.items()):
            raise InputError(f"the setting {setting} has a log-scale knob at or below 0")
        values = (
            None
            if metrics is None
            else dict(zip(space.metrics, space.metric_values(metrics), strict=True))
        )
        return Record(
            0, time.time(), storable(space.situation(inputs)), storable(setting), values, ""
        )

    def add(self, records: Mapping[str, Record]) -> int:
        """Store measurements from elsewhere, each key once. Gives how many were new."""
        return self._stored("import").append(records)

    def records(self, last: int | None = None) -> Iterator[Record]:
        """The stored measurements in order, or the `last` few; those set aside too."""
        ledger = self._stored("history")
        after = 0 if last is None else max(ledger.head().serial - last, 0)
        return (record for batch in ledger.batches(after) for record in batch)

    def latest(self) -> Record | None:
        """The last decision in the store, reported or not."""
        return self._ledger.latest() if self._ledger else None

    def count_events(self, kind: str) -> int:
        """How often something has happened, such as an "abort"."""
        return self._ledger.count_events(kind) if self._ledger else 0

    def events(self, most: int = 100) -> list[Event]:
        """The last control changes and incidents, oldest first. Only a store keeps them."""
        return self._ledger.events(most) if self._ledger else []

    def note(self, kind: str, **detail: Any) -> None:
        """Log an incident among the events, if the store is there."""
        if self._ledger is not None:
            with suppress(UnavailableError):
                self._ledger.log(kind, detail)

    def _stored(self, purpose: str) -> "Ledger":
        if self._ledger is None:
            raise InputError(f"{purpose} needs a tuner with a store")
        return self._ledger

    def close(self) -> None:
        """Let go of the store. Nothing is lost without this."""
        if self._ledger is not None:
            self._ledger.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def new_key() -> str:
    """A prefix for ids that no other tuner has."""
    return secrets.token_hex(8)
