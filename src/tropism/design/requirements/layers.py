"""A directed graph as an SVG picture, in layers from top to bottom."""

import textwrap
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

from markupsafe import Markup

from tropism.core.errors import needs_extra

with needs_extra("design"):
    import networkx as nx

LETTER, LINE, WRAP, GAP, DROP, SWEEPS = 7.4, 17, 26, 22, 44, 7
INK = "#1c2530"


class Box(NamedTuple):
    """A node: a title over its notes. `round` ones are things, and the others act."""

    title: str
    notes: Sequence[str] = ()
    fill: str = "#dcebf7"
    round: bool = False

    @property
    def lines(self) -> list[tuple[str, bool]]:
        """The wrapped text, and whether each line is part of the title."""
        return [
            (line, at == 0)
            for at, text in enumerate([self.title, *self.notes])
            for line in textwrap.wrap(text, WRAP, max_lines=4, placeholder="…")
        ]

    @property
    def size(self) -> tuple[float, float]:
        """Width and height."""
        longest = max((len(line) for line, _ in self.lines), default=0)
        return LETTER * longest + 28, LINE * len(self.lines) + 12


class Edge(NamedTuple):
    """An arrow between the keys of two boxes."""

    source: Hashable
    target: Hashable
    dashed: bool = False


def draw(boxes: Mapping[Hashable, Box], edges: Sequence[Edge], caption: str) -> Markup:
    """The picture as a figure. An edge that closes a loop runs upwards."""
    levels = _levels(boxes, edges)
    routes = {edge: _route(edge, levels) for edge in edges if edge.source != edge.target}
    sizes = {key: boxes[key].size if key in boxes else (0, 0) for key in levels}
    rows: list[list[Hashable]] = [[] for _ in range(max(levels.values()) + 1)]
    for key, level in levels.items():
        rows[level].append(key)
    across = _spread(rows, list(routes.values()), {key: size[0] for key, size in sizes.items()})
    heights = [max(sizes[key][1] for key in row) for row in rows]
    middles = [4 + sum(heights[:at]) + at * DROP + height / 2 for at, height in enumerate(heights)]
    shapes = []
    for edge, route in routes.items():
        down = 1 if levels[edge.source] < levels[edge.target] else -1
        ends = [(across[k], middles[levels[k]], down * heights[levels[k]] / 2) for k in route]
        path = f"M{ends[0][0]:.0f},{ends[0][1] + down * sizes[route[0]][1] / 2:.0f}"
        for (x, y, half), (to_x, to_y, to_half) in pairwise(ends):
            bend, end = (y + half + to_y - to_half) / 2, to_y - to_half - down * 8
            path += f"V{y + half:.0f}C{x:.0f},{bend:.0f} {to_x:.0f},{bend - down * 8:.0f} "
            path += f"{to_x:.0f},{end:.0f}"
        path += f"V{ends[-1][1] - down * sizes[route[-1]][1] / 2:.0f}"
        shapes.append(Markup(_ARROW).format(path, "5 4" if edge.dashed else "none"))
    shapes += [_box(box, across[key], middles[levels[key]]) for key, box in boxes.items()]
    width = max(across[key] + sizes[key][0] / 2 for key in levels) + 4
    height = middles[-1] + heights[-1] / 2 + 4
    return Markup(_FIGURE).format(width, height, caption, Markup("").join(shapes))


_FIGURE = (
    '<div class="scroll"><figure><svg width="{0:.0f}" height="{1:.0f}" role="img" aria-label="{2}" '
    'font-size="13" text-anchor="middle"><marker id="tip" viewBox="0 0 10 10" refX="10" refY="5" '
    'markerWidth="8" markerHeight="8" orient="auto"><path d="M0 0L10 5L0 10z"/></marker>'
    "{3}</svg><figcaption>{2}</figcaption></figure></div>"
)
_ARROW = (
    f'<path d="{{}}" fill="none" stroke="{INK}" stroke-dasharray="{{}}" marker-end="url(#tip)"/>'
)


def _levels(boxes: Mapping[Hashable, Box], edges: Sequence[Edge]) -> dict[Hashable, int]:
    graph = nx.DiGraph()
    graph.add_nodes_from(boxes)
    graph.add_edges_from(edge[:2] for edge in edges)
    finished = {key: at for at, key in enumerate(nx.dfs_postorder_nodes(graph))}
    forward = nx.DiGraph()
    forward.add_nodes_from(boxes)
    forward.add_edges_from((a, b) if finished[a] > finished[b] else (b, a) for a, b in graph.edges)
    forward.remove_edges_from(list(nx.selfloop_edges(forward)))
    layers = list(nx.topological_generations(forward))
    levels = {key: level for level, keys in enumerate(layers) for key in keys}
    for key in layers[0]:  # a source sits just above its first use
        levels[key] = min((levels[after] for after in forward[key]), default=1) - 1
    return levels


def _route(edge: Edge, levels: dict[Hashable, int]) -> list[Hashable]:
    """The edge's ends and, between them, a new waypoint in each layer that it crosses."""
    start, end = levels[edge.source], levels[edge.target]
    crossed = range(start, end, 1 if start < end else -1)[1:]
    levels.update({(edge, level): level for level in crossed})
    return [edge.source, *((edge, level) for level in crossed), edge.target]


def _spread(
    rows: list[list[Hashable]],
    routes: Sequence[Sequence[Hashable]],
    widths: Mapping[Hashable, float],
) -> dict[Hashable, float]:
    """Sweep down and up, moving each node towards its neighbours in the row just placed."""
    beside: dict[Hashable, list[Hashable]] = defaultdict(list)
    for one, other in (pair for route in routes for pair in pairwise(route)):
        beside[one].append(other)
        beside[other].append(one)
    across = dict.fromkeys(widths, 0.0)
    for sweep in range(SWEEPS):
        placed: set[Hashable] = set()
        for row in reversed(rows) if sweep % 2 else rows:
            wanted = {
                key: fmean([across[n] for n in beside[key] if n in placed] or [across[key]])
                for key in row
            }
            row.sort(key=wanted.__getitem__)
            edge = -float("inf")
            for key in row:
                across[key] = max(wanted[key], edge + widths[key] / 2)
                edge = across[key] + widths[key] / 2 + GAP
            pushed = fmean(across[key] - wanted[key] for key in row)
            across.update({key: across[key] - pushed for key in row})
            placed = set(row)
    left = min(across[key] - widths[key] / 2 for key in across) - 4
    return {key: x - left for key, x in across.items()}


def _box(box: Box, x: float, y: float) -> Markup:
    width, height = box.size
    top, corner = y - height / 2, 14 if box.round else 2
    shape = Markup(
        '<rect x="{:.0f}" y="{:.0f}" width="{:.0f}" height="{}" rx="{}" fill="{}" stroke="{}"/>'
    ).format(x - width / 2, top, width, height, corner, box.fill, INK)
    for at, (line, title) in enumerate(box.lines, 1):
        weight = 600 if title and not box.round else 400
        text = Markup('<text x="{:.0f}" y="{:.0f}" font-weight="{}">{}</text>')
        shape += text.format(x, top + 2 + LINE * at, weight, line)
    return shape
