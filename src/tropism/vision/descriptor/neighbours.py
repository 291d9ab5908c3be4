"""Which keypoints of two pictures match."""

import numpy as np
from numpy.typing import NDArray

from tropism.vision.descriptor.geometry import REPROJECTION, Matrix
from tropism.vision.descriptor.sampling import Floats

RATIO = 0.85
"""The most that the distance to the nearest row may be of that to the second nearest."""


def mutual_neighbours(a: Floats, b: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Pairs of unit rows that are each other's nearest and pass the ratio test, clearest first.

    Rows of zeros never match.
    """
    in_a, in_b = np.flatnonzero(a.any(axis=1)), np.flatnonzero(b.any(axis=1))
    if len(in_a) < 1 or len(in_b) < 2:
        return in_a[:0], in_b[:0]
    cosines = a[in_a] @ b[in_b].T
    rows, nearest = np.arange(len(in_a)), cosines.argmax(axis=1)
    best = cosines[rows, nearest]
    mutual = best == cosines.max(axis=0)[nearest]
    cosines[rows, nearest] = -1
    rounding = 1e-5  # makes the ratio of two copies 1
    ratios = np.sqrt((1 - best).clip(rounding) / (1 - cosines.max(axis=1)).clip(rounding))
    kept = np.flatnonzero(mutual & (ratios < RATIO))
    kept = kept[np.argsort(ratios[kept], kind="stable")]
    return in_a[kept], in_b[nearest[kept]]


def distinct(a: Matrix, b: Matrix) -> NDArray[np.bool_]:
    """Which matches start and end away from every earlier one that is kept."""
    kept = np.ones(len(a), bool)
    starts, ends = a[:, 0] + 1j * a[:, 1], b[:, 0] + 1j * b[:, 1]
    for n in range(len(a)):
        if kept[n]:
            gaps = np.minimum(abs(starts[n + 1 :] - starts[n]), abs(ends[n + 1 :] - ends[n]))
            kept[n + 1 :] &= gaps > REPROJECTION
    return kept
