"""Requirements in CSV files and workbooks."""

import io
import re
import warnings
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tropism.core.errors import InputError, InputWarning
from tropism.core.files import PathLike, open_archive, read_bytes, suffix
from tropism.core.tables import EmptyTableError, Table, read_table
from tropism.core.tables.reader import WORKBOOKS
from tropism.design.requirements.cells import Cell, Formats
from tropism.design.requirements.columns import (
    ID_NAMES,
    MODAL,
    TEXT_NAMES,
    table_records,
    text_column,
)
from tropism.design.requirements.ods_formats import ods_formats
from tropism.design.requirements.prose import with_own_labels
from tropism.design.requirements.records import MAX_UNPACKED, Requirement
from tropism.design.requirements.trackers import JIRA_KEY, without_html, without_wiki_effects
from tropism.design.requirements.xls_formats import refuse_formatted_xlsb, xls_formats
from tropism.design.requirements.xlsx_formats import xlsx_formats

_SHIELD = re.compile(r"^'(?=[=+\-@])")
"""The apostrophe that keeps a spreadsheet from running a cell of a CSV file."""


class _Sheet(NamedTuple):
    table: Table
    header: list[str]
    rows: list[list[str]]
    hidden_rows: Sequence[range]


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
    sheets = _visible_sheets(path) if suffix(path) in WORKBOOKS else {None: Formats()}
    for name, formats in sheets.items():
        try:
            table = read_table(path, (*ID_NAMES, *TEXT_NAMES), name)
        except EmptyTableError:
            continue
        header, *rows = (
            [_SHIELD.sub("", without_html(cell)) for cell in row]
            for row in (table.names, *table.cells.rows())
        )
        _apply_formats(formats.cells, table, rows)
        yield _Sheet(table, header, rows, formats.hidden_rows)


def _apply_formats(cells: Sequence[Cell], table: Table, rows: list[list[str]]) -> None:
    """Put what each cell shows in place of what it stores."""
    places = {int(number): at for at, number in enumerate(table.rows)}
    first, names = min(places, default=0), {name: at for at, name in enumerate(table.names)}
    columns = {c.column: names[c.stored] for c in cells if c.row < first and c.stored in names}
    for cell in cells:
        if cell.shown != cell.stored and cell.row in places and cell.column in columns:
            rows[places[cell.row]][columns[cell.column]] = cell.shown


def _visible_sheets(path: PathLike) -> dict[str | None, Formats]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    raw = io.BytesIO(read_bytes(path, MAX_UNPACKED))
    is_archive = suffix(path) != ".xls" or raw.getvalue().startswith(b"PK")
    if is_archive:
        open_archive(path, MAX_UNPACKED).close()
    try:
        book = CalamineWorkbook.from_filelike(raw)
    except CalamineError as error:
        raise InputError(f"{path}: is not a workbook, or is damaged ({error})") from error
    formats = _archive_formats(path) if is_archive else xls_formats(path)
    visible: dict[str | None, Formats] = {}
    for sheet in book.sheets_metadata:
        if sheet.visible == SheetVisibleEnum.Visible:
            visible[sheet.name] = formats.get(sheet.name, Formats())
        else:
            message = f'{path}: the sheet "{sheet.name}" is hidden, and is left out'
            warnings.warn(message, InputWarning, stacklevel=2)
    return visible


def _archive_formats(path: PathLike) -> dict[str, Formats]:
    with open_archive(path, MAX_UNPACKED) as archive:
        if "content.xml" in archive.namelist():
            return ods_formats(archive, path)
        refuse_formatted_xlsb(archive, path)
        return xlsx_formats(archive, path)


def _warn_of_hidden_rows(sheet: _Sheet) -> None:
    """They count, since a filter or a folded outline hides requirements that are in force."""
    numbers = [int(each) for each in sheet.table.rows]
    hidden = [
        number
        for span in sheet.hidden_rows
        for number in numbers[bisect_left(numbers, span.start) : bisect_left(numbers, span.stop)]
    ]
    if hidden:
        cause = f"hidden rows count as the others do: {len(hidden):,}, from row {min(hidden)} on"
        warnings.warn(f"{sheet.table.source}: {cause}", InputWarning, stacklevel=2)


def _records(sheet: _Sheet, text: int) -> list[Requirement]:
    """Without the rows that only title a section, repeat the header, or are struck out."""
    table, header, rows, _ = sheet
    _warn_of_hidden_rows(sheet)
    if JIRA_KEY in header:
        rows = [[*row[:text], without_wiki_effects(row[text]), *row[text + 1 :]] for row in rows]
    kept, records = [], table_records(header, rows, text, table.source)
    for number, row, each in zip(table.rows, rows, records, strict=True):
        if row != header and (each["text"] or re.fullmatch(r"\S*[\d_-]\S*", each["id"])):
            kept.append(each)
        else:
            message = f"{table.source}, row {number}: holds no requirement, and is left out"
            warnings.warn(message, InputWarning, stacklevel=2)
    return kept
