"""What running, checking and drawing give."""

from collections.abc import Sequence
from typing import Any, NamedTuple, NotRequired, TypedDict

from tropism.core.errors import TropismError

MAX_STATES = 10_000_000
"""Where a search stops unless it is told otherwise."""

EXACT_STATES = 2_000_000
"""A larger interleaved network is searched with partial-order reduction, unless told otherwise."""

BUILT_IN = ("no_deadlock", "in_range", "no_conflict", "stable")

State = dict[str, Any]


class Step(TypedDict, total=False):
    """What the outside does in one step. Every key is optional.

    Attributes
    ----------
    event
        The event that comes.
    inputs
        A network's inputs, or the fields of a chart's event data.
    transition
        The transition that fires, in an interleaved network.
    data
        A chart's event data, where that is any other JSON value.
    after
        The seconds that pass on a chart's clock before the event.
    timer
        The name of the timer that runs out, in a chart's step without an event.
    """

    event: str
    inputs: dict[str, Any]
    transition: str
    data: Any
    after: float
    timer: str


class Trace(TypedDict):
    """A way from the first state: `steps[i]` is taken in `trace[i]`."""

    trace: list[State]
    steps: list[Step]


class Verdict(TypedDict):
    """Whether one rule holds, with the evidence.

    Attributes
    ----------
    holds
        None if the search could not tell.
    trace
        The states from the first one, for a violation and for a `reachable` that holds.
    steps
        `steps[i]` is taken in `trace[i]`. A step out of the last state is the one that breaks the
        rule or, for LTL, the one that leads back to `trace[loop]`.
    loop
        For LTL, the index of the state that follows the last.
    cause
        The variable or expression at fault.
    reason
        Why the rule is undecided.
    """

    holds: bool | None
    trace: NotRequired[list[State]]
    steps: NotRequired[list[Step]]
    loop: NotRequired[int]
    cause: NotRequired[str]
    reason: NotRequired[str]


class Outcome(TypedDict):
    """The result of a check.

    Attributes
    ----------
    states
        How many states were found.
    complete
        Whether the search covered all that could change a verdict.
    results
        A verdict for each rule.
    reduced
        Present if partial-order reduction left states out. Traces may then not be shortest.
    """

    states: int
    complete: bool
    results: dict[str, Verdict]
    reduced: NotRequired[bool]


class Arrow(NamedTuple):
    """A transition, for a drawing."""

    source: str
    target: str
    caption: str


class Outline(NamedTuple):
    """A machine, or the behaviour of a class, as it is drawn."""

    name: str
    states: Sequence[str]
    initial: Sequence[str]
    final: Sequence[str]
    arrows: Sequence[Arrow]


class StepError(TropismError):
    """A step of a run breaks a built-in rule, or passes a limit.

    Attributes
    ----------
    rules
        The cause for each rule that is broken; empty for a limit.
    """

    def __init__(self, message: str, rules: dict[str, str]) -> None:
        super().__init__(message)
        self.rules = rules
