"""The loop of `tropism run`: suggest, apply, watch, report."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from tropism.core.errors import InputError, UnavailableError
from tropism.core.results import brief
from tropism.tuning.decision import Decision
from tropism.tuning.problem.samples import Role
from tropism.tuning.store.records import Mode, Orders
from tropism.tuning.systems.driver import Driver
from tropism.tuning.systems.file import TunerFile
from tropism.tuning.systems.meter import Meter
from tropism.tuning.systems.protocol import BusyError, RefusedError, in_terms_of, same
from tropism.tuning.systems.watch import Outcome, Watch
from tropism.tuning.tuner import Tuner

POLL_SECONDS = 0.2
"""How soon a pause, a pin or a rollback interrupts a step."""
LEAVING_SECONDS = 12.0
"""A run that ends waits so long for a system that is away, before it says what it has left."""
DIAGNOSING_STEPS = 3
"""After so many harmed steps in a row, ending the incumbent's step early would mend nothing."""
MOST_UNSENT = 100_000

log = logging.getLogger("tropism")


class _CutShortError(Exception):
    """An order, a stop or a store that is away has ended the step."""


@dataclass(frozen=True)
class RunResult:
    """The steps of this run, those with a reading, those aborted, and the setting left."""

    steps: int
    measured: int
    aborts: int
    setting: dict[str, Any]


