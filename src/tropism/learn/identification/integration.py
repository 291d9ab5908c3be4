"""Kernels that integrate a grey-box program, for many sets of values side by side.

Each set is a lane: a column of the registers. The lanes are nudged copies when they give
sensitivities, and sigma points when they serve the unscented filter.
"""

import math
from typing import NamedTuple

import numpy as np

from tropism.core.compiled import kernel
from tropism.learn.identification import kalman
from tropism.learn.identification.arrays import Array, Indices

OPERATIONS = (
    "*", "+", "-", "/", "max", "min", "sqrt", "abs", "sign",
    "**", "tanh", "exp", "log", "sin", "cos",
)  # fmt: skip


class Program(NamedTuple):
    """Steps are rows of (operation, operand, operand, result), the last three being registers."""

    derivative_steps: Indices
    derivatives: Indices
    output_steps: Indices
    outputs: Indices
    initial: Array
    first_state: int

    def registers(self, unknowns: Array) -> Array:
        """Registers whose lanes start from the columns of `unknowns`: parameters, then states."""
        registers = self.initial[:, None].repeat(unknowns.shape[1], axis=1)
        registers[: len(unknowns)] = unknowns
        return registers


@kernel
def _execute(steps: Indices, r: Array) -> None:
    lanes = r.shape[1]
    for step in range(len(steps)):
        code = steps[step, 0]
        a, b, out = np.uint64(steps[step, 1]), np.uint64(steps[step, 2]), np.uint64(steps[step, 3])
        if code == 0:
            for i in range(lanes):
                r[out, i] = r[a, i] * r[b, i]
        elif code <= 2:
            sign = 1.0 if code == 1 else -1.0
            for i in range(lanes):
                r[out, i] = r[a, i] + sign * r[b, i]
        elif code == 3:
            for i in range(lanes):
                r[out, i] = r[a, i] / r[b, i]
        elif code <= 5:
            for i in range(lanes):
                second = r[b, i] > r[a, i] if code == 4 else r[b, i] < r[a, i]
                r[out, i] = r[b, i] if second or math.isnan(r[b, i]) else r[a, i]
        elif code == 6:
            for i in range(lanes):
                r[out, i] = math.sqrt(r[a, i])
        else:
            for i in range(lanes):
                repeat = i > 0 and r[a, i] == r[a, i - 1] and r[b, i] == r[b, i - 1]
                r[out, i] = r[out, i - 1] if repeat else _function(code, r[a, i], r[b, i])


@kernel
def _function(code: int, a: float, b: float) -> float:
    if code == 7:
        return abs(a)
    if code == 8:
        return 1.0 if a > 0 else -1.0 if a < 0 else a
    if code == 9:
        return a * a if b == 2 else math.pow(a, b)
    if code == 10:
        return math.tanh(a)
    if code == 11:
        return math.exp(a)
    if code == 12:
        return math.log(a)
    return math.sin(a) if code == 13 else math.cos(a)


@kernel
def _read(program: Program, r: Array, u: Array, row: int) -> None:
    """Set a row's inputs, and work out its outputs."""
    first_input = program.first_state + len(program.derivatives)
    for j in range(u.shape[1]):
        for lane in range(r.shape[1]):
            r[first_input + j, lane] = u[row, j]
    _execute(program.output_steps, r)


@kernel
def _hold(program: Program, r: Array, period: float, substeps: int, work: Array) -> None:
    """Move the states on by one period, with classical Runge-Kutta steps."""
    first, h = program.first_state, period / substeps
    steps, derivatives = program.derivative_steps, program.derivatives
    for _ in range(substeps):
        for stage in range(4):
            _execute(steps, r)
            weight, ahead = h / 3 if 0 < stage < 3 else h / 6, h if stage == 2 else h / 2
            for j in range(len(derivatives)):
                for lane in range(r.shape[1]):
                    if stage == 0:
                        work[0, j, lane] = work[1, j, lane] = r[first + j, lane]
                    work[2, j, lane] = r[derivatives[j], lane]
                    work[1, j, lane] += weight * work[2, j, lane]
            for j in range(len(derivatives)):
                for lane in range(r.shape[1]):
                    probe = work[0, j, lane] + ahead * work[2, j, lane]
                    r[first + j, lane] = work[1, j, lane] if stage == 3 else probe


@kernel
def integrate(
    program: Program, r: Array, u: Array, period: float, substeps: int, y: Array, states: Array
) -> None:
    """Fill `y` [T, m, lanes], and `states` [T, n] with the first lane's after each row."""
    work = np.zeros((3, len(program.derivatives), r.shape[1]))
    for row in range(len(u)):
        _read(program, r, u, row)
        for j in range(y.shape[1]):
            for lane in range(r.shape[1]):
                y[row, j, lane] = r[program.outputs[j], lane]
        _hold(program, r, period, substeps, work)
        for j in range(states.shape[1]):
            states[row, j] = r[program.first_state + j, 0]


@kernel
def _scatter(x: Array, P: Array, spread: float, bounds: Array, root: Array, r: Array) -> None:
    n = len(x)
    kalman.cholesky(P, spread, root)
    for i in range(n):
        x[i] = r[i, 2 * n] = min(max(x[i], bounds[0, i]), bounds[1, i])
        for j in range(n):
            r[i, j] = min(max(x[i] + root[i, j], bounds[0, i]), bounds[1, i])
            r[i, n + j] = min(max(x[i] - root[i, j], bounds[0, i]), bounds[1, i])


@kernel
def filter_unknowns(
    program: Program, r: Array, u: Array, y: Array, period: float, substeps: int,
    x: Array, P: Array, Q: Array, R: Array, bounds: Array, path: Array,
) -> float:  # fmt: skip
    """The unscented filter of parameters and states together, with its points within `bounds`.

    `path` [2, T, parameters] takes their means and variances. Returns the log-likelihood.
    """
    n, m, lanes = len(x), y.shape[1], r.shape[1]
    weights = kalman.Weights(1.0, 4.0 - n - 1 / n)  # points one deviation out seldom meet a bound
    root, work = np.zeros((n, n)), np.zeros((3, len(program.derivatives), lanes))
    moved, weighted = np.zeros((n, lanes)), np.zeros((n, lanes))
    read, error, S, cross = np.zeros((m, lanes)), np.zeros(m), np.zeros((m, m)), np.zeros((m, n))
    likelihood = 0.0
    for row in range(len(u)):
        _scatter(x, P, weights.spread, bounds, root, r)
        _read(program, r, u, row)
        for j in range(m):
            for lane in range(lanes):
                read[j, lane] = r[program.outputs[j], lane]
        kalman.moments(read, weights, error, weighted, S)
        kalman.add_noise(S, R)
        kalman.cross_covariance(weighted, root, cross)
        for j in range(m):
            error[j] = y[row, j] - error[j]
        likelihood += kalman.correct(x, P, error, S, cross)
        _scatter(x, P, weights.spread, bounds, root, r)
        for j in range(path.shape[2]):
            path[0, row, j], path[1, row, j] = x[j], P[j, j]
        _hold(program, r, period, substeps, work)
        for j in range(n):
            for lane in range(lanes):
                # Parameters go on from their points as drawn, or a bound would bias them.
                drawn = root[j, lane % n] * (1 if lane < n else -1 if lane < 2 * n else 0)
                moved[j, lane] = x[j] + drawn if j < program.first_state else r[j, lane]
        kalman.moments(moved, weights, x, weighted, P)
        kalman.add_noise(P, Q)
    return likelihood
