"""What the API takes and gives."""

from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field

from tropism.core.documents import Document
from tropism.tuning.documents import GoalDocument, Numbers, Scalar

Named = dict[str, Scalar]


class Suggest(Document):
    """`current` is the setting in force, if it is not the last one suggested."""

    situation: Named | None = Field(None, examples=[{"load": 0.7}])
    current: Named | None = None


class Fail(Document):
    """A decision's id."""

    id: str = Field(max_length=200)


class Report(Fail):
    """`setting` is what was in force, if that was not the decision's own."""

    metrics: Numbers = Field(examples=[{"latency": 31.0, "cost": 2.5}])
    setting: Named | None = None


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


class Counted(BaseModel):
    """False if the decision had been reported before."""

    counted: bool
