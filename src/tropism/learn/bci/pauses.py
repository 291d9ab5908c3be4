"""The pauses of a discontinuous EDF+ or BDF+ file, which MNE reads as if there were none.

Each data record starts with an annotation that gives its time (EDF+ specification, 2.2.4).
"""

import re
from typing import NamedTuple

import numpy as np

from tropism.core.errors import InputError
from tropism.core.files import PathLike, reading
from tropism.learn.ensemble.scores import Floats

_FIXED_HEADER = 256
_BEFORE_SAMPLE_COUNTS = 216
"""The bytes that each signal has in the header before its number of samples in a record."""
_ANNOTATION = re.compile(rb"([+-]\d+\.?\d*)(?:\x15(\d+\.?\d*))?\x14([^\x00]*)\x00")


class Note(NamedTuple):
    """An annotation, with its onset and end in seconds of recorded data."""

    onset: float
    end: float
    text: str
    in_pause: bool = False


def read_discontinuous(path: PathLike, rate: float) -> tuple[list[Note], list[float]] | None:
    """The annotations, and the times at which the data resume; None for a continuous file.

    Times count only what was recorded. An annotation within a pause is put at the pause's end.
    """
    with reading(path) as stream:
        fixed = stream.read(_FIXED_HEADER)
        if fixed[192:197] not in (b"EDF+D", b"BDF+D"):
            return None
        duration, signals = float(fixed[244:252]), int(fixed[252:256])
        header, width = stream.read(_FIXED_HEADER * signals), 3 if fixed[:1] == b"\xff" else 2
        counts = header[_BEFORE_SAMPLE_COUNTS * signals :]
        ends = np.cumsum([0, *(width * int(counts[8 * n : 8 * n + 8]) for n in range(signals))])
        texts = [n for n in range(signals) if header[16 * n : 16 * n + 16][3:15] == b" Annotations"]
        starts, listed = list[float](), []
        while len(record := stream.read(ends[-1])) == ends[-1] > 0:
            found = _ANNOTATION.findall(b"".join(record[ends[n] : ends[n + 1]] for n in texts))
            if not found:
                raise InputError(f"{path}: is discontinuous, but record {len(starts)} has no time")
            starts.append(float(found[0][0]))
            listed += found
    clock = np.array(starts)
    gaps = np.diff(clock) - duration
    if (gaps < -0.5 / rate).any():
        raise InputError(f"{path}: record {gaps.argmin() + 1} starts before the last one ends")
    notes = []
    for onset, length, words in listed:
        start, in_pause = _recorded(float(onset), clock, duration)
        end = _recorded(float(onset) + float(length or 0), clock, duration)[0]
        for text in filter(None, words.split(b"\x14")):
            notes.append(Note(start, end, text.decode(errors="replace"), in_pause))
    return notes, (duration * (1 + np.flatnonzero(gaps > 0.5 / rate))).tolist()


def _recorded(time: float, starts: Floats, duration: float) -> tuple[float, bool]:
    """The seconds of data before a time on the file's clock, and whether none was taken then."""
    record = max(int(np.searchsorted(starts, time, side="right")) - 1, 0)
    into = time - float(starts[record])
    return record * duration + min(into, duration), into > duration
