"""Branch and bound for one level of feasibility.

A *lever* is an action with one criterion that it supports. A criterion is achieved when some
lever's action is in the plan and none of that lever's *spoilers* is: the actions that harm the
criterion as strongly and, for a pessimist, those that support it more weakly. Sets of actions
are rows of 64-bit words.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tropism.core.choquet import Floats
from tropism.core.compiled import kernel

Ints = NDArray[np.int64]

OPEN, ACHIEVED, GIVEN_UP = 0, 1, 2
GIVE_UP = -1
"""Stands for a lever, in the branch that leaves a criterion out."""
UNSEEN = -1
NEED, BUDGET, ENOUGH, COST_STEP = 0, 1, 2, 3
"""Places in `aim`: the least worth and the most cost of a better plan, the worth at which to stop,
and, if above 0, that a better plan is one cheaper by this much instead of one worth more."""
TIE = 1e-9
_ROUNDING = 1e-12


class Model(NamedTuple):
    """A problem as arrays, with the worth of all criteria scaled to 1."""

    costs: Floats
    rivals: Ints  # (actions, words): the others of an action's exclusive groups
    lever_start: Ints  # criterion c has the levers from lever_start[c] to lever_start[c + 1]
    lever_action: Ints
    lever_degree: Floats
    spoilers: Ints  # (levers, words)
    term_start: Ints
    term_members: Ints
    term_worth: Floats


class Stack(NamedTuple):
    """The path from the root, a row for each depth, so that a search can pause."""

    taken: Ints
    banned: Ints
    status: Ints
    spent: Floats
    criterion: Ints
    branches: Ints
    branch_count: Ints
    next_branch: Ints


class _Scratch(NamedTuple):
    usable: Ints  # by criterion, from its lever_start
    usable_count: Ints
    gain: Floats
    price: Floats
    due: Floats  # by action: what it would still cost
    slack: Floats


def root(model: Model) -> tuple[Stack, _Scratch]:
    """The state in which a search starts."""
    (actions, words), criteria = model.rivals.shape, len(model.lever_start) - 1
    depths, widest = criteria + 2, int(np.diff(model.lever_start).max()) + 1
    stack = Stack(
        np.zeros((depths, words), np.int64),
        np.zeros((depths, words), np.int64),
        np.zeros((depths, criteria), np.int64),
        np.zeros(depths),
        np.zeros(depths, np.int64),
        np.zeros((depths, widest), np.int64),
        np.zeros(depths, np.int64),
        np.full(depths, UNSEEN, np.int64),
    )
    usable = np.zeros(len(model.lever_action), np.int64), np.zeros(criteria, np.int64)
    return stack, _Scratch(*usable, *np.zeros((2, criteria)), *np.zeros((2, actions)))


@kernel
def explore(
    model: Model,
    stack: Stack,
    scratch: _Scratch,
    level: float,
    aim: Floats,
    best: Ints,
    depth: int,
    nodes: int,
) -> int:
    """Visit up to `nodes` nodes, and return the depth to go on from, or -1 at the end.

    Each better plan is left in `best`, and tightens `aim`.
    """
    while depth >= 0 and nodes > 0:
        if stack.next_branch[depth] == UNSEEN:
            nodes -= 1
            stack.next_branch[depth] = stack.branch_count[depth] = 0
            room = aim[BUDGET] - stack.spent[depth]
            if room >= 0:
                _find_usable(model, stack, scratch, depth, level, room)
                achieved, possible = _find_gains(model, stack.status[depth], scratch.gain)
                if achieved >= aim[NEED]:
                    for word in range(len(best)):
                        best[word] = stack.taken[depth, word]
                    if aim[COST_STEP] > 0:
                        aim[BUDGET] = stack.spent[depth] - aim[COST_STEP]
                        continue
                    aim[NEED] = achieved + _ROUNDING
                    if achieved >= aim[ENOUGH]:
                        return -1
                if possible >= aim[NEED]:
                    bound = _price(model, scratch, room)
                    margin = achieved + bound - aim[NEED] + _ROUNDING
                    if margin >= 0:
                        _branch(model, stack, scratch, depth, margin)
        if stack.next_branch[depth] == stack.branch_count[depth]:
            depth -= 1
        elif _descend(model, stack, depth):
            depth += 1
    return depth


@kernel
def _find_usable(
    model: Model, stack: Stack, scratch: _Scratch, depth: int, level: float, room: float
) -> None:
    """List the levers that can still be pulled, and give up the criteria that have none."""
    taken, banned, status = stack.taken[depth], stack.banned[depth], stack.status[depth]
    for c in range(len(status)):
        count, start = 0, model.lever_start[c]
        if status[c] == OPEN:
            for lever in range(start, model.lever_start[c + 1]):
                a = model.lever_action[lever]
                if model.lever_degree[lever] < level or banned[a >> 6] >> (a & 63) & 1:
                    continue
                scratch.due[a] = 0.0 if taken[a >> 6] >> (a & 63) & 1 else model.costs[a]
                spoilt = 0
                for word in range(len(taken)):
                    spoilt |= model.spoilers[lever, word] & taken[word]
                if not spoilt and scratch.due[a] <= room:
                    scratch.usable[start + count] = lever
                    count += 1
            if not count:
                status[c] = GIVEN_UP
        scratch.usable_count[c] = count


@kernel
def _find_gains(model: Model, status: Ints, gain: Floats) -> tuple[float, float]:
    """The worth achieved and the most that is possible; `gain` bounds the rest linearly."""
    achieved = possible = 0.0
    for c in range(len(gain)):
        gain[c] = 0.0
    for term, worth in enumerate(model.term_worth):
        start, end = model.term_start[term], model.term_start[term + 1]
        lacking, lost = 0, False
        for at in range(start, end):
            lacking += status[model.term_members[at]] == OPEN
            lost |= status[model.term_members[at]] == GIVEN_UP
        if lost:
            continue
        possible += worth
        if not lacking:
            achieved += worth
        elif worth > 0 or lacking == 1:
            for at in range(start, end):
                if status[model.term_members[at]] == OPEN:
                    gain[model.term_members[at]] += worth / lacking
    return achieved, possible


@kernel
def _price(model: Model, scratch: _Scratch, room: float) -> float:
    """A Lagrangian bound on the gains that `room` can pay for.

    Criteria get prices such that no action costs less than the prices of those it achieves.
    A fractional knapsack on prices gives a rate of worth to cost; dual ascent does the rest.
    """
    usable, counts, gain, price, due, slack = scratch
    starts, action = model.lever_start, model.lever_action
    for a in range(len(slack)):
        slack[a] = 0.0
    for c in range(len(gain)):
        gain[c] = max(gain[c], 1e-300)
        for at in range(starts[c], starts[c] + counts[c]):
            slack[action[usable[at]]] += gain[c]
    for c in range(len(gain)):
        price[c] = np.inf if counts[c] else 0.0
        for at in range(starts[c], starts[c] + counts[c]):
            a = action[usable[at]]
            price[c] = min(price[c], due[a] * (gain[c] / slack[a]))
    rate = 0.0
    for c in range(len(gain)):
        if gain[c] > rate * price[c] and price[c] > 0:
            ratio, total = gain[c] / price[c], 0.0
            for other in range(len(gain)):
                total += price[other] * (gain[other] >= ratio * price[other] or other == c)
            if total > room:
                rate = ratio
    for a in range(len(slack)):
        slack[a] = rate * due[a]
    for c in range(len(gain)):
        price[c] = min(rate * price[c], gain[c])
        for at in range(starts[c], starts[c] + counts[c]):
            slack[action[usable[at]]] -= price[c]
    bound = rate * room if rate else 0.0
    for share in (0.5, 1.0):
        for c in range(len(gain)):
            rise = gain[c] - price[c]
            for at in range(starts[c], starts[c] + counts[c]):
                rise = min(rise, share * slack[action[usable[at]]])
            price[c] += rise
            for at in range(starts[c], starts[c] + counts[c]):
                slack[action[usable[at]]] -= rise
    for c in range(len(gain)):
        bound += gain[c] - price[c]
    return bound


@kernel
def _branch(model: Model, stack: Stack, scratch: _Scratch, depth: int, margin: float) -> None:
    """Ban the actions that lose more than `margin`, and order one criterion's branches by loss."""
    chosen, urgency = -1, -1.0
    for c, count in enumerate(scratch.usable_count):
        left = 0
        for at in range(model.lever_start[c], model.lever_start[c] + count):
            a = model.lever_action[scratch.usable[at]]
            if scratch.slack[a] > margin and scratch.due[a] > 0:
                stack.banned[depth, a >> 6] |= 1 << (a & 63)
            else:
                scratch.usable[model.lever_start[c] + left] = scratch.usable[at]
                left += 1
        scratch.usable_count[c] = left
        if count and scratch.gain[c] / (left + 1e-3) > urgency:
            chosen, urgency = c, scratch.gain[c] / (left + 1e-3)
    if chosen < 0:
        return
    branches, count = stack.branches[depth], scratch.usable_count[chosen]
    losses = np.empty(count + 1)
    for index in range(count + 1):
        lever, loss = GIVE_UP, scratch.gain[chosen] - scratch.price[chosen] + _ROUNDING
        if index < count:
            lever = scratch.usable[model.lever_start[chosen] + index]
            a = model.lever_action[lever]
            loss = scratch.slack[a] + _ROUNDING * scratch.due[a] / (1 + scratch.due[a])
        at = index
        while at and losses[at - 1] > loss:
            losses[at], branches[at] = losses[at - 1], branches[at - 1]
            at -= 1
        losses[at], branches[at] = loss, lever
    stack.criterion[depth], stack.branch_count[depth] = chosen, count + 1


