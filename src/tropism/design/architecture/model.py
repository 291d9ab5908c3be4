"""An architecture: interfaces, a repository of classes, and up to three levels."""

from collections.abc import Container, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Final, NamedTuple

SPECIFICATION: Final = "specification"
CONFIGURATION: Final = "configuration"
ASSEMBLY: Final = "assembly"
LEVELS = (SPECIFICATION, CONFIGURATION, ASSEMBLY)


class End(NamedTuple):
    """One side of a connection."""

    component: str
    port: str

    def __str__(self) -> str:
        return f"{self.component}.{self.port}"

    @classmethod
    def parse(cls, text: str) -> "End":
        """Split at the last dot.

        >>> End.parse("org.shop.Cart.total")
        End(component='org.shop.Cart', port='total')
        """
        component, _, port = text.rpartition(".")
        return cls(component, port)


class Connection(NamedTuple):
    """From a required port to a provided one."""

    client: End
    server: End


class Finding(NamedTuple):
    """A rule that is broken. A subject is a component's name or an `End`."""

    rule: str
    level: str
    subjects: tuple[str | End, ...]

    @property
    def components(self) -> list[str]:
        """The subjects without their ports."""
        return [each if isinstance(each, str) else each.component for each in self.subjects]


@dataclass(frozen=True, eq=False)
class Component:
    """A role, class or instance, with the interface of each port. `kind` is an instance's class.

    A class with `realises` realises those roles and no others. An `external` role needs no class.
    `class_ports` maps an instance's own ports to those of its class, where the names differ.
    """

    kind: str
    provides: Mapping[str, str] = field(default_factory=dict)
    requires: Mapping[str, str] = field(default_factory=dict)
    needs: Mapping[str, float] = field(default_factory=dict)
    realises: tuple[str, ...] | None = None
    external: bool = False
    class_ports: Mapping[str, str] = field(default_factory=dict)

    def class_end(self, port: str) -> End:
        """The end in the configuration that a port of this instance stands for."""
        return End(self.kind, self.class_ports.get(port, port))


@dataclass
class Level:
    """Components by name, and connections as an ordered set."""

    components: dict[str, Component] = field(default_factory=dict)
    connections: dict[Connection, None] = field(default_factory=dict)


@dataclass(frozen=True)
class Interface:
    """Operations as written, and the interfaces that this one extends."""

    operations: tuple[str, ...] = ()
    extends: tuple[str, ...] = ()


@dataclass(frozen=True)
class Model:
    """`operations` holds each interface's own and inherited operations, without white space.

    `clashes` are the findings that only a reader can see, such as `name` and `cycle`, and that no
    operation mends. An `imported` model came from another tool's file.
    """

    name: str
    interfaces: Mapping[str, Interface]
    operations: Mapping[str, frozenset[str]]
    repository: Mapping[str, Component]
    levels: Mapping[str, Level]
    host: Mapping[str, float] = field(default_factory=dict)
    clashes: tuple[Finding, ...] = ()
    imported: bool = False

    def copy(self) -> "Model":
        """A model whose levels can be edited without touching this one."""
        levels = {
            name: Level(dict(level.components), dict(level.connections))
            for name, level in self.levels.items()
        }
        return replace(self, levels=levels)


def free_name(wish: str, taken: Container[str]) -> str:
    """The wish, or the wish with a number.

    >>> free_name("lamp", {"lamp", "lamp2"})
    'lamp3'
    """
    return next(name for n in count(1) if (name := f"{wish}{n if n > 1 else ''}") not in taken)
