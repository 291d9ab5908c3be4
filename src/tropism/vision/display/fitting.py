"""From measured patches to the tables of a display model."""

from collections.abc import Iterator

import numpy as np

from tropism.core.errors import InputError
from tropism.vision.display.colorimetry import Floats, lightness, share_of_white, to_lab
from tropism.vision.display.crosstalk import LENGTHS, Process
from tropism.vision.display.measurements import Measurements
from tropism.vision.display.panel import Panel, levels_of
from tropism.vision.display.tones import Tones, first_guess, fit_tones

MOST_IN_PROCESS = 1200
"""The Gaussian process costs the cube of its patches, so it takes an even sample of a long run."""

CODES = np.arange(256) / 255


def fit_panel(patches: Measurements) -> Panel:
    """Fit curves and a matrix for each way of driving the panel, and keep the best one."""
    guess = first_guess(patches.rgb, patches.xyz)
    white = guess.xyz(np.full(3, 100.0))
    measured = patches.reading(1)
    if not (white > 0).all() or guess.primaries[1].sum() < 0.2 * white[1]:
        raise InputError(f"{patches.source}: the light does not grow with RGB; check the columns")
    if measured is not None and (abs(measured / white - 1) < 0.5).all():
        white = measured
    lab = to_lab(patches.xyz, white)
    tones = first_guess(patches.rgb, patches.xyz / white)
    sample = np.linspace(0, len(lab) - 1, min(len(lab), MOST_IN_PROCESS)).astype(int)
    candidates = []
    for rounded, curves in _drives(patches):
        tones = fit_tones(levels_of(patches.rgb, curves, rounded), lab, tones)
        panel = _panel(tones, curves, rounded, white)
        levels = levels_of(patches.rgb[sample], panel.levels, rounded)
        candidates.append((panel, levels, lab[sample] - panel.additive_lab(levels)))
    # The candidates' levels differ by less than a code, so one decomposition judges them all.
    processes = [Process(candidates[0][1], length) for length in LENGTHS]
    panel, process, solution = min(
        ((panel, each, each.solve(rest)) for panel, _, rest in candidates for each in processes),
        key=lambda trial: trial[2].error,
    )
    panel = panel._replace(
        correction=process.table(solution).round(4),
        doubt=float(np.quantile(abs(solution.misses[:, 0]), 0.99)),
    )
    return _with_rising_grey(panel)


def _drives(patches: Measurements) -> Iterator[tuple[bool, Floats]]:
    """Whether RGB was rounded to 8 bits, and the curves (3, 256) that it then went through."""
    curves = [np.tile(CODES, (3, 1))]
    if patches.calibration is not None and abs(patches.calibration - CODES).max() > 1e-4:
        loaded = np.maximum.accumulate(patches.calibration, axis=1)
        curves += [loaded, np.rint(loaded * 255) / 255]
    between_codes = abs(patches.rgb * 255 - np.rint(patches.rgb * 255)).max() > 0.02
    for each in curves:
        yield False, each
        if between_codes:
            yield True, each


def _panel(tones: Tones, curves: Floats, rounded: bool, white: Floats) -> Panel:
    """Tables whose levels run from 0 at code 0 to 100 at code 255."""
    shares = share_of_white(tones.levels(curves.T)).T
    floor, span = shares[:, 0], np.maximum(shares[:, -1] - shares[:, 0], 1e-9)
    return Panel(
        white=white,
        black=(tones.black + tones.primaries @ floor) * white,
        primaries=tones.primaries * span * white[:, None],
        levels=np.ascontiguousarray(lightness((shares - floor[:, None]) / span[:, None])),
        rounded=rounded,
        correction=np.zeros((2, 2, 2, 3)),
        doubt=0.0,
    )


def _with_rising_grey(panel: Panel) -> Panel:
    """Weaken a correction of lightness that would make a brighter grey code darker."""
    greys = np.repeat(CODES[:, None], 3, axis=1)
    for strength in (1, 0.5, 0.25, 0):
        weakened = panel._replace(correction=panel.correction * np.array([strength, 1, 1]))
        if (np.diff(weakened.xyz(greys)[:, 1]) >= 0).all():
            break
    return weakened
