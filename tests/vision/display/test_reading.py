import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.vision.display import protocol
from benchmarks.vision.display.protocol import HIGH, LOW
from tropism.vision.display import Enhancer, correct_deficiency, correction, reading
from tropism.vision.display.colorimetry import srgb_to_lab
from tropism.vision.display.deficiency import deficiency_matrix
from tropism.vision.display.pixels import count_greys
from tropism.vision.images import read_image

chance = st.integers(0, 2**32).map(np.random.default_rng)


@pytest.mark.parametrize("name", protocol.PAGES)
def test_faint_text_gets_a_contrast_that_can_be_read(enhancers, name):
    frame, strokes, ground = protocol.page(**protocol.PAGES[name])
    methods = ["local"] if "shading" in protocol.PAGES[name] else ["local", "global"]
    for enhancer in map(enhancers.get, methods):
        enhancer.reset()
        assert protocol.contrast(enhancer(frame), strokes, ground) >= 4.5


def test_the_ground_around_one_line_of_text_is_even(enhancer):
    frame, _, _ = protocol.page(60, 90, lines=1)
    assert np.ptp(enhancer(frame)[(frame == 90).all(axis=2)], axis=0).max() <= 1


def test_a_photo_on_a_page_keeps_its_tones(enhancers, data):
    enhancer, agreements = enhancers["local"], []
    for path in sorted(data.glob("vision/kodak/*.png"))[::2]:
        frame, strokes, ground = protocol.page(170, 240)
        frame[:, 400:] = read_image(path)[100:460, 200:440]
        strokes[:, 360:] = ground[:, 360:] = False
        enhancer.reset()
        shown = enhancer(frame)
        assert protocol.contrast(shown, strokes, ground) >= 4.5
        greys = [each[:, 440:, 1].ravel() for each in (frame, shown)]
        agreements.append(np.corrcoef(*greys)[0, 1])
    assert min(agreements) >= 0.8


def test_no_photo_is_taken_for_a_page(data):
    for path in data.glob("vision/kodak/*.png"):
        photo = read_image(path)
        counts = count_greys(photo.reshape(len(photo), -1), 8, 8, 24)
        assert reading.page_weight(reading.classify_tiles(counts)) == 0


@given(st.integers(0, 255), st.integers(0, 255), st.integers(10, 250))
def test_two_levels_are_read_as_ground_and_ink(ground, ink, inked):
    histogram = np.bincount([ground] * (576 - inked) + [ink] * inked, minlength=256)
    kind, found, _, distance, _ = reading.classify(histogram.astype(np.int32))
    assert found == ground and (kind == reading.TEXT) == (abs(ink - ground) >= 6)
    assert kind != reading.TEXT or distance == ink - ground


@pytest.mark.parametrize("kind", ["protan", "deutan", "tritan"])
def test_correction_halves_the_pairs_that_a_viewer_confuses(data, kind):
    photos = [read_image(path) for path in sorted(data.glob("vision/kodak/*.png"))[1::4]]
    before = sum(protocol.confused_pairs(p, p, kind) for p in photos)
    after = sum(protocol.confused_pairs(p, correct_deficiency(p, kind), kind) for p in photos)
    assert after < before / 2


def test_correction_halves_them_within_the_limits_too(data, model):
    enhancers = [Enhancer(model, LOW, HIGH, correct=each) for each in (None, "deutan")]
    confused = np.zeros(2)
    for path in sorted(data.glob("vision/kodak/*.png"))[1::2]:
        photo = read_image(path)[::3, ::3].copy()
        for at, enhancer in enumerate(enhancers):
            enhancer.reset()
            shown = protocol.as_srgb(enhancer(photo))
            confused[at] += protocol.confused_pairs(photo, shown, "deutan")
    assert confused[1] < confused[0] / 2


def test_correction_is_steady_in_a_noisy_video_and_idle_for_normal_vision(model, room):
    enhancer, random = Enhancer(model, LOW, HIGH, correct="deutan"), np.random.default_rng(0)
    frames = (random.normal(room, 1).round().clip(0, 255).astype(np.uint8) for _ in range(6))
    means = [enhancer(frame).mean(axis=(0, 1)) for frame in frames]
    assert abs(np.diff(means, axis=0)).max() < 1
    assert (correct_deficiency(room, "deutan", severity=0) == room).all()


@given(chance)
def test_the_corrections_kernels_are_their_plain_formulas(rng):
    colours, gains = rng.integers(0, 256, (20, 3), np.uint8), rng.normal(0, 0.5, (4, 3))
    axes = colours @ np.array([[1, -1, 0], [-1, 1, 0], [-0.5, -0.5, 1], [0.5, 0.5, -1]]).T
    expected = (colours + axes.clip(0) @ gains).clip(0, 255)
    assert abs(correction.shifted(colours, gains) - expected).max() < 0.501
    lab, seen = (
        srgb_to_lab(colours / 255),
        correction.perceived(colours, deficiency_matrix("protan", 0), 1.0),
    )
    assert np.allclose(seen[:, 0], 0.85 * (lab[:, 0] + 16), atol=0.05)
    assert np.allclose(
        np.hypot(*seen.T[1:]), np.log1p(0.045 * np.hypot(*lab.T[1:])) / 0.045, atol=0.05
    )
    firsts, seconds = rng.integers(20, size=(2, 50), dtype=np.uint32)
    missing = (1 - np.linalg.norm(seen[firsts] - seen[seconds], axis=1) / 40).clip(0)
    found = correction.shortfall(seen, firsts, seconds, np.full(50, 40, np.float32))
    assert found == pytest.approx((missing**2).mean(), abs=1e-5)
