import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.vision.steganalysis import naive
from tropism.core.errors import InputError, InputWarning
from tropism.vision.images import read_image
from tropism.vision.steganalysis import cost_map, simulate

METHODS = ["s-uniward", "wow"]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("cover", ["seal1-grey", "seal2-grey"])
def test_costs_match_the_matlab_outputs(data, cover, method):
    expected = np.load(data / f"vision/costs/{cover}.npz")[method]
    found = cost_map(read_image(data / f"vision/covers/{cover}.png", "L"), method)
    np.testing.assert_allclose(found[expected < 100], expected[expected < 100], rtol=1e-6)


@settings(max_examples=25)
@given(st.sampled_from([2, 9, 40, 129]), st.sampled_from([3, 31, 513]), st.sampled_from(METHODS))
def test_costs_agree_with_their_twin(rows, columns, method):
    channel = np.random.default_rng(rows).integers(0, 256, (rows, columns), np.uint8)
    np.testing.assert_allclose(cost_map(channel, method), naive.cost_map(channel, method), 1e-9)


@pytest.mark.parametrize("payload", [0.05, 0.4, 1.2])
@pytest.mark.parametrize("method", METHODS)
def test_changes_are_as_many_and_fall_where_the_definition_says(method, payload):
    spread = np.linspace(1, 90, 300)  # quiet on the left, saturating on the right
    cover = np.random.default_rng(0).normal(128, spread, (250, 300)).clip(0, 255).astype(np.uint8)
    changes = simulate(cover, method, payload, seed=1).astype(int) - cover
    assert abs(changes).max() == 1
    for step, chances in zip((1, -1), naive.change_chances(cover, method, payload), strict=True):
        for part in (np.s_[:, :200], np.s_[:, 200:]):
            expected = chances[part].sum()
            assert abs((changes[part] == step).sum() - expected) < 4 * expected**0.5 + 1


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("level", "other"), [(0, 1), (255, 254)])
def test_saturated_pixels_never_wrap_round(method, level, other):
    stego = simulate(np.full((100, 100, 3), level, np.uint8), method, 0.5, seed=0)
    assert set(np.unique(stego)) == {level, other}
    assert np.mean(stego == other) == pytest.approx(0.11, abs=0.01)  # binary entropy of 0.5 bits


def test_a_payload_that_saturation_leaves_no_room_for_is_announced():
    with pytest.warns(InputWarning, match="no room"):
        simulate(np.zeros((16, 16), np.uint8), "wow", 1.5)


def test_a_seed_gives_one_result_and_the_cover_and_its_alpha_are_untouched():
    cover = np.random.default_rng(0).integers(0, 256, (20, 30, 4), np.uint8)
    kept = cover.copy()
    first, again, other = (simulate(cover, "WOW", 0.4, seed) for seed in (1, 1, 2))
    assert (first == again).all() and (first != other).any() and (cover == kept).all()
    assert (first != cover).any(axis=(0, 1)).tolist() == [True, True, True, False]
    assert (simulate(cover, "wow", 0) == cover).all()


@pytest.mark.parametrize("payload", [1.59, -0.1, float("nan")])
def test_an_impossible_payload_is_refused(payload):
    with pytest.raises(InputError, match="payload"):
        simulate(np.zeros((8, 8), np.uint8), "wow", payload)


@pytest.mark.parametrize("channel", [np.zeros((8, 8, 3)), np.full((8, 8), 256), [[np.nan]]])
def test_costs_need_one_channel_of_eight_bits(channel):
    with pytest.raises(InputError, match="channel"):
        cost_map(channel, "wow")
