import json
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tropism.core.choquet import Capacity
from tropism.core.errors import InputError


def test_every_form_equals_kappalab(data):
    cases = json.loads((data / "packing/choquet/kappalab.json").read_text())
    assert len(cases) >= 4
    for case in cases:
        table = Capacity(case["values"])
        for capacity in (table, Capacity.from_masses(table.named_masses(), table.names)):
            for form in ("values", "moebius", "shapley", "interaction"):
                np.testing.assert_allclose(getattr(capacity, form), case[form], 0, 1e-10)
            np.testing.assert_allclose(
                capacity.choquet(case["profiles"]), case["choquet"], 0, 1e-10
            )


def test_three_ways_to_write_one_capacity_agree():
    for capacity in (
        Capacity.from_values({"a": 0.2, "b": 0.4}),
        Capacity.from_masses({"a": 0.2, "b": 0.4, "b, a": 0.4}),
        Capacity.from_shapley({"a": 0.4, "b": 0.6}, {("a", "b"): 0.4}),
    ):
        assert capacity.values == pytest.approx([0, 0.2, 0.4, 1])
        assert capacity.choquet([0.5, 1]) == pytest.approx(0.5 * 1 + 0.5 * 0.4)


@given(st.integers(0, 10**6))
def test_the_sparse_check_of_monotony_agrees_with_all_coalitions(seed):
    random = np.random.default_rng(seed)
    masses = dict.fromkeys((1, 2, 4, 8, 16), 1.0)
    masses |= {int(mask): random.uniform(-1, 1) for mask in random.integers(3, 32, 5)}
    values = [sum(m for part, m in masses.items() if not part & ~mask) for mask in range(32)]
    named = {
        tuple("abcde"[i] for i in range(5) if mask >> i & 1): mass / values[-1]
        for mask, mass in masses.items()
    }
    if all(values[mask | 1 << i] >= values[mask] for mask in range(32) for i in range(5)):
        assert Capacity.from_masses(named, "abcde").values * values[-1] == pytest.approx(values)
    else:
        with pytest.raises(InputError, match="not monotone"):
            Capacity.from_masses(named, "abcde")


def test_a_sparse_capacity_on_many_criteria_is_never_listed():
    masses = {f"c{i}": 0.02 for i in range(100)} | {f"c{i},c{i + 50}": -0.02 for i in range(50)}
    capacity = Capacity.from_masses(masses)
    assert capacity.choquet([[1] * 50 + [0] * 50]) == pytest.approx([1])
    with pytest.raises(InputError, match="limit is 20"):
        _ = capacity.values


def test_a_fit_recovers_the_capacity_behind_its_examples():
    truth = Capacity.from_masses({"a": 0.4, "b": 0.3, "c": 0.2, "a,b": -0.2, "b,c": 0.3})
    profiles = np.random.default_rng(0).random((40, 3))
    fitted = Capacity.fit(profiles, truth.choquet(profiles), "abc")
    assert fitted.values == pytest.approx(truth.values, abs=1e-6)


def test_no_monotone_capacity_on_pairs_fits_noise_better():
    random = np.random.default_rng(1)
    profiles, scores = random.random((30, 3)), random.random(30)
    fitted = Capacity.fit(profiles, scores).choquet(profiles)
    pairs = [profiles[:, pair] for pair in combinations(range(3), 2)]
    for corner in (*profiles.T, *(p.min(1) for p in pairs), *(p.max(1) for p in pairs)):
        assert (corner - fitted) @ (fitted - scores) >= -1e-7


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Capacity([0, 0.5, 1]), "2\\*\\*n"),
        (lambda: Capacity([0, 0.5, 0.5, 0.9]), "expected 0 and 1"),
        (lambda: Capacity([0, 1.2, 0.5, 1], "ab"), '"a,b" weighs 1, less than the 1.2 of "a"'),
        (lambda: Capacity([0, np.nan, 0.5, 1]), "finite"),
        (lambda: Capacity.from_values({"a": 0.5}, "ab"), 'no value for "b"'),
        (lambda: Capacity.from_masses({"a": 0.5}), "sum to 0.5"),
        (lambda: Capacity.from_masses({"z": 1}, "ab"), 'unknown criterion "z"'),
        (lambda: Capacity.from_masses({"a,b": 0.5, "b,a": 0.5}), "twice"),
        (lambda: Capacity.from_shapley({"a": 0.1, "b": 0.9}, {"a,b": 0.4}), "not monotone"),
        (lambda: Capacity.fit(np.zeros((2, 41)), [0, 0]), "limit of 40"),
        (lambda: Capacity([0, 1]).choquet([[1, 2]]), "shape"),
    ],
)
def test_a_bad_capacity_is_refused_with_its_cause(make, cause):
    with pytest.raises(InputError, match=cause):
        make()
