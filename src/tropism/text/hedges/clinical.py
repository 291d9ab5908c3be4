"""The hedges of clinical notes and of speech, which research papers seldom use.

The shipped classifier has seen only papers, so these cues are found by rule. Many of them have a
plain sense too: `versus` parts two diagnoses, but also two arms of a trial.
"""

import re
from collections.abc import Callable
from functools import cache
from itertools import takewhile

from tropism.text.hedges.lexicon import Candidate, Lexicon, Pattern, pattern
from tropism.text.hedges.tagging import word_class
from tropism.text.words import word_set

Test = Callable[[list[str], Candidate], bool]

_CONDITION = re.compile(
    r".{2,}(?:itis|[^n]osis|stenosis|iasis|ectasis|omas?|a?emia|pathy|plasia|plasms?|thorax|algia"
    r"|megaly|cele|uria|rrhage|rrh?o?ea|lysis|pnea|pnoea|cardia|penia)"
    r"|(?:pneumonia|o?edema|effusion|infiltrate|consolidation|scar|scarring|artifact|artefact|cyst"
    r"|abscess|infection|mass|masse|lesion|nodule|tumou?r|cancer|malignancy|malignancie|metastasis"
    r"|metastase|fracture|embolism|embolus|emboli|thrombus|clot|infarct|infarction|stroke|seizure"
    r"|sepsis|aspiration|obstruction|ileus|perforation|bleed|bleeding|disease|syndrome|failure"
    r"|injury|tear|sprain|strain|contusion|ulcer|hernia|aneurysm|dissection|recurrence|reflux|gout"
    r"|asthma|migraine|angina|delirium|dementia|syncope|exacerbation|overload|dehydration|stone"
    r"|calculus|calculi|polyp|opacity|inflammation|allergy|reaction|toxicity|overdose|withdrawal"
    r"|influenza|flu|covid|covid-19|emphysema|empyema|collapse|torsion|rupture|leak|etiology"
    r"|aetiology|pathology|abnormality|viral|bacterial|infectious|inflammatory|malignant|benign"
    r"|metastatic|reactive|postoperative|degenerative|ischemic|ischaemic|cardiac|musculoskeletal"
    r"|uti|dvt|pe|mi|acs|chf|copd|tia|cva|tb|gerd|aki|sbo|pna|uri|nstemi|stemi)s?"
)
_NO_CONDITION = word_set("analysis diagnosis prognosis apoptosis mitosis meiosis hydrolysis")
_COMPARISON = re.compile(
    r"%|\d.*|than|compar.*|placebo|trials?|study|studies|controls?|groups?|arms?|randomi.*|patients"
    r"|outcomes?|efficacy|mortality|survival|rates?|risk|higher|lower|differed|differences?|cells"
    r"|expression|cohorts?|mice|subjects|levels|treatment|therapy|analysis|incidence|prevalence"
)
_DENIALS = word_set("no not without nothing none never nor neither negative")
_RESOLVED = word_set("ruled excluded confirmed resolved")
_BEFORE_ORDER = word_set(", ; : . ( - – — / please and pls")
_ORDERING = word_set("will must should need needs would cannot")
_EVIDENTLY = "entirely|completely|definitively|definitely|totally|fully|reliably|confidently|yet"


def _names_condition(words: list[str]) -> bool:
    return any(_CONDITION.fullmatch(word) and word not in _NO_CONDITION for word in words)


def _clause_before(words: list[str], found: Candidate) -> list[str]:
    """The nearest words before a cue, as far back as a `no` among them would reach it."""
    before = words[max(0, found.start - 8) : found.start]
    breaks = [at + 1 for at, word in enumerate(before) if word in (";", ":", "but", "however")]
    before = before[max(breaks, default=0) :]
    if "," in before and "or" not in before:  # a list under one `no` ends with `or`
        return before[len(before) - before[::-1].index(",") :]
    return before


def _always(words: list[str], found: Candidate) -> bool:
    return True


