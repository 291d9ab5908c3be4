"""Identifiers and field names as they stand in running text."""

import re

from tropism.design.requirements.columns import (
    CODE,
    ID_NAMES,
    LINK_NAMES,
    MODAL,
    REVERSE_LINK_NAMES,
    TEXT_NAMES,
    column_name_key,
)

NUMBER = r"\d{1,9}(?:\.\d{1,9}){0,8}"

_CAPITALS = r"[A-Z]{2,20}(?:[-_][A-Z0-9]{1,20}){1,8}(?=[\])]?\s*:|\])"
_SPACED = rf"(?:[A-Z]{{1,6}}|Req\.?|Requirement) {NUMBER}(?=[\])]|\s*:|\s+[–—-]\s|$)"
_LABEL = re.compile(
    r"(?:(?:Requirement|Req\.?):? (?=[A-Za-z]))?"
    rf"[\[(]?(?P<id>{_SPACED}|{CODE}|{_CAPITALS}|{NUMBER})"
    r"(?P<mark>[\])]\s*[:–—-]?|\s*:|\s+[–—-](?=\s)|\.?(?=\s|$))\s*"
)
_TRAILING = re.compile(rf"[\[(](?P<id>{CODE})[\])]\.?$")
_OPENING = re.compile(r"[^\w]|A |[A-Z][a-z]|(?:the|an?|when|while|if|where|each|all|upon)\b")
_FIELD = re.compile(r"(?P<name>[A-Za-z][A-Za-z _.-]{0,30}):(?:\s+|$)")
_OTHER_FIELDS = """rationale justification reason note notes comment comments remark remarks example
    examples title priority status type category component source owner author version risk tags
    criticality verification validation verificationmethod verifiedby acceptancecriteria
    fitcriterion userstory needs"""
_FIELD_NAMES = {
    *map(column_name_key, (*ID_NAMES, *TEXT_NAMES, *LINK_NAMES, *REVERSE_LINK_NAMES)),
    *_OTHER_FIELDS.split(),
}


def split_label(text: str) -> tuple[str, str]:
    """Return the identifier that a paragraph starts with, if any, and the rest.

    >>> split_label("SYS-001: Keep logs."), split_label("RS-232 ports shall be isolated.")
    (('SYS-001', 'Keep logs.'), ('', 'RS-232 ports shall be isolated.'))
    """
    found = _LABEL.match(text)
    if not found:
        return "", text
    name, rest, marked = found["id"], text[found.end() :], found["mark"].strip(".")
    obliges = MODAL.search(rest)
    if name[0].isdigit():
        sure = obliges and (marked or _OPENING.match(rest))
    elif not re.search(r"\d", name):
        sure = obliges
    else:
        coded = re.search(r"[-_‑~]|[A-Z]\d\d", name) or (name.isupper() and " " not in name)
        named_subject = obliges and re.match(r"(?!shall|must|should)\w*[A-Z]", rest)
        opens = _OPENING.match(rest) or re.search(r"\D0\d", name) or not rest or named_subject
        sure = (coded and (marked or opens)) or (marked and obliges)
    return (name, rest) if sure else ("", text)


def split_trailing(text: str) -> tuple[str, str]:
    """Return the code in brackets that a text ends with, if any, and the rest."""
    found = _TRAILING.search(text, max(len(text) - 200, 0))
    return (found["id"], text[: found.start()].rstrip()) if found else ("", text)


def split_heading(text: str) -> tuple[str, str]:
    """Return the code that a heading starts or ends with, if any, and its title.

    >>> split_heading("3.1 oVEN101 Door"), split_heading("Door [SYS-3]")
    (('oVEN101', 'Door'), ('SYS-3', 'Door'))
    """
    title = re.sub(rf"^{NUMBER}\.?\s+", "", text)
    found = _LABEL.match(title)
    if found and not found["id"][0].isdigit():
        return found["id"], title[found.end() :]
    return split_trailing(title)


def family(code: str) -> str:
    """Return what the identifiers of one series share: their letters before a number or a break.

    >>> family("SYS-AB-12"), family("oVEN100.1")
    ('sys', 'oven')
    """
    return re.split(r"[\W\d_]", code, maxsplit=1)[0].casefold()


def is_field_name(name: str) -> bool:
    """Say whether a word such as "Rationale" names a field of a requirement."""
    return column_name_key(name) in _FIELD_NAMES


def split_field(text: str, any_name: bool = False) -> tuple[str, str]:
    """Return the name and the value of a line such as "Rationale: …"; no name for other text.

    With `any_name`, up to three words that we do not know as a field's name will do.
    """
    found = _FIELD.match(text)
    short = found and len(found["name"].split()) <= 3 and not MODAL.search(found["name"])
    if found and (is_field_name(found["name"]) or (any_name and short)):
        return found["name"].strip(), text[found.end() :]
    return "", text
