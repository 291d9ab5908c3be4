"""Where in today's code each fix took place, even if its lines were later changed or deleted."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from tropism.core.errors import needs_extra
from tropism.core.files import suffix
from tropism.core.progress import track
from tropism.design.reliability.history import History
from tropism.design.reliability.metrics import Footprint
from tropism.design.reliability.outline import Outline
from tropism.design.reliability.sources import OUTLINERS

with needs_extra("design"):
    from rapidfuzz import fuzz, process
    from rapidfuzz.distance import Indel

SIMILAR = 60
"""A line lives on as the most similar of those that replaced it, if it scores this, of 100."""
MOVED = 85
"""The score at which it lives on as a new line in another part of its file."""
SHORTEST_MOVED = 12
"""A shorter line is too common to be followed to another part of its file."""

_COMMENT = re.compile(rb"\s*(?:$|#|//|/\*|\*(?:/|\s|$))")

Site = tuple[int, ...]
"""Lines from 0 that a concern must all have: the heir of a line, or the two around a gap."""


@dataclass
class Fix:
    """The `sites` of a fix by path, and the source files that it changed and that are `gone`."""

    sites: dict[str, set[Site]] = field(default_factory=dict)
    gone: set[str] = field(default_factory=set)

    def touches(self, concern: Footprint) -> bool:
        """Whether the fix took place in a concern."""
        for path, sites in self.sites.items():
            lines = concern.lines.get(path)
            if lines is not None and any(all(lines[at] for at in site) for site in sites):
                return True
        return any(glob.fullmatch(path) for glob in concern.globs for path in self.gone)


def locate_fixes(
    history: History, pattern: re.Pattern[str], outlines: Mapping[str, Outline]
) -> list[Fix]:
    """A fix for each commit whose message matches."""
    by_commit = history.fixes(pattern)
    fixes = {commit: Fix() for commit in by_commit}
    named = [(each, history.path_today(each)) for listed in by_commit.values() for each in listed]
    changes = [(each, path) for each, path in named if path and suffix(path) in OUTLINERS]
    texts = history.texts([each for each, _ in changes])
    for (change, path), (before, after) in zip(track(changes, "Fixes"), texts, strict=True):
        changed, gaps = _edits(_lines(before), lines := _lines(after))
        if not changed and not gaps:
            continue
        if path in outlines:
            sites = _sites(changed, gaps, lines, outlines[path])
            fixes[change.commit].sites.setdefault(path, set()).update(sites)
        else:
            fixes[change.commit].gone.add(path)
    return list(fixes.values())


def _lines(text: bytes) -> list[bytes]:
    return [line.rstrip() for line in text.split(b"\n")]


def _hunks(old: Sequence[bytes], new: Sequence[bytes]) -> Iterator[tuple[range, range]]:
    """The runs of lines that differ between two texts, one of which may be empty."""
    old_end = new_end = 0
    for old_start, new_start, size in Indel.editops(old, new).as_matching_blocks():
        if old_start > old_end or new_start > new_end:
            yield range(old_end, old_start), range(new_end, new_start)
        old_end, new_end = old_start + size, new_start + size


def _edits(before: list[bytes], after: list[bytes]) -> tuple[list[int], list[int]]:
    """The lines of code that a change wrote, and the lines before which it only deleted code."""
    changed, gaps = [], []
    for removed, added in _hunks(before, after):
        code = [at for at in added if not _COMMENT.match(after[at])]
        changed += code
        if not code and not all(_COMMENT.match(before[at]) for at in removed):
            gaps.append(added.start)
    return changed, gaps


def _sites(changed: list[int], gaps: list[int], then: list[bytes], outline: Outline) -> set[Site]:
    """Follow lines and gaps of an earlier text to the present one."""
    then, now = ([line.strip() for line in each] for each in (then, _lines(outline.text)))
    code = np.flatnonzero(outline.code)
    places = np.arange(len(then) + 1)
    replaced: dict[int, tuple[range, range]] = {}
    fresh: dict[int, bytes] = {}
    for removed, added in _hunks(then, now):
        places[removed.start : removed.stop] = added.start
        places[removed.stop :] += len(added) - len(removed)
        replaced |= dict.fromkeys(removed, (removed, added))
        fresh |= {at: now[at] for at in added if len(now[at]) >= SHORTEST_MOVED}

    def around(place: int) -> Site:
        following = int(np.searchsorted(code, place))
        return tuple(code[max(following - 1, 0) : following + 1].tolist())

    def heir(line: int) -> Site:
        if line not in replaced:
            return (int(places[line]),)
        removed, added = replaced[line]
        candidates = {at: now[at] for at in added if at < len(outline.code) and outline.code[at]}
        near = process.extractOne(then[line], candidates, scorer=fuzz.ratio, score_cutoff=SIMILAR)
        far = process.extractOne(then[line], fresh, scorer=fuzz.ratio, score_cutoff=MOVED)
        if best := far if far and (not near or far[1] > near[1]) else near:
            return (best[2],)
        if not candidates:
            return around(added.start)
        if len(removed) == len(added):
            return (added[line - removed.start],)
        return around(
            added.start + len(added) * (2 * (line - removed.start) + 1) // (2 * len(removed))
        )

    sites = {*map(heir, changed), *(around(int(places[gap])) for gap in gaps)}
    return {site for site in sites if site and max(site) < len(outline.code)}
