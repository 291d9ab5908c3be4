"""Choosing the size and the style of a soft model tree by cross-validation."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tropism.learn.anfis.copies import originals
from tropism.learn.anfis.growth import Grower, Grown, Growth, Style
from tropism.learn.anfis.leaves import Sample, blend
from tropism.learn.anfis.shapes import Floats

FEWEST_ROWS = 12
"""A shorter table gets one plane."""
FIVE_FOLD_ROWS, THREE_FOLD_ROWS = 2_000, 8_000
"""A longer table has a quarter of its rows held out once, and keeps the tree of the others."""


class _Stage(NamedTuple):
    """One size of tree in one style, each held-out row's squared error, and one fold's tree."""

    style: Style
    number: int
    losses: Floats
    grown: Grown


def best_tree(sample: Sample, groups: NDArray[np.intp], growth: Growth) -> Grown:
    """Grow a tree on shuffled rows to the size that cross-validation favours."""
    size, style, number = len(sample.target), growth.styles[0], 0
    growth = replace(growth, min_rows=min(growth.min_rows, max(size // FEWEST_ROWS, 3)))
    if size >= FEWEST_ROWS:
        folds, parts = (5, 5) if size <= FIVE_FOLD_ROWS else (3, 3)
        folds, parts = (folds, parts) if size <= THREE_FOLD_ROWS else (1, 4)
        pool = sample.part(slice(growth.sample_rows * parts // (parts - 1)))
        part = originals(list(pool.rows.T), pool.target) % parts
        held = [part == fold for fold in range(folds) if 0 < (part == fold).sum() < len(part)]
        runs = [_validated(pool, held, groups, growth, each) for each in growth.styles]
        stages = min(runs, key=lambda run: min(stage.losses.mean() for stage in run))
        style, number, _, grown = _smallest_good(stages, growth)
        if folds == 1:
            return grown
    return next(islice(Grower(sample, groups, growth, style).stages(), number, None))


def _validated(
    pool: Sample,
    held: Sequence[NDArray[np.bool_]],
    groups: NDArray[np.intp],
    growth: Growth,
    style: Style,
) -> list[_Stage]:
    """Grow the folds' trees side by side, until they no longer gain."""
    growers = [Grower(pool.part(~fold), groups, growth, style).stages() for fold in held]
    stages: list[_Stage] = []
    for number, trees in enumerate(zip(*growers, strict=True)):
        errors = [_held_errors(grown, pool, fold) for grown, fold in zip(trees, held, strict=True)]
        stages.append(_Stage(style, number, np.concatenate(errors) ** 2, trees[0]))
        if number - np.argmin([stage.losses.mean() for stage in stages]) >= growth.patience:
            break
    return stages


def _held_errors(grown: Grown, pool: Sample, held: NDArray[np.bool_]) -> Floats:
    """The errors on the `held` rows. Answers are clipped, so that one wild row does not decide."""
    predicted = blend(grown.tree, grown.coefficients, pool.rows[held])
    errors: Floats = pool.target[held] - predicted.clip(pool.target.min(), pool.target.max())
    return errors


def _smallest_good(stages: Sequence[_Stage], growth: Growth) -> _Stage:
    """The first stage that is not clearly worse than the best, compared row by row."""
    losses = np.array([stage.losses for stage in stages])
    excess = losses - losses[losses.mean(axis=1).argmin()]
    allowed = np.append(growth.significance, np.full(len(stages) - 1, growth.caution))
    doubts = excess.std(axis=1) / np.sqrt(excess.shape[1])
    return stages[int(np.argmax(excess.mean(axis=1) <= allowed * doubts + 1e-10))]
