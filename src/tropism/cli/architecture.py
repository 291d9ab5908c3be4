"""`tropism architecture`: check, mend and place software architectures."""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from tropism.cli.conventions import (
    Jobs,
    Json,
    Output,
    Report,
    Seconds,
    Seed,
    print_json,
    print_table,
    print_text,
    say,
)
from tropism.core.errors import InputError
from tropism.design import architecture

app = App(name="architecture", help="Check, mend and place software architectures.")

Profiles = Annotated[
    tuple[str, ...],
    Parameter(name="--profile", negative=(), help="A Compose profile to activate; '*' for all."),
]
EnvFiles = Annotated[
    tuple[Path, ...],
    Parameter(name="--env-file", negative=(), help="Compose variables to read in place of .env."),
]


@app.command
def check(
    files: list[Path],
    /,
    *,
    profiles: Profiles = (),
    env_files: EnvFiles = (),
    report: Report = None,
    json: Json = False,
) -> int:
    """Find where a level is inconsistent, or disagrees with the next.

    Parameters
    ----------
    files
        A model in YAML, DedalStudio's XMI or a Structurizr workspace; or Compose files, which are
        merged in order, or their folder.
    """
    model = architecture.load(files, profiles, env_files)
    found = architecture.check(model)
    if report:
        architecture.write_check_report(report, model)
    if json:
        print_json(found)
    else:
        sizes = [
            (name, len(level["components"]), len(level["connections"]))
            for name, level in found["levels"].items()
        ]
        print_table(["Level", "Components", "Connected pairs"], sizes)
        if found["findings"]:
            print_table(*architecture.finding_rows(found["findings"]), "Findings")
        else:
            print_text("\nNo findings.")
    return 1 if found["findings"] else 0


@app.command
def plan(
    file: Path,
    change: Path | None = None,
    /,
    *,
    revise: bool = False,
    out: Output | None = None,
    seconds: Seconds = 60,
    report: Report = None,
    json: Json = False,
) -> int:
    """Find the fewest operations that make the levels agree again.

    Parameters
    ----------
    file
        A model, in any format that `check` reads.
    change
        A list of operations in YAML, which is applied first and not undone.
    revise
        Let the plan edit the specification too.
    out
        Write the changed and mended model to this YAML file.
    """
    model = architecture.load(file)
    operations = architecture.load_change(change, model) if change else []
    found = architecture.plan(model, operations, revise, seconds)
    steps, blocking = found["plan"], found.get("findings", [])
    if out and steps is not None:
        architecture.save(architecture.evolve(model, operations + steps), out)
    if report:
        architecture.write_plan_report(report, model, operations, found)
    if json:
        print_json(found)
    else:
        print_text(architecture.verdict(found))
        if steps:
            print_table(*architecture.plan_rows(steps))
        if blocking:
            print_table(*architecture.finding_rows(blocking))
        if not revise and any(each["level"] == "specification" for each in blocking):
            say("With --revise, a plan may edit the specification.")
    return 1 if steps is None else 0


@app.command(name="import")
def import_(
    files: list[Path],
    /,
    *,
    out: Output,
    profiles: Profiles = (),
    env_files: EnvFiles = (),
    json: Json = False,
) -> None:
    """Write another tool's file as a model in our YAML.

    Parameters
    ----------
    files
        DedalStudio's XMI or a Structurizr workspace; or Compose files, or their folder.
    out
        The YAML file to write.
    """
    model = architecture.load(files, profiles, env_files)
    architecture.save(model, out)
    if model.clashes:
        lost = (f"{each.rule} ({' → '.join(map(str, each.subjects))})" for each in model.clashes)
        say(f"warning: {out} cannot show these findings: {', '.join(dict.fromkeys(lost))}")
    sizes = {name: len(level.components) for name, level in model.levels.items()}
    if json:
        print_json({"file": out, "components": sizes})
    else:
        print_table(["Level", "Components"], sizes.items())


@app.command
def place(
    file: Path,
    /,
    *,
    seconds: Seconds = 10,
    seed: Seed = 0,
    jobs: Jobs = 1,
    report: Report = None,
    json: Json = False,
) -> None:
    """Put the assembly on the fewest hosts.

    Parameters
    ----------
    file
        A model in YAML, with `host` and the `needs` of its classes.
    """
    from tropism.core.errors import Interrupted

    model, stopped = architecture.load(file), None
    try:
        found = architecture.place(model, seconds, seed, jobs)
    except Interrupted as stop:
        found, stopped = stop.best, stop
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    if report:
        architecture.write_placement_report(report, model, found)
    if json:
        print_json(found)
    else:
        print_table(*architecture.host_rows(found))
        print_text(f"\nHosts: {len(found['hosts'])}; lower bound: {found['lower_bound']}")
    if stopped:
        raise stopped
