"""Checking and reading, small and large. Add `large` for 100,000 requirements."""

import sys
import tempfile
import time
from pathlib import Path

from benchmarks import measure
from benchmarks.design.requirements import planted
from tropism.core.examples import write_example
from tropism.core.tables import write_table
from tropism.design import requirements
from tropism.design.requirements.pairs import rank_pairs


def cold(work, *words, target=""):
    seconds, megabytes = measure.cold_command("requirements", *words, "--json")
    measure.row(work, f"{measure.duration(seconds)}, {megabytes:.0f} MB", "", target)


def cpu(work):
    return measure.best_time(work, repeats=1, warm_up=False, clock=time.process_time)


def main(folder):
    from reqif.parser import ReqIFParser

    write_example("requirements", folder)
    for size in (1000, 10_000, *([100_000] if "large" in sys.argv else [])):
        table = folder / f"{size}.csv"
        write_table(table, ["id", "text"], enumerate(planted.many(size)))
        if size == 1000:  # fills Numba's cache
            measure.cold_command("requirements", "check", table, folder / "joinery.yaml")
        target = "10 s, 1 GB" if size == 10_000 else ""
        cold(f"`check` of {size:,} requirements, cold", "check", table, target=target)
    cold("`check` of `shop.csv` (24), cold", "check", folder / "shop.csv")
    cold("`check` of `joinery.yaml`, cold", "check", folder / "joinery.yaml")
    export = folder / "export.reqif"
    requirements.write(export, requirements.read(folder / "10000.csv"))
    cold("`read` of a ReqIF file of 10,000, cold", "read", export)
    ours, peer = cpu(lambda: requirements.read(export)), cpu(lambda: ReqIFParser.parse(str(export)))
    measure.race("The same in Python, CPU time", ours, "reqif", peer)
    texts = planted.many(10_000)
    named = {str(at): text for at, text in enumerate(texts)}
    rank_pairs(dict(list(named.items())[:400]), 1)
    ours, peer = cpu(lambda: rank_pairs(named, 100)), cpu(lambda: planted.tf_idf_pairs(texts, 100))
    measure.race("The best 100 pairs of 10,000, CPU time", ours, "scikit-learn TF-IDF", peer)


if __name__ == "__main__":
    measure.header()
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
