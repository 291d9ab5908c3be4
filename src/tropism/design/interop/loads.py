"""How near each subsystem is to its capacity, from mean rates and times."""

from collections import defaultdict

from tropism.design.interop.model import Model


def loads(model: Model) -> dict[str, float]:
    """Offered work over capacity, by subsystem.

    Joint work must fit in the time joined, and all work in the time not spent recovering. The
    greater ratio counts. Jobs lost on a link bring no work to the steps after it.
    """
    work, linking = defaultdict[tuple[str, bool], float](float), model.linking
    for _, mission in sorted(model.missions.items()):
        rate = mission.rate
        for step, ends in zip(mission.steps, mission.crossings, strict=True):
            work[step.at, mission.own] += rate * step.time.mean
            rate *= linking[ends].passing if ends else 1
    ratios = {}
    for name, subsystem in sorted(model.subsystems.items()):
        joined = working = 1.0
        if stays := subsystem.membership:
            joined = stays.joined.mean / stays.cycle
            working = joined + stays.away.mean / stays.cycle
        joint, own = work[name, False], work[name, True]
        ratios[name] = max(joint / joined, (joint + own) / working) / subsystem.servers
    return ratios
