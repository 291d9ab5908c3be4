"""The elements that Structurizr's text language builds, and their form in the JSON export."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Kind(NamedTuple):
    """A kind of element.

    It may stand in a `parent` of one kind, under `key` in the export. `tag` is its default tag,
    and `tags_at` is the position of its own tags among the words that declare it.
    """

    parent: str
    key: str
    tag: str
    tags_at: int


KINDS = {
    "person": Kind("model", "people", "Person", 3),
    "softwaresystem": Kind("model", "softwareSystems", "Software System", 3),
    "element": Kind("model", "customElements", "Custom", 4),
    "container": Kind("softwaresystem", "containers", "Container", 4),
    "component": Kind("container", "components", "Component", 4),
    "deploymentenvironment": Kind("model", "", "", 2),
    "deploymentgroup": Kind("deploymentenvironment", "", "", 2),
    "deploymentnode": Kind("deploymentnode", "children", "Deployment Node", 4),
    "infrastructurenode": Kind("deploymentnode", "infrastructureNodes", "Infrastructure Node", 4),
    "containerinstance": Kind("deploymentnode", "containerInstances", "Container Instance", 3),
    "softwaresysteminstance": Kind(
        "deploymentnode", "softwareSystemInstances", "Software System Instance", 3
    ),
}


@dataclass(eq=False)
class Element:
    """An element of one of the `KINDS`, or the model itself.

    `identifier` is what the text calls it, in lower case. An instance is `of` a container or a
    system, and is related only to instances that share one of its deployment `groups`.
    """

    kind: str
    name: str = ""
    parent: "Element | None" = None
    identifier: str = ""
    of: "Element | None" = None
    tags: set[str] = field(default_factory=set)
    groups: set[str] = field(default_factory=set)
    children: list["Element"] = field(default_factory=list)
    targets: dict["Element", None] = field(default_factory=dict)

    def lineage(self) -> Iterator["Element"]:
        """Yield this element and then each parent, without the model."""
        if self.parent:
            yield self
            yield from self.parent.lineage()

    def descendants(self) -> Iterator["Element"]:
        """Yield everything beneath this element, in the order of declaration."""
        for child in self.children:
            yield child
            yield from child.descendants()

    @property
    def environment(self) -> "Element | None":
        """The deployment environment that this element is, or lies in."""
        return next((e for e in self.lineage() if e.kind == "deploymentenvironment"), None)


def exported(model: Element) -> dict[str, Any]:
    """Return the model as the JSON export has it, as far as `structurizr.py` reads that."""
    ids = {each: str(number) for number, each in enumerate(model.descendants(), 1)}

    def entry(element: Element) -> dict[str, Any]:
        found: dict[str, Any] = {"id": ids.get(element), "name": element.name}
        found["relationships"] = [{"destinationId": ids[each]} for each in element.targets]
        if element.of:
            found["containerId"] = ids[element.of]
        for child in element.children:
            if child.kind == "deploymentenvironment":
                nodes = entry(child).get("children", ())
                named = [node | {"environment": child.name} for node in nodes]
                found.setdefault("deploymentNodes", []).extend(named)
            elif key := KINDS[child.kind].key:
                found.setdefault(key, []).append(entry(child))
        return found

    return entry(model)


def imported(data: dict[str, Any]) -> Element:
    """Rebuild the model of a JSON export that `structurizr.py` has accepted, to extend it."""
    model, by_id = Element("model"), dict[str, tuple[Element, dict[str, Any]]]()

    def take(entry: dict[str, Any], kind: str, parent: Element) -> None:
        element = Element(kind, str(entry.get("name", "")), parent)
        element.tags = set(str(entry.get("tags", "")).split(","))
        element.groups = set(map(str, entry.get("deploymentGroups") or ())) - {"Default"}
        parent.children.append(element)
        by_id[str(entry.get("id"))] = element, entry
        take_children(entry, element)

    def take_children(entry: dict[str, Any], parent: Element) -> None:
        for kind, (home, key, _, _) in KINDS.items():
            for child in (entry.get(key) or ()) if home == parent.kind else ():
                take(child, kind, parent)

    take_children(data, model)
    for node in data.get("deploymentNodes") or ():
        take(node, "deploymentnode", environment_named(model, node.get("environment") or "Default"))
    for element, entry in by_id.values():
        if (of := str(entry.get("containerId", entry.get("softwareSystemId", "")))) in by_id:
            element.of = by_id[of][0]
        ends = (str(each.get("destinationId")) for each in entry.get("relationships") or ())
        element.targets = {by_id[end][0]: None for end in ends if end in by_id}
    return model


def environment_named(model: Element, name: str) -> Element:
    """Return the deployment environment of this name, which is made if it is new."""
    for each in model.children:
        if (each.kind, each.name) == ("deploymentenvironment", name):
            return each
    model.children.append(Element("deploymentenvironment", name, model))
    return model.children[-1]
