"""Running an enhancer over a picture, a video file or a camera, and noting the light it gave."""

import os
import warnings
from dataclasses import dataclass, field

import numpy as np

from tropism.core.errors import InputError, InputWarning, unknown
from tropism.core.files import PathLike, suffix
from tropism.core.progress import track
from tropism.vision.display.colorimetry import Floats
from tropism.vision.display.enhancer import Enhancer
from tropism.vision.display.frames import Frame
from tropism.vision.display.pixels import mark_colours
from tropism.vision.images import FORMATS, read_pages, write_pages

LOSSY = (".jpg", ".jpeg", ".gif", ".mp4", ".mov")

SLIDE_MILLISECONDS = 1000
"""A frame that is shown this long is a slide, and the next one gets curves of its own."""


@dataclass(frozen=True)
class Sample:
    """One frame before and after, with the tone curves (tiles, 256) in cd/m² that it got."""

    number: int
    before: Frame
    after: Frame
    curves: Floats


@dataclass(frozen=True)
class Redrawing:
    """What `redraw` wrote.

    Attributes
    ----------
    frames
        The number of pages or frames.
    min_cdm2, max_cdm2
        The least and most light of any pixel, by the model and before any lossy compression.
    low_cdm2, high_cdm2
        The limits, narrowed to what the display can show.
    lossy
        Whether the output's format can break the limits.
    interrupted
        Whether Ctrl-C ended the work early.
    samples
        The first and the last frame, for the report.
    """

    frames: int
    min_cdm2: float
    max_cdm2: float
    low_cdm2: float
    high_cdm2: float
    lossy: bool
    interrupted: bool
    samples: tuple[Sample, ...] = field(metadata={"json": False}, repr=False)


class _Tally:
    """Enhances frames, and remembers as much of a long video as of a short one."""

    def __init__(self, enhancer: Enhancer) -> None:
        enhancer.reset()
        self.enhancer, self.frames, self.interrupted = enhancer, 0, False
        self.seen = np.zeros((256, 256, 256), np.bool_)
        self.samples: list[Sample] = []

    def enhance(self, before: Frame) -> Frame:
        after = self.enhancer(before)
        mark_colours(after.reshape(-1, 3), self.seen)
        self.frames += 1
        self.samples[1:] = []
        self.samples.append(Sample(self.frames, before, after, self.enhancer.tone_curves()))
        return after

    def luminances(self) -> Floats:
        codes = np.column_stack(np.unravel_index(np.flatnonzero(self.seen), self.seen.shape))
        blocks = np.array_split(codes, len(codes) // 20_000 + 1)
        return np.concatenate([self.enhancer.model.predict(each / 255)[:, 1] for each in blocks])


def redraw(
    source: PathLike, out: PathLike, enhancer: Enhancer, seconds: float | None = None
) -> Redrawing:
    """Enhance a picture, a video file, or `camera` or `camera:N`, into the file `out`.

    Every page or frame of a picture is redrawn. Ctrl-C ends the work, and keeps the frames so far.

    Parameters
    ----------
    source
        A picture or video file, or a camera.
    out
        The file to write, or `-` for a video on standard output.
    enhancer
        It is reset first.
    seconds
        End a video or an animation after this much of its own time.

    Returns
    -------
    Redrawing

    Raises
    ------
    InputError
        If the source cannot be read, or the output's format cannot hold it.
    UnavailableError
        If the camera cannot be opened.
    """
    if os.path.realpath(source) == os.path.realpath(out):
        raise InputError(f"{out}: is the source itself; choose another name")
    tally = _Tally(enhancer)
    if suffix(out) in FORMATS:
        _redraw_pages(source, out, tally, seconds)
    else:
        _redraw_video(source, out, tally, seconds)
    if lossy := suffix(out) in LOSSY:
        warnings.warn(
            f"{out}: this format is lossy, which can break the limits; .png and .mkv keep them",
            InputWarning,
            stacklevel=2,
        )
    light = tally.luminances()
    return Redrawing(
        tally.frames,
        float(light.min()),
        float(light.max()),
        enhancer.low,
        enhancer.high,
        lossy,
        tally.interrupted,
        tuple(tally.samples),
    )


def _redraw_pages(source: PathLike, out: PathLike, tally: _Tally, seconds: float | None) -> None:
    pages, elapsed = [], 0.0
    try:
        for page in read_pages(source):
            pages.append(page._replace(pixels=tally.enhance(page.pixels)))
            elapsed += (page.milliseconds or 0) / 1000
            if seconds and elapsed >= seconds:
                break
            if page.milliseconds is None or page.milliseconds >= SLIDE_MILLISECONDS:
                tally.enhancer.reset()
    except KeyboardInterrupt:
        if not pages:
            raise
        tally.interrupted = True
    write_pages(out, pages)


def _redraw_video(source: PathLike, out: PathLike, tally: _Tally, seconds: float | None) -> None:
    from tropism.vision.display.video import ENCODINGS, LIVE, Shot, open_footage, recording

    ending = os.path.splitext(out)[1].lower()
    if str(out) != LIVE and ending not in ENCODINGS:
        raise InputError(f"{out}: {unknown('ending', ending, [*ENCODINGS, *FORMATS])}")
    with open_footage(source) as footage, recording(out, footage) as write:
        start = None
        try:
            total = None if footage.sounds else footage.total
            for item in track(footage.items, "Redrawing", total):
                if isinstance(item, Shot):
                    start = item.ticks if start is None else start
                    if seconds and (item.ticks - start) * footage.tick >= seconds:
                        break
                    item = Shot(tally.enhance(item.frame), item.ticks)
                write(item)
        except KeyboardInterrupt:
            if not tally.frames:
                raise
            tally.interrupted = True
        if not tally.frames:
            raise InputError(f"{source}: has no frames")
