"""The definitions, with no search, and random problems to try them on."""

from itertools import combinations, pairwise

import numpy as np

from tropism.decide.improvement import Action, Capacity, Problem


def worth(capacity, profile, mask):
    """The trapezoid rule between the points where two scores cross, which is exact."""
    profile = np.array(profile)
    rising = np.array([mask >> i & 1 for i in range(len(profile))])
    cuts = sorted({0, 1} | {(b - a) / (1 - a) for a in profile for b in profile if a < b})
    path = profile + np.outer(cuts, rising * (1 - profile))
    gains = capacity.choquet(path) - capacity.choquet(profile)
    return sum((t - s) * (g + h) / 2 for (s, g), (t, h) in pairwise(zip(cuts, gains, strict=True)))


def belief(problem, actions, name):
    supports = [a.supports[name] for a in actions if name in a.supports]
    support = (min if problem.attitude == "pessimistic" else max)(supports, default=0)
    return support if support > max((a.distracts.get(name, 0) for a in actions), default=0) else 0


def expected_scores(problem, actions):
    scores = []
    for name, score in zip(problem.capacity.names, problem.profile, strict=True):
        harm = max((a.distracts.get(name, 0) for a in actions), default=0)
        sure = belief(problem, actions, name)
        scores.append(score + sure * (1 - score) if sure else score * (1 - harm))
    return np.array(scores)


def outcomes(problem, objective):
    """Share of all worth, feasibility, loss and cost, for every plan with every set of criteria."""
    capacity, names = problem.capacity, problem.capacity.names
    masks = np.arange(1, 1 << len(names))
    worths = np.array([worth(capacity, problem.profile, mask) for mask in masks])
    inside = (masks[:, None] >> np.arange(len(names)) & 1).astype(bool)
    shares = worths / worths[-1] if worths[-1] > 1e-12 else 0 * worths
    found, before, importances = [], capacity.choquet(problem.profile), capacity.shapley
    for size in range(len(problem.actions) + 1):
        for chosen in combinations(problem.actions, size):
            actions = [problem.actions[name] for name in chosen]
            cost, loss = round(sum(a.cost for a in actions), 9), 0
            clash = any(len(set(group) & set(chosen)) > 1 for group in problem.exclusive)
            if clash or (problem.budget is not None and cost > problem.budget):
                continue
            if objective == "net":
                after = expected_scores(problem, actions)
                if capacity.choquet(after) < before - 1e-9:
                    continue
                loss = importances @ (problem.profile - after).clip(0) / max(1 - before, 1e-12)
            beliefs = np.where(inside, [belief(problem, actions, name) for name in names], 1)
            found.append(np.broadcast_arrays(shares, beliefs.min(1), loss, cost))
    return np.hstack(found)


def best(problem, objective):
    """The best value and its least cost."""
    shares, feasibilities, losses, costs = outcomes(problem, objective)
    values = np.minimum(shares, feasibilities) - losses
    return values.max(), costs[values >= values.max() - 1e-9].min()


def random_problem(seed, criteria, actions, attitude, budget_share=None):
    random = np.random.default_rng(seed)
    names = [f"c{i}" for i in range(criteria)]
    if criteria <= 6:
        values = random.random(1 << criteria) ** 2
        for mask in range(len(values)):
            values[mask] = max(values[mask & ~(1 << i)] for i in range(criteria + 1)) * bool(mask)
        capacity = Capacity(values / values[-1], names)
    else:
        masses = {(name,): random.uniform(0.5, 1.5) for name in names}
        for _ in range(2 * criteria):
            masses[tuple(sorted(random.choice(names, 2, False)))] = random.uniform(-0.05, 0.5)
        total = sum(masses.values())
        capacity = Capacity.from_masses({key: m / total for key, m in masses.items()}, names)
    offer, unit = {}, int(random.choice([1, 10]))
    for a in range(actions):
        touched = random.permutation(names)[: random.integers(1, 6)].tolist()
        degrees = [(name, int(random.integers(2, 11)) / 10) for name in touched]
        helped = random.integers(1, 4)
        cost = int(random.integers(criteria > 6, 10)) / unit
        offer[f"a{a}"] = Action(cost, dict(degrees[:helped]), dict(degrees[helped:]))
    share = random.choice([0.1, 0.3, 0.5, 2]) if budget_share is None else budget_share
    return Problem(
        {name: int(random.integers(0, 11)) / 10 for name in names},
        capacity,
        offer,
        None if share > 1 else round(share * sum(a.cost for a in offer.values()), 1),
        attitude,
        [random.choice(list(offer), 2, False).tolist() for _ in range(actions // 4)],
    )
