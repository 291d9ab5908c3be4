"""Telling requirements from the other headings, paragraphs and tables of a document."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from tropism.design.requirements.columns import (
    ID_NAMES,
    LINK_NAMES,
    MODAL,
    SURE_ID_NAMES,
    TEXT_NAMES,
    columns_called,
    sentence_likeness,
    table_records,
    text_column,
)
from tropism.design.requirements.labels import (
    NUMBER,
    family,
    is_field_name,
    split_field,
    split_heading,
    split_label,
    split_trailing,
)
from tropism.design.requirements.records import Requirement, record
from tropism.design.requirements.typography import Run

Grid = list[list[str]]

TITLE_ROWS = 3
"""A table's header may lie under this many rows."""
TITLE_WORDS = 8
"""Up to this many words after an identifier, with no full stop, may title the next paragraph."""

_ITEM = re.compile(r"\(?\w\)|[•–-] ")


class Paragraph(NamedTuple):
    """A paragraph, an `item` of a list or a `heading`. Code is an empty paragraph.

    One that a field such as "Statement:" introduces is `stated` to be a requirement's text.
    """

    text: str
    item: bool = False
    heading: bool = False
    stated: bool = False


def paragraphs_of(
    lines: Sequence[str], joiner: str, item: bool, runs: Sequence[Run]
) -> Iterator[Paragraph]:
    """Part the lines of one paragraph wherever one starts with an identifier or a field's name.

    An identifier whose whole text is struck, as `runs` show, is left out with that text.
    """
    held: list[str] = []
    for line in filter(None, map(str.strip, lines)):
        name, rest = split_label(line)
        if held and ((name[:1].isalpha() and rest) or split_field(line)[0]):
            yield Paragraph(joiner.join(held), item)
            held = []
        held.append(line)
    text = joiner.join(held)
    struck = "".join(run.text for run in runs if run.position == "gone")
    if text and (split_label(text)[1].strip(" .") or len(struck.split()) < 2):
        yield Paragraph(text, item)


def document_records(blocks: Iterable[Paragraph | Grid]) -> list[Requirement]:
    """Find the requirements among a document's blocks."""
    held = list(blocks)
    paragraphs = [each for each in held if isinstance(each, Paragraph)]
    codes = {(split_heading if each.heading else split_label)(each.text)[0] for each in paragraphs}
    reader = _Reader(Counter(map(family, codes - {""})))
    for block in held:
        reader.take(block)
    reader.close()
    return with_own_labels(reader.found)


def with_own_labels(records: list[Requirement]) -> list[Requirement]:
    """Give records that have no identifier the one that their texts start or end with.

    A code in brackets at the end may cite something else, so it counts only if most of these
    records have one, and no two the same.
    """
    unnamed = [each for each in records if not each["id"]]
    for split in (split_label, split_trailing):
        parts = [(each, *split(each["text"])) for each in unnamed if not each["id"]]
        named = [(each, name, text) for each, name, text in parts if name and text]
        distinct = {name for _, name, _ in named} - {each["id"] for each in records}
        if len(distinct) == len(named) > max(len(parts) / 2, split is split_trailing):
            for each, name, text in named:
                each["id"], each["text"] = name, text
    return records


