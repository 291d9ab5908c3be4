"""Opening a saved model. Kernels trust their indices, so every shape is checked here."""

import math
from typing import Any

import numpy as np

from tropism.core.errors import InputError
from tropism.core.files import PathLike, read_model
from tropism.learn.identification.arrays import Array
from tropism.learn.identification.member import Member
from tropism.learn.identification.model import FORMAT, VERSION, Estimate, Model, Scaling, Summary
from tropism.learn.identification.refine import Dynamics
from tropism.learn.identification.starts import MAX_DELAY
from tropism.learn.identification.statespace import Network, StateSpace


def load_model(path: PathLike) -> Model:
    """The model that `Model.save` or `tropism identify fit` wrote, in this or an earlier version.

    Raises
    ------
    InputError
        If the file is no such model, or is damaged.
    """
    return model_from(read_model(path, FORMAT, VERSION), path)


def model_from(content: dict[str, Any], path: PathLike) -> Model:
    """The model of which `Model.content` gave this, as read back from `path`."""
    try:
        return _model(content)
    except (KeyError, TypeError, ValueError, AttributeError, IndexError, OverflowError) as error:
        raise InputError(f"{path}: the saved model is damaged ({error})") from error


def _model(content: dict[str, Any]) -> Model:
    saved, k, m = content["summary"], len(content["inputs"]), len(content["outputs"])
    estimates = {
        name: Estimate(each["value"], math.inf if each["std"] is None else each["std"])
        for name, each in saved["parameters"].items()
    }
    paths = {
        key: {name: _array(path, -1) for name, path in saved[key].items()}
        for key in ("tracked", "tracked_std")
    }
    summary = Summary(**saved | paths | {"parameters": estimates, "dt": float(saved["dt"])})
    members = [_member(each, k, m, summary.dt) for each in content["members"]]
    if not members or not summary.dt > 0:
        raise ValueError("no member, or no period")
    scalings = [
        Scaling(_array(content[key]["centre"], size), _array(content[key]["scale"], size))
        for key, size in (("input_scaling", k), ("output_scaling", m))
    ]
    span = content.get("input_range")
    return Model(
        summary,
        [str(name) for name in content["inputs"]],
        [str(name) for name in content["outputs"]],
        range(k + 1)[content["driving"]],
        [range(k)[index] for index in content["schedule"]],
        _array(content["operating_point"], k),
        _array(content["input_spread"], k),
        scalings[0],
        scalings[1],
        members,
        input_range=None if span is None else _array(span, 2, k),
    )


def _array(values: Any, *shape: int) -> Array:
    array = np.array(values, dtype=np.float64).reshape(shape)
    if not np.isfinite(array).all():
        raise ValueError("a number is missing")
    return array


def _span(values: Any, size: int) -> Array:
    """Lower and upper ends, in which JSON's null stands for no end."""
    ends = np.array(values, dtype=np.float64).reshape(2, size)
    return np.where(np.isnan(ends), [[-np.inf], [np.inf]], ends)


def _member(saved: dict[str, Any], k: int, m: int, dt: float) -> Member:
    n, delays = len(saved["state_mean"]), _array(saved["delays"], k).astype(np.int64)
    if not n or ((delays < 0) | (delays > MAX_DELAY)).any():
        raise ValueError("no state, or an impossible delay")
    return Member(
        _dynamics(saved["dynamics"], n, k, m, dt),
        delays,
        _array(saved["state_mean"], n),
        _array(saved["state_covariance"], n, n),
        _array(saved["first_state"], n),
        _array(saved["noise"], m),
    )


def _dynamics(saved: dict[str, Any], n: int, k: int, m: int, dt: float) -> Dynamics:
    if "network" in saved:
        saved = saved["network"]
        units, terms = len(saved["shapes"]), len(saved["products"])
        factors = n + k + 1 + units
        products = _array(saved["products"], terms, 3).astype(np.int64)
        if ((products < 0) | (products >= factors)).any():
            raise ValueError("a product names no feature")
        network = Network(
            _array(saved["weights"], n + m, factors + terms),
            _array(saved["units"], units, n + k + 1),
            _array(saved["shapes"], units).astype(np.int64),
            products,
            _span(saved["reach"], factors),
            _span(saved["limits"], m),
        )
        return StateSpace.of(network)
    from tropism.learn.identification.equations import EquationsFile, translate
    from tropism.learn.identification.greybox import MAX_SUBSTEPS, GreyBox

    file, substeps = EquationsFile.model_validate(saved["equations"]), int(saved["substeps"])
    counts = len(file.states), len(file.inputs), len(file.outputs)
    if counts != (n, k, m) or not 0 < substeps <= MAX_SUBSTEPS:
        raise ValueError("the equations do not match the rest")
    equations, count = translate(file, lambda _, cause: InputError(cause)), len(file.parameters)
    parameters, sizes = _array(saved["parameters"], count), _array(saved["sizes"], count + n)
    return GreyBox(equations, parameters, sizes, dt, substeps)
