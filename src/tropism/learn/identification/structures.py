"""Ways to grow a linear model: scheduled matrices, polynomials, dead zones and tanh units.

Each starts with zero weight on what it adds, so it starts as good as the linear model.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement

import numpy as np

from tropism.learn.identification.arrays import Array
from tropism.learn.identification.refine import Fit, Record
from tropism.learn.identification.statespace import RAMP, Network, StateSpace

REACH = 0.5
"""Polynomials hold this share of the training range beyond each end of it, then level off."""

Grown = tuple[Fit[StateSpace], Array]
"""A start, and how stiff the prior on each of its free values is, for a strength of one."""


@dataclass(frozen=True)
class Base:
    """A linear fit whose states are uncorrelated, of unit variance, and led by the outputs.

    `samples` [rows, n + k + 1] are its states, inputs and a constant on the training rows.
    """

    fit: Fit[StateSpace]
    samples: Array

    @classmethod
    def of(cls, fit: Fit[StateSpace], records: Sequence[Record]) -> "Base":
        dynamics, n = fit.dynamics, fit.dynamics.order
        pairs = zip(fit.starts, records, strict=True)
        states = np.concatenate([dynamics.run(*pair)[1][:-1] for pair in pairs])
        mean, weights = states.mean(axis=0), dynamics.network.weights.copy()
        # The first rows may hold a transient far outside the states' usual range.
        settled = states[len(states) // 50 :]
        variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(settled.T)))
        basis = axes * np.sqrt(np.maximum(variances, 1e-14 * variances.max() + 1e-30))
        turn = np.linalg.qr((weights[n:, :n] @ basis).T, mode="complete")[0]
        basis = basis @ turn
        inverse = np.linalg.inv(basis)
        weights[:, -1] += weights[:, :n] @ mean
        weights[:n, -1] -= mean
        weights[:, :n] = weights[:, :n] @ basis
        weights[:n] = inverse @ weights[:n]
        inputs = np.concatenate([record.u for record in records])
        samples = np.column_stack([(states - mean) @ inverse.T, inputs, np.ones(len(inputs))])
        linear = StateSpace.linear(weights, dynamics.network.limits)
        return cls(Fit(linear, (fit.starts - mean) @ inverse.T, fit.error), samples)

    @property
    def order(self) -> int:
        return self.fit.dynamics.order

    @property
    def constant(self) -> int:
        """The index of the constant feature."""
        return int(self.samples.shape[1]) - 1

    def grow(
        self,
        *,
        units: Sequence[Array] = (),
        shape: int = RAMP,
        loose: Array | bool = True,
        products: Sequence[Sequence[int]] = (),
        rows: slice = slice(None),
        bounded: bool = True,
    ) -> Grown:
        """Add `units`, whose `loose` weights are free, and `products`, both feeding `rows`."""
        old, n, width = self.fit.dynamics.network, self.order, self.constant + 1
        added = np.array(units, dtype=np.float64).reshape(-1, width)
        terms = np.array(products, dtype=np.int64).reshape(-1, 3)
        weights = np.pad(old.weights, ((0, 0), (0, len(added) + len(terms))))
        reach = np.array([[-np.inf], [np.inf]]).repeat(width + len(added), axis=1)
        if bounded:
            low, high = self.samples.min(axis=0), self.samples.max(axis=0)
            reach[:, :width] = low - REACH * (high - low), high + REACH * (high - low)
        free, stiffness = np.zeros(weights.shape, dtype=bool), np.zeros(weights.shape)
        free[:, :width] = free[rows, width:] = True
        # A slow state moves little in a step, so a small weight is much to it.
        moves = np.diff(self.samples[:, :n], axis=0).var(axis=0) + 1e-12
        stiffness[:n, width:], stiffness[n:, width:] = 1 / moves[:, None], 1
        chosen = np.concatenate([free.ravel(), np.broadcast_to(loose, added.shape).ravel() > 0])
        network = Network(weights, added, np.full(len(added), shape), terms, reach, old.limits)
        fit = replace(self.fit, dynamics=StateSpace(network, chosen))
        return fit, np.concatenate([stiffness.ravel(), np.full(added.size, 0.03)])[chosen]

    def _ramps(self, direction: Array, shares: Sequence[float]) -> list[Array]:
        """Ramps along `direction` that bend at these quantiles, and face away from the middle."""
        knots = np.quantile(self.samples @ direction, shares)
        last = np.eye(len(direction))[-1]
        pairs = zip(knots, shares, strict=True)
        return [(direction - knot * last) * (1 if share >= 0.5 else -1) for knot, share in pairs]

    def scheduled(self, schedule: Sequence[int], bends: int) -> Grown:
        """Matrices that are piecewise linear in the scheduling inputs, with so many bends."""
        axes, one = np.eye(self.constant + 1), self.constant
        factors = [self.order + column for column in schedule]
        shares = np.linspace(0, 1, bends + 2)[1:-1].tolist()
        units = [ramp for factor in factors for ramp in self._ramps(axes[factor], shares)]
        factors += range(one + 1, one + 1 + len(units))
        pairs = {tuple(sorted((factor, j))) for factor in factors for j in range(one)}
        products = [(*pair, one) for pair in sorted(pairs)]
        return self.grow(units=units, loose=False, products=products, bounded=False)

    def polynomial(self, degree: int, states: int, inputs: bool, rows: slice) -> Grown:
        """Monomials up to `degree` of the first `states` states, and perhaps of the inputs."""
        factors = [*range(min(states, self.order)), *range(self.order, self.constant * inputs)]
        products = [
            term + (self.constant,) * (3 - power)
            for power in range(2, degree + 1)
            for term in combinations_with_replacement(factors, power)
        ]
        return self.grow(products=products, rows=rows)

    def bent(self, at_inputs: bool, at_outputs: bool, shares: Sequence[float]) -> Grown:
        """Ramps with free knots, which make saturations and dead zones, at either end."""
        n, axes = self.order, np.eye(self.constant + 1)
        ends = [*axes[n:-1][: at_inputs * len(axes)]]
        ends += [*self.fit.dynamics.network.weights[n:][: at_outputs * len(axes)]]
        units = [ramp for direction in ends for ramp in self._ramps(direction, shares)]
        loose = np.tile(axes[-1], (len(units), 1))
        loose[at_inputs * (self.constant - n) * len(shares) :] = 1
        return self.grow(units=units, loose=loose, rows=slice(0 if at_inputs else n, None))

    def neural(self, count: int, shape: int, random: np.random.Generator) -> Grown:
        """Units in the state update, each across a random direction at a random sample."""
        units = random.normal(size=(count, self.constant + 1))
        units[:, self.order :] *= 0.5
        units[:, -1] = 0
        units /= (self.samples @ units.T).std(axis=0)[:, None] + 1e-9
        through = self.samples[random.integers(len(self.samples), size=count)]
        units[:, -1] = -(units * through).sum(axis=1)
        return self.grow(units=list(units), shape=shape, rows=slice(0, self.order))
