"""`tropism bci`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

from tropism.cli.conventions import Json, Output, Report, Seed, print_facts, print_json, print_table
from tropism.core.errors import InputError

app = App(name="bci", help="Brain-computer interfaces that work after a few trials.")


@app.command
def features(
    *recordings: Path,
    events: str,
    out: Output,
    channels: str | None = None,
    band: str = "8,30",
    window: Annotated[str, Parameter(allow_leading_hyphen=True)] = "0.5,3.5",
    json: Json = False,
) -> None:
    """Write one person's file: a covariance matrix and a label for each cue.

    Parameters
    ----------
    recordings
        The person's EDF, BDF, GDF or FIF files, in time order.
    events
        The cues and their labels, as in T1=left,T2=right.
    out
        The .npz file to write.
    channels
        As in C3,Cz,C4. By default, the first recording's EEG channels.
    band
        The pass band in Hz.
    window
        A trial's start and end, in seconds after its cue.
    """
    from tropism.learn import bci

    result = bci.features(
        recordings,
        _events(events),
        None if channels is None else _items(channels, "--channels"),
        _pair(band, "--band"),
        _pair(window, "--window"),
    )
    result.person.save(out)
    if json:
        print_json(result)
    else:
        counts = {"Trials": result.trials, "Dropped": result.dropped}
        print_facts(counts | {"Channels": result.channels, "Saved": out})


@app.command
def replay(
    user: Path,
    /,
    *,
    sources: Annotated[list[Path], Parameter(consume_multiple=True)],
    calibration: int = 5,
    feedback: Literal["none", "labels", "errp"] = "none",
    method: Literal["recentred", "paper"] = "recentred",
    errp: str = "0.8,0.9",
    seed: Seed = 0,
    report: Report = None,
    json: Json = False,
) -> None:
    """Play a session back as if it were live, beside the user's own CSP and LDA.

    Parameters
    ----------
    user
        The new user's .npz file.
    sources
        Earlier people's .npz files.
    calibration
        Trials of each class to calibrate on.
    feedback
        What follows each trial. errp simulates a detector of error potentials from the labels.
    method
        Our ensemble, or the paper's plain one.
    errp
        The shares of wrong answers on which the detector fires, and of right ones on which it
        is silent.
    """
    from tropism.learn import bci

    if report and report.suffix.lower() == ".npz":
        raise InputError(f"{report}: is the name of a person's file; expected an .html file")
    result = bci.replay(
        bci.read_person(user),
        [bci.read_person(path) for path in sources],
        calibration,
        feedback,
        method=method,
        errp=_pair(errp, "--errp"),
        seed=seed,
    )
    if report:
        bci.write_replay_report(report, result)
    if json:
        print_json(result)
    else:
        accuracies = {"Accuracy": result.accuracy, "Own CSP and LDA": result.own_accuracy}
        shown = {label: f"{value:.1%}" for label, value in accuracies.items()}
        print_facts({"Trials streamed": len(result.trials), **shown})
        print_table(["Member", "Weight"], result.weights.items(), "Final weights")


def _items(text: str, option: str) -> list[str]:
    if not (items := [item.strip() for item in text.split(",") if item.strip()]):
        raise InputError(f"{option} is empty; expected names with commas between them")
    return items


def _pair(text: str, option: str) -> tuple[float, float]:
    try:
        first, second = map(float, text.split(","))
    except ValueError as error:
        raise InputError(f'{option} is "{text}"; expected two numbers and a comma') from error
    return first, second


def _events(text: str) -> dict[str, str]:
    events: dict[str, str] = {}
    for item in _items(text, "--events"):
        event, label = map(str.strip, item.rsplit("=", 1)) if "=" in item else (item, item)
        if not event or not label or events.setdefault(event, label) != label:
            raise InputError(f'--events has "{item}"; expected one label each, as in T1=left')
    return events
