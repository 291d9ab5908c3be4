"""OBO Graphs JSON, in which the OBO Foundry publishes its ontologies beside OBO and OWL."""

from collections import defaultdict
from typing import Any

from tropism.core.errors import InputError
from tropism.core.files import PathLike
from tropism.text.ontology.concept import Concept, Link, Records, obo_id
from tropism.text.ontology.rdf import ALTERNATIVE_ID, REPLACED_BY
from tropism.text.ontology.triples import OWL, RDFS

_IS_A = ("is_a", "subClassOf", "rdfs:subClassOf", RDFS + "subClassOf")


def read_obographs(document: Any, source: PathLike) -> Records:
    """The classes of every graph in a parsed document."""
    try:
        return _records(document.get("graphs", [document]))
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f'{source}: is not OBO Graphs JSON; expected "graphs", each with "nodes" that have an '
            '"id" and "edges" that have "sub", "pred" and "obj"'
        ) from error


def _stated(item: Any) -> list[tuple[str, str]]:
    values = (item.get("meta") or {}).get("basicPropertyValues") or ()
    return [(each.get("pred", ""), each.get("val", "")) for each in values]


def _records(graphs: Any) -> Records:
    links = defaultdict(list)
    for edge in (edge for graph in graphs for edge in graph.get("edges") or ()):
        conditional = any("gci_" in predicate for predicate, _ in _stated(edge))
        if not conditional and edge["obj"] != OWL + "Thing":
            links[edge["sub"]].append(Link(edge["pred"].strip(), obo_id(edge["obj"])))
    concepts, names = [], {}
    nodes = [node for graph in graphs for node in graph.get("nodes") or ()]
    # Where types are given, a node with none is the name of a subset, unless it has a superclass.
    untyped = not any(node.get("type") for node in nodes)
    for node in nodes:
        meta, label, own = node.get("meta") or {}, node.get("lbl") or "", links[node["id"]]
        is_class = untyped or any(link.relation in _IS_A for link in own)
        kind = node.get("type") or ("CLASS" if is_class else None)
        if kind == "PROPERTY":
            names[node["id"]] = [label.strip()]
        elif kind == "CLASS" and node["id"] != OWL + "Thing":
            concepts.append(
                Concept(
                    obo_id(node["id"]),
                    label.strip(),
                    synonyms=[each.get("val", "").strip() for each in meta.get("synonyms") or ()],
                    parents=[link.target for link in own if link.relation in _IS_A],
                    aliases=[obo_id(v) for key, v in _stated(node) if key == ALTERNATIVE_ID],
                    obsolete=meta.get("deprecated") is True,
                    replaced_by=[obo_id(v) for key, v in _stated(node) if key in REPLACED_BY],
                    links=[link for link in own if link.relation not in _IS_A],
                )
            )
    return Records(concepts, names)
