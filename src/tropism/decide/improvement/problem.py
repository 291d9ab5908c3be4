"""An improvement problem: criteria with their scores, a capacity, and actions."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from tropism.core.choquet import Capacity
from tropism.core.errors import InputError, unknown
from tropism.decide.improvement.fitting import CapacityFit

__all__ = ["Action", "Attitude", "Capacity", "FieldError", "Problem"]

Attitude = Literal["pessimistic", "optimistic"]

MAX_CRITERIA = 500
MAX_ACTIONS = 5_000


class FieldError(InputError):
    """A fault in one field, so that a reader can add the line."""

    def __init__(self, cause: str, *location: str | int) -> None:
        super().__init__(f"{'.'.join(map(str, location))}: {cause}")
        self.cause, self.location = cause, location


@dataclass(frozen=True)
class Action:
    """Something that can be done.

    Parameters
    ----------
    cost
        What it takes from the budget.
    supports, distracts
        By criterion, the degree of belief, above 0 and up to 1, that it helps or harms.
    """

    cost: float = 0
    supports: Mapping[str, float] = field(default_factory=dict)
    distracts: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Problem:
    """What there is to improve, and the actions on offer.

    Parameters
    ----------
    criteria
        Each criterion's present score, from 0 to 1.
    capacity
        How those scores join into an overall one.
    actions
        The actions, by name.
    budget
        The most that a plan may cost, if there is a limit.
    attitude
        Whether a criterion's weakest supporter in a plan is trusted, or its strongest.
    exclusive
        Groups of actions. A plan takes at most one of each group.
    fit
        How well the capacity fits its examples, if it was made from any.
    warnings
        What is doubtful in the document that it was read from, as sentences.

    Raises
    ------
    InputError
        If a figure is out of range, a name is unknown, or the problem is past the limits.
    """

    criteria: Mapping[str, float]
    capacity: Capacity
    actions: Mapping[str, Action]
    budget: float | None = None
    attitude: Attitude = "pessimistic"
    exclusive: Sequence[Sequence[str]] = ()
    fit: CapacityFit | None = None
    warnings: Sequence[str] = ()

    def __post_init__(self) -> None:
        check_size(len(self.criteria), len(self.actions))
        if set(self.criteria) != set(self.capacity.names):
            raise FieldError(
                f"is on {', '.join(self.capacity.names)}, not the criteria", "capacity"
            )
        for name, score in self.criteria.items():
            if not 0 <= score <= 1:
                raise FieldError(f"is {score:g}; expected a score from 0 to 1", "criteria", name)
        if self.budget is not None and not self.budget >= 0:
            raise FieldError(f"is {self.budget:g}; expected 0 or more", "budget")
        if self.attitude not in ("pessimistic", "optimistic"):
            raise FieldError("expected pessimistic or optimistic", "attitude")
        for name, action in self.actions.items():
            self._check_action(name, action)
        for index, group in enumerate(self.exclusive):
            for name in group:
                if name not in self.actions:
                    raise FieldError(unknown("action", name, self.actions), "exclusive", index)

    def _check_action(self, name: str, action: Action) -> None:
        if not 0 <= action.cost < math.inf:
            raise FieldError(f"is {action.cost:g}; expected 0 or more", "actions", name, "cost")
        for kind, degrees in (("supports", action.supports), ("distracts", action.distracts)):
            for criterion, degree in degrees.items():
                place = ("actions", name, kind, criterion)
                if criterion not in self.criteria:
                    raise FieldError(unknown("criterion", criterion, self.criteria), *place)
                if not 0 < degree <= 1:
                    raise FieldError(f"is {degree:g}; expected above 0 and at most 1", *place)
                if kind == "distracts" and criterion in action.supports:
                    raise FieldError("an action cannot both support and distract it", *place)

    @property
    def profile(self) -> list[float]:
        """The scores, in the capacity's order."""
        return [self.criteria[name] for name in self.capacity.names]

    def effects(self, actions: Sequence[str]) -> tuple[dict[str, float], dict[str, float]]:
        """The support and the harm that a plan brings to the criteria that it touches."""
        join = min if self.attitude == "pessimistic" else max
        support: dict[str, float] = {}
        harm: dict[str, float] = {}
        for name in actions:
            for criterion, degree in self.actions[name].supports.items():
                support[criterion] = join(degree, support.get(criterion, degree))
            for criterion, degree in self.actions[name].distracts.items():
                harm[criterion] = max(degree, harm.get(criterion, degree))
        return support, harm

    def beliefs(self, actions: Sequence[str]) -> dict[str, float]:
        """The support of each criterion for which it is above the harm."""
        support, harm = self.effects(actions)
        return {name: degree for name, degree in support.items() if degree > harm.get(name, 0)}

    def expected_scores(self, actions: Sequence[str]) -> dict[str, float]:
        """Each criterion's score as expected after a plan.

        A criterion with a belief rises by that share of the way to 1. Any other falls by its
        harm's share of the way to 0.
        """
        beliefs, (_, harm) = self.beliefs(actions), self.effects(actions)
        return {
            name: score + beliefs[name] * (1 - score)
            if name in beliefs
            else score - harm.get(name, 0) * score
            for name, score in self.criteria.items()
        }

    def expected_score(self, actions: Sequence[str]) -> float:
        """The Choquet integral of `expected_scores`; with no actions, the present overall score."""
        scores = self.expected_scores(actions)
        return float(self.capacity.choquet([scores[name] for name in self.capacity.names]))

    def feasibility(self, criteria: Sequence[str], actions: Sequence[str]) -> float:
        """The least belief that a plan gives to any of `criteria`; 0 if there are none."""
        beliefs = self.beliefs(actions)
        return min((beliefs.get(name, 0.0) for name in criteria), default=0.0)


def check_size(criteria: int, actions: int) -> None:
    """Refuse a problem past the limits."""
    for count, limit, what in (
        (criteria, MAX_CRITERIA, "criteria"),
        (actions, MAX_ACTIONS, "actions"),
    ):
        if count > limit:
            raise FieldError(f"{count:,} are more than the limit of {limit:,}", what)
