"""One run of a chart: the algorithm of appendix D of the W3C recommendation."""

import warnings
from collections.abc import Iterable, Sequence
from heapq import heappop
from operator import attrgetter
from typing import Any, NamedTuple

from tropism.core.errors import InputError, InputWarning
from tropism.design.machines.results import State, Step, StepError
from tropism.design.machines.scxml.actions import Actions, Event, new_event
from tropism.design.machines.scxml.document import Node, Tag, Transition
from tropism.design.machines.scxml.values import ExecutionError

MAX_MICROSTEPS = 200_000
"""In answer to one event."""
MAX_TIMERS = 100_000
"""Delayed events that `finish` waits for, unless it is told otherwise."""
PATIENCE = 64
"""Microsteps before a cycle is looked for, and the longest queues that are compared."""

_ORDER = attrgetter("order")


class Snapshot(NamedTuple):
    """All that decides what a settled chart without delays does next."""

    configuration: tuple[Node, ...]
    history: dict[Node, tuple[Node, ...]]
    unbound: frozenset[Node]
    variables: dict[str, Any]
    identifiers: int

    def key(self) -> tuple[Any, ...]:
        """Equal for equal snapshots, and hashable."""
        values = repr(sorted(self.variables.items()))
        return self.configuration, frozenset(self.history.items()), self.unbound, values, self[-1]


