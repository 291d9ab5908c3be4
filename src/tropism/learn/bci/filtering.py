"""The band-pass and the trial window, which recordings and live sessions share."""

import math

import numpy as np

from tropism.core.errors import InputError
from tropism.learn.ensemble.scores import Floats

ORDER = 4
MAX_WINDOW_SECONDS = 3600


def check_band_and_window(band: tuple[float, float], window: tuple[float, float]) -> None:
    """Refuse ends that are in the wrong order."""
    if not 0 < band[0] < band[1]:
        raise InputError(f"the band is {band[0]:g} to {band[1]:g} Hz; expected 0 < low < high")
    if not -MAX_WINDOW_SECONDS < window[0] < window[1] < MAX_WINDOW_SECONDS:
        raise InputError(
            f"the window is {window[0]:g} to {window[1]:g} s; expected start < end, within an hour"
        )


def window_samples(window: tuple[float, float], rate: float, source: object) -> int:
    """The length of a trial. `source` stands in an error."""
    if (length := round((window[1] - window[0]) * rate)) < 2:
        raise InputError(f"{source}: the window holds fewer than two samples at {rate:g} Hz")
    return length


def band_pass(band: tuple[float, float], rate: float, source: object) -> Floats:
    """The sections of the Butterworth filter. `source` stands in an error."""
    from scipy.signal import butter

    if not band[1] < rate / 2 < math.inf:
        raise InputError(
            f"{source}: is sampled at {rate:g} Hz, so the band must end below half that"
        )
    return np.asarray(butter(ORDER, band, "bandpass", fs=rate, output="sos"))


def filter_causally(
    sections: Floats, samples: Floats, state: Floats | None = None
) -> tuple[Floats, Floats]:
    """Filter [channels, samples] forwards only, and give the state from which to go on.

    Without a `state`, the signal is taken to have rested at its first sample, so that an
    electrode's offset sets off no ringing.
    """
    from scipy.signal import sosfilt, sosfilt_zi

    if state is None:
        state = sosfilt_zi(sections)[:, None] * samples[:, :1]
    filtered, state = sosfilt(sections, samples, zi=state)
    return filtered, state
