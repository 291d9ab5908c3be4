"""`tropism interop`: analyse the interoperability of a system of systems."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

from tropism.cli.conventions import (
    Jobs,
    Json,
    Output,
    Report,
    Scheduler,
    Seed,
    print_json,
    print_table,
    print_text,
)
from tropism.design import interop, machines

app = App(name="interop", help="Analyse the interoperability of a system of systems.")

Replications = Annotated[int, Parameter(help="Independent runs of each variant of the model.")]


@app.command
def simulate(
    file: Path,
    /,
    *,
    replications: Replications = 30,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    report: Report = None,
    json: Json = False,
) -> None:
    """Estimate performance, integrity and stability.

    Parameters
    ----------
    file
        A system of systems in YAML.
    """
    model = interop.load(file)
    found = interop.simulate(model, replications, seed, jobs=jobs, scheduler=scheduler)
    if report:
        interop.write_simulation_report(report, model.name, found)
    if json:
        print_json(found)
        return
    print_table(*interop.indicator_rows(found["indicators"]))
    missions = [(name, *fates.values()) for name, fates in found["missions"].items()]
    print_table(["Mission", "Jobs", "On time", "Late", "Lost"], missions, "Missions")
    print_table(["Subsystem", "Busy"], found["busy"].items(), "Subsystems")


@app.command
def impact(
    file: Path,
    /,
    *,
    replications: Replications = 30,
    step: float = 0.5,
    margin: float = 0.01,
    rank: bool = False,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    report: Report = None,
    json: Json = False,
) -> None:
    """Compute what raising each sub-requirement does to each perspective.

    Parameters
    ----------
    file
        A system of systems in YAML.
    step
        How far each sub-requirement is raised, from 0 to 1.
    margin
        An effect surely smaller than this is stable.
    rank
        Also rank single links and subsystems, as the report does.
    """
    model = interop.load(file)
    settings = model, replications, seed, step, margin
    workers: dict[str, Any] = {"jobs": jobs, "scheduler": scheduler}
    found = interop.impact(*settings, **workers)
    ranking = interop.rank(*settings, **workers) if rank or report else []
    if report:
        interop.write_impact_report(report, model.name, found, ranking, margin)
    if json:
        print_json({**found, "ranking": ranking} if rank else found)
        return
    print_table(*interop.matrix_rows(found))
    if rank:
        print_table(*interop.ranking_rows(ranking), "Where to act first")


@app.command
def check(
    file: Path, /, *, out: Output | None = None, report: Report = None, json: Json = False
) -> int:
    """Find what blocks a mission or always makes it late, and warn of overloaded subsystems.

    Parameters
    ----------
    file
        A system of systems in YAML.
    out
        Write the model to this file as a network, for `tropism machine`.
    """
    from tropism.core.documents import write_yaml

    model = interop.load(file)
    found = interop.check(model)
    if out:
        write_yaml(out, interop.network(model))
    if report:
        interop.write_check_report(report, model.name, found)
    if json:
        print_json(found)
    else:
        if found["late"]:
            print_table(*interop.late_rows(found["late"]), "Always late")
        if found["blocked"]:
            print_table(*interop.block_rows(found["blocked"]))
        else:
            print_text("No absence blocks a mission.")
        print_table(["Subsystem", "Load over capacity"], found["loads"].items(), "Loads")
        for block in found["blocked"]:
            rows = machines.trace_rows(block)
            print_table(machines.TRACE_HEADER, rows, f"{block['mission']}, step {block['step']}")
    return 1 if found["blocked"] or found["late"] else 0
