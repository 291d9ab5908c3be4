"""Every colour that an enhancer may show, each checked against the limits after rounding."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tropism.core.errors import InputError, InputWarning
from tropism.vision.display.colorimetry import Floats, lightness, share_of_white, srgb_to_lab
from tropism.vision.display.model import DisplayModel
from tropism.vision.display.panel import confine
from tropism.vision.display.pixels import TINT_SIDE, tint_step

SHADE_STEP = 0.3
"""L* between neighbouring shades of a tint, a little under one grey code."""

KNOT_STEP = 3.0
"""L* between the shades that are solved exactly; the rest are interpolated."""

LEAST_MARGIN, MOST_MARGIN = 0.15, 1.5
"""L* kept clear inside each limit. Between these, it is the model's own doubt."""

USUAL_FLOOR = 0.25
"""A tint takes its hue from the colour with this share of the grey that it could hold."""


@dataclass(frozen=True)
class Palette:
    """`colours[tint, shade]` packs codes as R | G << 8 | B << 16; shades are even in L*.

    `low` and `high` are the limits in cd/m², narrowed to the display's range.
    """

    colours: NDArray[np.uint32]
    low: float
    high: float
    darkest: float
    lightest: float


def make_palette(model: DisplayModel, low: float, high: float) -> Palette:
    """The palette of a display between two luminances."""
    panel = model.panel
    shown = f"the display shows {model.black_cdm2:.4g} to {model.white_cdm2:.4g} cd/m²"
    asked = f"the limits are {low:g} and {high:g} cd/m²"
    if not 0 <= low < high:
        raise InputError(f"{asked}; expected a low of 0 or more, under the high; {shown}")
    if low >= model.white_cdm2 or high <= model.black_cdm2:
        raise InputError(f"{asked}, but {shown}")
    floor, ceiling = max(low, model.black_cdm2), min(high, model.white_cdm2)
    if (floor, ceiling) != (low, high):
        warnings.warn(f"{asked}, and are narrowed: {shown}", InputWarning, stacklevel=3)

    darkest, lightest = lightness(np.array([floor, ceiling]) / panel.white[1])
    margin = min(LEAST_MARGIN + panel.doubt, MOST_MARGIN, (lightest - darkest) / 4)
    darkest, lightest = darkest + margin * (low > 0), lightest - margin * (high == ceiling)
    refuge = _grey_between(model, darkest, lightest)
    if refuge is None:
        raise InputError(f"{asked}, too close for any 8-bit grey to lie between them; {shown}")

    span = lightest - darkest
    possible, chromas = _tints()
    lab = np.empty((len(chromas), int(span / KNOT_STEP) + 2, 3))
    lab[..., 0], lab[..., 1:] = np.linspace(darkest, lightest, lab.shape[1]), chromas[:, None]
    knots = panel.rgb_at(panel.levels_for(lab.reshape(-1, 3))).reshape(lab.shape) * 255
    light = panel.primaries[1][:, None] * share_of_white(panel.levels) + panel.black[1] / 3
    solved = np.empty((len(chromas), min(int(span / SHADE_STEP) + 2, 256)), np.uint32)
    limits = (float(darkest), float(lightest))
    confine(panel.correction, panel.levels, light / panel.white[1], knots, limits, refuge, solved)
    colours = np.full((TINT_SIDE**2, solved.shape[1]), refuge, np.uint32)
    colours[possible] = solved
    return Palette(colours, floor, ceiling, *limits)


def _grey_between(model: DisplayModel, darkest: float, lightest: float) -> int | None:
    greys = model.predict(np.repeat(np.arange(256)[:, None], 3, axis=1) / 255)[:, 1]
    off_middle = abs(lightness(greys / model.panel.white[1]) - (darkest + lightest) / 2)
    code = int(off_middle.argmin())
    return code * 0x010101 if off_middle[code] < (lightest - darkest) / 2 else None


def _tints() -> tuple[NDArray[np.bool_], Floats]:
    """Which tints an sRGB pixel can have, and their a* and b*."""
    differences = np.arange(-255, 256, dtype=np.int16)
    steps = np.array([tint_step(each) for each in differences])
    middles = np.bincount(steps, differences) / np.bincount(steps)
    redness, blueness = (axis.ravel() for axis in np.meshgrid(middles, middles, indexing="ij"))
    rgb = np.column_stack([redness / 2, -redness / 2, blueness])
    rgb -= rgb.min(axis=1, keepdims=True)
    room = 255 - rgb.max(axis=1, keepdims=True)
    possible = room[:, 0] > -12  # the middle of a tint at the cube's edge may lie outside
    return possible, srgb_to_lab((rgb + USUAL_FLOOR * room.clip(0))[possible] / 255)[:, 1:]
