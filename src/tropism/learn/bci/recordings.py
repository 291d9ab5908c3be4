"""From continuous recordings to one covariance matrix for each cue."""

import io
import math
import os
import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tropism.core.errors import InputError, InputWarning, TropismError, needs_extra
from tropism.core.files import PathLike, reading, suffix
from tropism.core.progress import track
from tropism.learn.bci.channels import bare, listed, not_held, places
from tropism.learn.bci.people import Person
from tropism.learn.bci.trials import MAX_CHANNELS
from tropism.learn.ensemble.scores import Floats

with needs_extra("bci"):
    import mne

FORMATS = (".edf", ".bdf", ".gdf", ".fif")
MAX_SAMPLES = 2**29
"""In one recording, over its chosen channels: 4 GiB in memory."""

_NOT_EEG = re.compile(r"[HV]?EOG|E[CK]G|EMG", re.IGNORECASE)  # MNE calls all of an EDF file EEG
_WORTH_TELLING = re.compile("does not match the file size|outside data range|Invalid tag")

Cue = tuple[float, str]
"""Seconds from the first sample, and the event's name."""


@dataclass(frozen=True)
class Features:
    """How many trials were cut out and how many dropped, and the person that they make."""

    trials: int
    channels: list[str]
    dropped: int
    person: Person = field(metadata={"json": False})


def features(
    recordings: PathLike | Sequence[PathLike],
    events: Mapping[str, str],
    channels: Sequence[str] | None = None,
    band: tuple[float, float] = (8.0, 30.0),
    window: tuple[float, float] = (0.5, 3.5),
) -> Features:
    """Band-pass each recording, and take the covariance in µV² of `window` seconds after each cue.

    `events` gives the label of each event that is a cue. `channels` are by default the first
    recording's good EEG channels. A trial that leaves the recording or meets a span annotated as
    bad is dropped.
    """
    paths = [recordings] if isinstance(recordings, str | os.PathLike) else list(recordings)
    if not paths or not events:
        raise InputError("expected at least one recording and one event")
    if not 0 < band[0] < band[1]:
        raise InputError(f"the band is {band[0]:g} to {band[1]:g} Hz; expected 0 < low < high")
    if not -math.inf < window[0] < window[1] < math.inf:
        raise InputError(f"the window is {window[0]:g} to {window[1]:g} s; expected start < end")
    raws = [_open(path) for path in paths]
    wanted = list(channels or _eeg_channels(raws[0], paths[0]))
    if len(wanted) > MAX_CHANNELS:
        raise InputError(f"{paths[0]}: {len(wanted)} channels pass the limit of {MAX_CHANNELS}")
    picks = [places(wanted, raw.ch_names, path) for raw, path in zip(raws, paths, strict=True)]
    cues = _cues(raws, paths, {str(event): label for event, label in events.items()})
    covariances, labels = [], []
    for index, path in enumerate(track(paths, "Filtering")):
        signals = _filtered(raws[index], picks[index], band, path)
        for span, label in _spans(raws[index], cues[index], window, path):
            trial = signals[:, span]
            covariances.append(trial @ trial.T / trial.shape[1])
            labels.append(label)
    if not labels:
        raise InputError(f"{paths[0]}: every trial leaves the recording or meets a bad span")
    names = wanted if channels else _bare_if_distinct(wanted)
    person = Person(os.fspath(paths[0]), np.array(covariances), np.array(labels, str), names)
    return Features(len(labels), names, sum(map(len, cues)) - len(labels), person)


@contextmanager
def _through_mne(path: PathLike) -> Iterator[None]:
    """MNE logs to standard output, and meets a damaged file with errors of any kind."""
    try:
        with (
            warnings.catch_warnings(record=True) as caught,
            redirect_stdout(io.StringIO()),
            mne.use_log_level("warning"),
        ):
            warnings.simplefilter("always")
            yield
    except TropismError:
        raise
    except Exception as error:
        kind, cause = suffix(path)[1:].upper(), str(error) or type(error).__name__
        raise InputError(f"{path}: is not {kind}, or is damaged ({cause})") from error
    for message in dict.fromkeys(str(each.message) for each in caught):
        if _WORTH_TELLING.search(message):
            warnings.warn(f"{path}: may be cut short: {message}", InputWarning, stacklevel=3)


def _open(path: PathLike) -> Any:
    ending = suffix(path)
    if ending not in FORMATS or (ending != ".fif" and os.fspath(path).lower().endswith(".gz")):
        raise InputError(f"{path}: expected a recording that ends in {', '.join(FORMATS)}")
    with reading(path), _through_mne(path):
        reader = getattr(mne.io, f"read_raw_{ending[1:]}")
        if ending in (".gdf", ".fif"):
            return reader(path)
        # Latin-1 takes any byte, so one stray note of a technician's does not bar the file.
        raw = reader(path, encoding="latin1")
        notes = set(raw.annotations.description)
        raw.annotations.rename({note: _as_utf8(note) for note in notes})
        return raw


