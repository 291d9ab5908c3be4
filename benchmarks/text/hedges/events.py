"""Scoring relations against the causal events of the Cancer Genetics corpus."""

import tarfile
from collections import Counter

MAX_WORDS = 12


def abstracts(path):
    """Each abstract's text and events: (left span, trigger, right span, speculated)."""
    with tarfile.open(path) as archive:
        files = {m.name: archive.extractfile(m).read().decode() for m in archive if m.isfile()}
    for stem in sorted(name[:-3] for name in files if name.endswith(".a2")):
        lines = (files[f"{stem}.a1"] + files[f"{stem}.a2"]).splitlines()
        rows = {line.split("\t")[0]: line.split("\t")[1].split() for line in lines}
        yield files[f"{stem}.txt"], list(_events(rows))


def _events(rows):
    def span(name):
        row = rows[name]
        return span(row[0].split(":")[1]) if name[0] == "E" else (int(row[1]), int(row[-1]))

    speculated = {row[1] for row in rows.values() if row[0] == "Speculation"}
    for name, row in rows.items():
        roles = dict(role.split(":") for role in row[1:]) if name[0] == "E" else {}
        if "Cause" in roles and "Theme" in roles:
            left, right = sorted((span(roles["Cause"]), span(roles["Theme"])))
            trigger = span(name)
            if left[1] <= trigger[0] and trigger[1] <= right[0]:
                yield left, trigger, right, name in speculated


def finds(relation, event):
    parts = relation.subject, relation.relation, relation.object
    return all(
        part.start < end and start < part.end and len(part.text.split()) <= MAX_WORDS
        for part, (start, end) in zip(parts, event[:3], strict=True)
    )


def score(detector, documents):
    """Percentages: events found; relations a word; found and marked, speculated and asserted."""
    count = Counter()
    for text, events in documents:
        relations = detector.relations(text)
        count.update(words=len(text.split()), relations=len(relations), events=len(events))
        for event in events:
            if matching := [relation for relation in relations if finds(relation, event)]:
                count[event[3]] += 1
                count["marked", event[3]] += matching[0].uncertain
    return (
        100 * (count[True] + count[False]) / count["events"],
        100 * count["relations"] / count["words"],
        100 * count["marked", True] / count[True],
        100 * count["marked", False] / count[False],
    )
