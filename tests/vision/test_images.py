import contextlib
import os

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from tropism.core.errors import InputError
from tropism.vision.images import (
    FORMATS,
    decode_exactly,
    encode_image,
    image_paths,
    image_size,
    read_image,
    write_image,
)

PIXELS = np.random.default_rng(0).integers(0, 256, (9, 14, 3), np.uint8)


def exactly(path):
    return decode_exactly(path.read_bytes(), path)


@pytest.mark.parametrize("ending", [".png", ".TIF", ".bmp", ".ppm", ".webp"])
def test_a_lossless_file_keeps_every_sample_in_rgb_order(tmp_path, ending):
    path = tmp_path / f"a #² b{ending}"
    write_image(path, PIXELS)
    assert (read_image(path) == PIXELS).all() and (exactly(path).pixels == PIXELS).all()
    assert (cv2.imdecode(np.fromfile(path, np.uint8), 1)[:, :, ::-1] == PIXELS).all()
    assert image_size(path) == (9, 14) and not exactly(path).lossy


@pytest.mark.parametrize(
    "options", [{"format": "JPEG"}, {"format": "WEBP"}, {"format": "TIFF", "compression": "jpeg"}]
)
def test_lossy_compression_is_known_by_content(tmp_path, options):
    Image.fromarray(PIXELS).save(tmp_path / "a.png", **options)
    assert exactly(tmp_path / "a.png").lossy


@pytest.mark.parametrize("ending", [".png", ".tif", ".pnm"])
@pytest.mark.parametrize("samples", [PIXELS, PIXELS[:, :, 0]], ids=["colour", "grey"])
def test_sixteen_bits_are_scaled_for_viewing_and_refused_as_evidence(tmp_path, ending, samples):
    path = tmp_path / f"deep{ending}"
    cv2.imwrite(str(path), samples.astype(np.uint16) * 257)
    assert (read_image(path)[:, :, ::-1] == np.atleast_3d(samples)).all()
    with pytest.raises(InputError, match="16-bit"):
        exactly(path)


@pytest.mark.filterwarnings("error")
def test_a_palette_with_transparency_is_read_as_its_colours(tmp_path):
    image = Image.fromarray(PIXELS).quantize(16)
    image.save(tmp_path / "a.png", transparency=bytes(range(16)))
    colours = np.reshape(image.getpalette(), (-1, 3))[np.asarray(image)]
    assert (exactly(tmp_path / "a.png").pixels == colours).all()
    assert (read_image(tmp_path / "a.png") == colours).all()


def test_a_photo_is_turned_upright_for_viewing_only(tmp_path):
    exif = Image.Exif()
    exif[274] = 6  # the camera was turned a quarter clockwise
    Image.fromarray(PIXELS).save(tmp_path / "a.png", exif=exif)
    assert (read_image(tmp_path / "a.png") == np.rot90(PIXELS, -1)).all()
    assert (exactly(tmp_path / "a.png").pixels == PIXELS).all()


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [12_500, 90_000])
def test_too_many_pixels_are_refused_by_the_header(side):
    with pytest.raises(InputError, match="limit"):
        decode_exactly(f"P6 {side} {side} 255 ".encode(), "large.ppm")


def test_an_unknown_ending_writes_nothing(tmp_path):
    with pytest.raises(InputError, match="ending"):
        write_image(tmp_path / "a.doc", PIXELS)
    assert not os.listdir(tmp_path)


def test_a_folder_stands_for_its_visible_pictures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in/more").mkdir(parents=True)
    for name in ("b.PNG", "a.jpg", "._a.jpg", "notes.txt", "more/c.tif"):
        (tmp_path / "in" / name).touch()
    assert image_paths(["./in", "x"]) == ["./in/a.jpg", "./in/b.PNG", "./in/more/c.tif", "x"]


@pytest.mark.filterwarnings("ignore")
@settings(max_examples=300)
@given(st.sampled_from(list(FORMATS)), st.integers(0, 200), st.binary(max_size=3), st.booleans())
def test_a_damaged_file_gives_pixels_or_our_error(ending, place, patch, cut):
    raw = encode_image(PIXELS, ending)
    raw = raw[:place] + patch + (b"" if cut else raw[place + len(patch) :])
    with contextlib.suppress(InputError):
        assert decode_exactly(raw, "a").pixels.dtype == np.uint8
