"""Fitting and predicting on tables, scored beside least squares."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from tropism.core.errors import InputError, InputWarning
from tropism.core.files import PathLike
from tropism.core.tables import Table, read_table
from tropism.learn.anfis.fis import storable
from tropism.learn.anfis.shapes import Floats
from tropism.learn.anfis.system import FuzzySystem
from tropism.learn.anfis.training import Settings, train

TEST_SHARE = 0.3
FEWEST_ROWS = 3


@dataclass(frozen=True)
class Fit:
    """`rmse` holds `train`, `test` and `linear`; `actual` and `predicted` are the test rows'."""

    rules: int
    rmse: dict[str, float]
    system: FuzzySystem = field(metadata={"json": False})
    actual: Floats = field(metadata={"json": False})
    predicted: Floats = field(metadata={"json": False})


def rmse(actual: Floats, predicted: Floats) -> float:
    """The root of the mean squared error."""
    return float(np.hypot.reduce(np.abs(actual - predicted)) / np.sqrt(len(actual)))


def least_squares(rows: Floats, target: Floats, new: Floats) -> Floats:
    """What linear regression of `target` on `rows` predicts for `new` rows."""
    mean, span = rows.mean(axis=0), np.ptp(rows, axis=0)
    span[span == 0] = np.inf
    slopes = np.linalg.lstsq((rows - mean) / span, target - target.mean(), rcond=1e-9)[0]
    predicted: Floats = (new - mean) / span @ slopes + target.mean()
    return predicted


def split_rows(
    table: Table, test: Table | None, seed: int
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows to train and to test on, in order: all of each table, or else a 70/30 split."""
    if len(table) < FEWEST_ROWS:
        raise InputError(f"{table.source}: has {len(table)} rows; expected {FEWEST_ROWS} at least")
    if test is not None:
        if not len(test):
            raise InputError(f"{test.source}: has no rows")
        return np.arange(len(table)), np.arange(len(test))
    order = np.random.default_rng(seed).permutation(len(table))
    held = round(TEST_SHARE * len(table))
    return np.sort(order[held:]), np.sort(order[:held])


def fit_table(
    table: PathLike,
    target: str,
    inputs: Sequence[str] | None = None,
    test: PathLike | None = None,
    settings: Settings | None = None,
) -> Fit:
    """Fit column `target` from `inputs` (all other numeric columns unless named).

    The fit is scored on the `test` table, or else on 30% of the rows, which it does not see.
    """
    settings = settings or Settings()
    known = read_table(table, [target, *(inputs or ())])
    target = known.column(target).name
    names = [known.column(name).name for name in inputs] if inputs else _numeric(known, target)
    if target in names:
        raise InputError(f'"{target}" is the target, so it cannot be an input too')
    later = None if test is None else read_table(test, [target, *names])
    seen, unseen = split_rows(known, later, settings.seed)
    numbers = known.matrix([*names, target])
    held = (numbers if later is None else later.matrix([*names, target]))[unseen]
    rows, answers, new, actual = numbers[seen, :-1], numbers[seen, -1], held[:, :-1], held[:, -1]
    system = train(rows, answers, names, target, settings)
    predicted = system.predict(new)
    scores = {
        "train": rmse(answers, system.predict(rows)),
        "test": rmse(actual, predicted),
        "linear": rmse(actual, least_squares(rows, answers, new)),
    }
    return Fit(len(system.rules), scores, system, actual, predicted)


def _numeric(table: Table, target: str) -> list[str]:
    """A column with any number in it is an input, so that a stray word there is an error."""
    others = [name for name in table.names if name != target]
    numeral = r"^[-+−]?[\d.,' ]*\d([eE][-+]?\d+)?$"
    names = [name for name in others if table.cells[name].str.contains(numeral).any()]
    if not names:
        raise InputError(f'{table.source}: has no column of numbers besides "{target}"')
    if texts := ", ".join(name for name in others if name not in names):
        warnings.warn(f"{table.source}: left out as text: {texts}", InputWarning, stacklevel=3)
    return names


def predict_table(system: FuzzySystem, table: PathLike) -> Floats:
    """Predict each row, from the columns named as the inputs or else from the first columns."""
    inputs = [each.name for each in system.inputs]
    rows = read_table(table, inputs)
    stored = {storable(name): name for name in rows.names}
    found = [name for each in inputs if (name := rows.find(each) or stored.get(each))]
    if len(set(found)) < len(inputs):
        if len(rows.names) < len(inputs):
            raise InputError(
                f"{table}: has {len(rows.names)} columns; the model takes: {', '.join(inputs)}"
            )
        found = rows.names[: len(inputs)]
        pairs = ", ".join(f'"{a}" as "{b}"' for a, b in zip(found, inputs, strict=True))
        warnings.warn(f"{table}: columns taken in order: {pairs}", InputWarning, stacklevel=2)
    return system.predict(rows.matrix(found))
