"""A population of classifiers, and XCS's updates of their estimates (Wilson, 1995)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tropism.tuning.problem.space import Array, Space

MAX_RULES = 2000
"""Beyond this, the rule that has gone unused longest makes room."""
TOLERATED_ERROR = 0.01
ACCURACY_DROP, ACCURACY_POWER = 0.1, 5
FIRST_FITNESS = 0.01

Rows = NDArray[np.intp]


class Population:
    """Classifiers as rows. Prediction, error and fitness have a column for each goal served."""

    def __init__(self, space: Space, goals: int) -> None:
        self.centres = np.empty((0, len(space.inputs)))
        self.settings = np.empty((0, len(space.knobs)))
        self.expected = np.empty((0, len(space.metrics)))
        self.prediction, self.error, self.fitness = np.empty((3, 0, goals))
        self.experience, self.used = np.empty((2, 0), np.int64)
        self.evolved, self.failed = np.empty((2, 0), bool)

    def __len__(self) -> int:
        return len(self.centres)

    def add(self, **rule: Any) -> None:
        """A new rule, with a value for each of this class's arrays; some have a default."""
        goals = self.prediction.shape[1]
        fresh: dict[str, Any] = {"error": [0.0] * goals, "fitness": [FIRST_FITNESS] * goals}
        fresh |= {"failed": False, "experience": 0, "used": self.used.max(initial=0) + 1}
        kept = np.arange(len(self)) != (self.used.argmin() if len(self) >= MAX_RULES else -1)
        for name, column in vars(self).items():
            setattr(self, name, np.concatenate((column[kept], [(fresh | rule)[name]])))

    def add_goal(self, prediction: Array) -> None:
        """One more column of estimates."""
        self.prediction = np.column_stack((self.prediction, prediction))
        self.error = np.column_stack((self.error, np.zeros(len(self))))
        self.fitness = np.column_stack((self.fitness, np.full(len(self), FIRST_FITNESS)))

    def distances(self, situation: Array, widths: Array) -> Array:
        """Squared, and in `widths`, so that a rule matches up to 1."""
        return np.asarray(np.square((self.centres - situation) / widths).sum(axis=1))

    def action_set(self, situation: Array, widths: Array, setting: Array) -> Rows:
        """The matching rules that play `setting`."""
        same = (np.abs(self.settings - setting) < 1e-9).all(axis=1)
        return np.flatnonzero(same & (self.distances(situation, widths) <= 1))

    def update(self, rules: Rows, metrics: Array, rewards: Array, rate: float) -> None:
        """Move an action set's estimates towards one measurement and its reward for each goal."""
        self.experience[rules] += 1
        self.used[rules] = self.used.max() + 1
        self.failed[rules] = False
        self.expected[rules] += rate * (metrics - self.expected[rules])
        surprise = rewards - self.prediction[rules]
        self.error[rules] += rate * (np.abs(surprise) - self.error[rules])
        self.prediction[rules] += rate * surprise
        excess = np.clip(self.error[rules] / TOLERATED_ERROR, 1, 1e30)
        accuracy = np.where(excess > 1, ACCURACY_DROP * excess**-ACCURACY_POWER, 1.0)
        self.fitness[rules] += rate * (accuracy / accuracy.sum(axis=0) - self.fitness[rules])
