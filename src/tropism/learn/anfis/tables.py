"""Fitting and predicting on tables, scored beside least squares."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from tropism.core.errors import InputError, InputWarning
from tropism.core.files import PathLike
from tropism.core.tables import Table, read_table
from tropism.learn.anfis.copies import originals
from tropism.learn.anfis.encoding import Cells, encode, without_codes
from tropism.learn.anfis.roles import (
    check_units,
    find_column,
    input_roles,
    read_cells,
    read_column,
    tidied,
)
from tropism.learn.anfis.screening import screen
from tropism.learn.anfis.shapes import Floats
from tropism.learn.anfis.system import FuzzySystem
from tropism.learn.anfis.training import Settings, train

TEST_SHARE = 0.3
FEWEST_ROWS = 3
USELESS = 0.95
"""A model is called useless above this share of the error of the mean."""
OUTDONE = 1.2
"""And outdone above this multiple of the error of linear regression."""

GROSS_ERROR = 10
GROSS_SHARE = 0.75
"""Rows that are missed by so many times the typical error are named if they make up this share
of the squared error."""


@dataclass(frozen=True)
class Fit:
    """A system fitted to a table, and how well it does on rows that it has not seen.

    Attributes
    ----------
    rules
        The number of rules.
    rmse
        The error on the `train` and the `test` rows, and that of `linear` regression on the latter.
    system, actual, predicted
        The system, and the test rows' targets and its answers to them.
    spread
        The test error of the training rows' mean, which is about the target's standard deviation.
    strongest_rule
        How far each test row's strongest rule alone is from the system's answer, as a root mean
        square in the target's unit.
    columns
        The role that each column took: "target", "number", "category" or "left out".
    warnings
        What was left out or is doubtful, as sentences.
    """

    rules: int
    rmse: dict[str, float]
    system: FuzzySystem = field(metadata={"json": False})
    actual: Floats = field(metadata={"json": False})
    predicted: Floats = field(metadata={"json": False})
    spread: float = 0.0
    strongest_rule: float = 0.0
    columns: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def summary(self) -> dict[str, float]:
        """The headline figures, with the error on unseen rows first."""
        return {
            f"RMSE of {self.system.outputs[0].name} on the test rows": self.rmse["test"],
            "RMSE of linear regression there": self.rmse["linear"],
            "RMSE of the mean there": self.spread,
            "RMSE on the training rows": self.rmse["train"],
            "Rules": self.rules,
            "Strongest rule alone is off by": self.strongest_rule,
        }

    def roles(self) -> dict[str, str]:
        """The columns of each role but the target's, for people to check."""
        labels = {"number": "Numbers", "category": "Categories", "left out": "Left out"}
        return {
            label: ", ".join(name for name, taken in self.columns.items() if taken == role)
            for role, label in labels.items()
            if role in self.columns.values()
        }


def rmse(actual: Floats, predicted: Floats) -> float:
    """The root of the mean squared error of `predicted`, which has the shape of `actual`."""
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
    categories: Sequence[str] = (),
) -> Fit:
    """Fit one column of a table from others, and score the fit on rows that it does not see.

    Parameters
    ----------
    table, target
        A CSV file or workbook, and the column to predict.
    inputs
        The columns to predict it from. Unless named, they are all but row numbers and text that
        does not repeat.
    test
        A table to score on. Without it, 30% of the rows are held out.
    settings
        How to train; a tree of readable rules unless given.
    categories
        Columns to take as categories, although they hold numbers.

    Returns
    -------
    The system, its errors and each column's role. Each of its `warnings` is also given as an
    `InputWarning`.

    Raises
    ------
    InputError
        If a column is unknown, a column of numbers has a word in it, or there are too few rows.
    """
    with _recorded() as said:
        known = tidied(read_table(table, [target, *(inputs or ()), *categories]), categories)
        target = find_column(known, target)
        takes = input_roles(known, target, inputs, categories)
        later = (
            None if test is None else tidied(read_table(test, [target, *takes]), _categories(takes))
        )
        fit = _fit(known, later, target, takes, settings or Settings(n_mfs=None))
        _judge(fit)
    roles = {name: "category" if text else "number" for name, text in takes.items()}
    columns = dict.fromkeys(known.names, "left out") | roles | {target: "target"}
    return replace(fit, columns=columns, warnings=said)


def _categories(takes: Mapping[str, bool]) -> list[str]:
    return [name for name, text in takes.items() if text]


