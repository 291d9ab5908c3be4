"""The measures of agreement, on the public catalogues and Keller's panel."""

import csv
import io
import random
import re
from collections import Counter

import numpy as np
from scipy.stats import spearmanr
from sklearn.feature_extraction import DictVectorizer
from sklearn.metrics.pairwise import cosine_similarity

from benchmarks.measure import data
from tropism.core.files import read_text
from tropism.text.odour import Answer, compare

NOT_WORDS = ("cid", "familiarity", "intensity", "pleasantness")


def by_molecule(name):
    """The first row of each molecule."""
    rows = {}
    for row in csv.DictReader(io.StringIO(read_text(data() / "text/odour" / name))):
        if row["cid"]:
            rows.setdefault(int(float(row["cid"])), row)
    return rows


def ours(descriptions):
    rows = [Answer(str(at), term) for at, terms in enumerate(descriptions) for term in terms]
    return compare(rows).similarity


def overlap(descriptions):
    counts = [Counter(re.findall("[a-z]+", " ".join(terms).lower())) for terms in descriptions]
    return cosine_similarity(DictVectorizer().fit_transform(counts))


def against_panel(similarity, ratings):
    pairs = np.triu_indices(len(ratings), 1)
    scores = similarity[pairs]
    return spearmanr(scores, np.corrcoef(ratings)[pairs])[0] if np.ptp(scores) else 0.0


def finds_its_twin(method, first, second):
    """The mean share of the second source's other descriptions that score below the right one."""
    scores = method(first + second)[: len(first), len(first) :].round(9)
    right = np.diag(scores)[:, None]
    return ((scores < right).sum(1) + ((scores == right).sum(1) - 1) / 2).mean() / (len(first) - 1)


class Tasks:
    def __init__(self):
        self.keller = by_molecule("keller-2016-ratings.csv")
        self.leffingwell = by_molecule("leffingwell-descriptions.csv.gz")
        self.arctander = by_molecule("arctander-descriptions.csv.gz")
        self.names = [name for name in next(iter(self.keller.values())) if name not in NOT_WORDS]

    def ratings(self, cids):
        return np.array([[float(self.keller[cid][name]) for name in self.names] for cid in cids])

    def labels(self, cids):
        return [self.leffingwell[cid]["labels"].split(";") for cid in cids]

    def words(self, method, keep):
        ratings = self.ratings(filter(keep, self.keller))
        return against_panel(method([[name] for name in self.names]), ratings.T)

    def odours(self, method, keep):
        cids = [cid for cid in self.keller if cid in self.leffingwell and keep(cid)]
        return against_panel(method(self.labels(cids)), self.ratings(cids))

    def prose(self, method, keep):
        cids = [cid for cid in self.arctander if cid in self.leffingwell and keep(cid)]
        first, second = (
            [[source[cid]["description"]] for cid in cids]
            for source in (self.arctander, self.leffingwell)
        )
        return finds_its_twin(method, first, second)

    def catalogues(self, method, keep):
        """Short lists, as catalogues give: a description's first words, and a few labels."""
        cids = [cid for cid in self.arctander if cid in self.leffingwell and keep(cid)]
        opening = (re.findall(r"\w+", self.arctander[cid]["description"])[:4] for cid in cids)
        chance = random.Random(0)
        few = [chance.sample(labels, min(len(labels), 3)) for labels in self.labels(cids)]
        return finds_its_twin(method, [each or [""] for each in opening], few)
