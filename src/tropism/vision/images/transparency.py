"""Laying a picture with alpha on a ground against which it can be seen."""

import numpy as np

from tropism.core.errors import needs_extra
from tropism.vision.images.files import Pixels

with needs_extra("vision"):
    from PIL import Image

GROUNDS = {255: 0.0, 0: 0.1, 118: 0.2}
"""Grey codes to choose from, each with the share of the outline that it must save to win.

118 has a contrast of 4.5 with both black and white, for pictures that have text of both.
"""

LEAST_CONTRAST = 1.5
"""With a lower ratio of luminances to the ground, a pixel of the outline counts as lost."""


class Backdrop:
    """Flattens the frames of one picture or video, all on the ground that suits the first."""

    def __init__(self) -> None:
        self._ground: int | None = None

    def flatten(self, colours: Image.Image, alpha: Image.Image) -> Image.Image:
        """A grey or RGB image as it looks through `alpha`."""
        opacity = np.asarray(alpha)
        if opacity.min() == 255:
            return colours
        if self._ground is None and opacity.any():
            self._ground = _best_ground(np.asarray(colours.convert("L")), opacity)
        grey = 255 if self._ground is None else self._ground
        ground = Image.new("L", colours.size, grey).convert(colours.mode)
        return Image.composite(colours, ground, alpha)


def _best_ground(greys: Pixels, opacity: Pixels) -> int:
    around = np.pad(opacity, 1, "edge")
    neighbours = around[:-2, 1:-1], around[2:, 1:-1], around[1:-1, :-2], around[1:-1, 2:]
    outline = opacity // 2 >= np.minimum.reduce(neighbours).clip(1)
    if not outline.any():
        return 255
    weights = np.bincount(greys[outline], opacity[outline], minlength=256)
    light = (np.arange(256) / 255) ** 2.2 + 0.05  # with the flare that WCAG's ratio allows for

    def cost(ground: int) -> float:
        lost = abs(np.log(light / light[ground])) < np.log(LEAST_CONTRAST)
        return float(weights[lost].sum() / weights.sum()) + GROUNDS[ground]

    return min(GROUNDS, key=cost)
