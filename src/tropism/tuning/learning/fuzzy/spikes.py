"""Pulling in gross spikes before any shape is learned.

A model cannot find them by itself: with short enough lengths, it explains each as a real feature.
"""

import numpy as np

from tropism.tuning.learning.fuzzy.rules import Singles
from tropism.tuning.space import Array

SPIKE = 2.0
"""A spike stands this far (seven times, by ratios) from the measurements before and after. Less
may be a real cliff, which must not be softened."""
NEIGHBOURS, SPREADS, LEAST_PULL = 7, 6.0, 0.3
"""It is held to so many spreads from the median of its neighbours, but still counts for this."""
MOST_SPIKES = 400


def without_spikes(features: Singles, targets: Array) -> Array:
    """Outputs [n, metrics] in order of time, with each spike held near its neighbours' median."""
    held = targets.copy()
    for column in held.T:
        rows = np.flatnonzero(~np.isnan(column))
        if len(rows) <= NEIGHBOURS:
            continue
        values, points = column[rows], features[rows]
        steps = np.abs(np.diff(values))
        jumps = np.minimum(np.append(np.inf, steps), np.append(steps, np.inf))
        for at in np.argsort(-jumps)[: min(int((jumps > SPIKE).sum()), MOST_SPIKES)]:
            distances = np.square(points - points[at]).sum(axis=1)
            near = values[np.argpartition(distances, NEIGHBOURS)[:NEIGHBOURS]]
            usual = np.median(near)
            room = max(SPREADS * float(np.median(np.abs(near - usual))), LEAST_PULL)
            if abs(values[at] - usual) > max(room, SPIKE):
                column[rows[at]] = np.clip(values[at], usual - room, usual + room)
    return held
