"""Requirements out: CSV, Excel and ReqIF."""

import re
import warnings
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, cast
from uuid import uuid4

from tropism.core.errors import InputError, InputWarning, needs_extra
from tropism.core.files import PathLike, suffix, write_bytes
from tropism.core.tables import write_table
from tropism.design.requirements.columns import ID_NAMES, LINKS, TEXT_NAMES, columns_called
from tropism.design.requirements.records import Specification
from tropism.design.requirements.reqif import TEXT, TOOL, Sourced
from tropism.design.requirements.reqif_copy import (
    as_archive,
    as_one_file,
    serialised,
    updated_roots,
)

MAX_CELL = 32_767
"""Excel holds no more characters in a cell."""

_NAMESPACE = "http://www.omg.org/spec/ReqIF/20110401/reqif.xsd"
_FOREIGN_ID = "ReqIF.ForeignID"
_NOT_IN_NAME = re.compile(r"^[^A-Za-z_]|[^A-Za-z0-9_.-]|_(?=x[0-9A-F])")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write(path: PathLike, specification: Specification) -> None:
    """Write requirements, whole or not at all.

    Parameters
    ----------
    path
        A name that ends in `.csv`, `.tsv`, `.xlsx`, `.reqif` or `.reqifz`.
    specification
        What `read` gave. If that came from ReqIF, written ReqIF keeps its hierarchy, types and
        XHTML, even after texts or values have been edited.

    Raises
    ------
    InputError
        If the format is unknown or cannot hold the requirements.
    """
    if suffix(path) in (".reqif", ".reqifz"):
        _write_reqif(path, specification)
    elif suffix(path) in (".csv", ".tsv", ".xlsx"):
        _write_sheet(path, specification)
    else:
        raise InputError(f"{path}: cannot write this format; end the name in .csv, .xlsx or .reqif")


def _write_reqif(path: PathLike, specification: Specification) -> None:
    packed, held = suffix(path) == ".reqifz", cast(object, specification)
    source = held.source if isinstance(held, Sourced) else None
    roots = updated_roots(source, specification) if source else None
    if source and roots:
        if packed:
            files = {name: serialised(root) for name, root in roots.items()}
            return write_bytes(path, as_archive(source.files | files))
        if len(source.files) > len(roots):
            message = f"{path}: cannot hold the attachments; write .reqifz to keep them"
            warnings.warn(message, InputWarning, stacklevel=3)
        return write_bytes(path, as_one_file(list(roots.values())))
    if source:
        message = f"{path}: is one flat list, since more than texts and values have been edited"
        warnings.warn(message, InputWarning, stacklevel=3)
    flat = _reqif(path, specification)
    return write_bytes(path, as_archive({f"{Path(path).stem}.reqif": flat}) if packed else flat)


def _write_sheet(path: PathLike, specification: Specification) -> None:
    records = specification["requirements"]
    targets: dict[str, list[str]] = {each["id"]: [] for each in records}
    for source, target in specification["relations"]:
        if source in targets:
            targets[source].append(target)
        else:
            message = f"{path}: has no row for the link from {source} to {target}"
            warnings.warn(message, InputWarning, stacklevel=3)
    names = list(dict.fromkeys(name for each in records for name in each["attributes"]))
    if all(each["attributes"].get(TEXT, "") in ("", each["text"]) for each in records):
        names = [name for name in names if name != TEXT]
    clashing = columns_called(names, (ID_NAMES[0], TEXT_NAMES[0], LINKS))
    header = [
        "id",
        "text",
        *(f"{n} (attribute)" if at in clashing else n for at, n in enumerate(names)),
    ]
    rows = [[e["id"], e["text"], *(e["attributes"].get(n, "") for n in names)] for e in records]
    if any(targets.values()):
        header.append(LINKS)
        rows = [[*row, "\n".join(targets[row[0]])] for row in rows]
    for row in rows if suffix(path) == ".xlsx" else ():
        if max(map(len, row)) > MAX_CELL:
            raise InputError(
                f"{path}: {row[0]} passes Excel's limit of {MAX_CELL:,} characters in a cell; "
                "write .csv or .reqif"
            )
    write_table(path, header, rows)


def _xml_name(name: str) -> str:
    """An identifier as the schema wants it.

    >>> _xml_name("SYS-1"), _xml_name("007")
    ('SYS-1', '_x30_07')
    """
    return _NOT_IN_NAME.sub(lambda found: f"_x{ord(found[0]):X}_", name)


