"""What counts as an image here, and its division into tiles that fit in the cache."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tropism.core.errors import InputError

Pixels = NDArray[np.uint8]

MIN_SIDE = 8
"""Four residuals of a 5×5 filter in a row need this many pixels."""

TILE_ROWS, TILE_COLUMNS = 128, 512


def checked(image: ArrayLike, source: str = "the image") -> Pixels:
    """An 8-bit image as (H, W, channels), with one channel or three. Alpha is dropped."""
    pixels = np.asarray(image)
    if pixels.dtype != np.uint8:
        raise InputError(f"{source}: has {pixels.dtype} samples; expected 8 bits (uint8)")
    if pixels.ndim == 2:
        pixels = pixels[:, :, None]
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4):
        raise InputError(f"{source}: has shape {pixels.shape}; expected (H, W) or RGB (H, W, 3)")
    height, width = pixels.shape[:2]
    if min(height, width) < MIN_SIDE:
        raise InputError(
            f"{source}: is {width}×{height} pixels; expected {MIN_SIDE} a side or more"
        )
    return pixels[:, :, :3]


def tiles(
    shape: tuple[int, ...], extra_rows: int, extra_columns: int
) -> Iterator[tuple[slice, slice]]:
    """Overlapping tiles, such that each window of 1 + extra rows and columns is in just one."""
    for top in range(0, shape[0] - extra_rows, TILE_ROWS):
        for left in range(0, shape[1] - extra_columns, TILE_COLUMNS):
            yield (
                slice(top, top + TILE_ROWS + extra_rows),
                slice(left, left + TILE_COLUMNS + extra_columns),
            )
