"""Homographies: applying them, fitting one to matches, and judging the fit."""

import math

import numpy as np
from numpy.typing import NDArray

from tropism.core.errors import needs_extra
from tropism.vision.descriptor.sampling import Frames
from tropism.vision.images import Pixels

with needs_extra("vision"):
    import cv2

Matrix = NDArray[np.float64]

REPROJECTION = 3.0
"""How far an inlier may lie from its mapped place, in working pixels; also what makes two
points distinct."""
SIZE_RATIO, TURN = 2.0, math.radians(45)
"""How far an inlier's size and angle may be from what the homography makes of them."""
FEWEST_INLIERS = 15


def shrunk(image: Pixels, most_pixels: int, longest: float = math.inf) -> tuple[Pixels, Matrix]:
    """The picture within `most_pixels` and a `longest` side, and the homography to it."""
    height, width = image.shape[:2]
    scale = min(math.sqrt(most_pixels / (height * width)), longest / max(height, width))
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


def fit_homography(a: Frames, b: Frames) -> tuple[Matrix, NDArray[np.bool_]]:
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


def objection(homography: Matrix, a: Matrix, b: Matrix) -> str | None:
    """Why a fit with these inliers is not to be trusted.

    Only the inliers must lie in front of the camera. The plane's horizon may well be in view.
    """
    if len(a) < FEWEST_INLIERS:
        return f"{len(a)} distinct points agree on a plane, and it takes {FEWEST_INLIERS}"
    if min(np.linalg.eigvalsh(np.cov(points.T))[0] for points in (a, b)) < REPROJECTION**2:
        return "the points that agree lie on one line"
    if (depths(homography, a) <= 0).any():
        return "the best fit folds or mirrors the points that agree"
    return None


def depths(homography: Matrix, points: Matrix) -> Matrix:
    """A value for each point, which is positive on the side of the horizon that is not mirrored."""
    lifted = points @ homography[2, :2] + homography[2, 2]
    return np.asarray(lifted * np.sign(np.linalg.det(homography)))


def jacobian(homography: Matrix, point: Matrix) -> Matrix:
    """The 2×2 linear map that a homography is near one point."""
    places = mapped(homography, point + np.array([[0.0, 0], [1, 0], [0, 1]]))
    return np.asarray((places[1:] - places[0]).T)
