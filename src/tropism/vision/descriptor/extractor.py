"""`Descriptor`, which stands in for OpenCV's `SIFT_create()`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from tropism.core.errors import InputError, needs_extra, unknown
from tropism.core.parallel import executor
from tropism.vision.descriptor.methods import LENGTHS, describe
from tropism.vision.descriptor.sampling import Floats, Frames, build_pyramid
from tropism.vision.images import MAX_PIXELS, Pixels

with needs_extra("vision"):
    import cv2

Keypoints = tuple[cv2.KeyPoint, ...]

BATCH = 256
"""Keypoints that a thread holds the patches of at one time."""
FARTHEST = 1e12
"""Places and sizes are cut to this, far outside any picture, so that float32 cannot overflow."""
UPRIGHT = -1


@dataclass(frozen=True)
class Descriptor:
    """Describes OpenCV keypoints, for `cv2.BFMatcher(cv2.NORM_L2)` or FLANN.

    Work is spread over `cv2.getNumThreads()` threads, and one object may serve several callers
    at once.

    Parameters
    ----------
    method
        "accurate", "fast" or the paper's "rsd-hog".
    nfeatures
        Keep only this many of the detector's strongest keypoints; 0 keeps all.

    Raises
    ------
    InputError
        If the method is unknown, or `nfeatures` is no count.

    Examples
    --------
    >>> image = np.random.default_rng(0).integers(256, size=(60, 80), dtype=np.uint8)
    >>> Descriptor().compute(image, [cv2.KeyPoint(40, 30, 4)])[1].shape
    (1, 128)
    """

    method: str = "accurate"
    nfeatures: int = 0

    def __post_init__(self) -> None:
        if isinstance(self.method, int):
            raise InputError(f"the first argument is the method; write nfeatures={self.method}")
        if self.method not in LENGTHS:
            raise InputError(unknown("method", self.method, LENGTHS))
        if not isinstance(self.nfeatures, int | np.integer) or not 0 <= self.nfeatures < 2**31:
            raise InputError(f"nfeatures is {self.nfeatures!r}; expected a count, or 0 for all")

    def detect(self, image: Pixels, mask: Pixels | None = None) -> Keypoints:
        """SIFT's keypoints, where `mask` is not zero."""
        grey = as_grey(image)
        if mask is not None:
            if np.shape(mask) not in (grey.shape, (*grey.shape, 1)):
                raise InputError(f"mask has shape {np.shape(mask)}; expected {grey.shape}")
            mask = np.not_equal(mask, 0).astype(np.uint8)
        return tuple(cv2.SIFT.create(self.nfeatures).detect(grey, mask))

    def compute(self, image: Pixels, keypoints: Iterable[cv2.KeyPoint]) -> tuple[Keypoints, Floats]:
        """All the keypoints, and a float32 row for each, from its `pt`, `size` and `angle`.

        `image` is uint8 grey, BGR or BGRA. A row has length 1, or is zeros where there is nothing
        to describe: a flat patch, no size, or a value that is not finite.
        """
        grey = as_grey(image)
        if not isinstance(keypoints, Iterable):
            raise InputError(f"keypoints is {type(keypoints).__name__}; expected a list of them")
        given = tuple(keypoints)
        vectors = np.empty((len(given), self.descriptorSize()), np.float32)
        if not given:
            return given, vectors
        pyramid = build_pyramid(grey)

        def fill(start: int) -> None:
            frames = as_frames(given[start : start + BATCH])
            vectors[start : start + BATCH] = describe(pyramid, frames, self.method)

        starts = range(0, len(given), BATCH)
        threads = min(cv2.getNumThreads(), len(starts))
        with executor(max(threads, 1)) as pool:
            list(pool.map(fill, starts) if threads > 1 else map(fill, starts))
        return given, vectors

    def detectAndCompute(
        self, image: Pixels, mask: Pixels | None = None
    ) -> tuple[Keypoints, Floats]:
        """`detect`, then `compute`."""
        grey = as_grey(image)
        return self.compute(grey, self.detect(grey, mask))

    def descriptorSize(self) -> int:
        """The values in a row."""
        return LENGTHS[self.method]

    def descriptorType(self) -> int:
        """OpenCV's name for float32."""
        return cv2.CV_32F

    def defaultNorm(self) -> int:
        """The distance to match rows by."""
        return cv2.NORM_L2


def as_grey(image: Pixels) -> Pixels:
    """Check a picture that is laid out as OpenCV has it, and drop its colour."""
    if isinstance(image, cv2.UMat):
        image = np.asarray(image.get())
    if not isinstance(image, np.ndarray):
        hint = " (cv2.imread gives None for a file that it cannot read)" * (image is None)
        raise InputError(f"image is {type(image).__name__}; expected a uint8 array{hint}")
    if image.dtype != np.uint8:
        raise InputError(f"image is {image.dtype}; expected uint8, so scale it to 0-255")
    if image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,), (4,)) or not image.size:
        raise InputError(f"image has shape {image.shape}; expected grey, BGR or BGRA pixels")
    if image.shape[0] * image.shape[1] > MAX_PIXELS:
        raise InputError(f"image has more than the limit of {MAX_PIXELS:,} pixels; crop it")
    if image.shape[2:] in ((), (1,)):
        return image.reshape(image.shape[:2])
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), np.uint8)


def as_frames(keypoints: Sequence[cv2.KeyPoint]) -> Frames:
    """What the sampler reads of keypoints. One that is not finite gets no size."""
    try:
        frames = np.array([(*k.pt, k.size, k.angle) for k in keypoints], float).reshape(-1, 4)
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(f"expected keypoints such as cv2.KeyPoint(x, y, size): {error}") from error
    frames[~np.isfinite(frames).all(axis=1)] = 0
    frames[:, :3] = frames[:, :3].clip((-FARTHEST, -FARTHEST, 0), FARTHEST)
    frames[:, 3] = np.where(frames[:, 3] == UPRIGHT, 0, np.radians(frames[:, 3] % 360))
    return frames
