"""Reading and writing pictures. Pixels are uint8, (H, W) for grey or (H, W, 3) in RGB order."""

from tropism.vision.images.files import FORMATS, MAX_PIXELS, Pixels, image_paths, image_size
from tropism.vision.images.stored import Picture, decode_exactly
from tropism.vision.images.viewing import Page, read_image, read_pages
from tropism.vision.images.writing import encode_image, write_image, write_pages

__all__ = [
    "FORMATS",
    "MAX_PIXELS",
    "Page",
    "Picture",
    "Pixels",
    "decode_exactly",
    "encode_image",
    "image_paths",
    "image_size",
    "read_image",
    "read_pages",
    "write_image",
    "write_pages",
]
