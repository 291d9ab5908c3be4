"""What a sentence does with the claims that it embeds: affirms them, refutes them, or neither.

In `it is false that X` and `we found no evidence that X`, the words around X decide whether X is
stated as a fact. Each such word has a *signature*: what becomes of its clause when the word is
affirmed, and when it is negated. Signatures compose from the outside in, so `nobody denies that X`
affirms X.

References
----------
Nairn, Condoravdi and Karttunen (2006), "Computing relative polarity for textual inference".
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

from tropism.text.hedges.tagging import FINITE, Tagged
from tropism.text.hedges.verbs import NOT, forms
from tropism.text.words import word_set

REACH = 60
"""Tokens on either side of `that` in which its governing words and its clause are sought."""


class Stance(Enum):
    """The standing of a claim. `NEGATED` is a `not` that has yet to meet its predicate."""

    AFFIRMED = auto()
    NEGATED = auto()
    REFUTED = auto()
    OPEN = auto()


class Signature(NamedTuple):
    """The stance that a word gives to its clause when the word is affirmed, and when negated."""

    affirmed: Stance
    negated: Stance


class Embedding(NamedTuple):
    """Tokens `start` to `end` are a claim that is not affirmed.

    It is `attributed` where someone other than the writer denies it; `source` may name them.
    """

    start: int
    end: int
    stance: Stance
    kind: str
    attributed: bool = False
    source: str | None = None


_DENYING = Signature(Stance.REFUTED, Stance.AFFIRMED)
_REFUTING = Signature(Stance.REFUTED, Stance.OPEN)
_DOUBTING = Signature(Stance.OPEN, Stance.AFFIRMED)
_ALLEGING = Signature(Stance.OPEN, Stance.OPEN)
_SHOWING = Signature(Stance.AFFIRMED, Stance.OPEN)
_TRUE = Signature(Stance.AFFIRMED, Stance.REFUTED)
_FACTIVE = Signature(Stance.AFFIRMED, Stance.AFFIRMED)

# `verb*` stands for every form of the verb.
_LISTED = (
    (_DENYING, "deny* dispute* contest* disagree* denial denials myth myths lie lies"),
    (
        _REFUTING,
        """refute* disprove* disproven debunk* rebut* reject* dismiss* falsify*
        discredit* contradict* invalidate* disconfirm* retract* repudiate* dispel*
        overturn* exclude* disavow* recant* negate* pretend* lied lying fabricate*
        false untrue wrong incorrect mistaken erroneous inaccurate bogus fake impossible nonsense
        absurd ridiculous inconceivable falsely wrongly incorrectly mistakenly erroneously wrongful
        misconception misconceptions fallacy fallacies falsehood falsehoods hoax fiction illusion
        delusion misinformation disinformation misbelief fabrication mistake refutation contrary""",
    ),
    (_DOUBTING, "doubt* question* doubtful sceptical skeptical"),
    (
        _ALLEGING,
        """claim* allege* accuse* contend* purport* challenged undermine* withdraw* abandon*
        allegation allegations accusation accusations assertion assertions contention rumour rumours
        rumor rumors rumoured rumored belief beliefs allegedly reportedly supposedly purportedly
        unfounded baseless groundless unsupported unsubstantiated unproven unproved unverified
        unconfirmed misleading implausible dubious unconvinced unconvincing""",
    ),
    (
        _SHOWING,
        """show* prove* find* demonstrate* establish* confirm* conclude* verify* support* indicate*
        suggest* imply* mean* follow* say* state* report* think* believe* accept* agree* observe*
        assume* argue* assert* convince* persuade* evidence proof sign signs indication indications
        reason basis grounds data suggestion suggestions idea notion hypothesis theory view
        possibility conclusion assumption statement story argument guarantee""",
    ),
    (_TRUE, "true case correct accurate"),
    (
        _FACTIVE,
        """know* realise* realize* notice* forget* remember* regret* mention* ignore* surprise*
        aware secret coincidence accident wonder matter fact explain* reveal* disclose* admit*""",
    ),
)
_SIGNATURES = {
    word: signature
    for signature, listed in _LISTED
    for entry in listed.split()
    for word in (forms(entry[:-1]) if entry.endswith("*") else [entry])
}
_PHRASES = {
    **{(word, "out"): _REFUTING for word in forms("rule")},
    **{(word, "against"): _REFUTING for word in (*forms("argue"), "evidence", "speaks", "speak")},
    ("inconsistent", "with"): _REFUTING,
    ("odds", "with"): _REFUTING,
    ("no", "way"): _REFUTING,
    ("no", "truth"): _REFUTING,
    ("far", "from"): _ALLEGING,
    ("yet", "to"): _ALLEGING,
    ("hard", "to"): _ALLEGING,
    ("difficult", "to"): _ALLEGING,
    ("too", "early"): _ALLEGING,
}
_NEGATORS = NOT | word_set("never cannot can't couldn't won't wouldn't hardly scarcely unable nor")
_NEGATORS |= {*forms("fail"), *forms("refuse"), "failure", "declined"}
_NO_SUBJECT = word_set("no nobody none nothing neither few noone no-one")
_SCARCE = word_set(
    "no little scant scarce insufficient weak limited zero without lack lacks lacked lacking "
    "absence absent missing neither"
)
_WRITERS = word_set("we i our my this these it there")
_SPEECH = re.compile("den[yi]|disput|contest|disagree|reject|dismiss|repudiat|disavow")
_TURNS = word_set("; but whereas although though while because since however yet instead")
_ANAPHOR = re.compile(
    r"(?:(?:but|however|yet|and|though|although|,|;|:|—|–|-|\() )*"
    r"(?:(?:this|that|these|those|which|it|such|the|an?) (?:\w+ )?(?:claims?|idea|belief|view"
    r"|theory|hypothesis|allegations?|statement|assertion|notion|story|rumou?rs?|reports?)"
    r"(?: that| which)?|this|that|which|it|they) "
    r"(?=is|was|are|were|ha[sd]|have|turn|prove)|(?:(?:but|however|,|;|:|—|–) )*(?=(?:that|it)'s )"
)
_VERDICTS = word_set("myth false wrong untrue misconception fiction hoax debunked rumour rumor")
_FALSITY = word_set("false untrue true myth hoax refuted debunked disproved disproven baseless")
_TRUTH = _FALSITY | word_set(
    "wrong incorrect correct mistaken case nonsense lie misconception unfounded unproven denied"
)
_BARE_CLAUSE = re.compile(r"G|[DJN#O]*[NO](?:P[DJN#]*N)*[RX]*[VBHMG]")
_NEW_CLAUSE = re.compile(rf",C?[DJN#O]*[NO](?:P[DJN#]*N)*R*[{FINITE}]|CR*(?:O|D[JN]*N)R*[{FINITE}]")
_VERB_GROUP = re.compile(rf"(?<![CWSTRX{FINITE}])[RX]*[{FINITE}]")


def _signature(sentence: Tagged, at: int) -> Signature | None:
    words = sentence.words
    return _PHRASES.get((words[at], "".join(words[at + 1 : at + 2]))) or _SIGNATURES.get(words[at])


def _is_modifier(sentence: Tagged, at: int, end: int) -> bool:
    """Whether a listed word only describes a plain noun, as in `false alarms show that`."""
    following = at + 1
    return (
        following < end
        and sentence.tags[following] == "N"
        and sentence.tags[at] in "JN"
        and sentence.words[following] not in _SIGNATURES
    )


def _negates(sentence: Tagged, at: int, start: int, end: int) -> bool:
    words = sentence.words
    if words[at] in _NEGATORS:
        return "".join(words[at + 1 : at + 2]) not in ("only", "just", "surprisingly")
    if words[at] in _NO_SUBJECT and not sentence.tags[start:at].strip("RSC',"):
        return True
    if words[at] in ("nothing", "none", "nobody"):
        return True
    ahead = range(at + 1, min(at + 5, end))
    nominal = re.match("[DJNRG]*", sentence.tags[at + 1 + ("of" in words[at + 1 : at + 2]) : end])
    reach = at + 2 + (nominal.end() if nominal else 0)
    return words[at] in _SCARCE and any(
        words[each] in _SIGNATURES and each < reach and sentence.tags[each] not in "VE"
        for each in ahead
    )


def _composed(sentence: Tagged, start: int, end: int, stance: Stance) -> Stance:
    """The stance after the words `start` to `end` have acted on it, from left to right."""
    for at in range(start, end):
        signature = _signature(sentence, at)
        if stance is Stance.OPEN:
            break
        if signature is None and _negates(sentence, at, start, end):
            is_first = stance is Stance.AFFIRMED or sentence.words[at] == "nor"
            stance = Stance.NEGATED if is_first else Stance.OPEN
        elif signature is None or _is_modifier(sentence, at, end):
            continue
        elif stance is Stance.AFFIRMED:
            stance = signature.affirmed
        elif stance is Stance.NEGATED:
            stance = signature.negated
            if signature is _DENYING and _keeps_silent(sentence, start, at):
                stance = Stance.OPEN
            elif signature is _SHOWING and _concedes(sentence, at, end):
                stance = Stance.NEGATED
        elif signature in (_DENYING, _DOUBTING, _REFUTING) and sentence.tags[at] in "VIG":
            stance = Stance.OPEN  # It is wrong to deny that
    return stance


def _keeps_silent(sentence: Tagged, start: int, at: int) -> bool:
    """`He did not deny it` admits nothing, unlike `we do not deny it` and `nobody denies it`."""
    before = set(sentence.words[start:at])
    if "B" in sentence.tags[start:at] and "neither" not in before:
        return False  # It is not disputed.
    return "neither" in before or before.isdisjoint(
        _WRITERS | _NO_SUBJECT | {"cannot", "can't", "can", "one", "you", "it's", "there's"}
    )


def _concedes(sentence: Tagged, at: int, end: int) -> bool:
    """Whether a negation passes on to a later doubt, as in `no reason to doubt that`."""
    return sentence.words[at] in ("reason", "grounds") and any(
        _signature(sentence, each) in (_DOUBTING, _DENYING) for each in range(at + 1, end)
    )


def _openings(sentence: Tagged) -> Iterator[tuple[int, int]]:
    """For each embedded clause, where its governing words end and where it starts."""
    words, tags = sentence.words, sentence.tags
    for at, word in enumerate(words[:-1]):
        if word == "that":
            relative = tags[at] != "S" or tags[at - 1 : at + 2] in ("NSV", "NSE")
            if not relative or not at or words[at - 1] in _SIGNATURES:
                yield at, at + 1
        elif word in _SIGNATURES and words[at + 1] != "that":
            if words[at + 1] == ":" and (at < 4 or word in _VERDICTS):
                yield at + 1, at + 2
                continue
            start = at + 1 + (words[at + 1] in ("of", '"', "“"))
            # `False alarms cause harm` opens no clause, but `it is false they do` does.
            attributive = tags[at] in "JN" and tags[start : start + 1] in "NJ"
            if attributive and not (at and (tags[at - 1] in "BX" or words[at - 1] in _SCARCE)):
                continue
            # The tagger takes the verb of `denied the firm paid bribes` for an adjective.
            mistagged = _SPEECH.match(word) and re.match("D[JN]*NJN", tags[start : start + 8])
            if mistagged or _BARE_CLAUSE.match(tags, start, start + REACH):
                yield at + 1, start


def _matrix_start(sentence: Tagged, floor: int, end: int) -> int:
    """Where the words that govern a clause begin, at `floor` or later."""
    words, tags = sentence.words, sentence.tags
    for at in range(end - 1, max(floor, end - REACH) - 1, -1):
        if words[at] in _TURNS - {"yet", "however"} or tags[at] == ":":
            return at
        joins = tags[at] == "," or (tags[at] == "C" and words[at] not in ("or", "nor"))
        if joins and re.search(f"[{FINITE}G]", tags[at:end]):
            coordinated = tags[at] == "C" and at and _signature(sentence, at - 1)
            if not coordinated:  # a false and harmful claim; reviewed and rejected
                return at
        if joins and floor and at == end - 1:
            return at
    return max(floor, end - REACH)


def _clause_end(sentence: Tagged, start: int) -> int:
    words, tags = sentence.words, sentence.tags
    limit = min(len(words), start + 2 * REACH)
    for at in range(start + 1, limit):
        if words[at] in _TURNS and (words[at] != "yet" or tags[at - 1] == ","):
            return at
        whole = re.search(f"[{FINITE}]|^NNN$", tags[start:at])  # its verb may pass for a noun
        if whole and _NEW_CLAUSE.match(tags, at, limit):
            return at
    return limit


def _predicated(sentence: Tagged, start: int, end: int) -> Stance:
    """What a predicate says of the claim that is its subject: `is false`, `has no basis`."""
    words, tags = sentence.words, sentence.tags
    stop = re.search("[,;:SW(]|(?<=E)P", tags[start:end])
    end = start + stop.start() if stop else end
    if not re.match("[RX]*[BHM]", tags[start:end]) and not re.match(
        "prove|turn|remain|lack|seem|appear|that's|it's", words[start]
    ):
        return Stance.AFFIRMED  # The finding that X refutes Y leaves X standing.
    if not any(_signature(sentence, at) for at in range(start, end)):
        scarce = words[end - 1 - (tags[end - 1] == ".")] in _SCARCE
        return Stance.OPEN if scarce else Stance.AFFIRMED
    stance = _composed(sentence, start, end, Stance.AFFIRMED)
    return Stance.OPEN if stance is Stance.NEGATED else stance


def retraction(sentence: Tagged, start: int = 0) -> Stance:
    """What words such as `but this is false`, from token `start` on, say of the claim before."""
    words = sentence.words[start : start + REACH]
    if found := _ANAPHOR.match(" ".join(words)):
        verb, end = start + found[0].count(" "), start + len(words)
        # `It is false that Y` and `this is a false alarm` are about something else.
        own = {"that", "to"}.isdisjoint(sentence.words[verb:end]) or "turn" in sentence.words[verb]
        own = own and not any(
            _signature(sentence, at) and _is_modifier(sentence, at, end) for at in range(verb, end)
        )
        # A pronoun need not stand for a claim: `they were rejected`, `which is wrong`.
        named = any(map(_SIGNATURES.get, found[0].split()))
        truth = _TRUTH if {"this", "that", "that's"} & {*words[: verb - start + 1]} else _FALSITY
        own = own and (named or not truth.isdisjoint(sentence.words[verb:end]))
        if own and not re.search("[VG]|E[DNO]", sentence.tags[verb + 1 : end].partition("P")[0]):
            return _predicated(sentence, verb, end)
    if not start and len(words) <= 3 and words and words[0] in _VERDICTS and words[-1] in ".!":
        return Stance.REFUTED if len(words) == 2 else Stance.AFFIRMED
    return Stance.AFFIRMED


def _attributed(sentence: Tagged, start: int, end: int, refuted: Embedding) -> Embedding:
    """A refutation with its source, where the words `start` to `end` report another's denial."""
    words, tags = sentence.words, sentence.tags
    verb = next((at for at in range(start, end) if _SPEECH.match(words[at])), None)
    if verb is None or not {"we", "i", "our", "my"}.isdisjoint(words[start:verb]):
        return refuted
    found = re.search("[DJN#O]*[NO](?:P[DJN#]*N)*(?=[RHM]*$)", tags[start:verb])
    source = found and sentence.excerpt(start + found.start(), start + found.end())
    return refuted._replace(kind="doxastic", attributed=True, source=source)


