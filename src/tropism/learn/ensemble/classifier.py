"""The weighted ensemble as a scikit-learn estimator."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tropism.core.errors import InputError, needs_extra, unknown
from tropism.learn.ensemble.scores import Floats, Scores

with needs_extra("learn"):
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.validation import check_is_fitted


class WeightedEnsemble(ClassifierMixin, BaseEstimator):
    """The mean of fitted classifiers' probabilities, weighted by their accuracy on a stream.

    With K classes, a member weighs `max(0, (1 − 1/K)² − MSE)`, where its error on a row is
    `(1 − p(true class))²` (Dalhoumi, Dray and Montmain, 2015).

    Parameters
    ----------
    members
        Fitted classifiers with `predict_proba`. They are never refitted, and get `X` untouched.
        Their columns are matched by `classes_`; without it, they are the sorted classes.
    forgetting
        A row of age `a` counts `forgetting ** a`. 1 forgets nothing.

    Attributes
    ----------
    weights_
        One for each member. They sum to 1.
    classes_
        All classes that some member knows, sorted.

    Examples
    --------
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> X = [[0], [1]]
    >>> members = [DecisionTreeClassifier().fit(X, y) for y in (["a", "b"], ["b", "a"])]
    >>> ensemble = WeightedEnsemble(members, forgetting=0.5).fit(X, ["a", "b"])
    >>> ensemble.weights_
    array([1., 0.])
    >>> ensemble.partial_fit(X * 2, ["b", "a"] * 2).weights_
    array([0., 1.])
    """

    def __init__(self, members: Sequence[Any], forgetting: float = 1.0) -> None:
        self.members = members
        self.forgetting = forgetting

    def __sklearn_clone__(self) -> Self:
        """Share the members, which a plain clone would turn back into unfitted ones."""
        return type(self)(**self.get_params(deep=False))

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Start afresh from these rows, oldest first."""
        return self._start(X, y, y)

    def partial_fit(self, X: Any, y: ArrayLike, classes: ArrayLike | None = None) -> Self:
        """Add later rows. `classes` is needed only at first, if no member has `classes_`."""
        if not hasattr(self, "weights_"):
            return self._start(X, y, y if classes is None else classes)
        return self._learn(X, y, self.classes_, self._scores)

    def predict_proba(self, X: Any) -> Floats:
        """Probabilities [rows, classes]. Members without weight are not asked."""
        check_is_fitted(self)
        asked = np.flatnonzero(self.weights_).tolist()
        return np.asarray(sum(self.weights_[i] * self._ask(i, X, self.classes_) for i in asked))

    def predict(self, X: Any) -> NDArray[Any]:
        """The likeliest class of each row."""
        likeliest = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[likeliest])

    def _start(self, X: Any, y: ArrayLike, fallback: ArrayLike) -> Self:
        if not len(self.members):
            raise InputError("the ensemble has no members; give at least one fitted classifier")
        for index, member in enumerate(self.members):
            if not hasattr(member, "predict_proba"):
                raise InputError(f"member {index} ({type(member).__name__}) has no predict_proba")
        known = [member.classes_ for member in self.members if hasattr(member, "classes_")]
        classes = np.unique(np.concatenate(known) if known else np.asarray(fallback))
        return self._learn(X, y, classes, Scores(len(self.members), len(classes)))

    def _learn(self, X: Any, y: ArrayLike, classes: NDArray[Any], scores: Scores) -> Self:
        if not 0 < self.forgetting <= 1:
            raise InputError(f"forgetting is {self.forgetting}; expected above 0 and at most 1")
        probabilities = np.array([self._ask(i, X, classes) for i in range(len(self.members))])
        labels = np.ravel(y)
        if not 0 < len(labels) == probabilities.shape[1]:
            raise InputError(
                f"{probabilities.shape[1]} rows have {len(labels)} labels; "
                "expected at least one row, and a label for each"
            )
        truth = labels[:, None] == classes
        if not (found := truth.any(axis=1)).all():
            raise InputError(unknown("class", labels[found.argmin()], classes))
        scores.forgetting = self.forgetting
        scores.add(probabilities, truth.astype(np.float64))
        self._scores: Scores = scores
        self.classes_: NDArray[Any] = classes
        self.weights_ = scores.weights()
        return self

    def _ask(self, index: int, X: Any, classes: NDArray[Any]) -> Floats:
        """One member's probabilities, in the ensemble's columns."""
        member = self.members[index]
        answer = np.asarray(member.predict_proba(X), dtype=np.float64)
        known = getattr(member, "classes_", classes)
        if answer.ndim != 2 or answer.shape[1] != len(known):
            raise InputError(
                f"member {index} gave probabilities of shape {answer.shape}; "
                f"expected a column for each of {len(known)} classes"
            )
        if not np.isfinite(answer).all():
            raise InputError(f"member {index} gave a probability that is not a finite number")
        aligned = np.zeros((len(answer), len(classes)))
        aligned[:, classes.searchsorted(known)] = answer
        return aligned
