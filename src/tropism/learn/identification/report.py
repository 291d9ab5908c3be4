"""HTML reports of a fit and of a simulation: free runs, residuals and their correlations."""

from collections.abc import Iterator, Sequence

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from tropism.core.files import PathLike
from tropism.core.reports import COLOURS, Block, chart, facts, heading, table, write_report
from tropism.learn.identification.arrays import Array
from tropism.learn.identification.model import Model, Simulation
from tropism.learn.identification.records import Logs
from tropism.learn.identification.refine import Record, correlation
from tropism.learn.identification.screening import screened
from tropism.learn.identification.settings import Screening

MOST_POINTS = 5000
LAGS = 40


def write_fit_report(
    path: PathLike, model: Model, logs: Logs, screening: Screening | None = None
) -> None:
    """Report on a model that was just fitted to `logs`. Experiments are drawn end to end.

    Readings that `screening` takes for faults are not drawn.
    """
    summary = model.summary
    figures: dict[str, object] = {**summary.errors_by_label()}
    figures |= {"Kind": summary.kind, "Order": summary.order, "Sample period": summary.period}
    blocks: list[Block] = [facts(figures), *(f"Warning: {text}." for text in summary.warnings)]
    if summary.parameters:
        rows = [(name, each.value, each.std) for name, each in summary.parameters.items()]
        blocks += [heading("Parameters"), table(["Name", "Value", "Standard error"], rows)]
    for name, values in summary.tracked.items():
        blocks += [
            heading(f"The drift of {name}"),
            _drift(values, summary.tracked_std[name], model),
        ]
    records = screened(logs, screening or Screening()).records
    record = Record(*(np.concatenate(side) for side in zip(*records, strict=True)))
    fitted = model.predict(*record) if model.fitted is None else model.fitted
    write_report(path, "Identified model", [*blocks, *_outputs(model, record, fitted)])


def write_simulation_report(path: PathLike, model: Model, simulation: Simulation) -> None:
    """Report on what `Model.simulate` gave."""
    figures = {f"Free-run RMSE of {name}": error for name, error in simulation.rmse.items()}
    outputs = np.column_stack(list(simulation.outputs.values()))
    notes = [f"Warning: {text}." for text in simulation.warnings]
    write_report(
        path, "Simulation", [facts(figures), *notes, *_outputs(model, simulation.record, outputs)]
    )


def _line(values: Array, model: Model, name: str, colour: str, **style: object) -> go.Scatter:
    rows = np.arange(0, len(values), 1 + len(values) // MOST_POINTS)
    line = {"color": colour, "width": 1.3}
    return go.Scatter(x=rows * model.summary.dt, y=values[rows], name=name, line=line, **style)


def _drift(values: Array, std: Array, model: Model) -> Block:
    band = "rgba(0, 114, 178, 0.2)"
    figure = go.Figure(
        [
            _line(values - 2 * std, model, "", band, showlegend=False),
            _line(values + 2 * std, model, "two deviations", band, fill="tonexty", fillcolor=band),
            _line(values, model, "estimate", COLOURS[0]),
        ]
    )
    return chart(figure.update_layout(xaxis_title=model.summary.time_label, height=340))


def _outputs(model: Model, record: Record, run: Array) -> Iterator[Block]:
    for name, measured, simulated in zip(model.outputs, record.y.T, run.T, strict=True):
        figure = make_subplots(
            2, 1, shared_xaxes=True, row_heights=[0.7, 0.3], vertical_spacing=0.05
        )
        figure.add_trace(_line(measured, model, "measured", COLOURS[6], connectgaps=True), 1, 1)
        figure.add_trace(_line(simulated, model, "free run", COLOURS[0]), 1, 1)
        errors = measured - simulated
        figure.add_trace(_line(errors, model, "residual", COLOURS[1], connectgaps=True), 2, 1)
        figure.update_layout(height=460, yaxis_title=name, yaxis2_title="residual")
        yield heading(f"Output {name}")
        yield chart(figure.update_layout(xaxis2_title=model.summary.time_label))
        if (errors == errors).sum() > LAGS:
            yield _correlations(errors, record.u, model.inputs)
    yield (
        "The grey band holds 99% of the correlations of white noise. Correlation with an input "
        "points to dynamics that the model lacks; correlation with itself alone, to slow noise."
    )


def _correlations(errors: Array, u: Array, names: Sequence[str]) -> Block:
    centred = np.nan_to_num(errors - np.nanmean(errors))[:200_000, None]
    others = np.hstack([centred, (u - u.mean(axis=0))[:200_000]])
    labels = ["with itself", *(f"with {name}" for name in names)]
    pairs = zip(labels, correlation(centred, others, LAGS).T, strict=True)
    figure = go.Figure(
        [go.Scatter(y=lags, name=label, mode="lines+markers") for label, lags in pairs]
    )
    band = 2.58 / np.sqrt(len(centred))
    figure.add_hrect(-band, band, fillcolor="grey", opacity=0.2, line_width=0)
    titles = {"xaxis_title": "lag in samples", "yaxis_title": "correlation of the residual"}
    return chart(figure.update_layout(height=320, showlegend=True, **titles))
