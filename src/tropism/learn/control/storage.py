"""Saving a controller with its model, and opening it."""

from pydantic import ValidationError

from tropism.core.errors import InputError
from tropism.core.files import PathLike, read_model, write_model
from tropism.learn.control.mpc import Controller
from tropism.learn.control.specification import Specification
from tropism.learn.identification.storage import model_from

FORMAT, VERSION = "controller", 1


def save_controller(controller: Controller, path: PathLike) -> None:
    """Write the model and the control file as one file. The state of a run is not saved."""
    content = {
        "model": controller.model.content(),
        "specification": controller.specification.model_dump(),
    }
    write_model(path, FORMAT, VERSION, content)


def load_controller(path: PathLike) -> Controller:
    """Open what `save_controller` or `tropism identify control` wrote, ready for its first step.

    Raises
    ------
    InputError
        If the file is no such controller, or is damaged.
    """
    content = read_model(path, FORMAT, VERSION)
    try:
        model, specification = content["model"], Specification(**content["specification"])
    except (KeyError, TypeError, ValidationError) as error:
        raise InputError(f"{path}: the saved controller is damaged") from error
    return Controller(model_from(model, path), specification)
