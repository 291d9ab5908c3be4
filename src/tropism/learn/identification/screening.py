"""Readings that the plant did not make: a logger's codes, dropouts, spikes, a stuck sensor.

A plant moves by steps that resemble the steps next to them. A fault leaps away, stays at one
value, and leaps back, and no input explains it.
"""

import re
from dataclasses import replace

import numpy as np

from tropism.learn.identification.arrays import Array, Indices, Mask
from tropism.learn.identification.causality import foretells_better
from tropism.learn.identification.records import Logs
from tropism.learn.identification.refine import Record, correlation
from tropism.learn.identification.settings import Screening
from tropism.learn.identification.starts import MAX_DELAY

_CODE = re.compile(r"-?(9{2,}(\.9+)?|3276[78]|3276\.[78]|65535|6553\.5|[\d.]+e\+[23]\d)")
_MOST_VALUES = 5
"""So many distinct values of a column can be codes, and so many are named in a warning."""


def screened(logs: Logs, settings: Screening) -> Logs:
    """The logs without their faults, and with a warning for each column that had some.

    A faulty output becomes a missing reading. A faulty input holds its value of the row before.
    """
    records = []
    faults: dict[str, list[float]] = {name: [] for name in (*logs.inputs, *logs.outputs)}
    for record in logs.records:
        bad_u = _by_column([_input_codes(column, settings) for column in record.u.T], record.u)
        u = _held(record.u, bad_u)
        bad_y = _by_column([_output_faults(each, u, settings) for each in record.y.T], record.y)
        # When the whole logger drops out, the inputs show the outputs' false value too.
        for column, bad in zip(record.y.T, bad_y.T, strict=True):
            alike = bad[:, None] & (record.u == column[:, None])
            bad_u |= alike & (_held(record.u, alike) != record.u)
        y = np.where(bad_y, np.nan, record.y)
        if settings.detect:
            bad_u |= _input_dropouts(Record(_held(record.u, bad_u), y), settings)
        records.append(Record(_held(record.u, bad_u), y))
        columns = zip(
            faults.values(), np.hstack(record).T, np.hstack([bad_u, bad_y]).T, strict=True
        )
        for values, column, bad in columns:
            values += column[bad].tolist()
    notes = [_warning(name, each, name in logs.inputs) for name, each in faults.items() if each]
    return replace(logs, records=records, warnings=[*logs.warnings, *notes])


def is_code(value: float) -> bool:
    """Say whether a value is spelt as loggers spell a missing reading.

    >>> is_code(-999), is_code(65535), is_code(98)
    (True, True, False)
    """
    return bool(_CODE.fullmatch(f"{value:.10g}"))


def _by_column(masks: list[Mask], like: Array) -> Mask:
    return np.array(masks, dtype=bool).reshape(like.shape[::-1]).T


def _warning(name: str, values: list[float], is_input: bool) -> str:
    distinct = list(dict.fromkeys(f"{value:g}" for value in values))
    shown = ", ".join(distinct[:_MOST_VALUES]) + ", …" * (len(distinct) > _MOST_VALUES)
    mend = "replaced by the value before" if is_input else "left out"
    causes = "dropouts or codes" if is_input else "dropouts, codes, spikes or a stuck sensor"
    return f'{len(values)} reading(s) of "{name}" were {mend}, as {causes} ({shown})'


def _held(u: Array, bad: Mask) -> Array:
    """Each bad value replaced by the last good one, or at the start by the first good one."""
    if not bad.any():
        return u
    rows = np.where(bad, np.argmin(bad, axis=0), np.arange(len(u))[:, None])
    return np.take_along_axis(u, np.maximum.accumulate(rows, axis=0), axis=0)


def _input_codes(column: Array, settings: Screening) -> Mask:
    """An input may leap as it likes, so only values that are spelt like codes are suspect."""
    bad = np.isin(column, settings.codes)
    levels = np.unique(column[~bad & ~np.isnan(column)])
    if not settings.detect or len(levels) < 3:
        return bad
    ends = np.unique(np.r_[levels[:_MOST_VALUES], levels[-_MOST_VALUES:]])
    suspects = np.array([each for each in ends if is_code(each)])
    rest = levels[~np.isin(levels, suspects)]
    if len(rest) > 1:
        distances = np.maximum(rest[0] - suspects, suspects - rest[-1])
        bad |= np.isin(column, suspects[distances > settings.code_distance * np.ptp(rest)])
    return bad


def _input_dropouts(record: Record, settings: Screening) -> Mask:
    """Zeros that stand clear of an input's other values, and that the outputs do not answer.

    A pump that really stopped shows in the outputs, so the zeros then help to foretell them.
    """
    bad = np.zeros(record.u.shape, dtype=bool)
    for place, column in enumerate(record.u.T):
        zeros, rest = column == 0, column[column != 0]
        if not 0 < zeros.mean() < 0.25 or not np.ptp(rest) or np.isnan(record.y).all():
            continue
        # A run of zeros at either end is the usual rest before or after an experiment.
        inner = np.maximum.accumulate(~zeros) & np.maximum.accumulate(~zeros[::-1])[::-1]
        if max(rest.min(), -rest.max()) < settings.clearance * np.ptp(rest):
            continue
        bad[:, place] = zeros & inner
        held = Record(_held(record.u, bad), record.y)
        bad[:, place] &= bad[:, place].any() and foretells_better(held, record, place)
    return bad


