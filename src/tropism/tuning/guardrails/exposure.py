"""How many callers may be on a trial at once, and for how long an unreported one counts."""

from collections import deque

from tropism.tuning.guardrails.options import Guard
from tropism.tuning.store.records import Exposure

CALLERS_PER_TRIAL = 10
LEAST_LEASE_SECONDS, STEPS_PER_LEASE = 60.0, 4


def has_room(exposure: Exposure, guard: Guard) -> bool:
    """Say whether one more caller may run a trial."""
    if guard.staging:
        return exposure.trials < (guard.max_exploring or exposure.trials + 1)
    return exposure.trials < (
        guard.max_exploring or max((exposure.callers + 1) // CALLERS_PER_TRIAL, 1)
    )


class Lease:
    """The seconds after which an unreported decision frees its place.

    Unless they are given, they are a few times the longest of the latest steps, so that a slow
    step is not taken for a dead caller.
    """

    def __init__(self, seconds: float | None) -> None:
        self._given = seconds
        self._durations = deque([0.0], maxlen=16)

    def note(self, seconds: float) -> None:
        """Note how long a step took from its decision to its report."""
        self._durations.append(seconds)

    @property
    def seconds(self) -> float:
        """The length of a lease that begins now."""
        return self._given or max(LEAST_LEASE_SECONDS, STEPS_PER_LEASE * max(self._durations))
