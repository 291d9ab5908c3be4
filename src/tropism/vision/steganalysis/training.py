"""Training a detector from clean photos, and estimating its error with whole photos left out."""

import hashlib
import math
import warnings
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tropism.core.errors import InputError, InputWarning
from tropism.vision.images import Picture, image_size
from tropism.vision.steganalysis.batches import Paths, Problem, for_each_picture, listed
from tropism.vision.steganalysis.costs import method_name
from tropism.vision.steganalysis.detector import Detector, evidence
from tropism.vision.steganalysis.embedding import check_payload, simulate
from tropism.vision.steganalysis.learners import Sample, standardised
from tropism.vision.steganalysis.pixels import Pixels, checked
from tropism.vision.steganalysis.rich_models import COLOUR_FEATURES, GRADIENT_FEATURES
from tropism.vision.steganalysis.search import Fit, detection_error, fit_ensemble
from tropism.vision.steganalysis.suitability import essential_channels, objection

MIN_CROP = 16
MAX_PAIRS = 50_000
"""A pair takes about 340 kB while the ensemble is fitted."""


@dataclass(frozen=True)
class PhotoError:
    """The error on the pairs of one photo, by the learners that never saw it."""

    path: str
    pairs: int
    error: float
    error_without_gradient: float | None


@dataclass(frozen=True)
class Training:
    """A detector, with its error on photos that its learners left out."""

    pairs: int
    error: float
    error_without_gradient: float | None
    subspace: int
    learners: int
    photos: list[PhotoError]
    unsuitable: list[Problem]
    errors: list[Problem]
    detector: Detector = field(metadata={"json": False})
    stego: NDArray[np.bool_] = field(metadata={"json": False})
    """The label of each row that the fits score."""
    fit: Fit = field(metadata={"json": False})
    fit_without_gradient: Fit | None = field(metadata={"json": False})


class _Photo(NamedTuple):
    rows: NDArray[np.float32]
    """The evidence of each cover, followed by that of its stego."""
    area: int
    digest: int

    @property
    def colour(self) -> bool:
        return bool(self.rows.shape[1] == COLOUR_FEATURES)


