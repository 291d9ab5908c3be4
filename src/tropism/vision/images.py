"""Reading and writing pictures. Pixels are uint8, (H, W) for grey or (H, W, 3) in RGB order."""

import io
import os
import re
import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Literal

import numpy as np
from numpy.typing import NDArray

from tropism.core.errors import InputError, needs_extra, unknown
from tropism.core.files import PathLike, read_bytes, reading, suffix, write_bytes

with needs_extra("vision"):
    from PIL import Image, ImageFile, ImageOps, UnidentifiedImageError

Pixels = NDArray[np.uint8]

MAX_PIXELS = 150_000_000
"""The most that one picture may have. A file is refused by its header, before it is unpacked."""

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

_SAVING: dict[str, dict[str, Any]] = {
    "JPEG": {"quality": 95, "subsampling": 0},
    "WEBP": {"lossless": True},
}
_GREY_MODES = frozenset({"1", "L", "LA", "I", "I;16", "I;16B", "I;16L", "F"})
_DAMAGED = (OSError, ValueError, SyntaxError, EOFError, TypeError, OverflowError, struct.error)
_TIFF_BITS = 258


@dataclass(frozen=True)
class Picture:
    """A file's samples as it stores them, and whether lossy compression has touched them."""

    pixels: Pixels
    lossy: bool


def read_image(path: PathLike, mode: Literal["RGB", "L"] = "RGB") -> Pixels:
    """A picture as a viewer shows it: upright, without alpha, at 8 bits, in colour or grey."""
    with _opened(io.BytesIO(read_bytes(path)), path) as stored:
        image = ImageOps.exif_transpose(stored)
        if image.mode.startswith(("I", "F")):
            samples = np.asarray(image)
            white = 1.0 if image.mode == "F" else 65535
            white = max(white, float(samples.max()))
            image = Image.fromarray(np.rint(samples.clip(0) * (255 / white)).astype(np.uint8))
        return _pixels(image, mode)


def decode_exactly(raw: bytes, source: PathLike) -> Picture:
    """The samples in a file's bytes, neither turned nor rescaled. Over 8 bits are refused."""
    with _opened(io.BytesIO(raw), source) as image:
        if (bits := _bits(image)) > 8:
            raise InputError(
                f"{source}: has {bits}-bit samples; expected 8 bits, "
                "and scaling them down would destroy their lowest bits"
            )
        lossy = (
            image.format in ("JPEG", "MPO")
            or "jpeg" in str(image.info.get("compression"))
            or (image.format == "WEBP" and b"VP8L" not in raw)
        )
        return Picture(_pixels(image, "L" if image.mode in _GREY_MODES else "RGB"), lossy)


def image_size(path: PathLike) -> tuple[int, int]:
    """Height and width as stored, from the header alone."""
    with reading(path) as stream, _opened(stream, path) as image:
        return image.height, image.width


def encode_image(pixels: Pixels, ending: str = ".png") -> bytes:
    """The bytes of a file with that ending, such as for `reports.picture`."""
    if ending not in FORMATS:
        raise InputError(unknown("picture ending", ending, FORMATS))
    packed = io.BytesIO()
    Image.fromarray(pixels).save(packed, FORMATS[ending], **_SAVING.get(FORMATS[ending], {}))
    return packed.getvalue()


def write_image(path: PathLike, pixels: Pixels) -> None:
    """Write a picture whole or not at all, in the format of its ending."""
    write_bytes(path, encode_image(pixels, suffix(path)))


def image_paths(paths: Iterable[PathLike]) -> list[str]:
    """Each file as given, and in each folder's place the pictures under it, in order of name.

    Hidden files and folders are passed over. A folder without pictures stays in the list, so
    that reading it gives an error.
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
def _opened(stream: IO[bytes], source: PathLike) -> Iterator[ImageFile.ImageFile]:
    too_large = f"{source}: has more than the limit of {MAX_PIXELS:,} pixels; crop it"
    formats = list(dict.fromkeys(FORMATS.values()))
    try:
        with Image.open(stream, formats=formats) as image:
            if image.width * image.height > MAX_PIXELS:
                raise InputError(too_large)
            yield image
    except InputError:
        raise
    except Image.DecompressionBombError as error:
        raise InputError(too_large) from error
    except UnidentifiedImageError as error:
        raise InputError(f"{source}: is not a picture; expected {', '.join(formats)}") from error
    except _DAMAGED as error:
        raise InputError(f"{source}: the picture is damaged ({error})") from error


def _pixels(image: Image.Image, mode: str) -> Pixels:
    image.load()
    image.info.pop("transparency", None)
    return np.array(image if image.mode == mode else image.convert(mode))


def _bits(image: ImageFile.ImageFile) -> int:
    """Bits a sample. Pillow opens deep colour as 8-bit RGB, so only its decoder's plan tells."""
    if image.format == "TIFF":
        return int(np.max(image.getexif().get(_TIFF_BITS, 1)))
    for codec, _, _, plan in image.tile:
        if codec.startswith("ppm") and isinstance(plan, tuple):
            return int(plan[-1]).bit_length()
        if re.search(r";16[BLN]", str(plan)):
            return 16
    return 32 if image.mode in ("I", "F") else 8
