"""The compiled steps of every feature: quantise residuals, then count runs of their values.

Numba widens small integers at each operation. The casts narrow them again, and the inner loops
index slices from zero, so that those loops compile to vector instructions.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tropism.core.compiled import kernel

_BLOCK = 2048  # sums that stay in the first-level cache
_VECTOR = 64  # rows are padded to this, since a loop's remainder runs a value at a time


class Counting(NamedTuple):
    """How values are counted."""

    limit: int
    """Values are clipped to ±limit."""
    length: int
    """Values in a run."""
    stride: int
    """Overlapping runs that one increment counts, in a table of longer runs."""
    dead_zone: int = 0
    """Values first move this far towards zero."""

    @property
    def bins(self) -> int:
        return int((2 * self.limit + 1) ** self.length)


def residual_levels(
    planes: NDArray[Any], filters: NDArray[Any], thresholds: NDArray[Any]
) -> NDArray[np.int8]:
    """For each filter, how many of `thresholds` each residual reaches, with its sign.

    `planes` is (rows, channels, columns), and the result (filters, rows, channels, columns)
    without the margin that the filters need.
    """
    _, channels, columns = planes.shape
    side = filters.shape[1]
    offsets = np.arange(side)[:, None] * channels * columns + np.arange(side)
    levels = np.zeros((len(filters), *planes.shape), np.int8)
    _quantise(
        planes.ravel(),
        filters.reshape(len(filters), -1).astype(planes.dtype),
        offsets.ravel(),
        thresholds.astype(planes.dtype),
        levels.reshape(len(filters), -1),
    )
    return levels[:, : 1 - side, :, : 1 - side]


@kernel
def _quantise(
    source: NDArray[Any],
    weights: NDArray[Any],
    offsets: NDArray[np.int64],
    thresholds: NDArray[Any],
    levels: NDArray[np.int8],
) -> None:
    sums = np.empty(_BLOCK, source.dtype)
    end = len(source) - offsets[-1]
    for start in range(0, end, _BLOCK):
        size = min(_BLOCK, end - start)
        for number in range(len(weights)):
            for i in range(size):
                sums[i] = 0
            for tap in range(len(offsets)):
                weight = weights[number, tap]
                if weight != 0:
                    shifted = source[start + offsets[tap] :]
                    for i in range(size):
                        sums[i] += weight * shifted[i]
            out = levels[number, start:]
            for threshold in thresholds:
                for i in range(size):
                    out[i] += np.int8(sums[i] >= threshold) - np.int8(sums[i] <= -threshold)


@kernel
def _combine(
    maps: NDArray[np.int8], group: NDArray[np.int64], counting: Counting, codes: NDArray[np.uint8]
) -> None:
    """A group's minimum or negated maximum, as codes from 0 to twice the limit."""
    a, b, c, d, e = maps[group[0]], maps[group[1]], maps[group[2]], maps[group[3]], maps[group[4]]
    limit, dead, minimum = np.int8(counting.limit), np.int8(counting.dead_zone), group[5] > 0
    for i in range(len(a)):
        low = min(a[i], b[i], c[i], d[i], e[i])
        high = max(a[i], b[i], c[i], d[i], e[i])
        value = low if minimum else np.int8(-high)
        value = np.int8(value - max(min(value, dead), np.int8(-dead)))
        codes[i] = max(min(value, limit), np.int8(-limit)) + limit


@kernel
def _count_windows(
    codes: NDArray[np.uint8],
    columns: int,
    starts: range,
    height: int,
    base: int,
    index: NDArray[np.uint16],
    counts: NDArray[np.uint32],
) -> None:
    """Count the columns of the windows of `height` rows, each read as a number in `base`."""
    for start in starts:
        for i in range(len(index)):
            index[i] = 0
        for row in range(start, start + height):
            line = codes[row * columns :]
            for i in range(len(index)):
                index[i] = index[i] * np.uint16(base) + line[i]
        for i in range(columns):
            counts[index[i]] += np.uint32(1)


@kernel
def count_runs(
    maps: NDArray[np.int8],
    columns: int,
    groups: NDArray[np.int64],
    counting: Counting,
    tables: NDArray[np.int64],
) -> None:
    """Add to `tables[g]` the runs down the columns of group g. A map is its rows, end to end."""
    rows, base, bins = maps.shape[1] // columns, 2 * counting.limit + 1, tables.shape[1]
    length, stride = counting.length, counting.stride
    runs = rows - length + 1
    strided = runs - runs % stride
    codes = np.zeros(maps.shape[1] + _VECTOR, np.uint8)
    index = np.empty(columns + -columns % _VECTOR, np.uint16)
    counts = np.empty(bins * base ** (stride - 1), np.uint32)
    for number in range(len(groups)):
        _combine(maps, groups[number], counting, codes)
        table = tables[number]
        for first, last, step in ((0, strided, stride), (strided, runs, 1)):
            if first == last:
                continue
            used = bins * base ** (step - 1)
            for i in range(used):
                counts[i] = 0
            height = length + step - 1
            _count_windows(codes, columns, range(first, last, step), height, base, index, counts)
            for _ in range(step):
                # The last values of a long run are one short run. Then drop its last value.
                for lead in range(0, used, bins):
                    part = counts[lead:]
                    for i in range(bins):
                        table[i] += part[i]
                used //= base
                for i in range(used):
                    total = 0
                    for last_value in range(base):
                        total += counts[np.uint64(i * base + last_value)]
                    counts[i] = total
