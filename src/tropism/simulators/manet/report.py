"""The experiment as a page: Table 3 and Figures 3 to 6 of the paper, with ours."""

import numpy as np
import plotly.graph_objects as go

from tropism.core import reports
from tropism.core.files import PathLike
from tropism.simulators.manet.experiment import TABLE_3, Experiment
from tropism.simulators.manet.scenario import HOURLY_ALPHAS, STEP_SECONDS

BINS_PER_HOUR = 4
TITLES = {
    "default": "Figure 3: default values",
    "selective": "Figure 4: selective approach",
    "multi-dimensional": "Figure 5: multi-dimensional approach",
    "cumulative": "Figure 6: cumulative approach",
    "layer2-multi-criterial": "Layer 2: SMS-EMOA",
    "layer2-selective": "Layer 2: selective search",
    "layer2-cumulative": "Layer 2: cumulative search",
    "tuner": "The default tuner",
}
RED, GREEN, BLUE = "#d55e00", "#009e73", "#0072b2"


def write_goal_change_report(path: PathLike, experiment: Experiment) -> None:
    """Write the page."""
    seeds = experiment.seeds
    blocks: list[reports.Block] = [
        "The experiment of Becker, Hähner and Tomforde, Flexibility in Organic Systems (2012). "
        "The protocol, the scenario and the learners' details are our reconstruction. The scenario "
        "was sized to put the default values near Table 3, so agreement is no independent "
        "confirmation of the paper.",
        reports.heading("Table 3: averaged rewards"),
        reports.table(*experiment.comparison()),
        f"Means over {len(seeds)} seed{'s' * (len(seeds) > 1)}, from seed {seeds[0]}. PDR is the "
        "packet delivery ratio and IOH the inverse overhead; in brackets is the gain over the "
        "default values.",
        "Expect the paper's approaches to lie about a point apart, in no fixed order. Most of "
        "their gain comes from longer delays and fewer NACKs on a full channel, which serve every "
        "alpha. They do differ in the rules and simulations that they need.",
        reports.heading("The 26 hours"),
        "Each point is the mean of a quarter of an hour, over all seeds. The paper publishes its "
        "curves only as pictures, so its means from Table 3 stand for them, dashed.",
    ]
    blocks += [reports.chart(_day(experiment, name)) for name in experiment.approaches]
    reports.write_report(path, "Changing the goal at runtime", blocks)


def _day(experiment: Experiment, name: str) -> go.Figure:
    steps = np.vstack([run.steps for run in experiment.runs if run.approach == name])
    bins, members = np.unique(
        steps[:, 0] * STEP_SECONDS * BINS_PER_HOUR // 3600, return_inverse=True
    )
    figure, end = go.Figure(), len(HOURLY_ALPHAS)
    figure.add_scatter(
        x=list(range(end + 1)),
        y=[*HOURLY_ALPHAS, HOURLY_ALPHAS[-1]],
        name="Alpha",
        mode="lines",
        line={"color": RED, "shape": "hv"},
    )
    for column, (label, colour) in enumerate((("PDR", GREEN), ("IOH", BLUE))):
        means = np.bincount(members, steps[:, 2 + column]) / np.bincount(members)
        hours = (bins + 0.5) / BINS_PER_HOUR
        figure.add_scatter(x=hours, y=means, name=label, mode="lines", line_color=colour)
        if name in TABLE_3:
            figure.add_scatter(
                x=[0, end],
                y=[TABLE_3[name][column]] * 2,
                name=f"{label}, the paper's mean",
                mode="lines",
                line={"color": colour, "dash": "dash", "width": 1},
            )
    return figure.update_layout(
        title=TITLES[name],
        xaxis={"title": "Hours", "dtick": 2, "range": [0, end]},
        yaxis={"range": [0, 1], "dtick": 0.1},
        legend={"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom"},
    )
