"""The data and the peer of the ANFIS benchmarks."""

import anfis_toolbox
import numpy as np

from benchmarks.measure import data


def jang():
    """Jang's own Mackey–Glass rows: X and y to train on, then to test on."""
    folder = data() / "reliability/mackey-glass"
    tables = (np.loadtxt(folder / f"{n}.csv", delimiter=",", skiprows=1) for n in ("train", "test"))
    return [part for table in tables for part in (table[:, :-1], table[:, -1])]


def mackey_glass(start):
    """The same rows for the series that starts at another value, by Heun's method."""
    steps, delay = 10, 17
    x = [0.0] * (delay * steps) + [start]

    def slope(now, before):
        return 0.2 * before / (1 + before**10) - 0.1 * now

    for t in range(1130 * steps):
        first = slope(x[-1], x[t])
        x.append(x[-1] + (first + slope(x[-1] + first / steps, x[t + 1])) / (2 * steps))
    series, t = np.array(x[delay * steps :: steps]), np.arange(118, 1118)
    X, y = np.column_stack([series[t - lag] for lag in (18, 12, 6, 0)]), series[t + 6]
    return X[:500], y[:500], X[500:], y[500:]


def smooth(rows):
    """Friedman's first function on four inputs, with noise of SD 1; the test rows have none."""
    random = np.random.default_rng(rows)
    X = random.random((rows + 2000, 4))
    y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3]
    return X[:rows], y[:rows] + random.normal(size=rows), X[rows:], y[rows:]


def peer(n_mfs, epochs=None):
    return anfis_toolbox.ANFISRegressor(n_mfs=n_mfs, epochs=epochs, random_state=0)
