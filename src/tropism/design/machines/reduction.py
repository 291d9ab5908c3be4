"""Verdicts on a network: from all its states, or by partial-order reduction if they are too many.

The reduction is by ample sets (Peled, 1993). Where a machine's next moves concern no other machine
and no property, they alone are followed. That keeps deadlocks, faults, reachable conditions and
LTL without X, but neither the count of states nor the length of traces.
"""

from collections.abc import Mapping

from tropism.design.machines.checker import decide
from tropism.design.machines.compiled import Compiled
from tropism.design.machines.independence import cells, private_states, subterms
from tropism.design.machines.results import Outcome
from tropism.design.machines.rules import Rule
from tropism.design.machines.search import explore, least_size
from tropism.design.machines.space import Budget


def check_network(
    network: Compiled, rules: Mapping[str, Rule], budget: Budget, exact_states: int
) -> Outcome:
    """Decide the rules, with the reduction only if there are more than `exact_states` states."""
    kept = {name: rule for name, rule in rules.items() if _survives_reduction(rule)}
    visible = cells(term for rule in kept.values() for term in rule.terms)
    private = private_states(network.accesses, visible) if network.tables.interleaved else set()

    def search(some: Mapping[str, Rule], within: Budget, reducing: bool) -> Outcome:
        edges = any(rule.kind == "ltl" for rule in some.values())
        return decide(explore(network, within, edges, private if reducing else ()), some)

    if not private or network.tables.machines < 2:
        return search(rules, budget, reducing=False)
    all_kept, reduced = len(kept) == len(rules), None
    if all_kept and least_size(network, private) > min(exact_states, budget.states):
        reduced = search(kept, budget, reducing=True)
        if not any("trace" in each for each in reduced["results"].values()):
            return {**reduced, "reduced": True}
    full = search(rules, budget.within(exact_states) if all_kept else budget, reducing=False)
    if full["complete"] or (budget.overdue and not reduced):
        return full
    reduced = reduced or search(kept, budget, reducing=True)
    results = {
        name: reduced["results"].get(name, verdict) if verdict["holds"] is None else verdict
        for name, verdict in full["results"].items()
    }
    complete = reduced["complete"] and all_kept
    return Outcome(states=reduced["states"], complete=complete, results=results, reduced=True)


def _survives_reduction(rule: Rule) -> bool:
    counts_steps = any(term.operation == "X" for term in subterms(rule.terms))
    return rule.kind != "ltl" or not (rule.fair or counts_steps)
