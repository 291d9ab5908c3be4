"""Reading ReqIF as tools really export it, which is not always as the schema says."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, cast

from tropism.core.errors import InputError
from tropism.core.files import PathLike, open_archive, parse_xml, read_bytes, suffix
from tropism.design.requirements.archives import member_bytes
from tropism.design.requirements.columns import sentence_likeness
from tropism.design.requirements.markup import markup_text
from tropism.design.requirements.records import MAX_UNPACKED, Specification, record

TEXT = "ReqIF.Text"
TOOL = "tropism"
"""In files from this tool, `_x30_` in an identifier stands for a character that XML forbids."""

_TYPES = ("STRING", "XHTML", "ENUMERATION", "INTEGER", "REAL", "BOOLEAN", "DATE")
_NAMED = ("{*}ENUM-VALUE", *(f"{{*}}ATTRIBUTE-DEFINITION-{each}" for each in _TYPES))
_VALUES = tuple(f"{{*}}ATTRIBUTE-VALUE-{each}" for each in _TYPES)
_ESCAPE = re.compile(r"_x([0-9A-F]{1,5})_")


class Source(NamedTuple):
    """The files of an archive by name, or the one file that is not packed."""

    path: PathLike
    files: dict[str, bytes]
    packed: bool

    def roots(self) -> dict[str, Any]:
        """Parse the ReqIF files. Beside a .reqif file, an .xml file is an attachment."""
        ending = ".reqif" if ".reqif" in map(suffix, self.files) else ".xml"
        parsed = {
            name: parse_xml(raw.lstrip(), f"{self.path}, {name}" if self.packed else self.path)
            for name, raw in self.files.items()
            if suffix(name) == ending
        }
        roots = {n: root for n, root in parsed.items() if root.tag.rpartition("}")[2] == "REQ-IF"}
        if not roots:
            cause = "holds no REQ-IF element; export it as ReqIF 1.0 or later"
            raise InputError(f"{self.path}: {cause}")
        return roots


class Sourced(dict[str, Any]):
    """A `Specification` that remembers its ReqIF, so that writing it back loses nothing."""

    source: Source


def read_reqif(path: PathLike) -> Specification:
    """Read a record for each `SPEC-OBJECT` of a file, or of all the files of an archive."""
    if suffix(path) in (".reqifz", ".zip"):
        with open_archive(path, MAX_UNPACKED) as archive:
            names = [name for name in archive.namelist() if not name.startswith("__MACOSX/")]
            source = Source(path, {name: member_bytes(archive, name, path) for name in names}, True)
    else:
        source = Source(path, {"content.reqif": read_bytes(path, MAX_UNPACKED)}, False)
    found = Sourced(specification_of(list(source.roots().values())))
    found.source = source
    return cast(Specification, found)


def specification_of(roots: Sequence[Any]) -> Specification:
    """Return the records and relations of parsed files."""
    names = _long_names(roots)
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
            values = _values(each, names)
            attributes = {name: _value(one, names, name != TEXT) for name, one in values.items()}
            text = attributes.get(TEXT, "")
            if values and not text and not ours:
                likeliest = max(values, key=lambda name: sentence_likeness(attributes[name]))
                text = _value(values[likeliest], names)
            for name, value in defaults.get(_reference(each, "TYPE"), {}).items():
                attributes.setdefault(name, value)
            name = restore(each.get("IDENTIFIER", ""))
            found["requirements"].append(record(name, text, attributes))
        found["relations"] += [
            [restore(_reference(link, end)) for end in ("SOURCE", "TARGET")]
            for link in root.iter("{*}SPEC-RELATION")
        ]
    return found


def values_of(roots: Sequence[Any]) -> Iterator[dict[str, Any]]:
    """Yield, for each record, the element that holds each of its attributes."""
    names = _long_names(roots)
    return (_values(each, names) for root in roots for each in root.iter("{*}SPEC-OBJECT"))


def _long_names(roots: Sequence[Any]) -> dict[str, str]:
    named = (each for root in roots for each in root.iter(*_NAMED) if each.get("LONG-NAME"))
    return {each.get("IDENTIFIER"): each.get("LONG-NAME") for each in named}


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


def _values(element: Any, names: Mapping[str, str]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for value in element.iter(*_VALUES):
        definition = _reference(value, "DEFINITION") or "value"
        name = names.get(definition, definition)
        values[f"{name} ({len(values) + 1})" if name in values else name] = value
    return values


def _value(value: Any, names: Mapping[str, str], with_deletions: bool = False) -> str:
    if (plain := value.get("THE-VALUE")) is not None:
        return str(plain)
    if (rich := value.find("{*}THE-VALUE")) is not None:
        return markup_text(rich, with_deletions)
    choices = ((each.text or "").strip() for each in value.iter("{*}ENUM-VALUE-REF"))
    return ", ".join(names.get(choice, choice) for choice in choices)
