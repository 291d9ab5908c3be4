"""`tropism reproduce`: the experiments of the goal-change paper."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

from tropism.cli.conventions import (
    Jobs,
    Json,
    Out,
    Report,
    Scheduler,
    Seed,
    print_facts,
    print_json,
    print_table,
    print_text,
)
from tropism.core.errors import InputError, unknown

app = App(name="reproduce", help="Rerun the experiments of the goal-change paper.")


@app.command
def goal_change(
    *,
    seed: Seed = 0,
    seeds: int = 3,
    approaches: str | None = None,
    steps: int = 2600,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    out: Out = None,
    report: Report = None,
    json: Json = False,
) -> None:
    """Tune a broadcast protocol for 26 hours while the goal changes, and compare with Table 3.

    Parameters
    ----------
    seeds
        How many consecutive seeds to run.
    approaches
        Run only these beside the defaults, with commas between.
    steps
        Thin the 26 hours out to so many steps.
    """
    from tropism.simulators import manet

    for path in filter(None, (out, report)):  # before minutes of work, not after
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(f"{path}: cannot be written; name a file in a folder that exists")
    names = approaches.replace(",", " ").lower().split() if approaches else manet.APPROACHES
    experiment = manet.goal_change(
        seed, seeds, approaches=names, steps=steps, jobs=jobs, scheduler=scheduler
    )
    if json:
        print_json(experiment)
    else:
        print_table(*experiment.comparison())
        print_text(
            "\nThe scenario is our reconstruction, sized to put the defaults near the paper's:\n"
            "agreement is no independent confirmation."
        )
    if out:
        manet.write_steps(out, experiment)
    if report:
        manet.write_goal_change_report(report, experiment)


@app.command
def broadcast(
    waypoints: Path,
    traffic: Path,
    /,
    *,
    duration: float,
    protocol: Literal["rbcast", "flood"] = "rbcast",
    changes: Annotated[list[str] | None, Parameter(name="--set", consume_multiple=True)] = None,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Simulate one broadcast protocol on a network of your own.

    Parameters
    ----------
    waypoints
        A table of node, time, x, y, in seconds and metres.
    traffic
        A table of time, source, bytes, with a row for each message.
    duration
        Seconds to simulate.
    protocol
        R-BCast, or plain flooding.
    changes
        Parameters as KEY=VALUE: any of R-BCast's eight, or flooding's jitter (0.01 s).
    """
    from tropism.simulators import manet

    setting = {}
    for change in changes or ():
        key, _, value = change.partition("=")
        try:
            setting[key.strip().lower().replace("-", "_")] = float(value)
        except ValueError:
            raise InputError(f'--set has "{change}"; expected KEY=NUMBER') from None
    network = manet.read_network(waypoints, traffic)
    if protocol == "rbcast":
        outcome = manet.rbcast(*network, duration=duration, setting=setting, seed=seed)
    else:
        jitter = setting.pop("jitter", 0.01)
        if setting:
            raise InputError(unknown("parameter of flooding", min(setting), ["jitter"]))
        outcome = manet.flood(*network, jitter=jitter, duration=duration, seed=seed)
    if json:
        print_json(outcome)
    else:
        print_facts({name.replace("_", " "): value for name, value in vars(outcome).items()})


@app.command
def woods(
    maze: Path,
    /,
    *,
    goals: str = "FG",
    trials: int = 2000,
    seed: Seed = 0,
    report: Report = None,
    json: Json = False,
) -> None:
    """Teach an animat the way to one food after another.

    Parameters
    ----------
    maze
        One row a line: . or * is free, O and Q are obstacles, F and G are food.
    goals
        The goals in turn: FG is either food, and F,G is F and then G.
    trials
        Trials for each goal.
    """
    from tropism.simulators.woods import learn_goals, read_maze

    lessons = learn_goals(read_maze(maze), goals, trials=trials, seed=seed)
    if json:
        print_json(lessons)
    else:
        print_table(*lessons.comparison())
    if report:
        from tropism.simulators.woods.report import write_woods_report

        write_woods_report(report, maze.name, lessons)
