"""The features by which a candidate is judged a cue, and the kind and source of one that is."""

import re

from tropism.text.hedges.lexicon import Candidate
from tropism.text.hedges.tagging import Tagged, word_class
from tropism.text.words import word_set

_WINDOW = 12
_PAD = ["^"] * 3
_ASKING = re.compile(
    r"test|ask|wonder|check|see|determin|examin|investigat|know|sure|unclear|assess"
)
_SAYING = re.compile(r"suggest|indicat|impl[iy]|predict|estimat|infer")
_VIEW = re.compile(
    r"[DJ#]*(?:[NO#]|[NJ]+N)(?:\.N{1,2}|[PC]D?[JN#]*N){0,2}\.?(?=(?:\([^()]*\))?[RXHM]*$)"
)
_HOLDER = re.compile(
    r"[DJ#N.'CP]{1,10}[N#]\.?(?=[,(])"  # up to the comma: Dr. Smith of the bank, ...
    r"|[DJ#]*[NO#]+(?:'N)?[JN]*|D"
)
_EVIDENCE = word_set(
    "results data findings observations studies evidence analysis experiments this these"
)


def features(tokens: list[str], words: list[str], found: Candidate) -> list[str]:
    """Words and word classes about a candidate, each alone and tied to its pattern."""
    start, end = found.start, found.parts[0][1]
    name, prior = found.pattern.name, found.pattern.prior
    behind, ahead = words[max(0, start - _WINDOW) : start], words[end : end + _WINDOW]
    l3, l2, l1 = (_PAD + behind)[-3:]
    r1, r2, r3 = (ahead + _PAD)[:3]
    c2, c1, d1, d2 = word_class(l2), word_class(l1), word_class(r1), word_class(r2)
    own = word_class(words[start])
    shape = "upper" if tokens[start].isupper() else "title" if tokens[start].istitle() else ""
    local = [
        f"w {words[start]}",
        f"l1 {l1}",
        f"r1 {r1}",
        f"l2 {l2}",
        f"r2 {r2}",
        f"ll {l2} {l1}",
        f"rr {r1} {r2}",
        f"c {c1}",
        f"d {d1}",
        f"cc {c2}{c1}",
        f"dd {d1}{d2}",
        f"cd {c1}{d1}",
        f"wd {words[start]} {d1}",
        f"shape {shape} {start == 0}",
        f"that {'that' in ahead[:4]}",
        f"we {'we' in (l1, l2, l3)}",
        f"not {'not' in (l1, r1)}",
    ]
    if found.pattern.prior != "usually":
        local += [f"b {word}" for word in behind[-6:]] + [f"a {word}" for word in ahead[:6]]
        local += [
            f"asked {not {'whether', 'if'}.isdisjoint(behind)}",
            f"denied {not {'no', 'not', 'without', 'neither'}.isdisjoint(behind)}",
            f"doubted {not {'may', 'might', 'could', 'suggest', 'suggests'}.isdisjoint(behind)}",
            f"evidence {not _EVIDENCE.isdisjoint(behind)}",
            f"digits {any(map(str.isdigit, l1 + r1))}",
        ]
    return [
        name,
        f"prior {prior}",
        f"prior {prior} {found.pattern.kind}",
        f"any {own} l1 {l1}",
        f"any {own} r1 {r1}",
        f"any {own} r2 {r2}",
        f"any {own} r3 {r3}",
        f"any {own} {c1}{d1}",
        f"any {shape} {start == 0}",
        *[f"{name}: {each}" for each in local],
    ]


def kind(sentence: Tagged, found: Candidate) -> str:
    """The pattern's kind, but `if` after a verb of asking stands for `whether`."""
    asked = any(map(_ASKING.match, sentence.words[max(0, found.start - 2) : found.start]))
    return "investigation" if asked and found.pattern.name == "if" else found.pattern.kind


def _holder(sentence: Tagged, start: int) -> str | None:
    found = _HOLDER.match(sentence.tags, start, start + _WINDOW)
    return sentence.excerpt(*found.span()) if found else None


def source(sentence: Tagged, found: Candidate) -> str | None:
    """Who holds the view: the subject of a verb of saying or believing, or `according to` whom."""
    words, tags, last = sentence.words, sentence.tags, found.end - 1
    if words[found.start] == "according":
        return _holder(sentence, found.start + 2)
    weasel = found.pattern.kind == "weasel"
    if weasel or found.pattern.kind == "doxastic" or _SAYING.match(words[found.start]):
        verb = last if weasel else found.start
        begin = max(0, verb - _WINDOW)
        if words[verb + 1 : verb + 2] == ["by"]:
            return _holder(sentence, verb + 2)
        if weasel and verb > found.start and not re.search("[BbH]", tags[found.start : verb]):
            subject = tags[found.start : verb].rstrip("RXM")
            if subject and tags[found.start] != "R":
                view = _VIEW.search(tags[begin : found.start] + "N")
                start = begin + view.start() if view and tags[found.start] != "D" else found.start
                return sentence.excerpt(start, found.start + len(subject))
        if tags[verb] in "VIE" and (view := _VIEW.search(tags[begin:verb])):
            active = tags[verb] != "E" or "H" in tags[begin + view.end() : verb]
            if active:
                return sentence.excerpt(begin + view.start(), begin + view.end())
    begin = max(0, found.start - 4 * _WINDOW)
    for position in range(found.start - 2, begin - 1, -1):
        if words[position] == "according" and words[position + 1] == "to":
            return _holder(sentence, position + 2)
        if words[position] in (";", "but"):
            break
    return None
