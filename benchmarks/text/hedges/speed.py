"""Sentences a second against a CRF, and the commands from cold on small and large files.

With the argument `large`, a file of 100 MB is streamed too, which takes minutes.
"""

import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measure import best_time, cold_command, data, duration, header, row
from benchmarks.text.hedges import crf
from tropism.text.hedges import Detector, read_corpora

FOLDER = data() / "text/hedges"


def race(abstracts, papers, folder):
    """The CRF's speed at tagging does not depend on how well it was trained."""
    sentences = [example.text for example in papers]
    detector, peer = Detector.load(), crf.train(abstracts[:3000], folder / "crf", steps=15)

    def rate(work):
        return len(sentences) / best_time(lambda: work(sentences), clock=time.process_time)

    theirs = rate(peer)
    for name, work, target in (
        ("predict", detector.predict, "10,000; 1.8×"),
        ("annotate_each", detector.annotate_each, ""),
    ):
        ours = rate(work)
        figure = f"{ours:,.0f} ({ours / theirs:.1f}×)"
        row(f"`{name}`, sentences a second", figure, f"CRF, cues only, {theirs:,.0f}", target)


def command(work, *words, target=""):
    seconds, peak = cold_command("hedges", *words, "--json")
    row(f"`hedges {words[0]}`, {work}, cold", f"{duration(seconds)}, {peak:.0f} MB", "", target)


def commands(prose, folder):
    path = folder / "text.txt"

    def write(text, size):
        with path.open("w") as file:
            for start in range(0, size, len(text)):
                file.write(text[: size - start])
        return path

    for size, name in ((2000, "2 kB"), (300_000, "0.3 MB"), (3_000_000, "3 MB")):
        command(name, "detect", write(prose, size))
        command(name, "relations", path)
    endless = "the drug may block the receptor and "
    for size, name in ((100_000, "0.1 MB"), (1_000_000, "1 MB")):
        command(f"a {name} line with no stop", "detect", write(endless, size))
    if "large" in sys.argv:
        command("100 MB", "detect", write(prose, 100_000_000), target="500 MB")
    for corpus in ("bioscope-abstracts.xml.gz", "wikipedia-sentences.tsv.gz"):
        command(corpus, "train", FOLDER / corpus, "--out", folder / "m.npz", target="60 s")


if __name__ == "__main__":
    abstracts = read_corpora([FOLDER / "bioscope-abstracts.xml.gz"])
    papers = read_corpora([FOLDER / "bioscope-papers.xml.gz"])
    header()
    with tempfile.TemporaryDirectory() as folder:
        commands(" ".join(example.text for example in papers + abstracts) + "\n", Path(folder))
        race(abstracts, papers, Path(folder))
