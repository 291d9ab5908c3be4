"""A chart, ready to run or check."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tropism.core.files import PathLike
from tropism.design.machines.results import Arrow, Outcome, Outline
from tropism.design.machines.scxml.document import Node, Transition, read_nodes
from tropism.design.machines.scxml.session import Session

MAX_CHART_STATES = 200_000
"""Where the search of a chart stops unless it is told otherwise."""


@dataclass(frozen=True, repr=False, eq=False)
class Chart:
    """An SCXML document: its root, then its states in document order. It has no inputs."""

    name: str
    nodes: Sequence[Node]
    inputs: tuple[()] = ()

    def start(self, seed: int = 0) -> Session:
        """A session that has entered its first states and settled. Charts need no `seed`."""
        session = Session(self.nodes)
        session.settle()
        return session

    def check(
        self,
        properties: Mapping[str, Any] | None = None,
        *,
        max_states: int = MAX_CHART_STATES,
        seconds: float | None = None,
        events: Sequence[str] | None = None,
    ) -> Outcome:
        """Decide the built-in rules and `properties`, with any of `events` coming at any step."""
        from tropism.design.machines.scxml.exploration import check_chart

        tried = self.events if events is None else events
        return check_chart(self.nodes, tried, properties, max_states, seconds)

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
    nodes = read_nodes(path)
    return Chart(nodes[0].tag.attributes.get("name", Path(path).stem), nodes)
