"""Indicators, effects and blocks for people: as rows under a header, and as HTML pages."""

from collections.abc import Mapping, Sequence
from typing import Any

from tropism.core.files import PathLike
from tropism.design.interop.results import (
    PERSPECTIVES,
    Block,
    Effect,
    Estimate,
    Findings,
    Impact,
    Lateness,
    Place,
    Simulation,
)
from tropism.design.machines.report import trace_table

Rows = tuple[Sequence[str], list[Sequence[Any]]]
"""A header, and the rows under it."""

MOST_PLOTTED = 20


def indicator_rows(indicators: Mapping[str, Estimate]) -> Rows:
    """Tabulate the perspectives with their intervals.

    Parameters
    ----------
    indicators
        `indicators`, from `simulate` or `impact`.

    Returns
    -------
    tuple
        A header, and the rows under it.
    """
    rows = [(name, each["mean"], each["low"], each["high"]) for name, each in indicators.items()]
    return ("Perspective", "Mean", "95 % from", "to"), [*rows]


def _cell(effect: Effect, needed: int | None = None) -> str:
    if effect["mean"] is None:
        return "undetermined: too seldom defined"
    figures = "{verdict} {mean:+.3f} [{low:+.3f}, {high:+.3f}]".format(**effect)
    return figures + (f"; about {needed:,} replications would settle it" if needed else "")


def matrix_rows(found: Impact) -> Rows:
    """Tabulate the matrix, with what would settle each undetermined cell.

    Parameters
    ----------
    found
        The result of `impact`.

    Returns
    -------
    tuple
        A header, and the rows under it.
    """
    return ("Raising", *PERSPECTIVES), [
        (lever, *(_cell(row[p], found["needed"].get(lever, {}).get(p)) for p in PERSPECTIVES))
        for lever, row in found["matrix"].items()
    ]


def ranking_rows(ranking: Sequence[Place]) -> Rows:
    """Tabulate single links and subsystems, in their order.

    Parameters
    ----------
    ranking
        The result of `rank`.

    Returns
    -------
    tuple
        A header, and the rows under it.
    """
    return ("Raising", "At", *PERSPECTIVES), [
        (place["sub_requirement"], place["at"], *map(_cell, place["effects"].values()))
        for place in ranking
    ]


def _cause(block: Block) -> str:
    if block["absent"]:
        return " and ".join(
            f"{k} is {' or '.join(states)}" for k, states in block["absent"].items()
        )
    return "no job crosses the next link"


def block_rows(blocks: Sequence[Block]) -> Rows:
    """Tabulate what holds each mission up.

    Parameters
    ----------
    blocks
        `blocked`, from `check`.

    Returns
    -------
    tuple
        A header, and the rows under it.
    """
    return ("Mission", "At step", "Blocked when"), [
        (block["mission"], block["step"], _cause(block)) for block in blocks
    ]


def late_rows(late: Sequence[Lateness]) -> Rows:
    """Tabulate the missions that are never on time.

    Parameters
    ----------
    late
        `late`, from `check`.

    Returns
    -------
    tuple
        A header, and the rows under it.
    """
    return ("Mission", "Least time", "Deadline"), [
        (each["mission"], each["least_time"], each["deadline"]) for each in late
    ]


def _forest(rows: Sequence[tuple[str, Mapping[str, Estimate]]], axis: str, band: float) -> Any:
    """Each row's intervals, one for each perspective."""
    from plotly import graph_objects as go

    figure = go.Figure()
    for offset, perspective in enumerate(PERSPECTIVES, -1):
        cells: list[Any] = [row[perspective] for _, row in rows]
        halves = [None if c["mean"] is None else c["high"] - c["mean"] for c in cells]
        figure.add_scatter(
            x=[cell["mean"] for cell in cells],
            y=[at + 0.22 * offset for at in range(len(rows))],
            error_x={"array": halves},
            mode="markers",
            name=perspective,
            hoverinfo="x+name",
        )
    if band:
        figure.add_vrect(-band, band, fillcolor="grey", opacity=0.15, line_width=0)
    figure.update_yaxes(
        tickvals=list(range(len(rows))),
        ticktext=[label for label, _ in rows],
        range=[len(rows) - 0.5, -0.5],
        showgrid=False,
        zeroline=False,
    )
    return figure.update_layout(xaxis_title=axis, height=170 + 56 * len(rows))


