"""The predictive controller: a plan every ten minutes, and a guard on the bands every period."""

import logging
import math
from collections import deque
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from tropism.core.documents import Document
from tropism.learn.reactor.baseline import PI
from tropism.learn.reactor.estimator import MEASURED, Estimator
from tropism.learn.reactor.lpv import LOAD, OFFSET, RODS, START, T_AVG, Lpv
from tropism.learn.reactor.planner import ENDS, Plan, Planner, block_ends
from tropism.learn.reactor.plant import MAX_BORATION, MAX_DILUTION, PERIOD, Array, reference
from tropism.learn.reactor.signals import (
    Orders,
    Seen,
    check_seen,
    checked_schedule,
    dead_zone,
    within_reach,
)

REPLAN_SECONDS, STALE_SECONDS = 600.0, 3600.0
GUARD_MARGINS = (0.17, 0.3)
"""In K and per cent: more than the error of a prediction one period ahead from noisy readings."""
RIPPLE_PERIODS = 240
MOST_RIPPLE = 0.05
"""Load further than this from the schedule is taken to stay, and not to be frequency control."""


class Weights(Document):
    """What the tuner chooses.

    Plans keep the two margins (K, per cent) inside the guard, and leave `ripple_share` of the
    room that frequency control has lately needed. `effluent_cost` is in rod steps a tonne, and
    `patience` is the discount on later moves.
    """

    t_avg_margin: float = Field(default=0.1, ge=0)
    axial_margin: float = Field(default=0.3, ge=0)
    ripple_share: float = Field(default=0.9, ge=0)
    effluent_cost: float = Field(default=10.0, gt=0)
    patience: float = Field(default=0.03, ge=0, le=10)


class Tuning(Document):
    """The weights for schedules of about this depth, and this steepest ramp in load an hour."""

    depth: float
    ramp: float
    weights: Weights


def shape_of(schedule: Array) -> dict[str, float]:
    """The depth and the steepest ramp of a schedule, which are the tuner's situation."""
    steps = np.diff(schedule, axis=0)
    ramp = np.abs(steps[:, 1] / steps[:, 0]).max(initial=0)
    return {"depth": float(np.ptp(schedule[:, 1])), "ramp": min(float(ramp), 1.0)}


