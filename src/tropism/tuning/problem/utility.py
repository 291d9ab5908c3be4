"""A goal's value of measurements, on a scale where differences can be compared."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tropism.tuning.problem.goal import Aim
from tropism.tuning.problem.knobs import LARGEST
from tropism.tuning.problem.space import Array, Mask

TINY = 1e-300
KNEE_SHARE = 0.1
"""A metric that is seldom near zero counts in ratios down to this share of its typical size."""


@dataclass(frozen=True)
class Warp:
    """Turns metrics into the numbers that a goal weighs, and back.

    A metric with a scale counts as value / scale. One without counts as its logarithm, so that
    weights trade per cent for per cent. If it has been seen at or below zero, it counts as
    asinh(value / knee), which is a logarithm far from zero and a straight line near it.
    """

    scales: Array
    """NaN for a metric without one."""
    knees: Array
    """NaN for a metric that has only been positive."""

    @classmethod
    def fitted(cls, scales: Array, metrics: Array) -> "Warp":
        """Return the warp that suits these measurements [n, metrics]."""
        return cls(scales, np.array([_knee(column) for column in metrics.T]))

    def covers(self, metrics: Array) -> bool:
        """Say whether it can count each of these values."""
        return not ((metrics <= 0) & self.logarithmic).any()

    @cached_property
    def logarithmic(self) -> Mask:
        """Which metrics count as their logarithm."""
        return np.asarray(np.isnan(self.scales) & np.isnan(self.knees))

    @cached_property
    def _kinds(self) -> tuple[bool, bool]:
        return bool(self.logarithmic.all()), bool(np.isfinite(self.scales).all())

    def forward(self, metrics: Array) -> Array:
        """Return metrics [..., metrics] as they count."""
        all_logarithmic, all_scaled = self._kinds
        if all_scaled:
            return metrics / self.scales
        counted = np.log(np.maximum(metrics, TINY))
        if all_logarithmic:
            return np.asarray(counted)
        counted = np.where(self.logarithmic, counted, np.arcsinh(metrics / self.knees))
        return np.where(np.isnan(self.scales), counted, metrics / self.scales)

    def inverse(self, counted: Array) -> Array:
        """Return the metrics that count as these."""
        if self._kinds[1]:
            return counted * self.scales
        bounded = np.minimum(np.maximum(counted, -700), 700)
        metrics = np.where(self.logarithmic, np.exp(bounded), np.sinh(bounded) * self.knees)
        return np.where(np.isnan(self.scales), metrics, counted * self.scales)


def _knee(values: Array) -> float:
    values = values[~np.isnan(values)]
    positive, negative = values[values > 0], -values[values < 0]
    if len(positive) == len(values):
        return np.nan
    sizes = np.concatenate([positive, negative])
    if not len(sizes):
        return 1.0
    if 2 * len(sizes) < len(values):
        return float(np.median(sizes))
    smaller_side = min(np.median(side) if len(side) else 0 for side in (positive, negative))
    return float(max(KNEE_SHARE * np.median(sizes), smaller_side))


class Utility:
    """A goal's value under a warp. More is better, and the limits are left aside.

    `typical` is an ordinary measurement. A Choquet integral counts the metrics without a scale
    against it.
    """

    def __init__(self, aim: Aim, warp: Warp, typical: Array) -> None:
        self.aim, self.warp = aim, warp
        self._unscaled = np.isnan(aim.scales)
        self._origin = np.nan_to_num(np.where(self._unscaled, warp.forward(typical), 0))
        self._unread = ~aim.valued
        self._in_ratios = not aim.in_units and bool(self._unscaled[aim.valued].all())

    def of_counted(self, counted: Array) -> Array:
        """Return the value of each row of warped metrics [n, metrics]."""
        if self.aim.in_units:
            return self.of(self.warp.inverse(counted))
        return self.aim.combine(np.where(self._unread, 0, counted - self._origin))

    def of(self, metrics: Array) -> Array:
        """Return the value of each row of `metrics`; NaN if one that it needs is absent."""
        if not self.aim.in_units:
            return self.of_counted(self.warp.forward(metrics))
        values = np.full(len(metrics), np.nan)
        whole = ~(np.isnan(metrics) & ~self._unread).any(axis=1)
        values[whole] = self.aim.value(metrics[whole])
        return np.asarray(np.clip(values, -LARGEST, LARGEST))

    def size(self, metrics: Array) -> Array:
        """Return the difference in value that is 100% of each row.

        It is 1 where the value is a logarithm already.
        """
        if self._in_ratios:
            return np.ones(len(metrics))
        if self.aim.in_units:
            return np.maximum(np.abs(self.of(metrics)), TINY)
        sizes = np.where(self._unscaled, 1.0, np.abs(metrics) / self.aim.scales)
        weights = (
            np.full(sizes.shape[1], 1 / sizes.shape[1])
            if self.aim.weights is None
            else self.aim.weights
        )
        return np.asarray(np.maximum(np.where(self._unread, 0, sizes) @ weights, TINY))

    def loss_at(self, metrics: Array, factor: float) -> Array:
        """Return the value that each row would lose by being `factor` times worse."""
        if self.aim.in_units:
            value = self.of(metrics)
            return np.abs(value) * np.where(value > 0, 1 - 1 / factor, factor - 1)
        worse = metrics * np.where(metrics * self.aim.signs > 0, 1 / factor, factor)
        return self.of(metrics) - self.of(worse)
