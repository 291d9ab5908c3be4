"""The ECMAScript data model, on QuickJS. The engine has no files, network or processes."""

import json
import re
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from tropism.core.errors import InputError, needs_extra
from tropism.core.files import parse_xml
from tropism.design.machines.scxml.datamodel import Event, ExecutionError, Host, LimitError, Probe
from tropism.design.machines.scxml.syntax import prepare

with needs_extra("design"):
    import quickjs

MAX_SECONDS = 5.0
"""The CPU time that one expression or script may take."""
MAX_MEMORY = 2**28
"""The bytes that one chart's data may take."""
MAX_CHECK_MEMORY = 2**30
"""The same, with the states that a check has saved."""
MAX_JOBS = 100_000
"""The reactions to promises that one expression or script may set off."""

_STALE = Event("", "")
_REFLECTS = r"eval|Function|this|globalThis|constructor|\\u"
_NEEDS = {
    "event": re.compile(rf"_event|{_REFLECTS}"),
    "active": re.compile(rf"\bIn\b|_event|{_REFLECTS}"),
    "jobs": re.compile(r"Promise|async|queueMicrotask"),
}


@lru_cache(maxsize=16_384)
def _needs(source: str) -> frozenset[str]:
    """What a text may use. Until some text does, the engine is spared the calls that supply it."""
    return frozenset(name for name, words in _NEEDS.items() if words.search(source))


@cache
def _runtime() -> bytes:
    source = Path(__file__).with_name("runtime.js").read_text(encoding="utf-8")
    return bytes(quickjs.Context().compile(source))


