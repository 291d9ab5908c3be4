"""What a fit can and cannot be trusted for: gains with standard errors, and warnings."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from tropism.learn.identification.arrays import Array, Mask
from tropism.learn.identification.model import Estimate
from tropism.learn.identification.records import Logs
from tropism.learn.identification.refine import Fit, Record, covariance
from tropism.learn.identification.statespace import StateSpace

if TYPE_CHECKING:
    from tropism.learn.identification.equations import Equations

EXCITATION_LAGS = 12
POOR_FIT = 0.7
"""A free-run error above this share of an output's spread earns a warning."""
GLITCH = 5
"""A lone reading that stands so many times its column's usual range from the median."""


def without_glitches(logs: Logs) -> tuple[Logs, list[str]]:
    """The logs with glitches of the outputs as missing readings, and a warning for each output."""
    records, counts = [], np.zeros(len(logs.outputs), dtype=int)
    for u, y in logs.records:
        pulsed = any(_glitches(column, 1).any() for column in u.T)  # then a lone peak is an answer
        wild = np.column_stack([_glitches(column, GLITCH) & (not pulsed) for column in y.T])
        records.append(Record(u, np.where(wild, np.nan, y) if wild.any() else y))
        counts += wild.sum(axis=0)
    warnings = [
        f'{count} lone reading(s) of "{name}" lie far from all others, and were left out'
        for name, count in zip(logs.outputs, counts, strict=True)
        if count
    ]
    return replace(logs, records=records), warnings


def _glitches(column: Array, ranges: float) -> Mask:
    found, rows = np.zeros(len(column), dtype=bool), np.flatnonzero(column == column)
    if len(rows) > 2:
        low, middle, high = np.quantile(column[rows], [0.05, 0.5, 0.95])
        away = np.pad(np.abs(column[rows] - middle), 1)
        calm = np.maximum(away[:-2], away[2:]) <= 1.5 * (high - low)
        found[rows] = calm & (away[1:-1] > ranges * (high - low))
    return found


def gains(
    fit: Fit[StateSpace], records: Sequence[Record], units: Array, logs: Logs
) -> dict[str, Estimate]:
    """A linear model's steady-state gains, with errors by the delta method; none if it has none."""
    weights, n = fit.dynamics.network.weights, fit.dynamics.order
    if np.abs(np.linalg.eigvals(weights[:n, :n]) - 1).min() < 1e-9:
        return {}
    spread = covariance(replace(fit, dynamics=StateSpace.of(fit.dynamics.network)), records)
    settled = np.linalg.inv(np.eye(n) - weights[:n, :n])
    left = np.hstack([weights[n:, :n] @ settled, np.eye(len(logs.outputs))])
    right = np.vstack([settled @ weights[:n, n:], np.eye(len(logs.inputs) + 1)])
    values, found = weights[n:] @ right, {}
    for i, output in enumerate(logs.outputs):
        for j, name in enumerate(logs.inputs):
            slope = np.outer(left[i], right[:, j]).ravel()
            used = np.flatnonzero(slope)
            with np.errstate(invalid="ignore"):
                std = np.sqrt(abs(slope[used] @ spread[np.ix_(used, used)] @ slope[used]))
            estimate = Estimate(float(values[i, j] * units[i, j]), float(std * units[i, j]))
            found[f"gain from {name} to {output}"] = estimate
    return found


def doubts(logs: Logs, errors: Mapping[str, float], schedule: Sequence[int]) -> list[str]:
    """Warnings about inputs that tell too little, and outputs that the model misses."""
    u, y = (np.concatenate(side) for side in zip(*logs.records, strict=True))
    found, moving = [], np.ptp(u, axis=0) > 0
    for index, name in enumerate(logs.inputs):
        if not moving[index]:
            found.append(f'the input "{name}" is constant, so the data cannot show its effect')
        elif index not in schedule and all(_few_tones(r.u[:, index]) for r in logs.records):
            found.append(
                f'the input "{name}" excites too few frequencies, so the model may be wrong at '
                "others; log steps, a sweep or a random signal"
            )
    if moving.sum() > 1:
        names, together = np.array(logs.inputs)[moving], np.corrcoef(u[:, moving].T)
        for i, j in np.argwhere(np.triu(np.abs(together), 1) > 0.999):
            found.append(f'the inputs "{names[i]}" and "{names[j]}" move as one; their gains mix')
    for (name, error), spread in zip(errors.items(), np.nanstd(y, axis=0), strict=True):
        if error > POOR_FIT * spread > 0:
            found.append(
                f'the free run misses "{name}" by {error / spread:.0%} of its spread; '
                "an input may be missing"
            )
    return found


def _few_tones(signal: Array) -> bool:
    """Whether two sines, or fewer, hold nearly all of the power: the lags then have low rank."""
    signal = signal[:20_000] - signal[:20_000].mean()
    if len(signal) < 4 * EXCITATION_LAGS or not signal.any():
        return not signal.any()
    # Lags are spaced by a fraction of the main period, or any slow signal would pass for a sine.
    peak = max(1, int(np.abs(np.fft.rfft(signal)).argmax()))
    stride = int(np.clip(len(signal) / peak / 7, 1, len(signal) // (2 * EXCITATION_LAGS)))
    windows = np.lib.stride_tricks.sliding_window_view(signal, stride * EXCITATION_LAGS)
    lags = windows[:, ::stride]
    powers = np.linalg.eigvalsh(np.cov(lags.T))[::-1]
    return bool(powers[2:].sum() < 2e-3 * powers.sum() or powers[4:].sum() < 1e-6 * powers.sum())


def loose_parameters(estimates: Mapping[str, Estimate], equations: "Equations") -> list[str]:
    """Warnings about grey-box parameters that the data leave open, or that end on a bound."""
    found, loose = [], []
    for name, declared in equations.file.parameters.items():
        estimate = estimates[name]
        if declared.min != declared.max and estimate.value in declared.span:
            found.append(f'"{name}" ends on its bound of {estimate.value:g}')
        elif declared.guess and not estimate.std < max(abs(estimate.value), abs(declared.guess)):
            loose.append(name)
    if loose:
        found.append(f"the data do not determine {', '.join(loose)}: the error exceeds the value")
    return found
