"""Samples of more than 8 bits, scaled to 8 by the depth that they really have."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tropism.core.errors import needs_extra
from tropism.vision.images.files import sample_bits

with needs_extra("vision"):
    from PIL import Image, ImageFile, ImageOps

SENSOR_BITS = (8, 10, 12, 14, 16)
"""The depths that cameras and scanners store in 16-bit samples without scaling them."""

_FULL = 65535
_BYTE_TO_WORD = 257
_TIFF_PHOTOMETRIC, _WHITE_IS_ZERO = 262, 0
_EXIF_ORIENTATION = 274


def deep_samples(image: ImageFile.ImageFile, raw: bytes) -> NDArray[Any] | None:
    """The present page, upright, as grey, RGB or RGBA. None if 8 bits hold all of it."""
    if image.mode.startswith(("I", "F")):
        return np.asarray(ImageOps.exif_transpose(image))
    # Pillow scales a PPM by the maximum that it states, and keeps the high byte of other colour.
    if sample_bits(image) != 16 or image.mode not in ("RGB", "RGBA"):
        return None
    if np.asarray(image)[:, :, :3].max() >= 2 ** (SENSOR_BITS[-2] - 8) + 1:
        return None
    with needs_extra("vision"):
        import cv2

    wanted = (image.tell(), image.tell() + 1)
    _, pages = cv2.imdecodemulti(np.frombuffer(raw, np.uint8), cv2.IMREAD_UNCHANGED, None, wanted)
    if not pages or pages[0].dtype != np.uint16 or pages[0].shape[2:] not in ((3,), (4,)):
        return None
    planes = [pages[0][:, :, channel] for channel in (2, 1, 0, 3)[: pages[0].shape[2]]]
    if image.format != "TIFF":  # OpenCV has turned a TIFF already
        planes = [_upright(plane, image) for plane in planes]
    return np.dstack(planes)


def _upright(plane: NDArray[Any], image: Image.Image) -> NDArray[Any]:
    alone = Image.fromarray(np.ascontiguousarray(plane))
    alone.getexif()[_EXIF_ORIENTATION] = image.getexif().get(_EXIF_ORIENTATION, 1)
    return np.asarray(ImageOps.exif_transpose(alone))


def white_level(samples: NDArray[Any], image: Image.Image) -> float:
    """The sample that stands for white: the top of the least sensor depth that holds them all.

    A picture that states its colour space, or was widened from 8 bits, is dark and not shallow.
    """
    colours = np.atleast_3d(samples)[:, :, :3]
    highest = float(np.max(colours, initial=0, where=np.isfinite(colours)))
    if samples.dtype.kind == "f":
        return max(1.0, highest)
    is_managed = bool(image.info.get("icc_profile")) or "srgb" in image.info
    if is_managed or (highest and not (colours % _BYTE_TO_WORD).any()):
        return max(_FULL, highest)
    return next((2**bits - 1 for bits in SENSOR_BITS if highest < 2**bits), highest)


def shallow(samples: NDArray[Any], white: float, image: Image.Image) -> Image.Image:
    """Deep samples as an 8-bit image."""
    scales = np.full(samples.shape[2:], 255 / white, np.float32)
    if samples.shape[2:] == (4,) and samples[:, :, 3].max() > white:
        scales[3] = 255 / _FULL
    codes = np.rint(np.nan_to_num(samples * scales).clip(0, 255)).astype(np.uint8)
    if image.format == "TIFF" and image.getexif().get(_TIFF_PHOTOMETRIC) == _WHITE_IS_ZERO:
        codes = 255 - codes
    result = Image.fromarray(codes)
    if samples.ndim == 2 and "transparency" in image.info:
        result.putalpha(Image.fromarray(samples != image.info["transparency"]))
    return result