class Session:
    """A running chart. Its clock stands still until a step without an event, or `finish`."""

    def __init__(self, nodes: Sequence[Node], *, quiet: bool = False) -> None:
        self.root, self.steps, self.fired = nodes[0], 0, 0
        self.configuration: set[Node] = set()
        self.history: dict[Node, tuple[Node, ...]] = {}
        self.ended = False
        self.unheard: list[str] = []
        named = {node.id: node for node in nodes}
        self.actions = Actions(self.root.tag, lambda id: named.get(id) in self.configuration)
        self.actions.quiet = quiet
        for node in nodes:
            for data in node.data:
                try:
                    self.actions.data.declare(data.attributes["id"])
                except ExecutionError as error:
                    raise InputError(f"{data.place}: {error}") from None
        late = self.root.tag.attributes.get("binding") == "late"
        self._unbound = frozenset(node for node in nodes[1:] if late and node.data)
        for node in nodes[:1] if late else nodes:
            self.actions.bind(node.data)
        self._enter([(self.root.initial, self.root)] if self.root.initial else [])

    @property
    def active(self) -> list[str]:
        """The ids of the active atomic states, sorted."""
        return sorted(node.id for node in self.configuration if not node.children)

    @property
    def state(self) -> State:
        """The data, with the active states under "active"."""
        return {**self.actions.data.variables, "active": self.active}

    def step(self, /, event: str | None = None, **data: Any) -> None:
        """Answer an event, with `data` as `_event.data`; without one, wait for the next timer."""
        actions = self.actions
        self.steps += 1
        if event:
            actions.external.append(new_event(event, "external", data=data or None))
        elif actions.delayed:
            actions.clock = actions.delayed[0][0]
            while actions.delayed and actions.delayed[0][0] == actions.clock:
                actions.external.append(heappop(actions.delayed)[2])
        self.settle()

    def run(self, events: Iterable[str | None]) -> None:
        """Take one step for each name."""
        for name in events:
            self.step(name)

    def replay(self, steps: Iterable[Step]) -> None:
        """Take given steps, such as those of a verdict."""
        for step in steps:
            self.step(step.get("event"), **step.get("inputs", {}))

    def wait(self, steps: int) -> None:
        """Let so many timers run out, or all if there are fewer."""
        for _ in range(steps):
            if self.ended or not self.actions.delayed:
                return
            self.step()

    def finish(self) -> None:
        """Let the clock run until the chart ends or nothing is pending."""
        self.wait(MAX_TIMERS)
        if self.actions.delayed and not self.ended:
            cause = f"events are still pending after the limit of {MAX_TIMERS:,} timers"
            raise StepError(f"{cause}; say how many steps to take", {})

    def snapshot(self) -> Snapshot:
        """The present state, to come back to."""
        return Snapshot(
            tuple(sorted(self.configuration, key=_ORDER)),
            dict(self.history),
            self._unbound,
            dict(self.actions.data.variables),
            self.actions.identifiers,
        )

    def restore(self, snapshot: Snapshot) -> None:
        """Go back to a settled state."""
        self.configuration, self.history = set(snapshot.configuration), dict(snapshot.history)
        self._unbound, self.actions.identifiers = snapshot.unbound, snapshot.identifiers
        self.actions.data.variables = dict(snapshot.variables)
        self.actions.internal.clear()
        self.actions.external.clear()
        self.ended = any(self._ends(node) for node in snapshot.configuration)

    def settle(self) -> None:
        """Take transitions until no event is left that is due now."""
        actions, kept, self.unheard = self.actions, None, []
        for done in range(MAX_MICROSTEPS):
            if self.ended:
                return
            if done >= PATIENCE:  # Brent's search for a cycle
                pending = len(actions.internal) + len(actions.external)
                queues = [[*actions.internal], [*actions.external]] if pending < PATIENCE else done
                now = self.snapshot(), queues, actions.data.system["_event"]
                if now == kept:
                    cause = "transitions chase each other for ever"
                    raise StepError(
                        f"step {self.steps}: stable is broken: {cause}", {"stable": cause}
                    )
                if done.bit_count() == 1:
                    kept = now
            chosen = self._select(None)
            if not chosen:
                if not (queue := actions.internal or actions.external):
                    return
                chosen = self._hear(queue.popleft())
            self._take(chosen)
        cause = f"the chart has not settled after the limit of {MAX_MICROSTEPS:,} microsteps"
        raise StepError(f"step {self.steps}: {cause}", {})

    def _hear(self, heard: Event) -> list[Transition]:
        self.actions.data.system["_event"] = heard
        chosen = self._select(heard["name"])
        if not chosen and heard["type"] == "platform" and heard["name"].startswith("error."):
            self.unheard.append(heard["name"])
            if not self.actions.quiet:
                message = f"{heard['data']}; no transition takes {heard['name']}"
                warnings.warn(message, InputWarning, stacklevel=2)
        return chosen

    def _select(self, name: str | None) -> list[Transition]:
        enabled: dict[Transition, None] = {}
        for leaf in sorted((node for node in self.configuration if not node.children), key=_ORDER):
            for each in (t for node in (leaf, *leaf.ancestors) for t in node.transitions):
                if _matches(each.events, name) and (
                    each in enabled or self.actions.holds(each.tag)
                ):
                    enabled[each] = None
                    break
        if len(enabled) < 2:
            return list(enabled)
        kept: dict[Transition, set[Node]] = {}
        for each in enabled:
            leaving = self._leaving(self._domain(each))
            rivals = [other for other, theirs in kept.items() if leaving & theirs]
            if all(other.source in each.source.ancestors for other in rivals):
                kept = {t: theirs for t, theirs in kept.items() if t not in rivals} | {
                    each: leaving
                }
        return list(kept)

    def _effective(self, targets: Sequence[Node]) -> list[Node]:
        """Targets, with each history replaced by what it stands for."""
        found: list[Node] = []
        for node in targets:
            if node.kind == "history" and node.initial:
                found += self.history.get(node) or self._effective(node.initial.targets)
            else:
                found.append(node)
        return found

    def _domain(self, transition: Transition) -> Node | None:
        """The state within which a transition stays; None if it has no target."""
        source, targets = transition.source, self._effective(transition.targets)
        inside = transition.internal or source is self.root
        for node in (source, *source.ancestors) if inside else source.ancestors:
            if targets and node.kind != "parallel" and all(node in t.ancestors for t in targets):
                return node
        return None

    def _leaving(self, domain: Node | None) -> set[Node]:
        return {node for node in self.configuration if domain in node.ancestors}

    def _take(self, transitions: Sequence[Transition]) -> None:
        self.fired += len(transitions)
        moves = [(each, self._domain(each)) for each in transitions]
        leaving = sorted({n for _, d in moves for n in self._leaving(d)}, key=_ORDER, reverse=True)
        for node in leaving:
            for history in node.histories:
                deep = history.tag.attributes.get("type") == "deep"
                self.history[history] = tuple(
                    each
                    for each in reversed(leaving)
                    if (
                        node in each.ancestors and not each.children
                        if deep
                        else each in node.children
                    )
                )
        for node in leaving:
            self._perform(node.tag.all("onexit"))
            self.configuration.remove(node)
        self._perform([each.tag for each in transitions])
        self._enter(moves)

    def _perform(self, blocks: Iterable[Tag]) -> None:
        for block in blocks:
            self.actions.perform(block)

    def _enter(self, moves: Sequence[tuple[Transition, Node | None]]) -> None:
        entering: dict[Node, list[Tag]] = {}
        for transition, domain in moves:
            self._add(transition.targets, domain, entering)
        for node in sorted(entering, key=_ORDER):
            self.configuration.add(node)
            if node in self._unbound:
                self._unbound -= {node}
                self.actions.bind(node.data)
            self._perform([*node.tag.all("onentry"), *entering[node]])
            if node.kind == "final":
                self._announce(node)

    def _add(
        self, targets: Sequence[Node], top: Node | None, entering: dict[Node, list[Tag]]
    ) -> None:
        """Note the states to enter for `targets` below `top`, each with its default actions."""
        effective = self._effective(targets)
        for node in effective:
            entering.setdefault(node, [])
            if node.initial:
                entering[node].append(node.initial.tag)
                self._add(node.initial.targets, node, entering)
        above = [up for node in effective for up in node.ancestors if top in up.ancestors]
        for node in above:
            entering.setdefault(node, [])
        for node in targets:
            unvisited = node.kind == "history" and node not in self.history
            if unvisited and node.initial and node.ancestors[0] in entering:
                entering[node.ancestors[0]].append(node.initial.tag)
        for node in (*effective, *above):
            for region in node.children if node.kind == "parallel" else ():
                if region not in entering:
                    self._add([region], node, entering)

    def _ends(self, node: Node) -> bool:
        return node.kind == "final" and node.ancestors[0] is self.root

    def _announce(self, final: Node) -> None:
        """Raise the done events of a final state that was entered, or end the chart."""
        if self._ends(final):
            self.ended = True
            self._perform(final.tag.all("onexit"))
            return
        parent, *above = final.ancestors
        given = [self.actions.payload(tag, lenient=True) for tag in final.tag.all("donedata")]
        data = given[0] if given else None
        self.actions.internal.append(new_event(f"done.state.{parent.id}", "platform", data=data))
        for node in above:
            if node.kind != "parallel" or not self._is_done(node):
                break
            self.actions.internal.append(new_event(f"done.state.{node.id}", "platform"))

    def _is_done(self, node: Node) -> bool:
        if node.kind == "parallel":
            return all(self._is_done(region) for region in node.children)
        return any(each.kind == "final" and each in self.configuration for each in node.children)


def _matches(descriptors: Sequence[str], name: str | None) -> bool:
    if name is None:
        return not descriptors
    return any(each in ("*", "", name) or name.startswith(f"{each}.") for each in descriptors)
