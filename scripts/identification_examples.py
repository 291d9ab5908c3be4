"""Write the simulated logs of the `tanks` and `emps` examples."""

import numpy as np
from scipy.integrate import solve_ivp

from tropism.core.examples import EXAMPLES
from tropism.core.tables import write_table


def tanks(levels, u):
    upper, lower = np.maximum(levels, 0)
    spill = 0.2 * max(upper - 10, 0)
    inflow = 0.012 * upper + 0.5 * spill
    return [
        0.05 * u - 0.03 - 0.018 * upper - spill,
        inflow - 0.035 * np.sqrt(lower) - 0.2 * max(lower - 9, 0),
    ]


def drive(state, u):
    speed = state[1]
    return [speed, (u - 180 * speed - 15 * np.tanh(speed / 0.01) - 1) / 80]


def log(path, slopes, state, inputs, period, read):
    rows = []
    for row, u in enumerate(inputs.round(3).tolist()):
        rows.append((round(row * period, 3), u, read(state)))
        state = solve_ivp(lambda _, x, u=u: slopes(x, u), (0, period), state, rtol=1e-8).y[:, -1]
    write_table(EXAMPLES / path, ["time", "u", "y"], rows)


def main():
    random = np.random.default_rng(0)

    def level(state):
        return round(float(min(state[1] + 1.5 + random.normal(0, 0.03), 10)), 3)

    def position(state):
        return round(float(state[0] + random.normal(0, 1e-5)), 6)

    for name in ("train", "test"):
        log(f"tanks/{name}.csv", tanks, [5, 4], random.uniform(0.8, 6, 20).repeat(35), 4, level)
    log("emps/drive.csv", drive, [0, 0], random.uniform(-90, 90, 10).repeat(150), 0.002, position)


if __name__ == "__main__":
    main()
