"""`tropism reliability`: measure concerns in source code, and estimate faults."""

from dataclasses import astuple
from pathlib import Path
from typing import Literal

from cyclopts import App

from tropism.cli.anfis import column_names
from tropism.cli.conventions import (
    Jobs,
    Json,
    Out,
    Report,
    Seed,
    print_facts,
    print_json,
    print_table,
    print_text,
    say,
)

MOST_ROWS = 15

app = App(name="reliability", help="Measure concerns in source code, and estimate faults.")


@app.command
def measure(
    sources: Path,
    /,
    *,
    concerns: Path | None = None,
    fixes: str | None = None,
    weaver: Literal["auto", "ajc", "spring"] = "auto",
    out: Out = None,
    report: Report = None,
    jobs: Jobs = 0,
    json: Json = False,
) -> None:
    """Compute CDO, DOSC, DOSM and LOCC for each aspect and each mapped concern.

    Parameters
    ----------
    sources
        A folder of Java, AspectJ or Python files.
    concerns
        A YAML map that says where each concern is. Aspects need none.
    fixes
        Count, for each concern, the commits whose message matches this regular expression.
    weaver
        Whether ajc weaves the @Aspect classes, or Spring applies them through proxies.
    """
    from tropism.design import reliability

    result = reliability.measure(sources, concerns, fixes, jobs=jobs, weaver=weaver)
    if out:
        reliability.write_metrics(result, out)
    if report:
        reliability.write_measurement_report(result, report)
    if json:
        return print_json(result)
    print_facts({"Classes": result.classes, "Operations": result.operations, "Lines": result.lines})
    if not result.concerns:
        return say("There are no aspects here; say where the concerns are with --concerns.")
    header = ["concern", "CDO", "DOSC", "DOSM", "LOCC", "fixes"]
    print_table(header, (astuple(each)[: len(header)] for each in result.concerns), "Concerns")
    if result.fix_commits is not None:
        found, placed = result.fix_commits, result.fixes_in_concerns
        print_text(f"{found} commits match --fixes, and {placed} of them changed a concern's code.")
    if proxies := [name for name, each in result.weavers.items() if each == "spring"]:
        print_text(f"Matched as Spring's proxies advise (see --weaver): {', '.join(proxies)}")
    if result.unresolved:
        title = f"Not counted, as a type is unknown: {len(result.unresolved)} (--json lists all)"
        rows = map(astuple, result.unresolved[:MOST_ROWS])
        print_table(["aspect", "file", "line", "kind"], rows, title)


@app.command
def estimate(
    train: Path,
    /,
    *,
    target: str,
    test: Path | None = None,
    inputs: str | None = None,
    size: str | None = None,
    out: Out = None,
    report: Report = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Learn faults from one release's metrics, and forecast those of the next.

    Parameters
    ----------
    train
        The earlier release: a row for each concern or class.
    target
        The column of fault counts.
    test
        The later release. Without it, a random 30% of the rows is held out.
    inputs
        Columns to predict from, as A,B,C. Unless given: cdo,dosc,dosm,locc.
    size
        The column of the size-only baseline. Unless given: locc or loc.
    """
    from tropism.core.tables import write_table
    from tropism.design import reliability

    names = column_names(inputs)
    result = reliability.estimate(train, test, target=target, inputs=names, size=size, seed=seed)
    header = ["name", "faults", "reliability"]
    if result.random_split:
        say("A random 70/30 split flatters every model; give a later release with --test.")
    if out:
        write_table(out, header, map(astuple, result.rows))
    if report:
        reliability.write_estimate_report(result, report)
    if json:
        return print_json(result)
    if result.rmse:
        print_table(["model", "test RMSE"], result.rmse.items())
    print_table(header, map(astuple, result.ranked()[:MOST_ROWS]), "Most expected faults")
