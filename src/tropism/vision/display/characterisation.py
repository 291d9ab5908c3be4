"""A display's model with its cross-validated error, beside the paper's model and assumptions."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from tropism.core.errors import InputError
from tropism.core.progress import track
from tropism.vision.display.colorimetry import Floats, delta_e, to_lab
from tropism.vision.display.fitting import fit_panel
from tropism.vision.display.measurements import Measurements
from tropism.vision.display.model import DisplayModel
from tropism.vision.display.ramps import RampModel

FOLDS = 5
VISIBLE = 1.0
"""An assumption holds if it costs less than this CIEDE2000 on 95% of the patches that test it."""

_HIDDEN = {"json": False}


@dataclass(frozen=True)
class Errors:
    """CIEDE2000 over some patches."""

    mean: float
    p95: float
    max: float
    each: Floats = field(metadata=_HIDDEN, repr=False)

    @classmethod
    def of(cls, each: Floats) -> "Errors":
        """The summary of some differences."""
        return cls(float(each.mean()), float(np.quantile(each, 0.95)), float(each.max()), each)


@dataclass(frozen=True)
class Assumption:
    """What one of the paper's assumptions costs on the patches that test it."""

    holds: bool
    patches: int
    delta_e: Errors


@dataclass(frozen=True)
class Characterisation:
    """What `tropism display fit` finds. Errors are in CIEDE2000.

    Attributes
    ----------
    patches
        The number of readable patches.
    white_cdm2, black_cdm2
        The model's range of luminance.
    delta_e, paper_delta_e
        The cross-validated error of our model and of the paper's.
    channel_independence, constant_chromaticity
        How far the paper's two assumptions hold. The paper's parts are None without their patches.
    model, measurements
        The model, fitted to all patches, and those patches.
    """

    patches: int
    white_cdm2: float
    black_cdm2: float
    delta_e: Errors
    paper_delta_e: Errors | None
    channel_independence: Assumption | None
    constant_chromaticity: Assumption | None
    model: DisplayModel = field(metadata=_HIDDEN, repr=False)
    measurements: Measurements = field(metadata=_HIDDEN, repr=False)

    def error_rows(self) -> list[tuple[str, float, float, float, str]]:
        """Name, mean, 95th percentile, maximum and verdict of each error that is known."""
        found = [("Model, on unseen patches", self.delta_e, "")]
        if self.paper_delta_e:
            found.append(("The paper's model, on unseen patches", self.paper_delta_e, ""))
        for name, test in (
            ("Assuming independent channels", self.channel_independence),
            ("Assuming constant chromaticity", self.constant_chromaticity),
        ):
            if test:
                found.append((name, test.delta_e, "holds" if test.holds else "does not hold"))
        return [(name, each.mean, each.p95, each.max, verdict) for name, each, verdict in found]


def held_out(patches: Measurements, fold: int) -> NDArray[np.bool_]:
    """Every fifth patch, from `fold` on, but for the corners of the RGB cube."""
    corners = np.isin(patches.rgb, (0, 1)).all(axis=1)
    return np.asarray((np.arange(len(patches)) % FOLDS == fold) & ~corners)


def characterise(patches: Measurements) -> Characterisation:
    """Fit and judge both models. Each fold makes all of the model's choices afresh.

    Parameters
    ----------
    patches
        What `read_measurements` gave.

    Returns
    -------
    Characterisation

    Raises
    ------
    InputError
        If the patches are too few to fit a model.
    """
    model = DisplayModel().fit_measurements(patches)
    white = model.panel.white

    def misses(predict: Callable[[Floats], Floats], some: Measurements) -> Floats:
        return delta_e(to_lab(predict(some.rgb), white), to_lab(some.xyz, white))

    def cross_validated(fit: Callable[[Measurements], Callable[[Floats], Floats]]) -> Errors:
        folds = [held_out(patches, fold) for fold in range(FOLDS)]
        tested = track([fold for fold in folds if fold.any()], "Cross-validating")
        each = [misses(fit(patches.only(~fold)), patches.only(fold)) for fold in tested]
        return Errors.of(np.concatenate(each))

    def cost(predict: Callable[[Floats], Floats], kept: NDArray[np.bool_]) -> Assumption | None:
        if not kept.any():
            return None
        errors = Errors.of(misses(predict, patches.only(kept)))
        return Assumption(errors.p95 < VISIBLE, int(kept.sum()), errors)

    ours = cross_validated(lambda some: fit_panel(some).xyz)
    paper = independence = constancy = None
    with suppress(InputError):  # no ramps were measured
        ramps, lit = RampModel.from_measurements(patches), (patches.rgb > 0).sum(axis=1)
        paper = cross_validated(lambda some: RampModel.from_measurements(some).predict)
        constancy = cost(ramps.predict, (lit == 1) & (patches.rgb.max(axis=1) < 1))
        independence = cost(ramps.added, (lit > 1) & _on_ramps(ramps, patches.rgb))
    return Characterisation(
        len(patches),
        model.white_cdm2,
        model.black_cdm2,
        ours,
        paper,
        independence,
        constancy,
        model,
        patches,
    )


def _on_ramps(model: RampModel, rgb: Floats) -> NDArray[np.bool_]:
    """Patches whose drives were all measured alone too, so that interpolation is not blamed."""
    codes = np.rint(rgb.T * 255)
    known = [np.isin(codes[c], np.rint(ramp.drives * 255)) for c, ramp in enumerate(model.ramps)]
    return np.asarray(np.all(known, axis=0))
