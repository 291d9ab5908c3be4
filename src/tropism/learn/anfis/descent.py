"""Two ways to move the premises: Jang's hybrid rule, and Levenberg–Marquardt."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tropism.learn.anfis.consequents import BLOCK_ROWS, Choice, Problem, pose
from tropism.learn.anfis.premises import Premises
from tropism.learn.anfis.shapes import Floats

FIRST_STEP = 0.01
STEP_GROWTH, STEP_DECAY = 1.1, 0.9

SMALL_GAIN = 2e-3
"""Stop once a step lowers the cost by less than this share."""

ROAMING = 0.5
"""How far a centre or a log width is expected to move: the spread of their Gaussian prior."""

WIDENING = 2
"""A second start has sets this much wider: they suit smooth data, and the prior bars the way."""

EPOCHS_PER_PENALTY = 4
TRIES_PER_EPOCH = 6


def hybrid(
    premises: Premises, rows: Floats, target: Floats, penalty: float, epochs: int, scored: int
) -> Premises:
    """Each epoch solves the answers, then takes one step of fixed length on centres and widths.

    The step grows after four falls of the error, and shrinks after two rises that each precede a
    fall (Jang, 1993). The premises with the least training error are kept.
    """
    best, least, previous, length, trend = premises, math.inf, math.inf, FIRST_STEP, ""
    for _ in range(epochs):
        problem = pose(premises, rows, target, scored)
        coefficients = problem.coefficients(problem.solve(problem.target, penalty))
        downhill, error = np.zeros(2 * len(premises.widths)), 0.0
        for start in range(0, len(rows), BLOCK_ROWS):
            block = rows[start : start + BLOCK_ROWS]
            mixed = premises.firing(block) @ coefficients
            fitted = (mixed[:, :-1] * block).sum(axis=1) + mixed[:, -1]
            residuals = target[start : start + BLOCK_ROWS] - fitted
            downhill += residuals @ premises.jacobian(block, coefficients)
            error += residuals @ residuals
        if error < least:
            best, least = premises, error
        if previous < math.inf:
            trend += "-" if error < previous else "+"
        if trend.endswith(("----", "+-+-")):
            length, trend = length * (STEP_GROWTH if trend[-2] == "-" else STEP_DECAY), ""
        previous = error
        downhill[len(premises.widths) :] /= premises.widths  # by the width, not by its logarithm
        if not downhill.any():
            break
        shift, growth = np.split(length * downhill / np.linalg.norm(downhill), 2)
        stretch = np.log(np.maximum(1 + growth / premises.widths, 0.1))
        premises = premises.moved(np.concatenate([shift, stretch]))
    return best


class _Point(NamedTuple):
    """Premises with their best answers."""

    premises: Premises
    problem: Problem
    departures: Floats
    residuals: Floats
    cost: float


def _settle(premises: Premises, problem: Problem, penalty: float) -> _Point:
    departures = problem.solve(problem.target, penalty)
    residuals = problem.target - problem.features @ departures
    cost = residuals @ residuals + penalty * (departures @ departures)
    return _Point(premises, problem, departures, residuals, float(cost))


def _linearise(point: _Point, rows: Floats, penalty: float) -> tuple[Floats, Floats]:
    """Curvature and downhill direction, with the answers projected out (Kaufman, 1975)."""
    problem = point.problem
    jacobian = point.premises.jacobian(rows, problem.coefficients(point.departures))
    jacobian -= problem.basis @ (problem.basis.T @ jacobian)
    absorbed = problem.solve(jacobian, penalty)
    rest = jacobian - problem.features @ absorbed
    return rest.T @ rest + penalty * (absorbed.T @ absorbed), jacobian.T @ point.residuals


def levenberg_marquardt(
    start: Premises, rows: Floats, target: Floats, ridge: float | None, epochs: int
) -> tuple[Premises, Choice]:
    """Variable projection, under a prior that holds the sets near where they began.

    Without a `ridge`, the penalty is chosen again every few epochs. The premises stay where they
    are unless the rules clearly beat a plane, and moving gains more than its freedom explains.
    """
    problem = pose(start, rows, target, len(rows))
    first = choice = problem.choose()
    if not first.beats_linear:
        return start, first
    wide = replace(start, widths=start.widths * WIDENING)
    smoother = pose(wide, rows, target, len(rows))
    if (other := smoother.choose()).error < first.error:
        start, problem = wide, smoother
        first = choice = other._replace(beats_linear=True)
    penalty = first.penalty if ridge is None else ridge
    point, damping, freedom = _settle(start, problem, penalty), 1e-2, 0.0
    identity = np.eye(len(start.parameters))
    for epoch in range(1, epochs + 1):
        stiffness = max(choice.error, 1e-12) / ROAMING**2
        drift = point.premises.parameters - start.parameters
        cost = point.cost + stiffness * (drift @ drift)
        curvature, downhill = _linearise(point, rows, penalty)
        scale, gain = np.trace(curvature) / len(identity), 0.0
        for _ in range(TRIES_PER_EPOCH):
            damped = curvature + (stiffness + damping * scale) * identity
            step = np.linalg.solve(damped, downhill - stiffness * drift)
            moved = point.premises.moved(step)
            trial = _settle(moved, pose(moved, rows, target, len(rows)), penalty)
            gain = 1 - (trial.cost + stiffness * ((drift + step) ** 2).sum()) / cost
            damping *= 0.25 if gain > 0 else 8
            if gain > 0:
                point = trial
                break
        done = gain < SMALL_GAIN or epoch == epochs
        if done or epoch % EPOCHS_PER_PENALTY == 0:
            choice = point.problem.choose()
            if done or math.isinf(choice.penalty):
                freedom = np.trace(np.linalg.solve(curvature + stiffness * identity, curvature))
                break
            penalty = choice.penalty if ridge is None else ridge
            point = _settle(point.premises, point.problem, penalty)
    # Leave-one-out error takes the premises as given, so charge for them as Akaike's FPE does.
    if choice.error * (len(rows) + freedom) < first.error * (len(rows) - freedom):
        return point.premises, choice._replace(beats_linear=True)
    return start, first
