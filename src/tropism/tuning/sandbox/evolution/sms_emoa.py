"""SMS-EMOA (Naujoks and Beume, 2005): a search for the whole front of the metrics."""

import numpy as np

from tropism.tuning.problem.knobs import Integer
from tropism.tuning.problem.ranking import undominated
from tropism.tuning.problem.samples import Samples
from tropism.tuning.problem.space import Array
from tropism.tuning.sandbox.evolution.trials import Trials, checked_effort
from tropism.tuning.sandbox.protocol import Request, Sandbox

MAX_POPULATION = 14
"""`contributions` visits every subset of a population."""


class SmsEmoa:
    """The multi-criterial search. It needs no goals: its answer is the front that it found.

    Each generation has one child, by uniform crossover and mutation. The member of the worst
    front that adds the least hypervolume then leaves.
    """

    def __init__(self, *, simulations: int = 48, step: float = 0.25, population: int = 6) -> None:
        self.simulations, self.step = checked_effort(simulations, step)
        self.population = Integer(2, MAX_POPULATION).check(population, "population")

    def answer(self, request: Request, sandbox: Sandbox, rng: np.random.Generator) -> Samples:
        """The last population's front."""
        trials, signs = Trials(request, sandbox, rng, self.step), request.aim.signs
        first = min(self.population, self.simulations)
        trials.run(trials.mutated(np.tile(request.start, (first - 1, 1))))
        members = trials.succeeded(range(first))
        for child in range(first, self.simulations):
            mother, father = trials.settings[rng.choice(members or [0], 2)]
            trials.run(trials.mutated(np.where(rng.random((1, len(mother))) < 0.5, mother, father)))
            members += trials.succeeded([child])
            if len(members) > self.population:
                del members[least_fit(trials.metrics[members] * signs)]
        front = undominated(trials.metrics[members] * signs)
        return trials.samples(np.array(members, int)[front].tolist())


def least_fit(gains: Array) -> int:
    """The row [n, objectives] of the last front whose loss costs the least hypervolume."""
    last = np.arange(len(gains))
    while not (front := undominated(gains[last])).all():
        last = last[~front]
    spans = np.ptp(gains[last], axis=0)
    above = 1 + (gains[last] - gains[last].min(axis=0)) / np.where(spans > 0, spans, 1)
    return int(last[contributions(above).argmin()])


def contributions(corners: Array) -> Array:
    """The volume that only each box covers, of the boxes from the origin to these corners.

    By inclusion and exclusion, which is exact in any number of dimensions.

    >>> contributions(np.array([[1.0, 3.0], [2.0, 2.0], [4.0, 1.0]])).tolist()
    [1.0, 1.0, 2.0]
    """
    subsets = np.arange(1, 2 ** len(corners))[:, None] >> np.arange(len(corners)) & 1
    shared = np.where(subsets[..., None], corners, np.inf).min(axis=1).prod(axis=1)
    return np.asarray((np.where(subsets.sum(axis=1) % 2, shared, -shared)) @ subsets)