def _governed(sentence: Tagged, matrix: int, governed: int, clause: Embedding) -> Embedding:
    """A clause, which comes with the stance of its surroundings, after its own governing words."""
    words, tags = sentence.words, sentence.tags
    start, end, stance = clause[:3]
    if words[governed] == "that" and not re.search(f"[{FINITE}]", tags[matrix:governed]):
        verbs = [each.start() for each in _VERB_GROUP.finditer(tags, start, end)]
        said = _predicated(sentence, verbs[-1], end) if verbs else Stance.AFFIRMED
        if said is not Stance.AFFIRMED:  # The claim that X is false.
            stance = said if stance is Stance.AFFIRMED else Stance.OPEN
        if len(verbs) > 1 or (said is not Stance.AFFIRMED and tags[matrix] in "DNJS"):
            end = verbs[-1]
    stance = _composed(sentence, matrix, governed, stance)
    alleged = any(_signature(sentence, at) is _ALLEGING for at in range(matrix, governed))
    stance = Stance.OPEN if stance is Stance.NEGATED else stance
    found = Embedding(start, end, stance, "doxastic" if alleged else "epistemic")
    return _attributed(sentence, matrix, governed, found) if stance is Stance.REFUTED else found


def embeddings(sentence: Tagged) -> list[Embedding]:
    """The stretches of a sentence whose claims it does not affirm. They may overlap."""
    words, tags = sentence.words, sentence.tags
    found: list[Embedding] = []
    last = Embedding(0, 0, Stance.AFFIRMED, "")
    for governed, start in _openings(sentence):
        matrix = _matrix_start(sentence, last.start, governed)
        nested = matrix == last.start < last.end
        if not nested and found and found[-1].start == last.start and matrix < last.end:
            found[-1] = found[-1]._replace(end=matrix)
        end = _clause_end(sentence, start)
        if last.start and not tags[matrix:governed].strip(",C") and words[matrix] != "but":
            last = last._replace(start=start, end=end)  # that X and that Y
        else:
            outer = last.stance if nested else Stance.AFFIRMED
            last = _governed(sentence, matrix, governed, Embedding(start, end, outer, ""))
        if last.stance is not Stance.AFFIRMED:
            found.append(last)
    return [*_whole_claims(sentence), *found]