class Ecmascript:
    """A `DataModel` whose variables are those of the global object."""

    def __init__(self, system: Mapping[str, Any], host: Host) -> None:
        self.event: Event | None = None
        self.active: frozenset[str] = frozenset()
        self._host, self._context = host, quickjs.Context()
        settings = json.dumps(system), host.seed % 2**31, time.time() * 1000, host.checking
        self._function: Callable[[str], Any] = cache(
            self._context.eval_bytecode(_runtime())(*settings)
        )
        self._context.set_time_limit(MAX_SECONDS)
        self._memory = MAX_CHECK_MEMORY if host.checking else MAX_MEMORY
        self._context.set_memory_limit(self._memory)
        self._told_event: Event | None = None
        self._told_active, self._told_clock = self.active, 0
        self._needs: set[str] = set()
        self._open_functions: set[str] = set()
        self._prepared: dict[tuple[str, str], str] = {}
        self._has_closures = False
        self._key: Hashable = None
        self._saved: Any = None

    def _call(self, name: str, *arguments: Any) -> Any:
        try:
            return self._function(name)(*arguments)
        except quickjs.JSException as error:
            raise self._stopped(error) from None

    def _stopped(self, error: Exception) -> LimitError:
        self._context.set_memory_limit(2 * self._memory)  # leaves room to show the last state
        cause = str(error).partition("\n")[0].removeprefix("InternalError: ")
        return LimitError(
            f"the chart's ECMAScript was stopped ({cause.replace('null', 'out of memory')}); the "
            f"limits are {MAX_SECONDS:g} s for an expression or script, and "
            f"{self._memory / 2**20:g} MiB"
        )

    def _checked(self, name: str, source: str, *arguments: Any) -> Any:
        answer = self._call(name, *arguments)
        if answer[0] == "?":
            answer = answer[1:]
            self._drain()
        if answer[0] == "!":
            shown = " ".join(source.split())
            shown = shown if len(shown) <= 80 else f"{shown[:80]}…"
            raise ExecutionError(f'"{shown}" fails: {json.loads(answer[1:])}')
        return json.loads(answer)

    def _run(self, name: str, source: str, *arguments: Any) -> Any:
        """Run some of the chart's code, which may see the event and change any variable."""
        self._key = self._saved = None
        self._needs |= _needs(source)
        if "active" in self._needs and self._told_active != self.active:
            self._told_active = self.active
            self._call("setActive", json.dumps([*self.active]))
        if self._told_clock != self._host.clock:
            self._told_clock = self._host.clock
            self._call("setClock", self._host.clock / 1e6)
        if "event" in self._needs and self._told_event is not self.event:
            event = self._told_event = self.event
            fields = event and event._replace(data=None)._asdict()
            self._checked("setEvent", "_event", json.dumps(fields), event and event.data)
        try:
            return self._checked(name, source, *arguments)
        finally:
            if "jobs" in self._needs:
                self._finish_jobs()
                self._drain()

    def _finish_jobs(self) -> None:
        try:
            if all(self._context.execute_pending_job() for _ in range(MAX_JOBS)):
                raise LimitError(f"promises go on past the limit of {MAX_JOBS:,} reactions")
        except quickjs.JSException as error:
            raise self._stopped(error) from None

    def _drain(self) -> None:
        if (news := self._call("drain")) == "[[],[],[]]":
            return
        probes, doubts, printed = json.loads(news)
        self._host.probes |= {Probe(Ecmascript, tuple(path), *rest) for path, *rest in probes}
        self._host.doubts |= {f"the chart {each}": None for each in doubts}
        for line in printed:
            self._host.log(line)

    def _code(self, source: str, use: str = "value") -> str:
        if (source, use) not in self._prepared:
            program = prepare(source, use, self._host.checking)
            self._open_functions |= program.open_functions
            self._prepared[source, use] = program.text
        return self._prepared[source, use]

    def declare(self, name: str) -> None:
        """Make a variable without a value, unless there is one."""
        self._run("declare", name, name.strip())

    def holds(self, condition: str) -> bool:
        """Whether a condition is true."""
        return bool(self._run("holds", condition, self._code(condition, "truth")))

    def literal(self, expression: str) -> str:
        """A copy of an expression's value, as a literal."""
        return str(self._run("literal", expression, self._code(expression)))

    def text(self, expression: str, *, logged: bool = False) -> str:
        """An expression's value as text. An object that is `logged` is written as JSON."""
        code = self._code(expression, "read" if logged else "value")
        return str(self._run("logged" if logged else "text", expression, code))

    def assign(self, location: str, expression: str | None) -> None:
        """Set a variable or a part of one; without an expression, to `undefined`."""
        expression = expression or "undefined"
        self._run("assign", f"{location} = {expression}", location, self._code(expression))

    def execute(self, script: str) -> None:
        """Run a script in the global scope."""
        constants = prepare(script, "script", self._host.checking).constants
        self._run("execute", script, self._code(script, "script"), json.dumps(constants))

    def content(self, text: str) -> str:
        """JSON or another literal as it is, XML as a document, and anything else as a string."""
        text = text.strip()
        try:
            if text.startswith("<"):
                tree = ["#document", {}, [_tree(parse_xml(text.encode(), "content"))]]
                return f"$xml({json.dumps(tree)}, {json.dumps(text)})"
            if text.startswith(("[", "{", "'")):
                return self.literal(text)
            json.loads(text)
        except (ValueError, ExecutionError, InputError):
            return json.dumps(" ".join(text.split()))
        return text

    def begin_loop(self, array: str) -> int:
        """Keep a shallow copy of an array, and count its items."""
        return int(self._run("beginLoop", array, self._code(array)))

    def take_item(self, location: str, index: int) -> None:
        """Assign an item of the last array that was kept."""
        self._run("takeItem", location, location, index)

    def end_loop(self) -> None:
        """Drop the last array that was kept."""
        self._call("endLoop")

    def variables(self) -> dict[str, Any]:
        """The variables that are not functions. `undefined` is None."""
        try:
            return dict(json.loads(self._checked("variables", "the data")))
        except (ExecutionError, RecursionError) as error:
            raise InputError(f"the chart's data cannot be shown: {error}") from None

    def key(self) -> Hashable:
        """The heap as text. Data that is partly hidden equals no other, unless it is checked."""
        if self._key is None:
            try:
                self._key, hidden, functions = self._checked("key", "the data")
            except ExecutionError as error:
                raise LimitError(f"the chart's data cannot be compared: {error}") from None
            self._has_closures |= not self._open_functions.issuperset(functions)
            if self._has_closures:
                self._host.doubts["the chart keeps a closure, whose variables are hidden"] = None
            if not self._host.checking and (hidden or self._has_closures):
                self._key = object()
        return self._key

    def save(self) -> Any:
        """The present data, for `restore`."""
        if self._saved is None:
            self._saved = self.key(), self._call("save")  # the heap that `key` has walked
        return self._saved

    def restore(self, saved: Any) -> None:
        """Go back to saved data."""
        self._told_event = _STALE  # the chart may have changed the data of the last event
        if saved is not self._saved:
            self._call("restore", saved[1])
            self._key, self._saved = saved[0], saved

    def audit(self) -> None:
        """Note a doubt if the chart has put data into a built-in object."""
        self._drain()
        if self._call("changedBuiltIns"):
            self._host.doubts["the chart keeps data in a built-in object"] = None

    @staticmethod
    def outcomes(probes: Sequence[Probe], literals: Sequence[str | None]) -> list[Hashable]:
        """For each JSON value, or None for `undefined`, what all the probes make of it."""
        forms = {"truth": "!!v", "typeof": "typeof v"}
        tests = [forms.get(each.operator, f"v {each.operator} {each.operand}") for each in probes]
        values = ",".join(each or "undefined" for each in literals)
        source = f"JSON.stringify([{values}].map(v => [{','.join(tests)}].join()))"
        return list(json.loads(quickjs.Context().eval(source)))


@lru_cache(maxsize=16_384)
def is_expression(text: str) -> bool:
    """Whether a text has the syntax of an ECMAScript expression. It is not run."""
    try:
        quickjs.Context().compile(f"({text.strip().rstrip(';')}\n)")
    except quickjs.JSException:
        return False
    return True


def _tree(element: Any) -> list[Any]:
    """An XML element as its name, its attributes, and its texts and children in order."""
    parts = [element.text]
    for child in element:
        parts += [_tree(child) if isinstance(child.tag, str) else None, child.tail]
    return [element.tag.rpartition("}")[2], dict(element.attrib), [*filter(None, parts)]]
