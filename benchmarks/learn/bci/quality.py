"""Points of accuracy over the user's own CSP and LDA, with each person as the user in turn."""

from functools import cache

import numpy as np
from pyriemann.spatialfilters import CSP
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline

from benchmarks.measure import data, header, row
from tropism.learn.bci import TransferClassifier, read_person

SEEDS = range(20)
SETTINGS = [  # trials a class, feedback, sources, method, target
    (5, "none", "true", "recentred", "+3"),
    (5, "errp", "true", "recentred", "+7"),
    (5, "labels", "true", "recentred", "+9"),
    (25, "none", "true", "recentred", "0"),
    (25, "labels", "true", "recentred", "+2"),
    (5, "none", "shuffled", "recentred", "−2"),
    (5, "none", "swapped", "recentred", "−2"),
    (25, "none", "shuffled", "recentred", "−2"),
    (25, "none", "swapped", "recentred", "−2"),
    (5, "none", "no", "recentred", ""),
    (5, "labels", "no", "recentred", ""),
    (5, "labels", "true", "paper", ""),
]


@cache
def people():
    found = map(read_person, sorted(data().glob("eeg/*.npz")))
    return [(person.covariances, (person.labels == "right").astype(int)) for person in found]


def split(labels, each, random):
    order = random.permutation(len(labels))
    first = np.concatenate([order[labels[order] == code][:each] for code in (0, 1)])
    return first, order[~np.isin(order, first)]


@cache
def own_accuracy(user, each):
    trials, labels = people()[user]
    model = make_pipeline(CSP(4), LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto"))
    splits = (split(labels, each, np.random.default_rng(seed)) for seed in SEEDS)
    return np.mean([model.fit(trials[a], labels[a]).score(trials[b], labels[b]) for a, b in splits])


def accuracy(user, each, feedback, sources, method):
    shuffle = np.random.default_rng(user).permutation
    relabel = {"shuffled": shuffle, "swapped": lambda y: 1 - y}.get(sources, np.copy)
    others = [(X, relabel(y)) for n, (X, y) in enumerate(people()) if n != user and sources != "no"]
    model, (trials, labels), right = TransferClassifier(others, method=method), people()[user], []
    for seed in SEEDS:
        random = np.random.default_rng(seed)
        first, rest = split(labels, each, random)
        model.fit(trials[first], labels[first])
        for trial, label in zip(trials[rest], labels[rest], strict=True):
            right.append(model.step(trial) == label)
            if feedback == "labels":
                model.feedback(label=label)
            elif feedback == "errp":
                model.feedback(error=random.random() < (0.1 if right[-1] else 0.8))
    return np.mean(right)


def main():
    header()
    users = range(len(people()))
    for each, feedback, sources, method, target in SETTINGS:
        own = np.array([own_accuracy(user, each) for user in users])
        gains = 100 * ([accuracy(user, each, feedback, sources, method) for user in users] - own)
        work = f"{each} a class, feedback {feedback}, {sources} sources"
        row(
            work + ", the paper's ensemble" * (method == "paper"),
            f"{gains.mean():+.1f} (worst person {gains.min():+.1f})",
            f"own model {own.mean():.1%}",
            target,
        )


if __name__ == "__main__":
    main()
