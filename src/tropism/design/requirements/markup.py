"""The text that HTML or XHTML shows."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from tropism.core.errors import needs_extra
from tropism.design.requirements.typography import Position, Run, innermost, plain_text

_BLOCK = re.compile(r"br|hr|div|p|h[1-6]|li|[uod]l|d[td]|tr|table|caption|pre|blockquote|address")
_GONE = re.compile(r"line-through|display\s*:\s*none|visibility\s*:\s*hidden|mso-hide\s*:\s*all")
_SHIFT = re.compile(r"vertical-align\s*:\s*(sup|sub)")
_POSITIONS: dict[str, Position] = {
    **dict.fromkeys(("del", "s", "strike", "script", "style"), "gone"),
    "sup": "superscript",
    "sub": "subscript",
}


def position_of(tag: str, attributes: Mapping[str, str]) -> Position:
    """Say whether an element's text is struck or hidden, raised or lowered."""
    style = attributes.get("style", "").lower()
    if "hidden" in attributes or _GONE.search(style):
        return "gone"
    shift = _SHIFT.search(style)
    return _POSITIONS.get(tag) or (_POSITIONS[shift[1]] if shift else "baseline")


def markup_text(element: Any, with_deletions: bool = False) -> str:
    """Return an `lxml` element's text, with a line for each block.

    `with_deletions` keeps the words of `<del>`, set apart by spaces.
    """
    text = plain_text(_runs(element, "baseline", with_deletions))
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.split("\0"))))


def parse_html(text: str) -> Any:
    """Return an element that holds a piece of HTML, however badly that is formed."""
    with needs_extra("design"):
        from lxml import etree

    parser = etree.HTMLParser(remove_comments=True, remove_pis=True, encoding="utf-8")
    return etree.fromstring(f"<body>{text}".replace("\0", "").encode(errors="replace"), parser)


def _runs(element: Any, outer: Position, with_deletions: bool) -> Iterator[Run]:
    """A NUL, which XML cannot hold, stands where a line ends."""
    tag = str(element.tag).rpartition("}")[2].lower()
    kept = with_deletions and tag == "del"
    position = outer if kept else innermost(outer, position_of(tag, element.attrib))
    gap = "\0" if _BLOCK.fullmatch(tag) else " " if kept or tag in ("td", "th", "object") else ""
    yield Run(gap)
    yield Run(element.text or "", position)
    for child in element:
        yield from _runs(child, position, with_deletions)
        yield Run(child.tail or "", position)
    yield Run(gap)
