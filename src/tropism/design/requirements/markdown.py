"""Requirements in Markdown."""

import re
from collections.abc import Iterator
from typing import Any

from tropism.core.errors import needs_extra
from tropism.core.files import PathLike, read_text
from tropism.design.requirements.markup import markup_text, parse_html, position_of
from tropism.design.requirements.prose import Grid, Paragraph, document_records, paragraphs_of
from tropism.design.requirements.records import MAX_UNPACKED, Requirement
from tropism.design.requirements.typography import Position, Run, innermost, plain_text

with needs_extra("design"):
    from markdown_it import MarkdownIt

_FRONT_MATTER = re.compile(r"\A---\n\w+:.*?\n---\n", re.DOTALL)
_CHECKBOX = re.compile(r"^\[[ xX]\] ")
_TAG = re.compile(
    r"<(/?)(a|b|br|i|u|s|em|strong|span|font|su[bp]|del|ins|strike|code|kbd|mark|img)(?=[\s/>])",
    re.IGNORECASE,
)
_CODE = Paragraph("")


def read_markdown(path: PathLike) -> list[Requirement]:
    """Read the requirements in a file's headings, paragraphs, lists and tables."""
    text = _FRONT_MATTER.sub("", read_text(path, MAX_UNPACKED))
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    return document_records(_blocks(parser.parse(text)))


def _blocks(tokens: list[Any]) -> Iterator[Paragraph | Grid]:
    grid: Grid = []
    depth = 0
    for at, token in enumerate(tokens):
        if token.type in ("list_item_open", "list_item_close"):
            depth += token.nesting
        elif token.type in ("fence", "code_block"):
            yield _CODE
        elif token.type == "html_block":
            yield from _html_blocks(parse_html(token.content))
        elif token.type == "heading_open":
            yield Paragraph(" ".join(plain_text(_runs(tokens[at + 1])).split()), heading=True)
        elif token.type == "paragraph_open":
            runs = list(_runs(tokens[at + 1]))
            lines = _CHECKBOX.sub("", plain_text(runs)).split("\n")
            yield from paragraphs_of(lines, " ", depth > 0, runs)
        elif token.type == "tr_open":
            grid.append([])
        elif token.type in ("th_open", "td_open"):
            grid[-1].append(plain_text(_runs(tokens[at + 1])).strip())
        elif token.type == "table_close":
            yield grid
            grid = []


def _html_blocks(element: Any) -> Iterator[Paragraph | Grid]:
    if element.tag == "pre" or position_of(element.tag, element.attrib) == "gone":
        yield _CODE
    elif element.tag == "table":
        yield [[*map(markup_text, row.iterchildren("td", "th"))] for row in element.iter("tr")]
    elif re.fullmatch(r"h[1-6]", element.tag):
        yield Paragraph(markup_text(element), heading=True)
    elif next(element.iter("table", "pre", *(f"h{n}" for n in range(1, 7))), None) is None:
        yield from map(Paragraph, markup_text(element).splitlines())
    else:
        for child in element:
            yield from _html_blocks(child)


def _runs(inline: Any) -> Iterator[Run]:
    """A placeholder such as `<name>` looks like a tag, and `2*3*4` like emphasis. Both are kept."""
    opened: list[tuple[str, Position]] = [("", "baseline")]
    is_product, previous = False, ""
    for at, child in enumerate(inline.children):
        tag = _TAG.match(child.content) if child.type == "html_inline" else None
        name = tag[2].lower() if tag else child.tag
        position = opened[-1][1]
        if name == "br":
            yield Run("\n")
        elif child.type in ("em_open", "em_close", "strong_open", "strong_close"):
            following = "".join(each.content for each in inline.children[at + 1 : at + 3])
            if child.nesting > 0:
                is_product = bool(re.search(r"(?<![\w-])\d[\d.]*$", previous[-20:]))
                is_product = is_product and following[:1].isalnum()
            yield Run(child.markup * is_product, position)
        elif child.type == "s_close" or (tag and tag[1]):
            if name in (each for each, _ in opened):
                while opened.pop()[0] != name:
                    pass
        elif child.type == "s_open" or tag:
            element = next(parse_html(child.content).iter(name), None) if tag else None
            own = position_of(name, {} if element is None else element.attrib)
            opened.append((name, innermost(position, own)))
        elif not child.content.startswith("<!--"):
            yield Run(child.content, position)
        previous = child.content
