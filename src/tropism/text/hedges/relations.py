"""Subject–relation–object triples, read off a sentence's tags, with the doubt that covers each."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from tropism.text.hedges.records import Hedge, Phrase, Relation, Sentence
from tropism.text.hedges.tagging import FINITE, Tagged
from tropism.text.words import Span

MAX_WORDS = 12
"""Of an argument."""

REACH = 70
"""Tokens between a verb and its arguments."""

MAX_CONJUNCTS = 6

_NOUNS = re.compile(
    rf"D{{0,2}}(?:R*J(?:[C,]R*J)?|[N#](?:'(?=[NJ#]))?|'(?=[NJ#])|\([^()]{{1,9}}\)(?=[NJ]))*[N#J]|O|D"
)
_VERBS = re.compile(
    r"[RX]{0,4}(?:[MHBb][RX]{0,4}){0,4}(?:[VIEG](?:[RX]*T[RX]*(?:b[RX]*)?[IEb])*|[BbH]X?)(?<![R])"
)
_LINK = re.compile(r"R*X?(?:R*J[PT](?:I[PT]?)?|R*[PT]{1,2})?")
_ASIDE = re.compile(r"\((?:[^()]|\([^()]*\))*\)")
_ROLES = frozenset(
    """role roles effect effects influence impact inhibitor inhibitors activator activators
    regulator regulators mediator mediators inducer inducers suppressor repressor modulator
    modulators stimulator promoter antagonist agonist cause causes target targets marker source
    member component part product substrate ligand receptor determinant factor predictor""".split()
)
_GOVERNING = re.compile(
    r"(?:crease|change|reduction|rise|fall|delay|defect|response|tance|ity|ness|action|effect)s?$"
)
_REPORTING = re.compile(r"think|thought|sa[iy]|believ|kn[eo]w|guess|suppos|claim|suggest|hope")
_EMPTY = frozenset("we i there results data findings study studies".split())
_COMPOUND = re.compile(
    r"(.+)-(induced|mediated|dependent|independent|driven|stimulated|activated|regulated|triggered"
    r"|initiated|inducible|responsive|evoked|enhanced|promoted|inhibited)"
)
_DENIALS = frozenset("not never n't no neither nor cannot none unable without".split())
_JOINING = frozenset("of in on to for by with from".split())


class Triple(NamedTuple):
    """Runs of tokens. `head` is the token whose doubt is the relation's."""

    subject: Span
    relation: Span
    object: Span
    head: int


