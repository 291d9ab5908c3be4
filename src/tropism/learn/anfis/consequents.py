"""The THEN side: one global linear model, and each rule's penalised departure from it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tropism.learn.anfis.premises import Premises
from tropism.learn.anfis.shapes import Floats

BLOCK_ROWS = 4096
PENALTIES = np.logspace(-10, 4, 43)
ROUNDING = 1e-14
"""Eigenvalues of a Gram matrix below this share of the largest are noise."""

COLLINEAR = 1e-7
"""Directions of the inputs with less than this share of the largest spread are left out."""


class Choice(NamedTuple):
    """A penalty, its leave-one-out mean squared error, and whether that clearly beats a plane."""

    penalty: float
    error: float
    beats_linear: bool


@dataclass(frozen=True)
class Problem:
    """Least squares for fixed premises, with the global model projected out.

    `basis` is orthonormal and spans the inputs and a constant; `plane` turns weights on it into
    slopes. The first `scored` rows are real ones, and any others stand for the rest of `size`.
    """

    basis: Floats
    plane: Floats
    shadow: Floats
    """The weights on `basis` that were taken out of `features` and, last, of `target`."""
    features: Floats
    target: Floats
    scored: int
    size: int

    @property
    def wide(self) -> bool:
        """With fewer rows than coefficients, the equations are smaller in their dual form."""
        return bool(self.features.shape[0] < self.features.shape[1])

    @cached_property
    def gram(self) -> Floats:
        """The smaller of the two products of `features` with itself."""
        return self.features @ self.features.T if self.wide else self.features.T @ self.features

    @cached_property
    def spectrum(self) -> tuple[Floats, Floats]:
        """The eigenvalues of `gram` that are more than noise, and their vectors."""
        values, vectors = np.linalg.eigh(self.gram)
        kept = values > ROUNDING * max(values[-1], self.size * 1e-3)
        return values[kept], vectors[:, kept]

    def solve(self, targets: Floats, penalty: float) -> Floats:
        """Ridge coefficients for targets that are orthogonal to `basis`."""
        if math.isinf(penalty):
            return np.zeros(self.features.shape[1:] + targets.shape[1:])
        right = targets if self.wide else self.features.T @ targets
        if penalty < PENALTIES[0]:
            values, vectors = self.spectrum
            solved: np.ndarray = (vectors / (values + penalty)) @ (vectors.T @ right)
        else:
            solved = np.linalg.solve(self.gram + penalty * np.eye(len(self.gram)), right)
        return self.features.T @ solved if self.wide else solved

    def coefficients(self, departures: Floats) -> Floats:
        """Each rule's slopes and constant, from what `solve` gave for `target`."""
        shared = self.plane @ (self.shadow[:, -1] - self.shadow[:, :-1] @ departures)
        return departures.reshape(-1, len(shared)) + shared

    def choose(self) -> Choice:
        """The strongest penalty whose leave-one-out error is within a standard error of the best.

        Penalties are compared row by row, so noise that they share does not blur the choice.
        """
        values, vectors = self.spectrum
        left = vectors if self.wide else self.features @ (vectors / np.sqrt(values))
        kept = values[:, None] / (values[:, None] + np.append(PENALTIES, np.inf))
        weights, left = left.T @ self.target, left[: self.scored]
        residuals = self.target[: self.scored, None] - left @ (kept * weights[:, None])
        slack = 1 - (self.basis[: self.scored] ** 2).sum(axis=1, keepdims=True)
        # A row that alone fixes a slope of the plane cannot be left out.
        testable = slack[:, 0] > COLLINEAR
        if testable.sum() <= 2 * self.basis.shape[1]:
            return Choice(math.inf, 1.0, False)
        losses = (residuals / np.maximum(slack - left**2 @ kept, ROUNDING))[testable] ** 2
        errors = losses.mean(axis=0)
        best = int(errors.argmin())
        doubts = (losses - losses[:, [best]]).std(axis=0) / math.sqrt(self.size)
        chosen = np.flatnonzero(errors <= errors[best] + doubts)[-1]
        penalty = float(PENALTIES[chosen]) if chosen < len(PENALTIES) else math.inf
        clear = errors[-1] - errors[best] > 2 * doubts[-1] and errors[-1] > ROUNDING**2 * 1e4
        return Choice(penalty, float(errors[chosen]), bool(clear))


def pose(premises: Premises, rows: Floats, target: Floats, scored: int) -> Problem:
    """The problem on all rows. Those past `scored` are folded, by blocks, into a few stand-ins."""
    table = _expand(premises, rows[:scored], target[:scored])
    if len(rows) > scored:
        gram = np.zeros((table.shape[1],) * 2)
        for start in range(scored, len(rows), BLOCK_ROWS):
            span = slice(start, start + BLOCK_ROWS)
            block = _expand(premises, rows[span], target[span])
            gram += block.T @ block
        values, vectors = np.linalg.eigh(gram)
        kept = values > values[-1] * np.finfo(float).eps * 4
        table = np.vstack([table, (vectors[:, kept] * np.sqrt(values[kept])).T])
    # The rules' shares sum to 1, so their features sum to the inputs and a constant.
    linear = table[:, :-1].reshape(len(table), len(premises.rules), -1).sum(axis=1)
    left, spreads, right = np.linalg.svd(linear, full_matrices=False)
    kept = spreads > COLLINEAR * spreads[0]
    basis, plane = left[:, kept], right[kept].T / spreads[kept]
    shadow = basis.T @ table
    table -= basis @ shadow
    scored = min(scored, len(rows))
    return Problem(basis, plane, shadow, table[:, :-1], table[:, -1].copy(), scored, len(rows))


def _expand(premises: Premises, rows: Floats, target: Floats) -> Floats:
    """For each rule its share times the inputs and times 1, then the target."""
    firing, width = premises.firing(rows), rows.shape[1] + 1
    firing[firing < 1e-100] = 0  # products of such shares are subnormal, which is slow
    table = np.empty((len(rows), firing.shape[1] * width + 1))
    for index in range(width - 1):
        np.multiply(firing, rows[:, [index]], out=table[:, index:-1:width])
    table[:, width - 1 : -1 : width] = firing
    table[:, -1] = target
    return table
