"""The sampler that all methods share: turned, scaled patches from a Gaussian pyramid."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tropism.core.compiled import kernel
from tropism.core.errors import needs_extra
from tropism.vision.images import Pixels

with needs_extra("vision"):
    import cv2

Floats = NDArray[np.float32]
Frames = NDArray[np.float64]
"""A row for each keypoint: x, y, size, and the angle in radians, clockwise on screen."""

CAMERA_BLUR = 0.5
"""The blur, in pixels, that a picture is taken to have already."""


class Window(NamedTuple):
    """The square that is sampled round a keypoint."""

    width: float  # in keypoint sizes; SIFT's is 6
    side: int  # in samples
    blur: float  # in steps between samples


class Pyramid(NamedTuple):
    """Level 0 is the picture; level n > 0 has a blur of 2^((n - 1) / 2) of the picture's pixels."""

    pixels: Floats  # all levels, end to end
    levels: NDArray[np.int64]  # start, height, width, and the picture's pixels to one of its own


def build_pyramid(grey: Pixels) -> Pyramid:
    """Two levels an octave, down to a single pixel."""
    height, width = grey.shape
    octaves = range((max(height, width) - 1).bit_length() + 1)
    strides = [1] + [2**octave for octave in octaves for _ in range(2)]
    shapes = [(-(-height // stride), -(-width // stride)) for stride in strides]
    starts = np.cumsum([0] + [rows * columns for rows, columns in shapes])
    pixels = np.empty(starts[-1], np.float32)
    level = [pixels[starts[n] : starts[n + 1]].reshape(shape) for n, shape in enumerate(shapes)]

    level[0][:] = grey
    _blur(level[0], math.sqrt(1 - CAMERA_BLUR**2), level[1])
    for n in range(2, len(level)):
        if n % 2:
            level[n][:] = _blur(level[n - 1], math.sqrt(2))[::2, ::2]
        else:
            _blur(level[n - 1], 1, level[n])
    return Pyramid(pixels, np.column_stack([starts[:-1], shapes, strides]).astype(np.int64))


def _blur(image: Floats, sigma: float, out: Floats | None = None) -> Floats:
    taps = 2 * math.ceil(2.5 * sigma) + 1
    return np.asarray(cv2.GaussianBlur(image, (taps, taps), sigma, out))


def sample(pyramid: Pyramid, frames: Frames, window: Window) -> Floats:
    """(n, side, side) patches whose rows run along each keypoint's angle.

    Outside the picture, its edge pixels repeat.
    """
    patches = np.empty((len(frames), window.side, window.side), np.float32)
    _sample(*pyramid, frames, window.width / window.side, window.blur, patches)
    return patches


@kernel(fastmath={"contract", "nnan", "nsz"})
def _sample(
    pixels: Floats,
    levels: NDArray[np.int64],
    frames: Frames,
    spacing: float,
    blur: float,
    patches: Floats,
) -> None:
    side = patches.shape[1]
    area = side * side
    along, across = np.empty(area, np.float32), np.empty(area, np.float32)
    for i in range(area):
        along[i], across[i] = i % side - (side - 1) / 2, i // side - (side - 1) / 2
    right_share, lower_share = np.empty(area, np.float32), np.empty(area, np.float32)
    corner = np.empty(area, np.uint32)
    flat = patches.reshape(len(patches), area)

    for n in range(len(frames)):
        step = frames[n, 2] * spacing
        level = min(int(2 * math.log2(max(step * blur, 2**-0.5)) + 1.5), len(levels) - 1)
        height, width, stride = levels[level, 1], levels[level, 2], levels[level, 3]
        x0, y0 = np.float32(frames[n, 0] / stride), np.float32(frames[n, 1] / stride)
        cos = np.float32(math.cos(frames[n, 3]) * step / stride)
        sin = np.float32(math.sin(frames[n, 3]) * step / stride)
        last_x, last_y, zero = np.float32(width - 1), np.float32(height - 1), np.float32(0)
        last_left, last_top = np.int32(max(width - 2, 0)), np.int32(max(height - 2, 0))
        # Places first and pixels after, so that the first loop vectorises.
        for i in range(area):
            x = min(max(x0 + cos * along[i] - sin * across[i], zero), last_x)
            y = min(max(y0 + sin * along[i] + cos * across[i], zero), last_y)
            left, top = min(np.int32(x), last_left), min(np.int32(y), last_top)
            right_share[i], lower_share[i] = x - np.float32(left), y - np.float32(top)
            corner[i] = top * width + left
        start = np.uint64(levels[level, 0])
        right, down = np.uint64(width > 1), np.uint64(width * (height > 1))
        for i in range(area):
            at = start + corner[i]
            a, b, c, d = (
                pixels[at],
                pixels[at + right],
                pixels[at + down],
                pixels[at + down + right],
            )
            upper, lower = a + (b - a) * right_share[i], c + (d - c) * right_share[i]
            flat[n, i] = upper + (lower - upper) * lower_share[i]
