"""One run of a broadcast protocol on a network."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral

from numpy.typing import ArrayLike

from tropism.core.errors import InputError
from tropism.core.events import new_heap
from tropism.simulators.manet.network import Network, lay_out
from tropism.simulators.manet.protocol import new_stations, play
from tropism.simulators.manet.radio import new_radio
from tropism.simulators.manet.setting import Setting, checked, complete

MAX_HELLOS = 100_000_000
TIMERS_PER_NODE = 256
"""A first guess. A run that needs more starts again with more."""


@dataclass(frozen=True)
class Outcome:
    """The counts of a run, and the paper's two metrics. An undefined ratio is NaN."""

    nodes: int
    messages: int
    received: int
    """First copies only."""
    transmissions: int
    """Every frame put on the air, hellos and NACKs too."""
    delivery_ratio: float
    """`received / (messages * (nodes - 1))`"""
    inverse_overhead: float
    """`min(1, messages / transmissions)`"""


def flood(
    waypoints: ArrayLike, traffic: ArrayLike, *, jitter: float, duration: float, seed: int = 0
) -> Outcome:
    """Plain flooding: each node repeats each message once, after up to `jitter` seconds.

    `waypoints` has rows (node, time, x, y) and `traffic` rows (time, source, bytes), in seconds
    and metres. Of two hops, only the first is within the range of 250 m here:

    >>> places = [(0, 0, 0, 0), (1, 0, 249, 0), (2, 0, 500, 0)]
    >>> flood(places, [(1.0, 0, 512)], jitter=0.01, duration=2).delivery_ratio
    0.5
    """
    setting = Setting(delay=checked("jitter", jitter), nack_retries=0)
    return simulate(lay_out(waypoints, traffic, duration), setting, seed, pruning=False)


def rbcast(
    waypoints: ArrayLike,
    traffic: ArrayLike,
    *,
    duration: float,
    setting: Mapping[str, float] | None = None,
    seed: int = 0,
) -> Outcome:
    """R-BCast (Kunz, 2003), as we reconstruct it: two-hop pruning, and repairs on NACKs.

    The arrays are as for `flood`. `setting` changes any of the fields of `Setting`.
    """
    return simulate(lay_out(waypoints, traffic, duration), complete(setting), seed)


def simulate(network: Network, setting: Setting, seed: int, *, pruning: bool = True) -> Outcome:
    """Run a network that is laid out already."""
    nodes, messages = network.nodes, len(network.times)
    if not isinstance(seed, Integral):
        raise InputError(f"seed is {seed!r}; expected a whole number")
    if pruning and nodes * network.duration / setting.hello_interval > MAX_HELLOS:
        raise InputError(
            f"the run would pass the limit of {MAX_HELLOS:,} hellos; "
            "shorten the duration, or lengthen hello_interval"
        )
    timers = TIMERS_PER_NODE * nodes
    while True:
        radio = new_radio(nodes, int(seed))
        stations = new_stations(network, timers, pruning)
        play(network, setting, pruning, radio, stations, new_heap(timers))
        if not stations.tally["overflowed"]:
            break
        timers *= 8
    received, transmissions = int(stations.tally["received"]), int(radio["transmissions"])
    possible = messages * (nodes - 1)
    return Outcome(
        nodes,
        messages,
        received,
        transmissions,
        received / possible if possible else math.nan,
        min(1.0, messages / transmissions) if transmissions else math.nan,
    )