class _Builder:
    """Makes ReqIF elements. `own` turns a word into an identifier that no other file has."""

    def __init__(self) -> None:
        with needs_extra("design"):
            from lxml import etree
        self.etree = etree
        self.now = datetime.now(UTC).isoformat(timespec="seconds")
        self.own = f"_{uuid4()}-{{}}".format

    def add(self, parent: Any, route: str, text: str | None = None, **attributes: str) -> Any:
        """A chain of new elements; the last gets the text and the attributes."""
        for tag in route.split("/"):
            parent = self.etree.SubElement(parent, f"{{{_NAMESPACE}}}{tag}")
        parent.text = text and _NOT_IN_XML.sub(" ", text)
        for key, value in attributes.items():
            parent.set(key.replace("_", "-"), _NOT_IN_XML.sub(" ", value))
        return parent

    def named(self, parent: Any, route: str, identifier: str, **attributes: str) -> Any:
        """`add` for an element that others refer to."""
        return self.add(parent, route, IDENTIFIER=identifier, LAST_CHANGE=self.now, **attributes)


def _reqif(path: PathLike, specification: Specification) -> bytes:
    records, xml = specification["requirements"], _Builder()
    for name, times in Counter(each["id"] for each in records).items():
        if times > 1:
            raise InputError(f'{path}: {times} requirements are called "{name}"; rename them')
    values = [{_FOREIGN_ID: e["id"], **e["attributes"], TEXT: e["text"]} for e in records]
    names = dict.fromkeys(name for each in values for name in each)
    fields = {name: xml.own(f"attribute-{at}") for at, name in enumerate(names)}
    root = xml.etree.Element(f"{{{_NAMESPACE}}}REQ-IF", nsmap={None: _NAMESPACE})
    header = xml.add(root, "THE-HEADER/REQ-IF-HEADER", IDENTIFIER=xml.own("header"))
    facts = {"CREATION-TIME": xml.now, "REQ-IF-TOOL-ID": TOOL, "REQ-IF-VERSION": "1.0"}
    for tag, text in {**facts, "SOURCE-TOOL-ID": TOOL, "TITLE": Path(path).stem}.items():
        xml.add(header, tag, text)
    content = xml.add(root, "CORE-CONTENT/REQ-IF-CONTENT")
    longest = max((len(text) for each in values for text in each.values()), default=0)
    _add_types(xml, content, fields, max(longest, MAX_CELL))
    objects, links = xml.add(content, "SPEC-OBJECTS"), xml.add(content, "SPEC-RELATIONS")
    route = "SPECIFICATIONS/SPECIFICATION"
    outline = xml.named(content, route, xml.own("outline"), LONG_NAME=Path(path).stem)
    xml.add(outline, "TYPE/SPECIFICATION-TYPE-REF", xml.own("document"))
    children = xml.add(outline, "CHILDREN")
    for at, (each, attributes) in enumerate(zip(records, values, strict=True)):
        element = xml.named(objects, "SPEC-OBJECT", _xml_name(each["id"]))
        xml.add(element, "TYPE/SPEC-OBJECT-TYPE-REF", xml.own("requirement"))
        held = xml.add(element, "VALUES")
        for name, text in attributes.items():
            value = xml.add(held, "ATTRIBUTE-VALUE-STRING", THE_VALUE=text)
            xml.add(value, "DEFINITION/ATTRIBUTE-DEFINITION-STRING-REF", fields[name])
        place = xml.named(children, "SPEC-HIERARCHY", xml.own(f"place-{at}"))
        xml.add(place, "OBJECT/SPEC-OBJECT-REF", _xml_name(each["id"]))
    for at, (source, target) in enumerate(specification["relations"]):
        link = xml.named(links, "SPEC-RELATION", xml.own(f"link-{at}"))
        xml.add(link, "TYPE/SPEC-RELATION-TYPE-REF", xml.own("link"))
        xml.add(link, "SOURCE/SPEC-OBJECT-REF", _xml_name(source))
        xml.add(link, "TARGET/SPEC-OBJECT-REF", _xml_name(target))
    return bytes(
        xml.etree.tostring(root, encoding="UTF-8", xml_declaration=True, pretty_print=True)
    )


def _add_types(xml: _Builder, content: Any, fields: dict[str, str], longest: int) -> None:
    route = "DATATYPES/DATATYPE-DEFINITION-STRING"
    xml.named(content, route, xml.own("text"), LONG_NAME="Text", MAX_LENGTH=str(longest))
    types = xml.add(content, "SPEC-TYPES")
    kind = xml.named(types, "SPEC-OBJECT-TYPE", xml.own("requirement"), LONG_NAME="Requirement")
    definitions = xml.add(kind, "SPEC-ATTRIBUTES")
    for name, identifier in fields.items():
        field = xml.named(definitions, "ATTRIBUTE-DEFINITION-STRING", identifier, LONG_NAME=name)
        xml.add(field, "TYPE/DATATYPE-DEFINITION-STRING-REF", xml.own("text"))
    xml.named(types, "SPEC-RELATION-TYPE", xml.own("link"), LONG_NAME="Link")
    xml.named(types, "SPECIFICATION-TYPE", xml.own("document"), LONG_NAME="Document")
