"""Regret and safety of the tuner with its defaults, and the demo's gains."""

import math

import numpy as np

from benchmarks.measure import header, row
from benchmarks.tuning.families import FAMILIES, yardstick
from tropism import Goal, Integer, Minimize, Real, Tuner
from tropism.tuning.demo import run_demo

BOTORCH = {"peaks": (195, 4.2), "queue": (114, 2.9)}
"""Regret, and regret after a change, as published with the yardstick."""
SEEDS = range(3)


def families(with_simulator):
    ratios = []
    for name, family in FAMILIES.items():
        found = yardstick.mean_score(family, SEEDS, with_simulator)
        ours = "{regret:.0f} / {after_change:.1f} / {bad_steps:.1f}".format(**found)
        if with_simulator:
            ours += f", {found['simulations_per_step']:.1f} runs a step"
        if name in BOTORCH:
            ratios.append(np.array([found["regret"], found["after_change"]]) / BOTORCH[name])
            peer = "BoTorch {} / {}".format(*BOTORCH[name])
        else:
            default = np.tile(
                yardstick.as_array({n: k.default for n, k in yardstick.KNOBS.items()}),
                (yardstick.STEPS, 1),
            )
            peer = f"the default {np.mean([family(s).score(default)['regret'] for s in SEEDS]):.0f}"
        work = (
            f"`{name}`{', wrong simulator' * with_simulator}: regret / after a change / bad steps"
        )
        row(work, ours, peer, "10 bad steps" + ", 50 runs" * with_simulator)
    means = np.exp(np.log(ratios).mean(axis=0))
    target = "0.4" if with_simulator else "0.6 / 0.6"
    row("… as a share of BoTorch's, geometric mean", "{:.2f} / {:.2f}".format(*means), "", target)


def first_day(seed):
    """The mean gain over the default, and the steps a tenth or more below it."""
    rng = np.random.default_rng([seed, 20])
    best, slide, weights = (
        rng.uniform(0.15, 0.85, 5),
        rng.normal(0, 0.15, 5),
        rng.uniform(0.3, 1.5, 5),
    )

    def latency(load, positions):
        return (1 + load) * (1 + weights @ (positions - best - slide * (load - 0.5)) ** 2)

    knobs = {
        "a": Real(0, 1),
        "b": Real(0, 1),
        "c": Real(1, 100, log=True),
        "d": Integer(0, 16),
        "e": Integer(0, 8),
    }
    tuner = Tuner(
        knobs, ["load"], {"latency": Minimize()}, Goal({"latency": 1}), background=False, seed=seed
    )
    gains = []
    for step in range(300):
        load = 0.5 + 0.4 * math.sin(2 * math.pi * step / 288)
        decision = tuner.suggest({"load": load})
        found = latency(load, tuner.space.positions(decision.setting))
        tuner.report(decision, {"latency": found * rng.lognormal(0, 0.1)})
        gains.append(1 - found / latency(load, 0.5))
    return np.mean(gains), sum(gain <= -0.1 for gain in gains)


def main():
    header()
    families(False)
    families(True)
    gains, bad = np.array([first_day(seed) for seed in range(20)]).T
    work = "First 300 steps, five knobs, 10% noise, 20 problems"
    row(f"{work}: gain, mean and least", f"{gains.mean():+.1%}, {gains.min():+.1%}", "", "above 0")
    row("… bad steps, mean and most", f"{bad.mean():.1f}, {bad.max():.0f}", "", "3")
    for phase, target in zip(run_demo().phases, ("8% fewer", "1.6×", "8% fewer"), strict=True):
        row(f"Demo: {phase.title}", phase.gain, "the default", target)


if __name__ == "__main__":
    main()
