"""What simulating, comparing and checking give."""

from typing import Literal, TypedDict

from tropism.design.machines.results import Trace

PERSPECTIVES = ("performance", "integrity", "stability")
SUB_REQUIREMENTS = ("compatibility", "interoperation", "autonomy", "reversibility")

Verdict = Literal["increase", "decrease", "stable", "undetermined"]


class Estimate(TypedDict):
    """A mean with its Student interval; all None with fewer than two defined replications."""

    mean: float | None
    low: float | None
    high: float | None


class Effect(Estimate):
    """A mean paired difference, and what it shows."""

    verdict: Verdict


class Fates(TypedDict):
    """A mission's counted jobs in one replication, and the shares on time, late and lost."""

    jobs: float
    on_time: float | None
    late: float | None
    lost: float | None


class Simulation(TypedDict):
    """The result of `simulate`.

    Attributes
    ----------
    indicators
        The three perspectives.
    missions
        What became of each mission's jobs.
    busy
        The share of each subsystem's servers at work.
    """

    indicators: dict[str, Estimate]
    missions: dict[str, Fates]
    busy: dict[str, float]


class Impact(TypedDict):
    """The result of `impact`.

    Attributes
    ----------
    matrix
        The effects, by sub-requirement and perspective.
    needed
        For each undetermined cell, about how many replications would settle it, or None if the
        indicator is too seldom defined to tell.
    indicators
        The perspectives of the model as it is.
    """

    matrix: dict[str, dict[str, Effect]]
    needed: dict[str, dict[str, int | None]]
    indicators: dict[str, Estimate]


class Place(TypedDict):
    """The effects of raising one sub-requirement at one link or subsystem.

    Attributes
    ----------
    sub_requirement
        The lever.
    at
        The link or subsystem.
    effects
        The effect on each perspective.
    """

    sub_requirement: str
    at: str
    effects: dict[str, Effect]


class Block(Trace):
    """A least set of `absent` members that holds a mission up at a `step`, counted from 1.

    Each comes with the states in which it does so. There is none if no job crosses the link after
    that step.
    """

    mission: str
    absent: dict[str, list[str]]
    step: int


class Lateness(TypedDict):
    """A mission that is never on time, with the least time that one of its jobs takes."""

    mission: str
    least_time: float
    deadline: float


class Findings(TypedDict):
    """The result of `check`.

    Attributes
    ----------
    blocked
        What holds each mission up.
    late
        The missions that are never on time.
    loads
        Each subsystem's offered work over its capacity.
    overloaded
        The subsystems whose load is 1 or more.
    """

    blocked: list[Block]
    late: list[Lateness]
    loads: dict[str, float]
    overloaded: list[str]
