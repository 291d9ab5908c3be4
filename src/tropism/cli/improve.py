"""`tropism improve`."""

from pathlib import Path
from typing import Literal

from tropism.cli.app import INTERRUPTED
from tropism.cli.conventions import Json, Report, Seconds, print_facts, print_json


def improve(
    problem: Path,
    /,
    *,
    objective: Literal["net", "paper"] = "net",
    seconds: Seconds = 60,
    report: Report = None,
    json: Json = False,
) -> int:
    """Choose the criteria that are worth improving and within reach, and the actions to take.

    Parameters
    ----------
    problem
        A YAML document with criteria, a capacity and actions.
    objective
        "net" counts the harm that a plan does; "paper" treats harm to other criteria as free.
    """
    from tropism.core.errors import Interrupted
    from tropism.core.results import plain
    from tropism.decide import improvement

    given = improvement.read_problem(problem)
    try:
        found, status = improvement.plan(given, seconds, objective), 0
    except Interrupted as stop:
        found, status = stop.best, INTERRUPTED
    if report:
        curve = [] if status else improvement.trade_off(given, seconds, objective)
        improvement.write_report(report, given, found, curve, objective)
    fit = given.fit
    if json:
        print_json(plain(found) | {"fit": fit, "warnings": given.warnings})
        return status
    print_facts(
        {
            "Improve": found.criteria or "nothing",
            "Actions": found.actions or "none",
            "Harms": found.harmed or ("nothing on balance" if found.outweighed else "nothing"),
            **({"Harm outweighed by support": found.outweighed} if found.outweighed else {}),
            "Overall score": f"{found.score_before:.4g} now, {found.score_after:.4g} expected",
            "Worth": found.worth,
            "Feasibility": found.feasibility,
            "Loss" if objective == "net" else "Loss, not counted": found.loss,
            "Value": found.value,
            "Cost": found.cost,
            "Proven best": found.optimal,
        }
        | ({"Fit of the capacity": fit.summary()} if fit else {})
    )
    return status
