"""Verdicts, traces and machines for people: as rows, and as an HTML page."""

import json
import re
from collections.abc import Iterator, Sequence

from tropism.core.files import PathLike
from tropism.design.machines.drawing import draw
from tropism.design.machines.results import Outcome, Outline, State, Step, Trace, Verdict

MOST_ROWS = 500
"""Of one trace, for people; JSON has them all."""
TRACE_HEADER = ("Step", "Cause", "What changes")


def summary(verdict: Verdict) -> str:
    """Put a verdict in a few words.

    Parameters
    ----------
    verdict
        One result of a check.

    Returns
    -------
    str
        Such as "fails after 3 steps".
    """
    word = {True: "holds", False: "fails", None: "undecided"}[verdict["holds"]]
    if "trace" not in verdict:
        return word
    steps = len(verdict["trace"]) - 1
    if "loop" in verdict:
        return f"{word} on a run that repeats from step {verdict['loop']}"
    return f"{word} after {steps} step{'s' * (steps != 1)}" if steps else f"{word} at the start"


def reasons(outcome: Outcome) -> list[str]:
    """Say why rules are undecided.

    Parameters
    ----------
    outcome
        The result of a check.

    Returns
    -------
    list of str
        A sentence for each reason.
    """
    given = (each["reason"] for each in outcome["results"].values() if "reason" in each)
    return [f"Undecided, because {reason}." for reason in dict.fromkeys(given)]


def _spelt(values: State) -> str:
    return ", ".join(
        f"{name}={value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for name, value in values.items()
    )


def _cause(step: Step) -> str:
    parts = (
        step.get("event"),
        _spelt({name: json.dumps(value) for name, value in step.get("inputs", {}).items()}),
        f"data={json.dumps(step['data'])}" if "data" in step else None,
        f"after {step['after']:.12g} s" if step.get("after") else None,
        f"timer {step['timer']}" if "timer" in step else None,
        step.get("transition"),
    )
    return "; ".join(filter(None, parts)) or "tick"


def trace_rows(verdict: Trace | Verdict) -> list[tuple[str, str, str]]:
    """Lay a trace out under `TRACE_HEADER`.

    Parameters
    ----------
    verdict
        A result that has a trace.

    Returns
    -------
    list of tuple
        A row for the first state, then one for each step with the values that it changes. An
        ellipsis stands for the middle of a trace of more than 500 rows.
    """
    trace, steps = verdict["trace"], verdict["steps"]
    rows = [("0", "start", _spelt(trace[0]))]
    for at, (step, before, after) in enumerate(zip(steps, trace, trace[1:], strict=False), 1):
        changed = {name: value for name, value in after.items() if before.get(name) != value}
        rows.append((str(at), _cause(step), _spelt(changed)))
    last = _cause(steps[-1]) if len(steps) == len(trace) else ""
    if (loop := verdict.get("loop")) is not None:
        rows.append((str(len(trace)), last, f"back to step {loop}, for ever"))
    elif last:
        rows.append((str(len(trace)), last, str(verdict.get("cause", "this step breaks the rule"))))
    if len(rows) > MOST_ROWS:
        rows[MOST_ROWS // 2 : -MOST_ROWS // 2] = [("…", "", "")]
    return rows


def trace_table(verdict: Trace | Verdict) -> str:
    """A trace as a block of a report, with each transition's name kept on one line."""
    from tropism.core import reports

    rows = [
        (step, re.sub(r"(?<![,;]) ", "\N{NO-BREAK SPACE}", cause), changes)
        for step, cause, changes in trace_rows(verdict)
    ]
    return reports.table(TRACE_HEADER, rows)


def write_report(
    path: PathLike,
    name: str,
    outlines: Sequence[Outline],
    *,
    outcome: Outcome | None = None,
    state: State | None = None,
) -> None:
    """Write a page with a check's outcome or a run's last state, and a drawing of each machine.

    Parameters
    ----------
    path
        The HTML file to write.
    name
        The title.
    outlines
        The machines to draw.
    outcome
        The result of a check.
    state
        The last state of a run.
    """
    from tropism.core import reports

    def blocks() -> Iterator[reports.Block]:
        if outcome:
            verdicts = outcome["results"]
            yield reports.facts(
                {
                    "States": f"{outcome['states']:,}",
                    "Complete": outcome["complete"],
                    **({"Partial-order reduction": True} if outcome.get("reduced") else {}),
                }
            )
            yield reports.table(["Rule", "Verdict"], [(k, summary(v)) for k, v in verdicts.items()])
            yield from reasons(outcome)
            for rule, verdict in sorted(verdicts.items(), key=lambda x: bool(x[1]["holds"])):
                if "trace" in verdict:
                    yield reports.heading(f"{rule} {summary(verdict)}")
                    yield trace_table(verdict)
        last = state or {}
        if last:
            yield reports.table(["Name", "Last value"], last.items())
        for outline in {repr(each): each for each in outlines}.values():
            marked = [last[outline.name]] if outline.name in last else last.get("active")
            picture = draw(outline, marked if isinstance(marked, list) else ())
            yield reports.heading(outline.name)
            yield reports.picture(picture.encode(), f"States of {outline.name}", "image/svg+xml")
            if outline.arrows:
                rows = [(number, *arrow) for number, arrow in enumerate(outline.arrows, 1)]
                yield reports.table(["Arrow", "From", "To", "Event [guard] / writes"], rows)

    reports.write_report(path, name, blocks())
