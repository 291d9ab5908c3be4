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


@pytest.mark.parametrize("objective", ["net", "paper"])
@settings(max_examples=150)
@given(problems)
def test_value_and_cost_equal_brute_force(objective, problem):
    found = plan(problem, objective=objective)
    assert (found.value, found.cost) == pytest.approx(naive.best(problem, objective), abs=1e-9)
    assert found.optimal
    actions = [problem.actions[name] for name in found.actions]
    beliefs = [naive.belief(problem, actions, name) for name in found.criteria]
    assert found.feasibility == min(beliefs, default=0)
    after = problem.capacity.choquet(naive.expected_scores(problem, actions))
    assert found.score_after == pytest.approx(after)
    assert objective == "paper" or after >= found.score_before - 1e-9


@given(problems, st.sampled_from(["net", "paper"]))
def test_the_curve_holds_the_most_worth_at_every_feasibility(problem, objective):
    shares, feasibilities, losses, _ = naive.outcomes(problem, objective)
    whole, net = worth(problem.capacity, problem.profile)[-1], objective == "net"
    curve = trade_off(problem, objective=objective)
    for level in set(feasibilities) - {0}:
        ours = [p.worth / whole - p.loss * net for p in curve if p.feasibility >= level]
        most = (shares - losses)[feasibilities >= level].max(initial=0)
        assert max(ours, default=0) == pytest.approx(most, abs=1e-8)


def two_ways_to_speed(capacity, speed, support, harm):
    actions = {
        "remove_guards": Action(1, {"speed": support}, {"safety": harm}),
        "new_motor": Action(2, {"speed": support}),
    }
    return Problem({"safety": 0.9, "speed": speed}, Capacity.from_masses(capacity), actions)


@pytest.mark.parametrize(
    "problem",
    [
        two_ways_to_speed({"safety": 0.9, "speed": 0.1}, 0.8, 0.9, 1.0),
        two_ways_to_speed({"safety": 0.3, "speed": 0.7}, 0.2, 0.5, 0.9),  # feasibility binds
        two_ways_to_speed({"safety,speed": 1}, 0.3, 0.9, 0.5),  # the harm shows only after the gain
    ],
)
def test_harm_is_not_taken_to_save_a_little_cost(problem):
    assert plan(problem).actions == ["new_motor"]
    assert plan(problem, objective="paper").actions == ["remove_guards"]


def test_a_weak_action_is_added_when_it_keeps_the_score_from_falling():
    capacity = Capacity.from_masses({"a": 0.5, "b": 0.3, "c": 0.2})
    actions = {"bold": Action(1, {"a": 0.5}, {"b": 0.9}), "weak": Action(1, {"c": 0.2})}
    problem = Problem({"a": 0, "b": 1, "c": 0}, capacity, actions)
    assert plan(problem).actions == ["weak"]  # alone, "bold" gains 0.25 and loses 0.27
    actions["weak"] = Action(1, {"c": 0.11})
    found = plan(problem)
    assert found.actions == ["bold", "weak"]
    assert found.score_after == pytest.approx(0.302)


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
