"""The one black-box structure: next state and outputs are weighted sums of features.

The features are the states, the inputs, a constant, some units (a tanh or a ramp of those), and
products of up to three of them. With neither units nor products, the model is linear.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from tropism.core.compiled import kernel
from tropism.learn.identification.arrays import Array, Indices, Mask
from tropism.learn.identification.refine import CHUNK_VALUES, Record

TANH, RAMP, SOFT_RAMP = range(3)


class Network(NamedTuple):
    """With z = (x, u, 1), the features are z, `shapes` of `units @ z`, and the `products`.

    A product names three earlier features, each held within its `reach`; a unit among them must
    not read the states. `limits` are the floor and the ceiling of each output's sensor.
    """

    weights: Array  # [n + m, features]
    units: Array  # [units, n + k + 1]
    shapes: Indices  # [units]
    products: Indices  # [products, 3]
    reach: Array  # [2, n + k + 1 + units]
    limits: Array  # [2, m]


@dataclass(frozen=True)
class StateSpace:
    """A `Network`, and which of its weights and unit weights (flattened, in turn) are free."""

    network: Network
    free: Mask

    @classmethod
    def of(cls, network: Network) -> Self:
        """With every weight free."""
        return cls(network, np.ones(network.weights.size + network.units.size, dtype=bool))

    @classmethod
    def linear(cls, weights: Array, limits: Array) -> Self:
        """From `[[A, B, state offset], [C, D, output offset]]`."""
        width = weights.shape[1]
        none = np.zeros((0, 3), dtype=np.int64)
        reach = np.array([[-np.inf], [np.inf]]).repeat(width, axis=1)
        units = np.zeros((0, width))
        return cls.of(Network(weights.copy(), units, none[:, 0].copy(), none, reach, limits))

    @property
    def order(self) -> int:
        return len(self.network.weights) - int(self.network.limits.shape[1])

    @property
    def is_linear(self) -> bool:
        return not len(self.network.units) and not len(self.network.products)

    @cached_property
    def radius(self) -> float:
        """The size of the linear part's largest pole."""
        n = self.order
        return float(np.abs(np.linalg.eigvals(self.network.weights[:n, :n])).max())

    @cached_property
    def _flat(self) -> Array:
        return np.concatenate([self.network.weights.ravel(), self.network.units.ravel()])

    @cached_property
    def values(self) -> Array:
        return self._flat[self.free]

    @property
    def bounds(self) -> tuple[Array, Array]:
        high = np.full(len(self.values) + self.order, np.inf)
        return -high, high

    def with_values(self, values: Array) -> Self:
        """A linear model is kept from growing: poles outside the unit circle are put on it."""
        flat, old, n = self._flat.copy(), self.network, self.order
        flat[self.free] = values
        weights = flat[: old.weights.size].reshape(old.weights.shape)
        if self.is_linear and self.free[0] and np.isfinite(flat).all():
            weights[:n, :n] = within_circle(weights[:n, :n], 1.0)
        units = flat[old.weights.size :].reshape(old.units.shape)
        return replace(self, network=old._replace(weights=weights, units=units))

    def frozen(self) -> Self:
        return replace(self, free=np.zeros_like(self.free))

    def run(self, start: Array, record: Record) -> tuple[Array, Array]:
        slots = np.zeros(0, dtype=np.int64)
        return self._advance(start, record, slots, np.zeros((self.order, 0)))[:2]

    def slopes(self, start: Array, record: Record) -> Iterator[tuple[Array, Array]]:
        size, n = len(self.values), self.order
        slots = np.where(self.free, np.cumsum(self.free) - 1, -1)
        carried = np.eye(n, size + n, size)
        length = max(128, CHUNK_VALUES // (record.y.shape[1] * (size + n)))
        for row in range(0, len(record.u), length):
            piece = record.rows(row, row + length)
            outputs, states, slopes = self._advance(start, piece, slots, carried)
            start = states[-1]
            yield outputs, slopes

    def _advance(
        self, start: Array, record: Record, slots: Indices, carried: Array
    ) -> tuple[Array, Array, Array]:
        outputs, states = np.empty(record.y.shape), np.empty((len(record.u) + 1, self.order))
        slopes = np.empty((*record.y.shape, carried.shape[1]))
        states[0] = start
        u, y = map(np.ascontiguousarray, record)
        advance(self.network, slots, u, y, outputs, states, carried, slopes)
        return outputs, states, slopes

    def content(self) -> dict[str, Any]:
        return {"network": self.network._asdict()}


def within_circle(A: Array, radius: float) -> Array:
    """`A`, with its poles beyond `radius` pulled in to it."""
    poles, vectors = np.linalg.eig(A)
    sizes = np.abs(poles)
    if sizes.max() <= radius:
        return A
    shifts = poles * (radius / np.maximum(sizes, radius) - 1)
    return np.asarray(A + (vectors * shifts @ np.linalg.pinv(vectors)).real)


@kernel(fastmath={"contract"})
def advance(
    network: Network, slots: Indices, u: Array, seen: Array,
    outputs: Array, states: Array, carried: Array, slopes: Array,
) -> None:  # fmt: skip
    """Run from `states[0]`, and carry the states' sensitivities if `carried` has columns.

    `slots` gives each weight's column there, or -1. An output past its sensor's limit is cut
    unless the reading `seen` is inside, so that the error still has a slope.
    """
    weights, units, shapes, products, reach, limits = network
    n, size = carried.shape
    height, count = weights.shape
    width, first_product = units.shape[1], count - len(products)
    features, held, rises = np.zeros(count), np.zeros(count), np.zeros(count)
    gradient, sensitivities = np.zeros(count), np.zeros((height, size))
    for row in range(len(u)):
        for j in range(width):
            features[j] = states[row, j] if j < n else u[row, j - n] if j < width - 1 else 1.0
        for unit in range(len(units)):
            total = 0.0
            for j in range(width):
                total += units[unit, j] * features[j]
            features[width + unit], rises[unit] = _activate(shapes[unit], total)
        if len(products):
            for j in range(first_product):
                held[j] = min(max(features[j], reach[0, j]), reach[1, j])
        for term in range(len(products)):
            a, b, c = products[term, 0], products[term, 1], products[term, 2]
            features[first_product + term] = held[a] * held[b] * held[c]
        for i in range(height):
            total = 0.0
            for j in range(count):
                total += weights[i, j] * features[j]
            cut = False
            if i < n:
                states[row + 1, i] = total
            else:
                low, high, reading = limits[0, i - n], limits[1, i - n], seen[row, i - n]
                if total > high and not reading < high:
                    total, cut = high, True
                elif total < low and not reading > low:
                    total, cut = low, True
                outputs[row, i - n] = total
            if not size:
                continue
            for p in range(size):
                sensitivities[i, p] = 0.0
            if cut:
                continue
            for j in range(first_product):
                gradient[j] = 0.0
            for term in range(len(products)):
                a, b, c = products[term, 0], products[term, 1], products[term, 2]
                weight = weights[i, first_product + term]
                gradient[a] += weight * held[b] * held[c]
                gradient[b] += weight * held[a] * held[c]
                gradient[c] += weight * held[a] * held[b]
            for j in range(n):
                total = weights[i, j] + (gradient[j] if held[j] == features[j] else 0.0)
                for unit in range(len(units)):
                    total += weights[i, width + unit] * rises[unit] * units[unit, j]
                for p in range(size):
                    sensitivities[i, p] += total * carried[j, p]
            for j in range(count):
                if slots[i * count + j] >= 0:
                    sensitivities[i, slots[i * count + j]] += features[j]
            for unit in range(len(units)):
                for j in range(width):
                    slot = slots[height * count + unit * width + j]
                    if slot >= 0:
                        weight = weights[i, width + unit]
                        sensitivities[i, slot] += weight * rises[unit] * features[j]
        for i in range(n if size else 0):
            for p in range(size):  # subnormal numbers are slow, and a dying mode makes many
                carried[i, p] = 0.0 if abs(sensitivities[i, p]) < 1e-100 else sensitivities[i, p]
        for i in range(height - n if size else 0):
            for p in range(size):
                slopes[row, i, p] = sensitivities[n + i, p]


@kernel
def _activate(shape: int, total: float) -> tuple[float, float]:
    """A unit's value and slope."""
    if shape == TANH:
        value = math.tanh(total)
        return value, 1 - value * value
    if shape == RAMP:
        return (total, 1.0) if total > 0 else (0.0, 0.0)
    root = math.sqrt(total * total + 1)
    return (total + root) / 2, (1 + total / root) / 2
