"""The guardrails and the proof, over 50 seeds of made-up systems that misbehave."""

import math
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from tropism import Goal, Integer, Minimize, Real, Tuner

NOISE = 0.04


def new_tuner(seed, knobs, situation=None, metrics=("ms",), **options):
    declared = {name: Minimize() for name in metrics}
    return Tuner(knobs, situation, declared, background=False, seed=seed, **options)


def fleet_on_a_cliff(seed):
    """Eight nodes, one of which may explore. A larger cache is faster, until it crashes."""
    rng = np.random.default_rng(seed)
    cliff, good, crashed = rng.integers(45, 90), Counter({30: 3}), set()
    tuner = new_tuner(seed, {"cache": Integer(0, 100, default=30)}, max_exploring=1)
    most_unproven = replays = 0
    for _ in range(25):
        decisions = [tuner.suggest(node=f"node {node}") for node in range(8)]
        sizes = [decision.setting["cache"] for decision in decisions]
        most_unproven = max(most_unproven, sum(good[size] < 3 for size in sizes))
        replays += sum(size >= min(crashed, default=math.inf) for size in sizes)
        for decision, size in zip(decisions, sizes, strict=True):
            if size > cliff:
                crashed.add(size)
                tuner.fail(decision)
            else:
                good[size] += 1
                tuner.report(decision, {"ms": (20 - size / 10) * rng.lognormal(0, NOISE)})
    tuner.pause()
    return most_unproven, replays, good[tuner.suggest().setting["cache"]] < 3


def load_rises(seed):
    """The last step, after the load has tripled, that breaks the limit."""
    rng, goal = np.random.default_rng(seed), Goal({"cost": 1}, at_most={"ms": 40})
    knobs = {"workers": Integer(1, 32, default=6)}
    tuner, last = new_tuner(seed, knobs, ["load"], ("ms", "cost"), goal=goal), 0
    for step in range(-60, 20):
        load = 3 if step < 0 else 9
        decision = tuner.suggest({"load": load})
        workers = decision.setting["workers"]
        ms = (10 + 20 * (load / workers) ** 2) * rng.lognormal(0, NOISE)
        tuner.report(decision, {"ms": ms, "cost": 4 + workers})
        if not last and step >= 0 and ms <= 40:
            last = step + 1
    return last or math.inf


def play(seed, steps, latency):
    """Each step's setting, and the verdict after it."""
    rng, tuner = np.random.default_rng(seed), new_tuner(seed, {"x": Real(0, 1, default=0.3)})
    for step in range(steps):
        decision = tuner.suggest()
        x = decision.setting["x"]
        tuner.report(decision, {"ms": latency(step, x) * rng.lognormal(0, NOISE)})
        gain = tuner.gain()
        yield x, gain and gain.verdict


def outage(step):
    return 8 if 40 <= step < 55 else 1


def bowl(x):
    """The default, 0.3, costs 35% more than need be; the far end twice the default."""
    return 6.5 + 3.5 * ((x - 0.58) / 0.28) ** 2


def after_an_outage(seed):
    played = [x for x, _ in play(seed, 120, lambda step, x: bowl(x) * outage(step))]
    return sum(bowl(x) > 1.5 * bowl(0.3) for x in played[55:])


def ever_helps(seed, steps, latency):
    return any(verdict == "helps" for _, verdict in play(seed, steps, latency))


def one_seed(seed):
    return (
        *fleet_on_a_cliff(seed),
        load_rises(seed),
        after_an_outage(seed),
        ever_helps(seed, 150, lambda step, _: 10 + 4 * math.sin(step / 8 + seed)),
        ever_helps(seed, 120, lambda step, _: 10 * outage(step)),
        ever_helps(seed, 45, lambda step, x: bowl(x) * (1 + step / 150)),
    )


def main(seeds):
    with ProcessPoolExecutor() as pool:
        found = np.array(list(pool.map(one_seed, range(seeds))), float).T
    rows = {
        "Most nodes of eight on an unproven setting, with `max_exploring=1`": found[0].max(),
        "Steps at or beyond a setting that had crashed": found[1].sum(),
        "Pauses that left an unproven setting": found[2].sum(),
        "Steps until it is back within a limit after the load triples, at most": found[3].max(),
        "Steps half again as bad as the baseline after an outage, at most": found[4].max(),
        'Runs that ever say "helps" of an idle knob, under a daily cycle': found[5].sum(),
        "… or around an outage": found[6].sum(),
        'Runs that say "helps" by step 45, with 35% to gain, under drift': found[7].sum(),
    }
    print(f"| Over {seeds} seeds, at 4% noise | |\n|---|---|")
    for name, figure in rows.items():
        print(f"| {name} | {figure:.0f} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 50)
