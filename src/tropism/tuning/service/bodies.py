"""What the API takes and gives."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field, StrictFloat

from tropism.core.documents import Document
from tropism.tuning.learning.protocol import Rule
from tropism.tuning.problem.documents import GoalDocument, Scalar
from tropism.tuning.problem.knobs import LARGEST
from tropism.tuning.problem.samples import Role
from tropism.tuning.store.records import Mode


def _checked(value: Any) -> Any:
    """Name the fault itself, where pydantic would name the first type of a union."""
    if value is None or isinstance(value, list | dict):
        raise ValueError("expected a single value, such as a number")
    if isinstance(value, int | float) and not abs(value) < LARGEST:
        raise ValueError(f"expected a number between {-LARGEST:g} and {LARGEST:g}")
    return value


Named = dict[str, Annotated[Scalar, BeforeValidator(_checked)]]
Numbers = dict[str, Annotated[StrictFloat, BeforeValidator(_checked)]]


class Situation(Document):
    """A value for each input."""

    situation: Named | None = Field(None, examples=[{"load": 0.7}])


class Suggest(Situation):
    """`current` is the setting in force, if it is not the last one suggested.

    A caller that names its `node` keeps a trial until it has soaked.
    """

    current: Named | None = None
    node: str | None = None


class Id(Document):
    """A decision's id."""

    id: str = Field(max_length=200)


class Leave(Document):
    """A node's name."""

    node: str = Field(max_length=200, pattern=r"^[^\x00]+$")


class Fail(Id, Situation):
    """`situation` is that during the step, if it was not the decision's own."""


class Report(Fail):
    """`setting` and `situation` are those during the step, if they were not the decision's own."""

    metrics: Numbers = Field(examples=[{"latency": 31.0, "cost": 2.5}])
    setting: Named | None = None


class Expect(Situation):
    """A whole setting, and a situation."""

    setting: Named


class Learn(Expect):
    """A whole measurement."""

    metrics: Numbers


class Best(Document):
    """By default, the last situation and the goal in force."""

    situation: Named | None = None
    goal: GoalDocument | None = None


class Pin(Document):
    """Knobs that are not named stay where they are."""

    setting: Named = Field(default_factory=dict)


class Exclude(Document):
    """Times in ISO 8601, or in seconds since 1970."""

    start: datetime = Field(alias="from")
    end: datetime = Field(alias="to")
    undo: bool = False


class Suggested(BaseModel):
    """A decision. `stored` is false while the store is away."""

    id: str
    setting: dict[str, Any]
    expected: dict[str, float]
    reason: str
    stored: bool
    role: Role


class Counted(BaseModel):
    """False if the decision had been reported before."""

    counted: bool


class Setting(BaseModel):
    """A value for each knob."""

    setting: dict[str, Any]


class Expected(BaseModel):
    """The model's estimate of each metric."""

    expected: dict[str, float]


class Believed(Setting, Expected):
    """The learner's belief. `html` compares it with the goal in force, for the dashboard."""

    reason: str
    html: str


class GoalReply(BaseModel):
    """The goal now in force."""

    goal: GoalDocument


class ModeReply(BaseModel):
    """The mode now in force."""

    mode: Mode


class Ordered(Setting, ModeReply):
    """The setting that is ordered, and the mode."""


class Excluded(BaseModel):
    """How many measurements were set aside or taken back, and how many now count."""

    excluded: int | None = None
    included: int | None = None
    steps: int


class Rules(BaseModel):
    """Where to play what."""

    rules: list[Rule]


class Importance(BaseModel):
    """For each metric, each knob's share."""

    importance: dict[str, dict[str, float]]


class Records(BaseModel):
    """Each has `serial`, `time`, `situation`, `setting`, `metrics`, `aside`, `role` and more."""

    records: list[dict[str, Any]]


class Events(BaseModel):
    """Each has `time`, `serial`, `kind` and `detail`."""

    events: list[dict[str, Any]]
