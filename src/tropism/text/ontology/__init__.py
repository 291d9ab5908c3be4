"""Thesauri and ontologies (OBO, SKOS, MeSH), and the semantic similarity of their concepts."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
