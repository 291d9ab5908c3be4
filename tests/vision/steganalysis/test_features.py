import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.vision.steganalysis import naive
from tropism.core.errors import InputError
from tropism.vision.images import read_image
from tropism.vision.steganalysis import features, pixels
from tropism.vision.steganalysis.cooccurrence import Counting, count_runs, residual_levels
from tropism.vision.steganalysis.rich_models import _gradient_cosines, feature_row

seeds = st.integers(0, 2**32)
COVERS = ["dolphin", "otter1", "seal1", "seal2", "seal3", "seal4", "seal5"]


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(100, 108, shape, np.uint8)


@pytest.mark.parametrize("cover", COVERS)
def test_features_match_the_reference_outputs(data, cover):
    folder = data / "vision"
    grey = features(read_image(folder / f"covers/{cover}-grey.png", "L"))
    colour = features(read_image(folder / f"covers/{cover}.png"))
    spatial = dict(np.load(folder / f"rich-models/{cover}-grey.srmq1.npz"))
    others = dict(np.load(folder / f"rich-models/{cover}.crmq1.npz"))
    others |= np.load(folder / f"rich-models/{cover}.gradient.npz")
    assert list(grey) == sorted(spatial)
    assert list(colour) == sorted(spatial | others)
    for found, expected in ((grey, spatial), (colour, others)):
        for name, values in expected.items():
            np.testing.assert_allclose(found[name], values, rtol=0, atol=1e-6, err_msg=name)


@given(seeds, st.integers(5, 30), st.integers(5, 90), st.sampled_from([3, 5]), st.booleans())
def test_quantised_residuals_agree_with_their_twin(seed, rows, columns, side, real):
    random = np.random.default_rng(seed)
    planes = random.integers(0, 6, (rows, 2, columns)).astype(np.float64 if real else np.int16)
    filters, thresholds = random.integers(-3, 4, (2, side, side)), np.array([2, 6, 10])
    expected = naive.residual_levels(planes, filters, thresholds)
    np.testing.assert_array_equal(residual_levels(planes, filters, thresholds), expected)


@given(
    seeds,
    st.integers(4, 14),
    st.integers(1, 70),
    st.sampled_from([Counting(2, 4, 2), Counting(3, 3, 1), Counting(1, 4, 4, 2)]),
    st.sampled_from([1, -1]),
)
def test_counted_runs_agree_with_their_twin(seed, rows, columns, counting, sign):
    random = np.random.default_rng(seed)
    maps, members = random.integers(-6, 7, (4, rows, columns), np.int8), random.integers(4, size=5)
    tables = np.zeros((1, counting.bins), np.int64)
    count_runs(maps.reshape(4, -1), columns, np.array([[*members, sign]]), counting, tables)
    limit, length, _, dead_zone = counting
    expected = naive.count_runs(maps, members, sign, limit, length, dead_zone)
    np.testing.assert_array_equal(tables[0], expected)


@given(seeds, st.integers(2, 20), st.integers(2, 40))
def test_gradient_cosines_agree_with_their_twin(seed, rows, columns):
    image, cosines = noise(rows, columns, 3, seed=seed), np.empty((rows - 1, 2, columns - 1))
    _gradient_cosines(image.swapaxes(1, 2).astype(np.int16, order="C"), cosines)
    np.testing.assert_allclose(cosines.swapaxes(1, 2), naive.gradient_cosines(image), atol=1e-12)


@pytest.mark.parametrize("shape", [(8, 8), (8, 37), (23, 24), (25, 19), (26, 20)])
def test_tiles_leave_no_seam(monkeypatch, shape):
    image = noise(*shape, 3)
    whole = feature_row(image)
    monkeypatch.setattr(pixels, "TILE_ROWS", 9)
    monkeypatch.setattr(pixels, "TILE_COLUMNS", 7)
    np.testing.assert_array_equal(feature_row(image), whole)
    assert np.isfinite(whole).all()


def test_spatial_submodels_are_the_sums_over_the_channels():
    image = noise(20, 31, 3)
    summed = sum(feature_row(image[:, :, channel]) for channel in range(3))
    np.testing.assert_allclose(feature_row(image, "srmq1"), summed, atol=1e-6)


def test_each_kind_has_the_size_of_the_paper_and_the_gradient_comes_first():
    image = noise(16, 16, 3)
    rows = {kind: feature_row(image, kind) for kind in ("srmq1", "scrmq1", "gradient", "all")}
    assert [len(row) for row in rows.values()] == [12_753, 18_157, 3_000, 21_157]
    np.testing.assert_array_equal(rows["all"], np.r_[rows["gradient"], rows["scrmq1"]])


def test_a_strided_view_with_alpha_gives_the_features_of_its_colours():
    view = noise(40, 60, 4)[::-2, 1::3]
    np.testing.assert_array_equal(feature_row(view), feature_row(view[:, :, :3].copy()))


@pytest.mark.parametrize(
    ("image", "kind", "cause"),
    [
        (np.zeros((9, 9), np.uint16), "all", "uint16"),
        (np.zeros((7, 90), np.uint8), "all", "90×7"),
        (np.zeros((3, 9, 9), np.uint8), "all", "shape"),
        (np.zeros((9, 9), np.uint8), "gradient", "grey"),
        (np.zeros((9, 9), np.uint8), "srm", "unknown kind"),
    ],
)
def test_bad_input_is_refused_with_its_cause(image, kind, cause):
    with pytest.raises(InputError, match=cause):
        features(image, kind)
