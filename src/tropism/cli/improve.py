"""`tropism improve`."""

from pathlib import Path

from tropism.cli.app import INTERRUPTED
from tropism.cli.conventions import Json, Report, Seconds, print_facts, print_json


def improve(
    problem: Path, /, *, seconds: Seconds = 60, report: Report = None, json: Json = False
) -> int:
    """Choose the criteria that are worth improving and within reach, and the actions to take.

    Parameters
    ----------
    problem
        A YAML document with criteria, a capacity and actions.
    """
    from tropism.core.errors import Interrupted
    from tropism.decide import improvement

    given = improvement.read_problem(problem)
    try:
        found, status = improvement.plan(given, seconds), 0
    except Interrupted as stop:
        found, status = stop.best, INTERRUPTED
    if report:
        curve = [] if status else improvement.trade_off(given, seconds)
        improvement.write_report(report, given, found, curve)
    if json:
        print_json(found)
        return status
    print_facts(
        {
            "Improve": found.criteria or "nothing",
            "Actions": found.actions or "none",
            "Harms": found.harmed or "nothing",
            "Worth": found.worth,
            "Feasibility": found.feasibility,
            "Value": found.value,
            "Cost": found.cost,
            "Proven best": found.optimal,
        }
    )
    return status
