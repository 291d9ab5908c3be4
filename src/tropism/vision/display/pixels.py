"""The passes over a frame. A frame is (H, 3W) bytes; a pixel has a grey value and a tint.

Arithmetic is cast to 32 bits at each step, as Numba would widen it and halve the vector lanes.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy import float32, int32, uint32, uint64
from numpy.typing import NDArray

from tropism.core.compiled import kernel

Bytes = NDArray[np.uint8]

TINT_SIDE = 99
"""Tints lie on a square of redness by blueness, with this many steps a side."""

GOLDEN = 0.6180339887


@intrinsic  # type: ignore[untyped-decorator]
def _store_word(_: Any, row: Any, at: Any, word: Any) -> Any:
    """Write four bytes at any offset in one instruction. Numba has no unaligned views."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        start = context.make_array(signature.args[0])(context, builder, values[0]).data
        place = builder.bitcast(builder.gep(start, [values[1]]), values[2].type.as_pointer())
        builder.store(values[2], place, align=1)

    return types.void(row, types.intp, types.uint32), emit


def tint_step(difference: Any) -> Any:
    """A difference of codes as a step of 2 codes near grey, then of 4, then of 8."""
    near = min(max(int32(difference), int32(-24)), int32(24))
    middling = min(max(int32(difference), int32(-88)), int32(88))
    return int32(int32(near + near + middling + difference + 396) >> 3)


_tint_step = kernel(inline="always")(tint_step)


@kernel(inline="always")
def _grey(red: Any, green: Any, blue: Any) -> Any:
    """Nearly the code of the grey of equal luminance, taking sRGB's gamma as 2."""
    r, g, b = float32(red), float32(green), float32(blue)
    light = float32(0.2126) * r * r + float32(0.7152) * g * g + float32(0.0722) * b * b
    return int32(np.sqrt(light) + float32(0.5))


@kernel(fastmath=True)
def _describe(row: Bytes, shades: int, keys: NDArray[np.uint32]) -> None:
    """For each pixel, its tint's place in the palette above 8 bits of grey."""
    for x in range(len(keys)):
        red, green, blue = int32(row[3 * x]), int32(row[3 * x + 1]), int32(row[3 * x + 2])
        redness = _tint_step(int32(red - green))
        blueness = _tint_step(int32(blue - int32((red + green) >> 1)))
        keys[x] = int32(redness * TINT_SIDE + blueness) * (shades << 8) + _grey(red, green, blue)


@kernel(fastmath=True)
def count_greys(frame: Bytes, tiles_down: int, tiles_across: int, side: int) -> NDArray[np.int32]:
    """Histograms (down, across, 256) of side² pixels a tile, on rows that are each shifted anew."""
    height, width = frame.shape[0], frame.shape[1] // 3
    counts = np.zeros((tiles_down, tiles_across, 256), np.int32)
    pitch = (width << 16) // (tiles_across * side)
    for i in range(tiles_down * side):
        row = frame[(2 * i + 1) * height // (2 * tiles_down * side)]
        place = int((i % side * GOLDEN + 0.5) % 1 * pitch)
        for tile in range(tiles_across):
            histogram = counts[i // side, tile]
            for _ in range(side):
                x = 3 * (place >> 16)
                grey = _grey(row[uint64(x)], row[uint64(x + 1)], row[uint64(x + 2)])
                histogram[uint32(grey)] += 1
                place += pitch
    return counts


@kernel(inline="always")
def _store_last(row: Bytes, colour: Any) -> None:
    """A word would run into the next row, which another thread may have written."""
    row[-3], row[-2], row[-1] = colour & 255, (colour >> 8) & 255, colour >> 16


@kernel
def paint_global(
    frame: Bytes,
    curves: NDArray[np.float32],
    colours: NDArray[np.uint32],
    out: Bytes,
    first: int,
    last: int,
) -> None:
    """Redraw rows `first` to `last` by one curve (1, 1, 256), from grey to shade."""
    width, palette = frame.shape[1] // 3, colours.reshape(-1)
    keys, curve = np.empty(width, np.uint32), np.empty(256, np.uint32)
    for grey in range(256):
        curve[grey] = int(curves[0, 0, grey] + 0.5)
    for y in range(first, last):
        _describe(frame[y], colours.shape[1], keys)
        for x in range(width):
            key = keys[x]
            keys[x] = palette[uint32((key >> 8) + curve[uint32(key & 255)])]
        row = out[y]
        for x in range(width - 1):
            _store_word(row, 3 * x, keys[x])
        _store_last(row, keys[width - 1])


@kernel(inline="always")
def _between(at: int, size: int, tiles: int) -> tuple[int, float]:
    """The tile whose centre comes before a pixel, and how far on it is towards the next."""
    place = min(max((at + 0.5) * tiles / size - 0.5, 0.0), tiles - 1.0)
    return int(place), place - int(place)


@kernel(fastmath=True)
def paint_local(
    frame: Bytes,
    curves: NDArray[np.float32],
    colours: NDArray[np.uint32],
    out: Bytes,
    first: int,
    last: int,
) -> None:
    """Redraw rows by blending the curves (down, across, 256) of the four nearest tiles."""
    height, width, palette = frame.shape[0], frame.shape[1] // 3, colours.reshape(-1)
    down, across = curves.shape[0], curves.shape[1]
    keys = np.empty(width, np.uint32)
    starts, parts = np.empty(width, np.uint32), np.empty(width, np.uint32)
    for x in range(width):
        tile, part = _between(x, width, across)
        starts[x], parts[x] = tile * 256, int(part * 4096)
    # One row's curves in 1/256 of a shade, and a spare tile that never has weight.
    blended = np.zeros((across + 1) * 256, np.uint32)
    for y in range(first, last):
        tile, part = _between(y, height, down)
        above, below = curves[tile].reshape(-1), curves[min(tile + 1, down - 1)].reshape(-1)
        for i in range(across * 256):
            blended[i] = int32((above[i] + (below[i] - above[i]) * float32(part)) * float32(256))
        _describe(frame[y], colours.shape[1], keys)
        row, colour = out[y], uint32(0)
        for x in range(width):
            key = keys[x]
            at = uint64(starts[x] + (key & 255))
            left, right = blended[at], blended[at + uint64(256)]
            shade = uint32((left << 12) + (right - left) * parts[x] + (1 << 19)) >> 20
            colour = palette[uint32((key >> 8) + shade)]
            keys[x] = colour
        for x in range(width - 1):
            _store_word(row, 3 * x, keys[x])
        _store_last(row, colour)


@kernel
def mark_colours(pixels: Bytes, seen: NDArray[np.bool_]) -> None:
    """Note in `seen` (256, 256, 256) each colour of `pixels` (n, 3)."""
    for n in range(len(pixels)):
        seen[pixels[n, 0], pixels[n, 1], pixels[n, 2]] = True
