import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tropism.core.errors import InputError
from tropism.core.examples import EXAMPLES
from tropism.learn.reactor import (
    MPC,
    PI,
    Scenario,
    close_loop,
    design_controller,
    load_controller,
    lpv,
    planner,
    read_scenario,
    save_controller,
    verify,
)

FILES, LOAD_DROP = EXAMPLES / "reactor", Path(__file__).parent / "load_drop.yaml"
SHORT = Scenario(schedule=[(0, 1), (1, 0.8), (3, 0.8)], limits={"t_avg_error": 1.2})
AT_REST = {
    "time": 0, "load": 1, "power": 1, "t_avg": 306, "axial_offset": 0,
    "boron": 800, "rod_bottom": 30, "rod_top": 30,
}  # fmt: skip


@pytest.fixture(scope="module")
def design():
    return design_controller([SHORT], seconds=600)


@pytest.fixture
def controller(design):
    return MPC(design.controller.model, (1.5, 5))


def test_the_tuner_lowers_the_wear_within_the_scenarios_own_band(design):
    untuned = close_loop(SHORT, MPC(design.controller.model, (1.2, 5)))
    tuned = verify(SHORT, design.controller)
    assert tuned.met and tuned.wear < untuned.wear
    assert design.scenarios[0].wear_ratio == pytest.approx(tuned.wear / tuned.baseline_wear)
    assert design.model_rmse["t_avg"] < 0.05


@pytest.mark.parametrize(("name", "share"), [("load_follow", 0.65), ("frequency", 0.5)])
def test_a_saved_controller_meets_every_limit_with_less_wear(cli, controller, name, share):
    save_controller(controller, "c.json")
    outcome = cli("reactor", "verify", FILES / f"{name}.yaml", "--controller", "c.json", "--json")
    result = outcome.json
    assert (outcome.status, result["fallbacks"], len(result["requirements"])) == (0, 0, 4)
    assert all(
        0 < each["margin"] == each["limit"] - each["value"] for each in result["requirements"]
    )
    assert result["wear"] < share * result["baseline_wear"]


@pytest.mark.parametrize(("moderator", "rod_worth"), [(-26, 8.8), (-36, 7.2)])
def test_the_bands_hold_on_another_plant_with_noise(controller, moderator, rod_worth):
    scenario = Scenario(
        schedule=[(0, 1), (2, 1), (3.5, 0.4), (10, 0.4), (11.5, 1), (20, 1)],
        frequency=[(0.015, 1900), (0.01, 710)],
        plant={"moderator": moderator, "rod_worth": rod_worth},
        noise={"power": 0.002, "t_avg": 0.05, "axial_offset": 0.1},
        limits={"t_avg_error": 1.5, "axial_offset": 5},
    )
    result = verify(scenario, controller)
    assert result.met and result.wear < 0.65 * result.baseline_wear


@pytest.mark.parametrize("announced", [True, False])
def test_after_a_sudden_drop_the_temperature_is_back_in_half_an_hour(controller, announced):
    if not announced:
        controller.reset = lambda _: None
    result = verify(read_scenario(LOAD_DROP), controller)
    traces = result.run.traces
    assert not result.requirements[0].met
    assert np.abs(traces["t_avg_error"][traces["hour"] >= 1]).max() < 1.5


def test_a_solver_that_stops_short_is_counted_and_the_pi_law_acts(controller, monkeypatch, caplog):
    monkeypatch.setattr(planner, "MAX_ITERATIONS", 1)
    run, baseline = close_loop(SHORT, controller), close_loop(SHORT, PI())
    assert run.fallbacks >= 18
    assert "stopped short" in caplog.text
    assert run.figures == pytest.approx(baseline.figures, rel=0.2, abs=0.1)


def test_a_lost_reading_is_passed_over_and_a_missing_one_is_named(controller):
    orders = controller.step(AT_REST | {"t_avg": float("nan")})
    assert list(orders.values()) == pytest.approx([30, 30, 0, 0], abs=0.5)
    with pytest.raises(InputError, match='"boron" is None'):
        controller.step(AT_REST | {"boron": None})


@settings(max_examples=5)
@given(st.integers(0, 999))
def test_the_planners_responses_are_runs_of_the_model(design, seed):
    model, random = design.controller.model, np.random.default_rng(seed)
    loads, ends, moves = (
        random.uniform(0.5, 1, 30),
        np.array([4, 11, 30]),
        random.normal(size=(3, 3)),
    )
    found = np.zeros((2, 3, 10))
    planner.responses(model.matrices, lpv.START, loads, ends, found)
    now, course = lpv.START.copy(), []
    for period, load in enumerate(loads):
        block = np.searchsorted(ends, period, side="right")
        now[7], now[8:11] = load, now[8:11] + moves[block] / np.diff(ends, prepend=0)[block]
        now[:7] = model.at(load) @ now
        course.append(now[1:3].copy())
    assert found @ np.r_[1, moves.ravel()] == pytest.approx(np.array(course)[ends - 1].T)


@given(st.lists(st.floats(-10, 1500) | st.floats(1439, 1441), max_size=20))
def test_no_block_of_a_plan_is_empty(corners):
    assert (np.diff(planner.block_ends(np.sort(corners)), prepend=0) > 0).all()


def test_a_damaged_controller_exits_2(cli, controller):
    save_controller(controller, "c.json")
    saved = json.loads(Path("c.json").read_text())
    Path("c.json").write_text(json.dumps(saved | {"matrices": [1, 2]}))
    outcome = cli("reactor", "verify", LOAD_DROP, "--controller", "c.json")
    assert (outcome.status, "damaged" in outcome.err) == (2, True)


def test_file_names_stay_text_in_reports(cli, open_page):
    name = "<img src=x onerror=alert(1)>"
    Path(f"{name}.yaml").write_text(LOAD_DROP.read_text())
    Path(f"{name}.csv").write_text((FILES / "inputs.csv").read_text())
    assert (
        cli("reactor", "verify", f"{name}.yaml", "--controller", "pi", "--report", "v.html").status
        == 1
    )
    assert cli("reactor", "simulate", f"{name}.csv", "--report", "s.html").status == 0
    for report in ("v.html", "s.html"):
        page = open_page(Path(report))
        assert name in page.inner_text("h1") and "for teaching" in page.inner_text("body")
        assert not page.locator("img").count()


def test_a_controller_saved_in_format_1_still_meets_its_limits(cli):
    saved = Path(__file__).parent / "v1-controller.json"
    assert cli("reactor", "verify", FILES / "frequency.yaml", "--controller", saved).status == 0


def test_a_controller_saved_in_format_1_meets_its_scenario():
    saved = load_controller(Path(__file__).parent / "v1-controller.json")
    assert verify(read_scenario(FILES / "frequency.yaml"), saved).met
