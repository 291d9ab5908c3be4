import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from tropism.core.errors import InputError
from tropism.learn.ensemble import WeightedEnsemble


class Lookup:
    """Row numbers in, stored probabilities out."""

    def __init__(self, table, classes=None):
        self.table = np.array(table)
        if classes is not None:
            self.classes_ = np.array(classes)

    def predict_proba(self, rows):
        return self.table[rows]


@given(st.integers(0, 999), st.integers(2, 4), st.floats(0.1, 1), st.integers(1, 11))
def test_weights_follow_the_formula_however_the_stream_is_cut(seed, classes, forgetting, cut):
    random, rows = np.random.default_rng(seed), np.arange(12)
    y = random.integers(classes, size=12)
    tables = [[random.dirichlet(2 + np.eye(classes)[k] * skill) for k in y] for skill in (0, 2, 9)]
    ensemble = WeightedEnsemble([Lookup(table, range(classes)) for table in tables], forgetting)
    ensemble.fit(rows, y[::-1]).fit(rows[:cut], y[:cut]).partial_fit(rows[cut:], y[cut:])
    errors = (1 - np.array(tables)[:, rows, y]) ** 2
    means = np.average(errors, axis=1, weights=forgetting ** (11 - rows))
    gains = np.maximum(0, (1 - 1 / classes) ** 2 - means)
    expected = gains / gains.sum() if gains.any() else np.full(3, 1 / 3)
    assert ensemble.weights_ == pytest.approx(expected)
    assert ensemble.predict_proba(rows) == pytest.approx(np.tensordot(expected, tables, 1))


def test_members_that_earn_nothing_share_equally():
    members = [Lookup([[1 / 3] * 3], ["a", "b", "c"]), Lookup([[0, 1, 0]], ["a", "b", "c"])]
    assert WeightedEnsemble(members).fit([0] * 7, ["a"] * 7).weights_.tolist() == [0.5, 0.5]


def test_columns_are_matched_by_class():
    members = [Lookup([[0.2, 0.8]], ["b", "a"]), Lookup([[0.8, 0.2]], ["a", "c"])]
    ensemble = WeightedEnsemble(members).partial_fit([0], ["a"])
    assert ensemble.predict_proba([0])[0] == pytest.approx([0.8, 0.1, 0.1])


def test_members_without_classes_take_those_given():
    ensemble = WeightedEnsemble([Lookup([[0.1, 0.9]])]).partial_fit([0], [7], classes=[7, 3])
    assert ensemble.predict([0]).tolist() == [7]


def test_a_clone_keeps_its_members_fitted_and_text_reaches_them():
    texts, labels = ["good day", "bad day"], ["up", "down"]
    member = make_pipeline(CountVectorizer(), MultinomialNB()).fit(texts, labels)
    copy = clone(WeightedEnsemble([member]).fit(texts, labels))
    with pytest.raises(NotFittedError):
        copy.predict(texts)
    assert copy.fit(texts, labels).predict(["bad"]).tolist() == ["down"]


@pytest.mark.parametrize(
    ("rows", "y", "cause"),
    [([0], [5], 'unknown class "5"'), ([0], [0, 1], "2 labels"), ([1], [0], "finite")],
)
def test_bad_rows_are_refused_and_change_nothing(rows, y, cause):
    members = [Lookup([[p, 1 - p], [np.nan, 0]], [0, 1]) for p in (1.0, 0.7)]
    ensemble = WeightedEnsemble(members).fit([0], [0])
    with pytest.raises(InputError, match=cause):
        ensemble.partial_fit(rows, y)
    assert ensemble.partial_fit([0], [0]).weights_ == pytest.approx([0.25 / 0.41, 0.16 / 0.41])


@pytest.mark.parametrize(
    ("members", "forgetting", "cause"),
    [([], 1, "no members"), ([1], 1, "predict_proba"), ([Lookup([[1]])], 1.5, "forgetting")],
)
def test_bad_settings_are_named(members, forgetting, cause):
    with pytest.raises(InputError, match=cause):
        WeightedEnsemble(members, forgetting).fit([0], [0])
