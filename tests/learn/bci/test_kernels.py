import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyriemann.spatialfilters import CSP
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline

from tests.learn.bci import naive
from tropism.learn.bci import TransferClassifier, tangent
from tropism.learn.bci.csp import fit_csp
from tropism.learn.bci.frames import PATTERN_RIDGE, ridge_duals, spatial_patterns
from tropism.learn.bci.trials import Trials

seeds, sizes = st.integers(0, 999), st.integers(2, 9)


@given(seeds, sizes)
def test_tangent_vectors_agree_with_the_eigendecomposition(seed, channels):
    trials, _ = naive.person(seed, 5, channels)
    gains = tangent.channel_gains(trials)
    shapes, powers = tangent.normalise_all(trials, gains)
    white = tangent.whitener(shapes)
    assert white @ shapes.mean(axis=0) @ white == pytest.approx(np.eye(channels), abs=1e-5)
    expected = np.array([naive.tangent(trial, gains, white) for trial in trials])
    assert tangent.tangents(shapes, powers, white) == pytest.approx(expected, abs=1e-4)


@given(seeds, sizes, st.sampled_from([-0.1, 0, 0.1]))
def test_a_covariance_has_no_negative_eigenvalue(seed, channels, lowest):
    rotation = np.linalg.qr(np.random.default_rng(seed).normal(size=(channels, channels)))[0]
    matrix = rotation * np.r_[lowest, np.ones(channels - 1)] @ rotation.T
    assert tangent.is_covariance(matrix) == (lowest >= 0)


@given(seeds, sizes)
def test_spatial_patterns_are_the_strongest_eigenvectors(seed, channels):
    half = np.random.default_rng(seed).normal(size=(channels, channels))
    found = spatial_patterns(np.r_[naive.flatten(half + half.T), 1][None], channels)
    for ours, expected in zip(found, naive.patterns(half + half.T), strict=True):
        assert ours == pytest.approx(expected, abs=1e-7)


@given(seeds, st.integers(1, 40))
def test_conjugate_gradients_solve_the_ridge_regression(seed, count):
    rows = np.random.default_rng(seed).normal(size=(count + 2, count))
    products, targets = rows.T @ rows, rows[:2]
    expected = targets @ np.linalg.inv(products + PATTERN_RIDGE * np.eye(count))
    assert ridge_duals(products, targets) == pytest.approx(expected, abs=1e-4)


@given(seeds, st.integers(2, 3), st.integers(0, 30))
def test_the_growing_regression_agrees_with_a_fresh_gaussian_process(seed, classes, steps):
    trials, labels = naive.person(seed, classes=classes)
    model = TransferClassifier([naive.person(1000, classes=classes)]).fit(trials[:6], labels[:6])
    for n in range(6, 6 + steps):
        answer = model.step(trials[n])
        if n % 3:
            model.feedback(**({"label": labels[n]} if n % 2 else {"error": answer != labels[n]}))
    answer, state = model.step(trials[-1]), model._ensemble
    known = np.flatnonzero(state.trusts[: state.held])
    rows = state.frame.rows(state.shapes[: state.held], state.powers[: state.held])
    given = rows[known], state.targets[known], state.trusts[known]
    odds = np.exp(2.5 * naive.scores(*given, state.transfer, rows[-1]))
    assert state.belief() == pytest.approx(odds / odds.sum(), abs=1e-4)
    assert model.predict_proba(trials[-1:])[0] == pytest.approx(odds / odds.sum(), abs=1e-4)
    assert answer == model.classes_[odds.argmax()]


@given(seeds, st.integers(4, 9), st.integers(6, 40))
def test_the_own_model_is_pyriemanns_csp_with_scikit_learns_lda(seed, channels, count):
    trials, labels = naive.person(seed, channels=channels)
    codes = (labels[:count] == "right").astype(int)
    peer = make_pipeline(CSP(4), LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto"))
    expected = peer.fit(trials[:count], codes).predict_proba(trials)
    ours = fit_csp(Trials(trials[:count], codes), 2).probabilities(trials)
    assert ours == pytest.approx(expected, abs=1e-6)
