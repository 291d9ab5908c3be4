"""Fitting the constants of the user's own equations, and following those that drift."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from tropism.core.errors import InputError
from tropism.learn.identification.arrays import Array
from tropism.learn.identification.equations import Equations
from tropism.learn.identification.integration import filter_unknowns, integrate
from tropism.learn.identification.refine import (
    CHUNK_VALUES,
    Fit,
    Loss,
    Record,
    refine,
    residuals,
    shoot,
)
from tropism.learn.identification.settings import GreyBoxSearch

NUDGE = 1e-7
"""The share of its size by which a value is moved to find its slope."""
MAX_SUBSTEPS = 256


@dataclass(frozen=True)
class GreyBox:
    """Equations with values for their parameters. `sizes` are those of parameters and states."""

    equations: Equations
    parameters: Array
    sizes: Array
    period: float
    substeps: int = 1
    fixed: bool = False

    @property
    def order(self) -> int:
        return len(self.equations.file.states)

    @property
    def values(self) -> Array:
        return self.parameters[:0] if self.fixed else self.parameters

    @property
    def bounds(self) -> tuple[Array, Array]:
        _, low, high = self.equations.guesses
        count = len(self.values) + self.order
        return low[-count:], high[-count:]

    def with_values(self, values: Array) -> Self:
        return self if self.fixed else replace(self, parameters=values)

    def frozen(self) -> Self:
        return replace(self, fixed=True)

    def run(self, start: Array, record: Record) -> tuple[Array, Array]:
        registers = self.equations.program.registers(np.r_[self.parameters, start][:, None])
        outputs, states = self._integrate(registers, record.u)
        return outputs[:, :, 0], np.vstack([start, states])

    def slopes(self, start: Array, record: Record) -> Iterator[tuple[Array, Array]]:
        unknowns, count = np.r_[self.parameters, start], len(self.values) + self.order
        nudges = NUDGE * np.maximum(np.abs(unknowns), self.sizes)[-count:]
        lanes = unknowns[:, None].repeat(count + 1, axis=1)
        lanes[-count:, 1:] += np.diag(nudges)
        registers = self.equations.program.registers(lanes)
        length = max(128, CHUNK_VALUES // (count * record.y.shape[1]))
        for row in range(0, len(record.u), length):
            outputs = self._integrate(registers, record.u[row : row + length])[0]
            yield outputs[:, :, 0], (outputs[:, :, 1:] - outputs[:, :, :1]) / nudges

    def _integrate(self, registers: Array, u: Array) -> tuple[Array, Array]:
        program, u = self.equations.program, np.ascontiguousarray(u)
        outputs = np.empty((len(u), len(program.outputs), registers.shape[1]))
        states = np.empty((len(u), self.order))
        integrate(program, registers, u, self.period, self.substeps, outputs, states)
        return outputs, states

    def content(self) -> dict[str, Any]:
        return {
            "equations": self.equations.file.model_dump(),
            "parameters": self.parameters,
            "sizes": self.sizes,
            "substeps": self.substeps,
        }


@np.errstate(all="ignore")
def fit_constants(
    equations: Equations,
    records: Sequence[Record],
    period: float,
    seconds: float,
    seed: int | None,
    settings: GreyBoxSearch,
) -> tuple[Fit[GreyBox], Array, bool]:
    """The best fit of several starts, the weights of its errors, and whether Ctrl-C cut in."""
    guesses, count = equations.guesses.values, len(equations.file.parameters)
    plant = GreyBox(equations, guesses[:count], np.where(guesses, np.abs(guesses), 1.0), period)
    spread = np.nanstd(np.concatenate([record.y for record in records]), axis=0)
    loss = Loss(weights=1 / np.where(spread > 0, spread, 1))
    heads = [record.rows(0, max(200, settings.start_rows // len(records))) for record in records]
    guess = _resolved(
        Fit(plant, np.tile(guesses[count:], (len(records), 1))), heads, loss, settings
    )
    best, interrupted = None, False
    try:
        for improved in _improve(guess, heads, records, loss, seconds, seed, settings):
            best = improved
    except KeyboardInterrupt:
        if best is None:
            raise
        interrupted = True
    fit, loss = best or (guess, loss)
    if not math.isfinite(fit.error):
        raise InputError(
            "the equations diverge, or leave a function's domain, from every start; "
            "check their signs and guesses, and guard roots as in sqrt(max(x, 0))"
        )
    return fit, np.asarray(loss.weights), interrupted


def _improve(
    guess: Fit[GreyBox], heads: Sequence[Record], records: Sequence[Record], loss: Loss,
    seconds: float, seed: int | None, settings: GreyBoxSearch,
) -> Iterator[tuple[Fit[GreyBox], Loss]]:  # fmt: skip
    """Ever better fits: several starts on the `heads`, then the best of them on all rows."""
    began, fits = time.monotonic(), list[Fit[GreyBox]]()
    random, count = np.random.default_rng(seed), settings.scattered_starts
    for start in _starts(guess, heads, loss, random, count, began + 0.4 * seconds):
        deadline = min(began + 0.5 * seconds, time.monotonic() + seconds / 4)
        fits.append(refine(start, heads, loss, steps=60, deadline=deadline, tolerance=1e-4))
        fits.sort(key=lambda fit: fit.error)
        if math.isfinite(fits[0].error):
            yield fits[0], loss
            agreed = len(fits) > 3 and fits[2].error < 1.002 * fits[0].error
            if agreed or time.monotonic() > began + 0.4 * seconds:
                break
    # Too few substeps can pass for a slow plant, so the best fit is judged with enough of them.
    fits = [refine(_resolved(fits[0], heads, loss, settings), heads, loss, steps=0)]
    if not fits[0].error < settings.poor_start**2:
        deadline = max(began + 0.6 * seconds, time.monotonic() + seconds / 4)
        fits += _in_other_units(guess, heads, loss, deadline, settings)
        fits.sort(key=lambda fit: fit.error)
    if not math.isfinite(fits[0].error):
        return
    fit, several = fits[0], records[0].y.shape[1] > 1
    least = 1e-6 / loss.weights
    for _ in range(1 + several):
        if several:  # a precise sensor counts for more
            noise = np.sqrt(np.nanmean(np.concatenate(residuals(fit, heads)) ** 2, axis=0))
            loss = Loss(weights=1 / np.fmax(noise, least))
        fit = refine(fit, records, loss, steps=200, deadline=began + 0.7 * seconds, tolerance=1e-6)
        yield fit, loss
    deadline = max(began + 0.9 * seconds, time.monotonic() + seconds / 4)
    yield _steadied(fit, records, loss, deadline, settings), loss


def _in_other_units(
    guess: Fit[GreyBox], records: Sequence[Record], loss: Loss, deadline: float,
    settings: GreyBoxSearch,
) -> list[Fit[GreyBox]]:  # fmt: skip
    """A fit from guesses that suit another unit of time than the log's, if they do.

    It is made at a false sample period, which then moves to the true one by small factors.
    """
    period = guess.dynamics.period

    def fitted(fit: Fit[GreyBox], pace: float) -> Fit[GreyBox]:
        paced = replace(fit, dynamics=replace(fit.dynamics, period=period * pace))
        paced = _resolved(paced, records, loss, settings)
        return refine(paced, records, loss, steps=25, deadline=deadline)

    for pace in settings.paces:
        if time.monotonic() > deadline:
            break
        if (fit := fitted(guess, pace)).error < settings.poor_start**2:
            for between in np.geomspace(pace, 1, math.ceil(abs(math.log(pace, 1.5))) + 1)[1:]:
                fit = fitted(fit, float(between))
            sizes = fit.dynamics.sizes.copy()
            values = np.abs(fit.dynamics.parameters)
            sizes[: len(values)] = np.where(values > 0, values, 1)
            fit = replace(fit, dynamics=replace(fit.dynamics, sizes=sizes))
            return [refine(_resolved(fit, records, loss, settings), records, loss, steps=0)]
    return []


def _steadied(
    fit: Fit[GreyBox],
    records: Sequence[Record],
    loss: Loss,
    deadline: float,
    settings: GreyBoxSearch,
) -> Fit[GreyBox]:
    """If the errors wander, refit on their changes, and keep what runs better from a warm-up.

    An integrating plant can hide a fault of its parameters in a false initial state, which a
    later simulation will not share.
    """
    errors = np.concatenate(residuals(fit, records)) * loss.weights
    changes = np.concatenate([np.diff(column[column == column]) for column in errors.T])
    if not changes @ changes < settings.random_walk * np.nansum(errors**2):
        return fit
    whitened = replace(loss, colour=1 - settings.random_walk / 10)
    other = refine(fit, records, whitened, deadline=deadline, tolerance=1e-4, damping=1e-6)
    heads = [record.rows(0, max(settings.warm_up, 5 * fit.dynamics.order)) for record in records]
    warmed = [
        Fit(each.dynamics, refine(Fit(each.dynamics.frozen(), each.starts), heads, loss).starts)
        for each in (fit, other)
    ]
    best = min((refine(each, records, loss, steps=0) for each in warmed), key=lambda f: f.error)
    return best if best.error < settings.max_warm_up_cost**2 * fit.error else fit


def _resolved(
    fit: Fit[GreyBox], records: Sequence[Record], loss: Loss, settings: GreyBoxSearch
) -> Fit[GreyBox]:
    """With enough substeps, and with the states' sizes as a run shows them."""
    record, coarse = records[0].rows(0, 2000), None
    for power in range(MAX_SUBSTEPS.bit_length() + 1):
        outputs, states = replace(fit.dynamics, substeps=2**power).run(fit.starts[0], record)
        change = np.inf if coarse is None else (outputs - coarse) * loss.weights
        if np.sqrt(np.mean(np.square(change))) < settings.substep_error:
            sizes, reached = fit.dynamics.sizes.copy(), np.abs(states).max(axis=0)
            sizes[-len(reached) :] = np.where(reached > 0, reached, 1)
            return replace(fit, dynamics=replace(fit.dynamics, substeps=2**power // 2, sizes=sizes))
        coarse = outputs
    # No number settles a run that diverges, or one that switches at every step.
    return replace(fit, dynamics=replace(fit.dynamics, substeps=max(8, fit.dynamics.substeps)))


def _starts(
    guess: Fit[GreyBox], records: Sequence[Record], loss: Loss,
    random: np.random.Generator, scattered: int, deadline: float,
) -> Iterator[Fit[GreyBox]]:  # fmt: skip
    plant, count = guess.dynamics, len(guess.dynamics.parameters)
    yield guess
    length = max(20, sum(len(record.u) for record in records) // 40)
    yield shoot(guess, records, loss, length, deadline)
    filtered = _filter(guess, [records[0].rows(0, 5000)], 0.3, np.zeros(count), 1e-3)[1][0, -1]
    if np.isfinite(filtered).all():
        yield replace(guess, dynamics=plant.with_values(filtered))
    low, high = (bound[:count] for bound in plant.bounds)
    for index in range(scattered):
        values = plant.parameters * np.exp(random.normal(0, 0.3 + 0.1 * index, count))
        start = replace(guess, dynamics=plant.with_values(np.clip(values, low, high)))
        yield shoot(start, records, loss, length, deadline) if index % 2 else start


def _filter(
    fit: Fit[GreyBox], records: Sequence[Record], doubt: float, drift: Array, jitter: float,
    noise: Array | None = None,
) -> tuple[float, Array]:  # fmt: skip
    """Log-likelihood, and the parameters' means and variances [2, rows, parameters].

    `doubt` in the start, the parameters' `drift` and the states' `jitter` in a step are standard
    deviations, as shares of their sizes. Parameters carry over from one record to the next.
    """
    plant, count = fit.dynamics, len(drift)
    sizes = np.r_[np.where(plant.parameters, np.abs(plant.parameters), 1), plant.sizes[count:]]
    bounds = np.array(plant.bounds)
    bounds[:, count:] = [[-np.inf], [np.inf]]
    x, P = np.r_[plant.parameters, fit.starts[0]], np.diag((doubt * sizes) ** 2)
    Q = np.diag((np.r_[drift, np.full(plant.order, jitter)] * sizes) ** 2)
    R = np.diag((_sensor_noise(records) if noise is None else noise) ** 2)
    program, likelihood, paths = plant.equations.program, 0.0, []
    for start, record in zip(fit.starts, records, strict=False):
        x[count:], P[count:], P[:, count:] = start, 0, 0
        P[count:, count:] = np.diag((doubt * sizes[count:]) ** 2)
        registers = program.registers(np.zeros((len(x), 2 * len(x) + 1)))
        paths.append(np.zeros((2, len(record.u), count)))
        u, y = map(np.ascontiguousarray, record)
        likelihood += filter_unknowns(
            program, registers, u, y, plant.period, plant.substeps, x, P, Q, R, bounds, paths[-1]
        )
    return likelihood if np.isfinite(likelihood + x.sum()) else -math.inf, np.hstack(paths)


def _sensor_noise(records: Sequence[Record]) -> Array:
    """From the outputs' third differences, in which a smooth signal has little part."""
    noise = []
    for column in np.concatenate([record.y for record in records]).T:
        known = column[column == column]
        rough = 1.4826 * np.median(np.abs(np.diff(known, 3))) / math.sqrt(20)
        noise.append(max(rough, 1e-4 * known.std(), 1e-150))
    return np.array(noise)


@np.errstate(all="ignore")
def track(fit: Fit[GreyBox], records: Sequence[Record], drifting: Sequence[int]) -> Array:
    """Means and variances [2, rows, parameters], with the `drifting` ones as random walks.

    The pace of the walks and the noise of the states and sensors are the most likely on a grid.
    """
    chosen = np.isin(np.arange(len(fit.dynamics.parameters)), drifting)
    heads, rough = [records[0].rows(0, 5000)], _sensor_noise(records)
    levels = [1e-3, 1e-5, 1.0]
    grids = (10 ** np.arange(-5, -0.9, 0.5), 10.0 ** np.arange(-7, -1), (0.03, 0.1, 0.3, 0.6, 1, 2))

    def run(levels: Sequence[float], rows: Sequence[Record]) -> tuple[float, Array]:
        return _filter(
            fit, rows, 0.1, np.where(chosen, levels[0], 0.0), levels[1], rough * levels[2]
        )

    for which in (0, 2, 1, 0):
        trials = [[*levels[:which], float(each), *levels[which + 1 :]] for each in grids[which]]
        levels = max(trials, key=lambda trial: run(trial, heads)[0])
    # The constants were fitted as if nothing drifted, so go round again from better ones.
    likelihood, path = run(levels, records)
    if math.isfinite(likelihood):
        early = path[0, min(len(heads[0].u) // 20, 200)]
        fit = replace(fit, dynamics=fit.dynamics.with_values(np.where(chosen, early, path[0, -1])))
        likelihood, path = run(levels, records)
    if not math.isfinite(likelihood):
        raise InputError("the filter diverges; give the tracked parameters a min and a max")
    return path
