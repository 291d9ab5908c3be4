"""The shortest plan: solve, replay the draft through the checker, add what it breaks, repeat."""

import time
from collections.abc import Iterable, Mapping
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

GRACE_SECONDS = 10.0
"""After the limit, for each of two tries to finish some plan."""
FEW_SUBSTITUTES = 3
"""For each class, in the second try: it is interchangeable classes that make a formula large."""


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

    def repairs(formula: Formula, most_substitutes: int | None = None) -> Repairs:
        repository = Catalogue(relations, model.repository.values(), most_substitutes)
        return Repairs(formula, repository, model, changed, found, revise)

    whole = repairs(formula)
    try:
        steps, shortest = _search(whole, changed), formula.exact
    except OutOfTimeError:
        steps, shortest = _finish(whole, changed), False
        if steps is None and not formula.refused:
            steps = _finish(repairs(Formula(0), FEW_SUBSTITUTES), changed)
    if formula.refused:
        blocking = (each for each, demand in whole.demands.items() if demand in formula.refused)
        return {"plan": None, "shortest": True, "findings": reported(blocking)}
    if steps is None:
        return {"plan": None, "shortest": False, "findings": []}
    return {"plan": steps, "shortest": shortest}


def _finish(repairs: Repairs, changed: Model) -> list[Operation] | None:
    """Any plan that turns up soon."""
    repairs.formula.settle()
    repairs.formula.deadline = time.monotonic() + GRACE_SECONDS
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
            names = (one if isinstance(one, str) else one.component for one in each.subjects)
            key = each, tuple(held[name].kind if name in held else "" for name in names)
            if key not in seen:
                seen.add(key)
                repairs.forbid(each, draft)
        if len(seen) == known:
            assert formula.refused, f"the formula allows {broken[0]}"
            return None
