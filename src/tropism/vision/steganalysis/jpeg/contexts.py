"""JPEG features: histograms of the coefficients, given how large their neighbours are.

Steghide and OutGuess keep a file's histogram, but put large values where the neighbours are small,
and small ones where they are large. These tables see that at once.
"""

import numpy as np
from numpy.typing import NDArray

from tropism.core.compiled import kernel
from tropism.vision.steganalysis.jpeg.coefficients import Blocks, Coefficients

BANDS = np.digitize(np.add.outer(np.arange(8), np.arange(8)), [1, 2, 3, 5, 8])
"""The frequency band of each of a block's 64 coefficients."""

LARGEST_NEIGHBOUR = 8
"""A neighbour's magnitude is cut to this."""

JOINT_LEVELS = np.digitize(np.arange(8 * LARGEST_NEIGHBOUR + 1), [1, 2, 3, 4, 6, 9, 13, 18, 26])
"""The class of the sum of all eight neighbours: four in the block, and four in the next blocks."""

SPLIT_LEVELS = np.digitize(np.arange(4 * LARGEST_NEIGHBOUR + 1), [1, 2, 4, 8])
"""The class of the sum of either four alone."""

LARGEST_VALUE = 6
"""A greater magnitude counts as 5 if it is odd and as 6 if it is even."""

GREY_JPEG_FEATURES, COLOUR_JPEG_FEATURES = 4_500, 6_120

Counts = NDArray[np.int64]


def jpeg_feature_row(coefficients: Coefficients) -> NDArray[np.float32]:
    """The submodels of `jpeg_features`, end to end."""
    return np.concatenate(list(jpeg_features(coefficients).values()), dtype=np.float32)


def jpeg_features(coefficients: Coefficients) -> dict[str, NDArray[np.float64]]:
    """The submodels in order of name, each as shares of all coefficients and of each context."""
    luma, *chroma = (count_contexts(blocks) for blocks in coefficients.components)
    tables = {
        "luma_joint": _folded(luma[0]),
        "luma_signed": luma[0],
        "luma_split": _folded(luma[1]),
    }
    if chroma:
        both = chroma[0][0] + chroma[1][0]
        tables["chroma_joint"] = _folded(both)
    submodels = {}
    for name, counts in sorted(tables.items()):
        smoothed = counts + 0.5
        submodels[name] = (counts / counts.sum()).ravel()
        submodels[f"{name}_given"] = (smoothed / smoothed.sum(axis=-1, keepdims=True)).ravel()
    if chroma:
        submodels["chroma_signed"] = (both / both.sum()).ravel()
    return dict(sorted(submodels.items()))


def _folded(counts: Counts) -> Counts:
    """Counts of magnitudes, from those of signed values."""
    magnitudes = counts[..., LARGEST_VALUE:].copy()
    magnitudes[..., 1:] += counts[..., LARGEST_VALUE - 1 :: -1]
    return magnitudes


def count_contexts(blocks: Blocks) -> tuple[Counts, Counts]:
    """Counts by (band, joint level, value), and by (band, outer level, inner level, value)."""
    bands, values, levels = BANDS.max() + 1, 2 * LARGEST_VALUE + 1, SPLIT_LEVELS.max() + 1
    joint = np.zeros((bands, JOINT_LEVELS.max() + 1, values), np.int64)
    split = np.zeros((bands, levels, levels, values), np.int64)
    sizes = np.minimum(np.abs(blocks), LARGEST_NEIGHBOUR).astype(np.uint8)
    sizes[:, :, 0, 0] = 0  # a block's mean says nothing about its texture
    _count(np.ascontiguousarray(blocks), np.pad(sizes, 1, "reflect"), joint, split)
    return joint, split


@kernel
def _count(blocks: Blocks, sizes: NDArray[np.uint8], joint: Counts, split: Counts) -> None:
    for y in range(blocks.shape[0]):
        for x in range(blocks.shape[1]):
            own = sizes[y + 1, x + 1]
            above, below = sizes[y, x + 1], sizes[y + 2, x + 1]
            left, right = sizes[y + 1, x], sizes[y + 1, x + 2]
            for v in range(1, 9):
                for u in range(1, 9):
                    outer = above[v, u] + below[v, u] + left[v, u] + right[v, u]
                    inner = own[v - 1, u] + own[v + 1, u] + own[v, u - 1] + own[v, u + 1]
                    value = blocks[y, x, v - 1, u - 1]
                    size = min(abs(value), LARGEST_VALUE - (value & 1))
                    place = LARGEST_VALUE + (size if value > 0 else -size)
                    band = BANDS[v - 1, u - 1]
                    joint[band, JOINT_LEVELS[outer + inner], place] += 1
                    split[band, SPLIT_LEVELS[outer], SPLIT_LEVELS[inner], place] += 1
