import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tropism.simulators.manet import (
    RINGS,
    Sandbox,
    goal_change_step,
    rbcast,
    ring_figures,
    sector_counts,
)
from tropism.simulators.manet.scenario import STEPS, alpha_at
from tropism.simulators.manet.sectors import place_in_rings, place_in_sectors, ring_members


def test_the_schedule_is_table_2():
    later = [tenths / 10 for tenths in range(9, 0, -1) for _ in range(200)]
    assert [alpha_at(step) for step in range(STEPS)] == [0.5] * 800 + later


def test_a_step_holds_the_neighbours_of_node_0_and_five_senders():
    step = goal_change_step(0, 1234)
    start, end = step.waypoints[::2, 2:], step.waypoints[1::2, 2:]
    places = start + (end - start) * 10 / 22
    assert np.hypot(*(places - places[0]).T).max() <= 500
    assert np.hypot(*(end - start).T).max() <= 20 * 22
    assert step.sectors.sum() == len(places) - 1
    sources, messages = np.unique(step.traffic[:, 1], return_counts=True)
    assert (sources[0], messages.tolist()) == (0, [120] * 5)
    assert 10 <= step.traffic[:, 0].min() < step.traffic[:, 0].max() < 20
    assert np.array_equal(goal_change_step(0, 1234).traffic, step.traffic)
    with pytest.raises(ValueError, match="0 to 2599"):
        goal_change_step(0, 2600)


def test_the_defaults_score_near_table_3():
    steps = [goal_change_step(0, step) for step in range(0, STEPS, 13)]
    runs = [rbcast(each.waypoints, each.traffic, duration=each.duration) for each in steps]
    assert np.nanmean([run.delivery_ratio for run in runs]) == pytest.approx(0.4006, abs=0.05)
    assert np.mean([run.inverse_overhead for run in runs]) == pytest.approx(0.1772, abs=0.03)


def test_sectors_run_outwards_and_anticlockwise():
    counts = sector_counts([(0, 0), (100, 1), (-1, 100), (499, -1), (501, 0)])
    assert np.flatnonzero(counts).tolist() == [0, 1, 2, 92]


@given(st.integers(0, 2**32), st.floats(0, 7))
def test_a_situation_survives_turning_mirroring_and_imitation(seed, angle):
    chance = np.random.default_rng(seed)
    x, y = chance.uniform(-450, 450, (2, 30))
    counts = sector_counts(np.column_stack((x, y)))
    figures = ring_figures(counts).tolist()
    turned = (x - 1j * y) * np.exp(1j * angle)
    assert ring_figures(sector_counts(np.c_[turned.real, turned.imag])).tolist() == figures
    assert sector_counts(place_in_sectors(counts, chance)).tolist() == counts.tolist()
    rings = ring_members(figures)
    places = place_in_rings(rings, *chance.random((2, len(rings))))
    assert ring_figures(sector_counts(places)).tolist() == figures


def test_the_sandbox_repeats_itself_and_answers_to_the_setting():
    sandbox = Sandbox()
    situation = sandbox.observe(goal_change_step(0, 1234).sectors)
    first = sandbox(situation, {})
    assert sandbox(situation, {}) == first
    assert sandbox(situation, {"delay": 1, "nack_retries": 0})["ioh"] > first["ioh"]
    assert 0 < sandbox(dict.fromkeys(situation, 2.2), {})["pdr"] <= 1
    assert sandbox.simulations == 4


def test_the_sandbox_of_a_lone_node_misses_nobody():
    assert Sandbox()(dict.fromkeys(RINGS, 0.0), {})["pdr"] == 1
