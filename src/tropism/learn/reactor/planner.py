"""The slow layer: a quadratic programme for the rod moves and flows of the next twelve hours."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tropism.core.compiled import kernel
from tropism.learn.control import Bounds, MoveProgramme
from tropism.learn.reactor.lpv import BORON, LOAD, OFFSET, RODS, T_AVG, Lpv
from tropism.learn.reactor.plant import (
    MAX_BORATION,
    MAX_DILUTION,
    MAX_MOVE,
    MAX_ROD,
    PERIOD,
    Array,
    boron_rates,
    reference,
)

Periods = NDArray[np.int64]

ENDS = np.array([20, 40, 80, 130, 200, 290, 400, 530, 680, 850, 1040, 1240, 1440])
"""The periods at which the blocks end, before they are moved onto the schedule's corners."""
BLOCKS = len(ENDS)
ROD_RESERVE = 4.0
"""Plans stay this many steps from the rods' ends, so that the fast layer can act."""
MOVE_UNIT, BORON_UNIT = 10.0, 10.0
"""The programme's variables are in tens of steps and tens of ppm, which makes them of one size."""
BREACH_COST = (400.0, 40.0)
"""Of the square of a kelvin, and of a per cent, outside the bands; ten rod steps cost one."""
SMOOTHING = 0.3
MAX_ITERATIONS = 10_000


@dataclass(frozen=True)
class Plan:
    """For each block: when it ends in s, steps a period for each bank, and the flows in kg/s."""

    ends: Array
    rates: Array

    def at(self, now: float) -> list[float]:
        rates: list[float] = self.rates[np.searchsorted(self.ends, now + 1e-6)].tolist()
        return rates


def block_ends(corners: Array) -> Periods:
    """`ENDS`, with the nearest of them moved onto each corner (in periods from now)."""
    ends, corners = ENDS.copy(), np.rint(corners)
    for corner in corners[(corners >= 4) & (corners < ENDS[-1])][::-1]:
        ends[np.abs(np.log(ENDS[:-1] / corner)).argmin()] = corner
    return ends


class Planner:
    """States the plant's next twelve hours to a `MoveProgramme`, for both banks and the boron.

    Moves and flows cost their absolute value, so nothing moves until a band calls for it.
    """

    def __init__(self, model: Lpv, effluent_cost: float, patience: float) -> None:
        self._model, self._effluent_cost, self._patience = model, effluent_cost, patience
        self._programme = MoveProgramme(
            move_costs=np.tile(SMOOTHING / 2 / np.sqrt(np.diff(ENDS, prepend=0)), (3, 1)),
            breach_costs=np.repeat(BREACH_COST, BLOCKS) / 2,
            felt=np.tile(np.tri(BLOCKS, dtype=bool), (2, 3)),
            priced=True,
            accuracy=1e-3,
            max_iterations=MAX_ITERATIONS,
        )

    def plan(
        self, now: float, situation: Array, rods: Array, loads: Array, ends: Periods, bands: Array
    ) -> Plan | None:
        """The cheapest way to keep within `bands` under the coming `loads`; None if unsolved."""
        lengths = np.diff(ends, prepend=0)
        course = np.zeros((2, BLOCKS, 1 + 3 * BLOCKS))
        responses(self._model.matrices, situation, loads, ends, course)
        drift = course[:, :, 0].ravel()
        drift[:BLOCKS] -= reference(loads[ends - 1])  # type: ignore[arg-type]
        by_kind = course[:, :, 1:].reshape(2 * BLOCKS, BLOCKS, 3).transpose(0, 2, 1)
        effects = (by_kind * [[MOVE_UNIT], [MOVE_UNIT], [BORON_UNIT]]).reshape(2 * BLOCKS, -1)
        if not np.isfinite(course).all():
            return None
        self._programme.set_effects(effects)

        adds, removes = boron_rates(situation[BORON])
        kilograms = BORON_UNIT / adds, BORON_UNIT / max(removes, 1e-6)
        # What one unit of each kind of variable is, as a rate over one period.
        units = np.array([MOVE_UNIT, MOVE_UNIT, kilograms[0] / PERIOD] * 2)
        units[5] = kilograms[1] / PERIOD
        fastest = np.array([MAX_MOVE, MAX_MOVE, MAX_BORATION, MAX_MOVE, MAX_MOVE, MAX_DILUTION])
        costs = np.ones(6)
        costs[[2, 5]] = self._effluent_cost * np.array(kilograms) / 1000 / MOVE_UNIT
        # What can wait is a little cheaper, for by then it may not be needed.
        later = np.exp(-self._patience * np.sqrt((ends - lengths) * PERIOD / 3600))
        widths = np.repeat(bands, BLOCKS)
        lowest = np.r_[np.minimum(ROD_RESERVE - rods, 0) / MOVE_UNIT, -np.inf]
        highest = np.r_[np.maximum(MAX_ROD - ROD_RESERVE - rods, 0) / MOVE_UNIT, np.inf]
        most = np.minimum(np.outer(fastest / units, lengths), 20)
        net = self._programme.solve(
            drift,
            bands=Bounds(-widths, widths),
            travel=Bounds(lowest, highest),
            moves=Bounds(-most[3:], most[:3]),
            prices=np.outer(costs, later),
        )
        if net is None:
            return None
        net[np.abs(net) < 3e-3] = 0  # within the solver's tolerance
        rates = [
            *net[:2] * MOVE_UNIT,
            np.maximum(net[2], 0) * units[2],
            np.maximum(-net[2], 0) * units[5],
        ]
        return Plan(now + ends * PERIOD, np.transpose(rates) / lengths[:, None])


@kernel(fastmath={"contract"})
def responses(matrices: Array, situation: Array, loads: Array, ends: Periods, out: Array) -> None:
    """Temperature and offset `out` [2, blocks, cases] at the end of each block.

    Case 0 holds rods and boron. Each block then has three cases: the effect of one more step of
    the bottom bank, of the top bank, and of one more ppm, spread evenly over that block.
    """
    n, width = matrices.shape[1:]
    now, following = np.zeros((width, out.shape[2])), np.zeros((n, out.shape[2]))
    for j in range(width):
        now[j, 0] = situation[j]
    first = 0
    for block in range(len(ends)):
        cases = 4 + 3 * block
        for period in range(first, ends[block]):
            load = now[LOAD, 0] = loads[period]
            for j in range(3):
                now[RODS + j, cases - 3 + j] = (period + 1 - first) / (ends[block] - first)
            for i in range(n):
                for case in range(cases):
                    following[i, case] = 0.0
                for j in range(width):
                    weight = matrices[0, i, j] + load * matrices[1, i, j]
                    if weight != 0:
                        for case in range(cases):
                            following[i, case] += weight * now[j, case]
            for i in range(n):
                for case in range(cases):
                    now[i, case] = following[i, case]
        for case in range(cases):
            out[0, block, case], out[1, block, case] = now[T_AVG, case], now[OFFSET, case]
        first = ends[block]
