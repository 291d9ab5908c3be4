"""Whether two business rules can apply at once and disagree, decided by the machine checker."""

import ast
import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, pairwise
from typing import Any

from tropism.core.errors import InputError, unknown
from tropism.core.expressions import TRUTHS, parse
from tropism.design import machines
from tropism.design.machines.rules import Blame
from tropism.design.requirements.boxes import boxes
from tropism.design.requirements.enterprise import Enterprise, Rule
from tropism.design.requirements.records import Finding

SECONDS = 30.0
"""For all the pairs of a model that need whole ranges searched; no pair gets over a third."""

_MACHINE = "two_rules_"


def check_rules(model: Enterprise, blame: Blame) -> None:
    """Refuse variables and rules that the checker would not take."""
    for name in model.variables:
        try:
            _network(model, "true", {name: None})
        except InputError as error:
            raise blame(["variables", name], _cause(error)) from None
    for name, rule in model.rules.items():
        for variable in rule.then:
            if variable not in model.variables:
                cause = unknown("variable", variable, model.variables)
                raise blame(["rules", name, "then", variable], cause)
        writes = [(["then", variable], text) for variable, text in rule.then.items()]
        for place, text in [(["when"], rule.when), *writes]:
            try:
                read = parse(text, model.variables, machines.GRAMMAR).names
            except InputError as error:
                raise blame(["rules", name, *place], str(error)) from None
            try:
                _network(model, text, dict.fromkeys(read))
            except InputError as error:
                raise blame(["rules", name, *place], _cause(error)) from None


def _cause(error: InputError) -> str:
    """Without the place in our own network."""
    return str(error).partition(": ")[2]


def contradictions(model: Enterprise, seconds: float = SECONDS) -> Iterator[Finding]:
    """A finding for each pair of rules that contradict, and `undecided` if time runs out."""
    left = seconds
    for (first, one), (second, other) in combinations(sorted(model.rules.items()), 2):
        disputed = [
            name for name in one.then if one.then[name] != other.then.get(name, one.then[name])
        ]
        if not disputed:
            continue
        clash = _clash(one, other, disputed)
        values, exact = _telling_values(model, clash)
        holds, witness = _search(model, clash, values, seconds / 3)
        if not holds and exact != set(values):
            start, settled = time.monotonic(), {name: values[name] for name in sorted(exact)}
            holds, witness = _search_widely(model, clash, settled, min(left, seconds / 3))
            left -= time.monotonic() - start
        if holds is None:
            yield {"rule": "undecided", "subjects": [first, second], "details": disputed}
        elif holds:
            fixed = {name: [value] for name, value in witness.items()}
            if len(disputed) > 1:
                disputed = [
                    name
                    for name in disputed
                    if _search(model, _clash(one, other, [name]), fixed, seconds / 3)[0]
                ]
            subjects = [first, second]
            yield Finding(
                rule="contradiction", subjects=subjects, details=disputed, witness=witness
            )


def _search_widely(
    model: Enterprise, clash: str, settled: Mapping[str, Sequence[int]], seconds: float
) -> tuple[bool | None, dict[str, int]]:
    """`_search` over the whole ranges of the variables that are not `settled`."""
    formula, end = parse(clash, None, machines.GRAMMAR), time.monotonic() + seconds
    whole = {name: _bounds(model, name) for name in sorted(formula.names)}
    for box in boxes(formula.tree, whole, formula.names - set(settled)):
        if (left := end - time.monotonic()) <= 0:
            return None, {}
        if box:
            values = {n: settled.get(n, range(low, high + 1)) for n, (low, high) in box.items()}
            holds, witness = _search(model, clash, values, left)
            if holds is not False:
                return holds, witness
    return False, {}


def _clash(one: Rule, other: Rule, disputed: Sequence[str]) -> str:
    def part(text: str) -> str:
        return f"({ast.unparse(parse(text, None, machines.GRAMMAR).tree)})"

    differ = " or ".join(f"{part(one.then[name])} != {part(other.then[name])}" for name in disputed)
    return f"{part(one.when)} and {part(other.when)} and ({differ})"


def _constants(node: ast.expr) -> list[int] | None:
    """The values of a literal, or of a list of them."""
    try:
        value = ast.literal_eval(node)
    except ValueError:
        return [0] if isinstance(node, ast.Name) and node.id in TRUTHS else None
    listed = list(value) if isinstance(value, list | tuple) else [value]
    return listed if all(isinstance(each, int) for each in listed) else None


