"""A panel's sheet: one row for each term that an assessor gave an odour."""

import math
import os
import unicodedata
import warnings
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from tropism.core.errors import InputError, InputWarning
from tropism.core.files import PathLike

MAX_TERM_CHARACTERS = 10_000
_COLUMNS = ("odour", "odor", "term", "assessor", "intensity")


class Answer(NamedTuple):
    """One row. The rows of an odour that name no assessor are one description."""

    odour: str
    term: str
    assessor: str = ""
    intensity: float = 1.0


Panel = PathLike | Iterable[Answer | Mapping[str, Any]]
"""A table's path, or its rows."""


def read_panel(path: PathLike) -> list[Answer]:
    """Read a CSV file or workbook with `odour`, `term` and perhaps `assessor` and `intensity`."""
    from tropism.core.tables import read_table

    table = read_table(path, expect=_COLUMNS)
    odours, terms = table.texts(table.find("odour", "odor") or "odour"), table.texts("term")
    assessors = table.texts("assessor") if table.find("assessor") else [""] * len(table)
    intensities = [math.nan] * len(table)
    if table.find("intensity"):
        intensities = table.numbers("intensity", missing=True).tolist()
    rows = zip(table.rows, odours, terms, assessors, intensities, strict=True)
    return _named_alike(
        [_checked(f"{path}, row {number}", *cells) for number, *cells in rows], path
    )


def answers_of(panel: Panel) -> list[Answer]:
    """A panel's checked rows."""
    if isinstance(panel, str | os.PathLike):
        return read_panel(panel)
    answers = []
    for number, row in enumerate(panel, 1):
        cells: Any = row
        if isinstance(row, Mapping):
            named = {str(key).strip().lower(): value for key, value in row.items()}
            if "term" in named:
                odour = named.get("odour", named.get("odor"))
                cells = Answer(odour, named["term"], *(named.get(name) for name in _COLUMNS[3:]))  # type: ignore[arg-type]
        if not isinstance(cells, Answer):
            raise InputError(f'row {number}: expected a mapping with "odour" and "term"')
        answers.append(_checked(f"row {number}", *cells))
    return _named_alike(answers, "the panel")


def _named_alike(answers: list[Answer], source: PathLike) -> list[Answer]:
    """Names that look the same take their first spelling. Case may tell two sample codes apart."""
    if not answers:
        raise InputError(f"{source}: has no rows; expected one for each term")
    spelt: dict[str, str] = {}
    first = {
        name: spelt.setdefault(" ".join(unicodedata.normalize("NFC", name).split()), name)
        for name in dict.fromkeys(each.odour for each in answers)
    }
    cases: dict[str, str] = {}
    twins = [(a, b) for key, b in spelt.items() if (a := cases.setdefault(key.casefold(), b)) != b]
    if twins:
        message = '{}: odours "{}" and "{}" differ only in case, and are kept apart'
        warnings.warn(message.format(source, *twins[0]), InputWarning, stacklevel=3)
    return [
        each if first[each.odour] == each.odour else each._replace(odour=first[each.odour])
        for each in answers
    ]


def _text(cell: object) -> str:
    absent = cell is None or (isinstance(cell, float) and math.isnan(cell))
    return "" if absent else str(cell).strip()


def _checked(place: str, *cells: object) -> Answer:
    odour, term, assessor, stated = map(_text, cells)
    if not odour:
        raise InputError(f'{place}: "odour" is empty; name the odour in every row')
    if len(term) > MAX_TERM_CHARACTERS:
        raise InputError(f'{place}: "term" passes the limit of {MAX_TERM_CHARACTERS:,} characters')
    try:
        intensity = float(stated or 1)
    except ValueError:
        intensity = math.nan
    if not 0 <= intensity < math.inf:
        raise InputError(f'{place}: "intensity" is "{stated}"; expected a number, 0 or more')
    return Answer(odour, term, assessor, intensity)
