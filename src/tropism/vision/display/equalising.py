"""Tone curves from histograms, and their slow movement over a video."""

import numpy as np
from numpy.typing import NDArray

from tropism.core.compiled import kernel

Curves = NDArray[np.float32]

EASING = 0.2
"""The share of the way to a frame's own curve that each of two smoothing stages goes a frame."""


@kernel
def equalise(counts: NDArray[np.int32], clip: float, stretch: float, top: float) -> Curves:
    """Curves from 0 to `top` for histograms (down, across, 256).

    A bin is cut at `clip` times the mean. What is kept is stretched to fill the range, by at most
    `stretch`, and any range still free is spread over all bins. With a stretch of 1 this is CLAHE.
    """
    curves = np.empty(counts.shape, np.float32)
    for i in range(counts.shape[0]):
        for j in range(counts.shape[1]):
            total = 0
            for grey in range(256):
                total += counts[i, j, grey]
            limit, kept = int(clip * total / 256), 0
            for grey in range(256):
                held = min(counts[i, j, grey], limit)
                curves[i, j, grey] = kept + held / 2
                kept += held
            gain = top * min(stretch / total, 1 / kept)
            spread = (top - gain * kept) / 256
            for grey in range(256):
                curves[i, j, grey] = curves[i, j, grey] * gain + spread * (grey + 0.5)
    return curves


@kernel
def follow(wanted: Curves, aims: Curves, curves: Curves, fastest: float) -> None:
    """Ease flat `aims` towards `wanted`, and `curves` towards those by at most `fastest`."""
    for i in range(len(wanted)):
        aims[i] += EASING * (wanted[i] - aims[i])
        curves[i] += min(max(EASING * (aims[i] - curves[i]), -fastest), fastest)
