"""From source files to the metrics of each concern."""

import re
import warnings
from dataclasses import astuple, dataclass, field, fields
from functools import cache
from pathlib import Path
from typing import get_args

from tropism.core.errors import InputError, InputWarning, unknown
from tropism.core.files import PathLike
from tropism.design.reliability.history import History
from tropism.design.reliability.metrics import Concern, Footprint, score
from tropism.design.reliability.outline import Outline
from tropism.design.reliability.sources import find_sources, read_outlines
from tropism.design.reliability.weavers import Weaver, read_settings


@dataclass(frozen=True, order=True)
class JoinPoint:
    """A place that a concrete aspect advises, or might."""

    aspect: str
    file: str
    line: int
    kind: str


@dataclass(frozen=True)
class Measurement:
    """The result of `measure`.

    Attributes
    ----------
    classes, operations, lines
        The units and code lines of all the sources.
    concerns
        The metrics of each aspect, and then of each concern of the map.
    advised
        The join points that aspects advise.
    unresolved
        Those that might be advised, where a type is unknown.
    skipped
        The files that do not parse, each with the place.
    weavers
        For each aspect, whether it was matched as `ajc` weaves or as `spring` proxies.
    fix_commits, fixes_in_concerns
        How many commits match `fixes`, and how many of those count for some concern.
    """

    classes: int
    operations: int
    lines: int
    concerns: list[Concern]
    advised: list[JoinPoint]
    unresolved: list[JoinPoint]
    skipped: list[str]
    weavers: dict[str, str] = field(default_factory=dict)
    fix_commits: int | None = None
    fixes_in_concerns: int | None = None


def measure(
    sources: PathLike,
    concerns: PathLike | None = None,
    fixes: str | None = None,
    *,
    jobs: int | None = 1,
    weaver: Weaver = "auto",
) -> Measurement:
    """Measure how scattered each aspect and each mapped concern is.

    Parameters
    ----------
    sources
        A folder of Java, AspectJ or Python files, or one file.
    concerns
        A YAML map that says where each concern is. Aspects need none.
    fixes
        A regular expression for the messages of commits that mend a fault.
    jobs
        With more than one (0 for all cores), very large programs are parsed in new processes.
    weaver
        How `@Aspect` classes are applied: by `ajc`, or by `spring` through proxies. `auto` tells
        from the sources and the build files.

    Returns
    -------
    Measurement

    Raises
    ------
    InputError
        If there are no sources, or the map, the expression or the history cannot be read.
    """
    if weaver not in get_args(Weaver):
        raise InputError(unknown("weaver", weaver, get_args(Weaver)))
    try:
        mending = None if fixes is None else re.compile(fixes)
    except re.error as error:
        raise InputError(f'fixes: "{fixes}" is not a regular expression: {error}') from None
    root, paths = find_sources(Path(sources))
    if concerns is not None:
        from tropism.design.reliability.concerns import Selection, read_concerns

        concern_map = read_concerns(concerns)
    read = read_outlines(root, paths, jobs)
    outlines = {each.path: each for each in read if isinstance(each, Outline)}
    skipped = [each for each in read if isinstance(each, str)]
    for cause in skipped:
        warnings.warn(f"{cause}; left out", InputWarning, stacklevel=2)
    history = cache(lambda: History(root, outlines, jobs))
    footprints, advised, unresolved, weavers = _aspects(outlines, weaver, root)
    if concerns is not None:
        for name, where in Selection(outlines, history).locate(concern_map, concerns).items():
            for path, lines in footprints.get(name, Footprint({})).lines.items():
                where.mark(path, lines)
            footprints[name] = where
    counts: dict[str, int] = {}
    commits = placed = None
    if mending:
        from tropism.design.reliability.fixes import locate_fixes

        located = locate_fixes(history(), mending, outlines)
        hits = {name: [fix.touches(where) for fix in located] for name, where in footprints.items()}
        counts = {name: sum(each) for name, each in hits.items()}
        commits, placed = len(located), sum(map(any, zip(*hits.values(), strict=True)))
    classes = sum(len(each.classes) for each in outlines.values())
    operations = sum(len(each.operations) for each in outlines.values())
    scores = [
        score(name, where, classes, operations, counts.get(name))
        for name, where in footprints.items()
    ]
    total = sum(int(each.code.sum()) for each in outlines.values())
    return Measurement(
        classes, operations, total, scores, advised, unresolved, skipped, weavers, commits, placed
    )


def _aspects(
    outlines: dict[str, Outline], weaver: Weaver, root: Path
) -> tuple[dict[str, Footprint], list[JoinPoint], list[JoinPoint], dict[str, str]]:
    if not any(each.has_aspects for each in outlines.values()):
        return {}, [], [], {}
    from tropism.design.reliability.aspectj.weaving import weave

    woven = weave(outlines, weaver, read_settings(root))
    advised = sorted(JoinPoint(*each) for each in woven.advised)
    footprints = {name: Footprint(outlines) for name in sorted(woven.bodies)}
    for name, bodies in woven.bodies.items():
        for path, run in bodies:
            footprints[name].mark(path, run)
    for point in advised:
        footprints[point.aspect].mark(point.file, slice(point.line - 1, point.line))
    unresolved = sorted(JoinPoint(*each) for each in woven.unresolved - woven.advised)
    return footprints, advised, unresolved, woven.weavers


def write_metrics(measurement: Measurement, path: PathLike) -> None:
    """Write a row for each concern, in the form that `estimate` reads.

    Parameters
    ----------
    measurement
        The result of `measure`.
    path
        A CSV file or workbook.
    """
    from tropism.core.tables import write_table

    write_table(path, [each.name for each in fields(Concern)], map(astuple, measurement.concerns))
