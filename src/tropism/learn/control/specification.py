"""The control file: set points, limits and move costs, by the names of a model's columns."""

import math
from typing import Annotated, Any, Self

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from tropism.core.documents import Document, read_document
from tropism.core.files import PathLike
from tropism.learn.identification.arrays import Array

MAX_HORIZON = 1000
Steps = list[tuple[float, float]]


def _as_steps(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [(0, value)]


def _in_order(steps: Steps) -> Steps:
    times = [time for time, _ in steps]
    if not times or times[0] != 0 or (np.diff(times) <= 0).any():
        raise ValueError("expected a number, or [time, value] pairs with times that rise from 0")
    return steps


Schedule = Annotated[Steps, BeforeValidator(_as_steps), AfterValidator(_in_order)]
"""A constant, or [time, value] pairs of which each holds until the next."""


def values_at(schedule: Steps, times: Array) -> Array:
    """A schedule's value at each of these times."""
    starts, values = np.array(schedule, dtype=np.float64).T
    return np.asarray(values[np.searchsorted(starts, times * (1 + 1e-9), side="right") - 1])


class _Limited(Document):
    min: float | None = None
    max: float | None = None

    @property
    def span(self) -> tuple[float, float]:
        """The limits, with infinity for one that is not given."""
        low = -math.inf if self.min is None else self.min
        return low, math.inf if self.max is None else self.max

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.span[0] > self.span[1]:
            raise ValueError("min is above max")
        return self


class OutputGoal(_Limited):
    """What is wanted of one output. `min` and `max` are soft limits.

    `weight` is the cost of the square of its distance from `setpoint`. `noise` is the standard
    deviation that a simulation adds to its readings.
    """

    setpoint: Schedule | None = None
    weight: float | None = Field(default=None, gt=0)
    noise: float = Field(default=0.0, ge=0)


class InputRole(_Limited):
    """How one input may be used. `min`, `max` and `max_move` (a sample) are hard limits.

    `move_cost` is the cost of the square of a move, and `start` is the first value. An input with
    `measured` is not the controller's to set, and follows that schedule in a simulation. `load` is
    a disturbance that a simulation adds to the input, unknown to the controller.
    """

    max_move: float | None = Field(default=None, gt=0)
    move_cost: float | None = Field(default=None, ge=0)
    start: float | None = None
    measured: Schedule | None = None
    load: Schedule | None = None

    @model_validator(mode="after")
    def _one_role(self) -> Self:
        steering = self.min, self.max, self.max_move, self.move_cost, self.start
        if self.measured and any(each is not None for each in steering):
            raise ValueError("a measured input has no limits, move cost or start")
        if self.start is not None and not self.span[0] <= self.start <= self.span[1]:
            raise ValueError("start lies outside min and max")
        return self


class Specification(Document):
    """What a controller is to do. Times are in the unit of the model's sample period.

    Attributes
    ----------
    outputs
        The set points and limits of the outputs that matter.
    inputs
        The role of every input of the model.
    horizon
        Samples to look ahead; by default, until the step responses have settled.
    duration
        The length of a simulation; by default, until three horizons after the last change, or
        twelve if the loop has not settled by then.
    preview
        Whether the controller knows coming set points, and moves ahead of them.
    disturbance_speed
        How fast the filter believes in disturbances. More rejects them sooner and passes more
        noise to the inputs.
    limit_weight
        The cost of breaking an output's limit, as a multiple of that of missing a set point.
    """

    outputs: dict[str, OutputGoal] = Field(min_length=1)
    inputs: dict[str, InputRole] = Field(min_length=1)
    horizon: int | None = Field(default=None, ge=1, le=MAX_HORIZON)
    duration: float | None = Field(default=None, gt=0)
    preview: bool = False
    disturbance_speed: float = Field(default=1.0, gt=0)
    limit_weight: float = Field(default=1000.0, gt=0)


def read_specification(path: PathLike) -> Specification:
    """Read a control file in YAML, TOML or JSON.

    Raises
    ------
    InputError
        If a key is unknown or a value is impossible. The message names the line.
    """
    return read_document(path, Specification)
