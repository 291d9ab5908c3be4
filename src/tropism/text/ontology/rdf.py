"""The concepts of a graph: those of SKOS, with SKOS-XL and ISO 25964, and the classes of OWL."""

from collections import defaultdict
from collections.abc import Iterable

from tropism.text.ontology.concept import (
    OTHER_LANGUAGE,
    Concept,
    Link,
    Records,
    language_rank,
    obo_id,
)
from tropism.text.ontology.triples import BLANK, OWL, RDF, RDFS, Graph, Value

SKOS = "http://www.w3.org/2004/02/skos/core#"
OBO = "http://purl.obolibrary.org/obo/"
OBO_IN_OWL = "http://www.geneontology.org/formats/oboInOwl#"
REPLACED_BY = (OBO + "IAO_0100001", "http://purl.org/dc/terms/isReplacedBy")
ALTERNATIVE_ID = OBO_IN_OWL + "hasAlternativeId"

_XL = "http://www.w3.org/2008/05/skos-xl#"
_ISO = "http://purl.org/iso25964/skos-thes#"
_TYPE, _SUBCLASS = RDF + "type", RDFS + "subClassOf"
_ISO_KINDS = ("Generic", "Partitive", "Instantial")
_SYNONYMS = (
    *(f"{OBO_IN_OWL}has{scope}Synonym" for scope in ("Exact", "Narrow", "Broad", "Related", "")),
    OBO + "IAO_0000118",  # alternative label
)
_NO_CONCEPTS = (
    *(SKOS + name for name in ("ConceptScheme", "Collection", "OrderedCollection")),
    *(_ISO + name for name in ("ThesaurusArray", "ConceptGroup")),
    *(OWL + name for name in ("Ontology", "ObjectProperty", "AnnotationProperty")),
    *(_XL + "Label", RDF + "Property"),
)
_BUILT_IN = (SKOS, _XL, _ISO, OWL, RDF, RDFS, OBO_IN_OWL, BLANK)


