"""The rules of a system of systems in SimPy, and the formula for two queues in a row."""

import math
from collections import deque
from random import Random

import numpy as np
import simpy


class Independent:
    """Draws from one generator, whatever they are for."""

    def __init__(self, seed):
        self.random = Random(seed).random

    def job(self, mission, number, step, purpose):
        return self.random()

    def stay(self, subsystem, number):
        return self.random()

    def contest(self, own, joint):
        return self.random()


def time(law, chance):
    if law.uniform:
        return law.uniform[0] + (law.uniform[1] - law.uniform[0]) * chance
    return law.fixed if law.exponential is None else -law.exponential * math.log(1 - chance)


class Site:
    def __init__(self, env, name, subsystem, draws):
        self.env, self.draws, self.autonomy = env, draws, subsystem.autonomy
        self.free, self.state, self.own, self.joint = subsystem.servers, "joined", deque(), deque()
        if subsystem.membership:
            env.process(self.cycle(name, list(subsystem.membership.stays.items())))

    def cycle(self, name, stays):
        for number in range(10**9):
            state, law = stays[number % 3]
            if length := time(law, self.draws.stay(name, number)):
                self.state = state
                self.start()
                yield self.env.timeout(length)

    def start(self):
        while self.free and self.state != "recovering":
            queue = self.joint if self.joint and self.state == "joined" else self.own
            if self.own and queue is self.joint:
                chance = self.draws.contest(self.own[0][1], self.joint[0][1])
                queue = self.own if chance < self.autonomy else self.joint
            if not queue:
                return
            self.free -= 1
            queue.popleft()[0].succeed()

    def request(self, own, work):
        turn = self.env.event()
        (self.own if own else self.joint).append((turn, work))
        self.start()
        return turn


def replicate(model, draws):
    """Performance, integrity and stability in one replication."""
    env, links, records = simpy.Environment(), model.linking, []
    sites = {name: Site(env, name, each, draws) for name, each in model.subsystems.items()}

    def job(name, mission, crossings, number):
        arrival = env.now
        disturbed = any(site.state != "joined" for site in sites.values())
        record = [arrival, mission.own, disturbed, False]
        records.append(record)
        for at, (step, ends) in enumerate(zip(mission.steps, crossings, strict=True)):
            site = sites[step.at]
            yield site.request(mission.own, (name, number, at))
            yield env.timeout(time(step.time, draws.job(name, number, at, "service")))
            site.free += 1
            site.start()
            if ends:
                if draws.job(name, number, at, "barrier") >= links[ends].passing:
                    return
                yield env.timeout(time(links[ends].delay, draws.job(name, number, at, "delay")))
        record[3] = env.now - arrival <= mission.deadline

    def source(name, mission):
        crossings = mission.crossings
        for number in range(10**9):
            yield env.timeout(-math.log(1 - draws.job(name, number, 0, "gap")) / mission.rate)
            env.process(job(name, mission, crossings, number))

    for name, mission in model.missions.items():
        env.process(source(name, mission))
    env.run(model.horizon + max(mission.deadline for mission in model.missions.values()))
    arrival, own, disturbed, on_time = np.array(records, float).reshape(-1, 4).T
    window = np.floor(10 * (arrival - model.warmup) / (model.horizon - model.warmup))
    counted = (window >= 0) & (window < 10)

    def share(chosen):
        return on_time[chosen].mean() if chosen.any() else math.nan

    stability = np.fmin.reduce([share((window == w) & (own == 0)) for w in range(10)])
    return share(counted & (own == 0)), share(counted & (disturbed == 1)), stability


def raised(model, lever, step=0.5):
    """The model with one sub-requirement raised, by editing its document."""
    document = model.model_dump(by_alias=True, exclude_none=True)

    def shortened(law):
        return {kind: np.multiply(value, 1 - step).tolist() for kind, value in law.items()}

    for link in document["links"]:
        if lever == "compatibility":
            link["barriers"] = shortened(link["barriers"])
        if lever == "interoperation":
            link["delay"] = shortened(link["delay"])
    for member in document["subsystems"].values():
        if lever == "autonomy":
            member["autonomy"] += step * (1 - member["autonomy"])
        if lever == "reversibility" and "membership" in member:
            member["membership"]["recovering"] = shortened(member["membership"]["recovering"])
    return type(model).model_validate(document)


def tandem(jobs, barrier=0.2, delay=1.0, rate=0.5, speeds=(1.0, 1.2), deadline=7.0):
    """The document of two M/M/1 queues in a row, and their exact performance."""
    first, second = speeds[0] - rate, speeds[1] - rate * (1 - barrier)
    t = deadline - delay
    late = (second * math.exp(-first * t) - first * math.exp(-second * t)) / (second - first)
    steps = [
        {"at": at, "time": {"exponential": 1 / mu}} for at, mu in zip("ab", speeds, strict=True)
    ]
    document = {
        "warmup": 100,
        "horizon": 100 + jobs / rate,
        "subsystems": {"a": {}, "b": {}},
        "links": [{"from": "a", "to": "b", "delay": delay, "barriers": {"conceptual": barrier}}],
        "missions": {"m": {"rate": rate, "deadline": deadline, "steps": steps}},
    }
    return document, (1 - barrier) * (1 - late)
