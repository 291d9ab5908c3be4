"""Which way a metric is better, and in what unit a goal counts it."""

from dataclasses import dataclass
from typing import ClassVar

from tropism.core.errors import InputError
from tropism.tuning.problem.knobs import number


@dataclass(frozen=True)
class Metric:
    """With a `scale`, a goal counts value / scale. Without one, it counts per cent of change."""

    scale: float | None = None
    sign: ClassVar[int]

    def __post_init__(self) -> None:
        if self.scale is not None and number(self.scale, "scale") <= 0:
            raise InputError(f"scale is {self.scale}; expected more than 0")


class Maximize(Metric):
    """More is better."""

    sign = 1


class Minimize(Metric):
    """Less is better."""

    sign = -1
