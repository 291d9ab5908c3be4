"""RDF in any of its syntaxes, and OWL/XML, as a graph of statements."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any
from urllib.parse import urljoin

from tropism.core.errors import InputError, needs_extra
from tropism.core.files import PathLike, read_bytes

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
RDFS = "http://www.w3.org/2000/01/rdf-schema#"
OWL = "http://www.w3.org/2002/07/owl#"
BLANK = "_:"

Value = tuple[str, str | None]
"""A node or a literal, and the literal's language: empty if it has none, and None for a node."""
Graph = dict[str, dict[str, list[Value]]]
"""The values of each subject, by predicate. The name of a blank node starts with `BLANK`."""

# Relative URIs need some base to be parsed; it is taken off again.
_BASE = "tropism://vocabulary/"
_XML = "{http://www.w3.org/XML/1998/namespace}"


def _graph(statements: Iterator[tuple[str, str, Value]]) -> Graph:
    graph: Graph = defaultdict(lambda: defaultdict(list))
    for subject, predicate, value in statements:
        graph[subject][predicate].append(value)
    return dict(graph)


def parse_rdf(content: bytes | str, source: PathLike, syntax: str) -> Graph:
    """The statements of a document. `syntax` is a name of `pyoxigraph.RdfFormat`."""
    with needs_extra("text"):
        from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, parse

    def value(node: Any) -> Value:
        if type(node) is NamedNode:
            return node.value.removeprefix(_BASE), None
        if type(node) is Literal:
            return node.value, node.language or ""
        return BLANK + (node.value if type(node) is BlankNode else ""), None

    form = getattr(RdfFormat, syntax)
    try:
        return _graph(
            (value(each.subject)[0], each.predicate.value, value(each.object))
            for each in parse(content, form, base_iri=_BASE, lenient=True)
        )
    except (SyntaxError, ValueError) as error:
        if isinstance(content, str) and re.search(r'"@context"\s*:\s*\[?\s*"', content):
            raise InputError(
                f'{source}: its "@context" is in another file, which is never fetched; '
                "put the context's own text in its place"
            ) from error
        raise InputError(f"{source}: is not valid {form.name}: {error.args[0]}") from error


def parse_xml(path: PathLike) -> Graph:
    """The statements of RDF/XML or OWL/XML.

    lxml writes out the entities that the file defines, since it bounds their growth and the RDF
    parser does not. An entity in another file is an error.
    """
    with needs_extra("text"):
        from lxml import etree

    parser = etree.XMLParser(resolve_entities="internal", no_network=True, remove_comments=True)
    try:
        root = etree.fromstring(read_bytes(path), parser)
    except etree.XMLSyntaxError as error:
        cause = " ".join(error.msg.split())
        raise InputError(f"{path}: is not well-formed XML: {cause}") from error
    if root.tag == f"{{{OWL}}}Ontology" and root.get(f"{{{RDF}}}about") is None:
        return _graph(_axioms(root))
    return parse_rdf(etree.tostring(root, encoding="utf-8"), path, "RDF_XML")


def _axioms(root: Any) -> Iterator[tuple[str, str, Value]]:
    """The classes, subclass axioms and annotations of OWL/XML, as RDF states them."""
    prefixes = {each.get("name"): each.get("IRI") for each in root.iterfind(f"{{{OWL}}}Prefix")}
    base = root.get(f"{_XML}base") or root.get("ontologyIRI") or ""

    def kind(element: Any) -> str:
        return str(element.tag).rpartition("}")[2]

    def name(element: Any) -> str:
        text = (element.text or "").strip()
        if short := element.get("abbreviatedIRI", text * (kind(element) == "AbbreviatedIRI")):
            prefix, _, local = short.partition(":")
            return f"{prefixes.get(prefix, prefix + ':')}{local}"
        iri = element.get("IRI", text)
        return str(base.rstrip("#") + iri if iri.startswith("#") else urljoin(base, iri))

    for number, axiom in enumerate(root):
        parts = [each for each in axiom if kind(each) != "Annotation"]
        match kind(axiom), *map(kind, parts):
            case "Declaration", "Class":
                yield name(parts[0]), RDF + "type", (OWL + "Class", None)
            case "SubClassOf", "Class", "Class":
                yield name(parts[0]), RDFS + "subClassOf", (name(parts[1]), None)
            case "SubClassOf", "Class", "ObjectSomeValuesFrom":
                if [*map(kind, parts[1])] == ["ObjectProperty", "Class"]:
                    restriction = f"{BLANK}{number}"
                    yield name(parts[0]), RDFS + "subClassOf", (restriction, None)
                    yield restriction, OWL + "onProperty", (name(parts[1][0]), None)
                    yield restriction, OWL + "someValuesFrom", (name(parts[1][1]), None)
            case "AnnotationAssertion", _, _, "Literal":
                literal = parts[2].text or "", parts[2].get(f"{_XML}lang", "")
                yield name(parts[1]), name(parts[0]), literal
            case "AnnotationAssertion", _, _, _:
                yield name(parts[1]), name(parts[0]), (name(parts[2]), None)
