"""Checking and planning: a real model, made-up ones of growing size, and the cold commands."""

import random
import tempfile
import warnings
from pathlib import Path

from benchmarks.measure import best_time, cold_command, data, duration, header, row
from tests.design.architecture import models
from tropism.core.documents import write_yaml
from tropism.core.examples import write_example
from tropism.design import architecture
from tropism.design.architecture.document import from_document


def cold(work, *words, target=""):
    seconds, megabytes = cold_command("architecture", *words)
    row(work, f"{duration(seconds)}, {megabytes:.0f} MB", target=target)


def planning(work, document, change=(), length=None, target=""):
    model, results = from_document(document, "model"), []
    seconds = best_time(lambda: results.append(architecture.plan(model, change)), 1, warm_up=False)
    steps = len(results[0]["plan"])
    assert results[0]["shortest"] and length in (None, steps)
    row(work, f"{duration(seconds)}, {steps} operations", target=target)


def main(folder):
    broadleaf = data() / "modelling/dedal/broadleaf-4.0.26.dedal.gz"
    write_example("architecture", folder)
    header()
    cold("`check` of the example, cold", "check", folder / "home.yaml")
    cold("`plan` of the example, cold", "plan", folder / "home.yaml", folder / "home-change.yaml")
    cold("`check` of Broadleaf, cold", "check", broadleaf)
    for size in (334, 3334):
        write_yaml(folder / "large.yaml", models.layered(size, seed=7))
        work = f"`check` of {3 * size:,} components in YAML, cold"
        cold(work, "check", folder / "large.yaml", target="linear; 500 MB")
    seconds = best_time(lambda: architecture.check(architecture.load(broadleaf)))
    row("Load and check Broadleaf, in process", duration(seconds), target="2 s")
    for size in (334, 3334):
        model = from_document(models.layered(size, seed=7), "model")
        seconds = best_time(lambda model=model: architecture.check(model))
        row(f"Check {3 * size:,} components, loaded", duration(seconds), target="linear")
    for size, types, count in ((500, None, 12), (500, None, 100), (5000, None, 12), (500, 5, 12)):
        document = models.layered(size, 7, types)
        work = f"Plan for {size:,} classes{f' of {types} types' * bool(types)}, {count} changes"
        target = "2 s" * ((size, count) == (500, 12))
        planning(work, document, *models.changes(document, count, 7), target)
    for pairs in (10, 250):
        work = f"Plan that adds four plug-ins among {2 * pairs} classes"
        planning(work, *models.plug_ins(pairs), target="2 s")
    rng = random.Random(7)
    sets = [rng.sample(range(40), 5) for _ in range(100)]
    planning("Plan that covers 40 roles from 100 classes", models.cover(40, sets))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
