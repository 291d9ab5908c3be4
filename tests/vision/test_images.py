import contextlib
import os

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageCms

from benchmarks.vision.display.protocol import panel, panel_patches
from tropism.core.errors import InputError, InputWarning
from tropism.vision.display import DisplayModel, icc_profile
from tropism.vision.display.colorimetry import SRGB, srgb_to_linear
from tropism.vision.images import (
    FORMATS,
    Page,
    decode_exactly,
    encode_image,
    image_paths,
    image_size,
    read_image,
    read_pages,
    write_image,
    write_pages,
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
def test_a_palette_with_transparency_is_stored_as_its_colours(tmp_path):
    image = Image.fromarray(PIXELS).quantize(16)
    image.save(tmp_path / "a.png", transparency=bytes(range(16)))
    colours = np.reshape(image.getpalette(), (-1, 3))[np.asarray(image)]
    assert (exactly(tmp_path / "a.png").pixels == colours).all()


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


@pytest.mark.parametrize("bits", [10, 12, 14])
@pytest.mark.parametrize("ending", [".png", ".tif", ".pnm"])
@pytest.mark.parametrize("samples", [PIXELS, PIXELS[:, :, 0]], ids=["colour", "grey"])
def test_a_sensors_bits_in_sixteen_fill_the_range(tmp_path, bits, ending, samples):
    path = tmp_path / f"deep{ending}"
    cv2.imwrite(str(path), np.rint(samples / 255 * (2**bits - 1)).astype(np.uint16))
    assert (read_image(path)[:, :, ::-1] == np.atleast_3d(samples)).all()


def test_a_dark_picture_or_page_of_sixteen_bits_stays_dark(tmp_path):
    dark = PIXELS[:, :, 0] // 8
    cv2.imwrite(str(tmp_path / "a.png"), dark.astype(np.uint16) * 257)
    assert (read_image(tmp_path / "a.png", "L") == dark).all()
    cv2.imwritemulti(str(tmp_path / "a.tif"), [np.full((4, 4), v, np.uint16) for v in (803, 4095)])
    assert [page.pixels[0, 0] for page in read_pages(tmp_path / "a.tif", "L")] == [50, 255]


@pytest.mark.parametrize(("inks", "ground"), [((0, 0), 255), ((255, 255), 0), ((0, 255), 118)])
@pytest.mark.parametrize(
    ("mode", "ending"), [("RGBA", "png"), ("LA", "png"), ("RGBA", "tif"), ("RGBA", "gif")]
)
def test_transparent_parts_show_a_ground_that_the_ink_stands_out_from(
    tmp_path, inks, ground, mode, ending
):
    strokes = np.full((9, 9, 4), (inks[0],) * 3 + (0,), np.uint8)
    strokes[:, 2], strokes[:, 6] = ((ink, ink, ink, 255) for ink in inks)
    Image.fromarray(strokes).convert(mode).save(tmp_path / f"a.{ending}")
    row = read_image(tmp_path / f"a.{ending}", "L")[0]
    assert row[[0, 2, 6]].tolist() == [ground, *inks]


@pytest.mark.parametrize("ending", ["png", "tif", "webp"])
def test_an_icc_profile_is_applied(tmp_path, ending):
    profile, codes = icc_profile(DisplayModel().fit(*panel_patches())), PIXELS // 4 + 100
    Image.fromarray(codes).save(tmp_path / f"a.{ending}", icc_profile=profile, lossless=True)
    light = panel(codes / 255) / panel(np.ones(3))[1]
    shown = srgb_to_linear(read_image(tmp_path / f"a.{ending}") / 255) @ SRGB.T
    assert (
        abs(shown - light).mean() < 0.003 < abs(srgb_to_linear(codes / 255) @ SRGB.T - light).mean()
    )


def test_a_profile_for_rgb_fits_a_grey_picture_and_a_damaged_one_is_named(tmp_path):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    Image.fromarray(PIXELS[:, :, 0]).save(tmp_path / "a.png", icc_profile=srgb)
    assert (read_image(tmp_path / "a.png", "L") == PIXELS[:, :, 0]).all()
    Image.fromarray(PIXELS).save(tmp_path / "a.png", icc_profile=srgb[:99])
    with pytest.warns(InputWarning, match="ICC profile"):
        assert (read_image(tmp_path / "a.png") == PIXELS).all()


@pytest.mark.parametrize("ending", [".gif", ".png", ".webp", ".tif"])
def test_every_frame_is_written_and_read_with_its_time(tmp_path, ending):
    path = tmp_path / f"a{ending}"
    frames = [Page(np.roll(PIXELS, n, 0), 40 * n, 2) for n in (1, 2, 3)]
    write_pages(path, frames)
    for written, read in zip(frames, read_pages(path), strict=True):
        assert (read.pixels == written.pixels).all()
        assert ending == ".tif" or read[1:] == written[1:]
    assert (read_image(path, page=3) == frames[2].pixels).all() and len(exactly(path).pages) == 3
    with pytest.warns(InputWarning, match="3 pages"):
        read_image(path)
    with pytest.raises(InputError, match="no page 4"):
        read_image(path, page=4)


@pytest.mark.parametrize(("ending", "rows"), [(".jpg", 9), (".gif", 5)])
def test_a_format_that_would_lose_pages_is_refused(tmp_path, ending, rows):
    with pytest.raises(InputError, match=r"write a \.tif"):
        write_pages(tmp_path / f"a{ending}", [Page(PIXELS), Page(PIXELS[:rows])])
    assert not os.listdir(tmp_path)
