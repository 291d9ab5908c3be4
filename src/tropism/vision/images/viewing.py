"""Pictures as a viewer shows them: upright, in 8-bit sRGB, and on a ground where they are clear."""

import io
import warnings
from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from tropism.core.errors import InputError, InputWarning, needs_extra
from tropism.core.files import PathLike, read_bytes
from tropism.vision.images.depth import deep_samples, shallow, white_level
from tropism.vision.images.files import GREY_MODES, Pixels, opened, page_numbers
from tropism.vision.images.transparency import Backdrop

with needs_extra("vision"):
    from PIL import Image, ImageCms, ImageOps

Mode = Literal["RGB", "L"]

_USUAL_MILLISECONDS = 100.0
"""How long browsers show a frame that states no time."""

_SRGB_GAMMA = 2.2
_PROFILE_MODES = {"RGB": "RGB", "GRAY": "L", "CMYK": "CMYK", "Lab": "LAB"}


class Page(NamedTuple):
    """One page of a document, or one frame of an animation.

    Attributes
    ----------
    pixels
        uint8 sRGB, (H, W, 3), or (H, W) for grey.
    milliseconds
        How long a frame is shown. It is None for a page or a still picture.
    plays
        How often the animation is played; 0 is without end.
    """

    pixels: Pixels
    milliseconds: float | None = None
    plays: int = 0


def read_image(path: PathLike, mode: Mode = "RGB", *, page: int | None = None) -> Pixels:
    """Read one picture as a viewer shows it.

    It is turned upright, converted to sRGB by its ICC profile, and scaled to 8 bits by the depth
    that its samples have. Transparent parts show white, or black or grey where white would hide
    the picture's outline.

    Parameters
    ----------
    path
        A PNG, JPEG, TIFF, BMP, PPM, PGM, WebP or GIF file.
    mode
        "RGB" for colour, or "L" for grey.
    page
        The page or frame to read, from 1. By default the first, with a warning if there are more.

    Returns
    -------
    ndarray
        uint8, (H, W, 3) or (H, W).

    Raises
    ------
    InputError
        If the file is missing, damaged, too large or no picture, or has no such page.
    """
    raw = read_bytes(path)
    with opened(io.BytesIO(raw), path) as image:
        numbers = page_numbers(image, path)
    if page is None and len(numbers) > 1:
        message = f"{path}: has {len(numbers)} pages or frames, and the first is used"
        warnings.warn(message, InputWarning, stacklevel=2)
    if page is not None and not 1 <= page <= len(numbers):
        raise InputError(f"{path}: has no page {page}; expected 1 to {len(numbers)}")
    (only,) = _pages(raw, path, mode, [numbers[(page or 1) - 1]])
    return only.pixels


def read_pages(path: PathLike, mode: Mode = "RGB") -> Iterator[Page]:
    """Read every page or frame of a picture file, each as `read_image` would.

    Parameters
    ----------
    path
        The picture file.
    mode
        "RGB" for colour, or "L" for grey.

    Yields
    ------
    Page

    Raises
    ------
    InputError
        If the file is missing, damaged, too large or no picture.
    """
    raw = read_bytes(path)
    with opened(io.BytesIO(raw), path) as image:
        numbers = page_numbers(image, path)
    yield from _pages(raw, path, mode, numbers)


def _pages(raw: bytes, path: PathLike, mode: Mode, numbers: list[int]) -> Iterator[Page]:
    white = _shared_white(raw, path, numbers) if len(numbers) > 1 else 0.0
    backdrop = Backdrop()
    with opened(io.BytesIO(raw), path) as stored:
        animated = len(numbers) > 1 and stored.format != "TIFF"
        plays = int(stored.info.get("loop", 1))
        for number in numbers:
            if stored.format == "TIFF" and number:  # a page inherits nothing from the one before
                stored.info.pop("icc_profile", None)
                backdrop = Backdrop()
            stored.seek(number)
            if (samples := deep_samples(stored, raw)) is None:
                image = ImageOps.exif_transpose(stored)
            else:
                image = shallow(samples, white or white_level(samples, stored), stored)
            colours, alpha = _without_alpha(image)
            colours = _in_srgb(colours, stored, path)
            if alpha is not None:
                colours = backdrop.flatten(colours, alpha)
            shown = float(stored.info.get("duration") or _USUAL_MILLISECONDS)
            yield Page(np.array(colours.convert(mode)), shown if animated else None, plays)


def _shared_white(raw: bytes, path: PathLike, numbers: list[int]) -> float:
    """One white for a stack of deep pages, so that a dark one among them stays dark."""
    white = 0.0
    with opened(io.BytesIO(raw), path) as stored:
        for number in numbers if stored.format == "TIFF" else ():
            stored.seek(number)
            if (samples := deep_samples(stored, raw)) is not None:
                white = max(white, white_level(samples, stored))
    return white


def _without_alpha(image: Image.Image) -> tuple[Image.Image, Image.Image | None]:
    plain = "L" if image.mode in GREY_MODES else "RGB"
    if image.has_transparency_data:
        image = image.convert("RGBA")
        return image.convert(plain), image.getchannel("A")
    return image if image.mode in ("CMYK", "LAB") else image.convert(plain), None


def _in_srgb(colours: Image.Image, stored: Image.Image, path: PathLike) -> Image.Image:
    """Apply the stored image's ICC profile, or else a PNG's gamma."""
    if embedded := stored.info.get("icc_profile"):
        try:
            profile = ImageCms.ImageCmsProfile(io.BytesIO(embedded))
            mode = _PROFILE_MODES.get(profile.profile.xcolor_space.strip())
            transform = ImageCms.buildTransform(
                profile,
                ImageCms.createProfile("sRGB"),
                "RGB" if (colours.mode, mode) == ("L", "RGB") else colours.mode,
                "RGB",
                ImageCms.Intent.RELATIVE_COLORIMETRIC,
                ImageCms.Flags.BLACKPOINTCOMPENSATION | ImageCms.Flags.HIGHRESPRECALC,
            )
            return transform.apply(colours.convert(transform.input_mode))
        except (ImageCms.PyCMSError, OSError, TypeError, ValueError):
            message = f"{path}: its ICC profile is damaged or does not fit it; taking it as sRGB"
            warnings.warn(message, InputWarning, stacklevel=4)
    if colours.mode not in ("L", "RGB"):
        return colours.convert("RGB")
    exponent = 1 / (_SRGB_GAMMA * (stored.info.get("gamma") or 1 / _SRGB_GAMMA))
    if "srgb" in stored.info or abs(exponent - 1) < 0.01:
        return colours
    return colours.point(lambda code: round(255 * (code / 255) ** exponent))
