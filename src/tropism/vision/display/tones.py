"""Black, primaries and three rising tone curves, fitted together by robust least squares."""

from dataclasses import dataclass

import numpy as np

from tropism.vision.display.colorimetry import (
    KNEE,
    OPPONENTS,
    Floats,
    cube_root,
    lightness,
    share_of_white,
    to_lab,
)

SPANS = 32
"""Pieces of each cubic spline."""

STIFFNESS = 1.0
"""The cost of a curve's bending away from a plain gamma, which decides where patches are few."""

OUTLYING = 0.5
"""ΔE beyond which a patch pulls less and less."""

MOST_STEPS = 40
_USUAL_GAMMA = 2.2
_RISES = SPANS + 2


@dataclass(frozen=True)
class Tones:
    """XYZ = black + primaries · share_of_white(level), a channel's level being its own L*.

    `parameters` holds black, the primaries, and for each channel the logs of its spline's rises.
    """

    parameters: Floats

    @property
    def black(self) -> Floats:
        """XYZ with all channels off."""
        return self.parameters[:3]

    @property
    def primaries(self) -> Floats:
        """A column of XYZ for each channel."""
        return self.parameters[3:12].reshape(3, 3)

    @property
    def rises(self) -> Floats:
        """(3, rises), all positive, so that no curve can fall."""
        rises: Floats = np.exp(self.parameters[12:].reshape(3, _RISES).clip(-20, 8))
        return rises

    def levels(self, drive: Floats) -> Floats:
        """Each channel's level for drives (n, 3) in 0-1."""
        return np.asarray((_ramps(drive) * self.rises).sum(axis=-1))

    def xyz(self, levels: Floats) -> Floats:
        """The light of levels (n, 3)."""
        return self.black + share_of_white(levels) @ self.primaries.T


def _ramps(drive: Floats) -> Floats:
    """Sums of cubic B-splines that each rise once, from 0 at no drive; along a new last axis."""

    def summed(at: Floats) -> Floats:
        x = (at[..., None] * SPANS + 2 - np.arange(_RISES)).clip(0, 3)
        second, third = (x - 1).clip(0), (x - 2).clip(0)
        rises: Floats = (x * x * x - 3 * second * second * second + 3 * third * third * third) / 6
        return rises

    return summed(drive) - summed(np.zeros(1))


def _usual_rises() -> Floats:
    edges = (np.arange(_RISES + 1) - 1) / SPANS
    return np.log(np.diff(lightness(abs(edges) ** _USUAL_GAMMA) * np.sign(edges)))


def first_guess(drive: Floats, xyz: Floats) -> Tones:
    """A display of the usual gamma, by reweighted linear least squares on relative errors."""
    design = np.column_stack([np.ones(len(drive)), drive**_USUAL_GAMMA])
    relative = weights = 1 / (design[:, 1:].mean(axis=1, keepdims=True) + 0.02)
    for _ in range(4):
        solved = np.linalg.lstsq(design * weights, xyz * weights)[0]
        misses = np.linalg.norm((design @ solved - xyz) * relative, axis=1, keepdims=True)
        weights = relative / np.hypot(1, misses / (3 * np.median(misses) + 1e-12))
    return Tones(np.concatenate([solved[0], solved[1:].T.ravel(), np.tile(_usual_rises(), 3)]))


def fit_tones(drive: Floats, lab: Floats, start: Tones) -> Tones:
    """Levenberg-Marquardt with a Cauchy loss in CIELAB. XYZ is in shares of white's."""
    ramps, white, size = _ramps(drive), np.ones(3), len(start.parameters)
    # As CIEDE2000 does, forgive more in vivid colours.
    weights = 1 / (1 + np.hypot(lab[:, 1], lab[:, 2])[:, None] * np.array([0, 0.03, 0.03]))
    usual = np.concatenate([np.zeros(12), np.tile(_usual_rises(), 3)])
    bends = np.kron(np.eye(3), np.diff(np.eye(_RISES), axis=0))
    penalty = np.zeros((size, size))
    penalty[12:, 12:] = STIFFNESS * bends.T @ bends + 1e-3 * np.eye(size - 12)

    def judge(tones: Tones) -> tuple[float, Floats, Floats]:
        levels = (ramps * tones.rises).sum(axis=-1)
        misses = (lab - to_lab(tones.xyz(levels), white)) * weights
        away = tones.parameters - usual
        loss = OUTLYING**2 * np.log1p((misses**2).sum(axis=1) / OUTLYING**2).sum()
        return float(loss + away @ penalty @ away), levels, misses

    tones, damping = start, 1e-4
    cost, levels, misses = judge(tones)
    for _ in range(MOST_STEPS):
        trust = 1 / np.sqrt(1 + (misses**2).sum(axis=1, keepdims=True) / OUTLYING**2)
        slopes = _jacobian(tones, ramps, levels, weights * trust).reshape(-1, size)
        curvature = slopes.T @ slopes + penalty
        downhill = slopes.T @ (misses * trust).ravel() - penalty @ (tones.parameters - usual)
        while damping < 1e6:
            damped = curvature + np.diag(damping * np.diag(curvature) + 1e-9)
            trial = Tones(tones.parameters + np.linalg.solve(damped, downhill))
            if (verdict := judge(trial))[0] < cost:
                break
            damping *= 10
        else:
            break
        settled = cost - verdict[0] < 1e-3 * cost
        tones, (cost, levels, misses), damping = trial, verdict, damping / 10
        if settled:
            break
    return tones


def _jacobian(tones: Tones, ramps: Floats, levels: Floats, weights: Floats) -> Floats:
    """(n, 3, parameters): how weighted L*, a* and b* move with each parameter."""
    steepness = 1 / (3 * np.maximum(cube_root(tones.xyz(levels)), KNEE) ** 2)
    by_xyz = weights[:, :, None] * OPPONENTS * steepness[:, None, :]
    by_primary = by_xyz[..., None] * share_of_white(levels)[:, None, None, :]
    by_level = by_xyz @ tones.primaries * (np.maximum((levels + 16) / 116, KNEE) ** 2)[:, None]
    by_rise = by_level[..., None] * (ramps * (tones.rises * 3 / 116))[:, None]
    parts = (by_xyz, by_primary, by_rise)
    return np.concatenate([part.reshape(len(levels), 3, -1) for part in parts], axis=2)
