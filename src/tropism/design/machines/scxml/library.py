"""Charts as they are read: from a file, or from the text that another chart holds."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tropism.core.files import PathLike, parse_xml, read_xml
from tropism.design.machines.scxml.document import MAX_CHART_BYTES, Node, file_beside, read_nodes
from tropism.design.machines.scxml.languages import Language, language_of
from tropism.design.xmi.files import Element


@dataclass(frozen=True, eq=False, repr=False)
class Definition:
    """A chart's root and states, its language, and the `folder` of the files that it names."""

    nodes: list[Node]
    language: Language
    folder: Path

    @cached_property
    def descriptors(self) -> list[str]:
        """The event names that transitions begin with, sorted. Wildcards are left out."""
        named = {name for node in self.nodes for each in node.transitions for name in each.events}
        return sorted(named - {"*", ""})

    @cached_property
    def hears_any(self) -> bool:
        """Whether any event may move it, through a wildcard or an eventless condition."""
        transitions = (each for n in self.nodes if n.kind != "history" for each in n.transitions)
        return any(not each.events or {"*", ""} & {*each.events} for each in transitions)

    @cached_property
    def quoted_names(self) -> frozenset[str]:
        """The names that its code quotes or puts after a dot, as it does a field of event data."""
        code = (text for tag in self.nodes[0].tag.walk() for text in (*tag.expressions, tag.text))
        found = (re.findall(r"""\.(\w+)|['"]([\w.:-]+)['"]""", text) for text in code)
        return frozenset(dotted or quoted for each in found for dotted, quoted in each)

    def unheard(self, events: Iterable[str]) -> list[str]:
        """Those events that no transition takes and no code names. `a.*` stands for longer ones."""
        taken = {name for node in self.nodes for each in node.transitions for name in each.events}
        forwards = (tag.attributes.get("autoforward") for n in self.nodes for tag in n.invokes)
        if taken & {"*", ""} or "true" in forwards:
            return []

        def is_heard(event: str) -> bool:
            stem = event.removesuffix("*")
            return event in self.quoted_names or any(
                f"{event}.".startswith(f"{each}.") or (stem != event and each.startswith(stem))
                for each in taken
            )

        return [event for event in dict.fromkeys(events) if event and not is_heard(event)]

    @cached_property
    def _invoked(self) -> "dict[tuple[str | None, str], Definition]":
        return {}

    def invoked(self, source: str | None, content: str, place: str) -> "Definition":
        """The chart that is in the file `source`, or else in `content`. Each is read once."""
        if (source, content) not in self._invoked:
            if source is None:
                where = f"{place}, in <content>"
                found = _define(parse_xml(content.encode(), where), where, self.folder)
            else:
                found = read_definition(file_beside(self.folder, source, place))
            self._invoked[source, content] = found
        return self._invoked[source, content]


def _define(root: Element, name: str, folder: Path) -> Definition:
    nodes = read_nodes(root, name, folder)
    return Definition(nodes, language_of(nodes[0].tag), folder)


def read_definition(path: PathLike) -> Definition:
    """Read an SCXML file, with the scripts and data that it names."""
    return _define(read_xml(path, MAX_CHART_BYTES), str(path), Path(path).parent)
