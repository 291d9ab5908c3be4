"""Plain twins of the kernels, and a check of a packing that shares no code with the solver."""

from collections import Counter
from fractions import Fraction
from functools import cache
from itertools import product

import numpy as np

from tropism.decide.packing import BinType, Problem


def exact(values):
    return [Fraction(str(value)) for value in np.ravel(np.array(values, dtype=object))]


def check(problem, found):
    """Each piece is in one place, no bin is empty or overfull, and stocks and cost are right."""
    counts = [1] * len(problem.sizes) if problem.counts is None else problem.counts
    placed = Counter(item for each in found.bins for item in each.items) + Counter(found.unpacked)
    assert placed == Counter(dict(enumerate(map(int, counts))))
    for kind, items in {(each.type, tuple(each.items)) for each in found.bins}:
        assert items
        loads = map(sum, zip(*(exact(problem.sizes[item]) for item in items), strict=True))
        assert all(map(Fraction.__le__, loads, exact(problem.bins[kind].capacity)))
    used = Counter(each.type for each in found.bins)
    assert all(each.count is None or used[t] <= each.count for t, each in enumerate(problem.bins))
    assert found.cost == float(sum(n * exact(problem.bins[t].cost)[0] for t, n in used.items()))


def patterns(sizes, counts, capacity):
    """Every way to fill one bin, as a count for each item; the empty one comes first."""
    every = np.array(list(product(*(range(count + 1) for count in counts))))
    return every[(every @ np.asarray(sizes) <= capacity).all(axis=1)]


def least_cost(problem):
    """By trying every pattern for the first item left; infinite if the stock is too small."""
    options = [patterns(problem.sizes, problem.counts, t.capacity).tolist() for t in problem.bins]

    @cache
    def least(counts, stocks):
        if not any(counts):
            return 0
        first, best = next(i for i, count in enumerate(counts) if count), np.inf
        for t, each in enumerate(problem.bins):
            for pattern in options[t] if stocks[t] != 0 else ():
                left = tuple(map(int.__sub__, counts, pattern))
                if pattern[first] and min(left) >= 0:
                    fewer = tuple(s and s - (u == t) for u, s in enumerate(stocks))
                    best = min(best, each.cost + least(left, fewer))
        return best

    return least(tuple(problem.counts), tuple(each.count for each in problem.bins))


def first_fit(sizes, capacity):
    """The bin of each item, taken in the order given."""
    loads, home = [], []
    for size in sizes:
        at = next((b for b, load in enumerate(loads) if (load + size <= capacity).all()), None)
        if at is None:
            at, loads = len(loads), [*loads, 0]
        loads[at] = loads[at] + size
        home.append(at)
    return home


def martello_toth(sizes, capacity):
    """The bound L2, not rounded up."""
    bounds = [sum(sizes) / capacity]
    for least in range(capacity // 2 + 1):
        alone = sum(size > capacity - least for size in sizes)
        bounds.append(alone + sum(s for s in sizes if least <= s <= capacity - least) / capacity)
    return max(bounds)


def random_problem(seed, resources, types, scale=1):
    """Up to 5 items with counts; each fits the first type."""
    random = np.random.default_rng(seed)
    items = random.integers(1, 6)
    sizes = random.integers(0, 14 * scale, (items, resources))
    bins = [BinType([20 * scale] * resources)]
    if types > 1:
        bins = [
            BinType(
                random.integers((6 if t else 14) * scale, 26 * scale, resources).tolist(),
                int(random.integers(0, 12)),
                [None, None, 0, 1, 2, 4][random.integers(6)],
            )
            for t in range(types)
        ]
    return Problem(sizes, bins, random.integers(1, 4, items).tolist())


def planted(seed, bins, parts, resources=1, capacity=1000):
    """Shuffled sizes that fill `bins` bins exactly, `parts` to a bin."""
    random = np.random.default_rng(seed)
    shares = random.dirichlet([8] * parts, (bins, resources))
    cuts = np.rint(shares.cumsum(axis=2) * capacity).astype(int)
    return random.permutation(np.diff(cuts, prepend=0).transpose(0, 2, 1).reshape(-1, resources))


def best_cutting(problem):
    """The least (cost, scrap, offcuts), by putting each piece on every bar in turn."""
    pieces = [item for item, count in enumerate(problem.counts) for _ in range(count)]

    def ways(bars, left):
        if not left:
            yield bars
            return
        item, used = left[0], Counter(t for t, _ in bars)
        fresh = [(t, ()) for t, each in enumerate(problem.bins) if used[t] != each.count]
        for at, (t, held) in enumerate([*bars, *fresh]):
            if sawn(problem, t, (*held, item)):
                yield from ways([*bars[:at], (t, (*held, item)), *bars[at + 1 :]], left[1:])

    return min((cutting_score(problem, bars) for bars in ways([], pieces)), default=None)


def sawn(problem, t, items):
    """The cost, scrap and number of offcuts of one bar; None if the items cannot be cut from it."""
    bar, cut = problem.bins[t], sum(problem.sizes[item] for item in items)
    materials = {problem.materials[item] for item in items} | {bar.material} - {None}
    spare = bar.capacity - 2 * problem.trim - cut - problem.kerf * (len(items) - 1)
    if spare < 0 or len(materials) > 1:
        return None
    kept = spare - problem.kerf if spare - problem.kerf >= problem.min_offcut else 0
    return bar.cost, bar.capacity - cut - kept, int(kept > 0)


def cutting_score(problem, bars):
    return tuple(map(sum, zip(*(sawn(problem, t, items) for t, items in bars), strict=True)))


def random_cutting(seed):
    """Up to six pieces in sixteenths of an inch, of one or two materials."""
    random = np.random.default_rng(seed)
    items = int(random.integers(2, 4))
    materials = random.choice(["oak", "ash"], items, p=[0.8, 0.2]).tolist()
    bins = [BinType(96, int(random.integers(4, 7)))]
    for material in dict.fromkeys(materials):
        length, cost, count = random.integers([30, 0, 1], [130, 7, 3]).tolist()
        bins.append(BinType(length, cost, count, material=material))
    return Problem(
        [Fraction(int(n), 16) for n in random.integers(160, 900, items)],
        bins,
        random.integers(1, 3, items).tolist(),
        materials=materials,
        kerf=Fraction(int(random.integers(0, 9)), 8),
        trim=Fraction(int(random.integers(0, 5)), 2),
        min_offcut=int(random.integers(8, 50)),
    )


def priced_hosts(seed, kinds):
    random = np.random.default_rng(seed)
    rooms = random.integers([16, 64, 0], [128, 768, 9], (8, 3))
    rooms[0], rooms[1:4, 2] = [128, 768, 8], 0
    costs = (rooms @ [3, 0.4, 100] * random.uniform(0.95, 1.05, 8)).round()
    bins = [
        BinType(room.tolist(), cost, [None, 5][t % 3 == 2])
        for t, (room, cost) in enumerate(zip(rooms, costs, strict=True))
    ]
    sizes = random.integers([1, 2, 0], [16, 64, 2], (kinds, 3))
    return Problem(sizes, bins, random.integers(1, 9, kinds))
