"""The paper's descriptor: histograms of where a rotating half filter answers most and least."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tropism.core.compiled import kernel
from tropism.core.errors import InputError
from tropism.vision.descriptor.sampling import Floats

Shorts = NDArray[np.int16]
Ints = NDArray[np.int32]

SIDE = 41
LENGTH = 256
ACROSS, ALONG = 1, 6  # the paper's λ and μ
ANGLES, BINS, BLOCKS = 72, 8, 4
TOLERANCE = 1e-9

REACH = 3 * ALONG
PADDED = SIDE + 2 * REACH
LANES = 32
"""Patches are interleaved this many at a time: each tap is then a whole, aligned cache line."""
LINE = SIDE * LANES
PASS = 8
"""Taps added in one pass over a line."""
PEAK, UNIT = 32_000, 2**18
"""Filters run in 16-bit fixed point, which is faster than floats. A patch is stretched to ±PEAK
and a weight of 1 is UNIT. A product keeps its upper 16 bits, and so does the sum of a pass,
whose weights add up to under a quarter."""
SHIFT = 3
"""A whole response needs this many bits more. So it is summed twice, as mixed widths would not
vectorise: shifted, for its upper bits, and left to wrap round, for its lower ones."""
HEAVY = 9
"""The passes that hold a filter's large weights. All the rest fit in the lower bits together."""


class Taps(NamedTuple):
    """All filters end to end, each filled up with zeros to a multiple of `PASS`."""

    offsets: NDArray[np.uint64]  # into the interleaved, padded patches
    weights: Shorts
    starts: NDArray[np.int64]
    biases: Shorts  # what a filter loses, on average, by rounding each product down


def rsd_hog(patches: ArrayLike) -> Floats:
    """Compute the RSD-HoG descriptor of ready-cut patches, without smoothing them.

    After Venkatrayappa, Montesinos and Diep, "Intermediate Report on RSD-HoG";
    `docs/descriptor.md` fixes what they leave open.

    Parameters
    ----------
    patches
        Grey values, (n, 41, 41).

    Returns
    -------
    ndarray
        float32, (n, 256). A row has length 1, or is zeros for a flat patch.

    Raises
    ------
    InputError
        If the patches have another shape.

    Examples
    --------
    >>> rsd_hog(np.full((2, 41, 41), 7)).any(axis=1).tolist()
    [False, False]
    """
    try:
        given = np.asarray(patches)
    except ValueError as error:
        raise InputError(f"patches differ in shape; expected ({SIDE}, {SIDE}) for each") from error
    if given.shape[1:] != (SIDE, SIDE) or given.dtype.kind not in "buif":
        raise InputError(
            f"patches are {given.dtype} of shape {given.shape}; "
            f"expected numbers of shape (n, {SIDE}, {SIDE})"
        )
    rows = np.zeros((len(given), LENGTH), np.float32)
    taps, padded = _taps(), _aligned(PADDED * PADDED * LANES, np.int16)
    upper, lower = _aligned(2 * LINE, np.int16).reshape(2, LINE)
    most, least = _aligned(2 * LINE, np.int32).reshape(2, LINE)
    for start in range(0, len(given), LANES):
        batch = given[start : start + LANES].astype(np.float64)
        low, high = batch.min((1, 2), keepdims=True), batch.max((1, 2), keepdims=True)
        if not (finite := np.isfinite(low) & np.isfinite(high)).all():
            raise InputError(f"patch {start + finite.argmin()} holds NaN or infinity")
        swing = high / 2 - low / 2
        batch -= high / 2 + low / 2
        batch /= np.where(swing > 0, swing, np.inf)
        stretched = np.rint(batch * PEAK).transpose(1, 2, 0).astype(np.int16, order="C")
        _vote(stretched, *taps, padded, upper, lower, most, least, rows[start : start + LANES])
        rows[start : start + LANES][swing.ravel() == 0] = 0
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]
    np.divide(rows, lengths, out=rows, where=lengths > 0)
    return rows


