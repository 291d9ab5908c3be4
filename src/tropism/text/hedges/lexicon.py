"""The words that can be cues, and the scan that finds them.

In a pattern, `a|b` is either word, `verb*` any form of the verb, `~` a gap of up to three tokens
and `…` a longer one. Semicolons part the patterns of a list.
"""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

from tropism.text.hedges.records import Domain
from tropism.text.hedges.verbs import FORMS, NOT, forms
from tropism.text.words import Span, word_set

GAPS = {"~": 3, "…": 25}

# Kind and prior: how often the pattern hedges in scientific prose. The classifier weighs the
# prior, which is all it knows of a pattern that its corpus lacks.
_SCIENCE = {
    ("epistemic", "usually"): """may; might; suggest*; seem*; appear*; likely; unlikely; probably;
        probable; possibly; perhaps; maybe; presumably; apparently; putative; putatively; seemingly;
        potentially; plausible; plausibly; conceivable; conceivably; arguably; supposedly;
        improbable; suggestive; suggestion|suggestions; imply*; indicate* that; unclear; uncertain;
        hypothetical; hypothetically; speculative; tentative; tentatively; presumptive; unproven;
        doubtful; questionable; debatable; unsure; not ~ clear|certain; not known; may or may not;
        may , or may not; raise* the|a possibility|hypothesis; raise* the|an ~ possibility;
        cannot be excluded; cannot be ruled out; cannot exclude; cannot rule out;
        cannot exclude the possibility; cannot rule out the possibility; can not be excluded;
        can|could not be ruled out; could not be excluded; not exclude|excluded; not rule|ruled out;
        not exclude the possibility; not rule out the possibility; not ~ obvious|evident|proven;
        inconclusive; purportedly; ostensibly; suppositional; conjectural""",
    ("epistemic", "often"): """could; would; possible; possibility|possibilities; potential;
        apparent; either … or; unknown; not ~ understood|elucidated|known|established;
        no evidence|proof|guarantee; no clear|direct evidence; look* like|as; indication""",
    ("epistemic", "seldom"): """can; should; must; or; and / or; indicate*; predict*; estimate*;
        prediction|predictions; infer*; tend*; likelihood; support*; consistent with; implicate*""",
    ("doxastic", "usually"): """believe*; think*; hypothesize*|hypothesise*; speculate*; postulate*;
        assume*; presume*; suspect*; suppose*; propose*; conjecture*; surmise*; posit*;
        assumption|assumptions; speculation""",
    ("doxastic", "often"): "hypothesis|hypotheses; expect*; argue*; notion; idea; hope*; reasoned",
    ("doxastic", "seldom"): "consider*; feel*; anticipate*; proposal",
    ("investigation", "usually"): """whether; whether or not|so|even; can ~ t; wonder*;
        raise* the|a question|questions|issue; raise* questions;
        raise* the|a|an ~ question; open question|questions;
        remain* to be determined|elucidated|investigated|established|seen|tested|clarified|shown""",
    ("condition", "often"): "if; if not; unless",
}

_SOME = "some|many|most|several|certain|numerous|various"
_PEOPLE = """people|experts|critics|scientists|researchers|scholars|historians|observers|analysts
    |sources|reports|studies|others|authors|commentators|opponents|supporters|proponents|fans
    |doctors|rumours|rumors|legend|tradition|accounts""".replace("\n    ", "")
_SAY = """say*|claim*|argue*|believe*|think*|feel*|consider*|contend*|assert*|suggest*|allege*
    |speculate*|suspect*|insist*""".replace("\n    ", "")
_SAID = "said|claimed|alleged|rumoured|rumored|reputed|purported"

