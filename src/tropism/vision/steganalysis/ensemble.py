"""The ensemble of Fisher linear discriminants, as a scikit-learn classifier."""

from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tropism.core.errors import InputError, needs_extra
from tropism.vision.steganalysis.learners import standardised
from tropism.vision.steganalysis.search import fit_ensemble

with needs_extra("vision"):
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils import check_consistent_length, check_random_state, column_or_1d
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data

_FLOATS = (np.float64, np.float32)


class FldEnsemble(ClassifierMixin, BaseEstimator):
    """A majority vote of Fisher discriminants (Kodovský, Fridrich and Holub 2012).

    Parameters
    ----------
    n_estimators
        The number of learners, or "auto" to choose it by out-of-bag error.
    subspace
        The number of random features that each learner sees, or "auto".
    random_state
        The seed of the subspaces and bootstrap samples.
    n_jobs
        The number of threads; by default one for each core.

    Attributes
    ----------
    n_estimators_, subspace_
        The choices that `fit` made.
    oob_error_
        The mean of the out-of-bag false-alarm and miss rates.
    search_
        That error for each subspace that was tried.

    Examples
    --------
    >>> covers = np.random.default_rng(0).normal(size=(40, 30))
    >>> X, y = np.vstack([covers, covers + 3]), np.repeat([0, 1], 40)
    >>> FldEnsemble(11, 10, random_state=0).fit(X, y).predict(X[[0, 40]]).tolist()
    [0, 1]
    """

    def __init__(
        self,
        n_estimators: int | Literal["auto"] = "auto",
        subspace: int | Literal["auto"] = "auto",
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.subspace = subspace
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn from rows labelled 0 (cover) and 1 (stego). Rows of a group are sampled together.

        Without `groups`, the k-th cover and the k-th stego are a pair if they are equally many.
        """
        learners = _count("n_estimators", self.n_estimators)
        dimensions = _count("subspace", self.subspace)
        rows, labels = validate_data(self, X, y, dtype=_FLOATS)
        check_classification_targets(labels)
        self.classes_, classes = np.unique(labels, return_inverse=True)
        if len(self.classes_) != 2:
            raise InputError(
                f"Only binary classification is supported. y has {len(self.classes_)} class(es); "
                "expected covers and stegos"
            )
        stego = classes == 1
        together = _pairs(stego) if groups is None else column_or_1d(groups)
        check_consistent_length(rows, together)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        dimensions = dimensions and min(dimensions, rows.shape[1])
        sample = standardised(rows, stego, together)
        fit = fit_ensemble(sample, learners, dimensions, seed, self.n_jobs)
        self.committee_, self.oob_error_, self.search_ = fit.committee, fit.error, fit.trials
        self.n_estimators_, self.subspace_ = fit.committee.subspaces.shape
        return self

    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """The shares of the votes for cover and for stego. They are not calibrated."""
        check_is_fitted(self)
        scores = self.committee_.scores(validate_data(self, X, dtype=_FLOATS, reset=False))
        return np.column_stack([1 - scores, scores])

    def decision_function(self, X: ArrayLike) -> NDArray[np.float64]:
        """From -1, where all vote cover, to 1, where all vote stego."""
        return 2 * self.predict_proba(X)[:, 1] - 1

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The majority's label. A tie goes to cover."""
        stego = self.decision_function(X) > 0
        return np.asarray(self.classes_[stego.astype(np.intp)])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags


def _count(name: str, value: object) -> int | None:
    if value == "auto":
        return None
    if not isinstance(value, Integral) or int(value) < 1:
        raise InputError(f'{name} is {value!r}; expected "auto" or a positive whole number')
    return int(value)


def _pairs(stego: NDArray[np.bool_]) -> NDArray[np.intp]:
    if 2 * stego.sum() != len(stego):
        return np.arange(len(stego))
    return np.where(stego, stego.cumsum(), (~stego).cumsum())
