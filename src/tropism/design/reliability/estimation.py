"""Expected faults from metrics: ANFIS, beside a neural network and two plain baselines."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from tropism.core.errors import InputError, InputWarning, needs_extra
from tropism.core.files import PathLike
from tropism.core.tables import Table, read_table
from tropism.learn import anfis

METRICS = ("cdo", "dosc", "dosm", "locc")
HIDDEN_NEURONS = 10
MLP_EPOCHS = 20

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Forecast:
    """`reliability` is the chance of no fault, if faults are Poisson with the mean `faults`."""

    name: str
    faults: float
    reliability: float


@dataclass(frozen=True)
class Estimate:
    """The result of `estimate`.

    Attributes
    ----------
    rmse
        Each model's error on the test table, or None if that has no target.
    rows
        The forecasts, in the test table's order.
    system
        The fitted ANFIS.
    actual, predicted
        The test table's faults, if it has them, and each model's forecasts.
    random_split
        Whether the test rows were held out of the training table.
    """

    rmse: dict[str, float | None] | None
    rows: list[Forecast]
    system: anfis.FuzzySystem = field(metadata={"json": False})
    actual: Floats | None = field(metadata={"json": False})
    predicted: dict[str, Floats] = field(metadata={"json": False})
    random_split: bool = field(metadata={"json": False})

    def ranked(self) -> list[Forecast]:
        """The rows with the most expected faults first."""
        return sorted(self.rows, key=lambda row: -row.faults)


def estimate(
    train: PathLike,
    test: PathLike | None = None,
    *,
    target: str,
    inputs: Sequence[str] | None = None,
    size: str | None = None,
    seed: int = 0,
) -> Estimate:
    """Learn faults from an earlier release, and forecast each row of a later one.

    Parameters
    ----------
    train
        The earlier release, with a row for each concern or class.
    test
        The later release. Without it, a random 30% of the rows is held out.
    target
        The column of fault counts.
    inputs
        The columns to predict from; by default the four metrics.
    size
        The column of the size-only baseline; by default `locc` or `loc`.
    seed
        Fixes the split and the training.

    Returns
    -------
    Estimate

    Raises
    ------
    InputError
        If a column is missing or holds something other than numbers.
    """
    names = list(inputs or METRICS)
    earlier = read_table(train, [target, *names])
    later = None if test is None else read_table(test, [target, *names])
    if earlier.column(target).name in map(earlier.find, names):
        raise InputError(f'"{target}" is the target, so it cannot be an input too')
    seen, unseen = anfis.split_rows(earlier, later, seed)
    tested = earlier if later is None else later
    rows, new = earlier.matrix(names)[seen], tested.matrix(names)[unseen]
    faults = earlier.numbers(target)[seen]
    system = anfis.train(rows, faults, names, target, anfis.Settings(seed=seed))
    # Faults go on rising with size, so a class larger than any before is named but not held.
    cells = anfis.Cells(list(new.T), tested.rows[unseen], tested.source)
    predicted = {
        "anfis": np.maximum(system.predict_cells(cells, extrapolate=True), 0),
        "mlp": _perceptron(rows, faults, new, seed),
        "linear": anfis.least_squares(rows, faults, new),
    }
    if size := size or earlier.find("locc", "loc"):
        before, after = earlier.matrix([size])[seen], tested.matrix([size])[unseen]
        predicted["size"] = anfis.least_squares(before, faults, after)
    else:
        cause = "has no locc column, so there is no size-only baseline; name one with --size"
        warnings.warn(f"{train}: {cause}", InputWarning, stacklevel=2)
    actual, scores = None, None
    if tested.find(target) and any(tested.texts(target)):
        actual = tested.numbers(target)[unseen]
        errors = {name: anfis.rmse(actual, values) for name, values in predicted.items()}
        scores = {**errors, "size": errors.get("size")}
    labels = _labels(tested)
    forecasts = [
        Forecast(labels[index], value, math.exp(-value))
        for index, value in zip(unseen, predicted["anfis"].tolist(), strict=True)
    ]
    return Estimate(scores, forecasts, system, actual, predicted, later is None)


def _labels(table: Table) -> list[str]:
    """The last column of text, or else the rows' numbers."""
    no_text = r"(?i)^([-+−]?[\d.,' ]*(e[-+]?\d+)?|na|n/a|nan|null)$"
    for cells in reversed(table.cells.get_columns()):
        if not cells.str.contains(no_text).all():
            return cells.to_list()
    return [f"row {number}" for number in table.rows]


def _perceptron(rows: Floats, faults: Floats, new: Floats, seed: int) -> Floats:
    """One hidden layer and a linear output, trained for the paper's 20 epochs."""
    with needs_extra("design"):
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.neural_network import MLPRegressor
        from sklearn.preprocessing import StandardScaler

    scaler, mean, spread = StandardScaler().fit(rows), faults.mean(), faults.std() or 1.0
    network = MLPRegressor(
        hidden_layer_sizes=(HIDDEN_NEURONS,),
        activation="tanh",
        solver="lbfgs",
        max_iter=MLP_EPOCHS,
        random_state=seed % 2**32,
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        network.fit(scaler.transform(rows), (faults - mean) / spread)
    return np.asarray(network.predict(scaler.transform(new)) * spread + mean)
