"""Verdicts and traces from an explored state space."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from tropism.core.errors import InputError, Interrupted
from tropism.design.machines.lassos import find_lasso
from tropism.design.machines.results import BUILT_IN, Outcome, Step, Verdict
from tropism.design.machines.rules import Rule
from tropism.design.machines.space import Space


def decide(space: Space, rules: Mapping[str, Rule]) -> Outcome:
    """A verdict for each built-in rule and each of `rules`."""
    results: dict[str, Verdict] = {name: _unrefuted(space) for name in BUILT_IN}
    for name, (state, step) in space.broken.items():
        results[name] = _traced(space, False, state, [] if step is None else [step])
    for name, rule in rules.items():
        try:
            results[name] = _DECIDERS[rule.kind](space, rule)
        except InputError as error:
            raise InputError(f"properties.{name}: {error}") from None
    outcome = Outcome(states=len(space.states), complete=space.complete, results=results)
    if space.interrupted:
        raise Interrupted(outcome)
    return outcome


def _unrefuted(space: Space) -> Verdict:
    return {"holds": True} if space.complete else _undecided()


def _undecided() -> Verdict:
    return {"holds": None, "reason": "the search stopped early; see --max-states and --seconds"}


def _traced(space: Space, holds: bool, state: int, then: Sequence[Step] = ()) -> Verdict:
    path = space.path(state)
    steps = [space.step(source, target, -1) or {} for source, target in pairwise(path)]
    return {"holds": holds, "trace": [space.show(each) for each in path], "steps": [*steps, *then]}


def _always(space: Space, rule: Rule) -> Verdict:
    truths = space.truths(rule.terms)
    return _unrefuted(space) if truths.all() else _traced(space, False, int(truths.argmin()))


def _reachable(space: Space, rule: Rule) -> Verdict:
    """With several objects, the trace is that of the last to get there."""
    furthest = 0
    for term in rule.terms:
        truths = space.truths([term])
        if not truths.any():
            return {"holds": False} if space.complete else _undecided()
        furthest = max(furthest, int(truths.argmax()))
    return _traced(space, True, furthest)


def _ltl(space: Space, rule: Rule) -> Verdict:
    for term in rule.terms:
        if lasso := find_lasso(space, term, rule.fair):
            moves, loop = lasso
            ends = [state for state, _ in (*moves[1:], moves[loop])]
            steps = [
                space.step(state, end, mover)
                for (state, mover), end in zip(moves, ends, strict=True)
            ]
            return {
                "holds": False,
                "trace": [space.show(state) for state, _ in moves],
                "steps": [step for step in steps if step is not None],
                "loop": loop,
            }
    return _unrefuted(space)


_DECIDERS = {"always": _always, "reachable": _reachable, "ltl": _ltl}
