"""What each method samples round a keypoint, and how it turns that into a row."""

from functools import cache
from pathlib import Path

import numpy as np

from tropism.core.files import read_model
from tropism.vision.descriptor import half_filters
from tropism.vision.descriptor.gradients import FLAT, histograms, project
from tropism.vision.descriptor.sampling import Floats, Frames, Pyramid, Window, sample

LENGTHS = {"accurate": 128, "fast": 128, "rsd-hog": half_filters.LENGTH}
PAPER_WINDOW = Window(12.0, half_filters.SIDE, 0.7)
GRIDS = {
    "accurate": (
        (Window(4.0, 14, 1.0), 3),
        (Window(8.0, 22, 1.0), 5),
        (Window(12.0, 26, 1.2), 6),
        (Window(18.0, 34, 1.2), 7),
    ),
    "fast": ((Window(6.0, 14, 1.1), 3), (Window(12.0, 22, 1.1), 5)),
}
"""Nested windows, each with its cells a side. After a change, run `scripts/train_descriptor.py`."""

PROJECTIONS = Path(__file__).with_name("projections.npz")
KIND, VERSION = "descriptor-projections", 1


def describe(pyramid: Pyramid, frames: Frames, method: str) -> Floats:
    """A row of length 1 for each frame, or of zeros where the picture is flat."""
    if method in GRIDS:
        return project(nested_histograms(pyramid, frames, method), *_projection(method))
    patches = sample(pyramid, frames, PAPER_WINDOW)
    patches[np.ptp(patches, axis=(1, 2)) <= FLAT] = 0
    return half_filters.rsd_hog(patches)


def nested_histograms(pyramid: Pyramid, frames: Frames, method: str) -> Floats:
    """The histograms of all of a method's windows, side by side."""
    return np.hstack(
        [histograms(sample(pyramid, frames, window), cells) for window, cells in GRIDS[method]]
    )


@cache
def _projection(method: str) -> tuple[Floats, Floats]:
    model = read_model(PROJECTIONS, KIND, VERSION)
    return model[f"{method}_mean"], model[f"{method}_axes"].astype(np.float32, order="C")
