"""The changes that JPEG embedding tools make at a given payload. They carry no message."""

import numpy as np
from numpy.typing import NDArray

from tropism.vision.steganalysis.jpeg.coefficients import Coefficients

JPEG_METHODS = ("steghide", "outguess", "nsf5")

CHANGES_A_BIT = 0.6
"""Coefficients that Steghide and OutGuess change for a bit, with their corrections, as measured."""

STEGHIDE_BEYOND_TWO = 0.3
"""How readily Steghide swaps larger neighbouring magnitudes, beside 1 and 2, as measured."""

_LARGEST_SWAPPED = 32


def simulate_jpeg(
    cover: Coefficients, method: str, payload: float, random: np.random.Generator
) -> Coefficients:
    """A copy with the changes of `payload` bits for each AC coefficient that is not zero."""
    values = np.concatenate([blocks.ravel() for blocks in cover.components])
    if method == "nsf5":
        _shrink(values, payload, random)
    else:
        _swap(values, method, CHANGES_A_BIT * payload * cover.nonzero_ac, random)
    parts = np.split(
        values, np.cumsum([blocks.size for blocks in cover.components[:-1]], dtype=int)
    )
    shaped = (part.reshape(old.shape) for part, old in zip(parts, cover.components, strict=True))
    return Coefficients(tuple(shaped), cover.tables)


def _shrink(values: NDArray[np.int16], payload: float, random: np.random.Generator) -> None:
    """Lower random AC magnitudes by one, at the rate whose entropy is the payload."""
    rates = np.linspace(1e-9, 0.5, 2000)
    entropies = -(rates * np.log2(rates) + (1 - rates) * np.log2(1 - rates))
    places = np.flatnonzero(values)
    places = places[places % 64 > 0]
    changed = places[random.random(len(places)) < np.interp(payload, entropies, rates)]
    values[changed] -= np.sign(values[changed])


def _swap(
    values: NDArray[np.int16], method: str, changes: float, random: np.random.Generator
) -> None:
    """Exchange neighbouring values at random places, which keeps the histogram."""
    nonzero = random.permutation(np.flatnonzero(values))
    shuffled = values[nonzero]
    places = {v: nonzero[shuffled == v] for v in range(-_LARGEST_SWAPPED, _LARGEST_SWAPPED + 1)}
    weights = {}
    for low in range(-_LARGEST_SWAPPED, _LARGEST_SWAPPED):
        counts = len(places[low]), len(places[low + 1])
        if method == "steghide":
            weights[low] = min(counts) * (1 if low in (-2, 1) else STEGHIDE_BEYOND_TWO)
        elif low % 2 == 0 and low != 0:  # OutGuess replaces lowest bits, and spares 0 and 1
            weights[low] = max(counts)
    total = max(sum(weights.values()), 1)
    for low, weight in weights.items():
        wanted = random.poisson(changes / 2 * weight / total)
        count = min(wanted, len(places[low]), len(places[low + 1]))
        for value, other in ((low, low + 1), (low + 1, low)):
            values[places[value][:count]] = other
            places[value] = places[value][count:]
