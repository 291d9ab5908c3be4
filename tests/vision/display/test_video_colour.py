from fractions import Fraction

import av
import numpy as np
import pytest

from tropism.vision.display.colorimetry import srgb_to_linear
from tropism.vision.display.video import open_footage

with np.printoptions():  # importing it changes how NumPy prints, which would fail the doctests
    import colour

CODES = np.random.default_rng(0).integers(20, 220, (4, 6, 3)).repeat(4, 0).repeat(4, 1)
TO_BT2020 = colour.matrix_RGB_to_RGB("sRGB", "ITU-R BT.2020")


def first_frame(path, planes, layout, aspect=None, **tags):
    """Write planes without loss, with colour tags, and read them as the command does."""
    frame = av.VideoFrame.from_ndarray(planes, layout)
    with av.open(path, "w") as output:
        stream = output.add_stream("png" if layout == "rgba" else "ffv1", 10)
        codec = stream.codec_context
        codec.width, codec.height, codec.pix_fmt = frame.width, frame.height, layout
        codec.sample_aspect_ratio = aspect or Fraction(1)
        for name, value in tags.items():
            setattr(codec, name, value)
            setattr(frame, name, value)
        output.mux([*stream.encode(frame), *stream.encode(None)])
    with open_footage(path) as footage:
        return next(footage.items).frame


def hdr_frame(path, cdm2, transfer):
    encode = {16: colour.models.eotf_inverse_BT2100_PQ, 18: colour.models.eotf_inverse_BT2100_HLG}
    weights = colour.WEIGHTS_YCBCR["ITU-R BT.2020"]
    luma = colour.RGB_to_YCbCr(
        encode[transfer](cdm2 @ TO_BT2020.T), weights, out_bits=16, out_int=True
    )
    planes = luma.astype(np.uint16)
    tags = {"color_trc": transfer, "color_primaries": 9, "colorspace": 9, "color_range": 1}
    return first_frame(path, planes, "yuv444p16le", **tags)


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("transfer", [16, 18], ids=["PQ", "HLG"])
def test_hdr_is_shown_as_its_srgb_source_and_highlights_stay_apart(tmp_path, transfer):
    shown = hdr_frame(tmp_path / "a.mkv", 203 * srgb_to_linear(CODES / 255), transfer)
    assert abs(shown - CODES).mean() < 1.5
    lamps = np.broadcast_to(np.repeat([160.0, 203, 400, 1000], 4)[:, None, None], (16, 16, 3))
    assert (
        np.diff(hdr_frame(tmp_path / "b.mkv", lamps, transfer)[::4, 0, 1].astype(int)) > 0
    ).all()


@pytest.mark.parametrize(
    ("aspect", "shape"), [(Fraction(4, 3), (16, 32)), (Fraction(1, 2), (32, 24))]
)
def test_pixels_are_made_square(tmp_path, aspect, shape):
    planes = np.dstack([CODES, CODES[:, :, 0] * 0 + 255]).astype(np.uint8)
    assert first_frame(tmp_path / "a.mov", planes, "rgba", aspect).shape[:2] == shape


def test_a_transparent_video_gets_a_ground(tmp_path):
    planes = np.zeros((16, 16, 4), np.uint8)
    planes[:, 5, 3] = 255
    assert first_frame(tmp_path / "a.mov", planes, "rgba")[0, 4:6, 0].tolist() == [255, 0]
