"""Reading items and bins: BPPLIB, `.vbp`, `.vmp` and plain tables."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import numpy as np

from tropism.core.errors import InputError, InputWarning
from tropism.core.files import PathLike, read_text, suffix
from tropism.decide.packing.problem import BinType, Number, Problem

if TYPE_CHECKING:
    from tropism.core.tables import Table

MAX_FILE_BYTES = 2**27
NAME = ("name", "item", "label", "id")
COUNT = ("count", "quantity", "qty")
COST = ("cost", "price")
_NUMBER = re.compile(r"\+?(\d{1,99}\.?\d{0,99}|\.\d{1,99})([eE][-+]?\d{1,2})?", re.ASCII)


def read_problem(
    path: PathLike, capacity: Sequence[Number] | None = None, bins: PathLike | None = None
) -> Problem:
    """Read a file of items. `capacity` or a table of `bins` replaces the bins that it states."""
    if capacity is not None and bins is not None:
        raise InputError("give either a capacity or a table of bins, not both")
    problem = _read_items(path)
    if bins is not None:
        return replace(problem, bins=_read_bins(bins, problem))
    if capacity is not None:
        return replace(problem, bins=[BinType(capacity)])
    if not problem.bins:
        raise InputError(f"{path}: does not state the bins; give --capacity or --bins")
    return problem


def number(word: str, place: str, signed: bool = False) -> Number:
    """A size, count or capacity as written; `place` starts the error."""
    if signed and word.startswith("-") and _NUMBER.fullmatch(word[1:]):
        return -number(word[1:], place)
    if not _NUMBER.fullmatch(word):
        raise InputError(f'{place}: "{word[:40]}" is not a number of 0 or more, such as 12 or 1.5')
    return int(word) if word.isdigit() else Decimal(word)


class _Lines:
    """The lines of a file that are not empty, taken in turn."""

    def __init__(self, path: PathLike) -> None:
        self.path, self.at = path, 0
        lines = enumerate(read_text(path, MAX_FILE_BYTES).split("\n"), 1)
        self.lines = [(n, line) for n, line in lines if line.strip()]

    def take(
        self, what: str, *lengths: int, commas: bool = False, signed: bool = False
    ) -> list[Number]:
        if self.at == len(self.lines):
            raise InputError(f"{self.path}: ends early; expected {what}")
        line_number, line = self.lines[self.at]
        self.at += 1
        words, place = (line.replace(",", " ") if commas else line).split(), f"line {line_number}"
        if lengths and len(words) not in lengths:
            raise InputError(f"{self.path}, {place}: has {len(words)} values; expected {what}")
        return [number(word, f"{self.path}, {place}", signed) for word in words]

    def rest(
        self, stated: Number, what: str, *lengths: int, signed: bool = False
    ) -> list[list[Number]]:
        if (left := len(self.lines) - self.at) != stated:
            raise InputError(f"{self.path}: states {stated} lines of items, but has {left}")
        return [self.take(what, *lengths, signed=signed) for _ in range(left)]


def _read_items(path: PathLike) -> Problem:
    if suffix(path) == ".vbp":
        return _vbp(_Lines(path))
    if suffix(path) == ".vmp":
        return _vmp(_Lines(path))
    if suffix(path) in (".txt", ".bpp", ".csp", ".dat", ""):
        lines = _Lines(path)
        if lines.lines and lines.lines[0][1].strip().isdigit():
            return _bpplib(lines)
    return _table(path)


def _bpplib(lines: _Lines) -> Problem:
    [stated], capacity = lines.take("the number of items", 1), lines.take("the capacity", 1)
    rows = lines.rest(stated, "a size, and perhaps a count", 1, 2)
    counts = [row[1] if len(row) > 1 else 1 for row in rows]
    return Problem([row[:1] for row in rows], [BinType(capacity)], counts)


def _vbp(lines: _Lines) -> Problem:
    resources = int(lines.take("the number of resources", 1)[0])
    capacity = lines.take(f"{resources} capacities", resources)
    [stated] = lines.take("the number of items", 1)
    rows = lines.rest(stated, f"{resources} sizes and a count", resources + 1, signed=True)
    # The published Vectorpack set has a few sizes of -1 and -2.
    rebates = [
        -sum(float(row[r]) * float(row[-1]) for row in rows if row[r] < 0) for r in range(resources)
    ]
    if any(rebates):
        message = f"{lines.path}: has sizes below 0; each is packed as if it were 0"
        warnings.warn(message, InputWarning, stacklevel=2)
    sizes = [[size if size > 0 else 0 for size in row[:-1]] for row in rows]
    return Problem(sizes, [BinType(capacity)], [row[-1] for row in rows], rebates=rebates)


def _vmp(lines: _Lines) -> Problem:
    lines.at = min(1, len(lines.lines))  # the instance's name
    stocks = lines.take("the number of hosts", commas=True)
    if len(stocks) == 1:
        hosts = [lines.take("the hosts' CPU", 1) + lines.take("the hosts' RAM", 1)]
    else:
        hosts = [lines.take("a host type's CPU and RAM", 2, commas=True) for _ in stocks]
    [stated] = lines.take("the number of machines", 1)
    rows = lines.rest(stated, "a machine's CPU and RAM", 2, 3)
    bins = [BinType(host, count=int(stock)) for host, stock in zip(hosts, stocks, strict=True)]
    return Problem([row[:2] for row in rows], bins, resources=["cpu", "ram"])


def _table(path: PathLike) -> Problem:
    from tropism.core.tables import read_table

    table = read_table(path, [*NAME, *COUNT])
    name, count = table.find(*NAME), table.find(*COUNT)
    resources = [column for column in table.names if column not in (name, count)]
    if not resources:
        raise InputError(f"{path}: has no column of sizes")
    for column in resources:
        if _NUMBER.fullmatch(column):
            raise InputError(f'{path}: starts with "{column}"; add a header, such as name,size')
    columns = [_amounts(table, column) for column in resources]
    if len({column.dtype for column in columns}) > 1:
        columns = [column.astype(object) for column in columns]
    counts = _amounts(table, count) if count else None
    return Problem(
        np.column_stack(columns), [], counts, table.texts(name) if name else None, resources
    )


def _amounts(table: "Table", column: str) -> Any:
    """Floats where they hold every digit written, since they are far quicker; else decimals."""
    values = table.numbers(column)
    for index in np.flatnonzero(values < 0).tolist():
        raise table.fault(index, column, "0 or more")
    if (table.column(column).str.len_chars() > 15).any():
        return np.array(table.decimals(column), dtype=object)
    return values


def _read_bins(path: PathLike, problem: Problem) -> list[BinType]:
    from tropism.core.tables import read_table

    table = read_table(path, [*NAME, *COUNT, *COST, *(problem.resources or ())])
    resources = [table.column(each).name for each in problem.resources or ()]
    name, count, cost = (
        found if (found := table.find(*spellings)) not in resources else None
        for spellings in (NAME, COUNT, COST)
    )
    others = [each for each in table.names if each not in (name, count, cost, *resources)]
    if resources and others:
        raise InputError(
            f'{path}: "{others[0]}" is not name, cost, count or a resource of the items'
        )
    if not len(table) or not (resources or others):
        raise InputError(f"{path}: lists no bins")
    capacities = zip(*(_amounts(table, each).tolist() for each in resources or others), strict=True)
    blank = [None] * len(table)
    costs = _amounts(table, cost).tolist() if cost else [1] * len(table)
    stocks: list[Any] = table.decimals(count, missing=True) if count else blank
    return list(map(BinType, capacities, costs, stocks, table.texts(name) if name else blank))
