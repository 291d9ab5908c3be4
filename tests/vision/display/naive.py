"""Plain twins of the kernels."""

import numpy as np
from scipy.interpolate import RegularGridInterpolator

from tropism.vision.display.colorimetry import srgb_to_linear


def grey(frame):
    return np.rint(np.sqrt(frame.astype(float) ** 2 @ [0.2126, 0.7152, 0.0722])).astype(int)


def tint(frame):
    red, green, blue = np.moveaxis(frame.astype(int), -1, 0)
    ends, steps = [-255, -88, -24, 24, 88, 255], [-48.875, -28, -12, 12, 28, 48.875]
    redness, blueness = (
        np.floor(np.interp(each, ends, steps) + 49.5).astype(int)
        for each in (red - green, blue - (red + green + 1) // 2)
    )
    return redness * 99 + blueness


def shade(frame, curves):
    """Each pixel through the curves of all tiles, weighted by nearness to their centres."""

    def weights(size, tiles):
        centres = (np.arange(tiles) + 0.5) * size / tiles
        return np.array([np.interp(np.arange(size) + 0.5, centres, one) for one in np.eye(tiles)])

    down, across = (weights(*pair) for pair in zip(frame.shape[:2], curves.shape[:2], strict=True))
    return np.einsum("iy,jx,ijyx->yx", down, across, curves[:, :, grey(frame)])


def equalise(counts, clip, stretch):
    shares = np.minimum(counts, int(clip * counts.mean())) / counts.sum()
    shares = shares * min(stretch, 1 / shares.sum())
    shares = shares + (1 - shares.sum()) / 256
    return np.cumsum(shares) - shares / 2


def correction(table, levels):
    return RegularGridInterpolator([np.linspace(0, 100, len(table))] * 3, table)(levels)


def recolour(frame, matrix):
    light = (srgb_to_linear(frame / 255) @ matrix.T).clip(0, 1)
    return 255 * np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
