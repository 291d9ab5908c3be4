"""The front door: `suggest` a setting, `report` what it did, and change the goal at will."""

import secrets
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np

from tropism.core.errors import InputError, UnavailableError, unknown
from tropism.core.files import PathLike
from tropism.tuning.controls import Controls, log, new_key
from tropism.tuning.following import Follower
from tropism.tuning.gain import Gain, gain_of
from tropism.tuning.goal import Aim, Goal
from tropism.tuning.history import nearest_setting, storable
from tropism.tuning.knobs import Integer, Knob, number
from tropism.tuning.learning.fuzzy import FuzzyRules
from tropism.tuning.learning.protocol import Forecast, Learner, Proposal, Rule, Samples
from tropism.tuning.metrics import Metric
from tropism.tuning.pending import Decision, Pending
from tropism.tuning.pilot import Care, Pilot
from tropism.tuning.records import Mode, Orders
from tropism.tuning.sandbox.protocol import Sandbox, Search, Simulator
from tropism.tuning.sandbox.sampling import Sampling
from tropism.tuning.sandbox.work import Work
from tropism.tuning.space import Array, Space, Values

if TYPE_CHECKING:
    from tropism.tuning.store.leases import Leases

GAIN_STEPS = 100
PRUNE_EVERY = 10_000
_IMPOSED = {
    Mode.TUNING: "the last good setting: the store is away",
    Mode.PAUSED: "the last good setting: paused",
    Mode.PINNED: "pinned",
    Mode.ROLLED_BACK: "the baseline: rolled back",
}


