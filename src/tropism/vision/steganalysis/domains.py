"""The two places where a detector looks: the pixels of lossless photos, or JPEG coefficients."""

from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from tropism.vision.images import Picture
from tropism.vision.steganalysis.costs import METHODS
from tropism.vision.steganalysis.embedding import simulate
from tropism.vision.steganalysis.jpeg.coefficients import (
    GRID,
    Coefficients,
    read_coefficients,
)
from tropism.vision.steganalysis.jpeg.contexts import (
    COLOUR_JPEG_FEATURES,
    GREY_JPEG_FEATURES,
    jpeg_feature_row,
)
from tropism.vision.steganalysis.jpeg.embedding import JPEG_METHODS, simulate_jpeg
from tropism.vision.steganalysis.pixels import Pixels, checked
from tropism.vision.steganalysis.rich_models import COLOUR_FEATURES, GREY_FEATURES, feature_row
from tropism.vision.steganalysis.suitability import essential_channels, objection

Signal = TypeVar("Signal")

LARGEST_PART = 256
"""The side in pixels of the parts of a JPEG whose features are averaged."""

FEWEST_COEFFICIENTS = 500
"""A JPEG with fewer AC coefficients that are not zero is too plain to judge."""


class Domain(Protocol[Signal]):
    """What training and detection need of a signal, whose `shape` is (height, width, channels)."""

    methods: tuple[str, ...]
    default_methods: tuple[str, ...]
    default_payload: float
    grid: int
    """Tiles start at multiples of this many pixels."""
    widths: tuple[int, int]
    """The number of features of a grey and of a colour signal."""

    def signal(self, picture: Picture, page: int = 0) -> Signal | str:
        """The signal of one page, or why it is unsuitable."""

    def tile(self, signal: Signal, top: int, left: int, side: int) -> Signal:
        """A square part of a signal."""

    def embed(self, cover: Signal, method: str, payload: float, random: Generator) -> Signal:
        """A copy with simulated embedding."""

    def row(self, signal: Signal) -> NDArray[np.float32]:
        """What the learners see: the square roots of the features, which even out count noise."""


class PixelDomain:
    """Lossless photos, in rich-model and gradient features."""

    methods: tuple[str, ...] = METHODS
    default_methods: tuple[str, ...] = ("s-uniward",)
    default_payload = 0.2
    grid = 1
    widths = (GREY_FEATURES, COLOUR_FEATURES)

    def signal(self, picture: Picture, page: int = 0) -> Pixels | str:
        if picture.lossy:
            mend = "; train a detector on JPEG covers" if picture.jpeg else ""
            return f"JPEG or other lossy compression has removed its lowest bits{mend}"
        pixels = essential_channels(checked(picture.pages[page].pixels, picture.source))
        return objection(pixels) or pixels

    def tile(self, signal: Pixels, top: int, left: int, side: int) -> Pixels:
        return signal[top : top + side, left : left + side]

    def embed(self, cover: Pixels, method: str, payload: float, random: Generator) -> Pixels:
        return simulate(cover, method, payload, random)

    def row(self, signal: Pixels) -> NDArray[np.float32]:
        return np.sqrt(feature_row(signal))


class JpegDomain:
    """JPEG files, in histograms of their coefficients by context."""

    methods: tuple[str, ...] = JPEG_METHODS
    default_methods: tuple[str, ...] = ("steghide", "outguess")
    default_payload = 0.1
    grid = GRID
    widths = (GREY_JPEG_FEATURES, COLOUR_JPEG_FEATURES)

    def __init__(self, area: int | None = None) -> None:
        self.side = min(round(area**0.5), LARGEST_PART) if area else LARGEST_PART

    def signal(self, picture: Picture, page: int = 0) -> Coefficients | str:
        if not picture.jpeg:
            return "it is no JPEG, and the detector is one of JPEG coefficients"
        coefficients = read_coefficients(picture.raw)
        if coefficients.nonzero_ac < FEWEST_COEFFICIENTS:
            return "it has too few coefficients that are not zero, like a blank or an icon"
        return coefficients

    def tile(self, signal: Coefficients, top: int, left: int, side: int) -> Coefficients:
        return signal.window(slice(top, top + side), slice(left, left + side))

    def embed(
        self, cover: Coefficients, method: str, payload: float, random: Generator
    ) -> Coefficients:
        return simulate_jpeg(cover, method, payload, random)

    def row(self, signal: Coefficients) -> NDArray[np.float32]:
        # Sparse counts look different from full ones, so every picture is seen in equal parts.
        parts = signal.parts(self.side)
        rows = [np.sqrt(jpeg_feature_row(part)) for part in parts]
        weights = [part.nonzero_ac + 1 for part in parts]
        return np.average(rows, axis=0, weights=weights).astype(np.float32)


def domain_of(jpeg: bool, area: int | None = None) -> Domain[Any]:
    """The domain of JPEG files or of lossless photos, for training pictures of `area` pixels."""
    if jpeg:
        return JpegDomain(area)
    return PixelDomain()
