"""Levenberg-Marquardt on the free-run error, for any dynamics that give their sensitivities.

Each record has an initial state of its own. Those are eliminated record by record (a Schur
complement), so many short records, which is multiple shooting, cost no more than one long one.
"""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from tropism.learn.identification.arrays import Array

CHUNK_VALUES = 2**17
"""Sensitivities are made and used this many at a time, which keeps them in the cache."""
FLOOR = 1e-14
"""A mean square error, of scaled outputs, that counts as an exact fit."""


class Record(NamedTuple):
    """One experiment: inputs [T, k], and outputs [T, m] with NaN where there is no reading."""

    u: Array
    y: Array

    def rows(self, first: int, last: int) -> "Record":
        return Record(self.u[first:last], self.y[first:last])


class Dynamics(Protocol):
    """A model with `order` states and some free `values`."""

    @property
    def order(self) -> int: ...
    @property
    def values(self) -> Array: ...
    @property
    def bounds(self) -> tuple[Array, Array]:
        """Least and greatest of the values, followed by those of the initial state."""

    def with_values(self, values: Array) -> Self: ...
    def frozen(self) -> Self:
        """The same model with no free values."""

    def run(self, start: Array, record: Record) -> tuple[Array, Array]:
        """Outputs [T, m] and states [T + 1, n] of a free run."""

    def slopes(self, start: Array, record: Record) -> Iterator[tuple[Array, Array]]:
        """Outputs and their slopes [rows, m, values + n], some rows at a time."""

    def content(self) -> dict[str, Any]:
        """What a saved file holds."""


Plant = TypeVar("Plant", bound=Dynamics)


@dataclass(frozen=True)
class Fit(Generic[Plant]):
    """Dynamics, the initial state [records, n] of each record, and their mean square error."""

    dynamics: Plant
    starts: Array
    error: float = math.inf


@dataclass(frozen=True)
class Loss:
    """What is minimised: squared errors, plus priors that count for less as the fit improves.

    Errors are multiplied by `weights`, and `colour` times the error before is taken off each.
    `shrink` is the precision of a prior at zero on the values. `prior` is the mean and precision
    of one on initial states. `variance` fixes the errors' level, in place of their mean square.
    """

    weights: Array | float = 1.0
    colour: float = 0.0
    shrink: Array | float = 0.0
    prior: tuple[Array, Array] | None = None
    variance: float | None = None

    def whiten(self, errors: Array) -> Array:
        if not self.colour:
            return errors
        first = errors[:1] * math.sqrt(1 - self.colour**2)
        return np.concatenate([first, errors[1:] - self.colour * errors[:-1]])

    def penalty(self, fit: Fit[Any]) -> float:
        total = float(np.sum(self.shrink * fit.dynamics.values**2))
        if self.prior is not None:
            away = fit.starts - self.prior[0]
            total += float(np.sum(away @ self.prior[1] * away))
        return total


PLAIN = Loss()


def residuals(fit: Fit[Any], records: Sequence[Record]) -> list[Array]:
    """Readings less the free run, for each record."""
    pairs = zip(fit.starts, records, strict=True)
    return [record.y - fit.dynamics.run(start, record)[0] for start, record in pairs]


def squares(fit: Fit[Any], records: Sequence[Record], loss: Loss) -> float:
    """The sum of squared errors; infinite if a run diverges."""
    total = 0.0
    for start, record in zip(fit.starts, records, strict=True):
        outputs = fit.dynamics.run(start, record)[0]
        if not np.abs(outputs).max() < 1e100:
            return math.inf
        errors = loss.whiten((record.y - outputs) * loss.weights).ravel()
        errors = errors[errors == errors]
        total += float(errors @ errors)
    return total


def normal_equations(
    fit: Fit[Any], records: Sequence[Record], loss: Loss
) -> tuple[Array, Array, Array, Array, Array]:
    """JᵀJ and Jᵀe in blocks: of the values, then for each record the cross and own blocks."""
    size, n = len(fit.dynamics.values), fit.dynamics.order
    shared, pull = np.zeros((size, size)), np.zeros(size)
    sides, own_pulls = np.zeros((len(records), n, size + n)), np.zeros((len(records), n))
    for index, (start, record) in enumerate(zip(fit.starts, records, strict=True)):
        row = 0
        for outputs, slopes in fit.dynamics.slopes(start, record):
            errors = loss.whiten((record.y[row : row + len(outputs)] - outputs) * loss.weights)
            row += len(outputs)
            if isinstance(loss.weights, np.ndarray):
                slopes *= loss.weights[:, None]
            slopes, errors = loss.whiten(slopes).reshape(errors.size, -1), errors.ravel()
            absent = np.isnan(errors)
            slopes[absent], errors[absent] = 0, 0
            gram, gradient = slopes.T @ slopes, errors @ slopes
            shared += gram[:size, :size]
            pull += gradient[:size]
            sides[index] += gram[size:]
            own_pulls[index] += gradient[size:]
    return shared, pull, sides[:, :, :size], sides[:, :, size:], own_pulls


