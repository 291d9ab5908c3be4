"""Ways to compare measurements under one goal or several, for the XCS and its searches."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from tropism.core.errors import InputError
from tropism.tuning.problem.goal import Aim, Goal
from tropism.tuning.problem.metrics import Metric
from tropism.tuning.problem.space import Array, Mask

MAX_GOALS = 256


def listed(goals: Iterable[Goal]) -> list[Goal]:
    """A user's list of goals, checked."""
    found = list(goals) if isinstance(goals, Iterable) else []
    if not found or not all(isinstance(goal, Goal) for goal in found):
        raise InputError(f"goals is {goals!r:.60}; expected a list of Goal(...)")
    if len(found) > MAX_GOALS:
        raise InputError(f"{len(found)} goals pass the limit of {MAX_GOALS}")
    return found


def cumulative(values: Array) -> Array:
    """The paper's cumulative goal of values [n, goals]: their mean, less half their spread.

    >>> cumulative(np.array([[1.0, 2.0, 6.0]])).tolist()
    [0.5]
    """
    return np.asarray(values.mean(axis=1) - np.ptp(values, axis=1) / 2)


def cumulative_aim(
    aims: Sequence[Aim], metrics: Mapping[str, Metric], reference: Array | None
) -> Aim:
    """`cumulative` of `aims` as one aim. Metrics with no scale count against `reference`."""

    def cumulative_goal(measured: dict[str, float]) -> float:
        row = np.array([list(measured.values())])
        return float(cumulative(values_under(aims, row, reference))[0])

    aim = Aim(Goal.function(cumulative_goal), metrics)
    aim.lower = np.max([each.lower for each in aims], axis=0)
    aim.upper = np.min([each.upper for each in aims], axis=0)
    return aim


def values_under(aims: Sequence[Aim], metrics: Array, reference: Array | None) -> Array:
    """The value [n, aims] of each row of `metrics` under each aim."""
    return np.column_stack([aim.value(metrics, reference) for aim in aims])


def breach(aim: Aim, metrics: Array) -> Array:
    """How far each row is outside the aim's limits, as shares of them; infinite for a failure."""
    kept = np.clip(metrics, aim.lower, aim.upper)
    shares = np.abs(metrics - kept) / np.where(kept == 0, 1, np.abs(kept))
    total = shares.sum(axis=1)
    return np.where(np.isnan(total), np.inf, total)


def best_row(values: Array, breaches: Array) -> int:
    """Limits come first, then the value. Of equals, the last, so that a search can drift."""
    return int(np.lexsort((np.where(np.isnan(values), -np.inf, values), -breaches))[-1])


def undominated(gains: Array) -> Mask:
    """The rows [n, objectives] that no other matches everywhere and beats somewhere."""
    rows, others = gains[:, None], gains[None]
    beaten = np.asarray((others >= rows).all(axis=2) & (others > rows).any(axis=2))
    return np.asarray(~beaten.any(axis=1))
