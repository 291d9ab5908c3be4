"""Keeping clear of settings that failed.

A smooth model blurs the edge of a region that crashes, and grows curious about its depths. So a
setting must also lie well nearer to one that worked than to one that did not.
"""

import numpy as np

from tropism.tuning.learning.fuzzy.rules import Singles
from tropism.tuning.space import Mask

CLEARANCE = 2.0
"""How many times farther the nearest failure must be than the nearest success."""
CROWDED, SAME = 0.3, 1e-3
"""Within this distance of two failures, only the very settings that worked are played."""
BY_CHANCE = 0.25
"""If this share of the failures had a setting that also worked, they mark no region."""
MOST_FAILURES, MOST_SUCCESSES = 128, 768


class Hazards:
    """The last failures and successes, in the distance of the failure output's `transform`."""

    def __init__(self, transform: Singles, situation: int) -> None:
        self._transform = np.diag(transform.diagonal())
        self._transform[0] = 0  # time heals nothing here
        self._situation, self._by_chance = situation, False
        self._failures = self._successes = np.empty((0, len(transform)), np.float32)

    def add(self, features: Singles, failed: Mask) -> None:
        """Note some measurements."""
        points = features @ self._transform
        self._failures = np.concatenate([self._failures, points[failed]])[-MOST_FAILURES:]
        self._successes = np.concatenate([self._successes, points[~failed]])[-MOST_SUCCESSES:]
        if failed.any() and len(self._successes):
            self._by_chance = self._worked(self._failures)[1].mean() > BY_CHANCE

    def _worked(self, points: Singles) -> tuple[Singles, Mask]:
        """The squared distance to the nearest success, and whether the very setting has worked."""
        gaps = np.square(points[:, None] - self._successes)
        apart, setting = gaps.sum(axis=2), gaps[..., self._situation :].sum(axis=2)
        return apart.min(axis=1), np.any((setting < SAME**2) & (apart < CROWDED**2), axis=1)

    def near(self, features: Singles) -> Mask:
        """Which of these points are too near to failure."""
        if self._by_chance or not len(self._failures) or not len(self._successes):
            return np.zeros(len(features), bool)
        points = features @ self._transform
        failures = np.sort(np.square(points[:, None] - self._failures).sum(axis=2), axis=1)
        success, worked = self._worked(points)
        crowded = (failures[:, 1:2] < CROWDED**2).any(axis=1)
        return np.asarray((failures[:, 0] < CLEARANCE**2 * success) | (crowded & ~worked))
