"""Telling a vocabulary's format, and the two flat formats of Annif."""

import json
import re
from collections.abc import Iterator, Sequence

from tropism.core.errors import InputError
from tropism.core.files import PathLike, read_text, reading, suffix
from tropism.text.ontology.concept import Concept, Records, language_rank
from tropism.text.ontology.mesh import read_mesh_text, read_mesh_xml
from tropism.text.ontology.obo import read_obo
from tropism.text.ontology.obographs import read_obographs
from tropism.text.ontology.parents import with_parents
from tropism.text.ontology.rdf import read_graph
from tropism.text.ontology.triples import parse_rdf, parse_xml

_HEAD_BYTES = 2**14
_XML = re.compile(rb"\W*<(\?xml|!DOCTYPE|!--|(\w+:)?(RDF|Ontology)\b|DescriptorRecordSet)")
_JSON = re.compile(r'\s*(\[\s*)?\{\s*["}]')
_OWL_TEXT = re.compile(r"(?m)^(?:Prefix|Ontology)(?:\(|: )")
_SYNTAXES = {".ttl": "TURTLE", ".nt": "TURTLE", ".n3": "TURTLE", ".trig": "TRIG", ".nq": "N_QUADS"}
_TURTLE = re.compile(r"(?im)^[ \t]*(@?(prefix|base)\s|<[^>\n]*>\s+(<[^>\n]*>|a)\s+[<\"_])")
_URI = re.compile(r"<[^\s<>]+>")
_QUOTED = re.compile(r'^"([^"]*)"$')
_FORMATS = (
    "OBO, OBO Graphs JSON, SKOS or OWL (Turtle, RDF/XML, OWL/XML, N-Triples, JSON-LD), "
    "MeSH (XML, text) or a table of uri and label"
)


def read_concepts(path: PathLike, language: str, parents: Sequence[str] | None) -> list[Concept]:
    """The records of a vocabulary in any known format, which is told by its content."""
    records = _records(path, language)
    if not any(concept.id and not concept.obsolete for concept in records.concepts):
        raise InputError(f"{path}: holds no concepts; expected {_FORMATS}")
    return with_parents(records, parents, path)


def _records(path: PathLike, language: str) -> Records:
    if suffix(path) in (".csv", ".xlsx", ".xls", ".ods"):
        return Records(list(_table(path, language)))
    with reading(path) as stream:
        head = stream.read(_HEAD_BYTES).replace(b"\0", b"")
    if _XML.match(head):
        if b"<DescriptorRecordSet" in head:
            return Records(read_mesh_xml(path))
        return read_graph(parse_xml(path), language)
    text = read_text(path)
    if suffix(path) in _SYNTAXES:
        return read_graph(parse_rdf(text, path, _SYNTAXES[suffix(path)]), language)
    if suffix(path) in (".json", ".jsonld") or _JSON.match(text):
        return _json(text, path, language)
    if re.search(r"(?m)^\*NEWRECORD", text[:_HEAD_BYTES]):
        return Records(read_mesh_text(text))
    if suffix(path) == ".obo" or re.search(r"(?m)^\[Term\]", text):
        return read_obo(text)
    if _OWL_TEXT.search(text[:_HEAD_BYTES]):
        raise InputError(
            f"{path}: is OWL in functional or Manchester syntax; save it as RDF/XML or Turtle"
        )
    if _TURTLE.search(text[:_HEAD_BYTES]):
        return read_graph(parse_rdf(text, path, "TURTLE"), language)
    if re.match(r'(?i)\s*"?uri"?[,;\t]', text):
        return Records(list(_table(path, language)))
    return Records(list(_lines(text, path)))


def _json(text: str, source: PathLike, language: str) -> Records:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source}: is not valid JSON: {error}") from error
    if isinstance(document, dict) and ("graphs" in document or "nodes" in document):
        return read_obographs(document, source)
    return read_graph(parse_rdf(text, source, "JSON_LD"), language)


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
