"""The features of many files, as one matrix."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.typing import NDArray

from tropism.core.errors import InputError, unknown
from tropism.core.files import PathLike, write_model
from tropism.vision.steganalysis.batches import (
    File,
    Paths,
    Problem,
    first_page,
    for_each_file,
    listed,
)
from tropism.vision.steganalysis.jpeg.coefficients import Coefficients, read_coefficients
from tropism.vision.steganalysis.jpeg.contexts import (
    GREY_JPEG_FEATURES,
    jpeg_feature_row,
    jpeg_features,
)
from tropism.vision.steganalysis.pixels import MIN_SIDE
from tropism.vision.steganalysis.rich_models import GREY_FEATURES, KINDS, feature_row, features

FORMAT_VERSION = 1
JPEG_KIND = "jpeg"


@dataclass(frozen=True)
class Extraction:
    """The features of many files.

    Attributes
    ----------
    kind
        The kind of features.
    paths
        The files that gave a row.
    dimensions
        The length of a row.
    features
        float32, a row for each of `paths`.
    errors
        The files that gave none, and why.
    interrupted
        Whether Ctrl-C ended the work early.
    """

    kind: str
    paths: list[str]
    dimensions: int
    features: NDArray[np.float32] = field(metadata={"json": False})
    errors: list[Problem]
    interrupted: bool

    def save(self, path: PathLike) -> None:
        """Write the arrays `features`, `paths`, and the `submodels` with their `sizes`."""
        channels = 1 if self.dimensions in (GREY_FEATURES, GREY_JPEG_FEATURES) else 3
        if self.kind == JPEG_KIND:
            blank = (np.zeros((1, 1, 8, 8), np.int16),) * channels
            layout = jpeg_features(Coefficients(blank, np.ones((channels, 8, 8), np.uint16)))
        else:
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
    """Compute a row of features for each picture, with the submodels in order of name.

    Parameters
    ----------
    images
        Files, and folders of pictures.
    kind
        A kind of `features`, or "jpeg" for the features of a JPEG file's coefficients.
    jobs
        Cores to use; by default all.
    scheduler
        The address of a Dask scheduler to work on.

    Returns
    -------
    Extraction

    Raises
    ------
    InputError
        If the kind is unknown, or no picture is named. A bad file is listed under `errors`.
    """
    if kind not in (*KINDS, JPEG_KIND):
        raise InputError(unknown("kind", kind, (*KINDS, JPEG_KIND)))
    batch = for_each_file(partial(_row, kind), listed(images), "Features", jobs, scheduler)
    width = max((len(row) for _, row in batch.results), default=0)
    kept = [(path, row) for path, row in batch.results if len(row) == width]
    mend = "is grey, among colour pictures; extract it apart"
    mend += "" if kind == JPEG_KIND else ', or use the kind "srmq1"'
    grey = [Problem(path, f"{path}: {mend}") for path, row in batch.results if len(row) < width]
    matrix = np.array([row for _, row in kept], np.float32).reshape(len(kept), width)
    paths = [path for path, _ in kept]
    return Extraction(kind, paths, width, matrix, batch.errors + grey, batch.interrupted)


def _row(kind: str, file: File) -> NDArray[np.float32]:
    picture = first_page(file)
    if kind != JPEG_KIND:
        return feature_row(picture.pixels, kind)
    if not picture.jpeg:
        raise InputError(f'is no JPEG, so it has no features of the kind "{JPEG_KIND}"')
    return jpeg_feature_row(read_coefficients(file.raw))
