"""A bounded table of measurements, which keeps what is rare and forgets what is repeated."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tropism.tuning.problem.likeness import Likeness
from tropism.tuning.problem.samples import Samples
from tropism.tuning.problem.space import Array, Indices, Mask, Space
from tropism.tuning.problem.utility import Warp

CAPACITY = 4096
RECENT_SHARE = 0.25
"""This share of the capacity holds the latest measurements, none left out."""
KEPT_SHARE = 0.75
"""Thinning leaves this share of the capacity."""
REPEATS_KEPT = 8
"""Of one setting in one kind of situation, thinning keeps the latest so many."""


class History:
    """Measurements in the order of their times, as columns. `history["metrics"]` is one column.

    Besides the fields of `Samples` it has `setting_ids`, which are equal for equal settings, and
    the `extra` columns, each given by the value of a row that does not set it. Rows for which the
    extra column `precious` is true outlast the others.
    """

    def __init__(self, space: Space, extra: Mapping[str, Any] | None = None) -> None:
        self.space, self.likeness = space, Likeness(space)
        self._scales = np.array([metric.scale or np.nan for metric in space.metrics.values()])
        self._blank: dict[str, Any] = {
            "serials": np.int64(0),
            "times": np.float64(0),
            "situations": np.zeros(len(space.inputs)),
            "settings": np.zeros(len(space.knobs)),
            "metrics": np.zeros(len(space.metrics)),
            "setting_ids": np.int64(0),
        } | {name: np.asarray(value) for name, value in (extra or {}).items()}
        # Columns are contiguous, since most questions scan one input or metric over all rows.
        self._columns = {
            name: np.empty((CAPACITY + 1, *blank.shape), blank.dtype, order="F")
            for name, blank in self._blank.items()
        }
        self._ids: dict[bytes, int] = {}
        self._count = self._added = self._refit_at = 0
        self.thinnings = 0
        self.warp = Warp.fitted(self._scales, self["metrics"])
        """Replaced, as is `typical`, whenever the measurements have doubled or outgrown it."""
        self.typical: Array = np.ones(len(space.metrics))

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, name: str) -> Any:
        return self._columns[name][: self._count]

    def samples(self) -> Samples:
        """Return a copy of all rows."""
        return Samples._make(np.array(self[name], order="C") for name in Samples._fields)

    def id_of(self, setting: Array) -> int:
        """Return the number that stands for a setting until the next thinning."""
        return self._ids.setdefault((setting.round(12) + 0.0).tobytes(), len(self._ids))

    def like(self, situation: Array) -> Indices:
        """Return the rows that were measured in a like situation."""
        return np.flatnonzero(self.likeness.like(situation, self["situations"].T))

    def is_strange(self, situation: Array) -> bool:
        """Say whether a situation is far from all that have been measured."""
        return self.likeness.is_strange(situation, self["situations"].T)

    def extend(self, samples: Samples, **extra: Any) -> None:
        """Add rows. Their extra columns are given by name."""
        given = samples._asdict() | extra
        start, count = 0, len(samples.serials)
        while start < count:
            if self._count >= CAPACITY:
                self._thin()
            end = min(count, start + CAPACITY - self._count)
            rows = slice(self._count, self._count + end - start)
            for name, column in self._columns.items():
                column[rows] = given[name][start:end] if name in given else self._blank[name]
            self._columns["setting_ids"][rows] = [
                self.id_of(setting) for setting in samples.settings[start:end]
            ]
            self._count, start = rows.stop, end
        self._added += count
        if self._added >= self._refit_at or not self.warp.covers(samples.metrics):
            self.refit()

    def refit(self) -> None:
        """Take the sizes of the inputs and the metrics anew."""
        self._refit_at = self._added + min(self._added, CAPACITY)
        self.likeness.fit(self["situations"].T)
        metrics = self["metrics"]
        self.warp = Warp.fitted(self._scales, metrics)
        seen = [column[~np.isnan(column)] for column in metrics.T]
        self.typical = np.array([np.median(each) if len(each) else 1.0 for each in seen])

    def keep(self, rows: Indices | Mask) -> None:
        """Keep only these rows, in this order."""
        kept = {name: self[name][rows] for name in self._columns}
        self._count = len(kept["serials"])
        for name, values in kept.items():
            self._columns[name][: self._count] = values

    def put_backdated_first(self) -> None:
        """Move the rows with a negative serial, which are older than the rest, before those."""
        backdated = self["serials"] < 0
        if backdated.any():
            self.keep(np.lexsort((np.where(backdated, self["times"], 0), ~backdated)))

    def _thin(self) -> None:
        """Drop old repeats first, then the oldest rows of the most crowded situations."""
        self.put_backdated_first()
        old = self._count - int(RECENT_SHARE * CAPACITY)
        _, cells = np.unique(
            np.column_stack([self.likeness.cells(self["situations"]), np.zeros(self._count)]),
            axis=0,
            return_inverse=True,
        )
        cells = cells.ravel()
        _, pairs, repeats = np.unique(
            cells * len(self._ids) + self["setting_ids"], return_inverse=True, return_counts=True
        )
        surplus = ranks_from_last(pairs) >= REPEATS_KEPT
        crowding = ranks_from_last(cells) / np.minimum(repeats[pairs], REPEATS_KEPT)
        if "precious" in self._columns:
            crowding[self["precious"]] /= CAPACITY
        order = np.lexsort((-np.arange(old), crowding[:old], surplus[:old]))
        room = int(KEPT_SHARE * CAPACITY) - (self._count - old)
        self.keep(np.concatenate([np.sort(order[:room]), np.arange(old, self._count)]))
        self._ids = {}
        self["setting_ids"][:] = [self.id_of(setting) for setting in self["settings"]]
        self.thinnings += 1


def ranks_from_last(groups: Indices) -> Indices:
    """Return, for each entry, how many later ones belong to its group.

    >>> ranks_from_last(np.array([7, 3, 7, 7])).tolist()
    [2, 0, 1, 0]
    """
    order = np.argsort(groups, kind="stable")
    in_order = groups[order]
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.searchsorted(in_order, in_order, "right") - 1 - np.arange(len(groups))
    return ranks