class _Vocabulary:
    """A graph, read with the subclasses and subproperties that it declares."""

    def __init__(self, graph: Graph, language: str) -> None:
        self.graph, self.language = graph, language
        self._below: dict[str, list[str]] = defaultdict(list)
        for subject in graph:
            for above in self.values(subject, _SUBCLASS, RDFS + "subPropertyOf"):
                self._below[above].append(subject)
        self._label_properties = {
            name: self.refinements(SKOS + name) for name in ("prefLabel", "altLabel", "hiddenLabel")
        }
        self.broader, self.related = self._broader(), self._related()

    def values(self, subject: str, *predicates: str) -> list[str]:
        facts = self.graph.get(subject, {})
        return [value for each in predicates if each in facts for value, _ in facts[each]]

    def refinements(self, *names: str) -> list[str]:
        """Classes or properties, and all that the graph puts under them."""
        found, seen = list(names), set(names)
        for name in found:
            fresh = [each for each in self._below.get(name, ()) if each not in seen]
            found += fresh
            seen.update(fresh)
        return found

    def _pairs(self, predicate: str) -> Iterable[tuple[str, str]]:
        for subject, facts in self.graph.items():
            for value, _ in facts.get(predicate, ()):
                yield subject, value

    def _broader(self) -> dict[str, list[Link]]:
        """Each concept's links upward. Transitive ones count only where it has no direct one."""
        found: dict[str, list[Link]] = defaultdict(list)
        for kinds in (("", *_ISO_KINDS), ("Transitive",)):
            placed = set(found)
            for kind in kinds:
                space = _ISO if kind in _ISO_KINDS else SKOS
                upward = f"{space}broader{kind}"
                for predicate in self.refinements(upward):
                    for child, parent in self._pairs(predicate):
                        if child not in placed:
                            found[child].append(Link(predicate, parent))
                for predicate in self.refinements(f"{space}narrower{kind}"):
                    for parent, child in self._pairs(predicate):
                        if child not in placed:
                            found[child].append(Link(upward, parent))
        return dict(found)

    def _related(self) -> dict[str, list[str]]:
        """`skos:related` holds both ways, and `dct:relation` only as it is stated."""
        found = defaultdict(list)
        for predicate in self.refinements(SKOS + "related"):
            for one, other in self._pairs(predicate):
                found[one].append(other)
                found[other].append(one)
        for one, other in self._pairs("http://purl.org/dc/terms/relation"):
            found[one].append(other)
        return dict(found)

    def _typed(self, *classes: str) -> set[str]:
        kinds = set(self.refinements(*classes))
        return {subject for subject, kind in self._pairs(_TYPE) if kind in kinds}

    def skos_concepts(self) -> set[str]:
        """What is typed as a concept, and what is labelled and stands where only a concept can."""
        typed, others = self._typed(SKOS + "Concept"), self._typed(*_NO_CONCEPTS)
        linked = {*self.broader, *(link.target for each in self.broader.values() for link in each)}
        placed = linked | {each for pair in self._pairs(SKOS + "related") for each in pair}
        placed |= {top for _, top in self._pairs(SKOS + "hasTopConcept")}
        placed |= {s for name in ("topConceptOf", "inScheme") for s, _ in self._pairs(SKOS + name)}
        labelled = {each for each in self.graph if self._labels(each, "prefLabel")} - others
        labelled -= typed
        named = {each for each in placed - others if self.values(each, RDFS + "label")}
        found = typed | (placed & labelled) | (named & set(self.broader))
        # A class that is defined in another file is known by its members.
        kinds = {kind for each in found for kind in self.values(each, _TYPE)}
        kinds = {kind for kind in kinds if not kind.startswith(_BUILT_IN)}
        found |= {each for each in labelled if not kinds.isdisjoint(self.values(each, _TYPE))}
        if not typed:
            plain = {OWL + "NamedIndividual"}
            loose = {e for e in labelled | linked if plain.issuperset(self.values(e, _TYPE))}
            found |= loose
        return found

    def owl_classes(self) -> set[str]:
        """The named classes: those that are declared, and those that have a superclass."""
        declared = {s for s, kind in self._pairs(_TYPE) if kind in (OWL + "Class", RDFS + "Class")}
        for child, parent in self._pairs(_SUBCLASS):
            declared.add(child)
            if self.values(parent, RDFS + "label"):
                declared.add(parent)
        return {each for each in declared if not each.startswith(_BUILT_IN)}

    def _literals(self, subject: str, predicates: Iterable[str]) -> list[Value]:
        facts = self.graph.get(subject, {})
        return [
            value for each in predicates for value in facts.get(each, ()) if value[1] is not None
        ]

    def _labels(self, subject: str, name: str) -> list[Value]:
        stated = self._literals(subject, self._label_properties[name])
        for node in self.values(subject, _XL + name):
            stated += self._literals(node, [_XL + "literalForm"])
        return stated

    def _ranked(self, labels: list[Value]) -> list[Value]:
        return sorted(
            ((text.strip(), tag) for text, tag in labels if text.strip()),
            key=lambda label: (language_rank(label[1], self.language), label[1], label[0]),
        )

    def _names(self, subject: str) -> tuple[str, list[str]]:
        """The preferred label and the synonyms."""
        preferred = self._ranked(self._labels(subject, "prefLabel"))
        every = [
            *(preferred or self._ranked(self._literals(subject, [RDFS + "label"]))),
            *self._ranked(self._labels(subject, "altLabel") + self._literals(subject, _SYNONYMS)),
            *self._ranked(self._labels(subject, "hiddenLabel")),
        ]
        label, chosen = every[0] if every else ("", None)
        return label, [
            text
            for text, tag in every[1:]
            if tag == chosen or language_rank(tag, self.language) < OTHER_LANGUAGE
        ]

    def concept(self, subject: str, is_class: bool) -> Concept:
        """A concept's record. A class of an OBO ontology has the id that its OBO file gives it."""
        links = list(self.broader.get(subject, ()))
        parents = [link.target for link in links]
        superclasses = self.values(subject, _SUBCLASS) if is_class else []
        for above in superclasses:
            if not above.startswith(_BUILT_IN):
                parents.append(above)
            for relation in self.values(above, OWL + "onProperty"):
                links += [Link(relation, to) for to in self.values(above, OWL + "someValuesFrom")]
        for predicate, values in self.graph.get(subject, {}).items():
            if not predicate.startswith((RDF, RDFS, OWL)):
                links += [Link(predicate, value) for value, tag in values if tag is None]
        flags = {each.strip().lower() for each in self.values(subject, OWL + "deprecated")}
        short = obo_id if is_class else str
        return Concept(
            short(subject),
            *self._names(subject),
            parents=[short(each) for each in parents],
            related=[short(each) for each in self.related.get(subject, ())],
            aliases=self.values(subject, ALTERNATIVE_ID),
            obsolete=bool(flags & {"true", "1"}) or OBO_IN_OWL + "ObsoleteClass" in superclasses,
            replaced_by=[short(each) for each in self.values(subject, *REPLACED_BY)],
            links=[Link(name, short(to)) for name, to in links if not to.startswith(BLANK)],
        )


def read_graph(graph: Graph, language: str) -> Records:
    """The SKOS concepts of a graph, and its classes unless they are only the concepts' schema."""
    vocabulary = _Vocabulary(graph, language)
    concepts, classes = vocabulary.skos_concepts(), vocabulary.owl_classes()
    classes -= {kind for each in concepts for kind in vocabulary.values(each, _TYPE)}
    if len(concepts - classes) >= len(classes):
        classes &= concepts
    subjects = [each for each in graph if each in concepts or each in classes]
    subjects += sorted(concepts.difference(graph))
    records = [vocabulary.concept(each, each in classes) for each in subjects]
    relations = {link.relation for record in records for link in record.links}
    names = (RDFS + "label", OBO_IN_OWL + "shorthand")
    return Records(records, {each: vocabulary.values(each, *names) for each in relations})