def _aligned(size: int, kind: type) -> NDArray[Any]:
    spare: NDArray[Any] = np.zeros(size + LANES, kind)
    skip = -(spare.ctypes.data // spare.itemsize) % LANES
    return spare[skip : skip + size]


@cache
def _taps() -> Taps:
    dy, dx = np.mgrid[-REACH : REACH + 1, -REACH : REACH + 1].reshape(2, -1)
    places = ((dy + REACH) * PADDED + dx + REACH) * LANES
    offsets, weights = [], []
    for angle in np.arange(ANGLES) * (2 * math.pi / ANGLES):
        u = dx * math.cos(angle) + dy * math.sin(angle)
        v = dx * math.sin(angle) - dy * math.cos(angle)
        inside = (abs(u) <= 3 * ACROSS + TOLERANCE) & (v >= -TOLERANCE) & (v <= REACH + TOLERANCE)
        inside &= abs(u) > TOLERANCE
        u, v = u[inside], v[inside]
        weight = u * np.exp(-((u / ACROSS) ** 2 + (v / ALONG) ** 2) / 2)
        weight[abs(v) <= TOLERANCE] /= 2
        weight /= np.where(u > 0, weight[u > 0].sum(), -weight[u < 0].sum())
        # Rounding the running sum keeps the total at exactly 0.
        weight = np.diff(np.rint(weight.cumsum() * UNIT), prepend=0)
        spare = (0, -len(weight) % PASS)
        offset, weight = np.pad(places[inside], spare, "edge"), np.pad(weight, spare)
        # Dealt out by size, so that no pass is heavy enough to overflow.
        heavy, light = np.split(np.argsort(-abs(weight), kind="stable"), [HEAVY * PASS])
        hands = heavy.reshape(PASS, HEAVY)
        hands[1::2] = hands[1::2, ::-1]
        dealt = np.concatenate([hands.T.ravel(), np.sort(light)])
        offsets.append(offset[dealt])
        weights.append(weight[dealt])
    return Taps(
        np.concatenate(offsets).astype(np.uint64),
        np.concatenate(weights).astype(np.int16),
        np.cumsum([0, *map(len, weights)], dtype=np.int64),
        np.array([np.count_nonzero(each) // 2 for each in weights], np.int16),
    )


@kernel
def _vote(
    patches: Shorts,
    offsets: NDArray[np.uint64],
    weights: Shorts,
    starts: NDArray[np.int64],
    biases: Shorts,
    padded: Shorts,
    upper: Shorts,
    lower: Shorts,
    most: Ints,
    least: Ints,
    rows: Floats,
) -> None:
    """Add the votes of (41, 41, n ≤ LANES) patches to `rows`. `padded` to `least` are scratch."""
    for y in range(PADDED):
        row = min(max(y - REACH, 0), SIDE - 1)
        for x in range(PADDED):
            column = min(max(x - REACH, 0), SIDE - 1)
            for lane in range(len(rows)):
                padded[np.uint64((y * PADDED + x) * LANES + lane)] = patches[row, column, lane]

    for y in range(SIDE):
        line = np.uint64(y * PADDED * LANES)
        most[:], least[:] = -(2**30), 2**30
        for angle in range(ANGLES):
            for tap in range(starts[angle], starts[angle + 1], PASS):
                heavy = tap < starts[angle] + HEAVY * PASS
                _add_taps(padded, line, offsets, weights, tap, heavy, upper, lower)
            # The bin rides in the three lowest bits, which spares a branch.
            tag = np.int32(biases[angle] * BINS + angle // (ANGLES // BINS))
            for i in range(LINE):
                rough = np.int32(upper[i] << SHIFT)
                response = np.int32(rough + np.int16(lower[i] - rough))
                tagged = np.int32(np.int32(response * BINS) + tag)
                most[i], least[i] = max(most[i], tagged), min(least[i], tagged)
                upper[i] = lower[i] = 0
        for x in range(SIDE):
            block = BLOCKS * min(y // (SIDE // BLOCKS), BLOCKS - 1)
            block += min(x // (SIDE // BLOCKS), BLOCKS - 1)
            for lane in range(len(rows)):
                i = x * LANES + lane
                vote = np.float32(most[i] // BINS - least[i] // BINS)
                rows[lane, BINS * block + most[i] % BINS] += vote
                rows[lane, LENGTH // 2 + BINS * block + least[i] % BINS] += vote


@kernel
def _times(weight: np.int16, value: np.int16) -> np.int16:
    return np.int16(np.int32(np.int32(weight) * np.int32(value)) >> 16)


@kernel(inline="always")
def _add_taps(
    padded: Shorts,
    row: np.uint64,
    at: NDArray[np.uint64],
    w: Shorts,
    t: int,
    heavy: bool,
    upper: Shorts,
    lower: Shorts,
) -> None:
    """Add taps t to t + 7, spelt out so that their weights stay in registers."""
    a0, a1, a2, a3 = row + at[t], row + at[t + 1], row + at[t + 2], row + at[t + 3]
    a4, a5, a6, a7 = row + at[t + 4], row + at[t + 5], row + at[t + 6], row + at[t + 7]
    w0, w1, w2, w3 = w[t], w[t + 1], w[t + 2], w[t + 3]
    w4, w5, w6, w7 = w[t + 4], w[t + 5], w[t + 6], w[t + 7]
    for index in range(LINE):
        i = np.uint64(index)
        total = _times(w0, padded[a0 + i]) + _times(w1, padded[a1 + i])
        total += _times(w2, padded[a2 + i]) + _times(w3, padded[a3 + i])
        total += _times(w4, padded[a4 + i]) + _times(w5, padded[a5 + i])
        part = np.int16(total + _times(w6, padded[a6 + i]) + _times(w7, padded[a7 + i]))
        if heavy:
            upper[i] += part >> SHIFT
        lower[i] += part
