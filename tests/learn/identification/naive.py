"""The filters and the two kinds of dynamics, as a textbook writes them."""

import numpy as np
from scipy.stats import multivariate_normal

from tropism.core.expressions import parse


def _update(x, P, reading, expected, S, cross):
    seen = ~np.isnan(reading)
    if not seen.any():
        return x, P, 0.0
    S, error = S[np.ix_(seen, seen)], (reading - expected)[seen]
    gain = cross[:, seen] @ np.linalg.inv(S)
    return x + gain @ error, P - gain @ S @ gain.T, multivariate_normal.logpdf(error, cov=S)


def ukf(f, h, y, u, x0, P0, Q, R, alpha=1.0, beta=2.0, kappa=0.0):
    x, P, n, rows = x0, P0, len(x0), []
    spread = alpha**2 * (n + kappa)
    of_mean = np.r_[1 - n / spread, np.full(2 * n, 0.5 / spread)]
    of_covariance = of_mean + np.eye(2 * n + 1)[0] * (1 - alpha**2 + beta)

    def transform(function, inputs):
        root = np.linalg.cholesky(spread * P).T
        points = np.vstack([x, x + root, x - root])
        images = np.array([function(point, inputs) for point in points])
        away = images - of_mean @ images
        weighted = of_covariance[:, None] * away
        return of_mean @ images, away.T @ weighted, (points - x).T @ weighted

    for reading, inputs in zip(y, u, strict=True):
        expected, S, cross = transform(h, inputs)
        x, P, likelihood = _update(x, P, reading, expected, S + R, cross)
        rows.append((x, P, likelihood))
        x, P, _ = transform(f, inputs)
        P = P + Q
    return map(np.array, zip(*rows, strict=True))


def ekf(f, h, y, u, x0, P0, Q, R, F, H):
    x, P, rows = x0, P0, []
    for reading, inputs in zip(y, u, strict=True):
        C = H(x, inputs)
        x, P, likelihood = _update(x, P, reading, h(x, inputs), C @ P @ C.T + R, P @ C.T)
        rows.append((x, P, likelihood))
        x, P = f(x, inputs), F(x, inputs) @ P @ F(x, inputs).T + Q
    return map(np.array, zip(*rows, strict=True))


def run_network(network, x, u):
    shapes = np.tanh, lambda v: max(v, 0), lambda v: (v + np.sqrt(v * v + 1)) / 2
    outputs = []
    for inputs in u:
        z = np.r_[x, inputs, 1]
        z = np.r_[z, [shapes[s](v) for s, v in zip(network.shapes, network.units @ z, strict=True)]]
        image = (
            network.weights @ np.r_[z, np.clip(z, *network.reach)[network.products].prod(axis=1)]
        )
        x = image[: len(x)]
        outputs.append(np.clip(image[len(x) :], *network.limits))
    return np.array(outputs)


def evaluate(file, section, unknowns, inputs):
    names = [*file.parameters, *file.states, *file.inputs]
    values = dict(zip(names, [*unknowns, *inputs], strict=True))
    return np.array([parse(text).evaluate(values) for text in getattr(file, section).values()])


def runge_kutta(file, unknowns, inputs, h):
    """One step of parameters, which stay, followed by states."""

    def slope(at):
        return np.r_[np.zeros(len(file.parameters)), evaluate(file, "derivatives", at, inputs)]

    k1 = slope(unknowns)
    k2 = slope(unknowns + h / 2 * k1)
    k3 = slope(unknowns + h / 2 * k2)
    return unknowns + h / 6 * (k1 + 2 * k2 + 2 * k3 + slope(unknowns + h * k3))
