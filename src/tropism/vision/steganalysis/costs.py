"""The cost of changing each pixel, by S-UNIWARD (Holub, Fridrich and Denemark 2014) or by WOW
(Holub and Fridrich 2012). Both are low where wavelet coefficients are large in all directions.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tropism.core.compiled import kernel
from tropism.core.errors import InputError, unknown
from tropism.vision.steganalysis.pixels import tiles

METHODS = ("s-uniward", "wow")
WET_COST = 1e10
"""WOW's cost where a picture is flat."""

# fmt: off
LOW_PASS = np.array([
    -0.00011747678412476953, 0.0006754494064505693, -0.00039174037337694705, -0.004870352993451574,
    0.008746094047405777, 0.013981027917398282, -0.044088253930794755, -0.017369301001807547,
    0.12874742662047847, 0.0004724845739132828, -0.2840155429615469, -0.015829105256349306,
    0.5853546836542067, 0.6756307362972898, 0.31287159091429995, 0.05441584224310401,
])
"""The decomposition filter of the Daubechies wavelet with eight vanishing moments."""
# fmt: on
HIGH_PASS = LOW_PASS[::-1] * np.resize([-1, 1], len(LOW_PASS))

_TAPS = len(LOW_PASS)
_REACH = _TAPS - 1


def method_name(method: str) -> str:
    """The method as `METHODS` spells it."""
    if (name := str(method).lower()) not in METHODS:
        raise InputError(unknown("method", method, METHODS))
    return name


def cost_map(channel: ArrayLike, method: str) -> NDArray[np.float64]:
    """Compute the cost of a change by ±1 at each pixel.

    Parameters
    ----------
    channel
        (H, W), with values from 0 to 255.
    method
        "s-uniward" or "wow".

    Returns
    -------
    ndarray
        float64, (H, W).

    Raises
    ------
    InputError
        If the method is unknown, or the channel is not as described.

    Examples
    --------
    >>> float(cost_map(np.zeros((8, 8), np.uint8), "wow").max())
    10000000000.0
    """
    method, samples = method_name(method), np.asarray(channel)
    if samples.ndim != 2 or not samples.size:
        raise InputError(f"the channel has shape {samples.shape}; expected (H, W)")
    if samples.dtype.kind not in "uif" or not 0 <= samples.min() <= samples.max() <= 255:
        raise InputError("the channel has samples outside 0 to 255; expected 8 bits")
    mirrored = np.pad(samples, _REACH, mode="symmetric")
    costs = np.empty(samples.shape)
    for rows, columns in tiles(mirrored.shape, 2 * _REACH, 2 * _REACH):
        part = _tile_costs(mirrored[rows, columns].astype(np.float64, order="C"), method)
        costs[rows.start :, columns.start :][: part.shape[0], : part.shape[1]] = part
    return costs


def _tile_costs(tile: NDArray[np.float64], method: str) -> NDArray[np.float64]:
    """Each filter is an outer product, so it runs as one pass down and one pass along.

    The tile is filtered as one long row. What wraps round its right edge is cut off at the end.
    """
    height, width = tile.shape
    total = np.zeros((height - 2 * _REACH, width))
    costs = total.reshape(-1)[: -2 * _REACH]
    for down, alongs in ((LOW_PASS, [HIGH_PASS]), (HIGH_PASS, [LOW_PASS, HIGH_PASS])):
        half = _correlate(tile.reshape(-1), down[::-1].copy(), width)
        for along in alongs:
            terms = _correlate(half, along[::-1].copy(), 1)
            np.abs(terms, out=terms)
            if method == "s-uniward":
                terms += 1
                np.reciprocal(terms, out=terms)
            sums = _correlate(_correlate(terms, np.abs(down), width), np.abs(along), 1)
            if method == "wow":
                np.reciprocal(np.maximum(sums, 1 / WET_COST, out=sums), out=sums)
            costs += sums
    return np.minimum(total, WET_COST, out=total)[:, : -2 * _REACH]


@kernel(fastmath=True)
def _correlate(
    values: NDArray[np.float64], taps: NDArray[np.float64], step: int
) -> NDArray[np.float64]:
    """Sums of `taps` times the values that lie `step` apart."""
    sums = np.empty(len(values) - _REACH * step)
    for i in range(len(sums)):
        total = 0.0
        for tap in range(_TAPS):
            total += taps[tap] * values[np.uint64(i + tap * step)]
        sums[i] = total
    return sums
