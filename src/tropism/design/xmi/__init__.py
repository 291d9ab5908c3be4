"""XMI as Eclipse writes it: files and their references, Ecore metamodels, and typed models.

Without a metamodel, `XmiFile(path)` gives `lxml` elements, `type_name` their declared class and
`XmiFile.follow` the elements that a reference points to. With one, use `read_metamodel` and
`read_objects`.
"""

from tropism.design.xmi.ecore import EClass, Feature, Metamodel, read_metamodel
from tropism.design.xmi.files import Element, XmiFile, links, type_name
from tropism.design.xmi.inspection import Inspection, inspect
from tropism.design.xmi.objects import Dangling, ModelObject, read_objects

__all__ = [
    "Dangling",
    "EClass",
    "Element",
    "Feature",
    "Inspection",
    "Metamodel",
    "ModelObject",
    "XmiFile",
    "inspect",
    "links",
    "read_metamodel",
    "read_objects",
    "type_name",
]
