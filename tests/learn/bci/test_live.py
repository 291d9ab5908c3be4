"""Streamed samples give the answers of causal features, however they are cut up or saved."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tropism.core.errors import InputError
from tropism.core.examples import EXAMPLES
from tropism.core.files import read_model, write_model
from tropism.learn.bci import LiveSession, TransferClassifier, features, load_session, read_person

RECORDING, SOURCE = EXAMPLES / "bci/session.edf", EXAMPLES / "bci/sources/person1.npz"
LABELS = ["left", "right"] * 15
SIGNALS = np.random.default_rng(0).normal(size=(30, 3, 200))
SIGNALS[np.arange(30), np.arange(30) % 2] *= 0.8
SIGNALS = np.hstack(SIGNALS) + 4000


def new_session():
    return LiveSession(["C3", "C4", "Cz"], 100, LABELS, [read_person(SOURCE)], window=(0.2, 1.7))


def chances(decisions):
    return [decision.probabilities["left"] for decision in decisions]


def test_the_command_answers_as_a_classifier_on_causal_features(cli):
    user = features(RECORDING, {"T1": "left", "T2": "right"}, causal=True).person
    words = "bci", "stream", RECORDING, "--events", "T1=left,T2=right", "--json"
    result = cli(*words, "--feedback", "labels", "--out", "s.npz").json
    first = len(user.labels) - len(result["labels"])
    model, expected = TransferClassifier().fit(user.covariances[:first], user.labels[:first]), []
    for trial, label in zip(user.covariances[first:], user.labels[first:], strict=True):
        expected.append(model.step(trial))
        model.feedback(label=label)
    assert (result["predictions"], result["labels"]) == (expected, user.labels[first:].tolist())
    resumed = cli(*words, "--session", "s.npz").json
    assert len(resumed["labels"]) == len(user.labels)
    assert resumed["accuracy"] >= result["accuracy"] > 0.7


@settings(max_examples=8)
@given(st.lists(st.integers(0, 6000), max_size=200))
def test_the_size_of_the_chunks_does_not_matter(cuts):
    whole, pieces = new_session(), new_session()
    for index, label in enumerate(LABELS):
        whole.cue(label, at=200 * index)
        pieces.cue(label, at=200 * index)
    edges = pairwise([0, *sorted(cuts), 6000])
    found = [each for start, end in edges for each in pieces.push(SIGNALS[:, start:end])]
    assert len(found) == 20
    assert chances(found) == pytest.approx(chances(whole.push(SIGNALS)))


def run(session, trials):
    decisions = []
    for index in trials:
        session.pause()
        session.cue(None if session.calibrated and index % 3 else LABELS[index])
        for decision in session.push(SIGNALS[:, 200 * index : 200 * index + 200]):
            decisions.append(decision)
            if index % 3 == 1:
                session.feedback(error=decision.label != LABELS[index])
    return decisions


@pytest.mark.parametrize("name", ["s.npz", "s.json"])
@pytest.mark.parametrize("done", [0, 4, 10, 17, 24])
def test_a_saved_session_goes_on_as_if_it_had_never_stopped(tmp_path, name, done):
    session = new_session()
    run(session, range(done))
    session.save(tmp_path / name)
    later = run(load_session(tmp_path / name), range(done, 30))
    assert chances(later) == pytest.approx(chances(run(session, range(done, 30))))


@pytest.mark.parametrize("change", [{"gains": np.eye(2)}, {"settled": 99}, {"quota": 10**9}])
def test_a_damaged_session_is_refused(tmp_path, change):
    session, path = new_session(), tmp_path / "s.npz"
    run(session, range(12))
    session.save(path)
    write_model(path, "bci-session", 1, read_model(path, "bci-session", 1) | change)
    with pytest.raises(InputError, match="damaged"):
        load_session(path)


def test_bad_samples_and_cues_are_refused_and_a_pause_drops_the_trial():
    session = new_session()
    with pytest.raises(InputError, match="calibration needs"):
        session.cue()
    with pytest.raises(InputError, match="expected"):
        session.push(SIGNALS.T)
    with pytest.raises(InputError, match="NaN"):
        session.push(SIGNALS * np.nan)
    session.cue("left")
    session.push(SIGNALS[:, :100])
    session.pause()
    with pytest.raises(InputError, match="not held"):
        session.cue("left", at=0)
    assert (session.samples, session.dropped) == (100, 1)
