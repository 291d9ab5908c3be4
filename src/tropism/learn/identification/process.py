"""The process model of a step test: each path is a gain and two lags, behind its input's dead time.

A few steps tell too little to choose among free state-space models, but enough for these numbers.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import least_squares
from scipy.signal import lfilter

from tropism.learn.identification import validation
from tropism.learn.identification.arrays import Array
from tropism.learn.identification.choice import Candidate, mean_error
from tropism.learn.identification.member import consensus
from tropism.learn.identification.refine import Fit, Loss, Record, correlation_time, residuals
from tropism.learn.identification.settings import Settings
from tropism.learn.identification.starts import MAX_DELAY, delayed, regress
from tropism.learn.identification.statespace import StateSpace
from tropism.learn.identification.steptests import has_few_moves
from tropism.learn.identification.validation import Validation

MOST_PATHS, MOST_VALUES = 9, 200_000
"""A process model is tried up to so many paths, and so many rows times paths."""
_SHORTEST_LAG = 0.05


class _Process(NamedTuple):
    """Times are in rows."""

    log_lags: Array  # [m, k, 2]
    gains: Array  # [m, k]
    offsets: Array  # [m]
    delays: Array  # [k]

    def paths(self, u: Array) -> Array:
        """The answers [rows, m, k] at a gain of 1, from rest under the first inputs."""
        rows, answers = np.arange(len(u)), np.empty((len(u), *self.gains.shape))
        for j, (column, delay) in enumerate(zip(u.T, self.delays, strict=True)):
            late = np.interp(rows - delay, rows, column) - column[0]
            for i, (a, b) in enumerate(self.poles[:, j]):
                answer = lfilter([0, (1 - a) * (1 - b)], [1, -a - b, a * b], late)
                answers[:, i, j] = column[0] + answer
        return answers

    @property
    def poles(self) -> Array:
        return np.asarray(np.exp(-np.exp(-self.log_lags)))

    def errors(self, records: Sequence[Record]) -> Array:
        runs = [y - (self.paths(u) * self.gains).sum(axis=2) - self.offsets for u, y in records]
        return np.asarray(np.nan_to_num(np.concatenate(runs))).ravel()


class ProcessFit(NamedTuple):
    """The model, its run on unseen rows, and its gains [m, k] with their standard errors."""

    candidate: Candidate
    checked: Validation
    gains: Array
    gain_errors: Array


def process_if_preferred(
    found: list[Candidate], checked: Validation, records: Sequence[Record], settings: Settings
) -> ProcessFit | None:
    """Fit the process model, and give it unless the models that were `found` are better."""
    paths = records[0].u.shape[1] * records[0].y.shape[1]
    if paths > MOST_PATHS or paths * sum(len(record.u) for record in records) > MOST_VALUES:
        return None
    starts = sorted(_starts(records), key=lambda each: np.linalg.norm(each.errors(records)))
    rough = _refined(starts[0], records, with_delays=True)[0]
    whole = np.floor(rough.delays + 0.25)  # the second lag takes up a part of a row
    process, slopes = _refined(rough._replace(delays=whole), records, with_delays=False)
    heads = validation.heads(records, settings.checks.validation_share)
    early = _refined(process, heads, with_delays=False)[0]
    delays = whole.astype(np.int64)
    shifted = [delayed(record, delays) for record in records]
    candidate = Candidate("linear", _fit(process, records), delays, Loss(), np.zeros((0, 0)))
    unseen = validation.run_on([(_fit(early, records), shifted)], heads)

    kind = max(each.kind for each in found)
    theirs = [_residuals(each, records) for each in found]
    error, limits = mean_error(_residuals(candidate, records)), settings.step_tests
    their_error = mean_error(consensus(theirs, kind))
    states = [each.fit.dynamics.order + each.delays.sum() for each in (candidate, *found)]
    is_simpler = sum(states[1:]) < states[0] and their_error < settings.selection.close * error
    if is_simpler and not has_few_moves(records, limits):
        return None
    as_close = error < limits.process_lag * their_error
    lenient = has_few_moves(records, limits) and error < limits.process_misfit
    lag = limits.lenient_lag if lenient else limits.process_lead
    foretells = error < limits.process_misfit and unseen.error() < lag * checked.error(kind)
    if not (as_close or foretells):
        return None
    errors = _residuals(candidate, records)
    level = np.nanmean(errors**2) * correlation_time([errors])
    variances = level * np.linalg.pinv(slopes.T @ slopes, rcond=1e-13).diagonal()
    of_gains = variances[process.log_lags.size :][:paths].reshape(process.gains.shape)
    return ProcessFit(candidate, unseen, process.gains, np.sqrt(np.abs(of_gains)))


def _residuals(candidate: Candidate, records: Sequence[Record]) -> Array:
    return np.concatenate(residuals(candidate.fit, [delayed(r, candidate.delays) for r in records]))


def _starts(records: Sequence[Record]) -> list[_Process]:
    """A grid of time constants and dead times, each with its best gains and offsets."""
    (rows, k), m = max(record.u.shape for record in records), records[0].y.shape[1]
    y, starts = np.concatenate([record.y for record in records]), []
    for lag in np.geomspace(1, rows, 8):
        for delay in np.linspace(0, min(MAX_DELAY, rows / 5), 8):
            log_lags = np.tile(np.log([lag, max(lag / 10, 0.5)]), (m, k, 1))
            start = _Process(log_lags, np.zeros((m, k)), np.zeros(m), np.full(k, delay))
            answers = np.concatenate([start.paths(record.u) for record in records])
            for i, known in enumerate(~np.isnan(y.T)):
                regressors = np.column_stack([answers[known, i], np.ones(known.sum())])
                *start.gains[i], start.offsets[i] = regress(regressors, y[known, i])
            starts.append(start)
    return starts


def _refined(
    start: _Process, records: Sequence[Record], *, with_delays: bool
) -> tuple[_Process, Array]:
    """The least-squares fit from `start`, and its errors' slopes to the free numbers."""
    free = start if with_delays else start[:-1]
    cuts = np.cumsum([part.size for part in free])
    longest = 20 * max(len(record.u) for record in records)
    spans = np.log([_SHORTEST_LAG, longest]), (-np.inf, np.inf), (-np.inf, np.inf), (0, MAX_DELAY)
    low, high = np.repeat(np.array(spans[: len(free)]), [part.size for part in free], axis=0).T

    def unpacked(values: Array) -> _Process:
        pieces = zip(np.split(values, cuts[:-1]), free, strict=True)
        return _Process(*(piece.reshape(like.shape) for piece, like in pieces), *start[len(free) :])

    first = np.concatenate([part.ravel() for part in free]).clip(low + 1e-6, high - 1e-6)
    best = least_squares(
        lambda values: unpacked(values).errors(records),
        first, bounds=(low, high), max_nfev=60, ftol=1e-5,
    )  # fmt: skip
    return unpacked(best.x), best.jac


def _fit(process: _Process, records: Sequence[Record]) -> Fit[StateSpace]:
    """As a state-space model with two states for each path, at rest as each record starts."""
    m, k = process.gains.shape
    n = 2 * m * k
    weights = np.zeros((n + m, n + k + 1))
    for path, (i, j) in enumerate(np.ndindex(m, k)):
        (a, b), first, second = process.poles[i, j], 2 * path, 2 * path + 1
        weights[first, [first, n + j]] = a, 1 - a
        weights[second] = (1 - b) * weights[first]
        weights[second, second] = b
        weights[n + i, second] = process.gains[i, j]
    weights[n:, -1] = process.offsets
    unlimited = np.array([[-np.inf], [np.inf]]).repeat(m, axis=1)
    starts = [np.tile(record.u[0].repeat(2), m) for record in records]
    return Fit(StateSpace.linear(weights, unlimited), np.array(starts))
