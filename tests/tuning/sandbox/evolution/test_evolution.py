import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tropism import Choice, Goal, Maximize, Minimize, Real
from tropism.core.errors import InputError
from tropism.tuning.problem.goal import Aim
from tropism.tuning.problem.space import Space
from tropism.tuning.sandbox.evolution import (
    CumulativeSearch,
    EvolutionStrategy,
    SelectiveSearch,
    SmsEmoa,
)
from tropism.tuning.sandbox.evolution.sms_emoa import contributions, least_fit
from tropism.tuning.sandbox.protocol import Request, Sandbox

KNOBS = {"power": Real(0, 1, default=0.5), "gear": Choice(["worn", "new"])}
SPACE = Space(KNOBS, [], {"speed": Maximize(scale=1), "cost": Minimize(scale=1)})
FAST, CHEAP = Goal({"speed": 4, "cost": 1}), Goal({"speed": 1, "cost": 4})
SEARCHES = [
    EvolutionStrategy(),
    SelectiveSearch([FAST, CHEAP]),
    CumulativeSearch([FAST, CHEAP]),
    SmsEmoa(),
]


def system(situation, setting):
    """Under weights (a, b), the best power is a / (a + b)."""
    power = setting["power"]
    return {"speed": 1 - (1 - power) ** 2, "cost": power**2 + (setting["gear"] == "worn")}


def answer(search, goal=FAST, simulator=system):
    sandbox = Sandbox(SPACE, simulator, None)
    request = Request(np.empty(0), SPACE.positions(SPACE.defaults), Aim(goal, SPACE.metrics))
    found = search.answer(request, sandbox, np.random.default_rng(0))
    assert sandbox.calls == 48
    return [SPACE.setting(row) for row in found.settings]


def near(*powers):
    return [{"power": pytest.approx(power, abs=0.06), "gear": "new"} for power in powers]


def test_each_strategy_finds_the_best_setting_of_its_goals():
    assert answer(SEARCHES[0]) == near(0.8)
    assert answer(SEARCHES[1]) == near(0.8, 0.2)
    assert answer(SEARCHES[2]) == near(0.2)  # the worse of the two goals is CHEAP


def test_limits_come_before_the_weights():
    (found,) = answer(SEARCHES[0], Goal({"speed": 1}, at_most={"cost": 0.36}))
    assert 0.5 < found["power"] <= 0.6


def test_sms_emoa_spreads_over_the_front():
    front = answer(SmsEmoa())
    powers = sorted(setting["power"] for setting in front)
    assert [setting["gear"] for setting in front] == ["new"] * 6
    assert np.diff([0, *powers, 1]).max() < 0.35


@pytest.mark.parametrize("search", SEARCHES)
def test_failed_simulations_are_never_the_answer(search):
    def fragile(situation, setting):
        return system(situation, setting) if setting["power"] < 0.45 else {}

    assert max(setting["power"] for setting in answer(search, simulator=fragile)) < 0.45
    assert answer(search, simulator=lambda *_: {}) == []


@given(st.lists(st.tuples(*[st.integers(1, 4)] * 3), min_size=1, max_size=6))
def test_contributions_count_the_cells_that_one_box_alone_covers(corners):
    alone = np.zeros(len(corners))
    for cell in itertools.product(range(4), repeat=3):
        covers = (np.array(corners) > cell).all(axis=1)
        alone += covers * (covers.sum() == 1)
    assert contributions(np.array(corners, float)).tolist() == alone.tolist()


def test_the_least_fit_is_dominated_or_else_the_most_crowded():
    assert least_fit(np.array([[0, 9], [5, 5], [5.1, 4.9], [9, 0], [1, 1]])) == 4
    assert least_fit(np.array([[0, 9], [5, 5], [5.1, 4.5], [9, 0]])) == 2


@pytest.mark.parametrize(
    "options", [{"simulations": 1}, {"simulations": 10_001}, {"step": 0}, {"population": 15}]
)
def test_a_bad_search_is_refused(options):
    with pytest.raises(InputError, match=next(iter(options))):
        SmsEmoa(**options)
