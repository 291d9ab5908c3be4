"""The measurements that the model is rebuilt from: a bounded set, with every kind of situation."""

import numpy as np
from numpy.typing import NDArray

from tropism.tuning.learning.fuzzy.scales import OPTIONS, features_of, filled, layout_of
from tropism.tuning.learning.protocol import Samples
from tropism.tuning.space import Space

SITUATION_CELLS, SETTING_CELLS = 5, 4
"""Cells along each input, by which crowding is judged."""


class Memory:
    """At most `room` samples. When full, it thins out where they crowd, the oldest first."""

    def __init__(self, space: Space, room: int) -> None:
        self._space, self.room, self.count, self.thinnings = space, room, 0, 0
        widths = len(space.inputs), len(space.knobs), len(space.metrics)
        self._held = Samples(np.empty(room, np.int64), *(np.empty((room, w)) for w in widths))

    def extend(self, samples: Samples) -> None:
        """Keep these too."""
        if self.count + len(samples.serials) > self.room:
            self._keep(Samples._make(map(np.concatenate, zip(self.latest(), samples, strict=True))))
        else:
            self._append(samples)

    def latest(self, after: int | None = None) -> Samples:
        """A copy of the samples, or of those after a serial, oldest first."""
        serials = self._held.serials[: self.count]
        first = 0 if after is None else np.searchsorted(serials, after, "right")
        return self._held.rows(np.arange(first, self.count))

    def _append(self, samples: Samples) -> None:
        for part, new in zip(self._held, samples, strict=True):
            part[self.count : self.count + len(new)] = new
        self.count += len(samples.serials)

    def _keep(self, samples: Samples) -> None:
        inputs, count = filled(samples.situations), len(samples.serials)
        layout = layout_of(self._space, inputs)
        split = 1 + int(np.maximum(layout[: len(self._space.inputs), OPTIONS], 1).sum())
        features = features_of(layout, np.zeros(count), inputs, samples.settings)[::-1]
        situations = _cells(features[:, :split] * SITUATION_CELLS)
        failed = np.isnan(samples.metrics[::-1]).all(axis=1)
        repeats = _ranks(_cells(np.c_[situations, features[:, split:] * SETTING_CELLS, failed]))
        by_novelty = np.argsort(repeats, kind="stable")
        crowding = np.empty(count, np.int64)
        crowding[by_novelty] = _ranks(situations[by_novelty])
        crowding[: self.room // 4] = -1  # the newest always stay
        kept = np.sort(count - 1 - np.argsort(crowding, kind="stable")[: self.room * 3 // 4])
        self.count = 0
        self.thinnings += 1
        self._append(samples.rows(kept))


def _cells(coordinates: NDArray[np.floating]) -> NDArray[np.intp]:
    """A number for each row's cell of the unit grid."""
    primes = np.random.default_rng(0).integers(2**62, size=coordinates.shape[1])
    return np.unique(np.floor(coordinates).astype(np.int64) @ primes, return_inverse=True)[1]


def _ranks(cells: NDArray[np.intp]) -> NDArray[np.intp]:
    """How many earlier rows share each row's cell."""
    order = np.argsort(cells, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(cells)) - np.searchsorted(cells[order], cells[order])
    return ranks
