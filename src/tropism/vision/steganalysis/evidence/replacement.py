"""LSB replacement and its length, by the weighted stego-image estimate.

After Fridrich and Goljan (2004), Ker and Böhme (2008), and for messages that start at one end,
Ker (2007). Replacement only ever raises an even sample and lowers an odd one. So the error of a
prediction from the neighbours, signed by the sample's parity, has half the rate as its mean.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tropism.core.compiled import kernel
from tropism.vision.images import Pixels
from tropism.vision.images.stored import StoredPage
from tropism.vision.steganalysis.evidence.record import Evidence
from tropism.vision.steganalysis.suitability import essential_channels

Floats = NDArray[np.float64]

LEAST_RATE = 0.03
"""Bits a sample. The estimate for a clean photo can be off by nearly this much."""

LEAST_SCORE = 5.0
"""How many standard errors an estimate must stand above zero."""

SEQUENTIAL_RATES = (0.7, 1.4)
"""A message that is written straight on fills every sample, so its rate must be near 1."""

LEAST_PARITY_CHANGES = 0.25
"""Random bits differ from the one before in half of all places, and a drawing's in few."""

_FITTED_PIXELS = 20_000
_SEGMENT = 32  # pixels of a row whose sums are kept together
_SMALLEST_SIDE = 16
_GRID = 8
_STRETCH = 8  # segments
_FEWEST_GROUPS = 8


class _Sums(NamedTuple):
    """Sums over groups of samples, in the last axis in the order of the four names below."""

    by_place: Floats  # (rows, segments, 4)
    by_value: Floats  # (pairs of values, 2)


_WEIGHT, _ESTIMATE, _SAMPLES, _PARITY_CHANGES = range(4)


def lsb_replacement(page: StoredPage) -> list[Evidence]:
    """Find random bits in place of the lowest ones, in all channels or in one."""
    pixels = essential_channels(np.atleast_3d(page.pixels))
    height, width, channels = pixels.shape
    if page.indices is not None or min(height, width) < _SMALLEST_SIDE:
        return []
    planes = np.pad(np.moveaxis(pixels, 2, 0), ((0, 0), (1, 1), (1, 1)), "reflect")
    planes = np.ascontiguousarray(planes)
    each = [_sums(planes, channel) for channel in range(channels)]
    together = _Sums(*(np.sum(parts, axis=0) for parts in zip(*each, strict=True)))
    candidates = [("all channels", together, channels)]
    if channels == 3:
        candidates += zip(("red", "green", "blue"), each, (1, 1, 1), strict=True)
    found = []
    for name, sums, samples in candidates:
        if estimate := _sequential(sums.by_place, width) or _scattered(sums, height * width):
            score, carriers, where = estimate
            length = round(carriers * samples / 8)
            text = f"LSB replacement of about {length:,} bytes in {name}, {where}"
            found.append((score, Evidence("lsb-replacement", text, length)))
    return [max(found, key=lambda scored: scored[0])[1]] if found else []


def _rate(groups: Floats) -> tuple[float, float]:
    """The rate, and its standard error by how much the groups disagree."""
    weights, totals = groups[groups[:, _WEIGHT] > 0, :2].T
    if len(weights) < _FEWEST_GROUPS or weights.sum() ** 2 < _FEWEST_GROUPS * (weights**2).sum():
        return 0.0, np.inf
    rate = totals.sum() / weights.sum()
    return float(rate), float(np.linalg.norm(totals - rate * weights) / weights.sum()) + 1e-9


def _scattered(sums: _Sums, pixels: int) -> tuple[float, float, str] | None:
    """A rate must hold in all regions and at all brightnesses, as a flaw of the photo does not."""
    bands = np.array_split(sums.by_place, _GRID)
    regions = [part.sum(axis=(0, 1)) for band in bands for part in np.array_split(band, _GRID, 1)]
    rate, error = _rate(np.array(regions))
    if any(each[_PARITY_CHANGES] < rate / 4 * each[_SAMPLES] for each in regions):
        return None  # scattered bits would have speckled this smooth region too
    score = rate / max(error, _rate(sums.by_value)[1])
    if rate < LEAST_RATE or score < LEAST_SCORE:
        return None
    rate = min(rate, 1.0)
    return score, rate * pixels, f"spread over {rate:.0%} of the samples"


