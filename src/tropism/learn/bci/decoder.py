"""The online protocol of calibration, steps and feedback, over either ensemble."""

import warnings
from collections.abc import Callable, Mapping, Sequence, Sized
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tropism.core.errors import InputError, InputWarning, unknown
from tropism.learn.bci.members import train_members
from tropism.learn.bci.paper import PlainEnsemble, train_plain_members
from tropism.learn.bci.recentred import RecentredEnsemble
from tropism.learn.bci.tangent import is_covariance
from tropism.learn.bci.trials import (
    MAX_CALIBRATION,
    Trials,
    checked_classes,
    checked_covariances,
    checked_labels,
)
from tropism.learn.ensemble.scores import Floats

Ensemble = RecentredEnsemble | PlainEnsemble

METHODS = ("recentred", "paper")


class Decoder:
    """`TransferClassifier` without scikit-learn, whose import would double a command's time."""

    def __init__(
        self,
        sources: Sequence[tuple[ArrayLike, ArrayLike]] = (),
        errp: tuple[float, float] = (0.8, 0.9),
        random_state: Any = None,
        method: str = "recentred",
    ) -> None:
        self.sources = sources
        self.errp = errp
        self.random_state = random_state
        self.method = method

    def fit(self, covariances: ArrayLike, labels: ArrayLike) -> Self:
        """Start a new user from calibration trials [trials, channels, channels]."""
        if self.method not in METHODS:
            raise InputError(unknown("method", self.method, METHODS))
        check_errp(self.errp)
        if not isinstance(self.sources, Sized):
            raise InputError("sources can be read only once; give a list, as in list(zip(...))")
        matrices = checked_covariances(covariances, "calibration")
        labels = checked_labels(labels, len(matrices), "calibration")
        classes, codes = checked_classes(labels, "calibration")
        if np.bincount(codes).max() > (most := MAX_CALIBRATION // len(classes)):
            raise InputError(f"calibration: a class has more trials than the limit of {most}")
        channels = matrices.shape[1]
        purpose = self.method, classes.tolist(), channels
        trained = getattr(self, "_trained", None)
        if not trained or trained[0] != purpose or not _same(trained[1], self.sources):
            self._trained = purpose, list(self.sources), self._train(classes, channels)
        self._ensemble = self._trained[2](Trials(matrices, codes))
        self._name(classes, channels)
        return self

    def _name(self, classes: NDArray[Any], channels: int) -> None:
        self.classes_ = classes
        self._labels = classes.tolist()
        self._certain = dict(zip(self._labels, np.eye(len(classes)), strict=True))
        self._shape = channels, channels
        self._answer: int | None = None

    def content(self) -> dict[str, Any]:
        """What a saved session holds of the present user."""
        ensemble = self._started()
        if not isinstance(ensemble, RecentredEnsemble):
            raise InputError("a session of the paper's ensemble cannot be saved")
        return {"classes": self._labels, "answer": self._answer} | ensemble.content()

    def restore(self, content: Mapping[str, Any]) -> None:
        """Go on with the user of which `content` was taken."""
        classes, answer = (
            checked_classes(np.array(content["classes"]), "classes")[0],
            content["answer"],
        )
        self._ensemble = restored = RecentredEnsemble.restored(content, len(classes))
        self._name(classes, len(restored.gains))
        self._answer = None if answer is None else range(len(classes))[answer]

    def step(self, covariance: ArrayLike) -> Any:
        """Classify one trial [channels, channels], and adapt to it."""
        ensemble = self._started()
        matrix = np.ascontiguousarray(covariance, dtype=np.float64)
        if matrix.shape != self._shape:
            raise InputError(f"the trial has shape {matrix.shape}; expected {self._shape}")
        if not is_covariance(matrix):
            checked_covariances(matrix[None], "step")
        self._answer = ensemble.step(matrix)
        return self._labels[self._answer]

    def feedback(self, label: Any = None, error: bool | None = None) -> None:
        """Give the last step's true `label`, or say whether the detector saw an `error`."""
        ensemble = self._started()
        if (label is None) == (error is None):
            raise InputError("feedback takes either label= or error=")
        if self._answer is None:
            raise InputError("no step awaits feedback; give it at most once after each step")
        if label is None:
            chances = after_errp(ensemble.belief(), self._answer, bool(error), self.errp)
            ensemble.learn(chances, float(self.errp[0] + self.errp[1] - 1))
        elif label in self._certain:
            ensemble.learn(self._certain[label], 1.0)
        else:
            raise InputError(unknown("class", label, self._labels))
        self._answer = None

    def predict_proba(self, covariances: ArrayLike) -> Floats:
        """The chances [trials, classes], without adapting."""
        ensemble = self._started()
        return ensemble.probabilities(checked_covariances(covariances, "predict", self._shape[0]))

    def predict(self, covariances: ArrayLike) -> NDArray[Any]:
        """The likeliest class of each trial, without adapting."""
        likeliest = self.predict_proba(covariances).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    @property
    def belief_(self) -> list[float]:
        """The chance of each class at the last step."""
        return self._ensemble.belief()

    @property
    def weights_(self) -> Floats:
        """Shares that sum to 1: each source's, then by default the pooled and the own member's."""
        return self._ensemble.weights()

    def _started(self) -> Ensemble:
        try:
            return self._ensemble
        except AttributeError:
            raise self._unfitted("there is no user yet; call fit with calibration trials") from None

    _unfitted: Callable[[str], Exception] = InputError

    def _train(self, classes: NDArray[Any], channels: int) -> Callable[[Trials], Ensemble]:
        sources = [
            source_trials(source, classes, channels, f"source {index}")
            for index, source in enumerate(self.sources)
        ]
        if self.method == "recentred":
            return partial(RecentredEnsemble, train_members(sources, len(classes), channels))
        if not sources:
            raise InputError("the paper's ensemble has no members; give at least one source")
        return partial(PlainEnsemble, train_plain_members(sources, len(classes)))


def check_errp(errp: tuple[float, float]) -> None:
    """Refuse the shares of a detector that is no better than chance."""
    if np.shape(errp) != (2,) or not (max(errp) <= 1 < sum(errp)):
        raise InputError(
            f"errp is {errp}; expected the shares of wrong answers on which the detector "
            "fires and of right ones on which it is silent, with a sum above 1"
        )


def after_errp(belief: list[float], answer: int, fired: bool, errp: tuple[float, float]) -> Floats:
    """The chance of each class once the detector has judged `answer`, by Bayes' rule.

    >>> after_errp([0.6, 0.4], 0, True, (0.8, 0.9)).round(3)  # 0.6 × 0.1 against 0.4 × 0.8
    array([0.158, 0.842])
    """
    if_wrong, if_right = (errp[0], 1 - errp[1]) if fired else (1 - errp[0], errp[1])
    # The floor lets a faultless detector overrule a certain ensemble.
    joint = [(p + 1e-12) * (if_right if k == answer else if_wrong) for k, p in enumerate(belief)]
    total = sum(joint)
    return np.array([each / total for each in joint])


def source_trials(
    source: tuple[ArrayLike, ArrayLike], classes: NDArray[Any], channels: int, name: str
) -> Trials:
    """An earlier person's trials of the user's classes."""
    if len(source) != 2:
        raise InputError(f"{name}: expected a pair of covariances and labels")
    matrices = checked_covariances(source[0], name, channels)
    labels = checked_labels(source[1], len(matrices), name)
    matches = matching_classes(labels, classes, name)
    wanted = matches.any(axis=1)
    return Trials(matrices if wanted.all() else matrices[wanted], matches.argmax(axis=1)[wanted])


def matching_classes(labels: NDArray[Any], classes: NDArray[Any], name: str) -> NDArray[np.bool_]:
    """Whether each trial is of each class. A source must hold them all."""
    matches: NDArray[np.bool_] = labels[:, None] == classes
    if not (held := matches.any(axis=0)).all():
        raise InputError(f"{name}: {unknown('class', classes[held.argmin()], np.unique(labels))}")
    if len(others := np.unique(labels[~matches.any(axis=1)])):
        message = f"{name}: left out the classes that the user lacks: {', '.join(map(str, others))}"
        warnings.warn(message, InputWarning, stacklevel=2)
    return matches


def _same(before: Sequence[object], now: Sequence[object]) -> bool:
    return len(before) == len(now) and all(a is b for a, b in zip(before, now, strict=True))
