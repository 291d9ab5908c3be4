"""Knobs, metrics and goals as a tuner file or a request writes them."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, StrictBool, StrictFloat, StrictInt, StrictStr

from tropism.core.documents import Document
from tropism.core.errors import InputError
from tropism.tuning.goal import Goal
from tropism.tuning.knobs import Choice, Integer, Knob, Real
from tropism.tuning.metrics import Maximize, Metric, Minimize

_SPELLINGS = {
    **dict.fromkeys(("min", "minimise"), "minimize"),
    **dict.fromkeys(("max", "maximise"), "maximize"),
    "int": "integer",
    "float": "real",
    "postgres": "postgresql",
}


def spelt(word: Any) -> Any:
    """A keyword in our own case and spelling."""
    return (
        _SPELLINGS.get(word.strip().lower(), word.strip().lower())
        if isinstance(word, str)
        else word
    )


Keyword = BeforeValidator(spelt)
Scalar = StrictBool | StrictInt | StrictFloat | StrictStr


class KnobDocument(Document):
    """A knob, or the range of a situation input."""

    type: Annotated[Literal["real", "integer", "choice"], Keyword] | None = None
    low: float | None = None
    high: float | None = None
    options: list[Scalar] | None = None
    default: Scalar | None = None
    log: bool = False
    max_step: float | None = None

    def built(self) -> Knob | None:
        """The knob; None if nothing is said of it."""
        given = self.model_fields_set - {"type", "default"}
        if self.type == "choice" or (self.type is None and self.options is not None):
            if given != {"options"}:
                raise InputError("a choice needs options, and takes no range")
            return Choice(self.options or (), ... if self.default is None else self.default)
        if not self.model_fields_set:
            return None
        if self.low is None or self.high is None or "options" in given:
            raise InputError("a number needs low and high, and takes no options")
        kind = Integer if self.type == "integer" else Real
        return kind(self.low, self.high, self.default, log=self.log, max_step=self.max_step)


class MetricDocument(Document):
    """Which way a metric is better, and its scale."""

    direction: Annotated[Literal["minimize", "maximize"], Keyword]
    scale: float | None = None

    def built(self) -> Metric:
        """The metric."""
        return (Minimize if self.direction == "minimize" else Maximize)(self.scale)


MetricEntry = Annotated[
    MetricDocument, BeforeValidator(lambda v: {"direction": v} if isinstance(v, str) else v)
]
Numbers = dict[str, StrictFloat]


class GoalDocument(Document):
    """One of weights, a capacity, its Möbius masses or a formula, and limits."""

    weights: Numbers | None = Field(None, examples=[{"latency": 3, "cost": 1}])
    capacity: Numbers | None = None
    moebius: Numbers | None = None
    formula: str | None = None
    at_most: Numbers | None = None
    at_least: Numbers | None = None

    def over(self, goal: Goal) -> Goal:
        """This goal. What it does not say, such as the limits, stays as in `goal`."""
        given = self.model_dump(exclude_none=True)
        limits = {side: given.pop(side, getattr(goal, side)) for side in ("at_most", "at_least")}
        if "capacity" in given and "moebius" not in given:
            given["moebius"] = Goal.choquet(given.pop("capacity")).masses
        if "capacity" in given:
            raise InputError("give a capacity or its masses, not both")
        if given:
            return Goal.from_data(given | limits)
        return Goal(goal.weights, masses=goal.masses, text=goal.text, rule=goal.rule, **limits)