@np.errstate(all="ignore")
def refine(
    fit: Fit[Plant],
    records: Sequence[Record],
    loss: Loss = PLAIN,
    *,
    steps: int = 30,
    deadline: float = math.inf,
    tolerance: float = 1e-3,
    damping: float = 1e-3,
) -> Fit[Plant]:
    """Improve `fit` until two steps in a row gain less than `tolerance`, or time is up."""
    count = max(1, sum(int((record.y == record.y).sum()) for record in records))
    total, slow = squares(fit, records, loss), 0
    size, (low, high) = len(fit.dynamics.values), fit.dynamics.bounds
    for _ in range(steps if math.isfinite(total) else 0):
        level, values = loss.variance or total / count, fit.dynamics.values
        cost = total + level * loss.penalty(fit)
        shared, pull, cross, own, own_pulls = normal_equations(fit, records, loss)
        shared[np.diag_indices(size)] += level * loss.shrink
        pull -= level * loss.shrink * values
        if loss.prior is not None:
            own = own + level * loss.prior[1]
            own_pulls -= level * (fit.starts - loss.prior[0]) @ loss.prior[1]
        if not np.isfinite(shared.sum() + own.sum()):
            break
        # A value that presses on its bound sits this step out.
        loose = ~((values <= low[:size]) & (pull < 0) | (values >= high[:size]) & (pull > 0))
        shared, pull, cross = shared * loose * loose[:, None], pull * loose, cross * loose
        for _ in range(12):
            step, own_steps = _solve(shared, pull, cross, own, own_pulls, damping)
            trial = Fit(
                fit.dynamics.with_values(np.clip(values + step, low[:size], high[:size])),
                np.clip(fit.starts + own_steps, low[size:], high[size:]),
            )
            trial_total = squares(trial, records, loss)
            gain = cost - trial_total - level * loss.penalty(trial)
            if gain > 0:
                break
            damping *= 5
        else:
            break
        fit, total, damping = trial, trial_total, max(damping / 5, 1e-13)
        slow = slow + 1 if gain < tolerance * cost else 0
        if slow == 2 or total < FLOOR * count or time.monotonic() > deadline:
            break
    return replace(fit, error=total / count)


def _solve(
    shared: Array, pull: Array, cross: Array, own: Array, own_pulls: Array, damping: float
) -> tuple[Array, Array]:
    solved = np.linalg.solve(_damped(own, damping), np.dstack([cross, own_pulls[:, :, None]]))
    taken = np.tensordot(cross, solved, axes=([0, 1], [0, 1]))
    step = np.linalg.solve(_damped(shared, damping) - taken[:, :-1], pull - taken[:, -1])
    return np.asarray(step, dtype=np.float64), solved[:, :, -1] - solved[:, :, :-1] @ step


def _damped(gram: Array, damping: float) -> Array:
    diagonal = np.diagonal(gram, axis1=-2, axis2=-1)
    added = np.where(diagonal > 1e-200, damping * diagonal, 1.0)
    return gram + added[..., None] * np.eye(gram.shape[-1])


def shoot(
    fit: Fit[Plant], records: Sequence[Record], loss: Loss, length: int, deadline: float
) -> Fit[Plant]:
    """Refine on pieces of `length` rows, each from a state of its own, where errors cannot grow."""
    pieces, starts, firsts = list[Record](), [], []
    for start, record in zip(fit.starts, records, strict=True):
        states = fit.dynamics.run(start, record)[1]
        firsts.append(len(pieces))
        for row in range(0, len(record.u), length):
            pieces.append(record.rows(row, row + length))
            starts.append(states[row] if np.abs(states[row]).max() < 1e12 else start)
    pieced = Fit(fit.dynamics, np.array(starts))
    pieced = refine(pieced, pieces, loss, steps=15, deadline=deadline, damping=1e-6)
    return Fit(pieced.dynamics, pieced.starts[firsts])


def correlation_time(errors: Sequence[Array]) -> float:
    """How many rows of these errors are worth one independent row."""
    joined = np.nan_to_num(np.concatenate(errors)[:100_000])
    lags = correlation(joined, joined, len(joined) // 4 + 1).mean(axis=1)
    ends = np.flatnonzero(lags < 2 / math.sqrt(len(joined)))
    return max(1.0, 2 * float(lags[: ends[0] if len(ends) else None].sum()) - 1)


def correlation(later: Array, earlier: Array, lags: int) -> Array:
    """Of each column of `later` with that of `earlier`, 0 to `lags - 1` rows before."""
    size = 1 << (2 * len(later)).bit_length()
    spectrum = np.fft.rfft(later, size, axis=0) * np.fft.rfft(earlier, size, axis=0).conj()
    norm = np.sqrt((later**2).sum(axis=0) * (earlier**2).sum(axis=0))
    return np.asarray(np.fft.irfft(spectrum, size, axis=0)[:lags] / np.maximum(norm, 1e-300))


@np.errstate(all="ignore")
def covariance(fit: Fit[Any], records: Sequence[Record], weights: Array | float = 1.0) -> Array:
    """Of the values, with correlated errors counted as fewer independent ones."""
    shared, _, cross, own, _ = normal_equations(fit, records, Loss(weights))
    solved = np.linalg.solve(_damped(own, 1e-12), cross)
    information = _damped(shared, 1e-12) - np.tensordot(cross, solved, axes=([0, 1], [0, 1]))
    errors = [each * weights for each in residuals(fit, records)]
    level = float(np.nanmean(np.concatenate(errors) ** 2)) * correlation_time(errors)
    spread = level * np.linalg.inv(information)
    unseen = np.flatnonzero(shared.diagonal() <= 1e-200)
    spread[unseen, unseen] = np.inf
    return np.asarray(spread)
