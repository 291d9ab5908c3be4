import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.vision.display import naive
from tropism.vision.display import pixels
from tropism.vision.display.colorimetry import to_lab
from tropism.vision.display.deficiency import recolour
from tropism.vision.display.equalising import equalise, follow
from tropism.vision.display.palette import make_palette
from tropism.vision.display.panel import _corrections

chance = st.integers(0, 2**32).map(np.random.default_rng)
sides = st.integers(1, 70)


@given(chance, sides, sides, st.integers(1, 4), st.integers(1, 4))
def test_painting_looks_up_each_pixels_tint_and_blended_shade(rng, height, width, down, across):
    frame = rng.integers(0, 256, (height, width, 3), np.uint8)
    curves = np.sort(rng.uniform(0, 99, (down, across, 256))).astype(np.float32)
    colours = (np.arange(99 * 99)[:, None] << 8 | np.arange(100)).astype(np.uint32)
    for paint, used in ((pixels.paint_local, curves), (pixels.paint_global, curves[:1, :1].copy())):
        out = np.zeros((height + 1, width * 3), np.uint8)
        paint(frame.reshape(height, -1), used, colours, out, 0, height)
        shades, low, high = np.moveaxis(out[:-1].reshape(frame.shape).astype(int), -1, 0)
        assert (low + 256 * high == naive.tint(frame)).all()
        assert (abs(shades - naive.shade(frame, used)) > 0.501).sum() <= 1  # a grey on a half
        assert not out[-1].any()


@given(chance, st.integers(1, 4), st.integers(1, 4))
def test_sampling_every_pixel_gives_each_tiles_histogram(rng, down, across):
    frame = np.repeat(rng.integers(0, 256, (down * 8, across * 8, 1), np.uint8), 3, axis=2)
    counts = pixels.count_greys(frame.reshape(down * 8, -1), down, across, 8)
    for i, j in np.ndindex(down, across):
        tile = frame[i * 8 : i * 8 + 8, j * 8 : j * 8 + 8, 0]
        assert (counts[i, j] == np.bincount(tile.ravel(), minlength=256)).all()


@given(chance, st.floats(1, 20), st.floats(1, 3))
def test_curves_are_clipped_cumulative_histograms(rng, clip, stretch):
    counts = rng.multinomial(2048, rng.dirichlet(np.full(256, 0.2))).astype(np.int32)
    curve = equalise(counts[None, None], clip, stretch, 100.0)[0, 0]
    assert curve == pytest.approx(100 * naive.equalise(counts, clip, stretch), abs=1e-3)


@given(chance)
def test_curves_follow_in_two_stages_at_a_bounded_rate(rng):
    wanted, aims, curves = rng.uniform(0, 100, (3, 20)).astype(np.float32)
    aimed = 0.8 * aims + 0.2 * wanted
    expected = curves + np.clip(0.2 * (aimed - curves), -3, 3)
    follow(wanted, aims, curves, 3.0)
    assert np.allclose([aims, curves], [aimed, expected], atol=1e-4)


@given(chance, st.integers(2, 6))
def test_the_correction_is_trilinear(rng, nodes):
    table, levels = rng.normal(size=(nodes, nodes, nodes, 3)), rng.uniform(0, 100, (20, 3))
    levels[0] = 0, 100, 100
    assert np.allclose(_corrections(table, levels), naive.correction(table, levels))


@given(chance)
def test_recolouring_is_a_matrix_in_linear_light(rng):
    frame, matrix = rng.integers(0, 256, (5, 7, 3), np.uint8), rng.normal(0.3, 0.4, (3, 3))
    assert abs(recolour(frame, matrix) - naive.recolour(frame, matrix)).max() < 0.7


@given(chance)
def test_marking_finds_the_distinct_colours(rng):
    colours, seen = rng.integers(0, 5, (40, 3), np.uint8), np.zeros((5, 5, 5), bool)
    pixels.mark_colours(colours, seen)
    assert np.array_equal(np.argwhere(seen), np.unique(colours, axis=0))


@given(rng=chance)
def test_the_inverse_undoes_the_model_and_gives_up_only_chroma(model, rng):
    panel, levels = model.panel, rng.uniform(10, 90, (20, 3))
    lab = to_lab(panel.light(levels), panel.white)
    assert abs(panel.levels_for(lab) - levels).max() < 0.2
    shown = to_lab(panel.light(panel.levels_for(lab * [1, 5, 5])), panel.white)
    assert abs(shown[:, 0] - lab[:, 0]).max() < 0.2
    assert abs(np.angle((shown[:, 1:] @ [1, 1j]) / (lab[:, 1:] @ [1, 1j]), deg=True)).max() < 1


@pytest.mark.parametrize(("low", "high"), [(8, 90), (0.3, 2), (200, 240), (50, 53)])
def test_no_colour_of_a_palette_leaves_the_limits(model, low, high):
    packed = np.unique(make_palette(model, low, high).colours)
    light = model.predict((packed[:, None] >> [0, 8, 16] & 255) / 255)[:, 1]
    assert low <= light.min() < light.max() <= high
