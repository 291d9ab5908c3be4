from .concept import Concept as Concept
from .ontology import Ontology as Ontology
