"""Which column of a table, or attribute of a record, holds the identifier and which the text."""

import re
from collections.abc import Iterable, Sequence

from tropism.design.requirements.records import Requirement, record

ID_NAMES = (
    *("id", "identifier", "req id", "requirement id", "key", "req no", "requirement no"),
    *("requirement number", "object identifier", "issue key", "ref", "reference", "no", "#"),
    "number",
)
TEXT_NAMES = (
    *("text", "requirement", "description", "statement", "requirement text", "requirements"),
    *("requirement description", "requirement statement", "req text", "object text", "ReqIF.Text"),
)
MODAL = re.compile(r"\b(?:shall|must|should)\b", re.IGNORECASE)


def sentence_likeness(text: str) -> tuple[bool, int]:
    """Greater for a text that obliges, then for one with more words."""
    return bool(MODAL.search(text)), sum(word[0].isalpha() for word in text.split())


def _key(name: str) -> str:
    return re.sub(r"[^\w#]|_", "", name.casefold())


def columns_called(header: Sequence[str], names: Iterable[str]) -> list[int]:
    """The columns that have one of `names`, in the order of the names."""
    keys = [_key(cell) for cell in header]
    return [at for name in map(_key, names) for at, key in enumerate(keys) if key == name]


def table_records(header: Sequence[str], rows: Sequence[Sequence[str]]) -> list[Requirement]:
    """A record for each row. The header has a text column, and the rows are as wide as it is."""

    def obligations(at: int) -> int:
        return sum(bool(MODAL.search(row[at])) for row in rows)

    texts, ids = columns_called(header, TEXT_NAMES), columns_called(header, ID_NAMES)
    text = max(texts, key=obligations) if len(texts) > 1 else texts[0]
    if not ids:  # "Requirement" beside "Description" often holds the identifier
        ids = [at for at in texts if all(re.fullmatch(r"\S*\d\S*", row[at]) for row in rows)]
    name = next((at for at in ids if at != text), None)
    others = [at for at in range(len(header)) if at not in (name, text)]
    return [
        record(
            "" if name is None else row[name],
            row[text],
            {header[at]: row[at] for at in others if row[at]},
        )
        for row in rows
    ]
