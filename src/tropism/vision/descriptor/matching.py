"""Whether two pictures show the same plane, and the homography between them."""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from tropism.core.errors import needs_extra
from tropism.vision.descriptor.extractor import Descriptor, as_frames, as_grey
from tropism.vision.descriptor.sampling import Floats, Frames
from tropism.vision.images import Pixels

with needs_extra("vision"):
    import cv2

Matrix = NDArray[np.float64]

WORKING_PIXELS = 3_000_000
"""A larger picture is shrunk to this, as SIFT's detector takes about 240 bytes a pixel."""
KEYPOINTS = 4000
CONTRAST = 0.02
"""Half of SIFT's usual threshold, so that a dark or blurred picture still has keypoints."""
RATIO = 0.85
REPROJECTION = 3.0
"""How far an inlier may lie from its mapped place, in working pixels; also what makes two
points distinct."""
SIZE_RATIO, TURN = 2.0, math.radians(45)
"""How far an inlier's size and angle may be from what the homography makes of them."""
FEWEST_INLIERS = 15
_HIDDEN = {"json": False}


@dataclass(frozen=True, eq=False)
class Match:
    """`homography` maps (x, y, 1) from one picture to the other, or `reason` says why not."""

    keypoints: tuple[int, int]
    matches: int
    inliers: int
    homography: Matrix | None
    reason: str | None = field(metadata=_HIDDEN)
    points: Matrix = field(metadata=_HIDDEN, repr=False)  # (matches, picture, x and y)
    is_inlier: NDArray[np.bool_] = field(metadata=_HIDDEN, repr=False)


def match(first: Pixels, second: Pixels, method: str = "accurate") -> Match:
    """Match two uint8 pictures, grey or BGR, and fit a homography if they share a plane."""
    extractor = Descriptor(method)
    (small_a, shrink_a), (small_b, shrink_b) = (
        shrunk(as_grey(image), WORKING_PIXELS) for image in (first, second)
    )
    (a, rows_a), (b, rows_b) = (_features(extractor, each) for each in (small_a, small_b))
    counts = len(a), len(b)
    i, j = mutual_neighbours(rows_a, rows_b)
    kept = distinct(a[i, :2], b[j, :2])
    a, b = a[i[kept]], b[j[kept]]

    fitted, is_inlier = _fit(a, b)
    reason = _objection(fitted, a[is_inlier, :2], b[is_inlier, :2], small_a.shape)
    grow_a, grow_b = np.linalg.inv([shrink_a, shrink_b]).astype(np.float64)
    homography = grow_b @ fitted @ shrink_a
    return Match(
        counts,
        len(a),
        int(is_inlier.sum()),
        None if reason else homography / homography[2, 2],
        reason,
        np.stack([mapped(grow_a, a[:, :2]), mapped(grow_b, b[:, :2])], axis=1),
        is_inlier,
    )


def shrunk(image: Pixels, most_pixels: int) -> tuple[Pixels, Matrix]:
    """The picture at about `most_pixels` or fewer, and the homography that leads to it."""
    height, width = image.shape[:2]
    scale = math.sqrt(most_pixels / (height * width))
    if scale >= 1:
        return image, np.eye(3)
    size = math.ceil(width * scale), math.ceil(height * scale)
    x, y = size[0] / width, size[1] / height
    small = np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA), np.uint8)
    return small, np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def mapped(homography: Matrix, points: Matrix) -> Matrix:
    """Where a homography puts (n, 2) points."""
    lifted: Matrix = points @ homography[:, :2].T + homography[:, 2]
    return lifted[:, :2] / lifted[:, 2:]


def corners(shape: tuple[int, ...]) -> Matrix:
    """The four corner pixels of a picture, clockwise."""
    right, bottom = shape[1] - 1, shape[0] - 1
    return np.array([[0, 0], [right, 0], [right, bottom], [0, bottom]], np.float64)


