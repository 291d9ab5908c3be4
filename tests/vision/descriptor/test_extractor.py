import tracemalloc
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.vision.descriptor import protocol
from scripts.match_example import poster
from tropism.core.errors import InputError
from tropism.vision.descriptor import Descriptor

CASES = Path(__file__).with_name("cases")
COLOUR = cv2.imread(str(CASES / "opaque.png"))
GREY = cv2.cvtColor(COLOUR, cv2.COLOR_BGR2GRAY)
POINT = [cv2.KeyPoint(50, 36, 4, 30)]


@pytest.fixture(params=["accurate", "fast", "rsd-hog"])
def extractor(request):
    return Descriptor(request.param)


def scattered(count):
    places = np.random.default_rng(0).uniform((0, 0, 1, 0), (104, 72, 9, 360), (count, 4))
    return [cv2.KeyPoint(*place) for place in places]


def test_no_keypoints_give_an_array_without_rows(extractor):
    keypoints, rows = extractor.detectAndCompute(cv2.imread(str(CASES / "blank.png")), None)
    assert keypoints == ()
    assert (rows.shape, rows.dtype) == ((0, 256 if extractor.method == "rsd-hog" else 128), "f4")


def test_awkward_keypoints_get_a_row_each_and_octave_is_not_read(extractor):
    table = np.loadtxt(CASES / "keypoints.csv", delimiter=",", skiprows=1)
    listed = [cv2.KeyPoint(*row[:4], 0, int(row[4])) for row in table]
    keypoints, rows = extractor.compute(COLOUR, iter(listed))
    assert list(keypoints) == listed
    assert len(rows) == 10 and np.isfinite(rows).all() and rows.flags.c_contiguous
    assert (rows[0] == rows[1:3]).all() and (rows[3] == rows[4]).all()
    assert np.linalg.norm(rows[0] - rows[3]) > 0.1


@settings(max_examples=30)
@given(st.tuples(*[st.floats(width=32) | st.floats(-9, 99)] * 4), st.integers(1, 9))
def test_any_keypoint_on_any_picture_gets_a_unit_or_zero_row(extractor, values, height):
    row = extractor.compute(GREY[:height], [cv2.KeyPoint(*values)])[1][0]
    assert not row.any() or np.linalg.norm(row) == pytest.approx(1, abs=1e-5)


def test_a_row_does_not_depend_on_the_other_keypoints(extractor):
    keypoints = [cv2.KeyPoint(np.nan, 0, np.inf), cv2.KeyPoint(9, 9, 1e30), *scattered(300)]
    rows = extractor.compute(GREY, keypoints)[1]
    assert (extractor.compute(GREY, keypoints[::-1])[1] == rows[::-1]).all()
    for n in (2, 77, 301):
        assert (extractor.compute(GREY, [keypoints[n]])[1] == rows[n]).all()


@pytest.mark.parametrize("shade", [0, 77, 255])
def test_flat_patches_give_zeros(extractor, shade):
    assert not extractor.compute(np.full((73, 101), shade, np.uint8), scattered(40))[1].any()


def test_every_layout_of_one_picture_gives_the_same_row():
    expected = Descriptor().compute(GREY, POINT)[1]
    layouts = COLOUR, np.dstack([COLOUR, GREY]), GREY[..., None], np.asfortranarray(GREY)
    for image in (*layouts, cv2.UMat(COLOUR)):
        assert (Descriptor().compute(image, POINT)[1] == expected).all()


@pytest.mark.parametrize("detector", [cv2.ORB_create(), cv2.FastFeatureDetector_create()])
def test_keypoints_of_other_detectors_match_after_a_quarter_turn(extractor, detector):
    image = poster(1)  # ORB's smallest window would dwarf the other picture
    found = [k for k in detector.detect(image, None) if k.octave == 0][:40]
    turned = [cv2.KeyPoint(359 - k.pt[1], k.pt[0], k.size, max(k.angle, 0) + 90) for k in found]
    a, b = extractor.compute(image, found)[1], extractor.compute(np.rot90(image, -1), turned)[1]
    for matcher in (cv2.BFMatcher(extractor.defaultNorm()), cv2.FlannBasedMatcher()):
        right = sum(each.queryIdx == each.trainIdx for each in matcher.match(a, b))
        assert right >= 0.8 * len(found) > 10


def test_detection_is_sifts_within_the_mask_and_the_count():
    mask = np.zeros_like(GREY)
    mask[:, :50] = 255
    expected = [k.pt for k in cv2.SIFT_create(20).detect(GREY, mask)]
    for form in (mask, mask > 0):
        keypoints, rows = Descriptor(nfeatures=20).detectAndCompute(COLOUR, form)
        assert [k.pt for k in keypoints] == expected
        assert len(rows) == len(expected) > 0


def test_memory_grows_only_by_the_rows():
    def spare(keypoints):
        tracemalloc.start()
        rows = Descriptor("fast").compute(GREY, keypoints)[1]
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak - rows.nbytes

    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        Descriptor("fast").compute(GREY, POINT)
        assert spare(POINT * 20_000) < spare(POINT * 1000) + 20_000 * 16
    finally:
        cv2.setNumThreads(threads)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: Descriptor("acurate"), 'did you mean "accurate"'),
        (lambda: Descriptor(2000), "nfeatures=2000"),
        (lambda: Descriptor(nfeatures=-1), "nfeatures is -1"),
        (lambda: Descriptor().compute(None, POINT), "cv2.imread"),
        (lambda: Descriptor().compute(GREY / 255, POINT), "float64"),
        (lambda: Descriptor().compute(GREY[:0], POINT), "shape"),
        (lambda: Descriptor().compute(COLOUR[..., :2], POINT), "shape"),
        (lambda: Descriptor().compute(GREY, None), "keypoints is None"),
        (lambda: Descriptor().compute(GREY, [(1, 2)]), "cv2.KeyPoint"),
        (lambda: Descriptor().detect(GREY, GREY[1:]), "mask has shape"),
        (lambda: Descriptor().detect(np.broadcast_to(GREY[0, 0], (13_000, 13_000))), "limit"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_each_method_meets_its_target_on_a_real_change_of_viewpoint(data, extractor):
    views = protocol.real_sequence(data / "vision/sequences/graf")
    peer, factor, margin = {
        "accurate": (protocol.root_sift, 1, 0.05),
        "fast": (protocol.sift, 1, 0),
        "rsd-hog": (protocol.sift, 0.8, 0),
    }[extractor.method]
    ours = protocol.score(lambda *given: extractor.compute(*given)[1], views)
    assert ours >= factor * protocol.score(peer, views) + margin
