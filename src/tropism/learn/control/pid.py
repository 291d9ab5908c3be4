"""Gain, time constant and dead time of each path through a model, and PID settings for it.

The PI rule is Skogestad's SIMC, and the PID rule is Rivera, Morari and Skogestad's IMC. Each
setting is then checked on the whole linearised model, and slowed until it is robust.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import least_squares

from tropism.core.errors import InputError
from tropism.learn.control.prediction import settling_rows, step_responses
from tropism.learn.identification import Model, Stepper
from tropism.learn.identification.arrays import Array

RESPONSE_ROWS = 2**16
"""A step response that still climbs evenly after so many samples is an integrator's."""
WHOLE_STEP_ROWS = 2**13
"""A nonlinear model is run for so many samples after a step."""
DISAGREEMENT = 0.2
"""Averaged models whose gains scatter by this share of the gain earn a warning."""
LEAST_EFFECT = 0.5
"""A path gets no settings if its effect in the log is below this share of the model's error."""
DERIVATIVE_FILTER = 10.0
"""The derivative is filtered with a time constant of `td` over this."""


@dataclass(frozen=True)
class Pid:
    """Settings of `u = kp (e + ∫e dt / ti + td de/dt)`, with `e` the set point less the output.

    `closed_loop_time` is the time constant that the rule aimed at. `max_sensitivity` is the peak
    of `1 / (1 + loop)` on the whole model; 1.2 is cautious and 2 is bold.
    """

    kp: float
    ti: float
    td: float
    closed_loop_time: float
    max_sensitivity: float


@dataclass(frozen=True)
class LoopTuning:
    """One input's effect on one output. Times are in the unit of the model's sample period.

    Attributes
    ----------
    input, output
        The columns.
    gain
        The output's lasting change for a unit step; for an integrator, its slope.
    time_constant, dead_time
        Those of the first-order lag that fits the step response best.
    integrating
        Whether the output ramps after a step.
    misfit
        The RMS gap between that lag's step response and the model's, as a share of its size.
    relative_gain
        Bristol's, if there are as many inputs as outputs. Pair those near 1.
    pi, pid
        Settings for this loop with the others open. None if none is robust, or if the effect is
        too small to tell.
    warnings
        Why the figures may mislead.
    """

    input: str
    output: str
    gain: float
    time_constant: float
    dead_time: float
    integrating: bool
    misfit: float
    relative_gain: float | None
    pi: Pid | None
    pid: Pid | None
    warnings: Sequence[str]


class _Lag(NamedTuple):
    """A first-order lag with dead time, perhaps behind an integrator, with time in samples."""

    gain: float
    time_constant: float
    dead_time: float
    integrating: bool
    misfit: float


