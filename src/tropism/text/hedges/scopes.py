"""Scopes: walk out from the cue, and at each boundary ask a logistic model whether to stop there.

The chosen end is the one with the best chance of being the first stop.
"""

import re
from collections.abc import Iterator

from tropism.text.hedges.lexicon import Candidate
from tropism.text.hedges.linear import Weights, probability
from tropism.text.hedges.tagging import FINITE, Tagged, Tree
from tropism.text.words import Span, word_set

REACH = 100
"""Tokens that a scope may take in on either side of its cue."""

LONGEST = 400
"""Tokens. A longer run is no sentence that the model knows, and gets `short` scopes."""

Boundaries = Iterator[tuple[int, list[str]]]

_CITATION = re.compile(
    r"\[ \d[\d ,–-]*\]|\( (?:\[|see |figs? |figures? |tables? |refs? |additional |supplementa)"
    r"|.*(?:not shown|unpublished|et al|personal communication|reviewed in|[a-z,] (?:19|20)\d\d\b)"
    r"|\( \d{1,2}(?:(?: ,|-|,) ?\d{1,2})* \)"
)
_CHUNKS = (
    (re.compile(r"\([^()]*\)|[R'X]"), ""),
    (re.compile(r"[DJN#O]+"), "N"),
    (re.compile(r"(?<=N)(?:PN)+"), ""),
)
_SHORT_CHUNKS = re.compile(r"[^VBHMSW,;:CG]")
_INSIDE_PHRASE = re.compile(r"[DJ#][NJ]|[DPT][DNJ#O]|[MT][IbR]|[BbH]E|NN")
_SHORT = re.compile(r"[^,;:.CS()]{0,20}")
_ADDING = word_set(
    "but whereas while although though because since thus thereby therefore hence as"
)


def _chunks(tags: str) -> str:
    """Tags with each noun phrase, and those attached to it, as one N."""
    for pattern, replacement in _CHUNKS:
        tags = pattern.sub(replacement, tags)
    return tags


def _verbs(tags: str) -> int:
    return sum(map(tags.count, FINITE))


