"""Telling a vocabulary's format, and the two flat formats of Annif."""

import re
from collections.abc import Iterator

from tropism.core.errors import InputError
from tropism.core.files import PathLike, read_text, read_xml, reading, suffix
from tropism.text.ontology.concept import Concept, language_rank
from tropism.text.ontology.mesh import read_mesh_text, read_mesh_xml
from tropism.text.ontology.obo import read_obo
from tropism.text.ontology.skos import read_skos

_HEAD_BYTES = 2**14
_XML = re.compile(rb"\W*<(\?xml|!DOCTYPE|!--|(\w+:)?RDF\b|DescriptorRecordSet)")
_TURTLE = re.compile(r"(?im)^[ \t]*(@?(prefix|base)\s|<[^>\n]*>\s+(<[^>\n]*>|a)\s+[<\"_])")
_URI = re.compile(r"<[^\s<>]+>")
_QUOTED = re.compile(r'^"([^"]*)"$')
_FORMATS = "OBO, SKOS (Turtle, RDF/XML, N-Triples), MeSH (XML, text) or a table of uri and label"


def read_concepts(path: PathLike, language: str) -> list[Concept]:
    """The records of a vocabulary in any known format, which is told by its content."""
    concepts = _records(path, language)
    if not any(concept.id and not concept.obsolete for concept in concepts):
        raise InputError(f"{path}: holds no concepts; expected {_FORMATS}")
    return concepts


def _records(path: PathLike, language: str) -> list[Concept]:
    if suffix(path) in (".csv", ".xlsx", ".xls", ".ods"):
        return list(_table(path, language))
    with reading(path) as stream:
        head = stream.read(_HEAD_BYTES).replace(b"\0", b"")
    if _XML.match(head):
        if b"<DescriptorRecordSet" in head:
            return read_mesh_xml(path)
        return read_skos(_plain_xml(path), path, language, xml=True)
    text = read_text(path)
    if re.search(r"(?m)^\*NEWRECORD", text[:_HEAD_BYTES]):
        return read_mesh_text(text)
    if suffix(path) in (".ttl", ".nt", ".n3"):
        return read_skos(text, path, language, xml=False)
    if suffix(path) == ".obo" or re.search(r"(?m)^\[Term\]", text):
        return list(read_obo(text))
    if _TURTLE.search(text[:_HEAD_BYTES]):
        return read_skos(text, path, language, xml=False)
    if re.match(r'(?i)\s*"?uri"?[,;\t]', text):
        return list(_table(path, language))
    return list(_lines(text, path))


def _plain_xml(path: PathLike) -> bytes:
    """The document in UTF-8 with no DTD: the RDF parser sets no bound on entities."""
    root = read_xml(path)
    from lxml import etree

    etree.strip_elements(root, etree.Entity, with_tail=False)
    for element in root.iter():
        element.attrib.update(dict(element.attrib))  # writes out the entities that they hold
    return bytes(etree.tostring(root, encoding="utf-8"))


def _lines(text: str, source: PathLike) -> Iterator[Concept]:
    bracketed = re.search(r'(?m)(^|\t)[ "]*<\S+>[ "]*(\t|$)', text)
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        uri, *rest = (_QUOTED.sub(r"\1", cell.strip()) for cell in line.split("\t"))
        if not _URI.fullmatch(uri):
            if not rest:
                raise InputError(f"{source}, line {number}: has no tab; expected {_FORMATS}")
            if bracketed:
                raise InputError(f"{source}, line {number}: expected <uri>, a tab and a label")
        yield Concept(uri.strip("<>"), next(iter(rest), ""))


def _table(path: PathLike, language: str) -> Iterator[Concept]:
    from tropism.core.tables import read_table

    table = read_table(path, expect=("uri", "notation", "label", f"label_{language}"))
    ranks = {
        name: language_rank(found[1], language)
        for name in table.names
        if (found := re.fullmatch(r"(?i)label(?:[-_ ](\S+))?", name))
    }
    uris = table.texts("uri")
    if not ranks:
        raise InputError(f'{path}: has no column of labels; expected "label_{language}"')
    columns = [table.texts(name) for name in sorted(ranks, key=ranks.__getitem__)]
    for uri, *labels in zip(uris, *columns, strict=True):
        yield Concept(uri.strip("<>"), next(filter(None, labels), ""))
