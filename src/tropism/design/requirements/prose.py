"""Telling requirements from the other paragraphs and tables of a document."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from tropism.design.requirements.columns import (
    ID_NAMES,
    MODAL,
    TEXT_NAMES,
    columns_called,
    sentence_likeness,
    table_records,
)
from tropism.design.requirements.records import Requirement, record

Grid = list[list[str]]

TITLE_ROWS = 3
"""A table's header may lie under this many rows."""

_CODE = r"[A-Za-z][A-Za-z0-9]{0,19}(?:[-_.‑][A-Za-z0-9]{1,20}){0,8}(?:(?<=\d)|(?<=\d[a-z]))"
_NUMBER = r"\d{1,9}(?:\.\d{1,9}){0,8}"
_LABEL = re.compile(
    rf"[\[(]?(?P<id>{_CODE}|{_NUMBER})(?P<mark>[\])]\s*[:–—-]?|\s*:|\s+[–—-](?=\s)|\.?(?=\s|$))\s*"
)
_OPENING = re.compile(r"[^\w]|A |[A-Z][a-z]|(?:the|an?|when|while|if|where|each|all)\b")


class Paragraph(NamedTuple):
    """A paragraph, or an `item` of a list. Headings and code are empty ones."""

    text: str
    item: bool = False


def split_label(text: str) -> tuple[str, str]:
    """The identifier that a text starts with, if any, and the rest.

    >>> split_label("SYS-001: Keep logs."), split_label("RS-232 ports shall be isolated.")
    (('SYS-001', 'Keep logs.'), ('', 'RS-232 ports shall be isolated.'))
    """
    found = _LABEL.match(text)
    if not found:
        return "", text
    name, rest, marked = found["id"], text[found.end() :], found["mark"].strip(".")
    if name[0].isdigit():
        sure = MODAL.search(rest) and (marked or _OPENING.match(rest))
    else:
        coded = re.search(r"[-_‑]", name) or name.isupper()
        opens = _OPENING.match(rest) or re.search(r"\D0\d", name) or not rest
        sure = (coded and (marked or opens)) or (marked and MODAL.search(rest))
    return (name, rest) if sure else ("", text)


def document_records(blocks: Iterable[Paragraph | Grid]) -> list[Requirement]:
    """The requirements among a document's blocks. One that ends in a colon takes in its list."""
    found: list[Requirement] = []
    listing, label = False, ""
    for block in blocks:
        if not isinstance(block, Paragraph):
            found += _from_table(block)
            listing, label = False, ""
            continue
        name, text = split_label(block.text)
        name, label = name or label, ""
        if name and not text:  # an identifier on a line of its own names the next paragraph
            label = name if block.text else ""
        elif name or MODAL.search(text):
            found.append(record(name, text))
            listing = text.endswith(":")
        elif listing and block.item:
            found[-1]["text"] += f"\n{text}"
        else:
            listing = False
    return found


def paragraphs_of(lines: Sequence[str], joiner: str, item: bool) -> Iterator[Paragraph]:
    """The lines of one paragraph, parted again wherever a line starts with an identifier."""
    held: list[str] = []
    for line in filter(None, map(str.strip, lines)):
        if held and split_label(line)[0][:1].isalpha() and split_label(line)[1]:
            yield Paragraph(joiner.join(held), item)
            held = []
        held.append(line)
    if held:
        yield Paragraph(joiner.join(held), item)


def _from_table(grid: Grid) -> list[Requirement]:
    width = max(map(len, grid), default=0)
    rows = [row + [""] * (width - len(row)) for row in grid if any(row)]
    labels = [row[0] for row in rows]
    if width == 2 and columns_called(labels, ID_NAMES) and columns_called(labels, TEXT_NAMES):
        return table_records(labels, [[row[1] for row in rows]])  # a card for one requirement
    for at, header in enumerate(rows[: TITLE_ROWS + 1]):
        if texts := columns_called(header, TEXT_NAMES):
            found = table_records(header, [row for row in rows[at + 1 :] if row != header])
            # A glossary or a list of revisions has a "Description" too.
            plain = texts != columns_called(header, ["description"])
            sure = plain or columns_called(header, ID_NAMES[:5])
            return [e for e in found if e["text"] and (sure or MODAL.search(e["text"]))]
    return [each for row in rows for each in _from_row(row)]


def _from_row(row: Sequence[str]) -> list[Requirement]:
    text = max(row[1:], key=sentence_likeness, default="")
    name, rest = split_label(row[0])
    if text and ((name and not rest) or (re.fullmatch(_NUMBER, row[0]) and MODAL.search(text))):
        return [record(name or row[0], text)]
    return document_records(Paragraph(line) for cell in row for line in cell.splitlines())
