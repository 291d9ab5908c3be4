"""The simulations of one search, and the mutation that all searches use."""

from collections.abc import Iterable

import numpy as np

from tropism.core.errors import InputError
from tropism.tuning.problem.goal import Aim
from tropism.tuning.problem.knobs import Choice, Integer, number
from tropism.tuning.problem.ranking import best_row, breach
from tropism.tuning.problem.samples import Samples
from tropism.tuning.problem.space import Array
from tropism.tuning.sandbox.protocol import Request, Sandbox, simulated

MAX_SIMULATIONS = 10_000


def checked_effort(simulations: int, step: float) -> tuple[int, float]:
    """A search's budget for one request, and its deviation as a share of each knob's range."""
    if not 0 < number(step, "step") <= 1:
        raise InputError(f"step is {step}; expected more than 0, and 1 at most")
    return Integer(2, MAX_SIMULATIONS).check(simulations, "simulations"), float(step)


class Trials:
    """Settings tried in the situation of a request, from its start on. A failure is NaN."""

    def __init__(
        self, request: Request, sandbox: Sandbox, chance: np.random.Generator, step: float
    ) -> None:
        self._situation, self._sandbox = request.situation, sandbox
        self._chance, self._step = chance, step
        knobs = sandbox.space.knobs.values()
        self._options = np.array(
            [len(k.options) if isinstance(k, Choice) and not k.ordered else 0 for k in knobs]
        )
        self.settings = np.empty((0, len(knobs)))
        self.metrics = np.empty((0, len(sandbox.space.metrics)))
        self.run(request.start[None])

    def run(self, settings: Array) -> None:
        """Simulate these settings, side by side where the sandbox can."""
        metrics = self._sandbox.run(np.tile(self._situation, (len(settings), 1)), settings)
        self.settings = np.vstack((self.settings, settings))
        self.metrics = np.vstack((self.metrics, metrics))

    def mutated(self, parents: Array) -> Array:
        """A normal step on each number. A choice is drawn again with the chance `step`."""
        moved = np.clip(parents + self._chance.normal(0, self._step, parents.shape), 0, 1)
        drawn = np.floor(self._chance.random(parents.shape) * self._options)
        options = np.where(self._chance.random(parents.shape) < self._step, drawn, parents)
        return np.where(self._options > 0, options, moved)

    @property
    def reference(self) -> Array | None:
        """The first result, which the metrics with no scale count against."""
        return next((row for row in self.metrics if np.isfinite(row).all()), None)

    def climb(self, aim: Aim, simulations: int) -> int:
        """A (1+1) evolution strategy from the best trial so far. Returns the best after it."""
        best = self.best(aim, range(len(self.metrics)))
        for _ in range(simulations):
            self.run(self.mutated(self.settings[best : best + 1]))
            best = self.best(aim, [best, len(self.metrics) - 1])
        return best

    def best(self, aim: Aim, among: Iterable[int]) -> int:
        """The best of these trials; the first trial if they all failed."""
        rows = self.succeeded(among)
        if not rows:
            return 0
        metrics = self.metrics[rows]
        return rows[best_row(aim.value(metrics, self.reference), breach(aim, metrics))]

    def succeeded(self, among: Iterable[int]) -> list[int]:
        """Those of these trials that gave a result, each once."""
        return [row for row in dict.fromkeys(among) if np.isfinite(self.metrics[row]).all()]

    def samples(self, among: Iterable[int]) -> Samples:
        """These trials as a search's answer."""
        rows = self.succeeded(among)
        situations = np.tile(self._situation, (len(rows), 1))
        return simulated(situations, self.settings[rows], self.metrics[rows])