@kernel
def _descend(model: Model, stack: Stack, depth: int) -> bool:
    """Fill in the next branch's row, unless earlier branches hold all of its plans."""
    index, child = stack.next_branch[depth], depth + 1
    stack.next_branch[depth] += 1
    lever, taken, banned = stack.branches[depth, index], stack.taken[child], stack.banned[child]
    for word in range(len(taken)):
        taken[word], banned[word] = stack.taken[depth, word], stack.banned[depth, word]
    stack.spent[child] = stack.spent[depth]
    if lever != GIVE_UP:
        a = model.lever_action[lever]
        if not taken[a >> 6] >> (a & 63) & 1:
            stack.spent[child] += model.costs[a]
        taken[a >> 6] |= 1 << (a & 63)
        for word in range(len(taken)):
            banned[word] |= model.spoilers[lever, word] | model.rivals[a, word]
    for earlier in stack.branches[depth, :index]:
        if earlier != GIVE_UP:
            threats = 0
            for word in range(len(taken)):
                threats |= model.spoilers[earlier, word] & ~banned[word]
            if not threats:  # with its action, this branch would repeat that lever's plans
                a = model.lever_action[earlier]
                if taken[a >> 6] >> (a & 63) & 1:
                    return False
                banned[a >> 6] |= 1 << (a & 63)
    for c in range(stack.status.shape[1]):
        stack.status[child, c] = stack.status[depth, c]
    stack.status[child, stack.criterion[depth]] = GIVEN_UP if lever == GIVE_UP else ACHIEVED
    stack.next_branch[child] = UNSEEN
    return True
