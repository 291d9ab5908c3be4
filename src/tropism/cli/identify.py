"""`tropism identify`: models of a plant from logged data."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import App, Parameter

from tropism.cli.app import INTERRUPTED
from tropism.cli.conventions import (
    Json,
    Out,
    Report,
    Seconds,
    Seed,
    print_facts,
    print_json,
    print_table,
    say,
)

if TYPE_CHECKING:
    from tropism.learn.identification import Summary

app = App(name="identify", help="Fit and simulate models of a plant from logged data.")

Kind = Literal["auto", "linear", "lpv", "nonlinear", "greybox"]
Names = Annotated[list[str] | None, Parameter(consume_multiple=False)]


def _split(names: list[str] | None) -> list[str]:
    return [name.strip() for each in names or () for name in each.split(",") if name.strip()]


@app.command
def fit(
    files: list[Path],
    /,
    *,
    inputs: Names = None,
    outputs: Names = None,
    kind: Kind = "auto",
    schedule: Names = None,
    equations: Path | None = None,
    track: Names = None,
    dt: float | None = None,
    out: Out = None,
    seconds: Seconds = 10,
    seed: Seed = 0,
    report: Report = None,
    json: Json = False,
) -> int:
    """Fit a model that reproduces the outputs from the inputs alone.

    Parameters
    ----------
    files
        Tables with a row for each sample, one for each experiment.
    inputs
        The input columns, with commas between them.
    outputs
        The output columns, with commas between them.
    kind
        The kind of model; auto compares them on rows left out of the fit.
    schedule
        The columns on which an LPV model's matrices depend.
    equations
        A file of differential equations, for a grey-box model.
    track
        Parameters of the equations that drift; their paths are reported.
    dt
        The sample period, for files with no time column (else 1).
    """
    from tropism.learn import identification

    identifier = identification.Identifier(
        kind, seconds, seed, _split(schedule), equations, _split(track)
    )
    logs = identifier.read(files, _split(inputs), _split(outputs), dt)
    model = identifier.fit_logs(logs)
    summary = model.summary
    if out:
        model.save(out)
    if report:
        identification.write_fit_report(report, model, logs)
    for warning in summary.warnings:
        say(f"warning: {warning}")
    if json:
        print_json(summary)
    else:
        _print_summary(summary)
    return INTERRUPTED if summary.interrupted else 0


def _print_summary(summary: "Summary") -> None:
    shape = {"kind": summary.kind, "order": summary.order, "models averaged": summary.members}
    errors = {f"free-run RMSE of {name}": error for name, error in summary.rmse.items()}
    print_facts(shape | {"sample period": summary.dt} | errors)
    if summary.parameters:
        rows = [(name, each.value, each.std) for name, each in summary.parameters.items()]
        print_table(["parameter", "value", "standard error"], rows, "Parameters")
    if summary.tracked:
        paths = [(n, p[len(p) // 10], p[len(p) // 2], p[-1]) for n, p in summary.tracked.items()]
        print_table(["parameter", "early", "midway", "at the end"], paths, "Tracked")


@app.command
def simulate(
    model: Path,
    file: Path,
    /,
    *,
    warmup: int = 0,
    out: Out = None,
    report: Report = None,
    json: Json = False,
) -> None:
    """Run a model on a file's inputs, and compare it with the outputs there.

    Parameters
    ----------
    model
        A file that `fit` wrote.
    file
        A table with the model's inputs, and perhaps its outputs.
    warmup
        The outputs of this many first rows set the initial state.
    """
    from tropism.core.tables import write_table
    from tropism.learn import identification

    plant = identification.load_model(model)
    simulation = plant.simulate(file, warmup)
    if out:
        times = (row * plant.summary.dt for row in range(len(simulation.record.u)))
        columns = (values.tolist() for values in simulation.outputs.values())
        write_table(out, ["time", *simulation.outputs], zip(times, *columns, strict=True))
    if report:
        identification.write_simulation_report(report, plant, simulation)
    if json:
        return print_json(simulation)
    rows = [(name, simulation.rmse[name], run[-1]) for name, run in simulation.outputs.items()]
    print_table(["output", "free-run RMSE", "last value"], rows)
