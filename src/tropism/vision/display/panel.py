"""A fitted display as tables, read forwards (codes to light) and backwards (colour to codes)."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tropism.core.compiled import kernel
from tropism.vision.display import colorimetry
from tropism.vision.display.colorimetry import Floats, from_lab, share_of_white, to_lab

Triple = tuple[float, float, float]

HALVINGS = 10
"""Steps of the search for the most chroma that the display can give."""

ROUNDS, SETTLED = 5, 0.05
"""The correction depends on the answer, so the inverse goes round until it moves less than this."""

_cube: Any = kernel(inline="always")(colorimetry.cube)


class Panel(NamedTuple):
    """XYZ is `black + primaries · share_of_white(level)`, then corrected in CIELAB.

    `levels` (3, 256) gives each channel's own L* at each code, and `correction` (k, k, k, 3) is
    a table over the three levels. `white` is CIELAB's reference. `rounded` says that the display
    shows only whole codes. `doubt` is the error in L* that 99% of left-out patches stayed under.
    """

    white: Floats
    black: Floats
    primaries: Floats
    levels: Floats
    rounded: bool
    correction: Floats
    doubt: float

    def additive_lab(self, levels: Floats) -> Floats:
        """CIELAB of levels (n, 3) by the curves and the matrix alone."""
        return to_lab(self.black + share_of_white(levels) @ self.primaries.T, self.white)

    def light(self, levels: Floats) -> Floats:
        """XYZ of levels (n, 3)."""
        lab = self.additive_lab(levels) + _corrections(self.correction, levels)
        return from_lab(lab, self.white).clip(0)

    def xyz(self, rgb: Floats) -> Floats:
        """XYZ of RGB (n, 3) in 0-1."""
        return self.light(levels_of(rgb, self.levels, self.rounded))

    def levels_for(self, lab: Floats) -> Floats:
        """The levels (n, 3) that show `lab`; out of gamut, the same L* and hue with less chroma."""
        unmix = np.linalg.pinv(self.primaries)
        mixing = np.column_stack([unmix * self.white, -unmix @ self.black])
        return _invert(self.correction, mixing, np.ascontiguousarray(lab))

    def rgb_at(self, levels: Floats) -> Floats:
        """RGB in 0-1 for levels (n, 3)."""
        codes = np.arange(256) / 255
        rising = self.levels + codes * 1e-9
        return np.column_stack([np.interp(levels[:, c], rising[c], codes) for c in range(3)])


def levels_of(rgb: Floats, curves: Floats, rounded: bool) -> Floats:
    """RGB (n, 3) in 0-1 through `curves` (3, 256)."""
    codes = np.rint(rgb * 255) if rounded else rgb * 255
    return np.column_stack([np.interp(codes[:, c], np.arange(256), curves[c]) for c in range(3)])


@kernel(inline="always")
def _cell(level: float, nodes: int) -> tuple[int, float]:
    at = level * ((nodes - 1) / 100)
    below = max(min(int(at), nodes - 2), 0)
    return below, at - below


@kernel
def _correction(table: Floats, red: float, green: float, blue: float) -> Triple:
    (i, x), (j, y), (k, z) = (
        _cell(red, len(table)),
        _cell(green, len(table)),
        _cell(blue, len(table)),
    )
    light = a = b = 0.0
    for corner in range(8):
        p, q, r = corner >> 2, (corner >> 1) & 1, corner & 1
        weight = (x if p else 1 - x) * (y if q else 1 - y) * (z if r else 1 - z)
        light += weight * table[i + p, j + q, k + r, 0]
        a += weight * table[i + p, j + q, k + r, 1]
        b += weight * table[i + p, j + q, k + r, 2]
    return light, a, b


@kernel
def _corrections(table: Floats, levels: Floats) -> Floats:
    found = np.empty((len(levels), 3))
    for n in range(len(levels)):
        found[n, 0], found[n, 1], found[n, 2] = _correction(
            table, levels[n, 0], levels[n, 1], levels[n, 2]
        )
    return found


@kernel
def _shares(mixing: Floats, light: float, a: float, b: float) -> Triple:
    root = (light + 16) * (1 / 116)
    x, y, z = _cube(root + a * (1 / 500)), _cube(root), _cube(root - b * (1 / 200))
    return (
        mixing[0, 0] * x + mixing[0, 1] * y + mixing[0, 2] * z + mixing[0, 3],
        mixing[1, 0] * x + mixing[1, 1] * y + mixing[1, 2] * z + mixing[1, 3],
        mixing[2, 0] * x + mixing[2, 1] * y + mixing[2, 2] * z + mixing[2, 3],
    )


@kernel
def _invert(table: Floats, mixing: Floats, lab: Floats) -> Floats:
    levels = np.empty((len(lab), 3))
    for n in range(len(lab)):
        off = (0.0, 0.0, 0.0)
        for _ in range(ROUNDS):
            light, kept, step = lab[n, 0] - off[0], 0.0, 1.0
            shares = _shares(mixing, light, -off[1], -off[2])
            for _ in range(HALVINGS):
                chroma = kept + step
                trial = _shares(
                    mixing, light, lab[n, 1] * chroma - off[1], lab[n, 2] * chroma - off[2]
                )
                if min(trial) >= -1e-4 and max(trial) <= 1.0001:
                    kept, shares = chroma, trial
                    if kept == 1:
                        break
                step /= 2
            for c in range(3):
                share = min(shares[c], 1.0) if shares[c] > 0 else 0.0
                bent = share > colorimetry.KNEE**3
                levels[n, c] = (
                    116 * share ** (1 / 3) - 16 if bent else 116 / colorimetry.TOE * share
                )
            last, off = off, _correction(table, levels[n, 0], levels[n, 1], levels[n, 2])
            if abs(off[0] - last[0]) + abs(off[1] - last[1]) + abs(off[2] - last[2]) < SETTLED:
                break
    return levels


@kernel
def confine(
    table: Floats,
    levels: Floats,
    light: Floats,
    knots: Floats,
    limits: tuple[float, float],
    refuge: int,
    colours: NDArray[np.uint32],
) -> None:
    """Fill each row of `colours` with whole codes along its `knots` (rows, k, 3), packed.

    A colour whose L* is outside `limits` is stepped inwards, or else becomes `refuge`.
    `light` (3, 256) holds the channels' luminances as shares of white, black included.
    """
    spans, count = knots.shape[1] - 1, colours.shape[1]
    for row in range(len(colours)):
        for column in range(count):
            at = column * spans / (count - 1)
            k = min(int(at), spans - 1)
            part = at - k
            red = int(knots[row, k, 0] * (1 - part) + knots[row, k + 1, 0] * part + 0.5)
            green = int(knots[row, k, 1] * (1 - part) + knots[row, k + 1, 1] * part + 0.5)
            blue = int(knots[row, k, 2] * (1 - part) + knots[row, k + 1, 2] * part + 0.5)
            colours[row, column] = refuge
            for _ in range(32):
                off = _correction(table, levels[0, red], levels[1, green], levels[2, blue])[0]
                share = light[0, red] + light[1, green] + light[2, blue]
                dark = share < _cube((limits[0] - off + 16) * (1 / 116))
                bright = share > _cube((limits[1] - off + 16) * (1 / 116))
                if not (dark or bright):
                    colours[row, column] = red | green << 8 | blue << 16
                    break
                step = 1 if dark else -1
                red = min(max(red + step, 0), 255)
                green = min(max(green + step, 0), 255)
                blue = min(max(blue + step, 0), 255)
