"""What curves and a matrix leave unexplained, as a Gaussian process on the channels' levels."""

from dataclasses import dataclass

import numpy as np

from tropism.vision.display.colorimetry import Floats

NODES = 33
"""The process is kept as a table with this many nodes along each level, from 0 to 100."""

LENGTHS = (70.0, 140.0)
"""The length scales to choose from, in levels."""

OCTAVES = ((1.0, 1.0), (0.4, 0.03), (0.16, 0.001))
"""The kernel sums Gaussians of these relative lengths and weights: broad drift, finer detail."""

NOISES = np.logspace(-5, 3, 17)
MISREAD = 3.0
"""A patch further than this in CIELAB from what the others predict may have been misread."""


def _bell(first: Floats, second: Floats, length: float) -> Floats:
    return np.exp(-0.5 * (np.subtract.outer(first, second) / length) ** 2)


@dataclass(frozen=True)
class Solution:
    """The `weights` (n, 3) of the patches, and the `misses` (n, 3) of each when left out."""

    weights: Floats
    misses: Floats

    @property
    def error(self) -> float:
        """Mean leave-one-out distance."""
        return float(np.linalg.norm(self.misses, axis=1).mean())


class Process:
    """A kernel on some patches' `levels` (n, 3), decomposed once for any residuals and noise."""

    def __init__(self, levels: Floats, length: float) -> None:
        self.levels, self.length = levels, length
        squares = (levels**2).sum(axis=1)
        apart = squares[:, None] + squares - 2 * levels @ levels.T
        kernel = sum(size * np.exp(apart * (-0.5 / (length * part) ** 2)) for part, size in OCTAVES)
        values, self._vectors = np.linalg.eigh(kernel)
        self._inverses = 1 / (values.clip(0)[:, None] + NOISES)
        self._diagonals = self._vectors**2 @ self._inverses

    def solve(self, residuals: Floats) -> Solution:
        """Fit CIELAB residuals (n, 3), each with the noise of least leave-one-out error."""
        solution = self._solve(residuals)
        for _ in range(len(residuals) // 40 + 1):
            distances = np.linalg.norm(solution.misses, axis=1)
            worst = distances.argmax()
            if distances[worst] < max(MISREAD, 12 * float(np.median(distances))):
                break
            residuals = residuals.copy()
            residuals[worst] -= solution.misses[worst]
            solution = self._solve(residuals)
        return solution

    def _solve(self, residuals: Floats) -> Solution:
        spectra = (self._vectors.T @ residuals)[:, :, None] * self._inverses[:, None]
        weights = (self._vectors @ spectra.reshape(len(spectra), -1)).reshape(spectra.shape)
        misses = weights / self._diagonals[:, None]
        best = abs(misses).mean(axis=0).argmin(axis=1)
        return Solution(weights[:, range(3), best], misses[:, range(3), best])

    def table(self, solution: Solution) -> Floats:
        """The fitted residual at every node: (NODES, NODES, NODES, 3)."""
        nodes, table = np.linspace(0, 100, NODES), np.zeros((NODES**2, NODES * 3))
        for part, size in OCTAVES:
            red, green, blue = (_bell(nodes, each, self.length * part) for each in self.levels.T)
            weighted = (blue.T[:, :, None] * solution.weights[:, None]).reshape(-1, NODES * 3)
            table += size * (red[:, None] * green).reshape(NODES**2, -1) @ weighted
        return table.reshape(NODES, NODES, NODES, 3)
