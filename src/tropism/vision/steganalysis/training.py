"""Training a detector from clean photos, and estimating its error with whole photos left out."""

import math
import warnings
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tropism.core.errors import InputError, InputWarning, unknown
from tropism.core.files import reading
from tropism.vision.images import image_size
from tropism.vision.steganalysis.alterations import ALTERATIONS
from tropism.vision.steganalysis.batches import Paths, Problem, for_each_file, listed
from tropism.vision.steganalysis.costs import METHODS
from tropism.vision.steganalysis.detector import JPEG_QUORUM, PIXEL_QUORUM, Detector
from tropism.vision.steganalysis.domains import domain_of
from tropism.vision.steganalysis.embedding import check_payload
from tropism.vision.steganalysis.jpeg.embedding import JPEG_METHODS
from tropism.vision.steganalysis.jpeg.source import JpegSource, fit_jpeg_source
from tropism.vision.steganalysis.learners import Sample, standardised
from tropism.vision.steganalysis.pairs import PhotoRows, Recipe, photo_rows
from tropism.vision.steganalysis.rich_models import GRADIENT_FEATURES
from tropism.vision.steganalysis.search import Fit, detection_error, fit_ensemble
from tropism.vision.steganalysis.source import NATIVE, PixelSource, fit_pixel_source

MIN_CROP = 16
MAX_PAIRS = 50_000
"""A pair takes about 340 kB while the ensemble is fitted."""

WINDOWS, MOST_WINDOWS_A_PHOTO = 40, 3
"""The source check alters about this many windows in all, or one from each of its photos."""

SOURCE_PHOTOS, SOURCE_PAIRS = 100, 400
"""The most photos, and about the most training pairs, that the source check learns from."""

REAL_STEGOS = "real stegos"
"""The method of a detector that was trained on the outputs of a tool."""

_JPEG_START = b"\xff\xd8\xff"


@dataclass(frozen=True)
class PhotoError:
    """The error on the pairs of one photo, by the learners that never saw it."""

    path: str
    pairs: int
    error: float
    error_without_gradient: float | None


@dataclass(frozen=True)
class Training:
    """A detector, with its error on photos that its learners left out.

    Attributes
    ----------
    pairs
        The cover-stego pairs that it learned from.
    error, error_without_gradient
        The mean of the false-alarm and miss rates; the second only if a comparison was asked for.
    subspace, learners
        The features that each learner sees, and the number of learners.
    photos
        The error on each photo.
    unsuitable, errors
        The covers that were left out, and the files that could not be read.
    detector
        The trained detector.
    false_alarms
        The share of left-out covers that the ensemble calls stego.
    refused
        The share of left-out covers and stegos that the source check takes for another source.
    """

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
    false_alarms: float | None = None
    refused: float | None = None


