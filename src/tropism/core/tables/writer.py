"""Writing a table as CSV or as a workbook, in which text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import Any

from tropism.core.files import PathLike, replacing, suffix, write_text
from tropism.core.results import plain

_FORMULA = re.compile(r"(?![-+]?[\d.]+([eE][-+]?\d+)?$)[=+\-@\t\r]")


def write_table(path: PathLike, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write `.xlsx`, `.tsv` or else CSV, whole or not at all. None and NaN are empty cells.

    In CSV, text that a spreadsheet would run as a formula gets a leading apostrophe.
    """
    if suffix(path) == ".xlsx":
        return _write_workbook(path, map(plain, (header, *rows)))
    return write_text(path, table_text(header, rows, "\t" if suffix(path) == ".tsv" else ","))


def table_text(header: Sequence[str], rows: Iterable[Sequence[Any]], separator: str = ",") -> str:
    """What `write_table` writes as CSV."""
    text, lines = io.StringIO(), map(plain, (header, *rows))
    csv.writer(text, delimiter=separator).writerows(
        [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in line]
        for line in lines
    )
    return text.getvalue()


def _write_workbook(path: PathLike, lines: Iterable[list[Any]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet()

    def as_text(value: str) -> Any:
        cell = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub(" ", value))
        cell.data_type = "s"
        return cell

    for line in lines:
        sheet.append([as_text(value) if isinstance(value, str) else value for value in line])
    with replacing(path) as scratch:
        book.save(scratch)