# In everyday English these count wherever they stand.
_GENERAL = {
    "epistemic": """may; might; would|wouldn't|wouldnt; could; should|shouldn't|shouldnt; can; must;
        or; either … or; maybe; perhaps; probably; possibly; likely; unlikely; seem*;
        apparently; possible; seemingly; ought; not sure""",
    "doxastic": "think|thinks|thought; believe*; guess; suppose; assume*; reckon*",
    "investigation": "whether",
    "condition": "if; unless; provided|providing that",
    "weasel": f"""according to {_SOME}|{_PEOPLE}|unnamed|anonymous|unconfirmed; {_SOME} {_SAY};
        {_SOME} ~ {_PEOPLE} ~ {_SAY}; {_SOME} ~ {_SAY} that; {_PEOPLE} {_SAY};
        {_SOME}|{_PEOPLE} have|also|still|now|even {_SAY}; it is|was ~ {_SAID}|reported;
        it has been ~ {_SAID}|reported;
        is|are|was|were ~ {_SAID} to; widely|generally|commonly|often regarded|considered|believed;
        allegedly; reportedly; reputedly; purportedly; supposedly; alleged; rumour|rumor has it;
        studies|research|experts show|shows|agree""",
    "vague": """roughly; approximately; several; some; many; various; numerous; few; often;
        sometimes; frequently; occasionally; rarely; seldom; generally; typically; normally; mostly;
        usually; as far as possible; sufficient; sufficiently;
        largely; somewhat; fairly; relatively; nearly; almost; quite; soon; recently; a number of;
        a lot of; lots of; more or less; sort of; to some extent; and so on; etc;
        as|if|where|when appropriate|needed|necessary|applicable|practicable;
        adequate; reasonable""",
    "peacock": """outstanding; clearly; obviously; undoubtedly; certainly; of course; excellent;
        brilliant; legendary; renowned; acclaimed; famous; prestigious; remarkable; extraordinary;
        exceptional; superb; iconic; world-class; state-of-the-art; cutting-edge; groundbreaking;
        revolutionary; unrivalled|unrivaled; unparalleled; award-winning; greatest; finest""",
}

# In a report of findings, these say that one holds only part of the time.
_FINDINGS = "tend* to; sometimes; often; occasionally"

# Everyday uses of those words that voice no doubt. They take their tokens, and are not reported.
_IDIOMS = """think* of|about|back|twice|through|up; thinking|thoughts;
    a|the|my|his|her|of|any|first|second thought; can|could hardly|barely|not believe;
    cannot|to believe; believe* in|me|it; can ' t;
    guess what; to guess; no|a|the|of wonder; wonders; as ~ possible; make* ~ possible;
    the|these|our|those|whose authors|researchers|scientists|studies|reports|experts|doctors;
    look* like; or not; sooner or later; trash|tin|garbage|soda can"""

_CONTRACTIONS = {
    **dict.fromkeys(NOT, "not"),
    **dict.fromkeys(("can't", "cant", "couldn't", "couldnt"), "cannot"),
    **{f"{modal}n{mark}t": modal for modal in ("would", "should", "might") for mark in ("'", "")},
    **{f"{modal}'ve": modal for modal in ("would", "should", "might", "could", "may", "must")},
}
_CONTRACTED = frozenset(_CONTRACTIONS) - {"not"}
_BREAKS = frozenset(";:.!?")
_NOT_BEFORE_MODAL = word_set("a the his my your their its our")
_BEFORE_MONTH = word_set("in of on since until till by from last next early late during")
_AFTER_MAY = word_set("be have not also well i we you")


class Pattern(NamedTuple):
    """`steps` are the words allowed at each place, each after a gap of at most so many tokens."""

    name: str
    kind: str
    prior: str
    steps: tuple[tuple[int, frozenset[str]], ...]


class Candidate(NamedTuple):
    """A pattern found in a sentence; `parts` are its runs of tokens."""

    pattern: Pattern
    parts: tuple[Span, ...]

    @property
    def start(self) -> int:
        """The first token."""
        return self.parts[0][0]

    @property
    def end(self) -> int:
        """One past the last token."""
        return self.parts[-1][1]


def pattern(text: str, kind: str, prior: str) -> Pattern:
    """Compile a pattern."""
    steps, gap = [], 0
    for step in text.split():
        if step in GAPS:
            gap = GAPS[step]
            continue
        options = (forms(w[:-1]) if w[2:].endswith("*") else [w] for w in step.split("|"))
        steps.append((gap, frozenset(word for option in options for word in option)))
        gap = 0
    return Pattern(" ".join(text.split()), kind, prior, tuple(steps))


