from pathlib import Path

import numba
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.learn.identification import naive
from tropism.core.errors import InputError
from tropism.learn.identification import ekf, ukf

CASES = Path(__file__).parent / "cases"


def problem(seed, n, m):
    random = np.random.default_rng(seed)
    A, C = random.normal(size=(n, n)) / n, random.normal(size=(m, n))

    def covariance(size):
        root = random.normal(size=(size, size))
        return 0.1 * root @ root.T + 0.01 * np.eye(size)

    y = np.where(random.random((12, m)) < 0.25, np.nan, random.normal(size=(12, m)))
    plant = {
        "f": lambda x, u: A @ np.tanh(x) + u[0],
        "h": lambda x, u: C @ np.sin(x),
        "y": y,
        "u": random.normal(size=(12, 1)),
        "x0": random.normal(size=n),
        "P0": covariance(n),
        "Q": covariance(n),
        "R": covariance(m),
    }
    return plant, {"F": lambda x, u: A / np.cosh(x) ** 2, "H": lambda x, u: C * np.cos(x)}


def assert_same(result, twin, tolerance=1e-9):
    x, P, likelihoods = twin
    assert result.x == pytest.approx(x, abs=tolerance)
    assert pytest.approx(P, abs=tolerance) == result.P
    assert result.loglik == pytest.approx(likelihoods.sum(), abs=100 * tolerance)


@settings(max_examples=20)
@given(st.integers(0, 999), st.integers(1, 7), st.integers(1, 4))
def test_both_filters_agree_with_the_textbook_when_readings_are_missing(seed, n, m):
    plant, jacobians = problem(seed, n, m)
    assert_same(ukf(**plant), naive.ukf(**plant))
    assert_same(ukf(**plant, alpha=0.9, kappa=2), naive.ukf(**plant, alpha=0.9, kappa=2))
    assert_same(ekf(**plant, **jacobians), naive.ekf(**plant, **jacobians))
    assert_same(ekf(**plant), naive.ekf(**plant, **jacobians), 1e-6)


def test_the_compiled_loops_find_a_parameter_that_is_appended_to_the_state():
    f = numba.njit(lambda x, u: np.array([x[1] * x[0] + u[0], x[1]]))
    h = numba.njit(lambda x, u: x[:1])
    random, x, y = np.random.default_rng(0), 0.0, []
    u = random.normal(size=(200, 1))
    for drive in u[:, 0]:
        y.append([x + random.normal(0, 0.05)])
        x = 0.7 * x + drive
    priors = {"x0": np.array([0, 0.2]), "P0": np.eye(2), "Q": 1e-8 * np.eye(2), "R": [[0.0025]]}
    result = ukf(f, h, y, u, **priors)
    assert_same(result, naive.ukf(f.py_func, h.py_func, np.array(y), u, **priors), 1e-7)
    assert [result.x[-1, 1], ekf(f, h, y, u, **priors).x[-1, 1]] == pytest.approx([0.7] * 2, 0.02)


@pytest.mark.parametrize("method", [ukf, ekf])
@pytest.mark.parametrize("P0", [np.eye(2), np.diag([0, 1])])
def test_an_exact_sensor_and_a_known_state_need_no_positive_covariance(method, P0):
    y = np.loadtxt(CASES / "exact_sensor.csv", skiprows=1)
    f, h = lambda x, u: [x[0] + x[1], x[1]], lambda x, u: x[0]
    result = method(f, h, y, x0=[0, 1], P0=P0, Q=np.diag([0, 0.01]), R=0)
    assert result.x[:, 0] == pytest.approx(y, abs=1e-6)
    assert result.x[1:, 1] == pytest.approx(np.diff(y), abs=1e-6)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"Q": -np.eye(2)}, "Q is not symmetric and positive"),
        ({"R": np.eye(3)}, "expected 1×1"),
        ({"u": np.full((12, 1), np.nan)}, r"u\[0, 0\] is nan"),
        ({"u": np.zeros((5, 1))}, "as many in u as in y"),
        ({"h": lambda x, u: x}, r"h\(x, u\) returns shape \(2,\)"),
        ({"f": lambda x, u: x * np.nan}, "not finite from row 1"),
        ({"x0": np.zeros(10_000)}, "limit of 8 GiB"),
    ],
)
def test_bad_arguments_are_named(change, cause):
    with pytest.raises(InputError, match=cause):
        ukf(**problem(0, 2, 1)[0] | change)
