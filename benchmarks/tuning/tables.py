"""The tuner on measured tables of real systems, with the peers' stored figures."""

import json
from concurrent.futures import ProcessPoolExecutor
from functools import cache

import numpy as np

from benchmarks.tuning.families import measured

NAMES = list(json.loads((measured.DATA / "index.json").read_text()))
PEERS = json.loads((measured.DATA / "peers.json").read_text())
load = cache(measured.load)


def play(name, budget, seeds, make_options):
    """The pooled figures of one table, and its regret if the controls count too."""
    runs = []
    for seed in seeds:
        run = measured.Run(load(name), budget, seed)
        runs.append(run.play(measured.Product(run, **make_options())))
        runs[-1]["all_steps"] = run.regrets[run.goal, run.workload, run.played].mean()
    all_steps = sum(run["all_steps"] for run in runs) / sum(run["default"] for run in runs)
    return measured.pooled(runs) | {"with_controls": all_steps}


def scores(budget, seeds, make_options=dict):
    """The figures of each table. `make_options` gives the arguments of each run's tuner."""
    with ProcessPoolExecutor() as pool:
        jobs = [pool.submit(play, name, budget, seeds, make_options) for name in NAMES]
        return {name: job.result() for name, job in zip(NAMES, jobs, strict=True)}


def mean(by_table, key):
    return float(np.mean([figures[key] for figures in by_table.values()]))


def cell(by_table):
    regret, final, bad = (mean(by_table, key) for key in measured.FIGURES)
    return f"{regret:.2f} / {final:.2f} / {bad:.1%}"
