import copy
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from tests.learn.bci.naive import person
from tropism.core.errors import InputError, InputWarning
from tropism.learn.bci import TransferClassifier, read_person, replay

SOURCES = [person(seed) for seed in range(1, 5)]
X, Y = person(0, 160)
methods = pytest.mark.parametrize("method", ["recentred", "paper"])


def stream(model, trials=X, labels=Y, feedback=None, first=10):
    model.fit(trials[:first], labels[:first])
    answers, random = [], np.random.default_rng(0)
    for trial, label in zip(trials[first:], labels[first:], strict=True):
        answers.append(model.step(trial))
        if feedback == "labels":
            model.feedback(label=label)
        elif feedback == "errp":
            model.feedback(error=random.random() < (0.1 if answers[-1] == label else 0.8))
    return np.array(answers) == labels[first:]


def test_similar_people_help_after_one_trial_a_class():
    alone, helped = (stream(TransferClassifier(s), first=2).mean() for s in ([], SOURCES))
    assert helped > max(alone + 0.05, 0.9)


@pytest.mark.parametrize("feedback", ["labels", "errp"])
def test_feedback_follows_a_user_who_changes(feedback):
    trials, labels = person(0, 700)
    labels[100:] = np.roll(labels[100:], 1)
    assert stream(TransferClassifier(SOURCES), trials, labels, feedback)[-100:].mean() > 0.85


def test_a_shift_of_the_electrodes_is_followed_without_feedback():
    trials, labels = person(0, 500)
    shift = np.diag([1.6, 1, 1, 1, 1, 1])
    trials[10:] = shift @ trials[10:] @ shift
    model = TransferClassifier(SOURCES)
    assert model.fit(trials[:10], labels[:10]).score(trials[10:], labels[10:]) < 0.7
    assert stream(model, trials, labels)[-200:].mean() > 0.85


@pytest.mark.parametrize("relabel", [np.flip, np.random.default_rng(0).permutation])
def test_misleading_and_useless_sources_do_no_harm(relabel):
    bad = [(trials, relabel(labels)) for trials, labels in SOURCES]
    assert stream(TransferClassifier(bad)).mean() >= stream(TransferClassifier([])).mean() - 0.02


@methods
def test_a_useless_source_weighs_less_than_a_good_one(method):
    trials, labels = SOURCES[1]
    model = TransferClassifier([(X[80:], Y[80:]), (trials, np.sort(labels))], method=method)
    stream(model, X[:80], Y[:80], "labels")
    assert model.weights_[0] > 3 * model.weights_[1]
    assert model.weights_.sum() == pytest.approx(1)


@methods
def test_units_do_not_change_the_answers(method):
    scaled = [(trials * 1e-12**n, labels) for n, (trials, labels) in enumerate(SOURCES)]
    expected = stream(TransferClassifier(SOURCES, method=method), feedback="errp")
    assert (
        stream(TransferClassifier(scaled, method=method), X * 1e-12, Y, "errp") == expected
    ).all()


@methods
@pytest.mark.parametrize("projection", [np.eye(6) - 1 / 6, np.diag([1, 1, 1, 1, 1, 0])])
def test_singular_covariances_keep_their_accuracy(method, projection):
    sources = [(projection @ trials @ projection, labels) for trials, labels in SOURCES]
    model = TransferClassifier(sources, method=method)
    usual = stream(TransferClassifier(SOURCES, method=method), feedback="labels").mean()
    assert stream(model, projection @ X @ projection, Y, "labels").mean() > usual - 0.08


@pytest.mark.parametrize("factor", [0, 1e12])
def test_a_dropout_or_an_artefact_does_not_spoil_the_session(factor):
    trials = X.copy()
    trials[[3, 15]] *= factor
    assert stream(TransferClassifier(SOURCES), trials, Y, "labels")[-100:].mean() > 0.9


@methods
def test_a_dead_amplifier_gives_even_chances(method):
    model = TransferClassifier([(0 * X, Y)], method=method)
    stream(model, 0 * X[:30], Y[:30], "labels")
    assert model.predict_proba(0 * X[:1]) == pytest.approx(0.5, abs=0.01)
    assert model.weights_.sum() == pytest.approx(1)


@methods
def test_three_classes(method):
    model = TransferClassifier([person(seed, 90, classes=3) for seed in (1, 2, 3)], method=method)
    assert stream(model, *person(0, 150, classes=3), "errp", first=15).mean() > 0.7


