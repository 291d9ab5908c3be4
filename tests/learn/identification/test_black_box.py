from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import lfilter

from benchmarks.learn.identification.plants import lpv_gain, lpv_record, steps
from tests.learn.identification import naive
from tropism.core.errors import InputError
from tropism.learn.identification import Identifier, load_model
from tropism.learn.identification.refine import Record
from tropism.learn.identification.search import Search
from tropism.learn.identification.statespace import Network, StateSpace

CASES = Path(__file__).parent / "cases"
AMPLE = 600  # seconds: each search here ends by itself, so a slow machine gets the same model


def fit_case(name, kind="auto"):
    identifier = Identifier(kind, AMPLE)
    return identifier.fit_logs(identifier.read([CASES / f"{name}.csv"], ["u"], ["y"]))


def first_order(seed, rows=300, delay=0):
    """A pole at 0.8 and a gain of 1."""
    random = np.random.default_rng(seed)
    u = steps(random, rows, 6)[:, 0]
    return u, lfilter([0] * (1 + delay) + [0.2], [1, -0.8], u) + random.normal(0, 0.005, rows)


@settings(max_examples=15)
@given(st.integers(0, 999), st.integers(1, 3), st.integers(1, 2))
def test_the_kernel_gives_the_plain_run_and_its_slopes(seed, n, m):
    random, width = np.random.default_rng(seed), n + 2
    network = Network(
        random.normal(0, 0.2, (n + m, width + 7)),
        random.normal(size=(3, width)),
        np.arange(3),
        random.integers(width, size=(4, 3)),
        np.outer([-1.2, 1.2], np.ones(width + 3)),
        np.outer([-0.6, 0.6], np.ones(m)),
    )
    plant, start = StateSpace.of(network), random.normal(size=n)
    record = Record(random.normal(size=(15, 1)), np.full((15, m), np.nan))
    ((outputs, slopes),) = plant.slopes(start, record)
    assert outputs == pytest.approx(naive.run_network(network, start, record.u))
    nudge = 1e-8 * random.normal(size=slopes.shape[2])
    moved = plant.with_values(plant.values + nudge[:-n]).network
    change = naive.run_network(moved, start + nudge[-n:], record.u) - outputs
    assert slopes @ nudge == pytest.approx(change, abs=1e-12, rel=1e-3)


def test_offsets_and_a_start_far_from_rest_are_estimated():
    model = fit_case("far_from_zero")
    plant, gain = model.to_control(), model.summary.parameters["gain from u to y"]
    assert [*plant.poles(), plant.dcgain(), plant.dt] == pytest.approx([0.9, 2, 0.02], rel=0.02)
    assert model.summary.rmse["y"] == pytest.approx(0.01, rel=0.1)
    assert abs(gain.value - 2) < 3 * gain.std < 0.02
    assert not model.summary.warnings


def test_one_sine_fits_with_a_warning():
    summary = fit_case("single_sine", "linear").summary
    assert summary.rmse["y"] < 0.02
    assert "too few frequencies" in summary.warnings[0]


def test_slow_noise_is_not_taken_for_dynamics_and_the_error_is_the_free_run():
    model = fit_case("slow_noise", "linear")
    plant = model.to_control()
    assert [*plant.poles(), plant.dcgain()] == pytest.approx([0.8, 1], rel=0.15)
    assert model.summary.rmse["y"] > 0.15


def test_microseconds_microamperes_and_missing_readings_give_the_same_plant():
    u, y = first_order(0)
    y[np.random.default_rng(1).random(len(y)) < 0.3] = np.nan
    plant = Identifier("linear", AMPLE).fit(1e-6 * u, 1e3 * y, dt=1e-6).to_control()
    found = max(abs(plant.poles())), plant.dcgain() / 1e9, plant.dt * 1e6
    assert found == pytest.approx((0.8, 1, 1), rel=0.02)


def test_a_glitch_is_left_out_but_the_answer_to_a_pulse_is_not():
    u, y = first_order(0)
    y[100] = -9999
    model = Identifier("linear", AMPLE).fit(u, y)
    assert model.to_control().dcgain() == pytest.approx(1, rel=0.02)
    assert model.summary.warnings == [
        '1 reading(s) of "y" were left out, as dropouts, codes, spikes or a stuck sensor (-9999)'
    ]
    pulses = np.arange(300) % 70 == 5
    y = np.roll(pulses, 1) + np.random.default_rng(0).normal(0, 0.005, 300)
    assert Identifier("linear", AMPLE).fit(pulses, y).predict(pulses).max() == pytest.approx(
        1, 0.02
    )


