"""Verdicts on a chart, each with a trace that a new session has replayed."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, cast

import numpy as np

from tropism.core.errors import InputError, Interrupted
from tropism.design.machines.assembly import Slot, matrix
from tropism.design.machines.checker import decide
from tropism.design.machines.results import Outcome, State, Step, StepError, Verdict
from tropism.design.machines.rules import Vocabulary
from tropism.design.machines.scxml import zones
from tropism.design.machines.scxml.effort import Effort
from tropism.design.machines.scxml.events import SECOND
from tropism.design.machines.scxml.exploration import Exploration, Move, is_whole
from tropism.design.machines.scxml.library import Definition
from tropism.design.machines.scxml.session import Session
from tropism.design.machines.scxml.stimuli import Alphabet
from tropism.design.machines.space import Budget, Graph, Space


def check_chart(
    definition: Definition,
    events: Sequence[str] | None,
    properties: Mapping[str, Any] | None,
    budget: Budget,
    effort: Effort,
) -> Outcome:
    """Decide a chart's rules. A step is an outside event or a timer, with all that it sets off."""
    alphabet = Alphabet(definition.nodes, events)
    formulas = [each for given in (properties or {}).values() for each in _formulas(given)]
    read = set(re.findall(r"\w+", " ".join(formulas)))
    search = Exploration(definition, alphabet, read, budget, effort)
    finished, interrupted = budget.spend(search.run)
    doubts = [*search.doubts]
    space, vocabulary = _space(search, definition, finished and not doubts)
    rules = {name: replace(rule, fair=True) for name, rule in vocabulary.read(properties).items()}
    outcome = decide(space, rules)
    for name, given in (properties or {}).items():
        verdict, passed = outcome["results"][name], _only_passed_through(given, search)
        if passed and verdict["holds"] is not None and "trace" not in verdict:
            reason = f'"{passed[0]}" is entered and left within a step, where no property sees it'
            outcome["results"][name] = {"holds": None, "reason": reason}
    for name, verdict in outcome["results"].items():
        if name in search.broken and search.broken[name].cause:
            verdict["cause"] = search.broken[name].cause
        if "trace" in verdict and not _confirm(verdict, search, definition):
            outcome["results"][name] = verdict = {"holds": None}
            doubts.append(f"a trace for {name} did not replay")
        if verdict["holds"] is None and doubts:
            verdict["reason"] = "; ".join(doubts)
    if interrupted:
        raise Interrupted(outcome)
    return outcome


def _formulas(given: Any) -> list[str]:
    values = given.values() if isinstance(given, Mapping) else ()
    return [each for each in values if isinstance(each, str)]


def _only_passed_through(given: Any, search: Exploration) -> list[str]:
    """The states of a property that the chart enters, but never rests in.

    Nothing is proved about these, since the property would take them for unreachable.
    """
    named = set(re.findall(r"\w+", " ".join(_formulas(given))))
    rested = {node for each in search.found for node in each.snapshot.chart.configuration}
    passed = search.session.chart.entered - rested
    return sorted(node.id for node in passed if re.sub(r"\W", "_", node.id) in named)


def _space(search: Exploration, definition: Definition, complete: bool) -> tuple[Space, Vocabulary]:
    """Properties read a state's id as a truth, and the data that are always whole numbers."""
    found = search.found
    columns: dict[str, list[Any]] = {
        node.id: [node in each.snapshot.chart.configuration for each in found]
        for node in definition.nodes[1:]
    }

    def show(state: int) -> State:
        search.session.restore(found[state].snapshot)
        return search.session.state

    def step(source: int, target: int, mover: int) -> Step | None:
        """The move stands in for the step, until `_confirm` gives it a time."""
        edges = search.edges[source]
        moves = [move for (end, _), move in edges.items() if end == target]
        return cast(Step | None, edges.get((target, mover), moves[0]))

    names: dict[str, Any] = dict.fromkeys(show(0).keys() - {"active"}, 0)
    for name in {name for each in found for name in each.values}:
        values = [each.values.get(name) for each in found]
        if all(map(is_whole, values)):
            columns[name] = values
        else:
            names[name] = InputError(f'"{name}" is not always a whole number or a truth')
    slots = [Slot(name, min(each), max(each), 0) for name, each in columns.items()]
    terms = {slot.name: slot.term(at) for at, slot in enumerate(slots)}
    names |= {re.sub(r"\W", "_", name): term for name, term in terms.items()} | terms
    counts = [0, *map(len, search.edges), *[0] * (len(found) - len(search.edges))]
    ends = np.array([edge for edges in search.edges for edge in edges], np.int32).reshape(-1, 2)
    space = Space(
        states=np.ascontiguousarray(np.array(list(columns.values()), np.int64).T),
        parents=np.array(search.parents, np.int32),
        complete=complete,
        interrupted=False,
        slots=slots,
        fields=matrix([(0, 0, word, 0, -1) for word in range(len(slots))], 5),
        graph=Graph(np.cumsum(counts), ends[:, 0].copy(), ends[:, 1].copy()),
        broken={
            rule: (breach.state, cast(Step | None, breach.move))
            for rule, breach in search.broken.items()
        },
        show=show,
        step=step,
    )
    return space, Vocabulary(names)


def _confirm(verdict: Verdict, search: Exploration, definition: Definition) -> bool:
    """Turn a verdict's moves into timed steps, and say whether a new session follows its trace."""
    moves = cast(list[Move], verdict["steps"])
    times = zones.schedule([search.start, *(move.timing for move in moves)])
    if times is None:
        return False
    timed = search.session.mail.timers_set > 0
    waits = [(late - early) / SECOND if timed else None for early, late in pairwise(times)]
    steps = verdict["steps"] = [_step(*each) for each in zip(moves, waits, strict=True)]
    session = Session(definition, checking=True)
    try:
        session.settle()
        for at, expected in enumerate(verdict["trace"]):
            if json.dumps(session.state) != json.dumps(expected):
                return False
            session.replay(steps[at : at + 1])
    except StepError as error:
        return "stable" in error.rules and session.steps == len(steps)
    return True


def _step(move: Move, wait: float | None) -> Step:
    if move.timing.fires is not None:
        return {"timer": move.event}
    step: Step = {"event": move.event}
    if move.data is not None:
        data = json.loads(move.data)
        if data and isinstance(data, dict):
            step["inputs"] = data
        else:
            step["data"] = data
    if wait is not None:
        step["after"] = wait
    return step
