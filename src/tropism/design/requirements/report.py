"""The report of a check, for people with no modelling training."""

from collections.abc import Iterator, Sequence

from markupsafe import Markup

from tropism.core import reports
from tropism.core.files import PathLike
from tropism.core.reports import Block, facts, heading, table
from tropism.design.requirements.advice import NO_PATTERN, PAIRS, SMELLS, explain
from tropism.design.requirements.checking import Review
from tropism.design.requirements.drawings import drawings
from tropism.design.requirements.records import Smell

SIMILAR_SHOWN = 10


def write_report(path: PathLike, review: Review) -> None:
    """Write one page: each finding with its mend, the drawings, the pairs and the wording.

    Parameters
    ----------
    path
        The HTML file to write.
    review
        What `review` returned.
    """
    names = ", ".join(model.enterprise for model in review.models if model.enterprise)
    reports.write_report(
        path, f"Requirements: {names}" if names else "Requirements", _blocks(review)
    )


def _blocks(review: Review) -> Iterator[Block]:
    outcome = review.outcome
    yield facts(
        {
            "Requirements": len(review.texts),
            "Faults in the model and links": len(outcome["findings"]),
            "Conflicts": outcome["totals"]["conflicts"],
            "Duplicates": outcome["totals"]["duplicates"],
            "Doubtful wordings": len(review.smells),
        }
    )
    yield from (f"Not checked: {each['error']}" for each in outcome.get("errors", ()))
    if outcome["findings"]:
        yield heading("Faults in the model and links")
        rows = [(finding["rule"], *explain(finding)) for finding in outcome["findings"]]
        yield table(["Rule", "What is wrong", "How to mend it"], rows)
    for model in review.models:
        yield from drawings(model)
    yield from _pairs(review)
    yield from _wording(review)
    if words := review.polysemous_words:
        yield heading("Words with several meanings")
        yield "Choose a narrower word, or put it in the glossary. These do not fail the check."
        yield table(["Word", "Requirements"], [(w, ", ".join(ids)) for w, ids in words.items()])


def _pairs(review: Review) -> Iterator[Block]:
    pairs = review.outcome["pairs"]
    shown = [p for at, p in enumerate(pairs) if p["kind"] != "similar" or at < SIMILAR_SHOWN]
    rows = [
        (
            pair["kind"],
            _lines(
                [Markup("<b>{}</b> {}").format(n, review.texts[n]) for n in (pair["a"], pair["b"])]
            ),
            pair["difference"],
            PAIRS[pair["kind"]],
        )
        for pair in shown
        if pair["kind"] != "similar" or pair["score"] > 0.25
    ]
    if rows:
        yield heading("Conflicts and duplicates, most suspect first")
        yield table(["Kind", "Requirements", "Difference", "How to mend it"], rows)
    if review.unlisted:
        yield f"{review.unlisted:,} more are not listed; a larger --top gives them."


def _wording(review: Review) -> Iterator[Block]:
    smells: dict[str, list[Smell]] = {}
    for smell in review.smells:
        smells.setdefault(smell["id"], []).append(smell)
    rows = []
    for name, pattern in review.outcome["patterns"].items():
        own = smells.get(name, [])
        mends = [
            Markup("<b>{}</b> ({}): {}").format(
                "The whole text" if s["kind"] == "complex" else s["text"],
                s["kind"],
                SMELLS[s["kind"]],
            )
            for s in own
        ]
        advice = _lines([*dict.fromkeys(mends), *([] if pattern else [NO_PATTERN])])
        label = Markup('<span style="white-space: nowrap">{}</span>').format(name)
        rows.append(
            (
                label if len(name) < 20 else name,
                _marked(review.texts[name], own),
                pattern or "none",
                advice,
            )
        )
    if rows:
        yield heading("Wording")
        yield table(["Id", "Requirement", "Pattern", "How to mend it"], rows)


def _lines(lines: Sequence[str]) -> Markup:
    return Markup("<br>").join(lines)


def _marked(text: str, smells: Sequence[Smell]) -> Markup:
    shown, done = Markup(), 0
    for smell in smells:
        if smell["kind"] != "complex" and smell["end"] > done:
            start = max(done, smell["start"])
            shown += Markup("{}<mark>{}</mark>").format(
                text[done:start], text[start : smell["end"]]
            )
            done = smell["end"]
    return shown + text[done:]
