"""ANFIS as a scikit-learn estimator."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from tropism.core.errors import InputError, needs_extra
from tropism.learn.anfis.encoding import Cells, as_column, encode
from tropism.learn.anfis.screening import screen
from tropism.learn.anfis.shapes import Floats
from tropism.learn.anfis.training import Settings, train

with needs_extra("learn"):
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.utils import Tags
    from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

_NUMBERS = {"dtype": np.float64, "ensure_all_finite": "allow-nan"}


class ANFISRegressor(RegressorMixin, BaseEstimator):
    """A first-order Sugeno fuzzy system that learns from data (Jang, 1993).

    By default the rules are the leaves of a soft model tree: few, short, and each true on its
    own. Giving `n_mfs`, `mf`, `method` or `ridge` makes them a grid instead, which is more exact
    for a smooth function of a few inputs, and harder to read. Inputs and output need no scaling.
    Columns of text are categories, and cells may be empty.

    Parameters
    ----------
    n_mfs
        Fuzzy sets on each input of a grid: one number, or one for each input. A rule joins one
        set of each. A grid has 3 unless given.
    mf
        Their shape: "gaussmf" or "gbellmf".
    epochs
        The most steps that the sets take; in a tree, each time that it has grown.
    method
        "lm" for Levenberg–Marquardt, or "hybrid" for gradient steps of a fixed length.
        `method="hybrid", ridge=0` is Jang's own training.
    ridge
        How hard each rule of a grid is pulled towards one global linear model. "auto" chooses by
        leave-one-out error.
    random_state
        Seeds cross-validation, clustering and the sample of a long table. None is seed 0.
    max_rules, max_conditions
        The most rules in a tree, and the most conditions in one rule.
    keep_strays
        Train on rows that look mistyped, too.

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
        n_mfs: int | Sequence[int] | None = None,
        mf: str = "gaussmf",
        epochs: int = 20,
        method: str = "lm",
        ridge: float | str = "auto",
        random_state: Any = None,
        max_rules: int = 16,
        max_conditions: int = 3,
        keep_strays: bool = False,
    ) -> None:
        self.n_mfs = n_mfs
        self.mf = mf
        self.epochs = epochs
        self.method = method
        self.ridge = ridge
        self.random_state = random_state
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.keep_strays = keep_strays

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn from `X` of shape (rows, inputs) and `y` of shape (rows,).

        A row that is plainly mistyped is left out, with an `InputWarning` that names it.
        """
        chosen = self.get_params()
        seed = chosen.pop("random_state") or 0
        if not isinstance(seed, int):
            seed = int(check_random_state(seed).randint(2**31 - 1))
        settings, output = Settings(**chosen, seed=seed), str(getattr(y, "name", "") or "y")
        if _may_hold_text(X):
            validate_data(self, X, y, skip_check_array=True)
            target = as_column(np.ravel(y), output, categories=False)
        else:
            X, target = validate_data(self, X, y, y_numeric=True, **_NUMBERS)
        series = _series(X)
        if len(series[0]) != len(target):
            raise InputError(f"X has {len(series[0])} rows and y has {len(target)}")
        numbered = [f"x{number + 1}" for number in range(len(series))]
        inputs = list(getattr(self, "feature_names_in_", numbered))
        cells = Cells(list(map(as_column, series, inputs)), np.arange(len(target)) + 1)
        columns, cells, target, kept = screen(
            cells, target.astype(float), inputs, output, self.keep_strays
        )
        rows = encode(columns, cells.part(kept))
        self.system_ = train(rows, target[kept], columns, output, settings)
        self.rules_ = self.system_.describe()
        self.n_rules_ = len(self.rules_)
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """One answer for each row. `FuzzySystem.predict` says what becomes of rows far outside."""
        check_is_fitted(self)
        if _may_hold_text(X):
            validate_data(self, X, reset=False, skip_check_array=True)
        else:
            X = validate_data(self, X, reset=False, **_NUMBERS)
        takes = self.system_.takes
        columns = list(map(as_column, _series(X), takes, takes.values()))
        return self.system_.predict_cells(Cells(columns, np.arange(len(columns[0])) + 1))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _may_hold_text(X: Any) -> bool:
    """Whether `X` is a data frame, or rows with a string among them."""
    if hasattr(X, "columns"):
        return len(X.columns) > 0
    if isinstance(X, np.ndarray) and X.dtype.kind not in "OU":
        return False
    rows = np.asarray(X, dtype=object)
    return rows.ndim == 2 and any(isinstance(cell, str) for cell in rows.flat)


def _series(X: Any) -> list[Any]:
    if hasattr(X, "columns"):
        return [X[name] for name in X.columns]
    return list((X if isinstance(X, np.ndarray) else np.asarray(X, dtype=object)).T)
