"""One Gaussian process, conditioned on its points.

With k the covariances between a row and the basis, the mean there is `weights · k` and the variance
is `prior − |root k|²`. In this form an exact update for one more measurement only appends a row
(Csató and Opper, 2002).
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import cho_solve, cholesky, lapack, solve_triangular

from tropism.tuning.learning.gp.fitting import JITTER, SIMULATOR_DOUBT, Points
from tropism.tuning.learning.gp.kernel import Kernel, correlation, squared_distances
from tropism.tuning.problem.space import Array

SPARE_ROWS = 96
"""So many measurements can be appended before the posterior has to be built again."""
CANDIDATES_PER_INDUCING_POINT = 2.5


class Prediction(NamedTuple):
    """The mean at each row, and the covariance of each with itself and with the first few."""

    means: Array
    variances: Array
    covariances: Array


class Posterior:
    """Exact for up to `most` points, and beyond that on `most` inducing points (FITC)."""

    def __init__(self, kernel: Kernel, points: Points, most: int, rng: np.random.Generator) -> None:
        self.kernel, self._is_simulated = kernel, bool(points.simulated.any())
        noise = kernel.noise * points.noise_shares + JITTER * kernel.prior_variance
        if len(noise) <= most:
            basis, (weights, root, self.surprises) = points, self._exact(points, noise)
        else:
            basis = self._inducing(points, most, rng)
            weights, root, self.surprises = self._sparse(basis, points, noise)
        self.size, room = len(weights), len(weights) + SPARE_ROWS
        self._weights, self._simulated = np.zeros((2, room))
        self._root = np.zeros((room, room))
        self._centres = [np.zeros((room, term.transform.shape[1])) for term in kernel.terms]
        self._weights[: self.size], self._simulated[: self.size] = weights, basis.simulated
        self._root[: self.size, : self.size] = root
        for centres, term in zip(self._centres, kernel.terms, strict=True):
            centres[: self.size] = basis.rows @ term.transform
        self.appended = 0

    def _covariance(self, first: Points, second: Points) -> Array:
        covariance = self.kernel(first.rows, second.rows)
        if self._is_simulated:
            covariance += SIMULATOR_DOUBT**2 * np.outer(first.simulated, second.simulated)
        return covariance

    def _exact(self, points: Points, noise: Array) -> tuple[Array, Array, Array]:
        """Return the weights, the root, and each point's leave-one-out error in deviations."""
        factor = cholesky(
            self._covariance(points, points) + np.diag(noise), lower=True, check_finite=False
        )
        root = lapack.dtrtri(factor, lower=True)[0]
        weights = root.T @ (root @ (points.targets - points.simulated))
        return weights, root, weights / np.sqrt(np.einsum("ij,ij->j", root, root))

    def _inducing(self, points: Points, most: int, rng: np.random.Generator) -> Points:
        """Return the points that a pivoted Cholesky factorisation takes first."""
        candidates = points.some(
            rng.permutation(len(points.rows))[: int(CANDIDATES_PER_INDUCING_POINT * most)]
        )
        tolerance = 0.01 * self.kernel.noise + 100 * JITTER * self.kernel.prior_variance
        _, pivots, rank, _ = lapack.dpstrf(
            self._covariance(candidates, candidates), tol=tolerance, lower=True
        )
        return candidates.some(pivots[: min(max(rank, 1), most)] - 1)

    def _sparse(self, basis: Points, points: Points, noise: Array) -> tuple[Array, Array, Array]:
        identity = np.eye(len(basis.rows))
        factor = cholesky(
            self._covariance(basis, basis) + JITTER * self.kernel.prior_variance * identity,
            lower=True,
        )
        whitening = lapack.dtrtri(factor, lower=True)[0]
        white = whitening @ self._covariance(basis, points)
        prior = self.kernel.prior_variance + (SIMULATOR_DOUBT * points.simulated) ** 2
        deviations = np.sqrt(noise + np.maximum(prior - np.einsum("ij,ij->j", white, white), 0))
        white /= deviations
        gram = white @ white.T
        precision = cholesky(identity + gram, lower=True, check_finite=False)
        residuals = (points.targets - points.simulated) / deviations
        coefficients = cho_solve((precision, True), white @ residuals, check_finite=False)
        spread = solve_triangular(precision, identity, lower=True, check_finite=False)
        explained = cholesky((1 + 1e-9) * identity - spread.T @ spread, check_finite=False)
        return whitening.T @ coefficients, explained @ whitening, residuals - coefficients @ white

    def _against_basis(
        self, rows: Array, simulated: Array, one_context: bool
    ) -> tuple[Array, Array]:
        """Return the covariances with the basis, and the rows as the joint term sees them."""
        joint, *others = self.kernel.terms
        projected = rows @ joint.transform
        covariances = correlation(squared_distances(projected, self._centres[0][: self.size]))
        covariances *= joint.variance
        context = rows[:1] if one_context else rows
        shared: Any = self.kernel.offset
        for term, centres in zip(others, self._centres[1:], strict=True):
            distances = squared_distances(context @ term.transform, centres[: self.size])
            shared = shared + term.variance * correlation(distances)
        covariances += shared
        if self._is_simulated:
            covariances += SIMULATOR_DOUBT**2 * np.outer(simulated, self._simulated[: self.size])
        return covariances, projected

    def means(self, rows: Array, simulated: Array, *, one_context: bool = False) -> Array:
        """Return the mean at each row. With `one_context`, all share their time and situation."""
        return (
            simulated
            + self._against_basis(rows, simulated, one_context)[0] @ self._weights[: self.size]
        )

    def predict(self, rows: Array, simulated: Array, anchors: int = 0) -> Prediction:
        """Predict at each row. With `anchors`, all rows must share their time and situation."""
        covariances, projected = self._against_basis(rows, simulated, one_context=anchors > 0)
        white = covariances @ self._root[: self.size, : self.size].T
        joint, doubt = self.kernel.terms[0].variance, SIMULATOR_DOUBT * simulated
        variances = self.kernel.prior_variance + doubt * doubt - np.einsum("ij,ij->i", white, white)
        between = joint * correlation(squared_distances(projected, projected[:anchors]))
        between += (
            self.kernel.prior_variance
            - joint
            + doubt[:, None] * doubt[:anchors]
            - white @ white[:anchors].T
        )
        return Prediction(
            simulated + covariances @ self._weights[: self.size], np.maximum(variances, 0), between
        )

    def innovation(self, row: Array, simulated: float, target: float) -> "Innovation":
        """Return how a measurement differs from what is expected at its row."""
        covariances = self._against_basis(row[None], np.array([simulated]), True)[0][0]
        white = self._root[: self.size, : self.size] @ covariances
        variance = (
            self.kernel.prior_variance * (1 + JITTER)
            + (SIMULATOR_DOUBT * simulated) ** 2
            - white @ white
        )
        error = target - simulated - covariances @ self._weights[: self.size]
        return Innovation(row, simulated, white, float(error), max(float(variance), 0))

    def append(self, innovation: "Innovation", noise_share: float) -> None:
        """Condition on one more measurement, if there is room."""
        if self.appended == SPARE_ROWS:
            return
        size, deviation = self.size, np.sqrt(innovation.variance + self.kernel.noise * noise_share)
        row = self._root[size]
        row[:size], row[size] = (
            -(innovation.white @ self._root[:size, :size]) / deviation,
            1 / deviation,
        )
        self._weights += innovation.error / deviation * row
        self._simulated[size] = innovation.simulated
        for centres, term in zip(self._centres, self.kernel.terms, strict=True):
            centres[size] = innovation.row @ term.transform
        self.size, self.appended = size + 1, self.appended + 1


class Innovation(NamedTuple):
    """A measurement's error, and the model's own variance at its row."""

    row: Array
    simulated: float
    white: Array
    error: float
    variance: float
