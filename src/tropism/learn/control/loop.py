"""A controller in closed loop with a model of the plant."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from time import perf_counter

import numpy as np
from threadpoolctl import threadpool_limits

from tropism.core.errors import InputError
from tropism.core.progress import track
from tropism.learn.control.mpc import Controller
from tropism.learn.control.specification import Steps, values_at
from tropism.learn.identification import Checks, Model, Stepper
from tropism.learn.identification.arrays import Array

MAX_SAMPLES = 1_000_000
SETTLING_HORIZONS = (3, 12)
"""A run of no given duration goes so far past the last change; further if it has not settled."""


@dataclass(frozen=True)
class ClosedLoop:
    """A simulated run. Figures are of the true outputs, in their own units.

    Attributes
    ----------
    met
        Whether every output ended at its set point, and kept its limits, within the tolerance.
    cost
        The sum over all samples of `weight × error²` and `move_cost × move²`.
    offset, rmse
        Each tracked output's mean error over the last twentieth of the run, and its RMS error.
    breach
        How far each limited output went outside its limits, once it had been inside.
    travel
        The sum of each manipulated input's absolute moves.
    horizon, move_costs
        What the controller used, given or chosen.
    fallbacks
        Steps at which the solver stopped short.
    step_seconds
        The mean time of a control step.
    warnings
        What went wrong in the run, and what was doubtful about the model.
    time, outputs, setpoints, inputs
        The run itself. A row's inputs are set after its outputs are read.
    """

    met: bool
    cost: float
    offset: Mapping[str, float]
    rmse: Mapping[str, float]
    breach: Mapping[str, float]
    travel: Mapping[str, float]
    horizon: int
    move_costs: Mapping[str, float]
    fallbacks: int
    step_seconds: float
    warnings: Sequence[str]
    time: Array = field(repr=False)
    outputs: Mapping[str, Array] = field(repr=False)
    setpoints: Mapping[str, Array] = field(repr=False)
    inputs: Mapping[str, Array] = field(repr=False)


def simulate_loop(
    controller: Controller,
    plant: Model | None = None,
    *,
    gain: float = 1.0,
    seed: int = 0,
    tolerance: float = 0.02,
) -> ClosedLoop:
    """Run a controller through the schedules of its control file, from rest.

    Parameters
    ----------
    controller
        It is reset first.
    plant
        The model that stands for the real plant; by default the controller's own.
    gain
        The plant's outputs move this many times as far as its model says.
    seed
        The seed of the readings' noise.
    tolerance
        An offset or a breach below this share of an output's spread counts as none.

    Raises
    ------
    InputError
        If `plant` has other columns or another period, or the run is too long.
    """
    model, plant = controller.model, plant or controller.model
    names = [list(each.inputs) + list(each.outputs) for each in (model, plant)]
    if names[0] != names[1] or not math.isclose(model.summary.dt, plant.summary.dt, rel_tol=0.01):
        raise InputError("the plant must have the model's inputs, outputs and sample period")
    if not 0 < gain < math.inf:
        raise InputError(f"the gain is {gain}; expected a positive number")
    for horizons in SETTLING_HORIZONS:
        times = _times(controller, horizons)
        with threadpool_limits(1, user_api="blas"), np.errstate(all="ignore"):
            u, y, seconds = _run(controller, Stepper(plant), times, gain, seed)
            run = _judged(controller, times, u, y, seconds, tolerance)
        stuck = np.isnan(y).any() or any(_at_limits(controller, u[-1]))
        if run.met or stuck or controller.specification.duration:
            break
    return run


def _times(controller: Controller, horizons: int) -> Array:
    schedules = [goal.setpoint for goal in controller.goals]
    schedules += [each for role in controller.roles for each in (role.measured, role.load)]
    dt, last = controller.model.summary.dt, max((s[-1][0] for s in schedules if s), default=0)
    duration = controller.specification.duration or last + horizons * controller.horizon * dt
    if not 1 <= duration / dt <= MAX_SAMPLES:
        raise InputError(
            f"the run would have {duration / dt:,.0f} samples; expected 1 to {MAX_SAMPLES:,}"
        )
    return dt * np.arange(round(duration / dt) + 1, dtype=np.float64)


def _run(
    controller: Controller, plant: Stepper, times: Array, gain: float, seed: int
) -> tuple[Array, Array, float]:
    """The inputs and true outputs at each time, NaN once the plant has run away; a step's time."""

    def table(schedules: Sequence[Steps | None]) -> Array:
        return np.column_stack([values_at(each or [(0, 0)], times) for each in schedules])

    model, roles = controller.model, controller.roles
    u, loads = table([r.measured for r in roles]), table([r.load for r in roles])
    y = np.full((len(times), len(model.outputs)), np.nan)
    noise = np.random.default_rng(seed).normal(size=y.shape) * [g.noise for g in controller.goals]
    measured = [(name, place) for place, name in enumerate(model.inputs) if roles[place].measured]
    acting, thinking = controller.start, 0.0
    state = plant.steady_state(acting)
    rest = plant.hold(state, acting)[0][0]
    controller.reset()
    for row in track(range(len(times)), "Simulating"):
        outputs = rest + gain * (plant.hold(state, acting)[0][0] - rest)
        if not (np.abs(outputs - rest) < 1e9 * controller.output_scale).all():
            u[row:] = np.nan
            break
        y[row] = outputs
        seen = dict(zip(model.outputs, (outputs + noise[row]).tolist(), strict=True))
        seen |= {name: float(u[row, place]) for name, place in measured}
        began = perf_counter()
        u[row, controller.manipulated] = list(controller.step(seen).values())
        thinking += perf_counter() - began
        acting = u[row] + loads[row]
        state = plant.hold(state, acting)[1]
    return u, y, thinking / (row + 1)


