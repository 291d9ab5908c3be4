"""The HTML report of a packing, which draws the bins."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

import plotly.graph_objects as go

from tropism.core import reports
from tropism.core.files import PathLike
from tropism.core.reports import COLOURS, Block, chart, facts, heading, table
from tropism.decide.packing.exact import plain_number
from tropism.decide.packing.problem import Packing, Pattern, Problem
from tropism.decide.packing.writer import cutting_list, settings

MOST_DRAWN = 60
MOST_LISTED = 1_000
MOST_RESOURCES_DRAWN = 10
MOST_PIECES_APART = 12
"""More equal pieces than this in one bin are drawn as one block."""
EMPTY_ROOM = "#e4e4e4"
ROW_PIXELS = 26


def write_report(path: PathLike, problem: Problem, found: Packing) -> None:
    """Write one HTML page: the cost and its bound, a drawing of the bins, and the cutting list.

    Parameters
    ----------
    path
        The file to write.
    problem, found
        A problem and its packing.
    """
    reports.write_report(path, "Packing", _blocks(problem, found))


def _blocks(problem: Problem, found: Packing) -> Iterator[Block]:
    yield facts(found.summary())
    for label, setting in settings(problem).items():
        yield f"{label}: {setting}."
    if found.unpacked:
        yield heading("No room in stock")
        waiting = Counter(found.unpacked).most_common(MOST_LISTED)
        yield table(["item", "count"], [(problem.item_name(item), n) for item, n in waiting])
    if not (patterns := found.patterns()):
        return
    yield heading("The bins")
    yield "Each bar stands for a set of equal bins. Grey is room left."
    if len(patterns) > MOST_DRAWN:
        yield f"These are the first {MOST_DRAWN} of {len(patterns):,} patterns."
    if len(problem.resource_names()) > MOST_RESOURCES_DRAWN:
        yield f"Only the first {MOST_RESOURCES_DRAWN} resources are drawn."
    for resource in range(min(len(problem.resource_names()), MOST_RESOURCES_DRAWN)):
        yield chart(_drawing(problem, patterns[:MOST_DRAWN], resource))
    yield heading("Cutting list")
    if len(patterns) > MOST_LISTED:
        yield f"These are the first {MOST_LISTED:,} patterns; --cutting-list writes them all."
    header, rows = cutting_list(problem, patterns[:MOST_LISTED])
    yield table(header, [[str(cell) for cell in row] for row in rows])


def _drawing(problem: Problem, patterns: Sequence[Pattern], resource: int) -> go.Figure:
    blocks: list[tuple[Any, ...]] = []
    for row, pattern in enumerate(patterns):
        start = float(problem.trim)
        for item, count in Counter(pattern.items).items():
            size, name = plain_number(problem.sizes_of(item)[resource]), problem.item_name(item)
            if count > MOST_PIECES_APART:
                size, name, count = (
                    count * size + (count - 1) * float(problem.kerf),
                    f"{count} × {name}",
                    1,
                )
            for _ in range(count):
                blocks.append((row, start, size, name, COLOURS[item % 6]))
                start += size + float(problem.kerf)
    rows, starts, sizes, names, colours = zip(*blocks, strict=True)
    places = list(range(len(patterns)))
    rooms = [float(problem.capacities_of(each.type)[resource]) for each in patterns]
    figure = go.Figure()
    figure.add_bar(y=places, x=rooms, orientation="h", marker_color=EMPTY_ROOM, hoverinfo="skip")
    figure.add_bar(
        y=rows,
        x=sizes,
        base=starts,
        orientation="h",
        text=names,
        textposition="inside",
        insidetextanchor="middle",
        textangle=0,
        hovertext=[f"{name}: {size}" for name, size in zip(names, sizes, strict=True)],
        hoverinfo="text",
        marker={"color": colours, "line": {"color": "white", "width": 1.5}},
    )
    labels = [
        f"{each.bins:,} × {problem.type_name(each.type)} {problem.material_of(each) or ''}".strip()
        for each in patterns
    ]
    figure.update_yaxes(tickvals=places, ticktext=labels, autorange="reversed", ticksuffix=" ")
    figure.update_xaxes(title=problem.resource_names()[resource])
    return figure.update_layout(
        barmode="overlay",
        showlegend=False,
        margin_t=35,
        height=125 + ROW_PIXELS * len(patterns),
    )
