"""The filters against filterpy, and the commands from cold on up to a million rows."""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from scipy.signal import lfilter

from benchmarks.learn.identification import plants
from benchmarks.measure import best_time, cold_command, duration, header, race, row
from tropism.learn.identification import ekf, ukf


def race_filters(n, targets):
    from benchmarks.learn.identification import peers  # late: a child inherits our peak memory

    plant, jacobians = plants.ring(n)
    pairs = (ukf, peers.filterpy_ukf, plant), (ekf, peers.filterpy_ekf, plant | jacobians)
    for (ours, theirs, given), target in zip(pairs, targets, strict=True):
        name, rows = f"{ours.__name__.upper()}, {n} states", len(plant["y"])
        gap = np.abs(ours(**given).x - theirs(**given)).max()
        peer = best_time(partial(theirs, **given), repeats=2, warm_up=False)
        step = best_time(partial(ours, **given), repeats=10) / rows
        race(f"{name}: a step", step, "filterpy", peer / rows, target)
        row(f"{name}: largest gap to filterpy", f"{gap:.0e}", target="1e-8")


def time_commands(folder, rows, target=""):
    random = np.random.default_rng(0)
    u = plants.steps(random, rows, 7)[:, 0]
    y = lfilter([0, 0.1, 0.05], [1, -1.5, 0.7], np.tanh(u)) + random.normal(0, 0.02, rows)
    log = pl.DataFrame({"time": np.arange(rows) / 100, "u": u, "y": y})
    log.write_csv(Path(folder, "log.csv"), float_precision=6)
    columns = "--inputs", "u", "--outputs", "y"
    for words in (
        ("fit", "log.csv", *columns, "--seconds", 4, "--out", "m.json"),
        ("simulate", "m.json", "log.csv", "--warmup", 20, "--json"),
    ):
        seconds, peak = cold_command("identify", *words, cwd=folder)
        work = f"`identify {words[0]}`, {rows:,} rows, cold"
        row(work, f"{duration(seconds)}, {peak:.0f} MB", target=target)


def main():
    header()
    with tempfile.TemporaryDirectory() as folder:  # first, while this process is small
        time_commands(folder, 1000)
        time_commands(folder, 100_000)
        time_commands(folder, 1_000_000, "linear time; 1 GB")
    race_filters(6, ("80×", "20×"))
    race_filters(20, ("25×", "6×"))


if __name__ == "__main__":
    main()