def _judged(
    controller: Controller, times: Array, u: Array, y: Array, seconds: float, tolerance: float
) -> ClosedLoop:
    model, cost = controller.model, 0.0
    outputs, inputs = (
        dict(zip(model.outputs, y.T, strict=True)),
        dict(zip(model.inputs, u.T, strict=True)),
    )
    setpoints, offset, rmse, breach, travel, faults = {}, {}, {}, {}, {}, []
    last = slice(-max(1, len(times) // 20), None)
    parts = outputs, controller.goals, controller.output_scale, controller.weights.tolist()
    for name, goal, scale, weight in zip(*parts, strict=True):
        slack = tolerance * scale + 3 * goal.noise
        if goal.setpoint:
            setpoints[name] = values_at(goal.setpoint, times)
            errors = outputs[name] - setpoints[name]
            cost += weight * float(errors @ errors)
            offset[name], rmse[name] = (
                float(errors[last].mean()),
                float(np.sqrt(np.mean(errors**2))),
            )
            if (worst := np.abs(errors[last]).max()) > slack:
                causes = ", ".join(_at_limits(controller, u[-1])) or "it has not settled"
                faults.append(f'"{name}" ends up to {worst:.3g} from its set point: {causes}')
        if np.isfinite(goal.span).any():
            outside = np.maximum(goal.span[0] - outputs[name], outputs[name] - goal.span[1])
            breach[name] = max(float(outside[np.argmax(outside <= 0) :].max()), 0.0)
            if breach[name] > slack:
                faults.append(f'"{name}" leaves its limits by {breach[name]:.3g}')
    for (name, price), place in zip(
        controller.move_costs.items(), controller.manipulated, strict=True
    ):
        moves = np.diff(inputs[name], prepend=controller.start[place])
        cost += price * float(moves @ moves)
        travel[name] = float(np.abs(moves).sum())
    if np.isnan(y).any():
        faults = [f"the plant runs away at time {times[np.isnan(y).any(axis=1).argmax()]:g}"]
    doubts = [
        *model.extrapolations(u[~np.isnan(u).any(axis=1)], Checks().extrapolation),
        *(f"of the model: {warning}" for warning in model.summary.warnings),
    ]
    return ClosedLoop(
        not faults, cost, offset, rmse, breach, travel, controller.horizon, controller.move_costs,
        controller.fallbacks, seconds, [*faults, *doubts], times, outputs, setpoints, inputs,
    )  # fmt: skip


def _at_limits(controller: Controller, u: Array) -> Iterator[str]:
    model = controller.model
    for place in controller.manipulated:
        for side, limit in zip(("min", "max"), controller.roles[place].span, strict=True):
            if abs(u[place] - limit) < 1e-3 * model.input_spread[place]:
                yield f'"{model.inputs[place]}" is at its {side}'
    if sum(goal.setpoint is not None for goal in controller.goals) > len(controller.manipulated):
        yield "there are more set points than inputs to move"