def _bars(series: Mapping[str, Mapping[str, Any]], axis: str) -> Any:
    """Stacked shares, a bar for each name."""
    from plotly import graph_objects as go

    figure = go.Figure()
    for label, values in series.items():
        figure.add_bar(y=list(values), x=list(values.values()), name=label, orientation="h")
    figure.update_yaxes(type="category", autorange="reversed")
    figure.update_xaxes(title=axis, tickformat=".0%")
    bars = max(map(len, series.values()))
    return figure.update_layout(barmode="stack", height=170 + 36 * bars, legend_traceorder="normal")


def write_simulation_report(path: PathLike, name: str, found: Simulation) -> None:
    """Write a page with the indicators, the jobs' fates, and how busy the subsystems are.

    Parameters
    ----------
    path
        The HTML file to write.
    name
        The model's name.
    found
        The result of `simulate`.
    """
    from tropism.core import reports

    missions: Mapping[str, Any] = found["missions"]
    fates = {
        fate.replace("_", " "): {mission: shares[fate] for mission, shares in missions.items()}
        for fate in ("on_time", "late", "lost")
    }
    blocks = [
        reports.table(*indicator_rows(found["indicators"])),
        reports.heading("Missions"),
        reports.chart(_bars(fates, "Share of jobs")),
        reports.heading("Subsystems"),
        reports.chart(_bars({"busy": found["busy"]}, "Share of servers at work")),
    ]
    reports.write_report(path, f"Simulation of {name}", blocks)


def write_impact_report(
    path: PathLike, name: str, found: Impact, ranking: Sequence[Place], margin: float
) -> None:
    """Write a page with the matrix, and the links and subsystems where to act first.

    Parameters
    ----------
    path
        The HTML file to write.
    name
        The model's name.
    found, ranking
        The results of `impact` and `rank`.
    margin
        The margin that they were given.
    """
    from tropism.core import reports

    axis = "Change in the share of jobs on time"
    singles = [(f"{p['sub_requirement']}\n{p['at']}", p["effects"]) for p in ranking[:MOST_PLOTTED]]
    blocks = [
        reports.facts({f"Present {p}": each["mean"] for p, each in found["indicators"].items()}),
        reports.heading("Impact matrix"),
        f"The twelve intervals hold together at 95 %. One within ±{margin:g} (grey) is stable.",
        reports.table(*matrix_rows(found)),
        reports.chart(_forest(list(found["matrix"].items()), axis, margin)),
    ]
    if ranking:
        blocks += [
            reports.heading("Where to act first"),
            "One link or subsystem at a time, best for performance first.",
            reports.chart(_forest(singles, axis, margin)),
            reports.table(*ranking_rows(ranking)),
        ]
    reports.write_report(path, f"Interoperability of {name}", blocks)


def write_check_report(path: PathLike, name: str, found: Findings) -> None:
    """Write a page with the loads, the late missions, and a trace to each block.

    Parameters
    ----------
    path
        The HTML file to write.
    name
        The model's name.
    found
        The result of `check`.
    """
    from tropism.core import reports

    loads = _bars({"load": found["loads"]}, "Load over capacity").add_vline(1, line_dash="dash")
    blocks: list[reports.Block] = [
        reports.facts(
            {
                "Blocks": len(found["blocked"]),
                "Always late": [each["mission"] for each in found["late"]] or "none",
                "Overloaded": found["overloaded"] or "none",
            }
        ),
        reports.chart(loads),
    ]
    if found["late"]:
        blocks += [reports.heading("Always late"), reports.table(*late_rows(found["late"]))]
    for block in found["blocked"]:
        title = f"{block['mission']} is blocked at step {block['step']} when {_cause(block)}"
        blocks += [reports.heading(title), trace_table(block)]
    reports.write_report(path, f"Check of {name}", blocks)
