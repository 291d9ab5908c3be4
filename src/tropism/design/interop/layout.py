"""A model as the simulator's tables, and the levers that change them."""

from collections.abc import Collection
from hashlib import blake2b

import numpy as np

from tropism.design.interop.model import INSTANT, Model
from tropism.design.interop.simulator import RECOVERING, Tables


def lay_out(model: Model, seed: int) -> Tables:
    """Subsystems, missions and links go in the order of their names, not that of the file."""
    subsystems, missions = sorted(model.subsystems.items()), sorted(model.missions.items())
    sites = {name: index for index, (name, _) in enumerate(subsystems)}
    linking = model.linking
    links = {ends: index for index, ends in enumerate(linking)}
    steps = [step for _, mission in missions for step in mission.steps]
    crossings = [ends for _, mission in missions for ends in mission.crossings]
    stays = [
        each.membership.stays.values() if each.membership else [INSTANT] * 3
        for _, each in subsystems
    ]
    return Tables(
        mission_keys=np.array([_key(seed, "mission", name) for name, _ in missions], np.uint64),
        rates=np.array([mission.rate for _, mission in missions], float),
        deadlines=np.array([mission.deadline for _, mission in missions], float),
        own=np.array([mission.own for _, mission in missions], np.int64),
        first_steps=np.cumsum([0, *(len(mission.steps) for _, mission in missions)]),
        sites=np.array([sites[step.at] for step in steps], np.int64),
        times=np.array([step.time.terms for step in steps], float),
        crossings=np.array([links[ends] if ends else -1 for ends in crossings], np.int64),
        barriers=np.array([x.barriers.chances for x in linking.values()], float).reshape(-1, 3),
        delays=np.array([link.delay.terms for link in linking.values()], float).reshape(-1, 3),
        subsystem_keys=np.array([_key(seed, "subsystem", name) for name in sites], np.uint64),
        servers=np.array([each.servers for _, each in subsystems], np.int64),
        autonomy=np.array([each.autonomy for _, each in subsystems], float),
        stays=np.array([[law.terms for law in laws] for laws in stays], float),
        warmup=float(model.warmup),
        horizon=float(model.horizon),
        end=float(model.end),
        pace=float(model.pace),
    )


def _key(seed: int, kind: str, name: str) -> int:
    return int.from_bytes(blake2b(f"{seed} {kind} {name!a}".encode(), digest_size=8).digest())


def places(model: Model, sub_requirement: str) -> list[str]:
    """The links or subsystems that a lever acts on, as the tables order them."""
    if sub_requirement in ("compatibility", "interoperation"):
        return [f"{source} -> {target}" for source, target in model.linking]
    return sorted(model.subsystems)


def raised(tables: Tables, sub_requirement: str, step: float, where: Collection[int]) -> Tables:
    """The tables with a lever pulled at some of its places; the same object if nothing changes."""
    name = {
        "compatibility": "barriers",
        "interoperation": "delays",
        "autonomy": "autonomy",
        "reversibility": "stays",
    }[sub_requirement]
    before = getattr(tables, name)
    after, rows = before.copy(), list(where)
    if sub_requirement == "autonomy":
        contested = np.isin(rows, tables.sites[tables.first_steps[:-1][tables.own == 1]])
        after[rows] += contested * step * (1 - after[rows])
    elif sub_requirement == "reversibility":
        after[rows, RECOVERING] *= 1 - step
    else:
        after[rows] *= 1 - step
    return tables if np.array_equal(before, after) else tables._replace(**{name: after})
