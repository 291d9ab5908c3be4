"""The passes over a frame. A frame is (H, 3W) bytes; a pixel has a grey value and a tint.

A row goes through several short loops, as each then vectorises at its own narrow type. The casts
keep Numba from widening to 64 bits.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic
from numpy import float32, int16, int32, uint8, uint16, uint32, uint64
from numpy.typing import NDArray

from tropism.core.compiled import kernel

Bytes = NDArray[np.uint8]
Words = NDArray[np.uint32]

TINT_SIDE = 99
"""Tints lie on a square of redness by blueness, with this many steps a side."""

GOLDEN = 0.6180339887


def _unaligned_store(_: Any, row: Any, at: Any, word: Any) -> Any:
    """Write four bytes at any offset in one instruction. Numba has no unaligned views."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        start = context.make_array(signature.args[0])(context, builder, values[0]).data
        place = builder.bitcast(builder.gep(start, [values[1]]), values[2].type.as_pointer())
        builder.store(values[2], place, align=1)

    return types.void(row, types.intp, types.uint32), emit


_store_word: Any = intrinsic(_unaligned_store)


def tint_step(difference: Any) -> Any:
    """An int16 difference of codes in steps of 2 codes near grey, then of 4, then of 8."""
    near = int16(min(max(difference, int16(-24)), int16(24)))
    middling = int16(min(max(difference, int16(-88)), int16(88)))
    return uint16(uint16(near + near + middling + difference + 396) >> uint16(3))


_tint_step = kernel(inline="always")(tint_step)


@kernel(inline="always")
def _grey(red: Any, green: Any, blue: Any) -> Any:
    """Nearly the code of the grey of equal luminance, taking sRGB's gamma as 2."""
    r, g, b = float32(red), float32(green), float32(blue)
    light = float32(0.2126) * r * r + float32(0.7152) * g * g + float32(0.0722) * b * b
    return int32(np.sqrt(light) + float32(0.5))


@kernel(fastmath={"contract"})
def _describe(
    row: Bytes, shades: int, planes: Bytes, tints: NDArray[np.uint16], keys: Words
) -> None:
    """For each pixel a key: where its tint's shades begin in the palette, above 8 bits of grey."""
    red, green, blue = planes[0], planes[1], planes[2]
    for x in range(len(keys)):
        red[x], green[x], blue[x] = row[3 * x], row[3 * x + 1], row[3 * x + 2]
    for x in range(len(keys)):
        yellow = uint8((red[x] + green[x] + 1) >> 1)
        redness = _tint_step(int16(int16(red[x]) - int16(green[x])))
        tints[x] = redness * TINT_SIDE + _tint_step(int16(int16(blue[x]) - int16(yellow)))
    for x in range(len(keys)):
        keys[x] = tints[x] * (shades << 8) + _grey(red[x], green[x], blue[x])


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
def _store_last(row: Bytes, colour: int) -> None:
    """A word here would run into the next row, which another thread may have written."""
    row[-3], row[-2], row[-1] = colour & 255, (colour >> 8) & 255, colour >> 16


@kernel
def _paint_row(palette: Words, keys: Words, curve: Words, row: Bytes) -> None:
    for x in range(len(keys) - 1):
        key = keys[x]
        _store_word(row, 3 * x, palette[uint64(key >> 8) + curve[uint64(key & 255)]])
    _store_last(row, palette[uint64(keys[-1] >> 8) + curve[uint64(keys[-1] & 255)]])


@kernel
def _scratch(width: int) -> tuple[Bytes, NDArray[np.uint16], Words]:
    return np.empty((3, width), np.uint8), np.empty(width, np.uint16), np.empty(width, np.uint32)


@kernel
def paint_global(
    frame: Bytes, curves: NDArray[np.float32], colours: Words, out: Bytes, first: int, last: int
) -> None:
    """Redraw rows `first` to `last` by one curve (1, 1, 256), from grey to shade."""
    width, palette = frame.shape[1] // 3, colours.reshape(-1)
    planes, tints, keys = _scratch(width)
    curve = np.empty(256, np.uint32)
    for grey in range(256):
        curve[grey] = int(curves[0, 0, grey] + 0.5)
    for y in range(first, last):
        _describe(frame[y], colours.shape[1], planes, tints, keys)
        _paint_row(palette, keys, curve, out[y])


@kernel(inline="always")
def _between(at: int, size: int, tiles: int) -> tuple[int, float]:
    """The tile whose centre comes before a pixel, and how far on it is towards the next."""
    place = min(max((at + 0.5) * tiles / size - 0.5, 0.0), tiles - 1.0)
    return int(place), place - int(place)


@kernel
def paint_local(
    frame: Bytes, curves: NDArray[np.float32], colours: Words, out: Bytes, first: int, last: int
) -> None:
    """Redraw rows by blending the curves (down, across, 256) of the four nearest tiles."""
    height, width, palette = frame.shape[0], frame.shape[1] // 3, colours.reshape(-1)
    down, across = curves.shape[0], curves.shape[1]
    planes, tints, keys = _scratch(width)
    starts, parts = np.empty(width, np.uint32), np.empty(width, np.float32)
    for x in range(width):
        tile, parts[x] = _between(x, width, across)
        starts[x] = tile * 256
    blended = np.zeros((across + 1) * 256, np.float32)  # the spare tile never has weight
    # A grey's shades in a tile and in the next lie side by side, so that one load fetches both.
    by_grey, by_pixel = np.empty(across * 256, np.uint64), np.empty(width, np.uint64)
    shades_by_grey, shades_by_pixel = by_grey.view(np.float32), by_pixel.view(np.float32)
    for y in range(first, last):
        tile, part = _between(y, height, down)
        above, below = curves[tile].reshape(-1), curves[min(tile + 1, down - 1)].reshape(-1)
        for i in range(across * 256):
            blended[i] = above[i] + (below[i] - above[i]) * float32(part)
        for i in range(across * 256):
            shades_by_grey[2 * i], shades_by_grey[2 * i + 1] = blended[i], blended[i + 256]
        _describe(frame[y], colours.shape[1], planes, tints, keys)
        for x in range(width):
            by_pixel[x] = by_grey[uint64(starts[x] + (keys[x] & 255))]
        for x in range(width):
            left, right = shades_by_pixel[2 * x], shades_by_pixel[2 * x + 1]
            keys[x] = (keys[x] >> 8) + int32(left + (right - left) * parts[x] + float32(0.5))
        row = out[y]
        for x in range(width - 1):
            _store_word(row, 3 * x, palette[uint64(keys[x])])
        _store_last(row, palette[uint64(keys[-1])])


@kernel
def mark_colours(pixels: Bytes, seen: NDArray[np.bool_]) -> None:
    """Note in `seen` (256, 256, 256) each colour of `pixels` (n, 3)."""
    for n in range(len(pixels)):
        seen[pixels[n, 0], pixels[n, 1], pixels[n, 2]] = True
