"""Runs that break an LTL formula: accepting cycles in the product of states and automaton.

The product is never stored. Its vertex v is state `v // nodes` in node `v % nodes`.
"""

from typing import Any, NamedTuple

import numpy as np

from tropism.core.compiled import kernel
from tropism.core.errors import InputError
from tropism.design.machines.buchi import FALSE, OWED, TRUE, Automaton, negation
from tropism.design.machines.space import Graph, Indices, Space
from tropism.design.machines.stepping import Integers

MAX_VERTICES = 2**29
# What a walk looks for: an accepting component, a vertex that does not owe an until, an edge that
# is fair to a machine, or one vertex.
ACCEPTING, PAID, FAIR, VERTEX = range(4)

Move = tuple[int, int]
"""A vertex or state, and the machine that moves out of it."""


class Product(NamedTuple):
    """`marks` is 0 for a vertex not met, the number of its component if that accepts, else -1."""

    graph: Graph
    automaton: Automaton
    labels: Integers
    marks: Indices


@kernel(_nrt=False, forceinline=True)
def _successor(product: Product, edge: int, arc: int) -> int:
    """The vertex that an edge of the graph and an arc of the automaton lead to, or -1."""
    nodes, state = product.automaton.nodes, product.graph.targets[edge]
    node, label = product.automaton.targets[arc], product.labels[state]
    if nodes[node, TRUE] & ~label or nodes[node, FALSE] & label:
        return -1
    return int(state * len(nodes) + node)


@kernel(_nrt=False)
def _accepts(product: Product, members: Indices, low: int, high: int, denied: Integers) -> bool:
    """Whether a component has a cycle that pays every until and is fair to every machine.

    `denied[m]` counts the vertices so far, if in all of them m could move and did not.
    """
    graph, automaton, size = product.graph, product.automaton, len(product.automaton.nodes)
    owed, cyclic = -1, False
    for at in range(low, high):
        owed &= automaton.nodes[members[at] % size, OWED]
    if owed:
        return False
    for machine in range(len(denied)):
        denied[machine] = 0
    for at in range(low, high):
        state, node = members[at] // size, members[at] % size
        for edge in range(graph.first[state], graph.first[state + 1]):
            inside, mover = False, graph.movers[edge]
            for arc in range(automaton.first[node], automaton.first[node + 1]):
                other = _successor(product, edge, arc)
                inside |= other >= 0 and product.marks[other] == product.marks[members[at]]
            cyclic |= inside
            if 0 <= mover < len(denied) and (inside or denied[mover] == at - low):
                denied[mover] = -1 if inside else at - low + 1
    for machine in range(len(denied)):
        cyclic &= denied[machine] != high - low
    return cyclic


