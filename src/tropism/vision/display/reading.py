"""Tone curves for text: ink and ground go to the two ends of the viewer's range.

Equalising spends the range where the pixels are, and on a page nearly all of them are ground. So
each tile's histogram is also read as a narrow peak, the ground, with a tail on one side, the ink.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tropism.core.compiled import kernel
from tropism.vision.display.equalising import Curves

LEAST_GROUND = 0.5
"""The share of a tile's samples that must lie in the ground's peak."""

WIDEST_GROUND = 24
"""Codes to either side of the peak. Noise and uneven light make a ground broad."""

LEAST_INK = 0.012
"""With a smaller share of its samples off the ground, a tile is blank."""

FAINTEST_INK = 6
"""Codes from the ground. Ink must also lie half as far again as the ground's reach."""

INK_QUANTILE = 0.55
"""The ink's level among the samples of the tail, many of which are the soft edges of strokes."""

LEAST_EVENNESS = 0.5
"""How deep into the tail that level must lie."""

INK_TOLERANCE, FEWEST_FELLOWS = 0.2, 0.4
"""A tile's ink counts towards a page if it is within the first share of that of the second share of
the text tiles."""

INK_SHADE, BEYOND_GROUND = 0.1, 0.02
"""Shares of the range that are left for what lies beyond the ink's level, and beyond the ground."""

PAGE_SHARES = (0.25, 0.35)
"""Shares of text among the tiles that are not blank. Below the first, the frame is a photo; from
the second, the curves for text apply in full."""

ROUGHEST_GROUND = 2.5
"""The most reach of a text tile's ground, in medians of that of the page's text tiles."""

OTHER, BLANK, TEXT = range(3)


class Tiles(NamedTuple):
    """For each tile its kind and, in grey codes, its ground and the signed distance to its ink."""

    kinds: NDArray[np.int64]
    grounds: NDArray[np.int64]
    reaches: NDArray[np.int64]
    """How far the ground's peak extends to either side."""
    inks: NDArray[np.int64]
    extents: NDArray[np.int64]
    """From the darkest samples to the lightest, apart from a few."""


@kernel(inline="always")
def _quantile(below: NDArray[np.int64], count: float) -> int:
    """The grey of the sample that has `count` others below it."""
    return int(np.searchsorted(below, int(count) + 1)) - 1


