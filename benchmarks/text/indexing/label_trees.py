"""Omikuji, the library behind Annif's best back end, on TF-IDF of stems and on one thread."""

import os
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import omikuji
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks.text.indexing.baseline import micro_f1
from tropism.text.words import stems, words


@contextmanager
def _silence():
    """Omikuji writes its log and progress straight to the standard streams."""
    saved = {stream: os.dup(stream) for stream in (1, 2)}
    with open(os.devnull, "w") as nowhere:
        for stream in saved:
            os.dup2(nowhere.fileno(), stream)
    try:
        yield
    finally:
        for stream, copy in saved.items():
            os.dup2(copy, stream)
            os.close(copy)


def _entries(vector):
    return sorted(zip(vector.indices.tolist(), vector.data.tolist(), strict=True))


class LabelTrees:
    def __init__(self, texts, subjects):
        self.words = TfidfVectorizer(analyzer=lambda text: stems(words(text)))
        self.ids = sorted(set().union(*subjects))
        vectors, number = self.words.fit_transform(texts), {id: n for n, id in enumerate(self.ids)}
        lines = [f"{len(texts)} {vectors.shape[1]} {len(self.ids)}"]
        for vector, own in zip(vectors, subjects, strict=True):
            terms = (f"{term}:{weight}" for term, weight in _entries(vector))
            lines.append(" ".join([",".join(str(number[id]) for id in own), *terms]))
        with tempfile.TemporaryDirectory() as folder, _silence():
            Path(folder, "train.txt").write_text("\n".join(lines) + "\n")
            self.model = omikuji.Model.train_on_data(f"{folder}/train.txt", n_threads=1)
        self.model.init_prediction_thread_pool(1)

    def predict(self, texts):
        return [self.model.predict(_entries(v), top_k=50) for v in self.words.transform(texts)]

    def best_micro_f1(self, texts, gold):
        """At the threshold that suits these very documents."""
        ranked = self.predict(texts)
        return max(
            micro_f1([[self.ids[n] for n, score in own if score >= cut] for own in ranked], gold)
            for cut in np.arange(0.05, 0.7, 0.025)
        )
