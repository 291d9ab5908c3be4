import heapq
import math

from hypothesis import given
from hypothesis import strategies as st

from tropism.core.events import new_heap, next_time, pop, push, with_room


@given(st.lists(st.none() | st.tuples(st.sampled_from([0.0, 0.5, 1.0, 7.0]), st.integers(0, 9))))
def test_events_leave_as_they_do_from_heapq(moves):
    heap, twin = new_heap(1), []
    for move in [*moves, *[None] * len(moves)]:
        if move is None:
            assert next_time(heap) == (twin[0][0] if twin else math.inf)
            assert pop(heap) == (heapq.heappop(twin) if twin else (math.inf, -1, -1))
        else:
            event = (*move, 10 * move[1])
            heap = with_room(heap, 1)
            assert push(heap, *event)
            heapq.heappush(twin, event)


def test_a_full_heap_refuses_an_event_and_keeps_its_own():
    heap = new_heap(1)
    assert push(heap, 2.0, 0, 0)
    assert not push(heap, 1.0, 0, 0)
    assert pop(heap) == (2.0, 0, 0)
