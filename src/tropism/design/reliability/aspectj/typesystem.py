"""Java's types as values, and the answers that can be given about them before a program runs."""

from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple


class Verdict(IntEnum):
    """Ordered so that AND is `min` and OR is `max`."""

    NO = 0
    UNKNOWN = 1
    """A type that would decide it is not in the sources."""
    MAYBE = 2
    """Decided at run time."""
    YES = 3

    def negated(self) -> "Verdict":
        """A doubt stays a doubt."""
        return {NO: YES, YES: NO}.get(self, self)


NO, UNKNOWN, MAYBE, YES = Verdict


def sure(holds: object) -> Verdict:
    """YES or NO."""
    return YES if holds else NO


class Type(NamedTuple):
    """A type by its full name. A type `variable` goes by the name of its bound."""

    name: str
    arguments: tuple["Type", ...] = ()
    dimensions: int = 0
    variable: str = ""

    @property
    def primitive(self) -> bool:
        """Such as `int`, but not `int[]`."""
        return self.name in BOXES and not self.dimensions

    @property
    def erased(self) -> "Type":
        """What is left at run time."""
        return Type(self.name, (), self.dimensions)

    def nested(self, more: int) -> "Type":
        """The array with `more` dimensions, or with -1 its element."""
        dimensions = self.dimensions + more
        return self._replace(dimensions=dimensions) if known(self) and dimensions >= 0 else UNSEEN

    def bound(self, values: Mapping[str, "Type"]) -> "Type":
        """This type with `values` for its variables."""
        if self.variable in values:
            return values[self.variable].nested(self.dimensions)
        if not self.arguments:
            return self
        return self._replace(arguments=tuple(each.bound(values) for each in self.arguments))

    def boxed(self) -> "Type":
        """`Integer` for `int`."""
        return Type("java.lang." + BOXES[self.name]) if self.primitive else self

    def unboxed(self) -> "Type":
        """`int` for `Integer`."""
        return _UNBOXED.get(self.erased, self)


def known(kind: Type) -> bool:
    """Whether the type could be worked out."""
    return kind.name != "?"


BOXES = {
    "byte": "Byte",
    "short": "Short",
    "char": "Character",
    "int": "Integer",
    "long": "Long",
    "float": "Float",
    "double": "Double",
    "boolean": "Boolean",
    "void": "Void",
}
NUMBERS = list(BOXES)[:7]
_UNBOXED = {Type(name).boxed(): Type(name) for name in BOXES}
UNSEEN, NULL, VOID, INT, BOOLEAN = map(Type, ("?", "null", "void", "int", "boolean"))
OBJECT, STRING = Type("java.lang.Object"), Type("java.lang.String")


def widens(narrow: str, wide: str) -> bool:
    """Whether one primitive converts to another without a cast.

    >>> widens("int", "long"), widens("long", "int"), widens("byte", "char")
    (True, False, False)
    """
    numbers = narrow in NUMBERS and wide in NUMBERS and wide != "char"
    return narrow == wide or (numbers and NUMBERS.index(narrow) < NUMBERS.index(wide))
