"""A trained detector, and its file."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tropism.core.errors import InputError
from tropism.core.files import PathLike, read_model, write_model
from tropism.vision.steganalysis.committee import Committee
from tropism.vision.steganalysis.domains import domain_of
from tropism.vision.steganalysis.jpeg.source import JpegSource
from tropism.vision.steganalysis.source import PixelSource

FORMAT_VERSION = 2
"""Version 1 has no source check."""

PIXEL_QUORUM, JPEG_QUORUM = 0.5, 0.7
"""A picture is stego if more than this share of the learners say so. Compression hides much of a
JPEG's source, so clean files of another one pass its check, and often win a bare majority."""

_FACTS = ("method", "payload", "colour", "area", "error")


@dataclass(frozen=True)
class Detector:
    """An ensemble, and what it was trained for.

    Attributes
    ----------
    committee
        The learners that vote.
    method, payload
        The embedding that was simulated.
    colour
        Whether the covers were in colour.
    area
        The pixels of a typical training picture or tile.
    error
        The mean of its false-alarm and miss rates, on photos that the learners left out.
    source
        The check of a suspect's source. A detector that version 0.1.0 saved has none.
    """

    committee: Committee
    method: str
    payload: float
    colour: bool
    area: int
    error: float
    source: PixelSource | JpegSource | None = None

    @property
    def jpeg(self) -> bool:
        """Whether it judges the coefficients of JPEG files, and not pixels."""
        return isinstance(self.source, JpegSource)

    @property
    def quorum(self) -> float:
        """The score above which a picture is called stego."""
        return JPEG_QUORUM if self.jpeg else PIXEL_QUORUM

    def save(self, path: PathLike) -> None:
        """Write the detector, whole or not at all.

        Parameters
        ----------
        path
            An npz file.
        """
        content = {name: getattr(self, name) for name in _FACTS} | self.committee._asdict()
        if self.source is not None:
            content |= {f"source_{name}": value for name, value in vars(self.source).items()}
        write_model(path, "stego", FORMAT_VERSION, content)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read what `save` wrote, in this or an earlier version.

        Parameters
        ----------
        path
            The detector's file.

        Returns
        -------
        Detector

        Raises
        ------
        InputError
            If the file is missing, damaged, of another kind or of a newer format.
        """
        saved = read_model(path, "stego", FORMAT_VERSION)
        damaged = InputError(f"{path}: the stego model is damaged; train it again")
        try:
            detector = cls(
                Committee(
                    np.asarray(saved["subspaces"], np.int32),
                    np.asarray(saved["weights"], np.float64),
                    np.asarray(saved["thresholds"], np.float64),
                ),
                str(saved["method"]),
                float(saved["payload"]),
                bool(saved["colour"]),
                int(saved["area"]),
                float(saved["error"]),
                _source(saved),
            )
            sound = detector._is_sound()
        except (KeyError, IndexError, TypeError, ValueError, OverflowError) as error:
            raise damaged from error
        if not sound:
            raise damaged
        return detector

    def _is_sound(self) -> bool:
        subspaces, weights, thresholds = self.committee
        width, source = domain_of(self.jpeg).widths[self.colour], self.source
        return bool(
            subspaces.shape == weights.shape == (*thresholds.shape, subspaces.shape[1])
            and 0 <= subspaces.min() <= subspaces.max() < width
            and np.isfinite(weights.sum() + thresholds.sum())
            and (source is None or source.is_sound(3 if self.colour else 1, width))
        )


def _source(saved: dict[str, Any]) -> PixelSource | JpegSource | None:
    if "source_tables" in saved:
        return JpegSource(
            np.asarray(saved["source_tables"], np.uint16),
            float(saved["source_most_comb"]),
            np.asarray(saved["source_means"], np.float32),
            np.asarray(saved["source_scales"], np.float32),
            np.asarray(saved["source_axes"], np.float32),
            float(saved["source_most_distance"]),
        )
    if "source_names" in saved:
        return PixelSource(
            tuple(str(name) for name in saved["source_names"]),
            np.asarray(saved["source_weights"], np.float32),
            np.asarray(saved["source_offsets"], np.float64),
            np.asarray(saved["source_limits"], np.float64),
            np.asarray(saved["source_teeth"], np.bool_),
        )
    return None
