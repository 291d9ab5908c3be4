"""A recorded session, played back as if it were live."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from tropism.core.errors import InputError, InputWarning, unknown
from tropism.core.progress import track
from tropism.learn.bci.channels import key, listed, places
from tropism.learn.bci.csp import fit_csp
from tropism.learn.bci.decoder import Decoder, matching_classes
from tropism.learn.bci.people import Person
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


@dataclass(frozen=True)
class Replay:
    """The streamed rows, the answers, and their accuracy beside that of the user's own model."""

    trials: list[int]
    predictions: list[str]
    accuracy: float
    own_accuracy: float
    weights: dict[str, float]
    channels: list[str]
    course: Course = field(metadata={"json": False})


def replay(
    user: Person,
    sources: Sequence[Person],
    calibration: int = 5,
    feedback: str = "none",
    *,
    method: str = "recentred",
    errp: tuple[float, float] = (0.8, 0.9),
    seed: int = 0,
) -> Replay:
    """Calibrate on the first `calibration` trials of each class, and stream the rest.

    They are shuffled if the file is sorted by class. With the feedback "errp", a detector with
    the rates `errp` is simulated from the labels. The own model is CSP and LDA on the calibration.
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
    stride = -(-len(rest) // SNAPSHOTS)
    for done, row in enumerate(track(rest, "Replaying"), 1):
        predictions.append(model.step(user.covariances[row]))
        if feedback == "labels":
            model.feedback(label=user.labels[row])
        elif feedback == "errp":
            fires = 1 - errp[1] if predictions[-1] == user.labels[row] else errp[0]
            model.feedback(error=random.random() < fires)
        if done % stride == 0 or done == len(rest):
            history[done] = model.weights_
    own = fit_csp(Trials(user.covariances[first], codes[first]), len(classes))
    answers = classes[own.probabilities(user.covariances[rest]).argmax(axis=1)]
    weights = np.array(list(history.values()))
    return Replay(
        trials=rest.tolist(),
        predictions=predictions,
        accuracy=float(np.mean(truth == predictions)),
        own_accuracy=float(np.mean(truth == answers)),
        weights=dict(zip(_member_names(sources), weights[-1].tolist(), strict=False)),
        channels=user.channels,
        course=Course(
            user.name, method, feedback, calibration, truth, answers, [*history], weights
        ),
    )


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
    shared = people[0].channels
    for person in people[1:]:
        keys = set(map(key, person.channels))
        if not (left := [name for name in shared if key(name) in keys]):
            raise InputError(
                f"{person.name}: has none of the channels {listed(shared)}; "
                f"it holds: {listed(person.channels)}"
            )
        shared = left
    if any(len(person.channels) > len(shared) for person in people):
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