class _Reader:
    """Reads blocks in order. `series` counts the document's distinct codes by their `family`.

    An identifier that stands alone, in a heading or in a field opens a *section*. What follows,
    up to the next heading or identifier, is that requirement's text and attributes.
    """

    def __init__(self, series: Counter[str]) -> None:
        self.series = series
        self.found: list[Requirement] = []
        self.section: Requirement | None = None
        self.body: list[Paragraph] = []
        self.certain = False
        self.last: Requirement | None = None
        self.field = ""
        self.title = ""

    def take(self, block: Paragraph | Grid) -> None:
        if not isinstance(block, Paragraph):
            self._table(block)
        elif block.heading:
            self._heading(block.text)
        elif not block.text:
            self.last, self.field = None, ""
        else:
            self._paragraph(block)

    def _table(self, grid: Grid) -> None:
        """Within a section, a table of two columns may list its fields."""
        pairs = [row for row in grid if len(row) == 2 and is_field_name(row[0])]
        if self.section and pairs and len(pairs) >= len(grid) - 1:
            for name, value in pairs:
                if value != self.section["id"]:
                    self._field(name, value, Paragraph(value))
            self.field = ""
        elif rows := _from_table(grid):
            self.close(only_if_text=True)
            self.found += rows

    def _heading(self, text: str) -> None:
        if self.section and is_field_name(text):
            self.field = "" if columns_called([text], TEXT_NAMES) else text.rstrip(":")
            return
        name, title = split_heading(text)
        self.close(only_if_text=bool(self.section and name.startswith(f"{self.section['id']}.")))
        self.title = text
        if name:
            self._open(name, title, certain=self.series[family(name)] > 1)

    def _open(self, name: str, title: str, certain: bool) -> None:
        self.section = record(name, "", {"Title": title} if title else {})
        self.certain, self.title = certain, ""

    def _paragraph(self, block: Paragraph) -> None:
        name, text = split_label(block.text)
        field, value = split_field(block.text)
        if not field and self.section and not MODAL.search(block.text):
            field, value = split_field(block.text, any_name=True)
        in_list = self.section or columns_called([self.field], LINK_NAMES)
        nested = name or not field or columns_called([self.field], LINK_NAMES)
        if block.item and self.field and in_list and nested and not MODAL.search(text):
            self._attribute(self.field, block.text)
        elif name and not text:
            self.close(only_if_text=True)
            self._open(name, "", certain=False)
        elif name and not (self.section and name[0].isdigit()):
            self.close(only_if_text=True)
            self._add(name, text)
        elif not (field and self._field(field, value, block)):
            self._plain(block)

    def _field(self, field: str, value: str, block: Paragraph) -> bool:
        """Take a line such as "Rationale: …", and say whether it had a place."""
        if columns_called([field], SURE_ID_NAMES) and len(value.split()) == 1:
            if not (self.section and self.section["id"] == value):
                title = self.title
                self.close(only_if_text=True)
                self._open(value, title, certain=True)
        elif columns_called([field], TEXT_NAMES):
            self.field = ""
            if value:
                self._plain(block._replace(text=value, stated=True))
        elif self.section or self.last:
            self._attribute(field, value)
            self.field = "" if value else field
        else:
            return False
        return True

    def _attribute(self, field: str, value: str) -> None:
        if (owner := self.section or self.last) and value:
            earlier = owner["attributes"].get(field)
            owner["attributes"][field] = f"{earlier}\n{value}" if earlier else value

    def _plain(self, block: Paragraph) -> None:
        if self.field and (
            block.item or not self._is_filled(self.field) or not MODAL.search(block.text)
        ):
            self._attribute(self.field, block.text)
            self.field = self.field if self.section or block.item else ""
        elif self.section:
            self.body.append(block)
        elif (
            MODAL.search(block.text)
            and self.last
            and not block.item
            and _is_title(self.last["text"])
        ):
            self.last["attributes"]["Title"], self.last["text"] = self.last["text"], block.text
        elif MODAL.search(block.text):
            self._add("", block.text)
        elif self.last and block.item and self.last["text"].partition("\n")[0].endswith(":"):
            self.last["text"] += f"\n{block.text}"
        else:
            self.last = None

    def _is_filled(self, field: str) -> bool:
        owner = self.section or self.last
        return owner is not None and field in owner["attributes"]

    def _add(self, name: str, text: str) -> None:
        self.last, self.field = record(name, text), ""
        self.found.append(self.last)

    def close(self, only_if_text: bool = False) -> None:
        """End the section. With `only_if_text` it may be a mere chapter of what comes next."""
        section, body = self.section, self.body
        self.section, self.body, self.last, self.field = None, [], None, ""
        if section is None:
            return
        title = section["attributes"].get("Title", "")
        obliging = [at for at, each in enumerate(body) if each.stated or MODAL.search(each.text)]
        if MODAL.search(title) and not obliging:
            body, obliging = [Paragraph(section["attributes"].pop("Title")), *body], [0]
        if title and not self.certain and len(obliging) != 1:  # Such as "RS-232 ports".
            for each in body:
                self._plain(each)
            self.last = None
        elif obliging or not only_if_text or (body and not title):
            self._fill(section, body or [Paragraph(title)], obliging or [0])

    def _fill(self, section: Requirement, body: list[Paragraph], obliging: list[int]) -> None:
        """The text is what obliges, with its lists. The other paragraphs become notes."""
        text: list[str] = []
        notes: list[str] = []
        listing = False
        for at, each in enumerate(body):
            belongs = at in obliging or (listing and (each.item or bool(_ITEM.match(each.text))))
            listing = belongs
            (text if belongs else notes).append(each.text)
        section["text"] = "\n".join(text)
        if notes:
            section["attributes"].setdefault("Notes", "\n".join(notes))
        if section["text"]:
            self.found.append(section)


def _is_title(text: str) -> bool:
    """Whether the words after an identifier are a heading in all but style."""
    return len(text.split()) <= TITLE_WORDS and text[-1] not in ".:;!" and not MODAL.search(text)


def _from_table(grid: Grid) -> list[Requirement]:
    width = max(map(len, grid), default=0)
    rows = [row + [""] * (width - len(row)) for row in grid if any(row)]
    labels = [row[0] for row in rows]
    if width == 2 and columns_called(labels, ID_NAMES) and columns_called(labels, TEXT_NAMES):
        values = [[row[1] for row in rows]]  # The table may be a card for one requirement.
        (card,) = table_records(labels, values, text_column(labels, values) or 0)
        if " " not in card["id"] or MODAL.search(card["text"]):
            return [card]
    for at, header in enumerate(rows[: TITLE_ROWS + 1]):
        body = [row for row in rows[at + 1 :] if row != header]
        named = columns_called(header, (*TEXT_NAMES, *SURE_ID_NAMES))
        if named and (text := text_column(header, body)) is not None:
            found = [each for each in table_records(header, body, text) if each["text"]]
            obliging = [each for each in found if MODAL.search(each["text"])]
            # A glossary or a list of revisions has a "Description" too.
            sure = named != columns_called(header, ["description"])
            coded = 2 * len(obliging) >= len(found) and all(each["id"] for each in found)
            return found if sure or coded else obliging
    return [each for row in rows for each in _from_row(row)]


def _from_row(row: Sequence[str]) -> list[Requirement]:
    text = max(row[1:], key=sentence_likeness, default="")
    name, rest = split_label(row[0])
    if text and ((name and not rest) or (re.fullmatch(NUMBER, row[0]) and MODAL.search(text))):
        return [record(name or row[0], text)]
    return document_records(Paragraph(line) for cell in row for line in cell.splitlines())
