"""The nearest-neighbour baseline, the scores, and the PubMed files."""

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import MultiLabelBinarizer

from benchmarks.measure import best_time, data
from tropism.text.indexing import read_corpus


class Knn:
    """The 20 nearest documents vote with their squared cosine; 30% of the vote keeps a heading."""

    def __init__(self, texts, subjects):
        self.words = TfidfVectorizer(sublinear_tf=True, stop_words="english", min_df=2)
        self.vectors = self.words.fit_transform(texts).T.tocsr()
        self.headings = MultiLabelBinarizer(sparse_output=True)
        self.subjects = self.headings.fit_transform(subjects).tocsr()

    def predict(self, texts):
        found = []
        for cosines in (self.words.transform(texts) @ self.vectors).toarray():
            nearest = np.argpartition(-cosines, 20)[:20]
            weights = cosines[nearest] ** 2
            votes = weights @ self.subjects[nearest] / max(weights.sum(), 1e-12)
            found.append(self.headings.classes_[votes >= 0.3])
        return found


def micro_f1(proposed, gold):
    right = sum(len(set(a) & set(b)) for a, b in zip(proposed, gold, strict=True))
    return 2 * right / (sum(map(len, proposed)) + sum(map(len, gold)))


def rate(model, texts):
    """Documents a second."""
    return len(texts) / best_time(lambda: model.predict(texts), repeats=2)


def mesh_file():
    return data() / "text/indexing/mesh-2024.txt.gz"


def pubmed(part, mesh):
    return read_corpus(data() / f"text/indexing/pubmed-{part}.tsv.gz", mesh)


def columns(documents):
    """Texts and subjects, as `fit` takes them."""
    return [each.text for each in documents], [each.subjects for each in documents]