def _fit(
    known: Table, later: Table | None, target: str, takes: Mapping[str, bool], settings: Settings
) -> Fit:
    seen, unseen = split_rows(known, later, settings.seed)
    answers = known.numbers(target, missing=True)
    columns, cells, answers, kept = screen(
        read_cells(known, takes.items()), answers, list(takes), target, settings.keep_strays
    )
    columns = tuple(replace(each, unit=known.unit(each.name)) for each in columns)
    new, actual, scored = cells, answers, kept
    if later is None:
        held_out = np.isin(originals(cells.columns, answers), unseen)
        seen, unseen = np.flatnonzero(~held_out), np.flatnonzero(held_out)
    else:
        found = [find_column(later, name) for name in takes]
        check_units(later, found, columns)
        new = read_cells(later, zip(found, takes.values(), strict=True))
        actual = without_codes(later.numbers(find_column(later, target), missing=True), target, new)
        scored = ~np.isnan(actual)
        new.warn(~scored, f'left out, since "{target}" is empty')
    seen, unseen = seen[kept[seen]], unseen[scored[unseen]]
    if not len(seen) or not len(unseen):
        raise InputError(f'too few rows have a "{target}" to train and test on')
    cells, answers, new, actual = cells.part(seen), answers[seen], new.part(unseen), actual[unseen]
    rows = encode(columns, cells)
    system = train(rows, answers, columns, target, settings)
    predicted = system.predict_cells(new)
    with warnings.catch_warnings(action="ignore", category=InputWarning):  # all said above
        fitted, fresh = system.predict_cells(cells), system.encoded(new)
    if later is not None:
        _check_unseen(cells, answers, new, actual)
    _name_gross_errors([cells, new], np.append(answers, actual), np.append(fitted, predicted))
    held = fresh.clip(*np.transpose([each.limits for each in system.inputs]))
    scores = {
        "train": rmse(answers, fitted),
        "test": rmse(actual, predicted),
        "linear": rmse(actual, least_squares(rows, answers, fresh)),
    }
    return Fit(
        len(system.rules),
        scores,
        system,
        actual,
        predicted,
        spread=rmse(actual, np.full(len(actual), answers.mean())),
        strongest_rule=rmse(predicted, system.strongest_answers(held)),
    )


def _check_unseen(cells: Cells, answers: Floats, new: Cells, actual: Floats) -> None:
    """Warn if the test rows are mostly copies of training rows."""
    both = [np.append(old, fresh) for old, fresh in zip(cells.columns, new.columns, strict=True)]
    copied = originals(both, np.append(answers, actual))[len(answers) :] < len(answers)
    if copied.mean() > 0.5:
        message = (
            f"{new.source}: {copied.sum():,} of the {len(copied):,} test rows are training rows "
            "too, so expect a greater error on new rows"
        )
        warnings.warn(message, InputWarning, stacklevel=4)


def _name_gross_errors(parts: Sequence[Cells], actual: Floats, predicted: Floats) -> None:
    """Name the few rows that make up most of the error, such as a sensor's dropouts."""
    errors = abs(actual - predicted) / (np.ptp(actual) or 1)
    gross = errors > max(GROSS_ERROR * np.median(errors), 0.2)
    if not gross.any() or (errors[gross] ** 2).sum() < GROSS_SHARE * (errors**2).sum():
        return
    sources = np.repeat([each.source for each in parts], [len(each.rows) for each in parts])
    rows = np.concatenate([each.rows for each in parts])
    for source in dict.fromkeys(sources[gross].tolist()):
        here = np.flatnonzero(gross & (sources == source))
        here = here[np.unique(rows[here], return_index=True)[1]]
        cause = (
            f"the target is {actual[here[0]]:g} where the model expects {predicted[here[0]]:.3g}; "
            "a few such rows make up most of the error, so check them"
        )
        Cells([], rows[here], source).warn(np.ones(len(here), np.bool_), cause)


def _judge(fit: Fit) -> None:
    error = fit.rmse["test"]
    if error > USELESS * fit.spread and error > 0:
        verdict = f"no better than the mean (RMSE {error:.4g} against {fit.spread:.4g})"
    elif error > OUTDONE * fit.rmse["linear"] + 0.01 * fit.spread:
        verdict = (
            f"worse than linear regression (RMSE {error:.4g} against {fit.rmse['linear']:.4g})"
        )
    else:
        return
    message = f"on rows that it has not seen, the model is {verdict}; do not rely on it"
    warnings.warn(message, InputWarning, stacklevel=3)


@contextmanager
def _recorded() -> Iterator[list[str]]:
    """Give the block's warnings as usual, and keep the text of those about the input."""
    said: list[str] = []
    try:
        with warnings.catch_warnings(record=True, action="always") as caught:
            yield said
    finally:
        for each in {str(each.message): each for each in caught}.values():
            said += [str(each.message)] * issubclass(each.category, InputWarning)
            warnings.warn(each.message, stacklevel=4)


def predict_table(
    system: FuzzySystem,
    table: PathLike,
    inputs: Sequence[str] | None = None,
    *,
    extrapolate: bool = False,
) -> Floats:
    """Run a system on each row of a table.

    Parameters
    ----------
    system, table
        The system, and a CSV file or workbook.
    inputs
        The table's column for each that the system takes. Unless given, columns are found by
        name. If no name is there, the first ones are taken in order, with a warning, unless
        their values leave that order in doubt.
    extrapolate
        As for `FuzzySystem.predict`.

    Returns
    -------
    An array of shape (rows,), or (rows, outputs) if there are several.

    Raises
    ------
    InputError
        If the columns are in doubt or in other units, or a cell is not what its column takes.
    """
    wanted = list(system.takes)
    rows = tidied(read_table(table, inputs or wanted), _categories(system.takes))
    if inputs:
        found = [find_column(rows, name) for name in inputs]
        if not len(found) == len(set(found)) == len(wanted):
            raise InputError(
                f"--inputs must name a different column for each of: {', '.join(wanted)}"
            )
    else:
        found = system.find_columns(rows.names, rows.source, partial(read_column, rows))
        check_units(rows, found, system.columns)
    takes = zip(found, system.takes.values(), strict=True)
    cells = read_cells(rows, takes, missing=bool(system.columns))
    return system.predict_cells(cells, extrapolate=extrapolate)
