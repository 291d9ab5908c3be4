"""SKOS, with SKOS-XL labels, in Turtle, N-Triples or RDF/XML."""

from collections import defaultdict

from tropism.core.errors import InputError, needs_extra
from tropism.core.files import PathLike
from tropism.text.ontology.concept import OTHER_LANGUAGE, Concept, language_rank

_SKOS = "http://www.w3.org/2004/02/skos/core#"
_XL = "http://www.w3.org/2008/05/skos-xl#"
_LABELS = ("prefLabel", "altLabel", "hiddenLabel")
_PROPERTIES = {
    **{_SKOS + name: name for name in (*_LABELS, "broader", "narrower", "related")},
    **{_XL + name: f"xl:{name}" for name in (*_LABELS, "literalForm")},
    "http://www.w3.org/1999/02/22-rdf-syntax-ns#type": "type",
    "http://www.w3.org/2000/01/rdf-schema#label": "label",
    "http://www.w3.org/2002/07/owl#deprecated": "deprecated",
    "http://purl.org/dc/terms/isReplacedBy": "replaced_by",
}
# Relative URIs need some base to be parsed; it is taken off again.
_BASE = "tropism://vocabulary/"

Value = tuple[str, str | None]
"""A URI or a literal, and the literal's language."""
Graph = dict[str, dict[str, list[Value]]]


def read_skos(content: bytes | str, source: PathLike, language: str, xml: bool) -> list[Concept]:
    """The concepts: what is typed so, and what has no type but is labelled and linked as one."""
    graph = _graph(content, source, xml)
    linked = set()
    for subject, facts in list(graph.items()):
        for child, _ in facts.get("narrower", ()):
            graph.setdefault(child, {}).setdefault("broader", []).append((subject, None))
    for subject, facts in graph.items():
        for parent, _ in facts.get("broader", ()):
            linked |= {subject, parent}
    kind = (_SKOS + "Concept", None)
    typed = {subject for subject, facts in graph.items() if kind in facts.get("type", ())}
    return [
        _concept(subject, graph, language)
        for subject, facts in graph.items()
        if subject in typed
        or (
            "type" not in facts
            and ("prefLabel" in facts or not typed)
            and (subject in linked or ("prefLabel" in facts and not typed))
        )
    ]


def _graph(content: bytes | str, source: PathLike, xml: bool) -> Graph:
    with needs_extra("text"):
        from pyoxigraph import RdfFormat, parse

    graph: Graph = defaultdict(lambda: defaultdict(list))
    form = RdfFormat.RDF_XML if xml else RdfFormat.TURTLE
    try:
        for triple in parse(content, form, base_iri=_BASE, lenient=True):
            if name := _PROPERTIES.get(triple.predicate.value):
                subject, value = (
                    getattr(node, "value", "").removeprefix(_BASE)
                    for node in (triple.subject, triple.object)
                )
                graph[subject][name].append((value, getattr(triple.object, "language", None)))
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{source}: is not valid {form.name}: {error.args[0]}") from error
    return graph


def _concept(subject: str, graph: Graph, language: str) -> Concept:
    facts = graph[subject]

    def values(name: str) -> list[str]:
        return [value for value, _ in facts.get(name, ())]

    def labels(name: str) -> list[Value]:
        forms = (graph.get(node, {}).get("xl:literalForm", ()) for node in values(f"xl:{name}"))
        stated = [*facts.get(name, ()), *(form for each in forms for form in each)]
        return sorted(
            ((text.strip(), tag) for text, tag in stated if text.strip()),
            key=lambda label: (language_rank(label[1], language), label[1] or "", label[0]),
        )

    preferred = labels("prefLabel") or labels("label")
    every = preferred + labels("altLabel") + labels("hiddenLabel")
    label, chosen = every[0] if every else ("", None)
    return Concept(
        id=subject,
        label=label,
        synonyms=[
            text
            for text, tag in every[1:]
            if tag == chosen or language_rank(tag, language) < OTHER_LANGUAGE
        ],
        parents=values("broader"),
        related=values("related"),
        obsolete=any(each.lower() in ("true", "1") for each in values("deprecated")),
        replaced_by=values("replaced_by"),
    )
