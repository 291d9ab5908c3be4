"""The rules of networks over plain dictionaries. Python itself evaluates the formulas."""

from functools import cache
from itertools import product
from types import SimpleNamespace

import networkx as nx


@cache
def _code(text):
    return compile(text, "formula", "eval")


def value(document, text, state, owner=None, inputs=()):
    names = {"true": True, "false": False, **state, **dict(inputs)}
    for name, machine in document["machines"].items():
        data = {key: state[f"{name}.{key}"] for key in machine.get("data", {})}
        names[name] = SimpleNamespace(**{s: state[name] == s for s in machine["states"]}, **data)
        names |= data if name == owner else {}
    return eval(_code(str(text)), names)


def variables(document):
    data = {
        f"{name}.{key}": variable
        for name, machine in document["machines"].items()
        for key, variable in machine.get("data", {}).items()
    }
    return data | document.get("blackboard", {})


def values(variable):
    if isinstance(variable, bool):
        return [False, True]
    return range(variable["range"][0], variable["range"][1] + 1)


def first_state(document):
    control = {name: machine["initial"] for name, machine in document["machines"].items()}
    declared = variables(document).items()
    return control | {name: v if isinstance(v, bool) else v["initial"] for name, v in declared}


def attempt(document, state, owner, move, events, inputs):
    """None if the transition is not enabled; else its writes, and whether they are in range."""
    if move["from"] != state[owner] or move.get("event") not in (None, *events):
        return None
    try:
        if not value(document, move.get("when", True), state, owner, inputs):
            return None
    except ZeroDivisionError:
        return {}, False
    writes, fits, declared = {owner: move["to"]}, True, variables(document)
    for target, text in move.get("do", {}).items():
        name = target if target in declared else f"{owner}.{target}"
        try:
            writes[name] = value(document, text, state, owner, inputs)
            fits &= writes[name] in values(declared[name])
        except ZeroDivisionError:
            fits = False
    return writes, fits


def tick(document, state, event, inputs):
    """The stable state or None, the rules broken, and whether anything was enabled."""
    seen, events = [], (event, "tick")
    while True:
        writes, broken = {}, set()
        for owner, machine in document["machines"].items():
            tries = (
                attempt(document, state, owner, m, events, inputs) for m in machine["transitions"]
            )
            own, fits = next(filter(None, tries), ({}, True))
            if not fits:
                broken.add("in_range")
            if any(writes.setdefault(name, new) != new for name, new in own.items()):
                broken.add("no_conflict")
        if broken:
            return None, broken, True
        if not writes:
            return state, broken, bool(seen)
        state, events = state | writes, ()
        if state in seen:
            return None, {"stable"}, True
        seen.append(state)


def steps(document, state):
    """Each step as: successor or None, rules broken, whether anything was enabled, and mover."""
    declared, events = document.get("inputs", {}), document.get("events", [])
    for levels in product(*map(values, declared.values())):
        inputs = dict(zip(declared, levels, strict=True))
        if document.get("schedule") != "interleaved":
            yield from ((*tick(document, state, event, inputs), None) for event in (None, *events))
            continue
        for owner, machine in document["machines"].items():
            for move in machine["transitions"]:
                if tried := attempt(document, state, owner, move, ("tick", *events), inputs):
                    writes, fits = tried
                    yield (
                        (state | writes, (), True, owner)
                        if fits
                        else (None, {"in_range"}, True, owner)
                    )


def explore(document):
    """States in breadth-first order, their depths, their edges, and each rule's first depth."""
    states, depths, edges, broken = [first_state(document)], [0], [], {}
    numbers = {tuple(states[0].values()): 0}
    for at, state in enumerate(states):
        found, out = list(steps(document, state)), set()
        rests = all(state[name] in m.get("final", ()) for name, m in document["machines"].items())
        if not rests and not any(enabled for _, _, enabled, _ in found):
            broken.setdefault("no_deadlock", depths[at])
        for after, rules, _, mover in found:
            broken = dict.fromkeys(rules, depths[at]) | broken
            if after is not None:
                if numbers.setdefault(tuple(after.values()), len(states)) == len(states):
                    states.append(after)
                    depths.append(depths[at] + 1)
                out.add((numbers[tuple(after.values())], mover))
        edges.append(out or {(at, None)})
    return SimpleNamespace(states=states, depths=depths, edges=edges, broken=broken)


def true_on_lasso(document, tree, trace, loop):
    """The truth of an LTL formula at each position of a run that repeats from `loop`."""
    if isinstance(tree, str):
        return [bool(value(document, tree, state)) for state in trace]
    operator, *parts = tree[0], *(true_on_lasso(document, part, trace, loop) for part in tree[1:])
    after, truths = [*range(1, len(trace)), loop], [operator == "G"] * len(trace)
    for _ in range(len(trace) + 1):
        truths = [
            _now(
                operator,
                [part[at] for part in parts],
                (parts[0] if operator == "X" else truths)[then],
            )
            for at, then in enumerate(after)
        ]
    return truths


def _now(operator, parts, later):
    """A formula's truth, from its parts' and from what it asks of the next position."""
    a, b = parts[0], parts[-1]
    return {
        "not": not a,
        "and": a and b,
        "or": a or b,
        "X": later,
        "G": a and later,
        "F": a or later,
        "U": b or (a and later),
    }[operator]


def _parts(tree):
    return [tree] if isinstance(tree, str) else [tree, *(x for p in tree[1:] for x in _parts(p))]


def ltl_holds(document, space, tree, fair):
    """Lichtenstein and Pnueli's check: each state with every guess at what is true next."""
    temporal = list({t: 0 for t in _parts(tree) if not isinstance(t, str) and t[0] in "GFXU"})
    guesses = list(product([False, True], repeat=len(temporal)))

    @cache
    def true(part, state, guess):
        if isinstance(part, str):
            return bool(value(document, part, space.states[state]))
        later = part in temporal and guess[temporal.index(part)]
        return _now(part[0], [true(each, state, guess) for each in part[1:]], later)

    graph = nx.MultiDiGraph()
    graph.add_edges_from(("start", (0, g)) for g in guesses if not true(tree, 0, g))
    for state, edges in enumerate(space.edges):
        for (target, mover), guess in product(edges, guesses):
            before = tuple(true(t[1] if t[0] == "X" else t, target, guess) for t in temporal)
            graph.add_edge((state, before), (target, guess), mover=mover)
    reached = graph.subgraph(nx.descendants(graph, "start") if "start" in graph else ()).copy()
    for group in nx.strongly_connected_components(reached):
        movers = {m for _, end, m in reached.edges(group, data="mover") if end in group}
        kept = all(
            any(
                true(t, *v) or not true(t[1], *v)
                if t[0] == "G"
                else not true(t, *v) or true(t[-1], *v)
                for v in group
            )
            for t in temporal
            if t[0] != "X"
        )
        always_able = set.intersection(*({m for _, m in space.edges[s]} for s, _ in group))
        if movers and kept and (not fair or always_able <= movers):
            return False
    return True