def tune_pid(
    model: Model,
    *,
    at: ArrayLike | None = None,
    closed_loop_time: float | None = None,
    max_sensitivity: float = 1.7,
    max_misfit: float = 0.05,
) -> list[LoopTuning]:
    """Describe each path from an input to an output, and give PI and PID settings for it.

    Parameters
    ----------
    model
        A fitted model. A nonlinear black box answers steps of the size that it was fitted on,
        about the mean inputs. Any other model is linearised at their steady state.
    at
        Values of an LPV model's scheduling columns.
    closed_loop_time
        The time constant wanted of the loop. By default it is the dead time, or a quarter of the
        plant's time constant if that is longer.
    max_sensitivity
        The loop is slowed until its sensitivity peaks below this.
    max_misfit
        A first-order lag that fits worse than this earns a warning.

    Raises
    ------
    InputError
        If the model is unstable, or an argument is out of range.
    """
    if not max_sensitivity > 1 or not (closed_loop_time is None or closed_loop_time > 0):
        raise InputError("expected a positive closed-loop time, and a sensitivity above 1")
    stepper, point, dt = Stepper(model), model.point_at(at), model.summary.dt
    A, B, C, D = stepper.linearise(stepper.steady_state(point), point)
    if not np.isfinite(A).all() or np.abs(np.linalg.eigvals(A)).max() > 1 + 0.1 / RESPONSE_ROWS:
        raise InputError("the model is unstable at its mean inputs; use `identify control` for it")
    responses = step_responses(A, B[:, : model.driving], C, D[:, : model.driving], RESPONSE_ROWS)
    if model.summary.kind == "nonlinear":
        for column in range(model.driving):
            if (whole := _whole_step(stepper, point, column)) is not None:
                responses[:, :, column] = whole[-1]
                responses[: len(whole), :, column] = whole
    member_gains = [_member_gains(model, point, column) for column in range(model.driving)]
    relative, found = _relative_gains(responses[-1]), []
    wanted = closed_loop_time and closed_loop_time / dt
    for (row, column), _ in np.ndenumerate(responses[0]):
        response = responses[:, row, column]
        lag = _fit_lag(response)
        pi, pid = (
            _robust(rule, lag, response, wanted, max_sensitivity, dt) for rule in (_simc, _imc)
        )
        doubts = list(_doubts(lag, pi, max_misfit))
        gains = member_gains[column][:, row]
        if not lag.integrating and len(gains) > 1 and gains.std() > DISAGREEMENT * abs(lag.gain):
            doubts.append(
                f"the log leaves the gain open: the averaged models give {gains.min():.3g} "
                f"to {gains.max():.3g}"
            )
        if lag.gain and _is_lost(model, stepper, response, row, column):
            pi = pid = None
            doubts = ["the effect is too small to tell from the model's error"]
        share = None if relative is None else float(relative[row, column])
        found.append(
            LoopTuning(
                model.inputs[column], model.outputs[row], lag.gain / (dt if lag.integrating else 1),
                lag.time_constant * dt, lag.dead_time * dt, lag.integrating, lag.misfit, share,
                pi, pid, doubts,
            )
        )  # fmt: skip
    return found


