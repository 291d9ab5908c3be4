"""The controller's model: seven states, identified from transients and scheduled on load."""

from dataclasses import dataclass

import numpy as np

from tropism.learn.reactor import plant
from tropism.learn.reactor.baseline import PI
from tropism.learn.reactor.plant import PERIOD, START_BORON, START_ROD, Array, Plant
from tropism.learn.reactor.signals import SEEN, within_reach

STATES = (
    "power", "t_avg", "axial_offset", "iodine_bottom", "iodine_top", "xenon_bottom", "xenon_top"
)  # fmt: skip
INPUTS = ("load", "rod_bottom", "rod_top", "boron")
T_AVG, OFFSET, LOAD, RODS, BORON = 1, 2, 7, 8, 10
"""Places in (states, inputs, 1)."""
START = np.array([1, 306, 0, 1, 1, 1, 1, 1, START_ROD, START_ROD, START_BORON, 1], dtype=float)

EXPERIMENTS, HOURS = 3, 36


@dataclass(frozen=True)
class Lpv:
    """Next state = `(matrices[0] + load * matrices[1]) @ (states, inputs, 1)`, each 30 s.

    `rmse` is the free-run error of each state on the transients.
    """

    matrices: Array
    rmse: Array

    def at(self, load: float) -> Array:
        return np.asarray(self.matrices[0] + load * self.matrices[1])


def identify(seed: int) -> Lpv:
    """Simulate transients at loads from 0.4 to 1, and fit the model to them."""
    from tropism.learn.identification import fit_logged_states

    random = np.random.default_rng(seed)
    links = np.zeros((len(STATES), len(STATES) + len(INPUTS)), dtype=bool)
    links[:3] = True
    links[:3, 3:5] = False  # iodine acts only through xenon
    for node in range(2):
        links[3 + node, [0, OFFSET, 3 + node]] = True
        links[5 + node, [0, OFFSET, 3 + node, 5 + node, LOAD]] = True
    experiments = [_transient(random) for _ in range(EXPERIMENTS)]
    return Lpv(*fit_logged_states(experiments, INPUTS.index("load"), links))


def _transient(random: np.random.Generator) -> tuple[Array, Array]:
    """Inputs and states under the PI law, with wandering set points and small random kicks."""
    count = round(HOURS * 3600 / PERIOD)
    hours = np.arange(count) * PERIOD / 3600

    def wander(every: float, low: float, high: float) -> Array:
        knots = np.arange(0, HOURS + every, every)
        return np.asarray(np.interp(hours, knots, random.uniform(low, high, len(knots))))

    levels = np.r_[1, 1, random.permutation([0.4, 0.55, 0.75, 0.9, 1, 1]).repeat(2)]
    corners = np.r_[0, np.cumsum(np.r_[1, np.tile([2, 4], 6)])]
    loads = np.interp(hours, corners, levels) + wander(0.025, -0.015, 0.015)
    aims = np.column_stack([wander(1, -1.2, 1.2), wander(3, -4, 4), wander(4, -20, 20)])
    kicks = random.normal(0, 1.5, (count, 2)) * (random.random((count, 2)) < 0.1)
    reactor, law, rods = Plant(), PI(), [START_ROD, START_ROD]
    inputs, states = np.empty((count, len(INPUTS))), np.empty((count, len(STATES)))
    for row, (load, aim, kick) in enumerate(zip(loads.tolist(), aims.tolist(), kicks, strict=True)):
        power, t_avg, offset, boron = reactor.outputs()
        states[row] = power, t_avg, offset, *reactor.state[plant.IODINE : plant.XENON + 2]
        readings = 0.0, load, power, t_avg - aim[0], offset - aim[1], boron, *rods
        seen = dict(zip(SEEN, readings, strict=True))
        asked = law.step(seen)
        depth = sum(rods) / 2 - START_ROD - 60 * (1 - load) - aim[2]
        moved = asked["rod_bottom"] + kick[0], asked["rod_top"] + kick[1]
        orders = within_reach(seen, *moved, 0.01 * depth, -0.15 * depth)
        rods = [orders["rod_bottom"], orders["rod_top"]]
        inputs[row] = load, *rods, boron
        reactor.hold(PERIOD, load, **orders)
    return inputs, states
