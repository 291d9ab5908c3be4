"""Pages that show text with its cues and scopes coloured, and tables of relations and scores."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from markupsafe import Markup

from tropism.core import reports
from tropism.core.files import PathLike
from tropism.text.hedges.records import KINDS, Hedge, Relation, Sentence

MAX_SHOWN = 5000
"""Sentences or relations of each file on one page."""


class Piece(NamedTuple):
    """A stretch of text under one hedge, the innermost of `depth`, or under none."""

    text: str
    hedge: Hedge | None
    is_cue: bool
    depth: int


def pieces(sentence: Sentence) -> Iterator[Piece]:
    """A sentence, cut at the ends of its cues and scopes."""
    cues = {part[0]: hedge for hedge in sentence.hedges for part in hedge.cue}
    ends = {end for hedge in sentence.hedges for span in (hedge.scope, *hedge.cue) for end in span}
    waiting = sorted(sentence.hedges, key=lambda hedge: (-hedge.scope[0], hedge.scope[1]))
    enclosing: list[Hedge] = []
    for start, end in pairwise(sorted(ends | {sentence.start, sentence.end})):
        while enclosing and enclosing[-1].scope[1] <= start:
            enclosing.pop()
        while waiting and waiting[-1].scope[0] <= start:
            enclosing.append(waiting.pop())
        hedge = cues.get(start) or (enclosing[-1] if enclosing else None)
        yield Piece(sentence.excerpt((start, end)), hedge, start in cues, len(enclosing))


def _cut_short(found: Sequence[object], what: str) -> list[str]:
    return [f"Only the first {MAX_SHOWN:,} {what} are shown."] * (len(found) > MAX_SHOWN)


def write_text_report(path: PathLike, texts: Mapping[str, Sequence[Sentence]]) -> None:
    """One section for each named text."""
    page = reports.templates(__package__).get_template("text.html")
    shown = [sentence for found in texts.values() for sentence in found[:MAX_SHOWN]]
    kinds = Counter(hedge.kind for sentence in shown for hedge in sentence.hedges)
    uncertain = sum(sentence.uncertain for sentence in shown)
    colours = dict(zip(KINDS, reports.COLOURS, strict=False))
    blocks: list[reports.Block] = [
        reports.facts({"Sentences": len(shown), "Uncertain": uncertain, "Hedges": kinds.total()}),
        Markup(page.module.legend(colours, kinds)),  # type: ignore[attr-defined]
    ]
    for name, found in texts.items():
        rows = [(sentence, pieces(sentence)) for sentence in found[:MAX_SHOWN]]
        blocks += [reports.heading(name), *_cut_short(found, "sentences")]
        blocks.append(Markup(page.module.text(rows)))  # type: ignore[attr-defined]
    reports.write_report(path, "Uncertainty in text", blocks)


def write_relation_report(path: PathLike, texts: Mapping[str, Sequence[Relation]]) -> None:
    """One table for each named text."""
    blocks: list[reports.Block] = []
    for name, found in texts.items():
        blocks += [reports.heading(name), *_cut_short(found, "relations")]
        blocks.append(reports.table(Relation.HEADER, map(Relation.row, found[:MAX_SHOWN])))
    reports.write_report(path, "Relations and their uncertainty", blocks)
