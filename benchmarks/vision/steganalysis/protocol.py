"""The photos that the steganalysis benchmarks share, and innocent changes to them.

The changes go through OpenCV, so they are not those that training makes with Pillow.
"""

import subprocess
import tempfile
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.measure import data
from tropism.vision.images import read_image
from tropism.vision.steganalysis import detect
from tropism.vision.steganalysis.jpeg.coefficients import read_coefficients


def kodak():
    return [read_image(path) for path in sorted(data().glob("vision/kodak/*.png"))]


def other_sources():
    """Colour photos from other cameras."""
    covers = [path for path in data().glob("vision/covers/*.png") if "grey" not in path.name]
    graf = data().glob("vision/sequences/graf/*.png")
    return [read_image(path) for path in sorted([*covers, *graf])]


def tiles(photo, side):
    rows, columns = len(photo) // side, photo.shape[1] // side
    return [
        photo[y * side :, x * side :][:side, :side].copy() for y, x in np.ndindex(rows, columns)
    ]


def resized(photo):
    ways = ((0.55, cv2.INTER_AREA), (0.8, cv2.INTER_LANCZOS4), (1.25, cv2.INTER_CUBIC))
    return [cv2.resize(photo, None, fx=by, fy=by, interpolation=way) for by, way in ways]


def once_jpeg(photo):
    files = (
        cv2.imencode(".jpg", photo[:, :, ::-1], [cv2.IMWRITE_JPEG_QUALITY, q])[1]
        for q in (70, 85, 96)
    )
    return [cv2.imdecode(file, cv2.IMREAD_COLOR_RGB) for file in files]


def retouched(photo):
    """Slight edits of brightness, contrast, white balance, gamma and saturation."""
    samples = photo.astype(float)
    edits = (
        samples * 0.95,
        (samples - 128) * 1.06 + 128,
        samples * (1.04, 1, 0.97),
        255 * (samples / 255) ** 1.06,
        samples + 0.12 * (samples - samples.mean(axis=2, keepdims=True)),
    )
    return [np.rint(each).clip(0, 255).astype(np.uint8) for each in edits]


def share(flags):
    return f"{np.mean(flags):.1%} of {len(flags)}"


def embed(tool, cover, stego, payload, random):
    """Hide `payload` bits for each nonzero AC coefficient; say whether they fitted."""
    message = stego.with_suffix(".bin")
    bits = payload * read_coefficients(cover.read_bytes()).nonzero_ac
    message.write_bytes(random.bytes(round(bits / 8)))
    key = cover.stem
    words = {
        "steghide": ["embed", "-N", "-p", key, "-ef", message, "-cf", cover, "-sf", stego],
        "outguess": ["-k", key, "-d", message, cover, stego],
    }
    return not subprocess.run([tool, *words[tool]], capture_output=True).returncode


def findings(pictures):
    """The findings on arrays, Pillow images or the bytes of files."""
    with tempfile.TemporaryDirectory() as folder:
        for number, picture in enumerate(pictures):
            path = Path(folder, f"{number:05}.bmp")
            if isinstance(picture, bytes):
                path.write_bytes(picture)
            else:
                Image.fromarray(np.asarray(picture)).save(path)
        return detect(folder, jobs=1).images


def replaced(photo, places, random):
    flat = photo.flatten()
    flat[places] = flat[places] & 254 | random.integers(2, size=len(places), dtype=np.uint8)
    return flat.reshape(photo.shape)
