"""A decoded video frame as upright 8-bit sRGB with square pixels, whatever it was coded in."""

from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tropism.core.compiled import kernel
from tropism.core.errors import InputError, needs_extra
from tropism.vision.display.colorimetry import SRGB, Floats, srgb_to_linear
from tropism.vision.display.deficiency import CODES, STEPS
from tropism.vision.display.frames import Frame
from tropism.vision.images.transparency import Backdrop

with needs_extra("vision"):
    from PIL import Image

REFERENCE_WHITE = 203.0
"""The cd/m² of white paper in an HDR video (ITU-R BT.2408)."""

KNEE = 0.8
"""The share of white from which HDR highlights are compressed, so that none is cut off."""

MOST_STRETCH = 8
"""The most that a pixel may be wider than high, or higher than wide."""

# The code points of ITU-T H.273, which FFmpeg uses.
LINEAR, PQ, HLG = 8, 16, 18
WIDE_PRIMARIES = {
    9: ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046)),  # BT.2020
    12: ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060)),  # Display P3
}
_BT2020, _UNSPECIFIED = 9, 2
_HLG_PEAK, _HLG_GAMMA = 1000.0, 1.2


def viewed(frame: Any, aspect: Fraction, backdrop: Backdrop, most_pixels: int) -> Frame:
    """Convert a PyAV frame whose pixels are `aspect` times as wide as high."""
    width, height = round(frame.width * max(aspect, 1)), round(frame.height / min(aspect, 1))
    if max(aspect, 1 / aspect) > MOST_STRETCH or width * height > most_pixels:
        raise InputError(f"a pixel shape of {aspect} makes the frames too large; correct it")
    size = {"width": width, "height": height, "interpolation": "BICUBIC" if aspect != 1 else None}
    transfer, primaries = int(frame.color_trc), int(frame.color_primaries)
    if transfer in (PQ, HLG) and primaries == _UNSPECIFIED:
        primaries = _BT2020
    if transfer in (LINEAR, PQ, HLG) or primaries in WIDE_PRIMARIES:
        signal = frame.to_ndarray(format="rgb48le", **size).reshape(-1, 3)
        hlg_gain = _hlg_gain() if transfer == HLG else np.ones(1)
        knee = KNEE if transfer in (PQ, HLG) else 1.0
        codes = to_srgb(
            signal, _light(transfer), hlg_gain, _to_srgb_primaries(primaries), knee, CODES
        )
        rgb = codes.reshape(height, width, 3)
    else:
        rgb = frame.to_ndarray(format="rgb24", **size)
    if any(component.is_alpha for component in frame.format.components) or frame.format.has_palette:
        alpha = Image.fromarray(frame.to_ndarray(format="rgba", **size)[:, :, 3])
        rgb = np.asarray(backdrop.flatten(Image.fromarray(rgb), alpha))
    return np.rot90(rgb, round(frame.rotation / 90))


@cache
def _light(transfer: int) -> Floats:
    """For each 16-bit signal its light in shares of white; for HLG, that of the scene up to 1."""
    signal = np.linspace(0, 1, 2**16)
    if transfer == PQ:  # SMPTE ST 2084
        root = signal ** (32 / 2523)
        ratio = (root - 107 / 128).clip(0) / (2413 / 128 - 2392 / 128 * root)
        return np.asarray(10_000 / REFERENCE_WHITE * ratio ** (16384 / 2610))
    if transfer == HLG:  # ITU-R BT.2100
        upper = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(signal <= 0.5, signal**2 / 3, upper).clip(0, 1)
    return signal if transfer == LINEAR else srgb_to_linear(signal)


@cache
def _hlg_gain() -> Floats:
    """What a reference display multiplies a scene's light by, for even steps of its luminance."""
    return _HLG_PEAK / REFERENCE_WHITE * np.linspace(0, 1, 2**16) ** (_HLG_GAMMA - 1)


@cache
def _to_srgb_primaries(primaries: int) -> Floats:
    if primaries not in WIDE_PRIMARIES:
        return np.eye(3)
    corners = np.array([(x, y, 1 - x - y) for x, y in WIDE_PRIMARIES[primaries]]).T
    return np.asarray(
        np.linalg.solve(SRGB, corners * np.linalg.solve(corners, SRGB.sum(axis=1))), float
    )


@kernel(fastmath=True)
def to_srgb(
    signal: NDArray[np.uint16],
    light: Floats,
    gain: Floats,
    matrix: Floats,
    knee: float,
    codes: Frame,
) -> Frame:
    """Signals (n, 3) as sRGB codes. Beyond the knee all channels shrink alike, to keep the hue."""
    out, mixed = np.empty(signal.shape, np.uint8), np.empty(3)
    for n in range(len(signal)):
        red, green, blue = light[signal[n, 0]], light[signal[n, 1]], light[signal[n, 2]]
        luminance = min(0.2627 * red + 0.6780 * green + 0.0593 * blue, 1.0)
        scale = gain[int(luminance * (len(gain) - 1) + 0.5)]
        for c in range(3):
            mixed[c] = max(matrix[c, 0] * red + matrix[c, 1] * green + matrix[c, 2] * blue, 0.0)
        peak = scale * max(mixed[0], mixed[1], mixed[2])
        if peak > knee:
            scale *= (knee + (1 - knee) * (peak - knee) / (peak - knee + 1 - knee)) / peak
        for c in range(3):
            out[n, c] = codes[min(int(mixed[c] * scale * STEPS + 0.5), STEPS)]
    return out