class Surroundings:
    """The tokens within reach of a cue, less citations and the final stop, which end no scope."""

    def __init__(self, sentence: Tagged, found: Candidate) -> None:
        self.places = places = _kept(sentence, found)
        self.words = ["^", *(sentence.words[place] for place in places), "$", "$", "$"]
        self.tags = "^" + "".join(sentence.tags[place] for place in places) + "$$$"
        self.start, self.end = places.index(found.start) + 1, places.index(found.end - 1) + 2
        self.name, self.tree = found.pattern.name, sentence.tree
        self.role = self._role()
        self.lineage = _lineage(self.tree, found.start) if self.tree else []
        self.clause = re.split("[S;:]", self.tags[: self.start])[-1]

    def _role(self) -> str:
        """The cue's part in its clause, which sets the shape of its scope."""
        word, own = self.words[self.start], self.tags[self.start]
        before = re.sub("[RX]", "", self.tags[: self.start])[-1]
        after = re.sub("[RX]", "", self.tags[self.end :])
        dummy = "it" in self.words[max(0, self.start - 5) : self.start]
        if word in ("or", "and", "either", "whether", "if"):
            return "or" if word == "and" else word
        if (
            self.words[self.end - 1] in ("excluded", "out")
            and "be" in self.words[self.start : self.end]
        ):
            return "modal passive"
        if own == "M":
            return "modal passive" if re.match("b[EJ]" if dummy else "bE", after) else "modal"
        if "that" in self.words[self.end - 1 : self.end + 1] or (dummy and after[0] == "S"):
            return "that"
        if word.startswith(("seem", "appear")) or (after[0] == "T" and own != "N"):
            return "raising it" if dummy and after[0] != "T" else "raising"
        if word.endswith("ly") or (own == "R" and self.end == self.start + 1):
            return "adverb" if before not in "DP" else "attributive"
        if before in "Bb" or (before == "V" and own in "JXE") or word.startswith("remain"):
            return "predicate S" if after[0] == "S" else "predicate"
        if own in "VIG":
            return "verb"
        return "attributive" if after[0] in "NJ#" else "noun"

    def _tied(self, alone: list[str], with_role: list[str], with_name: list[str]) -> list[str]:
        family = "phrase" if self.role in ("or", "either", "attributive", "noun") else "clause"
        return [
            *[f"{family}|{each}" for each in alone + with_role],
            *[f"{self.role}|{each}" for each in with_role],
            *[f"{self.name}:{each}" for each in with_name],
        ]

    def lefts(self) -> Boundaries:
        """Each token that could open the scope, nearest first, with its features."""
        words, tags, cue = self.words, self.tags, self.start
        after = re.sub("R", "", tags[self.end : self.end + 6])[:2]
        depth = 0
        for at in range(cue, 0, -1):
            depth += (tags[at] == ")") - (tags[at] == "(") if at < cue else 0
            if depth < 0:
                return
            if depth or (at < cue and tags[at] in ",;:"):
                continue
            word, edge, crossed = words[at - 1], tags[at - 1 : at + 1], tags[at:cue]
            if at < cue - 1 and edge in ("DN", "DJ", "JN", "JJ"):
                continue
            if at == cue:
                own = [f"cue {each}" for each in ("", edge, word, after, words[self.end])]
                own += [f"cue {edge[0]}{after}", f"cue {words[self.end]} {words[self.end + 1]}"]
                yield self.places[at - 1], self._tied([], own + self._parsed(at, True), own)
                continue
            inside, outside = _chunks(crossed), _chunks(tags[max(0, at - 25) : at])
            subject = bool(re.search("[NW]", inside))
            shared = [
                f"edge {edge}",
                f"before {word}",
                f"before {edge[0]} {subject}",
                f"inside {inside[:3]} {edge[0]}",
                f"whole {inside[-5:]} {edge[0]}",
                f"outside {outside[-2:]} {inside[:1]}",
                f"verbs {min(_verbs(crossed), 2)} {min(_verbs(outside), 1)} {edge[0]}",
                f"commas {min(inside.count(','), 2)} {edge[0]}",
                f"twin {words[at] == words[self.end]} {tags[at] == tags[self.end]}",
                f"like {tags[at]}{after[:1]} {edge[0]}",
                f"far {min(cue - at, 4)}",
                *self._parsed(at, True),
            ]
            frame = _SHORT_CHUNKS.sub("", outside)[-2:], _SHORT_CHUNKS.sub("", inside)[:2]
            alone = [
                f"first {words[at]}",
                f"pair {word} {edge[1]}",
                f"three {tags[max(0, at - 2) : at + 1]}",
                f"outer {outside[-4:]}",
                f"opening {outside[:2]} {edge[0]}",
                f"frame {frame[0]} {frame[1]} {edge[0]}",
            ]
            yield self.places[at - 1], self._tied(alone, shared, [f"before {edge[0]}"])

    def rights(self) -> Boundaries:
        """Each place where the scope could close, nearest first, with its features."""
        words, tags, cue = self.words, self.tags, self.end
        in_subject = not _verbs(self.clause) and tags[self.start] not in FINITE
        setting = self._setting()
        depth = 0
        for at in range(cue, len(self.places) + 2):
            depth += (tags[at - 1] == "(") - (tags[at - 1] == ")") if at > cue else 0
            if depth < 0:
                return
            if depth or tags[at - 1] in ",;:":
                continue
            word, edge = words[at], tags[at - 1 : at + 1]
            if _INSIDE_PHRASE.match(edge):
                continue
            inside, outside = _chunks(tags[cue:at]), _chunks(tags[at : at + 30])
            verbs, rest = min(_verbs(inside), 2), _SHORT_CHUNKS.sub("", outside[1:])
            if self.role == "whether" and not verbs and re.match("(?:,[^S;:,]*)?,[VBHM]", outside):
                continue  # whether X, an aside, binds Y
            pair = f"{word} {words[at + 1]}" if edge[1] in ",C;" else word
            shared = [
                f"edge {edge}",
                f"next {word}",
                f"pair {pair}",
                f"outside {outside[:2]}",
                f"verbs {verbs} {edge[1]}",
                f"setting {setting} {edge[1]}",
                f"subject {in_subject} {verbs} {edge[1]}",
                f"near {inside[:3] if len(inside) < 4 else ''} {edge[1]}",
                *self._parsed(at, False),
            ]
            alone = [
                f"outer {outside[:3]}",
                f"outer {outside[:4]}",
                f"three {tags[at - 1 : at + 2]}",
                f"last {words[at - 1]}",
                f"rest {edge[1]} {rest[:1]} {setting}",
                f"rest {edge[1]} {rest[:2]}",
                f"list {edge[1]} {',' in inside[-4:]} {outside[1:2]}",
                f"so far {_SHORT_CHUNKS.sub('', inside)[-2:]} {outside[:2]}",
                f"adding {edge[1]} {not _ADDING.isdisjoint(words[at : at + 3])}",
            ]
            yield self.places[at - 2] + 1, self._tied(alone, shared, [f"next {edge[1]}"])
            resumed = setting == "aside False" and edge[1] == "," and outside[1:2] in FINITE
            if resumed or self._is_wall(at):  # X, which may bind Y, blocks Z
                return

    def _is_wall(self, at: int) -> bool:
        """Whether a clause with `but` opens here, or a semicolon closes this one."""
        comma = self.tags[at] == ","
        if self.words[at + comma] != "but":
            return self.tags[at] == ";"
        after = self.tags[at + comma + 1 : at + comma + 12]
        if self.role in ("that", "whether"):  # a reported clause may hold a contrast of its own
            return comma and bool(re.match("R*O|R*[DJN#]+R?[VBHM]", after))
        return bool(re.match("R*(?:O|[DJN#]*[VBHM])", after))

    def _setting(self) -> str:
        """Whether the cue stands in an aside, or in a clause that the main one is yet to follow."""
        frame = _SHORT_CHUNKS.sub("", _chunks(self.tags[: self.start]))
        if re.search(",W[BHM]?$", frame):
            return "aside " + str(bool(_verbs(frame.rpartition(",")[0])))
        if re.match(r"\^(?:R,)?[STGP]", self.tags) and "," not in frame[1:]:
            return "fronted"
        return "relative" if "W" in frame[-2:] else "comma" if frame[-1:] == "," else "main"

    def _parsed(self, at: int, left: bool) -> list[str]:
        """Which of the cue's ancestors in the parse have their edge at this boundary."""
        if not self.tree:
            return []
        inner = self.places[at - 1 if left else at - 2]
        beyond = at - 2 if left else at - 1
        while 0 <= beyond < len(self.places) and self.tags[beyond + 1] in ",;:":
            beyond += -1 if left else 1
        if not 0 <= beyond < len(self.places):
            return ["tree end"]
        tree, mine = self.tree, self.lineage
        inside, outside = _lineage(tree, inner), _lineage(tree, self.places[beyond])

        def branch(line: list[int]) -> str:
            level = next((n for n, node in enumerate(line) if node in mine), None)
            if level is None:
                return "apart"
            label = tree.labels[line[level - 1]] if level else "head"
            return f"{min(mine.index(line[level]), 3)} {label}"

        shared = {node for node in inside if node not in mine}.intersection(outside)
        if shared:
            return [f"tree within {branch(inside)}", "tree within"]
        own, mark = tree.labels[mine[0]], self.tags[at - 1 if left else at] == ","
        return [
            f"tree from {branch(inside)}",
            f"tree to {branch(outside)} {mark}",
            f"tree {own} {branch(outside)}",
            f"tree {own} {branch(inside)[0]} {branch(outside)[0]}",
        ]


