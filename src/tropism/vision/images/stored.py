"""A file's samples exactly as it stores them, which is what steganalysis examines."""

import io
import os
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from tropism.core.errors import InputError, needs_extra
from tropism.core.files import PathLike
from tropism.vision.images.files import GREY_MODES, Pixels, opened, page_numbers, sample_bits

with needs_extra("vision"):
    from PIL import ImageFile


class StoredPage(NamedTuple):
    """The colours of one page or frame, with its alpha and palette indices if it has them."""

    pixels: Pixels
    alpha: Pixels | None
    indices: Pixels | None


@dataclass(frozen=True)
class Picture:
    """A file's samples as it stores them.

    Attributes
    ----------
    pages
        The pages or frames, in order.
    lossy
        Whether lossy compression has touched the samples.
    jpeg
        Whether the file is a JPEG, whatever its name.
    source
        The file's name.
    raw
        The file's bytes.
    """

    pages: tuple[StoredPage, ...]
    lossy: bool
    jpeg: bool
    source: str
    raw: bytes = field(repr=False)

    @property
    def pixels(self) -> Pixels:
        """The colours of the first page."""
        return self.pages[0].pixels


def decode_exactly(raw: bytes, source: PathLike) -> Picture:
    """Decode a file's samples, neither turned, rescaled nor converted by a profile.

    Parameters
    ----------
    raw
        The file's bytes.
    source
        Its name, for errors.

    Returns
    -------
    Picture

    Raises
    ------
    InputError
        If the bytes are no picture, are damaged, or have over 8 bits a sample.
    """
    with opened(io.BytesIO(raw), source) as image:
        jpeg = image.format in ("JPEG", "MPO")
        lossy = jpeg or (image.format == "WEBP" and b"VP8L" not in raw)
        pages = []
        for number in page_numbers(image, source):
            image.seek(number)
            if (bits := sample_bits(image)) > 8:
                raise InputError(
                    f"{source}: has {bits}-bit samples; expected 8 bits, "
                    "and scaling them down would destroy their lowest bits"
                )
            lossy = lossy or "jpeg" in str(image.info.get("compression"))
            pages.append(_stored_page(image))
        return Picture(tuple(pages), lossy, jpeg, os.fspath(source), raw)


def _stored_page(image: ImageFile.ImageFile) -> StoredPage:
    image.load()
    page = image.copy()
    page.info.pop("transparency", None)
    return StoredPage(
        np.array(page.convert("L" if page.mode in GREY_MODES else "RGB")),
        np.array(page.getchannel("A")) if page.mode in ("RGBA", "LA", "PA") else None,
        np.array(page) if page.mode == "P" else None,
    )
