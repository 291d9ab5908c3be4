"""An SCXML file as a tree of states, with their transitions and executable content."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from tropism.core.errors import InputError, unknown
from tropism.core.files import PathLike, read_xml
from tropism.design.xmi.files import Element, local_name

MAX_CHART_BYTES = 2**25

_NAMESPACE = "{http://www.w3.org/2005/07/scxml}"
_ACTIONS = ("raise", "send", "cancel", "if", "foreach", "assign", "log")
_STATES = ("state", "parallel", "final", "history")
_IN_STATE = ("onentry", "onexit", "transition", "datamodel", *_STATES)
_CHILDREN = {
    "scxml": ("state", "parallel", "final", "datamodel", "initial", "transition"),
    "state": (*_IN_STATE, "initial"),
    "parallel": _IN_STATE,
    "final": ("onentry", "onexit", "donedata", "datamodel"),
    "datamodel": ("data",),
    "if": (*_ACTIONS, "elseif", "else"),
    **dict.fromkeys(("initial", "history"), ("transition",)),
    **dict.fromkeys(("send", "donedata"), ("param", "content")),
    **dict.fromkeys(("onentry", "onexit", "transition", "foreach"), _ACTIONS),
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


@dataclass(frozen=True)
class Tag:
    """An element of the chart."""

    name: str
    attributes: dict[str, str]
    text: str
    children: "list[Tag]"
    place: str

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

    @property
    def data(self) -> list[Tag]:
        """The `<data>` that it declares."""
        return [each for model in self.tag.all("datamodel") for each in model.children]


def read_nodes(path: PathLike) -> list[Node]:
    """The root of a chart and its states, in document order."""
    root = read_xml(path, MAX_CHART_BYTES)
    if root.tag not in ("scxml", f"{_NAMESPACE}scxml"):
        raise InputError(f"{path}: is not an SCXML chart: its root is {root.tag}")
    nodes: list[Node] = []
    _add_node(_tag(root, path), (), nodes)
    if not nodes[0].children:
        raise InputError(f"{path}: has no states")
    named: dict[str, Node] = {}
    for node in nodes[1:]:
        if named.setdefault(node.id, node) is not node:
            raise InputError(f'{node.tag.place}: the id "{node.id}" is used twice')
    for node in nodes:
        _connect(node, named)
    return nodes


def _tag(element: Element, path: PathLike) -> Tag:
    name, place = local_name(element), f"{path}, line {element.sourceline}"
    if "src" in element.attrib:
        raise InputError(f"{place}: src= is not supported; write the value in the chart")
    for key in _REQUIRED.get(name, ()):
        if key not in element.attrib:
            raise InputError(f"{place}: <{name}> needs {key}=")
    children = []
    for child in element.iterchildren(f"{_NAMESPACE}*", "{}*"):  # editors add tags of their own
        inner, at = local_name(child), f"{path}, line {child.sourceline}"
        if inner in ("invoke", "script"):
            raise InputError(f"{at}: <{inner}> is not supported; a chart runs no outside code")
        if name in ("data", "content", "assign"):
            raise InputError(f"{at}: XML values are not supported; write a list or a record")
        if inner not in _CHILDREN.get(name, ()):
            raise InputError(
                f"{at}: {unknown(f'child of <{name}>', inner, _CHILDREN.get(name, ()))}"
            )
        children.append(_tag(child, path))
    return Tag(name, dict(element.attrib), (element.text or "").strip(), children, place)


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
