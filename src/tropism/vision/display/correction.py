"""Recolouring for a colour-vision deficiency, fitted to the colours of the picture.

A fixed correction moves some colours apart and others together. Here a change with twelve
parameters is searched for, under which the viewer confuses the fewest pairs of this picture's
colours. Each of a colour's redness, greenness, blueness and yellowness adds its own multiple to
red, green and blue. Greys have none of the four, so they stay as they are.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tropism.core.compiled import kernel
from tropism.vision.display.colorimetry import SRGB, Floats, cube_root, srgb_to_linear
from tropism.vision.display.frames import Frame

COLOURS, PAIRS = 384, 12_000
"""How many of the picture's colours, and how many pairs of them, the fit looks at."""

DISTINCT, CLEAR = 6.0, 11.0
"""Colours that differ by `DISTINCT` in normal vision should differ for the viewer too, by most of
that difference or else by `CLEAR`. The unit is about one of CIEDE2000."""

KEPT_SHARE = 0.75
"""That share of the difference."""

RESTRAINT = 0.04
"""What the mean squared change of the colours costs, beside the confusion that it starts from."""

FASTEST_CHANGE = 0.02
"""The most that a parameter moves from one frame of a video to the next."""

_FIRST_STEP, _LAST_STEP, _MOST_SWEEPS = 0.4, 0.04, 24
_SAMPLED_PIXELS = 20_000
_TABLE = 4095
_LINEAR = srgb_to_linear(np.arange(256) / 255).astype(np.float32)
_ROOTS = cube_root(np.arange(_TABLE + 2) / _TABLE).astype(np.float32)
_TO_XYZ = SRGB / SRGB.sum(axis=1, keepdims=True)

Gains = Floats
"""(4, 3): what redness, greenness, blueness and yellowness each add to red, green and blue."""


class Problem(NamedTuple):
    """Pairs of a picture's colours, with the difference that the viewer should see in each."""

    colours: Frame  # (n, 3)
    firsts: NDArray[np.uint32]
    seconds: NDArray[np.uint32]
    wanted: NDArray[np.float32]
    vision: Floats  # the viewer's matrix on linear sRGB
    lightness_gain: float


def pose(frame: Frame, vision: Floats, lightness_gain: float = 1.0) -> Problem:
    """Sample a frame's colours. `lightness_gain` is the share of L* differences that is shown."""
    random = np.random.default_rng(0)
    pixels = frame.reshape(-1, 3)
    pixels = pixels[random.integers(len(pixels), size=_SAMPLED_PIXELS)]
    # Rare colours count for more than their area, as a chart's thin lines are what is read.
    cells = (pixels >> 4) @ np.array([256, 16, 1])
    chances = np.bincount(cells)[cells] ** -0.3
    colours = pixels[random.choice(len(pixels), COLOURS, p=chances / chances.sum())]
    firsts, seconds = random.integers(COLOURS, size=(2, 2 * PAIRS), dtype=np.uint32)
    # The pairs are those of the source, since colour can make up for what the limits take away.
    normal = perceived(colours, np.eye(3), 1.0)
    apart = np.linalg.norm(normal[firsts] - normal[seconds], axis=1)
    kept = np.flatnonzero(apart >= DISTINCT)[:PAIRS]
    wanted = np.minimum(KEPT_SHARE * apart[kept], CLEAR).astype(np.float32)
    return Problem(colours, firsts[kept], seconds[kept], wanted, vision, lightness_gain)


def fit_gains(problem: Problem) -> Gains:
    """The best of several searches, which start by moving each opponent axis in each way."""
    starts = [np.zeros((4, 3))]
    for axis in (0, 2):
        for move in ((0.5, 0.5, 0.5), (0, 0, 1), (1, 0, 0), (0.5, 0.5, -0.5)):
            for sign in (0.7, -0.7):
                starts.append(np.zeros((4, 3)))
                starts[-1][axis : axis + 2] = sign * np.outer((1, -1), move)
    starts.sort(key=lambda gains: _cost(problem, gains, _confusion(problem, problem.colours)))
    fits = [search(problem, gains, _FIRST_STEP, _MOST_SWEEPS) for gains in starts[:3]]
    fits.append(search(problem, np.zeros((4, 3)), _FIRST_STEP, _MOST_SWEEPS))
    return min(fits, key=lambda fit: fit[0])[1]


def search(problem: Problem, start: Gains, step: float, sweeps: int) -> tuple[float, Gains]:
    """Try each parameter a step up and down, and halve the step when none helps."""
    before = _confusion(problem, problem.colours)
    gains, least = start.copy(), _cost(problem, start, before)
    for _ in range(sweeps):
        reached = least
        for place in np.ndindex(gains.shape):
            for move in (step, -step):
                trial = gains.copy()
                trial[place] += move
                if (cost := _cost(problem, trial, before)) < least:
                    gains, least = trial, cost
                    break
        if least > 0.99 * reached and (step := step / 2) < _LAST_STEP:
            break
    return least, gains