def _affirmed(words: list[str], found: Candidate) -> bool:
    """Not `no suspicious mass`."""
    return _DENIALS.isdisjoint(_clause_before(words, found))


def _of_condition(words: list[str], found: Candidate) -> bool:
    """A condition follows closely, and is not said to be settled."""
    ahead = words[found.end : found.end + 5]
    settled = not _RESOLVED.isdisjoint(words[found.end : found.end + 7]) and "not" not in ahead
    return _affirmed(words, found) and _names_condition(ahead) and not settled


def _opens_phrase(words: list[str], found: Candidate) -> bool:
    return not found.start or words[found.start - 1] in _BEFORE_ORDER


def _opens_diagnosis(words: list[str], found: Candidate) -> bool:
    return _opens_phrase(words, found) and _of_condition(words, found)


def _is_raised(words: list[str], found: Candidate) -> bool:
    """`There is concern for X`, but not `her concern for others`."""
    before = words[max(0, found.start - 2) : found.start]
    raised = not before or any(re.match("is$|was$|rais|given|clinical", each) for each in before)
    return raised and _affirmed(words, found)


def _is_order(words: list[str], found: Candidate) -> bool:
    """`Rule out X` and `a scan to rule out X` ask; `these data rule out X` answers."""
    before = words[found.start - 1] if found.start else ""
    if before == "to":
        able = {"able", "sufficient", "enough", "us"} & {*words[found.start - 2 : found.start]}
        return not able and _of_condition(words, found)
    if before == "and":
        return _of_condition(words, found)
    if _opens_phrase(words, found) or before in _ORDERING or before == "for":
        return True
    evidence = word_class(before) in "OW" or before.endswith("s") or before == "data"
    return not evidence and word_class(before) == "N" and _of_condition(words, found)


def _parts_diagnoses(words: list[str], found: Candidate) -> bool:
    """Conditions stand beside `versus`, and nothing is being compared or denied."""
    before, ahead = words[max(0, found.start - 3) : found.start], words[found.end : found.end + 5]
    near = [*before[-2:], *ahead[:2]]
    around = words[max(0, found.start - 15) : found.end + 15]
    compared = any(map(_COMPARISON.fullmatch, near)) or any(
        _COMPARISON.fullmatch(word) for word in around if not word[0].isdigit() and word != "lower"
    )
    other = list(takewhile(lambda word: word_class(word) not in "PT", ahead))
    named = _names_condition(before + other) and ahead[:1] != ["host"]
    return named and not compared and _affirmed(words, found)


def _precedes_diagnosis(words: list[str], found: Candidate) -> bool:
    """The question mark of `?pneumonia`."""
    ahead = words[found.end : found.end + 3]
    opens = not found.start or word_class(words[found.start - 1]) in "PTB:"
    return bool(ahead) and ahead[0][0].isalpha() and (opens or _names_condition(ahead))


def _ends_clause(words: list[str], found: Candidate) -> bool:
    """`Pneumonia is possible`, but not `it is possible to walk`."""
    closes = "".join(words[found.end : found.end + 1]) in ("", ".", ",", ";", "but", "given")
    before = words[max(0, found.start - 7) : found.start]
    return closes and _names_condition(before) and _affirmed(words, found)


def _by_speaker(words: list[str], found: Candidate) -> bool:
    before = [word for word in words[max(0, found.start - 3) : found.start] if word != "not"]
    before = [word for word in before if word_class(word) not in "RH"]
    return before[-1:] in (["i"], ["we"])


