"""Documents a second against kNN, USI against plain greedy removal, and the command from cold.

The model learns from an eighth of the training set; `quality.py` times the whole one.
"""

import tempfile
from pathlib import Path

from benchmarks.measure import best_time, cold_command, duration, header, race, row
from benchmarks.text.indexing.baseline import Knn, columns, mesh_file, pubmed, rate
from tests.text.indexing import naive
from tropism.text.indexing import Indexer, usi
from tropism.text.ontology import Ontology


def race_usi(mesh, train):
    groups = [[set(each.subjects) for each in train[at : at + 10]] for at in range(0, 30, 10)]
    plain = []
    theirs = best_time(lambda: plain.extend(naive.usi(g, mesh) for g in groups), 1, warm_up=False)
    ours = best_time(lambda: [usi(group, mesh) for group in groups])
    race("`usi` of ten neighbours", ours / len(groups), "plain greedy", theirs / len(groups))
    shortfall = max(
        naive.objective(kept, group, mesh) - naive.objective(usi(group, mesh), group, mesh)
        for group, kept in zip(groups, plain, strict=True)
    )
    row("Its objective below plain greedy's, at most", f"{shortfall:.4f}", "", ".002")


def time_commands(indexer, texts):
    with tempfile.TemporaryDirectory() as folder:
        indexer.save(Path(folder, "m.npz"))
        for count in (1, 500, 5000):
            Path(folder, "new.tsv").write_text("\n".join((texts * 6)[:count]), "utf-8")
            command = "index", "suggest", "new.tsv", "--model", "m.npz", "--json"
            seconds, peak = cold_command(*command, cwd=folder)
            row(f"`index suggest`, {count:,}, cold", f"{duration(seconds)}, {peak:.0f} MB")


def main():
    mesh = Ontology.read(mesh_file())
    train, (texts, _) = pubmed("train", mesh)[::8], columns(pubmed("dev", mesh))
    indexer, knn = Indexer(mesh).fit(*columns(train)), Knn(*columns(train))
    header()
    row("Abstracts a second", f"{rate(indexer, texts):,.0f}", f"kNN {rate(knn, texts):,.0f}", "500")
    race_usi(mesh, train)
    time_commands(indexer, texts)


if __name__ == "__main__":
    main()
