"""A problem as the arrays that the search reads, and the state in which a search can pause.

A *lever* is an action with one criterion that it supports. The criterion has the lever's degree
of belief when the action is in the plan and none of the lever's *spoilers* is: the actions that
harm the criterion as strongly and, for a pessimist, those that support it more weakly. Sets of
actions are rows of 64-bit words.
"""

from collections.abc import Collection, Mapping
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tropism.core.choquet import Floats, members
from tropism.decide.improvement.problem import Problem

Ints = NDArray[np.int64]

OPEN, ACHIEVED, GIVEN_UP, SHIELDED, EXPOSED = range(5)
"""The status of a criterion. One that is given up will not reach the level of the search. Later
it may be shielded from harm by a lever below that level, or be exposed to it for good."""
GIVE_UP = -1
"""Stands for a lever, in the branch that takes none."""
UNSEEN = -1
NEED, BUDGET, CAP, COST_STEP = range(4)
"""Places in `aim`: the least value and the most cost of a better plan, the most worth that counts,
and, if above 0, that a better plan is one cheaper by this much instead of one of more value."""
TIE = 1e-9
ROUNDING = 1e-12


class Polynomial(NamedTuple):
    """Möbius masses: term t has the criteria `members` from `start[t]` to `start[t + 1]`."""

    start: Ints
    members: Ints
    masses: Floats


class Harms(NamedTuple):
    """What the net objective needs to know. Under the paper's, no action has any harm."""

    start: Ints  # action a has the entries from start[a] to start[a + 1]
    criterion: Ints
    degree: Floats
    stakes: Floats  # by criterion: the value that a harm of degree 1 takes away
    scores: Floats
    capacity: Polynomial
    overall: float


class Model(NamedTuple):
    """A problem, with the worth of all criteria scaled to 1."""

    costs: Floats
    rivals: Ints  # (actions, words): the others of an action's exclusive groups
    lever_start: Ints  # criterion c has the levers from lever_start[c] to lever_start[c + 1]
    lever_action: Ints
    lever_degree: Floats
    spoilers: Ints  # (levers, words)
    worth: Polynomial
    harms: Harms


class Stack(NamedTuple):
    """The path from the root, a row for each depth."""

    taken: Ints
    banned: Ints
    status: Ints
    belief: Floats
    harm: Floats
    spent: Floats
    criterion: Ints
    branches: Ints
    branch_count: Ints
    next_branch: Ints


class Scratch(NamedTuple):
    """What is worked out anew at each node."""

    usable: Ints  # by criterion, from its lever_start
    usable_count: Ints
    gain: Floats
    price: Floats
    expected: Floats
    due: Floats  # by action: what it would still cost
    slack: Floats


def root(model: Model) -> tuple[Stack, Scratch]:
    """The state in which a search starts."""
    (actions, words), criteria = model.rivals.shape, len(model.lever_start) - 1
    depths, widest = 2 * criteria + 2, int(np.diff(model.lever_start).max()) + 1
    stack = Stack(
        taken=np.zeros((depths, words), np.int64),
        banned=np.zeros((depths, words), np.int64),
        status=np.zeros((depths, criteria), np.int64),
        belief=np.zeros((depths, criteria)),
        harm=np.zeros((depths, criteria)),
        spent=np.zeros(depths),
        criterion=np.zeros(depths, np.int64),
        branches=np.zeros((depths, widest), np.int64),
        branch_count=np.zeros(depths, np.int64),
        next_branch=np.full(depths, UNSEEN, np.int64),
    )
    usable = np.zeros(len(model.lever_action), np.int64), np.zeros(criteria, np.int64)
    return stack, Scratch(*usable, *np.zeros((3, criteria)), *np.zeros((2, actions)))


def build_model(problem: Problem, worth: Mapping[int, float], stakes: Floats | None) -> Model:
    """The arrays of a problem, given the masses of its `worth`. Without `stakes`, harm is free."""
    actions = list(problem.actions.values())
    index = {name: a for a, name in enumerate(problem.actions)}
    rivals = [0] * len(actions)
    for group in problem.exclusive:
        together = sum({1 << index[name] for name in group})
        for name in group:
            rivals[index[name]] |= together ^ (1 << index[name])
    by_criterion, spoilers = [], []
    for name in problem.capacity.names:
        helps = [
            (a, each.supports[name]) for a, each in enumerate(actions) if name in each.supports
        ]
        harms = [(a, e.distracts[name]) for a, e in enumerate(actions) if name in e.distracts]
        weaker = helps if problem.attitude == "pessimistic" else []
        spoiling = {
            degree: sum(1 << a for a, harm in harms if harm >= degree)
            + sum(1 << a for a, other in weaker if other < degree)
            for degree in {degree for _, degree in helps}
        }
        by_criterion.append(helps)
        spoilers += [spoiling[degree] for _, degree in helps]

    def as_words(sets: list[int]) -> Ints:
        words = len(actions) // 64 + 1
        raw = b"".join(each.to_bytes(8 * words, "little") for each in sets)
        return np.frombuffer(raw, "<i8").astype(np.int64).reshape(-1, words)

    return Model(
        np.array([each.cost for each in actions], np.float64),
        as_words(rivals),
        *_flattened(by_criterion),
        as_words(spoilers),
        _polynomial(worth),
        _harms(problem, stakes),
    )


def _harms(problem: Problem, stakes: Floats | None) -> Harms:
    index = {name: c for c, name in enumerate(problem.capacity.names)}
    by_action = [
        [(index[name], degree) for name, degree in action.distracts.items() if stakes is not None]
        for action in problem.actions.values()
    ]
    return Harms(
        *_flattened(by_action),
        np.zeros(len(index)) if stakes is None else stakes,
        np.array(problem.profile, np.float64),
        _polynomial(problem.capacity.masses),
        problem.expected_score([]),
    )


def _flattened(rows: Collection[Collection[tuple[int, float]]]) -> tuple[Ints, Ints, Floats]:
    """Rows of (index, degree) as where each row starts, the indices and the degrees."""
    return (
        np.array([0, *accumulate(map(len, rows))], np.int64),
        np.array([index for row in rows for index, _ in row], np.int64),
        np.array([degree for row in rows for _, degree in row], np.float64),
    )


def _polynomial(masses: Mapping[int, float]) -> Polynomial:
    return Polynomial(
        np.array([0, *accumulate(mask.bit_count() for mask in masses)], np.int64),
        np.array([c for mask in masses for c in members(mask)], np.int64),
        np.array(list(masses.values()), np.float64),
    )