# Contractions have become `not` and `cannot` by the time that these patterns see them.
_RULES: tuple[tuple[Test, str, str], ...] = (
    (
        _always,
        "epistemic",
        f"""not ~ sure|convinced|conclusive; not ~ clear|certain|obvious|known whether|if|why|how
        |what|which|when|where|who; cannot ~ sure|certain; cannot tell|say whether|if|for|why|how
        |what|which|when|where|who|yet; hard|difficult|early|soon|impossible to say|tell|know;
        no idea; nobody|no-one knows; no one knows; too small to ~ characterize|characterise;
        not know whether|if|why|how|what|which|when|where|who|yet|for;
        cannot|not ~ excluded; cannot ~ exclude; cannot|not ~ ruled|rule out;
        not {_EVIDENTLY} exclude; difficult|hard|unable|impossible to ~ exclude;
        difficult|hard|unable|impossible to ~ rule out; yet|remains|needs|has to be excluded;
        yet|remains|needs|has to be ruled out; should|must be excluded|ruled clinically|out;
        equivocal; indeterminate; unconfirmed; unsure; not yet ~ confirmed|clear|known;
        yet|remains to be confirmed;
        etiology|aetiology|cause|diagnosis|source ~ to be determined|established;
        of uncertain|unknown|unclear|undetermined|doubtful
        significance|etiology|aetiology|origin|cause; working|provisional|presumptive|tentative
        diagnosis; differential|differentials includes|include|would|remains|:;
        differential is broad|wide;
        differential diagnosis|diagnoses|considerations|consideration
        includes|include|is|are|would|remains|:; ddx; in|on|within the differential .|,|diagnosis;
        felt|favored|favoured|presumed|thought to be|represent|reflect; r / o; chances are""",
    ),
    (
        _affirmed,
        "epistemic",
        """suspicious|worrisome|worrying|concerning|suspect for; suspicion for|of;
        suspicions; clinical|high|low|strong suspicion; presumed; questionable; questionably;
        suggestive of; s / o; c / f; concerned that;
        is|are|remains|remain ~ consideration;
        is|are|remains|remain a|another possibility; considerations include""",
    ),
    (
        _of_condition,
        "epistemic",
        """suspicious; suspected; suspect; possible; probable; likely; poss; prob; susp; query;
        queried; question|questions of; concern|concerns for|of|about; compatible|consistent with;
        keeping with; c / w; favor|favors|favour|favours|favoring|favouring; apparent;
        evaluate|assess|eval for; to exclude; could|can represent|reflect; could be;
        can|could ~ seen with|in""",
    ),
    (_is_raised, "epistemic", "concern|concerns for"),
    (_opens_diagnosis, "epistemic", "consider; question; exclude; borderline; doubt"),
    (_is_order, "investigation", "rule out; rule-out"),
    (_parts_diagnoses, "epistemic", "versus; vs"),
    (_precedes_diagnosis, "epistemic", "?"),
    (
        _ends_clause,
        "epistemic",
        """possible; probable; likely; suspected; favored|favoured; queried; questioned;
        be considered; to be ruled out; to be excluded""",
    ),
    (_by_speaker, "doxastic", "doubt; guess; reckon; suspect; think; suppose; not know"),
)


def _key_words(each: Pattern) -> frozenset[str]:
    """The words of the pattern's rarest step, taking long words to be rare."""
    return max((step for _, step in reversed(each.steps)), key=lambda step: min(map(len, step)))


@cache
def _scanners() -> tuple[frozenset[str], list[tuple[Test, frozenset[str], Lexicon]]]:
    """All key words, without one of which no pattern matches; and each test with its own."""
    scanners = []
    for test, kind, listed in _RULES:
        texts = re.sub(r"\s+\|", "|", listed).split(";")
        patterns = [pattern(text, kind, "always") for text in texts]
        keys = frozenset(word for each in patterns for word in _key_words(each))
        scanners.append((test, keys, Lexicon(patterns)))
    return frozenset(word for _, keys, _ in scanners for word in keys), scanners


def scan(tokens: list[str], words: list[str]) -> list[Candidate]:
    """The clinical and spoken cues of a sentence. Two of them may overlap."""
    every_key, scanners = _scanners()
    if not (present := every_key.intersection(words)):
        return []
    return [
        found
        for test, keys, scanner in scanners
        if not keys.isdisjoint(present)
        for found in scanner.scan(tokens, words)
        if test(words, found)
    ]
