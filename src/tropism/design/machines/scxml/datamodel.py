"""What the interpreter asks of a data model, whatever its language."""

import logging
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from tropism.core.errors import InputError

Path = tuple[str, ...]
"""A part of `_event`, such as `("name",)` or `("data", "amount")`."""

SENDER_FIELDS = ("origin", "origintype", "sendid")
"""The parts of `_event` that a sender may fill, and that the steps of a run leave empty."""

UNKNOWN_USE = "any"
"""The operator of a `Probe` whose value goes where the checker cannot follow it."""


class ExecutionError(Exception):
    """What a chart meets as the event `error.execution`."""


class LimitError(InputError):
    """A chart's code takes more time or memory than it is allowed."""


class Event(NamedTuple):
    """What a chart sees as `_event`. `data` is a literal, and JSON if it comes from `outside`."""

    name: str
    type: str
    data: str | None = None
    sendid: str | None = None
    origin: str | None = None
    origintype: str | None = None
    invokeid: str | None = None
    outside: bool = False


class Probe(NamedTuple):
    """One look that a chart takes at an event from outside.

    `operator` is a comparison with the JSON value `operand` on its right, `truth`, `typeof`,
    `read` for a value that is only logged, or `UNKNOWN_USE`.
    """

    model: "type[DataModel]"
    path: Path
    operator: str
    operand: str = "null"


@dataclass
class Host:
    """What all charts of one session share. `clock` is in nanoseconds.

    While `checking`, a data model notes its `probes` of events from outside. `doubts` gathers
    the reasons why a search of the states may have missed some.
    """

    seed: int = 0
    checking: bool = False
    clock: int = 0
    probes: set[Probe] = field(default_factory=set)
    doubts: dict[str, None] = field(default_factory=dict)

    def log(self, line: str) -> None:
        """Write a line of a chart's log, unless the chart is being checked."""
        if not self.checking:
            printable = "".join(each if each.isprintable() else " " for each in line)
            logging.getLogger("tropism.scxml").warning("%s", printable)


class DataModel(Protocol):
    """A chart's variables. Values pass in and out as literals of the language.

    `event` is what `_event` stands for, and `active` holds the ids for which `In` is true.
    Whatever evaluates a chart's text raises `ExecutionError` if that has no value.
    """

    event: Event | None
    active: frozenset[str]

    def declare(self, name: str) -> None:
        """Make a variable without a value, unless there is one."""

    def holds(self, condition: str) -> bool:
        """Whether a condition is true."""

    def literal(self, expression: str) -> str:
        """A copy of an expression's value, as a literal."""

    def text(self, expression: str, *, logged: bool = False) -> str:
        """An expression's value as text. One that is only `logged` steers nothing."""

    def assign(self, location: str, expression: str | None) -> None:
        """Set a variable or a part of one; without an expression, to no value."""

    def execute(self, script: str) -> None:
        """Run a script."""

    def content(self, text: str) -> str:
        """The literal for text that stands within an element, or in a file."""

    def begin_loop(self, array: str) -> int:
        """Keep a shallow copy of an array, and count its items."""

    def take_item(self, location: str, index: int) -> None:
        """Assign an item of the last array that was kept."""

    def end_loop(self) -> None:
        """Drop the last array that was kept."""

    def variables(self) -> dict[str, Any]:
        """The variables as plain Python values."""

    def key(self) -> Hashable:
        """A value that is equal for equal data, as far as the data can be seen."""

    def save(self) -> Any:
        """The present data, for `restore`."""

    def restore(self, saved: Any) -> None:
        """Go back to saved data."""

    def audit(self) -> None:
        """Note a doubt if data has been kept where `key` does not look."""

    @staticmethod
    def outcomes(probes: Sequence[Probe], literals: Sequence[str | None]) -> list[Hashable]:
        """For each JSON value, or None for an absent one, what all the probes make of it."""
