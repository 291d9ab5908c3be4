"""`tropism identify`: models of a plant from logged data."""

import math
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import App, Parameter

from tropism.cli.app import INTERRUPTED
from tropism.cli.conventions import (
    Json,
    Out,
    Output,
    Report,
    Seconds,
    Seed,
    print_facts,
    print_json,
    print_table,
    say,
)
from tropism.core.errors import InputError

if TYPE_CHECKING:
    from tropism.learn.identification import Settings, Summary

app = App(name="identify", help="Fit models of a plant to logged data, and control it.")

Kind = Literal["auto", "linear", "lpv", "nonlinear", "greybox"]
Names = Annotated[list[str] | None, Parameter(consume_multiple=False)]
Time = Annotated[
    str | None, Parameter(help="The column of the clock, or none; by default it is looked for.")
]
TimeUnit = Annotated[
    str | None,
    Parameter(help="The clock's unit where the header does not say: s, min, d, mm:ss, hh:mm…"),
]
Missing = Annotated[
    list[float] | None,
    Parameter(
        help="A value that means no reading; may be repeated.",
        consume_multiple=False,
        allow_leading_hyphen=True,
    ),
]
KeepAll = Annotated[bool, Parameter(help="Do not look for dropouts, codes and spikes.")]
Resample = Annotated[
    bool, Parameter(help="Put a log with lost, doubled or uneven rows on an even grid of times.")
]


def _settings(missing: list[float] | None, keep_all: bool, resample: bool) -> "Settings":
    from tropism.learn.identification import Screening, Settings, Timing

    screening = Screening(codes=tuple(missing or ()), detect=not keep_all)
    return Settings(screening=screening, timing=Timing(resample=resample))


def _warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        say(f"warning: {warning}")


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
    time: Time = None,
    time_unit: TimeUnit = None,
    missing: Missing = None,
    keep_all: KeepAll = False,
    resample: Resample = False,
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
        kind,
        seconds,
        seed,
        _split(schedule),
        equations,
        _split(track),
        _settings(missing, keep_all, resample),
    )
    logs = identifier.read(
        files, _split(inputs), _split(outputs), dt, time=time, time_unit=time_unit
    )
    model = identifier.fit_logs(logs)
    summary = model.summary
    if out:
        model.save(out)
    if report:
        identification.write_fit_report(report, model, logs, identifier.settings.screening)
    _warn(summary.warnings)
    if json:
        print_json(summary)
    else:
        _print_summary(summary)
    return INTERRUPTED if summary.interrupted else 0


def _print_summary(summary: "Summary") -> None:
    shape = {"kind": summary.kind, "order": summary.order, "models averaged": summary.members}
    period = {"sample period": f"{summary.period} ({summary.clock})"}
    roles: dict[str, list[str]] = {}
    for column, role in summary.roles.items():
        roles.setdefault(role, []).append(column)
    print_facts({**summary.errors_by_label(), **shape, **period, **roles})
    if summary.parameters:
        rows = [(name, each.value, each.std) for name, each in summary.parameters.items()]
        timed = summary.kind == "greybox" and summary.time_unit
        title = f"Parameters, with time in {summary.time_unit}" if timed else "Parameters"
        print_table(["parameter", "value", "standard error"], rows, title)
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
    time: Time = None,
    time_unit: TimeUnit = None,
    missing: Missing = None,
    keep_all: KeepAll = False,
    resample: Resample = False,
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
    simulation = plant.simulate(
        file,
        warmup,
        time=time,
        time_unit=time_unit,
        settings=_settings(missing, keep_all, resample),
    )
    _warn(simulation.warnings)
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


