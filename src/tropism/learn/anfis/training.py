"""From rows of numbers to a fuzzy system in the user's units."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real

import numpy as np
from numpy.typing import NDArray

from tropism.core.errors import InputError, unknown
from tropism.learn.anfis.consequents import pose
from tropism.learn.anfis.descent import hybrid, levenberg_marquardt
from tropism.learn.anfis.encoding import Column, learn_column
from tropism.learn.anfis.premises import BELL_SLOPE, WIDTH_PER_SPACING, Premises, first_premises
from tropism.learn.anfis.relations import learn_relations
from tropism.learn.anfis.scaling import Scale, in_own_units, standardise
from tropism.learn.anfis.shapes import Floats
from tropism.learn.anfis.system import FuzzySystem, Term

METHODS = ("lm", "hybrid")
MOST_INPUTS = 500
MOST_TREE_RULES = 128
GRID_SETS = 3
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
    """How to train. The fields are the parameters of `ANFISRegressor`; `seed` is `random_state`.

    Here `n_mfs` is 3 unless given, which is the paper's grid. `n_mfs=None` makes a tree.

    Raises
    ------
    InputError
        If a setting is not valid.
    """

    n_mfs: int | Sequence[int] | None = GRID_SETS
    mf: str = "gaussmf"
    epochs: int = 20
    method: str = "lm"
    ridge: float | str = "auto"
    seed: int = 0
    max_rules: int = 16
    max_conditions: int = 3
    keep_strays: bool = False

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
        for name, limit in (("max_rules", self.max_rules), ("max_conditions", self.max_conditions)):
            if not isinstance(limit, Integral) or not 1 <= int(limit) <= MOST_TREE_RULES:
                raise InputError(f"{name} is {limit!r}; expected from 1 to {MOST_TREE_RULES}")

    @property
    def grid(self) -> bool:
        """Whether any setting is given that belongs to a grid of rules, and not to a tree."""
        others = self.mf, self.method, self.ridge
        return self.n_mfs is not None or others != ("gaussmf", "lm", "auto")

    def counts(self, inputs: int) -> list[int]:
        """The number of sets on each input of a grid."""
        counts = np.asarray(GRID_SETS if self.n_mfs is None else self.n_mfs)
        if counts.dtype.kind not in "iu" or counts.shape not in ((), (inputs,)) or counts.min() < 1:
            raise InputError(
                f"n_mfs is {self.n_mfs!r}; expected a positive whole number, or {inputs} of them"
            )
        return [int(count) for count in np.broadcast_to(counts, inputs)]


def train(
    rows: Floats,
    target: Floats,
    inputs: Sequence[str] | Sequence[Column],
    output: str,
    settings: Settings,
) -> FuzzySystem:
    """Fit a fuzzy system to rows of finite numbers.

    Parameters
    ----------
    rows, target
        Arrays of shape (rows, inputs) and (rows,).
    inputs
        The inputs' names, or the columns of a table that `rows` were encoded from.
    output
        The target's name.
    settings
        How to train.

    Returns
    -------
    The system, in the units of the data.

    Raises
    ------
    InputError
        If there are no inputs or too many, or `n_mfs` does not suit them.
    """
    columns = tuple(
        each if isinstance(each, Column) else learn_column(str(each), rows[:, at].astype(float))
        for at, each in enumerate(inputs)
    )
    names = [*(name for column in columns for name in column.inputs), output]
    if not 0 < rows.shape[1] <= MOST_INPUTS:
        raise InputError(
            f"there are {rows.shape[1]} inputs, counting one for each category; "
            f"expected from 1 to the limit of {MOST_INPUTS}"
        )
    indicators = np.array([v is not None for column in columns for v in column.inputs.values()])
    sources = np.repeat(np.arange(len(columns)), [len(column.inputs) for column in columns])
    table = np.column_stack([rows, target]).astype(float, copy=False)
    if len(table) > SAMPLE_ROWS or not settings.grid:
        table = table[np.random.default_rng(settings.seed).permutation(len(table))]
    scale = standardise(table, np.append(indicators, False))
    if settings.grid:
        counts = np.where(indicators, 1, np.array(settings.counts(len(columns)))[sources])
        system = _fit_grid(table[:, :-1], table[:, -1], counts, scale, names, settings)
    else:
        from tropism.learn.anfis.growth import Growth
        from tropism.learn.anfis.leaves import Sample
        from tropism.learn.anfis.readable import fit_tree

        sample = Sample(table, table[:, -1].copy())
        table[:, -1] = 1
        groups = np.unique(2 * sources + indicators, return_inverse=True)[1]
        growth = Growth(int(settings.max_rules), int(settings.max_conditions), settings.epochs)
        system = fit_tree(sample, groups, indicators, scale, names, growth)
    numeric = np.flatnonzero(~indicators).tolist() if isinstance(inputs[0], Column) else []
    return replace(system, columns=columns, relations=learn_relations(rows, numeric))


def _fit_grid(
    rows: Floats,
    target: Floats,
    sets: NDArray[np.intp],
    scale: Scale,
    names: Sequence[str],
    settings: Settings,
) -> FuzzySystem:
    varies = np.count_nonzero(rows, axis=0) > 0
    counts = np.where(varies, sets, 1).tolist()
    premises = first_premises(rows[: 4 * SAMPLE_ROWS], counts, settings.mf, settings.seed)
    premises, penalty = _place(premises, rows, target, settings)
    problem = pose(premises, rows, target, SAMPLE_ROWS)
    if penalty is None:
        choice = problem.choose()
        penalty = choice.penalty if choice.beats_linear else math.inf
    coefficients = problem.coefficients(problem.solve(problem.target, penalty))
    coefficients[:, :-1] *= varies
    return in_own_units(*_grid_sets(premises, scale), coefficients, scale, names)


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


def _grid_sets(premises: Premises, scale: Scale) -> tuple[list[tuple[Term, ...]], NDArray[np.intp]]:
    """Each input's fuzzy sets in its own units, and the set that each rule has on it."""
    centres = premises.centres * scale.spread[premises.columns] + scale.mean[premises.columns]
    widths = premises.widths * scale.spread[premises.columns]
    slope = (float(BELL_SLOPE),) * (premises.shape == "gbellmf")
    terms, conditions = [], []
    for column in range(len(scale.mean) - 1):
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
    return terms, np.column_stack(conditions)