@cache
def science() -> list[Pattern]:
    """The patterns that a classifier judges."""
    return [pattern(text, *key) for key, listed in _SCIENCE.items() for text in listed.split(";")]


@cache
def general() -> list[Pattern]:
    """The patterns of everyday English, whose prior is `always`, or `never` for an idiom."""
    return [pattern(text, "", "never") for text in _IDIOMS.split(";")] + [
        pattern(text, kind, "always")
        for kind, listed in _GENERAL.items()
        for text in listed.split(";")
    ]


def _positions(steps: Pattern, words: list[str], start: int) -> list[int]:
    found = [start]
    for gap, allowed in steps.steps[1:]:
        for position in range(found[-1] + 1, min(found[-1] + gap + 2, len(words))):
            if words[position] in allowed:
                found.append(position)
                break
            if words[position] in _BREAKS or (gap == GAPS["~"] and words[position] == ","):
                return []
        else:
            return []
    return found


def _is_lookalike(tokens: list[str], words: list[str], position: int) -> bool:
    """May the month or the name, a can, a must, or all his might."""
    before = words[position - 1] if position else ""
    after = words[position + 1] if position + 1 < len(words) else ""
    if words[position] != "may":
        return before in _NOT_BEFORE_MODAL and (position == 1 or tokens[position - 1] != "A")
    verb = after in _AFTER_MAY or FORMS.get(after, ("",))[0] == "base"
    if tokens[position] == "May":
        headline = verb and (not position or tokens[position + 1].istitle())
        return not headline or before in _BEFORE_MONTH
    return after.isdigit() or (before in _BEFORE_MONTH and not verb and not after.endswith("ly"))


class Lexicon:
    """Patterns by their first word. At each place the longest wins, and of equals the earliest."""

    def __init__(self, patterns: Iterable[Pattern]) -> None:
        self._by_word: dict[str, list[Pattern]] = {}
        for each in sorted(patterns, key=lambda each: -len(each.steps)):
            for word in each.steps[0][1]:
                self._by_word.setdefault(word, []).append(each)

    def scan(self, tokens: list[str], words: list[str]) -> list[Candidate]:
        """The candidates among a sentence's tokens, given as written and in lower case."""
        found: list[Candidate] = []
        taken: set[int] = set()
        by_word = self._by_word
        for start in [position for position, word in enumerate(words) if word in by_word]:
            modal = words[start] in ("may", "can", "must", "might")
            if start in taken or (modal and _is_lookalike(tokens, words, start)):
                continue
            for each in by_word[words[start]]:
                positions = _positions(each, words, start)
                if positions and taken.isdisjoint(positions):
                    taken.update(positions)
                    found += [Candidate(each, runs(positions))] * (each.prior != "never")
                    break
        return found


def uncontracted(words: list[str]) -> list[str]:
    """Lower-case tokens with each contraction as the one of its words that can be a cue.

    >>> uncontracted(["it", "isn't", "clear"])
    ['it', 'not', 'clear']
    """
    if _CONTRACTED.isdisjoint(words):
        return words
    return [_CONTRACTIONS.get(word, word) for word in words]


def assemble(learned: list[str], domain: Domain) -> Lexicon:
    """The lexicon of a domain, with the patterns that a model took from its corpus."""
    own = [pattern(text, "epistemic", "learned") for text in learned if text.strip(" ~…")]
    first = general() if domain == "general" else []
    if domain == "findings":
        first = [pattern(text, "epistemic", "always") for text in _FINDINGS.split(";")]
    return Lexicon(first + science() + own)


def runs(positions: list[int]) -> tuple[Span, ...]:
    """Rising positions as half-open runs.

    >>> runs([1, 2, 5])
    ((1, 3), (5, 6))
    """
    found = [(positions[0], positions[0] + 1)]
    for position in positions[1:]:
        start = found.pop()[0] if found[-1][1] == position else position
        found.append((start, position + 1))
    return tuple(found)
