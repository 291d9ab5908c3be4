"""The public instances, with their items shuffled."""

import csv
import tarfile
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.measure import data
from tropism.core.errors import InputWarning
from tropism.decide.packing import read_problem

CLASSIC = ("falkenauer", "scholl", "schwerin", "waescher")


def instances(folder, table, column, wanted=lambda name: True, part=slice(None)):
    """Name, problem and reference value of a `part` of the wanted files, in order of name."""
    root = data() / "packing" / folder
    with open(root / table) as stream:
        known = {row["file"]: row[column] for row in csv.DictReader(stream)}
    with tarfile.open(root / "instances.tar.gz") as archive, tempfile.TemporaryDirectory() as place:
        files = {each.name: archive.extractfile(each).read() for each in archive if each.isfile()}
        for name in sorted(filter(wanted, known))[part]:
            path = Path(place) / Path(name).name
            path.write_bytes(files[name])
            with warnings.catch_warnings(action="ignore", category=InputWarning):
                problem = read_problem(path)
            order = np.random.default_rng(0).permutation(len(problem.sizes))
            counts = None if problem.counts is None else np.array(problem.counts)[order]
            shuffled = replace(problem, sizes=np.array(problem.sizes)[order], counts=counts)
            yield name, shuffled, int(known[name])


def bpplib(family, part=slice(None)):
    return instances("bpplib", "optima.csv", "optimum", lambda n: n.startswith(f"{family}/"), part)


def vmp(letters, part=slice(None)):
    return instances("vmp", "known.csv", "best_known", lambda name: name[4] in letters, part)


def vectorpack(part=slice(None)):
    return instances("vectorpack", "known.csv", "best_heuristic", part=part)


def huawei():
    root = data() / "packing/huawei"
    for name, optimum in {"c2": 665, "c3": 762, "c4": 728, "c5": 988}.items():
        yield name, read_problem(root / f"requests-{name}.csv", bins=root / "hosts.csv"), optimum
