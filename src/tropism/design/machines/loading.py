"""The ways in: files, and documents in memory. Each imports only what it needs."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from tropism.core.errors import InputError
from tropism.core.files import PathLike, suffix

if TYPE_CHECKING:
    from tropism.design.machines.network import Network
    from tropism.design.xmi import Inspection


def inspect(metamodel: PathLike, model: PathLike | None = None) -> "Inspection":
    """List the classes of a metamodel, and count the objects of a model.

    Parameters
    ----------
    metamodel
        An `.ecore` file.
    model
        An XMI model in that language.

    Returns
    -------
    dict
        `classes` with their features, `objects` by class, and the `unresolved` files.

    Raises
    ------
    InputError
        If a file is not Ecore or XMI.
    """
    from tropism.design import xmi

    return xmi.inspect(metamodel, model)


def build(document: Mapping[str, Any]) -> "Network":
    """Compile a network that is held in memory.

    Parameters
    ----------
    document
        A dictionary with the keys of a network's file.

    Returns
    -------
    Network

    Raises
    ------
    InputError
        If the document is faulty. The message names the field.
    """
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
    """Read a network, a model in a language, or an SCXML chart.

    Parameters
    ----------
    path
        A network or a language in YAML, or an `.scxml` file.
    model
        For a language, an XMI model in it.

    Returns
    -------
    Network or Chart

    Raises
    ------
    InputError
        If a file is faulty. The message names the place.
    """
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