class Runner:
    """Drives one system by one tuner, until `stop` is set or the steps are done."""

    def __init__(self, file: TunerFile, tuner: Tuner, driver: Driver, meter: Meter) -> None:
        self._file, self._tuner, self._driver = file, tuner, driver
        self._watch = Watch(file, tuner, meter, self._wait, self._warn)
        self._node = file.node or driver.journal.id
        self.stop = threading.Event()
        self.steps = self.measured = self.aborts = self._harmed_in_a_row = 0
        self.heartbeat = time.monotonic()
        """When the loop last showed that it lives."""
        self._unsent: deque[Callable[[], object]] = deque(maxlen=MOST_UNSENT)
        self._situation: dict[str, Any] | None = None
        self._situation_is_fresh = False
        self._must_measure_baseline = driver.is_new
        self._decision: Decision | None = None
        """The decision in force, until it has had its report."""
        self._orders = Orders()
        self._said: deque[str] = deque(maxlen=4)
        driver.on_release = self._release
        for name, cause in driver.released.items():
            self._release(name, driver.in_force[name], cause)

    def _release(self, name: str, value: Any, cause: str) -> None:
        log.warning('knob "%s" is tuned no more: %s', name, cause)
        self._tuner.freeze(name, in_terms_of(self._tuner.space.knobs[name], value))
        self._tuner.note("release", knob=name, cause=cause)

    def _warn(self, message: str) -> None:
        if message not in self._said:
            self._said.append(message)
            log.warning("%s", message)

    def run(self, turns: Iterable[object]) -> RunResult:
        """Make a step for each turn. If they run out it leaves the incumbent; see `on_stop`."""
        finished = False
        self._tuner.leave(self._node)
        try:
            if (mode := self._tuner.mode) is not Mode.TUNING:
                log.warning("the tuner is %s; `tropism resume` lets it tune", mode)
            for _ in turns:
                if self.stop.is_set():
                    break
                self._turn()
            else:
                finished = True
        finally:
            self.stop.set()
            try:
                self._leave(keep_best=finished or self._file.on_stop == "keep_best")
            finally:
                self._drop_decision()
                self._send()
                self._tuner.leave(self._node)
                if self._unsent:
                    log.warning("%d reports could not be stored", len(self._unsent))
        if self._unsent:
            raise UnavailableError("the store was away when the run ended")
        return RunResult(self.steps, self.measured, self.aborts, self._driver.in_force)

    def _leave(self, keep_best: bool) -> None:
        driver, deadline = self._driver, time.monotonic() + LEAVING_SECONDS
        while True:
            try:
                if self._tuner.mode is Mode.ROLLED_BACK:
                    driver.roll_back()
                elif keep_best and self._situation is not None:
                    self._write_final()
                else:
                    driver.put_back(driver.starting_values)
                return driver.finish()
            except UnavailableError as error:
                if isinstance(error, BusyError | RefusedError) or time.monotonic() > deadline:
                    raise UnavailableError(
                        f"{error}; run `tropism rollback` when that is mended"
                    ) from None
                self._warn(f"{error}; waiting")
                time.sleep(5 * POLL_SECONDS)

    def _write_final(self) -> None:
        driver = self._driver
        try:
            driver.write(self._tuner.final_setting(self._situation))
        except BusyError:
            raise
        except UnavailableError as error:
            self._warn(f"{error}; putting back what this run found")
            driver.put_back(driver.starting_values)

    def _turn(self) -> None:
        started, self._orders = time.monotonic(), self._tuner.orders
        self.steps, self.heartbeat = self.steps + 1, started
        try:
            try:
                self._step()
            except UnavailableError as error:
                self._warn(f"step skipped: {error}")
                self._drop_decision()
                self._wait(started + self._file.every)
        except _CutShortError:
            self._situation_is_fresh = False
            if self._tuner.store_is_away:
                self._warn("the store is away; going back to the incumbent")
                self._go_back()
            self._drop_decision()
        self._send()

    def _drop_decision(self) -> None:
        if self._decision is not None:
            self._tuner.discard(self._decision)
        self._decision = None

    def _step(self) -> None:
        tuner, driver = self._tuner, self._driver
        if self._orders.mode is Mode.ROLLED_BACK:
            if driver.journal.running:
                driver.roll_back()
                driver.finish()
            else:
                driver.look()
            return self._wait(time.monotonic() + self._file.every)
        if self._orders.mode is Mode.PINNED or (
            self._orders.mode is Mode.PAUSED and self._situation is not None
        ):
            driver.write(
                tuner.final_setting(self._situation)
            )  # an order must not wait for a reading
        situation = self._read_situation()
        with suppress(UnavailableError):
            driver.look()
        self._decision = decision = tuner.suggest(
            situation,
            current=tuner.playable(self._typed(driver.in_force)),
            node=self._node,
            untuned=self._must_measure_baseline,
        )
        is_unproven = decision.role in (Role.TRIAL, Role.CONTROL)
        try:
            driver.write(decision.setting, tuner.final_setting(situation) if is_unproven else None)
        except RefusedError as error:
            self._conclude(decision, Outcome(harm=f"it was refused: {error}"))
            return self._wait(time.monotonic() + self._file.every)
        except UnavailableError:
            if is_unproven:
                self._go_back()
            raise
        is_diagnosing = decision.role is Role.INCUMBENT and self._harmed_in_a_row < DIAGNOSING_STEPS
        applied = driver.in_force
        outcome = self._watch.step(decision, may_end_early=is_unproven or is_diagnosing)
        if outcome.metrics is not None and not outcome.harm:
            was_landing = driver.in_doubt
            driver.look()
            if driver.in_force != applied and not (was_landing and self._file.settle):
                outcome = Outcome(None, outcome.situation)
                self._warn("no reading: the setting changed during the step")
        return self._conclude(decision, outcome)

    def _typed(self, values: dict[str, Any]) -> dict[str, Any]:
        return {
            name: in_terms_of(knob, values[name]) for name, knob in self._tuner.space.knobs.items()
        }

    def _read_situation(self) -> dict[str, Any]:
        """Return the last step's situation, or read it. If that fails, the last one stands."""
        if not self._situation_is_fresh or self._situation is None:
            try:
                self._situation = self._watch.situation()
            except UnavailableError:
                if self._situation is None:
                    raise
        self._situation_is_fresh = False
        return self._situation

    def _go_back(self) -> None:
        try:
            self._driver.write(self._tuner.final_setting(self._situation))
        except UnavailableError as error:
            self._warn(f"the way back failed: {error}")

    def _conclude(self, decision: Decision, outcome: Outcome) -> None:
        """Go back from harm at once, and then report."""
        tuner, played = self._tuner, self._typed(self._driver.in_force)
        if outcome.situation is not None:
            self._situation, self._situation_is_fresh = outcome.situation, True
        self._harmed_in_a_row = self._harmed_in_a_row + 1 if outcome.harm else 0
        if outcome.harm and decision.role in (Role.TRIAL, Role.CONTROL):
            self.aborts += 1
            log.warning("aborted %s: %s", brief(decision.setting), outcome.harm)
            self._go_back()
            tuner.note("abort", setting=decision.setting, cause=outcome.harm)
        elif outcome.harm and not outcome.is_unread:
            self._warn(f"harm under the {decision.role} setting: {outcome.harm}")
        if outcome.metrics is not None:
            self._report(decision, outcome, played)
        elif outcome.harm and not (outcome.is_unread and not self.measured and not tuner.steps):
            # Readings that have never come show a broken probe, and say nothing of a setting.
            self._unsent.append(partial(tuner.fail, decision, situation=outcome.situation))
            self._decision, self._must_measure_baseline = None, False
        self._drop_decision()
        self._send()

    def _report(self, decision: Decision, outcome: Outcome, played: dict[str, Any]) -> None:
        assert outcome.metrics is not None
        try:
            self._tuner.space.measurable(played)
        except InputError as error:
            return self._warn(f"no reading: the setting in force cannot be learned from: {error}")
        is_as_decided = all(same(played[name], value) for name, value in decision.setting.items())
        report = partial(self._tuner.report, decision, outcome.metrics, situation=outcome.situation)
        self._unsent.append(report if is_as_decided else partial(report, setting=played))
        self.measured, self._decision, self._must_measure_baseline = self.measured + 1, None, False
        return log.debug("%s: %s (%s)", brief(played), brief(outcome.metrics), decision.reason)

    def _wait(self, until: float) -> None:
        while (left := until - time.monotonic()) > 0:
            stopped, orders = self.stop.wait(min(left, POLL_SECONDS)), self._tuner.orders
            self.heartbeat = time.monotonic()
            if stopped or (orders.mode, orders.pinned) != (self._orders.mode, self._orders.pinned):
                raise _CutShortError
            if (
                self._tuner.store_is_away
                and self._decision
                and self._decision.role in (Role.TRIAL, Role.CONTROL)
            ):
                raise _CutShortError

    def _send(self) -> None:
        """Report in order. What the store cannot take now waits for the next step."""
        try:
            while self._unsent:
                self._unsent[0]()
                self._unsent.popleft()
        except UnavailableError as error:
            self._warn(f"reports wait: {error}")
