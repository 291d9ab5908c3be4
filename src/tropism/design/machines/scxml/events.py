"""The events on their way to the charts of a session, and the virtual clock that delays some."""

from collections import deque
from dataclasses import dataclass, field
from heapq import heapify, heappop, heappush
from typing import NamedTuple

from tropism.design.machines.scxml.datamodel import Event, Host

PROCESSOR = "http://www.w3.org/TR/scxml/#SCXMLEventProcessor"
SECOND = 10**9
"""The clock counts nanoseconds."""


class Timer(NamedTuple):
    """A delayed event between two session ids. Timers are numbered as they are set."""

    due: int
    number: int
    delay: int
    sender: str
    receiver: str
    event: Event


@dataclass
class Mail(Host):
    """`queue` holds the external events with their receivers, and `timers` is a heap.

    `running` has the ids of the sessions that can receive. `unheard` lists the errors that no
    transition took, and `fired` counts the transitions taken.
    """

    queue: deque[tuple[str, Event]] = field(default_factory=deque)
    timers: list[Timer] = field(default_factory=list)
    timers_set: int = 0
    running: set[str] = field(default_factory=set)
    unheard: list[str] = field(default_factory=list)
    fired: int = 0

    def send(self, sender: str, receiver: str, event: Event, delay: int = 0) -> None:
        """Queue an event, now or after a delay in nanoseconds."""
        if delay:
            timer = Timer(self.clock + delay, self.timers_set, delay, sender, receiver, event)
            heappush(self.timers, timer)
            self.timers_set += 1
        else:
            self.queue.append((receiver, event))

    def cancel(self, sender: str, sendid: str | None = None) -> None:
        """Drop a session's timers with this id, or all of them."""
        self.timers = [
            each
            for each in self.timers
            if each.sender != sender or sendid not in (None, each.event.sendid)
        ]
        heapify(self.timers)

    def fire(self) -> None:
        """Move the clock to the next timer, and queue its event."""
        timer = heappop(self.timers)
        self.clock = timer.due
        self.queue.append((timer.receiver, timer.event))
