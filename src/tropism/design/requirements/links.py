"""Links between requirements: reading them from attributes, and finding those to nothing."""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import lru_cache

from tropism.design.requirements.columns import (
    CODE,
    LINK_NAMES,
    LINKS,
    REVERSE_LINK_NAMES,
    SURE_ID_NAMES,
    columns_called,
)
from tropism.design.requirements.labels import NUMBER
from tropism.design.requirements.records import Finding, Requirement, Specification

_ALIASES = (*SURE_ID_NAMES, "issue key", "issue id", "ReqIF.ForeignID", "absolute number")
_REFERENCE = re.compile(rf"(?<![\w./-])(?:{CODE}|[A-Z]{{2,}}(?:[-_][A-Z]+)+)(?![\w/-]|\.\w)")


@lru_cache(maxsize=4096)
def _role(attribute: str) -> str:
    roles = {"targets": LINK_NAMES, "sources": REVERSE_LINK_NAMES, "alias": _ALIASES}
    return next((role for role, names in roles.items() if columns_called([attribute], names)), "")


def names_of(records: Sequence[Requirement]) -> dict[str, str]:
    """Map each name by which a link may call a record, such as its tracker's key, to its id."""
    aliases = {
        value: each["id"]
        for each in records
        for attribute, value in each["attributes"].items()
        if _role(attribute) == "alias"
    }
    return aliases | {each["id"]: each["id"] for each in records}


def stated_links(records: Sequence[Requirement]) -> list[list[str]]:
    """Return the links that attributes such as "Parent" state. Our own `links to` is taken out."""
    names, links = names_of(records), []
    for each in records:
        written = each["attributes"].pop(LINKS, "")
        links += [(each["id"], target) for target in written.splitlines()]
        for attribute, value in each["attributes"].items():
            if (role := _role(attribute)) in ("targets", "sources"):
                for other in (names.get(name, name) for name in _references(value, names)):
                    links.append((each["id"], other) if role == "targets" else (other, each["id"]))
    return [list(link) for link in dict.fromkeys(links)]


def _references(cell: str, known: Container[str]) -> Iterator[str]:
    """Known names, and what looks like an identifier. A remark such as "none" gives nothing."""
    for part in [cell] if cell in known else map(str.strip, re.split(r"[\n,;|]", cell)):
        if part in known or re.fullmatch(rf"(?!0$){NUMBER}|[A-Z]+ {NUMBER}", part):
            yield part
        else:
            yield from _REFERENCE.findall(part)


def dangling_links(specifications: Iterable[Specification]) -> list[Finding]:
    """Find the links with an end that none of the files holds."""
    files = list(specifications)
    known = {name for each in files for name in names_of(each["requirements"])}
    links = dict.fromkeys((one, other) for each in files for one, other in each["relations"])
    return [
        Finding(rule="dangling", subjects=list(link), details=absent)
        for link in links
        if (absent := [end for end in link if end not in known])
    ]
