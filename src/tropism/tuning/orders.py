"""An operator's orders: the goal, and whether to tune, pause, hold a setting or roll back."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from tropism.core.errors import InputError
from tropism.tuning.problem.goal import Aim, Goal
from tropism.tuning.problem.space import Space
from tropism.tuning.store import Store
from tropism.tuning.store.records import Head, Mode, Orders

log = logging.getLogger("tropism")


class OrderBook:
    """Keeps the orders in the store, where every tuner of a fleet finds them.

    The stored goal stands until the `declared` one is edited. A `passive` opening never stores the
    declared goal, and uses it only where none is stored.
    """

    def __init__(self, store: Store, space: Space, declared: Goal | None, passive: bool) -> None:
        self._store, self._space, self._declared = store, space, declared
        self.aim = Aim(
            Goal(dict.fromkeys(space.metrics, 1)) if declared is None else declared, space.metrics
        )
        self.orders, self._revision = Orders(), -1
        if passive:
            self.follow(store.head())
        else:
            self._amend("goal", self._declare)

    def is_edited(self, orders: Orders) -> bool:
        """Say whether the declared goal is new to the store, and so would replace its goal."""
        if self._declared is None:
            return False
        data = self._declared.to_data()
        return "function" in data or data not in (orders.declared, *orders.overruled)

    def _declare(self, orders: Orders) -> Orders:
        if orders.goal is not None and not self.is_edited(orders):
            with suppress(InputError):  # it names a metric that is gone
                if "function" not in orders.goal:
                    Aim(Goal.from_data(orders.goal), self._space.metrics)
                return orders
        declared = orders.declared if self._declared is None else self._declared.to_data()
        return replace(orders, goal=self.aim.goal.to_data(), declared=declared, overruled=[])

    def _amend(self, kind: str, change: Callable[[Orders], Orders]) -> None:
        with self._store.transaction():
            before = self._store.orders()
            if (after := change(before)) != before:
                self._store.set_orders(after)
                old, new = asdict(before), asdict(after)
                shown = (
                    key for key in ("goal", "mode", "pinned") if new[key] and new[key] != old[key]
                )
                self._store.log(kind, {key: new[key] for key in shown if key != "mode"})
        self.follow(self._store.head())

    def follow(self, head: Head) -> None:
        """Take up the stored orders, if they may have changed."""
        if head.revision == self._revision:
            return
        before, self.orders = self.orders, self._store.orders()
        self._revision, data = head.revision, self.orders.goal
        if data is None or data == before.goal or data == self.aim.goal.to_data():
            return
        try:
            if "function" in data:
                raise InputError("a function has to be passed at each start")
            self.aim = Aim(Goal.from_data(data), self._space.metrics)
        except InputError as error:
            log.warning("the stored goal is not followed here: %s", error)

    def set_goal(self, goal: Goal) -> None:
        """Change the goal. It outlasts a restart with the goal that is declared now."""
        aim = Aim(goal, self._space.metrics)

        def change(orders: Orders) -> Orders:
            mine = self._declared.to_data() if self._declared and self.is_edited(orders) else None
            overruled = (
                [*orders.overruled, mine]
                if mine and mine not in orders.overruled
                else orders.overruled
            )
            return replace(orders, goal=goal.to_data(), overruled=overruled)

        before, self.aim = self.aim, aim
        try:
            self._amend("goal", change)
        except BaseException:
            self.aim = before
            raise

    def set_mode(self, kind: str, mode: Mode, pinned: dict[str, Any] | None = None) -> None:
        """Change the mode. A pause after a rollback changes nothing, since that is paused too."""

        def change(orders: Orders) -> Orders:
            if mode is Mode.PAUSED and orders.mode is Mode.ROLLED_BACK:
                return orders
            return replace(orders, mode=mode, pinned=pinned)

        self._amend(kind, change)
