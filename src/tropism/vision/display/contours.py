"""Contour enhancement: a light and a dark line along each edge, in the manner of Peli's."""

import numpy as np

from tropism.core.errors import needs_extra
from tropism.vision.display.frames import Frame

GAIN = 3.0
"""At strength 1, this about doubles the step across a sharp edge."""

LINE_WIDTH = 1 / 600
"""The finer blur as a share of the frame's shorter side, so that lines look alike at any size."""


def stress_contours(frame: Frame, strength: float) -> Frame:
    """Add a band-pass of the grey picture to all three channels, which leaves the tint alone."""
    with needs_extra("vision"):
        import cv2

    sigma = max(0.7, min(frame.shape[:2]) * LINE_WIDTH)
    grey = cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY).astype(np.float32)
    fine, broad = (cv2.GaussianBlur(grey, (0, 0), size) for size in (sigma, 3 * sigma))
    lines = cv2.addWeighted(fine, GAIN * strength, broad, -GAIN * strength, 0, dtype=cv2.CV_16S)
    return np.asarray(cv2.add(frame, cv2.merge([lines] * 3), dtype=cv2.CV_8U), dtype=np.uint8)
