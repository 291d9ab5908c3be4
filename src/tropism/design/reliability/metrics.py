"""CDO, DOSC, DOSM and LOCC (Eaddy et al., 2007)."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from tropism.design.reliability.outline import Lines, Outline


@dataclass(frozen=True)
class Footprint:
    """Where a concern is: the marked code lines of each file that has any.

    `globs` are the patterns of the whole files that are its own, past files too.
    """

    outlines: Mapping[str, Outline]
    lines: dict[str, Lines] = field(default_factory=dict)
    globs: list[re.Pattern[str]] = field(default_factory=list)

    def mark(self, path: str, where: slice | Lines) -> bool:
        """Add a file's code lines at `where`, and say if there are any."""
        code = self.outlines[path].code
        if found := bool(code[where].any()):
            self.lines.setdefault(path, np.zeros_like(code))[where] |= code[where]
        return found


@dataclass(frozen=True)
class Concern:
    """The metrics of one concern.

    Attributes
    ----------
    name
        The aspect, or the key in the concern map.
    cdo
        The operations that hold a line of it.
    dosc, dosm
        Its degree of scattering over classes and over operations, from 0 to 1.
    locc
        Its code lines.
    fixes
        The matching commits that changed it, if they were asked for.
    effective_classes, effective_operations
        Over how many units an even spread would scatter as much.
    """

    name: str
    cdo: int
    dosc: float
    dosm: float
    locc: int
    fixes: int | None
    effective_classes: float
    effective_operations: float


def effective_units(lines: NDArray[np.intp]) -> float:
    """1 / Σp², where p is each unit's share of the lines; 0 without lines."""
    return float(lines.sum() ** 2 / (lines @ lines)) if lines.any() else 0.0


def scattering(lines: NDArray[np.intp], units: int | None = None) -> float:
    """Compute a concern's degree of scattering.

    Parameters
    ----------
    lines
        `lines[i]` counts its lines in unit i.
    units
        The number of all units, if empty ones are left out.

    Returns
    -------
    float
        0 for a concern in one unit, and 1 for one spread evenly over all.

    Examples
    --------
    >>> scattering(np.array([10, 10])), scattering(np.array([10, 10]), units=3)
    (1.0, 0.75)
    """
    units = len(lines) if units is None else units
    return (
        units / (units - 1) * (1 - 1 / effective_units(lines)) if units > 1 and lines.any() else 0.0
    )


def score(name: str, where: Footprint, classes: int, operations: int, fixes: int | None) -> Concern:
    """The metrics of a concern, in a program with so many `classes` and `operations`."""
    files = [(where.outlines[path], lines) for path, lines in where.lines.items()]
    by_class = _tally([outline.class_of[lines] for outline, lines in files])
    by_operation = _tally([outline.operation_of[lines] for outline, lines in files])
    return Concern(
        name,
        int(np.count_nonzero(by_operation)),
        scattering(by_class, classes),
        scattering(by_operation, operations),
        sum(int(lines.sum()) for _, lines in files),
        fixes,
        effective_units(by_class),
        effective_units(by_operation),
    )


def _tally(owners: list[NDArray[np.intp]]) -> NDArray[np.intp]:
    return np.concatenate([np.zeros(0, np.intp), *(np.bincount(each + 1)[1:] for each in owners)])
