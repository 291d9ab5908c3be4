"""Requirements in Word files, read as they stand with all tracked changes accepted."""

import re
from collections.abc import Iterator
from typing import Any

from tropism.core.errors import InputError
from tropism.core.files import PathLike, open_archive
from tropism.design.requirements.archives import member_xml
from tropism.design.requirements.columns import MODAL
from tropism.design.requirements.labels import split_label
from tropism.design.requirements.prose import Grid, Paragraph, document_records, paragraphs_of
from tropism.design.requirements.records import MAX_UNPACKED, Requirement
from tropism.design.requirements.typography import Run, plain_text
from tropism.design.requirements.word_numbering import Numbering
from tropism.design.requirements.word_runs import Styles, local_name, setting, within

_HEADING = re.compile(r"heading ?\d|(sub)?title", re.IGNORECASE)
_NOT_PROSE = re.compile(
    r"toc ?\d|toc heading|caption|(source )?code|html preformatted|macro", re.IGNORECASE
)
_PLAIN_COUNT = re.compile(r"\W*(?:\d+|[A-Za-z])?\W*")
"""A number such as "1." or "(a)" starts again in each list, so it identifies nothing."""


def read_word(path: PathLike) -> list[Requirement]:
    """Read the requirements in a document's headings, paragraphs and tables."""
    with open_archive(path, MAX_UNPACKED) as archive:
        names = archive.namelist()
        main = next((name for name in names if re.fullmatch(r"word/document\d*\.xml", name)), None)
        if main is None:
            raise InputError(f"{path}: is not a Word document; save it as .docx")
        root, styles, numbering = (
            member_xml(archive, name, path) if name in names else None
            for name in (main, "word/styles.xml", "word/numbering.xml")
        )
    return document_records(_Document(styles, numbering).blocks(root))


def _is_based_on_heading(lineage: list[Any]) -> bool:
    return any(_HEADING.fullmatch(setting(style, "{*}name")) for style in lineage)


class _Document:
    def __init__(self, styles: Any, numbering: Any) -> None:
        self.styles = Styles(styles)
        self.numbering = Numbering(numbering, self.styles)

    def blocks(self, parent: Any) -> Iterator[Paragraph | Grid]:
        carried: list[Run] = []
        for block in within(parent, "p", "tbl"):
            if local_name(block) == "tbl":
                if block.find(".//{*}tbl") is None:
                    rows = (
                        row for row in within(block, "tr") if row.find("{*}trPr/{*}del") is None
                    )
                    yield [self._cells(row) for row in rows]
                else:  # A table of tables is layout.
                    yield from self.blocks(block)
                continue
            runs, carried = [*carried, *self.styles.runs(block)], []
            joins_next = block.find("{*}pPr/{*}rPr/{*}del") is not None  # Its end is deleted.
            if joins_next and getattr(block.getnext(), "tag", None) == block.tag:
                carried = runs
                continue
            yield from self._paragraphs(block, runs)
            for box in within(block, "txbxContent"):
                yield from self.blocks(box)

    def _paragraphs(self, paragraph: Any, runs: list[Run]) -> Iterator[Paragraph]:
        style = setting(paragraph, "{*}pPr/{*}pStyle")
        lineage = self.styles.lineage(style)
        name = setting(lineage[0], "{*}name") if lineage else style
        number, text = self.numbering.label(paragraph), plain_text(runs).strip()
        if not text:
            return
        if _NOT_PROSE.fullmatch(name):
            yield Paragraph("")
        elif _HEADING.fullmatch(name) or (_is_based_on_heading(lineage) and not MODAL.search(text)):
            yield Paragraph(" ".join(f"{number or ''} {text}".split()), heading=True)
        else:
            if number and not _PLAIN_COUNT.fullmatch(number) and not split_label(text)[0]:
                labelled = f"{number.strip(' .:[]()')}: {text}"
                text = labelled if split_label(labelled)[0] else text
            item = "list" in name.lower() or number is not None
            yield from paragraphs_of(text.split("\n"), "\n", item, runs)

    def _cells(self, row: Any) -> list[str]:
        """A cell that holds only an automatic number gives that number."""
        cells = []
        for cell in within(row, "tc"):
            paragraphs = list(within(cell, "p"))
            numbers = [self.numbering.label(each) or "" for each in paragraphs]
            text = "\n".join(plain_text(self.styles.runs(each)) for each in paragraphs).strip()
            cells.append(text or "".join(numbers[:1]).strip(" .:[]()"))
            span = setting(cell, "{*}tcPr/{*}gridSpan")
            cells += [""] * (int(span) - 1 if re.fullmatch(r"\d\d?", span) else 0)
        return cells