@kernel
def classify(histogram: NDArray[np.int32]) -> tuple[int, int, int, int, int]:
    """One tile's kind, ground, reach, ink and extent, as `Tiles` holds them."""
    below = np.empty(257, np.int64)
    below[0] = 0
    for grey in range(256):
        below[grey + 1] = below[grey] + histogram[grey]
    total = below[256]
    ground = _quantile(below, total / 2)  # a majority holds the median
    extent = _quantile(below, 0.97 * total) - _quantile(below, 0.03 * total)
    # The quartile away from the ink shows the ground's own spread, as 0.67 of its deviation.
    spread = min(ground - _quantile(below, total / 4), _quantile(below, 0.75 * total) - ground)
    reach = 2 + 3 * spread
    on_ground = below[min(ground + reach + 1, 256)] - below[max(ground - reach, 0)]
    if reach > WIDEST_GROUND or on_ground < LEAST_GROUND * total:
        return OTHER, ground, reach, 0, extent
    gap = max(FAINTEST_INK, 3 * reach // 2)
    darker, lighter = below[max(ground - gap + 1, 0)], total - below[min(ground + gap, 256)]
    tail = max(darker, lighter)
    if tail < LEAST_INK * total:
        return BLANK, ground, reach, 0, extent
    if darker > lighter:
        ink = _quantile(below, (1 - INK_QUANTILE) * tail) - ground
        deepest = _quantile(below, 0.05 * tail) - ground
    else:
        ink = _quantile(below, total - 1 - (1 - INK_QUANTILE) * tail) - ground
        deepest = _quantile(below, total - 1 - 0.05 * tail) - ground
    # Ink has one level, where its tail ends. The tail of a texture or a shadow dies away.
    is_text = abs(ink) - gap >= LEAST_EVENNESS * (abs(deepest) - gap) - spread
    is_text = is_text and 3 * min(darker, lighter) <= tail
    return (TEXT if is_text else OTHER), ground, reach, ink, extent


@kernel
def classify_tiles(counts: NDArray[np.int32]) -> Tiles:
    """`classify` for histograms (down, across, 256)."""
    found = np.empty((5, counts.shape[0], counts.shape[1]), np.int64)
    for i in range(counts.shape[0]):
        for j in range(counts.shape[1]):
            for field, value in enumerate(classify(counts[i, j])):
                found[field, i, j] = value
    return Tiles(found[0], found[1], found[2], found[3], found[4])


@kernel
def page_weight(tiles: Tiles) -> float:
    """From 0 for a photo to 1 for a page, whose text tiles have ink of the same few strengths."""
    inks, alike = tiles.inks.ravel()[tiles.kinds.ravel() == TEXT], 0
    for ink in inks:
        fellows = 0
        for other in inks:
            fellows += abs(other - ink) <= INK_TOLERANCE * abs(ink)
        alike += fellows >= FEWEST_FELLOWS * len(inks)
    share = alike / max((tiles.kinds != BLANK).sum(), 1)
    return float(min(max((share - PAGE_SHARES[0]) / (PAGE_SHARES[1] - PAGE_SHARES[0]), 0.0), 1.0))


def stretch_tiles(curves: Curves, tiles: Tiles, weight: float, top: float) -> None:
    """Move the curves of text, and of the ground around it, by `weight` towards their stretch.

    A tile without text of its own follows the nearest that has some, if it holds no more than that
    one's ground and ink. That keeps the page even, and the blend of neighbouring curves steep.
    """
    is_text = tiles.kinds == TEXT
    # A tile of a photo on the page can pass for text, but its ground is rougher than the paper.
    is_paper = tiles.reaches <= ROUGHEST_GROUND * np.median(tiles.reaches[is_text])
    texts = np.argwhere(is_text & is_paper)
    for place in np.ndindex(tiles.kinds.shape):
        nearest = tuple(texts[((texts - place) ** 2).sum(axis=1).argmin()])
        ink, offset = tiles.inks[nearest], tiles.grounds[place] - tiles.grounds[nearest]
        span = 1.5 * abs(ink) + 2 * tiles.reaches[nearest]
        # Where strokes cover about half of a tile, its two levels pass for one broad ground.
        is_crossed = 0 <= offset / ink <= 1 and abs(tiles.extents[place] / abs(ink) - 1) < 0.3
        alike = (is_paper[place] or is_crossed) and max(tiles.extents[place], abs(offset)) <= span
        if place == nearest or alike:
            # A ground that lies nearer to the ink is the inside of a thick stroke.
            own = place if offset / ink < 0.5 and tiles.reaches[place] < abs(ink) else nearest
            stretch = top * _stretch(int(tiles.grounds[own]), int(tiles.reaches[own]), ink)
            curves[place] += weight * (stretch - curves[place])


def stretch_frame(curves: Curves, tiles: Tiles, weight: float, top: float) -> None:
    """Move the one curve of a whole frame by `weight` towards the stretch of its commoner text."""
    is_text = tiles.kinds == TEXT
    side = 1 if np.median(tiles.inks[is_text]) > 0 else -1
    is_text &= tiles.inks * side > 0
    grounds = tiles.grounds[is_text]
    ground, ink = np.median(grounds), np.median(tiles.inks[is_text])
    reach = np.median(tiles.reaches[is_text] + abs(grounds - ground))
    # Under uneven light, no single curve tells the ink of one place from the ground of another.
    if np.quantile(abs(grounds - ground), 0.9) < abs(ink) / 2:
        curves += weight * (top * _stretch(ground, reach, ink) - curves)


def _stretch(ground: float, reach: float, ink: float) -> NDArray[np.float64]:
    """A rising curve from 0 to 1 that is steep between the ground's edge and the ink's level."""
    if ink > 0:
        return 1 - _stretch(255 - ground, reach, -ink)[::-1]
    codes = (-1, ground + ink, ground - min(reach, -ink / 2), 256)
    return np.interp(np.arange(256), codes, (0, INK_SHADE, 1 - BEYOND_GROUND, 1))