class _Clauses:
    """A sentence's noun phrases and verb groups."""

    def __init__(self, sentence: Tagged) -> None:
        self.words, self.tree = sentence.words, sentence.tree
        self.tags = tags = sentence.tags + "$"
        self.nouns = [found.span() for found in _NOUNS.finditer(tags)]
        self.starting = dict(self.nouns)
        self.ending = {end: start for start, end in self.nouns}
        self.asides = {found.end(): found.start() for found in _ASIDE.finditer(tags)}
        self.subjects: list[tuple[Span, list[Span]]] = []
        self.parsed_subjects = {
            head: token
            for token, head in enumerate(self.tree.heads if self.tree else ())
            if self.tree and self.tree.labels[token].startswith("nsubj") and tags[token] in "N#"
        }

    def _past_aside(self, at: int) -> int:
        aside = _ASIDE.match(self.tags, at, at + REACH)
        return aside.end() if aside else at

    def _before_aside(self, at: int) -> int:
        return self.asides.get(at, at)

    def forward(self, start: int) -> Span | None:
        """The noun phrase that opens here, with the phrases attached to it while it stays short."""
        if start not in self.starting:
            return None
        end = self.starting[start]
        while (link := self._past_aside(end)) < len(self.words):
            attached = self.words[link] == "of" or (
                self.words[link] in ("in", "to", "on", "for", "with", "toward")
                and _GOVERNING.search(self.words[end - 1])
            )
            further = self.starting.get(link + 1)
            if not (attached and further and further - start <= MAX_WORDS):
                break
            end = further
        return max(start, end - MAX_WORDS), end

    def objects(self, start: int) -> list[Span]:
        """The noun phrase that opens here, and those coordinated with it."""
        found: list[Span] = []
        joined = 1
        while len(found) < MAX_CONJUNCTS and (phrase := self.forward(start)):
            end = self._past_aside(phrase[1])
            if found and re.match(f"R*[{FINITE}]", self.tags[end : end + 3]):
                break  # the subject of the next clause
            found.append(phrase)
            if "C" in self.tags[start - 1] or self.words[start - 1] == "as":
                joined = len(found)
            link = re.match(",?C|,", self.tags[end : end + 2])
            if self.words[end : end + 3] == ["as", "well", "as"]:
                start = end + 3
            elif link and self.words[end + link.end() - 1] != "but":
                start = end + link.end()
            else:
                break
        return found[:joined]

    def _chain(self, end: int) -> Span | None:
        """The noun phrase that closes here, from its head on, past any attached phrases."""
        end = self._before_aside(end)
        if end not in self.ending:
            return None
        ends, start = [end], self.ending[end]
        while start > 1 and end - start < REACH:
            link = start - 1
            if self.tags[link] == "C" and self.words[link] != "but":
                if not self._is_attached(link):
                    break
            elif self.tags[link] not in "PTEG" or self.words[link] == "due":
                break
            link -= self.tags[link] in "PT" and self.tags[link - 1] in "EG"
            previous = self._before_aside(link)
            if previous not in self.ending:
                break
            start = self.ending[previous]
            ends.append(previous)
        return start, next((at for at in ends if at - start <= MAX_WORDS), start + MAX_WORDS)

    def _is_attached(self, conjunction: int) -> bool:
        """Whether the conjunct before this follows a preposition, in a phrase with no verb."""
        start = self.ending.get(self._before_aside(conjunction), 0)
        clause = re.split("[S;:,]", self.tags[max(0, start - REACH) : start])[-1]
        return clause[-1:] in ("P", "T") and not re.search(f"[{FINITE}]", clause)

    def backward(self, end: int) -> list[Span]:
        """The subject that closes here, and those coordinated with it."""
        found: list[Span] = []
        while len(found) < MAX_CONJUNCTS and (phrase := self._chain(end)):
            start = phrase[0]
            if found and start and self.tags[start - 1] in "VIEGBbHPT":
                break  # the object of the clause before
            found.append(phrase)
            link = re.search(
                ",?C$" if len(found) == 1 else ",$", self.tags[max(0, start - 2) : start]
            )
            if (
                not link
                or self.words[start - 1] == "but"
                or (
                    len(found) == 1
                    and link[0] == ",C"
                    and re.search(
                        f"[{FINITE}]", self.tags[max(0, start - REACH) : start].rpartition("S")[2]
                    )
                )
            ):
                break
            end = start - len(link[0])
        return found[::-1]

    def _antecedent(self, end: int) -> list[Span]:
        """The nearest noun phrase before a relative clause or a participle."""
        end = self._before_aside(end - (self.tags[end - 1] == ","))
        if end not in self.ending:
            return []
        start = self.ending[end]
        if start > 1 and self.words[start - 1] == "of" and start - 1 in self.ending:
            if self.words[start - 2] not in ("ability", "abilities", "capacity", "potential"):
                start = self.ending[start - 1]
        if start > 1 and self.words[start] in ("a", "an") and self.tags[start - 1] in "B,":
            return self.backward(start - 1) or [(start, end)]  # X is a protein that binds Y
        return [(max(start, end - MAX_WORDS), end)]

    def subjects_of(self, start: int, verb: int) -> list[Span]:
        """The subjects of the verb group that opens at `start`."""
        tags = self.tags
        opening = tags[start : verb + 1].lstrip("RX")[0]
        if not start:
            return []
        if 0 <= (token := self.parsed_subjects.get(verb, -1)) < start:
            noun = self.nouns[bisect_right(self.nouns, (token, len(tags))) - 1]
            ours = self.backward(start)
            if any(a <= token < b for a, b in ours):
                return ours
            if phrase := self.forward(noun[0]):
                return [phrase] if phrase[1] <= start else []
        before = tags[start - 1]
        recent = [found for (at, _), found in self.subjects[-4:] if start - at < REACH and found]
        earlier = recent[-1] if recent else []
        if earlier and self.words[earlier[0][1] - 1] in _EMPTY and opening in "EGI":
            earlier = []
        if before == "W" or (before == "S" and self.words[start - 1] == "that"):
            return self._antecedent(start - 1)
        if before in "PT":
            if before == "P" and self.words[start - 1] in ("by", "through", "via") and earlier:
                return earlier
            near = self._antecedent(start - 1)
            governed = near and (tags[near[0][0] - 1] in "VI" or self.words[near[0][0] - 1] == "of")
            return near if (before == "T" and governed) or not earlier else earlier
        if before == "C" or (before == "," and opening in "GI"):
            return earlier or self._antecedent(start) * (opening == "G")
        if opening in "EG":
            return self._antecedent(start)
        if before == ",":
            for comma in range(start - 2, max(0, start - REACH), -1):
                if tags[comma] == "," and (found := self.backward(comma)):
                    if not found[0][0] or tags[found[0][0] - 1] in "S,;:C":
                        return found
            return earlier or self._antecedent(start)
        found = self.backward(start)
        if found and found[0][0] and tags[found[0][0] - 1] in "VEBI" and opening in FINITE:
            pronoun = tags.rfind("W", max(0, start - REACH), start)
            return self.backward(pronoun) or found if pronoun > 0 else found
        return found

    def appositions(self) -> Iterator[Triple]:
        """`X, an inhibitor of Y`."""
        for start, end in self.nouns:
            named = start > 1 and self.tags[start - 1 : start + 1] == ",D"
            if named and self.words[end - 1] in _ROLES and self.words[end : end + 1] == ["of"]:
                for subject in self._antecedent(start - 1):
                    for found in self.objects(end + 1):
                        yield Triple(subject, (start, end + 1), found, end - 1)

    def triples(self) -> Iterator[Triple]:
        """Every verb group with a noun phrase on both sides."""
        tags, resume = self.tags, 0
        for group in _VERBS.finditer(tags):
            start, end = group.span()
            if start < resume:
                continue
            head = end - 1 - (tags[end - 1] == "X")
            subjects = self.subjects_of(start, head)
            relative = start and tags[start - 1] == "W" and "," in tags[start - 2 : start - 1]
            if tags[start:end].lstrip("RX")[0] in FINITE and not relative:
                self.subjects.append((group.span(), subjects))
            link = _LINK.match(tags, end, end + 8)
            end = resume = link.end() if link else end
            if link and "I" in link[0]:
                head = link.start() + link[0].index("I")
            role = self.starting.get(end, 0)
            if role and self.words[role - 1] in _ROLES and role - start < MAX_WORDS:
                if tags[role] in "PT" and self.words[role] in _JOINING:
                    head, end = role - 1, role + 1
            end += tags[end] == "G" and tags[end - 1] == "P" and end + 1 in self.starting
            end += tags[end] == "R" and end not in self.starting
            objects = self.objects(end)
            if objects and _REPORTING.match(self.words[head]) and tags[objects[0][1]] in FINITE:
                continue  # I think the pump is loud
            if self.words[head] == "using" or (start and self.words[start - 1] == "there"):
                continue
            objects = [each for each in objects if re.search("[NO]", tags[slice(*each)])]
            while tags[end - 1] == "R":
                end -= 1
            for found in objects:
                yield from (Triple(each, (start, end), found, head) for each in subjects)


