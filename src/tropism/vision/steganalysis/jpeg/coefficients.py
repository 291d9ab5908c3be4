"""The quantised DCT coefficients of a JPEG file."""

import io
import tempfile
import threading
from itertools import pairwise, product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tropism.core.errors import InputError, needs_extra

with needs_extra("vision"):
    from PIL import Image

Blocks = NDArray[np.int16]
"""One component: (block rows, block columns, 8, 8)."""

Tables = NDArray[np.uint16]
"""The quantisation steps of each component: (components, 8, 8)."""

GRID = 16
"""Pixels between the places where a picture with halved chroma can be cut."""

_LIBJPEG = threading.Lock()  # jpeglib does not promise that its library is safe in threads


class Coefficients(NamedTuple):
    """Luma, and then the two chroma components of a colour picture."""

    components: tuple[Blocks, ...]
    tables: Tables

    @property
    def shape(self) -> tuple[int, int, int]:
        """Height and width in pixels, to the next whole block, and the number of components."""
        rows, columns = self.components[0].shape[:2]
        return 8 * rows, 8 * columns, len(self.components)

    @property
    def nonzero_ac(self) -> int:
        """How many coefficients other than the blocks' means are not zero."""
        return sum(
            int(np.count_nonzero(blocks)) - int(np.count_nonzero(blocks[:, :, 0, 0]))
            for blocks in self.components
        )

    def window(self, rows: slice, columns: slice) -> "Coefficients":
        """The blocks under some pixels, which start at multiples of `GRID`."""
        parts = []
        for blocks in self.components:
            steps = (8 * round(self.shape[axis] / 8 / blocks.shape[axis]) for axis in (0, 1))
            down, across = (
                slice(span.start // step, -(-span.stop // step))
                for span, step in zip((rows, columns), steps, strict=True)
            )
            parts.append(blocks[down, across])
        return Coefficients(tuple(parts), self.tables)

    def parts(self, side: int) -> list["Coefficients"]:
        """The whole picture, in windows of about `side` pixels each way."""
        spans = []
        for size in self.shape[:2]:
            starts = np.linspace(0, size, max(round(size / side), 1), endpoint=False) // GRID * GRID
            spans.append([slice(*ends) for ends in pairwise([*map(int, starts), size])])
        return [self.window(rows, columns) for rows, columns in product(*spans)]


def read_coefficients(raw: bytes) -> Coefficients:
    """Read a JPEG file's bytes, which Pillow has found sound. CMYK is refused."""
    with needs_extra("vision"):
        import jpeglib

    with tempfile.TemporaryDirectory() as folder, _LIBJPEG:
        path = Path(folder, "picture.jpg")  # jpeglib reads only from a path
        path.write_bytes(raw)
        try:
            jpeg = jpeglib.read_dct(str(path))
            components = (jpeg.Y, jpeg.Cb, jpeg.Cr) if jpeg.has_chrominance else (jpeg.Y,)
            tables = np.array(jpeg.qt[jpeg.quant_tbl_no], np.uint16)
        except (OSError, ValueError, IndexError) as error:
            raise InputError("its JPEG coefficients cannot be read; it may be damaged") from error
    if len(tables) not in (1, 3):
        raise InputError("is a CMYK JPEG; expected grey or colour")
    return Coefficients(components, tables)


def compressed(image: Image.Image, like: Coefficients) -> Coefficients:
    """The coefficients of an image that is saved with the tables and subsampling of another."""
    luma, chroma = like.components[0].shape, like.components[-1].shape
    halved_axes = int(luma[0] > chroma[0]) + int(luma[1] > chroma[1])
    packed = io.BytesIO()
    tables = like.tables.reshape(-1, 64).tolist()
    image.save(packed, "JPEG", qtables=tables, subsampling=halved_axes)
    return read_coefficients(packed.getvalue())
