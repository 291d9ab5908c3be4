"""The shortest plan: solve, replay the draft through the checker, add what it breaks, repeat."""

import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from tropism.core.errors import InputError
from tropism.design.architecture.formula import Formula, OutOfTimeError
from tropism.design.architecture.model import Finding, Model
from tropism.design.architecture.operations import evolve
from tropism.design.architecture.relations import Catalogue, Relations
from tropism.design.architecture.repairs import Repairs
from tropism.design.architecture.results import Operation, Plan, reported
from tropism.design.architecture.rules import findings
from tropism.design.architecture.schedule import schedule

FINISHING_SHARE = 0.1
"""The share of the time limit that is kept for each of two tries to finish some plan."""
LEAST_FINISHING_SECONDS = 2.0
"""Each try gets this long, however short the limit."""
FEW_SUBSTITUTES = 3
"""For each class, in the last try: it is interchangeable classes that make a formula large.

Before that comes the shortest plan that replaces nothing, which is quick to find for that reason.
"""


def plan(
    model: Model,
    change: Iterable[Mapping[str, Any]] = (),
    revise: bool = False,
    seconds: float = 60,
) -> Plan:
    """Find the fewest operations that leave no finding after a change, and do not undo it.

    Parameters
    ----------
    model
        The architecture, which is left as it is.
    change
        Operations to apply first, each a dictionary with `op` and `level`.
    revise
        Whether the plan may edit the specification.
    seconds
        The time limit. Its last fifth, or 4 s if that is more, goes to finding any plan at all.

    Returns
    -------
    Plan
        `shortest` is false if time ran out. With no plan, `findings` lists what blocks it.

    Raises
    ------
    InputError
        If an operation of the change cannot be applied, or `seconds` is not positive.
    """
    if not seconds > 0:
        raise InputError(f"seconds is {seconds}; expected more than 0")
    formula = Formula(time.monotonic() + seconds * (1 - 2 * FINISHING_SHARE))
    finishing = max(seconds * FINISHING_SHARE, LEAST_FINISHING_SECONDS)
    changed, relations = evolve(model, change), Relations(model)
    found = findings(changed, relations)
    if not found:
        return {"plan": [], "shortest": True}
    if changed.clashes:
        return {"plan": None, "shortest": True, "findings": reported(changed.clashes)}

    def repairs(formula: Formula, most_substitutes: int | None = None) -> Repairs:
        repository = Catalogue(relations, model.repository.values(), most_substitutes)
        return Repairs(formula, repository, model, changed, found, revise)

    whole = repairs(formula)
    try:
        steps, shortest = _search(whole, changed), formula.exact
    except OutOfTimeError:
        steps, shortest = _finish(whole, changed, finishing), False
        if not formula.refused:
            end = time.monotonic() + finishing
            with suppress(OutOfTimeError):
                unreplaced = _search(repairs(Formula(end - finishing / 2), 0), changed)
                steps = min(filter(None, (steps, unreplaced)), key=len, default=None)
            if steps is None:
                few = repairs(Formula(0), FEW_SUBSTITUTES)
                steps = _finish(few, changed, end - time.monotonic())
    if formula.refused:
        blocking = (each for each, demand in whole.demands.items() if demand in formula.refused)
        return {"plan": None, "shortest": True, "findings": reported(blocking)}
    if steps is None:
        return {"plan": None, "shortest": False, "findings": []}
    return {"plan": steps, "shortest": shortest}


def _finish(repairs: Repairs, changed: Model, seconds: float) -> list[Operation] | None:
    """Any plan that turns up soon."""
    repairs.formula.settle()
    repairs.formula.deadline = time.monotonic() + seconds
    try:
        return _search(repairs, changed)
    except OutOfTimeError:
        return None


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
            key = each, tuple(held[name].kind if name in held else "" for name in each.components)
            if key not in seen:
                seen.add(key)
                repairs.forbid(each, draft)
        if len(seen) == known:
            assert formula.refused, f"the formula allows {broken[0]}"
            return None
