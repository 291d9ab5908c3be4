"""Real ReqIF exports, smell F1 and conflict ranking, beside their baselines."""

import json
import random
from collections import Counter
from statistics import fmean

from benchmarks import measure
from benchmarks.design.requirements import planted
from tropism.design import requirements
from tropism.design.requirements import smell_training
from tropism.design.requirements.pairs import rank_pairs
from tropism.design.requirements.smells import word_key

SEEDS = range(100, 110)
"""Settings were chosen on seeds below 100."""


def exports():
    folder = measure.data() / "modelling/reqif"
    expected, whole = json.loads((folder / "expected.json").read_text()), 0
    for name, wanted in expected.items():
        found = requirements.read(folder / name)
        held = {each["id"]: each["attributes"] for each in found["requirements"]}
        whole += (
            held.keys() == wanted["attributes"].keys()
            and sorted(found["relations"]) == sorted(wanted["relations"])
            and all(
                "".join(held[record].get(key, "?").split()) == "".join(value.split())
                for record, values in wanted["attributes"].items()
                for key, value in values.items()
            )
        )
    measure.row("Real ReqIF exports that load in full", f"{whole} of {len(expected)}", "", "all")


def f1(found, examples):
    hits = sum(len(smells & each.smells) for smells, each in zip(found, examples, strict=True))
    return 2 * hits / (sum(map(len, found)) + sum(len(each.smells) for each in examples))


def word_list(examples):
    """The (kind, word) pairs that are marked in at least 40% of the texts that hold the word."""
    seen = Counter(key for each in examples for key in set(map(word_key, each.text.split())))
    marked = Counter(smell for each in examples for smell in each.smells)
    return {smell for smell, times in marked.items() if times >= 0.4 * seen[smell[1]]}


def cross_validated(examples, listed, folds):
    """Our smells and a counted word list's for each example, each trained without its fold."""
    ours, counted = {}, {}
    for fold in set(folds):
        rest = [each for each, own in zip(examples, folds, strict=True) if own != fold]
        model, words = smell_training.train(rest, listed), word_list(rest)
        for at in (at for at, own in enumerate(folds) if own == fold):
            text, keys = examples[at].text, set(map(word_key, examples[at].text.split()))
            marks = model.marks(text, examples[at].cues)
            ours[at] = {(kind, word_key(text[start:end])) for start, end, kind in marks}
            counted[at] = {smell for smell in words if smell[1] in keys}
    return ([found[at] for at in range(len(examples))] for found in (ours, counted))


def smells():
    folder = measure.data() / "modelling/smells"
    examples = smell_training.read_labelled(folder / "labelled.csv")
    listed = smell_training.read_dictionary(folder / "arta-words.csv")
    arta = smell_training.read_labels(folder / "arta-output.csv")
    shuffled = random.Random(SEEDS[0]).sample(range(len(examples)), len(examples))
    tenths = list(cross_validated(examples, listed, [at % 10 for at in shuffled]))
    documents = list(cross_validated(examples, listed, [each.document for each in examples]))
    for work, found, step, target in (
        ("Smell F1, unseen requirements, ten folds", tenths, 1, "0.62"),
        ("… the third of them kept out of the choice of settings", tenths, 3, "0.62"),
        ("Smell F1, each whole document unseen", documents, 1, "ARTA's"),
        ("… the third of them kept out of the choice of settings", documents, 3, "ARTA's"),
    ):
        ours, counted, tool = (f1(each[::step], examples[::step]) for each in (*found, arta))
        measure.row(
            work, f"{ours:.3f}", f"ARTA {tool:.3f}; counted word list {counted:.3f}", target
        )


def ranking(seeds):
    """For each set: our average precision and TF-IDF's, one for each seed."""
    scores = {}
    for seed in seeds:
        for name, (texts, wanted) in planted.four_sets(seed).items():
            pairs = rank_pairs({str(at): text for at, text in enumerate(texts)}, 500).pairs
            ours = [frozenset((int(pair["a"]), int(pair["b"]))) for pair in pairs]
            scores.setdefault(name, []).append(
                [
                    planted.average_precision(ranked, wanted, len(texts))
                    for ranked in (ours, planted.tf_idf_pairs(texts))
                ]
            )
    return scores


def false_alarms():
    """The documents are published ones, so a conflict in them is most likely false."""
    sets = [dict(enumerate(texts)) for texts in planted.documents().values()]
    found = sum(rank_pairs(texts, 0).totals["conflicts"] for texts in sets)
    measure.row(f"Conflicts among {sum(map(len, sets))} published requirements", found)


def conflicts():
    scores = ranking(SEEDS)
    rows = {
        "Conflict ranking, MAP over four sets": [run for runs in scores.values() for run in runs]
    }
    for work, runs in (rows | {f"… {name}": runs for name, runs in scores.items()}).items():
        ours, peer = map(fmean, zip(*runs, strict=True))
        measure.row(work, f"{ours:.3f}", f"TF-IDF {peer:.3f}", "0.80" if work in rows else "")


if __name__ == "__main__":
    measure.header()
    exports()
    smells()
    false_alarms()
    conflicts()
