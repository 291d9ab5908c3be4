"""The noun phrases of a tagged sentence: attached phrases, asides and coordination."""

import re

from tropism.text.hedges.tagging import FINITE, Tagged
from tropism.text.words import Span, word_set

MAX_WORDS = 12
"""Of an argument."""

REACH = 70
"""Tokens between a verb and its arguments."""

MAX_CONJUNCTS = 6

_NOUNS = re.compile(
    r"D{0,2}(?:R{0,3}J(?:'?[C,]R?J)?|[N#](?:'(?:C(?=J))?(?=[NJ#C]))?|'(?=[NJ#])"
    r"|\([^()]{1,9}\)(?='?[NJ])){0,24}[N#J]|O|D"
)
_ASIDE = re.compile(r"\((?:[^()]|\([^()]*\))*\)")
_GOVERNING = re.compile(
    r"(?:crease|change|reduction|rise|fall|delay|defect|response|tance|ity|ness|action|effect)s?$"
)
_PREPOSITIONS = frozenset(("in", "to", "on", "for", "with", "toward"))
_ABILITIES = word_set("ability abilities inability capacity potential failure")
_LISTING = (("as", "well", "as"), ("such", "as"), ("including",))
_HAS_VERB = re.compile(f"[{FINITE}]")


class Phrases:
    """Finds arguments, as runs of tokens, from where they open or close."""

    def __init__(self, sentence: Tagged) -> None:
        self.words = [*sentence.words, "", "", ""]
        self.tags = sentence.tags + "$$$"
        self.nouns = [found.span() for found in _NOUNS.finditer(self.tags)]
        self.starting = dict(self.nouns)
        self.ending = {end: start for start, end in self.nouns}
        self._aside_ends = dict(found.span() for found in _ASIDE.finditer(self.tags))
        self._aside_starts = {end: start for start, end in self._aside_ends.items()}

    def past_aside(self, at: int) -> int:
        """The place after any brackets that open here."""
        return self._aside_ends.get(at, at)

    def before_aside(self, at: int) -> int:
        """The place before any brackets that close here."""
        return self._aside_starts.get(at, at)

    def forward(self, start: int) -> Span | None:
        """The noun phrase that opens here, with the phrases attached to it while it stays short."""
        if start not in self.starting:
            return None
        end = self.starting[start]
        while True:
            link = self.past_aside(end)
            word, further = self.words[link], self.starting.get(link + 1)
            governed = word in _PREPOSITIONS and _GOVERNING.search(self.words[end - 1])
            if not ((word == "of" or governed) and further and further - start <= MAX_WORDS):
                return max(start, end - MAX_WORDS), end
            end = further

    def _next_item(self, end: int, preposition: str) -> tuple[int, bool] | None:
        """Where a list goes on after an item, and whether more than a comma says that it does."""
        comma = self.tags[end] == ","
        at = end + comma
        for words in _LISTING:
            if tuple(self.words[at : at + len(words)]) == words:
                return at + len(words), True
        if self.words[at : at + 2] == ["but", "not"]:
            return at + 2 + (self.words[at + 2] == preposition), True
        if self.tags[at] == "C" and self.words[at] != "but":
            at += 3 if self.words[at + 1] == "/" else 1
            return at + (self.words[at] == preposition), True
        return (at, False) if comma else None

    def _is_name(self, phrase: Span) -> bool:
        """Whether a phrase after a comma names the one before it: the suppressor gene, p53."""
        return self.tags[phrase[0] : phrase[1] + 1] == "N."

    def objects(self, start: int) -> list[Span]:
        """The noun phrase that opens here, and those listed with it."""
        found: list[Span] = []
        preposition = self.words[start - 1] if self.tags[start - 1] in "PT" else " "
        sure, joined = True, 0
        while len(found) < MAX_CONJUNCTS and (phrase := self.forward(start)):
            end = self.past_aside(phrase[1])
            if found and re.match(f"R*[{FINITE}]", self.tags[end : end + 3]):
                break  # the subject of the next clause
            if len(found) == 1 and not sure and self._is_name(phrase):
                return [(found[0][0], phrase[1])] if phrase[1] - found[0][0] <= MAX_WORDS else found
            found.append(phrase)
            joined = len(found) if sure else joined
            if not (following := self._next_item(end, preposition)):
                break
            start, sure = following
        return found[:joined]

    def chain(self, end: int) -> Span | None:
        """The noun phrase that closes here, from its head on, past any attached phrases."""
        bare = self.before_aside(end)
        if bare not in self.ending:
            return None
        ends, start = [end] * (end - bare == 3) + [bare], self.ending[bare]  # keeps "(PDGF)"
        while start > 1 and end - start < REACH and self.tags[start] != "O":
            link = start - 1
            if self.tags[link] == "C" and self.words[link] != "but":
                if not self._is_attached(link):
                    break
            elif self.tags[link] not in "PTEG" or self.words[link] == "due":
                break
            link -= self.tags[link] in "PT" and self.tags[link - 1] in "EG"
            previous = self.before_aside(link - (self.words[link - 1] in ("alone", "such")))
            if previous not in self.ending:
                start -= self.tags[start - 1] == "G"  # silencing the gene
                break
            start = self.ending[previous]
            ends.append(previous)
        start -= start == 1 and self.tags[0] == "G"  # Rising prices
        return start, next((at for at in ends if at - start <= MAX_WORDS), start + MAX_WORDS)

    def _is_attached(self, conjunction: int) -> bool:
        """Whether the conjunct before this follows a preposition, in a phrase with no verb."""
        start = self.ending.get(self.before_aside(conjunction), 0)
        clause = re.split("[S;:,]", self.tags[max(0, start - REACH) : start])[-1]
        return clause[-1:] in ("P", "T") and not _HAS_VERB.search(clause)

    def backward(self, end: int) -> list[Span]:
        """The subject that closes here, and those coordinated with it."""
        found: list[Span] = []
        while len(found) < MAX_CONJUNCTS and (phrase := self.chain(end)):
            start = phrase[0]
            if found and self.tags[start - 1] in "VIEGBbHPT":
                break  # the object of the clause before
            found.append(phrase)
            behind = self.tags[max(0, start - REACH) : start]
            link = re.search(",?C?X$|,?C(?:'C)?$" if len(found) == 1 else ",$", behind[-4:])
            if not link or self.words[start - 1] == "but":
                break
            if link[0] == ",C" and _HAS_VERB.search(behind.rpartition("S")[2]):
                break
            end = start - len(link[0])
            if link[0] == "," and self.words[self.ending.get(end, 0) - 1] in ("in", "to"):
                break
        return found[::-1]

    def antecedent(self, end: int) -> list[Span]:
        """The noun phrase that a relative clause or a participle, opening here, is about."""
        end = self.before_aside(end - (self.tags[end - 1] == ","))
        if end not in self.ending:
            return []
        start = self.ending[end]
        able = self.words[start - 2] in _ABILITIES
        if self.words[start - 1] == "of" and start - 1 in self.ending and not able:
            start = self.ending[start - 1]
        if self.words[start] in ("a", "an", "one") and self.tags[start - 1] in "B,":
            return self.backward(start - 1) or [(start, end)]  # X is a protein that binds Y
        return [(max(start, end - MAX_WORDS), end)]
