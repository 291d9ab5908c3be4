"""HTML reports of a verification and of an open-loop transient."""

import plotly.graph_objects as go
from plotly.subplots import make_subplots

from tropism.core.files import PathLike
from tropism.core.reports import COLOURS, Block, chart, facts, heading, table, write_report
from tropism.learn.reactor.loop import Verification
from tropism.learn.reactor.openloop import Transient
from tropism.learn.reactor.plant import Array

MOST_POINTS = 6000
NOTICE = "The plant is a model for teaching. It describes no real plant."
PANELS = {
    "load": "load",
    "t_avg_error": "temperature\nerror, K",
    "axial_offset": "axial\noffset, %",
    "rod_bottom": "bottom\nbank, steps",
    "rod_top": "top bank,\nsteps",
    "boron": "boron,\nppm",
}


def _line(hours: Array, values: Array, colour: str, name: str, legend: bool) -> go.Scatter:
    stride, line = 1 + len(hours) // MOST_POINTS, {"color": colour, "width": 1.3}
    return go.Scatter(
        x=hours[::stride], y=values[::stride], line=line,
        name=name, legendgroup=name, showlegend=legend,
    )  # fmt: skip


def _panels(labels: list[str]) -> go.Figure:
    figure = make_subplots(len(labels), 1, shared_xaxes=True, vertical_spacing=0.025)
    for row, label in enumerate(labels, 1):
        figure.update_yaxes(title_text=label, row=row)
    figure.update_xaxes(title_text="hours", row=len(labels))
    return figure.update_layout(height=170 * len(labels))


def write_verification_report(path: PathLike, verification: Verification, name: str) -> None:
    """Each requirement with its margin, and the run beside the PI baseline's."""
    figure, runs = _panels(list(PANELS.values())), {"PI": (verification.baseline, COLOURS[6])}
    if verification.run is not verification.baseline:
        runs["controller"] = verification.run, COLOURS[0]
    limits = {each.name: each.limit for each in verification.requirements}
    for row, trace in enumerate(PANELS, 1):
        for label, (run, colour) in runs.items():
            line = _line(run.traces["hour"], run.traces[trace], colour, label, row == 1)
            figure.add_trace(line, row, 1)
        for level in (-limits[trace], limits[trace]) if trace in limits else ():
            figure.add_hline(level, line={"color": COLOURS[1], "dash": "dash", "width": 1}, row=row)
    rows = [
        (each.name, each.value, each.limit, each.margin, each.met, each.baseline)
        for each in verification.requirements
    ]
    figures = {
        "Requirements met": f"{sum(each.met for each in verification.requirements)} of {len(rows)}",
        "Wear": verification.wear,
        "The PI's wear": verification.baseline_wear,
        "Solver fallbacks": verification.fallbacks,
    }
    blocks: list[Block] = [
        facts(figures),
        f"Wear is rod steps plus ten for each tonne of effluent. {NOTICE}",
        heading("Requirements"),
        table(["Requirement", "Value", "Limit", "Margin", "Met", "PI"], rows),
        heading("The run"),
        chart(figure),
    ]
    write_report(path, f"Verification of {name}", blocks)


def write_transient_report(path: PathLike, transient: Transient, name: str) -> None:
    """The four outputs over time."""
    figure = _panels(["power", "average\ntemperature, °C", "axial\noffset, %", "boron,\nppm"])
    hours = (transient.time - transient.time[0]) / 3600
    outputs = transient.power, transient.t_avg, transient.axial_offset, transient.boron
    for row, values in enumerate(outputs, 1):
        figure.add_trace(_line(hours, values, COLOURS[0], "", False), row, 1)
    write_report(path, f"Transient of {name}", [NOTICE, chart(figure)])