def _lineage(tree: Tree, token: int) -> list[int]:
    line = [token]
    while tree.heads[line[-1]] != line[-1]:
        line.append(tree.heads[line[-1]])
    return line


def _kept(sentence: Tagged, found: Candidate) -> list[int]:
    words, tags = sentence.words, sentence.tags
    start, end = max(0, found.start - REACH), min(len(words), found.end + REACH)
    dropped: set[int] = set()
    opened = []
    for at in range(start, end):
        if tags[at] == "(":
            opened.append(at)
        elif tags[at] == ")" and opened:
            first = opened.pop()
            apart = at < found.start or first >= found.end
            if apart and _CITATION.match(" ".join(words[first : at + 1])):
                dropped.update(range(first, at + 1))
    while end > found.end and tags.endswith((".", ".'"), 0, end):
        end -= 1
    if end > found.end + 1 and words[end - 1].isdigit() and len(words[end - 1]) != 4:
        plural = tags[end - 2] == "N" and re.search("[^siu]s$", words[end - 2])
        end -= bool(plural or tags[end - 2] in ")ER")  # a citation that has lost its brackets
    return [at for at in range(start, end) if at not in dropped]


def first_stop(weights: Weights, boundaries: Boundaries) -> int:
    """The likeliest place to stop. A walk that never stops ends at the last boundary."""
    best, best_chance, going, place = 0, -1.0, 1.0, 0
    for place, features in boundaries:
        chance = going * probability(weights, features)
        if chance > best_chance:
            best, best_chance = place, chance
        going -= chance
        if going < best_chance:
            return best
    return place


def short(sentence: Tagged, found: Candidate) -> Span:
    """The tokens from a cue to the next mark or conjunction."""
    rest = _SHORT.match(sentence.tags, found.end)
    return found.start, rest.end() if rest else found.end


def clause(sentence: Tagged, found: Candidate) -> Span:
    """The tokens of the whole clause that holds a cue."""
    places, words = _kept(sentence, found), sentence.words
    breaks = [at for at in places if words[at] in (";", "but", "whereas")]
    start = max((at + 1 for at in breaks if at < found.start), default=places[0])
    limit = min((at for at in breaks if at >= found.end), default=len(words))
    return start, 1 + max(at for at in places if at < limit and words[at] != ",")


def phrase(sentence: Tagged, found: Candidate) -> Span:
    """The tokens of a cue and of the short phrase that it qualifies."""
    qualified = re.match("R*(?:[VEI]|[J#]*N+|[J#])|", sentence.tags[found.end : found.end + 8])
    return found.start, found.end + (qualified.end() if qualified else 0)
