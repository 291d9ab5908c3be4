"""`tropism bci`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

from tropism.cli.conventions import (
    Json,
    Out,
    Output,
    Report,
    Seed,
    print_facts,
    print_json,
    print_table,
)
from tropism.core.errors import InputError

app = App(name="bci", help="Brain-computer interfaces that work after a few trials.")

Sources = Annotated[list[Path] | None, Parameter(consume_multiple=True)]


@app.command
def features(
    *recordings: Path,
    events: str,
    out: Output,
    channels: str | None = None,
    band: str = "8,30",
    window: Annotated[str, Parameter(allow_leading_hyphen=True)] = "0.5,3.5",
    causal: bool = False,
    json: Json = False,
) -> None:
    """Write one person's file: a covariance matrix and a label for each cue.

    Parameters
    ----------
    recordings
        The person's EDF, BDF, GDF, FIF, BrainVision (.vhdr) or EEGLAB (.set) files, in time order.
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
    causal
        Filter forwards only, as a live session must.
    """
    from tropism.learn import bci

    result = bci.features(
        recordings,
        _events(events),
        None if channels is None else _items(channels, "--channels"),
        _pair(band, "--band"),
        _pair(window, "--window"),
        causal=causal,
    )
    result.person.save(out)
    if json:
        print_json(result)
    else:
        counts = {"Trials": result.trials, "Dropped": result.dropped}
        print_facts(
            counts | {"Channels": result.channels, **_by_role(result.left_out), "Saved": out}
        )


@app.command
def replay(
    user: Path,
    /,
    *,
    sources: Sources = None,
    calibration: int = 5,
    feedback: Literal["none", "labels", "errp"] = "none",
    method: Literal["recentred", "paper"] = "recentred",
    errp: str = "0.8,0.9",
    seed: Seed = 0,
    report: Report = None,
    json: Json = False,
) -> None:
    """Play a session back as if it were live, beside a tangent-space model with the same feedback.

    Parameters
    ----------
    user
        The new user's .npz file.
    sources
        Earlier people's .npz files, if there are any.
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
        [bci.read_person(path) for path in sources or ()],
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
        print_facts(
            {
                "Accuracy": f"{result.accuracy:.1%}",
                "Tangent space, same feedback": f"{result.baseline_accuracy:.1%}",
                "Gain in points": f"{100 * (result.accuracy - result.baseline_accuracy):+.1f}",
                "CSP and LDA, frozen": f"{result.own_accuracy:.1%}",
                "Guessing reaches (1 in 20)": f"{result.chance_accuracy:.1%}",
                "Trials streamed": len(result.trials),
            }
        )
        print_table(["Member", "Weight"], result.weights.items(), "Final weights")


@app.command
def stream(
    *recordings: Path,
    events: str,
    session: Path | None = None,
    sources: Sources = None,
    channels: str | None = None,
    calibration: int | None = None,
    band: str | None = None,
    window: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    feedback: Literal["none", "labels"] = "none",
    out: Out = None,
    json: Json = False,
) -> None:
    """Feed recordings through a live session, sample by sample, and save it with --out.

    Parameters
    ----------
    recordings
        The user's recordings, in time order.
    events
        The cues and their labels, as in T1=left,T2=right.
    session
        A saved session to go on with.
    sources
        Earlier people's .npz files, if there are any.
    channels
        As in C3,Cz,C4. By default, the first recording's EEG channels.
    calibration
        Trials of each class to calibrate on; by default 5.
    band
        The pass band in Hz; by default 8,30.
    window
        A trial's start and end, in seconds after its cue; by default 0.5,3.5.
    feedback
        Whether the true label follows each answer.
    """
    from tropism.learn import bci

    if session and any(each is not None for each in (sources, channels, calibration, band, window)):
        raise InputError(
            "a saved session has its own sources, channels, calibration, band and window"
        )
    result = bci.stream(
        recordings,
        _events(events),
        session=bci.load_session(session) if session else None,
        sources=[bci.read_person(path) for path in sources or ()],
        channels=None if channels is None else _items(channels, "--channels"),
        calibration=5 if calibration is None else calibration,
        band=_pair(band or "8,30", "--band"),
        window=_pair(window or "0.5,3.5", "--window"),
        learn=feedback == "labels",
    )
    if out:
        result.session.save(out)
    if json:
        return print_json(result)
    accuracy = "no answer yet" if result.accuracy is None else f"{result.accuracy:.1%}"
    counts = {"Accuracy": accuracy, "Answers": len(result.labels), "Dropped": result.dropped}
    print_facts(counts | {"Channels": result.channels, **_by_role(result.left_out)})


def _by_role(left_out: Mapping[str, str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for name, role in left_out.items():
        groups.setdefault(f"Left out ({role})", []).append(name)
    return groups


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
