"""Which column of a table, or attribute of a record, holds the identifier, the text or links."""

import logging
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain

from tropism.design.requirements.records import Requirement, record

SURE_ID_NAMES = ("id", "identifier", "req id", "requirement id", "uid", "key")
ID_NAMES = (
    *SURE_ID_NAMES,
    *("req no", "requirement no", "requirement number", "requirement identifier", "unique id"),
    *("object identifier", "ReqIF.ForeignID", "issue key", "work item id", "ref", "reference"),
    *("no", "#", "number", "req #", "requirement #", "absolute number"),
)
TEXT_NAMES = (
    *("text", "requirement", "description", "statement", "requirement text", "requirements"),
    *("requirement description", "requirement statement", "req text", "object text", "ReqIF.Text"),
    *("primary text", "shall statement"),
)
TITLE_NAMES = ("summary", "title", "name")
"""In a tracker, a short requirement may stand wholly in one of these, with no description."""
LINKS = "links to"
"""The column in which we write a record's targets, one on each line."""
LINK_NAMES = (
    *(LINKS, "links", "relations", "parent", "parents", "parent id", "parent ids", "parent uid"),
    *(
        "parent key",
        "parent req",
        "parent requirement",
        "parent requirements",
        "uplink",
        "upstream",
    ),
    *("parent requirement id", "trace", "traces", "trace to", "traces to", "traced to", "refines"),
    *("traced from", "traceability", "derived from", "derives from", "satisfies", "depends on"),
    *("implements", "covers", "outward issue link"),
)
REVERSE_LINK_NAMES = ("child", "children", "child ids", "child requirements", "satisfied by")
"""The columns that name the sources of links to their row."""

CODE = r"[A-Za-z][A-Za-z0-9]{0,19}(?:[-_.‑~][A-Za-z0-9]{1,30}){0,24}(?:(?<=\d)|(?<=\d[a-z]))"
"""A pattern for an identifier that starts with a letter and ends with a number."""
MODAL = re.compile(r"\b(?:shall|must|should)\b", re.IGNORECASE)

IDENTIFYING_SHARE = 0.8
"""A column under another name holds the identifiers if this share of its cells are codes,
most of them distinct."""

_CODED = re.compile(r"[^\W\d][^\s\d]*\d\S*|[A-Z]+ \d[\d.]*")
_NUMBERED_OR_JOINED = re.compile(r"[^\s\d]*\d\S*|[A-Z]+(?:[-_.][A-Z]+)+")
_SUGGESTS_AN_ID = re.compile(
    r"(?:id|identifier|key|no|nr|number|code|tag|name|label|#|req|requirements?)$"
)
_NOT_AN_ID = re.compile(
    r"parent|source|test|verif|valid|version|release|revision|date|time|created|updated|sprint"
    r"|priority|status|section|value|limit|author|owner|user|link|trace|child"
)


def sentence_likeness(text: str) -> tuple[bool, int]:
    """Greater for a text that obliges, then for one with more words."""
    return bool(MODAL.search(text)), sum(word[0].isalpha() for word in text.split())


@lru_cache(maxsize=4096)
def column_name_key(name: str) -> str:
    """Return a name without case, spacing, or what a tracker puts around it.

    >>> column_name_key("Custom field (Requirement ID)"), column_name_key("Parent(s)")
    ('requirementid', 'parent')
    """
    name = re.sub(r"^custom ?field\W*\((.*)\)_*$", r"\1", name.strip().casefold())
    return re.sub(r"[^\w#]|_", "", re.sub(r"\(s\)|(?<=link)\W*\(.*\)", "", name))


def columns_called(header: Sequence[str], names: Iterable[str]) -> list[int]:
    """Return the columns that have one of `names`, in the order of the names."""
    keys = [column_name_key(cell) for cell in header]
    return [
        at for name in map(column_name_key, names) for at, key in enumerate(keys) if key == name
    ]


def text_column(header: Sequence[str], rows: Sequence[Sequence[str]]) -> int | None:
    """Find the column of texts by its name, or else as the one in which most rows oblige."""

    def obligations(at: int) -> int:
        return sum(bool(MODAL.search(row[at])) for row in rows)

    named = columns_called(header, TEXT_NAMES)
    if named and any(row[at] for row in rows for at in named):
        return max(named, key=obligations) if len(named) > 1 else named[0]
    best = max(range(len(header)), key=obligations, default=None)
    if best is not None and 2 * obligations(best) > len(rows) and not MODAL.search(header[best]):
        return best
    return named[0] if named else None


def id_column(header: Sequence[str], rows: Sequence[Sequence[str]], text: int) -> int | None:
    """Find the column of identifiers by its name, or else by its distinct codes."""
    rows = [row for row in rows if row[text]] or rows
    least = max(IDENTIFYING_SHARE * len(rows), 1)

    def filled(at: int) -> int:
        return sum(bool(row[at]) for row in rows)

    def identifies(at: int, form: re.Pattern[str]) -> bool:
        codes = [row[at] for row in rows if form.fullmatch(row[at])]
        return len(codes) >= least and 2 * len(set(codes)) > len(codes)

    named = [at for at in columns_called(header, ID_NAMES) if at != text and filled(at)]
    sure = columns_called(header, SURE_ID_NAMES)
    keys = [column_name_key(name) for name in header]
    taken = {text, *columns_called(header, (*LINK_NAMES, *REVERSE_LINK_NAMES))}
    free = [at for at, key in enumerate(keys) if at not in taken and not _NOT_AN_ID.search(key)]
    suggestive = [at for at in free if _SUGGESTS_AN_ID.search(keys[at])]
    candidates = chain(
        (at for at in named if at in sure and 2 * filled(at) >= len(rows)),
        (at for at in named + suggestive if identifies(at, _CODED)),
        (at for at in free if at < text and identifies(at, _CODED)),
        named,
        (at for at in suggestive if identifies(at, _NUMBERED_OR_JOINED)),
    )
    return next(candidates, None)


def table_records(
    header: Sequence[str], rows: Sequence[Sequence[str]], text: int, source: str = ""
) -> list[Requirement]:
    """Make a record of each row, which is as wide as the header. `text` is the column of texts.

    With a `source`, the choice of columns is logged unless their names make it plain.
    """
    name = id_column(header, rows, text)
    roles = {"texts": text} | ({} if name is None else {"identifiers": name})
    if source and not set(roles.values()) <= {*columns_called(header, ("id", "text"))}:
        taken = " and ".join(f'the {role} from "{header[at]}"' for role, at in roles.items())
        logging.getLogger("tropism").info("%s: took %s", source, taken)
    others = [at for at in range(len(header)) if at not in (name, text)]
    titles = columns_called(header, TITLE_NAMES)
    return [
        record(
            "" if name is None else row[name],
            row[text] or next((row[at] for at in titles if MODAL.search(row[at])), ""),
            {header[at]: row[at] for at in others if row[at]},
        )
        for row in rows
    ]
