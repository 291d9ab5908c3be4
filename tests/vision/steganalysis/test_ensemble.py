import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import check_estimator

from tropism.core.errors import InputError
from tropism.vision.steganalysis import FldEnsemble
from tropism.vision.steganalysis.learners import RIDGE, _fisher_direction
from tropism.vision.steganalysis.report import roc_curve


def pairs(count, width, shift, seed=0):
    covers = np.random.default_rng(seed).normal(size=(count, width))
    return np.vstack([covers, covers + shift]), np.repeat([0, 1], count)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_it_passes_the_checks_of_scikit_learn():
    results = check_estimator(FldEnsemble(5, 2, n_jobs=1), on_fail=None)
    assert [each["check_name"] for each in results if each["status"] == "failed"] == []


@pytest.mark.parametrize("dimensions", [5, 60])
def test_a_learner_is_the_discriminant_of_its_repeated_rows(dimensions):
    block = np.random.default_rng(0).normal(size=(dimensions, 40)).astype(np.float32)
    stego, repeats = np.arange(40) >= 20, np.tile([0, 1, 2, 3], 10)
    covers, stegos = (np.repeat(block, repeats * side, axis=1) for side in (~stego, stego))
    scatter = (np.cov(covers, bias=True) + np.cov(stegos, bias=True)) / 2
    scatter += np.eye(dimensions) * RIDGE * dimensions / 30
    expected = np.linalg.solve(scatter, stegos.mean(axis=1) - covers.mean(axis=1))
    np.testing.assert_allclose(_fisher_direction(block, stego, repeats / 30), expected, atol=1e-3)


def test_the_search_comes_near_the_bayes_error_and_knows_it():
    # The means are 0.2 × √100 = 2 apart, so the least possible error is Φ(-1) = 0.159.
    model = FldEnsemble(random_state=0).fit(*pairs(600, 100, 0.2))
    error = 1 - model.score(*pairs(3000, 100, 0.2, seed=1))
    assert 0.15 < error < 0.2
    assert model.oob_error_ == pytest.approx(error, abs=0.04)
    assert len(model.search_) > 1 and model.n_estimators_ % 2 == 1


def test_whole_groups_are_left_out():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), 10)
    X, y = random.normal(size=(40, 200))[groups] + random.normal(0, 0.1, (400, 200)), groups % 2
    assert FldEnsemble(31, 80, 0).fit(X, y).oob_error_ < 0.05  # it recognises the groups
    assert FldEnsemble(31, 80, 0).fit(X, y, groups.astype(str)).oob_error_ > 0.3


def test_constant_and_duplicated_columns_and_few_pairs_do_not_break_it():
    def awkward(X):
        return np.hstack([X, X, np.full_like(X, 0.1), 1e9 + X])

    (X, y), (unseen, truth) = pairs(8, 30, 2), pairs(50, 30, 2, seed=1)
    assert FldEnsemble(21, 500, 0).fit(awkward(X), y).score(awkward(unseen), truth) > 0.95
    assert not FldEnsemble(3, 2, 0).fit(X * 0, y).predict(X).any()


def test_a_seed_gives_one_ensemble_on_any_number_of_cores():
    one, two = (FldEnsemble(9, 10, 3, jobs).fit(*pairs(50, 40, 0.2)) for jobs in (1, 2))
    np.testing.assert_array_equal(one.committee_.weights, two.committee_.weights)


@pytest.mark.parametrize("settings", [{"n_estimators": 0}, {"subspace": "many"}])
def test_a_bad_setting_is_named(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        FldEnsemble(**settings).fit(*pairs(5, 3, 1))


def test_the_area_under_the_roc_curve_is_that_of_scikit_learn():
    stego = np.arange(100) % 3 == 0
    scores = np.random.default_rng(0).normal(stego).round(1)
    alarms, hits = roc_curve(scores, stego)
    assert np.trapezoid(hits, alarms) == pytest.approx(roc_auc_score(stego, scores))
