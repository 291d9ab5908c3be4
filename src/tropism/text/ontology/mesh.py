"""MeSH descriptors, as NLM publishes them in XML and in `*NEWRECORD` text."""

import re
import warnings
from collections.abc import Iterator
from typing import Any

from tropism.core.errors import InputError, InputWarning, needs_extra
from tropism.core.files import PathLike, reading
from tropism.text.ontology.concept import Concept

_FIELD = re.compile(r"^[ \t]*(MH|UI|MN|ENTRY|PRINT ENTRY) ?= ?([^|\n]*)", re.MULTILINE)

Descriptor = tuple[Concept, list[str]]
"""A concept with no parents yet, and its tree numbers."""


def read_mesh_text(text: str) -> list[Concept]:
    """The records of a file such as `d2024.bin`."""
    descriptors = []
    for record in text.split("*NEWRECORD")[1:]:
        fields: dict[str, list[str]] = {"MH": [], "UI": [], "MN": [], "ENTRY": []}
        for name, value in _FIELD.findall(record):
            fields[name[-5:]].append(value.strip())
        id, label = (next(iter(fields[name]), "") for name in ("UI", "MH"))
        descriptors.append((Concept(id, label, fields["ENTRY"]), fields["MN"]))
    return _linked(descriptors)


def read_mesh_xml(path: PathLike) -> list[Concept]:
    """The records of a file such as `desc2024.xml`, which is too large to hold as one tree."""
    return _linked(list(_xml_descriptors(path)))


def _xml_descriptors(path: PathLike) -> Iterator[Descriptor]:
    with needs_extra("text"):
        from lxml import etree

    with reading(path) as stream:
        events = etree.iterparse(
            stream, ("start", "end"), tag="DescriptorRecord", resolve_entities="internal"
        )
        record = None
        try:
            for event, record in events:
                if event == "end":
                    yield _descriptor(record)
                    record.clear()
        except etree.XMLSyntaxError as error:
            if record is None or error.code != etree.ErrorTypes.ERR_TAG_NOT_FINISHED:
                raise InputError(f"{path}: is not well-formed XML: {error.msg}") from error
            message = f"{path}: is cut short at line {error.lineno}; read as far as that"
            warnings.warn(message, InputWarning, stacklevel=2)
            if len(record):
                *_, last = record.iter()
                last.text = None  # it may stop in the middle of a word
                yield _descriptor(record)


def _descriptor(record: Any) -> Descriptor:
    terms, numbers = (
        [each.text.strip() for each in record.iterfind(place) if each.text]
        for place in ("ConceptList/Concept/TermList/Term/String", "TreeNumberList/TreeNumber")
    )
    id, label = (record.findtext(place, "") for place in ("DescriptorUI", "DescriptorName/String"))
    return Concept(id.strip(), label.strip(), terms), numbers


def _linked(descriptors: list[Descriptor]) -> list[Concept]:
    """A parent owns one of the concept's tree numbers less its last part."""
    owners = {number: concept.id for concept, numbers in descriptors for number in numbers}
    concepts = []
    for concept, numbers in descriptors:
        above = [number.rpartition(".")[0] for number in numbers if "." in number]
        concepts.append(concept._replace(parents=[owners.get(each, each) for each in above]))
    return concepts