@app.command
def pid(
    model: Path,
    /,
    *,
    at: Annotated[list[float] | None, Parameter(allow_leading_hyphen=True)] = None,
    closed_loop_time: float | None = None,
    max_sensitivity: float = 1.7,
    json: Json = False,
) -> None:
    """Give gain, time constant, dead time and PID settings for each input and output.

    Parameters
    ----------
    model
        A file that `fit` wrote.
    at
        The values of an LPV model's scheduling columns.
    closed_loop_time
        The time constant wanted of the loop; longer is gentler.
    max_sensitivity
        The loop is slowed until its sensitivity peaks below this.
    """
    from tropism.learn import control, identification

    plant = identification.load_model(model)
    loops = control.tune_pid(
        plant, at=at, closed_loop_time=closed_loop_time, max_sensitivity=max_sensitivity
    )
    warnings = [f"of the model: {warning}" for warning in plant.summary.warnings]
    warnings += [f"{loop.input} to {loop.output}: {w}" for loop in loops for w in loop.warnings]
    _warn(warnings)
    if json:
        unit = plant.summary.time_unit
        return print_json({"loops": loops, "time_unit": unit, "warnings": warnings})
    unit = f" ({plant.summary.time_unit})" if plant.summary.time_unit else ""
    header = ["input", "output", "gain", f"time constant{unit}", f"dead time{unit}"]
    rows = [
        (
            each.input,
            each.output,
            each.gain,
            each.time_constant,
            each.dead_time,
            each.integrating,
            each.relative_gain,
        )
        for each in loops
    ]
    print_table([*header, "integrates", "relative gain"], rows)
    settings = [
        (each.input, each.output, name, law.kp, law.ti, law.td, law.max_sensitivity)
        for each in loops
        for name, law in (("PI", each.pi), ("PID", each.pid))
        if law
    ]
    header = ["input", "output", "law", "kp", f"ti{unit}", f"td{unit}", "peak sensitivity"]
    print_table(header, settings, "Settings of u = kp (e + ∫e dt / ti + td de/dt), each loop alone")


@app.command
def control(
    model: Path,
    file: Path,
    /,
    *,
    plant: Path | None = None,
    gain: float = 1.0,
    trace: Output | None = None,
    out: Out = None,
    seed: Seed = 0,
    report: Report = None,
    json: Json = False,
) -> int:
    """Design an offset-free MPC, and simulate it; exit 1 if it misses a set point or a limit.

    Parameters
    ----------
    model
        A file that `fit` wrote.
    file
        The set points, limits and move costs.
    plant
        Another model to stand for the real plant in the simulation.
    gain
        Multiply the simulated plant's gain by this, unknown to the controller.
    trace
        Write the simulated run to this table.
    """
    from tropism.core.tables import write_table
    from tropism.learn import control, identification

    controller = control.Controller(
        identification.load_model(model), control.read_specification(file)
    )
    real = identification.load_model(plant) if plant else None
    run = control.simulate_loop(controller, real, gain=gain, seed=seed)
    if out:
        control.save_controller(controller, out)
    if trace:
        targets = {f"{name} set point": values for name, values in run.setpoints.items()}
        columns = {"time": run.time, **run.inputs, **run.outputs, **targets}
        write_table(trace, list(columns), zip(*columns.values(), strict=True))
    if report:
        control.write_loop_report(report, controller, run)
    _warn(run.warnings)
    if json:
        print_json(run)
    else:
        verdict = {"set points and limits met": run.met, "cost": run.cost}
        print_facts(
            verdict | {"horizon in samples": run.horizon, "solver fallbacks": run.fallbacks}
        )
        rows = [(n, run.offset.get(n), run.rmse.get(n), run.breach.get(n)) for n in run.outputs]
        print_table(["output", "final offset", "RMS error", "beyond its limits"], rows, "Outputs")
        moves = [(name, cost, run.travel[name]) for name, cost in run.move_costs.items()]
        print_table(["input", "move cost", "travel"], moves, "Inputs")
    return 0 if run.met else 1


@app.command
def step(controller: Path, /) -> None:
    """Run a controller live: for each JSON line of readings, print a JSON line of inputs.

    Parameters
    ----------
    controller
        A file that `control` wrote.
    """
    from pydantic import TypeAdapter, ValidationError

    from tropism.learn import control

    live = control.load_controller(controller)
    reader = TypeAdapter(dict[str, float | dict[str, float] | None])
    for number, line in enumerate(sys.stdin, 1):
        if not line.strip():
            continue
        try:
            message = reader.validate_json(line)
            targets = message.get("setpoints")
            # A reading that was lost is null.
            seen = {
                n: math.nan if v is None else v
                for n, v in message.items()
                if not isinstance(v, dict)
            }
            print_json(live.step(seen, targets if isinstance(targets, dict) else None))
        except ValidationError:
            raise InputError(
                f"line {number}: expected a JSON object of names and numbers"
            ) from None
        except InputError as error:
            raise InputError(f"line {number}: {error}") from None
