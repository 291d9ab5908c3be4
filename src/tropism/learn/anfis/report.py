"""The plots of the field: regression, errors, their histogram and membership functions."""

from collections.abc import Iterator, Mapping

import numpy as np
import plotly.graph_objects as go
from plotly.subplots import make_subplots

from tropism.core import reports
from tropism.core.files import PathLike
from tropism.learn.anfis.sentences import set_words
from tropism.learn.anfis.shapes import Floats
from tropism.learn.anfis.system import FuzzySystem
from tropism.learn.anfis.tables import Fit

MOST_POINTS = 3000
MOST_PANELS = 24


def error_charts(
    actual: Floats, predictions: Mapping[str, Floats], label: str
) -> Iterator[reports.Block]:
    """Regression, errors by row and their histogram, for each model's predictions of `label`."""
    shown = np.arange(0, len(actual), -(-len(actual) // MOST_POINTS))
    if len(shown) < len(actual):
        yield f"The scatter plots show {len(shown):,} of {len(actual):,} rows."
    errors = {name: actual - predicted for name, predicted in predictions.items()}
    edges = np.histogram_bin_edges(np.concatenate(list(errors.values())), bins=30)
    regression, by_row, histogram = go.Figure(), go.Figure(), go.Figure()
    for name, predicted in predictions.items():
        dots = {"name": name, "mode": "markers", "opacity": 0.6}
        regression.add_scatter(x=actual[shown], y=predicted[shown], **dots)
        by_row.add_scatter(x=shown + 1, y=errors[name][shown], **dots)
        summary = f"{name}: mean {errors[name].mean():.3g}, SD {errors[name].std():.3g}"
        counts = np.histogram(errors[name], edges)[0]
        histogram.add_bar(x=(edges[1:] + edges[:-1]) / 2, y=counts, name=summary)
    ends = [actual.min(), actual.max()]
    regression.add_scatter(
        x=ends, y=ends, name="exact", mode="lines", line={"color": "grey", "dash": "dot"}
    )
    for figure, title, across, up in (
        (regression, "Regression", f"actual {label}", f"predicted {label}"),
        (by_row, "Errors", "test row", "actual − predicted"),
        (histogram, "Histogram of errors", "actual − predicted", "rows"),
    ):
        figure.update_layout(title=title, xaxis_title=across, yaxis_title=up, showlegend=True)
        yield reports.chart(figure)


def membership_charts(system: FuzzySystem) -> Iterator[reports.Block]:
    """Blocks of a report that draw the fuzzy sets of each input over its range.

    Inputs that no rule has a condition on are left out, and so are indicators of categories.
    """
    inputs = [
        each
        for each in system.inputs
        if system.takes.get(each.name) is False and [t.name for t in each.terms] != ["anything"]
    ]
    if len(inputs) > MOST_PANELS:
        yield f"These are the sets of the first {MOST_PANELS} of {len(inputs)} inputs."
    if not (inputs := inputs[:MOST_PANELS]):
        return
    rows = -(-len(inputs) // 2)
    figure = make_subplots(
        rows, min(len(inputs), 2), horizontal_spacing=0.24, vertical_spacing=0.3 / rows
    )
    for index, variable in enumerate(inputs):
        x, place = np.linspace(*variable.range, 200), {"row": index // 2 + 1, "col": index % 2 + 1}
        legend = f"legend{index + 1 if index else ''}"
        panel = figure.get_subplot(**place)
        corner = {"x": panel.xaxis.domain[1], "y": panel.yaxis.domain[1], "font_size": 10}
        figure.update_layout({legend: corner})
        for number, term in enumerate(variable.terms):
            figure.add_scatter(
                x=x,
                y=np.exp(term.log_membership(x)),
                name=set_words(term),
                legend=legend,
                line_color=reports.COLOURS[number % len(reports.COLOURS)],
                **place,
            )
        figure.update_xaxes(title=variable.name, **place)
    figure.update_yaxes(range=[0, 1.05])
    figure.update_layout(title="Membership functions", showlegend=True, height=140 + 230 * rows)
    yield reports.chart(figure)


def write_fit_report(fit: Fit, path: PathLike) -> None:
    """Write one HTML page with a fit's errors, rules and fuzzy sets.

    Parameters
    ----------
    fit
        What `fit_table` gave.
    path
        The file to write.
    """
    output = fit.system.outputs[0].name
    blocks = [
        reports.facts(fit.summary()),
        *(f"Warning: {warning}." for warning in fit.warnings),
        *(f"{label}: {names}." for label, names in fit.roles().items()),
        reports.heading("Rules"),
        reports.table(["", "Rule"], enumerate(fit.system.describe(), 1)),
        *fit.system.notes(),
        *error_charts(fit.actual, {"ANFIS": fit.predicted}, output),
        *membership_charts(fit.system),
    ]
    reports.write_report(path, f"ANFIS model of {output}", blocks)
