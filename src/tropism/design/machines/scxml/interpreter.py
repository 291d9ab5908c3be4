"""One chart at work: the algorithm of appendix D of the W3C recommendation."""

import json
import warnings
from collections.abc import Hashable, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from tropism.core.errors import InputError, InputWarning
from tropism.design.machines.scxml.actions import Actions
from tropism.design.machines.scxml.datamodel import Event, ExecutionError, LimitError
from tropism.design.machines.scxml.document import CHART_TYPES, Node, Tag, Transition
from tropism.design.machines.scxml.events import Mail
from tropism.design.machines.scxml.library import Definition

MAX_SESSIONS = 200
"""Invoked charts that run at one time."""

_ORDER = attrgetter("order")


class Saved(NamedTuple):
    """All that decides what a settled chart does next, with the charts that it has invoked."""

    configuration: frozenset[Node]
    history: dict[Node, tuple[Node, ...]]
    unbound: frozenset[Node]
    data: Any
    identifiers: int
    invokeid: str | None
    ended: bool
    addresses: dict[str, str]
    invoked: "dict[Tag, tuple[Interpreter, Saved]]"


class Interpreter:
    """A chart's active states and data, and the charts that it has `invoked`.

    It is made once for each `<invoke>`, and `start` takes it back to its beginning.
    """

    def __init__(self, definition: Definition, session: str, mail: Mail) -> None:
        self.definition, self.root, self.mail = definition, definition.nodes[0], mail
        self.actions = Actions(definition, session, mail)
        self.configuration: set[Node] = set()
        self.entered: set[Node] = set()  # at any time, even before a `restore`
        self.history: dict[Node, tuple[Node, ...]] = {}
        self.invoked: dict[Tag, Interpreter] = {}
        self.ended = self._resting = False
        self._to_invoke: set[Node] = set()
        self._made: dict[tuple[Tag, Definition], Interpreter] = {}
        self._late = self.root.tag.attributes.get("binding") == "late"
        self._unbound = frozenset(node for node in definition.nodes[1:] if self._late and node.data)
        for data in (each for node in definition.nodes for each in node.data):
            try:
                self.actions.data.declare(data.attributes["id"])
            except ExecutionError as error:
                raise InputError(f"{data.place}: {error}") from None
        self._blank: Saved | None = None

    def start(self, given: dict[str, str]) -> None:
        """Bind the data, with the literals that are `given`, and enter the first states."""
        self.mail.running.add(self.actions.session)
        self._resting = False
        self.actions.bind(self.root.data, given)
        for node in [] if self._late else self.definition.nodes[1:]:
            self.actions.bind(node.data, {})
        for script in self.root.tag.all("script"):
            self.actions.perform([script])
        self._enter([(self.root.initial, self.root)] if self.root.initial else [])

    def family(self) -> "Iterator[Interpreter]":
        """This chart, and all that run under it."""
        yield self
        for each in self.invoked.values():
            yield from each.family()

    def listeners(self) -> "Iterator[Interpreter]":
        """This chart, and those to which its events are forwarded."""
        yield self
        for tag, each in self.invoked.items():
            if tag.attributes.get("autoforward") == "true":
                yield from each.listeners()

    def audit(self) -> None:
        """Have the data model of each chart that has run look for hidden data."""
        self.actions.data.audit()
        for each in self._made.values():
            each.audit()

    def key(self) -> Hashable:
        """A value that is equal for charts that will behave alike."""
        return (
            frozenset(self.configuration),
            frozenset(self.history.items()),
            self._unbound,
            self.actions.data.key(),
            self.actions.identifiers,
            self.actions.invokeid,
            tuple((each, each.key()) for each in self.invoked.values()),
        )

    def save(self) -> Saved:
        """The present state, for `restore`."""
        return Saved(
            frozenset(self.configuration),
            dict(self.history),
            self._unbound,
            self.actions.data.save(),
            self.actions.identifiers,
            self.actions.invokeid,
            self.ended,
            dict(self.actions.addresses),
            {tag: (each, each.save()) for tag, each in self.invoked.items()},
        )

    def restore(self, saved: Saved) -> None:
        """Go back to a settled state."""
        actions = self.actions
        self.configuration, self.history = set(saved.configuration), dict(saved.history)
        self._unbound, self.ended, self._resting = saved.unbound, saved.ended, True
        self._to_invoke.clear()
        actions.identifiers, actions.invokeid = saved.identifiers, saved.invokeid
        actions.addresses, actions.cancelled = dict(saved.addresses), False
        actions.internal.clear()
        actions.data.restore(saved.data)
        actions.data.event = None
        actions.data.active = frozenset(node.id for node in saved.configuration)
        self.invoked = {tag: each for tag, (each, _) in saved.invoked.items()}
        for each, theirs in saved.invoked.values():
            each.restore(theirs)

    def advance(self) -> bool:
        """Take one microstep, or start what is to be invoked. False if the chart is at rest."""
        if self.ended or self._resting:
            return False
        if chosen := self._select(None):
            self._take(chosen)
        elif self.actions.internal:
            self.actions.data.event = event = self.actions.internal.popleft()
            self._answer(event)
        elif self._to_invoke:
            nodes, self._to_invoke = sorted(self._to_invoke, key=_ORDER), set()
            for node in nodes:
                for tag in node.invokes:
                    try:
                        self._invoke(node, tag)
                    except ExecutionError as error:
                        self.actions.fail(tag, error)
        else:
            self._resting = True
        return not self._resting

    def receive(self, event: Event) -> None:
        """Take the microstep that an external event sets off."""
        self.actions.data.event, self._resting = event, False
        for tag, each in self.invoked.items():
            if event.invokeid == each.actions.invokeid:
                self.actions.finalize(tag)
            if tag.attributes.get("autoforward") == "true":
                self.mail.send(self.actions.session, each.actions.session, event)
        self._answer(event)

    def _answer(self, event: Event) -> None:
        chosen = self._select(event.name)
        if not chosen and event.type == "platform" and event.name.startswith("error."):
            message = f"{json.loads(event.data or '0')}; no transition takes {event.name}"
            self.mail.unheard.append(message)
            if not self.mail.checking:
                warnings.warn(message, InputWarning, stacklevel=2)
        self._take(chosen)

    def _invoke(self, node: Node, tag: Tag) -> None:
        actions, position = self.actions, f"{node.order}-{node.invokes.index(tag)}"
        if (kind := actions.either(tag, "type")) not in CHART_TYPES:
            raise actions.refuse(tag, f'only charts are invoked, not "{kind}"')
        if len(self.mail.running) > MAX_SESSIONS:
            raise LimitError(f"{tag.place}: more than the limit of {MAX_SESSIONS} charts run")
        invokeid = actions.identify(tag, node.id) or f"{node.id}.{position}"
        source, content = actions.either(tag, "src"), ""
        for part in tag.all("content"):
            expression = part.attributes.get("expr")
            content = actions.data.text(expression) if expression else part.text
        if source is None and not content.lstrip().startswith("<"):
            raise ExecutionError("<invoke> needs a chart, in src= or in <content>")
        given = actions.parameters(tag)
        definition = self.definition.invoked(source, content, tag.place)
        if (tag, definition) not in self._made:
            session = f"{actions.session}.{position}"
            self._made[tag, definition] = Interpreter(definition, session, self.mail)
        child = self.invoked[tag] = self._made[tag, definition]
        child._blank = child._blank or child.save()
        child.restore(child._blank)
        child.actions.invokeid = invokeid
        child.actions.addresses["#_parent"] = actions.session
        actions.addresses[f"#_{invokeid}"] = child.actions.session
        child.start(given)

    def _cancel(self, tag: Tag) -> None:
        if child := self.invoked.pop(tag, None):
            self.actions.addresses.pop(f"#_{child.actions.invokeid}", None)
            child.actions.cancelled = True
            if not child.ended:
                child._exit(sorted(child.configuration, key=_ORDER, reverse=True))
                child._stop()

    def _stop(self) -> None:
        """End the session, and drop the events that it has delayed or has yet to receive."""
        session, mail = self.actions.session, self.mail
        self.ended = True
        mail.running.discard(session)
        mail.cancel(session)
        for letter in [each for each in mail.queue if each[0] == session]:
            mail.queue.remove(letter)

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
        self.mail.fired += len(transitions)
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
        self._exit(leaving)
        self._perform([each.tag for each in transitions])
        self._enter(moves)

    def _exit(self, leaving: Sequence[Node]) -> None:
        for node in leaving:
            self._perform(node.tag.all("onexit"))
            self._to_invoke.discard(node)
            for tag in node.invokes:
                self._cancel(tag)
            self.configuration.remove(node)
            self.actions.data.active -= {node.id}

    def _perform(self, blocks: Iterable[Tag]) -> None:
        for block in blocks:
            self.actions.perform(block.children)

    def _enter(self, moves: Sequence[tuple[Transition, Node | None]]) -> None:
        entering: dict[Node, list[Tag]] = {}
        for transition, domain in moves:
            self._add(transition.targets, domain, entering)
        for node in sorted(entering, key=_ORDER):
            self.configuration.add(node)
            self.entered.add(node)
            self.actions.data.active |= {node.id}
            if node.invokes:
                self._to_invoke.add(node)
            if node in self._unbound:
                self._unbound -= {node}
                self.actions.bind(node.data, {})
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

    def _announce(self, final: Node) -> None:
        """Raise the done events of a final state that was entered, or end the chart."""
        actions, (parent, *above) = self.actions, final.ancestors
        if parent is self.root:
            self._perform(final.tag.all("onexit"))
            self._stop()
        given = [actions.payload(tag, lenient=True) for tag in final.tag.all("donedata")]
        data = given[0] if given else None
        if parent is self.root:
            if invoker := actions.addresses.get("#_parent"):
                actions.post(invoker, Event(f"done.invoke.{actions.invokeid}", "platform", data))
            return
        actions.internal.append(Event(f"done.state.{parent.id}", "platform", data))
        for node in above:
            if node.kind != "parallel" or not self._is_done(node):
                break
            actions.internal.append(Event(f"done.state.{node.id}", "platform"))

    def _is_done(self, node: Node) -> bool:
        if node.kind == "parallel":
            return all(self._is_done(region) for region in node.children)
        return any(each.kind == "final" and each in self.configuration for each in node.children)


def _matches(descriptors: Sequence[str], name: str | None) -> bool:
    if name is None:
        return not descriptors
    return any(each in ("*", "", name) or name.startswith(f"{each}.") for each in descriptors)
