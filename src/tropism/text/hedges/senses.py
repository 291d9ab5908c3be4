"""Uses of a cue word that voice no doubt, in the prose that reports on people and advises them."""

import re

from tropism.text.hedges.lexicon import Candidate
from tropism.text.hedges.tagging import word_class
from tropism.text.words import word_set

_PEOPLE = re.compile(
    r"people|those|who|men|women|children|everyone|they|you|public|staff|police|youth|elderly"
    r"|(?:patient|participant|adult|individual|person|student|parent|mother|father|girl|boy|infant"
    r"|adolescent|teen|teenager|respondent|resident|worker|employee|user|consumer|voter|smoker"
    r"|survivor|recipient|veteran|american|male|female|clinician|physician|doctor|nurse|provider"
    r"|surgeon|practitioner|professional|scientist|researcher|teacher|school|hospital|manager"
    r"|government|regulator|official|policymaker|maker|leader|organi[sz]ation|effort|guideline"
    r"|intervention|programme)s?|(?:compan|polic|strateg|countr|authorit|agenc)(?:y|ies)"
)
_SURVEYED = re.compile(r"who|(?:participant|respondent|parent|interviewee|student|american)s")
"""Those whose beliefs a study measures, so that the writer is sure of them."""
_REPORTED = re.compile("indicat|believ")
_AMBIGUOUS = word_set("likely should not possible may")
_ADVICE = word_set(
    """include focus aim prioritize prioritise encouraged promoted monitored checked offered
    screened advised informed addressed avoided implemented prioritized prioritised recommended
    counseled counselled educated aware administered prescribed paid"""
)
_ADDRESSED = word_set("patient pt he she you")
_PERMITTED = word_set("resume shower bathe drive eat drink ambulate")
_SEEN_THROUGH = word_set("lung lungs airway airways chest urine fluid margins sky water")
_COMPARING = word_set("more less as equally least")
_MEASURED = word_set("were was times twice % percent significantly")
_INFERRING = re.compile(
    r"suggest|indicat|impl[iy]|should|must|predict|estimat|infer|support|consistent|or$|and "
)


def is_plain(words: list[str], found: Candidate) -> bool:
    """Whether a candidate reports a measurement, gives advice or leave, or is meant literally.

    All of these are certain: `smokers were more likely to die`, `doctors should ask`, `most
    parents indicated that`, `as often as possible`, and `the urine is not clear`.
    """
    word = words[found.start]
    if word not in _AMBIGUOUS and not _REPORTED.match(word):
        return False
    before = words[max(0, found.start - 20) : found.start]
    ahead = words[found.end : found.end + 20]
    if _REPORTED.match(word):
        subject = [each for each in before[-4:] if word_class(each) not in "RH"][-1:]
        return any(_SURVEYED.fullmatch(each) for each in subject)
    if word == "may":
        return bool(ahead) and ahead[0] in _PERMITTED and not _ADDRESSED.isdisjoint(before[-2:])
    if word == "possible":
        return before[-1:] == ["as"] and "as" in before[-5:-1]
    if word == "likely" and before and before[-1] in _COMPARING and "to" in ahead:
        counted = "than" in ahead or not _MEASURED.isdisjoint(before[-5:])
        is_rate = ahead[0] in ("to", "than", "as", "(") and ahead[1:2] != ["not"]
        return is_rate and (counted or any(map(_PEOPLE.fullmatch, before)))
    if word == "should":
        advised = not _ADVICE.isdisjoint(ahead[:3])
        return advised or any(_PEOPLE.fullmatch(each) for each in before[-6:] if each != "they")
    return words[found.end - 1] == "clear" and not _SEEN_THROUGH.isdisjoint(before[-3:])


def doubts_finding(found: Candidate) -> bool:
    """Whether a cue puts a finding's probability in doubt.

    Those that give its grounds (`suggests`), its holder (`we believe`) or its condition do not.
    """
    kind, name = found.pattern.kind, found.pattern.name
    return kind in ("epistemic", "investigation") and not _INFERRING.match(name)
