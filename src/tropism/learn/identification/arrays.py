"""Array types, and the check of arrays that callers pass in."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tropism.core.errors import InputError

Array = NDArray[np.float64]
Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]


def numbers(name: str, values: ArrayLike) -> Array:
    """A fresh array of floats."""
    try:
        return np.array(values, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not an array of numbers: {error}") from error


def columns(name: str, values: ArrayLike, *, missing: bool = False) -> Array:
    """`values` with a row for each sample; a vector is one column. `missing` admits NaN."""
    array = numbers(name, values)
    if array.ndim not in (1, 2):
        raise InputError(f"{name} has shape {array.shape}; expected (rows, columns)")
    array = array[:, None].copy() if array.ndim == 1 else array
    bad = np.isinf(array) if missing else ~np.isfinite(array)
    if bad.any():
        row, column = np.argwhere(bad)[0]
        raise InputError(f"{name}[{row}, {column}] is {array[row, column]}; expected a number")
    return array
