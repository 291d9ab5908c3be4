"""Layer 2 at work: relearning and simulation, in threads of their own or inline."""

import logging
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from tropism.tuning.sandbox.protocol import Sandbox, Search, SlowLearning

log = logging.getLogger("tropism")


class _Worker:
    """Calls `turn` until it gives False, in a thread that lives no longer than that."""

    def __init__(self, name: str, turn: Callable[[], bool], daemon: bool) -> None:
        self._name, self._turn, self._daemon = name, turn, daemon
        self._running = threading.Lock()

    def wake(self) -> None:
        if self._running.acquire(blocking=False):
            threading.Thread(target=self._run, name=self._name, daemon=self._daemon).start()

    def wait(self) -> None:
        with self._running:
            return

    def _run(self) -> None:
        try:
            while self._turn():
                pass
        finally:
            self._running.release()


class Work:
    """What is due after a measurement. Call it without the tuner's lock.

    Simulation has its own thread, so that a slow simulator holds up nothing, not even the exit.
    """

    def __init__(
        self,
        learner: SlowLearning,
        lock: AbstractContextManager[Any],
        sandbox: Sandbox | None,
        search: Search,
        seed: int,
        background: bool,
    ) -> None:
        self.sandbox, self._learner, self._lock, self._search = sandbox, learner, lock, search
        self._rng, self.background = np.random.default_rng([seed, 1]), background
        self._relearning, self._simulating = threading.Lock(), threading.Lock()
        self._relearner = _Worker("tropism relearning", self._relearn, daemon=False)
        self._simulator = _Worker("tropism sandbox", self._simulate, daemon=True)
        self._closed = False

    def follow_up(self) -> None:
        """Start or do what is due. A backlog of 1 is waited for even in the background, since a
        caller that steps faster than the model is built would otherwise never be tuned."""
        if self.sandbox is not None:
            if self.background:
                self._simulator.wake()
            else:
                while self._simulate():
                    pass
        with self._lock:
            backlog = self._learner.backlog()
        if backlog >= 1 or (backlog and not self.background):
            self._relearn(1.0 if self.background else 0.0)
        elif backlog:
            self._relearner.wake()

    def catch_up(self) -> None:
        """Relearn here and now, if choices would suffer otherwise."""
        with self._lock:
            behind = self._learner.backlog() >= 1
        if behind:
            self._relearn(1.0)

    def _relearn(self, least: float = 0.0) -> bool:
        with self._relearning:
            with self._lock:
                backlog = self._learner.backlog()
            if backlog and backlog >= least:
                try:
                    self._learner.relearn(self._lock)
                except (ArithmeticError, np.linalg.LinAlgError):
                    log.exception("relearning failed; the last model stays")
        return False

    def _simulate(self) -> bool:
        with self._simulating:
            with self._lock:
                request = None if self._closed else self._learner.request()
            if request is None or self.sandbox is None:
                return False
            found = self._search.answer(request, self.sandbox, self._rng)
            with self._lock:
                self._learner.adopt(request, found)
        return True

    def close(self) -> None:
        """Wait for relearning, and drop the simulations not yet begun."""
        self._closed = True
        if self.sandbox is not None:
            self.sandbox.closed = True
        self._relearner.wait()