def train(
    covers: Paths,
    method: str | None = None,
    payload: float | None = None,
    *,
    stegos: Paths | None = None,
    crop: int | None = None,
    compare: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Training:
    """Train a detector, and its check of a suspect's source, on clean photos.

    Parameters
    ----------
    covers
        Clean photos from the suspects' source, as files or folders.
    method
        The embedding to simulate: "s-uniward" or "wow" in lossless photos; "steghide", "outguess"
        or "nsf5" in JPEG files. By default S-UNIWARD or, if most covers are JPEG files, both
        Steghide and OutGuess.
    payload
        Bits a pixel and channel, by default 0.2. In a JPEG, bits for each AC coefficient that is
        not zero, by default 0.1.
    stegos
        What a real tool made of the covers, in place of simulation. A stego has its cover's file
        name, apart from the folder and the ending.
    crop
        Cut each photo into tiles of this many pixels a side; for JPEG files a multiple of 16.
    compare
        Fit a second ensemble without the gradient features.
    seed
        The seed of all chance.
    jobs
        Cores to use; by default all.
    scheduler
        The address of a Dask scheduler that computes the features.

    Returns
    -------
    Training

    Raises
    ------
    InputError
        If an argument is out of range, a cover has no stego, or under two photos are usable.
    """
    files = listed(covers)
    if stegos is not None and method is not None:
        raise InputError("a method is for simulated embedding; leave it out with real stegos")
    recipe = _recipe(files, method, payload, crop, seed)
    partners = None if stegos is None else _partners(files, listed(stegos))
    batch = for_each_file(partial(photo_rows, recipe), files, "Covers", jobs, scheduler, partners)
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
    source, refused = (_jpeg_source if recipe.jpeg else _pixel_source)(list(photos.values()))
    batch.results.clear()
    sample = _sample(photos)
    fit, plain = fit_ensemble(sample, None, None, seed, jobs), None
    if compare and colour and not recipe.jpeg:
        rich = slice(GRADIENT_FEATURES, None)
        without = sample._replace(
            columns=sample.columns[rich], means=sample.means[rich], scales=sample.scales[rich]
        )
        plain = fit_ensemble(without, None, None, seed, jobs)
    learners, subspace = fit.committee.subspaces.shape
    quorum = JPEG_QUORUM if recipe.jpeg else PIXEL_QUORUM
    error = detection_error(fit.scores, sample.stego, quorum)
    detector = Detector(
        fit.committee,
        REAL_STEGOS if partners else " and ".join(recipe.methods),
        recipe.payload,
        colour,
        area,
        error,
        source,
    )
    return Training(
        pairs=len(sample.stego) // 2,
        error=error,
        error_without_gradient=plain.error if plain else None,
        subspace=subspace,
        learners=learners,
        photos=[_photo_error(path, n, sample, fit, plain, quorum) for n, path in enumerate(paths)],
        unsuitable=unsuitable,
        errors=batch.errors,
        detector=detector,
        stego=sample.stego,
        fit=fit,
        fit_without_gradient=plain,
        false_alarms=float((fit.scores[~sample.stego] > quorum).mean()),
        refused=refused,
    )


def _recipe(
    files: list[str], method: str | None, payload: float | None, crop: int | None, seed: int
) -> Recipe:
    """Check the arguments, and fill in the defaults for this kind of cover."""
    name = None if method is None else str(method).lower()
    if name is not None and name not in METHODS + JPEG_METHODS:
        raise InputError(unknown("method", method, METHODS + JPEG_METHODS))
    jpeg = name in JPEG_METHODS if name else 2 * sum(map(_is_jpeg, files)) > len(files)
    domain = domain_of(jpeg)
    methods = (name,) if name else domain.default_methods
    payload = domain.default_payload if payload is None else payload
    check_payload(payload)
    if payload == 0:
        raise InputError("the payload is 0, which leaves nothing to detect; expected more")
    if crop is not None and crop < MIN_CROP:
        raise InputError(f"the crop is {crop} pixels; expected {MIN_CROP} or more")
    if crop is not None and crop % domain.grid:
        raise InputError(f"the crop is {crop} pixels; JPEG needs a multiple of {domain.grid}")
    tiles = 0 if crop else len(files)
    for path in files:
        with suppress(InputError, OSError):  # a bad file is reported when its turn comes
            tiles += math.prod(side // crop for side in image_size(path)) if crop else 0
    if tiles * len(methods) > MAX_PAIRS:
        raise InputError(
            f"the covers give {tiles * len(methods):,} pairs, over the limit of {MAX_PAIRS:,}; "
            "use fewer photos or a larger crop"
        )
    altered = sorted(files)[:: math.ceil(len(files) / SOURCE_PHOTOS)]
    rounds = min(math.ceil(WINDOWS / len(altered)), MOST_WINDOWS_A_PHOTO)
    return Recipe(
        jpeg, methods, payload, crop, seed, {} if jpeg else dict.fromkeys(altered, rounds)
    )


def _is_jpeg(path: str) -> bool:
    with suppress(InputError, OSError), reading(path) as stream:
        return stream.read(len(_JPEG_START)) == _JPEG_START
    return False


def _partners(covers: list[str], stegos: list[str]) -> dict[str, str]:
    """The stego of each cover, found by name."""
    for files in (covers, stegos):
        name, count = Counter(Path(path).stem for path in files).most_common(1)[0]
        if count > 1:
            raise InputError(f'{count} files are named "{name}", so they cannot be paired by name')
    by_name = {Path(path).stem: path for path in stegos}
    for path in covers:
        if by_name.get(Path(path).stem, path) == path:
            raise InputError(f"{path}: has no stego of the same name")
    return {path: by_name[Path(path).stem] for path in covers}


def _jpeg_source(photos: list[PhotoRows]) -> tuple[JpegSource, float]:
    sampled = photos[:: math.ceil(len(photos) / SOURCE_PAIRS)]
    return fit_jpeg_source(
        [_some_pairs(photo, len(sampled)) for photo in sampled],
        [each for photo in photos for each in photo.compressions],
    )


def _some_pairs(photo: PhotoRows, photos: int) -> NDArray[np.float32]:
    """The rows of a photo's share of `SOURCE_PAIRS`."""
    pairs = photo.pairs.reshape(-1, 2, photo.pairs.shape[1])
    return np.concatenate(list(pairs[:: math.ceil(len(pairs) * photos / SOURCE_PAIRS)]))


def _pixel_source(photos: list[PhotoRows]) -> tuple[PixelSource, float]:
    altered = [photo for photo in photos if len(photo.extra)]
    if len(altered) < 2:
        raise InputError("too few of the covers are usable to learn their source; remove the rest")
    rows, labels = [], []
    for photo in altered:
        native = _some_pairs(photo, len(altered))
        rows.append(np.concatenate([native, photo.extra]))
        labels.append(np.concatenate([np.full(len(native), NATIVE), photo.extra_labels]))
    groups = np.repeat(np.arange(len(rows)), [len(each) for each in rows])
    teeth = np.asarray(np.any([photo.teeth for photo in photos], axis=0))
    return fit_pixel_source(
        np.concatenate(rows), np.concatenate(labels), groups, (*ALTERATIONS,), teeth
    )


def _usable(
    results: list[tuple[str, PhotoRows | str]],
) -> tuple[dict[str, PhotoRows], list[Problem]]:
    """The distinct photos of the commoner kind, colour or grey, and why the others are left out."""
    kinds = [found.colour for _, found in results if isinstance(found, PhotoRows)]
    colour = 2 * sum(kinds) >= len(kinds)
    photos: dict[str, PhotoRows] = {}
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


def _sample(photos: dict[str, PhotoRows]) -> Sample:
    """The rows, grouped by photo. `photos` is emptied on the way, which saves a copy of them."""
    groups = np.repeat(np.arange(len(photos)), [len(photo.pairs) for photo in photos.values()])
    rows = np.concatenate([photos.pop(path).pairs for path in list(photos)])
    return standardised(rows, np.arange(len(rows)) % 2 == 1, groups)


def _photo_error(
    path: str, number: int, sample: Sample, fit: Fit, plain: Fit | None, quorum: float
) -> PhotoError:
    rows = sample.groups == number
    error = detection_error(fit.scores[rows], sample.stego[rows], quorum)
    without = detection_error(plain.scores[rows], sample.stego[rows]) if plain else None
    return PhotoError(path, int(rows.sum()) // 2, error, without)