def _is_negated(words: list[str], triple: Triple) -> bool:
    said = [*words[slice(*triple.relation)], words[triple.subject[0]], words[triple.object[0]]]
    if triple.relation[0] and words[triple.relation[0] - 1] in ("neither", "nor", "without"):
        return True
    denied = any(word in _DENIALS or word.endswith("n't") for word in said)
    failed = said[0].startswith("fail") and "to" in said
    return (denied and "only" not in said) or failed


def _compounds(tagged: Tagged, clauses: _Clauses) -> Iterator[tuple[Span, Span, Span]]:
    """Characters of the three parts of `X-induced Y`."""
    for start, end in clauses.nouns:
        whole = clauses.forward(start) or (start, end)
        for at in range(start, end - 1):
            if tagged.tags[at + 1] in "NJ" and (found := _COMPOUND.fullmatch(tagged.words[at])):
                first, last = tagged.spans[at]
                verb = last - len(found[2])
                if at > start and tagged.tags[at - 1] == "N":
                    first = tagged.spans[at - 1][0]
                rest = tagged.span(at + 1, min(whole[1], at + 1 + MAX_WORDS))
                yield (first, verb - 1), (verb, last), rest


def _with_parsed_verbs(tagged: Tagged) -> Tagged:
    """Where the rules and the parser both see a verb, take the parser's word for its form."""
    if not tagged.tree:
        return tagged
    pairs = zip(tagged.tags, tagged.tree.parts, strict=True)
    return replace(
        tagged, tags="".join(p if p and t in "VE" and p in "VE" else t for t, p in pairs)
    )


def extract(sentence: Sentence, tagged: Tagged) -> list[Relation]:
    """The relations of an annotated sentence, in the order of their verbs."""
    clauses = _Clauses(_with_parsed_verbs(tagged))
    found = [
        (
            *(tagged.span(*part) for part in triple[:3]),
            _is_negated(tagged.words, triple),
            tagged.spans[triple.head][0],
        )
        for triple in (*clauses.triples(), *clauses.appositions())
    ]
    found += [(*parts, False, parts[1][0]) for parts in _compounds(tagged, clauses)]
    found.sort(key=lambda each: each[4])

    def phrase(span: Span) -> Phrase:
        return Phrase(sentence.text[slice(*span)], *(sentence.start + end for end in span))

    waiting = sorted(
        (hedge for hedge in sentence.hedges if hedge.uncertain),
        key=lambda hedge: (hedge.scope[0], -hedge.scope[1], hedge.cue),
        reverse=True,
    )
    enclosing: list[Hedge] = []
    relations = []
    for subject, verb, target, negated, head in found:
        while waiting and waiting[-1].scope[0] <= sentence.start + head:
            enclosing.append(waiting.pop())
        while enclosing and enclosing[-1].scope[1] <= sentence.start + head:
            enclosing.pop()
        kind, source = (enclosing[-1].kind, enclosing[-1].source) if enclosing else (None, None)
        parts = phrase(subject), phrase(verb), phrase(target)
        relations.append(Relation(*parts, bool(enclosing), negated, kind, source))
    return relations
