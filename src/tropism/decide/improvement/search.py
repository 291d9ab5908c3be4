"""Branch and bound for one level of feasibility. `model` defines the terms.

The value of a plan here is its worth, up to a cap, less its loss. A node first settles the
criteria that are given up and harmed, then the open ones.
"""

import numpy as np

from tropism.core.choquet import Floats
from tropism.core.compiled import kernel
from tropism.decide.improvement.model import (
    ACHIEVED,
    BUDGET,
    CAP,
    COST_STEP,
    EXPOSED,
    GIVE_UP,
    GIVEN_UP,
    NEED,
    OPEN,
    ROUNDING,
    SHIELDED,
    TIE,
    UNSEEN,
    Harms,
    Ints,
    Model,
    Polynomial,
    Scratch,
    Stack,
)


@kernel
def explore(
    model: Model,
    stack: Stack,
    scratch: Scratch,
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
                status, harm = stack.status[depth], stack.harm[depth]
                achieved, possible = _find_gains(model.worth, status, scratch.gain)
                loss, sure_loss = _find_losses(model.harms.stakes, status, harm)
                value = min(achieved, aim[CAP]) - loss
                lowers = value >= aim[NEED] and _lowers_score(model.harms, stack, scratch, depth)
                if value >= aim[NEED] and not lowers:
                    for word in range(len(best)):
                        best[word] = stack.taken[depth, word]
                    if aim[COST_STEP] > 0:
                        aim[BUDGET] = stack.spent[depth] - aim[COST_STEP]
                        continue
                    aim[NEED] = value + ROUNDING
                    if value >= aim[CAP]:
                        return -1
                if min(possible, aim[CAP]) - sure_loss >= aim[NEED]:
                    bound = achieved + _price(model, scratch, room) - sure_loss
                    margin = bound - aim[NEED] + ROUNDING
                    if margin >= 0:
                        _choose_branches(model, stack, scratch, depth, level, margin, lowers)
        if stack.next_branch[depth] == stack.branch_count[depth]:
            depth -= 1
        elif _descend(model, stack, depth):
            depth += 1
    return depth


@kernel
def _find_usable(
    model: Model, stack: Stack, scratch: Scratch, depth: int, level: float, room: float
) -> None:
    """List the levers that can still achieve a criterion, and settle the criteria with none."""
    status = stack.status[depth]
    for c in range(len(status)):
        scratch.usable_count[c] = 0
        if status[c] == OPEN:
            scratch.usable_count[c] = _list_levers(model, stack, scratch, depth, c, level, 2, room)
            if not scratch.usable_count[c]:
                status[c] = GIVEN_UP
        shieldable = status[c] == GIVEN_UP and len(model.harms.degree) > 0
        if shieldable and not _list_levers(model, stack, scratch, depth, c, 0, level, room):
            status[c] = EXPOSED


@kernel(inline="always")
def _list_levers(
    model: Model,
    stack: Stack,
    scratch: Scratch,
    depth: int,
    c: int,
    least: float,
    below: float,
    room: float,
) -> int:
    """Put criterion c's usable levers within these degrees in `scratch`, and count them."""
    count, start = 0, model.lever_start[c]
    for lever in range(start, model.lever_start[c + 1]):
        a = model.lever_action[lever]
        if least <= model.lever_degree[lever] < below and not _has(stack.banned, depth, a):
            scratch.due[a] = 0.0 if _has(stack.taken, depth, a) else model.costs[a]
            spoilt = 0
            for word in range(stack.taken.shape[1]):
                spoilt |= model.spoilers[lever, word] & stack.taken[depth, word]
            if not spoilt and scratch.due[a] <= room:
                scratch.usable[start + count] = lever
                count += 1
    return count


@kernel(inline="always")
def _has(sets: Ints, depth: int, action: int) -> bool:
    return bool(sets[depth, action >> 6] >> (action & 63) & 1)


@kernel
def _find_gains(worth: Polynomial, status: Ints, gain: Floats) -> tuple[float, float]:
    """The worth achieved and the most that is possible; `gain` bounds the rest linearly."""
    achieved = possible = 0.0
    for c in range(len(gain)):
        gain[c] = 0.0
    for term, mass in enumerate(worth.masses):
        start, end = worth.start[term], worth.start[term + 1]
        lacking, lost = 0, False
        for at in range(start, end):
            lacking += status[worth.members[at]] == OPEN
            lost |= status[worth.members[at]] >= GIVEN_UP
        if lost:
            continue
        possible += mass
        if not lacking:
            achieved += mass
        elif mass > 0 or lacking == 1:
            for at in range(start, end):
                if status[worth.members[at]] == OPEN:
                    gain[worth.members[at]] += mass / lacking
    return achieved, possible


@kernel
def _find_losses(stakes: Floats, status: Ints, harm: Floats) -> tuple[float, float]:
    """The loss of the plan as it stands, and the part that no further action can take back."""
    loss = sure = 0.0
    for c in range(len(status)):
        if status[c] != ACHIEVED and status[c] != SHIELDED:
            loss += stakes[c] * harm[c]
        if status[c] == EXPOSED:
            sure += stakes[c] * harm[c]
    return loss, sure


@kernel
def _lowers_score(harms: Harms, stack: Stack, scratch: Scratch, depth: int) -> bool:
    """Whether the plan as it stands is expected to lower the overall score."""
    for c, score in enumerate(harms.scores):
        belief = stack.belief[depth, c]
        change = belief * (1 - score) if belief else -stack.harm[depth, c] * score
        scratch.expected[c] = score + change
    capacity, overall = harms.capacity, 0.0
    for term, mass in enumerate(capacity.masses):
        least = 1.0
        for at in range(capacity.start[term], capacity.start[term + 1]):
            least = min(least, scratch.expected[capacity.members[at]])
        overall += mass * least
    return bool(overall < harms.overall - TIE)


@kernel
def _price(model: Model, scratch: Scratch, room: float) -> float:
    """A Lagrangian bound on the gains that `room` can pay for.

    Criteria get prices such that no action costs less than the prices of those it achieves.
    A fractional knapsack on prices gives a rate of worth to cost; dual ascent does the rest.
    """
    usable, counts, gain, price, _, due, slack = scratch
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
def _choose_branches(
    model: Model,
    stack: Stack,
    scratch: Scratch,
    depth: int,
    level: float,
    margin: float,
    lowers: bool,
) -> None:
    """Branch on the given-up criterion with most to lose, or else on an open one.

    If the plan `lowers` the score, a weak lever may mend that even where there is no harm.
    """
    chosen, most = -1, -1.0
    for c, status in enumerate(stack.status[depth]):
        if status == GIVEN_UP and model.harms.stakes[c] * stack.harm[depth, c] > most:
            chosen, most = c, model.harms.stakes[c] * stack.harm[depth, c]
    if most <= 0:
        _branch(model, stack, scratch, depth, margin)
    if chosen >= 0 and (most > 0 or (lowers and not stack.branch_count[depth])):
        count = _list_levers(model, stack, scratch, depth, chosen, 0, level, np.inf)
        for index in range(count):
            stack.branches[depth, index] = scratch.usable[model.lever_start[chosen] + index]
        stack.branches[depth, count] = GIVE_UP
        stack.criterion[depth], stack.branch_count[depth] = chosen, count + 1


@kernel
def _branch(model: Model, stack: Stack, scratch: Scratch, depth: int, margin: float) -> None:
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
        at_stake = scratch.gain[c] + model.harms.stakes[c] * stack.harm[depth, c]
        if count and at_stake / (left + 1e-3) > urgency:
            chosen, urgency = c, at_stake / (left + 1e-3)
    if chosen < 0:
        return
    branches, count = stack.branches[depth], scratch.usable_count[chosen]
    losses = np.empty(count + 1)
    for index in range(count + 1):
        lever, loss = GIVE_UP, scratch.gain[chosen] - scratch.price[chosen] + ROUNDING
        if index < count:
            lever = scratch.usable[model.lever_start[chosen] + index]
            a = model.lever_action[lever]
            loss = scratch.slack[a] + ROUNDING * scratch.due[a] / (1 + scratch.due[a])
            loss += _added_loss(model.harms, stack, depth, a)
        at = index
        while at and losses[at - 1] > loss:
            losses[at], branches[at] = losses[at - 1], branches[at - 1]
            at -= 1
        losses[at], branches[at] = loss, lever
    stack.criterion[depth], stack.branch_count[depth] = chosen, count + 1


@kernel(inline="always")
def _added_loss(harms: Harms, stack: Stack, depth: int, action: int) -> float:
    """What an action would add to the loss of the plan as it stands."""
    added = 0.0
    for at in range(harms.start[action], harms.start[action + 1]):
        c = harms.criterion[at]
        if not stack.belief[depth, c]:
            added += harms.stakes[c] * max(harms.degree[at] - stack.harm[depth, c], 0.0)
    return added


@kernel
def _descend(model: Model, stack: Stack, depth: int) -> bool:
    """Fill in the next branch's row, unless earlier branches hold all of its plans."""
    index, child = stack.next_branch[depth], depth + 1
    stack.next_branch[depth] += 1
    lever, taken, banned = stack.branches[depth, index], stack.taken[child], stack.banned[child]
    for word in range(len(taken)):
        taken[word], banned[word] = stack.taken[depth, word], stack.banned[depth, word]
    for c in range(stack.status.shape[1]):
        stack.status[child, c] = stack.status[depth, c]
        stack.belief[child, c], stack.harm[child, c] = stack.belief[depth, c], stack.harm[depth, c]
    stack.spent[child] = stack.spent[depth]
    criterion, degree, harms = stack.criterion[depth], 0.0, model.harms
    was_open = stack.status[depth, criterion] == OPEN
    stack.status[child, criterion] = GIVEN_UP if was_open else EXPOSED
    if lever != GIVE_UP:
        a, degree = model.lever_action[lever], model.lever_degree[lever]
        stack.status[child, criterion] = ACHIEVED if was_open else SHIELDED
        stack.belief[child, criterion] = degree
        if not _has(stack.taken, child, a):
            stack.spent[child] += model.costs[a]
        taken[a >> 6] |= 1 << (a & 63)
        for word in range(len(taken)):
            banned[word] |= model.spoilers[lever, word] | model.rivals[a, word]
        for at in range(harms.start[a], harms.start[a + 1]):
            c = harms.criterion[at]
            stack.harm[child, c] = max(stack.harm[child, c], harms.degree[at])
    for earlier in stack.branches[depth, :index]:
        # Where there is harm to outweigh, a weaker lever does not stand in for a stronger one.
        if earlier != GIVE_UP and (model.lever_degree[earlier] >= degree or not len(harms.degree)):
            threats = 0
            for word in range(len(taken)):
                threats |= model.spoilers[earlier, word] & ~banned[word]
            if not threats:  # with its action, this branch would repeat that lever's plans
                a = model.lever_action[earlier]
                if _has(stack.taken, child, a):
                    return False
                banned[a >> 6] |= 1 << (a & 63)
    stack.next_branch[child] = UNSEEN
    return True
