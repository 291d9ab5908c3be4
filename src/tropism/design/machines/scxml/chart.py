"""A chart, ready to run or check."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from tropism.core.errors import InputError, InputWarning, unknown
from tropism.core.files import PathLike
from tropism.design.machines.results import Arrow, Outcome, Outline
from tropism.design.machines.scxml.document import Node, Transition
from tropism.design.machines.scxml.effort import Effort
from tropism.design.machines.scxml.library import Definition, read_definition
from tropism.design.machines.scxml.session import Session

MAX_CHART_STATES = 200_000
"""Where the search of a chart stops unless it is told otherwise."""
MISSPELT = 0.8
"""An unknown event that has this share of its letters in common with a known one is a slip."""


@dataclass(frozen=True, repr=False, eq=False)
class Chart:
    """An SCXML document, as `load` gives it.

    Attributes
    ----------
    name
        The name of its root, or else of its file.
    definition
        Its states, language and folder.
    inputs
        Always empty: a chart takes its data with events.
    """

    name: str
    definition: Definition
    inputs: tuple[()] = ()

    @property
    def nodes(self) -> Sequence[Node]:
        """Its root, then its states in document order."""
        return self.definition.nodes

    def start(self, seed: int = 0) -> Session:
        """Start a run.

        Parameters
        ----------
        seed
            The seed of `Math.random`.

        Returns
        -------
        Session
            A session that has entered its first states and settled.

        Raises
        ------
        StepError
            If the chart does not come to rest.
        """
        session = Session(self.definition, seed)
        session.settle()
        return session

    def check(
        self,
        properties: Mapping[str, Any] | None = None,
        *,
        max_states: int = MAX_CHART_STATES,
        seconds: float | None = None,
        events: Sequence[str] | None = None,
        effort: Effort | None = None,
    ) -> Outcome:
        """Decide the built-in rules and `properties`, for any event with any data at any time.

        Parameters
        ----------
        properties
            By name, each as `{"always": p}`, `{"reachable": p}` or `{"ltl": f}`.
        max_states, seconds
            Where the search stops.
        events
            The names that may come from outside; `door.*` stands for `door` and all longer names.
            By default they are all but the processor's own, such as `done.state.x`.
        effort
            How far to search where nothing can be proved.

        Returns
        -------
        Outcome
            A rule holds only if everything that the chart can tell apart was tried. Otherwise,
            unless it is refuted, it is undecided, with a `reason`.

        Raises
        ------
        InputError
            If a property cannot be read, or one of `events` is a misspelling of the chart's.
        Interrupted
            On Ctrl-C, with the outcome so far.
        """
        from tropism.design.machines.scxml.verdicts import check_chart
        from tropism.design.machines.space import Budget

        for event in self.definition.unheard(events or ()):
            # The verdicts would be on a chart that never gets the event which was meant.
            left_out = {each.casefold() for each in self.events if each not in (events or ())}
            if get_close_matches(event.casefold(), left_out, cutoff=MISSPELT):
                raise InputError(unknown("event", event, self.events))
        self.warn_of_unheard(events or ())
        budget = Budget(max_states, seconds)
        return check_chart(self.definition, events, properties, budget, effort or Effort())

    def warn_of_unheard(self, events: Iterable[str]) -> None:
        """Warn of each event that no transition takes, and that the chart would drop in silence.

        Parameters
        ----------
        events
            Their names.
        """
        for event in self.definition.unheard(events):
            message = f"no transition takes the {unknown('event', event, self.events)}"
            warnings.warn(message, InputWarning, stacklevel=2)

    @property
    def events(self) -> list[str]:
        """The events that transitions name, less the platform's; `*` stands for any other."""
        named = {name or "*" for node in self.nodes for t in node.transitions for name in t.events}
        return sorted(name for name in named if name.partition(".")[0] not in ("error", "done"))

    @property
    def outlines(self) -> list[Outline]:
        """One drawing for each state that holds others."""
        return [self._outline(node) for node in self.nodes if node.children]

    def _outline(self, node: Node) -> Outline:
        members = [*node.children, *node.histories]
        arrows = [
            Arrow(member.id, target.id, _caption(each))
            for member in members
            for each in member.transitions
            for target in each.targets or [member]
        ]
        states = dict.fromkeys([*(each.id for each in members), *(each.target for each in arrows)])
        return Outline(
            node.id if node.ancestors else self.name,
            list(states),
            [each.id for each in (node.initial.targets if node.initial else node.children)],
            [each.id for each in members if each.kind == "final"],
            arrows,
        )


def _caption(transition: Transition) -> str:
    condition = transition.tag.attributes.get("cond")
    return " ".join([*transition.events, *([f"[{condition}]"] if condition else [])])


def read_chart(path: PathLike) -> Chart:
    """Read an SCXML file."""
    definition = read_definition(path)
    return Chart(definition.nodes[0].tag.attributes.get("name", Path(path).stem), definition)
