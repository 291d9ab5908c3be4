"""What the operator wants. A goal is applied to predicted metrics, so it can change at any time."""

import json
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

import numpy as np

from tropism.core.choquet import Capacity
from tropism.core.errors import InputError, unknown
from tropism.core.expressions import parse
from tropism.core.results import brief
from tropism.tuning.problem.knobs import number
from tropism.tuning.problem.metrics import Metric
from tropism.tuning.problem.space import Array, Mask

Limits = Mapping[str, float] | None
TINY = 1e-300


def _numbers(entries: Any, what: str) -> dict[str, float]:
    if not isinstance(entries, Mapping | None):
        raise InputError(f"{what} is {entries!r:.60}; expected a number for each metric, by name")
    return {name: number(value, f'{what} of "{name}"') for name, value in (entries or {}).items()}


@dataclass(frozen=True)
class Goal:
    """What the operator wants: weights over the metrics, and limits that come first.

    Parameters
    ----------
    weights
        How much each metric counts. One without a weight counts 0.
    at_most, at_least
        Limits, in the metrics' own units.
    masses, text, rule
        Other forms of the value, set by `choquet`, `formula` and `function`.

    Raises
    ------
    InputError
        If a weight is negative, none is above 0, or two limits contradict each other.

    Examples
    --------
    >>> Goal({"latency": 3, "cost": 1}, at_most={"latency": 50}).to_data()
    {'weights': {'latency': 3.0, 'cost': 1.0}, 'at_most': {'latency': 50.0}}
    """

    weights: Mapping[str, float] = field(default_factory=dict)
    _: KW_ONLY
    at_most: Limits = None
    at_least: Limits = None
    masses: Mapping[str, float] | None = None
    """Möbius masses of coalitions such as `"latency,cost"`; see `choquet`."""
    text: str | None = None
    rule: Callable[[dict[str, float]], float] | None = None

    def __post_init__(self) -> None:
        for name, what in (("weights", "weight"), ("at_most", "at_most"), ("at_least", "at_least")):
            object.__setattr__(self, name, _numbers(getattr(self, name), what))
        for name, weight in self.weights.items():
            if weight < 0:
                raise InputError(f'weight of "{name}" is {weight:g}; expected 0 or more')
        others = sum(form is not None for form in (self.masses, self.text, self.rule))
        if others + any(self.weights.values()) != 1:
            raise InputError("a goal needs one of: a weight above 0, a capacity, or a formula")
        for name, least in (self.at_least or {}).items():
            if least > (self.at_most or {}).get(name, least):
                raise InputError(f'"{name}" cannot be at least {least:g} and also less than that')

    @classmethod
    def choquet(cls, capacity: Any, *, at_most: Limits = None, at_least: Limits = None) -> Self:
        """Metrics that interact, by a `Capacity` or by the weight of each coalition.

        A capacity without names follows the order of the tuner's metrics. A metric with a scale
        scores value / scale, or 1 less that if it is minimised. One without scores a half at the
        baseline, and a hundredth more for each per cent that it is better.

        >>> Goal.choquet({"speed": 0.25, "size": 0.25, "speed,size": 1}).masses
        {'speed': 0.25, 'size': 0.25, 'speed,size': 0.5}
        """
        if isinstance(capacity, Mapping):
            capacity = Capacity.from_values(capacity)
        elif not isinstance(capacity, Capacity):
            capacity = Capacity(capacity)
        return cls(masses=capacity.named_masses(), at_most=at_most, at_least=at_least)

    @classmethod
    def formula(cls, text: str, *, at_most: Limits = None, at_least: Limits = None) -> Self:
        """A formula over the metrics, to be made large: `"throughput / cost"`."""
        return cls(text=parse(text).text, at_most=at_most, at_least=at_least)

    @classmethod
    def function(
        cls,
        rule: Callable[[dict[str, float]], float],
        *,
        at_most: Limits = None,
        at_least: Limits = None,
    ) -> Self:
        """A function of the metrics, to be made large. It cannot be stored."""
        if not callable(rule):
            raise InputError(f"{rule!r:.60} is not a function")
        return cls(rule=rule, at_most=at_most, at_least=at_least)

    def to_data(self) -> dict[str, Any]:
        """The goal as a tuner file writes it; a function is only named."""
        parts = {
            "weights": self.weights,
            "moebius": self.masses,
            "formula": self.text,
            "function": getattr(self.rule, "__name__", "function") if self.rule else None,
            "at_most": self.at_most,
            "at_least": self.at_least,
        }
        return {key: part for key, part in parts.items() if part}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        """The goal that `to_data` describes."""
        return cls(
            data.get("weights") or {},
            masses=data.get("moebius"),
            text=data.get("formula"),
            at_most=data.get("at_most"),
            at_least=data.get("at_least"),
        )


