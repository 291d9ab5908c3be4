"""A picture's keypoints as they look from another direction, after Morel and Yu's ASIFT."""

import math
from typing import NamedTuple

import numpy as np

from tropism.core.errors import needs_extra
from tropism.vision.descriptor.extractor import Descriptor, as_frames
from tropism.vision.descriptor.geometry import Matrix, corners, depths, mapped
from tropism.vision.descriptor.sampling import Floats, Frames
from tropism.vision.images import Pixels

with needs_extra("vision"):
    import cv2

KEYPOINTS = 4000
CONTRAST = 0.02
"""Half of SIFT's usual threshold, so that a dark or blurred picture still has keypoints."""

ANTIALIAS = 0.6
"""The blur, in the pixels of a view, that a picture is given along the way it is squeezed."""


class View(NamedTuple):
    """Keypoints in a view's own pixels, their rows, and the homography from the picture to it."""

    frames: Frames
    rows: Floats
    warp: Matrix

    def in_picture(self) -> Frames:
        """The keypoints with the place, size and angle that they have in the picture."""
        back = np.linalg.inv(self.warp).astype(np.float64)
        places, sizes, angles = np.split(self.frames, [2, 3], axis=1)
        points = mapped(back, places)
        along = mapped(back, places + np.hstack([np.cos(angles), np.sin(angles)])) - points
        across = mapped(back, places + np.hstack([-np.sin(angles), np.cos(angles)])) - points
        zoom = np.sqrt(abs(along[:, 0] * across[:, 1] - along[:, 1] * across[:, 0]))
        # An angle is a gradient's, so it stays square to the edge that runs across it.
        turned = np.arctan2(-across[:, 0], across[:, 1])
        return np.column_stack([points, sizes[:, 0] * zoom, turned])


def plain_view(extractor: Descriptor, grey: Pixels) -> View:
    """The picture as it is."""
    return _described(extractor, grey, None, np.eye(3))


def tilted_view(extractor: Descriptor, grey: Pixels, tilt: float, direction: float) -> View:
    """The picture squeezed `tilt` times along a direction in radians, as a slant would show it."""
    cos, sin = math.cos(direction), math.sin(direction)
    turn = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
    outline = mapped(turn, corners(grey.shape))
    turn[:2, 2] = -outline.min(axis=0)
    width, height = (np.ceil(np.ptp(outline, axis=0)).astype(int) + 1).tolist()
    turned = cv2.warpAffine(grey, turn[:2], (width, height), borderMode=cv2.BORDER_REPLICATE)
    blurred = cv2.GaussianBlur(turned, (0, 1), ANTIALIAS * math.sqrt(tilt**2 - 1))
    squeeze, size = np.diag([1 / tilt, 1, 1]), (math.ceil(width / tilt), height)
    view = np.asarray(cv2.warpAffine(blurred, squeeze[:2], size), np.uint8)
    return _described(extractor, view, grey.shape, squeeze @ turn)


def warped_view(
    extractor: Descriptor, grey: Pixels, homography: Matrix, shape: tuple[int, ...]
) -> View:
    """The picture as it would look in the place of another, whose shape is given."""
    # Drawn twice too large and averaged down, so that what shrinks does not alias.
    doubled = np.array([[2, 0, 0.5], [0, 2, 0.5], [0, 0, 1]]) @ homography
    size = shape[1], shape[0]
    large = cv2.warpPerspective(
        grey, doubled, (2 * size[0], 2 * size[1]), borderMode=cv2.BORDER_REPLICATE
    )
    view = np.asarray(cv2.resize(large, size, interpolation=cv2.INTER_AREA), np.uint8)
    return _described(extractor, view, grey.shape, homography)


def _described(
    extractor: Descriptor, view: Pixels, source: tuple[int, ...] | None, warp: Matrix
) -> View:
    """Describe the keypoints of a view that lie on a picture of the shape `source`."""
    # Without the precise upscale, every keypoint lies a quarter of a pixel off.
    detector = cv2.SIFT.create(KEYPOINTS, contrastThreshold=CONTRAST, enable_precise_upscale=True)
    # OpenCV keeps all that tie with the last, which on a drawn pattern can be any number.
    keypoints, rows = extractor.compute(view, detector.detect(view, None)[:KEYPOINTS])
    frames = as_frames(keypoints)
    if source is None:
        return View(frames, rows, warp)
    back = np.linalg.inv(warp).astype(np.float64)
    places = mapped(back, frames[:, :2])
    inside = ((places >= 0) & (places <= corners(source)[2])).all(axis=1)
    inside &= depths(back, frames[:, :2]) > 0
    return View(frames[inside], rows[inside], warp)
