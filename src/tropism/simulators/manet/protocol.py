"""R-BCast, as we reconstruct it, and the event loop that drives it over the radio.

Flooding is the same protocol without hellos, pruning and NACKs. Sets of nodes are rows of bits.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe import numbers
from numpy.typing import NDArray

from tropism.core.compiled import kernel
from tropism.core.events import Heap, next_time, pop, push
from tropism.simulators.manet.network import Network
from tropism.simulators.manet.radio import (
    LINK_DELAY,
    NOBODY,
    QUEUE_FRAMES,
    Radio,
    end_frame,
    enqueue,
    part,
    start_frame,
    uniform,
)
from tropism.simulators.manet.setting import Setting

trailing_zeros: Any = numbers.trailing_zeros

CONTROL_BYTES = 28
NEIGHBOUR_BYTES = 4
WANTED_BYTES = 8
MOST_WANTED = 100

# Events, in the order in which they happen at one instant. A rank is the kind and the node.
FRAME_END, ORIGINATE, FORWARD, REPAIR, SEND_HELLO, SEND_NACK = range(6)
_NODE_BITS = 16
# A frame's content is a message's index, or one of these.
HELLO, NACK = -1, -2

COPY = np.dtype(
    [
        ("rank", "i4"),  # the node stored it as its rank-th message; 0 if it has not seen it
        ("cover", "i4"),  # while it waits to be forwarded, its row of `covers`; else 0
        ("tries", "i2"),  # NACKs left
        ("missed", "?"),
        ("repairing", "?"),
    ]
)
STATION = np.dtype([("stored", "i8"), ("wants", "i8"), ("last_nack", "f8")])
TALLY = np.dtype([("received", "i8"), ("free_covers", "i8"), ("overflowed", "?")], align=True)


class Stations(NamedTuple):
    """What the nodes know."""

    own: Any
    """A `STATION` for each node."""
    copies: Any
    """A `COPY` for each message and node."""
    wanted: NDArray[np.int32]
    """For each node, the messages that it misses, in the order noticed."""
    neighbours: NDArray[np.int64]
    heard: NDArray[np.float64]
    """`heard[node, other]` is the time of the other's last hello."""
    listed: NDArray[np.int64]
    """`listed[other, node]` is the set in the last hello that the node had from the other."""
    lists: NDArray[np.int64]
    """`lists[node, place]` is what a queued hello or NACK carries."""
    covers: NDArray[np.int64]
    """A pool of sets. Row 0 is scratch, for the copies that wait no more."""
    free_covers: NDArray[np.int64]
    tally: Any


def new_stations(network: Network, timers: int, pruning: bool) -> Stations:
    """Nodes that know nothing yet, with room for so many waiting copies."""
    nodes, messages = network.nodes, len(network.times)
    words = (nodes + 63) // 64 if pruning else 0
    own = np.zeros(nodes, STATION)
    own["last_nack"] = -np.inf
    return Stations(
        own,
        np.zeros((messages, nodes), COPY),
        np.empty((nodes, messages), np.int32),
        np.zeros((nodes, words), np.int64),
        np.empty((nodes, nodes)),
        np.zeros((nodes, nodes, words), np.int64),
        np.empty((nodes, QUEUE_FRAMES, MOST_WANTED), np.int64),
        np.empty((timers + 1, words), np.int64),
        np.arange(timers, 0, -1),
        np.array([(0, timers, False)], TALLY)[0],
    )


class Run(NamedTuple):
    """Everything about one simulation."""

    network: Network
    setting: Setting
    pruning: bool
    radio: Radio
    stations: Stations
    heap: Heap


@part
def _schedule(heap: Heap, tally: Any, time: float, kind: int, node: int, message: int) -> None:
    if not push(heap, time, kind << _NODE_BITS | node, message):
        tally.overflowed = True


@part
def _hello_spread(setting: Setting) -> float:
    return min(setting.hello_jitter, setting.hello_interval / 2)


@part
def _oldest_alive(setting: Setting, now: float) -> float:
    return now - (setting.allowed_hello_loss * setting.hello_interval + _hello_spread(setting))