def _as_utf8(note: str) -> str:
    return note.encode("latin1").decode(errors="replace")


def _eeg_channels(raw: Any, path: PathLike) -> list[str]:
    names = [
        name
        for name, kind in zip(raw.ch_names, raw.get_channel_types(), strict=True)
        if kind == "eeg" and name not in raw.info["bads"] and not _NOT_EEG.match(bare(name))
    ]
    if not names:
        raise InputError(f"{path}: has no EEG channel; choose among: {listed(raw.ch_names)}")
    return names


def _bare_if_distinct(names: list[str]) -> list[str]:
    short = list(map(bare, names))
    return short if len(set(short)) == len(names) else names


def _cues(raws: list[Any], paths: list[PathLike], events: dict[str, str]) -> list[list[Cue]]:
    """Each recording's cues in time order, with their labels."""
    held = [_events(raw, path) for raw, path in zip(raws, paths, strict=True)]
    names = sorted({name for marks in held for _, name in marks})
    labels: dict[str, str] = {}
    for event, label in events.items():
        alike = [name for name in names if name.casefold().split() == event.casefold().split()]
        if not alike:
            files = ", ".join(map(str, paths))
            raise InputError(f"{files}: {not_held('event', event, names)}")
        labels |= {name: label for name in alike if name == event or name not in events}
    cues = [[(time, labels[name]) for time, name in marks if name in labels] for marks in held]
    for path, marks, found in zip(paths, held, cues, strict=True):
        if not found:
            own = listed(sorted({name for _, name in marks}))
            raise InputError(f"{path}: has none of the events asked for; it holds: {own}")
    return cues


def _events(raw: Any, path: PathLike) -> list[Cue]:
    """Annotations, and the codes on a trigger channel; one that is in both counts once."""
    notes, rate = raw.annotations, raw.info["sfreq"]
    marks = list(zip(notes.onset - raw.first_time, map(str, notes.description), strict=True))
    if "stim" in raw.get_channel_types():
        # BioSemi keeps the amplifier's own state above the sixteenth bit.
        mask = 2**16 - 1 if suffix(path) == ".bdf" else None
        with _through_mne(path):
            triggers = mne.find_events(
                raw, consecutive=True, shortest_event=1, mask=mask, initial_event=True
            )
        marks += [((sample - raw.first_samp) / rate, str(code)) for sample, _, code in triggers]
    return sorted({(round(time * rate), name): (time, name) for time, name in marks}.values())


def _filtered(raw: Any, picks: list[int], band: tuple[float, float], path: PathLike) -> Floats:
    from scipy.signal import butter, sosfiltfilt

    rate = raw.info["sfreq"]
    if not band[1] < rate / 2:
        raise InputError(f"{path}: is sampled at {rate:g} Hz, so the band must end below half that")
    if raw.n_times * len(picks) > MAX_SAMPLES:
        raise InputError(
            f"{path}: passes the limit of {MAX_SAMPLES:,} samples; pick fewer channels"
        )
    sections = butter(4, band, "bandpass", fs=rate, output="sos")
    with _through_mne(path):
        signals: Floats = raw.get_data(picks)
        if not (finite := np.isfinite(signals).all(axis=1)).all():
            name = raw.ch_names[picks[finite.argmin()]]
            raise InputError(f'{path}: the channel "{name}" holds NaN or infinity; leave it out')
        at_once = max(1, 2**20 // raw.n_times)  # the filter makes several copies
        for start in range(0, len(picks), at_once):
            block = signals[start : start + at_once]
            block[:] = sosfiltfilt(sections, block * 1e6)
    return signals


def _spans(
    raw: Any, cues: list[Cue], window: tuple[float, float], path: PathLike
) -> Iterator[tuple[slice, str]]:
    """The samples and label of each trial that is whole and sound."""
    notes, rate = raw.annotations, raw.info["sfreq"]
    if (length := round((window[1] - window[0]) * rate)) < 2:
        raise InputError(f"{path}: the window holds fewer than two samples at {rate:g} Hz")
    bad = np.array([note.casefold().startswith("bad") for note in notes.description], bool)
    onsets = (notes.onset[bad] - raw.first_time) * rate
    ends = onsets + notes.duration[bad] * rate
    for time, label in cues:
        start = round((time + window[0]) * rate)
        end = start + length
        if start >= 0 and end <= raw.n_times and not ((onsets < end) & (ends > start)).any():
            yield slice(start, end), label
