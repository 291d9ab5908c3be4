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
SLACK = 0.05
FEW = 500
"""With fewer sentences than this, `SLACK` grows and a feature that is seen once still counts."""

WINDOW_RIDGE = 4.0
WINDOW_STEPS = 40


# Words that play one part in an unsourced claim, so that what is learned of one serves all.
_FAMILIES = {
    "amount": """some many most several various numerous few certain other others number variety lot
        lots much multiple countless majority minority dozens hundreds thousands plenty range""",
    "people": """people experts critics scientists researchers scholars historians observers
        analysts authors writers commentators opponents supporters proponents advocates fans users
        players believers adherents followers detractors skeptics sceptics reviewers authorities
        residents economists linguists philosophers theorists archaeologists academics individuals
        groups""",
    "evidence": """sources reports studies evidence research accounts rumours rumors rumor rumour
        legend legends tradition speculation theories theory claims allegations belief beliefs
        estimates suggestions stories opinion opinions view views consensus""",
    "saying": """said say says claimed claim argued argue believed believe thought think considered
        consider regarded regard seen viewed suggested suggest reported alleged rumored rumoured
        speculated speculate assumed presumed supposed suspected felt feel held contend maintain
        asserted assert perceived deemed reputed estimated expected hypothesized theorized""",
    "naming": """known called described referred cited credited recognized recognised accepted noted
        criticized criticised praised hailed accused compared attributed interpreted labeled""",
    "spread": """widely generally commonly often frequently usually sometimes typically popularly
        traditionally universally largely mostly occasionally normally increasingly long""",
    "doubt": """probably possibly perhaps likely unlikely apparently arguably presumably supposedly
        allegedly reportedly reputedly seemingly possible probable unclear uncertain unknown seems
        seem seemed appears appear""",
    "modal": "may might could would can should",
    "dispute": """controversy controversial debate debated disputed dispute criticism concern
        concerns questioned doubt doubts disagreement confusion""",
    "praise": """best greatest finest famous popular important notable prominent influential leading
        renowned acclaimed successful significant well-known prestigious respected legendary""",
    "be": "is are was were be been being",
}
_FAMILY = {word: name for name, listed in _FAMILIES.items() for word in listed.split()}

_EXAMPLES = frozenset(("including", "include", "such", ":", "like"))


@cache
def _lexicon() -> lexicon.Lexicon:
    return lexicon.assemble([], "general")


def _shape(word: str) -> str:
    """A function word stands for itself, and any other for its class."""
    tag = word_class(word)
    return word if tag in "PTSOH" else "Ns" if tag == "N" and word[-1] == "s" else tag


def windows(text: str) -> list[list[str]]:
    """The features of each token: its stem, its neighbours, and what the lexicon says of it."""
    tokens = token_texts(text)
    words = lowered(tokens)
    stemmed = ["^", *stems(words), "$", "$"]
    classes = "^" + "".join(map(word_class, words)) + "$$"
    families = ["^", "^", *(_FAMILY.get(word) or _shape(word) for word in words), "$", "$", "$"]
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
        if words[at - 1] in _FAMILY:
            far, near, own, *ahead = families[at - 1 : at + 5]
            rows[-1] += [
                f"f {own}",
                f"fl {near} {own}",
                f"fr {own} {ahead[0]}",
                f"fll {far} {near} {own}",
                f"flr {near} {own} {ahead[0]}",
                f"frr {own} {ahead[0]} {ahead[1]}",
                *[f"fa {own} {each}" for each in dict.fromkeys(ahead)],
                *[f"fb {each} {own}" for each in dict.fromkeys((far, near))],
                f"fn {own} {any(map(str.istitle, tokens[max(1, at - 3) : at - 1]))}",
                f"fm {own} {any(map(str.istitle, tokens[at : at + 3]))}",
                f"fe {own} {not _EXAMPLES.isdisjoint(words[at : at + 10])}",
            ]
    for found in _lexicon().scan(tokens, words):
        kind, name, following = found.pattern.kind, found.pattern.name, stemmed[found.end + 1]
        rows[found.start] += [
            f"k {kind}",
            f"p {name}",
            f"kr {kind} {following}",
            f"kl {kind} {stemmed[found.start]}",
            f"kc {kind} {classes[found.end + 1]}",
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
    least = 1 if len(examples) < FEW else 2
    matrix, names = linear.design((window for row in rows for window in row), least)
    members = (np.ones(lengths.sum()), np.arange(lengths.sum()), np.append(starts, lengths.sum()))
    bags = (csr_matrix(members) @ matrix).sign()

    def fitted(used: Any) -> tuple[Any, float, Any]:
        # Scaling by each feature's log count ratio (Wang and Manning, 2012) frees telling words.
        yes, no = (1 + np.ravel(bags[used & side].sum(0)) for side in (labels, ~labels))
        ratio = np.log(yes / yes.sum() / no * no.sum()) if names else yes
        scaled = bags[used].multiply(ratio).tocsr()
        coefficients, bias = linear.regress(
            scaled, labels[used], SLACK * max(1, FEW / len(examples))
        )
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
