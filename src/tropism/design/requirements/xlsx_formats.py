"""The formats of the cells in Excel's `.xlsx` and `.xlsm` files."""

import io
import re
import warnings
from collections.abc import Iterator
from typing import Any
from zipfile import ZipFile

from tropism.core.errors import InputError
from tropism.core.files import PathLike, read_bytes
from tropism.design.requirements.archives import member_bytes
from tropism.design.requirements.cells import Cell, Formats, with_number_format
from tropism.design.requirements.records import MAX_UNPACKED
from tropism.design.requirements.typography import Position, Run, plain_text

_MARKS = re.compile(
    rb'<(?:\w+:)?(?:strike|vertAlign)\b|formatCode="(?:&quot;|\\|0[0.])|numFmtId="2"|hidden="[1t]'
)
"""A workbook with none of these is spared the slow reading of its formats."""


def xlsx_formats(archive: ZipFile, path: PathLike) -> dict[str, Formats]:
    """Return the formats of each sheet; no sheets if the file has no format that matters."""
    parts = (name for name in archive.namelist() if re.match(r"xl/(s|works).*\.xml$", name))
    if not any(_MARKS.search(member_bytes(archive, name, path)) for name in parts):
        return {}
    from openpyxl import load_workbook

    try:
        with warnings.catch_warnings(action="ignore"):  # They are about parts that we do not read.
            raw = io.BytesIO(read_bytes(path, MAX_UNPACKED))
            book = load_workbook(raw, data_only=True, rich_text=True, keep_links=False)
            return {
                sheet.title: Formats(
                    list(_cells(sheet)),
                    [range(at, at + 1) for at, row in sheet.row_dimensions.items() if row.hidden],
                )
                for sheet in book.worksheets
            }
    except (KeyError, ValueError, TypeError, IndexError, OSError, SyntaxError) as error:
        raise InputError(f"{path}: its formats are damaged ({error}); save it again") from error


def _cells(sheet: Any) -> Iterator[Cell]:
    # `iter_rows` would make every cell up to the last formatted one, which may be billions.
    for cell in (each for each in sheet._cells.values() if each.value is not None):
        value, own = cell.value, _position(cell.font)
        if isinstance(value, list):  # A run with a font of its own takes nothing from the cell's.
            runs = [
                Run(each, own) if isinstance(each, str) else Run(each.text, _position(each.font))
                for each in value
            ]
        else:
            runs = [Run(with_number_format(value, cell.number_format or ""), own)]
        yield Cell(cell.row, cell.column, str(value).strip(), plain_text(runs).strip())


def _position(font: Any) -> Position:
    if font is not None and font.strike:
        return "gone"
    if font is not None and font.vertAlign == "superscript":
        return "superscript"
    return "subscript" if font is not None and font.vertAlign == "subscript" else "baseline"
