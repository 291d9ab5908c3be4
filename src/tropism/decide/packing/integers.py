"""The shortlist as an integer programme, which suits few kinds in large numbers."""

import time
from typing import Any

import numpy as np

from tropism.decide.packing.exact import Ints
from tropism.decide.packing.highs import add_columns, highspy, new_model
from tropism.decide.packing.instance import Instance
from tropism.decide.packing.shortlist import Shortlist

MAX_KINDS = 50
MAX_PATTERNS = 400
"""With more, HiGHS seldom finishes, and can overrun its time limit."""
MAX_SCORE = 10**6
"""Below this, one unit of cost is far more than the solver's tolerances."""
OPTIONS = {
    "mip_rel_gap": 0.0,
    "mip_max_nodes": 1_000,
    # These cost more than they gain here, and some pay little heed to the time limit.
    "mip_allow_restart": False,
    "mip_allow_cut_separation_at_nodes": False,
    "mip_detect_symmetry": False,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_rens": False,
    "mip_heuristic_run_rins": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_pscost_minreliable": 0,
}


def suits(instance: Instance, listed: Shortlist, score: int) -> bool:
    """Whether the programme is small, and counts are too high for `cover` to try one by one."""
    small = len(instance.counts) <= MAX_KINDS and 0 < len(listed.types) <= MAX_PATTERNS
    return small and score <= MAX_SCORE and len(instance.kinds) >= 3 * len(instance.counts)


def run(highs: Any, deadline: float) -> None:
    """Solve an integer programme over patterns, until the `deadline` at most."""
    for option, setting in OPTIONS.items():
        highs.setOptionValue(option, setting)
    highs.setOptionValue("time_limit", max(deadline - time.perf_counter(), 1e-3))
    highs.run()


def cheapest(
    instance: Instance, listed: Shortlist, score: int, deadline: float
) -> tuple[Ints | None, bool]:
    """The patterns of a packing that costs less than `score`, and whether no cheaper one does."""
    kinds, types, patterns = len(instance.counts), len(instance.costs), len(listed.types)
    sums, costs = np.pad(instance.counts, (0, types)).astype(float), np.array(instance.costs, float)
    highs = new_model(sums, sums)
    ends = listed.starts[1:]
    rows = np.insert(listed.kinds, ends, kinds + listed.types)
    starts = listed.starts[:-1] + np.arange(patterns)
    add_columns(highs, np.zeros(patterns), starts, rows, np.insert(listed.amounts, ends, 1))
    # The number of bins of each type is a variable too: branching on it closes most gaps.
    each = np.arange(types, dtype=np.int32)
    add_columns(highs, costs, each, kinds + each, -np.ones(types))
    highs.addRow(0, score - 1, types, patterns + each, costs)
    most = np.minimum.reduceat(instance.counts[listed.kinds] // listed.amounts, listed.starts[:-1])
    most = np.append(most, np.minimum(instance.stocks, len(instance.kinds))).astype(float)
    every = np.arange(len(most), dtype=np.int32)
    highs.changeColsBounds(len(every), every, np.zeros(len(most)), most)
    highs.changeColsIntegrality(len(every), every, np.ones(len(every), np.uint8))
    run(highs, deadline)
    status, solution = highs.getModelStatus(), highs.getSolution()
    if solution.value_valid and status != highspy.HighsModelStatus.kInfeasible:
        used = np.rint(solution.col_value[:patterns]).astype(np.int64)
        held = np.bincount(
            listed.kinds, used.repeat(np.diff(listed.starts)) * listed.amounts, kinds
        )
        if (held == instance.counts).all():
            return np.arange(patterns).repeat(used), status == highspy.HighsModelStatus.kOptimal
    return None, status == highspy.HighsModelStatus.kInfeasible
