"""Agreement with ns-2, and the gains of the goal-change experiment. Takes a few minutes."""

import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.measure import header, row
from benchmarks.simulators.manet.ns2 import Case, reference_runs, write_network
from tropism.simulators.manet import KNOBS, Setting, goal_change
from tropism.simulators.manet.experiment import TABLE_3


def gaps(case, delivery, transmissions):
    outcomes = list(map(case.ours(), range(20)))
    ours = np.mean([(each.delivery_ratio, each.transmissions) for each in outcomes], axis=0)
    return abs(ours[0] - delivery), abs(ours[1] / transmissions - 1)


def fresh_gaps(folder, index):
    chance = np.random.default_rng([2012, index])
    nodes, senders, rate = chance.integers((8, 1, 2), (70, 6, 13))
    side = np.sqrt(nodes) * chance.uniform(60, 200)
    stem, speed, size = (
        folder / str(index),
        chance.choice([0, 5, 20]),
        chance.choice([64, 512, 1400]),
    )
    write_network(stem, chance, nodes, side, speed, senders, rate, size)
    setting = Setting(*(knob.at(chance.random()) for knob in KNOBS.values()))
    case = Case(stem, 20, setting if index % 2 else chance.choice([0, 0.001, 0.01, 0.1]))
    received, transmissions, _ = np.mean([case.ns2(seed) for seed in range(1, 6)], axis=0)
    return gaps(case, received / (10 * rate * senders * (nodes - 1)), transmissions)


def worst(work, found):
    delivery, transmissions = np.max(found, axis=0)
    work = f"{work} ({len(found)}): worst gap in delivery, transmissions"
    row(work, f"{delivery:.3f}, {transmissions:.1%}", "ns-2", "0.05, 8%")


def simulator():
    for work, table in (("Flooding", "ns2.csv"), ("R-BCast", "ns2-rbcast.csv")):
        found = [
            gaps(case, float(known["delivery_mean"]), float(known["transmissions_mean"]))
            for case, known in reference_runs(table)
        ]
        worst(f"{work}, reference runs", found)
    with tempfile.TemporaryDirectory() as folder:
        worst("Random networks", [fresh_gaps(Path(folder), index) for index in range(16)])


def experiment():
    start = time.perf_counter()
    result = goal_change(seeds=2, jobs=2)
    seconds, workers = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    found, base = result.approaches, TABLE_3["default"]
    ours = f"{found['default'].pdr.mean:.4f}, {found['default'].ioh.mean:.4f}"
    row("Defaults: PDR, IOH", ours, f"paper {base[0]}, {base[1]}", "within 0.05, 0.03")
    layer1 = list(TABLE_3)[1:]
    for name in layer1:
        paper = ", ".join(
            f"{value / of - 1:+.1%}" for value, of in zip(TABLE_3[name], base, strict=True)
        )
        ours = ", ".join(f"{result.gain(name, figure):+.1%}" for figure in ("pdr", "ioh"))
        row(f"`{name}`: gain in PDR, IOH", ours, f"paper {paper}", "the paper's")
    rules = [found[name].rules.mean for name in ("multi-dimensional", "selective")]
    ratio = f"{rules[0]:g} / {rules[1]:g} = {rules[0] / rules[1]:.2f}"
    row("Rules, multi-dimensional over selective", ratio, "", "at most 0.5")
    for name in (name for name in found if name.startswith("layer2")):
        row(f"`{name}`: gain in fitness", f"{result.gain(name, 'fitness'):+.1%}", "", "+10%")
    for figure, rivals, form, target in (
        ("fitness", list(found)[1:-1], ".4f", "at most 0.005 below"),
        ("simulations", ["selective"], ",.0f", "no more"),
    ):
        means = {name: getattr(found[name], figure).mean for name in found}
        rival = max(rivals, key=means.get)
        peer = f"`{rival}` {means[rival]:{form}}"
        row(f"`tuner`: {figure}", f"{means['tuner']:{form}}", peer, target)
    megabytes = (2 * workers.ru_maxrss + resource.getrusage(resource.RUSAGE_SELF).ru_maxrss) / 1024
    cost = f"{seconds:.0f} s ({workers.ru_utime + workers.ru_stime:.0f} CPU s), {megabytes:.0f} MB"
    row("The whole experiment, two seeds, all three processes", cost, "", "300 s, 1 GB")


if __name__ == "__main__":
    header()
    for part in (experiment, simulator):  # in this order, the children so far are the workers
        if sys.argv[1:] in ([], [part.__name__]):
            part()
