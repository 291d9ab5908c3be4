"""What passes between the plant and a controller."""

import math
from collections.abc import Mapping
from typing import Protocol, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from tropism.core.errors import InputError
from tropism.learn.reactor.plant import MAX_BORATION, MAX_DILUTION, MAX_MOVE, MAX_ROD, Array

LEAST_LOAD, MOST_LOAD = 0.2, 1.05
MAX_HOURS = 2000
SEEN = ("time", "load", "power", "t_avg", "axial_offset", "boron", "rod_bottom", "rod_top")

Seen = Mapping[str, float]


class Orders(TypedDict):
    """Rod positions in steps, and flows in kg/s."""

    rod_bottom: float
    rod_top: float
    boration: float
    dilution: float


class Controller(Protocol):
    """Asked for orders every 30 s."""

    def reset(self, schedule: ArrayLike) -> None:
        """Start a run from the steady state at full load. `schedule` is rows of (hour, load)."""

    def step(self, seen: Seen) -> Orders:
        """The orders for the next period, from the readings named in `SEEN`."""


def check_seen(seen: Seen, may_be_lost: tuple[str, ...] = ()) -> None:
    """Refuse a missing reading. Those that `may_be_lost` may be NaN."""
    for name in SEEN:
        value = seen.get(name)
        if value is None or not (math.isfinite(value) or (name in may_be_lost and value != value)):
            raise InputError(f'the reading "{name}" is {value}; expected a finite number')


def within_reach(seen: Seen, bottom: float, top: float, boration: float, dilution: float) -> Orders:
    """Orders, cut to what the actuators can do in one period."""

    def rod(wanted: float, now: float) -> float:
        return float(min(max(wanted, now - MAX_MOVE, 0.0), now + MAX_MOVE, MAX_ROD))

    return {
        "rod_bottom": rod(bottom, seen["rod_bottom"]),
        "rod_top": rod(top, seen["rod_top"]),
        "boration": float(min(max(boration, 0.0), MAX_BORATION)),
        "dilution": float(min(max(dilution, 0.0), MAX_DILUTION)),
    }


def checked_schedule(schedule: ArrayLike) -> Array:
    """Rows of (hour, load), with hours that increase and loads that the plant can follow."""
    try:
        points = np.array(schedule, dtype=np.float64)
    except (TypeError, ValueError):
        points = np.zeros(0)
    if points.ndim != 2 or points.shape[1] != 2 or not len(points):
        raise InputError("a schedule is a list of [hour, load] points")
    before = -math.inf
    for number, (hour, load) in enumerate(points.tolist(), 1):
        if not before < hour < math.inf:
            raise InputError(f"point {number} is at hour {hour:g}; hours must increase")
        if not LEAST_LOAD <= load <= MOST_LOAD:
            raise InputError(
                f"point {number} has a load of {load:g}; expected {LEAST_LOAD} to {MOST_LOAD}"
            )
        before = hour
    return points


def dead_zone(value: float, width: float) -> float:
    """How far `value` lies outside ±`width`.

    >>> dead_zone(-3.0, 2.0), dead_zone(1.0, 2.0)
    (-1.0, 0.0)
    """
    return value - min(max(value, -width), width)
