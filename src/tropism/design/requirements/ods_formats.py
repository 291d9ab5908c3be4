"""The formats of the cells in OpenDocument spreadsheets."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any
from zipfile import ZipFile

from tropism.core.files import PathLike
from tropism.design.requirements.archives import member_xml
from tropism.design.requirements.cells import Cell, Formats
from tropism.design.requirements.typography import Position, Run, plain_text
from tropism.design.requirements.word_runs import attribute, local_name

_SPACES = {"p": "\n", "line-break": "\n", "s": " ", "tab": " "}
_FIGURE = re.compile(r"\d+(?:\.\d+)?")


def ods_formats(archive: ZipFile, path: PathLike) -> dict[str, Formats]:
    """Return the formats of each sheet."""
    names = [name for name in ("styles.xml", "content.xml") if name in archive.namelist()]
    roots = [member_xml(archive, name, path) for name in names]
    styles = _Styles(each for root in roots for each in root.iter("{*}style"))
    return {attribute(each, "name"): _sheet(each, styles) for each in roots[-1].iter("{*}table")}


class _Styles:
    """Each style passes its settings on to those whose parent it is."""

    def __init__(self, styles: Iterable[Any]) -> None:
        self._styles = {attribute(each, "name"): each for each in styles}
        self.settings = cache(self._settings)

    def _settings(self, name: str) -> dict[str, str]:
        """Whether a style is `struck`, and its `shift` from the baseline, where it says so."""
        found: dict[str, str] = {}
        seen = set()
        while name in self._styles and name not in seen:
            seen.add(name)
            for each in self._styles[name].iterchildren("{*}text-properties"):
                # LibreOffice gives a part of a cell only the type of its line.
                lines = {attribute(each, f"text-line-through-{key}") for key in ("style", "type")}
                if any(lines):
                    found.setdefault("struck", "" if "none" in lines else "yes")
                if shift := attribute(each, "text-position"):
                    found.setdefault("shift", shift)
            name = attribute(self._styles[name], "parent-style-name")
        return found

    def runs(self, element: Any, outer: dict[str, str]) -> Iterator[Run]:
        """Yield the text within an element whose own settings are `outer`."""
        position = _position(outer)
        yield Run(_SPACES.get(local_name(element), ""))
        yield Run(element.text or "", position)
        for child in element:
            if local_name(child) != "annotation":
                yield from self.runs(child, outer | self.settings(attribute(child, "style-name")))
            yield Run(child.tail or "", position)


def _position(settings: dict[str, str]) -> Position:
    shift = settings.get("shift", "0%")
    if settings.get("struck"):
        return "gone"
    if shift.startswith(("sub", "-")):
        return "subscript"
    return "baseline" if shift.startswith("0%") else "superscript"


def _sheet(table: Any, styles: _Styles) -> Formats:
    columns = list(_numbered(table.iter("{*}table-column"), "number-columns-repeated"))
    rows = list(_numbered(table.iter("{*}table-row"), "number-rows-repeated"))
    starts = [span.start for span, _ in columns]
    defaults = ["", *(attribute(each, "default-cell-style-name") for _, each in columns)]
    cells = []
    for down, row in rows:
        for across, cell in _numbered(row, "number-columns-repeated"):
            style = attribute(cell, "style-name") or attribute(row, "default-cell-style-name")
            style = style or defaults[bisect_right(starts, across.start)]
            runs = list(styles.runs(cell, styles.settings(style)))
            stored = "".join(run.text for run in runs).strip()
            if stored:
                shown = plain_text(runs).strip()
                cells.append(Cell(down.start, across.start, _stored(cell, stored), shown))
    hidden = [span for span, row in rows if attribute(row, "visibility") in ("collapse", "filter")]
    return Formats(cells, hidden)


def _stored(cell: Any, text: str) -> str:
    """A number's plain value if its text only adds zeros or letters to that, or else the text."""
    value, figures = attribute(cell, "value"), _FIGURE.findall(text)
    is_number = attribute(cell, "value-type") == "float" and _FIGURE.fullmatch(value)
    return value if is_number and [*map(float, figures)] == [float(value)] else text


def _numbered(elements: Iterable[Any], repeats: str) -> Iterator[tuple[range, Any]]:
    """Each row, column or cell with the numbers of the places that it stands for."""
    number = 1
    for each in elements:
        times = attribute(each, repeats)
        span = range(number, number + (int(times) if times.isdecimal() else 1))
        yield span, each
        number = span.stop