def test_a_long_run_of_one_class_does_not_push_the_other_out():
    trials, labels = person(0, 1000)
    rows = np.r_[:40, 40:1000:2]
    model = TransferClassifier(SOURCES)
    stream(model, trials[rows], labels[rows], "labels")
    assert model.score(trials[41::2], labels[41::2]) > 0.7


def test_memory_does_not_grow_with_the_session():
    model, sizes = TransferClassifier(SOURCES).fit(X[:10], Y[:10]), []
    tracemalloc.start()
    for n in range(3000):
        model.step(X[n % 160])
        if n % 7 < 3:
            model.feedback(label=Y[n % 160])
        if n in (999, 2999):
            sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[1] - sizes[0] < 8000


@methods
def test_fit_starts_afresh_and_predict_does_not_adapt(method):
    model = TransferClassifier(SOURCES, method=method)
    expected, members = stream(model, feedback="labels"), model._trained
    twin = copy.deepcopy(model)
    model.predict(X[::2])
    assert [model.step(x) for x in X] == [twin.step(x) for x in X]
    assert (stream(model, feedback="labels") == expected).all()
    assert model._trained is members
    assert (stream(clone(model), feedback="labels") == expected).all()
    assert len(model.set_params(sources=SOURCES[:1]).fit(X, Y).weights_) < len(twin.weights_)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda m: m.step(X[0] * np.nan), "NaN"),
        (lambda m: m.step(X[0] + np.diag([0, 0, 0, 0, 0, np.inf])), "infinity"),
        (lambda m: m.step(-X[0]), "negative"),
        (lambda m: m.step(np.triu(X[0])), "symmetric"),
        (lambda m: m.step(np.eye(3)), r"expected \(6, 6\)"),
        (lambda m: m.feedback(), "either"),
        (lambda m: m.feedback(label="up"), "left, right"),
        (lambda m: m.fit(X[::2], Y[::2]), 'only the class "left"'),
        (lambda m: m.fit(X, Y[1:]), "160 trials"),
        (lambda m: m.fit(X[:, :3, :3], Y), "source 0: has 6 channels"),
        (lambda m: m.fit(X, Y == "left"), "source 0: unknown class"),
        (lambda m: m.fit(X, np.arange(160)), "limit is 32"),
        (lambda m: m.fit(np.ones((2, 513, 513)), [0, 1]), "limit is 512"),
        (lambda m: m.fit(np.ones((4098, 1, 1)), np.arange(4098) % 2), "limit of 2048"),
        (lambda m: m.set_params(errp=(0.2, 0.1)).fit(X, Y), "errp"),
        (lambda m: m.set_params(sources=iter(SOURCES)).fit(X, Y), "give a list"),
    ],
)
def test_bad_input_is_named_and_the_session_goes_on(call, cause):
    model, twin = (TransferClassifier(SOURCES).fit(X[:10], Y[:10]) for _ in range(2))
    model.step(X[10]), twin.step(X[10])
    with pytest.raises(InputError, match=cause):
        call(model)
    model.feedback(label=Y[10]), twin.feedback(label=Y[10])
    assert model.predict_proba(X) == pytest.approx(twin.predict_proba(X))


def test_calls_out_of_turn_are_refused():
    model = TransferClassifier(SOURCES)
    with pytest.raises(NotFittedError):
        model.step(X[0])
    model.fit(X, Y).feedback(label=model.step(X[0]))
    with pytest.raises(InputError, match="no step awaits"):
        model.feedback(error=False)


def test_classes_that_the_user_lacks_are_left_out():
    with pytest.warns(InputWarning, match="feet"):
        assert stream(TransferClassifier([person(1, 90, classes=3)])).mean() > 0.8


@pytest.mark.parametrize(("feedback", "target"), [("errp", 0.07), ("labels", 0.09)])
def test_real_people_gain_over_their_own_model(data, feedback, target):
    people, gains = [read_person(path) for path in sorted(data.glob("eeg/*.npz"))], []
    for user in people:
        for seed in range(8):
            rows = np.random.default_rng(seed).permutation(len(user.labels))
            mixed = replace(user, covariances=user.covariances[rows], labels=user.labels[rows])
            result = replay(mixed, [p for p in people if p is not user], 5, feedback, seed=seed)
            gains.append(result.accuracy - result.own_accuracy)
    assert np.mean(gains) >= target