class Tuner(Controls):
    """Keeps a system tuned to its situation and to a goal that may change. Threads may share it.

    `situation` lists the inputs, or gives each its range. With a `store` (a path or URL), the
    same `name` resumes. Tuners that share both form a fleet, of which `max_exploring` explore at
    a time, each under a lease of at least `lease` seconds. No setting is played that is expected
    to do `max_loss` worse than the `baseline` (by default the knobs' defaults). A move must repay
    `change_cost`, and stands for `min_hold` steps. `simulator` runs through `executor`, if any.
    Without `background`, one `seed` gives one result.

    >>> from tropism import Minimize, Real
    >>> tuner = Tuner({"x": Real(0, 1)}, metrics={"cost": Minimize()}, background=False, seed=0)
    >>> for _ in range(60):
    ...     decision = tuner.suggest()
    ...     _ = tuner.report(decision, {"cost": 1 + 5 * (decision.setting["x"] - 0.8) ** 2})
    >>> round(tuner.best()["x"], 1)
    0.8
    """

    def __init__(
        self,
        knobs: Mapping[str, Knob],
        situation: Sequence[str] | Mapping[str, Knob | None] | None = None,
        metrics: Mapping[str, Metric] | None = None,
        goal: Goal | None = None,
        *,
        store: PathLike | None = None,
        name: str = "default",
        simulator: Simulator | None = None,
        background: bool = True,
        seed: int | None = None,
        learner: Learner | None = None,
        search: Search | None = None,
        executor: Executor | None = None,
        constraints: Sequence[str] = (),
        baseline: Values | None = None,
        max_loss: float = 0.1,
        change_cost: float = 0.002,
        min_hold: int = 1,
        max_exploring: int | None = None,
        lease: float | None = None,
        passive: bool = False,
    ) -> None:
        space, care = (
            Space(knobs, situation, metrics or {}, constraints),
            Care(max_loss, change_cost, min_hold),
        )
        start = space.check_setting(space.defaults | dict(baseline or {}), "the baseline")
        seed = secrets.randbits(32) if seed is None else Integer(0, 2**64).check(seed, "seed")
        if max_exploring is not None:
            Integer(1, 10**9).check(max_exploring, "max_exploring")
        lease = number(lease or 0, "lease")
        if simulator is not None and not callable(simulator):
            raise InputError(f"simulator is {simulator!r:.60}; expected a function")
        self._learner = learner = learner or FuzzyRules()
        learner.start(space, seed)
        self._fallback: dict[str, Any] | None = None
        """The last good setting, fixed while a pause or an outage lasts."""
        super().__init__(space, goal, store, name, passive)
        self._pilot = Pilot(space, learner, self._aim, start, care)
        self._pilot.move_to(start, self._pilot.terms.baseline)
        sandbox = None if simulator is None else Sandbox(space, simulator, executor)
        self._work = Work(learner, self._lock, sandbox, search or Sampling(), seed, background)
        self._pending, self._metrics = Pending(), list(space.metrics)
        self._follower: Follower | None = None
        self._leases: Leases | None = None
        self._behind = self._leased = self._away = False
        self._serial = self._steps = 0
        if self._ledger is not None:
            self._follower = Follower(self._ledger, space, learner, self._pilot, seed)
            if self.is_remote or max_exploring:
                from tropism.tuning.store import leases

                self._leases = leases.Leases(self._ledger.database, name, max_exploring, lease)
            elif latest := self._ledger.latest():
                self._pilot.move_to(nearest_setting(space, latest.setting, start))
            self._catch_up()

    def suggest(
        self, situation: Values | None = None, *, current: Values | None = None
    ) -> Decision:
        """The setting to play now. `current` is the one in force, if not the last one suggested."""
        values = self.space.situation_values(situation)
        current = None if current is None else self.space.check_setting(current)
        vector, pilot = np.array(values), self._pilot
        if self._behind or self._follower:
            self._catch_up()
        with self._lock:
            if current is not None:
                pilot.move_to(current)
            if self._aim is not pilot.terms.aim:
                pilot.aim_at(self._aim)
            pilot.terms.crowded = self._work.background and self._pending.is_crowded()
            key, teaches, unstored = self._pending.next_id(), True, None
            if self._ledger is None and self._orders.mode is Mode.TUNING:
                chosen = pilot.step(vector, True)
            else:
                teaches = self._orders.mode.teaches
                chosen, unstored = self._decide(key, vector, teaches)
            self._pending[key] = vector, pilot.terms.current, teaches, unstored
            return Decision(
                key, pilot.setting.copy(), self._named(chosen.expected), chosen.reason, not unstored
            )

    def _named(self, metrics: Array | None) -> dict[str, float]:
        values = () if metrics is None else metrics.tolist()
        return {name: v for name, v in zip(self._metrics, values, strict=False) if v == v}

    def _decide(self, key: str, vector: Array, teaches: bool) -> tuple[Proposal, Any]:
        """Choose under orders and store the choice, or else fall back to the last good setting."""
        pilot, before = self._pilot, self._pilot.setting
        situation = storable(self.space.situation(vector))
        if not self._away:
            try:
                chosen = self._choose(vector)
                if self._ledger is not None:
                    if self._pending.issued % PRUNE_EVERY == 1:
                        self._ledger.prune()
                    self._ledger.decide(
                        key, situation, storable(pilot.setting), chosen.reason, teaches
                    )
                self._fallback = None if teaches else self._fallback
                return chosen, None
            except UnavailableError as error:
                self._miss_store(error)
                pilot.move_to(before)
        chosen = self._choose(vector)
        return chosen, (situation, storable(pilot.setting), chosen.reason, teaches)

    def _may_explore(self) -> bool:
        self._leased = self._leases is not None and self._leases.acquire()
        return self._leased or self._leases is None

    def _ordered_setting(self) -> Values | None:
        """What orders, or a store that is away, leave no choice about."""
        pilot, mode = self._pilot, self._orders.mode
        if mode is Mode.PINNED:
            return nearest_setting(self.space, self._orders.pinned or {}, pilot.baseline)
        if mode is Mode.ROLLED_BACK:
            return pilot.baseline
        if mode is Mode.PAUSED or self._away:
            self._fallback = self._fallback or pilot.last_good()
            return self._fallback
        return None

    def _choose(self, vector: Array) -> Proposal:
        setting, mode = self._ordered_setting(), self._orders.mode
        if setting is None:
            return self._pilot.step(vector, self._may_explore())
        return self._pilot.impose(vector, setting, _IMPOSED[mode])

    def _obey(self, orders: Orders) -> None:
        if orders.mode is not Mode.PAUSED or self._orders.mode is not Mode.PAUSED:
            self._fallback = None
        super()._obey(orders)

    def _miss_store(self, error: UnavailableError) -> None:
        if not self._away and self._fallback is None:
            log.warning("%s; holding the last good setting", error)
        self._away = True

    def _catch_up(self) -> None:
        """Take in the store's news, and relearn if choices would suffer otherwise."""
        with self._lock:
            behind, self._behind = self._behind, False
            if self._follower is not None:
                try:
                    self._refresh()
                    behind |= self._follower.follow(self._head)
                    self._away = False
                except UnavailableError as error:
                    self._miss_store(error)
            if self._aim is not self._pilot.terms.aim:
                self._pilot.aim_at(self._aim)
        if behind:
            self._work.catch_up()

    def report(
        self, decision: Decision | str, metrics: Values, *, setting: Values | None = None
    ) -> bool:
        """What a decision did; late and out of order is fine. False if it was reported before.

        `setting` is what was in force, if that was not the decision's own.
        """
        played = None if setting is None else self.space.cast_setting(setting)
        return self._conclude(decision, self.space.metric_values(metrics), played)

    def fail(self, decision: Decision | str) -> bool:
        """The system crashed under a decision, or refused it."""
        return self._conclude(decision, None, None)

    def _conclude(
        self, decision: Decision | str, values: list[float] | None, played: Values | None
    ) -> bool:
        key = decision.id if isinstance(decision, Decision) else decision
        if not isinstance(key, str) or not key.isprintable():
            raise InputError(f"id is {decision!r:.60}; expected a decision or its id")
        metrics = np.full(len(self._metrics), np.nan) if values is None else np.array(values)
        with self._lock:
            if self._ledger is not None:
                if not self._store_report(key, metrics, played):
                    return False
            elif (waiting := self._pending.pop(key, None)) is None:
                self._pending.check_reported(key)
                return False
            elif waiting[2] and (self._orders.mode is Mode.TUNING or self._orders.mode.teaches):
                setting = waiting[1] if played is None else self.space.positions(played)
                self._serial += 1
                self._steps += values is not None
                self._pilot.hear(self._serial, waiting[0], setting, metrics)
            backlog = self._learner.backlog()
        if backlog or self._work.sandbox:
            self._work.follow_up(backlog)
        return True

    def _store_report(self, key: str, metrics: Array, played: Values | None) -> bool:
        ledger, follower, waiting = self._ledger, self._follower, self._pending.get(key)
        assert ledger is not None and follower is not None
        if waiting and waiting[3]:
            ledger.decide(key, *waiting[3])
            self._pending[key] = *waiting[:3], None
        named = None if np.isnan(metrics[0]) else self._named(metrics)
        stored = ledger.measure(key, named, played and storable(played))
        self._pending.pop(key, None)
        if stored is None:
            return False
        head, teaches = stored
        with suppress(UnavailableError):  # the measurement is safe, and the next step catches up
            if (
                waiting
                and not played
                and (head.serial - 1, head.epoch) == (follower.serial, follower.epoch)
            ):
                follower.serial = head.serial
                if teaches:
                    self._pilot.hear(head.serial, waiting[0], waiting[1], metrics)
                follower.save()
            else:
                follower.follow(head)
            if self._leased and self._leases:
                self._leases.release()
                self._leased = False
        return True

    def learn(self, situation: Values | None, setting: Values, metrics: Values) -> None:
        """A measurement from elsewhere, such as old logs. Its setting may be out of range."""
        values = self.space.metric_values(metrics)
        record = self.record_of(situation, setting, metrics)
        if self._ledger is not None:
            self._ledger.append({new_key(): record})
            return
        inputs, positions = self.space.situation_values(situation), self.space.positions(setting)
        with self._lock:
            self._serial, self._steps, self._behind = self._serial + 1, self._steps + 1, True
            self._pilot.hear(self._serial, np.array(inputs), positions, np.array(values))

    @property
    def steps(self) -> int:
        """The number of measurements held, failures and those set aside not counted."""
        return self._steps if self._ledger is None else super().steps

    def best(self, situation: Values | None = None, goal: Goal | None = None) -> dict[str, Any]:
        """The setting believed best, under the goal in force or another. Nothing is stored."""
        return self.preview(situation, goal).setting

    def preview(self, situation: Values | None = None, goal: Goal | None = None) -> Decision:
        """`best`, with what is expected of it and why. It has no id, and cannot be reported."""
        vector = np.array(self.space.situation_values(situation))
        aim = None if goal is None else Aim(goal, self.space.metrics)
        self._catch_up()
        with self._lock:
            setting, chosen = self._pilot.best(vector, aim)
            return Decision("", setting, self._named(chosen.expected), chosen.reason, False)

    def explain(self) -> list[Rule]:
        """Readable rules under the goal in force: where to play what, and on what evidence."""
        self._catch_up()
        with self._lock:
            return self._learner.rules(self._pilot.free_terms())

    def gain(self) -> Gain | None:
        """How much the last steps gained over the baseline, or None while that is not known."""
        self._catch_up()
        with self._lock:
            reviewed = self._pilot.review(GAIN_STEPS)
        return reviewed and gain_of(*reviewed)

    def expect(self, situation: Values | None, setting: Values) -> dict[str, float]:
        """The metrics expected of a setting; none while too little has been measured."""
        inputs, positions = (
            self.space.situation_values(situation),
            self.space.positions(self.space.cast_setting(setting)),
        )
        self._catch_up()
        with self._lock:
            found = self._learner.forecast(np.array([inputs]), positions[None], self._pilot.terms)
        return self._named(found and found.expected[0])

    def forecast(self, samples: Samples) -> Forecast | None:
        """What is now believed of some pairs of situation and setting."""
        with self._lock:
            return self._learner.forecast(samples.situations, samples.settings, self._pilot.terms)

    @property
    def baseline(self) -> dict[str, Any]:
        """The setting that risk and gain are measured against."""
        return dict(self._pilot.baseline)

    @property
    def sandbox(self) -> Sandbox | None:
        """The simulator's `calls`, `faults` and `last_fault`."""
        return self._work.sandbox

    def last_good(self, unless: Values | None = None) -> dict[str, Any]:
        """The last setting that kept the limits and was no worse than the baseline."""
        with self._lock:
            return self._pilot.last_good(unless)

    def parting(self, situation: Values | None) -> dict[str, Any]:
        """The setting to leave a system at: as ordered, or else the best within a step's reach."""
        best = self.best(situation) if situation is not None else None
        with self._lock:
            return dict(
                self._ordered_setting() or self._pilot.reachable(best or self._pilot.last_good())
            )

    def freeze(self, knob: str, value: Any) -> None:
        """Stop tuning a knob on this node, and take it to stand at `value`."""
        if knob not in self.space.knobs:
            raise InputError(unknown("knob", knob, self.space.knobs))
        with self._lock:
            self._pilot.freeze(knob, value)

    def _in_force(self) -> dict[str, Any]:
        return dict(self._pilot.setting) if self._pending.issued else super()._in_force()

    def close(self) -> None:
        """End the background work, and leave the fleet. Nothing is lost without this."""
        self._work.close()
        if self._leases is not None:
            with suppress(UnavailableError):
                self._leases.leave()
        super().close()
