"""Reading ReqIF as tools really export it, which is not always as the schema says."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from tropism.core.errors import InputError
from tropism.core.files import PathLike, open_archive, parse_xml, read_bytes, suffix
from tropism.design.requirements.archives import member_xml
from tropism.design.requirements.columns import sentence_likeness
from tropism.design.requirements.records import MAX_UNPACKED, Specification, record

TEXT = "ReqIF.Text"
TOOL = "tropism"
"""In files from this tool, `_x30_` in an identifier stands for a character that XML forbids."""

_TYPES = ("STRING", "XHTML", "ENUMERATION", "INTEGER", "REAL", "BOOLEAN", "DATE")
_NAMED = ("{*}ENUM-VALUE", *(f"{{*}}ATTRIBUTE-DEFINITION-{each}" for each in _TYPES))
_VALUES = tuple(f"{{*}}ATTRIBUTE-VALUE-{each}" for each in _TYPES)
_BLOCK = re.compile(r"br|hr|div|p|h[1-6]|li|[uod]l|d[td]|tr|table|caption|pre|blockquote|address")
_ESCAPE = re.compile(r"_x([0-9A-F]{1,5})_")


def read_reqif(path: PathLike) -> Specification:
    """A record for each `SPEC-OBJECT` of a file, or of all the files of an archive."""
    roots = _roots(path)
    names = {
        each.get("IDENTIFIER"): each.get("LONG-NAME")
        for root in roots
        for each in root.iter(*_NAMED)
        if each.get("LONG-NAME")
    }
    defaults = {
        kind.get("IDENTIFIER"): _defaults(kind, names)
        for root in roots
        for kind in root.iter("{*}SPEC-OBJECT-TYPE")
    }
    found: Specification = {"requirements": [], "relations": []}
    for root in roots:
        ours = root.findtext("{*}THE-HEADER/*/{*}SOURCE-TOOL-ID") == TOOL
        restore = _unescaped if ours else str
        for each in root.iter("{*}SPEC-OBJECT"):
            attributes = _attributes(each, names)
            text = attributes.get(TEXT)
            if not text and not ours:
                text = max(attributes.values(), key=sentence_likeness, default="")
            for name, value in defaults.get(_reference(each, "TYPE"), {}).items():
                attributes.setdefault(name, value)
            name = restore(each.get("IDENTIFIER", ""))
            found["requirements"].append(record(name, text or "", attributes))
        found["relations"] += [
            [restore(_reference(link, end)) for end in ("SOURCE", "TARGET")]
            for link in root.iter("{*}SPEC-RELATION")
        ]
    return found


def _roots(path: PathLike) -> list[Any]:
    if suffix(path) in (".reqifz", ".zip"):
        with open_archive(path, MAX_UNPACKED) as archive:
            names = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
            # Beside a .reqif file, an .xml file is an attachment.
            ending = ".reqif" if ".reqif" in map(suffix, names) else ".xml"
            roots = [member_xml(archive, name, path) for name in names if suffix(name) == ending]
    else:
        roots = [parse_xml(read_bytes(path, MAX_UNPACKED).lstrip(), path)]
    roots = [root for root in roots if root.tag.rpartition("}")[2] == "REQ-IF"]
    if not roots:
        raise InputError(f"{path}: holds no REQ-IF element; export it as ReqIF 1.0 or later")
    return roots


def _unescaped(name: str) -> str:
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), name)


def _reference(element: Any, role: str) -> str:
    return str(element.findtext(f"{{*}}{role}/*") or "").strip()


def _defaults(kind: Any, names: Mapping[str, str]) -> dict[str, str]:
    defaults = {}
    for value in kind.iterfind(".//{*}DEFAULT-VALUE/*"):
        definition = value.getparent().getparent().get("IDENTIFIER", "")
        defaults[names.get(definition, definition)] = _value(value, names)
    return defaults


def _attributes(element: Any, names: Mapping[str, str]) -> dict[str, str]:
    attributes: dict[str, str] = {}
    for value in element.iter(*_VALUES):
        definition = _reference(value, "DEFINITION") or "value"
        name = names.get(definition, definition)
        if name in attributes:
            name = f"{name} ({len(attributes) + 1})"
        attributes[name] = _value(value, names)
    return attributes


def _value(value: Any, names: Mapping[str, str]) -> str:
    if (plain := value.get("THE-VALUE")) is not None:
        return str(plain)
    if (rich := value.find("{*}THE-VALUE")) is not None:
        lines = (" ".join(line.split()) for line in "".join(_flow(rich)).split("\0"))
        return "\n".join(filter(None, lines))
    choices = ((each.text or "").strip() for each in value.iter("{*}ENUM-VALUE-REF"))
    return ", ".join(names.get(choice, choice) for choice in choices)


def _flow(element: Any) -> Iterator[str]:
    """The text of XHTML, with a NUL, which XML cannot hold, where a line ends."""
    tag = str(element.tag).rpartition("}")[2].lower()
    gap = "\0" if _BLOCK.fullmatch(tag) else " " if tag in ("td", "th", "object") else ""
    yield gap + (element.text or "")
    for child in element:
        yield from _flow(child)
        yield child.tail or ""
    yield gap
