"""The documents that describe a network of machines, or a modelling language."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from tropism.core.documents import Document


def _as_text(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else value


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


_ANY_CASE = BeforeValidator(lambda value: str(value).lower())

Text = Annotated[str, BeforeValidator(_as_text)]
Names = Annotated[list[Text], BeforeValidator(_as_list)]


class Part(Document):
    """A key left empty counts as left out."""

    @model_validator(mode="before")
    @classmethod
    def _without_empty(cls, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: item for key, item in value.items() if item is not None}
        return value


class Variable(Document):
    """A bounded integer, or a boolean (which has no `range`)."""

    range: tuple[Text, Text] | None = None
    initial: Text | None = None

    @model_validator(mode="before")
    @classmethod
    def _boolean(cls, value: Any) -> Any:
        if isinstance(value, bool | str):
            return {"initial": value}
        if not isinstance(value, dict) or all(value.get(key) is None for key in cls.model_fields):
            raise ValueError("expected true, false or {range: [low, high], initial: n}")
        return value


class Transition(Part):
    """A move that `event` and the guard `when` allow, with the writes of `do`."""

    name: str | None = None
    sources: Names = Field(alias="from")
    to: Text
    event: Text | None = None
    when: Text = "true"
    do: dict[str, Text] = Field(default_factory=dict)


class Machine(Part):
    """An Interpreted Sequential Machine. It starts in its first state unless `initial` says."""

    states: Names = Field(min_length=1)
    initial: Text | None = None
    final: Names = Field(default_factory=list)
    data: dict[str, Variable] = Field(default_factory=dict)
    transitions: list[Transition] = Field(default_factory=list)


class Property(Part):
    """A rule for the checker to decide; with `for`, about every object of a class."""

    always: Text | None = None
    reachable: Text | None = None
    ltl: Text | None = None
    fairness: Annotated[Literal["weak", "none"], _ANY_CASE] = "none"
    subject: str | None = Field(None, alias="for")

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if [self.always, self.reachable, self.ltl].count(None) != 2:
            raise ValueError("give exactly one of always, reachable and ltl")
        return self

    @property
    def kind(self) -> str:
        """Which of the three keys is given."""
        return next(key for key in ("always", "reachable", "ltl") if getattr(self, key) is not None)


class Properties(Part):
    """Rules alone."""

    properties: dict[str, Property] = Field(default_factory=dict)


class Description(Properties):
    """A network; or, with `metamodel` and `behaviours`, a language."""

    version: Literal[1] = 1
    name: str = "network"
    schedule: Annotated[Literal["synchronous", "interleaved"], _ANY_CASE] = "synchronous"
    events: Names = Field(default_factory=list)
    inputs: dict[str, Variable] = Field(default_factory=dict)
    blackboard: dict[str, Variable] = Field(default_factory=dict)
    machines: dict[str, Machine] = Field(default_factory=dict)
    metamodel: str | None = None
    behaviours: dict[str, Machine] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _has_machines(self) -> Self:
        if bool(self.behaviours) != (self.metamodel is not None):
            raise ValueError("a language needs both metamodel and behaviours")
        if not self.machines and not self.behaviours:
            raise ValueError("expected machines, or a metamodel and behaviours")
        return self
