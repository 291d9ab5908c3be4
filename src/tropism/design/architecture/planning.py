"""The shortest plan: solve, replay the draft through the checker, add what it breaks, repeat."""

import time
from collections.abc import Iterable, Mapping
from typing import Any

from tropism.core.errors import InputError
from tropism.design.architecture.formula import Formula, OutOfTimeError
from tropism.design.architecture.model import Finding, Model
from tropism.design.architecture.operations import evolve
from tropism.design.architecture.relations import Relations
from tropism.design.architecture.repairs import Repairs
from tropism.design.architecture.results import Operation, Plan, reported
from tropism.design.architecture.rules import findings
from tropism.design.architecture.schedule import schedule

GRACE_SECONDS = 30.0
"""After the limit, to finish some plan. It usually takes a small part of this."""


def plan(
    model: Model,
    change: Iterable[Mapping[str, Any]] = (),
    revise: bool = False,
    seconds: float = 60,
) -> Plan:
    """The fewest operations that leave no finding after `change`, and do not undo it.

    The specification is fixed unless `revise` is set. If there is no plan, `findings` lists what
    blocks it. After `seconds`, any plan will do, and `shortest` is false.
    """
    if not seconds > 0:
        raise InputError(f"seconds is {seconds}; expected more than 0")
    formula = Formula(time.monotonic() + seconds)
    changed, relations = evolve(model, change), Relations(model)
    found = findings(changed, relations)
    if not found:
        return {"plan": [], "shortest": True}
    if changed.clashes:
        return {"plan": None, "shortest": True, "findings": reported(changed.clashes)}
    repairs, steps = Repairs(formula, relations, model, changed, found, revise), None
    for each in found:
        repairs.forbid(each, changed)
    for grace in (0, GRACE_SECONDS):
        formula.deadline = max(formula.deadline, time.monotonic()) + grace
        try:
            steps = _search(repairs, changed)
            break
        except OutOfTimeError:
            formula.settle()
    if formula.refused:
        blocking = (each for each, demand in repairs.demands.items() if demand in formula.refused)
        return {"plan": None, "shortest": True, "findings": reported(blocking)}
    if steps is None:
        return {"plan": None, "shortest": False, "findings": []}
    return {"plan": steps, "shortest": formula.exact}


def _search(repairs: Repairs, changed: Model) -> list[Operation] | None:
    """Operations whose replay leaves no finding; None if some findings cannot be mended."""
    formula = repairs.formula
    seen: set[tuple[Finding, tuple[str, ...]]] = set()
    while True:
        formula.solve()
        draft = changed.copy()
        levels = [schedule(edits, draft) for edits in repairs.edits.values()]
        if None in levels:
            continue
        broken = findings(draft, repairs.relations) + repairs.undone(draft)
        if not broken and not formula.refused:
            return [step for steps in levels for step in steps or ()]
        known = len(seen)
        for each in broken:
            held = draft.levels[each.level].components
            names = (one if isinstance(one, str) else one.component for one in each.subjects)
            key = each, tuple(held[name].kind if name in held else "" for name in names)
            if key not in seen:
                seen.add(key)
                repairs.forbid(each, draft)
        if len(seen) == known:
            assert formula.refused, f"the formula allows {broken[0]}"
            return None
