"""Step tests: logs with a few moves of the inputs, which start with the plant at rest.

If the first move comes early, a free initial state can take over the input's part, and the gain is
then arbitrary. So the rest before the log is written out, as rows that the search fits too.
"""

from collections.abc import Sequence

import numpy as np

from tropism.learn.identification.arrays import Indices
from tropism.learn.identification.refine import Record
from tropism.learn.identification.settings import StepTests


def _moves(record: Record, settings: StepTests) -> Indices:
    """The rows at which some input takes a new level. A measured input wavers about its levels."""
    moved = np.zeros(len(record.u) - 1, dtype=bool)
    for column in record.u.T:
        changes = np.abs(np.diff(column))
        leaps = changes > 10 * np.quantile(np.r_[0, changes], 0.75)
        if leaps.any() and leaps.sum() <= settings.max_moves:
            wavering = max(part.std() for part in np.split(column, np.flatnonzero(leaps) + 1))
            if wavering < settings.input_noise * np.ptp(column):
                changes = leaps
        moved |= changes > 0
    return np.flatnonzero(moved) + 1


def has_few_moves(records: Sequence[Record], settings: StepTests) -> bool:
    """Say whether the inputs move so seldom that a flexible model could fit anything."""
    count = sum(len(_moves(record, settings)) for record in records)
    return 0 < count <= settings.few_moves * records[0].u.shape[1]


def shows_no_curve(records: Sequence[Record], settings: StepTests) -> bool:
    """Say whether the inputs only switch a few times between two levels."""
    u = np.concatenate([record.u for record in records])
    return has_few_moves(records, settings) and all(len(np.unique(each)) <= 2 for each in u.T)


def resting_rows(record: Record, settings: StepTests) -> int:
    """How many rows at rest come before a step test's first move; 0 for any other log."""
    moves = _moves(record, settings)
    if not 0 < len(moves) <= settings.max_moves:
        return 0
    if moves[0] < settings.seen_rest and not has_few_moves([record], settings):
        return 0
    for column in record.y.T:
        known, before = column[~np.isnan(column)], column[: moves[0]]
        before = before[~np.isnan(before)]
        if not len(before):
            return 0
        if len(before) > 1 and len(known) > 3:
            noise = np.sqrt(np.mean(np.diff(known, 2) ** 2) / 6)
            drift = np.polyfit(np.arange(len(before)), before, 1)[0] * (len(before) - 1)
            chance = noise * np.sqrt(12 / len(before))
            # Hardly any drift over a few rows would still add up over the whole log.
            slight = settings.slight_drift * np.ptp(known) * len(before) / len(known)
            if abs(drift) > max(settings.drift_errors * chance, slight):
                return 0
    return int(moves[0])


def lengthened(record: Record, resting: int, settings: StepTests) -> Record:
    """The record with more rows at rest before it, if it has few moves and some rest."""
    added = int(settings.rest_share * len(record.u)) - resting
    if not resting or added <= 0 or not has_few_moves([record], settings):
        return record
    rest = record.u[:resting].mean(axis=0), np.nanmean(record.y[:resting], axis=0)
    parts = zip(rest, record, strict=True)
    return Record(*(np.vstack([np.tile(level, (added, 1)), rows]) for level, rows in parts))
