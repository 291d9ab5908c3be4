"""Making a table fit to learn from: codes, empty targets and mistyped rows are found and named."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tropism.core.errors import InputError
from tropism.learn.anfis.encoding import Cells, Column, learn_column, without_codes
from tropism.learn.anfis.shapes import Floats

FEWEST_VALUES = 20
"""With fewer distinct values, a column does not show what is ordinary in it."""
MOST_STRAYS = 0.025
"""The share of a column's values, or one if that is more, that may be strays at either end."""
FEWEST_SUMMED = 6
INPUT_GAP, TARGET_GAP = 2.0, 3.0
"""A stray lies beyond the other values by this many times their span."""


class Screened(NamedTuple):
    """How to encode the columns, the cells and target without codes, and which rows to keep."""

    columns: tuple[Column, ...]
    cells: Cells
    target: Floats
    kept: NDArray[np.bool_]


def screen(
    cells: Cells, target: Floats, inputs: Sequence[str], output: str, keep_strays: bool = False
) -> Screened:
    """Warn of each row that is left out. With `keep_strays`, only those with no target are."""
    target = without_codes(target, output, cells)
    cells = cells._replace(
        columns=[
            without_codes(values, name, cells) if values.dtype.kind == "f" else values
            for name, values in zip(inputs, cells.columns, strict=True)
        ]
    )
    kept = ~np.isnan(target)
    if not kept.any():
        raise InputError(f'"{output}" is empty in every row')
    cells.warn(~kept, f'left out, since "{output}" is empty')
    if not keep_strays:
        totals = _totals([target, *(v for v in cells.columns if v.dtype.kind == "f")]) & kept
        cells.warn(totals, "left out as the total of the other rows")
        kept &= ~totals
        for stray, cause in _mistyped(cells, target, inputs, output):
            cells.warn(stray & kept, f"left out as mistyped: {cause}")
            kept &= ~stray
    columns = tuple(map(learn_column, inputs, cells.part(kept).columns))
    return Screened(columns, cells, target, kept)


def _totals(numbers: Sequence[Floats]) -> NDArray[np.bool_]:
    """The first or the last row, if the target and another column there sum up all other rows."""
    totals = np.zeros(len(numbers[0]), np.bool_)
    for row in (0, -1) if len(totals) >= FEWEST_SUMMED else ():
        summed = []
        for values in numbers:
            others = np.delete(values, row)
            is_sum = abs(values[row] - np.nansum(others)) <= 1e-3 * abs(values[row])
            summed.append(is_sum and (abs(values[row]) > abs(others[~np.isnan(others)])).all())
        alone = all(np.isnan(values[row]) for values in numbers[1:])
        totals[row] = summed[0] and (any(summed[1:]) or alone)
    return totals


def _mistyped(
    cells: Cells, target: Floats, inputs: Sequence[str], output: str
) -> Iterator[tuple[NDArray[np.bool_], str]]:
    """Rows where one side has a stray value and the other does not answer to it, and the cause.

    That is a stray input with an ordinary target, or a stray target with ordinary inputs.
    """
    sides = [
        (name, values, INPUT_GAP, [target])
        for name, values in zip(inputs, cells.columns, strict=True)
        if values.dtype.kind == "f"
    ]
    for name, values, gap, others in (*sides, (output, target, TARGET_GAP, cells.columns)):
        stray = _strays(values, gap)
        for other in others:
            if stray.any():
                stray &= ~_explained(stray, other)
        if stray.any():
            yield stray, f'"{name}" is {values[stray.argmax()]:g}, far from all its other values'


def _explained(stray: NDArray[np.bool_], other: NDArray[Any]) -> NDArray[np.bool_]:
    """The strays that stand out in `other` too: beyond all the rest, or in a place of their own."""
    beyond = np.zeros(len(stray), np.bool_)
    if other.dtype.kind == "f":
        rest, own = (other[rows & ~np.isnan(other)] for rows in (~stray, stray))
        beyond = (other < rest.min(initial=np.inf)) | (other > rest.max(initial=-np.inf))
        alike = (other >= own.min(initial=np.inf)) & (other <= own.max(initial=-np.inf))
    else:
        alike = np.isin(other, list(set(other[stray])))
    shared = stray.sum() > 1 and 2 * (alike & stray).sum() > alike.sum()
    explained: NDArray[np.bool_] = beyond | (alike & shared)
    return explained


def _strays(values: Floats, gap: float) -> NDArray[np.bool_]:
    """The few values at either end that a wide gap parts from all the rest."""
    strays = np.zeros(len(values), np.bool_)
    if (~np.isnan(values)).sum() < FEWEST_VALUES:
        return strays
    for signed in (values, -values):
        rising = np.sort(signed[~np.isnan(signed)])
        most = max(int(MOST_STRAYS * len(rising)), 1)
        tail = rising[-most - 1 :]
        wide = np.flatnonzero(np.diff(tail) > gap * (tail[:-1] - rising[most]))
        edges = (edge for edge in tail[wide] if len(set(rising[rising <= edge])) >= FEWEST_VALUES)
        strays |= signed > next(edges, np.inf)
    return strays
