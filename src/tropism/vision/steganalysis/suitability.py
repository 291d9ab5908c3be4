"""Whether a picture is one that the detector can judge: a photo with its sensor's noise intact."""

import math

import numpy as np

from tropism.vision.steganalysis.pixels import Pixels, tiles

_EDGE = 24  # a larger second difference is an edge, which says nothing about noise
_LEAST_CALM = 0.01
_MOST_FLAT = 0.5
_MOST_SMOOTH = {1: 0.85, 3: 0.6}  # by channels: one alone is often smooth by chance
_FEWEST_COLOURS = {1: 0.25, 3: 1}  # for each level from the darkest sample to the brightest
_PIXELS_A_COLOUR = 8  # with fewer, a picture is too small to show a palette
_SAMPLED_PIXELS = 2**16


def essential_channels(pixels: Pixels) -> Pixels:
    """One channel where all three are equal, as in a grey photo that was saved in colour."""
    return pixels[:, :, :1] if (pixels[:, :, 1:] == pixels[:, :, :1]).all() else pixels


def objection(pixels: Pixels) -> str | None:
    """Why a picture, reduced to its essential channels, is unsuitable, or None."""
    calm = flat = smooth = 0
    for tile in tiles(pixels.shape, 2, 2):
        planes = np.moveaxis(pixels[tile], 2, 0).astype(np.int16, order="C")
        down, along = np.diff(planes[:, :, 1:-1], axis=1), np.diff(planes[:, 1:-1], axis=2)
        bend = np.maximum(abs(np.diff(down, axis=1)), abs(np.diff(along, axis=2))).max(axis=0)
        level = ~(down[:, 1:] | along[:, :, 1:]).any(axis=0)
        calm += int(np.count_nonzero(bend <= _EDGE))
        flat += int(np.count_nonzero(level & (bend <= _EDGE)))
        smooth += int(np.count_nonzero(bend <= 1))
    if flat > _MOST_FLAT * calm or smooth > _MOST_SMOOTH[pixels.shape[2]] * calm:
        return "it is mostly free of noise, like a blank, a drawing or a screenshot"
    if calm < _LEAST_CALM * pixels.shape[0] * pixels.shape[1]:
        return "it is all sharp edges, like a pattern or a dithered picture"
    if _has_palette(pixels):
        return "it has few colours for its range, like a drawing or a GIF"
    return None


def _has_palette(pixels: Pixels) -> bool:
    step = max(1, math.isqrt(pixels[:, :, 0].size // _SAMPLED_PIXELS))
    sample, channels = pixels[::step, ::step], pixels.shape[2]
    codes = sample @ 256 ** np.arange(channels)
    colours, levels = len(np.unique(codes)), int(np.ptp(sample, axis=(0, 1)).max()) + 1
    return bool(colours <= min(_FEWEST_COLOURS[channels] * levels, codes.size / _PIXELS_A_COLOUR))
