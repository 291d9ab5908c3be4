"""Scenario files: the grid's demand, a plant that may differ from the model, and requirements."""

from typing import Annotated

import numpy as np
from pydantic import Field, NonNegativeFloat, NonNegativeInt, field_validator

from tropism.core.documents import Document, read_document
from tropism.core.files import PathLike
from tropism.learn.reactor.plant import MODERATOR, PERIOD, ROD_WORTH, Array
from tropism.learn.reactor.signals import MAX_HOURS, checked_schedule

MAX_SWING = 0.2
Sine = tuple[float, Annotated[float, Field(ge=1)]]


class Constants(Document):
    """In pcm a kelvin, and pcm a step."""

    moderator: float = Field(MODERATOR, ge=-100, le=0)
    rod_worth: float = Field(ROD_WORTH, gt=0, le=20)


class Noise(Document):
    """Standard deviations of the readings."""

    power: NonNegativeFloat = 0
    t_avg: NonNegativeFloat = 0
    axial_offset: NonNegativeFloat = 0
    seed: NonNegativeInt | None = None


class Limits(Document):
    """In kelvin, per cent, steps of both banks, and tonnes."""

    t_avg_error: NonNegativeFloat | None = None
    axial_offset: NonNegativeFloat | None = None
    rod_travel: NonNegativeFloat | None = None
    effluent: NonNegativeFloat | None = None


class Scenario(Document):
    """A run to control, with its requirements.

    Attributes
    ----------
    schedule
        Points of (hour, load), which the controller knows.
    frequency
        Sines of (amplitude, period in s) on the load, which it does not.
    plant, noise, seed
        How the true plant differs, and the noise of its readings.
    limits
        The requirements.
    """

    schedule: list[tuple[float, float]] = Field(min_length=2)
    frequency: list[Sine] = Field(default=[], max_length=1000)
    plant: Constants = Constants.model_validate({})
    noise: Noise = Noise()
    seed: NonNegativeInt = 0
    limits: Limits = Limits()

    @field_validator("schedule")
    @classmethod
    def _can_be_followed(cls, points: list[tuple[float, float]]) -> list[tuple[float, float]]:
        checked_schedule(points)
        if points[0] != (0, 1):
            raise ValueError("the first point must be [0, 1], since the plant starts at full load")
        if not PERIOD / 3600 <= points[-1][0] <= MAX_HOURS:
            raise ValueError(f"the run must last from 30 s to the limit of {MAX_HOURS:,} hours")
        return points

    @field_validator("frequency")
    @classmethod
    def _small(cls, sines: list[Sine]) -> list[Sine]:
        if sum(abs(amplitude) for amplitude, _ in sines) > MAX_SWING:
            raise ValueError(f"the amplitudes add up to more than {MAX_SWING} of full load")
        return sines

    def loads(self) -> tuple[Array, Array]:
        """The time in s at which each period starts, and the load held through it."""
        hours, levels = np.transpose(self.schedule)
        times = PERIOD * np.arange(round(hours[-1] * 3600 / PERIOD))
        loads = np.interp(times / 3600, hours, levels)
        for amplitude, period in self.frequency:
            loads += amplitude * np.sin(2 * np.pi * times / period)
        return times, loads


def read_scenario(path: PathLike) -> Scenario:
    """Read a scenario file.

    Raises
    ------
    InputError
        If a key is unknown or a value is impossible. The message names the line.
    """
    return read_document(path, Scenario)
