"""Worth and plans, against the clock."""

import tempfile
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.measure import best_time, cold_command, duration, header, race, row
from tests.decide.improvement.naive import random_problem
from tropism.core.documents import write_yaml
from tropism.decide.improvement import Capacity, plan, read_problem, worth

CASES = Path(__file__).parents[3] / "tests/decide/improvement/cases"
KAPPALAB_SECONDS = 1.76


def main():
    header()
    random = np.random.default_rng(0)
    values = ((np.arange(1024)[:, None] >> np.arange(10) & 1) @ random.dirichlet([1] * 10)) ** 1.5
    ours = best_time(lambda: worth(Capacity(values), random.random(10)))
    race(
        "Worth of all coalitions of 10 criteria", ours, "Kappalab (quoted)", KAPPALAB_SECONDS, "10×"
    )
    for attitude in ("pessimistic", "optimistic"):
        ours = best_time(partial(plan, read_problem(CASES / f"large-{attitude}.yaml")))
        row(f"20 criteria, 60 actions, {attitude}", duration(ours), target="0.1 s")
    for criteria, actions, target in ((20, 60, "0.1 s"), (40, 200, "")):
        times, proven = [], 0
        for seed in range(12):
            attitude = ("pessimistic", "optimistic")[seed % 2]
            problem = random_problem(seed, criteria, actions, attitude, (0.04, 0.08, 0.2)[seed % 3])
            found = []
            times.append(best_time(lambda p=problem, f=found: f.append(plan(p, 2)), 1, False))
            proven += found[0].optimal
        summary = f"median {duration(np.median(times))}, most {duration(max(times))}"
        work = f"12 random problems of {criteria} criteria and {actions} actions, 2 s allowed"
        row(work, f"{summary}; {proven} proven", target=target)
    with tempfile.TemporaryDirectory() as folder:
        large = random_problem(0, 200, 600, "pessimistic", 0.05)
        path = Path(folder) / "large.yaml"
        write_yaml(
            path,
            {
                "criteria": large.criteria,
                "capacity": {"moebius": large.capacity.named_masses()},
                "actions": {name: asdict(action) for name, action in large.actions.items()},
                "budget": large.budget,
            },
        )
        for work, words in (
            ("3 criteria", [CASES / "line.yaml"]),
            ("200 criteria, 600 actions, `--seconds 1`", [path, "--seconds", 1]),
        ):
            seconds, megabytes = cold_command("improve", *words)
            row(f"`tropism improve`, {work}", f"{duration(seconds)}, {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
