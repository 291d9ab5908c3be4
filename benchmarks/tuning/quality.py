"""The tuner with its defaults: on measured tables, on made-up families, and in the demo.

usage: python -m benchmarks.tuning.quality [tables] [families] [demo]
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

from benchmarks.tuning import tables
from benchmarks.tuning.families import FAMILIES, measured, play_family
from benchmarks.tuning.unseen import UNSEEN
from tropism import Minimize, Real, Tuner
from tropism.tuning.demo import run_demo

SEEDS = range(3)


def on_tables():
    print("| Regret / final / bad steps | 60 steps | 600 steps |\n|---|---|---|")
    seeds = {budget: range(runs) for budget, (_, runs) in measured.BUDGETS.items()}
    ours = [tables.scores(budget, seeds[budget]) for budget in seeds]
    print("| tropism |", " | ".join(map(tables.cell, ours)), "|")
    extras = [
        f"{tables.mean(each, 'with_controls'):.2f} ({tables.mean(each, 'controls'):.1%})"
        for each in ours
    ]
    print("| … regret with the controls, and their share |", " | ".join(extras), "|")
    worst = [f"{max(table['final'] for table in each.values()):.2f}" for each in ours]
    print("| … the worst table's final |", " | ".join(worst), "|")
    staging = tables.scores("short", seeds["short"], partial(dict, trials=60))
    print(f"| tropism, `trials=60` | {tables.cell(staging)} | |")
    for peer in tables.PEERS["short"]:
        cells = [tables.cell(each[peer]) if peer in each else "" for each in tables.PEERS.values()]
        print(f"| {peer} |", " | ".join(cells), "|", flush=True)


def one_run(name, simulator, seed):
    return play_family((FAMILIES | UNSEEN)[name](seed), simulator)


def on_families():
    print("\n| Regret / after a change / bad steps | Alone | With controls | Wrong simulator |")
    print("|---|---|---|---|")
    with ProcessPoolExecutor() as pool:
        for name in FAMILIES | UNSEEN:
            cells = []
            for simulator in (False, True):
                runs = list(pool.map(partial(one_run, name, simulator), SEEDS))
                mean = {key: np.mean([run[key] for run in runs]) for key in runs[0]}
                cells.append("{regret:.0f} / {after_change:.1f} / {bad_steps:.1f}".format(**mean))
                cells += [] if simulator else [f"{mean['with_controls']:.0f}"]
            print(f"| `{name}` |", " | ".join(cells), "|", flush=True)
    loss = np.mean([loss_at_the_best(seed) for seed in range(10)])
    print(f"\nA baseline that is already the best loses {loss:.1%} in 600 steps.")


def loss_at_the_best(seed):
    rng, costs = np.random.default_rng(seed), []
    knobs = dict.fromkeys("abcd", Real(0, 1))
    tuner = Tuner(knobs, metrics={"cost": Minimize()}, background=False, seed=seed)
    for _ in range(600):
        decision = tuner.suggest()
        costs.append(1 + 3 * sum((x - 0.5) ** 2 for x in decision.setting.values()))
        tuner.report(decision, {"cost": costs[-1] * rng.lognormal(0, 0.02)})
    return np.mean(costs) - 1


def in_the_demo():
    print()
    for phase in run_demo().phases:
        print(f"Demo, {phase.title}: {phase.gain}")


if __name__ == "__main__":
    parts = {"tables": on_tables, "families": on_families, "demo": in_the_demo}
    for part in sys.argv[1:] or parts:
        parts[part]()
