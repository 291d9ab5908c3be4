"""The paper's display model, read from three single-channel ramps, and its two assumptions."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tropism.core.errors import InputError
from tropism.vision.display.colorimetry import Floats
from tropism.vision.display.measurements import Measurements, as_rgb

_GAMMA = 2.2
"""Tone curves are interpolated with this power taken out, which leaves them nearly straight."""


@dataclass(frozen=True)
class Ramp:
    """One channel alone: rising `drives` from 0 to 1, and the `xyz` above black of each."""

    drives: Floats
    xyz: Floats

    def tone(self, drive: Floats) -> Floats:
        """The share of the channel's full light: the paper's v."""
        shares = self.xyz @ self.xyz[-1] / (self.xyz[-1] @ self.xyz[-1])
        roots = np.maximum.accumulate(shares.clip(0)) ** (1 / _GAMMA)
        return np.asarray(np.interp(drive, self.drives, roots) ** _GAMMA)

    def measured(self, drive: Floats) -> Floats:
        """XYZ above black, with whatever chromaticity the ramp had at that drive."""
        at, known = self.tone(drive), self.tone(self.drives)
        return np.column_stack([np.interp(at, known, each) for each in self.xyz.T])


@dataclass(frozen=True)
class RampModel:
    """The paper's display model (Benkhaled, Marc and Lafon-Pham, section 3.2).

    It is XYZ = M·(v_r(R), v_g(G), v_b(B)) + black.

    Attributes
    ----------
    black
        XYZ with all channels off.
    ramps
        What was measured of each channel alone.
    """

    black: Floats
    ramps: tuple[Ramp, ...]

    @classmethod
    def from_measurements(cls, patches: Measurements) -> "RampModel":
        """Read the ramps. They need black, and each channel alone at full drive."""
        black = patches.reading(0)
        if black is None:
            raise InputError(f"{patches.source}: the paper's model needs a reading of black")
        ramps = []
        for name, channel in zip(("red", "green", "blue"), np.eye(3), strict=True):
            alone = patches.only((patches.rgb * (1 - channel) == 0).all(axis=1))
            drives, group = np.unique(alone.rgb @ channel, return_inverse=True)
            sums = np.column_stack([np.bincount(group, each) for each in alone.xyz.T])
            xyz = sums / np.bincount(group)[:, None] - black
            if len(drives) < 2 or drives[-1] < 1 or xyz[-1].sum() <= 0:
                raise InputError(f"{patches.source}: the paper's model needs full {name} alone")
            ramps.append(Ramp(drives, xyz))
        return cls(black, tuple(ramps))

    def predict(self, rgb: ArrayLike) -> Floats:
        """XYZ for `rgb` (n, 3) in 0-1."""
        pairs = zip(self.ramps, as_rgb(rgb).T, strict=True)
        return self.black + sum(np.outer(ramp.tone(each), ramp.xyz[-1]) for ramp, each in pairs)

    def added(self, rgb: Floats) -> Floats:
        """XYZ if the channels were independent, without assuming constant chromaticity."""
        pairs = zip(self.ramps, rgb.T, strict=True)
        return self.black + sum(ramp.measured(each) for ramp, each in pairs)
