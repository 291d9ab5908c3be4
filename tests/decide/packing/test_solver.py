from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

from benchmarks.decide.packing import sets
from tests.decide.packing import naive
from tropism.core.errors import InputError, Interrupted
from tropism.decide.packing import BinType, Problem, pack, solve, solver
from tropism.decide.packing.filling import fill_bins
from tropism.decide.packing.greedy import first_fit
from tropism.decide.packing.instance import Translation


@settings(max_examples=200)
@given(st.integers(0, 10**6), st.integers(1, 3), st.integers(1, 3), st.sampled_from([1, 10**9]))
def test_small_problems_are_solved_and_proven_like_brute_force(seed, resources, types, scale):
    problem = naive.random_problem(seed, resources, types, scale)
    least = naive.least_cost(problem)
    found = solve(problem, 30 if least < np.inf else 0.02)
    naive.check(problem, found)
    if least < np.inf:
        assert (found.cost, found.lower_bound, found.optimal) == (least, least, True)
    assert bool(found.unpacked) == (least == np.inf)


@pytest.mark.parametrize(("bins", "resources", "jobs"), [(60, 1, 1), (60, 1, 2), (12, 3, 0)])
def test_a_planted_perfect_packing_is_found_and_a_seed_repeats_it(bins, resources, jobs):
    problem = Problem(naive.planted(1, bins, 3, resources), [BinType([1000] * resources)])
    found = solve(problem, 60, 7, jobs)
    naive.check(problem, found)
    assert (found.cost, found.optimal) == (bins, True)
    assert solve(problem, 60, 7, jobs) == found


@pytest.mark.parametrize(
    ("sizes", "capacity", "bins"),
    [
        ([], 10, 0),
        ([0, 0, 0], 10, 1),
        ([0, 0], 0, 1),
        ([10, 0, 10], 10, 2),
        ([0.1, 0.2], 0.3, 1),
        (np.array([0.1, 0.2], np.float32), 0.3, 1),
        ([Decimal("0.1"), Decimal("0.20000000000000001")], Decimal("0.3"), 2),
        ([10**18 - 1, 1], 10**18, 1),
        ([10**18 - 1, 2], 10**18, 2),
        ([7 * 10**30, 3 * 10**30], 10**31, 1),
        ([2**63 - 1, 1], 2**63 - 1, 2),
        ([1 / 3] * 3, 1, 1),
    ],
)
def test_sizes_are_exact(sizes, capacity, bins):
    found = pack(sizes, capacity, seconds=0.1)
    naive.check(Problem(sizes, [BinType(capacity)]), found)
    assert found.lower_bound <= bins == found.cost


def test_sizes_past_64_bits_are_rounded_so_that_the_packing_and_the_bound_both_hold():
    problem = Problem([10**30 - 1, 1, 10**30 - 7, 7], [BinType(10**30)])
    found = solve(problem, 0.05)
    naive.check(problem, found)
    assert found.lower_bound == 2


def test_a_float_a_hair_below_the_capacity_fits_among_many():
    sizes = np.append(np.random.default_rng(0).random(6000), np.nextafter(1, 0))
    naive.check(Problem(sizes, [BinType(1)]), pack(sizes, 1, seconds=0.001))


@pytest.mark.parametrize("shape", [(30_000, 1), (20_000, 3)])
def test_a_millisecond_gives_a_full_packing_of_many_distinct_items(shape):
    sizes = np.random.default_rng(0).integers(1, 10**6, shape)
    problem = Problem(sizes, [BinType([10**6] * shape[1])])
    found = solve(problem, 0.001)
    naive.check(problem, found)
    assert not found.unpacked


def test_hundreds_of_thousands_of_bins():
    found = pack([60, 70], [BinType(100, count=400_000)], [100_000, 200_000])
    assert (len(found.bins), found.optimal) == (300_000, True)


def test_a_short_stock_leaves_few_pieces_over():
    assert pack([9, 2], [BinType(10, count=2)], [2, 10], seconds=0).unpacked == [0, 0]


def test_ctrl_c_keeps_the_best_packing(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(solver._Solver, "_turn", interrupt)
    problem = Problem([5, 4, 4, 3, 2, 2], [BinType(10)])
    with pytest.raises(Interrupted) as stop:
        solve(problem)
    naive.check(problem, stop.value.best)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([3, 11], 10), '"item 1" fits no bin'),
        (([[9, 9]], [BinType([10, 5]), BinType([5, 10])]), "fits no bin"),
        (([3, -1], 10), 'size of "item 1" is -1'),
        (([3, np.nan], 10), "finite"),
        (([3, None], 10), "finite"),
        (([[1, 2]], 10), "2 resources and the bins 1"),
        (([1, 2], 10, [1]), "2 sizes and 1 counts"),
        (([1], 10, [1.5]), "whole number"),
        (([1], 10, None, -1), "seconds is -1"),
        (([1], 10, None, 1, -1), "seed is -1"),
        (([1], [BinType(10, -1)]), "cost of bin"),
        (([1], 10, [2_000_001]), "limit of 2,000,000"),
        (([[1] * 201], [1] * 201), "limit of 200"),
        (([1], [BinType(1)] * 10_001), "limit of 10,000"),
        (([1], Decimal("1e401")), "limit of 400 digits"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_with_its_cause(arguments, cause):
    with pytest.raises(InputError, match=cause):
        pack(*arguments)


@pytest.mark.usefixtures("data")
def test_published_optima_are_met_and_proven():
    # The optimum of BPP716 lies above the linear programme's bound.
    hard = [each for each in sets.bpplib("hard28") if "716" in each[0] or "766" in each[0]]
    for _, problem, optimum in [*hard, *sets.bpplib("scholl", slice(20, None, 40)), *sets.huawei()]:
        found = solve(problem, 60)
        naive.check(problem, found)
        assert (found.cost, found.lower_bound) == (optimum, optimum)


@given(st.integers(0, 10**6), st.sampled_from([5, 50, 300]))
def test_the_bound_is_never_below_the_cheapest_fractional_set_of_hosts(seed, kinds):
    problem = naive.priced_hosts(seed, kinds)
    rooms, costs = (
        np.array([getattr(t, key) for t in problem.bins]) for key in ("capacity", "cost")
    )
    limits = [(0, each.count) for each in problem.bins]
    least = linprog(costs, -rooms.T, -(problem.counts @ problem.sizes), bounds=limits).fun
    found = solve(problem, 0)
    assert least * (1 - 1e-8) <= found.lower_bound <= found.cost


@pytest.mark.parametrize("seed", range(3))
def test_filling_bins_one_at_a_time_beats_first_fit_on_priced_hosts(seed):
    problem = naive.priced_hosts(seed, 200)
    translation = Translation(problem)
    filled, first = fill_bins(translation.instance, np.inf), first_fit(translation.instance)
    found = translation.packing(filled, 0)
    naive.check(problem, found)
    assert found.cost < translation.packing(first, 0).cost
