"""The three drawings of an enterprise model."""

from collections.abc import Hashable, Iterator

from tropism.core.reports import Block, heading
from tropism.design.requirements.enterprise import Enterprise
from tropism.design.requirements.findings import available_objects
from tropism.design.requirements.layers import Box, Edge, draw

OUTSIDE, THING, STUCK = "#e4e7eb", "#ffffff", "#ffd9b8"

Graph = tuple[dict[Hashable, Box], list[Edge]]


def drawings(model: Enterprise) -> Iterator[Block]:
    """The context diagram, the organisation chart and the assembled processes."""
    for title, graph, caption in (
        (
            "Context diagram",
            _context,
            "What partners (grey) bring to each domain, and get from it.",
        ),
        ("Organisation chart", _organisation, "Units, and their posts with roles and resources."),
        (
            "Processes",
            _processes,
            "Tasks, joined by what they make and need. A dashed arrow is an input that is not the "
            "trigger. Work never reaches what is orange.",
        ),
    ):
        boxes, edges = graph(model)
        yield heading(f"{title}: {model.enterprise}" if model.enterprise else title)
        yield draw(boxes, edges, caption) if boxes else "The model says nothing of this yet."


def _context(model: Enterprise) -> Graph:
    boxes: dict[Hashable, Box] = {("domain", name): Box(name) for name in model.domains}
    flows: dict[tuple[str, str, str], list[str]] = {}
    for name, domain in model.domains.items():
        for receipt in domain.receives:
            flows.setdefault(("from", receipt.partner or "?", name), []).append(receipt.object)
        for dispatch in domain.sends:
            flows.setdefault(("to", dispatch.partner or "?", name), []).append(dispatch.object)
    edges = []
    for flow, objects in flows.items():
        way, partner, name = flow
        boxes[way, partner] = Box(partner, fill=OUTSIDE)
        boxes[flow] = Box(objects[0], objects[1:], THING, round=True)
        ends = [(way, partner), ("domain", name)][:: 1 if way == "from" else -1]
        edges += [Edge(ends[0], flow), Edge(flow, ends[1])]
    for partner in model.partners:
        if ("to", partner) not in boxes:
            boxes["from", partner] = Box(partner, fill=OUTSIDE)
    return boxes, edges


def _organisation(model: Enterprise) -> Graph:
    boxes: dict[Hashable, Box] = {name: Box(name) for name in model.units}
    edges = []
    for name, unit in model.units.items():
        if unit.parent:
            boxes.setdefault(unit.parent, Box(unit.parent, ["not declared"], STUCK))
            edges.append(Edge(unit.parent, name))
        for title, post in unit.posts.items():
            held = {"as": post.roles, "with": post.resources}
            notes = [f"{word} {', '.join(names)}" for word, names in held.items() if names]
            boxes[name, title] = Box(title, notes, THING)
            edges.append(Edge(name, (name, title)))
    return boxes, edges


def _processes(model: Enterprise) -> Graph:
    available = available_objects(model)
    boxes: dict[Hashable, Box] = {}
    edges = []
    for task in model.tasks:
        key, box = ("task", task.name), Box(task.name, [f"by {task.role}"] if task.role else [])
        for name in (*task.needs, *task.outputs):
            boxes[name] = Box(name, fill=THING if name in available else STUCK, round=True)
        if available.issuperset(task.needs):
            boxes.setdefault(key, box)
        else:
            boxes[key] = box._replace(fill=STUCK)
        edges += [Edge(name, key, name != task.trigger) for name in task.needs]
        edges += [Edge(key, name) for name in task.outputs]
    return boxes, edges
