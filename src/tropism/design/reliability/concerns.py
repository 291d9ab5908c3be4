"""Concern maps, and the lines that their selectors choose."""

import fnmatch
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import AfterValidator, BeforeValidator

from tropism.core.documents import Document, read_document
from tropism.core.errors import InputWarning
from tropism.core.files import PathLike
from tropism.design.reliability.history import History
from tropism.design.reliability.metrics import Footprint
from tropism.design.reliability.outline import Outline, Unit

_SPAN = re.compile(r"(.+):\s*(\d+)\s*(?:[-–]\s*(\d+))?\s*")
_GLOB = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
MOST_SELECTORS_NAMED = 5


def _span(text: str) -> tuple[str, slice]:
    found = _SPAN.fullmatch(text)
    if not found or not 1 <= int(found[2]) <= int(found[3] or found[2]):
        raise ValueError(f'"{text}" is not FILE:LINE or FILE:FIRST-LAST, counting from 1')
    return _relative(found[1]), slice(int(found[2]) - 1, int(found[3] or found[2]))


def _checked_span(text: str) -> str:
    _span(text)
    return text


def _relative(path: str) -> str:
    return path.strip().replace("\\", "/").removeprefix("./").rstrip("/")


def _wildcard(mark: str) -> str:
    return _GLOB.get(mark) or fnmatch.translate(mark)[:-2]  # without its anchor


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value or []


Item = TypeVar("Item")
Some = Annotated[tuple[Item, ...], BeforeValidator(_listed)]


class Selectors(Document):
    """A concern is the union of what these choose."""

    files: Some[str] = ()
    lines: Some[Annotated[str, AfterValidator(_checked_span)]] = ()
    elements: Some[str] = ()
    matching: Some[re.Pattern[str]] = ()
    commits: Some[re.Pattern[str]] = ()


class ConcernMap(Document):
    """The concerns of a program, by name."""

    concerns: dict[str, Selectors]


class Selection:
    """One method for each kind of selector, which marks lines and says if it found any."""

    def __init__(self, outlines: Mapping[str, Outline], history: Callable[[], History]) -> None:
        self._outlines, self._history = outlines, history

    def files(self, where: Footprint, glob: str) -> bool:
        """Whole files, or all under a folder."""
        parts = re.split(r"(\*\*/?|[*?]|\[[^\]/]+\])", _relative(glob))
        pattern = "".join(
            _wildcard(part) if odd % 2 else re.escape(part) for odd, part in enumerate(parts)
        )
        where.globs.append(re.compile(pattern + "(?:/.*)?" * (not pattern.endswith("*"))))
        fits = where.globs[-1].fullmatch
        return sum(where.mark(path, slice(None)) for path in self._outlines if fits(path)) > 0

    def lines(self, where: Footprint, text: str) -> bool:
        """A run of lines."""
        path, run = _span(text)
        return path in self._outlines and where.mark(path, run)

    def elements(self, where: Footprint, name: str) -> bool:
        """A class with its members, or every overload of an operation."""
        units = self._units.get(name, ())
        return sum(where.mark(path, slice(unit.first - 1, unit.last)) for path, unit in units) > 0

    def matching(self, where: Footprint, pattern: re.Pattern[str]) -> bool:
        """Code lines in whose text the pattern is found."""
        found = False
        for path, texts in self._code_texts.items():
            hits = self._outlines[path].code.copy()
            hits[hits] = np.fromiter(map(pattern.search, texts), bool, len(texts))
            found |= where.mark(path, hits)
        return found

    def commits(self, where: Footprint, pattern: re.Pattern[str]) -> bool:
        """Lines that git blames on a commit whose message matches."""
        return sum(where.mark(path, run) for _, path, run in self._history().credited(pattern)) > 0

    @cached_property
    def _units(self) -> dict[str, list[tuple[str, Unit]]]:
        units = defaultdict(list)
        for path, outline in self._outlines.items():
            for unit in outline.classes + outline.operations:
                units[unit.name].append((path, unit))
        return units

    @cached_property
    def _code_texts(self) -> dict[str, list[str]]:
        texts = {}
        for path, outline in self._outlines.items():
            lines = outline.text.decode().replace("\r\n", "\n").split("\n")
            texts[path] = [lines[index] for index in np.flatnonzero(outline.code).tolist()]
        return texts

    def locate(self, concerns: ConcernMap, source: PathLike) -> dict[str, Footprint]:
        """Where each concern is. Selectors that find no code are named in a warning."""
        footprints = {name: Footprint(self._outlines) for name in concerns.concerns}
        for name, selectors in concerns.concerns.items():
            idle = [
                f"{kind} {getattr(selector, 'pattern', selector)}"
                for kind, listed in selectors
                for selector in listed
                if not getattr(self, kind)(footprints[name], selector)
            ]
            if idle:
                more = len(idle) - MOST_SELECTORS_NAMED
                named = "; ".join(idle[:MOST_SELECTORS_NAMED]) + f" and {more} more" * (more > 0)
                message = f'{source}: in "{name}", no code line matches: {named}'
                warnings.warn(message, InputWarning, stacklevel=3)
        return footprints


def read_concerns(path: PathLike) -> ConcernMap:
    """Read a concern map."""
    return read_document(path, ConcernMap)
