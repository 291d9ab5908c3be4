"""The missions that no job can finish on time, however lucky it is."""

import math

from tropism.design.interop.model import INSTANT, Mission, Model
from tropism.design.interop.results import Lateness


def late_missions(model: Model) -> list[Lateness]:
    """The missions whose least time is past the deadline, or at it with a chance of zero."""
    found: list[Lateness] = []
    linking = model.linking
    for name, mission in sorted(model.missions.items()):
        delays = [linking[ends].delay if ends else INSTANT for ends in mission.crossings]
        least = _least_time(model, mission, [each.least for each in delays])
        laws = [*delays, *(step.time for step in mission.steps)]
        unhindered = math.fsum(each.least for each in laws)
        if math.isclose(unhindered, mission.deadline, rel_tol=1e-9):
            missed = any(each.most > each.least for each in laws) or _is_past(least, unhindered)
        else:
            missed = _is_past(least, mission.deadline)
        if missed:
            found.append(Lateness(mission=name, least_time=least, deadline=mission.deadline))
    return found


def _is_past(time: float, limit: float) -> bool:
    return time > limit and not math.isclose(time, limit, rel_tol=1e-9)


def _least_time(model: Model, mission: Mission, delays: list[float]) -> float:
    """The least steps and delays, and the absences that a job must sit out.

    If a job comes back to a member later than any stay in which work starts can last, then a
    whole absence lies between its two starts.
    """
    starts: dict[str, list[tuple[float, float]]] = {}
    now = unhindered = 0.0
    for step, delay in zip(mission.steps, delays, strict=True):
        if stays := model.subsystems[step.at].membership:
            longest = stays.joined.most + (stays.away.most if mission.own else 0)
            absence = stays.recovering.least + (0 if mission.own else stays.away.least)
            for start, then in starts.get(step.at, ()):
                if unhindered - then >= longest:
                    now = max(now, start + absence)
            starts.setdefault(step.at, []).append((now, unhindered))
        now += step.time.least + delay
        unhindered += step.time.least + delay
    return now
