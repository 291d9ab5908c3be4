"""Finding the table in a file: its sheet, its dialect, its header and its rows."""

import csv
import io
import logging
import re
import warnings
from collections.abc import Collection, Sequence
from itertools import islice
from typing import Any

import polars as pl

from tropism.core.errors import InputError, InputWarning, unknown
from tropism.core.files import PathLike, open_archive, read_bytes, read_text, suffix
from tropism.core.tables import margins
from tropism.core.tables.table import Table, column_key
from tropism.core.tables.units import split_unit

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MAX_COLUMNS = 50_000
HEAD_ROWS = 40
"""The header is looked for among this many rows."""

_TOTAL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
_PLAIN_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|nan", re.IGNORECASE)
_SPACED_THOUSANDS = re.compile(r"\s*\d{1,3}( \d{3})+(\.\d+)?\s*")


class EmptyTableError(InputError):
    """A file or sheet holds no cell at all."""


def read_table(path: PathLike, expect: Collection[str] = (), sheet: str | None = None) -> Table:
    """Read a CSV file (perhaps gzipped) or a workbook, past any title and empty rows.

    A row of units beneath the header goes to `Table.units`. Comment lines among rows of figures,
    repeats of the header, remarks in a column without a name, and last rows of totals or statistics
    are left out, and that is said.

    Parameters
    ----------
    path
        The file.
    expect
        Columns that the header may have. They tell it from a title, and its sheet from others;
        none of them is required.
    sheet
        The sheet of a workbook; by default, the one that looks most like the table.

    Returns
    -------
    Table
        The cells as text. It may have no rows.

    Raises
    ------
    EmptyTableError
        If there is not even a header.
    InputError
        If the file is no table, or a row has more cells than the header.
    """
    keys = {column_key(name) for name in expect}
    if suffix(path) in WORKBOOKS:
        grid, separator = _best_sheet(path, keys, sheet), "\t"
    else:
        grid, separator = _split(path)
    grid = grid.select(pl.all().fill_null("").str.strip_chars()).with_row_index("row", offset=1)
    grid = grid.filter(pl.any_horizontal(pl.exclude("row") != ""))
    if grid.is_empty():
        raise EmptyTableError(f"{path}: is empty; expected a header and rows")
    rows, grid = grid["row"].cast(pl.Int64).to_numpy(), grid.drop("row")
    at = _header_index(grid.head(HEAD_ROWS).rows(), keys)
    header, grid, rows = grid.row(at), grid[at + 1 :], rows[at + 1 :]
    for _ in range(margins.summary_rows(grid)):
        _say(path, rows[-1], "left out as a summary")
        grid, rows = grid[:-1], rows[:-1]
    if len(grid) > 1 and _is_total(grid.row(-1)):
        warnings.warn(f"{path}, row {rows[-1]}: left out as a total", InputWarning, stacklevel=2)
        grid, rows = grid[:-1], rows[:-1]
    if (comments := margins.comment_lines(grid)).any():
        _say(path, rows[comments.arg_true()[0]], f"left out {comments.sum()} comment line(s)")
        grid, rows = grid.filter(~comments), rows[~comments.to_numpy()]
    if (repeats := margins.repeated_headers(header, grid)).any():
        _say(path, rows[repeats.arg_true()[0]], f"left out {repeats.sum()} repeat(s) of the header")
        grid, rows = grid.filter(~repeats), rows[~repeats.to_numpy()]
    if units := margins.row_of_units(grid):
        _say(path, rows[0], f"read as units: {', '.join(filter(None, units))}")
        grid, rows = grid[1:], rows[1:]
    columns: dict[str, pl.Series] = {}
    stated: dict[str, str] = {}
    for index, cells in enumerate(_under_header(path, header, grid, rows, separator)):
        name = header[index]
        while name in columns:
            name += "_"  # the same `column_key`, so asking for either by name is refused
        if name or (cells != "").any():
            columns[name or f"column {index + 1}"] = cells
            if units and units[index]:
                stated[name or f"column {index + 1}"] = units[index]
    return Table(str(path), pl.DataFrame(columns), rows, separator, stated)


def _say(path: PathLike, row: int, what: str) -> None:
    logging.getLogger("tropism").info("%s, row %d: %s", path, row, what)


def _under_header(
    path: PathLike, header: Sequence[str], body: pl.DataFrame, rows: Any, separator: str
) -> list[pl.Series]:
    """The columns up to the header's last name. Cells beyond it must be remarks."""
    width = 1 + max(index for index, name in enumerate(header) if name)
    columns = body.get_columns()[:width]
    beyond = [cells for cells in body.get_columns()[width:] if (cells != "").any()]
    if not beyond:
        return columns
    first = rows[min((cells != "").arg_true()[0] for cells in beyond)]
    if width > 1 and margins.continue_remarks(header[width - 1], columns[-2], beyond):
        parts = pl.all().replace("", None)
        joined = pl.concat_str(parts, separator=f"{separator} ", ignore_nulls=True)
        return [*columns[:-1], pl.DataFrame([columns[-1], *beyond]).select(joined).to_series()]
    if margins.are_remarks(columns[-1], beyond):
        _say(path, first, "left out the remarks beyond the last named column")
        return columns
    raise InputError(
        f"{path}, row {first}: has more cells than the header; "
        "name every column, and quote cells that hold the separator"
    )


