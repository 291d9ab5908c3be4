"""The IF side of the rules while they are trained, in standardised units."""

import itertools
import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tropism.core.errors import needs_extra
from tropism.learn.anfis.shapes import SHAPES, Floats

MOST_GRID_RULES = 256
MOST_CLUSTERS = 32
MOST_CLUSTER_COEFFICIENTS = 600
ROWS_PER_COEFFICIENT = 2
BELL_SLOPE = 2
"""Fixed and whole, because Octave's toolkit loads no other kind."""

WIDTH_PER_SPACING = {"gaussmf": 1 / math.sqrt(8 * math.log(2)), "gbellmf": 0.5}
"""At these widths, neighbouring sets cross at 0.5."""

LOG_WIDTH_LIMIT = 7.0


@dataclass(frozen=True)
class Premises:
    """Set s lies on input `columns[s]`, and `rules[r, s]` is 1 if rule r names it."""

    shape: str
    columns: NDArray[np.intp]
    rules: Floats
    centres: Floats
    widths: Floats

    @property
    def parameters(self) -> Floats:
        """The centres, then the logarithms of the widths."""
        return np.concatenate([self.centres, np.log(self.widths)])

    def moved(self, step: Floats) -> "Premises":
        """These premises with `step` added to their `parameters`."""
        centres, logs = np.split(self.parameters + step, 2)
        widths = np.exp(logs.clip(-LOG_WIDTH_LIMIT, LOG_WIDTH_LIMIT))
        return replace(self, centres=centres, widths=widths)

    def firing(self, rows: Floats) -> Floats:
        """Each rule's share of each row: shape (rows, rules), with rows that sum to 1."""
        slope = (BELL_SLOPE,) * (self.shape == "gbellmf")
        logs = SHAPES[self.shape].log(rows[:, self.columns], self.widths, *slope, self.centres)
        logs = logs @ self.rules.T
        weights: Floats = np.exp(logs - logs.max(axis=1, keepdims=True))
        weights /= weights.sum(axis=1, keepdims=True)
        return weights

    def jacobian(self, rows: Floats, coefficients: Floats) -> Floats:
        """How each row's output changes with `parameters`, while the rules' answers stay."""
        firing = self.firing(rows)
        answers = rows @ coefficients[:, :-1].T + coefficients[:, -1]
        answers -= (firing * answers).sum(axis=1, keepdims=True)
        by_log_membership = (firing * answers) @ self.rules
        distance = (rows[:, self.columns] - self.centres) / self.widths
        fall = distance
        if self.shape == "gbellmf":
            power = distance ** (2 * BELL_SLOPE - 1)
            fall = 2 * BELL_SLOPE * power / (1 + power * distance)
        pull = by_log_membership * fall
        return np.hstack([pull / self.widths, pull * distance])


def first_premises(rows: Floats, counts: Sequence[int], shape: str, seed: int) -> Premises:
    """A grid with `counts[i]` sets on input i or, if that is too large, a rule for each cluster."""
    if math.prod(counts) <= MOST_GRID_RULES:
        return _grid(rows, counts, shape)
    premises = _clusters(rows, shape, seed)
    logging.getLogger("tropism").info(
        "A grid would have more than %d rules, so each of %d clusters of the rows gets one.",
        MOST_GRID_RULES,
        len(premises.rules),
    )
    return premises


def _grid(rows: Floats, counts: Sequence[int], shape: str) -> Premises:
    centres, widths = [], []
    for low, high, count in zip(rows.min(axis=0), rows.max(axis=0), counts, strict=True):
        centres += list(np.linspace(low, high, count)) if count > 1 else [(low + high) / 2]
        widths += [(high - low or 1.0) / max(count - 1, 1) * WIDTH_PER_SPACING[shape]] * count
    starts = np.cumsum([0, *counts[:-1]])
    named = np.array(list(itertools.product(*map(range, counts)))) + starts
    rules = np.eye(len(centres))[named].sum(axis=1)
    columns = np.repeat(np.arange(len(counts)), counts)
    return Premises(shape, columns, rules, np.array(centres), np.array(widths))


def _clusters(rows: Floats, shape: str, seed: int) -> Premises:
    with needs_extra("learn"):
        from sklearn.cluster import KMeans

    size, inputs = rows.shape
    room = min(size // ROWS_PER_COEFFICIENT, MOST_CLUSTER_COEFFICIENTS) // (inputs + 1)
    count = min(max(room, 2), MOST_CLUSTERS, len(np.unique(rows, axis=0)))
    centres = KMeans(count, n_init=1, random_state=seed).fit(rows).cluster_centers_
    # Neighbouring centres lie a few standard deviations apart, however many inputs there are.
    widths = np.full(centres.size, 4 * WIDTH_PER_SPACING[shape])
    rules = np.eye(count).repeat(inputs, axis=1)
    return Premises(shape, np.tile(np.arange(inputs), count), rules, centres.ravel(), widths)
