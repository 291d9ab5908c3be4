"""Measurements as arrays, in the vectors of `problem.space`."""

from enum import StrEnum
from typing import Any, NamedTuple

from tropism.tuning.problem.space import Array, Indices


class Role(StrEnum):
    """Why a setting is played."""

    BASELINE = "baseline"
    """The untuned setting, where nothing has been proved better."""
    INCUMBENT = "incumbent"
    """The best setting that has been measured good in like situations."""
    TRIAL = "trial"
    """A setting that is not proved yet. Few callers run one at a time."""
    CONTROL = "control"
    """The baseline, played at a random time to measure the gain."""
    PINNED = "pinned"
    """The operator's own choice."""


class Samples(NamedTuple):
    """Measurements or simulations, a row each. An absent metric is NaN; a failure lacks all."""

    serials: Indices
    times: Array
    situations: Array
    settings: Array
    metrics: Array

    def rows(self, which: Any) -> "Samples":
        """Return some of them, by a slice, indices or a mask."""
        return Samples._make(part[which] for part in self)


class Forecast(NamedTuple):
    """A model's expected metrics [n, metrics], and the deviation of each in warped units."""

    expected: Array
    deviations: Array


ROLE_CODES = {role: code for code, role in enumerate(Role)}
"""How a column of `History` holds each role."""
NO_ROLE = -1
"""The code of a measurement that came from elsewhere, such as old logs."""