def goal_in_words(data: Mapping[str, Any]) -> str:
    """What `Goal.to_data` gave, in a line.

    >>> goal_in_words({"weights": {"latency": 3, "cost": 1}, "at_most": {"latency": 50}})
    'latency=3, cost=1; latency ≤ 50'
    """
    signs = {"at_most": "≤", "at_least": "≥"}
    parts = [brief(part) for key, part in data.items() if key not in signs]
    parts += [f"{n} {signs[key]} {brief(v)}" for key in signs for n, v in data.get(key, {}).items()]
    return "; ".join(parts)


class Aim:
    """A goal laid out over a tuner's metrics, in their order.

    `weights` sum to 1, and are None unless the goal is by weights. `lower` and `upper` are the
    limits, infinite where there is none.
    """

    def __init__(self, goal: Goal, metrics: Mapping[str, Metric]) -> None:
        if not isinstance(goal, Goal):
            raise InputError(f"the goal is {goal!r:.60}; expected Goal(...)")
        self.goal, self._names = goal, list(metrics)
        self.signs = np.array([metric.sign for metric in metrics.values()], float)
        self.scales = np.array([metric.scale or np.nan for metric in metrics.values()])
        self.lower = self._laid_out(goal.at_least, -np.inf)
        self.upper = self._laid_out(goal.at_most, np.inf)
        weights = self._laid_out(goal.weights, 0.0)
        self.weights = weights / weights.sum() if weights.any() else None
        self.in_units = goal.text is not None or goal.rule is not None
        self._formula = None if goal.text is None else parse(goal.text, self._names)
        if self._formula is not None:
            sample = np.asarray(self._formula.evaluate(dict.fromkeys(self._names, np.ones(1))))
            if not self._formula.names or sample.dtype.kind not in "fbi":
                raise InputError(
                    f'the formula "{goal.text}" must be a number that depends on a metric'
                )
        self.key = json.dumps(goal.to_data(), sort_keys=True)
        """Names the goal in the store."""
        self._capacity = None
        if goal.masses is not None:
            by_order = [str(index) for index in range(len(metrics))]
            named = any(part in metrics for key in goal.masses for part in key.split(","))
            numbered = all(part in by_order for key in goal.masses for part in key.split(","))
            names = by_order if numbered and not named else self._names
            self._capacity = Capacity.from_masses(goal.masses, names)

    def _laid_out(self, entries: Limits, absent: float) -> Array:
        for name in entries or {}:
            if name not in self._names:
                raise InputError(f"the goal has an {unknown('metric', name, self._names)}")
        return np.array([(entries or {}).get(name, absent) for name in self._names])

    def value(self, metrics: Array, baseline: Array | None = None) -> Array:
        """The goal's value of each row of `metrics` [n, metrics], limits aside; more is better.

        A metric with no scale counts as the logarithm of its ratio to `baseline` (default 1).
        """
        if self._formula is not None:
            found = self._formula.evaluate(dict(zip(self._names, metrics.T, strict=True)))
            return np.array(np.broadcast_to(found, len(metrics)), float)
        if self.goal.rule is not None:
            rows = (dict(zip(self._names, row, strict=True)) for row in metrics.tolist())
            return np.array([self.goal.rule(row) for row in rows], float)
        ratios = np.log(np.maximum(metrics, TINY))
        ratios -= 0.0 if baseline is None else np.log(np.maximum(baseline, TINY))
        return self.combine(np.where(np.isnan(self.scales), ratios, metrics / self.scales))

    def combine(self, counted: Array) -> Array:
        """The value by weights or capacity of metrics counted as log ratios or in their scales."""
        if self._capacity is None:
            return np.asarray((counted * self.signs) @ self.weights)
        offsets = np.where(np.isnan(self.scales), 0.5, self.signs < 0)
        return self._capacity.choquet(offsets + counted * self.signs)

    @property
    def limited(self) -> Mask:
        """Which metrics have a limit."""
        return np.asarray(np.isfinite(self.lower) | np.isfinite(self.upper))

    @property
    def valued(self) -> Mask:
        """Which metrics the goal's value may depend on."""
        if self.weights is not None:
            return np.asarray(self.weights > 0)
        read = self._names if self._formula is None else self._formula.names
        return np.array([name in read for name in self._names])

    def excess(self, metrics: Array) -> Array:
        """Return how far each row is outside the limits, summed as shares of those limits."""
        kept = np.minimum(np.maximum(metrics, self.lower), self.upper)
        shares = np.abs(metrics - kept) / np.where(kept == 0, 1, np.abs(kept))
        return np.asarray(np.where(np.isnan(shares), 0, shares).sum(axis=-1))
