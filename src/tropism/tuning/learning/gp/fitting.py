"""Choosing the kernel's hyperparameters by their posterior, given the marginal likelihood."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from tropism.tuning.learning.gp.kernel import (
    Hyperparameters,
    correlation,
    correlation_slope,
    squared_distances,
)
from tropism.tuning.problem.space import Array

JITTER = 1e-8
"""This share of the prior variance is added to the noise, so that repeats can be factored."""
PRIOR_DEGREES = 4
"""The prior is Student's t with so many degrees of freedom, so that a few weights may be far
from the rest."""
BOUND_DEVIATIONS = 5.0
ITERATIONS = 12


class Points(NamedTuple):
    """Distinct rows of features, and the mean target at each."""

    rows: Array
    targets: Array
    noise_shares: Array
    """Each target's noise variance, as a multiple of that of one measurement."""
    simulated: Array
    """What the simulator's model gives at each row, or zeros."""

    def some(self, which: np.ndarray) -> "Points":
        """Return the points with these indices, or under this mask."""
        return Points._make(part[which] for part in self)


class Repeats(NamedTuple):
    """The scatter of repeated measurements about their means, which shows the noise directly."""

    squares: float
    degrees_of_freedom: int


SIMULATOR_DOUBT = 0.5
"""The prior deviation of the factor by which the simulator's effects are wrong."""


def inverse_of(covariance: Array) -> tuple[Array, float]:
    """Return a covariance matrix's inverse and the logarithm of its determinant."""
    factor, failed = lapack.dpotrf(covariance, lower=True, clean=True)
    if failed:
        raise np.linalg.LinAlgError("the covariance is not positive definite")
    lower = lapack.dpotri(factor, lower=True)[0]
    inverse = lower + lower.T
    np.fill_diagonal(inverse, lower.diagonal())
    return inverse, 2 * float(np.log(factor.diagonal()).sum())


def negative_log_posterior(
    vector: Array, layout: Hyperparameters, points: Points, repeats: Repeats
) -> tuple[float, Array]:
    """Return the quantity to minimise, and its gradient (Rasmussen and Williams, 2006, eq. 5.9)."""
    kernel, rows = layout.kernel(vector), points.rows
    projected = [rows @ term.transform for term in kernel.terms]
    correlations = [correlation(squared_distances(each, each)) for each in projected]
    covariance = kernel.offset + SIMULATOR_DOUBT**2 * np.outer(points.simulated, points.simulated)
    for term, each in zip(kernel.terms, correlations, strict=True):
        covariance += term.variance * each
    noise = kernel.noise * points.noise_shares
    covariance.flat[:: len(rows) + 1] += noise + JITTER * kernel.prior_variance
    inverse, log_determinant = inverse_of(covariance)
    residuals = points.targets - points.simulated
    weights = inverse @ residuals
    by_covariance = 0.5 * (inverse - np.outer(weights, weights))

    standardised = (vector - layout.prior_mean) / layout.prior_deviation
    scatter = repeats.squares / kernel.noise
    value = (
        residuals @ weights
        + log_determinant
        + (PRIOR_DEGREES + 1) * np.log1p(standardised**2 / PRIOR_DEGREES).sum()
    )
    value += scatter + repeats.degrees_of_freedom * vector[0]
    gradient = (
        (PRIOR_DEGREES + 1)
        * standardised
        / (PRIOR_DEGREES + standardised**2)
        / layout.prior_deviation
    )
    gradient[0] += by_covariance.diagonal() @ noise + (repeats.degrees_of_freedom - scatter) / 2
    for index, (term, points_in_term) in enumerate(zip(kernel.terms, projected, strict=True)):
        gradient[layout.variances[index]] += term.variance * np.vdot(
            by_covariance, correlations[index]
        )
        by_distance = by_covariance * correlation_slope(correlations[index])
        by_point = by_distance.sum(axis=1)[:, None] * points_in_term - by_distance @ points_in_term
        by_point *= 4 * term.variance
        np.add.at(
            gradient, layout.weights[index], 0.5 * np.einsum("ij,ij->j", by_point, points_in_term)
        )
        if index == 0:
            by_transform = rows.T @ by_point * np.exp(vector[layout.weights[0]] / 2)
            gradient[layout.shear] += by_transform[layout.sheared].ravel()
    return float(value) / 2, gradient


def fit(layout: Hyperparameters, start: Array, points: Points, repeats: Repeats) -> Array:
    """Return the hyperparameters after some iterations of L-BFGS-B from `start`."""
    from scipy.optimize import minimize  # it takes a while to import, and most steps fit nothing

    def standardised_objective(standardised: Array) -> tuple[float, Array]:
        vector = layout.prior_mean + layout.prior_deviation * standardised
        value, gradient = negative_log_posterior(vector, layout, points, repeats)
        return value, gradient * layout.prior_deviation

    found = minimize(
        standardised_objective,
        (start - layout.prior_mean) / layout.prior_deviation,
        jac=True,
        method="L-BFGS-B",
        bounds=[(-BOUND_DEVIATIONS, BOUND_DEVIATIONS)] * len(start),
        options={"maxiter": ITERATIONS, "maxfun": 2 * ITERATIONS, "ftol": 1e-4},
    )
    return np.asarray(layout.prior_mean + layout.prior_deviation * found.x)
