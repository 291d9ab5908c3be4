"""First linear models, from regressions on the past: subspace, ARX, and the inputs' delays."""

from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tropism.learn.identification.arrays import Array, Indices
from tropism.learn.identification.refine import Record

MAX_DELAY = 200
MOST_WINDOWS = 6000


def delayed(record: Record, delays: Indices) -> Record:
    """With each input later by its delay; before the first row, it held that row's value."""
    if not delays.any():
        return record
    rows = np.maximum(np.arange(len(record.u))[:, None] - delays, 0)
    return Record(np.take_along_axis(record.u, rows, axis=0), record.y)


def filled(record: Record) -> Record:
    """With straight lines through missing outputs, which is good enough for a start."""
    y, rows = record.y.copy(), np.arange(len(record.y))
    for column in y.T:
        known = ~np.isnan(column)
        column[:] = np.interp(rows, rows[known], column[known]) if known.any() else 0
    return Record(record.u, y)


def _windows(records: Sequence[Record], length: int) -> tuple[Array, Array]:
    """Runs of `length` rows without a gap, as inputs and outputs [windows, length, columns]."""
    stride = 1 + sum(len(record.u) for record in records) // MOST_WINDOWS
    tables = [np.hstack(record) for record in records if len(record.u) >= length]
    views = [sliding_window_view(table, length, axis=0)[::stride] for table in tables]
    k, m = records[0].u.shape[1], records[0].y.shape[1]
    windows = np.concatenate([np.zeros((0, k + m, length)), *views]).transpose(0, 2, 1)
    windows = windows[~np.isnan(windows).any(axis=(1, 2))]
    return windows[:, :, :k], windows[:, :, k:]


def _side_by_side(*blocks: Array) -> Array:
    flat = [block.reshape(len(block), int(np.prod(block.shape[1:]))) for block in blocks]
    return np.hstack([*flat, np.ones((len(blocks[0]), 1))])


def regress(regressors: Array, targets: Array) -> Array:
    """Least squares [regressors, targets], with a trace of ridge for columns that repeat."""
    gram = regressors.T @ regressors
    gram[np.diag_indices(len(gram))] += 1e-12 * gram.diagonal() + 1e-30
    return np.asarray(np.linalg.solve(gram, regressors.T @ targets), dtype=np.float64)


def find_delays(records: Sequence[Record], movable: Sequence[int]) -> Indices:
    """For each `movable` input, the delay at which a second-order ARX model errs least."""
    longest = min(MAX_DELAY, max(len(record.u) for record in records) // 12)
    u, y = _windows(records, longest + 3)
    delays = np.zeros(u.shape[2], dtype=np.int64)
    if len(u) < 10 * (u.shape[2] + y.shape[2]):
        return delays
    for column in movable:
        others = [u[:, longest - d : longest - d + 3, j] for j, d in enumerate(delays)]
        known = _side_by_side(y[:, -3:-1], *others[:column], *others[column + 1 :])
        rest = np.hstack([u[:, ::-1, column], y[:, -1]])
        rest -= known @ regress(known, rest)
        gram, errors = rest.T @ rest, []
        for delay in range(longest + 1):
            lags, now = slice(delay, delay + 3), slice(longest + 3, None)
            explained = gram[now, lags] @ np.linalg.pinv(gram[lags, lags]) @ gram[lags, now]
            errors.append(np.log(np.abs((gram[now, now] - explained).diagonal()) + 1e-12).sum())
        # The first delay that is as good as the best, but for chance.
        delays[column] = np.argmax(np.array(errors) <= min(errors) + 15 / len(u))
    return delays


def subspace(records: Sequence[Record], horizon: int) -> Array | None:
    """The observability matrix [horizon, m, states], strongest state first (past-output MOESP)."""
    u, y = _windows(records, 2 * horizon)
    if len(u) < 1.3 * horizon * (2 * u.shape[2] + y.shape[2]):
        return None
    future_inputs = _side_by_side(u[:, horizon:])
    past = _side_by_side(u[:, :horizon], y[:, :horizon])[:, :-1]
    both = np.hstack([past, y[:, horizon:].reshape(len(y), -1)])
    both -= future_inputs @ regress(future_inputs, both)
    past, future = both[:, : past.shape[1]], both[:, past.shape[1] :]
    explained = past @ regress(past, future)
    directions = np.linalg.eigh(explained.T @ explained)[1][:, ::-1]
    return np.asarray(directions.reshape(horizon, y.shape[2], -1), dtype=np.float64)


def realise(observability: Array, order: int) -> tuple[Array, Array]:
    """A and C of the strongest states, by the shift of the observability matrix."""
    kept = observability[:, :, :order]
    return regress(kept[:-1].reshape(-1, order), kept[1:].reshape(-1, order)), kept[0]


def arx(records: Sequence[Record], lags: int) -> Array | None:
    """The least-squares ARX model in observer form, as `[[A, B, offset], [C, D, 0]]`."""
    u, y = _windows(records, lags + 1)
    regressors, k, m = _side_by_side(y[:, -2::-1], u[:, ::-1]), u.shape[2], y.shape[2]
    if len(u) < 2 * regressors.shape[1]:
        return None
    found, n = regress(regressors, y[:, -1]), lags * m
    of_outputs = found[:n].reshape(lags, m, m).transpose(0, 2, 1).reshape(n, m)
    of_inputs = found[n:-1].reshape(lags + 1, k, m).transpose(0, 2, 1).reshape(n + m, k)
    weights = np.zeros((n + m, n + k + 1))
    weights[:n, :n], weights[n:, :m] = np.eye(n, k=m), np.eye(m)
    weights[:n, :m], weights[:m, -1] = of_outputs, found[-1]
    weights[:n, n:-1], weights[n:, n:-1] = of_inputs[m:] + of_outputs @ of_inputs[:m], of_inputs[:m]
    return weights
