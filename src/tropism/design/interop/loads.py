"""How near each subsystem is to its capacity.

A member that leaves still finishes the work that it has started, and its two queues compete. So
its capacity is measured: it is simulated alone, with one queue at a time kept full.
"""

import math
from collections import defaultdict
from typing import NamedTuple

from tropism.design.interop.layout import lay_out
from tropism.design.interop.model import Law, Membership, Mission, Model, Subsystem, Task
from tropism.design.interop.replications import sample

TRIAL_EVENTS = 1_000_000
"""The steps and stays of one measurement, which is then good to about 1 %."""
TRIAL_SERVERS = 4
"""More servers are measured as this many, with the work in proportion."""
LONG_STAY = 30
"""A stay in joined of so many mean steps is long: only its mean then counts, not its law."""
LONGEST_STAY = 500
"""A longer stay is measured as one of so many mean steps, with the others in proportion."""


class Stream(NamedTuple):
    """The jobs that reach one step of a mission."""

    rate: float
    time: Law
    own: bool


def loads(model: Model) -> dict[str, float]:
    """Offered work over capacity, by subsystem. Jobs lost on a link bring no work after it."""
    streams, linking = defaultdict[str, list[Stream]](list), model.linking
    for _, mission in sorted(model.missions.items()):
        rate = mission.rate
        for step, ends in zip(mission.steps, mission.crossings, strict=True):
            if rate * step.time.mean:
                streams[step.at].append(Stream(rate, step.time, mission.own))
            rate *= linking[ends].passing if ends else 1
    ratios: dict[str, float] = {}
    alike: dict[str, float] = {}
    for name, subsystem in sorted(model.subsystems.items()):
        key = repr((subsystem, streams[name]))
        if key not in alike:
            alike[key] = _load(subsystem, streams[name])
        ratios[name] = alike[key]
    return ratios


def _work(streams: list[Stream]) -> float:
    return sum(each.rate * each.time.mean for each in streams)


def _load(subsystem: Subsystem, streams: list[Stream]) -> float:
    offered, stays = _work(streams) / subsystem.servers, subsystem.membership
    if not offered or not stays or stays.cycle == stays.joined.mean:
        return offered
    trials = (_trial(subsystem, stays, streams, own) for own in {each.own for each in streams})
    capacity = min(_busy_share(trial) for trial in trials)
    return offered / capacity


def _trial(subsystem: Subsystem, stays: Membership, streams: list[Stream], full: bool) -> Model:
    """The subsystem alone, with more work than it can do in the own queue or in the joint one."""
    step = max(each.time.mean for each in streams)
    if stays.joined.mean > LONG_STAY * step:
        scale = min(1, LONGEST_STAY * step / stays.joined.mean)
        fixed = {name: Law(fixed=law.mean * scale) for name, law in stays.stays.items()}
        stays = Membership.model_construct(None, **fixed)
    servers, missions = min(subsystem.servers, TRIAL_SERVERS), {}
    for own in (False, True):
        queue = [each for each in streams if each.own == own]
        starting = stays.joined.mean + own * stays.away.mean
        too_much = 1.5 * min(1, (starting + 2 * step) / stays.cycle)
        share = too_much if own == full else min(too_much, _work(queue) / subsystem.servers)
        for index, (rate, time, _) in enumerate(queue):
            missions[f"{own} {index}"] = Mission(
                rate=rate * share * servers / _work(queue),
                deadline=0,
                own=own,
                steps=[Task(at="member", time=time)],
            )
    member = Subsystem(servers=servers, autonomy=subsystem.autonomy, membership=stays)
    trial = Model(horizon=1, subsystems={"member": member}, missions=missions)
    cycles = max(TRIAL_EVENTS // (trial.pace * stays.cycle), 2)
    span = {"warmup": math.ceil(cycles / 20) * stays.cycle, "horizon": cycles * stays.cycle}
    return trial.model_copy(update=span)


def _busy_share(trial: Model) -> float:
    [(_, total)] = sample([lay_out(trial, 0)], 1, 1, None)
    return (
        float(total.worked[0]) / trial.subsystems["member"].servers / (trial.horizon - trial.warmup)
    )
