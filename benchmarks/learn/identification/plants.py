"""Simulated plants with known answers, each with a trait that real logs have."""

import numba
import numpy as np
from scipy.signal import lfilter


def steps(random, rows, hold, columns=1):
    return random.uniform(-1, 1, (rows // hold + 1, columns)).repeat(hold, axis=0)[:rows]


def _linear(random, u, order):
    pairs = random.uniform(0.7, 0.96, order // 2) * np.exp(
        1j * random.uniform(0.03, 0.7, order // 2)
    )
    poles = np.r_[pairs, pairs.conj(), random.uniform(0.6, 0.97, order % 2)]
    y = lfilter(np.r_[0, random.normal(size=order)], np.poly(poles).real, u)
    return y / y.std()


def _slow(random, rows, pole):
    noise = lfilter([1], [1, -pole], random.normal(size=rows))
    return noise / noise.std()


def _level(u):
    level, y = 1.0, []
    for flow in u:
        y.append(level)
        level += 0.15 * (1 + 0.5 * flow - np.sqrt(level))
    return np.array(y)


def families(seed):
    """Name, inputs and outputs of records whose second half has wider inputs than the first."""
    random = np.random.default_rng(seed)

    def inputs(rows, hold, columns=1):
        return steps(random, rows, hold, columns) * np.repeat([1, 1.3], rows // 2)[:, None]

    def noisy(level, *outputs):
        y = np.column_stack(outputs)
        return y + level * y.std(axis=0) * random.normal(size=y.shape)

    u = inputs(300, 5)
    yield "short", u, noisy(0.15, _linear(random, u[:, 0], 3))
    u = inputs(1200, 8)
    yield "drifting", u, noisy(0.05, _linear(random, u[:, 0], 2) + 0.3 * _slow(random, 1200, 0.995))
    u = inputs(1200, 10)
    yield "dead time", u, noisy(0.1, _linear(random, np.r_[np.zeros(14), u[:-14, 0]], 2))
    u = inputs(1200, 12)
    yield "saturating valve", u, noisy(0.05, _linear(random, np.clip(u[:, 0], -0.5, 0.7), 2))
    u = inputs(1200, 6)
    yield "curved sensor", u, noisy(0.05, np.exp(0.3 * _linear(random, u[:, 0], 3)))
    u = inputs(1000, 25)
    yield "draining tank", u, noisy(0.03, _level(u[:, 0]))
    u = inputs(1000, 4, 3)
    mixed = [sum(_linear(random, each, 1) for each in u.T) for _ in range(2)]
    yield "three by two", u, noisy(0.1, *(y + 0.4 * _slow(random, 1000, 0.9) for y in mixed))


def lpv_record(seed, rows=3000, noise=0.1):
    """Inputs (u, p), noisy outputs and true outputs of a second-order plant scheduled on p."""
    random = np.random.default_rng(seed)
    u = steps(random, rows, 6)[:, 0]
    p = 0.5 + 0.5 * np.sin(np.arange(rows) / 90 + random.uniform(0, 6))
    x, y = np.zeros(2), np.empty(rows)
    for row in range(rows):
        A, B = _frozen(p[row])
        y[row], x = x[0], A @ x + B * u[row]
    return np.column_stack([u, p]), y + noise * y.std() * random.normal(size=rows), y


def _frozen(p):
    return np.array([[0.9 - 0.2 * p, 0.2], [-0.1 - 0.2 * p, 0.8]]), np.array([0.1 * p, 0.5 + p])


def lpv_gain(p):
    A, B = _frozen(p)
    return np.linalg.solve(np.eye(2) - A, B)[0]


def ring(n, rows=1000):
    """Arguments for the filters: a ring of `n` coupled states, two outputs, and the Jacobians."""

    @numba.njit
    def f(x, u):
        following = np.empty(len(x))
        for i in range(len(x)):
            ahead = x[i + 1] if i + 1 < len(x) else x[0]
            following[i] = 0.9 * x[i] + 0.1 * ahead / (1 + ahead * ahead) + 0.1 * u[0]
        return following

    @numba.njit
    def F(x, u):
        slopes = np.zeros((len(x), len(x)))
        for i in range(len(x)):
            j = (i + 1) % len(x)
            slopes[i, i], slopes[i, j] = 0.9, 0.1 * (1 - x[j] ** 2) / (1 + x[j] ** 2) ** 2
        return slopes

    @numba.njit
    def h(x, u):
        return np.array([x[0] + 0.1 * x[1] ** 2, x[-1]])

    @numba.njit
    def H(x, u):
        slopes = np.zeros((2, len(x)))
        slopes[0, 0], slopes[0, 1], slopes[1, -1] = 1, 0.2 * x[1], 1
        return slopes

    random, x, y = np.random.default_rng(n), np.zeros(n), np.empty((rows, 2))
    u = steps(random, rows, 20)
    for row in range(rows):
        y[row], x = (
            h(x, u[row]) + random.normal(0, 0.1, 2),
            f(x, u[row]) + random.normal(0, 0.03, n),
        )
    priors = {"x0": np.zeros(n), "P0": np.eye(n), "Q": 1e-3 * np.eye(n), "R": 0.01 * np.eye(2)}
    return {"f": f, "h": h, "y": y, "u": u, **priors}, {"F": F, "H": H}
