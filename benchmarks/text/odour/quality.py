"""Agreement with Keller's panel and between catalogues, against word overlap and MiniLM.

Settings were chosen on the molecules with an even PubChem id, so the odd ones are shown apart.
"""

from functools import cache

import numpy as np
from sklearn.metrics.pairwise import cosine_similarity

from benchmarks.measure import header, row
from benchmarks.text.odour.tasks import Tasks, ours, overlap
from tropism.text.odour.embeddings import embed

SPLITS = {"all molecules": lambda cid: True, "odd ids": lambda cid: cid % 2}


@cache
def embedding(term):
    return embed([term])[0]


def minilm(descriptions):
    return cosine_similarity([np.mean([*map(embedding, terms)], 0) for terms in descriptions])


def main():
    tasks = Tasks()
    header()
    for work, task, target in (
        ("Words: Keller's 19, against that panel", tasks.words, ".40, on 146 words"),
        ("Odours: Leffingwell's labels, against Keller's panel", tasks.odours, ".28"),
        ("One odour in Arctander's and Leffingwell's prose", tasks.prose, ".90"),
        (
            "One odour in Arctander's first four words and three of Leffingwell's labels",
            tasks.catalogues,
            "overlap + .13, on two catalogues",
        ),
    ):
        for split, keep in SPLITS.items():
            own, words, model = (task(method, keep) for method in (ours, overlap, minilm))
            row(
                f"{work}; {split}", f"{own:.3f}", f"overlap {words:.3f}; MiniLM {model:.3f}", target
            )


if __name__ == "__main__":
    main()
