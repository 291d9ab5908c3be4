"""OBO flat files. Only the tags in use are parsed, so a fault in any other does no harm."""

import re
from collections import defaultdict

from tropism.text.ontology.concept import Concept, Link, Records

_STANZA = re.compile(r"^[ \t]*\[(\w+)\][ \t]*(?:!.*)?$", re.MULTILINE)
_TAG = re.compile(
    r"^[ \t]*(id|name|is_a|alt_id|is_obsolete|replaced_by|relationship"
    r"|(?:exact_|narrow_|broad_|related_)?synonym)[ \t]*:[ \t]*(\S.*)",
    re.MULTILINE,
)
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)')
_ID = re.compile(r"(?:[^\s!{\\]|\\.)*")
# A name may hold braces of its own, as chemical names do; a modifier has `key=value` in them.
_TRAILER = re.compile(r"\s(?:!.*|\{[\w:./#-]+ ?=[^{}]*\}\s*(?:!.*)?)$")
_XREF = re.compile(r"^[ \t]*xref[ \t]*:[ \t]*(\S.*)", re.MULTILINE)
# A link that holds only under a condition (a general class inclusion), or that is said not to hold.
_CONDITION = re.compile(
    r"""[^!{]*\{(?:"(?:[^"\\]|\\.)*"|[^"}])*?"""
    r"""\b(?:gci_\w+\s*=|(?:maxC|c)ardinality\s*=\s*"?0\b)"""
)
_ESCAPE = re.compile(r"\\(.)")


def _unescaped(text: str) -> str:
    if "\\" in text:
        text = _ESCAPE.sub(lambda found: " " if found[1] in "nWt" else found[1], text)
    return text.strip()


def _ids(values: list[str]) -> list[str]:
    return [_unescaped(found[0]) for value in values if (found := _ID.match(value)) and found[0]]


def _unconditional(values: list[str]) -> list[str]:
    return [value for value in values if not _CONDITION.match(value)]


def _name(value: str) -> str:
    return _unescaped(_TRAILER.sub("", value))


def _concept(tags: dict[str, list[str]]) -> Concept:
    names = list(map(_name, tags["name"]))
    quoted = [_unescaped(found[1]) for each in tags["synonym"] if (found := _QUOTED.match(each))]
    stated = [each.split(None, 1) for each in _unconditional(tags["relationship"])]
    links = [Link(parts[0], target) for parts in stated for target in _ids(parts[1:])]
    return Concept(
        id=next(iter(_ids(tags["id"])), ""),
        label=names[0] if names else "",
        synonyms=names[1:] + quoted,
        parents=_ids(_unconditional(tags["is_a"])),
        related=[link.target for link in links if link.relation == "related_to"],
        aliases=_ids(tags["alt_id"]),
        obsolete=any(each.lower().startswith("true") for each in tags["is_obsolete"]),
        replaced_by=_ids(tags["replaced_by"]),
        links=links,
    )


def read_obo(text: str) -> Records:
    """The `[Term]` stanzas, and the names that `[Typedef]` stanzas give to relations."""
    concepts, relation_names = [], {}
    parts = _STANZA.split(re.sub("\xa0 ?", " ", text))  # as text copied from a web page has
    for kind, body in zip(parts[1::2], parts[2::2], strict=True):
        tags = defaultdict(list)
        for tag, value in _TAG.findall(body):
            tags["synonym" if tag.endswith("synonym") else tag].append(value)
        if kind.lower() == "term":
            concepts.append(_concept(tags))
        elif kind.lower() == "typedef":
            for id in _ids(tags["id"]):
                relation_names[id] = [*map(_name, tags["name"]), *_ids(_XREF.findall(body))]
    return Records(concepts, relation_names)