def train(
    covers: Paths,
    method: str = "s-uniward",
    payload: float = 0.2,
    *,
    crop: int | None = None,
    compare: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Training:
    """Embed in each cover, or in each of its `crop` × `crop` tiles, and fit an ensemble.

    With `compare`, a second ensemble is fitted without the gradient features.
    """
    method, files = method_name(method), listed(covers)
    _check(files, payload, crop)
    work = partial(_pairs_of, method, payload, crop, seed)
    batch = for_each_picture(work, files, "Covers", jobs, scheduler)
    if batch.interrupted:
        raise KeyboardInterrupt
    photos, unsuitable = _usable(batch.results)
    if len(photos) < 2:
        causes = "".join(f" ({each.error})" for each in (batch.errors + unsuitable)[:3])
        raise InputError(f"training needs two usable photos or more, and has {len(photos)}{causes}")
    for each in unsuitable:
        warnings.warn(each.error, InputWarning, stacklevel=2)

    paths, colour = list(photos), next(iter(photos.values())).colour
    area = int(np.median([photo.area for photo in photos.values()]))
    batch.results.clear()
    sample = _sample(photos)
    fit, plain = fit_ensemble(sample, None, None, seed, jobs), None
    if compare and colour:
        rich = slice(GRADIENT_FEATURES, None)
        without = sample._replace(
            columns=sample.columns[rich], means=sample.means[rich], scales=sample.scales[rich]
        )
        plain = fit_ensemble(without, None, None, seed, jobs)
    learners, subspace = fit.committee.subspaces.shape
    return Training(
        pairs=len(sample.stego) // 2,
        error=fit.error,
        error_without_gradient=plain.error if plain else None,
        subspace=subspace,
        learners=learners,
        photos=[_photo_error(path, n, sample, fit, plain) for n, path in enumerate(paths)],
        unsuitable=unsuitable,
        errors=batch.errors,
        detector=Detector(fit.committee, method, payload, colour, area, fit.error),
        stego=sample.stego,
        fit=fit,
        fit_without_gradient=plain,
    )


def _check(files: list[str], payload: float, crop: int | None) -> None:
    check_payload(payload)
    if payload == 0:
        raise InputError("the payload is 0, which leaves nothing to detect; expected more")
    if crop is not None and crop < MIN_CROP:
        raise InputError(f"the crop is {crop} pixels; expected {MIN_CROP} or more")
    pairs = 0 if crop else len(files)
    for path in files:
        with suppress(InputError, OSError):  # a bad file is reported when its turn comes
            pairs += math.prod(side // crop for side in image_size(path)) if crop else 0
    if pairs > MAX_PAIRS:
        raise InputError(
            f"the covers give {pairs:,} pairs, over the limit of {MAX_PAIRS:,}; "
            "use fewer photos or a larger crop"
        )


def _crops(pixels: Pixels, side: int | None) -> list[Pixels]:
    if side is None:
        return [pixels]
    height, width, _ = pixels.shape
    if min(height, width) < side:
        raise InputError(f"is {width}×{height} pixels, smaller than the crop of {side}")
    return [
        pixels[top : top + side, left : left + side]
        for top in range(0, height - side + 1, side)
        for left in range(0, width - side + 1, side)
    ]


def _pairs_of(
    method: str, payload: float, side: int | None, seed: int, picture: Picture
) -> _Photo | str:
    """A photo's pairs, or why it is unsuitable. Its noise depends on its pixels, not its place."""
    if reason := objection(picture):
        return reason
    pixels = np.ascontiguousarray(essential_channels(checked(picture.pixels)))
    digest = int.from_bytes(hashlib.sha256(pixels.data).digest())
    random = np.random.default_rng([seed, digest])
    crops = _crops(pixels, side)
    rows = [
        evidence(image)
        for cover in crops
        for image in (cover, simulate(cover, method, payload, random))
    ]
    return _Photo(np.array(rows), crops[0][:, :, 0].size, digest)


def _usable(results: list[tuple[str, _Photo | str]]) -> tuple[dict[str, _Photo], list[Problem]]:
    """The distinct photos of the commoner kind, colour or grey, and why the others are left out."""
    kinds = [found.colour for _, found in results if isinstance(found, _Photo)]
    colour = 2 * sum(kinds) >= len(kinds)
    photos: dict[str, _Photo] = {}
    first_with: dict[int, str] = {}
    left_out = []
    for path, found in results:
        if isinstance(found, str):
            reason = found
        elif found.colour != colour:
            reason = f"most of the covers are {'in colour' if colour else 'grey'}, and it is not"
        elif found.digest in first_with:
            reason = f"it has the same pixels as {first_with[found.digest]}"
        else:
            photos[path], first_with[found.digest] = found, path
            continue
        left_out.append(Problem(path, f"{path}: left out: {reason}"))
    return photos, left_out


def _sample(photos: dict[str, _Photo]) -> Sample:
    """The rows, grouped by photo. `photos` is emptied on the way, which saves a copy of them."""
    groups = np.repeat(np.arange(len(photos)), [len(photo.rows) for photo in photos.values()])
    rows = np.concatenate([photos.pop(path).rows for path in list(photos)])
    return standardised(rows, np.arange(len(rows)) % 2 == 1, groups)


def _photo_error(path: str, number: int, sample: Sample, fit: Fit, plain: Fit | None) -> PhotoError:
    rows = sample.groups == number
    error = detection_error(fit.scores[rows], sample.stego[rows])
    without = detection_error(plain.scores[rows], sample.stego[rows]) if plain else None
    return PhotoError(path, int(rows.sum()) // 2, error, without)
