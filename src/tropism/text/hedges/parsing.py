"""The optional dependency parse, by spaCy, over our own tokens."""

from dataclasses import replace
from functools import cache
from typing import Any

from tropism.core.errors import MissingExtraError, needs_extra
from tropism.text.hedges.tagging import Tagged, Tree

PIPELINE = "en_core_web_sm"
MAX_TOKENS = 500
"""A longer run of tokens is no sentence to a parser, and is left to the rules."""

_TAGS = {"VBZ": "V", "VBP": "V", "VBD": "V", "VB": "I", "VBN": "E", "VBG": "G"}


@cache
def pipeline() -> Any:
    """spaCy's small English pipeline."""
    with needs_extra("spacy"):
        import spacy

    try:
        return spacy.load(PIPELINE, exclude=["ner", "lemmatizer", "attribute_ruler", "senter"])
    except OSError as error:
        raise MissingExtraError(
            f"spaCy's English model is not installed; run: python -m spacy download {PIPELINE}"
        ) from error


def parsed(sentences: list[Tagged]) -> list[Tagged]:
    """The sentences with their trees."""
    english = pipeline()
    from spacy.tokens import Doc

    def document(sentence: Tagged) -> Any:
        tokens = [sentence.text[start:end] for start, end in sentence.spans]
        return Doc(english.vocab, tokens, sent_starts=[not at for at in range(len(tokens))])

    documents = english.pipe(document(each) for each in sentences if len(each.words) <= MAX_TOKENS)
    return [
        replace(each, tree=_tree(next(documents))) if len(each.words) <= MAX_TOKENS else each
        for each in sentences
    ]


def _tree(document: Any) -> Tree:
    return Tree(
        [token.head.i for token in document],
        [token.dep_ for token in document],
        [_TAGS.get(token.tag_, "") for token in document],
    )
