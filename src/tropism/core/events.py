"""The event queue of the simulators: a binary heap on flat arrays, for use inside kernels.

Events leave in order of time, and at equal times in order of `rank`. A rank may be a running
number (first in, first out) or may pack the kind of event and its owner. `payload` is only carried.

>>> heap = new_heap(4)
>>> push(heap, 2.0, 0, 7), push(heap, 1.0, 1, 8)
(True, True)
>>> pop(heap), next_time(heap)
((1.0, 1, 8), 2.0)
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tropism.core.compiled import kernel


class Heap(NamedTuple):
    """Pending events. `size[0]` counts them."""

    times: NDArray[np.float64]
    ranks: NDArray[np.int64]
    payloads: NDArray[np.int64]
    size: NDArray[np.int64]


@kernel
def new_heap(capacity: int) -> Heap:
    """An empty heap with room for `capacity` events."""
    return Heap(
        np.empty(capacity, np.float64),
        np.empty(capacity, np.int64),
        np.empty(capacity, np.int64),
        np.zeros(1, np.int64),
    )


@kernel
def with_room(heap: Heap, events: int) -> Heap:
    """The same heap if `events` more fit, else a larger copy."""
    size = heap.size[0]
    if size + events <= len(heap.times):
        return heap
    larger = new_heap(2 * (size + events))
    for slot in range(size):
        larger.times[slot] = heap.times[slot]
        larger.ranks[slot] = heap.ranks[slot]
        larger.payloads[slot] = heap.payloads[slot]
    larger.size[0] = size
    return larger


@kernel(_nrt=False)  # allocates nothing, so its arrays need no reference counts
def next_time(heap: Heap) -> float:
    """When the next event is due; infinity if there is none."""
    return float(heap.times[0]) if heap.size[0] else np.inf


@kernel(_nrt=False)
def push(heap: Heap, time: float, rank: int, payload: int) -> bool:
    """Add an event. False, and nothing added, if the heap is full."""
    times, ranks, payloads, size = heap
    slot = size[0]
    if slot == len(times):
        return False
    size[0] += 1
    while slot:
        above = (slot - 1) >> 1
        if times[above] < time or (times[above] == time and ranks[above] <= rank):
            break
        times[slot], ranks[slot], payloads[slot] = times[above], ranks[above], payloads[above]
        slot = above
    times[slot], ranks[slot], payloads[slot] = time, rank, payload
    return True


@kernel(_nrt=False)
def pop(heap: Heap) -> tuple[float, int, int]:
    """Take out the next event as (time, rank, payload); (infinity, -1, -1) if there is none."""
    times, ranks, payloads, size = heap
    if size[0] == 0:
        return np.inf, -1, -1
    first = times[0], ranks[0], payloads[0]
    size[0] -= 1
    last = size[0]
    time, rank, payload = times[last], ranks[last], payloads[last]
    slot, below = 0, 1
    while below < last:
        right = below + 1
        if right < last and (
            times[right] < times[below]
            or (times[right] == times[below] and ranks[right] < ranks[below])
        ):
            below = right
        if time < times[below] or (time == times[below] and rank <= ranks[below]):
            break
        times[slot], ranks[slot], payloads[slot] = times[below], ranks[below], payloads[below]
        slot, below = below, 2 * below + 1
    times[slot], ranks[slot], payloads[slot] = time, rank, payload
    return first