def _stuck(y: Array, settings: Screening) -> Mask:
    """Long runs of one value from a sensor that otherwise keeps moving.

    Such a run ends in a leap, or a noisy sensor stops dead for it. One at the least or greatest
    reading is left alone, because a sensor's limit looks the same.
    """
    rows, found = np.flatnonzero(~np.isnan(y)), np.zeros(len(y), dtype=bool)
    known = y[rows]
    firsts = np.flatnonzero(np.diff(known, prepend=np.nan) != 0)
    lengths = np.diff(firsts, append=len(known))
    long = (lengths >= settings.stuck_rows) & (firsts > 0)
    if len(firsts) < settings.stuck_rows or not long.any() or np.mean(lengths > 1) > 0.3:
        return found
    changes = np.diff(known[firsts])
    bends = np.diff(changes)
    is_noisy = np.mean(bends[1:] * bends[:-1] < 0) > 0.5
    brisk = max(np.median(np.abs(changes)) / 2, 5 * np.abs(changes).min())
    for first, end in zip(firsts[long], (firsts + lengths)[long], strict=True):
        after = np.abs(np.diff(known[end - 1 : end + 5]))
        leaps = len(after) > 2 and after[0] > settings.repeated_leap * after[1:].max()
        stops_dead = is_noisy and abs(known[first] - known[first - 1]) > brisk
        if (leaps or stops_dead) and known.min() < known[first] < known.max():
            found[rows[first + 1 : end]] = True
    return found


def _output_faults(column: Array, u: Array, settings: Screening) -> Mask:
    bad = _input_codes(column, settings)
    if not settings.detect:
        return bad
    for _ in range(_MOST_VALUES):  # one fault may hide behind another
        y = np.where(bad, np.nan, column)
        if np.isnan(y).all():
            break
        values = sorted({np.nanmin(y), np.nanmax(y), 0.0}, key=abs, reverse=True)
        false = next((v for v in values if _is_false_value(y, v, u, settings)), None)
        found = _spikes(y, u, settings) if false is None else column == false
        if not found.any():
            break
        bad |= found
    y = np.where(bad, np.nan, column)
    return bad | _spikes(y, u, settings) | _stuck(y, settings)


def _is_false_value(y: Array, value: float, u: Array, settings: Screening) -> bool:
    """Say whether the readings typically leap to this one value and back."""
    at = y == value
    rows = np.flatnonzero(~at & ~np.isnan(y))
    if not at.any() or len(np.unique(y[rows[:: 1 + len(rows) // 5000]])) < 3:
        return False
    rest = y[rows]
    # Each run of the value lies between the other readings at `after - 1` and at `after`.
    after = np.unique(np.searchsorted(rows, np.flatnonzero(at)))
    sides = np.pad(rest, 1, mode="edge")
    before_gap, after_gap = sides[after] - value, sides[after + 1] - value
    leaps = np.minimum(np.abs(before_gap), np.abs(after_gap)) * (before_gap * after_gap > 0)
    leaps /= _usual_steps(rest, after - 1, after)
    # Only zero is false by habit. Another value, or one at the log's ends where it may be the rest
    # before a step, must also stand clear of all other readings.
    inner = (after > 0) & (after < len(rest))
    outside = max(rest.min() - value, value - rest.max())
    if (value or not inner.any()) and outside < settings.clearance * np.ptp(rest):
        return False
    least = settings.repeated_leap if len(after) >= 3 else settings.spike_leap
    if np.median(leaps) <= least:
        return False
    return not _explained(y, at, rows, u, settings)


def _spikes(y: Array, u: Array, settings: Screening) -> Mask:
    """Lone readings of any value that leap away from both neighbours."""
    rows, found = np.flatnonzero(~np.isnan(y)), np.zeros(len(y), dtype=bool)
    if len(rows) < 5:
        return found
    known = y[rows]
    rise, fall = known[1:-1] - known[:-2], known[1:-1] - known[2:]
    height = np.minimum(np.abs(rise), np.abs(fall)) * (rise * fall > 0)
    # A plant that peaks after a step of its input does not fall back within one row.
    peaks = np.flatnonzero(height > 2 * np.abs(rise - fall)) + 1
    peaks = peaks[height[peaks - 1] > 2 * np.quantile(np.abs(np.diff(known)), 0.9)]
    steps = _usual_steps(known, peaks - 1, peaks + 1)
    found[rows[peaks[height[peaks - 1] > settings.spike_leap * steps]]] = True
    if found.any() and _explained(y, found, rows[~found[rows]], u, settings):
        found[:] = False
    return found


def _usual_steps(readings: Array, before: Indices, after: Indices) -> Array:
    """The size of the two steps up to each of `before` and the two on from `after`, or the usual.

    The second largest of the four stands for them, since another fault may be among them.
    """
    steps = np.abs(np.diff(readings))
    moves = steps[steps > 0]
    usual = max(float(np.median(steps)), float(moves.min())) if len(moves) else np.inf
    padded = np.pad(steps, 3, mode="reflect" if len(steps) > 3 else "constant")
    near = np.sort(
        [padded[before + 1], padded[before + 2], padded[after + 3], padded[after + 4]], 0
    )
    return np.asarray(np.maximum(near[-2], usual))


def _explained(y: Array, suspect: Mask, sound: Indices, u: Array, settings: Screening) -> bool:
    """Say whether the suspect readings follow some input, as the answers to pulses do."""
    departure = np.where(suspect, y - np.interp(np.arange(len(y)), sound, y[sound]), 0)
    leaps, moves = np.diff(departure)[:, None], np.diff(u, axis=0)
    lags = min(MAX_DELAY, len(y) // 12) + 1
    return bool(np.abs(correlation(leaps, moves, lags)).max(initial=0) > settings.explained)
