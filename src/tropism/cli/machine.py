"""`tropism machine`: run and check state machines and modelling languages."""

import re
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter, validators

from tropism.cli.conventions import (
    Json,
    Output,
    Report,
    Seconds,
    Seed,
    print_facts,
    print_json,
    print_table,
    print_text,
    say,
)
from tropism.core.errors import InputError, Interrupted
from tropism.design import machines

app = App(name="machine", help="Run and check state machines and modelling languages.")

Count = Annotated[int | None, Parameter(validator=validators.Number(gte=0))]


def _names(events: str) -> list[str]:
    return [name.strip() for name in events.split(",")] if events.strip() else []


@app.command
def check(
    file: Path,
    model: Path | None = None,
    /,
    *,
    always: str | None = None,
    reachable: str | None = None,
    ltl: str | None = None,
    fair: bool = False,
    events: str | None = None,
    max_states: Count = None,
    exact_states: Count = None,
    seconds: Seconds | None = None,
    traces: Output | None = None,
    report: Report = None,
    json: Json = False,
) -> int:
    """Explore every state, and decide deadlock, ranges, conflicts, stability and the properties.

    Parameters
    ----------
    file
        A network or a language in YAML, or an SCXML chart.
    model
        An XMI model in that language.
    always
        A further condition that must be true in every state.
    reachable
        A further condition that must be true in some state.
    ltl
        A further formula with G, F, X and U that must be true of every run.
    fair
        Judge --ltl on weakly fair runs only.
    events
        For a chart: the events that may come from outside, as a,b,c.*; any by default.
    max_states
        Stop at this many states: 10,000,000 by default, or 200,000 for a chart.
    exact_states
        Past this many states, 2,000,000 by default, search an interleaved network with
        partial-order reduction.
    traces
        Write each trace into this folder, as a table for `run --input-file`.
    """
    loaded = machines.load(file, model)
    asked = {"always": always, "reachable": reachable, "ltl": ltl}
    fairness = "weak" if fair else "none"
    further = {f"--{k}": {k: v, "fairness": fairness} for k, v in asked.items() if v is not None}
    options: dict[str, Any] = {} if max_states is None else {"max_states": max_states}
    if exact_states is not None and isinstance(loaded, machines.Network):
        options["exact_states"] = exact_states
    if events is not None:
        if isinstance(loaded, machines.Network):
            raise InputError("--events is for SCXML charts; a network lists its own events")
        options["events"] = _names(events)
    try:
        outcome, interrupted = loaded.check(further, seconds=seconds, **options), False
    except Interrupted as stop:
        outcome, interrupted = stop.best, True
    verdicts = outcome["results"]
    if traces:
        _write_traces(traces, verdicts, chart=not isinstance(loaded, machines.Network))
    if report:
        machines.write_report(report, loaded.name, loaded.outlines, outcome=outcome)
    if json:
        print_json(outcome)
    else:
        extent = "" if outcome["complete"] else " so far; the search is incomplete"
        method = ", with partial-order reduction" if outcome.get("reduced") else ""
        print_text(f"{loaded.name}: {outcome['states']:,} states{extent}{method}")
        print_table(["Rule", "Verdict"], [(k, machines.summary(v)) for k, v in verdicts.items()])
        for reason in machines.reasons(outcome):
            print_text(reason)
        for rule, verdict in verdicts.items():
            if "trace" in verdict and (rule in further or not verdict["holds"]):
                print_table(machines.TRACE_HEADER, machines.trace_rows(verdict), rule)
    if interrupted:
        raise KeyboardInterrupt
    return 0 if outcome["complete"] and all(each["holds"] for each in verdicts.values()) else 1


def _write_traces(folder: Path, verdicts: "dict[str, machines.Verdict]", *, chart: bool) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    taken: set[str] = set()
    for rule, verdict in verdicts.items():
        if verdict.get("steps"):
            stem = re.sub(r"\W+", "_", rule).strip("_") or "rule"
            while stem.lower() in taken:
                stem += "_"
            taken.add(stem.lower())
            machines.write_steps(folder / f"{stem}.csv", verdict["steps"], chart=chart)


@app.command
def run(
    file: Path,
    model: Path | None = None,
    /,
    *,
    events: str = "",
    input_file: Path | None = None,
    steps: Count = None,
    seed: Seed = 0,
    report: Report = None,
    json: Json = False,
) -> int:
    """Take steps from the first state, and print the last.

    Parameters
    ----------
    file
        A network or a language in YAML, or an SCXML chart.
    model
        An XMI model in that language.
    events
        One event for each step, as a,b,c; in a network, tick is a step without one.
    input_file
        A table with a row for each step, and columns for the inputs and the event. For a
        chart: event, data (JSON), and after (seconds since the row before).
    steps
        Take this many steps in all; those past the events and rows have no event.
    """
    loaded = machines.load(file, model)
    is_chart = hasattr(loaded, "nodes")
    allowed, spellings = (None, loaded.definition.quoted_names) if is_chart else (loaded.events, ())
    script = (
        machines.read_steps(input_file, loaded.inputs, allowed, spellings) if input_file else []
    )
    for at, name in enumerate(_names(events)):
        if at == len(script):
            script.append({})
        if "event" in script[at] or "timer" in script[at]:
            raise InputError(f"{input_file}: has events already; leave out --events")
        script[at]["event"] = name
    if is_chart:
        loaded.warn_of_unheard(step.get("event", "") for step in script)
    running, fault = loaded.start(seed), None
    try:
        running.replay(script[:steps])
        if steps is not None:
            running.wait(max(steps - len(script), 0))
        elif is_chart and not any("after" in step or "timer" in step for step in script):
            running.finish()
    except machines.StepError as error:
        fault = error
        say(f"error: {file}: {error}")
    if report:
        machines.write_report(report, loaded.name, loaded.outlines, state=running.state)
    if json:
        result = {"active": running.active} if is_chart else {"state": running.state}
        print_json(result | ({"broken": list(fault.rules), "error": str(fault)} if fault else {}))
    else:
        print_facts(running.state)
    return 1 if fault else 0


@app.command
def inspect(metamodel: Path, model: Path | None = None, /, *, json: Json = False) -> None:
    """List the classes of an Ecore metamodel, and count the objects of a model.

    Parameters
    ----------
    metamodel
        An .ecore file.
    model
        An XMI model in that language.
    """
    found = machines.inspect(metamodel, model)
    if json:
        print_json(found)
        return
    print_table(["Class", "Features"], found["classes"].items())
    if model:
        print_table(["Class", "Objects"], found["objects"].items(), str(model))
    if found["unresolved"]:
        print_table(["File"], [[uri] for uri in found["unresolved"]], "Not found")
