"""The ways in: files, and documents in memory. Each imports only what it needs."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from tropism.core.errors import InputError
from tropism.core.files import PathLike, suffix

if TYPE_CHECKING:
    from tropism.design.machines.network import Network
    from tropism.design.xmi import Inspection


def inspect(metamodel: PathLike, model: PathLike | None = None) -> "Inspection":
    """The classes of an `.ecore` file, the objects of a model, and the files not found."""
    from tropism.design import xmi

    return xmi.inspect(metamodel, model)


def build(document: Mapping[str, Any]) -> "Network":
    """The network that a dictionary describes, with the keys of a network's file."""
    from pydantic import ValidationError

    from tropism.core.documents import first_fault
    from tropism.design.machines.compiler import compile_network
    from tropism.design.machines.formats import Description
    from tropism.design.machines.rules import blame_on

    blame = blame_on(None)
    try:
        description = Description.model_validate(dict(document))
    except ValidationError as error:
        raise blame(*first_fault(error)) from None
    if description.behaviours:
        raise blame(["behaviours"], "a language is read from its file, by load(language, model)")
    return compile_network(description, blame)


def load(path: PathLike, model: PathLike | None = None) -> Any:
    """The `Network` of a file, or of a language's file and an XMI model; or an SCXML `Chart`."""
    if suffix(path) in (".ecore", ".xmi"):
        raise InputError(
            f"{path}: holds no behaviour; name the language's YAML file, then the model"
        )
    if suffix(path) in (".scxml", ".xml"):
        from tropism.design.machines.scxml import read_chart

        if model is not None:
            raise InputError(f"{path}: an SCXML chart takes no model")
        return read_chart(path)

    from tropism.core.documents import read_document
    from tropism.design.machines.compiler import compile_network
    from tropism.design.machines.formats import Description
    from tropism.design.machines.rules import blame_on

    description = read_document(path, Description)
    if not description.behaviours:
        if model is not None:
            raise InputError(f"{path}: is a network, not a language, so it takes no model")
        return compile_network(description, blame_on(path))
    if model is None:
        raise InputError(f"{path}: is a language; name an XMI model after it")

    from tropism.design.machines.languages import instantiate

    return instantiate(description, path, model)
