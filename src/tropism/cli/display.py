"""`tropism display`."""

import os
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter, validators

from tropism.cli.app import INTERRUPTED
from tropism.cli.conventions import (
    WRITTEN,
    Jobs,
    Json,
    Output,
    Report,
    print_facts,
    print_json,
    print_table,
    say,
)
from tropism.core.errors import InputError

app = App(name="display", help="Model a display, and redraw pictures for low vision.")


@app.command
def fit(
    file: Path,
    *,
    icc: Output | None = None,
    out: Output | None = None,
    white: float | None = None,
    report: Report = None,
    json: Json = False,
) -> None:
    """Fit a display model to measurements, and give its cross-validated error.

    Parameters
    ----------
    file
        An ArgyllCMS .ti3 file, or a table with columns R, G, B, X, Y and Z.
    icc
        Write an ICC profile to this file.
    out
        Save the model in this .json or .npz file.
    white
        The luminance of white in cd/m², for readings without an absolute scale.
    """
    from tropism.vision import display

    result = display.characterise(display.read_measurements(file, white))
    if out:
        result.model.save(out)
    if icc:
        display.write_icc(icc, result.model, file.stem)
    if report:
        display.write_display_report(report, result)
    if json:
        return print_json(result)
    light = {"White, cd/m²": result.white_cdm2, "Black, cd/m²": result.black_cdm2}
    print_facts({"Patches": result.patches} | light)
    print_table(["CIEDE2000", "Mean", "95%", "Most", ""], result.error_rows(), " ")
    if result.paper_delta_e is None:
        say("The paper's model needs black, and full red, green and blue alone; some are missing.")
    return None


@app.command
def enhance(
    source: str,
    *,
    display: Path,
    low: float,
    high: float,
    out: Annotated[str, WRITTEN, Parameter(allow_leading_hyphen=True)],
    method: str = "local",
    contours: float = 0.0,
    correct: str | None = None,
    simulate: str | None = None,
    severity: float = 1.0,
    white: float | None = None,
    seconds: Annotated[float | None, Parameter(validator=validators.Number(gt=0))] = None,
    jobs: Jobs = None,
    report: Report = None,
    json: Json = False,
) -> int:
    """Redraw a picture, a video or a camera's frames between two luminances.

    Parameters
    ----------
    source
        A picture, a video file, or camera or camera:N.
    display
        The display's measurements, or a model that `tropism display fit` saved.
    low
        The least light of any pixel, in cd/m².
    high
        The most light of any pixel, in cd/m².
    out
        The file to write: .png and .mkv are lossless. With -, video goes to standard output.
    method
        local or global.
    contours
        Strength of contour enhancement; 1 is moderate.
    correct
        Recolour for a protan, deutan or tritan viewer.
    simulate
        Show what a protan, deutan or tritan viewer is modelled to see.
    severity
        Of that deficiency, from 0 to 1.
    white
        The luminance of white in cd/m², for readings without an absolute scale.
    seconds
        Stop after this much of a video or a camera.
    """
    from tropism.vision import display as system

    live = out == "-"
    if live and (json or os.isatty(1)):
        raise InputError("--out - writes video to standard output; pipe it, and leave out --json")
    model = system.DisplayModel.from_file(display, white)
    enhancer = system.Enhancer(
        model,
        low,
        high,
        method.lower(),
        contours=contours,
        correct=correct,
        simulate=simulate,
        severity=severity,
        jobs=jobs,
    )
    result = system.redraw(source, out, enhancer, seconds)
    if report:
        system.write_redrawing_report(report, result, model, source)
    if json:
        print_json(result)
    elif not live:
        light = {"Darkest, cd/m²": result.min_cdm2, "Brightest, cd/m²": result.max_cdm2}
        print_facts({"Frames": result.frames} | light | {"Saved": out})
    return INTERRUPTED if result.interrupted else 0