def test_one_late_step_is_no_glitch():
    u = 1.0 * (np.arange(400) >= 385)
    y = lfilter([0, 0.3], [1, -0.7], u) + np.random.default_rng(0).normal(0, 0.002, 400)
    model = Identifier("linear", AMPLE).fit(u, y)
    assert not any("left out" in warning for warning in model.summary.warnings)
    assert model.to_control().dcgain() == pytest.approx(1, rel=0.05)


def test_rows_are_held_out_among_those_with_readings():
    u = steps(np.random.default_rng(0), 900, 4)[:, 0]
    y = lfilter([0, 0.2], [1, -1.5, 0.7], u)
    model = Identifier("linear", AMPLE).fit(u, np.where(np.arange(900) < 150, y, np.nan))
    assert model.predict(u, y[:10]) == pytest.approx(y, abs=1e-4)


def test_experiments_of_three_rows_are_refused():
    u, y = (list(each.reshape(100, 3, 1)) for each in first_order(0))
    with pytest.raises(InputError, match="too short"):
        Identifier().fit(u, y)


def test_dead_time_is_found_across_experiments_and_exported():
    u, y = zip(*(first_order(seed, delay=9) for seed in (0, 1)), strict=True)
    model = Identifier("linear", AMPLE).fit([a[:, None] for a in u], [a[:, None] for a in y])
    frequency = np.exp(0.3j)
    assert model.to_control()(frequency) == pytest.approx(
        0.2 / (frequency - 0.8) / frequency**9, 0.05
    )


def test_an_lpv_model_has_the_frozen_gains():
    model = Identifier("lpv", AMPLE, schedule=[1]).fit(*lpv_record(0, 1500)[:2])
    u, noisy, true = lpv_record(1, 1500)
    assert (model.predict(u, noisy[:20]) - true).std() < 0.05 * true.std()
    for p in (0.2, 0.8):
        assert model.to_control([p]).dcgain()[0, 0] == pytest.approx(lpv_gain(p), rel=0.05)


def test_a_saturating_valve_is_found_and_the_saved_model_runs_the_same(tmp_path):
    random = np.random.default_rng(0)
    u = steps(random, 800, 8)[:, 0]
    y = lfilter([0, 0.3], [1, -0.7], np.clip(u, -0.4, 0.6)) + random.normal(0, 0.01, 800)
    model = Identifier(seconds=AMPLE).fit(u[:400], y[:400])
    run = model.predict(u[400:], y[400:420])
    assert model.summary.kind == "nonlinear"
    assert np.sqrt(np.mean((run - y[400:]) ** 2)) < 0.02
    model.save(tmp_path / "m.json")
    assert load_model(tmp_path / "m.json").predict(u[400:], y[400:420]) == pytest.approx(run)


def test_the_cascaded_tanks_meet_their_target(data):
    identifier, folder = Identifier(seconds=AMPLE), data / "identification"
    model = identifier.fit_logs(identifier.read([folder / "tanks_train.csv"], ["u"], ["y"]))
    assert model.simulate(folder / "tanks_test.csv", 50).rmse["y"] < 0.40


def test_ctrl_c_keeps_the_best_model_so_far(monkeypatch, cli):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Search, "_try_grown", interrupt)
    columns = "--inputs", "u", "--outputs", "y"
    assert (
        cli("identify", "fit", CASES / "far_from_zero.csv", *columns, "--out", "m.json").status
        == 130
    )
    assert load_model("m.json").summary.rmse["y"] < 0.02


@pytest.mark.parametrize(
    ("options", "u", "y", "cause"),
    [
        ({"kind": "lineer"}, (50, 1), (50, 1), 'did you mean "linear"'),
        ({"kind": "lpv"}, (50, 1), (50, 1), "needs a schedule"),
        ({}, (50, 1), (49, 1), "matching shapes"),
        ({}, (10, 1), (10, 1), "a fit needs 20"),
        ({}, (50, 51), (50, 1), "limit of 50"),
    ],
)
def test_bad_arguments_are_named(options, u, y, cause):
    with pytest.raises(InputError, match=cause):
        Identifier(**options).fit(np.ones(u), np.ones(y))