def _features(extractor: Descriptor, grey: Pixels) -> tuple[Frames, Floats]:
    # Without the precise upscale, every keypoint lies a quarter of a pixel off.
    detector = cv2.SIFT.create(KEYPOINTS, contrastThreshold=CONTRAST, enable_precise_upscale=True)
    # OpenCV keeps all that tie with the last, which on a drawn pattern can be any number.
    keypoints, rows = extractor.compute(grey, detector.detect(grey, None)[:KEYPOINTS])
    return as_frames(keypoints), rows


def mutual_neighbours(a: Floats, b: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Pairs of unit rows that are each other's nearest and pass the ratio test, clearest first.

    Rows of zeros never match.
    """
    in_a, in_b = np.flatnonzero(a.any(axis=1)), np.flatnonzero(b.any(axis=1))
    if len(in_a) < 1 or len(in_b) < 2:
        return in_a[:0], in_b[:0]
    cosines = a[in_a] @ b[in_b].T
    rows, nearest = np.arange(len(in_a)), cosines.argmax(axis=1)
    best = cosines[rows, nearest]
    mutual = best == cosines.max(axis=0)[nearest]
    cosines[rows, nearest] = -1
    rounding = 1e-5  # makes the ratio of two copies 1
    ratios = np.sqrt((1 - best).clip(rounding) / (1 - cosines.max(axis=1)).clip(rounding))
    kept = np.flatnonzero(mutual & (ratios < RATIO))
    kept = kept[np.argsort(ratios[kept], kind="stable")]
    return in_a[kept], in_b[nearest[kept]]


def distinct(a: Matrix, b: Matrix) -> NDArray[np.bool_]:
    """Which matches start and end away from every earlier one that is kept."""
    kept = np.ones(len(a), bool)
    starts, ends = a[:, 0] + 1j * a[:, 1], b[:, 0] + 1j * b[:, 1]
    for n in range(len(a)):
        if kept[n]:
            gaps = np.minimum(abs(starts[n + 1 :] - starts[n]), abs(ends[n + 1 :] - ends[n]))
            kept[n + 1 :] &= gaps > REPROJECTION
    return kept


def _fit(a: Frames, b: Frames) -> tuple[Matrix, NDArray[np.bool_]]:
    """MAGSAC's homography, and the matches that agree with it in place, size and angle."""
    found = None
    if len(a) >= 4:
        points = a[:, :2].copy(), b[:, :2].copy()
        found, _ = cv2.findHomography(
            *points, cv2.USAC_MAGSAC, REPROJECTION, maxIters=10_000, confidence=0.9999
        )
    if found is None:
        return np.eye(3), np.zeros(len(a), bool)
    homography = np.asarray(found, float)
    with np.errstate(all="ignore"):  # a chance fit may send points to infinity
        places = mapped(homography, a[:, :2])
        cos, sin = np.cos(a[:, 3]), np.sin(a[:, 3])
        along = mapped(homography, a[:, :2] + np.column_stack([cos, sin])) - places
        across = mapped(homography, a[:, :2] + np.column_stack([-sin, cos])) - places
        zoom = np.sqrt(along[:, 0] * across[:, 1] - along[:, 1] * across[:, 0])
        # An angle is a gradient's, so it stays square to the edge that runs across it.
        turn = np.arctan2(-across[:, 0], across[:, 1]) - b[:, 3]
        return homography, (
            (np.linalg.norm(places - b[:, :2], axis=1) <= REPROJECTION)
            & (abs(np.log(b[:, 2] / (a[:, 2] * zoom))) <= math.log(SIZE_RATIO))
            & (np.cos(turn) >= math.cos(TURN))
        )


def _objection(homography: Matrix, a: Matrix, b: Matrix, shape: tuple[int, ...]) -> str | None:
    """Why a fit with these inliers is not to be trusted."""
    if len(a) < FEWEST_INLIERS:
        return f"{len(a)} distinct points agree on a plane, and it takes {FEWEST_INLIERS}"
    if min(np.linalg.eigvalsh(np.cov(points.T))[0] for points in (a, b)) < REPROJECTION**2:
        return "the points that agree lie on one line"
    depths = corners(shape) @ homography[2, :2] + homography[2, 2]
    if (depths * np.linalg.det(homography) <= 0).any():
        return "the best fit folds the first picture"
    return None