@part
def _write_hello(stations: Stations, node: int, place: int, oldest: float) -> int:
    """Forget the neighbours that fell silent, list the rest, and return the frame's size."""
    size = CONTROL_BYTES
    for word in range(stations.neighbours.shape[1]):
        rest = stations.neighbours[node, word]
        while rest:
            bit = trailing_zeros(rest)
            rest &= rest - 1
            if stations.heard[node, 64 * word + bit] > oldest:
                size += NEIGHBOUR_BYTES
            else:
                stations.neighbours[node, word] ^= 1 << bit
        stations.lists[node, place, word] = stations.neighbours[node, word]
    return size


@part
def _hear_hello(stations: Stations, node: int, sender: int, place: int, now: float) -> None:
    stations.heard[node, sender] = now
    stations.neighbours[node, sender >> 6] |= 1 << (sender & 63)
    for word in range(stations.neighbours.shape[1]):
        stations.listed[sender, node, word] = stations.lists[sender, place, word]


@part
def _store(stations: Stations, node: int, message: int) -> None:
    stations.own[node].stored += 1
    stations.copies[message, node].rank = stations.own[node].stored


@part
def _open_cover(stations: Stations, node: int, message: int) -> None:
    stations.tally.free_covers -= 1
    row = stations.free_covers[stations.tally.free_covers]
    stations.copies[message, node].cover = row
    for word in range(stations.covers.shape[1]):
        stations.covers[row, word] = 0


@part
def _extend_cover(stations: Stations, row: int, node: int, sender: int, source: int) -> None:
    for word in range(stations.covers.shape[1]):
        stations.covers[row, word] |= stations.listed[sender, node, word]
    stations.covers[row, sender >> 6] |= 1 << (sender & 63)
    stations.covers[row, source >> 6] |= 1 << (source & 63)


@part
def _close_cover(stations: Stations, node: int, message: int, oldest: float) -> bool:
    """End a copy's wait. True if a live neighbour is not covered."""
    row = stations.copies[message, node].cover
    stations.copies[message, node].cover = 0
    stations.free_covers[stations.tally.free_covers] = row
    stations.tally.free_covers += 1
    for word in range(stations.covers.shape[1]):
        rest = stations.neighbours[node, word] & ~stations.covers[row, word]
        while rest:
            if stations.heard[node, 64 * word + trailing_zeros(rest)] > oldest:
                return True
            rest &= rest - 1
    return False


@part
def _note_gap(
    stations: Stations, setting: Setting, sources: NDArray[np.int64], node: int, message: int
) -> bool:
    """Want the unseen messages just before this one. True if that calls for a new NACK."""
    own, wanted_before = stations.own[node], stations.own[node].wants
    for earlier in range(message - 1, max(message - setting.packet_count, 0) - 1, -1):
        copy = stations.copies[earlier, node]
        if copy.rank or copy.missed or sources[earlier] != sources[message]:
            break
        copy.missed, copy.tries = True, setting.nack_retries
        stations.wanted[node, own.wants] = earlier
        own.wants += 1
    return bool(wanted_before == 0 and own.wants > 0)


@part
def _send_nack(stations: Stations, radio: Radio, node: int, now: float) -> None:
    """List the last messages still wanted, and spend one try of each."""
    own, missing = stations.own[node], 0
    for index in range(own.wants):
        stations.wanted[node, missing] = stations.wanted[node, index]
        missing += stations.copies[stations.wanted[node, index], node].rank == 0
    if missing:
        own.last_nack, listed = now, min(missing, MOST_WANTED)
        place = enqueue(radio, node, now, NACK, CONTROL_BYTES + WANTED_BYTES * listed)
        for index in range(0 if place == NOBODY else listed):
            stations.lists[node, place, index] = stations.wanted[node, missing - listed + index]
    own.wants = 0
    for index in range(missing):
        message = stations.wanted[node, index]
        stations.copies[message, node].tries -= 1
        stations.wanted[node, own.wants] = message
        own.wants += stations.copies[message, node].tries > 0


