"""An SCXML file as a tree of states, with their transitions and executable content."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote

from tropism.core.errors import InputError, needs_extra, unknown
from tropism.core.files import read_text
from tropism.core.inputs import declare_input
from tropism.design.xmi.files import Element, local_name

with needs_extra("design"):
    from lxml import etree

MAX_CHART_BYTES = 2**25

CHART_TYPES = (None, "scxml", "http://www.w3.org/TR/scxml", "http://www.w3.org/TR/scxml/")
"""The values of `type` with which `<invoke>` starts a chart."""

_NAMESPACE = "{http://www.w3.org/2005/07/scxml}"
_QT_NAMESPACE = "{http://www.qt.io/2015/02/scxml-ext}"
_ACTIONS = ("raise", "send", "cancel", "if", "foreach", "assign", "log", "script")
_STATES = ("state", "parallel", "final", "history")
_IN_STATE = ("onentry", "onexit", "transition", "datamodel", "invoke", *_STATES)
_CHILDREN = {
    "scxml": ("state", "parallel", "final", "datamodel", "initial", "transition", "script"),
    "state": (*_IN_STATE, "initial"),
    "parallel": _IN_STATE,
    "final": ("onentry", "onexit", "donedata", "datamodel"),
    "datamodel": ("data",),
    "invoke": ("param", "content", "finalize"),
    "if": (*_ACTIONS, "elseif", "else"),
    **dict.fromkeys(("initial", "history"), ("transition",)),
    **dict.fromkeys(("send", "donedata"), ("param", "content")),
    **dict.fromkeys(("onentry", "onexit", "transition", "foreach", "finalize"), _ACTIONS),
}
_REQUIRED = {
    "raise": ("event",),
    "assign": ("location",),
    "foreach": ("array", "item"),
    "if": ("cond",),
    "elseif": ("cond",),
    "data": ("id",),
    "param": ("name",),
}


@dataclass(frozen=True, eq=False)
class Tag:
    """An element of the chart. `text` is what it holds, XML too, or the file that it names."""

    name: str
    attributes: dict[str, str]
    text: str
    children: "list[Tag]"
    place: str

    @cached_property
    def expressions(self) -> list[str]:
        """The values of its attributes that are expressions."""
        keys = (key for key in self.attributes if key in ("cond", "array") or key.endswith("expr"))
        return [self.attributes[key] for key in keys]

    def all(self, *names: str) -> "list[Tag]":
        """The children with these names."""
        return [child for child in self.children if child.name in names]

    def walk(self) -> "Iterator[Tag]":
        """This element and all within it."""
        yield self
        for child in self.children:
            yield from child.walk()


@dataclass(eq=False)
class Transition:
    """`events` are descriptors without `.*`; `tag` holds the condition and the actions."""

    source: "Node"
    targets: "list[Node]"
    events: list[str]
    internal: bool
    tag: Tag


@dataclass(eq=False, repr=False)
class Node:
    """A state. `order` is its place in the document, and `ancestors` run from its parent up."""

    id: str
    tag: Tag
    order: int
    ancestors: "tuple[Node, ...]"
    children: "list[Node]" = field(default_factory=list)
    histories: "list[Node]" = field(default_factory=list)
    transitions: list[Transition] = field(default_factory=list)
    initial: Transition | None = None

    @property
    def kind(self) -> str:
        """scxml, state, parallel, final or history."""
        return self.tag.name

    @cached_property
    def invokes(self) -> list[Tag]:
        """Its `<invoke>` elements."""
        return self.tag.all("invoke")

    @property
    def data(self) -> list[Tag]:
        """The `<data>` that it declares."""
        return [each for model in self.tag.all("datamodel") for each in model.children]


def file_beside(folder: Path, source: str, place: str) -> Path:
    """The file that a `src` names, which must lie in or under the chart's `folder`."""
    path = folder / unquote(source.strip().removeprefix("file://").removeprefix("file:"))
    if not path.resolve().is_relative_to(folder.resolve()) or not path.is_file():
        raise InputError(f'{place}: "{source}" is not a file in or under the chart\'s folder')
    declare_input(path)
    return path


