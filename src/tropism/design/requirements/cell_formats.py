"""The cells of a workbook whose format changes what they say.

Such a cell is struck in whole or in part, holds a superscript, or shows 7 as `REQ-007`.
"""

import io
import re
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

from tropism.core.errors import InputError
from tropism.core.files import PathLike, open_archive, read_bytes, suffix
from tropism.design.requirements.archives import member_bytes, member_xml
from tropism.design.requirements.records import MAX_UNPACKED
from tropism.design.requirements.typography import Position, Run, innermost, plain_text
from tropism.design.requirements.word_runs import attribute, local_name

_EXCEL_MARKS = re.compile(rb'<(?:\w+:)?(?:strike|vertAlign)\b|formatCode="(?:&quot;|\\|00)')
_ODS_MARKS = re.compile(rb'text-line-through-style="(?!none)|text-position="(?!0%)')
_PADDED = re.compile(r'((?:"[^"]*"|\\.|-)*)(0+|#)((?:"[^"]*"|\\.)*)')


class Cell(NamedTuple):
    """A cell's value as text, and what it shows. Rows count from 1."""

    row: int
    column: int
    stored: str
    shown: str


def formatted_sheets(path: PathLike) -> dict[str, list[Cell]]:
    """Return the cells of each sheet; no sheets if the file has no format that matters."""
    if suffix(path) not in (".xlsx", ".xlsm", ".ods"):
        return {}
    with open_archive(path, MAX_UNPACKED) as archive:
        if suffix(path) == ".ods":
            marked = "content.xml" in archive.namelist()
            marked = marked and bool(_ODS_MARKS.search(member_bytes(archive, "content.xml", path)))
            return _ods_sheets(member_xml(archive, "content.xml", path)) if marked else {}
        parts = (name for name in archive.namelist() if re.match(r"xl/(s|works).*\.xml$", name))
        if not any(_EXCEL_MARKS.search(member_bytes(archive, name, path)) for name in parts):
            return {}
    from openpyxl import load_workbook

    try:
        with warnings.catch_warnings(action="ignore"):  # They are about parts that we do not read.
            raw = io.BytesIO(read_bytes(path, MAX_UNPACKED))
            book = load_workbook(raw, data_only=True, rich_text=True, keep_links=False)
            return {sheet.title: list(_excel_cells(sheet)) for sheet in book.worksheets}
    except (KeyError, ValueError, TypeError, IndexError, OSError, SyntaxError) as error:
        raise InputError(f"{path}: its formats are damaged ({error}); save it again") from error


def _excel_cells(sheet: Any) -> Iterator[Cell]:
    # `iter_rows` would make every cell up to the last formatted one, which may be billions.
    for cell in (each for each in sheet._cells.values() if each.value is not None):
        value, own = cell.value, _font_position(cell.font)
        if isinstance(value, list):  # A run with a font of its own takes nothing from the cell's.
            runs = [
                Run(each, own)
                if isinstance(each, str)
                else Run(each.text, _font_position(each.font))
                for each in value
            ]
        else:
            runs = [Run(_with_number_format(value, cell.number_format), own)]
        yield Cell(cell.row, cell.column, str(value).strip(), plain_text(runs).strip())


def _font_position(font: Any) -> Position:
    if font is not None and font.strike:
        return "gone"
    if font is not None and font.vertAlign == "superscript":
        return "superscript"
    return "subscript" if font is not None and font.vertAlign == "subscript" else "baseline"


def _with_number_format(value: Any, form: str) -> str:
    if type(value) is not int or not (parts := _PADDED.fullmatch(form or "")):
        return str(value)
    before, digits, after = (re.sub(r'["\\]', "", part) for part in parts.groups())
    return f"{before}{value:0{len(digits)}}{after}"


def _ods_sheets(root: Any) -> dict[str, list[Cell]]:
    positions = {
        attribute(each.getparent(), "name"): _ods_position(each)
        for each in root.iter("{*}text-properties")
    }

    def runs(element: Any, outer: Position) -> Iterator[Run]:
        name = local_name(element)
        if name == "annotation":
            return
        position = innermost(outer, positions.get(attribute(element, "style-name"), "baseline"))
        yield Run({"p": "\n", "line-break": "\n", "s": " ", "tab": " "}.get(name, ""))
        yield Run(element.text or "", position)
        for child in element:
            yield from runs(child, position)
            yield Run(child.tail or "", position)

    def cells(table: Any) -> Iterator[Cell]:
        for row, line in _numbered(table.iter("{*}table-row"), "number-rows-repeated"):
            for column, cell in _numbered(iter(line), "number-columns-repeated"):
                held = list(runs(cell, "baseline"))
                stored = "".join(run.text for run in held).strip()
                yield Cell(row, column, stored, plain_text(held).strip())

    return {attribute(table, "name"): list(cells(table)) for table in root.iter("{*}table")}


def _ods_position(properties: Any) -> Position:
    if attribute(properties, "text-line-through-style") not in ("", "none"):
        return "gone"
    shift = attribute(properties, "text-position")
    if shift.startswith(("sub", "-")):
        return "subscript"
    return "baseline" if shift[:2] in ("", "0%") else "superscript"


def _numbered(elements: Iterator[Any], repeats: str) -> Iterator[tuple[int, Any]]:
    number = 1
    for each in elements:
        yield number, each
        times = attribute(each, repeats)
        number += int(times) if times.isdecimal() else 1
