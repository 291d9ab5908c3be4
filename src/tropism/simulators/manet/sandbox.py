"""Layer 2's simulator: networks made up to fit what a node knows of its situation."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tropism.simulators.manet.network import Network
from tropism.simulators.manet.scenario import SPEEDS, step_among
from tropism.simulators.manet.sectors import (
    RINGS,
    place_in_rings,
    place_in_sectors,
    polar,
    ring_figures,
    ring_members,
)
from tropism.simulators.manet.setting import complete
from tropism.simulators.manet.simulation import simulate

_STRIDES = np.array([(1 + 5**0.5) / 2, 2**0.5, 3**0.5, 7**0.5, 11**0.5])
"""Irrational, so that the multiples of each fill [0, 1) evenly. The first is the golden ratio."""


class Sandbox:
    """`(situation, setting) -> metrics`, for `Tuner(simulator=...)`.

    For a situation that it has observed, it places nodes at random within their sectors. For any
    other it spreads them evenly around their rings, so that like situations get like networks.
    One situation always gets the same network and chance: a search compares settings, not luck.
    """

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed
        self.simulations = 0
        self._sectors: dict[tuple[float, ...], tuple[int, ...]] = {}

    def observe(self, sectors: NDArray[np.intp]) -> dict[str, float]:
        """The situation of these sector counts, which from now on stand for it here."""
        figures = tuple(ring_figures(sectors).tolist())
        self._sectors[figures] = tuple(sectors.tolist())
        return dict(zip(RINGS, figures, strict=True))

    def __call__(
        self, situation: Mapping[str, float], setting: Mapping[str, Any]
    ) -> dict[str, float]:
        figures = tuple(situation[ring] for ring in RINGS)
        if figures in self._sectors:
            network, seed = _in_sectors(self.seed, self._sectors[figures])
        else:
            network, seed = _in_rings(self.seed, ring_members(figures))
        self.simulations += 1
        outcome = simulate(network, complete(setting), seed)
        delivery = outcome.delivery_ratio if network.nodes > 1 else 1.0  # nobody is missed
        return {"pdr": delivery, "ioh": outcome.inverse_overhead}


@lru_cache(maxsize=16)
def _in_sectors(seed: int, sectors: tuple[int, ...]) -> tuple[Network, int]:
    chance = np.random.default_rng([seed, 2, *sectors])
    places = np.vstack(([0, 0], place_in_sectors(np.array(sectors), chance)))
    headings = chance.random(len(places))
    velocities = polar(chance.uniform(*SPEEDS, len(places)), headings)
    return step_among(places, velocities, chance).network(), int(chance.integers(2**63))


def _in_rings(seed: int, rings: NDArray[np.intp]) -> tuple[Network, int]:
    """The k-th node of a ring has one place, velocity and turn to send, whoever else is there."""
    chance = np.random.default_rng([seed, 4])
    ranks = np.arange(len(rings)) - np.searchsorted(rings, rings)
    firsts = chance.random((len(RINGS), len(_STRIDES)))
    turns, areas, order, speeds, headings = ((firsts[rings] + ranks[:, None] * _STRIDES) % 1).T
    places = np.vstack(([0, 0], place_in_rings(rings, areas, turns)))
    speeds, headings = np.column_stack((chance.random(2), [speeds, headings]))
    velocities = polar(np.interp(speeds, (0, 1), SPEEDS), headings)
    step = step_among(places, velocities, chance, np.argsort(order))
    return step.network(), int(chance.integers(2**63))
