"""Whether a JPEG comes from the source of the training covers.

Compression hides the fine traces that the probes for lossless photos look for. What misleads a JPEG
detector is coarser: another quality, an earlier compression, or far smoother or busier content.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tropism.vision.steganalysis.jpeg.coefficients import Coefficients, Tables

Rows = NDArray[np.float32]

TABLE_TOLERANCE = 0.08
"""The mean log ratio of quantisation steps up to which two qualities count as the same."""

NATURAL_BUMP, LEAST_COMB = 0.1, 1.25
"""How far the log of a histogram may bulge by nature, and by how many standard errors more it must
do so to show an earlier compression."""

AXES, FOLDS = 24, 5
"""The principal axes that span the training features, and the folds that set the limit."""

NATIVE_SHARE, SLACK = 0.98, 1.1
"""Teeth pass also up to this quantile of the training pictures' own, times this."""

MEDIANS = 1.9
"""The limit of the distance, in medians of that of left-out training pictures. One odd photo would
stretch a high quantile until everything passed."""

_MODES = np.flatnonzero(np.isin(np.add.outer(np.arange(8), np.arange(8)), range(1, 8)))
_LARGEST = 6
_TEETH = 16


def comb(coefficients: Coefficients) -> float:
    """How clearly the luma's histograms have teeth, which quantising twice leaves.

    A mode's histogram of magnitudes falls smoothly and is log-convex. The result is the mean of its
    greatest bulges, in standard errors.
    """
    sizes = abs(coefficients.components[0].reshape(-1, 64)[:, _MODES]).clip(0, _LARGEST)
    counts = np.array([np.bincount(mode, minlength=_LARGEST + 1)[1:-1] for mode in sizes.T]) + 1.0
    variances = 1 / counts[:, :-2] + 4 / counts[:, 1:-1] + 1 / counts[:, 2:]
    bulges = (-np.diff(np.log(counts), 2) - NATURAL_BUMP) / np.sqrt(variances)
    return float(np.sort(bulges, axis=None)[-_TEETH:].mean())


class Compression(NamedTuple):
    """A JPEG's quantisation tables, and its `comb`."""

    tables: Tables
    comb: float


@dataclass(frozen=True)
class JpegSource:
    """The training pictures' quantisation tables, their teeth, and the span of their features."""

    tables: Tables
    """(distinct sets, components, 8, 8)."""
    most_comb: float
    means: Rows
    scales: Rows
    axes: Rows
    most_distance: float

    def objection(self, row: Rows, compression: Compression) -> str | None:
        """Why a picture with these features is not of the training source, or None."""
        ratios = np.log(self.tables.clip(1) / compression.tables.clip(1))
        if abs(ratios).mean(axis=(1, 2, 3)).min() > TABLE_TOLERANCE:
            return "it is of another source: no training cover has its JPEG quality"
        if compression.comb > self.most_comb:
            return "it is of another source: unlike the training covers, it was compressed twice"
        if _distances(row, self.means, self.scales, self.axes) > self.most_distance:
            return "it is unlike the training covers: it is of another source"
        return None

    def is_sound(self, channels: int, width: int) -> bool:
        """Whether arrays from a file fit pictures of so many channels and features."""
        return bool(
            len(self.tables)
            and self.tables.shape[1:] == (channels, 8, 8)
            and self.means.shape == self.scales.shape == self.axes.shape[1:] == (width,)
            and np.isfinite(
                self.means.sum() + self.axes.sum() + self.most_comb + self.most_distance
            )
            and self.scales.min() > 0
        )


def fit_jpeg_source(
    photos: Sequence[Rows], compressions: Sequence[Compression]
) -> tuple[JpegSource, float]:
    """Learn from each photo's rows, and give the share of left-out rows that would be refused."""
    rows = np.concatenate(photos)
    # Neighbouring files are often cut from one photo, so they are left out together.
    folds = np.repeat(np.arange(len(photos)) * FOLDS // len(photos), [len(each) for each in photos])
    left_out = np.concatenate(
        [_distances(rows[folds == n], *_span(rows[folds != n])) for n in np.unique(folds)]
    )
    tables, combs = zip(*compressions, strict=True)
    source = JpegSource(
        np.unique(tables, axis=0),
        max(LEAST_COMB, SLACK * float(np.quantile(combs, NATIVE_SHARE))),
        *_span(rows),
        MEDIANS * float(np.median(left_out)),
    )
    return source, float((left_out > source.most_distance).mean())


def _span(rows: Rows) -> tuple[Rows, Rows, Rows]:
    """The means and scales of the features, and the principal axes of the standardised rows."""
    means, spreads = rows.mean(axis=0), rows.std(axis=0)
    scales = spreads + 0.1 * spreads.mean() + 1e-9  # nearly empty bins must not dominate
    standard = (rows - means) / scales
    variances, mixes = np.linalg.eigh((standard @ standard.T).astype(np.float64))
    kept = np.flatnonzero(variances > 1e-6 * variances[-1])[-AXES:]
    axes = (mixes[:, kept] / np.sqrt(variances[kept])).T @ standard
    return means, scales, axes.astype(np.float32)


def _distances(rows: Rows, means: Rows, scales: Rows, axes: Rows) -> Rows:
    """The root mean square of what the axes leave unexplained."""
    standard = (rows - means) / scales
    return np.asarray(np.sqrt(np.square(standard - standard @ axes.T @ axes).mean(axis=-1)))
