"""The formats of the cells in Excel's binary files, `.xls` and `.xlsb`."""

import io
import struct
from collections.abc import Iterator
from itertools import pairwise
from typing import Any
from zipfile import ZipFile

from tropism.core.errors import InputError, needs_extra
from tropism.core.files import PathLike, read_bytes
from tropism.design.requirements.archives import member_bytes
from tropism.design.requirements.cells import Cell, Formats, with_number_format
from tropism.design.requirements.records import MAX_UNPACKED
from tropism.design.requirements.typography import Position, Run, plain_text

_ESCAPEMENTS: dict[int, Position] = {1: "superscript", 2: "subscript"}

# The records BrtFont and BrtFmt of [MS-XLSB], and the flag and escapement of a font.
_FONT, _NUMBER_FORMAT = 43, 44
_STRUCK, _RAISED = 0x08, 1


def xls_formats(path: PathLike) -> dict[str, Formats]:
    """Return the formats of each sheet of an `.xls` file."""
    with needs_extra("design"):
        import xlrd

    raw = read_bytes(path, MAX_UNPACKED)
    try:
        book = xlrd.open_workbook(
            file_contents=raw, formatting_info=True, ragged_rows=True, logfile=io.StringIO()
        )
        return {
            sheet.name: Formats(
                list(_cells(book, sheet)),
                [range(at + 1, at + 2) for at, row in sheet.rowinfo_map.items() if row.hidden],
            )
            for sheet in book.sheets()
        }
    except (
        *(xlrd.XLRDError, xlrd.compdoc.CompDocError),
        *(AssertionError, LookupError, ValueError, struct.error),
    ) as error:
        raise InputError(f"{path}: its formats are damaged ({error}); save it as .xlsx") from error


def _cells(book: Any, sheet: Any) -> Iterator[Cell]:
    for row in range(sheet.nrows):
        for column, cell in enumerate(sheet.row(row)):
            if cell.value == "":
                continue
            style = book.xf_list[cell.xf_index]
            form = book.format_map.get(style.format_key)
            text = with_number_format(cell.value, getattr(form, "format_str", None) or "")
            fonts = [(0, style.font_index), *sheet.rich_text_runlist_map.get((row, column), ())]
            units = text.encode("utf-16-le")  # A run starts at a count of these.
            runs = [
                Run(units[2 * start : 2 * end].decode("utf-16-le"), _position(book.font_list[font]))
                for (start, font), (end, _) in pairwise([*fonts, (len(units), 0)])
            ]
            yield Cell(row + 1, column + 1, str(cell.value).strip(), plain_text(runs).strip())


def _position(font: Any) -> Position:
    return "gone" if font.struck_out else _ESCAPEMENTS.get(font.escapement, "baseline")


def refuse_formatted_xlsb(archive: ZipFile, path: PathLike) -> None:
    """Raise an error if the styles of an `.xlsb` file could change what a cell says.

    No library tells which of its cells have them.
    """
    if "xl/styles.bin" not in archive.namelist():
        return
    for kind, body in _records(member_bytes(archive, "xl/styles.bin", path)):
        form = body[6:].decode("utf-16-le", "replace") if kind == _NUMBER_FORMAT else ""
        if kind == _FONT and len(body) > 6 and (body[2] & _STRUCK or body[6] == _RAISED):
            cause = "struck or raised text"
        elif any(map(str.isalpha, with_number_format(7, form))):
            cause = f"the number format {form}"
        else:
            continue
        raise InputError(f"{path}: has {cause}, which cannot be read from .xlsb; save it as .xlsx")


def _records(raw: bytes) -> Iterator[tuple[int, bytes]]:
    """The type and the body of each record. Its type and size come first, seven bits to a byte."""
    stream = io.BytesIO(raw)

    def number() -> int:
        value = 0
        for shift in range(0, 28, 7):
            byte = int.from_bytes(stream.read(1))
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                break
        return value

    while stream.tell() < len(raw):
        kind, size = number(), number()
        yield kind, stream.read(size)
