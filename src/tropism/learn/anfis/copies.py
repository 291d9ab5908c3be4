"""Rows that are copies of others. A copy in the test rows would make any model look good."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from tropism.learn.anfis.shapes import Floats

FEWEST_ORIGINALS = 20
"""With fewer, the table lists all the cases that there are, and each must be trained on."""
DETERMINED = 0.9
"""Equal rows are copies only if distinct inputs are at least this share of the distinct rows."""


def originals(inputs: Sequence[NDArray[Any]], target: Floats) -> NDArray[np.intp]:
    """For each row, the first row that it is a copy of, or itself.

    Where equal inputs often come with other targets, equal rows are repeated measurements that
    agree by chance, and none is a copy.
    """
    table = pl.DataFrame(
        pl.Series(str(at), values.tolist() if values.dtype.kind == "O" else values)
        for at, values in enumerate([target, *inputs])
    )
    _, first, group = np.unique(table.hash_rows(), return_index=True, return_inverse=True)
    repeated = FEWEST_ORIGINALS <= len(first) < len(target)
    if repeated and table.drop("0").n_unique() >= DETERMINED * len(first):
        return first[group]
    return np.arange(len(target))
