"""The field's strongest plain model: logistic regression in the Riemannian tangent space.

It is pyRiemann's `TangentSpace` with scikit-learn's `LogisticRegression`, refitted as labels come.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from tropism.learn.bci.csp import NULL
from tropism.learn.bci.trials import Trials
from tropism.learn.ensemble.scores import Floats

REFIT_GROWTH, RECENTRE_GROWTH = 1.02, 1.2
"""The regression is refitted, and the mean found anew, when the labels have grown by these."""


def _mapped(matrices: Floats, function: Callable[[Floats], Floats]) -> Floats:
    """A function of symmetric matrices, through their eigenvalues."""
    values, vectors = np.linalg.eigh(matrices)
    return np.asarray((vectors * function(values)[..., None, :]) @ vectors.mT)


def _logarithms(matrices: Floats) -> Floats:
    return _mapped(matrices, lambda values: np.log(np.maximum(values, NULL)))


class TangentSpaceModel:
    """The user's own model, which starts from the calibration and learns from later labels."""

    _rows: Floats
    _centred_on: int

    def __init__(self, calibration: Trials, classes: int) -> None:
        values, vectors = np.linalg.eigh(calibration.covariances.mean(axis=0))
        real = values > NULL * values[-1]  # an average reference leaves a direction without signal
        self._white = vectors[:, real] * values[real] ** -0.5
        self._upper = np.triu_indices(int(real.sum()))
        self._trials, self._codes = list(calibration.covariances), calibration.codes.tolist()
        # With two classes, the first one's score stays at zero.
        self._classes, self._free = classes, 1 if classes == 2 else classes
        self._weights = np.zeros((len(self._upper[0]) + 1, self._free))
        self._recentre()
        self._refit()

    def predict(self, covariance: Floats) -> int:
        """The number of the likeliest class."""
        return int(self._scores(self._vectors(covariance[None]), self._weights).argmax())

    def learn(self, covariance: Floats, code: int) -> None:
        """Add a labelled trial."""
        self._trials.append(covariance)
        self._codes.append(code)
        if len(self._codes) < REFIT_GROWTH * len(self._rows):
            return
        if len(self._codes) >= RECENTRE_GROWTH * self._centred_on:
            self._recentre()
        else:
            later = self._vectors(np.array(self._trials[len(self._rows) :]))
            self._rows = np.vstack([self._rows, later])
        self._refit()

    def _vectors(self, covariances: Floats) -> Floats:
        rows, columns = self._upper
        tangents = _logarithms(self._white.T @ covariances @ self._white)[:, rows, columns]
        tangents *= np.where(rows == columns, 1, 2**0.5)
        return np.column_stack([tangents, np.ones(len(tangents))])

    def _recentre(self) -> None:
        """Move the reference to the Riemannian mean, by the usual fixed-point steps."""
        trials = np.array(self._trials)
        for _ in range(10):
            step = _logarithms(self._white.T @ trials @ self._white).mean(axis=0)
            self._white = self._white @ _mapped(step, lambda values: np.exp(-values / 2))
            if np.linalg.norm(step) < 0.02:
                break
        self._rows = self._vectors(trials)
        self._centred_on = len(trials)

    def _scores(self, rows: Floats, weights: Floats) -> Floats:
        return np.hstack([np.zeros((len(rows), self._classes - self._free)), rows @ weights])

    def _refit(self) -> None:
        truth = np.eye(self._classes)[self._codes]

        def loss(flat: Floats) -> tuple[float, Floats]:
            weights = flat.reshape(self._weights.shape)
            scores = self._scores(self._rows, weights)
            scores -= np.logaddexp.reduce(scores, axis=1, keepdims=True)
            slopes = self._rows.T @ (np.exp(scores) - truth)[:, -self._free :]
            slopes[:-1] += weights[:-1]
            return float(np.sum(weights[:-1] ** 2) / 2 - np.vdot(truth, scores)), slopes.ravel()

        found = minimize(loss, self._weights.ravel(), jac=True, method="L-BFGS-B", tol=1e-6)
        self._weights = found.x.reshape(self._weights.shape)
