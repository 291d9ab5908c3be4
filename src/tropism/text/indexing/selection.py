"""USI: the headings that best sum up those of a document's neighbours (Fiorini et al., 2015)."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from tropism.core.compiled import kernel
from tropism.core.errors import InputError
from tropism.text.ontology import Ontology
from tropism.text.ontology.hierarchy import Lists, pack, similarities

MU = 0.01
NEIGHBOURS = 10
MAX_HEADINGS = 10_000
"""Among one document's neighbours. Their similarities are held as a square."""


def usi(neighbours: Iterable[Iterable[str]], ontology: Ontology, mu: float = MU) -> list[str]:
    """The subset A of the neighbours' headings with the best `mean BMA(A, neighbour) − mu |A|`.

    The search starts from all the headings and removes the one that leaves the highest value,
    down to one. It needs no text, so it serves for anything whose neighbours are known.
    """
    if not (math.isfinite(mu) and mu >= 0):
        raise InputError(f"mu is {mu}; expected 0 or more")
    sets = [np.unique(ontology.positions(ids)) for ids in neighbours]
    pooled = np.unique(np.concatenate([np.empty(0, np.int32), *sets]))
    if len(pooled) > MAX_HEADINGS:
        raise InputError(f"the neighbours have more than the limit of {MAX_HEADINGS:,} headings")
    lin = similarities(ontology.hierarchy, pooled, pooled, True)
    members = pack([np.searchsorted(pooled, each).tolist() for each in sets])
    return [ontology.ids[each] for each in pooled[select(lin, members, float(mu))]]


@kernel
def select(lin: NDArray[np.float64], neighbours: Lists, mu: float) -> NDArray[np.bool_]:
    """Which headings USI keeps; `neighbours` lists places in the symmetric matrix `lin`.

    Twice the mean BMA is `mean of fit[a] + sum of weight[b] * best match of b`. With each `b`'s
    best and second-best match at hand, trying every removal takes one pass.
    """
    size, count = len(lin), len(neighbours.starts) - 1
    fit, weight, loss = np.zeros(size), np.zeros(size), np.zeros(size)
    for neighbour in range(count):
        start, end = neighbours.starts[neighbour], neighbours.starts[neighbour + 1]
        for at in range(start, end):
            heading = neighbours.items[at]
            weight[heading] += 1 / (count * (end - start))
            for other in range(size):
                loss[other] = max(loss[other], lin[heading, other])
        for other in range(size):
            fit[other] += loss[other] / count
            loss[other] = 0
    pool, leaves_at = np.zeros(size, np.int64), np.zeros(size, np.int64)
    first, second = np.zeros(size, np.int64), np.zeros(size, np.int64)
    best_match, second_match = np.zeros(size), np.zeros(size)
    pooled, total = 0, 0.0
    for heading in range(size):
        if weight[heading] > 0:
            pool[pooled] = heading
            pooled += 1
            total += fit[heading]
    best, best_size, removed = -np.inf, 0, -1
    for left in range(pooled, 0, -1):
        covered = 0.0
        for heading in range(size):
            if weight[heading] == 0:
                continue
            if removed < 0 or first[heading] == removed or second[heading] == removed:
                one, two = -1.0, -1.0
                for place in range(left):
                    match = lin[heading, pool[place]]
                    if match > one:
                        two, second[heading] = one, first[heading]
                        one, first[heading] = match, pool[place]
                    elif match > two:
                        two, second[heading] = match, pool[place]
                best_match[heading], second_match[heading] = one, two
            covered += weight[heading] * best_match[heading]
            loss[first[heading]] += weight[heading] * (best_match[heading] - second_match[heading])
        value = (total / left + covered) / 2 - mu * left
        if value > best:
            best, best_size = value, left
        least, cheapest = np.inf, 0
        for place in range(left):
            cost = fit[pool[place]] / max(left - 1, 1) + loss[pool[place]]
            loss[pool[place]] = 0
            if cost < least - 1e-12:
                least, cheapest = cost, place
        removed = pool[cheapest]
        for place in range(cheapest, left - 1):
            pool[place] = pool[place + 1]
        leaves_at[removed] = left
        total -= fit[removed]
    kept = np.zeros(size, np.bool_)
    for heading in range(size):
        kept[heading] = 0 < leaves_at[heading] <= best_size
    return kept
