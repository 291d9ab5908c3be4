"""The steps of the goal-change experiment.

The schedule is the paper's (Table 2). The area, movement and traffic are our reconstruction,
sized so that the default setting scores near the paper's Table 3.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from tropism.core.errors import InputError
from tropism.simulators.manet.network import Network, lay_out
from tropism.simulators.manet.sectors import RING_METRES, sector_counts

ALPHAS = (0.9, 0.8, 0.7, 0.6, 0.5, 0.4, 0.3, 0.2, 0.1)
HOURLY_ALPHAS = (0.5,) * 8 + tuple(alpha for alpha in ALPHAS for _ in range(2))
STEP_SECONDS = 36
STEPS = len(HOURLY_ALPHAS) * 3600 // STEP_SECONDS

NODES = 100
SIDE_METRES = 2000.0
SPEEDS = (1.0, 20.0)
WARM_UP_SECONDS = 1000.0
LEGS = 1200
"""Twice as many as a node needs on average, which is 14 deviations more."""

HELLO_SECONDS, TRAFFIC_SECONDS, DRAIN_SECONDS = 10.0, 10.0, 2.0
SENDERS = 5
MESSAGES_PER_SECOND = 12
MESSAGE_BYTES = 1024


@dataclass(frozen=True)
class Step:
    """Node 0 and its neighbours, ready for `rbcast`."""

    waypoints: NDArray[np.float64]
    traffic: NDArray[np.float64]
    duration: float
    sectors: NDArray[np.intp]
    """Node 0's `sector_counts` when the traffic starts."""

    def network(self) -> Network:
        """The step as `simulate` takes it."""
        return lay_out(self.waypoints, self.traffic, self.duration)


def alpha_at(step: int) -> float:
    """The weight of the delivery ratio in the goal of a step."""
    return HOURLY_ALPHAS[step * STEP_SECONDS // 3600]


def goal_change_step(seed: int, step: int) -> Step:
    """One of the 2600 steps of a seed: node 0 and all within 500 m, each keeping its velocity."""
    if seed < 0 or not 0 <= step < STEPS:
        raise InputError(
            f"seed is {seed} and step {step}; expected a seed from 0, and a step 0 to {STEPS - 1}"
        )
    places, velocities = (each[step] for each in _movement(seed))
    near = np.hypot(*(places - places[0]).T) <= RING_METRES[-1]
    return step_among(places[near], velocities[near], np.random.default_rng([seed, 1, step]))


@lru_cache(maxsize=2)
def _movement(seed: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Random waypoint without pauses: places and velocities, each of shape (steps, nodes, 2)."""
    chance = np.random.default_rng([seed, 0])
    times = WARM_UP_SECONDS + STEP_SECONDS * np.arange(STEPS)
    places, velocities = np.empty((2, STEPS, NODES, 2))
    for node in range(NODES):
        stops = chance.uniform(0, SIDE_METRES, (LEGS + 1, 2))
        ways = np.diff(stops, axis=0)
        seconds = np.hypot(*ways.T) / chance.uniform(*SPEEDS, LEGS)
        starts = np.cumsum(seconds) - seconds
        legs = np.searchsorted(starts, times, "right") - 1
        velocities[:, node] = ways[legs] / seconds[legs, None]
        places[:, node] = stops[legs] + velocities[:, node] * (times - starts[legs])[:, None]
    return places, velocities


def step_among(
    places: NDArray[np.float64],
    velocities: NDArray[np.float64],
    chance: np.random.Generator,
    order: NDArray[np.intp] | None = None,
) -> Step:
    """Node 0 sends, and so do its first neighbours in `order`, which by default is random."""
    nodes, duration = len(places), HELLO_SECONDS + TRAFFIC_SECONDS + DRAIN_SECONDS
    waypoints = np.empty((nodes, 2, 4))
    waypoints[..., 0], waypoints[..., 1] = np.arange(nodes)[:, None], (0, duration)
    waypoints[..., 2:] = places[:, None] + velocities[:, None] * (
        waypoints[..., 1:2] - HELLO_SECONDS
    )
    order = chance.permutation(nodes - 1) if order is None else order
    senders = np.append(0, 1 + order[: SENDERS - 1])
    beats = np.arange(TRAFFIC_SECONDS * MESSAGES_PER_SECOND)[:, None] + chance.random(len(senders))
    traffic = np.empty((*beats.shape, 3))
    traffic[..., 0] = HELLO_SECONDS + beats / MESSAGES_PER_SECOND
    traffic[..., 1], traffic[..., 2] = senders, MESSAGE_BYTES
    sectors = sector_counts(places[1:] - places[0])
    return Step(waypoints.reshape(-1, 4), traffic.reshape(-1, 3), duration, sectors)