def _split(path: PathLike) -> tuple[pl.DataFrame, str]:
    from clevercsv import Detector

    text = read_text(path)
    if fenced := re.fullmatch(r"\s*```.*(\n(?s:.*))```\s*", text):  # pasted from Markdown
        text = fenced[1]
    if stated := re.match(r"sep=([ -~\t])\n", text):
        separator, text = stated[1], text[stated.end() - 1 :]
    else:
        sample = "\n".join(filter(str.strip, text[: 2**14].split("\n", HEAD_ROWS)[:HEAD_ROWS]))
        dialect = Detector().detect(sample.replace("\0", ""), delimiters=list(",;\t|"))
        separator = (dialect and dialect.delimiter) or ","
        if _is_parted_by_spaces(sample.split("\n")):
            lines = (line.removeprefix("# ").split() for line in text.split("\n"))
            separator, text = "\t", "\n".join(map("\t".join, lines))
    try:
        # The csv module reads a stray quote as spreadsheets do; Polars is for the large files.
        records = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        if '"' in text:
            return _grid(path, list(_closed(path, text, records))), separator
        width = max(map(len, islice(records, HEAD_ROWS)), default=0) + 1
        _check_width(path, width)
        grid = pl.read_csv(
            (separator * (width - 1) + "\n" + text).encode(),
            has_header=False,
            separator=separator,
            infer_schema=False,
            truncate_ragged_lines=True,
        )[1:]
        if grid[:, -1].is_not_null().any():  # some later row is wider, and may have been cut
            records = csv.reader(io.StringIO(text), delimiter=separator)
            grid = _grid(path, list(records))
        return grid, separator
    except (csv.Error, pl.exceptions.PolarsError) as error:
        raise InputError(f"{path}: is not a table: {str(error).splitlines()[0]}") from error


def _is_parted_by_spaces(lines: Sequence[str]) -> bool:
    """Say whether lines are names over columns of numbers, as NumPy and instruments write them."""
    header, *body = (line.removeprefix("# ").split() for line in lines[:-1] or lines)
    return (
        len(header) > 1
        and not all("\t" in line for line in lines)
        and all(len(row) == len(header) and all(map(_PLAIN_NUMBER.fullmatch, row)) for row in body)
        and not all(map(_SPACED_THOUSANDS.fullmatch, lines[1:-1]))
    )


def _closed(path: PathLike, text: str, records: Any) -> list[list[str]]:
    """All records, unless an unclosed quote has swallowed the rest of the file."""
    rows = list(records)
    swallowed = rows and rows[-1] and "\n" in rows[-1][-1].rstrip()
    if swallowed and not text.rstrip().endswith('"'):
        raise InputError(f"{path}, row {len(rows)}: a quote is opened and never closed")
    return rows


def _check_width(path: PathLike, width: int) -> None:
    if width > MAX_COLUMNS:
        raise InputError(f"{path}: has more than the limit of {MAX_COLUMNS:,} columns")


def _grid(path: PathLike, rows: Sequence[Sequence[str]]) -> pl.DataFrame:
    width = max(map(len, rows), default=0) or 1
    _check_width(path, width)
    cells = pl.Series(rows, dtype=pl.List(pl.String)).list
    return pl.DataFrame({str(i): cells.get(i, null_on_oob=True) for i in range(width)})


def _best_sheet(path: PathLike, keys: set[str], wanted: str | None) -> pl.DataFrame:
    from python_calamine import CalamineError, CalamineWorkbook

    if suffix(path) != ".xls":
        open_archive(path).close()
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path)))
        if wanted is not None and wanted not in book.sheet_names:
            raise InputError(f"{path}: {unknown('sheet', wanted, book.sheet_names)}")
        sheets = [
            [
                [_as_text(cell) for cell in row]
                for row in book.get_sheet_by_name(name, load_merged_cells=False).to_python(
                    skip_empty_area=False
                )
            ]
            for name in ([wanted] if wanted else book.sheet_names)
        ]
    except CalamineError as error:
        raise InputError(f"{path}: is not a workbook, or is damaged ({error})") from error

    def promise(rows: list[list[str]]) -> tuple[int, bool]:
        """Expected names first, then a table over a cover sheet; the earlier sheet wins a tie."""
        head = rows[:HEAD_ROWS]
        named = max((_named(row, keys) for row in head), default=0)
        return named, sum(sum(map(bool, row)) > 1 for row in head) > 1

    return _grid(path, max(sheets, key=promise, default=[]))


def _as_text(cell: object) -> str:
    """As a spreadsheet shows it: 15 digits, so that 0.1 + 0.2 is 0.3."""
    return f"{cell:.15g}" if isinstance(cell, float) else str(cell)


def _named(row: Sequence[str], keys: set[str]) -> int:
    return len(keys & {column_key(name) for cell in row for name in (cell, split_unit(cell)[0])})


def _header_index(head: Sequence[Sequence[str]], keys: set[str]) -> int:
    """The first row as wide as most are; of those, the one with most expected names."""
    filled = [sum(map(bool, row)) for row in head]
    usual = sorted(filled)[len(filled) // 2]
    least = usual - 1 if usual > 3 else usual  # an index column may have no name
    wide = [index for index, count in enumerate(filled) if count >= least]
    return max(range(len(head)), key=lambda index: (_named(head[index], keys), index in wide))


def _is_total(row: Sequence[str]) -> bool:
    label, *rest = filter(None, row)
    return bool(_TOTAL.fullmatch(label)) and not any(re.search(r"[^\W\de]", each) for each in rest)