def _whole_step(stepper: Stepper, point: Array, column: int) -> Array | None:
    """The mean answer [rows, m] to a step up and one down across an input's spread, for each unit.

    Between the levels of its log, a black box can have any slope. None if a run does not settle.
    """
    model, ends = stepper.model, np.tile(point, (2, 1))
    middle, spread = point[column], model.input_spread[column]
    if model.input_range is not None:
        low, high = model.input_range[:, column]
        middle = min(max(middle, low + spread), high - spread)
    ends[:, column] = middle - spread, middle + spread
    answers = []
    with np.errstate(all="ignore"):
        for before, after in (ends, ends[::-1]):
            state = stepper.steady_state(before)
            held, stepped = (stepper.hold(state, u, WHOLE_STEP_ROWS)[0] for u in (before, after))
            answers.append((stepped - held) / (after - before)[column])
        answer = np.mean(answers, axis=0)
        late = np.ptp(answer[-WHOLE_STEP_ROWS // 4 :], axis=0) / np.abs(answer).max(axis=0)
    return answer if (late < 1e-3).all() else None


def _member_gains(model: Model, point: Array, column: int) -> Array:
    """The gains [members, m] from one input, of those of several averaged models that settle."""
    alone = [replace(model, members=[member]) for member in model.members]
    answers = [_whole_step(Stepper(each), point, column) for each in alone if len(alone) > 1]
    return np.reshape([each[-1] for each in answers if each is not None], (-1, len(model.outputs)))


def _is_lost(model: Model, stepper: Stepper, response: Array, row: int, column: int) -> bool:
    """Say whether a step of an input's spread moves an output by far less than the model errs."""
    error = max(model.summary.rmse[model.outputs[row]], stepper.noise[row])
    effect = np.abs(response[:WHOLE_STEP_ROWS]).max() * model.input_spread[column]
    return bool(effect < LEAST_EFFECT * error)


def _relative_gains(gains: Array) -> Array | None:
    if len(gains) < 2 or gains.shape != gains.T.shape or not np.linalg.det(gains):
        return None
    return np.asarray(gains * np.linalg.inv(gains).T)


def _doubts(lag: _Lag, pi: Pid | None, max_misfit: float) -> Iterator[str]:
    if lag.misfit > max_misfit:
        yield f"a first-order lag misses the step response by {lag.misfit:.0%}"
    if pi is None:
        yield "no PI setting is robust" if lag.gain else "the input has no lasting effect"


def _fit_lag(response: Array) -> _Lag:
    size, half = np.abs(response).max(), len(response) // 2
    integrating = bool(abs(response[-1] - response[half]) > 0.4 * size)
    # An integrator's slope over a sample is a lag's step response, half a sample later.
    shape, shift = (np.diff(response), 0.5) if integrating else (response, 0.0)
    if integrating:  # a fitted integrator leaks a little, which is taken out
        shape = shape / abs(shape[-1] / shape[half]) ** (np.arange(len(shape)) / (half - 2))
    gain = float(shape[-1])
    if not abs(gain) > 1e-6 * np.abs(shape).max():
        return _Lag(0.0, 0.0, 0.0, False, 0.0)
    end = min(len(shape), max(10, 3 * settling_rows(shape[:, None, None]) // 2))
    rows = np.unique(np.linspace(0, end - 1, 2000).astype(int))
    times, target = rows + shift, shape[rows] / gain

    def gaps(guess: Array) -> Array:
        return np.asarray(1 - np.exp(-np.maximum(times - guess[1], 0) / guess[0]) - target)

    # Smith's two points, at 28% and 63% of the way, give the start.
    early, late = (times[np.argmax(target >= share)] for share in (0.283, 0.632))
    lag = max(1.5 * (late - early), 0.3)
    best = least_squares(gaps, [lag, max(late - lag - 0.5, 0.01)], bounds=([1e-3, 0], np.inf))
    time_constant, dead_time = (round(float(each), 2) for each in best.x)
    return _Lag(gain, time_constant, dead_time, integrating, float(np.sqrt(np.mean(best.fun**2))))


def _simc(lag: _Lag, delay: float, aim: float) -> tuple[float, float, float]:
    if lag.integrating:
        span = aim + delay + lag.time_constant
        return 1 / (lag.gain * span), 4 * span, 0.0
    time_constant = max(lag.time_constant, delay / 3)  # a pure delay still needs a P term
    return time_constant / (lag.gain * (aim + delay)), min(time_constant, 4 * (aim + delay)), 0.0


def _imc(lag: _Lag, delay: float, aim: float) -> tuple[float, float, float]:
    if lag.integrating:  # SIMC's series form, in which the derivative cancels the lag
        ti, td = 4 * (aim + delay), lag.time_constant
        return (1 + td / ti) / (lag.gain * (aim + delay)), ti + td, ti * td / (ti + td)
    ti = lag.time_constant + delay / 2
    return ti / (lag.gain * (aim + delay / 2)), ti, lag.time_constant * delay / (2 * ti)


def _robust(
    rule: Callable[[_Lag, float, float], tuple[float, float, float]],
    lag: _Lag,
    response: Array,
    aim: float | None,
    most: float,
    dt: float,
) -> Pid | None:
    """The rule's setting at the shortest closed-loop time, from `aim` on, that is robust."""
    if not lag.gain:
        return None
    delay = lag.dead_time + 0.5  # holding the input delays it by half a sample
    aim = aim or max(delay, lag.time_constant / 4)
    # A reading is taken before that sample's input acts.
    pulse = np.diff(np.r_[0, response[1:]], prepend=0)
    angles = np.linspace(0, np.pi, 2 * RESPONSE_ROWS + 1)[1:]
    difference = 1 - np.exp(-1j * angles)
    # The differences of an integrator's pulse response die away, so that they can be transformed.
    plant = np.fft.rfft(np.diff(pulse, prepend=0), 4 * RESPONSE_ROWS)[1:] / difference
    for _ in range(40):
        kp, ti, td = rule(lag, delay, aim)
        derivative = td * difference / (1 + td / DERIVATIVE_FILTER * difference)
        distance = 1 + plant * kp * (1 + 1 / (ti * difference) + derivative)
        peak = float(1 / np.abs(distance).min())
        # Nyquist's criterion: the phase starts near −90°, or −180°, and must end at zero.
        phase = np.unwrap(np.angle(distance * 1j)) - math.pi / 2
        if peak <= most and abs(phase[-1]) < 1:
            return Pid(kp, ti * dt, td * dt, aim * dt, peak)
        aim *= 1.25
    return None
