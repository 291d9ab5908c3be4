"""What a `Tuner` asks of its sandbox search, and what the search is given."""

import logging
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, NamedTuple, Protocol

import numpy as np

from tropism.tuning.problem.goal import Aim
from tropism.tuning.problem.samples import Samples
from tropism.tuning.problem.space import Array, Space

Simulator = Callable[[dict[str, Any], dict[str, Any]], Mapping[str, float]]
"""(situation, setting) -> metrics."""

log = logging.getLogger("tropism")


class Request(NamedTuple):
    """A learner's question to Layer 2: what is good in `situation`, starting from `start`?"""

    situation: Array
    start: Array
    aim: Aim


class SlowLearning(Protocol):
    """The part of a learner that Layer 2 serves. The tuner's lock is held in all but `relearn`."""

    def request(self) -> Request | None:
        """Return the next question for the sandbox. After a report it is asked until None."""

    def adopt(self, request: Request, found: Samples) -> None:
        """Take the search's answer to `request`."""

    def backlog(self) -> float:
        """Say how far `relearn` is behind: 0 is not at all, and from 1 on choices suffer."""
        return 0.0

    def relearn(self, lock: AbstractContextManager[Any]) -> None:
        """Do the slow work, holding `lock` only to read and to change the learner."""
        return None


class Sandbox:
    """The user's simulator, run here or through an executor. Its faults are logged and counted."""

    def __init__(self, space: Space, simulator: Simulator, executor: Executor | None) -> None:
        self.space, self._simulator, self._executor = space, simulator, executor
        self.calls = self.faults = 0
        self.last_fault: str | None = None
        self.closed = False

    def run(self, situations: Array, settings: Array) -> Array:
        """Metrics [n, metrics] of each pair of rows. A row is NaN if its run raised, or if its
        setting breaks a constraint, in which case it is not run."""
        space, found = self.space, np.full((len(settings), len(self.space.metrics)), np.nan)
        runs = {
            row: self._begin(space.situation(situations[row]), space.setting(settings[row]))
            for row in np.flatnonzero(space.allowed(settings)).tolist()
        }
        for row, finish in runs.items():
            if self.closed:
                break
            self.calls += 1
            try:
                metrics = finish()
                found[row] = space.metric_values(
                    {n: metrics[n] for n in metrics if n in space.metrics}
                )
            except Exception as error:
                self.faults += 1
                self.last_fault = f"{type(error).__name__}: {error}"
                if self.faults.bit_count() == 1:  # the 1st, 2nd, 4th, 8th...
                    log.warning(
                        "the simulator failed (%d so far): %s", self.faults, self.last_fault
                    )
        return found

    def _begin(
        self, situation: dict[str, Any], setting: dict[str, Any]
    ) -> Callable[[], Mapping[str, float]]:
        if self._executor is None:
            return partial(self._simulator, situation, setting)
        return self._executor.submit(self._simulator, situation, setting).result


class Search(Protocol):
    """Layer 2. It runs without the tuner's lock, one request at a time."""

    def answer(self, request: Request, sandbox: Sandbox, rng: np.random.Generator) -> Samples:
        """The simulations that the learner should hear of; see `simulated`."""


def simulated(situations: Array, settings: Array, metrics: Array) -> Samples:
    """Return simulations as samples, whose serials and times mean nothing."""
    count = len(settings)
    return Samples(np.zeros(count, np.int64), np.zeros(count), situations, settings, metrics)
