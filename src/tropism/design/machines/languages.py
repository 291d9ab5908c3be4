"""Modelling languages: each object of a model gets the machine of its class."""

from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tropism.core.errors import InputError, unknown
from tropism.core.files import PathLike
from tropism.design.machines.compiler import Member, compile_network
from tropism.design.machines.formats import Description
from tropism.design.machines.network import Network
from tropism.design.machines.rules import blame_on
from tropism.design.machines.terms import Subject
from tropism.design.xmi import Dangling, ModelObject, read_metamodel, read_objects


def instantiate(description: Description, path: PathLike, model: PathLike) -> Network:
    """The network of one model, in the language that was read from `path`."""
    blame = blame_on(path)
    metamodel = read_metamodel(Path(path).parent / str(description.metamodel))
    objects = read_objects(model, metamodel)
    extents: dict[str, list[Subject]] = {each.name: [] for each in metamodel.known.values()}
    for name in description.behaviours:
        if name not in extents:
            raise blame(("behaviours", name), unknown("class", name, extents))
    subjects, members = _subjects(objects, set(description.machines)), []
    for source, subject in subjects.items():
        subject.members = {name: _value(source, name, subjects) for name in source.eclass.features}
        for name in subject.classes:
            extents.setdefault(name, []).append(subject)
        behaving = [each for each in source.eclass.lineage if each.name in description.behaviours]
        for each in behaving:
            if not any(each in other.lineage[1:] for other in behaving):
                machine = description.behaviours[each.name]
                members.append(Member(subject, machine, ("behaviours", each.name)))
                break
    if not members:
        raise InputError(f"{model}: has no object of a class with a behaviour in {path}")
    return compile_network(description, blame, members, extents)


def _subjects(objects: list[ModelObject], taken: set[str]) -> dict[ModelObject, Subject]:
    """An object is called by its name, or else as `Class#1`; `#2` and on tell namesakes apart."""
    subjects, copies = {}, Counter[str]()
    for each in objects:
        given = each["name"] if "name" in each.eclass.features else None
        named = given and isinstance(given, str)
        stem = str(given) if named else each.eclass.name
        name = stem if named else f"{stem}#1"
        while name in taken:
            copies[stem] += 1
            name = f"{stem}#{copies[stem] + 1}"
        taken.add(name)
        subjects[each] = Subject(name, frozenset(above.name for above in each.eclass.lineage))
    return subjects


def _value(source: ModelObject, name: str, subjects: Mapping[ModelObject, Subject]) -> Any:
    """A feature's value. A faulty one is an error only for a language that reads it."""

    def converted(value: Any) -> Any:
        if isinstance(value, Dangling):
            raise InputError(
                f'{source.place}: "{name}" refers to "{value.uri}", which is not there'
            )
        return subjects[value] if isinstance(value, ModelObject) else value

    try:
        value = source[name]
        return [converted(each) for each in value] if isinstance(value, list) else converted(value)
    except InputError as error:
        return error
