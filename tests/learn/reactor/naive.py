"""The plant's differential equations as they are written, solved by SciPy."""

import numpy as np
from scipy.integrate import solve_ivp

BETA = np.array([21.5, 142.4, 127.4, 256.8, 74.8, 27.3])
LAMBDA = np.array([0.0124, 0.0305, 0.111, 0.301, 1.14, 3.01])
START = np.r_[1, 1, 697, 715, 297, 315, 1, 1, 1, 1, 288, 800, np.ones(12)]


def slopes(_, x, load, rod_bottom, rod_top, boration, dilution, flow):
    n, fuel, coolant, iodine, xenon = x[:10].reshape(5, 2)
    cold, boron, precursors = x[10], x[11], x[12:].reshape(2, 6)
    rho = -2.5 * (fuel - START[2:4]) - 30 * (coolant - START[4:6]) - 2800 * (xenon - 1)
    rho += -10 * (boron - 800) - 8 * (np.array([rod_bottom, rod_top]) - 30)
    heat, middle = (fuel - coolant) / 400, 2 * coolant[0] - cold
    direct = 0.00237 / (0.00237 + 0.0639)
    return np.r_[
        ((rho - BETA.sum()) * n + precursors @ BETA + 500 * (n[::-1] - n)) * 1e-5 / 2e-5,
        400 * (n - heat) / 5,
        9 * heat - flow * (coolant - [cold, middle]),
        2.87e-5 * (n - iodine),
        (2.09e-5 + 8e-5) * (direct * n + (1 - direct) * iodine) - (2.09e-5 + 8e-5 * n) * xenon,
        (flow * (2 * coolant[1] - middle - cold) - 36 * load) / 40,
        (boration * (7000 - boron) - dilution * boron) / 250000,
        (LAMBDA * (n[:, None] - precursors)).ravel(),
    ]


def run(holds):
    """Power, average temperature, axial offset and boron after holds of (seconds, *inputs)."""
    x = START
    for seconds, *inputs in holds:
        x = solve_ivp(slopes, (0, seconds), x, "Radau", args=inputs, rtol=1e-6, atol=1e-8).y[:, -1]
    hot = 2 * x[5] - (2 * x[4] - x[10])
    return x[:2].mean(), (x[10] + hot) / 2, 100 * (x[1] - x[0]) / x[:2].sum(), x[11]
