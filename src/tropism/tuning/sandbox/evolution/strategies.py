"""Searches by a (1+1) evolution strategy: for the present goal, for each, or for a compromise."""

from collections.abc import Iterable

import numpy as np

from tropism.tuning.problem.goal import Aim, Goal
from tropism.tuning.problem.ranking import cumulative_aim, listed
from tropism.tuning.problem.samples import Samples
from tropism.tuning.sandbox.evolution.trials import Trials, checked_effort
from tropism.tuning.sandbox.protocol import Request, Sandbox


class EvolutionStrategy:
    """One new rule, for the goal that the learner asks about.

    Each request costs `simulations`. A mutation's deviation is `step` of each knob's range.
    """

    def __init__(self, *, simulations: int = 48, step: float = 0.25) -> None:
        self.simulations, self.step = checked_effort(simulations, step)

    def _aims(self, request: Request, sandbox: Sandbox, trials: Trials) -> list[Aim]:
        return [request.aim]

    def answer(self, request: Request, sandbox: Sandbox, rng: np.random.Generator) -> Samples:
        """The best setting found for each aim, which share the simulations evenly."""
        trials = Trials(request, sandbox, rng, self.step)
        aims = self._aims(request, sandbox, trials)
        for aim, share in zip(
            aims, np.array_split(range(1, self.simulations), len(aims)), strict=True
        ):
            trials.climb(aim, len(share))
        return trials.samples(trials.best(aim, range(self.simulations)) for aim in aims)


class _ForGoals(EvolutionStrategy):
    def __init__(self, goals: Iterable[Goal], *, simulations: int = 48, step: float = 0.25) -> None:
        super().__init__(simulations=simulations, step=step)
        self.goals = listed(goals)

    def _aims(self, request: Request, sandbox: Sandbox, trials: Trials) -> list[Aim]:
        return [Aim(goal, sandbox.space.metrics) for goal in self.goals]


class SelectiveSearch(_ForGoals):
    """A short search for each of `goals`, each from the best setting that any has found for it."""


class CumulativeSearch(_ForGoals):
    """One search, for the mean of `goals` less half their spread."""

    def _aims(self, request: Request, sandbox: Sandbox, trials: Trials) -> list[Aim]:
        aims = super()._aims(request, sandbox, trials)
        return [cumulative_aim(aims, sandbox.space.metrics, trials.reference)]
