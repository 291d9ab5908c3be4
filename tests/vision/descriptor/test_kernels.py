import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

from tests.vision.descriptor import naive
from tropism.core.errors import InputError
from tropism.vision.descriptor import half_filters, rsd_hog
from tropism.vision.descriptor.gradients import histograms, project
from tropism.vision.descriptor.sampling import Window, build_pyramid, sample

randoms = st.integers(0, 2**32).map(np.random.default_rng)


def test_rsd_hog_agrees_with_the_reference_patches(data):
    reference = np.load(data / "vision/sequences/rsd-hog-patches.npz")
    distances = np.linalg.norm(rsd_hog(reference["patches"]) - reference["descriptors"], axis=1)
    assert distances.max() <= 0.02


@settings(max_examples=12)
@given(randoms, st.floats(0, 3), st.sampled_from([1e-30, 1, 1e30]), st.booleans())
def test_rsd_hog_follows_its_definition_at_any_contrast(random, blur, scale, black_and_white):
    patch = gaussian_filter(random.normal(size=(41, 41)), blur)
    if black_and_white:  # the largest responses; the rest of the patch breaks their ties
        patch = np.sign(patch) + random.normal(0, 0.05, patch.shape)
    assert np.linalg.norm(rsd_hog([(patch + 5) * scale])[0] - naive.rsd_hog(patch)) <= 0.02


def test_no_patch_can_overflow_the_fixed_point_sums():
    taps = half_filters._taps()
    for weights in np.split(taps.weights.astype(int), taps.starts[1:-1]):
        assert weights.sum() == 0
        assert abs(weights).sum() == pytest.approx(2 * half_filters.UNIT, rel=1e-3)
        passes = abs(weights).reshape(-1, half_filters.PASS).sum(1) * half_filters.PEAK / 2**16
        spare = 2**15 - 200  # for the rounding of each product
        assert passes.max() < spare
        assert passes[half_filters.HEAVY :].sum() < spare
        assert passes.sum() / 2**half_filters.SHIFT < spare


def test_rsd_hog_of_no_patches_has_no_rows():
    assert rsd_hog(np.empty((0, 41, 41))).shape == (0, 256)


@pytest.mark.parametrize(
    ("patches", "cause"),
    [
        (np.zeros((41, 41)), r"shape \(41, 41\)"),
        (np.zeros((1, 41, 41), complex), "complex"),
        ([np.zeros((41, 41)), np.zeros((40, 41))], "differ in shape"),
        ([np.zeros((41, 41)), np.full((41, 41), np.nan)], "patch 1 holds NaN"),
    ],
)
def test_rsd_hog_names_what_is_wrong_with_its_patches(patches, cause):
    with pytest.raises(InputError, match=cause):
        rsd_hog(patches)


@given(randoms, st.integers(1, 70), st.integers(1, 70), st.integers(3, 41))
def test_the_sampler_interpolates_the_level_of_nearest_blur(random, height, width, side):
    pyramid = build_pyramid(random.integers(256, size=(height, width), dtype=np.uint8))
    frame = [*random.uniform(-20, 90, 2), 2 ** random.uniform(-3, 9), random.uniform(0, 7)]
    window = Window(12.0, side, 0.9)
    patch = sample(pyramid, np.array([frame]), window)[0]
    np.testing.assert_allclose(patch, naive.sample(pyramid, frame, window), atol=0.05)


def test_a_coarse_patch_of_fine_stripes_does_not_alias():
    stripes = np.tile(np.uint8([0, 0, 255]), (600, 200))
    patch = sample(build_pyramid(stripes), np.array([[300, 300, 20, 0.1]]), Window(12.0, 41, 0.7))
    np.testing.assert_allclose(patch, 85, atol=1)


@given(randoms, st.integers(10, 34), st.integers(1, 7))
def test_histograms_share_votes_between_cells_and_directions(random, side, cells):
    patches = random.uniform(0, 255, (2, side, side)).astype(np.float32)
    expected = np.array([naive.histogram(patch, cells) for patch in patches])
    # The kernel's angles are right to 0.1°, so 0.1 / 45 of a cell's votes may change bins.
    errors = abs(histograms(patches, cells) ** 2 - expected**2).reshape(-1, 8)
    assert (errors <= 0.1 / 45 * (expected**2).reshape(-1, 8).sum(1, keepdims=True)).all()


@given(randoms, st.integers(1, 90), st.integers(1, 8))
def test_projection_is_a_centred_matrix_product_at_length_one(random, values, quads):
    rows, mean = random.random((3, values), np.float32), random.random(values, np.float32)
    axes = random.standard_normal((4 * quads, values), np.float32)
    np.testing.assert_allclose(
        project(rows, mean, axes), naive.project(rows, mean, axes), atol=1e-5
    )
