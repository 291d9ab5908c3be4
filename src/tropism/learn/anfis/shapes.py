"""The membership functions of `.fis` files, as logarithms so that far tails do not vanish."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

FARTHEST = 1e75
"""Distances, in widths, are cut here so that their fourth powers stay finite."""


def _gaussian(x: Floats, width: Any, centre: Any) -> Any:
    return -0.5 * np.clip((x - centre) / width, -FARTHEST, FARTHEST) ** 2


def _bell(x: Floats, width: Any, slope: float, centre: Any) -> Any:
    return -np.log1p(np.minimum(np.abs((x - centre) / width), FARTHEST) ** (2 * slope))


def _two_gaussians(x: Floats, rise: float, left: float, fall: float, right: float) -> Any:
    return _gaussian(np.minimum(x, left), rise, left) + _gaussian(np.maximum(x, right), fall, right)


def _sigmoid(x: Floats, slope: float, centre: float) -> Any:
    return -np.logaddexp(0, slope * (centre - x))


def _sigmoid_difference(x: Floats, *both: float) -> Any:
    return np.log(np.abs(np.exp(_sigmoid(x, *both[:2])) - np.exp(_sigmoid(x, *both[2:]))))


def _sigmoid_product(x: Floats, *both: float) -> Any:
    return _sigmoid(x, *both[:2]) + _sigmoid(x, *both[2:])


def _ramp(x: Floats, foot: float, top: float) -> Any:
    return np.clip((x - foot) / (top - foot), 0, 1) if top > foot else (x >= top).astype(float)


def _trapezium(x: Floats, a: float, b: float, c: float, d: float) -> Any:
    return np.log(np.minimum(_ramp(x, a, b), _ramp(-x, -d, -c)))


def _triangle(x: Floats, a: float, b: float, c: float) -> Any:
    return _trapezium(x, a, b, b, c)


def _s(x: Floats, foot: float, top: float) -> Any:
    if foot >= top:
        return np.log((x >= (foot + top) / 2).astype(float))
    way = _ramp(x, foot, top)
    return np.log(np.where(way <= 0.5, 2 * way**2, 1 - 2 * (1 - way) ** 2))


def _z(x: Floats, top: float, foot: float) -> Any:
    return _s(-x, -foot, -top)


def _pi(x: Floats, a: float, b: float, c: float, d: float) -> Any:
    return _s(x, a, b) + _z(x, c, d)


class Shape(NamedTuple):
    """`log(x, *parameters)`, and which parameters are widths or whether all must be in order."""

    log: Callable[..., Floats]
    size: int
    widths: tuple[int, ...] = ()
    ordered: bool = False

    def flaw(self, parameters: Sequence[float]) -> str | None:
        """Why these parameters make no such shape, if they do not."""
        if any(parameters[index] == 0 for index in self.widths):
            return "a width is 0"
        if self.ordered and any(a > b for a, b in pairwise(parameters)):
            return "its corners must be in rising order"
        return None


SHAPES = {
    "gaussmf": Shape(_gaussian, 2, widths=(0,)),
    "gbellmf": Shape(_bell, 3, widths=(0,)),
    "gauss2mf": Shape(_two_gaussians, 4, widths=(0, 2)),
    "trimf": Shape(_triangle, 3, ordered=True),
    "trapmf": Shape(_trapezium, 4, ordered=True),
    "sigmf": Shape(_sigmoid, 2),
    "dsigmf": Shape(_sigmoid_difference, 4),
    "psigmf": Shape(_sigmoid_product, 4),
    "smf": Shape(_s, 2),
    "zmf": Shape(_z, 2),
    "pimf": Shape(_pi, 4),
}
