"""Requirements in Word files, read as they stand with all tracked changes accepted."""

import re
from collections.abc import Iterator
from typing import Any

from tropism.core.errors import InputError
from tropism.core.files import PathLike, open_archive
from tropism.design.requirements.archives import member_xml
from tropism.design.requirements.prose import Grid, Paragraph, document_records, paragraphs_of
from tropism.design.requirements.records import MAX_UNPACKED, Requirement

_NOT_PROSE = re.compile(
    r"heading ?\d|(sub)?title|toc ?\d|toc heading|caption|(source )?code|html preformatted|macro",
    re.IGNORECASE,
)
_MARKS = {"tab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_NOT_SHOWN = ("del", "moveFrom", "Fallback", "pPr")


def read_word(path: PathLike) -> list[Requirement]:
    """The requirements in a document's paragraphs and tables."""
    with open_archive(path, MAX_UNPACKED) as archive:
        names = archive.namelist()
        main = next((name for name in names if re.fullmatch(r"word/document\d*\.xml", name)), None)
        if main is None:
            raise InputError(f"{path}: is not a Word document; save it as .docx")
        root, styles = member_xml(archive, main, path), {}
        if "word/styles.xml" in names:
            for style in member_xml(archive, "word/styles.xml", path).iter("{*}style"):
                styles[_attribute(style, "styleId")] = _setting(style, "{*}name")
    return document_records(_blocks(root, styles))


def _local(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def _attribute(element: Any, name: str) -> str:
    return str(next((value for key, value in element.items() if key.endswith(f"}}{name}")), ""))


def _setting(element: Any, route: str) -> str:
    found = element.find(route)
    return "" if found is None else _attribute(found, "val")


def _within(element: Any, *names: str) -> Iterator[Any]:
    """The outermost descendants of these names, looking through content controls and the like."""
    for child in element:
        if _local(child) in names:
            yield child
        elif _local(child) not in _NOT_SHOWN:
            yield from _within(child, *names)


def _text(paragraph: Any) -> str:
    parts = _within(paragraph, "t", "txbxContent", *_MARKS)
    return "".join(_MARKS.get(_local(part)) or part.text or "" for part in parts)


def _blocks(parent: Any, styles: dict[str, str]) -> Iterator[Paragraph | Grid]:
    for block in _within(parent, "p", "tbl"):
        if _local(block) == "tbl":
            if block.find(".//{*}tbl") is None:
                yield [_cells(row) for row in _within(block, "tr")]
            else:  # a table of tables is layout
                yield from _blocks(block, styles)
            continue
        style = _setting(block, "{*}pPr/{*}pStyle")
        style = styles.get(style, style)
        if _NOT_PROSE.fullmatch(style):
            yield Paragraph("")
            continue
        item = "list" in style.lower() or block.find("{*}pPr/{*}numPr") is not None
        yield from paragraphs_of(_text(block).split("\n"), "\n", item)
        for box in _within(block, "txbxContent"):
            yield from _blocks(box, styles)


def _cells(row: Any) -> list[str]:
    cells = []
    for cell in _within(row, "tc"):
        span = _setting(cell, "{*}tcPr/{*}gridSpan")
        cells.append("\n".join(map(_text, _within(cell, "p"))).strip())
        cells += [""] * (int(span) - 1 if re.fullmatch(r"\d\d?", span) else 0)
    return cells