def _sequential(by_place: Floats, width: int) -> tuple[float, float, str] | None:
    for end, rows in (("first", by_place), ("last", by_place[::-1])):
        segments = rows.reshape(-1, 4)
        # The message ends before the first long stretch whose lowest bits are not random.
        changes = np.convolve(segments[:, _PARITY_CHANGES], np.ones(_STRETCH), "valid")
        samples = np.convolve(segments[:, _SAMPLES], np.ones(_STRETCH), "valid")
        regular = np.append(changes < LEAST_PARITY_CHANGES * samples, True)
        segments = segments[: regular.argmax() + _STRETCH - 1]
        count = int(np.cumsum(segments[:, _ESTIMATE] - segments[:, _WEIGHT] / 2).argmax()) + 1
        rate, error = _rate(segments[:count])
        if SEQUENTIAL_RATES[0] <= rate <= SEQUENTIAL_RATES[1] and rate > (LEAST_SCORE + 1) * error:
            whole_rows, more = divmod(count, rows.shape[1])
            pixels = whole_rows * width + more * _SEGMENT
            return rate / error, pixels, f"in {pixels:,} pixels from the {end} row on"
    return None


def _sums(planes: Pixels, channel: int) -> _Sums:
    height, width = planes.shape[1] - 2, planes.shape[2] - 2
    sums = _Sums(np.zeros((height, -(-width // _SEGMENT), 4)), np.zeros((128, 2)))
    _accumulate(planes, channel, _predictor(planes, channel), sums.by_place, sums.by_value)
    return sums


def _predictor(planes: Pixels, channel: int) -> NDArray[np.float32]:
    """Least-squares weights (channels, 3, 3) that predict a sample from all the others near it."""
    windows = np.lib.stride_tricks.sliding_window_view(planes, (3, 3), axis=(1, 2))
    step = max(1, round((planes[0].size / _FITTED_PIXELS) ** 0.5)) | 1
    design = (
        np.moveaxis(windows[:, ::step, ::step], 0, 2).reshape(-1, 9 * len(planes)).astype(float)
    )
    own = 9 * channel + 4
    wanted = design[:, own].copy()
    design[:, own] = 0
    trust = 1 / (5 + design[:, [own - 3, own - 1, own + 1, own + 3]].var(axis=1))
    gram = (design.T * trust) @ design + 1e-3 * np.eye(design.shape[1])
    return np.linalg.solve(gram, design.T @ (trust * wanted)).reshape(-1, 3, 3).astype(np.float32)


@kernel(fastmath=True)
def _accumulate(
    planes: Pixels, channel: int, taps: NDArray[np.float32], by_place: Floats, by_value: Floats
) -> None:
    width = planes.shape[2] - 2
    predicted = np.empty(width, np.float32)
    for y in range(planes.shape[1] - 2):
        predicted[:] = 0
        for other in range(len(planes)):
            for down in range(3):
                line, tap = planes[other, y + down], taps[other, down]
                for x in range(width):
                    predicted[x] += (
                        tap[0] * np.float32(line[x])
                        + tap[1] * np.float32(line[x + 1])
                        + tap[2] * np.float32(line[x + 2])
                    )
        above, row, below = planes[channel, y], planes[channel, y + 1], planes[channel, y + 2]
        for x in range(width):
            a, b, c, d = int(above[x + 1]), int(below[x + 1]), int(row[x]), int(row[x + 2])
            value = int(row[x + 1])
            by_place[y, x // _SEGMENT, _SAMPLES] += 1
            by_place[y, x // _SEGMENT, _PARITY_CHANGES] += (value ^ c) & 1
            least, most = min(a, b, c, d), max(a, b, c, d)
            # Flat and clipped areas have one parity of their own accord.
            if least == most or min(least, value) < 2 or max(most, value) > 253:
                continue
            weight = 1 / (5 + (a * a + b * b + c * c + d * d) / 4 - (a + b + c + d) ** 2 / 16)
            estimate = weight * (4 * (value & 1) - 2) * (value - predicted[x])
            by_place[y, x // _SEGMENT, _WEIGHT] += weight
            by_place[y, x // _SEGMENT, _ESTIMATE] += estimate
            by_value[value >> 1, _WEIGHT] += weight
            by_value[value >> 1, _ESTIMATE] += estimate
