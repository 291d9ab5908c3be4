"""Labelled covariance matrices, checked where they enter."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tropism.core.errors import InputError
from tropism.learn.ensemble.scores import Floats

Integers = NDArray[np.intp]

MAX_CHANNELS = 512
MAX_CLASSES = 32
MAX_CALIBRATION = 4096
"""Trials, counting each class as the largest. Memory grows with their square."""
ROUNDING = 1e-4
"""How far a covariance may be from symmetric and positive, as a share of its trace."""


class Trials(NamedTuple):
    """Covariances [trials, channels, channels], and the number of each one's class."""

    covariances: Floats
    codes: Integers


def checked_covariances(values: ArrayLike, source: str, channels: int | None = None) -> Floats:
    """`values` as an array [trials, channels, channels]. `source` names them in an error."""
    try:
        matrices = np.asarray(values).astype(np.float64, order="C", casting="same_kind", copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{source}: the covariances are not one array of real numbers") from error
    if matrices.ndim != 3 or matrices.shape[1] != matrices.shape[2] or not matrices.size:
        raise InputError(
            f"{source}: the covariances have shape {matrices.shape}; "
            "expected [trials, channels, channels]"
        )
    size = matrices.shape[1]
    if size > MAX_CHANNELS:
        raise InputError(f"{source}: has {size} channels; the limit is {MAX_CHANNELS}")
    if channels not in (None, size):
        raise InputError(f"{source}: has {size} channels; expected the user's {channels}")

    def refuse(faulty: Any, fault: str) -> None:
        if faulty.any():
            raise InputError(f"{source}: trial {faulty.argmax()} {fault}")

    refuse(~np.isfinite(matrices).all(axis=(1, 2)), "holds NaN or infinity; leave it out")
    slack = ROUNDING * np.einsum("nii->n", matrices)
    skew = np.abs(matrices - matrices.mT).max(axis=(1, 2))
    refuse(skew > np.abs(slack), "is not symmetric; expected a covariance matrix")
    lowest = np.linalg.eigvalsh(matrices)[:, 0]
    refuse(lowest < -slack, "has a negative eigenvalue; expected a covariance matrix")
    return matrices


def checked_labels(values: ArrayLike, trials: int, source: str) -> NDArray[Any]:
    """`values` as an array with one label for each trial."""
    labels = np.asarray(values)
    if labels.shape != (trials,):
        raise InputError(f"{source}: has {trials} trials, but labels of shape {labels.shape}")
    if (labels != labels).any():
        raise InputError(f"{source}: trial {(labels != labels).argmax()} has NaN as its label")
    return labels


def checked_classes(labels: NDArray[Any], source: str) -> tuple[NDArray[Any], Integers]:
    """The sorted classes, and the number of each trial's class."""
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise InputError(f'{source}: holds only the class "{classes[0]}"; expected at least two')
    if len(classes) > MAX_CLASSES:
        raise InputError(f"{source}: holds {len(classes)} classes; the limit is {MAX_CLASSES}")
    return classes, codes
