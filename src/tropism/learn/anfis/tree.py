"""The IF side of a soft model tree, in standardised units.

Each split is a *gate*: a sigmoid on one input. Each leaf is a rule, which fires with the product
of the gates on its path. Of several gates that bound one input from the same side, a rule keeps
only the last, so that it has at most one condition on each input.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from tropism.learn.anfis.shapes import Floats

Path = tuple[tuple[int, bool], ...]
"""From the root down, each gate and whether the rule lies above it."""


@dataclass(frozen=True)
class Tree:
    """Gate g is `1 / (1 + exp(-(x[columns[g]] - thresholds[g]) / widths[g]))`."""

    paths: tuple[Path, ...] = ((),)
    columns: NDArray[np.intp] = field(default_factory=lambda: np.zeros(0, np.intp))
    thresholds: Floats = field(default_factory=lambda: np.zeros(0))
    widths: Floats = field(default_factory=lambda: np.zeros(0))

    def split(self, path: Path, column: int, threshold: float, width: float) -> "Tree":
        """This tree with one leaf split in two."""
        at, gate = self.paths.index(path), len(self.columns)
        children = ((*path, (gate, False)), (*path, (gate, True)))
        return Tree(
            (*self.paths[:at], *children, *self.paths[at + 1 :]),
            np.append(self.columns, column),
            np.append(self.thresholds, threshold),
            np.append(self.widths, width),
        )

    def moved(self, thresholds: Floats, widths: Floats) -> "Tree":
        """This tree with other thresholds and widths."""
        return replace(self, thresholds=thresholds, widths=widths)

    def bounds(self, path: Path) -> dict[tuple[int, bool], int]:
        """The gates that a rule keeps, by input and by whether the rule lies above them."""
        return {(int(self.columns[gate]), above): gate for gate, above in path}

    @cached_property
    def sides(self) -> Floats:
        """Shape (2, gates, rules): 1 where a rule lies below a gate, and then where above it."""
        sides = np.zeros((2, len(self.columns), len(self.paths)))
        for rule, path in enumerate(self.paths):
            for (_, above), gate in self.bounds(path).items():
                sides[int(above), gate, rule] = 1
        return sides

    @cached_property
    def kinship(self) -> Floats:
        """For each two rules, the number of steps that their paths share."""
        steps = [set(path) for path in self.paths]
        return np.array([[len(one & other) for other in steps] for one in steps], np.float64)

    def distances(self, rows: Floats) -> Floats:
        """How far each row is above each gate, in widths."""
        return (rows[:, self.columns] - self.thresholds) / self.widths

    def firing(self, rows: Floats) -> Floats:
        """Each rule's share of each row: shape (rows, rules), with rows that sum to 1."""
        distances = self.distances(rows)
        below = -np.logaddexp(0, distances)
        logs = below @ self.sides[0] + (below + distances) @ self.sides[1]
        weights: Floats = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -100))
        weights /= weights.sum(axis=1, keepdims=True)
        return weights
