"""From rows of numbers to a fuzzy system in the user's units."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import NamedTuple

import numpy as np

from tropism.core.errors import InputError, unknown
from tropism.learn.anfis.consequents import pose
from tropism.learn.anfis.descent import hybrid, levenberg_marquardt
from tropism.learn.anfis.premises import BELL_SLOPE, WIDTH_PER_SPACING, Premises, first_premises
from tropism.learn.anfis.shapes import Floats
from tropism.learn.anfis.system import FuzzySystem, Rule, Term, Variable

METHODS = ("lm", "hybrid")
MOST_INPUTS = 500
SAMPLE_ROWS = 4096
"""Levenberg–Marquardt places the sets on this many rows; the answers are fitted on all."""

LABELS = {
    1: ("any",),
    2: ("low", "high"),
    3: ("low", "medium", "high"),
    4: ("very_low", "low", "high", "very_high"),
    5: ("very_low", "low", "medium", "high", "very_high"),
}


@dataclass(frozen=True)
class Settings:
    """How to train; see `ANFISRegressor`."""

    n_mfs: int | Sequence[int] = 3
    mf: str = "gaussmf"
    epochs: int = 20
    method: str = "lm"
    ridge: float | str = "auto"
    seed: int = 0

    def __post_init__(self) -> None:
        if self.mf not in WIDTH_PER_SPACING:
            raise InputError(unknown("mf", self.mf, WIDTH_PER_SPACING))
        if self.method not in METHODS:
            raise InputError(unknown("method", self.method, METHODS))
        if not isinstance(self.epochs, Integral) or self.epochs < 0:
            raise InputError(f"epochs is {self.epochs!r}; expected a whole number, 0 or more")
        number = isinstance(self.ridge, Real) and 0 <= float(self.ridge) < math.inf
        if not number and self.ridge != "auto":
            raise InputError(f'ridge is {self.ridge!r}; expected "auto" or a number, 0 or more')

    def counts(self, inputs: int) -> list[int]:
        """The number of sets on each input."""
        counts = np.asarray(self.n_mfs)
        if counts.dtype.kind not in "iu" or counts.shape not in ((), (inputs,)) or counts.min() < 1:
            raise InputError(
                f"n_mfs is {self.n_mfs!r}; expected a positive whole number, or {inputs} of them"
            )
        return [int(count) for count in np.broadcast_to(counts, inputs)]


class _Scale(NamedTuple):
    """Of each column. A constant one has the spread 1, and standardises to 0."""

    mean: Floats
    spread: Floats
    low: Floats
    high: Floats


def _standardise(table: Floats) -> _Scale:
    """Standardise in place."""
    low, high = table.min(axis=0), table.max(axis=0)
    size = np.maximum(np.abs(low), np.abs(high))
    size[size == 0] = 1
    table /= size  # first, so that squares neither overflow nor vanish
    mean, spread = table.mean(axis=0), table.std(axis=0)
    constant = high / size - low / size <= 4 * np.finfo(float).eps
    table -= mean
    table /= np.where(constant, np.inf, spread)
    return _Scale(mean * size, np.where(constant, size, spread * size), low, high)


def train(
    rows: Floats, target: Floats, inputs: Sequence[str], output: str, settings: Settings
) -> FuzzySystem:
    """Fit a system to finite `rows` of the named `inputs`, and the `target` named `output`."""
    if len(inputs) > MOST_INPUTS:
        raise InputError(f"{len(inputs)} inputs are more than the limit of {MOST_INPUTS}")
    table = np.column_stack([rows, target]).astype(float, copy=False)
    if len(table) > SAMPLE_ROWS:
        table = table[np.random.default_rng(settings.seed).permutation(len(table))]
    scale = _standardise(table)
    rows, target = table[:, :-1], table[:, -1]
    varies = np.count_nonzero(rows, axis=0) > 0
    counts = [count if varies[i] else 1 for i, count in enumerate(settings.counts(len(inputs)))]
    premises = first_premises(rows[: 4 * SAMPLE_ROWS], counts, settings.mf, settings.seed)
    premises, penalty = _place(premises, rows, target, settings)
    problem = pose(premises, rows, target, SAMPLE_ROWS)
    if penalty is None:
        choice = problem.choose()
        penalty = choice.penalty if choice.beats_linear else math.inf
    coefficients = problem.coefficients(problem.solve(problem.target, penalty))
    coefficients[:, :-1] *= varies
    return _in_own_units(premises, coefficients, scale, [*inputs, output])


def _place(
    premises: Premises, rows: Floats, target: Floats, settings: Settings
) -> tuple[Premises, float | None]:
    """The trained premises, and their penalty unless it is still to be chosen on all rows."""
    ridge = None if settings.ridge == "auto" else float(settings.ridge)
    if settings.method == "hybrid":
        if ridge is None:
            ridge = pose(premises, rows, target, SAMPLE_ROWS).choose().penalty
        return hybrid(premises, rows, target, ridge, settings.epochs, SAMPLE_ROWS), ridge
    sample = rows[:SAMPLE_ROWS], target[:SAMPLE_ROWS]
    premises, choice = levenberg_marquardt(premises, *sample, ridge, settings.epochs)
    if ridge is None and len(rows) <= SAMPLE_ROWS:
        ridge = choice.penalty if choice.beats_linear else math.inf
    return premises, ridge


def _in_own_units(
    premises: Premises, coefficients: Floats, scale: _Scale, names: Sequence[str]
) -> FuzzySystem:
    centres = premises.centres * scale.spread[premises.columns] + scale.mean[premises.columns]
    widths = premises.widths * scale.spread[premises.columns]
    slope = (float(BELL_SLOPE),) * (premises.shape == "gbellmf")
    terms, conditions = [], []
    for column in range(len(names) - 1):
        sets = np.flatnonzero(premises.columns == column)
        sets = sets[np.argsort(centres[sets], kind="stable")]
        labels = LABELS.get(len(sets)) or [f"level{n + 1}" for n in range(len(sets))]
        terms.append(
            tuple(
                Term(label, premises.shape, (float(widths[s]), *slope, float(centres[s])))
                for label, s in zip(labels, sets, strict=True)
            )
        )
        conditions.append(premises.rules[:, sets].argmax(axis=1) + 1)
    slopes = coefficients[:, :-1] * scale.spread[-1] / scale.spread[:-1]
    constants = coefficients[:, -1] * scale.spread[-1] + scale.mean[-1] - slopes @ scale.mean[:-1]
    answers = enumerate(np.column_stack([slopes, constants]).tolist(), 1)
    terms.append(tuple(Term(f"rule{n}", "linear", tuple(row)) for n, row in answers))
    # MATLAB refuses a range of no length.
    margin = np.where(scale.low == scale.high, scale.spread / 2, 0)
    ranges = zip((scale.low - margin).tolist(), (scale.high + margin).tolist(), strict=True)
    *inputs, output = map(Variable, names, ranges, terms)
    rules = enumerate(np.column_stack(conditions).tolist(), 1)
    return FuzzySystem(
        "anfis", tuple(inputs), (output,), tuple(Rule(tuple(row), (n,)) for n, row in rules)
    )
