import io
import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.signal import lfilter

from benchmarks.learn.control import plants
from benchmarks.learn.identification.plants import lpv_record, steps
from tropism.core.documents import write_yaml
from tropism.core.errors import InputError
from tropism.learn.control import (
    Bounds,
    Controller,
    MoveProgramme,
    Specification,
    load_controller,
    simulate_loop,
)
from tropism.learn.control.prediction import block_edges, block_effects, step_responses
from tropism.learn.identification import Identifier, Stepper, load_model

identified = cache(lambda name: getattr(plants, name)())


def controller(name, **changes):
    model, specification = identified(name)
    return Controller(model, Specification(**specification.model_dump() | changes))


@pytest.mark.parametrize("gain", [0.8, 1.2])
@pytest.mark.parametrize("name", ["oven", "column", "tanks"])
def test_a_wrong_gain_leaves_no_offset_and_the_limits_hold(name, gain):
    steered = controller(name)
    run = simulate_loop(steered, gain=gain)
    assert (run.met, run.fallbacks) == (True, 0)
    assert list(run.offset.values()) == pytest.approx([0] * len(run.offset), abs=1e-3)
    for values, role in zip(run.inputs.values(), steered.roles, strict=True):
        assert role.min <= values.min() <= values.max() <= role.max
        assert np.abs(np.diff(values)).max() == pytest.approx(role.max_move)


def test_the_true_plant_reaches_its_set_point_under_a_load_and_lost_readings():
    steered, level, pipe = controller("oven", horizon=None), 45.0, [50.0] * 4
    for sample in range(300):
        seen = {"y": float("nan") if sample % 7 == 3 else level}
        pipe.append(steered.step(seen, {"y": 55} if sample == 0 else None)["u"])
        level += (1 - np.exp(-1 / 12)) * (20 + 0.6 * (pipe.pop(0) - 10 * (sample > 99)) - level)
    assert (level, pipe[-1]) == pytest.approx((55, 35 / 0.6 + 10), abs=1e-3)


@settings(max_examples=10)
@given(st.integers(0, 999), st.booleans())
def test_the_programme_finds_the_optimum_that_slsqp_finds(seed, priced):
    random = np.random.default_rng(seed)
    effects, drift, weights = random.normal(size=(5, 4)), random.normal(size=5), random.random(5)
    programme = MoveProgramme(
        move_costs=np.full((2, 2), 0.1), breach_costs=np.full(5, 9.0),
        felt=np.ones((5, 4), bool), weights=weights, priced=priced,
    )  # fmt: skip
    programme.set_effects(effects)
    bands, travel, moves = (
        Bounds(-a, a) for a in (np.ones(5), np.full(2, 0.6), np.full((2, 2), 0.5))
    )
    prices = np.full((4, 2), 0.3) if priced else None
    found = programme.solve(drift, bands=bands, travel=travel, moves=moves, prices=prices)

    def cost(z):
        points = drift + effects @ z
        breaches = np.maximum(np.abs(points) - 1, 0)
        return (
            weights @ points**2 + 9 * breaches @ breaches + z @ z / 10 + 0.3 * priced * sum(abs(z))
        )

    sums = {"type": "ineq", "fun": lambda z: 0.36 - z.reshape(2, 2).sum(axis=1) ** 2}
    best = minimize(cost, np.zeros(4), bounds=[(-0.5, 0.5)] * 4, constraints=sums, tol=1e-10)
    assert cost(found.ravel()) == pytest.approx(best.fun, rel=2e-3, abs=2e-3)


def test_the_predicted_effects_are_runs_of_the_model():
    model, edges = identified("column")[0], block_edges(20)
    stepper, moves = Stepper(model), np.random.default_rng(0).normal(size=(2, len(edges) - 1))
    state = stepper.steady_state(np.zeros(2))
    responses = step_responses(*stepper.linearise(state, np.zeros(2)), 21)[1:]
    rest, outputs = stepper.hold(state, np.zeros(2))[0][0], []
    for u in (moves / np.diff(edges)).repeat(np.diff(edges), axis=1).cumsum(axis=1).T:
        state = stepper.hold(state, u)[1]
        outputs.append(stepper.hold(state, u)[0][0] - rest)
    expected = np.transpose(outputs).ravel()
    assert block_effects(responses, edges) @ moves.ravel() == pytest.approx(expected, abs=1e-5)


def test_a_limit_on_an_output_wins_over_its_set_point_and_a_preview_lowers_the_cost():
    run = simulate_loop(controller("oven", outputs={"y": {"setpoint": 60, "max": 52}}))
    assert run.outputs["y"].max() == pytest.approx(52, abs=0.05)
    assert not run.met
    assert (
        simulate_loop(controller("oven", preview=True)).cost
        < simulate_loop(controller("oven")).cost / 2
    )


def test_a_set_point_out_of_reach_is_reported_with_the_input_at_fault():
    run = simulate_loop(controller("oven", outputs={"y": {"setpoint": 90}}))
    assert (run.met, run.offset["y"]) == (False, pytest.approx(-20, abs=0.2))
    assert '"u" is at its max' in run.warnings[0]


