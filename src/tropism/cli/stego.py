"""`tropism stego`."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from cyclopts import App

from tropism.cli.app import INTERRUPTED
from tropism.cli.conventions import (
    Jobs,
    Json,
    Output,
    Report,
    Scheduler,
    Seed,
    print_facts,
    print_json,
    print_table,
    say,
)
from tropism.core.errors import InputError

if TYPE_CHECKING:
    from tropism.vision.steganalysis.batches import Problem

app = App(name="stego", help="Detect payloads hidden in pictures.")


@app.command
def features(
    *images: str,
    out: Output,
    kind: str = "all",
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    json: Json = False,
) -> int:
    """Write the rich-model and gradient features of pictures, a row each.

    Parameters
    ----------
    images
        Picture files, or folders of them.
    out
        The .npz file to write.
    kind
        srmq1 (12,753 features), scrmq1 (18,157), gradient (3,000), all, or jpeg for the
        coefficients of JPEG files.
    """
    from tropism.vision.steganalysis import extract

    _check_not_a_picture(out)
    result = extract(images, kind, jobs=jobs, scheduler=scheduler)
    if result.paths:
        result.save(out)
    if json:
        print_json(result)
    elif result.paths:
        print_facts({"Pictures": len(result.paths), "Features": result.dimensions, "Saved": out})
    return _status(result.errors, result.interrupted)


@app.command
def train(
    *covers: str,
    out: Output,
    method: str | None = None,
    payload: float | None = None,
    stegos: str | None = None,
    crop: int | None = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    report: Report = None,
    json: Json = False,
) -> int:
    """Train a detector on clean photos from the same source as the suspects.

    Parameters
    ----------
    covers
        Clean photos, all lossless or all JPEG, or folders of them.
    out
        The .npz file to save the detector in.
    method
        The embedding to simulate: s-uniward (the default) or wow; in JPEG files steghide, outguess
        (by default both) or nsf5.
    payload
        Bits a pixel and channel, by default 0.2; in JPEG files bits a nonzero AC coefficient, by
        default 0.1.
    stegos
        A folder with what a real tool made of each cover, under the cover's name. It takes the
        place of simulation.
    crop
        Cut each photo into tiles of this many pixels a side.
    """
    from tropism.vision import steganalysis

    _check_not_a_picture(out)
    result = steganalysis.train(
        covers,
        method,
        payload,
        stegos=stegos,
        crop=crop,
        compare=report is not None,
        seed=seed,
        jobs=jobs,
        scheduler=scheduler,
    )
    result.detector.save(out)
    if report:
        steganalysis.write_training_report(report, result)
    if json:
        print_json(result)
    else:
        facts = {
            "Error on left-out photos": result.error,
            "False alarms on them": result.false_alarms,
            "Share of them taken for another source": result.refused,
            "Photos": len(result.photos),
            "Pairs": result.pairs,
            "Without gradient features": result.error_without_gradient,
            "Learners": f"{result.learners}, of {result.subspace} features each",
            "Saved": out,
        }
        print_facts({label: value for label, value in facts.items() if value is not None})
    return _status(result.errors)


@app.command
def detect(
    *images: str,
    model: Path | None = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    report: Report = None,
    json: Json = False,
) -> int:
    """Call each picture cover, stego or unsuitable. Exit 1 unless all are covers.

    Parameters
    ----------
    images
        Picture files, or folders of them.
    model
        A detector that `tropism stego train` saved. Without one, only the traces of common tools
        are looked for.
    """
    from tropism.vision import steganalysis

    detector = steganalysis.Detector.load(model) if model else None
    result = steganalysis.detect(images, detector, jobs=jobs, scheduler=scheduler)
    if report:
        steganalysis.write_detection_report(report, result, detector)
    if json:
        print_json(result)
    elif result.images:
        rows = [(each.path, each.verdict, each.score, each.reason or "") for each in result.images]
        print_table(["Picture", "Verdict", "Score", "Reason"], rows)
    doubtful = any(each.verdict != "cover" for each in result.images)
    return _status(result.errors, result.interrupted) or int(doubtful)


def _check_not_a_picture(out: Path) -> None:
    """`--out *.png` must not overwrite evidence."""
    from tropism.core.files import suffix
    from tropism.vision.images import FORMATS

    if suffix(out) in FORMATS:
        raise InputError(f"{out}: is the name of a picture; expected a file to write to")


def _status(errors: "Iterable[Problem]", interrupted: bool = False) -> int:
    status = 0
    for problem in errors:
        say(f"error: {problem.error}")
        status = InputError.status
    return INTERRUPTED if interrupted else status