@kernel(_nrt=False)
def _mark(
    product: Product, root: int, order: Indices, held: Indices, calls: Integers, denied: Integers
) -> bool:
    """Tarjan's search for components from `root`. Says whether any accepts.

    A row of `calls` is a vertex, its next edge and arc, and the lowest `order` that it reaches.
    """
    graph, automaton, marks = product.graph, product.automaton, product.marks
    size, depth, count, accepted, entering = len(automaton.nodes), -1, 0, False, root
    while entering >= 0 or depth >= 0:
        if entering >= 0:
            held[count] = entering
            count += 1
            depth += 1
            order[entering] = calls[depth, 3] = count
            calls[depth, 0], calls[depth, 1] = entering, graph.first[entering // size]
            calls[depth, 2], entering = automaton.first[entering % size], -1
        vertex, edge, arc, lowest = (
            calls[depth, 0],
            calls[depth, 1],
            calls[depth, 2],
            calls[depth, 3],
        )
        state, node = vertex // size, vertex % size
        while edge < graph.first[state + 1] and entering < 0:
            if arc == automaton.first[node + 1]:
                edge, arc = edge + 1, automaton.first[node]
                continue
            other = _successor(product, edge, arc)
            arc += 1
            if other >= 0 and marks[other] == 0:
                if order[other] == 0:
                    entering = other
                elif order[other] < lowest:
                    lowest = order[other]
        calls[depth, 1], calls[depth, 2], calls[depth, 3] = edge, arc, lowest
        if entering >= 0:
            continue
        depth -= 1
        if lowest < order[vertex]:
            calls[depth, 3] = min(calls[depth, 3], lowest)
            continue
        for at in range(lowest - 1, count):
            marks[held[at]] = vertex + 1
        if _accepts(product, held, lowest - 1, count, denied):
            accepted = True
        else:
            for at in range(lowest - 1, count):
                marks[held[at]] = -1
        count = lowest - 1
    return accepted


@kernel(_nrt=False)
def _walk(
    product: Product, queue: Indices, sources: int, goal: int, which: int, came: Indices
) -> tuple[int, int, int]:
    """Breadth first from the head of `queue` to an edge that meets a goal: vertex, mover, end.

    `came` gets, for each vertex met, the one before it plus one, and the mover between them.
    """
    graph, automaton, marks = product.graph, product.automaton, product.marks
    size, head, tail = len(automaton.nodes), 0, sources
    while head < tail:
        vertex = queue[head]
        head += 1
        state, node, rests = vertex // size, vertex % size, True
        for edge in range(graph.first[state], graph.first[state + 1]):
            rests &= graph.movers[edge] != which
        for edge in range(graph.first[state], graph.first[state + 1]):
            for arc in range(automaton.first[node], automaton.first[node + 1]):
                other, mover = _successor(product, edge, arc), graph.movers[edge]
                if other < 0 or (goal != ACCEPTING and marks[other] != marks[vertex]):
                    continue
                if (
                    (goal == ACCEPTING and marks[other] > 0)
                    or (goal == PAID and not automaton.nodes[other % size, OWED] & which)
                    or (goal == FAIR and (rests or mover == which))
                    or (goal == VERTEX and other == which)
                ):
                    return vertex, mover, other
                if came[other, 0] == 0:
                    came[other, 0], came[other, 1], queue[tail] = vertex + 1, mover, other
                    tail += 1
    return -1, -1, -1


def _route(product: Product, sources: list[int], goal: int, which: int) -> tuple[list[Move], int]:
    """The moves of a shortest walk to a goal, and the vertex where it ends."""
    queue, came = (
        np.empty(len(product.marks), np.int32),
        np.zeros((len(product.marks), 2), np.int32),
    )
    queue[: len(sources)], came[sources, 0] = sources, -1
    vertex, mover, end = _walk(product, queue, len(sources), goal, which, came)
    moves = [(vertex, mover)]
    while came[vertex, 0] > 0:
        vertex, mover = int(came[vertex, 0]) - 1, int(came[vertex, 1])
        moves.append((vertex, mover))
    return moves[::-1], end


def _cycle(product: Product, start: int, machines: int) -> list[Move]:
    """From `start` back to it, by way of whatever the run still owes."""
    (graph, automaton, _, _), size = product, len(product.automaton.nodes)
    owed, waiting = int(automaton.nodes[start % size, OWED]), set(range(machines))
    cycle: list[Move] = []
    end = start
    while not cycle or end != start or owed or waiting:
        goal = (
            (PAID, owed & -owed) if owed else (FAIR, min(waiting)) if waiting else (VERTEX, start)
        )
        moves, end = _route(product, [end], *goal)
        cycle += moves
        owed &= int(automaton.nodes[end % size, OWED])
        for vertex, mover in moves:
            owed &= int(automaton.nodes[vertex % size, OWED])
            able = graph.movers[graph.first[vertex // size] : graph.first[vertex // size + 1]]
            waiting &= set(able.tolist()) - {mover}
    return cycle


def find_lasso(space: Space, term: Any, fair: bool) -> tuple[list[Move], int] | None:
    """A run that breaks `term`, as moves and the index that follows the last; None if none does."""
    automaton, atoms = negation(term)
    size, labels = len(automaton.nodes), space.truths(atoms)
    vertices = size * len(labels)
    if vertices > MAX_VERTICES:
        raise InputError(
            f"its automaton times the states passes the limit of {MAX_VERTICES:,}; split it"
        )
    product = Product(space.graph, automaton, labels, np.zeros(vertices, np.int32))
    machines = int(space.graph.movers.max(initial=-1)) + 1 if fair else 0
    roots = [
        node
        for node in automaton.targets[: automaton.first[1]].tolist()
        if not automaton.nodes[node, TRUE] & ~labels[0] | automaton.nodes[node, FALSE] & labels[0]
    ]
    if not _mark_all(product, roots, machines):
        return None
    inside = [root for root in roots if product.marks[root] > 0]
    stem, start = ([], inside[0]) if inside else _route(product, roots, ACCEPTING, 0)
    stem, cycle = (
        [(vertex // size, mover) for vertex, mover in moves]
        for moves in (stem, _cycle(product, start, machines))
    )
    length = len(cycle)
    period = next(n for n in range(1, length + 1) if not length % n and cycle[n:] == cycle[:-n])
    moves, loop = stem + cycle[:period], len(stem)
    while loop and moves[loop - 1] == moves[-1]:  # the automaton may lag behind the states
        moves.pop()
        loop -= 1
    return moves, loop


def _mark_all(product: Product, roots: list[int], machines: int) -> bool:
    vertices, accepted = len(product.marks), False
    order, held = np.zeros(vertices, np.int32), np.empty(vertices, np.int32)
    calls, denied = np.empty((vertices, 4), np.int64), np.zeros(machines, np.int64)
    for root in roots:
        if not product.marks[root]:
            accepted |= _mark(product, root, order, held, calls, denied)
    return accepted
