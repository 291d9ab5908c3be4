"""The animat's learning curves and moves, as a page."""

import plotly.graph_objects as go

from tropism.core import reports
from tropism.core.files import PathLike
from tropism.simulators.woods.animat import Lessons

ARROWS = str.maketrans("01234567OQ", "↑↗→↘↓↙←↖██")


def write_woods_report(path: PathLike, name: str, lessons: Lessons) -> None:
    """Write the page for the maze called `name`."""
    blocks: list[reports.Block] = [
        reports.table(*lessons.comparison()),
        "Trials needed are those until the mean steps stay within 5% of the optimum.",
        reports.chart(_curves(lessons)),
    ]
    for goal, each in lessons.approaches["multi-dimensional"].items():
        cells = [list(row.translate(ARROWS)) for row in each.moves]
        blocks += [reports.heading(f"Multi-dimensional: moves towards {goal}"), _map(cells)]
    reports.write_report(path, f"The animat in {name}", blocks)


def _curves(lessons: Lessons) -> go.Figure:
    figure = go.Figure()
    for approach, goals in lessons.approaches.items():
        trials, steps, begun = [], [], 0
        for each in goals.values():
            trials += [begun + done for done, _ in each.curve]
            steps += [mean for _, mean in each.curve]
            begun = trials[-1]
        dash = "dot" if figure.data else "solid"
        figure.add_scatter(x=trials, y=steps, name=approach, mode="lines", line_dash=dash)
    span = begun / len(lessons.optimal_steps)
    for index, goal in enumerate(lessons.optimal_steps):
        figure.add_vline(index * span, line_color="#bbb", annotation_text=f"goal {goal}")
    return figure.update_layout(
        xaxis_title="Trials", yaxis_title="Mean steps to food", yaxis_rangemode="tozero"
    )


def _map(cells: list[list[str]]) -> reports.Block:
    shades = [[{"█": 2, "F": 1, "G": 1}.get(cell, 0) for cell in row] for row in cells]
    grid = go.Heatmap(
        z=shades,
        zmin=0,
        zmax=2,
        text=[[cell.strip("█") for cell in row] for row in cells],
        texttemplate="%{text}",
        colorscale=["#f4f4f4", "#e69f00", "#6b6b6b"],
        showscale=False,
        hoverinfo="skip",
        xgap=1,
        ygap=1,
    )
    figure = go.Figure(grid).update_xaxes(visible=False)
    return reports.chart(figure.update_yaxes(visible=False, autorange="reversed", scaleanchor="x"))
