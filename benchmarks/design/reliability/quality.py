"""Forecasts on PROMISE, the metrics against ArgoUML and javac, and join points against ajc."""

import json
import shutil
import tempfile
from pathlib import Path
from statistics import geometric_mean

import polars as pl

from benchmarks.design.reliability.jdk import unpack
from benchmarks.measure import data, header, row
from tests.design.reliability import oracles
from tropism.design.reliability import estimate, measure, scattering
from tropism.design.reliability.sources import find_sources, read_outlines

# Libraries inside the JDK that compile alone as Java 8. The matcher was not developed on them.
SUBJECTS = {
    "JOpt Simple": ("jdk.internal.opt", "jdk.internal.joptsimple"),
    "the class file reader": ("jdk.jdeps", "com.sun.tools.classfile"),
}


def forecasts():
    folder, inputs = data() / "reliability/promise", ["wmc", "cbo", "rfc", "loc"]
    pairs = pl.read_csv(folder / "baselines.csv").select("train", "test").rows()
    scores = [estimate(folder / a, folder / b, target="bug", inputs=inputs).rmse for a, b in pairs]
    for work, summary, target in (("geometric mean", geometric_mean, 1.0), ("worst", max, 1.15)):
        ours, mlp, size = (
            f"{summary(each[model] / each['linear'] for each in scores):.3f}"
            for model in ("anfis", "mlp", "size")
        )
        work = f"RMSE over linear regression's, {len(pairs)} releases, {work}"
        row(work, ours, f"MLP {mlp}; size only {size}", target)


def argouml():
    folder = data() / "reliability/argouml"
    units = pl.read_csv(folder / "units.csv.gz")
    gap = max(
        abs(scattering(units.filter(kind=kind)[concern["name"]].to_numpy()) - concern[metric])
        for concern in json.loads((folder / "expected.json").read_text())["concerns"]
        for kind, metric in (("class", "dosc"), ("operation", "dosm"))
    )
    row("DOSC and DOSM from ArgoUML's table of units, largest gap", f"{gap:.1g}", target="1e-5")


def units():
    with tempfile.TemporaryDirectory() as folder:
        unpack(folder, "java.desktop/javax/swing/", 300_000)
        theirs, outlines = oracles.javac(folder), read_outlines(*find_sources(Path(folder)), 1)
    same = sum(len(oracles.units(o)) for o in outlines if oracles.units(o) == theirs.get(o.path))
    total = sum(map(len, theirs.values()))
    row("Swing's units, with the lines that javac gives", f"{same:,} of {total:,}", target="exact")


def join_points(name, module, package):
    with tempfile.TemporaryDirectory() as folder:
        unpack(folder, f"{module}/{package.replace('.', '/')}/")
        for path in oracles.java_files(folder):
            path.write_text(path.read_text().replace(package, "subject"))
        shutil.copy(Path(__file__).with_name("Probes.aj"), folder)
        theirs, ours = oracles.ajc(folder), oracles.advised(measure(folder))
    f1 = 2 * len(ours & theirs) / (len(ours) + len(theirs))
    row(f"F1 on ajc's {len(theirs):,} join points in {name}", f"{f1:.3f}", target="0.95")


def main():
    header()
    forecasts()
    argouml()
    units()
    for name, place in SUBJECTS.items():
        join_points(name, *place)


if __name__ == "__main__":
    main()
