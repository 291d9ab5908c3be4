"""The page of a replayed session."""

from pathlib import Path

import numpy as np
import plotly.graph_objects as go

from tropism.core.files import PathLike
from tropism.core.reports import COLOURS, Block, chart, facts, heading, table, write_report
from tropism.learn.bci.playback import Replay

WINDOW = 20
"""Trials in the moving accuracy; a long session gets a twentieth of its own."""

_FEEDBACK = {"none": "no feedback", "labels": "true labels", "errp": "simulated error potentials"}
_WEIGHTS = {
    "recentred": "A weight is a member's share of the spread in the ensemble's scores. A source "
    "also earns weight by being reliably wrong, and then counts in reverse. The member own is the "
    "user's, which goes on learning, and pooled is the sum of the sources.",
    "paper": "A weight is a source's share of what all gain over guessing, in squared error.",
}


def write_replay_report(path: PathLike, replay: Replay) -> None:
    """Accuracy and weights over time, beside the tangent-space baseline, as an HTML page."""
    course, predictions = replay.course, np.array(replay.predictions)
    classes = np.unique([*course.labels, *predictions, *course.own_predictions])
    weights = go.Figure()
    for place, (name, series) in enumerate(zip(replay.weights, course.weights.T, strict=True)):
        colour = "#222222" if name == "own" else COLOURS[place % len(COLOURS)]
        line = {"color": colour, "width": 1}
        weights.add_scatter(x=course.times, y=series.tolist(), name=name, stackgroup="w", line=line)
    weights.update_xaxes(title="Trials streamed")
    weights.update_yaxes(title="Weight", range=[0, 1])
    figures = {
        "Accuracy": f"{replay.accuracy:.1%}",
        "Tangent space, same feedback": f"{replay.baseline_accuracy:.1%}",
        "Gain in points": f"{100 * (replay.accuracy - replay.baseline_accuracy):+.1f}",
        "CSP and LDA, frozen": f"{replay.own_accuracy:.1%}",
        "Trials streamed": len(predictions),
        "Channels": len(replay.channels),
    }
    answers = [
        [label, *(np.sum(predictions[course.labels == label] == each) for each in classes)]
        for label in classes
    ]
    blocks: list[Block] = [
        facts(figures),
        f"The {course.method} ensemble was calibrated on {course.calibration} trials a class, and "
        f"then ran with {_FEEDBACK[course.feedback]}. Logistic regression in the tangent space "
        "got the same calibration and feedback. CSP and LDA got the calibration alone.",
        heading("Accuracy over time"),
        chart(_accuracy(replay, len(classes))),
        heading("Weights over time"),
        _WEIGHTS[course.method],
        chart(weights),
        table(["Member", "Final weight"], sorted(replay.weights.items(), key=lambda w: -w[1])),
        heading("Answers by class"),
        table(["True class", *(f"Answered {label}" for label in classes)], answers),
        f"Channels: {', '.join(replay.channels)}",
    ]
    write_report(path, f"Replay of {Path(course.user).name}", blocks)


def _accuracy(replay: Replay, classes: int) -> go.Figure:
    course, figure = replay.course, go.Figure()
    times, window = np.array(course.times[1:]), max(WINDOW, len(course.labels) // WINDOW)
    models = {"Ensemble": replay.predictions, "Tangent space": course.baseline_predictions}
    for (name, answers), colour in zip(models.items(), COLOURS, strict=False):
        right = np.r_[0, np.cumsum(course.labels == answers)]
        full = times[times >= window]
        figure.add_scatter(
            x=times.tolist(),
            y=(right[times] / times).tolist(),
            name=f"{name}, so far",
            line={"color": colour, "width": 3},
        )
        figure.add_scatter(
            x=full.tolist(),
            y=((right[full] - right[full - window]) / window).tolist(),
            name=f"{name}, last {window}",
            line={"color": colour, "width": 1, "dash": "dot"},
        )
    figure.update_traces(mode="lines")
    figure.add_hline(1 / classes, line={"color": "grey", "dash": "dash"}, annotation_text="Chance")
    figure.update_xaxes(title="Trials streamed")
    figure.update_yaxes(title="Accuracy", range=[0, 1.02], tickformat=".0%")
    return figure