def test_by_default_an_output_in_small_units_counts_as_much_as_one_in_large():
    u = steps(np.random.default_rng(0), 400, 10, 2)
    y = np.column_stack([plants.lag(u @ [100, 30], 1, 8), plants.lag(u @ [0.002, 0.01], 1, 6)])
    goals = {"y1": {"setpoint": 20}, "y2": {"setpoint": -0.003}}
    wanted = Specification(outputs=goals, inputs={"u1": {}, "u2": {}})
    run = simulate_loop(Controller(plants.LINEAR.fit(u, y), wanted), gain=1.2)
    assert [run.outputs[name][-1] for name in goals] == pytest.approx([20, -0.003], rel=1e-3)


def other_model(kind):
    random = np.random.default_rng(0)
    u = steps(random, 600, 12)[:, 0]
    if kind == "lpv":
        return Identifier("lpv", 600, schedule=[1]).fit(*lpv_record(0, 600, 0.02)[:2])
    if kind == "nonlinear":
        return load_model(Path(__file__).parent.parent / "identification/saved/v1-black-box.json")
    fraction = {"integrator": ([0, 0.1], [1, -1]), "inverse": ([0, -0.2, 0.25], [1, -1.5, 0.55])}
    return plants.LINEAR.fit(u, lfilter(*fraction[kind], u) + random.normal(0, 0.01, 600))


@pytest.mark.parametrize(
    ("kind", "setpoint", "inputs"),
    [
        ("integrator", 1, {"u": {"load": [(0, 0), (60, 0.2)]}}),
        ("inverse", 0.5, {"u": {}}),
        ("lpv", 1, {"u1": {}, "u2": {"measured": [(0, 0.2), (60, 0.8)]}}),
        ("nonlinear", 6, {"u": {"min": 0}}),
    ],
)
def test_the_default_settings_steer_any_kind_of_model(kind, setpoint, inputs):
    wanted = Specification(outputs={"y": {"setpoint": setpoint}}, inputs=inputs)
    run = simulate_loop(Controller(other_model(kind), wanted), gain=1.2)
    assert (run.met, run.offset["y"]) == (True, pytest.approx(0, abs=5e-3 * setpoint))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"outputs": {"z": {"setpoint": 1}}}, 'unknown output "z"'),
        ({"inputs": {"u1": {}}}, '"u2" has no role'),
        ({"inputs": {"u1": {"measured": 0}, "u2": {"measured": 0}}}, "free to move"),
        ({"outputs": {"y1": {}}}, "no output has"),
    ],
)
def test_a_control_file_that_does_not_suit_the_model_is_refused(changes, cause):
    with pytest.raises(InputError, match=cause):
        controller("column", **changes)


def test_the_commands_design_report_save_and_step(cli, monkeypatch, open_page):
    model, specification = identified("oven")
    model.save("m.json")
    write_yaml("c.yaml", json.loads(specification.model_dump_json()))
    files = "--out", "c.json", "--trace", "run.csv", "--report", "r.html"
    run = cli("identify", "control", "m.json", "c.yaml", "--json", *files).json
    lines = [json.dumps({"y": value}) for value in run["outputs"]["y"][:30]]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join([*lines, '{"z": 1}'])))
    outcome = cli("identify", "step", "c.json")
    answers = [json.loads(line)["u"] for line in outcome.out.splitlines()]
    assert answers == pytest.approx(run["inputs"]["u"][:30], abs=0.01)
    assert (outcome.status, 'line 31: the reading "y"' in outcome.err) == (2, True)
    assert load_controller("c.json").step({"y": 30, "u": 20}, {"y": 30})["u"] == pytest.approx(
        20, 0.01
    )
    page = open_page(Path("r.html"))
    page.wait_for_selector(".chart svg")
    assert "Offset of y" in page.inner_text("body")


@pytest.mark.parametrize(("false", "samples"), [(-999, 20), (500, 2)])
def test_a_code_or_a_short_leap_in_the_readings_does_not_move_the_input(false, samples):
    steered = controller("oven", outputs={"y": {"setpoint": 45}})
    readings = [45] * 5 + [false] * samples + [45] * 5
    answers = [steered.step({"y": each})["u"] for each in readings]
    assert (answers, steered.rejected) == (pytest.approx([50] * len(answers), abs=0.5), samples)
    assert steered.step({"y": 45, "u": -9999})["u"] == pytest.approx(50, abs=0.5)


def test_a_leap_that_lasts_is_believed():
    steered = controller("oven", outputs={"y": {"setpoint": 45}})
    assert [steered.step({"y": each})["u"] for each in [45] + [500] * 10][-1] == 0


@pytest.mark.parametrize("gain", [0.8, 1.2])
def test_a_plant_that_first_answers_the_wrong_way_reaches_its_set_point(gain):
    u = steps(np.random.default_rng(0), 800, 40)[:, 0]
    model = plants.LINEAR.fit(u, plants.lag(u, 3, 30) - plants.lag(u, 2, 5))
    goal = Specification(outputs={"y": {"setpoint": 0.3}}, inputs={"u": {"min": -1, "max": 1}})
    run = simulate_loop(Controller(model, goal), gain=gain)
    assert (run.met, run.offset["y"]) == (True, pytest.approx(0, abs=2e-3))
