"""Accuracy beside pyRiemann with the same labels, with each person as the user in turn."""

from functools import cache

import numpy as np
from pyriemann.spatialfilters import CSP
from pyriemann.tangentspace import TangentSpace
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from benchmarks.measure import data
from tropism.learn.bci import TransferClassifier, features, read_person

SEEDS = range(20)
SETTINGS = [  # trials a class, feedback, sources, method
    (5, "labels", "true", "recentred"),
    (5, "errp", "true", "recentred"),
    (5, "none", "true", "recentred"),
    (25, "labels", "true", "recentred"),
    (25, "none", "true", "recentred"),
    (5, "labels", "no", "recentred"),
    (5, "none", "no", "recentred"),
    (5, "none", "shuffled", "recentred"),
    (5, "none", "swapped", "recentred"),
    (5, "labels", "true", "paper"),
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


@cache
def tangent_accuracy(user, each, feedback):
    """The tangent space with logistic regression, refitted after every label that it gets.

    Its reference, the costly Riemannian mean, is found anew after every tenth label.
    """
    (trials, labels), right = people()[user], []
    for seed in SEEDS:
        random = np.random.default_rng(seed)
        first, rest = split(labels, each, random)
        known, told = list(first), list(labels[first])
        for done, row in enumerate(rest):
            if not done or (feedback != "none" and done % 10 == 0):
                vectors = TangentSpace().fit(trials[known]).transform(trials)
            if not done or feedback != "none":
                model = LogisticRegression().fit(vectors[known], told)
            answer = int(model.coef_[0] @ vectors[row] + model.intercept_[0] > 0)
            right.append(answer == labels[row])
            if feedback != "none":
                fired = random.random() < (0.1 if right[-1] else 0.8)
                known.append(row)
                told.append(labels[row] if feedback == "labels" else answer ^ fired)
    return np.mean(right)


def accuracy(user, each, feedback, sources, method):
    shuffle = np.random.default_rng(user).permutation
    relabel = {"shuffled": shuffle, "swapped": lambda y: 1 - y}.get(sources, np.copy)
    others = [(X, relabel(y)) for n, (X, y) in enumerate(people()) if n != user and sources != "no"]
    return session_accuracy(
        TransferClassifier(others, method=method), *people()[user], each, feedback
    )


def session_accuracy(model, trials, labels, each, feedback, seeds=SEEDS):
    right = []
    for seed in seeds:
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


def causal_filtering():
    """A live session answers as a classifier on causal features does; a test holds it to that."""
    channels = read_person(data() / "eeg/eegmmidb_s001.npz").channels
    print("\n| Recording | Causal | Forwards and backwards |\n|---|---|---|")
    for path in sorted(data().glob("eeg/*.edf")):
        figures = []
        for causal in (True, False):
            person = features(path, {"T1": "0", "T2": "1"}, channels, causal=causal).person
            session = person.covariances, person.labels.astype(int), 3, "labels", range(200)
            figures.append(session_accuracy(TransferClassifier(), *session))
        print(f"| {path.stem} | {figures[0]:.1%} | {figures[1]:.1%} |")


def main():
    print("| Setting | Ours | Tangent space | Gain in points | Frozen CSP and LDA |")
    print("|---|---|---|---|---|")
    users = range(len(people()))
    for each, feedback, sources, method in SETTINGS:
        ours = np.array([accuracy(user, each, feedback, sources, method) for user in users])
        peer = np.array([tangent_accuracy(user, each, feedback) for user in users])
        frozen, gains = np.mean([own_accuracy(user, each) for user in users]), 100 * (ours - peer)
        work = f"{each} a class, feedback {feedback}, {sources} sources"
        work += ", the paper's ensemble" * (method == "paper")
        gain = f"{gains.mean():+.1f} (worst person {gains.min():+.1f})"
        print(
            f"| {work} | {ours.mean():.1%} | {peer.mean():.1%} | {gain} | {frozen:.1%} |",
            flush=True,
        )
    causal_filtering()


if __name__ == "__main__":
    main()
