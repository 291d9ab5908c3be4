"""The loop of `tropism run`: observe, suggest, apply, wait, observe, report."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from tropism.core.errors import InputError, UnavailableError
from tropism.core.expressions import parse
from tropism.core.results import brief
from tropism.tuning.pending import Decision
from tropism.tuning.records import Mode, Orders
from tropism.tuning.systems.driver import Driver
from tropism.tuning.systems.file import TunerFile
from tropism.tuning.systems.harm import Watch
from tropism.tuning.systems.meter import Meter
from tropism.tuning.systems.protocol import RefusedError, in_terms_of
from tropism.tuning.tuner import Tuner

POLL_SECONDS = 0.2
"""How soon a pause, a pin or a rollback interrupts a step."""
MOST_ABORTS = 3
MOST_UNSENT = 100_000

log = logging.getLogger("tropism")


class _CutShortError(Exception):
    """An order or a stop has ended the step."""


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
        self._file, self._tuner, self._driver, self._meter = file, tuner, driver, meter
        self.stop = threading.Event()
        self.steps = self.measured = self.aborts = self._in_a_row = 0
        abort_if = parse(file.abort_if) if file.abort_if else None
        self._watch = Watch(tuner.space, abort_if, file.max_loss)
        self._unsent: deque[Callable[[], object]] = deque(maxlen=MOST_UNSENT)
        self._situation: dict[str, Any] | None = None
        self._unread: Decision | None = None
        """The decision in force, if it has had no reading."""
        self._orders = Orders()
        self._said: deque[str] = deque(maxlen=4)
        driver.on_release = self._release

    def _release(self, name: str, value: Any, cause: str) -> None:
        log.warning('knob "%s" is tuned no more: %s', name, cause)
        self._tuner.freeze(name, in_terms_of(self._tuner.space.knobs[name], value))
        self._tuner.note("release", knob=name, cause=cause)

    def _warn(self, message: str) -> None:
        if message not in self._said:
            self._said.append(message)
            log.warning("%s", message)

    def run(self, turns: Iterable[object]) -> RunResult:
        """A step for each turn. It leaves the best setting if they run out, and else what
        `on_stop` says."""
        finished = False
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
                self._leave(best=finished or self._file.on_stop == "keep_best")
            finally:
                self._send()
                if self._unsent:
                    log.warning("%d reports could not be stored", len(self._unsent))
        if self._unsent:
            raise UnavailableError("the store was away when the run ended")
        return RunResult(self.steps, self.measured, self.aborts, self._driver.in_force)

    def _leave(self, best: bool) -> None:
        tuner, driver, mode = self._tuner, self._driver, self._tuner.mode
        if mode is Mode.ROLLED_BACK:
            driver.roll_back()
        elif not best or self._situation is None:
            driver.put_back(driver.journal.found)
        else:
            try:
                driver.write(tuner.parting(self._situation))
            except RefusedError as error:
                self._warn(f"{error}; leaving the last good setting")
                driver.write(tuner.last_good())
        driver.finish()

    def _turn(self) -> None:
        started, self._orders = time.monotonic(), self._tuner.orders
        self.steps += 1
        try:
            try:
                self._step()
            except UnavailableError as error:
                self._warn(f"step skipped: {error}")
                if self._unread and self._watch.misses(self._unread.setting):
                    with suppress(UnavailableError):
                        self._abort(self._unread, f"readings keep missing: {error}")
                self._wait(started + self._file.every)
        except _CutShortError:
            self._unread = None
        self._send()

    def _step(self) -> None:
        tuner, driver, file = self._tuner, self._driver, self._file
        if self._orders.mode is Mode.ROLLED_BACK:
            if driver.journal.running:
                driver.roll_back()
                driver.finish()
            return self._wait(time.monotonic() + file.every)
        if self._orders.mode is not Mode.TUNING:  # an order must not wait for a reading
            driver.write(tuner.parting(None))
        self._situation = situation = self._read_situation()
        driver.look()
        decision = tuner.suggest(situation, current=file.playable(driver.in_force))
        fallback = tuner.last_good()
        try:
            driver.write(decision.setting, fallback)
        except RefusedError as error:
            if decision.setting == fallback:
                raise
            self._unsent.append(partial(tuner.fail, decision))
            self._warn(f"{brief(decision.setting)} was refused: {error}")
            self._send()
            driver.write(fallback)
            return self._wait(time.monotonic() + file.every)
        return self._measure(decision, on_trial=decision.setting != fallback)

    def _read_situation(self) -> dict[str, Any]:
        inputs, meter = self._tuner.space.inputs, self._meter
        if not inputs:
            return {}
        try:
            if not meter.is_marked and meter.has_counters(inputs):
                meter.mark(inputs)
                self._wait(time.monotonic() + self._file.every)
            return meter.read(inputs, fresh=False)
        except UnavailableError:
            meter.forget()
            raise

    def _measure(self, decision: Decision, on_trial: bool) -> None:
        """Wait out the step, looking for harm now and then, and report its last reading."""
        file, watch, now = self._file, self._watch, time.monotonic()
        end, guarded = now + file.every, self._orders.mode is Mode.TUNING
        self._unread = decision if guarded and on_trial else None
        self._wait(now + file.settle)
        if self._driver.in_doubt:
            self._driver.look()
        self._meter.mark([*watch.kinds, *self._tuner.space.inputs])
        while True:
            due = min(time.monotonic() + file.check_every, end) if guarded else end
            self._wait(due)
            try:
                readings = self._meter.read(watch.kinds, fresh=True)
            except UnavailableError as error:
                self._warn(f"no reading: {error}")
                if watch.misses(decision.setting) and guarded and on_trial:
                    return self._abort(decision, f"readings keep missing: {error}")
                if due == end:
                    return None
                continue
            harm = (
                watch.harm(readings, self._tuner.goal, on_trial, last=due == end)
                if guarded
                else None
            )
            if harm and harm.aborts:
                return self._abort(decision, harm.cause, readings if harm.teaches else None)
            if due == end:
                self._in_a_row = 0
                self._report(decision, readings)
                if harm:
                    self._driver.write(self._tuner.last_good(unless=decision.setting))
                return None

    def _report(self, decision: Decision, readings: dict[str, Any]) -> None:
        space, driver = self._tuner.space, self._driver
        metrics = {name: readings[name] for name in space.metrics}
        applied = driver.in_force
        driver.look()
        self._unread = None
        if driver.in_force != applied:
            return self._warn("no reading: the setting changed during the step")
        played = {name: in_terms_of(knob, applied[name]) for name, knob in space.knobs.items()}
        try:
            if not np.isfinite(space.positions(space.cast_setting(played))).all():
                raise InputError("a log-scale knob is at or below 0")
        except InputError as error:
            return self._warn(f"no reading: the setting in force cannot be learned from: {error}")
        setting = None if played == decision.setting else played
        self.measured += 1
        self._unsent.append(partial(self._tuner.report, decision, metrics, setting=setting))
        log.debug("%s: %s (%s)", brief(played), brief(metrics), decision.reason)
        return self._send()

    def _abort(
        self, decision: Decision, cause: str, readings: dict[str, Any] | None = None
    ) -> None:
        """Go back to the last good setting at once, and count this against the one tried."""
        tuner, self._unread = self._tuner, None
        self.aborts, self._in_a_row = self.aborts + 1, self._in_a_row + 1
        log.warning("aborted %s: %s", brief(decision.setting), cause)
        good = tuner.last_good(unless=decision.setting)
        if readings is not None:
            metrics = {name: readings[name] for name in tuner.space.metrics}
            self._unsent.append(partial(tuner.report, decision, metrics))
        elif decision.setting != good:
            self._unsent.append(partial(tuner.fail, decision))
        try:
            self._driver.write(good)
        finally:
            tuner.note("abort", setting=decision.setting, cause=cause)
            self._send()
            if self._in_a_row >= MOST_ABORTS:
                self._in_a_row = 0
                log.warning("%d aborts in a row: paused until `tropism resume`", MOST_ABORTS)
                tuner.pause()

    def _wait(self, until: float) -> None:
        while (left := until - time.monotonic()) > 0:
            stopped, orders = self.stop.wait(min(left, POLL_SECONDS)), self._tuner.orders
            if stopped or (orders.mode, orders.pinned) != (self._orders.mode, self._orders.pinned):
                raise _CutShortError

    def _send(self) -> None:
        """Report in order. What the store cannot take now waits for the next step."""
        try:
            while self._unsent:
                self._unsent[0]()
                self._unsent.popleft()
        except UnavailableError as error:
            self._warn(f"reports wait: {error}")
