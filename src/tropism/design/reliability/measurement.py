"""From source files to the metrics of each concern."""

import re
import warnings
from dataclasses import astuple, dataclass, fields
from functools import cache
from pathlib import Path

from tropism.core.errors import InputError, InputWarning
from tropism.core.files import PathLike
from tropism.design.reliability.history import History
from tropism.design.reliability.metrics import Concern, Footprint, score
from tropism.design.reliability.outline import Outline
from tropism.design.reliability.sources import find_sources, read_outlines


@dataclass(frozen=True, order=True)
class JoinPoint:
    """A place that a concrete aspect advises, or might."""

    aspect: str
    file: str
    line: int
    kind: str


@dataclass(frozen=True)
class Measurement:
    """`unresolved` might be advised, but a type there is unknown. `skipped` files do not parse."""

    classes: int
    operations: int
    lines: int
    concerns: list[Concern]
    advised: list[JoinPoint]
    unresolved: list[JoinPoint]
    skipped: list[str]


def measure(
    sources: PathLike,
    concerns: PathLike | None = None,
    fixes: str | None = None,
    *,
    jobs: int | None = 1,
) -> Measurement:
    """Measure each aspect under `sources`, and each concern of the map at `concerns`.

    `fixes` is a regular expression for the messages of commits that mend a fault. With more
    than one of `jobs` (0 for all cores), large programs are parsed in new processes.
    """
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
    footprints, advised, unresolved = _aspects(outlines)
    if concerns is not None:
        for name, where in Selection(outlines, history).locate(concern_map, concerns).items():
            for path, lines in footprints.get(name, Footprint({})).lines.items():
                where.mark(path, lines)
            footprints[name] = where
    mended = history().credited(mending) if mending else None
    classes = sum(len(each.classes) for each in outlines.values())
    operations = sum(len(each.operations) for each in outlines.values())
    scores = [
        score(name, where, classes, operations, None if mended is None else _count(mended, where))
        for name, where in footprints.items()
    ]
    total = sum(int(each.code.sum()) for each in outlines.values())
    return Measurement(classes, operations, total, scores, advised, unresolved, skipped)


def _count(credited: list[tuple[str, str, slice]], where: Footprint) -> int:
    lines = where.lines
    return len(
        {commit for commit, path, run in credited if path in lines and lines[path][run].any()}
    )


def _aspects(
    outlines: dict[str, Outline],
) -> tuple[dict[str, Footprint], list[JoinPoint], list[JoinPoint]]:
    if not any(each.has_aspects for each in outlines.values()):
        return {}, [], []
    from tropism.design.reliability.aspectj.weaving import weave

    woven = weave(outlines)
    advised = sorted(JoinPoint(*each) for each in woven.advised)
    footprints = {name: Footprint(outlines) for name in sorted(woven.bodies)}
    for name, bodies in woven.bodies.items():
        for path, run in bodies:
            footprints[name].mark(path, run)
    for point in advised:
        footprints[point.aspect].mark(point.file, slice(point.line - 1, point.line))
    return footprints, advised, sorted(JoinPoint(*x) for x in woven.unresolved - woven.advised)


def write_metrics(measurement: Measurement, path: PathLike) -> None:
    """Write a row for each concern, in the form that `estimate` reads."""
    from tropism.core.tables import write_table

    write_table(path, [each.name for each in fields(Concern)], map(astuple, measurement.concerns))
