"""The THEN side of a soft model tree: a Bayesian linear model for each rule.

All rules share one plane. Each step down the tree adds a departure from it, under a Gaussian
prior, so a rule with few rows answers as its parent does. The loss is the squared error of the
blend, plus `loyalty` times the rules' squared distance from that blend, weighed by their firing.
The second part keeps each formula true on its own.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve

from tropism.learn.anfis.consequents import BLOCK_ROWS
from tropism.learn.anfis.shapes import Floats
from tropism.learn.anfis.tree import Tree

LEAST_NOISE = 1e-12
PENALTY_RANGE = 1e-7, 1e9
MAX_SLOPE_PENALTY = 1.0
"""In rows. It keeps the plane near least squares, which new rows in a long tail depend on."""
POOLING = 1.0
"""A prior variance is drawn towards the common one, with the weight of so many coefficients."""


class Sample(NamedTuple):
    """Standardised rows with a last column of ones, and their target."""

    rows: Floats
    target: Floats

    def part(self, chosen: NDArray[np.bool_] | slice) -> "Sample":
        """Some of the rows."""
        return Sample(self.rows[chosen], self.target[chosen])


@dataclass(frozen=True)
class Prior:
    """Ridge penalties, which are the noise's variance over a coefficient's prior variance."""

    groups: NDArray[np.intp]  # by column: the indicators of one category share their penalty
    local: NDArray[np.intp]  # the columns in which rules may depart from the plane, ones last
    plane: Floats  # by column
    departures: Floats  # by local column
    loyalty: float
    noise: float = 1.0


@dataclass(frozen=True)
class Equations:
    """The normal equations of one tree on some rows, without the prior."""

    tree: Tree
    gram: Floats
    moments: Floats
    energy: float
    size: int

    @cached_property
    def coupling(self) -> Floats:
        """The prior precision that ties the rules' departures together; empty for a lone rule."""
        return np.asarray(np.linalg.inv(self.tree.kinship if self.tree.columns.size else np.eye(0)))


class Answers(NamedTuple):
    """Each rule's slopes and constant, shape (rules, columns), and the loss with its prior."""

    coefficients: Floats
    cost: float


def pose(tree: Tree, sample: Sample, prior: Prior) -> Equations:
    """Sum the equations in blocks of rows, so that memory does not grow with the table."""
    columns, local = sample.rows.shape[1], len(prior.local)
    rules = len(tree.paths) if len(tree.columns) else 0
    width = columns + rules * local
    gram = np.zeros((width + 1, width + 1))
    for start in range(0, len(sample.target), BLOCK_ROWS):
        rows, target = sample.part(slice(start, start + BLOCK_ROWS))
        table = np.empty((width + 1, len(rows)))
        table[:columns], table[-1] = rows.T, target
        firing = np.ascontiguousarray(tree.firing(rows).T[:rules])
        shaped = table[columns:-1].reshape(rules, local, len(rows))
        np.multiply(firing[:, None], table[prior.local], out=shaped)
        gram += table @ table.T
    gram[columns:-1, columns:-1] *= 1 - prior.loyalty
    for rule in range(rules):
        own = slice(columns + rule * local, columns + (rule + 1) * local)
        gram[own, own] += prior.loyalty * gram[prior.local, own]
    return Equations(tree, gram[:-1, :-1], gram[-1, :-1], gram[-1, -1], len(sample.target))


def _precision(equations: Equations, prior: Prior) -> Floats:
    columns, precision = len(prior.plane), np.zeros_like(equations.gram)
    precision[:columns, :columns] = np.diag(prior.plane)
    precision[columns:, columns:] = np.kron(equations.coupling, np.diag(prior.departures))
    return precision


def _factor(equations: Equations, precision: Floats) -> tuple[Floats, bool]:
    matrix = equations.gram + precision
    matrix[np.diag_indices_from(matrix)] *= 1 + 1e-12  # outweighs rounding
    factor: tuple[Floats, bool] = cho_factor(matrix, check_finite=False)
    return factor


def solve(equations: Equations, prior: Prior) -> Answers:
    """The most probable coefficients."""
    weights = cho_solve(_factor(equations, _precision(equations, prior)), equations.moments)
    plane, departures = np.split(weights, [len(prior.plane)])
    coefficients = np.tile(plane, (len(equations.tree.paths), 1))
    if len(departures):
        coefficients[:, prior.local] += departures.reshape(len(coefficients), -1)
    return Answers(coefficients, max(equations.energy - weights @ equations.moments, 0.0))


def relearn(equations: Equations, prior: Prior, rounds: int = 3) -> Prior:
    """Set the penalties so that the rows are most probable, by MacKay's (1992) updates."""
    columns, local = len(prior.plane), len(prior.local)
    for _ in range(rounds):
        precision = _precision(equations, prior)
        covariance = cho_solve(_factor(equations, precision), np.eye(len(precision)))
        weights = covariance @ equations.moments
        freedoms = (1 - (covariance * precision).sum(axis=1)).clip(1e-9)
        energies = weights * (precision @ weights)
        misfit = equations.energy - weights @ equations.moments - energies.sum()
        noise = max(misfit / max(equations.size - freedoms.sum(), 1), LEAST_NOISE)
        plane = _penalties(
            energies[:columns] / prior.plane, freedoms[:columns], prior.groups, noise
        )
        alone = np.bincount(prior.groups)[prior.groups] == 1
        plane[alone] = plane[alone].clip(max=MAX_SLOPE_PENALTY)
        plane[-1] = PENALTY_RANGE[0]
        prior = replace(prior, plane=plane, noise=noise)
        if len(weights) > columns:
            squares = energies[columns:].reshape(-1, local).sum(axis=0) / prior.departures
            used = freedoms[columns:].reshape(-1, local).sum(axis=0)
            groups = prior.groups[prior.local]
            prior = replace(prior, departures=_penalties(squares, used, groups, noise))
    return prior


def _penalties(squares: Floats, freedoms: Floats, groups: NDArray[np.intp], noise: float) -> Floats:
    """By column, from its coefficients' sum of squares and how many of them the rows determine."""
    squares, freedoms = np.array([np.bincount(groups, v.clip(0)) for v in (squares, freedoms)])
    variances = squares / (freedoms + 1e-12) + 1e-30
    typical = np.exp(np.average(np.log(variances), weights=freedoms + 1e-30))
    pooled = (squares + POOLING * typical) / (freedoms + POOLING)
    penalties: Floats = np.clip(noise / pooled[groups], *PENALTY_RANGE)
    return penalties


def blend(tree: Tree, coefficients: Floats, rows: Floats) -> Floats:
    """The tree's prediction for each row."""
    mixed: Floats = (tree.firing(rows) * (rows @ coefficients.T)).sum(axis=1)
    return mixed
