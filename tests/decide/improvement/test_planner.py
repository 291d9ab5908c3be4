import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.decide.improvement import naive
from tropism.core.errors import InputError
from tropism.decide.improvement import Action, Capacity, Problem, plan, trade_off, worth

problems = st.builds(
    naive.random_problem,
    st.integers(0, 10**6),
    st.integers(1, 6),
    st.integers(0, 10),
    st.sampled_from(["pessimistic", "optimistic"]),
)


def test_worth_equals_kappalab(data):
    for case in json.loads((data / "packing/choquet/kappalab.json").read_text()):
        found = worth(Capacity(case["values"]), case["profiles"][0])
        np.testing.assert_allclose(found, case["worth"], 0, 1e-10)


@given(problems)
def test_worth_equals_its_integral(problem):
    found = worth(problem.capacity, problem.profile)
    expected = [naive.worth(problem.capacity, problem.profile, m) for m in range(len(found))]
    np.testing.assert_allclose(found, expected, 0, 1e-12)


@settings(max_examples=200)
@given(problems)
def test_value_and_cost_equal_brute_force(problem):
    found = plan(problem)
    assert (found.value, found.cost) == pytest.approx(naive.best(problem), abs=1e-9)
    assert found.optimal
    actions = [problem.actions[name] for name in found.actions]
    beliefs = [naive.belief(problem, actions, name) for name in found.criteria]
    assert found.feasibility == min(beliefs, default=0)


@given(problems)
def test_the_curve_holds_the_most_worth_at_every_feasibility(problem):
    shares, feasibilities, _ = naive.outcomes(problem)
    whole, curve = worth(problem.capacity, problem.profile)[-1], trade_off(problem)
    for level in set(feasibilities) - {0}:
        most = max((each.worth for each in curve if each.feasibility >= level), default=0)
        assert most == pytest.approx(shares[feasibilities >= level].max() * whole, abs=1e-9)


@given(problems, st.sampled_from([58, 63, 125]))
def test_actions_past_the_first_word_count_the_same(problem, padding):
    idle = {f"idle{i}": Action(1) for i in range(padding)}
    padded, found = plan(replace(problem, actions=idle | problem.actions)), plan(problem)
    assert (padded.value, padded.cost) == pytest.approx((found.value, found.cost))


def test_a_search_that_is_cut_short_gives_a_valid_plan_and_says_so():
    problem = naive.random_problem(0, 150, 900, "optimistic", 0.02)
    found = plan(problem, seconds=1e-6)
    assert not found.optimal
    assert found.cost <= problem.budget
    assert found.feasibility == problem.feasibility(found.criteria, found.actions) > 0


def test_perfect_scores_need_no_plan():
    found = plan(Problem({"0": 1}, Capacity([0, 1]), {"act": Action(0, {"0": 1})}))
    assert (found.criteria, found.actions, found.value) == ([], [], 0)


def test_too_many_actions_are_refused():
    with pytest.raises(InputError, match="limit of 5,000"):
        Problem({"0": 1}, Capacity([0, 1]), {str(i): Action() for i in range(5001)})
