"""A simulator helps, and does no harm if it is wrong, slow or broken."""

import threading

import pytest

from tests.tuning.plant import FILE, IDLE, new_tuner, plant, play
from tests.tuning.servers import until
from tropism.core.parallel import executor
from tropism.tuning.sandbox.sampling import Sampling


def regret(played):
    return sum((setting["power"] - 0.8) ** 2 for setting in played)


def idle(_):
    return IDLE


def test_a_simulator_that_is_a_little_wrong_speeds_learning():
    def biased(situation, setting):
        return {n: 1.1 * v for n, v in plant(situation, {"power": setting["power"] + 0.04}).items()}

    tuner = new_tuner(simulator=biased)
    assert regret(play(tuner, 25, situation=idle)) < regret(play(new_tuner(), 25, situation=idle))
    assert 0 < tuner.sandbox.calls <= 50 * 25


def test_measurements_overrule_a_simulator_that_has_it_backwards():
    tuner = new_tuner(simulator=lambda s, x: plant(s, {"power": 1 - x["power"]}))
    play(tuner, 150)
    assert tuner.best(IDLE)["power"] == pytest.approx(0.8, abs=0.08)


def test_a_simulator_that_hangs_holds_up_nothing():
    entered, never = threading.Event(), threading.Event()
    with new_tuner(simulator=lambda *_: (entered.set(), never.wait()), background=True) as tuner:
        play(tuner, 100)
        assert entered.wait(10)
        assert tuner.best(IDLE)["power"] == pytest.approx(0.8, abs=0.08)
    never.set()


@pytest.mark.parametrize(
    ("simulator", "cause"),
    [(lambda *_: 1 / 0, "ZeroDivisionError"), (lambda *_: {"speed": 1}, '"cost" is missing')],
)
def test_a_fault_of_the_simulator_is_reported_and_costs_no_measurement(caplog, simulator, cause):
    tuner = new_tuner(simulator=simulator)
    play(tuner, 30)
    assert tuner.steps == 30
    assert cause in tuner.sandbox.last_fault
    assert cause in caplog.text


def test_a_budget_of_simulations_is_kept():
    tuner = new_tuner(simulator=plant, search=Sampling(per_step=5, total=42))
    play(tuner, 30)
    assert tuner.sandbox.calls == 42


SIMULATOR = """
import os, pathlib, signal
def simulate(situation, setting):
    folder = pathlib.Path({folder!r})
    (folder / f"worker-{{os.getpid()}}").touch()
    if len(list(folder.glob("worker-*"))) == 2 and not (folder / "killed").exists():
        (folder / "killed").touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return {{"speed": 1 - (1 - setting["power"]) ** 2, "cost": setting["power"] ** 2}}
"""


def test_simulations_spread_over_dask_and_outlast_a_killed_worker(tmp_path):
    from distributed import LocalCluster

    from tropism.tuning.systems.file import TunerFile

    (tmp_path / "model.py").write_text(SIMULATOR.format(folder=str(tmp_path)))
    (tmp_path / "plant.toml").write_text('simulator = "model.py:simulate"\n' + FILE)
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**options) as cluster, executor(scheduler=cluster.scheduler_address) as pool:
        file = TunerFile.read(tmp_path / "plant.toml")
        with file.tuner(pool, background=False, search=Sampling(per_step=12)) as tuner:
            play(tuner, 8, situation=idle)
            assert until((tmp_path / "killed").exists)
            assert (tuner.steps, tuner.sandbox.calls, tuner.sandbox.faults) == (8, 96, 0)
            assert tuner.best(IDLE)["power"] > 0.65