def _cost(problem: Problem, gains: Gains, before: float) -> float:
    changed = shifted(problem.colours, gains)
    change = float(np.square((changed - problem.colours.astype(np.float32)) / 32).mean())
    return _confusion(problem, changed) + RESTRAINT * (before + 3e-4) * change


def _confusion(problem: Problem, colours: Frame) -> float:
    seen = perceived(colours, problem.vision, problem.lightness_gain)
    return shortfall(seen, problem.firsts, problem.seconds, problem.wanted)


class Corrector:
    """Corrects the frames of one video, and refits a little on each."""

    def __init__(self, vision: Floats, lightness_gain: float = 1.0) -> None:
        self._vision, self._lightness_gain = vision, lightness_gain
        self.reset()

    def reset(self) -> None:
        """Fit the next frame anew."""
        self._aim: Gains | None = None
        self._gains: Gains = np.zeros((4, 3))

    def __call__(self, frame: Frame) -> Frame:
        problem = pose(frame, self._vision, self._lightness_gain)
        if self._aim is None:
            self._gains = self._aim = fit_gains(problem)
        else:
            held = _cost(problem, self._aim, _confusion(problem, problem.colours))
            cost, aim = search(problem, self._aim, 2 * _LAST_STEP, sweeps=1)
            self._aim = aim if cost < 0.97 * held else self._aim  # noise must not move the colours
            self._gains = self._gains + (self._aim - self._gains).clip(
                -FASTEST_CHANGE, FASTEST_CHANGE
            )
        return shifted(frame.reshape(-1, 3), self._gains).reshape(frame.shape)


@kernel(fastmath=True)
def shifted(colours: Frame, gains: Gains) -> Frame:
    """Colours (n, 3) under the change."""
    out, by = np.empty(colours.shape, np.uint8), gains.astype(np.float32)
    zero, half = np.float32(0), np.float32(0.5)
    for n in range(len(colours)):
        red, green = np.float32(colours[n, 0]), np.float32(colours[n, 1])
        redness, blueness = red - green, np.float32(colours[n, 2]) - (red + green) * half
        for c in range(3):
            code = np.float32(colours[n, c]) + half
            code += by[0, c] * max(redness, zero) + by[1, c] * max(-redness, zero)
            code += by[2, c] * max(blueness, zero) + by[3, c] * max(-blueness, zero)
            out[n, c] = np.int32(min(max(code, zero), np.float32(255)))
    return out


@kernel(inline="always")
def _root(weights: Floats, red: Any, green: Any, blue: Any) -> Any:
    place = (weights[0] * red + weights[1] * green + weights[2] * blue) * _TABLE
    whole = int(place)
    return _ROOTS[whole] + (_ROOTS[whole + 1] - _ROOTS[whole]) * (place - whole)


@kernel(fastmath=True)
def perceived(colours: Frame, vision: Floats, lightness_gain: float) -> NDArray[np.float32]:
    """CIELAB as a viewer sees it, with chroma compressed so that distances are like CIEDE2000."""
    out, light = np.empty(colours.shape, np.float32), np.empty(3)
    for n in range(len(colours)):
        red, green, blue = _LINEAR[colours[n, 0]], _LINEAR[colours[n, 1]], _LINEAR[colours[n, 2]]
        for c in range(3):
            mixed = vision[c, 0] * red + vision[c, 1] * green + vision[c, 2] * blue
            light[c] = min(max(mixed, 0.0), 1.0)
        x = _root(_TO_XYZ[0], light[0], light[1], light[2])
        y = _root(_TO_XYZ[1], light[0], light[1], light[2])
        z = _root(_TO_XYZ[2], light[0], light[1], light[2])
        a, b = 500 * (x - y), 200 * (y - z)
        vividness = 0.045 * np.sqrt(a * a + b * b) + 1e-9
        scale = np.log1p(vividness) / vividness
        out[n, 0], out[n, 1], out[n, 2] = 0.85 * lightness_gain * 116 * y, scale * a, scale * b
    return out


@kernel(fastmath=True)
def shortfall(
    seen: NDArray[np.float32],
    firsts: NDArray[np.uint32],
    seconds: NDArray[np.uint32],
    wanted: NDArray[np.float32],
) -> float:
    """The mean over the pairs of the squared share of the wanted difference that is missing."""
    total = np.float32(0)
    for n in range(len(wanted)):
        square = np.float32(0)
        for c in range(3):
            square += (seen[firsts[n], c] - seen[seconds[n], c]) ** 2
        total += max(np.float32(1) - np.sqrt(square) / wanted[n], np.float32(0)) ** 2
    return float(total / max(len(wanted), 1))
