from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression
from sklearn.utils.estimator_checks import check_estimator

from tests.learn.anfis import naive
from tropism.core.errors import InputError
from tropism.learn.anfis import ANFISRegressor, rmse
from tropism.learn.anfis.consequents import pose
from tropism.learn.anfis.premises import first_premises

CASES = Path(__file__).with_name("cases")


def load(path):
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    return table[:, :-1], table[:, -1]


def wave(rows, inputs=2, seed=0):
    random = np.random.default_rng(seed)
    X = random.uniform(-2, 2, (rows, inputs))
    return X, np.sin(X[:, 0]) * X[:, 1] + random.normal(0, 0.05, rows)


@pytest.mark.parametrize("settings", [{"max_rules": 2}, {"n_mfs": 3}, {"method": "hybrid"}])
def test_it_passes_the_checks_of_scikit_learn(settings):
    results = check_estimator(ANFISRegressor(epochs=3, **settings), on_skip=None)
    assert sum(each["status"] == "passed" for each in results) > 40


@pytest.mark.parametrize(
    ("settings", "ndei"),
    [({}, 0.010), ({"mf": "gbellmf"}, 0.010), ({"method": "hybrid", "ridge": 0}, 0.0113)],
)
def test_it_predicts_mackey_glass(data, settings, ndei):
    folder = data / "reliability/mackey-glass"
    model = ANFISRegressor(n_mfs=2, **settings).fit(*load(folder / "train.csv"))
    X, y = load(folder / "test.csv")
    assert model.n_rules_ == 16
    assert rmse(y, model.predict(X)) / y.std() <= ndei


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "most"), [("unscaled", 1), ("constant-column", 0.2), ("twelve-inputs", 0.5)]
)
def test_awkward_tables_need_no_settings(name, most):
    X, y = load(CASES / f"{name}.csv")
    cut = int(0.7 * len(y))
    assert rmse(y[cut:], ANFISRegressor().fit(X[:cut], y[:cut]).predict(X[cut:])) < most


@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_units_change_nothing(unit):
    X, y = wave(200)
    scaled = ANFISRegressor().fit(X * [unit, 1], y * unit).predict(X * [unit, 1])
    assert scaled / unit == pytest.approx(ANFISRegressor().fit(X, y).predict(X), abs=1e-5)


@pytest.mark.filterwarnings("ignore:.*far outside")
@pytest.mark.parametrize("seed", range(5))
def test_few_noisy_rows_and_collinear_columns_stay_near_linear_regression(seed):
    random = np.random.default_rng(seed)
    X = random.lognormal(size=(540, 3))
    X = np.column_stack([X, X[:, 0] * 2])
    y = X @ [1, -1, 0.5, 0] + random.normal(size=540)
    ours, line = (
        rmse(y[40:], model.fit(X[:40], y[:40]).predict(X[40:]))
        for model in (ANFISRegressor(), LinearRegression())
    )
    assert ours < 1.15 * line


def test_each_input_may_have_its_own_number_of_sets():
    model = ANFISRegressor(n_mfs=[4, 2]).fit(*wave(100))
    assert [len(each.terms) for each in model.system_.inputs] == [4, 2]
    assert model.n_rules_ == 8


@pytest.mark.filterwarnings("ignore:.*far outside")
def test_rows_far_outside_get_finite_answers():
    assert np.isfinite(ANFISRegressor().fit(*wave(200)).predict([[1e9, -1e9], [1e200, 0]])).all()


@pytest.mark.parametrize("n_mfs", [None, 3])
def test_a_long_table_is_fitted_on_all_its_rows(n_mfs):
    X, y = wave(30_000)
    assert rmse(np.sin(X[:, 0]) * X[:, 1], ANFISRegressor(n_mfs).fit(X, y).predict(X)) < 0.01


def test_rules_read_in_the_names_and_units_of_the_table():
    X = pl.DataFrame({"load": np.arange(20.0)})
    model = ANFISRegressor(n_mfs=2).fit(X, (3 * X["load"] - 7).alias("wear"))
    assert model.rules_ == [f"IF load is {word} THEN wear = 3·load - 7" for word in ("low", "high")]


def test_the_papers_sets_start_evenly_and_cross_at_a_half():
    X, y = np.linspace(0, 10, 30)[:, None], np.arange(30.0) ** 2
    terms = ANFISRegressor(method="hybrid", ridge=0, epochs=0).fit(X, y).system_.inputs[0].terms
    expected = [(5 / 2.355, centre) for centre in (0, 5, 10)]
    assert np.allclose([each.parameters for each in terms], expected, atol=1e-3)


@given(st.integers(8, 90), st.integers(5, 90), st.sampled_from([1e-3, 1.0]))
def test_blocked_and_dual_solutions_are_those_of_the_plain_equations(rows, scored, penalty):
    X, y = wave(rows, seed=rows)
    premises = first_premises(X, [3, 2], "gaussmf", 0)
    problem = pose(premises, X, y, scored)
    ours = problem.coefficients(problem.solve(problem.target, penalty))
    assert ours == pytest.approx(naive.ridge(premises.firing(X), X, y, penalty), abs=1e-6)


@pytest.mark.parametrize("shape", ["gaussmf", "gbellmf"])
def test_the_jacobian_agrees_with_finite_differences(shape):
    X, _ = wave(20)
    premises = first_premises(X, [3, 2], shape, 0)
    coefficients = np.random.default_rng(0).normal(size=(6, 3))
    answers = np.column_stack([X, np.ones(20)]) @ coefficients.T

    def output(step):
        return (premises.moved(step).firing(X) * answers).sum(axis=1)

    slopes = [(output(step) - output(-step)) / 2e-6 for step in np.eye(10) * 1e-6]
    assert premises.jacobian(X, coefficients) == pytest.approx(np.transpose(slopes), abs=1e-6)


@pytest.mark.parametrize(
    "bad",
    [
        {"n_mfs": 0},
        {"n_mfs": [2]},
        {"mf": "x"},
        {"method": "x"},
        {"ridge": -1},
        {"epochs": -1},
        {"max_rules": 0},
    ],
)
def test_a_bad_setting_is_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        ANFISRegressor(**bad).fit(*wave(20))


def test_too_many_inputs_are_refused():
    with pytest.raises(InputError, match="limit of 500"):
        ANFISRegressor().fit(*wave(5, 501))
