"""Whether a word serves as a verb or as part of a name, in which case it is not vague."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from tropism.text.words import Span, word_set

_MODALS = word_set("shall must should will may can cannot")
_BEFORE_VERB = word_set("and or to then also , ; : ) - • * .")
_DETERMINERS = word_set("a an the all any each every its their no it them")
_BE = word_set("be is are was were been being has have")
_BETWEEN = word_set("not never also then only always first")
_OPENS = word_set(". : ; ) ! ? - • *")
_QUOTED = re.compile(r'"[^"\n]{1,60}"|“[^”\n]{1,60}”|`[^`\n]{1,60}`|<[A-Za-z][^<>\n]{0,60}>')

Phrase = tuple[str, str]


def is_verb(words: Sequence[str], at: int) -> bool:
    """Judge by the neighbours of one of a text's lower-case tokens.

    >>> words = "it shall clear the log and return a clear code".split()
    >>> [word for at, word in enumerate(words) if is_verb(words, at)]
    ['clear', 'return']
    """
    word, before = words[at], at - 1
    if word.endswith("ly") or word in _BETWEEN or word in ("at", "too", "very", "often"):
        return False
    while before > 0 and (words[before] in _BETWEEN or words[before].endswith("ly")):
        before -= 1
    previous = words[before] if before >= 0 else "."
    if previous in _MODALS or (previous in _BE and word.endswith("ed")):
        return True
    takes_object = at + 1 < len(words) and words[at + 1] in _DETERMINERS
    infinitive = previous == "to" and before > 0 and words[before - 1] in ("able", "ability")
    return infinitive or (takes_object and (previous in _BEFORE_VERB or word.endswith("s")))


def capitalised_names(text: str, spans: Sequence[Span]) -> set[int]:
    """Return the indices of the tokens that a capital letter, or quotes, make part of a name.

    Where nearly every word has a capital, as in a title, capitals tell nothing.
    """
    tokens = [text[start:end] for start, end in spans]
    quoted = {at for found in _QUOTED.finditer(text) for at in range(*found.span())}
    found = {at for at, (start, _) in enumerate(spans) if start in quoted} if quoted else set()
    if not any(token in _MODALS or token in ("the", "a", "to", "of") for token in tokens):
        return found
    capitals = [at for at, token in enumerate(tokens) if token[0].isupper()]
    for at in capitals:
        opens = at == 0 or tokens[at - 1] in _OPENS or "\n" in text[spans[at - 1][1] : spans[at][0]]
        if not opens or (at + 1 < len(tokens) and tokens[at + 1][0].isupper()):
            found.add(at)
    return found


def named_phrases(texts: Iterable[str]) -> set[Phrase]:
    """Return the pairs of words that some text capitalises in mid-sentence, in lower case.

    A document that speaks of the "Critical Data Store" means the same by "critical data store".
    """
    return {pair for text in texts for pair in _capitalised_pairs(text)}


def _capitalised_pairs(text: str) -> Iterator[Phrase]:
    for run in re.findall(r"(?<=[a-z,] )[A-Z][a-z]+(?: [A-Z][a-z]+)+", text):
        yield from pairwise(word.removesuffix("s") for word in run.lower().split())
