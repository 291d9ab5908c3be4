"""CIE colorimetry and sRGB. Colours lie along the last axis."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

SRGB = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]])
"""Linear sRGB to XYZ (IEC 61966-2-1)."""

OPPONENTS = np.array([[0.0, 116, 0], [500, -500, 0], [0, 200, -200]])
"""From the cube roots of X, Y and Z to L* + 16, a* and b*."""

KNEE = 6 / 29
TOE = 3 * KNEE**2


def cube_root(share: Floats) -> Floats:
    """CIELAB's compression of a share of white, which is straight near black."""
    return np.where(share > KNEE**3, np.cbrt(share), share / TOE + 4 / 29)


def cube(root: Floats) -> Floats:
    """The inverse of `cube_root`."""
    share: Floats = np.maximum(root, KNEE) ** 3 + TOE * np.minimum(root - KNEE, 0.0)
    return share


def lightness(share: ArrayLike) -> Floats:
    """L* of a luminance given as a share of white's.

    >>> round(float(lightness(0.18)), 1)
    49.5
    """
    return 116 * cube_root(np.asarray(share, dtype=float)) - 16


def share_of_white(lightness: ArrayLike) -> Floats:
    """The inverse of `lightness`."""
    return cube((np.asarray(lightness, dtype=float) + 16) / 116)


def to_lab(xyz: Floats, white: Floats) -> Floats:
    """CIELAB relative to `white`."""
    lab: Floats = cube_root(xyz / white) @ OPPONENTS.T - np.array([16.0, 0, 0])
    return lab


def from_lab(lab: Floats, white: Floats) -> Floats:
    """The inverse of `to_lab`."""
    return cube((lab + np.array([16.0, 0, 0])) @ np.linalg.inv(OPPONENTS).T) * white


def srgb_to_linear(rgb: Floats) -> Floats:
    """sRGB values in 0-1 as shares of full light."""
    return np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)


def srgb_to_lab(rgb: Floats) -> Floats:
    """CIELAB of sRGB values in 0-1."""
    return to_lab(srgb_to_linear(rgb) @ SRGB.T, SRGB.sum(axis=1))


def delta_e(first: Floats, second: Floats) -> Floats:
    """Compute CIEDE2000, the difference between colours (Sharma, Wu and Dalal, 2005).

    Parameters
    ----------
    first, second
        CIELAB colours along the last axis. Their shapes must broadcast.

    Returns
    -------
    ndarray
        A difference for each pair.

    Examples
    --------
    >>> round(float(delta_e(np.array([50, 2.6772, -79.7751]), np.array([50, 0, -82.7485]))), 4)
    2.0425
    """

    def vividness(chroma: Floats) -> Floats:
        return np.sqrt(chroma**7 / (chroma**7 + 25.0**7))

    light, a, b = np.moveaxis(np.stack(np.broadcast_arrays(first, second)), -1, 0)
    a = a * (1.5 - vividness(np.hypot(a, b).mean(axis=0)) / 2)
    chroma, hues = np.hypot(a, b), np.degrees(np.arctan2(b, a)) % 360
    turn = hues[1] - hues[0]
    turn = turn - 360 * np.sign(turn) * (abs(turn) > 180)
    hue, mean_chroma = (hues[0] + turn / 2) % 360, chroma.mean(axis=0)
    waves = ((-0.17, 1, -30), (0.24, 2, 0), (0.32, 3, 6), (-0.20, 4, -63))
    ripple = 1 + sum(size * np.cos(np.radians(n * hue + phase)) for size, n, phase in waves)
    off_middle = (light.mean(axis=0) - 50) ** 2
    by_light = (light[1] - light[0]) / (1 + 0.015 * off_middle / np.sqrt(20 + off_middle))
    by_chroma = (chroma[1] - chroma[0]) / (1 + 0.045 * mean_chroma)
    by_hue = 2 * np.sqrt(chroma[0] * chroma[1]) * np.sin(np.radians(turn / 2))
    by_hue = by_hue / (1 + 0.015 * mean_chroma * ripple)
    blue = np.sin(np.radians(60 * np.exp(-(((hue - 275) / 25) ** 2))))
    rotation = -2 * vividness(mean_chroma) * blue * by_chroma * by_hue
    return np.asarray(np.sqrt(by_light**2 + by_chroma**2 + by_hue**2 + rotation))
