"""The default search: it samples the simulator around what Layer 1 plays, and reports all runs.

The learner fits its own model to them, so one run serves every goal and every situation nearby.
"""

import numpy as np

from tropism.core.errors import InputError
from tropism.tuning.problem.goal import Aim
from tropism.tuning.problem.knobs import Choice
from tropism.tuning.problem.samples import Samples
from tropism.tuning.problem.space import Array, Space
from tropism.tuning.sandbox.protocol import Request, Sandbox, simulated

EAGER_STEPS = 20
"""So many steps under a new goal get the whole budget, which then falls as 1 / steps."""
LEAST = 1.0
SETTING_SPREADS, SITUATION_SPREAD = (0.05, 0.45), 0.14
SWITCH = 0.35


class Sampling:
    """At most `per_step` simulations a step, and `total` in all."""

    def __init__(self, per_step: int = 48, total: int | None = None) -> None:
        if per_step < 1 or (total is not None and total < 0):
            raise InputError("per_step must be 1 or more, and total 0 or more")
        self.per_step, self.total = per_step, total
        self._requests, self._credit = 0, 0.0
        self._seen: Array | None = None
        self._aim: Aim | None = None

    def answer(self, request: Request, sandbox: Sandbox, rng: np.random.Generator) -> Samples:
        """Runs scattered around the request."""
        space = sandbox.space
        self._requests = self._requests + 1 if request.aim is self._aim else 1
        self._aim = request.aim
        self._credit += max(self.per_step * min(1, EAGER_STEPS / self._requests), LEAST)
        count, self._credit = int(self._credit), self._credit % 1
        if self.total is not None:
            count = max(min(count, self.total - sandbox.calls), 0)
        situations = self._situations(space, request.situation, count, rng)
        settings = _settings(space, request.start, count, rng)
        metrics = sandbox.run(situations, settings)
        ran = ~np.isnan(metrics).any(axis=1)
        return simulated(situations[ran], settings[ran], metrics[ran])

    def _situations(
        self, space: Space, centre: Array, count: int, rng: np.random.Generator
    ) -> Array:
        """Near `centre`, within the declared ranges or else within those seen so far."""
        seen = np.array([centre, centre]) if self._seen is None else self._seen
        self._seen = np.array([np.minimum(seen[0], centre), np.maximum(seen[1], centre)])
        spreads = SITUATION_SPREAD * rng.exponential(size=(count, 1))
        moves = spreads * rng.normal(size=(count, len(centre)))
        situations = np.clip(centre + moves * np.ptp(self._seen, axis=0), *self._seen)
        for index, kind in enumerate(space.inputs.values()):
            if isinstance(kind, Choice):
                situations[:, index] = centre[index]
            elif kind is not None and kind.low <= centre[index] <= kind.high:
                at = kind.position(centre[index])
                situations[:, index] = [kind.at(at + move) for move in moves[:, index]]
            elif self._whole(index, centre):
                situations[:, index] = situations[:, index].round()
        return np.asarray(situations)

    def _whole(self, index: int, centre: Array) -> bool:
        """An input that looks like a count stays one."""
        assert self._seen is not None
        return not (np.r_[self._seen[:, index], centre[index]] % 1).any()


def _settings(space: Space, centre: Array, count: int, rng: np.random.Generator) -> Array:
    least, most = SETTING_SPREADS
    spreads = least * (most / least) ** rng.random((count, 1))
    settings = centre + spreads * rng.normal(size=(count, len(centre)))
    for index, knob in enumerate(space.knobs.values()):
        if isinstance(knob, Choice) and not knob.ordered:
            others = rng.integers(len(knob.options), size=count)
            settings[:, index] = np.where(rng.random(count) < 2 * SWITCH, others, centre[index])
    return np.array([space.positions(space.setting(row)) for row in settings]).reshape(
        settings.shape
    )
