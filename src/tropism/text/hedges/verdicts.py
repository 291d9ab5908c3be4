"""A verdict on whole sentences, learned from sentence labels alone.

Two models vote. One weighs all of a sentence's word n-grams. The other judges the window about
each token and lets the most doubtful window speak, since one cue is enough to make a sentence
uncertain however long it is.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

from tropism.text.hedges import lexicon, linear
from tropism.text.hedges.linear import Weights
from tropism.text.hedges.records import Example
from tropism.text.hedges.tagging import lowered, word_class
from tropism.text.words import stems, token_texts

FOLDS = 3
SLACK = 0.15
WINDOW_RIDGE = 1.5
WINDOW_STEPS = 40


@cache
def _lexicon() -> lexicon.Lexicon:
    return lexicon.assemble([], "general")


def windows(text: str) -> list[list[str]]:
    """The features of each token: its stem, its neighbours, and what the lexicon says of it."""
    tokens = token_texts(text)
    words = lowered(tokens)
    stemmed = ["^", *stems(words), "$", "$"]
    classes = "^" + "".join(map(word_class, words)) + "$$"
    rows = []
    for at in range(1, len(words) + 1):
        before, word, after = stemmed[at - 1 : at + 2]
        rows.append(
            [
                f"w {words[at - 1]}",
                f"s {word}",
                f"l {before} {word}",
                f"r {word} {after}",
                f"lc {classes[at - 1]} {word}",
                f"rc {word} {classes[at + 1]}",
                f"rcc {word} {classes[at + 1 : at + 3]}",
            ]
        )
    for found in _lexicon().scan(tokens, words):
        kind, name, following = found.pattern.kind, found.pattern.name, stemmed[found.end + 1]
        rows[found.start] += [
            f"k {kind}",
            f"p {name}",
            f"kr {kind} {following}",
            f"kl {kind} {stemmed[found.start]}",
            f"kc {kind} {classes[found.end + 1]}",
            f"kp {kind} {following.endswith('s') or words[found.end : found.end + 1] != [following]}",
        ]
    return rows


def probability(sentence_weights: Weights, window_weights: Weights, text: str) -> float:
    """The chance that a sentence is uncertain."""
    rows = windows(text)
    if not rows:
        return 0.0
    scores = [linear.score(window_weights, row) for row in rows]
    top = max(scores)
    pooled = top + math.log(sum(math.exp(score - top) for score in scores))
    whole = linear.score(sentence_weights, {name for row in rows for name in row})
    return 0.5 + 0.5 * math.tanh((pooled + whole) / 4)


def _pooled(scores: Any, starts: Any) -> Any:
    import numpy as np

    return np.log(np.add.reduceat(np.exp(scores.clip(-50, 50)), starts))


def _fit_windows(matrix: Any, lengths: Any, labels: Any, used: Any) -> Any:
    """Coefficients, then the bias, such that a sentence's odds are the sum of its windows' odds."""
    import numpy as np
    from scipy.optimize import minimize
    from scipy.special import expit

    matrix, lengths, labels = matrix[np.repeat(used, lengths)], lengths[used], labels[used]
    starts = np.cumsum(lengths) - lengths

    def loss(theta: Any) -> tuple[float, Any]:
        scores = (matrix @ theta[:-1] + theta[-1]).clip(-50, 50)
        pooled = _pooled(scores, starts)
        blame = np.repeat((expit(pooled) - labels) * np.exp(-pooled), lengths) * np.exp(scores)
        value = (np.logaddexp(0, pooled) - labels * pooled).sum()
        gradient = np.append(blame @ matrix + WINDOW_RIDGE * theta[:-1], blame.sum())
        return value + WINDOW_RIDGE / 2 * theta[:-1] @ theta[:-1], gradient

    start = np.append(np.zeros(matrix.shape[1]), -4.0)
    return minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": WINDOW_STEPS}).x


def fit(examples: Sequence[Example], seed: int) -> tuple[Weights, Weights]:
    """Both models' weights, with the threshold that gave the best F1 on held-out folds."""
    import numpy as np
    from scipy.sparse import csr_matrix

    rows = [windows(example.text) or [[]] for example in examples]
    lengths = np.array([len(row) for row in rows])
    starts = np.cumsum(lengths) - lengths
    labels = np.array([example.uncertain for example in examples])
    matrix, names = linear.design((window for row in rows for window in row), least=2)
    members = (np.ones(lengths.sum()), np.arange(lengths.sum()), np.append(starts, lengths.sum()))
    bags = (csr_matrix(members) @ matrix).sign()

    def fitted(used: Any) -> tuple[Any, float, Any]:
        # Scaling by each feature's log count ratio (Wang and Manning, 2012) frees telling words.
        yes, no = (1 + np.ravel(bags[used & side].sum(0)) for side in (labels, ~labels))
        ratio = np.log(yes / yes.sum() / no * no.sum()) if names else yes
        scaled = bags[used].multiply(ratio).tocsr()
        coefficients, bias = linear.regress(scaled, labels[used], SLACK)
        return coefficients * ratio, bias, _fit_windows(matrix, lengths, labels, used)

    folds = np.random.default_rng(seed).permutation(len(examples)) % FOLDS
    held_out = np.zeros(len(examples))
    for fold in np.unique(folds):
        coefficients, bias, theta = fitted(folds != fold)
        votes = bags @ coefficients + bias + _pooled(matrix @ theta[:-1] + theta[-1], starts)
        held_out[folds == fold] = votes[folds == fold]
    cut = linear.best_cut(held_out, labels) if len(examples) >= 100 else 0.0
    coefficients, bias, theta = fitted(np.ones(len(examples), bool))
    return (
        linear.named(names, coefficients, bias - cut),
        linear.named(names, theta[:-1], float(theta[-1])),
    )
