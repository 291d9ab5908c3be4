"""Thesauri and ontologies (OBO, SKOS, MeSH), and the semantic similarity of their concepts."""

from tropism.text.ontology.concept import Concept
from tropism.text.ontology.ontology import Ontology

__all__ = ["Concept", "Ontology"]
