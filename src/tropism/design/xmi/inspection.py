"""What a metamodel and a model hold."""

from collections import Counter
from typing import TypedDict

from tropism.core.files import PathLike
from tropism.design.xmi.ecore import read_metamodel
from tropism.design.xmi.objects import read_objects


class Inspection(TypedDict):
    """Each class's features, inherited too; objects by class; and the files not found."""

    classes: dict[str, list[str]]
    objects: dict[str, int]
    unresolved: list[str]


def inspect(metamodel: PathLike, model: PathLike | None = None) -> Inspection:
    """Read an `.ecore` file, and a model in its language if one is given."""
    read = read_metamodel(metamodel)
    objects = [] if model is None else read_objects(model, read)
    counts = Counter(each.eclass.name for each in objects if each.file == objects[0].file)
    classes: dict[str, list[str]] = {}
    for each in read.classes:
        name, copies = each.name, 1
        while name in classes:  # subpackages may reuse a name
            copies += 1
            name = f"{each.name}#{copies}"
        classes[name] = sorted(each.features)
    return {
        "classes": dict(sorted(classes.items())),
        "objects": dict(sorted(counts.items())),
        "unresolved": sorted(read.file.unresolved),
    }
