"""The indicators of a model, and how each lever moves them in paired replications."""

import math
from collections.abc import Sequence

from tropism.core.errors import InputError
from tropism.design.interop.intervals import RISK, effect, estimate, needed
from tropism.design.interop.layout import lay_out, places, raised
from tropism.design.interop.model import Model
from tropism.design.interop.replications import sample
from tropism.design.interop.results import (
    PERSPECTIVES,
    SUB_REQUIREMENTS,
    Estimate,
    Fates,
    Impact,
    Place,
    Simulation,
)
from tropism.design.interop.simulator import FIRST_MISSION, Floats, Tables


def simulate(
    model: Model,
    replications: int = 30,
    seed: int = 0,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Simulation:
    """Estimate the three perspectives, with 95 % intervals.

    Parameters
    ----------
    model
        A system of systems.
    replications
        Independent runs of each variant of the model.
    seed
        Fixes every draw.
    jobs, scheduler
        Local threads, or the address of a Dask cluster. They change no number.

    Returns
    -------
    Simulation

    Raises
    ------
    InputError
        If a setting is out of range, or a replication passes the limit on its length.
    """
    tables = lay_out(model, seed)
    [(indicators, total)] = sample([tables], replications, jobs, scheduler)
    missions: dict[str, Fates] = {}
    for name, row in zip(sorted(model.missions), total.counts[FIRST_MISSION:], strict=True):
        arrived, on_time, lost = row.tolist()
        shares = [
            n / arrived if arrived else None for n in (on_time, arrived - on_time - lost, lost)
        ]
        missions[name] = Fates(
            jobs=arrived / replications, on_time=shares[0], late=shares[1], lost=shares[2]
        )
    busy = total.worked / tables.servers / (replications * (model.horizon - model.warmup))
    return {
        "indicators": _estimates(indicators),
        "missions": missions,
        "busy": dict(zip(sorted(model.subsystems), busy.tolist(), strict=True)),
    }


def impact(
    model: Model,
    replications: int = 30,
    seed: int = 0,
    step: float = 0.5,
    margin: float = 0.01,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Impact:
    """The matrix of sub-requirements against perspectives, whose intervals hold together at 95 %.

    Parameters
    ----------
    model
        A system of systems.
    replications
        Independent runs of each variant of the model.
    seed
        Fixes every draw.
    step
        How far each lever moves, from 0 to 1.
    margin
        An effect surely within this much of 0 is stable.
    jobs, scheduler
        Local threads, or the address of a Dask cluster. They change no number.

    Returns
    -------
    Impact

    Raises
    ------
    InputError
        If a setting is out of range, or a replication passes the limit on its length.
    """
    _check(step, margin)
    base = lay_out(model, seed)
    variants = [raised(base, x, step, range(len(places(model, x)))) for x in SUB_REQUIREMENTS]
    before, changes = _paired(base, variants, replications, jobs, scheduler)
    risk = RISK / (len(SUB_REQUIREMENTS) * len(PERSPECTIVES))
    found: Impact = {"matrix": {}, "needed": {}, "indicators": _estimates(before)}
    for lever, differences in zip(SUB_REQUIREMENTS, changes, strict=True):
        row = found["matrix"][lever] = {}
        for perspective, column in zip(PERSPECTIVES, differences.T, strict=True):
            row[perspective] = effect(column, risk, margin)
            if row[perspective]["verdict"] == "undetermined":
                found["needed"].setdefault(lever, {})[perspective] = needed(column, risk, margin)
    return found


def rank(
    model: Model,
    replications: int = 30,
    seed: int = 0,
    step: float = 0.5,
    margin: float = 0.01,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> list[Place]:
    """Each lever at each single link or subsystem that it changes, best for performance first.

    All the intervals hold together at 95 %.

    Parameters
    ----------
    model
        A system of systems.
    replications
        Independent runs of each variant of the model.
    seed
        Fixes every draw.
    step
        How far each lever moves, from 0 to 1.
    margin
        An effect surely within this much of 0 is stable.
    jobs, scheduler
        Local threads, or the address of a Dask cluster. They change no number.

    Returns
    -------
    list of Place

    Raises
    ------
    InputError
        If a setting is out of range, or a replication passes the limit on its length.
    """
    _check(step, margin)
    base = lay_out(model, seed)
    moves = [
        (lever, name, tables)
        for lever in SUB_REQUIREMENTS
        for index, name in enumerate(places(model, lever))
        if (tables := raised(base, lever, step, [index])) is not base
    ]
    _, changes = _paired(base, [move[2] for move in moves], replications, jobs, scheduler)
    ranking: list[Place] = []
    for (lever, name, _tables), differences in zip(moves, changes, strict=True):
        risk = RISK / (len(moves) * len(PERSPECTIVES))
        cells = (effect(column, risk, margin) for column in differences.T)
        effects = dict(zip(PERSPECTIVES, cells, strict=True))
        ranking.append({"sub_requirement": lever, "at": name, "effects": effects})
    return sorted(ranking, key=lambda place: -(place["effects"]["performance"]["mean"] or 0))


def _check(step: float, margin: float) -> None:
    if not 0 <= step <= 1:
        raise InputError(f"step is {step}; expected 0 to 1")
    if not 0 <= margin < math.inf:
        raise InputError(f"margin is {margin}; expected 0 or more")


def _estimates(indicators: Floats) -> dict[str, Estimate]:
    return dict(zip(PERSPECTIVES, map(estimate, indicators.T), strict=True))


def _paired(
    base: Tables,
    variants: Sequence[Tables],
    replications: int,
    jobs: int | None,
    scheduler: str | None,
) -> tuple[Floats, list[Floats]]:
    """The base's indicators in each replication, and each variant's differences from them."""
    distinct = {id(tables): tables for tables in (base, *variants)}
    samples = sample(list(distinct.values()), replications, jobs, scheduler)
    found = {key: each.indicators for key, each in zip(distinct, samples, strict=True)}
    return found[id(base)], [found[id(tables)] - found[id(base)] for tables in variants]
