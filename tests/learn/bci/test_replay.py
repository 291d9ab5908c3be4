from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyriemann.tangentspace import TangentSpace
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from tests.learn.bci.naive import person
from tropism.core.errors import InputError
from tropism.learn.bci import Person, TransferClassifier, read_person, replay

CASES = Path(__file__).parent / "cases"
CHANNELS = np.array(["C3", "C4", "Cz", "Pz", "T7", "Fz"])
X, Y = person(0)
SOURCE = person(1)


def save(name, covariances=X, labels=Y, channels=CHANNELS):
    np.savez(name, covariances=covariances, labels=labels, channels=channels)


@pytest.fixture
def play(cli):
    save("user.npz")
    save("a.npz", *SOURCE)
    return lambda *words: cli("bci", "replay", "user.npz", "--json", "--sources", "a.npz", *words)


def test_a_replay_gives_the_classifiers_answers(play):
    result = play("--calibration", 3, "--feedback", "labels").json
    model, expected = TransferClassifier([SOURCE]).fit(X[:6], Y[:6]), []
    for trial, label in zip(X[6:], Y[6:], strict=True):
        expected.append(model.step(trial))
        model.feedback(label=label)
    assert (result["trials"], result["predictions"]) == (list(range(6, 60)), expected)
    assert result["accuracy"] == np.mean(Y[6:] == expected)
    assert list(result["weights"]) == ["a", "pooled", "own"]
    assert list(result["weights"].values()) == pytest.approx(model.weights_)
    assert play("--method", "paper").json["weights"] == {"a": 1}


def test_without_feedback_the_streamed_labels_are_not_used(play):
    expected = play().json["predictions"]
    save("user.npz", X, np.r_[Y[:10], Y[:9:-1]])
    assert play().json["predictions"] == expected


def test_a_sorted_file_is_shuffled_by_the_seed(play):
    save("user.npz", X[np.argsort(Y)], np.sort(Y))
    first, again, other = (play("--feedback", "errp", "--seed", n).json for n in (1, 1, 2))
    assert first == again
    assert first["trials"] != other["trials"]
    assert sorted(first["trials"]) == [*range(5, 30), *range(35, 60)]


def test_an_average_reference_works(cli):
    user, source = (CASES / f"average_reference_{who}.npz" for who in ("user", "source"))
    result = cli("bci", "replay", user, "--sources", source, "--json").json
    assert min(result["accuracy"], result["own_accuracy"]) >= 0.9


def test_order_spelling_and_units_of_a_source_do_not_matter(play):
    expected = play().json
    names = np.array([b"FZ", b"EEG T3-Ref", b"pz..", b"EEG Cz", b"c4", b"C3 "])
    save("a.npz", SOURCE[0][:, ::-1, ::-1] * 1e-12, np.char.upper(SOURCE[1]), names)
    outcome = play()
    assert outcome.json["predictions"] == expected["predictions"]
    assert outcome.json["weights"] == pytest.approx(expected["weights"], abs=1e-4)
    assert "warning" not in outcome.err


def test_only_shared_channels_are_used_and_that_is_said(play):
    save("own.npz", *person(2), ["C3", "C4", "Cz", "O1", "O2", "Fz"])
    outcome = play("own.npz")
    assert "share: C3, C4, Cz, Fz" in outcome.err
    assert len(outcome.json["weights"]) == 4


def test_the_user_is_not_their_own_source(play):
    outcome = play("user.npz")
    assert outcome.json == play().json
    assert "user.npz: left out" in outcome.err


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("user.npz", {"labels": ["left"] * 60}, 'user.npz: holds only the class "left"'),
        ("user.npz", {"labels": ["left"] * 57 + ["right"] * 3}, "57 left, 3 right"),
        ("user.npz", {"covariances": X[:10], "labels": Y[:10]}, "5 left, 5 right"),
        ("user.npz", {"covariances": X[:, :, :4]}, "shape"),
        ("a.npz", {"labels": ["T1", "T2"] * 30}, "T1, T2"),
        ("a.npz", {"labels": Y.astype(object)}, "astype(str)"),
        ("a.npz", {"channels": list("uvwxyz")}, "it holds: u, v, w"),
        ("a.npz", {"channels": ["C3"]}, "names 1 channels"),
        ("a.npz", {"covariances": X * np.nan}, "a.npz: trial 0"),
    ],
)
def test_a_bad_file_exits_2_with_what_it_holds(play, name, change, cause):
    save(name, **change)
    outcome = play()
    assert (outcome.status, outcome.out) == (2, "")
    assert cause in outcome.err


@given(st.integers(0, 1100), st.binary(min_size=1, max_size=4))
def test_a_damaged_file_is_read_whole_or_refused(tmp_path, place, junk):
    save(path := tmp_path / "a.npz", X[:2, :2, :2], Y[:2], CHANNELS[:2])
    whole = path.read_bytes()
    path.write_bytes(whole[:place] + junk + whole[place + len(junk) :])
    try:
        assert (read_person(path).covariances == X[:2, :2, :2]).all()
    except InputError as error:
        assert "a.npz" in str(error)


def test_the_report_has_both_charts_and_users_text_stays_text(play, open_page):
    tag = "<img src=x onerror=alert(1)>"
    save(f"{tag}.npz", *person(2))
    result = play(f"{tag}.npz", "--report", "r.html").json
    page = open_page(Path("r.html"))
    page.wait_for_function("document.querySelectorAll('.legend').length == 2")
    assert tag in page.locator(".legendtext").all_text_contents()
    assert f"{result['own_accuracy']:.1%}" in page.inner_text("body")
    assert page.locator("img").count() == 0


@pytest.mark.parametrize("classes", [2, 3])
def test_the_baseline_is_pyriemanns_tangent_space_refitted_on_every_label(classes):
    trials, labels = person(5, trials=42, classes=classes, damping=0.85)
    result = replay(Person("user", trials, labels, list(CHANNELS)), (), 4, "labels")
    peer = make_pipeline(TangentSpace(), LogisticRegression())
    expected = [peer.fit(trials[:n], labels[:n]).predict(trials[[n]])[0] for n in result.trials]
    assert np.sum(result.course.baseline_predictions != expected) <= 1
    assert result.baseline_accuracy == pytest.approx(
        np.mean(labels[result.trials] == expected), 0.06
    )


def test_sources_are_optional_and_a_marker_channel_is_left_out(cli):
    save("user.npz", channels=[*CHANNELS[:-1], "STI 014"])
    outcome = cli("bci", "replay", "user.npz", "--json")
    assert outcome.json["channels"] == CHANNELS[:-1].tolist()
    assert outcome.json["weights"]["own"] == pytest.approx(1)
    assert outcome.err.startswith("warning: left out STI 014")


def test_a_replay_says_what_guessing_reaches(play):
    # Of 50 fair guesses, 30 or fewer are right with a chance of 0.941, and 31 or fewer with 0.968.
    assert play().json["chance_accuracy"] == 31 / 50
