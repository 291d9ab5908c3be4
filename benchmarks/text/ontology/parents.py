"""Whether each term has the parents that pronto gives it, and how long reading takes.

    python -m benchmarks.text.ontology.parents pato.obo pato.owl pato.json

With no files, it reads PSI-MS from the data folder.
"""

import sys
import time
import warnings
from pathlib import Path

import pronto

from benchmarks.measure import data, header, row
from tropism.text.ontology import Ontology


def timed(read):
    start = time.process_time()
    return read(), time.process_time() - start


def compare(path):
    ours, our_time = timed(lambda: Ontology.read(path, parents=["is_a"]))
    try:
        peer, peer_time = timed(lambda: pronto.Ontology(str(path), import_depth=0, threads=1))
    except (ValueError, KeyError, SyntaxError, TypeError) as error:
        return row(path.name, f"{len(ours):,} terms", f"pronto fails: {str(error)[:40]}")
    live = {term.id: term for term in peer.terms() if not term.obsolete}
    same = 0
    for id, term in live.items():
        above = [each.id for each in term.superclasses(1, with_self=False) if each.id in live]
        known = all(each in ours for each in (id, *above))
        same += known and set(ours.parents(id)) == set(map(ours.resolve, above))
    return row(
        f"{path.name}: terms with pronto's parents",
        f"{same:,} of {len(ours):,}, in {our_time:.2f} s",
        f"{len(live):,} terms, in {peer_time:.2f} s",
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    header()
    for path in map(Path, sys.argv[1:] or [data() / "text/indexing/psi-ms.obo.gz"]):
        compare(path)
