"""HTML reports of a measurement and of an estimate."""

from dataclasses import astuple
from typing import TYPE_CHECKING

import plotly.graph_objects as go

from tropism.core import reports
from tropism.core.files import PathLike

if TYPE_CHECKING:
    from tropism.design.reliability.estimation import Estimate
    from tropism.design.reliability.measurement import Measurement

MOST_BARS = 20
MODELS = {"anfis": "ANFIS", "mlp": "MLP", "linear": "linear", "size": "size only"}


def _bars(values: list[tuple[str, float]], label: str) -> reports.Block:
    top = values[:MOST_BARS]
    names = [f"{rank}. {name}" for rank, (name, _) in enumerate(top, 1)]
    figure = go.Figure(go.Bar(x=[value for _, value in top], y=names, orientation="h"))
    figure.update_layout(xaxis_title=label, yaxis_autorange="reversed", height=160 + 24 * len(top))
    return reports.chart(figure)


def write_measurement_report(result: "Measurement", path: PathLike) -> None:
    """Write the concerns, most scattered first, and the advised join points.

    Parameters
    ----------
    result
        The result of `measure`.
    path
        The HTML file to write.
    """
    ranked = sorted(result.concerns, key=lambda each: -each.effective_operations)
    totals = {"Classes": result.classes, "Operations": result.operations, "Lines": result.lines}
    header = ["CDO", "DOSC", "DOSM", "LOCC", "Fixes", "Effective classes", "Effective operations"]
    blocks = [
        reports.facts(totals),
        _bars([(each.name, each.effective_operations) for each in ranked], "effective operations"),
        reports.table(["Concern", *header], map(astuple, ranked)),
    ]
    for title, points in (("Advised", result.advised), ("Unresolved", result.unresolved)):
        if points:
            table = reports.table(["Aspect", "File", "Line", "Kind"], map(astuple, points))
            blocks += [reports.heading(f"{title} join points"), table]
    if result.skipped:
        blocks += [reports.heading("Files left out"), *result.skipped]
    reports.write_report(path, "Scattering of concerns", blocks)


def write_estimate_report(result: "Estimate", path: PathLike) -> None:
    """Write the models' errors, the paper's plots, and the concerns by expected faults.

    Parameters
    ----------
    result
        The result of `estimate`.
    path
        The HTML file to write.
    """
    from tropism.learn.anfis import error_charts, membership_charts

    ranked, blocks = result.ranked(), list[reports.Block]()
    if result.rmse is not None:
        blocks.append(reports.facts({f"RMSE, {MODELS[k]}": v for k, v in result.rmse.items()}))
    if result.random_split:
        blocks.append("Scored on a random 30% of one release, which flatters every model.")
    blocks.append(_bars([(row.name, row.faults) for row in ranked], "expected faults"))
    if result.actual is not None:
        predicted = {MODELS[name]: result.predicted[name] for name in ("anfis", "mlp")}
        blocks += error_charts(result.actual, predicted, "faults")
    rows = [(rank, *astuple(row)) for rank, row in enumerate(ranked, 1)]
    blocks += [
        *membership_charts(result.system),
        reports.heading("Ranking"),
        reports.table(["Rank", "Name", "Expected faults", "Reliability"], rows),
    ]
    reports.write_report(path, "Reliability estimate", blocks)
