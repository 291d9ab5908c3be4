"""Micro-F1 of MeSH headings on known topics and on new ones, and the full model's speed."""

import re
import tempfile
from pathlib import Path

from benchmarks.measure import cold_command, data, duration, header, row
from benchmarks.text.indexing.baseline import Knn, columns, mesh_file, micro_f1, pubmed, rate
from benchmarks.text.indexing.label_trees import LabelTrees
from tropism.text.indexing import Indexer
from tropism.text.ontology import Ontology

DRUG_CLASSES = {
    "antihistamines": r"antihistamin|loratadine|cetirizine|fexofenadine|rhinitis|urticaria",
    "triptans": r"triptan|migraine",
    "proton pump inhibitors": r"prazole|proton.pump",
}
"""A document that matches is held out. The three are held out together."""


def compare(work, indexer, knn, documents, target):
    texts, gold = columns(documents)
    ours, peer = (micro_f1(each.predict(texts), gold) for each in (indexer, knn))
    work = f"{work}, {len(texts):,} abstracts"
    row(work, f"{ours:.3f} (kNN {ours - peer:+.3f})", f"kNN {peer:.3f}", target)


def same_topics(mesh, train):
    with tempfile.TemporaryDirectory() as folder:
        model, corpus = Path(folder, "m.npz"), data() / "text/indexing/pubmed-train.tsv.gz"
        seconds, peak = cold_command(
            "index", "train", corpus, "--vocab", mesh_file(), "--out", model
        )
        row("`index train`, cold", f"{duration(seconds)}, {peak:.0f} MB", "", "120 s; 2 GB")
        indexer = Indexer.load(model)
    knn, dev = Knn(*columns(train)), pubmed("dev", mesh)
    compare("Micro-F1, same topics", indexer, knn, dev, "kNN + .065")
    compare("The same with `--method usi`", Indexer(mesh, "usi").fit(*columns(train)), knn, dev, "")
    (texts, gold), trees = columns(dev), LabelTrees(*columns(train))
    ours, peer = micro_f1(indexer.predict(texts), gold), trees.best_micro_f1(texts, gold)
    row("Micro-F1, same topics", f"{ours:.3f}", f"Omikuji {peer:.3f}")
    ours = rate(indexer, texts)
    for name, model, target in (("Omikuji", trees, "500"), ("kNN", knn, "0.4×")):
        peer = rate(model, texts)
        row(
            "Abstracts a second", f"{ours:,.0f} ({ours / peer:.1f}×)", f"{name} {peer:,.0f}", target
        )


def new_topics(mesh, train):
    held = {
        name: [each for each in train if re.search(pattern, each.text, re.IGNORECASE)]
        for name, pattern in DRUG_CLASSES.items()
    }
    unseen = {each.id for documents in held.values() for each in documents}
    rest = columns([each for each in train if each.id not in unseen])
    indexer, knn = Indexer(mesh).fit(*rest), Knn(*rest)
    for name, documents in held.items():
        compare(f"Micro-F1, unseen {name}", indexer, knn, documents, "kNN + .10")


def main():
    mesh = Ontology.read(mesh_file())
    train = pubmed("train", mesh)
    header()
    same_topics(mesh, train)
    new_topics(mesh, train)


if __name__ == "__main__":
    main()
