"""The radio and the 802.11 broadcast MAC, with the rules and constants of ns-2 2.35.

All that a frame does to the medium is known when it starts, so one pass over the nodes settles
their locks and back-offs. The state is one record of fixed-size columns: kernels pass it as a
single pointer, and the compiler can see that its columns do not overlap, so that pass vectorises.
"""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from tropism.core.compiled import kernel
from tropism.simulators.manet.network import MAX_NODES

DECODE_METRES = 250.0
SENSE_METRES = 550.0
CROSSOVER_METRES = 86.2
"""Power falls with the square of the distance up to here, and with its fourth power beyond."""
CAPTURE_RATIO = 10.0
PREAMBLE = 192e-6
SECONDS_PER_BYTE = 4e-6
HEADER_BYTES = 34
SLOT = 20e-6
DIFS = 50e-6
EIFS = 364e-6
CONTENTION_SLOTS = 31
LINK_DELAY = 25e-6
"""From a protocol down to its queue, and from the air up to it."""
SECONDS_PER_METRE = 1 / 3e8
TIE = 1e-8
"""A slot that ends this soon after a frame arrives still counts, so rounding decides nothing."""
QUEUE_FRAMES = 50
NOBODY = -1

_COLUMN = (MAX_NODES,)
RADIO = np.dtype(
    [
        # Movement: the present leg, and the position at the latest frame's start.
        *((name, "f8", _COLUMN) for name in ("x0", "y0", "vx", "vy", "x", "y")),
        # Sending: seconds of back-off left, and when they expire, with or without a frame to send.
        *((name, "f8", _COLUMN) for name in ("idle_at", "back_off", "expiry", "sending_until")),
        # Receiving: the frame locked on to, and the least loss of any frame since the lock began.
        # Its sender is NOBODY if it cannot be decoded.
        *((name, "f8", _COLUMN) for name in ("lock_start", "lock_end", "lock_loss", "least_loss")),
        ("lock_sender", "i8", _COLUMN),
        # A ring of frames for each node. The one on the air keeps its place until it ends,
        # but is no longer waiting.
        *((name, "i8", _COLUMN) for name in ("head", "queued", "waiting")),
        *((name, "i4", (MAX_NODES, QUEUE_FRAMES)) for name in ("content", "size")),
        # The nodes that `end_frame` found.
        ("found", "i8", _COLUMN),
        *((name, "i8") for name in ("nodes", "legs_begun", "transmissions")),
        ("next_start", "f8"),
        ("chance", "u8"),
    ],
    align=True,
)
Radio = Any
"""A record of type `RADIO`."""

Function = TypeVar("Function")


