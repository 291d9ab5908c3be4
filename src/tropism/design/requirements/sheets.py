"""Requirements in CSV files and workbooks."""

import io
import re
import warnings
from collections.abc import Iterator

from tropism.core.errors import InputError, InputWarning
from tropism.core.files import PathLike, open_archive, read_bytes, suffix
from tropism.core.tables import Table, read_table
from tropism.core.tables.reader import WORKBOOKS
from tropism.design.requirements.columns import (
    ID_NAMES,
    MODAL,
    TEXT_NAMES,
    columns_called,
    table_records,
)
from tropism.design.requirements.records import MAX_UNPACKED, Requirement, Specification

LINKS = "links to"
"""The column that lists a record's targets, one on each line."""

_SHIELD = re.compile(r"^'(?=[=+\-@])")
"""The apostrophe that keeps a spreadsheet from running a cell of a CSV file."""


def read_sheets(path: PathLike) -> Specification:
    """The rows of every sheet that holds requirements."""
    tables = list(_tables(path))
    named = [table for table in tables if columns_called(table.names, TEXT_NAMES)]
    if tables and not named:
        raise InputError(
            f"{path}: no column is called text, requirement, description or statement; "
            f"rename the one with the requirements (there are: {', '.join(tables[0].names[:20])})"
        )
    sheets = [_records(table) for table in named]
    obliging = [rows for rows in sheets if any(MODAL.search(each["text"]) for each in rows)]
    headers = {tuple(t.names) for t, rows in zip(named, sheets, strict=True) if rows in obliging}
    found: Specification = {"requirements": [], "relations": []}
    for table, rows in zip(named, sheets, strict=True):
        if obliging and tuple(table.names) not in headers:
            cause = f"the sheet of {', '.join(table.names)} has no shall, must or should"
            warnings.warn(f"{path}: {cause}, and is left out", InputWarning, stacklevel=2)
            continue
        found["requirements"] += rows
        for each in rows:
            targets = each["attributes"].pop(LINKS, "").splitlines()
            found["relations"] += [[each["id"], target] for target in targets]
    return found


def _tables(path: PathLike) -> Iterator[Table]:
    for sheet in _sheet_names(path) if suffix(path) in WORKBOOKS else [None]:
        try:
            yield read_table(path, (*ID_NAMES, *TEXT_NAMES), sheet)
        except InputError as error:
            if not str(error).startswith(f"{path}: is empty"):
                raise


def _sheet_names(path: PathLike) -> list[str]:
    from python_calamine import CalamineError, CalamineWorkbook

    if suffix(path) != ".xls":
        open_archive(path, MAX_UNPACKED).close()
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path, MAX_UNPACKED)))
    except CalamineError as error:
        raise InputError(f"{path}: is not a workbook, or is damaged ({error})") from error
    return book.sheet_names


def _records(table: Table) -> list[Requirement]:
    """Without the rows that only title a section, or repeat the header."""
    header, *rows = (
        [_SHIELD.sub("", cell) for cell in row] for row in (table.names, *table.cells.rows())
    )
    kept = []
    for number, row, each in zip(table.rows, rows, table_records(header, rows), strict=True):
        if row != header and (each["text"] or re.fullmatch(r"\S*[\d_-]\S*", each["id"])):
            kept.append(each)
        else:
            message = f"{table.source}, row {number}: holds no requirement, and is left out"
            warnings.warn(message, InputWarning, stacklevel=2)
    return kept
