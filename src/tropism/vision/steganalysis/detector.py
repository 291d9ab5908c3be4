"""A trained detector: its file, and its verdicts on suspects."""

from dataclasses import dataclass
from functools import partial
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tropism.core.errors import InputError
from tropism.core.files import PathLike, read_model, write_model
from tropism.vision.images import Picture
from tropism.vision.steganalysis.batches import Paths, Problem, for_each_picture, listed
from tropism.vision.steganalysis.committee import Committee
from tropism.vision.steganalysis.pixels import Pixels, checked
from tropism.vision.steganalysis.rich_models import COLOUR_FEATURES, GREY_FEATURES, feature_row
from tropism.vision.steganalysis.suitability import essential_channels, objection

FORMAT_VERSION = 1
LEAST_AREA = 1 / 16
"""Of the training pictures' area. Tables of fewer pixels are too sparse to compare with theirs."""


def evidence(pixels: Pixels) -> NDArray[np.float32]:
    """What the learners see: the square roots of the features, which even out counting noise."""
    return np.sqrt(feature_row(pixels))


@dataclass(frozen=True)
class Detector:
    """An ensemble and what it was trained for. `area` is the pixels of a typical training row."""

    committee: Committee
    method: str
    payload: float
    colour: bool
    area: int
    error: float

    def save(self, path: PathLike) -> None:
        """Write the detector as an npz file."""
        facts = {name: value for name, value in vars(self).items() if name != "committee"}
        write_model(path, "stego", FORMAT_VERSION, facts | self.committee._asdict())

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read what `save` wrote."""
        saved = read_model(path, "stego", FORMAT_VERSION)
        damaged = InputError(f"{path}: the stego model is damaged; train it again")
        try:
            subspaces = np.asarray(saved["subspaces"], np.int32)
            weights = np.asarray(saved["weights"], np.float64)
            thresholds = np.asarray(saved["thresholds"], np.float64)
            detector = cls(
                Committee(subspaces, weights, thresholds),
                str(saved["method"]),
                float(saved["payload"]),
                bool(saved["colour"]),
                int(saved["area"]),
                float(saved["error"]),
            )
            width = COLOUR_FEATURES if detector.colour else GREY_FEATURES
            sound = (
                subspaces.shape == weights.shape == (*thresholds.shape, subspaces.shape[1])
                and 0 <= subspaces.min() <= subspaces.max() < width
                and np.isfinite(weights.sum() + thresholds.sum())
            )
        except (KeyError, IndexError, TypeError, ValueError, OverflowError) as error:
            raise damaged from error
        if not sound:
            raise damaged
        return detector


@dataclass(frozen=True)
class Finding:
    """`score` is the share of learners that vote stego; an unsuitable picture has a `reason`."""

    path: str
    score: float | None
    verdict: Literal["cover", "stego", "unsuitable"]
    reason: str | None = None


@dataclass(frozen=True)
class Detection:
    """A finding for each picture, and the files that could not be read."""

    images: list[Finding]
    errors: list[Problem]
    interrupted: bool


class _Trained(NamedTuple):
    """The little that a worker needs to know of the detector."""

    colour: bool
    area: int


def detect(
    images: Paths, detector: Detector, *, jobs: int | None = None, scheduler: str | None = None
) -> Detection:
    """Judge files, and the pictures in folders."""
    work = partial(_examine, _Trained(detector.colour, detector.area))
    batch = for_each_picture(work, listed(images), "Suspects", jobs, scheduler)
    rows = [found for _, found in batch.results if not isinstance(found, str)]
    scores = iter(detector.committee.scores(np.array(rows)).tolist() if rows else [])
    findings = []
    for path, found in batch.results:
        if isinstance(found, str):
            findings.append(Finding(path, None, "unsuitable", found))
        else:
            score = next(scores)
            findings.append(Finding(path, score, "stego" if score > 0.5 else "cover"))
    return Detection(findings, batch.errors, batch.interrupted)


def _examine(trained: _Trained, picture: Picture) -> NDArray[np.float32] | str:
    """The picture's evidence, or why it is unsuitable."""
    if reason := objection(picture):
        return reason
    pixels = essential_channels(checked(picture.pixels))
    height, width, channels = pixels.shape
    if trained.colour and channels == 1:
        return "it is grey, and the detector was trained on colour photos"
    if not trained.colour and channels == 3:
        return "it is in colour, and the detector was trained on grey photos"
    if height * width < LEAST_AREA * trained.area:
        return "it is far smaller than the training pictures; train on crops of its size"
    return evidence(pixels)
