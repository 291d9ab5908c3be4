"""A recorded session, played back as if it were live."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr
from threadpoolctl import threadpool_limits

from tropism.core.errors import InputError, InputWarning, unknown
from tropism.core.progress import track
from tropism.learn.bci.baseline import TangentSpaceModel
from tropism.learn.bci.channels import key, listed, places
from tropism.learn.bci.csp import fit_csp
from tropism.learn.bci.decoder import Decoder, matching_classes
from tropism.learn.bci.people import Person
from tropism.learn.bci.roles import MARKER, role_by_name
from tropism.learn.bci.trials import Integers, Trials, checked_classes
from tropism.learn.ensemble.scores import Floats

FEEDBACK = ("none", "labels", "errp")
SNAPSHOTS = 200
"""How often in a session the weights are noted, at most."""

_EXTRA_MEMBERS = ("pooled", "own")


@dataclass(frozen=True)
class Course:
    """How a session went, for its report."""

    user: str
    method: str
    feedback: str
    calibration: int
    labels: NDArray[np.str_]
    own_predictions: NDArray[np.str_]
    times: list[int]
    weights: Floats
    """[times, members], after so many streamed trials."""
    baseline_predictions: NDArray[np.str_]


@dataclass(frozen=True)
class Replay:
    """How a session went.

    Attributes
    ----------
    trials, predictions, accuracy
        The rows as they were streamed, the answers, and the share of right ones.
    baseline_accuracy
        That of tangent-space logistic regression, which got the same calibration and feedback.
        This is the fair comparison.
    own_accuracy
        That of CSP and LDA, fitted on the calibration and then left alone.
    weights
        Each member's final share.
    channels
        The channels that all files share.
    course
        What the report draws.
    chance_accuracy
        Guessing the commonest class stays at or below this in 19 of 20 sessions of this length.
    """

    trials: list[int]
    predictions: list[str]
    accuracy: float
    own_accuracy: float
    weights: dict[str, float]
    channels: list[str]
    course: Course = field(metadata={"json": False})
    baseline_accuracy: float = float("nan")
    chance_accuracy: float = float("nan")


def replay(
    user: Person,
    sources: Sequence[Person] = (),
    calibration: int = 5,
    feedback: str = "none",
    *,
    method: str = "recentred",
    errp: tuple[float, float] = (0.8, 0.9),
    seed: int = 0,
) -> Replay:
    """Calibrate on the first `calibration` trials of each class, and stream the rest.

    Parameters
    ----------
    user, sources
        The new user's trials, and earlier people's.
    calibration
        Trials of each class to calibrate on.
    feedback
        What follows each answer: "none", "labels", or "errp" for a simulated error detector.
    method, errp
        As for `TransferClassifier`.
    seed
        Of the detector, and of the shuffle that a file gets if it is sorted by class.

    Raises
    ------
    InputError
        If the files share no channel, or hold too few trials of a class.
    """
    if feedback not in FEEDBACK:
        raise InputError(unknown("feedback", feedback, FEEDBACK))
    user, *sources = _aligned([user, *sources])
    sources = _without(user, sources)
    classes, codes = checked_classes(user.labels, user.name)
    random = np.random.default_rng(seed)
    first, rest = _split(user.name, classes, codes, calibration, random)
    pairs = []
    for source in sources:
        wanted = matching_classes(source.labels, classes, source.name).any(axis=1)
        pairs.append((source.covariances[wanted], source.labels[wanted]))
    model = Decoder(pairs, errp, method=method).fit(user.covariances[first], user.labels[first])
    predictions, history, truth = [], {0: model.weights_}, user.labels[rest]
    draws = random.random(len(rest))
    stride = -(-len(rest) // SNAPSHOTS)
    for done, row in enumerate(track(rest, "Replaying"), 1):
        predictions.append(model.step(user.covariances[row]))
        if feedback == "labels":
            model.feedback(label=user.labels[row])
        elif feedback == "errp":
            model.feedback(error=_fires(predictions[-1] == user.labels[row], draws[done - 1], errp))
        if done % stride == 0 or done == len(rest):
            history[done] = model.weights_
    own = fit_csp(Trials(user.covariances[first], codes[first]), len(classes))
    answers = classes[own.probabilities(user.covariances[rest]).argmax(axis=1)]
    trials = Trials(user.covariances, codes)
    plain = classes[_baseline_answers(trials, first, rest, feedback, errp, draws)]
    weights = np.array(list(history.values()))
    return Replay(
        trials=rest.tolist(),
        predictions=predictions,
        accuracy=float(np.mean(truth == predictions)),
        own_accuracy=float(np.mean(truth == answers)),
        weights=dict(zip(_member_names(sources), weights[-1].tolist(), strict=False)),
        channels=user.channels,
        course=Course(
            user.name, method, feedback, calibration, truth, answers, [*history], weights, plain
        ),
        baseline_accuracy=float(np.mean(truth == plain)),
        chance_accuracy=_chance(codes[rest]),
    )


def _chance(codes: Integers) -> float:
    """The 95th percentile of the accuracy that is binomial about the commonest class's share."""
    count, share = len(codes), np.bincount(codes).max() / len(codes)
    return float(np.argmax(bdtr(np.arange(count + 1), count, share) >= 0.95) / count)


