"""A session that takes samples as the amplifier sends them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tropism.core.errors import InputError, unknown
from tropism.core.files import PathLike, read_model, write_model
from tropism.learn.bci.channels import places
from tropism.learn.bci.decoder import Decoder, check_errp, source_trials
from tropism.learn.bci.filtering import (
    band_pass,
    check_band_and_window,
    filter_causally,
    window_samples,
)
from tropism.learn.bci.people import Person
from tropism.learn.bci.trials import MAX_CHANNELS, checked_classes, checked_covariances
from tropism.learn.ensemble.scores import Floats

FORMAT, VERSION = "bci-session", 1
LATE_CUE_SECONDS = 10.0
"""A cue may be announced this long after it was shown."""


@dataclass(frozen=True)
class Decision:
    """The answer to one cue.

    Attributes
    ----------
    cue
        The sample at which the cue was shown, counted from the start of the stream.
    label, probabilities
        The likeliest class, and the chance of each.
    truth
        The label that came with the cue, if one did.
    """

    cue: int
    label: str
    probabilities: dict[str, float]
    truth: str | None


class _Cue(NamedTuple):
    sample: int
    start: int
    label: str | None


class LiveSession:
    """Filters streamed EEG causally, calibrates on the first cues, and then answers each cue.

    Parameters
    ----------
    channels
        The names of the EEG channels, in the order in which they are pushed.
    rate
        Samples a second.
    classes
        The labels.
    sources
        Earlier people, who must have all the channels and classes. None are needed.
    calibration
        Labelled trials of each class that come before the first answer.
    band, window
        The pass band in Hz, and a trial's start and end in seconds after its cue.
    errp
        The error detector's two shares, as for `TransferClassifier`.

    Attributes
    ----------
    samples
        How many have been pushed.
    dropped
        Cues whose trials a pause cut short.

    Raises
    ------
    InputError
        If an argument is impossible, or a source lacks a channel or a class.

    Examples
    --------
    >>> session = LiveSession(["C3", "C4"], 100, ["left", "right"], calibration=1)
    >>> noise = np.random.default_rng(0).normal(size=(3, 2, 400))
    >>> for label, strong, samples in zip(["left", "right", None], [0, 1, 1], noise):
    ...     samples[strong] *= 3
    ...     session.cue(label)
    ...     decisions = session.push(samples)
    >>> decisions[0].label
    'right'
    """

    _state: Floats | None
    _buffer: Floats
    _held: int
    """The filter's state, the latest filtered samples, and how many of those there are."""

    def __init__(
        self,
        channels: Sequence[str],
        rate: float,
        classes: Sequence[str],
        sources: Sequence[Person] = (),
        *,
        calibration: int = 5,
        band: tuple[float, float] = (8.0, 30.0),
        window: tuple[float, float] = (0.5, 3.5),
        errp: tuple[float, float] = (0.8, 0.9),
    ) -> None:
        check_band_and_window(band, window)
        check_errp(errp)
        if not 0 < len(channels) <= MAX_CHANNELS or calibration < 1 or not len(classes):
            raise InputError(
                f"expected 1 to {MAX_CHANNELS} channels, some classes and a positive calibration"
            )
        self.channels, self.rate, self.calibration = list(channels), float(rate), calibration
        self.classes: list[str] = checked_classes(np.array(classes, str), "classes")[0].tolist()
        self.band, self.window = band, window
        self._sections = band_pass(band, rate, "the stream")
        self._length = window_samples(window, rate, "the stream")
        self._decoder = Decoder([self._on_our_channels(each) for each in sources], errp)
        self._trials: list[Floats] = []
        self._labels: list[str] = []
        self._cues: list[_Cue] = []
        self.samples = self.dropped = 0
        self.pause()

    def _on_our_channels(self, person: Person) -> tuple[Floats, Any]:
        at = np.array(places(self.channels, person.channels, person.name))
        spelling = {label.casefold(): label for label in self.classes}
        labels = [spelling.get(label.casefold(), label) for label in person.labels.tolist()]
        pair, classes = (person.covariances[:, at[:, None], at], labels), np.array(self.classes)
        covariances, codes = source_trials(pair, classes, len(at), person.name)
        return covariances, classes[codes]

    @property
    def calibrated(self) -> bool:
        """Whether cues are answered yet."""
        return hasattr(self._decoder, "classes_")

    def cue(self, label: str | None = None, *, at: float | None = None) -> None:
        """Announce a cue. Its answer comes from the `push` that completes its window.

        Parameters
        ----------
        label
            What the user was asked to imagine. Calibration needs it. Later it is optional, and is
            learnt from after the answer has been given.
        at
            The sample at which the cue was shown; by default, the next one to be pushed.

        Raises
        ------
        InputError
            If the label is unknown or is needed, or the trial's samples are no longer held.
        """
        if label is not None and label not in self.classes:
            raise InputError(unknown("class", label, self.classes))
        labels = [*self._labels, *(cue.label for cue in self._cues)]
        if label is None and not self.calibrated and not self._suffice(labels):
            raise InputError(f"calibration needs {self.calibration} labelled cues of each class")
        sample = self.samples if at is None else at
        start = round(sample + self.window[0] * self.rate)
        if start < self.samples - self._held:
            raise InputError(f"the trial would start at sample {start}, which is not held")
        self._cues.append(_Cue(round(sample), start, label))
        self._cues.sort(key=lambda cue: cue.start)

    def push(self, samples: ArrayLike) -> list[Decision]:
        """Take the next samples [channels, samples], in any number and any one unit.

        Returns
        -------
        list of Decision
            The answers to the cues whose windows have now passed.

        Raises
        ------
        InputError
            If the shape is wrong or a sample is not finite. The session is then unchanged.
        """
        block = np.asarray(samples, dtype=np.float64)
        if block.ndim != 2 or len(block) != len(self.channels):
            raise InputError(f"got shape {block.shape}; expected ({len(self.channels)}, samples)")
        if not np.isfinite(block).all():
            raise InputError("a sample is NaN or infinite; call pause() for samples that were lost")
        if block.size:
            filtered, self._state = filter_causally(self._sections, block, self._state)
            self._keep(filtered)
        decisions = []
        while self._cues and self._cues[0].start + self._length <= self.samples:
            cue = self._cues.pop(0)
            first = self._held - (self.samples - cue.start)
            trial = self._buffer[:, first : first + self._length]
            if decision := self._take(trial @ trial.T / self._length, cue):
                decisions.append(decision)
        return decisions

    def feedback(self, label: str | None = None, error: bool | None = None) -> None:
        """Give the last answer's true `label`, or say whether a detector saw an `error`."""
        self._decoder.feedback(label, error)

    def pause(self) -> None:
        """Say that samples were lost or not taken. Trials that are under way are dropped."""
        self.dropped += len(self._cues)
        self._cues.clear()
        self._state = None
        self._buffer, self._held = np.empty((len(self.channels), 0)), 0

    def _keep(self, filtered: Floats) -> None:
        """Append to the buffer. When it is full, it starts again with what a cue may yet need."""
        count = filtered.shape[1]
        if self._held + count > self._buffer.shape[1]:
            needed = self._length + round((LATE_CUE_SECONDS - min(self.window[0], 0)) * self.rate)
            kept = self._buffer[:, max(self._held - needed, 0) : self._held]
            self._buffer = np.hstack([kept, np.empty((len(kept), needed + count))])
            self._held = kept.shape[1]
        self._buffer[:, self._held : self._held + count] = filtered
        self._held += count
        self.samples += count

    def _suffice(self, labels: Sequence[str | None]) -> bool:
        return all(labels.count(label) >= self.calibration for label in self.classes)

    def _take(self, covariance: Floats, cue: _Cue) -> Decision | None:
        if self.calibrated:
            answer = self._decoder.step(covariance)
            chances = dict(zip(self.classes, self._decoder.belief_, strict=True))
            if cue.label is not None:
                self._decoder.feedback(label=cue.label)
            return Decision(cue.sample, answer, chances, cue.label)
        if cue.label is not None:
            self._trials.append(covariance)
            self._labels.append(cue.label)
        if self._suffice(self._labels):
            self._decoder.fit(self._trials, self._labels)
            self._trials, self._labels = [], []
        return None

    def save(self, path: PathLike) -> None:
        """Write all that has been learnt, for `load_session`. Trials under way are not saved."""
        names = "channels", "rate", "classes", "calibration", "band", "window"
        content: dict[str, Any] = {"settings": {name: getattr(self, name) for name in names}}
        content["settings"]["errp"] = self._decoder.errp
        if self.calibrated:
            content |= self._decoder.content()
        else:
            content |= {"trials": np.array(self._trials), "labels": self._labels}
            content["source_labels"] = [labels for _, labels in self._decoder.sources]
            content |= {f"source_{n}": each for n, (each, _) in enumerate(self._decoder.sources)}
        write_model(path, FORMAT, VERSION, content)


def load_session(path: PathLike) -> LiveSession:
    """Open what `LiveSession.save` wrote. The stream starts again at sample 0.

    Raises
    ------
    InputError
        If the file is no saved session, or is damaged.
    """
    content = read_model(path, FORMAT, VERSION)
    try:
        settings, channels = content["settings"], content["settings"]["channels"]
        sources = [
            Person("a source", np.array(content[f"source_{n}"]), np.array(labels), channels)
            for n, labels in enumerate(content.get("source_labels", ()))
        ]
        session = LiveSession(**settings, sources=sources)
        if "labels" not in content:
            session._decoder.restore(content)
        elif content["labels"]:
            session._trials = list(checked_covariances(content["trials"], "trials", len(channels)))
            session._labels = list(content["labels"])
    except (KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
        raise InputError(f"{path}: the saved session is damaged ({error})") from error
    return session
