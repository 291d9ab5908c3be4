"""What the cells of a workbook show, where their format changes what they say.

Such a cell is struck in whole or in part, holds a superscript, or shows 7 as `REQ-007`.
"""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

_NUMBER_FORMAT = re.compile(r'((?:"[^"]*"|\\.|-)*)(0+|#)(?:\.(0+))?((?:"[^"]*"|\\.)*)')


class Cell(NamedTuple):
    """A cell's value as text, and what it shows. Rows count from 1."""

    row: int
    column: int
    stored: str
    shown: str


class Formats(NamedTuple):
    """A sheet's cells, and the numbers of its hidden rows."""

    cells: Sequence[Cell] = ()
    hidden_rows: Sequence[range] = ()


def with_number_format(value: Any, form: str) -> str:
    r"""Return a value with the zeros and the text that its format adds, unless that rounds it.

    >>> with_number_format(7, '"REQ-"000'), with_number_format(1.1, "0.00")
    ('REQ-007', '1.10')
    >>> with_number_format(1.125, "0.00")
    '1.125'
    """
    if type(value) not in (int, float) or not (parts := _NUMBER_FORMAT.fullmatch(form)):
        return str(value)
    before, whole, places, after = (re.sub(r'["\\]', "", part) for part in parts.groups(""))
    width = len(whole) + len(places) + bool(places)
    digits = f"{value:0{width}.{len(places)}f}"
    return f"{before}{digits}{after}" if float(digits) == value else str(value)