def _whole_claims(sentence: Tagged) -> Iterator[Embedding]:
    """Claims with no `that`: questions, and those that a later clause takes back."""
    words, tags = sentence.words, sentence.tags
    if "?" in words[-2:]:
        yield Embedding(0, len(words), Stance.OPEN, "investigation")
    for at in range(2, min(len(words), 4 * REACH)):
        quoted = words[at - 1] in ('"', "”", "'", "’") and tags[at] in FINITE
        if quoted or (tags[at] == "B" and "V" in tags[:at] and not re.search("[SWC,]", tags[:at])):
            stance = _predicated(sentence, at, len(words))  # "X causes Y" is a myth.
        elif words[at] in _TURNS or tags[at] in ",:(":
            stance = retraction(sentence, at)
        else:
            continue
        if stance is not Stance.AFFIRMED:
            yield Embedding(0, at, stance, "epistemic")
            return


def of_verb_group(sentence: Tagged, start: int, end: int) -> Stance:
    """The stance of a relation's own words, as in `is wrongly said to cause`."""
    stance = Stance.AFFIRMED
    for at in range(max(0, start - 1), end - 1):
        signature = _SIGNATURES.get(sentence.words[at])
        governs = sentence.words[at + 1] == "to" or re.match("P?G", sentence.tags[at + 1 : end])
        if signature in (_DENYING, _REFUTING, _ALLEGING):
            reported = any(map(_SIGNATURES.get, sentence.words[at + 1 : at + 2]))
            adverb = sentence.tags[at] == "R" and (signature is _ALLEGING or reported)
            if (adverb or (governs and sentence.tags[at] in "VE")) and stance is Stance.AFFIRMED:
                stance = signature.affirmed
    return stance
