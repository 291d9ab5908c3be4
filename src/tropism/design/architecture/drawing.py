"""The three levels as one picture: a band for each, with the components that matter most."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from tropism.core.errors import needs_extra
from tropism.core.reports import COLOURS
from tropism.design.architecture.model import ASSEMBLY, CONFIGURATION, SPECIFICATION, Level, Model
from tropism.design.architecture.relations import Catalogue, Relations

with needs_extra("design"):
    import networkx

MOST_DRAWN = 24
"""In one level."""
PER_ROW, ROW_PIXELS, LABEL_LETTERS = 5, 70, 28
PLAIN, FAULTY, NEW = "#6b6b6b", COLOURS[1], COLOURS[2]

Marks = set[tuple[str, ...]]
"""(level, component) and (level, client, server)."""
Spots = dict[tuple[str, str], tuple[float, float]]


def figure(model: Model, marks: Marks, colour: str) -> dict[str, Any]:
    """A Plotly figure. Arrows run from client to server, and dotted lines between levels."""
    spots: Spots = {}
    shapes: list[dict[str, Any]] = []
    notes: list[dict[str, Any]] = []
    top = 0.0
    for where, level in model.levels.items():
        graph = _graph(level, sorted(mark[1:] for mark in marks if mark[0] == where))
        rows = list(_rows(graph))
        for depth, row in enumerate(rows):
            for index, name in enumerate(row):
                spots[where, name] = (index + 0.5) / len(row), top + depth + 0.9
        shown = sum(name in level.components for name in graph)
        part = f": {shown} of {len(level.components):,}" * (shown < len(level.components))
        title = {"text": where.capitalize() + part, "xanchor": "left", "showarrow": False}
        notes.append(title | {"x": 0.005, "y": top + 0.22, "font": {"size": 14}})
        notes += [
            _arrow(spots[where, a], spots[where, b], colour if (where, a, b) in marks else PLAIN)
            for a, b in graph.edges
            if a != b
        ]
        band = {"type": "rect", "layer": "below", "fillcolor": "#f1f4f8", "line": {"width": 0}}
        shapes.append(band | {"x0": 0, "x1": 1, "y0": top, "y1": top + len(rows) + 0.5})
        top += len(rows) + 0.7
    for (where, name), (x, y) in spots.items():
        component = model.levels[where].components.get(name)
        marked = (where, name) in marks or component is None
        detail = ": absent" if component is None else f": {component.kind}" * (where == ASSEMBLY)
        notes.append(
            {"x": x, "y": y, "text": _short(name), "hovertext": name + detail, "showarrow": False}
            | {"bgcolor": "white", "borderpad": 4, "opacity": 1 if component else 0.55}
            | {"bordercolor": colour if marked else PLAIN, "borderwidth": 3 if marked else 1}
        )
    lines = [spot for pair in _between(model, spots) for spot in (*pair, (None, None))]
    trace = {"x": [x for x, _ in lines], "y": [y for _, y in lines], "mode": "lines"}
    style = {"line": {"dash": "dot", "width": 1, "color": "#9db7d0"}, "hoverinfo": "skip"}
    layout = {
        "xaxis": {"visible": False, "range": [0, 1]},
        "yaxis": {"visible": False, "range": [top, 0]},
        "height": max(top, 1) * ROW_PIXELS + 40,
        "margin": {"t": 30, "b": 10, "l": 0, "r": 0},
    }
    return {"data": [trace | style], "layout": layout | {"shapes": shapes, "annotations": notes}}


def _graph(level: Level, marked: list[tuple[str, ...]]) -> Any:
    """What is marked, then its neighbours, then the rest, as far as there is room."""
    whole = networkx.DiGraph()
    whole.add_nodes_from(level.components)
    whole.add_edges_from((client[0], server[0]) for client, server in level.connections)
    first = [name for mark in marked for name in mark if name in whole]
    near = (each for name in first[:MOST_DRAWN] for each in networkx.all_neighbors(whole, name))
    busy = (name for edge in whole.edges for name in edge)
    chosen = dict.fromkeys(islice(dict.fromkeys(chain(first, near, busy, whole)), MOST_DRAWN))
    graph = networkx.DiGraph()
    graph.add_nodes_from(chosen)
    graph.add_edges_from((a, b) for a, b in whole.edges(chosen) if b in chosen)
    return graph


def _rows(graph: Any) -> Iterator[list[str]]:
    """Clients above their servers, but for the arrow that closes a circle."""
    finished = {name: turn for turn, name in enumerate(networkx.dfs_postorder_nodes(graph))}
    downward = networkx.subgraph_view(graph, filter_edge=lambda a, b: finished[a] > finished[b])
    for names in map(sorted, networkx.topological_generations(downward)):
        yield from (names[start : start + PER_ROW] for start in range(0, len(names), PER_ROW))


def _arrow(start: tuple[float, float], end: tuple[float, float], colour: str) -> dict[str, Any]:
    """From edge to edge of the labels."""
    rise = 0.18 if end[1] > start[1] else -0.18
    line = {"x": end[0], "y": end[1] - rise, "ax": start[0], "ay": start[1] + rise, "text": ""}
    width = 1.2 if colour == PLAIN else 2.2
    return line | {
        "axref": "x",
        "ayref": "y",
        "arrowhead": 2,
        "arrowcolor": colour,
        "arrowwidth": width,
    }


def _between(model: Model, spots: Spots) -> Iterator[tuple[tuple[float, float], ...]]:
    """Role to realising class, and class to instance."""
    drawn = {
        (where, name): model.levels[where].components[name]
        for where, name in spots
        if name in model.levels[where].components
    }
    classes = [each for (where, _), each in drawn.items() if where == CONFIGURATION]
    catalogue = Catalogue(Relations(model), classes)
    for (where, name), each in drawn.items():
        kinds = [each.kind] if where == ASSEMBLY else []
        if where == SPECIFICATION and not each.external:
            kinds = [kind.kind for kind in catalogue.realisers(each)]
        for kind in kinds:
            if (CONFIGURATION, kind) in spots:
                yield spots[where, name], spots[CONFIGURATION, kind]


def _short(name: str) -> str:
    """The end of a long name, which is where qualified names differ."""
    if len(name) > LABEL_LETTERS:
        name = name.rpartition("/")[2] or name
    return name if len(name) <= LABEL_LETTERS else "…" + name[1 - LABEL_LETTERS :]
