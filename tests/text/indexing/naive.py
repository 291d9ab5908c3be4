"""Plain twins of the kernels."""

import numpy as np

from tropism.text.indexing.mentions import SLACK


def _objective(lin, kept, neighbours, mu):
    blocks = (lin[np.ix_(kept, own)] for own in neighbours)
    return np.mean([(b.max(0).mean() + b.max(1).mean()) / 2 for b in blocks]) - mu * len(kept)


def _pooled(neighbours, ontology):
    pool = sorted(set().union(*neighbours), key=ontology.position)
    places = [[pool.index(id) for id in own] for own in neighbours]
    return pool, ontology.similarity(pool, pool), places


def objective(kept, neighbours, ontology, mu=0.01):
    pool, lin, places = _pooled(neighbours, ontology)
    return _objective(lin, [pool.index(id) for id in kept], places, mu)


def usi(neighbours, ontology, mu=0.01):
    pool, lin, places = _pooled(neighbours, ontology)

    def value(kept):
        return round(_objective(lin, kept, places, mu), 12)

    seen = [list(range(len(pool)))]
    while len(kept := seen[-1]) > 1:
        seen.append(max(([each for each in kept if each != out] for out in kept), key=value))
    return [pool[at] for at in max(seen, key=value)]


def mentions(text, phrases):
    """Label: (exact, alone, near) for the labels whose stems are all in the text.

    A phrase comes with its anchor, and each place of the anchor counts once.
    """

    def spans(phrase, at):
        starts = range(max(at - len(phrase) + 1, 0), at + 1)
        return [range(s, s + len(phrase)) for s in starts if text[s : s + len(phrase)] == phrase][
            :1
        ]

    def places(anchor):
        return [at for at, stem in enumerate(text) if stem == anchor]

    every = [
        span for phrase, anchor in phrases for at in places(anchor) for span in spans(phrase, at)
    ]
    found = {}
    for label, (phrase, anchor) in enumerate(phrases):
        if set(phrase) <= set(text):
            reach = len(phrase) - 1 + SLACK
            exact = [at for at in places(anchor) if spans(phrase, at)]
            alone = [at for at in exact if all(len(s) <= len(phrase) for s in every if at in s)]
            windows = (text[max(at - reach, 0) : at + reach + 1] for at in places(anchor))
            found[label] = len(exact), len(alone), sum(set(phrase) <= set(w) for w in windows)
    return found


def coverage(text, phrases, weights):
    shares = [sum(weights[s] for s in p if s in text) / sum(weights[p]) for p in phrases]
    heaviest = max((weights[s] for p in phrases for s in p if s in text), default=0)
    return shares[0], max(shares), np.mean(shares), heaviest


def descend(vectors, subjects, order, steps, weights):
    for done, text in enumerate(order):
        chance = 1 / (1 + np.exp(-(vectors[text] @ weights[:-1] + weights[-1])))
        error = (chance - subjects[text]) * steps * (1 - done / len(order))
        weights = weights - np.outer([*vectors[text], 0.01], error)
    return weights


def relations(ontology, ids, strengths):
    """All of `RELATIONS` but the last, for one text's candidates."""
    lin, others = ontology.similarity(ids, ids), ~np.eye(len(ids), dtype=bool)
    under = np.array([[b in ontology.ancestors(a) for b in ids] for a in ids]) & others
    links = lin * others, under.T, under
    columns = [(link * each).max(1) for link in links for each in strengths.T]
    return np.column_stack(columns + [(each > each[:, None]).sum(1) for each in strengths.T])
