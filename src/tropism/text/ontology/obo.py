"""OBO flat files. Only the tags in use are parsed, so a fault in any other does no harm."""

import re
from collections import defaultdict
from collections.abc import Iterator

from tropism.text.ontology.concept import Concept

_STANZA = re.compile(r"^[ \t]*\[(\w+)\][ \t]*(?:!.*)?$", re.MULTILINE)
_TAG = re.compile(
    r"^[ \t]*(id|name|is_a|alt_id|is_obsolete|replaced_by|relationship"
    r"|(?:exact_|narrow_|broad_|related_)?synonym)[ \t]*:[ \t]*(\S.*)",
    re.MULTILINE,
)
_QUOTED = re.compile(r'"((?:[^"\\]|\\.)*)')
_ID = re.compile(r"(?:[^\s!{\\]|\\.)*")
# A name may hold braces of its own, as chemical names do; a modifier has `key=value` in them.
_TRAILER = re.compile(r"\s(?:!(?:\s.*)?|\{[\w:./#-]+ ?=[^{}]*\}\s*(?:!.*)?)$")
_ESCAPE = re.compile(r"\\(.)")


def _unescaped(text: str) -> str:
    if "\\" in text:
        text = _ESCAPE.sub(lambda found: " " if found[1] in "nWt" else found[1], text)
    return text.strip()


def _ids(values: list[str]) -> list[str]:
    return [_unescaped(found[0]) for value in values if (found := _ID.match(value)) and found[0]]


def read_obo(text: str) -> Iterator[Concept]:
    """The `[Term]` stanzas. `relationship: related_to ID` is a link across branches."""
    parts = _STANZA.split(text)
    for kind, body in zip(parts[1::2], parts[2::2], strict=True):
        if kind.lower() != "term":
            continue
        tags = defaultdict(list)
        for tag, value in _TAG.findall(body):
            tags["synonym" if tag.endswith("synonym") else tag].append(value)
        names = [_unescaped(_TRAILER.sub("", name)) for name in tags["name"]]
        quoted = [
            _unescaped(found[1]) for each in tags["synonym"] if (found := _QUOTED.match(each))
        ]
        links = [each.split(None, 1) for each in tags["relationship"]]
        yield Concept(
            id=next(iter(_ids(tags["id"])), ""),
            label=names[0] if names else "",
            synonyms=names[1:] + quoted,
            parents=_ids(tags["is_a"]),
            related=_ids([link[-1] for link in links if link[0] == "related_to"]),
            aliases=_ids(tags["alt_id"]),
            obsolete=any(each.lower().startswith("true") for each in tags["is_obsolete"]),
            replaced_by=_ids(tags["replaced_by"]),
        )
