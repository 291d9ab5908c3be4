"""ReqIF to ReqIF: the source's own XML is written, so hierarchy, types and XHTML all stay."""

import io
import zipfile
from typing import Any

from tropism.core.errors import needs_extra
from tropism.design.requirements.records import Requirement, Specification
from tropism.design.requirements.reqif import Source, specification_of, values_of

with needs_extra("design"):
    from lxml import etree

_SECTIONS = (
    *("DATATYPES", "SPEC-TYPES", "SPEC-OBJECTS", "SPEC-RELATIONS", "SPECIFICATIONS"),
    "SPEC-RELATION-GROUPS",
)
_XHTML = "{http://www.w3.org/1999/xhtml}"


def updated_roots(source: Source, specification: Specification) -> dict[str, Any] | None:
    """Return the source's XML files with any edited texts and values put in.

    The result is None if the edits go further than that, as when records were added or removed.
    """
    roots = source.roots()
    before = specification_of(list(roots.values()))
    olds, news = before["requirements"], specification["requirements"]
    if before["relations"] != specification["relations"] or len(olds) != len(news):
        return None
    for values, old, new in zip(values_of(list(roots.values())), olds, news, strict=True):
        if old != new and not _update(values, old, new):
            return None
    return roots


def _update(values: dict[str, Any], old: Requirement, new: Requirement) -> bool:
    if old["id"] != new["id"] or old["attributes"].keys() != new["attributes"].keys():
        return False
    changes = {k: v for k, v in new["attributes"].items() if v != old["attributes"][k]}
    if new["text"] != old["text"]:
        holder = next((name for name in values if old["attributes"][name] == old["text"]), "")
        changes[holder] = new["text"]
    for name, text in changes.items():
        if (value := values.get(name)) is None or not text.replace("\n", "").isprintable():
            return False
        if value.get("THE-VALUE") is not None:
            value.set("THE-VALUE", text)
        elif (rich := value.find("{*}THE-VALUE")) is not None:
            rich.clear()
            block = etree.SubElement(rich, f"{_XHTML}div")
            for line in text.split("\n"):
                etree.SubElement(block, f"{_XHTML}p").text = line
        else:
            return False
    return True


def serialised(root: Any) -> bytes:
    """Return an XML file's bytes."""
    return bytes(etree.tostring(root, encoding="UTF-8", xml_declaration=True))


def as_one_file(roots: list[Any]) -> bytes:
    """Join the files of an archive. What several of them define is kept once."""
    first, *others = roots
    content = first.find("{*}CORE-CONTENT/{*}REQ-IF-CONTENT")
    if others and content is not None:
        sections = []
        for name in _SECTIONS:
            section = etree.Element(content.tag.replace("REQ-IF-CONTENT", name))
            parts = [each for root in roots for each in root.iterfind(f"*/*/{{*}}{name}/*")]
            section.extend({each.get("IDENTIFIER"): each for each in parts}.values())
            sections.append(section)
        content[:] = sections
    return serialised(first)


def as_archive(files: dict[str, bytes]) -> bytes:
    """Pack files, given by their names."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()
