"""Clauses as an integer programme, whose linear bound proves what clause learning cannot."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import csr_array


def cheapest(
    clauses: Sequence[Sequence[int]], costs: list[int], seconds: float
) -> tuple[list[int] | None, bool]:
    """The `costs` that are false in the best solution found, and whether the search ended.

    >>> cheapest([(1, 2), (2, 3)], [1, 2, 3], 10)
    ([1, 3], True)
    """
    literals = np.fromiter(chain.from_iterable(clauses), np.int64)
    rows = np.repeat(np.arange(len(clauses)), [len(each) for each in clauses])
    width = max(int(np.abs(literals).max()), *costs) + 1
    matrix = csr_array((np.sign(literals), (rows, np.abs(literals))), (len(clauses), width))
    least = 1 - np.bincount(rows, literals < 0, len(clauses))
    prices = np.zeros(width)
    prices[costs] = 1
    found = milp(
        prices,
        constraints=LinearConstraint(matrix, least),
        integrality=np.ones(width),
        bounds=Bounds(0, 1),
        options={"time_limit": max(seconds, 0), "mip_rel_gap": 0},
    )
    unpaid = None if found.x is None else [each for each in costs if found.x[each] < 0.5]
    return unpaid, found.status in (0, 2)  # optimal, or infeasible
