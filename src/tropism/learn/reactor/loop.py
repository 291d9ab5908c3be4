"""The closed loop, and its check against a scenario's requirements."""

import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from tropism.core.errors import InputError
from tropism.learn.reactor.baseline import PI
from tropism.learn.reactor.plant import PERIOD, START_ROD, Array, Plant, reference
from tropism.learn.reactor.scenario import Scenario
from tropism.learn.reactor.signals import SEEN, Controller, within_reach

EFFLUENT_WEAR = 10.0
"""A tonne of effluent counts as this many rod steps."""
TRACES = (
    "hour", "load", "t_avg_error", "axial_offset", "boron",
    "rod_bottom", "rod_top", "boration", "dilution",
)  # fmt: skip


@dataclass(frozen=True)
class Run:
    """True values at the end of each period, the four figures, and the controller's troubles."""

    traces: Mapping[str, Array]
    figures: Mapping[str, float]
    fallbacks: int
    step_seconds: float

    @property
    def wear(self) -> float:
        return self.figures["rod_travel"] + EFFLUENT_WEAR * self.figures["effluent"]


@dataclass(frozen=True)
class Requirement:
    """`margin` is the limit less the value, and `baseline` is the PI's value."""

    name: str
    value: float
    limit: float
    met: bool
    margin: float
    baseline: float


@dataclass(frozen=True)
class Verification:
    """How a controller did in a scenario.

    Attributes
    ----------
    requirements, met
        Each limit with its margin, and whether all are met.
    figures, wear, baseline_wear
        The run's four figures, its wear, and the PI's.
    fallbacks
        The times that the controller's solver stopped short.
    run, baseline
        Both runs in full.
    """

    requirements: Sequence[Requirement]
    met: bool
    figures: Mapping[str, float]
    wear: float
    baseline_wear: float
    fallbacks: int
    run: Run = field(repr=False, metadata={"json": False})
    baseline: Run = field(repr=False, metadata={"json": False})


def close_loop(scenario: Scenario, controller: Controller) -> Run:
    """Each period: measure, ask, cut the orders to what can be done, hold them, and score.

    Parameters
    ----------
    scenario
        The loads, the plant and the limits.
    controller
        Any object with `reset` and `step`.

    Returns
    -------
    Run
        The traces and the four figures.

    Raises
    ------
    InputError
        If the controller's orders are not finite.
    """
    plant, noise = Plant(scenario.plant.moderator, scenario.plant.rod_worth), scenario.noise
    times, loads = scenario.loads()
    random = np.random.default_rng(scenario.seed if noise.seed is None else noise.seed)
    errors = random.normal(size=(len(times), 3)) * [noise.power, noise.t_avg, noise.axial_offset]
    controller.reset(np.array(scenario.schedule))
    rows, rods, thinking = np.empty((len(times), len(TRACES))), (START_ROD, START_ROD), 0.0
    power, t_avg, offset, boron = plant.outputs()
    for row, (now, load, *error) in enumerate(np.column_stack([times, loads, errors]).tolist()):
        readings = now, load, power + error[0], t_avg + error[1], offset + error[2], boron, *rods
        seen = dict(zip(SEEN, readings, strict=True))
        began = time.perf_counter()
        asked = controller.step(seen)
        thinking += time.perf_counter() - began
        wanted = asked["rod_bottom"], asked["rod_top"], asked["boration"], asked["dilution"]
        if not math.isfinite(sum(wanted)):
            raise InputError(f"the controller's orders at {now:g} s are not finite: {asked}")
        orders = within_reach(seen, *wanted)
        plant.hold(PERIOD, load, **orders)
        power, t_avg, offset, boron = plant.outputs()
        rods, flows = (
            (orders["rod_bottom"], orders["rod_top"]),
            (orders["boration"], orders["dilution"]),
        )
        rows[row] = (
            (now + PERIOD) / 3600,
            load,
            t_avg - reference(load),
            offset,
            boron,
            *rods,
            *flows,
        )
    traces = dict(zip(TRACES, rows.T, strict=True))
    banks = np.array([traces["rod_bottom"], traces["rod_top"]])
    figures = {
        "t_avg_error": float(np.abs(traces["t_avg_error"]).max()),
        "axial_offset": float(np.abs(traces["axial_offset"]).max()),
        "rod_travel": float(np.abs(np.diff(banks, prepend=START_ROD)).sum()),
        "effluent": float((traces["boration"] + traces["dilution"]).sum() * PERIOD / 1000),
    }
    return Run(traces, figures, getattr(controller, "fallbacks", 0), thinking / len(times))


def verify(scenario: Scenario, controller: Controller) -> Verification:
    """Run a controller and the PI baseline through a scenario, and check each limit.

    Parameters
    ----------
    scenario
        The loads, the plant and the limits.
    controller
        Any object with `reset` and `step`.

    Returns
    -------
    Verification
        Each requirement with its margin.
    """
    run = close_loop(scenario, controller)
    baseline = run if type(controller) is PI else close_loop(scenario, PI())
    requirements = [
        Requirement(name, value, limit, value <= limit, limit - value, baseline.figures[name])
        for name, value in run.figures.items()
        if (limit := getattr(scenario.limits, name)) is not None
    ]
    met = all(requirement.met for requirement in requirements)
    return Verification(
        requirements, met, run.figures, run.wear, baseline.wear, run.fallbacks, run, baseline
    )
