"""Histograms of gradients in a patch, and their projection to a short unit vector."""

import math

import numpy as np
from numpy.typing import NDArray

from tropism.core.compiled import kernel
from tropism.vision.descriptor.sampling import Floats

BINS = 8
FLAT = 1e-3
"""A gradient under this many grey levels is the rounding of the pyramid, and has no vote."""

# atan(t) / (π/4) ≈ t + t (1 - t) (A + B t) on [0, 1], within a tenth of a degree.
_ATAN_A, _ATAN_B = np.float32(0.3116), np.float32(0.0844)


def histograms(patches: Floats, cells: int) -> Floats:
    """(n, cells² × 8) square roots of each patch's shares of the votes; zeros for a flat patch.

    An inner sample votes with the square root of its gradient's length, shared between the two
    nearest directions and the four nearest cells.
    """
    rows = np.empty((len(patches), cells * cells * BINS), np.float32)
    _histograms(patches, cells, rows)
    return rows


@kernel(fastmath=True)
def _histograms(patches: Floats, cells: int, rows: Floats) -> None:
    side = patches.shape[1]
    inner, flat = side - 2, patches.reshape(len(patches), side * side)
    # A spare cell on each side takes the share of the votes that falls off the grid.
    cell, share = np.empty(inner, np.uint32), np.empty(inner, np.float32)
    for i in range(inner):
        place = (i + 0.5) * cells / inner + 0.5
        cell[i], share[i] = int(place), place - int(place)
    span = inner * side - 2
    sector = np.empty(span, np.uint32)
    first, second = np.empty(span, np.float32), np.empty(span, np.float32)
    # Pooled down the columns first, so that one vote never waits for the one before it.
    columns = np.empty((cells + 2, inner, BINS), np.float32)
    grid = np.empty((cells + 2, BINS), np.float32)

    for n in range(len(patches)):
        _votes(flat[n], side, sector, first, second)
        columns[:] = 0
        for y in range(inner):
            above, lower = cell[y], share[y]
            below, upper = np.uint32(above + 1), np.float32(1) - lower
            for x in range(inner):
                at = np.uint64(y * side + x)
                this, following = sector[at], np.uint32((sector[at] + 1) & (BINS - 1))
                one, other = first[at], second[at]
                columns[above, x, this] += one * upper
                columns[above, x, following] += other * upper
                columns[below, x, this] += one * lower
                columns[below, x, following] += other * lower
        total = np.float32(0)
        for row in range(cells):
            grid[:] = 0
            for x in range(inner):
                left, right, part = cell[x], np.uint32(cell[x] + 1), share[x]
                for k in range(BINS):
                    votes = columns[row + 1, x, k]
                    grid[left, k] += votes - votes * part
                    grid[right, k] += votes * part
            for column in range(cells):
                for k in range(BINS):
                    rows[n, (row * cells + column) * BINS + k] = grid[column + 1, k]
                    total += grid[column + 1, k]
        scale = np.float32(1 / total if total > 0 else 0)
        for j in range(rows.shape[1]):
            rows[n, j] = math.sqrt(max(rows[n, j] * scale, np.float32(0)))


@kernel(fastmath=True)
def _votes(
    patch: Floats, side: int, sector: NDArray[np.uint32], first: Floats, second: Floats
) -> None:
    """Each gradient's sector of 45°, and its votes for the directions that bound the sector."""
    up, left, right, down = patch[1:], patch[side:], patch[side + 2 :], patch[2 * side + 1 :]
    for i in range(len(sector)):
        dx, dy = right[i] - left[i], down[i] - up[i]
        longer = max(abs(dx), abs(dy))
        t = min(abs(dx), abs(dy)) / max(longer, np.float32(FLAT))
        turn = t + t * (np.float32(1) - t) * (_ATAN_A + _ATAN_B * t)
        turn = np.float32(2) - turn if abs(dy) > abs(dx) else turn
        turn = np.float32(4) - turn if dx < 0 else turn
        turn = np.float32(8) - turn if dy < 0 else turn
        weight = np.sqrt(np.sqrt(dx * dx + dy * dy)) if longer > np.float32(FLAT) else np.float32(0)
        whole = np.int32(turn)
        part = weight * (turn - np.float32(whole))
        sector[i], first[i], second[i] = whole & (BINS - 1), weight - part, part


@kernel(fastmath=True)
def project(rows: Floats, mean: Floats, axes: Floats) -> Floats:
    """`(rows - mean) @ axes.T` at length 1; a row of zeros stays zeros.

    BLAS would round a row differently by its place among the others. The axes come in fours.
    """
    vectors = np.zeros((len(rows), len(axes)), np.float32)
    centred = np.empty(len(mean), np.float32)
    for n in range(len(rows)):
        total = length = np.float32(0)
        for j in range(len(mean)):
            centred[j] = rows[n, j] - mean[j]
            total += rows[n, j]
        if total == 0:
            continue
        for quad in range(len(axes) // 4):
            k = 4 * quad
            a = b = c = d = np.float32(0)
            for j in range(len(mean)):
                a += axes[k, j] * centred[j]
                b += axes[k + 1, j] * centred[j]
                c += axes[k + 2, j] * centred[j]
                d += axes[k + 3, j] * centred[j]
            vectors[n, k], vectors[n, k + 1], vectors[n, k + 2], vectors[n, k + 3] = a, b, c, d
            length += a * a + b * b + c * c + d * d
        scale = np.float32(1 / math.sqrt(length) if length > 0 else 0)
        for k in range(len(axes)):
            vectors[n, k] *= scale
    return vectors
