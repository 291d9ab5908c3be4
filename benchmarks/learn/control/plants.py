"""Three plants, each identified from a noisy log, with a control file for each."""

import tempfile
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

from benchmarks.learn.identification.plants import steps
from tropism.core.documents import write_yaml
from tropism.learn.control import Specification
from tropism.learn.identification import Identifier, SearchSpace, Settings

LINEAR = Identifier("linear", 600, settings=Settings(search=SearchSpace(orders=(1, 2, 3, 4))))
TANKS = {
    "inputs": ["u"],
    "states": {"upper": 1, "lower": 1},
    "parameters": {"pump": 0.1, "outlet": 0.1},
    "derivatives": {
        "upper": "pump*u - outlet*sqrt(max(upper, 0))",
        "lower": "outlet*(sqrt(max(upper, 0)) - sqrt(max(lower, 0)))",
    },
    "outputs": {"y": "lower"},
}


def lag(u, gain, time_constant, delay=0):
    """A first-order lag with dead time, both in samples."""
    kept = np.exp(-1 / time_constant)
    return lfilter([0] * (1 + delay) + [gain * (1 - kept)], [1, -kept], u)


def oven(seed=0):
    """A gain of 0.5, a time constant of 60 s and a dead time of 20 s."""
    random = np.random.default_rng(seed)
    u = 40 * steps(random, 600, 20)[:, 0]
    model = LINEAR.fit(50 + u, 45 + lag(u, 0.5, 12, 4) + random.normal(0, 0.05, 600), dt=5)
    return model, Specification(
        outputs={"y": {"setpoint": [(0, 45), (50, 60), (500, 35)]}},
        inputs={"u": {"min": 0, "max": 100, "max_move": 15, "move_cost": 0.05, "start": 50}},
        horizon=40,
        duration=1200,
    )


def column(seed=0):
    """A two-by-two distillation column with strong interaction and a dead time of one sample."""
    random = np.random.default_rng(seed)
    u = steps(random, 900, 15, 2)
    top = lag(u[:, 0], 12.8, 17, 1) + lag(u[:, 1], -18.9, 21, 1)
    bottom = lag(u[:, 0], 6.6, 11, 1) + lag(u[:, 1], -19.4, 14, 1)
    model = LINEAR.fit(u, np.column_stack([top, bottom]) + random.normal(0, 0.02, (900, 2)))
    valve = {"min": -1, "max": 1, "max_move": 0.2, "move_cost": 10, "start": 0}
    return model, Specification(
        outputs={"y1": {"setpoint": [(0, 0), (10, 3)]}, "y2": {"setpoint": [(0, 0), (120, -2)]}},
        inputs={"u1": valve, "u2": valve},
        horizon=40,
        duration=350,
    )


def tank_step(levels, u, pump, outlet, root=np.sqrt):
    """One second of two tanks in series, by a Runge-Kutta step."""

    def rates(upper, lower):
        return pump * u - outlet * root(upper), outlet * (root(upper) - root(lower))

    slopes = [rates(*levels)]
    for share in (0.5, 0.5, 1):
        slopes.append(rates(*(x + share * s for x, s in zip(levels, slopes[-1], strict=True))))
    return [x + (a + 2 * b + 2 * c + d) / 6 for x, a, b, c, d in zip(levels, *slopes, strict=True)]


def tanks(seed=0):
    """Two tanks whose gain and time constants double over the range of the set points."""
    random, levels, y = np.random.default_rng(seed), [1.0, 1.0], []
    u = 1.3 + steps(random, 800, 30)[:, 0]
    for flow in u:
        y.append(levels[1] + random.normal(0, 0.005))
        levels = tank_step(levels, flow, 0.15, 0.15)
    with tempfile.TemporaryDirectory() as folder:
        write_yaml(Path(folder) / "tanks.yaml", TANKS)
        model = Identifier(seconds=600, equations=Path(folder) / "tanks.yaml").fit(u, y)
    return model, Specification(
        outputs={"y": {"setpoint": [(0, 1), (10, 3), (150, 0.7)]}},
        inputs={"u": {"min": 0.3, "max": 2.5, "max_move": 0.3, "move_cost": 1, "start": 1}},
        horizon=40,
        duration=350,
    )


PLANTS = {"Oven with dead time": oven, "Two-by-two column": column, "Two tanks, nonlinear": tanks}
