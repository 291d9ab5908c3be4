"""Requirements in Markdown."""

import re
from collections.abc import Iterator
from typing import Any

from tropism.core.errors import needs_extra
from tropism.core.files import PathLike, read_text
from tropism.design.requirements.prose import Grid, Paragraph, document_records, paragraphs_of
from tropism.design.requirements.records import MAX_UNPACKED, Requirement

with needs_extra("design"):
    from markdown_it import MarkdownIt

_FRONT_MATTER = re.compile(r"\A---\n\w+:.*?\n---\n", re.DOTALL)
_CHECKBOX = re.compile(r"^\[[ xX]\] ")
_MARKUP = re.compile(r"<!--|</?(?:a|b|i|u|s|em|strong|span|su[bp]|code|kbd|mark|img)\b", re.I)


def read_markdown(path: PathLike) -> list[Requirement]:
    """The requirements in a file's paragraphs, lists and tables."""
    text = _FRONT_MATTER.sub("", read_text(path, MAX_UNPACKED))
    return document_records(_blocks(MarkdownIt("commonmark").enable("table").parse(text)))


def _blocks(tokens: list[Any]) -> Iterator[Paragraph | Grid]:
    grid: Grid = []
    depth = 0
    for at, token in enumerate(tokens):
        if token.type in ("list_item_open", "list_item_close"):
            depth += token.nesting
        elif token.type in ("heading_open", "fence", "code_block"):
            yield Paragraph("")
        elif token.type == "paragraph_open":
            lines = _CHECKBOX.sub("", _text(tokens[at + 1])).split("\n")
            yield from paragraphs_of(lines, " ", depth > 0)
        elif token.type == "tr_open":
            grid.append([])
        elif token.type in ("th_open", "td_open"):
            grid[-1].append(_text(tokens[at + 1]).strip())
        elif token.type == "table_close":
            yield grid
            grid = []


def _text(inline: Any) -> str:
    """Without markup. A placeholder such as `<name>` looks like a tag, and is kept."""
    parts = []
    for child in inline.children:
        tag = child.content if child.type == "html_inline" else ""
        if child.type in ("softbreak", "hardbreak") or re.match(r"<br\b", tag, re.IGNORECASE):
            parts.append("\n")
        elif not _MARKUP.match(tag):
            parts.append(child.content)
    return "".join(parts)
