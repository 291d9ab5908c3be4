"""Writing pictures, documents of several pages and animations."""

import io
from collections.abc import Sequence
from typing import Any

from tropism.core.errors import InputError, needs_extra, unknown
from tropism.core.files import PathLike, suffix, write_bytes
from tropism.vision.images.files import FORMATS, Pixels
from tropism.vision.images.viewing import Page

with needs_extra("vision"):
    from PIL import Image

_SAVING: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95, "subsampling": 0},
    "WEBP": {"lossless": True},
}
_ANIMATED = ("GIF", "PNG", "WEBP")
_PAGE_MILLISECONDS = 1000.0


def encode_image(pixels: Pixels, ending: str = ".png") -> bytes:
    """Encode a picture, such as for `reports.picture`.

    Parameters
    ----------
    pixels
        uint8, (H, W) or RGB (H, W, 3).
    ending
        The ending of a file name, which chooses the format.

    Returns
    -------
    bytes

    Raises
    ------
    InputError
        If the ending is unknown.
    """
    return _encode([Page(pixels)], ending)


def write_image(path: PathLike, pixels: Pixels) -> None:
    """Write a picture whole or not at all.

    Parameters
    ----------
    path
        The file, whose ending chooses the format.
    pixels
        uint8, (H, W) or RGB (H, W, 3).

    Raises
    ------
    InputError
        If the ending is unknown, or the file cannot be written there.
    """
    write_pages(path, [Page(pixels)])


def write_pages(path: PathLike, pages: Sequence[Page]) -> None:
    """Write pages or frames as one file, whole or not at all.

    Parameters
    ----------
    path
        A TIFF holds any pages. GIF, PNG and WebP hold frames of one size, with their times.
    pages
        One page or more.

    Raises
    ------
    InputError
        If the format cannot hold them all, or the file cannot be written there.
    """
    kind = FORMATS.get(suffix(path))
    if len(pages) > 1 and kind != "TIFF":
        if len({page.pixels.shape for page in pages}) > 1:
            raise InputError(f"{path}: cannot hold pages of different sizes; write a .tif")
        if kind not in _ANIMATED:
            raise InputError(
                f"{path}: holds one picture, and there are {len(pages)}; "
                "write a .tif, .png, .webp or .gif"
            )
    write_bytes(path, _encode(pages, suffix(path)))


def _encode(pages: Sequence[Page], ending: str) -> bytes:
    if ending not in FORMATS:
        raise InputError(unknown("picture ending", ending, FORMATS))
    kind = FORMATS[ending]
    first, *others = (Image.fromarray(page.pixels) for page in pages)
    options = dict(_SAVING.get(kind, {}))
    if others:
        options |= {"save_all": True, "append_images": others}
    if others and kind in _ANIMATED:
        options["duration"] = [round(page.milliseconds or _PAGE_MILLISECONDS) for page in pages]
        if kind != "GIF" or pages[0].plays != 1:  # a GIF that is played once has no count
            options["loop"] = pages[0].plays
    packed = io.BytesIO()
    first.save(packed, kind, **options)
    return packed.getvalue()