@part
def _hear_nack(run: Run, node: int, sender: int, place: int, now: float) -> None:
    _, setting, _, radio, stations, heap = run
    forgotten = max(stations.own[node].stored - setting.packet_count, 0)
    for index in range((radio.size[sender, place] - CONTROL_BYTES) // WANTED_BYTES):
        message = stations.lists[sender, place, index]
        copy = stations.copies[message, node]
        if copy.rank > forgotten and not copy.repairing:
            copy.repairing = True
            due = now + uniform(radio) * setting.delay
            _schedule(heap, stations.tally, due, REPAIR, node, message)


@part
def _hear_message(run: Run, node: int, sender: int, message: int, now: float) -> None:
    network, setting, pruning, radio, stations, heap = run
    copy, tally = stations.copies[message, node], stations.tally
    copy.repairing = False
    if not copy.rank:
        tally.received += 1
        _store(stations, node, message)
        _schedule(heap, tally, now + uniform(radio) * setting.delay, FORWARD, node, message)
        if pruning and not tally.overflowed:
            _open_cover(stations, node, message)
        if setting.nack_retries and _note_gap(stations, setting, network.sources, node, message):
            allowed = stations.own[node].last_nack + setting.minimum_difference
            _schedule(heap, tally, max(now + setting.nack_timeout, allowed), SEND_NACK, node, 0)
    if pruning:
        _extend_cover(stations, copy.cover, node, sender, network.sources[message])


@part
def _deliver(run: Run, sender: int) -> None:
    place = run.radio.head[sender]
    content = run.radio.content[sender, place]
    for index in range(end_frame(run.radio, sender)):
        node = run.radio.found[index]
        now = run.radio.lock_end[node] + LINK_DELAY
        if content == HELLO:
            _hear_hello(run.stations, node, sender, place, now)
        elif content == NACK:
            _hear_nack(run, node, sender, place, now)
        else:
            _hear_message(run, node, sender, content, now)


@part
def _on_timer(run: Run, kind: int, node: int, message: int, now: float) -> None:
    network, setting, pruning, radio, stations, heap = run
    again, sends = np.inf, False
    if kind == FORWARD:
        sends = not pruning or _close_cover(stations, node, message, _oldest_alive(setting, now))
    elif kind == REPAIR:
        sends = stations.copies[message, node].repairing
        stations.copies[message, node].repairing = False
    elif kind == ORIGINATE:
        _store(stations, node, message)
        sends = True
        if message + 1 < len(network.times) and network.sources[message + 1] == node:
            again = network.times[message + 1]
    elif kind == SEND_HELLO:
        place = enqueue(radio, node, now, HELLO, CONTROL_BYTES)
        if place != NOBODY:
            oldest = _oldest_alive(setting, now)
            radio.size[node, place] = _write_hello(stations, node, place, oldest)
        again = now + setting.hello_interval + (2 * uniform(radio) - 1) * _hello_spread(setting)
    else:
        _send_nack(stations, radio, node, now)
        if stations.own[node].wants:
            again = now + max(setting.nack_timeout, setting.minimum_difference)
    if sends:
        enqueue(radio, node, now, message, network.sizes[message])
    if again < np.inf:
        _schedule(heap, stations.tally, again, kind, node, message + 1)


@kernel(_nrt=False)
def play(
    network: Network, setting: Setting, pruning: bool, radio: Radio, stations: Stations, heap: Heap
) -> None:
    """Run to the network's end, or until the heap overflows."""
    run, tally = Run(network, setting, pruning, radio, stations, heap), stations.tally
    for node in range(network.nodes if pruning else 0):
        _schedule(heap, tally, uniform(radio) * setting.hello_interval, SEND_HELLO, node, 0)
    for message in range(len(network.times)):
        source = network.sources[message]
        if message == 0 or network.sources[message - 1] != source:
            _schedule(heap, tally, network.times[message], ORIGINATE, source, message)

    while not tally.overflowed and min(radio.next_start, next_time(heap)) <= network.duration:
        if radio.next_start < next_time(heap):
            sender = start_frame(radio, network.legs)
            _schedule(heap, tally, radio.sending_until[sender], FRAME_END, sender, 0)
            continue
        now, rank, message = pop(heap)
        kind, node = rank >> _NODE_BITS, rank & (2**_NODE_BITS - 1)
        if kind == FRAME_END:
            _deliver(run, node)
        else:
            _on_timer(run, kind, node, message, now)
