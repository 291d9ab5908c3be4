"""Redrawing frames inside the range of light that one viewer can use."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from tropism.core.errors import InputError, unknown
from tropism.core.parallel import cores
from tropism.vision.display.colorimetry import Floats, share_of_white
from tropism.vision.display.contours import stress_contours
from tropism.vision.display.correction import Corrector
from tropism.vision.display.deficiency import deficiency_matrix, recolour
from tropism.vision.display.equalising import Curves, equalise, follow
from tropism.vision.display.frames import Frame, as_frame
from tropism.vision.display.model import DisplayModel
from tropism.vision.display.palette import make_palette
from tropism.vision.display.pixels import count_greys, paint_global, paint_local
from tropism.vision.display.reading import classify_tiles, page_weight, stretch_frame, stretch_tiles


class Method(NamedTuple):
    """Whether each tile has a curve, the samples along its side, and the limits of `equalise`."""

    by_tiles: bool
    samples: int
    clip: float
    stretch: float
    paint: Callable[..., None]


METHODS = {
    "global": Method(False, 12, 5.0, 2.5, paint_global),
    "local": Method(True, 24, 2.5, 1.0, paint_local),
}

TILES, SMALLEST_TILE = 8, 16
"""Tiles along each side of a frame, and the fewest pixels along a tile's."""

FASTEST = 0.9
"""L* a frame: the most that a tone curve moves in a video."""

PIXELS_A_THREAD = 200_000
"""A smaller share takes less time than waking a thread for it."""

MOST_CONTOURS = 10


class Enhancer:
    """Redraws sRGB frames as codes for one display, all between `low` and `high` cd/m².

    Successive frames are one video, and the first is treated as a still picture. A frame of
    another size, or `reset`, starts anew. Use one enhancer for each stream.

    Parameters
    ----------
    model
        The display.
    low, high
        The least and the most light of any pixel, in cd/m².
    method
        "local" equalises by tiles, and "global" the whole frame. Both stretch text to the limits.
    contours
        The strength of contour enhancement, from 0 to 10; 1 is moderate.
    correct, simulate
        A colour-vision deficiency to recolour for, or to show: "protan", "deutan" or "tritan".
    severity
        Of that deficiency, from 0 to 1.
    jobs
        The most threads to use; by default one for each core.

    Raises
    ------
    InputError
        If an argument is out of range, or the display cannot meet the limits.
    """

    def __init__(
        self,
        model: DisplayModel,
        low: float,
        high: float,
        method: str = "local",
        *,
        contours: float = 0.0,
        correct: str | None = None,
        simulate: str | None = None,
        severity: float = 1.0,
        jobs: int | None = None,
    ) -> None:
        if method not in METHODS:
            raise InputError(unknown("method", method, METHODS))
        if not 0 <= contours <= MOST_CONTOURS:
            raise InputError(f"contours is {contours:g}; expected 0 to {MOST_CONTOURS}")
        self.model, self.method, self.contours = model, method, contours
        vision = None if correct is None else deficiency_matrix(correct, severity)
        self._simulation = None if simulate is None else deficiency_matrix(simulate, severity)
        self._jobs = cores(jobs)
        self._threads = ThreadPoolExecutor(self._jobs)
        self._palette = make_palette(model, low, high)
        self.low, self.high = self._palette.low, self._palette.high
        self._top = self._palette.colours.shape[1] - 1.0
        self._shade = (self._palette.lightest - self._palette.darkest) / self._top
        lightness_gain = (self._palette.lightest - self._palette.darkest) / 100
        self._corrector = None if vision is None else Corrector(vision, lightness_gain)
        self.reset()

    def reset(self) -> None:
        """Treat the next frame as a still picture."""
        self._shape: tuple[int, ...] = ()
        self._aims: Curves = np.empty((0, 0, 256), np.float32)
        self._curves: Curves = self._aims
        if self._corrector:
            self._corrector.reset()

    def tone_curves(self) -> Floats:
        """(tiles, 256): the cd/m² that each source grey was given in the last frame."""
        lightness = self._palette.darkest + self._curves.reshape(-1, 256) * self._shade
        return np.asarray(share_of_white(lightness) * self.model.panel.white[1])

    def __call__(self, frame: Frame) -> Frame:
        """A uint8 RGB frame (H, W, 3) redrawn, as a new array."""
        frame = as_frame(frame)
        if frame.shape != self._shape:
            self.reset()
        if self._corrector:
            frame = self._corrector(frame)
        if self._simulation is not None:
            frame = recolour(frame, self._simulation)
        if self.contours:
            frame = stress_contours(frame, self.contours)
        method, (height, width, _) = METHODS[self.method], frame.shape
        rows, out = frame.reshape(height, -1), np.empty_like(frame)
        wanted = self._own_curves(rows, method)
        if frame.shape == self._shape:
            follow(wanted.ravel(), self._aims.ravel(), self._curves.ravel(), FASTEST / self._shade)
        else:
            self._shape, self._aims, self._curves = frame.shape, wanted.copy(), wanted
        colours = self._palette.colours
        paint = partial(method.paint, rows, self._curves, colours, out.reshape(height, -1))
        self._in_bands(paint, height, min(self._jobs, height * width // PIXELS_A_THREAD) or 1)
        return out

    def _own_curves(self, rows: Frame, method: Method) -> Curves:
        """The curves that a frame would get as a still picture."""
        sides = rows.shape[0], rows.shape[1] // 3
        down, across = (min(max(side // SMALLEST_TILE, 1), TILES) for side in sides)
        counts = count_greys(rows, down, across, method.samples * TILES // max(down, across))
        tiles = classify_tiles(counts)
        if not method.by_tiles:
            counts = counts.sum(axis=(0, 1), keepdims=True, dtype=np.int32)
        curves = equalise(counts, method.clip, method.stretch, self._top)
        if weight := page_weight(tiles):
            stretch = stretch_tiles if method.by_tiles else stretch_frame
            stretch(curves, tiles, weight, self._top)
        return curves

    def _in_bands(self, paint: Callable[[int, int], None], height: int, count: int) -> None:
        own, *bands = [(height * i // count, height * (i + 1) // count) for i in range(count)]
        handed = [self._threads.submit(paint, *band) for band in bands]
        paint(*own)
        for band, future in zip(bands, handed, strict=True):
            if future.cancel():  # no thread has got to it: the machine is busy, or we were forked
                paint(*band)
            else:
                future.result()
