"""Properties as terms, ready for the checker."""

from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from pydantic import ValidationError

from tropism.core.documents import Location, fault, first_fault
from tropism.core.errors import InputError, unknown
from tropism.core.files import PathLike
from tropism.design.machines.formats import Properties, Property
from tropism.design.machines.results import BUILT_IN
from tropism.design.machines.terms import Lowering, Subject, Term, join, number

Blame = Callable[[Location, str], InputError]


@dataclass(frozen=True)
class Rule:
    """A property. It holds if each of its `terms` does: one for each object that it is about."""

    kind: str
    terms: Sequence[Any]
    fair: bool


def blame_on(path: PathLike | None) -> Blame:
    """Makes errors that name the field, and the file and line if there is a file."""
    if path is None:
        return lambda at, cause: InputError(f"{'.'.join(map(str, at)) or 'network'}: {cause}")
    return lambda at, cause: fault(path, at, cause)


@contextmanager
def blaming(blame: Blame, *location: str | int, subject: Subject | None = None) -> Iterator[None]:
    """Give the errors of a block their place."""
    try:
        yield
    except InputError as error:
        about = f" (for {subject.name})" if subject and subject.classes else ""
        raise blame(location, f"{error}{about}") from None


@dataclass(frozen=True)
class Vocabulary:
    """The `names` that properties may read, and the objects of each class of a language."""

    names: dict[str, Any]
    extents: Mapping[str, Sequence[Subject]] = field(default_factory=dict)

    def rules(self, properties: Mapping[str, Property], blame: Blame) -> dict[str, Rule]:
        """Properties as rules."""
        rules, lowering = {}, Lowering()
        for name, given in properties.items():
            kind, terms = given.kind, []
            if name in BUILT_IN:
                raise blame(("properties", name), "is the name of a built-in result; rename it")
            if given.subject is not None and given.subject not in self.extents:
                cause = unknown("class", given.subject, self.extents)
                raise blame(("properties", name, "for"), cause)
            subjects = [None] if given.subject is None else self.extents[given.subject]
            for subject in subjects:
                scope = ChainMap({"self": subject} if subject else {}, self.names)
                with blaming(blame, "properties", name, kind, subject=subject):
                    term = lowering.formula(getattr(given, kind), scope, temporal=kind == "ltl")
                    terms.append(term if isinstance(term, Term) else bool(number(term)))
            joined = [join("and", iter(terms))] if kind == "always" else terms
            rules[name] = Rule(kind, joined, given.fairness == "weak")
        return rules

    def read(self, properties: Mapping[str, Any] | None) -> dict[str, Rule]:
        """Rules from properties written as in a file."""
        try:
            checked = Properties.model_validate({"properties": properties})
        except ValidationError as error:
            raise blame_on(None)(*first_fault(error)) from None
        return self.rules(checked.properties, blame_on(None))
