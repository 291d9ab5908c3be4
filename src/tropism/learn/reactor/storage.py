"""Saving a designed controller, and opening it."""

import os
from typing import TYPE_CHECKING

import numpy as np

from tropism.core.errors import InputError
from tropism.core.files import PathLike, read_model, write_model
from tropism.learn.reactor.baseline import PI
from tropism.learn.reactor.lpv import INPUTS, STATES, Lpv
from tropism.learn.reactor.signals import Controller

if TYPE_CHECKING:
    from tropism.learn.reactor.mpc import MPC

FORMAT, VERSION = "reactor", 1


def save_controller(controller: "MPC", path: PathLike) -> None:
    """Write the model, the bands and the tuned weights."""
    content = {
        "states": STATES,
        "inputs": INPUTS,
        "matrices": controller.model.matrices,
        "rmse": controller.model.rmse,
        "bands": controller.bands,
        "tunings": [tuning.model_dump() for tuning in controller.tunings],
    }
    write_model(path, FORMAT, VERSION, content)


def load_controller(path: PathLike) -> Controller:
    """The controller in a file, or the baseline for the name `pi`.

    Raises
    ------
    InputError
        If the file is no saved controller, or is damaged.
    """
    if os.fspath(path).lower() == "pi":
        return PI()
    from tropism.learn.reactor.mpc import MPC, Tuning

    content = read_model(path, FORMAT, VERSION)
    try:
        shape = 2, len(STATES), len(STATES) + len(INPUTS) + 1
        matrices = np.array(content["matrices"], dtype=np.float64).reshape(shape)
        bands = np.array(content["bands"], dtype=np.float64).reshape(2)
        if not np.isfinite(matrices).all() or not (bands >= 0).all():
            raise ValueError("a number is missing")
        tunings = [Tuning.model_validate(each) for each in content["tunings"]]
        return MPC(Lpv(matrices, np.array(content["rmse"], dtype=float)), bands.tolist(), tunings)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: the saved controller is damaged") from error
