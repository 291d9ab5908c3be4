"""`tropism requirements`: write, read and check requirements."""

import shlex
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import App, Parameter, validators

from tropism.cli.conventions import Json, Out, Report, print_json, print_table, print_text, say
from tropism.core.errors import InputError
from tropism.design import requirements

if TYPE_CHECKING:
    from tropism.design.requirements import Interview, Question, Review

app = App(name="requirements", help="Write, read and check requirements.")

ROWS_SHOWN = 40


@app.command
def new(
    file: Path = Path("enterprise.yaml"), /, *, again: bool = False, json: Json = False
) -> None:
    """Describe your enterprise by answering questions. Stop at any time, and run it again to go on.

    Parameters
    ----------
    file
        The enterprise model, which is saved after every answer.
    again
        Ask the answered questions too, to add to the answers.
    """
    from tropism.design.requirements.questions import STEPS

    interview, step, drafted = requirements.Interview(file, again), 0, []
    say("Part several answers with commas. Press Enter for none, or type stop to go on later.")
    while question := interview.question():
        if question.step != step:
            step = question.step
            say(f"Step {step} of {len(STEPS)}: {STEPS[step - 1]}")
        if (found := _ask(interview, question)) is None:
            break
        drafted += found
    else:
        drafted += interview.draft()
    then = f"tropism requirements {'new' if question else 'check'} {shlex.quote(str(file))}"
    if json:
        print_json({"file": file, "complete": question is None, "drafted": drafted})
    else:
        print_text(f"{'Stopped' if question else 'All questions are answered'}. Next: {then}")


def _ask(interview: "Interview", question: "Question") -> list[str] | None:
    """The drafts that the answer gives, or None if the person stops."""
    say(f"{question.text} (such as: {question.example})")
    try:
        answer = input()
    except EOFError:
        return None
    if answer.strip().lower() in ("stop", "quit"):
        return None
    try:
        drafted = interview.answer(answer)
    except InputError as error:
        say(f"That was not saved: {error}")
        return []
    for line in drafted:
        say(f"Drafted {line}")
    return drafted


@app.command
def read(file: Path, /, *, out: Out = None, json: Json = False) -> None:
    """List the requirements of a file, or convert them to .csv, .xlsx, .reqif or .reqifz.

    Parameters
    ----------
    file
        ReqIF, Word, Excel, Markdown or CSV, or an enterprise model in YAML.
    """
    found = requirements.read(file)
    records = found["requirements"]
    if out:
        requirements.write(out, found)
    if json:
        print_json(found)
        return
    if not out:
        _print_some(["Id", "Text"], [(each["id"], each["text"]) for each in records])
    counts = f"Requirements: {len(records):,}; relations: {len(found['relations']):,}"
    print_text(f"{counts}; written to {out}" if out else counts)


@app.command
def check(
    files: list[Path],
    /,
    *,
    top: Annotated[int, Parameter(validator=validators.Number(gte=0))] = 100,
    report: Report = None,
    json: Json = False,
) -> int:
    """Find what is missing, vague, repeated or contradictory.

    Parameters
    ----------
    files
        Enterprise models in YAML, and requirements in any format that `read` takes.
    top
        How many of the most suspect pairs to give. Conflicts are kept first.
    """
    review = requirements.review(files, top)
    errors = review.outcome.get("errors", [])
    for each in errors:
        say(f"error: {each['error']}")
    if report:
        requirements.write_report(report, review)
    if json:
        print_json(review.outcome)
    else:
        _print_review(review)
    return InputError.status if errors else int(not review.clean)


def _print_some(header: Sequence[str], rows: Sequence[Sequence[Any]], title: str = "") -> None:
    if rows:
        print_table(header, rows[:ROWS_SHOWN], title)
    if len(rows) > ROWS_SHOWN:
        print_text(f"… and {len(rows) - ROWS_SHOWN:,} more; --json gives them all.")


def _print_review(review: "Review") -> None:
    outcome = review.outcome
    totals = {
        "findings": len(outcome["findings"]),
        **outcome["totals"],
        "smells": len(review.smells),
    }
    counts = "; ".join(f"{name}: {count:,}" for name, count in totals.items())
    print_text(f"Requirements: {len(review.texts):,}; {counts}")
    findings = [(each["rule"], *requirements.explain(each)) for each in outcome["findings"]]
    _print_some(["Rule", "What is wrong", "Mend"], findings, "The model and the links")
    pairs = [list(pair.values()) for pair in outcome["pairs"] if pair["kind"] != "similar"]
    pairs.sort(key=lambda row: row[3] != "conflict")
    _print_some(["A", "B", "Score", "Kind", "Difference"], pairs, "Conflicts and duplicates")
    if review.unlisted:
        print_text(f"{review.unlisted:,} more pairs are not listed; a larger --top gives them.")
    smells = [(smell["id"], smell["kind"], smell["text"]) for smell in review.smells]
    _print_some(["Id", "Kind", "Words"], smells, "Smells")
    words = [(word, len(ids), ids[0]) for word, ids in review.polysemous_words.items()]
    _print_some(
        ["Word", "Requirements", "First in"], words, "Words with several meanings (polysemy)"
    )
    patterns = Counter(pattern or "none" for pattern in outcome["patterns"].values())
    if shares := "; ".join(f"{name}: {times:,}" for name, times in patterns.most_common()):
        print_text(f"\nPatterns: {shares}")
    if review.clean and "errors" not in outcome:
        print_text("No finding, smell, conflict or duplicate.")
