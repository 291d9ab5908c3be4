"""Simulate the tables of the `anfis` and `reliability` examples."""

from pathlib import Path

import numpy as np

from tropism.core.tables import write_table

EXAMPLES = Path(__file__).parent.parent / "src/tropism/examples"
THINGS = ["loans", "members", "fines", "catalogue", "holds", "branches", "suppliers", "events"]
TASKS = ["audit", "cache", "locking", "search", "storage", "checks", "export", "notices", "retry"]


def chiller(random, rows=240):
    """Efficiency peaks at part load, and falls as the lift from water to air grows."""
    load, air, water = random.uniform((20, 10, 5), (100, 40, 12), (rows, 3)).T
    cop = 150 / (air - water + 18) * (1 - ((load - 70) / 75) ** 2) + random.normal(0, 0.05, rows)
    table = np.column_stack([load, air, water, cop]).round(2).tolist()
    write_table(EXAMPLES / "anfis/chiller.csv", ["load", "air", "water", "cop"], table)


def releases(random):
    """Concerns grow between releases, and their faults are Poisson in their scattering."""
    names = [f"{thing}-{task}" for thing in THINGS for task in TASKS]
    sizes, density = random.lognormal(5, 0.9, len(names)), random.uniform(6, 30, len(names))
    for release in (1, 2):
        locc = np.ceil(sizes * random.uniform(1, 1 + 0.2 * release, len(names))).astype(int)
        cdo = np.ceil(locc / density).astype(int)
        dosm, dosc = (np.maximum(1 - 1 / (cdo * share), 0).round(3) for share in (0.7, 0.3))
        faults = random.poisson(0.1 + 0.12 * cdo * dosc)
        columns = (each.tolist() for each in (cdo, dosc, dosm, locc, faults))
        header = ["name", "cdo", "dosc", "dosm", "locc", "faults"]
        path = EXAMPLES / f"reliability/release-{release}.csv"
        write_table(path, header, zip(names, *columns, strict=True))


if __name__ == "__main__":
    chiller(np.random.default_rng(0))
    releases(np.random.default_rng(0))
