"""A table's columns as the numbers that a fuzzy system takes: categories and gaps as indicators."""

import unicodedata
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tropism.core.errors import InputError, InputWarning
from tropism.learn.anfis.shapes import Floats

MIN_LEVEL_ROWS = 3
"""A category, or a column's empty cells, get an indicator once they fill this many rows."""
MAX_LEVELS = 100
MOST_ROWS_NAMED = 5
EMPTY = ("", "na", "n/a", "nan", "null", "#n/a", "<na>", "nat")
_NINES = (99.9, 99.99, 999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999, 999999)
CODES = (*(-code for code in _NINES), *_NINES[2:], -99, -999.25, -32768, 32767, 65535)
"""What loggers and surveys write for a missing value."""
_TRUTHS = {"true": "1", "yes": "1", "on": "1", "false": "0", "no": "0", "off": "0"}


class Cells(NamedTuple):
    """Rows to run a system on, with what a warning needs to name them.

    Attributes
    ----------
    columns
        An array for each column, of floats (NaN is empty) or of text.
    rows, source
        Each row's number in its file, and that file.
    """

    columns: Sequence[NDArray[Any]]
    rows: NDArray[np.int64]
    source: str = ""

    def warn(self, marked: NDArray[np.bool_], cause: str) -> None:
        """Give one warning that names the `marked` rows, if any. `cause` is about the first."""
        if marked.any():
            first, *others = self.rows[marked][:MOST_ROWS_NAMED].tolist()
            unnamed = int(marked.sum()) - MOST_ROWS_NAMED
            also = ", ".join(map(str, others)) + f" and {unnamed:,} more" * (unnamed > 0)
            place = f"{self.source}, " * bool(self.source) + f"row {first}"
            place += f" (also {also})" * bool(others)
            warnings.warn(f"{place}: {cause}", InputWarning, stacklevel=3)

    def part(self, chosen: NDArray[Any]) -> "Cells":
        """Some of the rows."""
        return Cells([each[chosen] for each in self.columns], self.rows[chosen], self.source)


@dataclass(frozen=True)
class Column:
    """How one column of a table becomes inputs of a system.

    Attributes
    ----------
    name
        The column's header.
    fill
        For a column of numbers, the value that stands in for an empty cell. None marks a column
        of categories, which has no input of its own.
    levels
        The categories that have an *indicator*: an input that is 1 for that category and 0 for
        others. The level "" is the empty cell, and a column of numbers may have it too.
    others
        The categories that were seen and have no indicator.
    unit
        The unit that the table stated, if any. New rows may not state another.
    """

    name: str
    fill: float | None = None
    levels: tuple[str, ...] = ()
    others: tuple[str, ...] = ()
    unit: str = ""

    @property
    def inputs(self) -> dict[str, str | None]:
        """The name of each of its inputs, and the level if that is an indicator."""
        own: dict[str, str | None] = {} if self.fill is None else {self.name: None}
        return own | {f"{self.name} is {level or 'left empty'}": level for level in self.levels}


def as_column(values: Any, name: str, categories: bool | None = None) -> NDArray[Any]:
    """A series or list as floats or as text. Unless told, text and booleans are categories."""
    array = np.asarray(values)
    if categories is None:
        categories = array.dtype.kind in "bUS" or str(getattr(values, "dtype", "")) == "category"
        categories |= array.dtype.kind == "O" and any(isinstance(v, str | bool) for v in array)
    if array.dtype.kind == "O" or categories:
        cells = [_text(value) for value in array.tolist()]
        if categories:
            return np.array(cells, dtype=object)
        array = np.array([cell or "nan" for cell in cells], dtype=object)
    try:
        if array.dtype.kind in "mMc":
            raise TypeError(f"it holds {array.dtype}")
        numbers = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f'"{name}" must be numbers: {error}') from error
    if np.isinf(numbers).any():
        raise InputError(f'row {np.isinf(numbers).argmax() + 1}: "{name}" is not a finite number')
    return numbers


