"""Sets of requirements with conflicts planted in them, and the plain TF-IDF ranking."""

import random
import re
from itertools import product

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer

from benchmarks import measure
from tropism.core.tables import read_table

ROLES = ["users", "managers", "auditors"]
VERBS = ["create", "modify", "delete", "view", "export", "search for", "approve", "import"]
THINGS = [
    *("an evidence item", "a safety argument", "a project baseline", "a process activity"),
    *("a traceability link", "an artefact definition", "a compliance map"),
]
PLACES = ["of an assurance project", "in the shared repository", "through the web client"]


def documents():
    """The distinct texts of each document of ARTA's table, without their numbering."""
    table, found = read_table(measure.data() / "modelling/smells/labelled.csv"), {}
    for name, text in zip(table.texts("document"), table.texts("text"), strict=True):
        text = re.sub(r"^[\d.]+\w?\s+|\([MOI]\).*", "", " ".join(text.split())).strip()
        if len(text.split()) >= 7:
            found.setdefault(name, {})[text] = None
    return {name: list(texts) for name, texts in found.items()}


def templated(chance):
    """A hundred texts from one template."""
    parts = chance.sample(list(product(ROLES, VERBS, THINGS)), 100)
    return [
        f"The platform shall provide {role} with the ability to {verb} {thing} "
        f"{PLACES[THINGS.index(thing) % len(PLACES)]}."
        for role, verb, thing in parts
    ]


def changed(text, vocabulary, chance):
    """A near-copy that differs in a number, a negation, a quantifier, an "only" or one term."""
    long = [word for word in re.findall(r"[a-z]{5,}", text) if word not in ("shall", "should")]
    edits = [
        (r"\b\d+\b", str(chance.randrange(2, 90))),
        (r"\b(shall|should|must)\b(?! not)", r"\1 not"),
        (r"\b(all|each|every|any)\b", "some"),
        (r"\b(to|by|for|in|with)\b", r"only \1"),
        (rf"\b{chance.choice(long or ['the'])}\b", chance.choice(vocabulary)),
    ]
    copies = [copy for old, new in edits if (copy := re.sub(old, new, text, count=1)) != text]
    words = chance.choice(copies or [f"Never: {text}"]).split()
    if chance.random() < 0.5:  # a second writer also words a few things otherwise
        for _ in range(chance.randint(1, 3)):
            words.insert(chance.randrange(len(words)), chance.choice(vocabulary))
        words.pop(chance.randrange(len(words)))
    return " ".join(words)


def plant(texts, chance, conflicts=20):
    """At most 148 shuffled texts, and the pairs of their indices that conflict."""
    start = chance.randrange(max(1, len(texts) - 128))
    texts = texts[start : start + 128]
    vocabulary = sorted(set(re.findall(r"[a-z]{5,}", " ".join(texts))))
    pairs = [(text, changed(text, vocabulary, chance)) for text in chance.sample(texts, conflicts)]
    mixed = list(dict.fromkeys([*texts, *(copy for _, copy in pairs)]))
    chance.shuffle(mixed)
    return mixed, {frozenset(map(mixed.index, pair)) for pair in pairs if pair[0] != pair[1]}


def four_sets(seed):
    """Three real documents and one templated, each with its conflicts."""
    chance = random.Random(seed)
    sources = {name: texts for name, texts in documents().items() if len(texts) > 60}
    sources["one template"] = templated(chance)
    return {name: plant(texts, chance) for name, texts in sources.items()}


def many(count, seed=0):
    """Distinct texts, each the start of one real requirement and the end of another."""
    chance, found = random.Random(seed), {}
    texts = [text.split() for held in documents().values() for text in held]
    while len(found) < count:
        one, other = chance.sample(texts, 2)
        words = one[: len(one) // 2] + other[len(other) // 2 :]
        found[f"{' '.join(words).rstrip('.')} within {chance.randrange(1, 500)} s."] = None
    return list(found)


def tf_idf_pairs(texts, top=500):
    """The pairs of highest word TF-IDF cosine, by scikit-learn in blocks of rows."""
    vectors, best = TfidfVectorizer(dtype=np.float32).fit_transform(texts), []
    for start in range(0, len(texts), 1000):
        block = np.triu((vectors[start : start + 1000] @ vectors.T).toarray(), start + 1)
        rows, columns = np.nonzero(block >= np.partition(block.ravel(), -top)[-top])
        best += zip(-block[rows, columns], rows + start, columns, strict=True)
    return [frozenset((int(a), int(b))) for _, a, b in sorted(best)[:top]]


def average_precision(ranked, wanted, size):
    """Pairs that are not ranked tie last."""
    places = [at for at, pair in enumerate(ranked, 1) if pair in wanted]
    rest = (len(wanted) - len(places)) * len(wanted) / (size * (size - 1) / 2)
    return (sum(hits / at for hits, at in enumerate(places, 1)) + rest) / len(wanted)
