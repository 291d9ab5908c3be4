"""`tropism hedges`: uncertainty in text."""

import json
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Generic, Literal, TypeVar

from cyclopts import App, Parameter

from tropism.cli.conventions import (
    Json,
    Output,
    Report,
    Seed,
    print_facts,
    print_json,
    print_table,
    say,
)
from tropism.core.errors import InputError

app = App(name="hedges", help="Find uncertainty in text.")

Item = TypeVar("Item")
Files = Annotated[list[str], Parameter(help="Text files, which may be gzipped.")]
Corpora = Annotated[
    list[Path],
    Parameter(help="BioScope, CoNLL-2010 or SFU XML (files, folders, tar), or label<TAB>text."),
]
Lines = Annotated[bool, Parameter(help="Take each line as one sentence.")]
Domain = Annotated[
    Literal["science", "general", "findings"],
    Parameter(help="Scientific and clinical prose, everyday English, or reports of findings."),
]
ModelFile = Annotated[Path | None, Parameter(help="A model from `train`, not the shipped one.")]
Parser = Annotated[Literal["spacy"] | None, Parameter(help="Also use a dependency parse.")]

MAX_ROWS = 200


@Parameter(name="*")
@dataclass(frozen=True)
class Using:
    """The options that choose a detector."""

    domain: Domain = "science"
    model: ModelFile = None
    parser: Parser = None


_SHIPPED = Using()


@dataclass
class _Pass(Generic[Item]):
    """One pass over the files, which keeps the first few results of each for a report."""

    files: list[str]
    read: Callable[[str], Iterator[Item]]
    keep: int
    kept: dict[str, list[Item]] = field(default_factory=dict)
    errors: list[dict[str, str]] = field(default_factory=list)

    def __iter__(self) -> Iterator[tuple[str, Item]]:
        for file in self.files:
            kept: list[Item] = []
            try:
                for item in self.read(file):
                    if len(kept) < self.keep:
                        kept.append(item)
                    yield file, item
                self.kept[file] = kept
            except InputError as error:
                self.errors.append({"file": file, "error": str(error)})
                say(f"error: {error}")

    def print_json(self, key: str) -> None:
        """The one document, written as results come so that none is held."""
        encode, opening = json.JSONEncoder(default=_fields, check_circular=False).encode, ""
        sys.stdout.write(f'{{"{key}": [')
        for file, item in self:
            sys.stdout.write(opening + encode({"file": file, **_fields(item)}))
            opening = ", "
        print(f'], "errors": {encode(self.errors)}}}')

    def print_table(self, header: list[str], rows: Callable[[Item], list[list[Any]]]) -> None:
        """The first rows, and how many results are uncertain."""
        shown: list[list[Any]] = []
        total = uncertain = 0
        for file, item in self:
            total, uncertain = total + 1, uncertain + _fields(item)["uncertain"]
            if len(shown) <= MAX_ROWS:
                shown += [[file] * (len(self.files) > 1) + row for row in rows(item)]
        if shown:
            print_table(["file"] * (len(self.files) > 1) + header, shown[:MAX_ROWS])
        if len(shown) > MAX_ROWS:
            print(f"Only the first {MAX_ROWS} rows are shown; --json gives all.")
        if total or not self.errors:
            print(f"{uncertain:,} of {total:,} uncertain")


def _fields(record: Any) -> dict[str, Any]:
    return {name: getattr(record, name) for name in record.__slots__}


@app.command
def detect(
    files: Files,
    /,
    *,
    lines: Lines = False,
    using: Using = _SHIPPED,
    report: Report = None,
    json: Json = False,
) -> int:
    """Mark uncertain sentences, with the cue, scope, kind and source of each hedge."""
    from tropism.text import hedges

    def rows(sentence: hedges.Sentence) -> list[list[Any]]:
        def words(span: tuple[int, int]) -> str:
            return " ".join(sentence.excerpt(span)[:300].split())

        found = [
            [
                each.cue[0][0],
                " … ".join(map(words, each.cue)),
                each.kind,
                each.source,
                words(each.scope),
            ]
            for each in sentence.hedges
        ]
        whole = [sentence.start, None, None, None, words((sentence.start, sentence.end))]
        return found or [whole] * sentence.uncertain

    detector = hedges.Detector.load(using.model, using.domain, using.parser)
    keep = hedges.MAX_SHOWN + 1 if report else 0
    run = _Pass(files, lambda file: detector.annotate_file(file, lines), keep)
    if json:
        run.print_json("sentences")
    else:
        run.print_table(["at", "cue", "kind", "source", "scope"], rows)
    if report and run.kept:
        hedges.write_text_report(report, run.kept)
    return InputError.status if run.errors else 0


@app.command
def relations(
    files: Files,
    /,
    *,
    lines: Lines = False,
    using: Using = _SHIPPED,
    report: Report = None,
    json: Json = False,
) -> int:
    """Extract subject, relation and object, each triple with its uncertainty and negation."""
    from tropism.text import hedges

    detector = hedges.Detector.load(using.model, using.domain, using.parser)
    keep = hedges.MAX_SHOWN + 1 if report else 0
    run = _Pass(files, lambda file: detector.relations_in_file(file, lines), keep)
    if json:
        run.print_json("relations")
    else:
        run.print_table([*hedges.Relation.HEADER], lambda relation: [relation.row()])
    if report and run.kept:
        hedges.write_relation_report(report, run.kept)
    return InputError.status if run.errors else 0


@app.command
def train(
    corpora: Corpora,
    /,
    *,
    out: Annotated[Output, Parameter(help="Write the model to this .npz file.")],
    parser: Parser = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Learn from labelled sentences, and from their cues and scopes where the corpus has them."""
    from tropism.text import hedges

    examples = hedges.read_corpora(corpora)
    hedges.train(examples, seed, parser).save(out)
    summary = {
        "model": out,
        "sentences": len(examples),
        "uncertain": sum(example.uncertain for example in examples),
        "cues": sum(len(example.marks or ()) for example in examples),
    }
    (print_json if json else print_facts)(summary)


@app.command(name="eval")
def evaluate(corpora: Corpora, /, *, using: Using = _SHIPPED, json: Json = False) -> None:
    """Score sentences, cues and scopes against a labelled corpus."""
    from tropism.text import hedges

    detector = hedges.Detector.load(using.model, using.domain, using.parser)
    result = hedges.evaluate(detector, hedges.read_corpora(corpora))
    if json:
        return print_json(result)
    scores = {"sentences": result.sentence, "cues": result.cue}
    rows = [[name, *vars(score).values()] for name, score in scores.items() if score]
    print_table(["", "precision", "recall", "F1"], rows)
    facts: dict[str, Any] = {"sentences": result.sentences, "uncertain": result.uncertain}
    if result.scope_coverage is not None:
        facts |= {
            "exact scope": result.exact_scope,
            "over this share of cues": result.scope_coverage,
        }
    return print_facts(facts, "Corpus and scopes")