def read_nodes(root: Element, path: str, folder: Path) -> list[Node]:
    """The root of a chart and its states, in document order. Files are looked for in `folder`."""
    if root.tag not in ("scxml", f"{_NAMESPACE}scxml"):
        raise InputError(f"{path}: is not an SCXML chart: its root is {root.tag}")
    nodes: list[Node] = []
    _add_node(_tag(root, path, folder), (), nodes)
    if not nodes[0].children:
        raise InputError(f"{path}: has no states")
    named: dict[str, Node] = {}
    for node in nodes[1:]:
        if named.setdefault(node.id, node) is not node:
            raise InputError(f'{node.tag.place}: the id "{node.id}" is used twice')
    for node in nodes:
        _connect(node, named)
    return nodes


def _tag(element: Element, path: str, folder: Path) -> Tag:
    name, place = local_name(element), f"{path}, line {element.sourceline}"
    # Editors save a field that was left blank as an empty attribute.
    required = _REQUIRED.get(name, ())
    attributes = {k: v for k, v in element.attrib.items() if v.strip() or k in required}
    for key in required:
        if key not in attributes:
            raise InputError(f"{place}: <{name}> needs {key}=")
    if name in ("data", "content", "assign", "script"):
        if "src" in attributes:
            text = read_text(file_beside(folder, attributes["src"], place), MAX_CHART_BYTES)
        else:
            text = _content(element)
        return Tag(name, attributes, text.strip(), [], place)
    if name == "invoke" and "src" in attributes and attributes.get("type") in CHART_TYPES:
        file_beside(folder, attributes["src"], place)
    children = []
    for child in element.iterchildren(f"{_NAMESPACE}*", "{}*"):  # editors add tags of their own
        inner, allowed = local_name(child), _CHILDREN.get(name, ())
        if inner not in allowed:
            cause = unknown(f"child of <{name}>", inner, allowed)
            raise InputError(f"{path}, line {child.sourceline}: {cause}")
        children.append(_tag(child, path, folder))
    return Tag(name, attributes, "", children, place)


def _content(element: Element) -> str:
    """The text and XML within an element, less the notes of Qt's editor."""
    parts = [element.text or ""]
    for child in element:
        if isinstance(child.tag, str) and not child.tag.startswith(_QT_NAMESPACE):
            parts.append(etree.tostring(child, encoding="unicode", with_tail=False))
        parts.append(child.tail or "")
    return "".join(parts)


def _add_node(tag: Tag, ancestors: tuple[Node, ...], nodes: list[Node]) -> Node:
    node = Node(tag.attributes.get("id", f"#{len(nodes)}"), tag, len(nodes), ancestors)
    nodes.append(node)
    for each in tag.all(*_STATES):
        child = _add_node(each, (node, *ancestors), nodes)
        (node.histories if each.name == "history" else node.children).append(child)
    return node


def _connect(node: Node, named: dict[str, Node]) -> None:
    def transition(tag: Tag, target: str) -> Transition:
        for name in target.split():
            if name not in named:
                raise InputError(f"{tag.place}: {unknown('state', name, named)}")
        events = tag.attributes.get("event", "").split()
        return Transition(
            node,
            [named[name] for name in target.split()],
            [each.removesuffix(".*").removesuffix(".") for each in events],
            tag.attributes.get("type") == "internal",
            tag,
        )

    def written(holder: Tag) -> list[Transition]:
        return [transition(t, t.attributes.get("target", "")) for t in holder.all("transition")]

    node.transitions = written(node.tag)
    history = node.kind == "history"
    within = node.ancestors[0] if history else node
    if not history and (node.kind == "parallel" or not node.children):
        return
    given = (
        node.transitions if history else [t for i in node.tag.all("initial") for t in written(i)]
    )
    bare = Tag("transition", {}, "", [], node.tag.place)
    node.initial = given[0] if given else transition(bare, node.tag.attributes.get("initial", ""))
    targets = node.initial.targets = node.initial.targets or within.children[:1]
    for target in targets:
        if within not in target.ancestors or (history and target in within.histories):
            raise InputError(f'{node.tag.place}: "{target.id}" is not a state within "{within.id}"')
