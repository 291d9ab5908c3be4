"""Executable content, and the queues of events that it fills."""

import logging
import re
from collections import deque
from collections.abc import Callable, Sequence
from fractions import Fraction
from heapq import heappush
from typing import Any

from tropism.design.machines.scxml.document import Tag
from tropism.design.machines.scxml.values import DataModel, ExecutionError, as_text

PROCESSOR = "http://www.w3.org/TR/scxml/#SCXMLEventProcessor"
SESSION = "1"
ADDRESS = f"#_scxml_{SESSION}"

Event = dict[str, Any]

_DELAY = re.compile(r"\s*(\d{1,18}\.?\d{0,18}|\.\d{1,18})\s*(ms|s|m|h|d)?\s*")
_SECONDS: dict[str | None, Fraction | int] = {
    None: Fraction(1, 1000),
    "ms": Fraction(1, 1000),
    "s": 1,
    "m": 60,
    "h": 3600,
    "d": 86400,
}


def new_event(name: str, kind: str, **fields: Any) -> Event:
    """What a chart sees as `_event`."""
    blank = dict.fromkeys(("sendid", "origin", "origintype", "invokeid", "data"))
    return {"name": name, "type": kind, **blank, **fields}


class Actions:
    """The data, the virtual `clock` and the pending events of a session."""

    def __init__(self, root: Tag, is_active: Callable[[str], bool]) -> None:
        name, language = root.attributes.get("name"), root.attributes.get("datamodel")
        processors = {key: {"location": ADDRESS} for key in (PROCESSOR, "scxml")}
        system = {"_event": None, "_name": name, "_sessionid": SESSION, "_ioprocessors": processors}
        self.data = DataModel(system, is_active, ecmascript=language == "ecmascript")
        self.internal: deque[Event] = deque()
        self.external: deque[Event] = deque()
        self.delayed: list[tuple[Fraction, int, Event]] = []
        self.clock, self.timers, self.identifiers = Fraction(0), 0, 0
        self.quiet = False

    def fail(self, tag: Tag, error: ExecutionError) -> None:
        """Raise `error.execution` in the chart. A second argument of `error` is a send's id."""
        cause, sendid = (*error.args, None)[:2]
        data = f"{tag.place}: {cause}"
        self.internal.append(new_event("error.execution", "platform", sendid=sendid, data=data))

    def holds(self, tag: Tag) -> bool:
        """Whether an element's `cond` is true. One without a value is false, and an error."""
        try:
            condition = tag.attributes.get("cond")
            return condition is None or self.data.is_true(self.data.value(condition))
        except ExecutionError as error:
            self.fail(tag, error)
            return False

    def perform(self, block: Tag) -> None:
        """Carry out a block of actions, up to the first that fails."""
        for action in block.children:
            try:
                self._do([action])
            except ExecutionError as error:
                self.fail(action, error)
                return

    def bind(self, data: Sequence[Tag]) -> None:
        """Give `<data>` their first values."""
        for each in data:
            try:
                self.data.assign(each.attributes["id"], self._value(each))
            except ExecutionError as error:
                self.fail(each, error)

    def payload(self, tag: Tag, *, lenient: bool = False) -> Any:
        """The data of a `<send>` or, leaving out what fails, of a `<donedata>`."""
        record = {
            name: self.data.value(name) for name in tag.attributes.get("namelist", "").split()
        }
        for part in tag.children:
            try:
                if part.name == "content":
                    return self._value(part)
                text = part.attributes.get("expr", part.attributes.get("location", ""))
                record[part.attributes["name"]] = self.data.value(text)
            except ExecutionError as error:
                if not lenient:
                    raise
                self.fail(part, error)
        return record or None

    def _value(self, tag: Tag) -> Any:
        if "expr" in tag.attributes:
            return self.data.value(tag.attributes["expr"])
        try:
            return DataModel({}, bool).value(tag.text) if tag.text else None
        except ExecutionError:
            return " ".join(tag.text.split())

    def _either(self, tag: Tag, key: str) -> str | None:
        if f"{key}expr" in tag.attributes:
            return as_text(self.data.value(tag.attributes[f"{key}expr"]))
        return tag.attributes.get(key)

    def _do(self, actions: Sequence[Tag]) -> None:
        for tag in actions:
            match tag.name:
                case "raise":
                    self.internal.append(new_event(tag.attributes["event"], "internal"))
                case "assign":
                    self.data.assign(tag.attributes["location"], self._value(tag))
                case "send":
                    self._send(tag)
                case "cancel":
                    sendid = self._either(tag, "sendid") or ""
                    self.delayed = sorted(x for x in self.delayed if x[2]["sendid"] != sendid)
                case "if":
                    self._choose(tag)
                case "foreach":
                    self._repeat(tag)
                case "log":
                    value = as_text(self._value(tag)) if tag.attributes.get("expr") else None
                    line = ": ".join(filter(None, (tag.attributes.get("label"), value)))
                    if not self.quiet:
                        printable = "".join(c if c.isprintable() else " " for c in line)
                        logging.getLogger("tropism.scxml").warning("%s", printable)

    def _choose(self, tag: Tag) -> None:
        chosen = self.holds(tag)
        for child in tag.children:
            if child.name in ("elseif", "else"):
                if chosen:
                    return
                chosen = self.holds(child)
            elif chosen:
                self._do([child])

    def _repeat(self, tag: Tag) -> None:
        items = self.data.value(tag.attributes["array"])
        if not isinstance(items, list):
            raise ExecutionError(f'"{tag.attributes["array"]}" is not a list')
        names = [tag.attributes[key] for key in ("item", "index") if key in tag.attributes]
        for name in names:
            self.data.declare(name)
        for index, item in enumerate(items):
            for name, value in zip(names, (item, index), strict=False):
                self.data.assign(name, value)
            self._do(tag.children)

    def _send(self, tag: Tag) -> None:
        sendid = tag.attributes.get("id")
        try:
            if "idlocation" in tag.attributes:
                self.identifiers += 1
                sendid = f"send.{self.identifiers}"
                self.data.assign(tag.attributes["idlocation"], sendid)
            self._dispatch(tag, sendid)
        except ExecutionError as error:
            raise ExecutionError(error.args[0], sendid) from None

    def _dispatch(self, tag: Tag, sendid: str | None) -> None:
        name, target, kind, delay = (
            self._either(tag, k) for k in ("event", "target", "type", "delay")
        )
        if kind not in (None, PROCESSOR, "scxml") or not (target or "#_").startswith("#_"):
            raise ExecutionError("nothing is sent outside the chart")
        if not (time := _DELAY.fullmatch(delay or "0")):
            raise ExecutionError(f'"{delay}" is not a delay such as 2s or 500ms')
        wait, fields = (
            Fraction(time[1]) * _SECONDS[time[2]],
            {"sendid": sendid, "data": self.payload(tag)},
        )
        if target == "#_internal":
            self.internal.append(new_event(name or "", "internal", **fields))
        elif target and target != ADDRESS:
            data = f'{tag.place}: there is no session "{target}"'
            self.internal.append(
                new_event("error.communication", "platform", sendid=sendid, data=data)
            )
        else:
            sent = new_event(name or "", "external", origin=ADDRESS, origintype=PROCESSOR, **fields)
            if wait:
                self.timers += 1
                heappush(self.delayed, (self.clock + wait, self.timers, sent))
            else:
                self.external.append(sent)
