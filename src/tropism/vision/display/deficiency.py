"""Simulation and correction of colour-vision deficiency."""

import numpy as np

from tropism.core.compiled import kernel
from tropism.core.errors import InputError, unknown
from tropism.vision.display.colorimetry import Floats, srgb_to_linear
from tropism.vision.display.correction import Corrector
from tropism.vision.display.frames import Frame, as_frame

DICHROMATS = {
    "protan": [
        [0.152286, 1.052583, -0.204868],
        [0.114503, 0.786281, 0.099216],
        [-0.003882, -0.048116, 1.051998],
    ],
    "deutan": [
        [0.367322, 0.860646, -0.227968],
        [0.280085, 0.672501, 0.047413],
        [-0.011820, 0.042940, 0.968881],
    ],
    "tritan": [
        [1.255528, -0.076749, -0.178779],
        [-0.078411, 0.930809, 0.147602],
        [0.004733, 0.691367, 0.303900],
    ],
}
"""Machado, Oliveira and Fernandes (2009), at full severity."""

STEPS = 2**14
_LINEAR = srgb_to_linear(np.arange(256) / 255) * STEPS
CODES = np.rint(np.interp(np.arange(STEPS + 1), _LINEAR, np.arange(256))).astype(np.uint8)
"""The sRGB code of each of `STEPS` even steps of light."""


def deficiency_matrix(kind: str, severity: float) -> Floats:
    """The viewer's matrix on linear sRGB. Partial severity blends it with normal vision."""
    name = next((each for each in DICHROMATS if kind.lower()[:4] == each[:4]), None)
    if name is None:
        raise InputError(unknown("deficiency", kind, DICHROMATS))
    if not 0 <= severity <= 1:
        raise InputError(f"severity is {severity:g}; expected 0 to 1")
    return np.asarray((1 - severity) * np.eye(3) + severity * np.array(DICHROMATS[name]))


def simulate_deficiency(frame: Frame, kind: str, severity: float = 1.0) -> Frame:
    """Show a frame as a viewer with a colour-vision deficiency is modelled to see it.

    Parameters
    ----------
    frame
        uint8 sRGB, (H, W, 3).
    kind
        "protan", "deutan" or "tritan".
    severity
        From 0 for normal vision to 1 for a dichromat.

    Returns
    -------
    ndarray
        A new frame like the given one.

    Raises
    ------
    InputError
        If an argument is not as described.
    """
    return recolour(as_frame(frame), deficiency_matrix(kind, severity))


def correct_deficiency(frame: Frame, kind: str, severity: float = 1.0) -> Frame:
    """Recolour a frame so that such a viewer confuses fewer of its colours. Greys are kept.

    The change is fitted to this frame. For a video, use `Enhancer`, which keeps it steady.

    Parameters
    ----------
    frame
        uint8 sRGB, (H, W, 3).
    kind
        "protan", "deutan" or "tritan".
    severity
        From 0 for normal vision to 1 for a dichromat.

    Returns
    -------
    ndarray
        A new frame like the given one.

    Raises
    ------
    InputError
        If an argument is not as described.
    """
    return Corrector(deficiency_matrix(kind, severity))(as_frame(frame))


def recolour(frame: Frame, matrix: Floats) -> Frame:
    """A checked frame through a matrix in linear light."""
    return _recolour(frame.reshape(-1, 3), matrix, _LINEAR, CODES).reshape(frame.shape)


@kernel
def _recolour(pixels: Frame, matrix: Floats, linear: Floats, codes: Frame) -> Frame:
    out = np.empty(pixels.shape, np.uint8)
    for n in range(len(pixels)):
        red, green, blue = linear[pixels[n, 0]], linear[pixels[n, 1]], linear[pixels[n, 2]]
        for c in range(3):
            light = matrix[c, 0] * red + matrix[c, 1] * green + matrix[c, 2] * blue
            out[n, c] = codes[min(max(int(light + 0.5), 0), STEPS)]
    return out
