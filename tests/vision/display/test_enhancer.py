from pathlib import Path

import numpy as np
import pytest

from benchmarks.vision.display import protocol
from benchmarks.vision.display.protocol import HIGH, LOW
from tropism.core.errors import InputError, InputWarning
from tropism.vision.display import Enhancer, correct_deficiency, delta_e, simulate_deficiency
from tropism.vision.display.colorimetry import srgb_to_lab
from tropism.vision.images import read_image

CASES = Path(__file__).parent / "cases"
NOISE = np.random.default_rng(0).integers(0, 256, (701, 900, 3), np.uint8)


def assert_within(frame, low=LOW, high=HIGH):
    light = protocol.panel(frame / 255)[..., 1]
    assert low <= light.min() and light.max() <= high


@pytest.mark.parametrize("size", [(1, 1), (2, 3), (5, 5), (1, 300), (300, 1), (77, 203)])
def test_frames_of_any_size_stay_within_the_limits(enhancer, size):
    frame = NOISE[: size[0], : size[1]]
    before, out = frame.copy(), enhancer(frame)
    assert out.shape == frame.shape and out.dtype == np.uint8 and (frame == before).all()
    assert_within(out)


def test_flat_and_saturated_frames_stay_flat_and_within_the_limits(enhancer):
    for corner in np.ndindex(2, 2, 2):
        enhancer.reset()
        out = enhancer(np.full((40, 50, 3), np.array(corner) * 255, np.uint8))
        assert (out == out[0, 0]).all()
        assert_within(out)


def test_blue_gives_up_chroma_to_reach_a_high_floor(model):
    blue = np.full((4, 4, 3), (0, 0, 255), np.uint8)
    out = Enhancer(model, 100, 200)(blue)
    assert_within(out, 100, 200)
    before, after = (
        lab[0, 0, 1:] @ [1, 1j] for lab in (srgb_to_lab(blue / 255), protocol.seen(out))
    )
    assert 0.1 < abs(after / before) < 0.7 and abs(np.angle(after / before, deg=True)) < 3


def test_a_ramp_has_no_seam_and_is_spread_evenly_in_lightness(enhancer):
    out = enhancer(read_image(CASES / "ramp-odd-size.png"))
    light = protocol.seen(out)[0, :, 0]
    assert np.ptp(out, axis=0).max() <= 1 and abs(np.diff(light)).max() < 1.5
    if enhancer.method == "global":
        assert abs(light - np.linspace(21.1, 66.8, len(light))).max() < 1


def test_threads_do_not_change_the_result(model, enhancer):
    alone, shared = (Enhancer(model, LOW, HIGH, enhancer.method, jobs=n)(NOISE) for n in (1, 3))
    assert (alone == shared).all()


@pytest.mark.parametrize("name", ["kodim05", "kodim20", "kodim23"])
def test_photos_keep_their_detail_and_colour(data, enhancer, name):
    photo = read_image(data / f"vision/kodak/{name}.png")
    out, theirs = enhancer(photo), protocol.opencv_route(enhancer.method)(photo)
    detail, correlation, hue, chroma = protocol.judge(photo[::4], out[::4], theirs[::4])
    assert detail >= 0.9 and correlation >= 0.8 and hue <= 6 and chroma >= 0.5
    assert_within(out)


def test_a_blinking_lamp_does_not_pump_the_rest(enhancer, room):
    assert protocol.flicker(enhancer, room) < 0.5
    assert protocol.flicker(protocol.opencv_route("global"), room) > 1


def test_a_video_settles_after_a_cut(enhancer, room):
    assert protocol.unsettled(enhancer, room, 255 - room) < 0.1


@pytest.mark.parametrize(
    ("low", "high"), [(90, 8), (300, 400), (0.01, 0.1), (np.nan, 9), (50, 50.001)]
)
def test_limits_that_cannot_be_met_name_the_displays_range(model, low, high):
    with pytest.raises(InputError, match=r"shows 0\.2\d+ to 24\d\.\d cd/m²"):
        Enhancer(model, low, high)


def test_limits_partly_beyond_the_display_are_narrowed(model):
    with pytest.warns(InputWarning, match="narrowed"):
        out = Enhancer(model, 0, 1000, "global")(read_image(CASES / "ramp-odd-size.png"))
    assert out.min() < 5 and out.max() > 250


@pytest.mark.parametrize("frame", [NOISE[..., 0], NOISE[:4] / 255, NOISE[:0]])
def test_what_is_not_a_frame_is_refused(enhancer, frame):
    with pytest.raises(InputError, match="expected uint8 RGB"):
        enhancer(frame)


@pytest.mark.parametrize(
    "option",
    [{"method": "x"}, {"contours": 11}, {"correct": "x"}, {"simulate": "protan", "severity": 2}],
)
def test_bad_options_are_refused(model, option):
    with pytest.raises(InputError, match=r"unknown|expected"):
        Enhancer(model, LOW, HIGH, **option)


def test_contours_sharpen_edges_and_the_limits_come_last(model, room):
    plain = Enhancer(model, LOW, HIGH)(room)
    stressed = Enhancer(model, LOW, HIGH, contours=2, correct="deutan", simulate="deutan")(room)
    weak, strong = (abs(np.diff(protocol.seen(each)[..., 0])).mean() for each in (plain, stressed))
    assert strong > 1.3 * weak
    assert_within(stressed)


@pytest.mark.parametrize(
    ("kind", "pair"),
    [
        ("protanopia", [(200, 90, 80), (105, 115, 80)]),
        ("deutan", [(200, 90, 80), (110, 145, 75)]),
        ("tritan", [(90, 150, 200), (60, 160, 160)]),
    ],
)
def test_correction_parts_colours_that_a_viewer_confuses(kind, pair):
    def apart(frame):
        return delta_e(*srgb_to_lab(frame[0] / 255))

    frame, greys = np.array([pair], np.uint8), np.repeat(NOISE[:9, :9, :1], 3, axis=2)
    confused = apart(simulate_deficiency(frame, kind))
    assert confused < apart(frame) / 3
    assert apart(simulate_deficiency(correct_deficiency(frame, kind), kind)) > 1.5 * confused
    assert (correct_deficiency(greys, kind) == greys).all()
    assert (simulate_deficiency(frame, kind, severity=0) == frame).all()
