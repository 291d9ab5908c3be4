"""The syntax of pointcuts and type patterns."""

import re
from functools import cache

from tropism.core.errors import InputError, needs_extra

with needs_extra("design"):
    from lark import Lark, LarkError, Token, Tree

Syntax = Tree[Token]

MOST_POINTCUT_CHARACTERS = 20_000

_GRAMMAR = r"""
?pointcut: conjunction ("||" conjunction)* -> either
?conjunction: factor ("&&" factor)* -> both
?factor: "!" factor -> negation
    | "(" pointcut ")"
    | SIGNED signature ")" -> signed
    | TYPED type ")" -> typed
    | LISTED [items] ")" -> listed
    | BEAN -> bean
    | FLOW pointcut ")" -> flow
    | NAME "(" [items] ")" -> reference

signature: marks modifiers [unmarked] [atom "."] NAME [parameters] [throws]
modifiers: modifier*
!modifier: "!"? MODIFIER
parameters: "(" [items] ")"
throws: "throws" type ("," type)*
items: (item ",")* item
?item: type | ".." -> rest | type "..." -> varargs

?type: type_conjunction ("||" type_conjunction)* -> either
?type_conjunction: type_factor ("&&" type_factor)* -> both
?type_factor: unmarked | mark+ atom -> marked
?unmarked: atom | "!" unmarked -> negation
?atom: NAME [PLUS] BRACKETS* -> name | "(" type ")" | "(" type ")" PLUS -> below
marks: mark*
mark: (AT | NOT_AT) (NAME | "(" type ")")

SIGNED.3: /(call|execution|get|set|(pre)?initialization|withincode)\s*\(/
TYPED.3: /(within|staticinitialization|handler|@(annotation|within(code)?|this|target))\s*\(/
LISTED.3: /(this|target|@?args|adviceexecution|if)\s*\(/
BEAN.3: /bean\s*\(\s*[^\s()]+\s*\)/
FLOW.3: /cflow(below)?\s*\(/
MODIFIER.2: /(public|protected|private|static|final|abstract|synchronized|native|transient|volatile|strictfp)\b/
NAME: /[\w$*]+(\.\.?[\w$*]+)*/
NOT_AT.2: /!\s*@/
AT: "@"
PLUS: "+"
BRACKETS: /\[\s*\]/
%ignore /\s+/
"""  # noqa: E501

_DESIGNATORS = (
    "call|execution|[gs]et|\\w*initialization|within\\w*|handler|target|args|cflow\\w*|bean"
)
_WORDS = {"and": "&&", "or": "||", "not": "!"}  # Spring's spellings


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start=["pointcut", "type"], lexer="basic")


def _without_conditions(text: str) -> str:
    """The Java in `if(…)` is for run time, unless it is `true` or `false`."""
    for found in reversed(list(re.finditer(r"(?<![\w$.*])if\s*\(", text))):
        depth, end = 1, found.end()
        while depth and end < len(text):
            depth, end = depth + (text[end] == "(") - (text[end] == ")"), end + 1
        if not depth and text[found.end() : end - 1].strip() not in ("true", "false"):
            text = text[: found.end()] + text[end - 1 :]
    return text


def _tidy(text: str) -> str:
    """The same pointcut in the words that the grammar knows."""
    text = re.sub(r"(?<=[\s)])(and|or|not)(?=[\s(])", lambda m: _WORDS[m[1]], f" {text}")
    text, erased = _without_conditions(text), 1
    while erased:
        text, erased = re.subn(r"<[^<>]*>", "", text)
    # A method may be called `get` too: after a type, `$$` keeps the word from being a designator.
    return re.sub(rf"([\w*\]+)]\s+|[+)]\.)(?=(?:{_DESIGNATORS})\s*\()", r"\1$$", text)


@cache
def parse(text: str, start: str = "pointcut") -> Syntax:
    """The tree of a `pointcut` or of a `type` pattern."""
    if len(text) > MOST_POINTCUT_CHARACTERS:
        raise InputError(f"the pointcut is longer than {MOST_POINTCUT_CHARACTERS:,} characters")
    try:
        return _parser().parse(_tidy(text), start)
    except (LarkError, RecursionError):
        raise InputError(f'"{" ".join(text.split())[:80]}" does not parse as a {start}') from None
