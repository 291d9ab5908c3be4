"""The page of a closed-loop run."""

import math

from plotly.subplots import make_subplots

from tropism.core.files import PathLike
from tropism.core.reports import COLOURS, Block, chart, facts, write_report
from tropism.learn.control.loop import ClosedLoop
from tropism.learn.control.mpc import Controller

MOST_POINTS = 5000


def write_loop_report(path: PathLike, controller: Controller, run: ClosedLoop) -> None:
    """Draw each output with its set point and each input, with their limits, as an HTML page."""
    summary, signals = controller.model.summary, {**run.outputs, **run.inputs}
    every = slice(None, None, 1 + len(run.time) // MOST_POINTS)
    figure = make_subplots(len(signals), 1, shared_xaxes=True, vertical_spacing=0.2 / len(signals))
    parts = zip(signals.items(), [*controller.goals, *controller.roles], strict=True)
    for row, ((name, values), part) in enumerate(parts, 1):
        is_input = name in run.inputs
        line = {"color": COLOURS[is_input], "shape": "hv" if is_input else "linear"}
        figure.add_scatter(x=run.time[every], y=values[every], name=name, line=line, row=row, col=1)
        if name in run.setpoints:
            line = {"color": "#222222", "shape": "hv", "dash": "dash"}
            targets = run.setpoints[name][every]
            figure.add_scatter(
                x=run.time[every], y=targets, name="set point", line=line, row=row, col=1
            )
        for limit in filter(math.isfinite, part.span):
            figure.add_hline(limit, line={"color": "grey", "dash": "dot"}, row=row, col=1)
        unit = summary.units.get(name, "")
        figure.update_yaxes(title=name if unit in name else f"{name} ({unit})", row=row, col=1)
    figure.update_xaxes(title=summary.time_label, row=len(signals), col=1)
    figure.update_layout(height=80 + 200 * len(signals), showlegend=False)
    figures = {"Set points and limits met": run.met, "Cost": run.cost, "Horizon": run.horizon}
    figures |= {f"Offset of {name}": offset for name, offset in run.offset.items()}
    blocks: list[Block] = [
        facts(figures),
        *(f"Warning: {text}." for text in run.warnings),
        chart(figure),
        "Outputs are blue and inputs orange. Set points are dashed, and limits dotted.",
    ]
    write_report(path, "Closed loop", blocks)
