"""What a frame is."""

import numpy as np
from numpy.typing import NDArray

from tropism.core.errors import InputError

Frame = NDArray[np.uint8]


def as_frame(frame: Frame) -> Frame:
    """A contiguous frame, checked to be uint8 RGB of shape (H, W, 3)."""
    frame = np.asarray(frame)
    if frame.dtype != np.uint8 or frame.ndim != 3 or frame.shape[2] != 3 or not frame.size:
        raise InputError(
            f"the frame is {frame.dtype} of shape {frame.shape}; expected uint8 RGB of (H, W, 3)"
        )
    return np.ascontiguousarray(frame)
