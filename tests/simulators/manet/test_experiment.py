import csv
from pathlib import Path

import numpy as np
import pytest

from tropism.simulators.manet import Setting, goal_change

NAMES = [
    *("default", "selective", "multi-dimensional", "cumulative"),
    *("layer2-multi-criterial", "layer2-selective", "layer2-cumulative", "tuner"),
]


def test_the_command_runs_every_approach_and_writes_its_files(cli, open_page):
    files = "--out", "steps.csv", "--report", "page.html"
    words = "--seed", 4, "--seeds", 1, "--steps", 52, "--jobs", 1, "--json"
    printed = cli("reproduce", "goal-change", *words, *files).json
    found = printed["approaches"]
    assert (printed["seeds"], list(found)) == ([4], NAMES)
    assert found["default"]["simulations"] == {"mean": 0, "sd": None}
    assert found["selective"]["simulations"]["mean"] == 48 * found["selective"]["rules"]["mean"]
    assert found["multi-dimensional"]["rules"]["mean"] <= found["selective"]["rules"]["mean"] / 2
    assert found["tuner"]["simulations"]["mean"] <= found["selective"]["simulations"]["mean"]

    rows = list(csv.DictReader(Path("steps.csv").read_text().splitlines()))
    assert list(rows[0]) == ["approach", "seed", "step", "alpha", "pdr", "ioh", *Setting._fields]
    assert [rows[0][key] for key in ("delay", "packet_count")] == ["0.1", "30"]
    for name in NAMES:
        own = [row for row in rows if row["approach"] == name]
        assert [row["step"] for row in own] == [row["step"] for row in rows[: len(own)]]
        alpha, pdr, ioh = np.array([[r["alpha"], r["pdr"], r["ioh"]] for r in own], float).T
        fitness = np.mean(alpha * pdr + (1 - alpha) * ioh)
        assert found[name]["fitness"]["mean"] == pytest.approx(fitness)
        assert name == "default" or fitness > found["default"]["fitness"]["mean"]

    page = open_page(Path("page.html"))
    page.wait_for_selector("text=Figure 6")
    assert "0.4509 (+12.6%)" in page.inner_text("table")
    assert "no independent confirmation" in page.inner_text("body")


def test_processes_and_dask_give_the_result_of_one_core():
    from distributed import LocalCluster

    def run(**where):
        return goal_change(seeds=2, approaches=["cumulative"], steps=26, **where).approaches

    alone = run(jobs=1)
    assert alone["cumulative"].pdr.sd > 0
    assert run(jobs=2) == alone
    options = {"processes": False, "dashboard_address": None, "host": "127.0.0.1"}
    with LocalCluster(n_workers=1, protocol="tcp://", **options) as cluster:
        assert run(scheduler=cluster.scheduler_address) == alone


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--seeds", 0], "1 to 1000 seeds"),
        (["--seeds", 1001], "1 to 1000 seeds"),
        (["--steps", 5], "26 to 2600"),
        (["--approaches", "selectiv"], 'did you mean "selective"'),
        (["--out", "nowhere/steps.csv"], "cannot be written"),
    ],
)
def test_bad_options_are_refused_before_any_work(cli, words, cause):
    outcome = cli("reproduce", "goal-change", *words)
    assert outcome.status == 2
    assert cause in outcome.err
