"""The three ways in which the XCS survives a change of goal (section 3.2 of the paper)."""

from tropism.tuning.learning.xcs.learner import XCS
from tropism.tuning.learning.xcs.population import Population
from tropism.tuning.problem.goal import Aim
from tropism.tuning.problem.ranking import cumulative, cumulative_aim, values_under
from tropism.tuning.problem.space import Array


class Selective(XCS):
    """A population for each goal. A step teaches only that of the goal in force."""

    apart = True

    def _serve_goal(self, aim: Aim) -> None:
        self.populations.append(Population(self.space, 1))

    def _place(self, goal: int) -> tuple[int, int]:
        return goal, 0

    def rewards(self, population: int, metrics: Array) -> Array:
        return values_under([self.aims[population]], metrics, self.reference)


class MultiDimensional(XCS):
    """One population, whose rules hold estimates for every goal. A step teaches them all."""

    def _serve_goal(self, aim: Aim) -> None:
        self.populations = self.populations or [Population(self.space, 0)]
        self.populations[0].add_goal(aim.value(self.populations[0].expected, self.reference))

    def _place(self, goal: int) -> tuple[int, int]:
        return 0, goal

    def rewards(self, population: int, metrics: Array) -> Array:
        return values_under(self.aims, metrics, self.reference)


class Cumulative(XCS):
    """One population for one compromise: the listed goals' mean, less half their spread."""

    def _serve_goal(self, aim: Aim) -> None:
        self.populations = self.populations or [Population(self.space, 1)]

    def _place(self, goal: int) -> tuple[int, int]:
        return 0, 0

    def rewards(self, population: int, metrics: Array) -> Array:
        return cumulative(values_under(self.aims[: self.listed], metrics, self.reference))[:, None]

    def _question(self, aim: Aim) -> Aim:
        return cumulative_aim(self.aims[: self.listed], self.space.metrics, self.reference)
