from collections import Counter
from unittest import mock

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.optimize import linprog

from tests.decide.packing import naive
from tropism.decide.packing import BinType, Problem, cover, integers, knapsacks
from tropism.decide.packing.bounds import fewest_bins
from tropism.decide.packing.greedy import first_fit
from tropism.decide.packing.instance import Layout, Translation, verify
from tropism.decide.packing.knapsacks import price
from tropism.decide.packing.search import SwapSearch, TrashSearch
from tropism.decide.packing.shortlist import shortlist
from tropism.decide.packing.trash import fullest

seeds, few = st.integers(0, 10**6), st.integers(1, 3)
scales = st.sampled_from([1, 10**9])


def instance_of(problem):
    return Translation(problem).instance


@given(seeds, few)
def test_first_fit_equals_its_twin(seed, resources):
    instance = instance_of(naive.random_problem(seed, resources, 1))
    expected = naive.first_fit(instance.sizes[instance.kinds], instance.capacities[0])
    assert first_fit(instance).home.tolist() == expected


@given(seeds)
def test_the_quick_bound_lies_between_martello_toth_and_the_optimum(seed):
    problem = naive.random_problem(seed, 1, 1)
    sizes = np.sort(np.repeat(problem.sizes, problem.counts))
    bound = fewest_bins(sizes, np.ones_like(sizes), 20, 10)
    assert naive.martello_toth(sizes, 20) - 1e-9 <= bound <= naive.least_cost(problem) + 1e-9


@given(st.lists(st.integers(0, 40), min_size=1, max_size=9), st.integers(1, 100))
def test_the_fullest_subset_equals_brute_force(sizes, room):
    sizes, pool = np.sort(sizes)[::-1].copy(), np.arange(len(sizes))[::-1].copy()
    scratch = np.empty((5, len(sizes) + 1), np.int64)
    load, _ = fullest(sizes, pool, len(pool), room, room, scratch)
    assert load == (naive.patterns(sizes[:, None], [1] * len(sizes), room) @ sizes).max()
    assert load == sizes[pool] @ scratch[0, :-1]


@given(seeds, few, few, scales)
def test_pricing_finds_the_pattern_of_most_value(seed, resources, types, scale):
    instance = instance_of(naive.random_problem(seed, resources, types, scale))
    values = np.random.default_rng(seed).random(len(instance.counts))
    found = price(instance, values, instance.counts)
    assert (found.patterns @ instance.sizes <= instance.capacities[found.types]).all()
    for t, capacity in enumerate(instance.capacities):
        most = (naive.patterns(instance.sizes, instance.counts, capacity) @ values).max()
        assert found.ceilings[t] == pytest.approx(most)
        assert (found.patterns[found.types == t] @ values).max() == pytest.approx(most)


@given(seeds)
def test_pricing_that_is_cut_short_is_near_the_fractional_knapsack_and_never_below(seed):
    instance = instance_of(naive.priced_hosts(seed, 40))
    values = (
        instance.sizes
        @ [3, 0.4, 100]
        * np.random.default_rng(seed).uniform(0.8, 1.2, len(instance.counts))
    )
    with mock.patch.multiple(knapsacks, MAX_NODES=0, MAX_CELLS=0):
        ceilings = price(instance, values, instance.counts).ceilings
    for ceiling, capacity in zip(ceilings, instance.capacities, strict=True):
        fitting = (capacity // np.maximum(instance.sizes, 1e-9) + 1e9 * (instance.sizes == 0)).min(
            1
        )
        limits = [(0, most) for most in np.minimum(fitting, instance.counts)]
        most = -linprog(-values, instance.sizes.T, capacity, bounds=limits).fun
        assert most * (1 - 1e-9) <= ceiling <= 1.1 * most


@given(seeds, few, few, scales)
def test_the_shortlist_holds_each_pattern_within_the_gap_once(seed, resources, types, scale):
    instance = instance_of(naive.random_problem(seed, resources, types, scale))
    values = np.random.default_rng(seed).random(len(instance.counts))
    tops = price(instance, values, instance.counts).ceilings
    listed, _ = shortlist(instance, values, tops, 0.6)
    found = np.zeros((len(listed.types), len(values)), int)
    found[np.repeat(np.arange(len(found)), np.diff(listed.starts)), listed.kinds] = listed.amounts
    assert listed.losses == pytest.approx(tops[listed.types] - found @ values)
    assert Counter(zip(listed.types, map(tuple, found), strict=True)) == Counter(
        (t, tuple(pattern))
        for t in np.flatnonzero(instance.stocks)
        for pattern in naive.patterns(instance.sizes, instance.counts, instance.capacities[t])[1:]
        if pattern @ values >= tops[t] - 0.6
    )


@given(seeds, few)
def test_the_cover_finds_the_fewest_bins_and_shows_that_no_fewer_do(seed, resources):
    problem = naive.random_problem(seed, resources, 1)
    instance, least = instance_of(problem), naive.least_cost(problem)
    listed, _ = shortlist(instance, np.zeros(len(instance.counts)), np.zeros(1), 1.0)
    tight, enough = (cover.root(instance, listed, 1.0, least + by) for by in (-0.5, 0.5))
    assert cover.explore(listed, tight, 10**9, False) == cover.EXHAUSTED
    assert cover.explore(listed, enough, 10**9, False) == cover.FOUND
    verify(instance, listed.layout(cover.chosen(enough)))


@given(seeds, few, few)
def test_the_integer_programme_equals_brute_force(seed, resources, types):
    problem = naive.random_problem(seed, resources, types)
    translation, least = Translation(problem), naive.least_cost(problem)
    instance = translation.instance
    listed, _ = shortlist(instance, np.zeros(len(instance.counts)), np.zeros(types), 1.0)
    assume(len(listed.types))
    chosen, proven = integers.cheapest(instance, listed, 1000, np.inf)
    cost = np.inf if chosen is None else translation.packing(listed.layout(chosen), 0).cost
    assert (cost, proven) == (least, True)


@pytest.mark.parametrize(("search", "resources"), [(TrashSearch, 1), (SwapSearch, 2)])
@given(seed=seeds)
def test_each_search_alone_gets_from_a_bin_a_piece_to_the_optimum(search, resources, seed):
    problem = naive.random_problem(seed, resources, 1)
    instance, least = instance_of(problem), max(2, naive.least_cost(problem))
    best = Layout(np.arange(len(instance.kinds)), np.zeros_like(instance.kinds))
    searching = search(instance, np.random.default_rng(seed))
    for _ in range(20):
        if len(best.types) > least:
            best = searching.run(best, len(best.types), least, 10**6) or best
    verify(instance, best)
    assert len(best.types) <= least


def test_a_can_that_fills_up_stays_within_its_array():
    instance = instance_of(Problem([113, 74, 41], [BinType(300)], [5000, 3000, 1000]))
    best, searching = first_fit(instance), TrashSearch(instance, np.random.default_rng(0))
    for _ in range(200):
        best = searching.run(best, len(best.types), 0, 200_000) or best
        assert searching.state.can[0] + 2 < len(searching.state.can)
    verify(instance, best)


@pytest.mark.parametrize(
    ("home", "types"), [([0, 0], [0]), ([0, 2], [0, 0, 0]), ([0], [0]), ([0, 1], [1, 1])]
)
def test_an_overfull_or_empty_bin_a_lost_piece_or_an_overdrawn_stock_is_caught(home, types):
    instance = instance_of(Problem([6, 5], [BinType(10), BinType(10, count=1)]))
    with pytest.raises(AssertionError, match="failed its check"):
        verify(instance, Layout(np.array(home), np.array(types)))
