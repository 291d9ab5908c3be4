"""Reading items and bins: BPPLIB, `.vbp`, `.vmp` and plain tables."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction

from tropism.core.errors import InputError, InputWarning
from tropism.core.files import PathLike, read_text, suffix
from tropism.decide.packing.exact import fraction
from tropism.decide.packing.lengths import converted, parse_length
from tropism.decide.packing.problem import BinType, Columns, Number, Problem

MAX_FILE_BYTES = 2**27
WIDEST_KERF_MM = 25
"""A wider kerf with no unit of its own was meant in another unit than the items'."""
_NUMBER = re.compile(r"\+?(\d{1,99}\.?\d{0,99}|\.\d{1,99})([eE][-+]?\d{1,2})?", re.ASCII)


def read_problem(
    path: PathLike,
    capacity: Sequence[Number | str] | None = None,
    bins: PathLike | None = None,
    *,
    columns: Columns | None = None,
    kerf: Number | str = 0,
    trim: Number | str = 0,
    min_offcut: Number | str | None = None,
) -> Problem:
    """Read a file of items, and the bins on offer.

    A length given as text may have a fraction and a unit, as `1/8"` and `3 mm` do.

    Parameters
    ----------
    path
        A table, or a BPPLIB, `.vbp` or `.vmp` file.
    capacity, bins
        A bin's capacity in each resource, or a table of bin types. Either replaces the bins that
        the file states.
    columns
        Roles for the tables' columns, where their headers do not tell.
    kerf, trim, min_offcut
        As for `Problem`.

    Returns
    -------
    The problem. Its `roles` say how each column was read.

    Raises
    ------
    InputError
        If a file is damaged, a column's role or unit is ambiguous, or the items are rectangles.
    """
    if capacity is not None and bins is not None:
        raise InputError("give either a capacity or a table of bins, not both")
    listed = [capacity] if isinstance(capacity, str | Number) else capacity
    rooms = None if listed is None else [_length(room, "--capacity") for room in listed]
    problem = _read_benchmark(path)
    if problem is None or bins is not None:
        from tropism.decide.packing import tables

        given = columns or Columns()
        if problem is None:
            problem = tables.read_tables(path, rooms, bins, given)
        elif bins is not None:
            problem = tables.with_bins(problem, bins, given)
    if rooms is not None:
        capacities = [_in_unit(room, "--capacity", problem) for room in rooms]
        problem = replace(problem, bins=[BinType(capacities)])
    if not problem.bins:
        raise InputError(f"{path}: does not state the bins; give --capacity or --bins")
    return _with_saw(problem, kerf, trim, min_offcut)


def _length(given: Number | str, option: str) -> tuple[Fraction, str | None]:
    """The value of an option, and the unit that it states."""
    if isinstance(given, str) and (found := parse_length(given)):
        return fraction(number(found.digits, option), option) + found.rest, found.unit
    return fraction(
        number(given.strip(), option) if isinstance(given, str) else given, option
    ), None


def _in_unit(length: tuple[Fraction, str | None], option: str, problem: Problem) -> Number:
    if length[1] and not problem.unit:
        raise InputError(
            f"{option} is in {length[1]}, but the items are not lengths in a known unit; "
            'head their column as in "length (mm)", or give a bare number'
        )
    value = converted(*length, problem.unit)
    return int(value) if value.denominator == 1 else value


def _with_saw(
    problem: Problem, kerf: Number | str, trim: Number | str, min_offcut: Number | str | None
) -> Problem:
    def read(given: Number | str, option: str) -> Number:
        return _in_unit(_length(given, option), option, problem)

    width, unit = _length(kerf, "--kerf")
    if problem.unit and not unit and converted(width, problem.unit, "mm") > WIDEST_KERF_MM:
        raise InputError(f"--kerf {kerf} would be in {problem.unit}; give its unit, as in 3mm")
    return replace(
        problem,
        kerf=read(kerf, "--kerf"),
        trim=read(trim, "--trim"),
        min_offcut=None if min_offcut is None else read(min_offcut, "--min-offcut"),
    )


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


def _read_benchmark(path: PathLike) -> Problem | None:
    """A file in one of the field's formats, or None for a table."""
    if suffix(path) == ".vbp":
        return _vbp(_Lines(path))
    if suffix(path) == ".vmp":
        return _vmp(_Lines(path))
    if suffix(path) in (".txt", ".bpp", ".csp", ".dat", ""):
        lines = _Lines(path)
        if lines.lines and lines.lines[0][1].strip().isdigit():
            return _bpplib(lines)
    return None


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
