"""Executable content, and the queues of events that it fills."""

import json
import re
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal

from tropism.design.machines.scxml.datamodel import DataModel, Event, ExecutionError
from tropism.design.machines.scxml.document import Tag
from tropism.design.machines.scxml.events import PROCESSOR, SECOND, Mail
from tropism.design.machines.scxml.library import Definition

_DELAY = re.compile(r"\s*(\d{1,18}\.?\d{0,30}|\.\d{1,30})\s*(ms|s|m|h|d)?\s*", re.IGNORECASE)
_UNITS = {"ms": SECOND // 1000, "s": SECOND, "m": 60 * SECOND, "h": 3600 * SECOND}
_UNITS["d"] = 24 * _UNITS["h"]


class Actions:
    """The data and the internal queue of one chart, whose session id is `session`.

    `addresses` gives the session ids that `#_parent` and the ids of invocations stand for.
    An invoked chart knows its own `invokeid`, and sends nothing once it is `cancelled`.
    """

    def __init__(self, definition: Definition, session: str, mail: Mail) -> None:
        self.session, self.mail, self.origin = session, mail, f"#_scxml_{session}"
        system = {
            "_name": definition.nodes[0].tag.attributes.get("name"),
            "_sessionid": session,
            "_ioprocessors": {key: {"location": self.origin} for key in (PROCESSOR, "scxml")},
        }
        self.data: DataModel = definition.language(system, mail)
        self.internal: deque[Event] = deque()
        self.addresses: dict[str, str] = {}
        self.invokeid: str | None = None
        self.cancelled, self.identifiers = False, 0

    def fail(self, tag: Tag, error: ExecutionError) -> None:
        """Raise `error.execution` in the chart. A second argument of `error` is a send's id."""
        cause, sendid = (*error.args, None)[:2]
        data = json.dumps(f"{tag.place}: {cause}")
        self.internal.append(Event("error.execution", "platform", data, sendid))

    def holds(self, tag: Tag) -> bool:
        """Whether an element's `cond` is true. One without a value is false, and an error."""
        try:
            condition = tag.attributes.get("cond")
            return condition is None or self.data.holds(condition)
        except ExecutionError as error:
            self.fail(tag, error)
            return False

    def perform(self, actions: Sequence[Tag]) -> None:
        """Carry out a block of actions, up to the first that fails."""
        for action in actions:
            try:
                self._do(action)
            except ExecutionError as error:
                self.fail(action, error)
                return

    def bind(self, data: Sequence[Tag], given: dict[str, str]) -> None:
        """Give `<data>` their first values, or the literals that an invoking chart has `given`."""
        for each in data:
            name = each.attributes["id"]
            try:
                if expression := given.get(name) or self._expression(each):
                    self.data.assign(name, expression)
            except ExecutionError as error:
                self.fail(each, error)

    def parameters(self, tag: Tag, *, lenient: bool = False) -> dict[str, str]:
        """The literals of a `namelist` and of each `<param>`; if `lenient`, less what fails."""
        names = tag.attributes.get("namelist", "").split()
        record = {name: self.data.literal(name) for name in names}
        for part in tag.all("param"):
            try:
                text = part.attributes.get("expr", part.attributes.get("location", "null"))
                record[part.attributes["name"]] = self.data.literal(text)
            except ExecutionError as error:
                if not lenient:
                    raise
                self.fail(part, error)
        return record

    def payload(self, tag: Tag, *, lenient: bool = False) -> str | None:
        """The data of a `<send>` or, leaving out what fails, of a `<donedata>`."""
        for part in tag.all("content"):
            try:
                expression = self._expression(part)
                return expression and self.data.literal(expression)
            except ExecutionError as error:
                if not lenient:
                    raise
                self.fail(part, error)
        record = self.parameters(tag, lenient=lenient)
        fields = ",".join(f"{json.dumps(name)}:{value}" for name, value in record.items())
        return f"{{{fields}}}" if record else None

    def finalize(self, invoke: Tag) -> None:
        """Carry out an `<invoke>`'s `<finalize>`, on an event from the chart that it started.

        An empty one writes the event's fields back to the locations that the chart was given.
        """
        locations = {name: name for name in invoke.attributes.get("namelist", "").split()}
        for part in invoke.all("param"):
            if "location" in part.attributes:
                locations[part.attributes["name"]] = part.attributes["location"]
        for block in invoke.all("finalize"):
            self.perform(block.children)
            for name, location in () if block.children else locations.items():
                with suppress(ExecutionError):  # The event has no data.
                    value = self.data.literal(f"_event.data[{json.dumps(name)}]")
                    if value not in ("undefined", "null"):
                        self.data.assign(location, value)

    def either(self, tag: Tag, key: str) -> str | None:
        """An attribute, or the value of its twin that ends in `expr`."""
        if f"{key}expr" in tag.attributes:
            return self.data.text(tag.attributes[f"{key}expr"])
        return tag.attributes.get(key)

    def identify(self, tag: Tag, prefix: str) -> str | None:
        """An element's `id`, or a new one that is stored at its `idlocation`."""
        if "idlocation" not in tag.attributes:
            return tag.attributes.get("id")
        self.identifiers += 1
        identifier = f"{prefix}.{self.identifiers}"
        self.data.assign(tag.attributes["idlocation"], json.dumps(identifier))
        return identifier

    def post(self, receiver: str, event: Event, delay: int = 0) -> None:
        """Send an event to a session. One to the invoking chart says which invocation sent it."""
        if not self.cancelled:
            invokeid = self.invokeid if receiver == self.addresses.get("#_parent") else None
            sent = event._replace(origin=self.origin, origintype=PROCESSOR, invokeid=invokeid)
            self.mail.send(self.session, receiver, sent, delay)

    def refuse(self, tag: Tag, cause: str) -> ExecutionError:
        """The error for what another processor may do, and so leaves a check in doubt."""
        self.mail.doubts[f"{tag.place}: {cause}"] = None
        return ExecutionError(cause)

    def _expression(self, tag: Tag) -> str | None:
        if "expr" in tag.attributes:
            return tag.attributes["expr"]
        return self.data.content(tag.text) if tag.text else None

    def _do(self, tag: Tag) -> None:
        match tag.name:
            case "raise":
                self.internal.append(Event(tag.attributes["event"], "internal"))
            case "assign":
                self.data.assign(tag.attributes["location"], self._expression(tag))
            case "script":
                self.data.execute(tag.text)
            case "send":
                self._send(tag)
            case "cancel":
                self.mail.cancel(self.session, self.either(tag, "sendid") or "")
            case "if":
                self._choose(tag)
            case "foreach":
                self._repeat(tag)
            case "log":
                expression = tag.attributes.get("expr")
                value = expression and self.data.text(expression, logged=True)
                self.mail.log(": ".join(filter(None, (tag.attributes.get("label"), value))))

    def _choose(self, tag: Tag) -> None:
        chosen = self.holds(tag)
        for child in tag.children:
            if child.name in ("elseif", "else"):
                if chosen:
                    return
                chosen = self.holds(child)
            elif chosen:
                self._do(child)

    def _repeat(self, tag: Tag) -> None:
        item, index = tag.attributes["item"], tag.attributes.get("index")
        count = self.data.begin_loop(tag.attributes["array"])
        try:
            for name in filter(None, (item, index)):
                self.data.declare(name)
            for at in range(count):
                self.data.take_item(item, at)
                if index:
                    self.data.assign(index, str(at))
                for child in tag.children:
                    self._do(child)
        finally:
            self.data.end_loop()

    def _send(self, tag: Tag) -> None:
        sendid = self.identify(tag, "send")
        try:
            self._dispatch(tag, sendid)
        except ExecutionError as error:
            raise ExecutionError(error.args[0], sendid) from None

    def _dispatch(self, tag: Tag, sendid: str | None) -> None:
        name, target, kind, delay = (
            self.either(tag, key) for key in ("event", "target", "type", "delay")
        )
        if kind not in (None, PROCESSOR, "scxml") or not (target or "#_").startswith("#_"):
            raise self.refuse(tag, "nothing is sent outside the chart")
        if not (time := _DELAY.fullmatch(delay or "0")):
            raise ExecutionError(f'"{delay}" is not a delay such as 2s or 500ms')
        event = Event(name or "", "external", self.payload(tag), sendid)
        target = target or self.origin
        receiver = self.addresses.get(target, target.removeprefix("#_scxml_"))
        if target == "#_internal":
            self.internal.append(event._replace(type="internal"))
        elif receiver in self.mail.running:
            self.post(receiver, event, round(Decimal(time[1]) * _UNITS[(time[2] or "ms").lower()]))
        else:
            data = json.dumps(f'{tag.place}: there is no session "{target}"')
            self.internal.append(Event("error.communication", "platform", data, sendid))
