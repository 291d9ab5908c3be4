"""Finding and opening picture files, within the limits on their size."""

import os
import re
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from tropism.core.errors import InputError, needs_extra
from tropism.core.files import PathLike, reading, suffix

with needs_extra("vision"):
    from PIL import Image, ImageFile, UnidentifiedImageError

Pixels = NDArray[np.uint8]

MAX_PIXELS = 150_000_000
"""The most that one picture may have. A file is refused by its header, before it is unpacked."""

MAX_PAGES, MAX_FILE_PIXELS = 10_000, 1_000_000_000
"""The most pages or frames of one file, and the most pixels that they may have together."""

FORMATS = {
    ".png": "PNG",
    ".jpg": "JPEG",
    ".jpeg": "JPEG",
    ".tif": "TIFF",
    ".tiff": "TIFF",
    ".bmp": "BMP",
    ".ppm": "PPM",
    ".pgm": "PPM",
    ".pnm": "PPM",
    ".webp": "WEBP",
    ".gif": "GIF",
}
"""Pillow's format for each ending. No other decoder is tried, as some start outside programs."""

GREY_MODES = frozenset({"1", "L", "LA", "I", "I;16", "I;16B", "I;16L", "F"})

_DAMAGED = (
    OSError,
    ValueError,
    SyntaxError,
    EOFError,
    TypeError,
    LookupError,
    OverflowError,
    struct.error,
)
_TIFF_SUBFILE_TYPE, _TIFF_BITS = 254, 258
_TIFF_PREVIEW_OR_MASK = 0b101


def image_size(path: PathLike) -> tuple[int, int]:
    """Read a picture's size from its header alone.

    Parameters
    ----------
    path
        The picture file.

    Returns
    -------
    tuple of int
        Height and width in pixels, as stored.

    Raises
    ------
    InputError
        If the file is missing, damaged, too large or no picture.
    """
    with reading(path) as stream, opened(stream, path) as image:
        return image.height, image.width


def image_paths(paths: Iterable[PathLike]) -> list[str]:
    """List each file as given, and in each folder's place the pictures under it.

    Parameters
    ----------
    paths
        Files and folders.

    Returns
    -------
    list of str
        A folder's pictures are in order of name, without hidden files and folders. A folder that
        has no pictures stays in the list, so that reading it gives an error.
    """
    found: list[str] = []
    for path in (os.fspath(each) for each in paths):
        inside = [
            os.path.join(path, name)
            for name in sorted(file.relative_to(path) for file in _files_under(path))
            if suffix(name) in FORMATS and not any(part.startswith(".") for part in name.parts)
        ]
        found += inside or [path]
    return found


def _files_under(path: str) -> Iterator[Path]:
    for folder, _, names in os.walk(path):
        yield from (Path(folder, name) for name in names)


@contextmanager
def opened(stream: IO[bytes], source: PathLike) -> Iterator[ImageFile.ImageFile]:
    """Open a picture with Pillow, whose failures within the block become our errors."""
    formats = list(dict.fromkeys(FORMATS.values()))
    try:
        with Image.open(stream, formats=formats) as image:
            if image.width * image.height > MAX_PIXELS:
                raise _too_large(source)
            yield image
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise _too_large(source) from error
    except UnidentifiedImageError as error:
        raise InputError(f"{source}: is not a picture; expected {', '.join(formats)}") from error
    except _DAMAGED as error:
        raise InputError(f"{source}: the picture is damaged ({error})") from error


def _too_large(source: PathLike) -> InputError:
    return InputError(f"{source}: has more than the limit of {MAX_PIXELS:,} pixels; crop it")


def page_numbers(image: ImageFile.ImageFile, source: PathLike) -> list[int]:
    """Where to seek for each page or frame. Previews, masks and gain maps are not pages."""
    count = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
    if count > MAX_PAGES:
        raise InputError(f"{source}: has more than the limit of {MAX_PAGES:,} pages; split it")
    areas = dict.fromkeys(range(count), image.width * image.height)
    if image.format == "TIFF":
        for number in range(count):
            image.seek(number)
            areas[number] = image.width * image.height
            if image.getexif().get(_TIFF_SUBFILE_TYPE, 0) & _TIFF_PREVIEW_OR_MASK:
                del areas[number]
    if max(areas.values(), default=0) > MAX_PIXELS:
        raise _too_large(source)
    if sum(areas.values()) > MAX_FILE_PIXELS:
        raise InputError(
            f"{source}: its pages have more than the limit of {MAX_FILE_PIXELS:,} pixels; split it"
        )
    return list(areas) or [0]


def sample_bits(image: ImageFile.ImageFile) -> int:
    """Bits a sample. Pillow opens deep colour as 8-bit RGB, so only its decoder's plan tells."""
    if image.format == "TIFF":
        return int(np.max(image.getexif().get(_TIFF_BITS, 1)))
    for codec, _, _, plan in image.tile:
        if codec.startswith("ppm") and isinstance(plan, tuple):
            return int(plan[-1]).bit_length()
        if re.search(r";16[BLN]", str(plan)):
            return 16
    return 32 if image.mode in ("I", "F") else 8
