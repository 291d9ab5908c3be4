"""From a solution of the formula to operations, in an order in which each can be applied."""

from tropism.core.errors import InputError
from tropism.design.architecture.edits import Edits, Fate, Node
from tropism.design.architecture.model import ASSEMBLY, CONFIGURATION, SPECIFICATION, Model
from tropism.design.architecture.operations import apply
from tropism.design.architecture.results import Operation


def schedule(edits: Edits, draft: Model) -> list[Operation] | None:
    """Apply a level's edits to `draft`. If no order allows them, forbid them and return None."""
    holds, done = edits.formula.holds, []

    def attempt(operation: Operation) -> bool:
        operation = {"op": operation["op"], "level": edits.where} | operation
        try:
            apply(draft, operation, edits.repository.relations)
        except InputError:
            return False
        done.append(operation)
        return True

    for (client, server), cut in edits.cuts.items():
        if holds(cut):
            attempt({"op": "disconnect", "client": str(client), "server": str(server)})
    fates = sorted((f for f, made in edits.fates.items() if holds(made)), key=lambda f: -f.removed)
    waiting = {fate: _steps(edits, fate) for fate in fates}
    detours = {name for name, made in edits.detours.items() if holds(made)}
    while waiting:
        if fate := next((f for f, steps in waiting.items() if attempt(steps[0])), None):
            del waiting[fate][0]
            if not waiting[fate]:
                del waiting[fate]
        elif fate := next((each for each in waiting if each.name in detours), None):
            detours.remove(fate.name)
            spare = edits.spare(fate.name)
            if spare and attempt({"op": "replace", "name": fate.name, "by": spare.kind}):
                waiting[fate][0]["name"] = spare.kind
        else:
            _forbid(edits, list(waiting))
            return None
    for node, added in edits.additions.items():
        if holds(added):
            attempt(_addition(edits, node))
    for link, made in edits.connects.items():
        if holds(made):
            client, server = link.connection
            attempt({"op": "connect", "client": str(client), "server": str(server)})
    return done


def _steps(edits: Edits, fate: Fate) -> list[Operation]:
    name, by, removed = fate
    steps = [] if name in edits.level.components else [{"op": "add", "name": name}]
    if by:
        steps.append({"op": "replace", "name": name, "by": by.kind})
        name = by.kind if edits.where == CONFIGURATION else name
    return steps + [{"op": "remove", "name": name}] * removed


def _addition(edits: Edits, node: Node) -> Operation:
    name, component = node
    operation: Operation = {"op": "add", "name": name}
    if edits.where == ASSEMBLY:
        operation["class"] = component.kind
    elif edits.where == SPECIFICATION:
        ports = {"provides": component.provides, "requires": component.requires}
        operation |= {key: dict(each) for key, each in ports.items() if each}
    return operation


def _forbid(edits: Edits, stuck: list[Fate]) -> None:
    """These fates wait for each other, or for a class that stays. One of them must give."""
    formula = edits.formula
    names = [fate.name for fate in stuck]
    targets = [fate.by.kind for fate in stuck if fate.by and edits.where == CONFIGURATION]
    for name in names if edits.where == CONFIGURATION else ():
        if name not in edits.detours and edits.spare(name):
            edits.detours[name] = formula.cost()
    involved = [edits.fates[fate] for fate in stuck]
    involved += [edits.detours[name] for name in names if name in edits.detours]
    involved += [edits.moved(name) for name in targets if name in edits.level.components]
    cuts = [edits.cut(each) for name in names + targets for each in edits.touching.get(name, ())]
    involved += [each for each in cuts if not formula.holds(each)]
    formula.add(*(-each if formula.holds(each) else each for each in involved))
