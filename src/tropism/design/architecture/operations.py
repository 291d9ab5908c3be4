"""The evolution operations, and changes, which are lists of them."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from tropism.core.documents import Location, fault, first_fault, read_data
from tropism.core.errors import InputError, unknown
from tropism.core.files import PathLike
from tropism.design.architecture.document import EndText, Name, Ports
from tropism.design.architecture.model import (
    ASSEMBLY,
    CONFIGURATION,
    SPECIFICATION,
    Component,
    Connection,
    End,
    Level,
    Model,
)
from tropism.design.architecture.relations import Relations
from tropism.design.architecture.results import Operation

_KEYS = {
    "add": {"name"},
    "remove": {"name"},
    "replace": {"name", "by"},
    "connect": {"client", "server"},
    "disconnect": {"client", "server"},
}


class _Operation(Ports):
    op: Literal["add", "remove", "replace", "connect", "disconnect"]
    level: Literal["specification", "configuration", "assembly"]
    name: Name | None = None
    kind: Name | None = Field(None, alias="class")
    by: Name | None = None
    client: EndText | None = None
    server: EndText | None = None

    def written(self) -> Operation:
        return self.model_dump(by_alias=True, exclude_unset=True)

    @model_validator(mode="after")
    def _has_its_keys(self) -> Self:
        given, adds = self.written().keys() - {"op", "level"}, self.op == "add"
        needed = _KEYS[self.op] | ({"class"} if adds and self.level == ASSEMBLY else set())
        optional = {"provides", "requires"} if adds and self.level == SPECIFICATION else set()
        for verb, keys in (("needs", needed - given), ("takes no", given - needed - optional)):
            if keys:
                raise ValueError(f'{self.op} in the {self.level} {verb} "{min(keys)}"')
        return self


def evolve(model: Model, operations: Iterable[Mapping[str, Any]]) -> Model:
    """Apply operations to a copy of a model.

    Parameters
    ----------
    model
        The architecture, which stays as it was.
    operations
        A change or a plan.

    Returns
    -------
    Model

    Raises
    ------
    InputError
        If an operation cannot be applied in its turn.
    """

    def refusal(location: Location, cause: str) -> InputError:
        index, *keys = location
        return InputError(": ".join([f"operation {int(index) + 1}", *map(str, keys), cause]))

    return _evolve(model, operations, refusal)[0]


def load_change(path: PathLike, model: Model) -> list[Operation]:
    """Read a change from a file.

    Parameters
    ----------
    path
        A list of operations in YAML or JSON.
    model
        The architecture that it is meant for.

    Returns
    -------
    list of dict
        The operations, as `plan` and `evolve` take them.

    Raises
    ------
    InputError
        If an operation cannot be applied in its turn. The message names its line.
    """
    data = read_data(path)
    if not isinstance(data, list | None):
        raise InputError(f"{path}: is not a change; expected a list of operations, each after a -")
    return _evolve(model, data or [], lambda location, cause: fault(path, location, cause))[1]


def _evolve(
    model: Model, operations: Iterable[Any], refusal: Callable[[Location, str], InputError]
) -> tuple[Model, list[Operation]]:
    changed, relations, done = model.copy(), Relations(model), []
    for index, each in enumerate(operations):
        try:
            read = _Operation.model_validate(each)
        except ValidationError as error:
            location, cause = first_fault(error)
            raise refusal((index, *location), cause) from None
        if stray := next(read.strays(model.interfaces), None):
            raise refusal((index, *stray[0]), stray[1])
        done.append(read.written())
        try:
            apply(changed, done[-1], relations)
        except InputError as error:
            raise refusal((index,), str(error)) from None
    return changed, done


def apply(model: Model, operation: Operation, relations: Relations) -> None:
    """Edit a model by one well-formed operation, or refuse and leave it as it is."""
    op, where = operation["op"], operation["level"]
    if where not in model.levels:
        raise InputError(f"the model has no {where}; give it an empty one: `{where}: {{}}`")
    level = model.levels[where]
    if op in ("connect", "disconnect"):
        client, server = End.parse(operation["client"]), End.parse(operation["server"])
        connection = Connection(client, server)
        if (connection in level.connections) == (op == "connect"):
            state = "already" if op == "connect" else "not"
            raise InputError(f"{client} is {state} connected to {server} in the {where}")
        if op == "connect":
            level.connections[connection] = None
        else:
            del level.connections[connection]
        return
    name = operation["name"]
    if op == "add":
        if name in level.components:
            raise InputError(f'the {where} already has a "{name}"')
        level.components[name] = (
            Component(name, operation.get("provides", {}), operation.get("requires", {}))
            if where == SPECIFICATION
            else _class(model, operation.get("class") or name)
        )
    elif name not in level.components:
        raise InputError(unknown(f"component of the {where}", name, level.components))
    elif op == "remove":
        for client, server in level.connections:
            if name in (client.component, server.component):
                raise InputError(f'"{name}" is in use; first disconnect {client} from {server}')
        del level.components[name]
    elif where == SPECIFICATION:
        raise InputError("a role cannot be replaced; remove it and add another")
    else:
        new = _class(model, operation["by"])
        if not relations.substitutes(new, level.components[name]):
            raise InputError(
                f'"{new.kind}" is no substitute for "{name}": it gives less or asks more'
            )
        if where == CONFIGURATION and new.kind in level.components:
            raise InputError(f'the {where} already has a "{new.kind}"')
        _replace(level, name, new.kind if where == CONFIGURATION else name, new)


def _class(model: Model, name: str) -> Component:
    if name not in model.repository:
        raise InputError(unknown("class", name, model.repository))
    return model.repository[name]


def _replace(level: Level, old: str, name: str, new: Component) -> None:
    def moved(end: End) -> End:
        return End(name, end.port) if end.component == old else end

    if name != old:
        level.components = {name if key == old else key: c for key, c in level.components.items()}
    level.components[name] = new
    level.connections = {
        Connection(*map(moved, each)) if old in (each[0][0], each[1][0]) else each: None
        for each in level.connections
        if each.client.component != old or each.client.port in new.requires
    }