class MPC:
    """Keeps temperature error and axial offset within `bands`, with little wear.

    `fallbacks` counts the plans of this run that the solver did not finish. The last plan then
    goes on for up to an hour, and after it the PI law.

    Parameters
    ----------
    model
        The identified plant.
    bands
        The limits on temperature error in K, and on axial offset in per cent.
    tunings
        Weights for schedules of several shapes; the nearest is used.
    """

    def __init__(self, model: Lpv, bands: Sequence[float], tunings: Sequence[Tuning] = ()) -> None:
        self.model, self.bands, self.tunings = model, tuple(bands), tuple(tunings)
        pairs = zip(bands, GUARD_MARGINS, strict=True)
        self._guard = np.array([max(band - margin, band / 2) for band, margin in pairs])
        matrix = model.at(START[LOAD])
        # How far temperature error and offset settle for a unit of load, before xenon moves.
        kick = matrix[:3, LOAD] + model.matrices[1, :3] @ START
        settled = np.linalg.solve(np.eye(3) - matrix[:3, :3], kick)
        self._ripple_gains = np.abs(
            [settled[T_AVG] - (reference(1) - reference(0)), settled[OFFSET]]
        )
        self.reset([[0, 1]])

    def reset(self, schedule: ArrayLike) -> None:
        """Start a run from the steady state at full load. `schedule` is rows of (hour, load)."""
        points = checked_schedule(schedule)
        self._times, self._loads = points[:, 0] * 3600, points[:, 1].copy()
        shape = shape_of(points)
        nearest = min(
            self.tunings,
            key=lambda each: math.hypot(each.depth - shape["depth"], each.ramp - shape["ramp"]),
            default=None,
        )
        self.weights = nearest.weights if nearest else Weights()
        self.fallbacks = 0
        self._estimator, self._baseline = Estimator(), PI()
        self._planner = Planner(self.model, self.weights.effluent_cost, self.weights.patience)
        self._ripple: deque[float] = deque(maxlen=RIPPLE_PERIODS)
        self._plan: Plan | None = None
        self._planned_at = self._tried_at = -math.inf
        self._surprise = self._shift = 0.0

    def step(self, seen: Seen) -> Orders:
        """The orders for the next 30 s. A lost power, temperature or offset reading may be NaN."""
        check_seen(seen, MEASURED)
        now, load, boron = seen["time"], seen["load"], seen["boron"]
        bottom, top = seen["rod_bottom"], seen["rod_top"]
        self._estimator.update(np.array([seen[name] for name in MEASURED], dtype=np.float64))
        situation = self._estimator.situation(load, bottom, top, boron)
        self._ripple.append(load - float(np.interp(now, self._times, self._loads)))
        jumped = abs(self._ripple[-1] - self._shift) > MOST_RIPPLE + 0.01
        if now - self._tried_at >= REPLAN_SECONDS or self._surprise > 2 or jumped:
            self._replan(now, situation, np.array([bottom, top]))
        matrix = self.model.at(load)
        if self._plan is None or now - self._planned_at > STALE_SECONDS:
            estimated = dict(zip(MEASURED, situation.tolist(), strict=False))
            orders = self._baseline.step({**seen, **estimated})
        else:
            orders = self._guarded(seen, matrix, situation, self._plan.at(now))
        self._estimator.predict(matrix, load, orders["rod_bottom"], orders["rod_top"], boron)
        return orders

    def _replan(self, now: float, situation: Array, rods: Array) -> None:
        high, low, present = max(self._ripple), min(self._ripple), self._ripple[-1]
        if high - low > 2 * MOST_RIPPLE or abs(present) > MOST_RIPPLE:
            self._ripple.clear()
            high = low = present
        self._shift, swing = (high + low) / 2, (high - low) / 2
        weights = self.weights
        bands = self._guard - [weights.t_avg_margin, weights.axial_margin]
        bands = np.maximum(bands - weights.ripple_share * swing * self._ripple_gains, 0.1 * bands)
        coming = np.interp(now + PERIOD * np.arange(ENDS[-1]), self._times, self._loads)
        loads = np.clip(coming + self._shift, 0.1, 1.1)
        ends = block_ends((self._times - now) / PERIOD)
        plan = self._planner.plan(now, situation, rods, loads, ends, np.maximum(bands, 0))
        self._tried_at, self._surprise = now, 0.0
        if plan is not None:
            self._plan, self._planned_at = plan, now
            return
        if not self.fallbacks:
            logging.getLogger("tropism").warning(
                "The solver stopped short at %g s; the last plan or the PI law stands in.", now
            )
        self.fallbacks += 1

    def _guarded(self, seen: Seen, matrix: Array, situation: Array, rates: list[float]) -> Orders:
        """The plan's orders, plus the rod move that keeps the next period within the guard."""
        bottom, top, boration, dilution = rates
        bottom, top = seen["rod_bottom"] + bottom, seen["rod_top"] + top
        orders = within_reach(seen, bottom, top, boration, dilution)
        situation[RODS] += orders["rod_bottom"] - seen["rod_bottom"]
        situation[RODS + 1] += orders["rod_top"] - seen["rod_top"]
        t_avg, offset = (matrix[T_AVG : OFFSET + 1] @ situation).tolist()
        error = t_avg - reference(seen["load"])
        excess = dead_zone(error, self._guard[0]), dead_zone(offset, self._guard[1])
        if not any(excess):
            return orders
        gains = matrix[T_AVG : OFFSET + 1, RODS : RODS + 2]
        moves = -np.linalg.solve(gains, excess)
        self._surprise += float(np.abs(moves).sum())
        bottom, top = orders["rod_bottom"] + moves[0], orders["rod_top"] + moves[1]
        orders = within_reach(seen, bottom, top, boration, dilution)
        if min(bottom, top) < 0 and excess[0] < 0:  # the rods can come no further out
            orders["boration"], orders["dilution"] = 0.0, MAX_DILUTION
        elif min(bottom, top) > max(orders["rod_bottom"], orders["rod_top"]):
            orders["boration"], orders["dilution"] = MAX_BORATION, 0.0
        return orders
