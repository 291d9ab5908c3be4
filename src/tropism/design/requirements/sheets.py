"""Requirements in CSV files and workbooks."""

import io
import re
import warnings
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tropism.core.errors import InputError, InputWarning
from tropism.core.files import PathLike, open_archive, read_bytes, suffix
from tropism.core.tables import EmptyTableError, Table, read_table
from tropism.core.tables.reader import WORKBOOKS
from tropism.design.requirements.cell_formats import Cell, formatted_sheets
from tropism.design.requirements.columns import (
    ID_NAMES,
    MODAL,
    TEXT_NAMES,
    table_records,
    text_column,
)
from tropism.design.requirements.markup import markup_text, parse_html
from tropism.design.requirements.prose import with_own_labels
from tropism.design.requirements.records import MAX_UNPACKED, Requirement

_SHIELD = re.compile(r"^'(?=[=+\-@])")
"""The apostrophe that keeps a spreadsheet from running a cell of a CSV file."""
_HTML = re.compile(r"</(?:div|p|span|li|sup|sub|s|del|strike|b|i|u|em|strong)>", re.IGNORECASE)
_HTML_START = re.compile(r"<(?:div|p|span|html)[\s>]", re.IGNORECASE)


class _Sheet(NamedTuple):
    table: Table
    header: list[str]
    rows: list[list[str]]


def read_sheets(path: PathLike) -> list[Requirement]:
    """Read the rows of every sheet that holds requirements."""
    sheets = list(_sheets(path))
    columns = [text_column(each.header, each.rows) for each in sheets]
    held = [(s, _records(s, at)) for s, at in zip(sheets, columns, strict=True) if at is not None]
    if sheets and not held:
        raise InputError(
            f"{path}: no column is called text, requirement, description or statement; "
            f"rename the one with the requirements (there are: {', '.join(sheets[0].header[:20])})"
        )
    obliging = [s.header for s, rows in held if any(MODAL.search(each["text"]) for each in rows)]
    found = []
    for sheet, rows in held:
        if not obliging or sheet.header in obliging:
            found += rows
        else:
            cause = f"the sheet of {', '.join(sheet.header)} has no shall, must or should"
            warnings.warn(f"{path}: {cause}, and is left out", InputWarning, stacklevel=2)
    return with_own_labels(found)


def _sheets(path: PathLike) -> Iterator[_Sheet]:
    names = _sheet_names(path) if suffix(path) in WORKBOOKS else [None]
    formatted = formatted_sheets(path)
    for name in names:
        try:
            table = read_table(path, (*ID_NAMES, *TEXT_NAMES), name)
        except EmptyTableError:
            continue
        header, *rows = ([*map(_cell_text, row)] for row in (table.names, *table.cells.rows()))
        _apply_formats(formatted.get(name or "", ()), table, rows)
        yield _Sheet(table, header, rows)


def _cell_text(cell: str) -> str:
    """Trackers export their rich text as HTML."""
    if _HTML_START.match(cell) and _HTML.search(cell):
        return markup_text(parse_html(cell))
    return _SHIELD.sub("", cell)


def _apply_formats(cells: Sequence[Cell], table: Table, rows: list[list[str]]) -> None:
    """Put what each cell shows in place of what it stores."""
    places = {int(number): at for at, number in enumerate(table.rows)}
    first, names = min(places, default=0), {name: at for at, name in enumerate(table.names)}
    columns = {c.column: names[c.stored] for c in cells if c.row < first and c.stored in names}
    for cell in cells:
        if cell.shown != cell.stored and cell.row in places and cell.column in columns:
            rows[places[cell.row]][columns[cell.column]] = cell.shown


def _sheet_names(path: PathLike) -> list[str]:
    from python_calamine import CalamineError, CalamineWorkbook

    if suffix(path) != ".xls":
        open_archive(path, MAX_UNPACKED).close()
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path, MAX_UNPACKED)))
    except CalamineError as error:
        raise InputError(f"{path}: is not a workbook, or is damaged ({error})") from error
    return book.sheet_names


def _records(sheet: _Sheet, text: int) -> list[Requirement]:
    """Without the rows that only title a section, repeat the header, or are struck out."""
    table, header, rows = sheet
    kept, records = [], table_records(header, rows, text, table.source)
    for number, row, each in zip(table.rows, rows, records, strict=True):
        if row != header and (each["text"] or re.fullmatch(r"\S*[\d_-]\S*", each["id"])):
            kept.append(each)
        else:
            message = f"{table.source}, row {number}: holds no requirement, and is left out"
            warnings.warn(message, InputWarning, stacklevel=2)
    return kept
