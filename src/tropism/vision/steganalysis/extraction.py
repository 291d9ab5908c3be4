"""The features of many files, as one matrix."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.typing import NDArray

from tropism.core.files import PathLike, write_model
from tropism.vision.images import Picture
from tropism.vision.steganalysis.batches import Paths, Problem, for_each_picture, listed
from tropism.vision.steganalysis.pixels import MIN_SIDE
from tropism.vision.steganalysis.rich_models import GREY_FEATURES, check_kind, feature_row, features

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Extraction:
    """One row of `features` for each of `paths`, and the files that gave none."""

    kind: str
    paths: list[str]
    dimensions: int
    features: NDArray[np.float32] = field(metadata={"json": False})
    errors: list[Problem]
    interrupted: bool

    def save(self, path: PathLike) -> None:
        """Write the arrays `features`, `paths`, and the `submodels` with their `sizes`."""
        channels = 1 if self.dimensions == GREY_FEATURES else 3
        layout = features(np.zeros((MIN_SIDE, MIN_SIDE, channels), np.uint8), self.kind)
        arrays = {
            "features": self.features,
            "paths": np.array(self.paths),
            "submodels": np.array(list(layout)),
            "sizes": np.array([len(values) for values in layout.values()]),
        }
        write_model(path, "stego-features", FORMAT_VERSION, arrays)


def extract(
    images: Paths, kind: str = "all", *, jobs: int | None = None, scheduler: str | None = None
) -> Extraction:
    """The `features` of files and of the pictures in folders, submodels in order of name."""
    check_kind(kind)
    batch = for_each_picture(partial(_row, kind), listed(images), "Features", jobs, scheduler)
    width = max((len(row) for _, row in batch.results), default=0)
    kept = [(path, row) for path, row in batch.results if len(row) == width]
    mend = 'is grey, among colour pictures; extract it apart, or use the kind "srmq1"'
    grey = [Problem(path, f"{path}: {mend}") for path, row in batch.results if len(row) < width]
    matrix = np.array([row for _, row in kept], np.float32).reshape(len(kept), width)
    paths = [path for path, _ in kept]
    return Extraction(kind, paths, width, matrix, batch.errors + grey, batch.interrupted)


def _row(kind: str, picture: Picture) -> NDArray[np.float32]:
    return feature_row(picture.pixels, kind)
