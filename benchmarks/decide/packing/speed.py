"""The races with packingsolver, large inputs and the cold command.

`PACKINGSOLVER_PYTHON` names an interpreter (3.12 or later) that has packingsolver.
An argument sets the step between the instances raced; the default keeps the run short.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

import numpy as np

from benchmarks.decide.packing import sets
from benchmarks.measure import cold_command, duration, header, race, row
from tropism.decide.packing import read_problem, solve
from tropism.decide.packing.greedy import first_fit
from tropism.decide.packing.instance import Translation

CAP, FLOOR = 3, 0.001
CASES = Path(__file__).parents[3] / "tests/decide/packing/cases"


def timed(problem, seconds):
    start = time.perf_counter()
    return solve(problem, seconds), time.perf_counter() - start


def our_times(problem, optimum):
    """To reach the optimum, by the first call to return it as the limit doubles; to prove it."""
    found, seconds = timed(problem, CAP)
    times = {"reached": CAP, "proven": min(seconds, CAP) if found.optimal else CAP}
    limit = FLOOR
    while found.cost == optimum and limit < 2 * CAP:
        attempt, seconds = timed(problem, min(limit, CAP))
        if attempt.cost == optimum:
            return times | {"reached": min(seconds, CAP)}
        limit *= 2
    return times


def races(step):
    raced = [
        (problem, optimum)
        for family in (*sets.CLASSIC, "hard28")
        for _, problem, optimum in sets.bpplib(family, slice(1, None, step))
    ]
    missed = [len(first_fit(Translation(p).instance).types) > optimum for p, optimum in raced]
    solve(raced[0][0], FLOOR)
    ours = [our_times(*each) for each in raced]
    asked = (
        json.dumps([p.sizes.ravel().tolist(), p.bins[0].capacity[0], optimum, CAP])
        for p, optimum in raced
    )
    command = [os.environ["PACKINGSOLVER_PYTHON"], Path(__file__).with_name("peer.py")]
    lines = subprocess.check_output(command, input="\n".join(asked), text=True).splitlines()
    theirs = list(map(json.loads, lines))
    for key, work, counted, target in (
        ("reached", "Reach the optimum that first fit decreasing misses", missed, "10×"),
        ("proven", "Prove the optimum", [True] * len(raced), "2×"),
    ):
        one, other = (
            geometric_mean(t[key] + FLOOR for t, c in zip(times, counted, strict=True) if c)
            for times in (ours, theirs)
        )
        race(f"{work}, {sum(counted)} instances", one, "packingsolver", other, target)


def main(step=70):
    header()
    if "PACKINGSOLVER_PYTHON" in os.environ:
        races(step)
    else:
        row("The races", "not run: set PACKINGSOLVER_PYTHON")
    cold_command("pack", CASES / "greedy-trap.txt")
    seconds, megabytes = cold_command("pack", CASES / "greedy-trap.txt")
    row("`tropism pack`, 6 items", f"{duration(seconds)}, {megabytes:.0f} MB")
    with tempfile.TemporaryDirectory() as folder:
        for items, resources in ((10_000, 1), (100_000, 1), (100_000, 3)):
            path, names = Path(folder) / "items.csv", ",".join("abc"[:resources])
            sizes = np.random.default_rng(0).integers(1, 500_000, (items, resources))
            np.savetxt(path, sizes + 100_000, "%d", ",", header=names, comments="")
            problem = read_problem(path, [10**6] * resources)
            work, figures = f"{items:,} × {resources} sizes", []
            for limit in (FLOOR, 2):
                found, seconds = timed(problem, limit)
                above = found.cost / found.lower_bound - 1
                figures.append(f"{duration(seconds)}, {above:.2%} above the bound")
            row(f"{work}, limits of 1 ms and 2 s", "; ".join(figures), "", "limit + 10% + 0.3 s")
            capacity = ",".join(["1000000"] * resources)
            seconds, megabytes = cold_command("pack", path, "--capacity", capacity, "--seconds", 1)
            figure = f"{duration(seconds)}, {megabytes:.0f} MB"
            row(f"`tropism pack --seconds 1`, {work}", figure, "", "under 1 GB")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
