"""The rich text in the cells that issue trackers export."""

import re

from tropism.design.requirements.markup import markup_text, parse_html
from tropism.design.requirements.typography import Position, Run, plain_text

JIRA_KEY = "Issue key"
"""A table with this column comes from Jira, whose texts are in its wiki notation."""

_HTML = re.compile(r"</(?:div|p|span|li|sup|sub|s|del|strike|b|i|u|em|strong)>", re.IGNORECASE)
_HTML_START = re.compile(r"<(?:div|p|span|html)[\s>]", re.IGNORECASE)
_EFFECTS: dict[str, Position] = {"-": "gone", "^": "superscript", "~": "subscript"}
_WIKI_EFFECT = re.compile(
    r"\{([-^~])\}(.{1,2000}?)\{\1\}"
    r"|(?<![\w\\-])(-)(?![\s-])(.{1,2000}?)(?<![\s\\-])-(?![\w-])"
    r"|([\^~])([^\s^~]{1,20})\5(?!\w)"
)
"""An effect within a word has its signs in braces, as in `{-}5{-}2`."""


def without_html(cell: str) -> str:
    """Return the text that a cell shows if it is HTML, and otherwise the cell."""
    if _HTML_START.match(cell) and _HTML.search(cell):
        return markup_text(parse_html(cell))
    return cell


def without_wiki_effects(cell: str) -> str:
    """Return what Jira shows of struck, raised and lowered text.

    >>> without_wiki_effects("Hold 10^6^ for -5- 2 s, from -5 to -10 °C in a cut-off.")
    'Hold 10^6 for 2 s, from -5 to -10 °C in a cut-off.'
    """
    runs, done = [], 0
    for found in _WIKI_EFFECT.finditer(cell):
        sign, text = filter(None, found.groups())
        runs += [Run(cell[done : found.start()]), Run(text, _EFFECTS[sign])]
        done = found.end()
    return plain_text([*runs, Run(cell[done:])]).strip()
