"""The noise that an ideal coder would leave at a given payload. It carries no message."""

import math
import warnings

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tropism.core.errors import InputError, InputWarning
from tropism.vision.steganalysis.costs import cost_map, method_name
from tropism.vision.steganalysis.pixels import Pixels, checked

MAX_PAYLOAD = math.log2(3)

_CHUNK = 2**16  # pixels at a time, which bounds the memory
_BIN_SHIFT = 18  # a float32 keeps its exponent and five bits: 32 bins an octave
_BINS = 2 ** (31 - _BIN_SHIFT)
_LOG_LAMBDA_RANGE = (-40.0, 20.0)
_BISECTIONS = 26


def check_payload(payload: float) -> None:
    """Refuse a payload that changes by ±1 cannot carry."""
    if not 0 <= payload <= MAX_PAYLOAD:
        raise InputError(
            f"the payload is {payload}; expected 0 to log2(3) = 1.585 bits a pixel and channel"
        )


def simulate(
    image: ArrayLike, method: str, payload: float, seed: int | np.random.Generator | None = None
) -> Pixels:
    """Make the ±1 changes that an ideal coder would make to hide a payload.

    Parameters
    ----------
    image
        uint8, grey (H, W) or RGB (H, W, 3).
    method
        "s-uniward" or "wow".
    payload
        Bits a pixel and channel, from 0 to log₂3.
    seed
        A seed or a generator.

    Returns
    -------
    ndarray
        A changed copy of the image.

    Raises
    ------
    InputError
        If an argument is not as described.

    Examples
    --------
    >>> white = np.full((32, 32), 255, np.uint8)
    >>> np.unique(simulate(white, "s-uniward", 0.4, seed=1)).tolist()
    [254, 255]
    """
    method = method_name(method)
    check_payload(payload)
    stego = np.array(image, order="C")
    channels = checked(stego)
    random = np.random.default_rng(seed)
    for number in range(channels.shape[2] if payload else 0):
        channel = channels[:, :, number]
        costs, samples = cost_map(channel, method).ravel(), channel.flatten()
        steepness = _solve_lambda(costs, samples, payload)
        for start in range(0, len(samples), _CHUNK):
            part = samples[start : start + _CHUNK]
            weight = np.exp(-steepness * costs[start : start + _CHUNK])
            up, down = weight * (part < 255), weight * (part > 0)
            draw = random.random(len(part)) * (1 + up + down)
            part += draw < up
            part -= (draw >= up) & (draw < up + down)
        channel[:] = samples.reshape(channel.shape)
    return stego


def _solve_lambda(costs: NDArray[np.float64], samples: Pixels, payload: float) -> float:
    """The λ at which the mean entropy of the changes is `payload`.

    Pixels of nearly equal cost are pooled first, so the search does not pass over the image.
    """
    counts, sums = np.zeros(2 * _BINS), np.zeros(2 * _BINS)
    for start in range(0, len(samples), _CHUNK):
        cost, part = costs[start : start + _CHUNK], samples[start : start + _CHUNK]
        bins = cost.astype(np.float32).view(np.int32) >> _BIN_SHIFT
        bins = 2 * bins + ((part > 0) & (part < 255))
        counts += np.bincount(bins, minlength=len(counts))
        sums += np.bincount(bins, cost, len(sums))
    used = np.flatnonzero(counts)
    share, cost, ways = counts[used] / len(samples), sums[used] / counts[used], 1 + used % 2

    def bits(steepness: float) -> float:
        exponent = steepness * cost
        odds = ways * np.exp(-exponent)
        return float(share @ (np.log1p(odds) + exponent * odds / (1 + odds))) / math.log(2)

    if payload > bits(0) + 1e-9:
        message = "saturated pixels leave no room for the whole payload; embedding what fits"
        warnings.warn(message, InputWarning, stacklevel=3)
    low, high = _LOG_LAMBDA_RANGE
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        low, high = (middle, high) if bits(math.exp(middle)) > payload else (low, middle)
    return math.exp(low)