def part(function: Function) -> Function:
    """A kernel that only the event loop calls: it allocates nothing, and is merged into it."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "forceinline": True}
    compiled: Any = kernel(cache=False, _nrt=False, **options)
    return compiled(function)  # type: ignore[no-any-return]


def new_radio(nodes: int, seed: int) -> Radio:
    """An idle medium. Only the first `nodes` entries of a column are ever touched."""
    radio = np.empty(1, RADIO)[0]
    for name in (
        *("idle_at", "back_off", "expiry", "sending_until", "head", "queued", "waiting"),
        *("lock_start", "lock_end", "lock_loss", "least_loss"),
    ):
        radio[name][:nodes] = 0
    radio["next_start"] = np.inf
    radio["lock_sender"][:nodes] = NOBODY
    radio["nodes"], radio["legs_begun"], radio["transmissions"] = nodes, 0, 0
    radio["chance"] = seed % 2**64
    return radio


@part
def uniform(radio: Radio) -> float:
    """The next number in [0, 1), by SplitMix64."""
    radio.chance += np.uint64(0x9E3779B97F4A7C15)
    bits = radio.chance
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@part
def _contend(radio: Radio, node: int, now: float) -> None:
    radio.back_off[node] = int(uniform(radio) * CONTENTION_SLOTS) * SLOT
    radio.expiry[node] = max(now, radio.idle_at[node]) + DIFS + radio.back_off[node]


@part
def enqueue(radio: Radio, node: int, now: float, content: int, size: int) -> int:
    """Queue a frame and return its place in the ring; NOBODY if the queue is full."""
    if radio.queued[node] == QUEUE_FRAMES:
        return NOBODY
    place: int = (radio.head[node] + radio.queued[node]) % QUEUE_FRAMES
    radio.content[node, place], radio.size[node, place] = content, size
    radio.queued[node] += 1
    radio.waiting[node] += 1
    if radio.waiting[node] == 1:
        if radio.expiry[node] <= now + LINK_DELAY:  # else the last frame's back-off serves
            _contend(radio, node, now + LINK_DELAY)
        radio.next_start = min(radio.next_start, radio.expiry[node])
    return place


@part
def _move(radio: Radio, legs: NDArray[np.float64], now: float) -> None:
    while radio.legs_begun < len(legs) and legs[radio.legs_begun, 0] <= now:
        leg = radio.legs_begun
        node = int(legs[leg, 1])
        radio.x0[node], radio.y0[node] = legs[leg, 2], legs[leg, 3]
        radio.vx[node], radio.vy[node] = legs[leg, 4], legs[leg, 5]
        radio.legs_begun += 1
    for node in range(radio.nodes):
        radio.x[node] = radio.x0[node] + radio.vx[node] * now
        radio.y[node] = radio.y0[node] + radio.vy[node] * now


@part
def _arrive(radio: Radio, sender: int, now: float) -> None:
    """A frame reaches the other nodes. No branches, so that the loop vectorises."""
    x, y, sent = radio.x[sender], radio.y[sender], radio.sending_until[sender]
    for node in range(radio.nodes):
        east, north = radio.x[node] - x, radio.y[node] - y
        squared = east * east + north * north
        sensed = (squared <= SENSE_METRES**2) & (node != sender)
        loss = squared * max(squared, CROSSOVER_METRES**2)
        flight = np.sqrt(squared) * SECONDS_PER_METRE
        start, end = now + flight, sent + flight
        lock_start, lock_end = radio.lock_start[node], radio.lock_end[node]
        lock_loss, least_loss = radio.lock_loss[node], radio.least_loss[node]
        lock_sender, idle_at = radio.lock_sender[node], radio.idle_at[node]
        back_off, expiry = radio.back_off[node], radio.expiry[node]

        # A frame sent later, but from nearer, can overtake those that seemed to hold the lock.
        free, overtakes = lock_end <= start, start < lock_start
        first = sensed & (free | overtakes)
        wins = first & (free | (least_loss >= CAPTURE_RATIO * loss))
        heeded = first | (sensed & ((loss < CAPTURE_RATIO * lock_loss) | (loss == 0)))
        takes_lock = wins | (heeded & (end >= lock_end))
        clean = wins & (squared <= DECODE_METRES**2) & (radio.sending_until[node] <= start)
        decoded = sender if clean else NOBODY
        least = loss if free else min(loss, least_loss)
        radio.lock_start[node] = start if first else lock_start
        radio.lock_end[node] = end if takes_lock else lock_end
        radio.lock_loss[node] = loss if takes_lock else lock_loss
        radio.least_loss[node] = least if sensed else least_loss
        radio.lock_sender[node] = decoded if heeded else lock_sender

        spoiled_until = lock_end + EIFS if heeded & (not free) else 0.0
        busy_until = max(idle_at, spoiled_until, end + (0.0 if clean else EIFS))
        left = min(back_off, np.ceil((expiry - start - TIE) * (1 / SLOT)) * SLOT)
        frozen = sensed & (expiry > start + TIE)
        resumed = busy_until + DIFS + left
        radio.idle_at[node] = busy_until if sensed else idle_at
        radio.back_off[node] = left if frozen else back_off
        radio.expiry[node] = resumed if frozen else expiry


@part
def start_frame(radio: Radio, legs: NDArray[np.float64]) -> int:
    """Send from the waiting node whose back-off expires next, and return that node."""
    now, sender = radio.next_start, radio.nodes
    for node in range(radio.nodes):
        due = (radio.expiry[node] <= now) & (radio.waiting[node] > 0)
        sender = min(sender, node if due else radio.nodes)
    size = radio.size[sender, radio.head[sender]] + HEADER_BYTES
    end = now + (PREAMBLE + size * SECONDS_PER_BYTE)
    radio.sending_until[sender] = end
    radio.waiting[sender] -= 1
    radio.transmissions += 1
    if radio.lock_end[sender] > now:  # a frame was on its way here
        radio.lock_sender[sender] = NOBODY
        radio.idle_at[sender] = max(radio.idle_at[sender], radio.lock_end[sender] + EIFS)
    radio.idle_at[sender] = max(radio.idle_at[sender], end)
    _contend(radio, sender, end)

    _move(radio, legs, now)
    _arrive(radio, sender, now)
    # Times are not negative, so their bits order as they do, and a minimum of integers vectorises.
    earliest = np.float64(np.inf).view(np.int64)
    for node in range(radio.nodes):
        expiry = radio.expiry[node]
        earliest = min(
            earliest, np.float64(expiry if radio.waiting[node] else np.inf).view(np.int64)
        )
    radio.next_start = np.int64(earliest).view(np.float64)
    return int(sender)


@part
def end_frame(radio: Radio, sender: int) -> int:
    """Take a frame off the air. The nodes that decoded it are left in `found`, and counted."""
    hearers = 0
    for node in range(radio.nodes):
        radio.found[hearers] = node
        hearers += radio.lock_sender[node] == sender
    for index in range(hearers):
        radio.lock_sender[radio.found[index]] = NOBODY
    radio.head[sender] = (radio.head[sender] + 1) % QUEUE_FRAMES
    radio.queued[sender] -= 1
    return hearers