def _fires(right: bool, draw: float, errp: tuple[float, float]) -> bool:
    """Whether the simulated detector reports an error, given a uniform `draw`."""
    return bool(draw < (1 - errp[1] if right else errp[0]))


def _baseline_answers(
    trials: Trials, first: Integers, rest: Integers, feedback: str, errp: tuple[float, float],
    draws: Floats,
) -> list[int]:  # fmt: skip
    """The tangent-space model's answers. It believes the detector, which has the same luck."""
    classes, answers = int(trials.codes.max()) + 1, []
    with threadpool_limits(1, user_api="blas"):
        model = TangentSpaceModel(Trials(trials.covariances[first], trials.codes[first]), classes)
        for row, draw in zip(track(rest, "Replaying the baseline"), draws, strict=True):
            covariance, code = trials.covariances[row], int(trials.codes[row])
            answers.append(answer := model.predict(covariance))
            if feedback == "labels":
                model.learn(covariance, code)
            elif feedback == "errp" and not _fires(answer == code, draw, errp):
                model.learn(covariance, answer)
            elif feedback == "errp" and classes == 2:
                model.learn(covariance, 1 - answer)
    return answers


def _without(user: Person, sources: Sequence[Person]) -> list[Person]:
    """A pattern such as `*.npz` takes in the user, whose labels would then leak."""
    others = []
    for source in sources:
        if np.array_equal(source.covariances, user.covariances) and np.array_equal(
            source.labels, user.labels
        ):
            message = f"{source.name}: left out of the sources, because it is the user's session"
            warnings.warn(message, InputWarning, stacklevel=3)
        else:
            others.append(source)
    return others


def _aligned(people: list[Person]) -> list[Person]:
    """All on the channels that they share, with the first one's order and spelling."""
    markers = {name for each in people for name in each.channels if role_by_name(name) == MARKER}
    if markers:
        message = f"left out {listed(sorted(markers))}: markers would give the labels away"
        warnings.warn(message, InputWarning, stacklevel=3)
    if not (shared := [name for name in people[0].channels if name not in markers]):
        raise InputError(f"{people[0].name}: holds only markers: {listed(people[0].channels)}")
    for person in people[1:]:
        keys = set(map(key, person.channels))
        if not (left := [name for name in shared if key(name) in keys]):
            raise InputError(
                f"{person.name}: has none of the channels {listed(shared)}; "
                f"it holds: {listed(person.channels)}"
            )
        shared = left
    if any(len(set(person.channels) - markers) > len(shared) for person in people):
        message = f"using only the {len(shared)} channels that all files share: {listed(shared)}"
        warnings.warn(message, InputWarning, stacklevel=3)
    spelling: dict[str, str] = {}
    aligned = []
    for person in people:
        at = np.array(places(shared, person.channels, person.name))
        labels = [spelling.setdefault(each.casefold(), each) for each in person.labels.tolist()]
        matrices = np.ascontiguousarray(person.covariances[:, at[:, None], at])
        aligned.append(
            replace(person, covariances=matrices, labels=np.array(labels), channels=shared)
        )
    return aligned


def _split(
    name: str, classes: NDArray[np.str_], codes: Integers, each: int, random: np.random.Generator
) -> tuple[Integers, Integers]:
    """The rows of the calibration, and the others as they are streamed."""
    counts = np.bincount(codes)
    if not 0 < each <= counts.min() or each == counts.max():
        held = ", ".join(f"{count} {label}" for count, label in zip(counts, classes, strict=True))
        raise InputError(
            f"{name}: cannot calibrate on {each} trials a class and stream the rest; "
            f"it holds {held}"
        )
    first = np.sort(
        np.ravel([np.flatnonzero(codes == code)[:each] for code in range(len(classes))])
    )
    rest = np.delete(np.arange(len(codes)), first)
    is_sorted = np.count_nonzero(np.diff(codes)) == len(classes) - 1
    return first, random.permutation(rest) if is_sorted else rest


def _member_names(sources: Sequence[Person]) -> list[str]:
    """File stems where they are distinct, or else numbered paths."""
    names = [*(Path(source.name).stem for source in sources), *_EXTRA_MEMBERS]
    if len(set(names)) == len(names):
        return names
    return [*(f"{n}: {source.name}" for n, source in enumerate(sources, 1)), *_EXTRA_MEMBERS]
