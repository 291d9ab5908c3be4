"""A system of systems: its subsystems, the links between them, and their missions."""

import math
from itertools import pairwise
from typing import Annotated, Any, Literal, Self

from pydantic import AliasChoices, Field, model_validator

from tropism.core.documents import Document, Location, fault, read_document
from tropism.core.errors import unknown
from tropism.core.files import PathLike
from tropism.design.machines.formats import Part

MAX_EVENTS = 50_000_000
"""Steps of jobs and stays of members, as expected in one replication."""
MAX_NAMES = 100_000
"""Subsystems, and missions."""

Duration = Annotated[float, Field(ge=0, le=1e15)]
Chance = Annotated[float, Field(ge=0, le=1)]


class Law(Document):
    """The law of a time. A bare number is a fixed time."""

    fixed: Duration | None = None
    exponential: Duration | None = None
    uniform: tuple[Duration, Duration] | None = None

    @model_validator(mode="before")
    @classmethod
    def _bare(cls, value: Any) -> Any:
        return {"fixed": value} if isinstance(value, int | float | str) else value

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if [self.fixed, self.exponential, self.uniform].count(None) != 2:
            raise ValueError("give one of {fixed: t}, {exponential: mean}, {uniform: [low, high]}")
        if self.uniform and self.uniform[0] > self.uniform[1]:
            raise ValueError("write the low end of a uniform time first")
        return self

    @property
    def terms(self) -> tuple[float, float, float]:
        """(a, b, c) such that the time is a + b·u − c·ln(1 − u), for u uniform on [0, 1)."""
        low, high = self.uniform or (self.fixed or 0.0,) * 2
        return low, high - low, self.exponential or 0.0

    @property
    def mean(self) -> float:
        """The expected time."""
        least, spread, tail = self.terms
        return least + spread / 2 + tail

    @property
    def least(self) -> float:
        """The shortest possible time."""
        return self.terms[0]

    @property
    def most(self) -> float:
        """The longest possible time, which may be infinite."""
        least, spread, tail = self.terms
        return math.inf if tail else least + spread


INSTANT = Law(fixed=0)


class Membership(Part):
    """How long a subsystem stays in each state of its cycle."""

    joined: Law
    recovering: Law = INSTANT
    away: Law = INSTANT

    @model_validator(mode="after")
    def _joins(self) -> Self:
        if not self.joined.mean:
            raise ValueError("a stay in joined must take some time")
        return self

    @property
    def stays(self) -> dict[str, Law]:
        """The laws, in the order of the cycle."""
        return {"joined": self.joined, "recovering": self.recovering, "away": self.away}

    @property
    def cycle(self) -> float:
        """The expected time from one joining to the next."""
        return sum(law.mean for law in self.stays.values())


class Subsystem(Part):
    """A member. `autonomy` is the chance that its own work goes first."""

    servers: int = Field(1, ge=1, le=10**12)
    autonomy: Chance = 0.5
    membership: Membership | None = None


class Barriers(Part):
    """Chances of losing a job on a link."""

    conceptual: Chance = 0
    technological: Chance = 0
    organisational: Chance = Field(
        0, validation_alias=AliasChoices("organisational", "organizational")
    )

    @property
    def chances(self) -> tuple[float, float, float]:
        """All three."""
        return self.conceptual, self.technological, self.organisational


class Link(Part):
    """A one-way exchange."""

    source: str = Field(alias="from")
    to: str
    delay: Law = INSTANT
    barriers: Barriers = Barriers.model_validate({})

    @property
    def passing(self) -> float:
        """The chance that a job gets across."""
        return math.prod(1 - chance for chance in self.barriers.chances)


class Task(Part):
    """One step of a mission."""

    at: str
    time: Law


class Mission(Part):
    """A stream of jobs. It is joint unless it is one subsystem's `own`."""

    rate: float = Field(ge=0)
    deadline: Duration
    own: bool = False
    steps: list[Task] = Field(min_length=1)

    @property
    def crossings(self) -> list[tuple[str, str] | None]:
        """The ends of the link after each step; None where the job crosses none."""
        pairs = pairwise(step.at for step in self.steps)
        return [*(None if here == there else (here, there) for here, there in pairs), None]


class Model(Part):
    """A system of systems, as `load` gives it.

    Attributes
    ----------
    warmup, horizon
        The jobs that arrive between these times are counted.
    subsystems
        The members, by name.
    links
        The one-way exchanges between them.
    missions
        The streams of jobs, by name.
    """

    version: Literal[1] = 1
    name: str = "system of systems"
    warmup: Duration = 0
    horizon: Duration
    subsystems: dict[str, Subsystem] = Field(min_length=1, max_length=MAX_NAMES)
    links: list[Link] = Field(default_factory=list)
    missions: dict[str, Mission] = Field(min_length=1, max_length=MAX_NAMES)

    @property
    def linking(self) -> dict[tuple[str, str], Link]:
        """The links by their ends, in the order of those."""
        return dict(sorted({(link.source, link.to): link for link in self.links}.items()))

    @property
    def end(self) -> float:
        """When the last counted job has met or missed its deadline."""
        return self.horizon + max(mission.deadline for mission in self.missions.values())

    @property
    def pace(self) -> float:
        """About how many steps and stays begin in a unit of time."""
        work = sum(mission.rate * len(mission.steps) for mission in self.missions.values())
        cycles = (each.membership.cycle for each in self.subsystems.values() if each.membership)
        return work + sum(3 / cycle for cycle in cycles)


def load(path: PathLike) -> Model:
    """Read and check a model.

    Parameters
    ----------
    path
        A system of systems in YAML.

    Returns
    -------
    Model

    Raises
    ------
    InputError
        If the file is faulty. The message names the line and the field.
    """
    model = read_document(path, Model)
    if found := _flaw(model):
        raise fault(path, *found)
    return model


def _flaw(model: Model) -> tuple[Location, str] | None:
    if model.horizon <= model.warmup:
        return ["horizon"], f"is {model.horizon:g}; expected more than warmup, {model.warmup:g}"
    seen = set()
    for index, link in enumerate(model.links):
        for key, name in (("from", link.source), ("to", link.to)):
            if name not in model.subsystems:
                return ["links", index, key], unknown("subsystem", name, model.subsystems)
        if link.source == link.to:
            return ["links", index], "joins a subsystem to itself; steps at one need no link"
        if (link.source, link.to) in seen:
            return ["links", index], f'repeats the link from "{link.source}" to "{link.to}"'
        seen.add((link.source, link.to))
    for name, mission in model.missions.items():
        at = ("missions", name, "steps")
        for index, step in enumerate(mission.steps):
            if step.at not in model.subsystems:
                return [*at, index, "at"], unknown("subsystem", step.at, model.subsystems)
        for index, ends in enumerate(mission.crossings):
            if ends and mission.own:
                return [*at, index + 1], "an own mission stays at one subsystem; make it joint"
            if ends and ends not in seen:
                return [*at, index], 'there is no link from "{}" to "{}"; add one'.format(*ends)
    if (events := model.pace * model.horizon) > MAX_EVENTS:
        return ["horizon"], (
            f"one replication would take {events:.3g} steps and stays, past the limit of "
            f"{MAX_EVENTS:,}; shorten it, and take more replications"
        )
    return None