def _telling_values(model: Enterprise, clash: str) -> tuple[dict[str, list[int]], set[str]]:
    """For each variable the values around its constants, and the variables that need no others.

    Those are only compared, with constants or with each other. A chain of k such variables
    fits within k of a constant or a bound.
    """
    formula = parse(clash, None, machines.GRAMMAR)
    marks: dict[str, set[int]] = {name: {0} for name in sorted(formula.names)}
    linked, loose = set(), set()
    for node in ast.walk(formula.tree):
        if isinstance(node, ast.Compare):
            for sides in pairwise([node.left, *node.comparators]):
                names = {s.id for s in sides if isinstance(s, ast.Name)} & formula.names
                found = [each for each in map(_constants, sides) if each is not None]
                inside = {n.id for s in sides for n in ast.walk(s) if isinstance(n, ast.Name)}
                for name in inside & formula.names:
                    marks[name].update(*found)
                if len(names) == 2:
                    linked |= names
                elif not found:
                    loose |= names
        elif not isinstance(node, ast.BoolOp) or not _is_truth(node, formula.tree):
            negated = isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)
            children = () if negated else ast.iter_child_nodes(node)
            loose |= {child.id for child in children if isinstance(child, ast.Name)}
    bounds = {name: _bounds(model, name) for name in marks}
    shared = {mark for name in linked for mark in (*marks[name], *bounds[name])}
    values = {}
    for name, (low, high) in bounds.items():
        reach, around = (len(linked), shared) if name in linked else (1, {*marks[name], low, high})
        near = {mark + step for mark in around for step in range(-reach, reach + 1)}
        values[name] = sorted(value for value in near if low <= value <= high)
    whole = {name for name, (low, high) in bounds.items() if len(values[name]) > high - low}
    return values, whole | (set(values) - loose - (linked if linked & loose else set()))


def _is_truth(node: ast.expr, within: ast.expr) -> bool:
    """Whether only the truth of `node` matters: `a or b` is a number where it is compared."""
    if isinstance(within, ast.UnaryOp) and isinstance(within.op, ast.Not):
        return _is_truth(node, within.operand)
    parts = within.values if isinstance(within, ast.BoolOp) else []
    return node is within or any(_is_truth(node, part) for part in parts)


def _bounds(model: Enterprise, name: str) -> tuple[int, int]:
    (slot,) = _network(model, "true", {name: None}).inputs
    return slot.low, slot.high


def _network(
    model: Enterprise, condition: str, values: Mapping[str, Sequence[int] | None]
) -> "machines.Network":
    """A machine that picks one of `values` for each variable, then tests the condition.

    A variable with a `range` for its values, or None for all, is an input, which costs no states.
    """
    declared = {name: model.variables[name].model_dump(exclude_none=True) for name in values}
    picked = {}
    for name, options in values.items():
        if isinstance(options, range):
            declared[name] = {"range": [options[0], options[-1]]}
        elif options is not None:
            picked[name] = options
    states = [f"s{at}" for at in range(len(picked) + 1)]
    transitions: list[dict[str, Any]] = [
        {"from": states[at], "to": states[at + 1], "do": {name: value}}
        for at, (name, options) in enumerate(picked.items())
        for value in options
    ]
    transitions.append({"from": states[-1], "to": "clash", "when": condition})
    return machines.build(
        {
            "schedule": "interleaved",
            "inputs": {name: each for name, each in declared.items() if name not in picked},
            "blackboard": {name: declared[name] for name in picked},
            "machines": {_MACHINE: {"states": [*states, "clash"], "transitions": transitions}},
        }
    )


def _search(
    model: Enterprise, clash: str, values: Mapping[str, Sequence[int] | None], seconds: float
) -> tuple[bool | None, dict[str, int]]:
    """Whether `clash` can hold, and the values for which it does."""
    network = _network(model, clash, values)
    outcome = network.check({"clash": {"reachable": f"{_MACHINE}.clash"}}, seconds=seconds)
    verdict = outcome["results"]["clash"]
    if not verdict["holds"]:
        return verdict["holds"], {}
    levels = {slot.name: slot.show(slot.initial) for slot in network.inputs}
    levels |= verdict["trace"][-1] | verdict["steps"][-1].get("inputs", {})
    return True, {name: levels[name] for name in values}
