"""Whether two pictures show the same plane, and the homography between them."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tropism.vision.descriptor.extractor import Descriptor, as_grey
from tropism.vision.descriptor.geometry import (
    Matrix,
    fit_homography,
    jacobian,
    mapped,
    objection,
    shrunk,
)
from tropism.vision.descriptor.neighbours import distinct, mutual_neighbours
from tropism.vision.descriptor.views import View, plain_view, tilted_view, warped_view
from tropism.vision.images import Pixels

WORKING_PIXELS = 3_000_000
"""A larger picture is shrunk to this, as SIFT's detector takes about 240 bytes a pixel."""

SEARCH_PIXELS, SEARCH_SIDE = 250_000, 1000
"""The most pixels, and the longest side, of a picture whose tilted views are searched. A fit that
they give is refined at working size."""

TILTS = ((2.0, 4), (4.0, 7))
"""Each squeeze that is tried, with its number of directions. A slant of 60° squeezes by 2."""

PROMISING_INLIERS = 7
"""With this many, a fit is worth a second look, though it is not yet believed."""

SLIGHT_TILT, AMPLE_INLIERS = 1.5, 60
"""A first fit is final if it squeezes by less than the one, and has the other."""

_LONGEST_WARPED = 16_000  # OpenCV warps up to 32,767 pixels a side, and a view is drawn doubled
_HIDDEN = {"json": False}


@dataclass(frozen=True, eq=False)
class Match:
    """What two pictures have in common.

    Attributes
    ----------
    keypoints
        How many were found in each picture as it is.
    matches
        Distinct mutual nearest neighbours that pass the ratio test.
    inliers
        The matches that agree with the best fit, also when that fit is refused.
    homography
        3×3, mapping (x, y, 1) in the first picture to the second; or None.
    reason
        Why there is no homography.
    points
        The matches, as (matches, picture, x and y).
    is_inlier
        Which of them are inliers.
    """

    keypoints: tuple[int, int]
    matches: int
    inliers: int
    homography: Matrix | None
    reason: str | None = field(metadata=_HIDDEN)
    points: Matrix = field(metadata=_HIDDEN, repr=False)
    is_inlier: NDArray[np.bool_] = field(metadata=_HIDDEN, repr=False)


class _Fit(NamedTuple):
    """The best homography of some matches, whose points in either picture are `a` and `b`."""

    homography: Matrix
    a: Matrix
    b: Matrix
    is_inlier: NDArray[np.bool_]

    @property
    def inliers(self) -> int:
        return int(self.is_inlier.sum())

    @property
    def objection(self) -> str | None:
        return objection(self.homography, self.a[self.is_inlier], self.b[self.is_inlier])

    @property
    def stretches(self) -> Matrix:
        """The greatest and the least zoom in any direction, at the middle of the inliers."""
        middle = np.median(self.a[self.is_inlier], axis=0)
        return np.asarray(np.linalg.svd(jacobian(self.homography, middle), compute_uv=False), float)


def match(first: Pixels, second: Pixels, method: str = "accurate", *, tilts: bool = True) -> Match:
    """Match two pictures, and fit a homography if they share a plane.

    Parameters
    ----------
    first, second
        uint8 pictures: grey, BGR or BGRA.
    method
        The descriptor: "accurate", "fast" or "rsd-hog".
    tilts
        Whether to try tilted views if the pictures do not match as they are. That finds steep
        planes, and makes the answer for unrelated pictures a few times slower.

    Returns
    -------
    Match

    Raises
    ------
    InputError
        If a picture is not such an array, or the method is unknown.
    """
    extractor = Descriptor(method)
    (a, shrink_a), (b, shrink_b) = (
        shrunk(as_grey(each), WORKING_PIXELS) for each in (first, second)
    )
    views = plain_view(extractor, a), plain_view(extractor, b)
    fit = _fit(*views)
    if tilts:
        fit = _refined(extractor, (a, b), views, fit)
        if fit.objection and all(len(view.frames) >= PROMISING_INLIERS for view in views):
            fit = _search_tilts(extractor, (a, b), views) or fit
    grow_a, grow_b = np.linalg.inv([shrink_a, shrink_b]).astype(np.float64)
    homography = grow_b @ fit.homography @ shrink_a
    return Match(
        (len(views[0].frames), len(views[1].frames)),
        len(fit.a),
        fit.inliers,
        None if fit.objection else homography / (homography[2, 2] or 1),
        fit.objection,
        np.stack([mapped(grow_a, fit.a), mapped(grow_b, fit.b)], axis=1),
        fit.is_inlier,
    )


def _fit(first: View, second: View) -> _Fit:
    i, j = mutual_neighbours(first.rows, second.rows)
    a, b = first.in_picture()[i], second.in_picture()[j]
    kept = distinct(a[:, :2], b[:, :2])
    a, b = a[kept], b[kept]
    homography, is_inlier = fit_homography(a, b)
    return _Fit(homography, a[:, :2], b[:, :2], is_inlier)


def _refined(
    extractor: Descriptor, pictures: tuple[Pixels, Pixels], views: tuple[View, View], fit: _Fit
) -> _Fit:
    """Match again with the plane's larger picture redrawn as the other one shows it."""
    a, b = pictures
    if fit.inliers < PROMISING_INLIERS or max(*a.shape, *b.shape) > _LONGEST_WARPED:
        return fit
    most, least = fit.stretches
    if fit.inliers >= AMPLE_INLIERS and most < SLIGHT_TILT * least:
        return fit
    if most * least <= 1:
        again = _fit(warped_view(extractor, a, fit.homography, b.shape), views[1])
    else:
        back = np.linalg.inv(fit.homography).astype(np.float64)
        again = _fit(views[0], warped_view(extractor, b, back, a.shape))
    return again if again.inliers > fit.inliers else fit


def _search_tilts(
    extractor: Descriptor, pictures: tuple[Pixels, Pixels], views: tuple[View, View]
) -> _Fit | None:
    """The first believable fit of a tilted view of either picture to the other as it is."""
    smaller = [shrunk(each, SEARCH_PIXELS, SEARCH_SIDE) for each in pictures]
    for tilt, directions in TILTS:
        for step in range(directions):
            for side, (small, shrink) in enumerate(smaller):
                view = tilted_view(extractor, small, tilt, math.pi * step / directions)
                view = view._replace(warp=view.warp @ shrink)
                fit = _fit(views[0], view) if side else _fit(view, views[1])
                fit = _refined(extractor, pictures, views, fit)
                if not fit.objection:
                    return fit
    return None
