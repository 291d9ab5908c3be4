"""ANFIS as a scikit-learn estimator."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from tropism.core.errors import needs_extra
from tropism.learn.anfis.shapes import Floats
from tropism.learn.anfis.training import Settings, train

with needs_extra("learn"):
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data


class ANFISRegressor(RegressorMixin, BaseEstimator):
    """A first-order Sugeno fuzzy system that learns from data (Jang, 1993).

    Inputs and output need no scaling. `method="hybrid", ridge=0` is Jang's own training.

    Parameters
    ----------
    n_mfs
        Fuzzy sets on each input: one number, or one for each input. A rule joins one set of each.
    mf
        Their shape: "gaussmf" or "gbellmf".
    epochs
        The most steps that the sets take.
    method
        "lm" for Levenberg–Marquardt, or "hybrid" for gradient steps of a fixed length.
    ridge
        How hard each rule is pulled towards one global linear model. "auto" chooses by
        leave-one-out error.
    random_state
        Seeds the clustering of many inputs and the sample of a long table. None is seed 0.

    Attributes
    ----------
    system_
        The fitted `FuzzySystem`, in the units of the data.
    rules_, n_rules_
        Its rules as sentences, and their number.

    Examples
    --------
    >>> x = np.linspace(0, 6, 100)[:, None]
    >>> model = ANFISRegressor(n_mfs=4).fit(x, np.sin(x[:, 0]))
    >>> model.n_rules_, model.predict([[np.pi / 2]]).round(2)
    (4, array([1.]))
    """

    def __init__(
        self,
        n_mfs: int | Sequence[int] = 3,
        mf: str = "gaussmf",
        epochs: int = 20,
        method: str = "lm",
        ridge: float | str = "auto",
        random_state: Any = None,
    ) -> None:
        self.n_mfs = n_mfs
        self.mf = mf
        self.epochs = epochs
        self.method = method
        self.ridge = ridge
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from `X` of shape (rows, inputs) and `y` of shape (rows,)."""
        seed = self.random_state or 0
        if not isinstance(seed, int):
            seed = int(check_random_state(seed).randint(2**31 - 1))
        settings = Settings(self.n_mfs, self.mf, self.epochs, self.method, self.ridge, seed)
        rows, target = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        numbered = [f"x{number + 1}" for number in range(rows.shape[1])]
        inputs = list(getattr(self, "feature_names_in_", numbered))
        self.system_ = train(rows, target, inputs, str(getattr(y, "name", "") or "y"), settings)
        self.rules_ = self.system_.describe()
        self.n_rules_ = len(self.rules_)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """One answer for each row."""
        check_is_fitted(self)
        return self.system_.predict(validate_data(self, X, dtype=np.float64, reset=False))
