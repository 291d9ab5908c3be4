"""Building models for the HiGHS solver."""

from typing import Any

import numpy as np

from tropism.core.errors import needs_extra
from tropism.decide.packing.instance import Floats

with needs_extra("decide"):
    import highspy as highspy


def new_model(lower: Floats, upper: Floats) -> Any:
    """A silent HiGHS with rows of these bounds, and no columns yet."""
    highs: Any = highspy.Highs()  # type: ignore[no-untyped-call]
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("presolve", "off")
    highs.addRows(len(lower), lower, upper, 0, [], [], [])
    return highs


def add_columns(highs: Any, costs: Floats, starts: object, rows: object, entries: object) -> None:
    """Variables of 0 or more; each has `entries` in `rows` from its place in `starts` on."""
    count, indices = len(costs), np.asarray(rows, np.int32)
    bounds = np.zeros(count), np.full(count, np.inf)
    matrix = np.asarray(starts, np.int32), indices, np.asarray(entries, np.float64)
    highs.addCols(count, costs, *bounds, len(indices), *matrix)
