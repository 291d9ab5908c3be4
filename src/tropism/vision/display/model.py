"""The display model: what light a screen gives for each RGB value."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from tropism.core.errors import InputError
from tropism.core.files import PathLike, read_model, suffix, write_model
from tropism.vision.display.colorimetry import Floats
from tropism.vision.display.fitting import fit_panel
from tropism.vision.display.measurements import (
    MAX_READING,
    Measurements,
    as_rgb,
    checked,
    read_measurements,
)
from tropism.vision.display.panel import Panel

FORMAT_VERSION = 1
SAVED = (".json", ".npz")


class DisplayModel:
    """Predicts the light that a display gives for any RGB value.

    It has tone curves, primaries and black, with a smooth correction for all that they miss.
    Make one with `fit` or `from_file`.

    Attributes
    ----------
    white_cdm2, black_cdm2
        The luminance of white and of black, once it is fitted.

    Examples
    --------
    >>> rgb = np.random.default_rng(0).random((60, 3))
    >>> xyz = 0.2 + rgb**2.2 @ [[82, 43, 4], [72, 143, 24], [36, 14, 190]]
    >>> round(DisplayModel().fit(rgb, xyz).white_cdm2)
    200
    """

    def __init__(self) -> None:
        self._panel: Panel | None = None
        self.calibration: Floats | None = None
        """The video-card curves (3, 256) under which the model holds, if any were loaded."""

    @classmethod
    def from_file(cls, path: PathLike, white: float | None = None) -> Self:
        """Fit a `.ti3` file or a table, or open a saved model. `white` is as in `--white`."""
        if suffix(path) not in SAVED:
            return cls().fit_measurements(read_measurements(path, white))
        if white is not None:
            raise InputError(f"{path}: a saved model has its own scale; leave out --white")
        return cls.load(path)

    def fit(self, rgb: ArrayLike, xyz: ArrayLike) -> Self:
        """Fit patches: `rgb` (n, 3) in 0-1 and `xyz` (n, 3) in cd/m²."""
        return self.fit_measurements(checked(Measurements(as_rgb(rgb), np.asarray(xyz, float))))

    def fit_measurements(self, patches: Measurements) -> Self:
        """Fit what `read_measurements` gave."""
        self._panel, self.calibration = fit_panel(patches), patches.calibration
        return self

    @property
    def panel(self) -> Panel:
        """The fitted tables."""
        if self._panel is None:
            raise InputError("the display model is not fitted; call fit or from_file first")
        return self._panel

    def predict(self, rgb: ArrayLike) -> Floats:
        """XYZ in cd/m² for `rgb` (..., 3) in 0-1."""
        values = as_rgb(rgb)
        return self.panel.xyz(values.reshape(-1, 3)).reshape(values.shape)

    @property
    def white_cdm2(self) -> float:
        """The luminance of full white."""
        return float(self.predict(np.ones(3))[1])

    @property
    def black_cdm2(self) -> float:
        """The luminance of black."""
        return float(self.predict(np.zeros(3))[1])

    def save(self, path: PathLike) -> None:
        """Write the model as `.json` or `.npz`."""
        if suffix(path) not in SAVED:
            raise InputError(f"{path}: a model is saved as {' or '.join(SAVED)}")
        content = self.panel._asdict() | {"calibration": self.calibration}
        write_model(path, "display", FORMAT_VERSION, content)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Open what `save` wrote."""
        content, model = read_model(path, "display", FORMAT_VERSION), cls()

        def array(name: str, *shape: int) -> Floats:
            values = np.array(content[name], dtype=float, order="C")
            if values.shape != shape or not (abs(values) < 10 * MAX_READING).all():
                raise ValueError(name)
            return values

        try:
            nodes = max(len(content["correction"]), 2)
            model._panel = Panel(
                white=array("white", 3),
                black=array("black", 3),
                primaries=array("primaries", 3, 3),
                levels=array("levels", 3, 256),
                rounded=bool(content["rounded"]),
                correction=array("correction", nodes, nodes, nodes, 3),
                doubt=abs(float(array("doubt"))),
            )
            if content["calibration"] is not None:
                model.calibration = array("calibration", 3, 256)
            if model.panel.white.min() <= 0:
                raise ValueError("white")
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path}: the saved display model is damaged ({error})") from error
        return model
