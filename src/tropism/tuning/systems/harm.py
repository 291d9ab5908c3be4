"""Judging the readings of a step: when the setting on trial has done measured harm."""

from collections import deque
from typing import NamedTuple

import numpy as np

from tropism.core.expressions import Expression
from tropism.tuning.goal import Goal
from tropism.tuning.knobs import Knob
from tropism.tuning.space import Array, Space, Values

ALIKE = 0.05
"""Settings within this share of each range count as one, for missing readings."""


class Harm(NamedTuple):
    """Why to go back; whether that counts as an abort; and whether the metrics show the harm."""

    cause: str
    aborts: bool
    teaches: bool


class Watch:
    """`kinds` are the readings that it needs."""

    def __init__(self, space: Space, abort_if: Expression | None, max_loss: float) -> None:
        self._space, self._abort_if, self._max_loss = space, abort_if, max_loss
        named = abort_if.names if abort_if else ()
        self.kinds: dict[str, Knob | None] = {name: space.inputs.get(name) for name in named}
        self.kinds |= dict.fromkeys(space.metrics)
        self._missed: deque[Array] = deque(maxlen=32)
        self._missing = False
        self._refuge = True
        """Whether the last good setting keeps the limits. If not, going back to it mends nothing,
        and only trying others can."""

    def misses(self, setting: Values) -> bool:
        """A reading is missing. True if so was the last one, or another under this setting."""
        here = self._space.positions(setting)
        again = self._missing or any(np.abs(here - there).max() < ALIKE for there in self._missed)
        self._missed.append(here)
        self._missing = True
        return again

    def harm(self, readings: Values, goal: Goal, on_trial: bool, last: bool) -> Harm | None:
        """A step's `last` reading is no abort if it is within `max_loss` of the limits: the step
        is over anyway, and noise alone would pause a tuner whose best setting is near one."""
        self._missing = False
        if self._abort_if and self._abort_if.evaluate(readings):
            return Harm(f"abort_if holds: {self._abort_if.text}", aborts=True, teaches=False)
        limits = [(n, limit, readings[n] - limit) for n, limit in (goal.at_most or {}).items()]
        limits += [(n, limit, limit - readings[n]) for n, limit in (goal.at_least or {}).items()]
        broken = [each for each in limits if each[2] > 0]
        if not broken or not on_trial:
            self._refuge = not broken
        if not broken or not self._refuge:
            return None
        name, limit, _ = broken[0]
        far = any(excess > self._max_loss * abs(limit) for _, limit, excess in broken)
        cause = f"{name} is {readings[name]:g}, past its limit of {limit:g}"
        return Harm(cause, aborts=far or not last, teaches=True)
