"""Reports: the levels with their findings, a plan, and the load of each host."""

from collections.abc import Iterable, Mapping
from typing import Any

from tropism.core.files import PathLike
from tropism.core.reports import Block, chart, facts, heading, table, write_report
from tropism.design.architecture.drawing import FAULTY, NEW, Marks, figure
from tropism.design.architecture.model import Model
from tropism.design.architecture.operations import evolve
from tropism.design.architecture.placement import needs
from tropism.design.architecture.relations import Relations
from tropism.design.architecture.results import (
    Placement,
    Plan,
    finding_rows,
    host_rows,
    plan_rows,
    reported,
    verdict,
)
from tropism.design.architecture.rules import findings


def write_check_report(path: PathLike, model: Model) -> None:
    """Write a page that draws the levels and lists the findings.

    Parameters
    ----------
    path
        The HTML file to write.
    model
        The architecture to check.
    """
    write_report(path, f"Architecture of {model.name}", _state(model, "Levels"))


def write_plan_report(
    path: PathLike, model: Model, change: Iterable[Mapping[str, Any]], found: Plan
) -> None:
    """Write a page with the findings after a change, then the plan and its result.

    Parameters
    ----------
    path
        The HTML file to write.
    model, change
        What `plan` was given.
    found
        What `plan` returned.
    """
    change = list(change)
    changed = evolve(model, change)
    blocks: list[Block] = [verdict(found)]
    if change:
        blocks += [heading("The change"), table(*plan_rows(change))]
    if found.get("findings"):
        blocks += [heading("What cannot be mended"), table(*finding_rows(found["findings"]))]
    if found["plan"]:
        blocks += [heading("The plan"), table(*plan_rows(found["plan"]))]
    blocks += _state(changed, "Before the plan" if found["plan"] else "Levels")
    if found["plan"]:
        mended = evolve(changed, found["plan"])
        drawn = chart(figure(mended, _gains(changed, mended), NEW))
        blocks += [heading("After the plan"), "Green marks what the plan brings in.", drawn]
    write_report(path, f"Evolution of {model.name}", blocks)


def write_placement_report(path: PathLike, model: Model, found: Placement) -> None:
    """Write a page that charts how full each host is, and lists its instances.

    Parameters
    ----------
    path
        The HTML file to write.
    model
        What `place` was given.
    found
        What `place` returned.
    """
    sizes = [[needs(model, name) for name in host] for host in found["hosts"]]
    bars = [
        {
            "type": "bar",
            "name": resource,
            "x0": 1,
            "y": [sum(e[i] for e in h) / room for h in sizes],
        }
        for i, (resource, room) in enumerate(model.host.items())
    ]
    layout = {
        "xaxis": {"title": {"text": "Host"}, "dtick": 1 + len(sizes) // 25},
        "yaxis": {"title": {"text": "Share in use"}, "tickformat": ".0%", "range": [0, 1]},
        "showlegend": True,
    }
    blocks = [
        facts({"Hosts": len(sizes), "Lower bound": found["lower_bound"]}),
        chart({"data": bars, "layout": layout}),
        table(*host_rows(found)),
    ]
    write_report(path, f"Placement of {model.name}", blocks)


def _state(model: Model, title: str) -> list[Block]:
    found = findings(model, Relations(model))
    marks: Marks = {(each.level, *each.components) for each in found}
    counts = {where.capitalize(): len(level.components) for where, level in model.levels.items()}
    listed = reported(found)
    return [
        heading(title),
        facts({"Findings": len(listed)} | counts),
        "Arrows run from client to server. Dotted lines join a role to its classes, and a class "
        "to its instances. Orange marks a finding.",
        chart(figure(model, marks, FAULTY)),
        table(*finding_rows(listed)) if listed else "No rule is broken.",
    ]


def _gains(before: Model, after: Model) -> Marks:
    marks: Marks = set()
    for where, level in after.levels.items():
        old = before.levels[where]
        marks |= {(where, n) for n, c in level.components.items() if old.components.get(n) is not c}
        marks |= {(where, c[0][0], c[1][0]) for c in level.connections if c not in old.connections}
    return marks
