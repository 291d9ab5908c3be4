"""When the next control is due."""

import random
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Spacing:
    """The mean number of steps from one control to the next.

    It grows with the tuner's age, and faster once the verdict is clear. These values give about
    11% of the first 60 steps, and under 3% of the first 600.
    """

    least: float = 7.0
    age_per_step: float = 6.0
    most: float = 40.0
    age_per_step_when_clear: float = 2.5
    most_when_clear: float = 80.0

    def gap(self, age: int, is_clear: bool) -> float:
        """Return the mean gap after so many steps."""
        if is_clear:
            return min(max(age / self.age_per_step_when_clear, self.least), self.most_when_clear)
        return min(max(age / self.age_per_step, self.least), self.most)


class ControlSchedule:
    """Draws each gap evenly from half to one and a half times its mean.

    The draw does not depend on the situation or on what the learner would have played. It needs
    only the steps since the last control, so the tuners of a fleet share one schedule.
    """

    def __init__(self, seed: int, spacing: Spacing | None = None) -> None:
        self._seed, self._spacing = seed, spacing or Spacing()
        self._drawn_for, self._is_clear = -1, False

    def is_due(self, turn: int, age: int, since_control: int, is_clear: Callable[[], bool]) -> bool:
        """Say whether the next step is a control. `age` counts the steps held.

        The draw depends on the seed and on `turn`, a number that no other step has, so that a
        tuner which is opened anew for each step does not repeat it.
        """
        last_control = age - since_control
        if since_control + 1 < self._spacing.least / 2:
            return False
        if last_control != self._drawn_for:
            self._drawn_for, self._is_clear = last_control, is_clear()
        gap = self._spacing.gap(last_control, self._is_clear)
        if since_control + 1 < gap / 2:
            return False
        chance = random.Random(f"{self._seed} {turn}").random()
        return bool(chance * (1.5 * gap - since_control) < 1)
