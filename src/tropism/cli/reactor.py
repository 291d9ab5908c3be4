"""`tropism reactor`: simulate a textbook power plant, design its controller, and verify it."""

from pathlib import Path
from typing import Annotated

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
)

app = App(name="reactor", help="Control a textbook power plant that follows its load.")


@app.command
def simulate(
    inputs: Path, /, *, out: Out = None, report: Report = None, json: Json = False
) -> None:
    """Run the plant under a table of inputs, with no controller.

    Parameters
    ----------
    inputs
        A table of time, load, rod_bottom, rod_top, boration, dilution and perhaps flow.
    """
    from tropism.core.tables import write_table
    from tropism.learn import reactor

    transient = reactor.simulate(inputs)
    series = vars(transient)
    if out:
        write_table(out, list(series), zip(*series.values(), strict=True))
    if report:
        reactor.write_transient_report(report, transient, inputs.name)
    if json:
        return print_json(transient)
    rows = [(name, each.min(), each.max(), each[-1]) for name, each in series.items()]
    print_table(["", "least", "greatest", "last"], rows)


@app.command
def design(
    *scenarios: Path,
    out: Annotated[Output, Parameter(help="Write the controller to this file.")],
    seconds: Seconds = 30,
    seed: Seed = 0,
    json: Json = False,
) -> int:
    """Identify a model, build a predictive controller on it, and tune its weights.

    Parameters
    ----------
    scenarios
        Scenario files to tune on, whose tightest limits are the bands; built-in ones by default.
    """
    from tropism.learn import reactor

    given = [reactor.read_scenario(path) for path in scenarios]
    result = reactor.design_controller(given, seconds=seconds, seed=seed)
    reactor.save_controller(result.controller, out)
    if json:
        print_json(result)
    else:
        print_facts({"model's free-run RMSE": result.model_rmse, "bands": result.bands})
        rows = [(t.depth, t.ramp, t.wear_ratio, t.met, t.weights) for t in result.scenarios]
        header = ["depth", "ramp", "wear against PI", "limits met", "weights"]
        print_table(header, rows, f"After {result.trials} trials")
    return INTERRUPTED if result.interrupted else 0


@app.command
def verify(scenario: Path, /, *, controller: str, report: Report = None, json: Json = False) -> int:
    """Check a controller against a scenario's limits; exit 1 if one is not met.

    Parameters
    ----------
    scenario
        A scenario file.
    controller
        A file that `design` wrote, or pi for the baseline.
    """
    from tropism.learn import reactor

    result = reactor.verify(reactor.read_scenario(scenario), reactor.load_controller(controller))
    if report:
        reactor.write_verification_report(report, result, scenario.name)
    if json:
        print_json(result)
    else:
        rows = [
            (r.name, r.value, r.limit, r.margin, r.met, r.baseline) for r in result.requirements
        ]
        print_table(["requirement", "value", "limit", "margin", "met", "PI"], rows)
        wear = {"wear": result.wear, "the PI's wear": result.baseline_wear}
        print_facts({**result.figures, **wear, "solver fallbacks": result.fallbacks}, "The run")
    return 0 if result.met else 1
