"""The pages of a training and of a detection."""

import numpy as np
import plotly.graph_objects as go
from numpy.typing import NDArray

from tropism.core.files import PathLike
from tropism.core.reports import Block, chart, facts, heading, table, write_report
from tropism.vision.steganalysis.batches import Problem
from tropism.vision.steganalysis.detection import Detection
from tropism.vision.steganalysis.detector import Detector
from tropism.vision.steganalysis.training import REAL_STEGOS, Training


def roc_curve(
    scores: NDArray[np.float64], stego: NDArray[np.bool_]
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The false-alarm and detection rates as the threshold falls.

    >>> [rates.tolist() for rates in roc_curve(np.array([0.2, 0.9]), np.array([False, True]))]
    [[0.0, 0.0, 1.0], [0.0, 1.0, 1.0]]
    """
    places = np.unique(-scores, return_inverse=True)[1] + 1
    alarms, hits = (np.bincount(places, label).cumsum() / label.sum() for label in (~stego, stego))
    return alarms, hits


def write_training_report(path: PathLike, training: Training) -> None:
    """Write a page with the ROC curves, the search, and the error on each photo.

    Parameters
    ----------
    path
        The HTML file.
    training
        What `train` gave.
    """
    features = "With gradient features" if training.detector.colour else "SRMQ1"
    fits = {"JPEG features" if training.detector.jpeg else features: training.fit}
    if training.fit_without_gradient:
        fits["Without gradient features"] = training.fit_without_gradient
    roc, search = go.Figure(), go.Figure()
    for name, fit in fits.items():
        alarms, hits = roc_curve(fit.scores, training.stego)
        label = f"{name} (area {np.trapezoid(hits, alarms):.3f})"
        roc.add_scatter(x=alarms.tolist(), y=hits.tolist(), name=label, mode="lines")
        search.add_scatter(x=list(fit.trials), y=list(fit.trials.values()), name=name)
    roc.add_scatter(
        x=[0, 1], y=[0, 1], name="Chance", mode="lines", line={"dash": "dot", "color": "grey"}
    )
    roc.update_xaxes(title="False-alarm rate", range=[-0.01, 1.01], constrain="domain")
    roc.update_yaxes(title="Detection rate", range=[-0.01, 1.01], scaleanchor="x")
    search.update_xaxes(title="Features a learner")
    search.update_yaxes(title="Error of a trial ensemble", rangemode="tozero")
    figures = {
        "Error": training.error,
        "False alarms": training.false_alarms,
        "Taken for another source": training.refused,
        "Photos": len(training.photos),
        "Pairs": training.pairs,
        "Without gradient features": training.error_without_gradient,
        "Learners": training.learners,
        "Features a learner": training.subspace,
    }
    blocks: list[Block] = [
        facts(figures),
        "The error is the mean of the false-alarm and miss rates. Each picture is scored only by "
        "the learners that saw no part of its photo. With few photos, a difference of a few "
        "hundredths between two errors is within chance.",
        heading("ROC curve, split by photo"),
        chart(roc),
        heading("Search for the subspace"),
        chart(search),
        heading("Error on each photo"),
        table(
            ["Photo", "Pairs", "Error", "Without gradient features"],
            [(p.path, p.pairs, p.error, p.error_without_gradient) for p in training.photos],
        ),
        *_left_out(training.unsuitable + training.errors),
    ]
    write_report(path, f"Detector of {_purpose(training.detector)}", blocks)


def write_detection_report(
    path: PathLike, detection: Detection, detector: Detector | None = None
) -> None:
    """Write a page with the verdicts and their evidence, the most suspect first.

    Parameters
    ----------
    path
        The HTML file.
    detection
        What `detect` gave.
    detector
        The detector that it was given, if any.
    """
    verdicts = [finding.verdict for finding in detection.images]
    counts = {name.title(): verdicts.count(name) for name in ("stego", "cover", "unsuitable")}
    ranked = sorted(
        detection.images,
        key=lambda each: (-len(each.evidence), each.verdict == "cover", -(each.score or 0)),
    )
    blocks: list[Block] = [
        facts(counts | ({"Error in training": detector.error} if detector else {})),
        "An unsuitable picture was not judged. The score is the share of a model's learners that "
        "vote stego, and is not a probability.",
        table(
            ["Picture", "Verdict", "Score", "Reason"],
            [(each.path, each.verdict, each.score, each.reason) for each in ranked],
        ),
        *_left_out(detection.errors),
    ]
    write_report(path, f"Search for {_purpose(detector) if detector else 'hidden data'}", blocks)


def _purpose(detector: Detector) -> str:
    if detector.method == REAL_STEGOS:
        return "a real tool's embedding"
    return f"{detector.method.upper().replace(' AND ', ' and ')} at {detector.payload:g} bits"


def _left_out(problems: list[Problem]) -> list[Block]:
    return [heading("Left out"), *(each.error for each in problems)] if problems else []