def _text(value: object) -> str:
    text = "" if value is None else " ".join(str(value).split())
    text = text.removesuffix(".0") if isinstance(value, float) else text
    return "" if text.casefold() in EMPTY else text


def codes_in(values: Floats, low: float, high: float) -> NDArray[np.bool_]:
    """Which values are codes for "missing", in a column whose real values lie in this range."""
    apart = (values < 2 * low - high) | (values > high + 2 * (high - low))
    found: NDArray[np.bool_] = np.isin(values, CODES) & (apart | ((values < 0) & (low >= 0)))
    return found


def without_codes(values: Floats, name: str, cells: Cells) -> Floats:
    """The values with any codes for "missing" made empty, and a warning about them."""
    real = values[~np.isin(values, CODES) & ~np.isnan(values)]
    if len(np.unique(real)) < MIN_LEVEL_ROWS:
        return values
    coded = codes_in(values, real.min(), real.max())
    cells.warn(coded, f'"{name}" is {values[coded.argmax()]:g}, which is taken as an empty cell')
    return np.where(coded, np.nan, values)


def _category_key(cell: str) -> str:
    """Categories that differ only in letter case, Unicode form or a full stop are one."""
    folded = unicodedata.normalize("NFKC", cell).casefold()
    return folded.removesuffix(".") or folded


def _loose_key(cell: str) -> str:
    """As another program may spell a category: `2.0` for `2`, and `1` or `yes` for `true`."""
    key = _category_key(cell)
    try:
        return repr(float(_TRUTHS.get(key, key)))
    except ValueError:
        return key


def category_numbers(column: Column, values: NDArray[Any]) -> NDArray[np.intp]:
    """Each cell's place among a column's `levels` and then its `others`, or -1 if it is new."""
    seen = column.levels + column.others
    exact = {_category_key(level): at for at, level in enumerate(seen)}
    loose = {_loose_key(level): at for at, level in enumerate(seen)}
    places = {
        cell: exact.get(_category_key(cell), loose.get(_loose_key(cell), -1))
        for cell in set(values)
    }
    return np.array([places[cell] for cell in values], np.intp)


def learn_column(name: str, values: NDArray[Any]) -> Column:
    """Decide how to encode a column."""
    if values.dtype.kind == "f":
        empty = np.isnan(values)
        filled = np.sort(values[~empty])
        fill = float(filled[len(filled) // 2]) if len(filled) else 0.0
        return Column(name, fill, ("",) * int(empty.sum() >= MIN_LEVEL_ROWS))
    spellings: dict[str, str] = {}
    counts = Counter[str]()
    for cell, count in Counter(values).items():
        counts[spellings.setdefault(_category_key(cell), cell)] += count
    common = [level for level, count in counts.most_common(MAX_LEVELS) if count >= MIN_LEVEL_ROWS]
    levels = sorted(common, key=str.casefold)
    if len(levels) == len(counts) <= 2:  # one indicator tells two categories apart
        levels = levels[1:]
    return Column(name, None, tuple(levels), tuple(sorted(counts.keys() - set(levels))))


def encode(columns: Sequence[Column], cells: Cells) -> Floats:
    """Rows of inputs. A warning names the rows with a cell of a kind that was never seen."""
    inputs = np.empty((len(cells.rows), sum(len(column.inputs) for column in columns)))
    place = iter(inputs.T)
    for column, values in zip(columns, cells.columns, strict=True):
        if column.fill is not None:
            empty = np.isnan(values)
            next(place)[:] = np.where(empty, column.fill, values)
            if column.levels:
                next(place)[:] = empty
            else:
                cells.warn(empty, f'"{column.name}" is empty; its median {column.fill:g} stands in')
            continue
        found = category_numbers(column, values)
        for at in range(len(column.levels)):
            next(place)[:] = found == at
        if (new := found < 0).any():
            cause = (
                f'"{column.name}" is "{values[new.argmax()][:60]}", which the model has not seen'
            )
            alike = f'"{column.others[0]}"' if len(column.others) == 1 else "a rare category"
            cells.warn(new, f"{cause}; it counts as {alike}")
    return inputs
